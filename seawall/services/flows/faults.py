"""The fault of losing a resource, a host, a zone or a region."""

import math
from collections.abc import Iterable, Iterator

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import AUTO_SCALING_GROUP, EVENT_BUS
from seawall.model.values import arn_field, differ, is_unknown, may_equal, region_of
from seawall.services import rds
from seawall.services.calls.call import Call
from seawall.services.container_hosts import hosts_of
from seawall.services.core.resource_type import types_at
from seawall.services.ecs import SERVICE
from seawall.services.flows.bystanders import able_to_use
from seawall.services.flows.entries import entering, reached_steps
from seawall.services.flows.failures import Downtime, Fault, is_needed
from seawall.services.flows.steps import Address, Step, destination, sender_of
from seawall.services.network.connections import Connection, connections
from seawall.services.placement.impact import Impact
from seawall.services.placement.places import Place, impacts_of, is_down_for, zone_of
from seawall.services.stores import is_store
from seawall.services.zones import subnets_of


def fault_of_losing(app: App, address: Address) -> Fault:
    """A resource or a host is down, and everything else is up."""
    downtime = Downtime(address)
    down: dict[Address, Downtime] = {address: downtime}
    if isinstance(address, Resource):
        down |= dict.fromkeys(_going_with(address), downtime)
        down |= _under_other_names(app, address)
        if address.stack.app is app and not is_depended_on(app, address):
            # Something has to use it, so with no known caller, all that can are in doubt.
            why = "has no known caller, and a grant or the network lets some code use it"
            doubt = Downtime(address, why, is_certain=False, settled_by="state-the-call")
            down |= dict.fromkeys(able_to_use(address), doubt)
    blocked = downtime._replace(is_on_the_way=True)
    return Fault(down, {call: blocked for call, _ in _passing(app).get(address, ())})


def _under_other_names(app: App, resource: Resource) -> dict[Address, Downtime]:
    """The ARNs that mean a resource of another app, or whose name has no value and may mean it."""
    down: dict[Address, Downtime] = {}
    own = arn_field(resource.identity.get("Arn", ""), 5)
    for arn in outside_addresses(app):
        written = arn_field(arn, 5)
        is_alike = resource.type in types_at(arn) and may_equal(written, own)
        if not is_alike or differ(region_of(arn), resource.region):
            continue
        if not is_unknown(written + own):
            down[arn] = Downtime(resource)
        elif is_unknown(written) and not _is_made_after(resource, arn):
            why = "may be what a parameter or an import with no value names"
            down[arn] = Downtime(resource, why, is_certain=False, settled_by="link-the-stacks")
    return down


def other_names(app: App, resources: Iterable[Resource]) -> dict[Address, Resource]:
    """The ARNs outside an app that are sure to mean one of these resources."""
    names = {arn_field(arn, 5) for arn in outside_addresses(app)} - {""}
    found: dict[Address, Resource] = {}
    for resource in resources if names else ():
        if arn_field(resource.identity.get("Arn", ""), 5) in names:
            for arn, downtime in _under_other_names(app, resource).items():
                if downtime.is_certain:
                    found[arn] = resource
    return found


def _is_made_after(resource: Resource, arn: str) -> bool:
    """Whether only its own stack uses the ARN, whose inputs cannot name what it creates."""
    users = _senders_outside(resource.stack.app).get(arn, ())
    return bool(users) and all(user.stack is resource.stack for user in users)


def _going_with(resource: Resource) -> list[Address]:
    """What has nothing else to run on, and the ARN by which rules know a bus."""
    if resource.type == EVENT_BUS:
        return [resource.arn]
    if resource.type in rds.DB_INSTANCES:
        cluster = rds.cluster_of(resource)
        return [cluster] if cluster and len(rds.instances_of(cluster)) == 1 else []
    services = resource.stack.app.of_type(SERVICE) if resource.type == AUTO_SCALING_GROUP else []
    return [service for service in services if hosts_of(service) == [resource]]


def fault_of_part_in_zone(app: App, part: Resource) -> Fault:
    """A part goes down with its zone. Callers in that zone go with it, and so miss nothing."""
    downtime, home = Downtime(part), subnets_of(part)
    cut: dict[Step, Downtime] = {}
    for call, connection in _passing(app).get(part, ()):
        if not any(_is_same_zone(connection.subnet, subnet) for subnet in home):
            cut[call] = downtime._replace(is_on_the_way=True)
    return Fault({part: downtime}, cut)


def _is_same_zone(first: Resource, second: Resource) -> bool:
    return first is second or (zone_of(first) is not None and zone_of(first) == zone_of(second))


def fault_of_place(app: App, place: Place) -> Fault:
    impacts = impacts_of(app, place)
    down: dict[Address, Downtime] = {}
    for resource, impact in impacts.items():
        if downtime := _downtime(impact, place):
            down[resource] = downtime
    cut = _cut_by_zone(app, down) if place.zone else _cut_by_region(app, place, down)
    return Fault(down, cut)


def _cut_by_zone(app: App, down: dict[Address, Downtime]) -> dict[Step, Downtime]:
    """The calls from other zones that leave through a gateway or an endpoint that is down."""
    cut: dict[Step, Downtime] = {}
    for gateway, users in _passing(app).items():
        for call, connection in users if gateway in down else ():
            if connection.subnet not in down:
                cut[call] = down[gateway]._replace(is_on_the_way=True)
    return cut


def _cut_by_region(app: App, region: Place, down: dict[Address, Downtime]) -> dict[Step, Downtime]:
    """The steps to what is lost only to some senders, such as a global table's replica."""
    cut: dict[Step, Downtime] = {}
    for step in reached_steps(app):
        end = destination(step)
        if end and end not in down and is_down_for(end, sender_of(step), region):
            cut[step] = Downtime(end, "is down with its region")
    return cut


def _downtime(impact: Impact, place: Place) -> Downtime | None:
    """None if enough is left to serve."""
    if impact.stays_down and place.zone:
        why = "is taken to be down with the zone" if impact.is_assumed else "is down with the zone"
        return Downtime(impact.resource, why)
    if impact.capacity == 0:
        return Downtime(impact.resource, impact.why, impact.errors_for)
    if impact.capacity is None or impact.errors_for == math.inf:
        return Downtime(impact.resource, impact.why, is_certain=False)
    if impact.errors_for and is_store(impact.resource):
        # Its replicas keep serving reads, but no write succeeds until one of them has taken over.
        return Downtime(impact.resource, impact.why, impact.errors_for)
    return None


def outside_addresses(app: App) -> list[str]:
    """The hosts and ARNs outside the templates that work reaches."""
    return list(_senders_outside(app))


@derived
def _senders_outside(app: App) -> dict[str, list[Resource]]:
    ends = ((destination(step), sender_of(step)) for step in reached_steps(app))
    return group((end, sender) for end, sender in ends if end and isinstance(end, str))


@derived
def _passing(app: App) -> dict[Address, list[tuple[Call, Connection]]]:
    """The calls that go through each NAT gateway and endpoint."""
    return group(_ways(app))


def _ways(app: App) -> Iterator[tuple[Address, tuple[Call, Connection]]]:
    for step in reached_steps(app):
        if isinstance(step, Call):
            for connection in connections(step):
                yield from ((gateway, (step, connection)) for gateway in connection.through)


def is_depended_on(app: App, address: Address) -> bool:
    """Whether some work is known to enter at it, pass through it or need it."""
    others = _going_with(address) if isinstance(address, Resource) else []
    if any(is_needed(app, part) or part in entering(app) for part in (address, *others)):
        return True
    return address in _passing(app)
