"""Turns what became of one piece of work into what becomes of a load of them."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from seawall.audit.engine import Verdict
from seawall.audit.findings import Severity
from seawall.drill.load import causes, doubts, wording
from seawall.drill.load.names import Load
from seawall.drill.load.strain import Strain, Trouble, strain_on
from seawall.drill.parts import target_of
from seawall.drill.placeholders import Placeholders
from seawall.drill.results import Outcome, Result, Scenario
from seawall.drill.runner import DeliveryDrills
from seawall.drill.settings import LONGEST_TIME, Settings
from seawall.drill.timeline_edits import with_nothing_down, without
from seawall.drill.trial import Outage
from seawall.model.app import Resource
from seawall.services.awslambda.asynchronous import async_queue
from seawall.services.capacity.backlog_retries import reads_a_queue, stream_retention
from seawall.services.capacity.rates import Traffic, holder_for
from seawall.services.capacity.throughput import Durations, times_out, workers_of
from seawall.services.core.delivery import Delivery, Mode
from seawall.services.routes import Route, holder_of


class LoadDrill:
    """One app's load. A fault counts only if it remains when every guess is taken at its best."""

    def __init__(
        self, load: Load, drills: DeliveryDrills, deployment: Placeholders, settings: Settings
    ) -> None:
        self._load, self._drills, self._deployment = load, drills, deployment
        self._outage, self._told_within = settings.outage, settings.told_within
        self.traffic = Traffic(load.rates, Durations(load.durations))

    @cached_property
    def _hopeful(self) -> Traffic:
        return Traffic(self._load.rates, Durations(self._load.durations, is_hopeful=True))

    def reaches(self, delivery: Delivery) -> bool:
        return holder_for(delivery) in self.traffic.rates

    def results(self, delivery: Delivery, plain: list[Result]) -> list[Result]:
        """A delivery's three results. Work that never arrives anyway is no worse at a load."""
        healthy, outage, poison = plain
        holder = holder_for(delivery) or delivery
        if healthy.outcome is not Outcome.DELIVERED:
            return plain
        strain = strain_on(holder, self.traffic, self._outage)
        for worker in workers_of(holder):
            if times_out(worker, self._load.durations.get(worker, 0)):
                return self._timed_out(worker, plain, strain)
        if strain and strain.overload:
            healthy = self._overloaded(healthy, strain)
        return [healthy, self.in_outage(outage.route or (delivery,), outage, self._outage), poison]

    def faults_beside(self, drilled: Collection[Delivery]) -> Iterator[Verdict]:
        """Those of functions that only code calls, which have no results."""
        for workload, seconds in self._load.durations.items():
            if times_out(workload, seconds):
                yield self._timeout(workload)
        with_results = set(map(holder_for, drilled))
        for holder in self.traffic.rates:
            if holder not in with_results:
                strain = strain_on(holder, self.traffic, self._outage)
                if strain and strain.overload:
                    yield self._fault(strain.overload, strain)

    def in_outage(
        self, route: Route, played: Result, seconds: float, is_running: bool = False
    ) -> Result:
        """`is_running` is whether the reader is up, and fails because a call of its own does."""
        holder = async_queue(route[-1]) or holder_of(route)
        is_tried = is_running or not holder.is_read_by_code
        outlasts = played.outcome is Outcome.DELIVERED
        if holder.mode is Mode.SYNC and played.moved_after_seconds:
            seconds = min(seconds, played.moved_after_seconds)  # Then callers go elsewhere.
        strain = strain_on(holder, self.traffic, seconds, is_tried=is_tried, outlasts=outlasts)
        if strain is None or played.outcome is Outcome.UNTESTED:
            return played
        backlog = strain.backlog
        result = replace(
            played,
            reason=self._shown(
                f"{wording.backlog_in_words(strain)} With no other work: {played.reason}"
            ),
            backlog=wording.pieces(backlog.most),
            drained_after_seconds=backlog.drained_after,
            causes=list(played.causes),
        )
        if played.outcome is Outcome.DELIVERED and backlog.most:
            settled = max(played.ended_after_seconds or 0, seconds + backlog.drained_after)
            result.ended_after_seconds = settled
        troubles = strain.troubles(self._told_within)
        return self._judged(result, played, strain, troubles[0], route) if troubles else result

    def _judged(
        self, result: Result, played: Result, strain: Strain, trouble: Trouble, route: Route
    ) -> Result:
        """The result with the outcome and the cause that its trouble gives it."""
        worse = replace(result, causes=[])
        if trouble is not Trouble.SLOW:
            outcome = _outcome_of(trouble, strain)
            if _is_worse(outcome, played.outcome):
                worse = self._ended_as(outcome, worse, strain, route)
            elif trouble is not strain.overload:
                return result
        elif played.outcome is not Outcome.DELIVERED or played.is_bad or played.is_unknown:
            return result
        fault = self._fault(trouble, strain)
        if fault.violation.severity is Severity.UNKNOWN:
            if played.is_bad or played.is_unknown or not (worse.is_bad or strain.overload):
                return result
            return self._in_doubt(result, fault)
        # An overload is no result of the outage, so being told of that does not excuse it.
        worse.is_cut_off |= trouble is strain.overload
        if worse.is_bad:
            worse.causes = [fault, *(played.causes if played.is_bad else ())]
        return worse

    def _ended_as(self, outcome: Outcome, result: Result, strain: Strain, route: Route) -> Result:
        result = replace(result, outcome=outcome, held_in=None, ended_after_seconds=None)
        # The one piece that was played fared better than the load does.
        result.timeline = without(result.timeline, "sent", "event", "end")
        if outcome is not Outcome.HELD:
            result.may_have_told = bool(doubts.alarm_that_may_tell(strain))
            return result
        result.held_in = target_of(strain.holder.on_failure[0])
        if result.scenario is Scenario.HEALTHY or result.notices:
            result.may_have_told = True
            return result
        # Who is told of the failure route shows in an outage that lasts until work takes it.
        life = min(strain.retries.gives_up_at, strain.retries.kept_for)
        targets = frozenset([route[-1].target or route[-1]])
        longer = self._drills.result_under(Outage(targets, 0, min(2 * life, LONGEST_TIME)), route)
        # Its times are those of another outage, so there is no timeline to show.
        return replace(result, alarms=longer.alarms, notices=longer.notices, timeline=[])

    def _overloaded(self, healthy: Result, strain: Strain) -> Result:
        assert strain.overload
        reason = f"{wording.overload_in_words(strain)} {wording.fate_of_excess(strain)}"
        fault = self._fault(strain.overload, strain)
        result = replace(healthy, reason=self._shown(reason), timeline=[], causes=[fault])
        if fault.violation.severity is Severity.UNKNOWN:
            return self._in_doubt(replace(result, reason=wording.fate_of_excess(strain)), fault)
        return self._ended_as(_outcome_of(strain.overload, strain), result, strain, healthy.route)

    def _timed_out(
        self, function: Resource, plain: list[Result], strain: Strain | None
    ) -> list[Result]:
        """Every piece of work ends as a poison message does."""
        fault, poison = self._timeout(function), plain[-1]
        if fault.violation.severity is Severity.UNKNOWN:
            return [self._in_doubt(result, fault) for result in plain]
        reason = self._shown(f"Every invocation of {function} times out. {poison.reason}")
        failed = replace(poison, reason=reason, is_cut_off=True)
        failed.timeline = with_nothing_down(poison.timeline)
        results = [
            replace(failed, scenario=result.scenario, causes=[fault], findings=[])
            for result in plain
        ]
        if strain:  # It never recovers, so each piece waits until it is given up.
            life = min(strain.retries.gives_up_at, strain.retries.kept_for)
            results[1].backlog = wording.pieces(strain.rate * life)
            results[1].drained_after_seconds = math.inf
        return results

    def _timeout(self, function: Resource) -> Verdict:
        doubt = doubts.unset_value_in(function, ["Timeout"], self._deployment)
        return causes.timeout_of(function, self._load.durations[function], doubt)

    def _fault(self, trouble: Trouble, strain: Strain) -> Verdict:
        is_tried = strain.retries.gives_up_at < math.inf
        at_best = strain_on(strain.holder, self._hopeful, strain.outage, is_tried=is_tried)
        doubt = doubts.unset_value_behind(strain, self._deployment)
        if at_best is None or trouble not in at_best.troubles(self._told_within):
            doubt = doubts.guess_behind(strain, self.traffic)
        elif trouble is Trouble.SLOW:
            doubt = doubt or doubts.alarm_that_may_tell(strain)
        return causes.fault_of(trouble, strain, self._told_within, doubt)

    def _in_doubt(self, result: Result, fault: Verdict) -> Result:
        reason = self._shown(f"{fault.violation.message} {result.reason}")
        return replace(
            result, outcome=Outcome.UNTESTED, reason=reason, held_in=None, causes=[fault]
        )

    def _shown(self, text: str) -> str:
        return self._deployment.app.shown(text)


def _is_worse(outcome: Outcome, other: Outcome) -> bool:
    return list(Outcome).index(outcome) < list(Outcome).index(other)


def _outcome_of(trouble: Trouble, strain: Strain) -> Outcome:
    """What becomes of the work that a reader does not get to."""
    holder, retries = strain.holder, strain.retries
    if trouble is Trouble.WRITES_REFUSED or holder.mode is Mode.SYNC:
        return Outcome.REFUSED
    if reads_a_queue(holder):  # SQS deletes an expired message, and its DLQ gets nothing.
        is_kept = trouble is not Trouble.EXPIRES and strain.backlog.throttled_out > 0
        is_kept = is_kept and retries.runs_out
    else:  # Nor does a destination get a record that its stream no longer has.
        is_kept = holder.mode is not Mode.STREAM or retries.kept_for < stream_retention(holder)
    return Outcome.HELD if is_kept and holder.on_failure else Outcome.LOST
