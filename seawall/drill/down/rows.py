"""One result for each entry point of an app, while one thing is down."""

import math
from dataclasses import replace
from functools import cached_property

from seawall.audit.engine import Verdict
from seawall.audit.rules.base import unknown
from seawall.audit.rules.cloudwatch.silence import FAILURE_TELLS_NOBODY
from seawall.drill.app_drill import AppDrill
from seawall.drill.down.endings import Endings, served_again, untested
from seawall.drill.down.region import as_missed_run, refused_by_region
from seawall.drill.parts import (
    hops_along,
    name_of_address,
    path_through,
    route_of,
    source_of,
    target_of,
)
from seawall.drill.results import (
    DrilledDelivery,
    EntryKind,
    Outcome,
    Result,
    Scenario,
    TimelineEntry,
)
from seawall.drill.runner import harm_order
from seawall.drill.timeline_edits import end_timeline, outage_of
from seawall.model.app import Resource
from seawall.model.identity import RULE
from seawall.services.core.delivery import Delivery
from seawall.services.flows.entries import EntryPoint, entries_among, entry_points, leading_to
from seawall.services.flows.failures import Downtime, Fault, failures_under
from seawall.services.flows.faults import fault_of_losing, fault_of_place
from seawall.services.flows.hits import closed_entries, fails_over, first_failures, working_rival
from seawall.services.flows.paths import Path, path_to, paths_from
from seawall.services.flows.steps import Address, Step, code_behind, destination
from seawall.services.placement.impact import Impact
from seawall.services.placement.places import Place, impacts_of
from seawall.services.placement.regions import is_lost
from seawall.simulation.regions import source_region

_Ending = tuple[Result, Delivery]
"""What became of some work, and the delivery at which that was settled."""

_NOT_AFFECTED = "Its work is not known to depend on what is down."


class DownDrill:
    """Drills one app with a subject down. With None, nothing of this app is down."""

    def __init__(self, drill: AppDrill, subject: Address | Place | None) -> None:
        self._drill, app = drill, drill.app
        self._region = subject if isinstance(subject, Place) and not subject.zone else None
        self._impacts: dict[Resource, Impact] = {}
        if isinstance(subject, Place):
            fault = fault_of_place(app, subject)
            self._impacts = impacts_of(app, subject) if subject.zone else {}
        else:
            fault = fault_of_losing(app, subject) if subject else Fault()
        self._fault = fault
        self._failures = failures_under(app, fault)
        self._closed = closed_entries(app, fault)
        self._endings = Endings(drill, self._failures, self._region)

    def rows(self) -> list[DrilledDelivery]:
        return [self._row(entry) for entry in self._drill.entry_points]

    def touched_rows(self) -> list[DrilledDelivery]:
        """The rows of the entry points whose work meets the fault."""
        app = self._drill.app
        touched = {*entries_among(app, leading_to(app, self._failures)), *self._closed}
        if self._region or self._impacts:
            touched.update(filter(self._is_in_lost_place, self._drill.entry_points))
        return [self._row(entry) for entry in self._drill.entry_points if entry in touched]

    def _is_in_lost_place(self, entry: EntryPoint) -> bool:
        return self._is_in_lost_region(entry) or bool(self._impacts_on(entry))

    def _row(self, entry: EntryPoint) -> DrilledDelivery:
        result, last = self._worst_ending(entry)
        rival = working_rival(entry, self._fault, self._failures)
        if rival and result.outcome is Outcome.REFUSED:
            reason = f"Route 53 may move its traffic to {rival}, by records that no drill plays."
            doubt = untested(entry.first.owner, reason, "records", "weighted-records")
            result = replace(doubt, reason=f"{result.reason} {doubt.reason}", path=result.path)
        result = replace(result, scenario=Scenario.DOWN, causes=list(result.causes), findings=[])
        load = self._drill.load
        has_none_waiting = result.backlog is None and result.outcome is not Outcome.UNTESTED
        if load and has_none_waiting and any(map(load.reaches, entry.deliveries)):
            result.backlog, result.drained_after_seconds = 0, 0
        end_timeline(result)
        first, origin = entry.first, entry.first.owner.origin
        ends = source_of(first), target_of(last)
        where = origin.file, origin.line
        return DrilledDelivery(*ends, first.kind, *where, first, [result], route_of(entry))

    def _worst_ending(self, entry: EntryPoint) -> _Ending:
        if self._is_in_lost_region(entry):
            return self._in_lost_region(entry), entry.first
        if entry in self._closed:
            return self._closed_result(entry, self._closed[entry]), entry.first
        if paths := first_failures(entry, self._failures):
            worst = min(paths, key=lambda path: _harm_then_backlog(self._endings.result_of(path)))
            return self._ending(worst)
        if endings := self._always_failing(entry):
            return min(endings, key=lambda ending: _harm_then_backlog(ending[0]))
        return self._served(entry), entry.first

    def _ending(self, path: Path) -> _Ending:
        result, last = self._endings.result_of(path), path[-1]
        assert isinstance(last, Delivery)
        result = replace(result, path=path_through(path, self._failures[last]))
        has_moved = fails_over(last, self._failures) and result.outcome is Outcome.DELIVERED
        return result, last.on_failure[0] if has_moved else last

    # Entry points that are down themselves

    def _is_in_lost_region(self, entry: EntryPoint) -> bool:
        if self._region is None:
            return False
        home = source_region(entry.first)
        return bool(home and is_lost(self._drill.app, home, self._region))

    def _in_lost_region(self, entry: EntryPoint) -> Result:
        result = self._region_result
        reason = "Its region is down, so whoever sends to it gets an error."
        if entry.first.is_periodic:
            result = as_missed_run(result, entry.first)
            reason = "Its region is down, so no run starts."
        return replace(result, reason=reason, path=hops_along((entry.first,))[:1])

    @cached_property
    def _region_result(self) -> Result:
        assert self._region
        entries = entry_points(self._drill.app)
        names = [entry for entry in entries if entry.first.moves_traffic]
        failovers = [self._worst_ending(entry)[0] for entry in names]
        first = next(filter(self._is_in_lost_region, entries)).first
        return refused_by_region(self._drill, self._region, first, failovers)

    def _closed_result(self, entry: EntryPoint, downtime: Downtime) -> Result:
        owner = entry.first.owner
        culprit = downtime.culprit if isinstance(downtime.culprit, Resource) else owner
        name = name_of_address(downtime.culprit, owner)
        lead = f"{name} {downtime.why}"
        if not downtime.is_certain:
            reason = f"Cannot tell whether work gets in: {lead}."
            result = untested(culprit, reason, downtime.settled_by, downtime.settled_by)
        elif entry.first.is_periodic or culprit.type == RULE:
            reason = f"{lead}. AWS does not say what becomes of its work."
            result = untested(culprit, reason, "down")
        else:
            result = Result(Scenario.OUTAGE, Outcome.REFUSED, "Whoever sends to it gets an error.")
            result.timeline = outage_of(name, min(downtime.seconds, self._drill.settings.outage))
            if downtime.seconds < self._drill.settings.outage:
                result = served_again(result, downtime.seconds)
            else:
                result.causes = [_unseen_senders(culprit)]
            result.reason = self._drill.app.shown(f"{lead}. {result.reason}")
        return replace(result, path=hops_along((entry.first,))[:1])

    # Entry points that the fault does not stop

    def _always_failing(self, entry: EntryPoint) -> list[_Ending]:
        """Work that never arrives must not be called delivered."""
        previous = paths_from(entry.deliveries, enters=lambda step: step in self._towards_broken)
        endings = []
        for step in previous:
            if isinstance(step, Delivery) and step in self._broken_deliveries:
                healthy, outage, _ = self._drill.results(step)
                reason = f"It fails with nothing down, too. {healthy.reason}"
                path = hops_along(path_to(step, previous))
                result = replace(healthy, reason=reason, path=path, is_cut_off=True)
                if outage.drained_after_seconds == math.inf:
                    result.backlog, result.drained_after_seconds = outage.backlog, math.inf
                endings.append((result, step))
        return endings

    @cached_property
    def _broken_deliveries(self) -> set[Delivery]:
        drill = self._drill
        return {delivery for delivery in drill.deliveries if drill.results(delivery)[0].is_bad}

    @cached_property
    def _towards_broken(self) -> set[Step]:
        return leading_to(self._drill.app, self._broken_deliveries)

    def _served(self, entry: EntryPoint) -> Result:
        """With what is left of each part on its way that a zone took some of."""
        impacts = self._impacts_on(entry) if self._impacts else []
        if not impacts:
            return Result(Scenario.OUTAGE, Outcome.DELIVERED, _NOT_AFFECTED)
        sentences = " ".join(f"{impact.resource} {impact.why}." for impact in impacts)
        return Result(
            Scenario.OUTAGE,
            Outcome.DELIVERED,
            self._drill.app.shown(sentences),
            moved_after_seconds=max(impact.errors_for for impact in impacts) or None,
            timeline=[_impact_entry(impact) for impact in impacts],
            path=hops_along((entry.first,)),
        )

    def _impacts_on(self, entry: EntryPoint) -> list[Impact]:
        parts: list[Address | None] = [entry.first.source]
        for step in paths_from(entry.deliveries):
            parts += (destination(step), *code_behind(step))
        resources = dict.fromkeys(part for part in parts if isinstance(part, Resource))
        impacts = [self._impacts[part] for part in resources if part in self._impacts]
        return [impact for impact in impacts if impact.errors_for < math.inf]


def _impact_entry(impact: Impact) -> TimelineEntry:
    text = impact.resource.stack.app.shown(impact.why)
    kind: EntryKind = "failure" if impact.errors_for else "event"
    return TimelineEntry(0, str(impact.resource), text, impact.errors_for, kind)


def _harm_then_backlog(result: Result) -> tuple[object, ...]:
    return *harm_order(result), -(result.drained_after_seconds or 0), -(result.backlog or 0)


def _unseen_senders(source: Resource) -> Verdict:
    message = "Cannot tell who is told while it is down: its senders are not in these templates."
    return Verdict(FAILURE_TELLS_NOBODY, unknown(source, message, "senders", "watch-from-outside"))
