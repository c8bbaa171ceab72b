"""Puts on a map the ways that work takes, and those that it takes once it has failed."""

from collections.abc import Sequence

from seawall.drill.app_drill import AppDrill
from seawall.drill.parts import end_of, part_at, part_of, source_of, target_of
from seawall.drill.results import DrilledDelivery, Part
from seawall.drill.system_map.graph import Link, LinkKind, Role, SystemMap
from seawall.model.app import App, Resource
from seawall.model.identity import QUEUE
from seawall.model.values import service_of
from seawall.services.calls.inference import calls
from seawall.services.core.delivery import Delivery, failure_routes
from seawall.services.custom_resources import runs_at_deploy
from seawall.services.flows.entries import is_from_anyone, reached_steps
from seawall.services.flows.faults import other_names
from seawall.services.flows.fronts import other_requests
from seawall.services.flows.steps import code_behind, destination, follows_a_catch, start_of
from seawall.services.stores import stores


def add_stand_ins(system_map: SystemMap, apps: Sequence[App]) -> None:
    """Draw a resource once, however the steps of any app name it."""
    resources = [resource for app in apps for resource in app.of_type(*app.types)]
    for app in apps:
        arns = other_names(app, resources)
        for step in reached_steps(app):
            end = destination(step)
            resource = end if isinstance(end, Resource) else arns.get(end)
            is_named_otherwise = step.target is not resource
            if resource and is_named_otherwise:
                system_map.stand_ins[end_of(step)] = part_of(resource)


def add_work(system_map: SystemMap, drill: AppDrill) -> None:
    app = drill.app
    requests = [hop for hop in other_requests(app) if drill.covers(hop.owner)]
    for delivery in (*drill.deliveries, *requests):
        if not delivery.carries_logs:
            _add_delivery(system_map, delivery)
    for call in calls(app):
        if drill.covers(call.caller) and not runs_at_deploy(call.caller):
            kind = LinkKind.INFERRED_CALL if call.is_inferred else LinkKind.DELIVERY
            system_map.link(part_of(call.caller), end_of(call), kind)
    for entry in drill.entry_points:
        _mark(system_map, _start_part(entry.first), Role.ENTRY_POINT)
    for delivery in drill.deliveries:
        _add_bus(system_map, delivery)
    for route in failure_routes(app):
        _add_failure_route(system_map, route)
    for store in filter(drill.covers, stores(app)):
        _mark(system_map, part_of(store), Role.STORE)


def link_of(row: DrilledDelivery, system_map: SystemMap) -> Link:
    """The arrow that stands for a delivery."""
    source, target = map(system_map.drawn_as, (_start_part(row.delivery), row.target))
    return Link(source, target, _kind_of(row.delivery))


def _kind_of(delivery: Delivery) -> LinkKind:
    return LinkKind.FAILURE if follows_a_catch(delivery) else LinkKind.DELIVERY


def _start_part(delivery: Delivery) -> Part:
    """Its source or, if anyone may send it, its target."""
    return target_of(delivery) if is_from_anyone(delivery) else source_of(delivery)


def _mark(system_map: SystemMap, part: Part, role: Role) -> None:
    part = system_map.drawn_as(part)
    system_map.parts.setdefault(part)
    system_map.roles.setdefault(part, role)


def _add_delivery(system_map: SystemMap, delivery: Delivery) -> None:
    system_map.link(_start_part(delivery), target_of(delivery), _kind_of(delivery))
    # The services and instances behind a target group, and the task that a cluster runs.
    for workload in code_behind(delivery):
        system_map.link(target_of(delivery), part_of(workload), LinkKind.DELIVERY)
    for secondary in delivery.on_failure if delivery.moves_traffic else ():
        system_map.link(source_of(delivery), source_of(secondary), LinkKind.FAILURE)


def _add_bus(system_map: SystemMap, delivery: Delivery) -> None:
    """A rule is the source of its deliveries, and its bus is drawn if work is sent there."""
    start = start_of(delivery)
    if not isinstance(start, str) or service_of(start) != "events":
        return
    bus = system_map.drawn_as(part_at(start, delivery.owner))
    if bus in system_map.parts or bus.type:
        system_map.link(bus, source_of(delivery), LinkKind.DELIVERY)


def _add_failure_route(system_map: SystemMap, route: Delivery) -> None:
    # A mapping or a subscription is not drawn, so its failed work leaves from an end of it.
    starts = [
        [source_of(route), target_of(failed), source_of(failed)]
        for failed in route.failure_of
        if not failed.carries_logs
    ]
    if route.owner.type == QUEUE:  # Its DLQ serves a reader in other templates too.
        starts.append([source_of(route)])
    for ends in starts:
        drawn = [end for end in map(system_map.drawn_as, ends) if end in system_map.parts]
        if drawn:
            system_map.link(drawn[0], target_of(route), LinkKind.FAILURE)
            if not route.runs_code:
                _mark(system_map, target_of(route), Role.FAILED_WORK)
