"""Names the ends of a delivery, an entry point and a path as the user knows them."""

from dataclasses import replace
from itertools import groupby

from seawall.drill.results import Hop, Part
from seawall.model.app import App, Resource
from seawall.model.identity import LISTENER
from seawall.model.source import NESTED_STACK
from seawall.model.values import generated_in, shown
from seawall.services.awslambda.functions import find_function
from seawall.services.calls.call import Call
from seawall.services.core.delivery import Delivery
from seawall.services.core.resource_type import locate
from seawall.services.elb.deliveries import LISTENER_RULE
from seawall.services.flows.entries import EntryPoint, is_from_anyone
from seawall.services.flows.failures import Failure
from seawall.services.flows.paths import Path
from seawall.services.flows.steps import Address, Step, code_behind
from seawall.simulation.names import outside_name, stack_name, target_address

_ANY_CALLER = Part("(any caller)", "(any caller)")


def source_of(delivery: Delivery) -> Part:
    if is_from_anyone(delivery):
        return _ANY_CALLER
    owner = delivery.owner
    if delivery.source is None and owner.type in (LISTENER, LISTENER_RULE):
        name = f"The load balancer of {owner}"
        return Part(name, name)
    return _part(delivery.source, delivery.source_arn or delivery.principal, owner)


def target_of(delivery: Delivery) -> Part:
    return _part(delivery.target, target_address(delivery), delivery.owner)


def via(delivery: Delivery) -> str:
    """Its route or state, or else the resource that declares it and its place there."""
    place = (str(step + 1) for step in delivery.path if isinstance(step, int))
    return delivery.owner.stack.app.shown(delivery.via) or " ".join(
        [delivery.owner.origin.name, *place]
    )


def part_of(resource: Resource) -> Part:
    stack, origin = resource.stack, resource.origin
    where = stack_name(stack) if origin.construct_path or stack.holder else origin.file
    while stack.holder:
        stack = stack.holder.stack
    return Part(origin.name, resource.id, resource.type, shown(where), shown(stack.template.path))


def end_of(step: Step) -> Part:
    if isinstance(step, Call):
        return _part(step.target, step.address, step.caller)
    return target_of(step)


def path_through(path: Path, failure: Failure) -> tuple[Hop, ...]:
    """The parts from an entry point to a failing delivery, and on to what is down."""
    return hops_along((*path, *failure.waits_for), failure.downtime.culprit)


def name_of_address(address: Address, near: Resource) -> str:
    return str(address) if isinstance(address, Resource) else _part(None, address, near).name


def route_of(entry: EntryPoint) -> str:
    """What tells an entry point from the others of its source, such as `POST /orders`."""
    return via(entry.first) if entry.is_one_route else ""


def name_of(entry: EntryPoint) -> str:
    """Such as "Api (POST /orders)", "Orders" or "(any caller) → Worker"."""
    source, route = source_of(entry.first).name, route_of(entry)
    if is_from_anyone(entry.first):
        return f"{source} → {target_of(entry.first).name}"
    return f"{source} ({route})" if route else source


def names_of(entries: list[EntryPoint]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(name_of, entries)))


def hops_along(path: Path, culprit: Address = "") -> tuple[Hop, ...]:
    """The parts on a path, with each container or instance that makes a call or is down."""
    hops: list[Hop] = []
    for step in path:
        if isinstance(step, Call):
            hops += (Hop(part_of(step.caller)), Hop(end_of(step), step.is_inferred))
        else:
            hops += (Hop(end_of(step)),) if hops else (Hop(source_of(step)), Hop(end_of(step)))
    if isinstance(culprit, Resource) and culprit in code_behind(path[-1]):
        hops.append(Hop(part_of(culprit)))
    return tuple(next(alike) for _, alike in groupby(hops, key=lambda hop: hop.part))


def part_at(address: Address, near: Resource) -> Part:
    """The resource that an address names, or else what is outside the templates."""
    if isinstance(address, Resource):
        return part_of(address)
    return _part(locate(address, near), address, near)


def outside_part(address: str, app: App) -> Part:
    """An output of a stack that was not read belongs to the stack that holds that one."""
    part = Part(app.shown(outside_name(address, app)), shown(address))
    for scope, logical_id in generated_in(address):
        holder = app.resource_in(scope, logical_id)
        if holder and holder.type == NESTED_STACK:
            return replace(part_of(holder), name=part.name, id=part.id, type="")
    return part


def _part(resource: Resource | None, address: str, near: Resource) -> Part:
    if resource is None:
        return outside_part(address or "(chosen at run time)", near.stack.app)
    if invoked := find_function(address, near):
        resource = invoked.function
    return part_of(resource)
