"""The work that fails with nothing broken, because a call or a request cannot connect."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from seawall.audit.engine import Verdict
from seawall.audit.rules.base import Violation
from seawall.audit.rules.network import call_cannot_connect, connection_violations
from seawall.drill.findings import Weakness
from seawall.drill.parts import end_of, names_of
from seawall.drill.results import SCENARIOS, Outcome, Result
from seawall.drill.runner import DeliveryDrills
from seawall.drill.settings import LONGEST_TIME
from seawall.drill.timeline_edits import with_nothing_down
from seawall.drill.trial import Outage
from seawall.model.app import App, derived
from seawall.services.calls.call import Call
from seawall.services.core.delivery import Delivery
from seawall.services.flows.failures import Downtime, Failure, Fault, failures_under
from seawall.services.flows.hits import entries_hit
from seawall.services.flows.steps import Step


class Cut(NamedTuple):
    """Why a delivery's work always fails."""

    verdict: Verdict
    step: Step
    """The one that cannot connect."""
    is_running: bool
    """Whether the code behind the delivery still gets the work, and fails on it."""


class _Obstacle(NamedTuple):
    verdict: Verdict
    fault: Fault
    failures: dict[Step, Failure]


@derived
def _obstacles(app: App) -> list[_Obstacle]:
    stopped: dict[int, tuple[Violation, dict[Step, Downtime]]] = {}
    for step, violation in connection_violations(app).items():
        _, cut = stopped.setdefault(id(violation), (violation, {}))
        cut[step] = Downtime(violation.resource)
    obstacles = []
    for violation, cut in stopped.values():
        verdict, fault = Verdict(call_cannot_connect.id, violation), Fault(cut=cut)
        obstacles.append(_Obstacle(verdict, fault, failures_under(app, fault)))
    return obstacles


@derived
def cut_off_deliveries(app: App) -> dict[Delivery, Cut]:
    cuts: dict[Delivery, Cut] = {}
    for verdict, _, failures in _obstacles(app):
        for step, failure in failures.items():
            if isinstance(step, Delivery) and failure.is_certain and not step.moves_traffic:
                cuts.setdefault(
                    step, Cut(verdict, (step, *failure.waits_for)[-1], failure.is_running)
                )
    return cuts


def cut_off_entry_points(app: App) -> Iterator[Weakness]:
    for verdict, fault, failures in _obstacles(app):
        if entries := entries_hit(app, fault, failures):
            yield Weakness(verdict, names_of(entries))


def as_cut_off(results: list[Result], cut: Cut, drills: DeliveryDrills) -> list[Result]:
    """Every piece of work ends as one does whose target never takes it."""
    if results[0].outcome is not Outcome.DELIVERED:
        return results
    target = end_of(cut.step).name
    lead = f"No request can connect to {target}."
    if isinstance(cut.step, Call):
        call = "inferred call" if cut.step.is_inferred else "call"
        lead = f"The {call} from {cut.step.caller} to {target} cannot connect."
    played = _never_taken(results, cut, drills)
    return [
        replace(
            played,
            scenario=scenario,
            reason=f"{lead} {played.reason}",
            moved_after_seconds=None,
            timeline=with_nothing_down(played.timeline),
            causes=[cut.verdict],
            findings=[],
            is_cut_off=True,
        )
        for scenario in SCENARIOS
    ]


def _never_taken(results: list[Result], cut: Cut, drills: DeliveryDrills) -> Result:
    healthy, outage, poison = results
    delivery = healthy.route[-1]
    if cut.is_running:
        played = poison if outage.outcome is Outcome.DELIVERED else outage
    else:  # Nothing answers a load balancer, or nothing reads a queue.
        for_good = Outage(frozenset([delivery]), 0, LONGEST_TIME, culprits=(delivery.owner,))
        played = drills.result_under(for_good, healthy.route)
    if played.outcome is Outcome.DELIVERED:  # It only starts the code, and never sees it fail.
        return Result(played.scenario, Outcome.UNTESTED, "No drill plays what follows from that.")
    return played
