"""Plays the work that meets a failure, at the delivery that is left with it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from seawall.audit.engine import Verdict
from seawall.audit.rules import drilled
from seawall.audit.rules.base import unknown
from seawall.audit.rules.guesses import END_IS_OUTSIDE, RESTS_ON_A_GUESS
from seawall.drill.app_drill import AppDrill
from seawall.drill.down.region import without_lost_alarms
from seawall.drill.parts import end_of, name_of_address, target_of
from seawall.drill.results import Outcome, Result, Scenario
from seawall.drill.timeline_edits import blamed_on
from seawall.drill.trial import Outage, Targets
from seawall.durations import duration
from seawall.model.app import Resource
from seawall.model.identity import FUNCTION
from seawall.services.calls.call import Call
from seawall.services.core.delivery import Delivery
from seawall.services.flows.entries import direct_call
from seawall.services.flows.failures import Failure
from seawall.services.flows.hits import fails_over
from seawall.services.flows.paths import Path
from seawall.services.flows.steps import Step, destination
from seawall.services.placement.places import Place
from seawall.services.routes import Route, has_caller, waiting_hops, without_idle_schedule

_GUESSES = (END_IS_OUTSIDE, RESTS_ON_A_GUESS)


class Endings:
    """The results of one fault in one app. Entry points that share a route share its trial."""

    def __init__(
        self, drill: AppDrill, failures: dict[Step, Failure], region: Place | None
    ) -> None:
        self._drill, self._failures, self._region = drill, failures, region
        self._played: dict[Route, Result] = {}
        self._targets: dict[float, Targets] = {}

    def result_of(self, path: Path) -> Result:
        """For a path that ends at a failing delivery."""
        route = _deciding_part(path)
        if route not in self._played:
            self._played[route] = self._result(route)
        return self._played[route]

    def _result(self, route: Route) -> Result:
        delivery = route[-1]
        failure = self._failures[delivery]
        if not failure.is_certain:
            return _cannot_tell(delivery, failure)
        lead = _cause_in_words(delivery, failure)
        if delivery.starts_job and failure.waits_for:
            reason = f"{lead} It runs as a job, whose failure no DLQ sees and no drill plays."
            return untested(delivery.owner, reason, "job")
        plain = self._drill.results(delivery) if self._drill.has(delivery) else []
        culprit = name_of_address(failure.downtime.culprit, delivery.owner)
        if plain and _decides(plain):
            timeline = blamed_on(culprit, plain[1].timeline)
            return replace(plain[1], reason=f"{lead} {plain[1].reason}", timeline=timeline)

        outage = self._outage(delivery, failure)
        result = self._drill.drills.result_under(outage, route)
        if result.outcome is Outcome.REFUSED and has_caller(route):
            result = self._for_caller(result, outage, delivery)
        healthy = Result(Scenario.HEALTHY, Outcome.DELIVERED, "")
        self._drill.adviser.advise(delivery, [healthy, result])
        if self._drill.load:
            # A worker whose own call fails goes on receiving.
            result = self._drill.load.in_outage(route, result, outage.end, failure.is_running)
        if self._region:
            result.causes = without_lost_alarms(result.causes, self._region, delivery)
        else:
            result.timeline = blamed_on(culprit, result.timeline)
        return replace(result, reason=f"{lead} {result.reason}")

    def _outage(self, delivery: Delivery, failure: Failure) -> Outage:
        # Route 53's simulator sends the request on by itself.
        callees = [] if delivery.moves_traffic else _requests_among(failure.waits_for)
        culprit, seconds = failure.downtime.culprit, failure.downtime.seconds
        if seconds not in self._targets:
            self._targets[seconds] = frozenset(self._failing_for(seconds))
        invoked = [callee for callee in callees if callee not in self._failures]
        return Outage(
            targets=self._targets[seconds].union(invoked) if invoked else self._targets[seconds],
            start=0,
            end=min(seconds, self._drill.settings.outage),
            culprits=(culprit if isinstance(culprit, Resource) else delivery.owner,),
            callees=tuple(callees),
            is_running=failure.is_running,
            region=self._region,
        )

    def _failing_for(self, seconds: float) -> Iterator[Delivery | Resource]:
        """All that fail for this long, since a failure route or an alert may be among them."""
        for step, failure in self._failures.items():
            is_sure = failure.is_certain and failure.downtime.seconds >= seconds
            if isinstance(step, Delivery) and is_sure:
                yield from filter(None, (step, step.target))

    def _for_caller(self, result: Result, outage: Outage, delivery: Delivery) -> Result:
        """A caller who tries again is served as soon as AWS has moved the traffic or the part."""
        moved, has_secondary = result.moved_after_seconds, fails_over(delivery, self._failures)
        if has_secondary and moved is not None and moved < outage.end:
            result = replace(result, outcome=Outcome.DELIVERED, ended_after_seconds=moved)
            result.causes = []
            if self._failures[delivery].waits_for and not self._region:
                result.reason += " Its health check is taken to fail when its requests do."
            return result
        if outage.end < self._drill.settings.outage:
            return served_again(result, outage.end)
        if delivery.moves_traffic and any(side in self._failures for side in delivery.on_failure):
            return replace(result, moved_after_seconds=None, reason="The secondary fails too.")
        return result


def served_again(result: Result, seconds: float) -> Result:
    """The result of a caller who is refused only until a part has recovered by itself."""
    return replace(
        result,
        outcome=Outcome.DELIVERED,
        reason=f"Callers get errors for {duration(seconds)}, and are then served again.",
        ended_after_seconds=seconds,
        moved_after_seconds=seconds,
        causes=[],
    )


def untested(place: Resource, reason: str, about: str, fix: str = "not-played") -> Result:
    doubt = Verdict(drilled.NOT_PLAYED, unknown(place, reason, about, fix))
    return Result(Scenario.OUTAGE, Outcome.UNTESTED, place.stack.app.shown(reason), causes=[doubt])


def _deciding_part(path: Path) -> Route:
    """The last delivery, with the callers that wait for it or the schedule that repeats it."""
    route: list[Delivery] = []
    for step in reversed(path):
        if isinstance(step, Call):
            break
        route.insert(0, step)
    whole = without_idle_schedule(tuple(route))
    return whole if whole[0].is_periodic else whole[-1 - len(waiting_hops(whole)) :]


def _decides(plain: list[Result]) -> bool:
    """Whether the delivery never works, or what becomes of its work rests on a guess."""
    healthy, outage, _ = plain
    is_guessed = any(cause.rule in _GUESSES for cause in outage.causes)
    return healthy.outcome is not Outcome.DELIVERED or is_guessed


def _requests_among(steps: tuple[Step, ...]) -> list[Delivery]:
    requests = []
    for step in steps:
        if isinstance(step, Delivery):
            requests.append(step)
        elif step.target and step.target.type == FUNCTION:
            requests.append(direct_call(step.target))
    return requests


def _cause_in_words(delivery: Delivery, failure: Failure) -> str:
    """Such as "Orders is down, so Accept fails."."""
    downtime, app = failure.downtime, delivery.owner.stack.app
    culprit = name_of_address(downtime.culprit, delivery.owner)
    if downtime.culprit == destination(delivery):
        return app.shown(f"{culprit} {downtime.why}.")
    if downtime.seconds < math.inf:
        return app.shown(f"{culprit} {downtime.why}. Until then, {target_of(delivery).name} fails.")
    last = (delivery, *failure.waits_for)[-1]
    needed = f", and {end_of(last).name} is reached through it" if downtime.is_on_the_way else ""
    return app.shown(f"{culprit} {downtime.why}{needed}, so {target_of(delivery).name} fails.")


def _cannot_tell(delivery: Delivery, failure: Failure) -> Result:
    downtime = failure.downtime
    culprit = name_of_address(downtime.culprit, delivery.owner)
    if not failure.doubt:
        place = downtime.culprit if isinstance(downtime.culprit, Resource) else delivery.owner
        reason = f"Cannot tell whether work goes on: {culprit} {downtime.why}."
        return untested(place, reason, downtime.settled_by, downtime.settled_by)
    call = failure.doubt
    reason = (
        f"Cannot tell whether {call.caller} fails: only some routes of {end_of(call).name} need "
        f"{culprit}, and nothing shows which of them it calls."
    )
    return untested(call.caller, reason, f"routes of {end_of(call).id}", "name-routes")
