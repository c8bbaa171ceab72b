"""An app reduced to what can decide a result, so that two deployments of it can be compared.

A trial is played again only where the outlines differ, which a name or a subnet never makes them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache

from seawall.model.app import App, Resource
from seawall.model.graphs import connected
from seawall.model.identity import ALARM, FUNCTION, LOAD_BALANCER
from seawall.model.source import StackSource
from seawall.model.values import Value, as_dict, walk
from seawall.services.cloudwatch.alarms import metrics, metrics_on
from seawall.services.cloudwatch.audience import composites_over, forwarding_rules
from seawall.services.core.delivery import (
    Delivery,
    Mode,
    declared_by,
    deliveries,
    deliveries_from,
    deliveries_to,
)
from seawall.services.core.resource_type import type_of
from seawall.services.refusals import refusal

Place = tuple[StackSource, str]
"""A resource, in any deployment."""

# These change no result. What they refer to shows in the deliveries and in what refuses them.
_ROUTINE = """
    AlarmDescription Aliases Architectures Certificates ClusterSettings Code CodeSigningConfigArn
    CodeUri ContainerDefinitions DefinitionSubstitutions Description Dimensions Environment
    EphemeralStorage Handler Label Layers LoadBalancerAttributes Logging LoggingConfiguration
    MemorySize OKActions Runtime SecurityGroups SubnetMappings Subnets Tags TracingConfig
    ViewerCertificate VpcConfig
"""
_NAME = re.compile(r"(?!MetricName)\w+(Id|Name|Url)")
# All that matters in an API's definition is in the deliveries that it declares.
_DEFINITION = "Body"


class Outline:
    """Splits an app into systems that no work passes between, and describes each."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._shapes: dict[Resource, object] = {}
        self._described: dict[int, dict[Place, object]] = {}
        self._keys: dict[Delivery, object] = {}
        pairs = []
        seen: Counter[object] = Counter()
        for delivery in deliveries(app):
            ends = [end and end.id for end in (delivery.source, delivery.target)]
            key = place_of(delivery.owner), delivery.kind, *ends
            seen[key] += 1
            self._keys[delivery] = key, seen[key]
            if delivery.mode is not Mode.NOTIFY:
                pairs += [(delivery.owner, end) for end in _ends(delivery)]
        self._deliveries = {key: delivery for delivery, key in self._keys.items()}
        members = dict.fromkeys(resource for pair in pairs for resource in pair)
        self._systems = connected(list(members), pairs)
        self._system_of = {
            resource: number for number, system in enumerate(self._systems) for resource in system
        }

    def counterpart(self, delivery: Delivery, other: "Outline") -> Delivery | None:
        """This app's form of a delivery of another deployment, unless it is switched off here."""
        found = self._deliveries.get(other._keys.get(delivery))
        if found and found.is_enabled is False and delivery.is_enabled is not False:
            return None
        return found

    def around(self, delivery: Delivery) -> dict[Place, object]:
        """The shape of each resource in the delivery's system, and of all that watches it."""
        number = self._system_of.get(delivery.owner)
        if number is None:
            return {}
        if number not in self._described:
            parts = self._with_watchers(self._systems[number])
            self._described[number] = {place_of(part): self._shape(part) for part in parts}
        return self._described[number]

    def is_bystander(self, place: Place, delivery: Delivery) -> bool:
        """Whether a resource of the delivery's system takes no part in its trials.

        A trial plays one request, without the functions behind the other routes.
        """
        resource = self._only_in_requests.get(place)
        return resource is not None and resource not in _ends(delivery)

    @cached_property
    def _only_in_requests(self) -> dict[Place, Resource]:
        """The functions that no other kind of work or notice comes to."""
        found = {}
        for resource in self._app.of_type(FUNCTION):
            hops = (*declared_by(resource), *deliveries_from(resource), *deliveries_to(resource))
            if all(map(_is_played_alone, hops)):
                found[place_of(resource)] = resource
        return found

    def _with_watchers(self, system: list[Resource]) -> list[Resource]:
        """The system, its alarms, and everything on the way from those to a person."""
        pending = [metric.alarm for resource in system for metric in metrics_on(resource)]
        for stack in dict.fromkeys(resource.stack for resource in system):
            pending += self._loose_alarms.get(stack, ())
        found = dict.fromkeys(system)
        while pending:
            resource = pending.pop()
            if resource in found:
                continue
            found[resource] = None
            if resource.type.startswith("AWS::CloudWatch::"):
                pending += [*composites_over(resource), *forwarding_rules(resource)]
            for delivery in (*declared_by(resource), *deliveries_from(resource)):
                pending += _ends(delivery)
        return list(found)

    @cached_property
    def _watched(self) -> dict[Resource, set[Place]]:
        """By alarm, the resources of any system whose metrics it reads."""
        watched: dict[Resource, set[Place]] = {}
        for resource in self._system_of:
            for metric in metrics_on(resource):
                watched.setdefault(metric.alarm, set()).add(place_of(resource))
        return watched

    @cached_property
    def _loose_alarms(self) -> dict[object, list[Resource]]:
        """By stack, the alarms that name no resource of a system, and so may watch any."""
        loose: dict[object, list[Resource]] = {}
        for metric in metrics(self._app):
            if metric.alarm not in self._watched and metric.alarm.type == ALARM:
                loose.setdefault(metric.alarm.stack, []).append(metric.alarm)
        return loose

    def _shape(self, resource: Resource) -> object:
        if resource not in self._shapes:
            skipped = type_of(resource).name_property, _DEFINITION
            written = as_dict(resource.raw.get("Properties"))
            settings = {}
            for name in as_dict(resource.resolved) if "Fn::If" in written else written:
                if _may_decide(name) and name not in skipped:
                    settings[name] = _without_names(resource.get(name))
            if _is_users_own(settings.get("Namespace")):
                settings["Namespace"] = settings["MetricName"] = ""
            self._shapes[resource] = [
                settings,
                list(self._edges(resource)),
                self._watched.get(resource),
            ]
        return self._shapes[resource]

    def _edges(self, resource: Resource) -> Iterator[object]:
        for delivery in declared_by(resource):
            cause = refusal(delivery)
            settings = _without_names(delivery.settings) if delivery.path else None
            refused = cause and (cause.id, cause.is_certain)
            yield self._keys.get(delivery), refused, delivery.timeout, settings


def place_of(resource: Resource) -> Place:
    return resource.stack.source, resource.id


def size_of(described: dict[Place, object]) -> tuple[int, int]:
    """How many resources there are, and how much is set or switched on in them."""
    values = walk(list(described.values()))
    return len(described), sum(
        1 for value in values if value and value not in ("false", "DISABLED")
    )


def _ends(delivery: Delivery) -> list[Resource]:
    return [end for end in (delivery.owner, delivery.source, delivery.target) if end]


def _is_played_alone(hop: Delivery) -> bool:
    """Whether it is a request that only its own trials make. A health check may make others."""
    is_probed = hop.moves_traffic or (hop.source is not None and hop.source.type == LOAD_BALANCER)
    return hop.is_request and hop.mode is Mode.SYNC and not is_probed


@lru_cache(maxsize=1024)
def _may_decide(key: str) -> bool:
    return key not in _ROUTINE.split() and not _NAME.fullmatch(key)


def _is_users_own(namespace: Value) -> bool:
    """Whether a metric is one that no stand-in publishes, whatever its name."""
    return isinstance(namespace, str) and not namespace.startswith("AWS/")


def _without_names(value: Value) -> Value:
    if isinstance(value, dict):
        if _is_users_own(value.get("Namespace")):
            return "a metric of the user's own"
        return {key: _without_names(item) for key, item in value.items() if _may_decide(key)}
    if isinstance(value, list):
        return [_without_names(item) for item in value]
    if isinstance(value, str) and value.startswith("arn:"):
        return value.split(":")[:3]
    return value
