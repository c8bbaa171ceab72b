"""Hands work along a delivery: one attempt, the sender's retries, and the failure routes."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from seawall.model.app import App, Resource, derived, group
from seawall.model.values import service_of
from seawall.services import limits
from seawall.services.core.delivery import Delivery, RetryPolicy, deliveries
from seawall.services.message_sizes import largest_message, size_of
from seawall.simulation.errors import NotModelledError
from seawall.simulation.names import full_name, name_of_target
from seawall.simulation.regions import source_region
from seawall.simulation.repeats import Repeats
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator, carriers, receivers
from seawall.simulation.work import DeliveryFailure, Step, Work, WorkItem

_MOST_DIVERSIONS = 12  # each may double the size of the message, by quoting the last


class SendResult(NamedTuple):
    failure: DeliveryFailure | None  # of the last attempt
    attempts: int
    exhausted: str = ""  # the setting that ended the retries, as EventBridge names it
    is_saved: bool = False  # by a failure route


@derived
def by_source(app: App) -> dict[tuple[str, str], list[Delivery]]:
    """The deliveries of each kind from each ARN, also from one that is outside the app."""
    return group(((edge.kind, edge.source_arn), edge) for edge in deliveries(app))


def onward(simulation: Simulation, kind: str, source_arn: str, work: Work) -> Sequence[Delivery]:
    """The deliveries of one kind that work takes from a source."""
    return simulation.focus.narrowed(by_source(simulation.app).get((kind, source_arn), ()), work)


@derived
def uncarried(app: App) -> dict[Resource, list[Delivery]]:
    """By source, the deliveries that no simulator plays."""
    return group(
        (delivery.source, delivery)
        for delivery in deliveries(app)
        if delivery.kind not in carriers() and not delivery.is_failure_route
        if delivery.is_enabled is not False
    )


def delay_after(attempts: int, retry: RetryPolicy, longest: float = 60) -> float:
    """Seconds until the next attempt. Where AWS does not say, they double from one."""
    if retry.backoff:
        return retry.backoff[min(attempts, len(retry.backoff)) - 1]
    return min(2.0 ** min(attempts - 1, 20), longest)


def check_carried(simulation: Simulation, source: Resource | None) -> None:
    """Stop if work that has come to a resource would go on in a way that is not played."""
    if source and source in uncarried(simulation.app):
        delivery = uncarried(simulation.app)[source][0]
        raise NotModelledError(
            f"Work reached {full_name(source)}, and its {delivery.kind} to "
            f"{name_of_target(delivery)} is not modelled. If the drill does not depend on it, "
            f"put {delivery.owner.type} in `skip`."
        )


def attempt(
    simulation: Simulation,
    delivery: Delivery,
    item: WorkItem,
    defect: DeliveryFailure | None = None,
) -> DeliveryFailure | None:
    """Try once to hand an item to the target, and return the failure, if there is one.

    A `defect` is what the sender has found wrong with the message, and fails the attempt.
    """
    receiver = _receiver(simulation, delivery)
    failure = defect or _failure(simulation, delivery, item, receiver)
    if failure:
        report_failure(simulation, delivery, item.work, failure.reason)
        return failure
    simulation.copies.add(delivery, item.work, len(item.body), simulation.clock.now)
    if not (receiver and receiver.runs_work_later):
        simulation.report(Step.SUCCEEDED, delivery, item.work)
    service, arn = service_of(delivery.target_arn), delivery.target_arn
    if receiver:
        receiver.receive(delivery, item)
    elif service not in ("", "logs"):
        simulation.record_alert(item.work, arn if service == "sns" else "", service, arn, item.body)
    return None


def report_failure(simulation: Simulation, delivery: Delivery, work: Work, reason: str) -> None:
    simulation.report(Step.FAILED, delivery, work, reason)
    simulation.warn(delivery.owner, f"could not deliver: {reason}")


def _receiver(simulation: Simulation, delivery: Delivery) -> Simulator | None:
    """The simulator of the target. None for a target that needs a stand-in."""
    kind = receivers().get(service_of(delivery.target_arn))
    receiver = simulation.simulator(kind) if kind else None
    return receiver if receiver and receiver.holds(delivery) else None


def _failure(
    simulation: Simulation, delivery: Delivery, item: WorkItem, receiver: Simulator | None
) -> DeliveryFailure | None:
    """Why an attempt fails: a permission, the target's absence, the message, or a fault."""
    arn, service = delivery.target_arn, service_of(delivery.target_arn)
    if refusal := simulation.access.delivery_refusal(delivery):
        return DeliveryFailure(refusal, "NO_PERMISSIONS")
    if receiver is None and not simulation.stands_in(delivery):
        if delivery.target or service not in receivers():
            target = str(delivery.target or arn)
            raise NotModelledError(
                f"Delivery from {full_name(delivery.owner)} to {target} is not "
                f"modelled. To let it succeed, call drill.stand_in({target!r})."
            )
        simulation.unmodelled[arn] = "not in the deployed stacks, so nothing reaches it"
        return DeliveryFailure(f"{arn} is not in the deployed stacks", "NO_RESOURCE")
    size = size_of(item.body, item.attributes)
    if size > limits.SMALLEST_MESSAGE_LIMIT and size > largest_message(delivery):
        if not simulation.runs_handlers:  # The work was small, so a loop may have grown it.
            simulation.copies.stop_if_looping(item.work)
        reason = (
            f"the message is too large for {name_of_target(delivery)}: "
            f"{size:,} bytes, where it takes {largest_message(delivery):,.0f}"
        )
        return DeliveryFailure(reason, "INVALID_PARAMETER")
    if receiver and (failure := receiver.refusal(delivery, item)):
        return failure
    if simulation.is_target_region_down(delivery):
        reason = f"the region of {name_of_target(delivery)} is down"
        return DeliveryFailure(reason, is_transient=True)
    if simulation.is_down(f"deliveries to {service}"):
        return DeliveryFailure(f"{service} is down", is_transient=True)
    if not (receiver and receiver.runs_work_later) and simulation.failing(delivery, item.work):
        return DeliveryFailure(f"{name_of_target(delivery)} fails", is_transient=True)
    return None


def send(
    simulation: Simulation,
    delivery: Delivery,
    item: WorkItem,
    *,
    defect: DeliveryFailure | None = None,
    dead_letter: Callable[[SendResult], WorkItem] | None = None,
    on_attempt: Callable[[SendResult], object] = lambda result: None,
    on_end: Callable[[SendResult], object] = lambda result: None,
) -> None:
    """Attempt now, retry as the delivery says, and then take its failure routes.

    Only a transient failure is retried: a refused permission ends the delivery at once. Publish
    the sender's metrics from `on_attempt` and `on_end`.
    """
    clock, retry = simulation.clock, delivery.retry
    # A sender whose policy AWS does not publish is taken to keep trying for a day.
    attempts, max_age = retry.attempts or math.inf, retry.max_age or limits.DAY
    repeats = Repeats(simulation, delivery)
    too_old = clock.now + max_age
    longest_delay = max(max_age / attempts, 20) if attempts < math.inf else 60
    region = source_region(delivery)

    def try_at(at: float, number: int) -> None:
        clock.timer(lambda: try_once(number), region=region).set(at)

    def try_once(number: int) -> None:
        if too_old < clock.regions.back_at(region):
            failure = DeliveryFailure("its region was down", is_transient=True)
            end(SendResult(failure, number - 1, "MaximumEventAgeInSeconds"))
            return
        with repeats.attempt() as made:
            result = SendResult(attempt(simulation, delivery, item, defect), number)
            on_attempt(result)
        if not (result.failure and result.failure.is_transient):
            end(result)
        elif number >= attempts:
            end(result._replace(exhausted="MaximumRetryAttempts"))
        elif clock.now + (delay := delay_after(number, retry, longest_delay)) > too_old:
            aged = result._replace(exhausted="MaximumEventAgeInSeconds")
            clock.timer(lambda: end(aged), region=region).set(too_old)
        else:
            at_this_delay = attempts - number if number > len(retry.backoff) else 0
            skipped, seconds = repeats.skip(made, item.work, too_old, at_this_delay)
            try_at(clock.now + (delay + seconds), number + skipped + 1)

    def end(result: SendResult) -> None:
        if result.failure:
            tries = f" after {result.attempts} attempts" if result.attempts > 1 else ""
            cause = result.failure.reason
            reason = f"{delivery.owner} gave up{tries}: {cause}"
            letter = dead_letter(result) if dead_letter and delivery.on_failure else item
            failed = give_up(simulation, delivery, item.work, reason, lambda _: letter, cause=cause)
            result = result._replace(is_saved=len(failed) < len(delivery.on_failure))
        on_end(result)

    if simulation.is_region_down(region):
        try_at(clock.now, 1)
    else:
        try_once(1)


def give_up(
    simulation: Simulation,
    delivery: Delivery,
    work: Work,
    reason: str,
    dead_letter: Callable[[Delivery], WorkItem],
    routes: Sequence[Delivery] | None = None,
    cause: str = "",
) -> list[Delivery]:
    """Send work down failure routes, by default the delivery's, and return those that failed."""
    report = partial(simulation.report, delivery=delivery, work=work, cause=cause)
    routes = delivery.on_failure if routes is None else routes
    if not routes:
        lack = "there is no failure route" if cause else "has no failure route"
        report(Step.DROPPED, reason=f"{reason}, and {lack}")
        return []
    if work.diversions >= _MOST_DIVERSIONS:
        raise NotModelledError(
            f"Failed work goes round through {name_of_target(delivery)} without end: "
            "its failure route leads back to it."
        )
    report(Step.DIVERTED, reason=reason)
    failed_work = Work(
        work.ids, invocations=work.invocations, diversions=work.diversions + 1, failed_on=delivery
    )
    failures = {}
    for route in routes:
        if failure := attempt(simulation, route, dead_letter(route)._replace(work=failed_work)):
            failures[route] = failure.reason
    if len(failures) == len(routes):
        why = f"{reason}, and its failure route failed too: {failures[routes[0]]}"
        report(Step.DROPPED, reason=why)
    return list(failures)
