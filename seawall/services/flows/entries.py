"""The points at which work enters a system, and which of them lead to a step."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import FUNCTION
from seawall.services.apigateway.authorizers import authorizer_of
from seawall.services.calls.inference import calls, calls_from
from seawall.services.core.delivery import Delivery, Mode, deliveries, deliveries_to
from seawall.services.custom_resources import runs_at_deploy
from seawall.services.flows.fronts import other_requests
from seawall.services.flows.paths import paths_from
from seawall.services.flows.steps import (
    Address,
    Fork,
    Step,
    code_behind,
    onward,
    requests_behind,
    start_of,
    working_deliveries,
)
from seawall.services.s3 import BUCKET
from seawall.services.senders import admits_others
from seawall.services.workloads import workloads


@dataclass(frozen=True, eq=False)
class EntryPoint:
    """A route of an API, a DNS name, a schedule, or a queue that nothing here sends to."""

    deliveries: tuple[Delivery, ...]
    """Those that take its work first. A topic may have several."""

    @property
    def first(self) -> Delivery:
        return self.deliveries[0]

    @property
    def is_one_route(self) -> bool:
        """Whether its source is an API or a load balancer, each of whose routes is one."""
        first = self.first
        return first.kind == "balancer-target" or (first.is_request and bool(first.via))


@derived
def direct_call(workload: Resource) -> Delivery:
    """A call from code that waits for a workload, as a delivery that a drill can play."""
    return Delivery(
        kind="direct-call",
        mode=Mode.SYNC,
        owner=workload,
        target=workload,
        is_declared_elsewhere=True,
    )


def is_from_anyone(delivery: Delivery) -> bool:
    """Whether the templates show no sender for it."""
    return delivery.is_own_queue or (delivery.source is None and delivery.owner is delivery.target)


@derived
def entry_points(app: App) -> list[EntryPoint]:
    working = [delivery for delivery in working_deliveries(app) if not _is_aside(delivery)]
    requests = [delivery for delivery in working if delivery.is_request]
    inner = _only_behind_others(requests)
    starts = [delivery for delivery in requests if delivery not in inner]
    starts += map(direct_call, _started_outside(app))

    steps: list[Step] = [*working, *calls(app)]
    forks = {fork for step in steps for fork in onward(step)}
    fed = {step for fork in forks for step in fork.steps}
    # A topic that only people read, and that nothing here sends to, carries no work of the system.
    others = [hop for hop in working if not hop.is_request and not hop.is_to_person]
    starts += [delivery for delivery in others if delivery not in fed or _is_open(delivery)]
    reached = set(paths_from(starts))
    # What is left is fed only by itself, as a queue is whose reader also sends to it.
    for delivery in others:
        if delivery not in reached:
            starts.append(delivery)
            reached.update(paths_from([delivery], enters=lambda step: step not in reached))
    by_source = group((_way_in(delivery), delivery) for delivery in starts)
    return [EntryPoint(tuple(its_deliveries)) for its_deliveries in by_source.values()]


def _way_in(delivery: Delivery) -> object:
    """A request takes one route, where a message goes to every reader of its source."""
    if delivery.is_request:
        return delivery
    return delivery.carrier.source or delivery.carrier.source_arn or delivery


def _is_open(delivery: Delivery) -> bool:
    """Whether work also comes from outside, as uploads do, or what a policy admits."""
    source = delivery.carrier.source
    return source is not None and (source.type == BUCKET or admits_others(source))


def _is_aside(delivery: Delivery) -> bool:
    """Whether it reads a DLQ, or a topic that gets only alarms."""
    senders = deliveries_to(delivery.source) if delivery.source else []
    if not senders or delivery.source is delivery.target:
        return False
    is_fed = delivery.source in _called(delivery.owner.stack.app)
    return not is_fed and all(hop.is_failure_route or hop.mode is Mode.NOTIFY for hop in senders)


@derived
def _called(app: App) -> set[Resource | None]:
    return {call.target for call in calls(app) if call.may_write}


def _only_behind_others(requests: list[Delivery]) -> set[Delivery | None]:
    """The requests that come from another entry point, and not from a client."""
    inner = {authorizer_of(request) for request in requests}
    for request in requests:
        if request.kind == "failover":
            inner.update(request.on_failure, requests_behind(request))
    return inner


def _started_outside(app: App) -> Iterator[Resource]:
    """The workloads that nothing here triggers or calls. A server counts if it calls something."""
    steps: list[Step] = [*deliveries(app), *other_requests(app), *calls(app)]
    started = {workload for step in steps for workload in code_behind(step)}
    for workload in workloads(app):
        is_at_work = workload.type == FUNCTION or calls_from(workload)
        if workload not in started and is_at_work and not runs_at_deploy(workload):
            yield workload


@derived
def reached_steps(app: App) -> dict[Step, Step | None]:
    """Each step that work takes from some entry point, or from the secondary of one."""
    starts = [delivery for entry in entry_points(app) for delivery in entry.deliveries]
    starts += [side for start in starts if start.moves_traffic for side in start.on_failure]
    return paths_from(starts)


@derived
def _backwards(app: App) -> tuple[dict[Step, list[Fork]], dict[Fork, list[Step]]]:
    """The forks that each step leaves, and the steps that lead to each fork."""
    feeders = group((fork, step) for step in reached_steps(app) for fork in onward(step))
    return group((step, fork) for fork in feeders for step in fork.steps), feeders


def leading_to(app: App, steps: Iterable[Step], avoiding: Container[Step] = ()) -> set[Step]:
    """These steps, and all from which work may come to one of them, past none of `avoiding`."""
    forks, feeders = _backwards(app)
    found = {step for step in steps if step in reached_steps(app)}
    pending = list(found)
    taken: set[Fork] = set()
    while pending:
        for fork in forks.get(pending.pop(), ()):
            for earlier in () if fork in taken else feeders[fork]:
                if earlier not in found and earlier not in avoiding:
                    found.add(earlier)
                    pending.append(earlier)
            taken.add(fork)
    return found


def entries_among(app: App, steps: Iterable[Step]) -> list[EntryPoint]:
    """The entry points that start with one of these steps, in the app's order."""
    numbers = _entry_numbers(app)
    found = {numbers[step] for step in steps if step in numbers}
    return [entry_points(app)[number] for number in sorted(found)]


@derived
def _entry_numbers(app: App) -> dict[Step, int]:
    entries = enumerate(entry_points(app))
    return {delivery: number for number, entry in entries for delivery in entry.deliveries}


@derived
def entering(app: App) -> dict[Address, list[EntryPoint]]:
    """The entry points at each API, queue, bus and so on."""
    pairs: list[tuple[Address | None, EntryPoint]] = []
    for entry in entry_points(app):
        pairs += ((address, entry) for address in {entry.first.source, start_of(entry.first)})
    return group(pairs)
