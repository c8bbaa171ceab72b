"""The edges along which work and alerts move. Each service's module declares its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from seawall.model.app import App, Resource, derived, group
from seawall.model.values import Value, service_of
from seawall.services.core.causes import Cause
from seawall.services.core.defects import wrong_type
from seawall.services.core.matching import ANYTHING
from seawall.services.core.requests import AccessRequest, Context
from seawall.services.core.resource_type import locate, send_action, type_of
from seawall.services.core.targets import runs_code_at, runs_jobs_at

UNLIMITED = math.inf

_REQUESTS = ("api-integration", "balancer-target", "cloudfront-origin", "direct-call", "failover")


class Mode(StrEnum):
    SYNC = "sync"
    """The sender waits for the answer, and gets the error."""
    ASYNC = "async"
    """The sender hands the work over, and is done once the target has accepted it."""
    POLL = "poll"
    """The work waits in a queue until the target has handled it."""
    STREAM = "stream"
    """The target reads a shard in order, so work that fails holds up what is behind it."""
    NOTIFY = "notify"
    """An alert, handed over as in ASYNC."""


class RetryPolicy(NamedTuple):
    """How long a sender keeps trying. None stands for what cannot be told."""

    attempts: float | None = 1
    """The first one included."""
    max_age: float | None = UNLIMITED
    backoff: tuple[float, ...] = ()
    """Seconds before each retry, with the last one repeated. Empty where AWS does not say."""


class Permission(NamedTuple):
    action: str
    resource: str | None
    """None if it is chosen at run time."""
    context: Context = MappingProxyType({})
    role: str = ""
    """The role that needs it, if that is not the delivery's."""


@dataclass(eq=False, kw_only=True)
class Delivery:
    """One edge along which work or an alert moves. Durations are in seconds.

    Give each end as a resource or as an ARN, and the other is filled in. An end that is not in the
    templates has only its ARN, and one that is chosen at run time has neither.
    """

    kind: str
    mode: Mode
    owner: Resource
    """The resource that declares it."""
    path: tuple[str | int, ...] = ()
    """Where in the owner's properties."""
    settings: Value = None
    """What stands there, as `Resource.get` gives it. By default, all of the owner's properties."""
    source: Resource | None = None
    source_arn: str = ""
    target: Resource | None = None
    target_arn: str = ""
    """With the qualifier, for a function."""

    service: str = ""
    """Who makes the call or assumes `role` to make it, such as `sns`. Empty if IAM has no say."""
    role: str = ""
    permissions: tuple[Permission, ...] | None = None
    """What the principal needs. By default, to send to the target."""
    acts_for: tuple[str, ...] = ()
    """What a policy may name as `aws:SourceArn`. By default, the source."""
    external_id: str = ""
    """What the service gives as `sts:ExternalId` when it assumes a role."""

    timeout: float | None = UNLIMITED
    """How long the sender waits for an answer."""
    retry: RetryPolicy = field(default_factory=RetryPolicy)
    is_enabled: bool | None = True
    filter: Value = None
    """The pattern, policy or criteria that work has to pass, in the service's own form."""
    on_failure: tuple[Delivery, ...] = ()
    """The deliveries taken once the retries are used up. Only Lambda's own queue can have two."""
    is_failure_route: bool = False
    keeps_in_place: bool = False
    """Whether it stands for failed work staying where it failed, as an execution's input does."""
    defect: Cause | None = None
    """What makes it impossible whatever the permissions, such as a FIFO target."""
    why_untested: str = ""
    """For the kind `service-action`, a sentence that says what drills do not play."""

    via: str = ""
    """The route or state that tells it from its owner's other deliveries."""
    authorizer: str = ""
    """For an API's route, the id or the OpenAPI name of the authorizer that is asked first."""
    step_of: Delivery | None = None
    """The delivery whose work this one handles on the way, as a pipe's enrichment does."""
    invokes_as_event: bool = False
    """Whether it invokes a function asynchronously, though its own mode is POLL or STREAM."""
    is_own_queue: bool = False
    """Whether it is Lambda's own queue, which takes over from each asynchronous trigger."""
    is_read_by_code: bool = False
    """Whether the target's own code takes the work from a queue, as a container's may."""
    is_declared_elsewhere: bool = False
    """Whether only a permission shows that it exists."""
    is_periodic: bool = False
    """Whether a schedule sends it, so that its work carries nothing to lose."""
    moves_traffic: bool = False
    """Whether its callers are sent elsewhere once its target has failed for long enough."""
    carries_logs: bool = False
    """Whether its work is a copy of logs, which their log group keeps."""
    is_to_person: bool = False
    """Whether it ends in a mailbox, a phone or a chat channel."""
    why_denied: Cause | None = None
    """The mistake to name if IAM refuses it, where a new grant is not the remedy."""
    is_checked_at_deploy: bool = False
    """Whether AWS refuses to create it with a defect. Others fail only when they are used."""

    def __post_init__(self) -> None:
        if self.settings is None and not self.path:
            self.settings = self.owner.resolved
        if self.source:
            self.source_arn = self.source_arn or self.source.identity.get("Arn", "")
        elif self.source_arn:
            self.source = locate(self.source_arn, self.owner)
            self.source_arn = _as_deployed(self.source_arn, self.source)
        if self.target:
            self.target_arn = self.target_arn or self.target.identity.get("Arn", "")
        elif self.target_arn:
            self.target = locate(self.target_arn, self.owner)
            self.target_arn = _as_deployed(self.target_arn, self.target)

    def __repr__(self) -> str:
        return f"{self.kind} {self.source or self.source_arn} -> {self.target or self.target_arn}"

    @property
    def qualifier(self) -> str:
        """The version or alias of the target, if that is a function."""
        if service_of(self.target_arn) != "lambda":
            return ""
        return self.target_arn.partition(":function:")[2].partition(":")[2] or "$LATEST"

    @cached_property
    def runs_code(self) -> bool:
        """Whether the target can fail for one piece of work and not for the next.

        A service sets this where the target's ARN does not show it.
        """
        return runs_code_at(self.target_arn) and not self.is_to_person

    @property
    def is_request(self) -> bool:
        """Whether its work is a client's request, and not a message, a record or a task."""
        return self.kind in _REQUESTS

    @property
    def starts_job(self) -> bool:
        """Whether it only starts a job, whose failure the sender never sees."""
        is_job = runs_jobs_at(self.target_arn) and not self.is_read_by_code
        return self.mode is not Mode.SYNC and is_job

    @property
    def waits(self) -> bool:
        """Whether the sender waits for the target to handle the work, and gets its error."""
        if self.mode in (Mode.POLL, Mode.STREAM):
            return self.runs_code and not self.invokes_as_event and not self.starts_job
        return self.mode is Mode.SYNC

    @property
    def is_ordered(self) -> bool:
        """Whether work that keeps failing holds up the work behind it."""
        return self.mode is Mode.STREAM or self.source_arn.endswith(".fifo")

    @property
    def carrier(self) -> Delivery:
        """The delivery that moves its work from the source."""
        return self.step_of or self

    @property
    def principal(self) -> str:
        return self.role or (self.service and f"{self.service}.amazonaws.com")

    @cached_property
    def needs(self) -> tuple[AccessRequest, ...]:
        """Every request that IAM has to allow, starting with those for the roles themselves."""
        if not self.service:
            return ()
        permissions = self.permissions
        if permissions is None:
            arn = self.target_arn
            action = type_of(self.target).send_action if self.target else send_action(arn)
            permissions = (Permission(action, arn),) if action else ()
        source: dict[str, Value] = {
            "aws:SourceArn": self.acts_for or self.source_arn or ANYTHING,
            "aws:SourceAccount": (self.source or self.owner).stack.account,
        }
        service = f"{self.service}.amazonaws.com"
        if self.external_id:
            source["sts:ExternalId"] = self.external_id
        roles, calls = [self.role], []
        for action, resource, context, own_role in permissions:
            role = own_role or self.role
            roles.append(role)
            if role:
                calls.append(AccessRequest(role, action, resource, context))
            else:
                calls.append(AccessRequest(service, action, resource, {**source, **context}))
        assumed = filter(None, dict.fromkeys(roles))
        return (*(AccessRequest(service, "sts:AssumeRole", arn, source) for arn in assumed), *calls)

    @property
    def is_undeployable(self) -> bool:
        """Whether AWS is sure to refuse to create it."""
        return bool(self.is_checked_at_deploy and self.defect and self.defect.is_certain)

    def check_at_deploy(self, mistake: Cause | None) -> None:
        """Give it a defect for which AWS refuses, or may refuse, to create it."""
        if mistake and (mistake.is_certain or not self.defect):
            self.defect, self.is_checked_at_deploy = mistake, True

    def dead_letter_route(self, kind: str, *path: str) -> Iterator[Delivery]:
        """Give it the DLQ whose `Arn` is at `path` in the owner, if there is one."""
        if arn := self.owner.text(*path, "Arn"):
            route = Delivery(
                kind=kind,
                mode=Mode.ASYNC,
                owner=self.owner,
                path=path,
                settings=self.owner.get(*path),
                source=self.owner,
                target_arn=arn,
                service=self.service,
                role=self.role,
                acts_for=self.acts_for,
                is_failure_route=True,
                defect=wrong_type(arn, self.owner),
            )
            self.on_failure = (route,)
            yield route

    @property
    def failure_of(self) -> list[Delivery]:
        """The deliveries whose failures take this one."""
        return _by_failure_route(self.owner.stack.app).get(self, [])


def _as_deployed(arn: str, resource: Resource | None) -> str:
    """A written ARN, with the region and account of the resource that it was found to name."""
    own = resource.identity.get("Arn", "") if resource else ""
    if own == arn or not service_of(arn) or not service_of(own):
        return arn
    return ":".join([*own.split(":", 5)[:5], arn.split(":", 5)[5]])


_Declarer = Callable[[Resource], Iterable[Delivery]]

DECLARERS: dict[str, _Declarer] = {}
"""The function that yields the deliveries of a resource, by its type."""


def delivers(*types: str) -> Callable[[_Declarer], _Declarer]:
    """Register a function as the one that yields the deliveries that these types declare."""

    def register(declarer: _Declarer) -> _Declarer:
        for name in types:
            if name in DECLARERS:
                first = DECLARERS[name].__module__
                raise ValueError(f"The deliveries of {name} are declared twice, first in {first}.")
            DECLARERS[name] = declarer
        return declarer

    return register


@derived
def declared_by(resource: Resource) -> list[Delivery]:
    """The deliveries that a resource declares, with the main one first."""
    declarer = DECLARERS.get(resource.type)
    return list(declarer(resource)) if declarer else []


def deliveries_except(app: App, *owner_types: str) -> list[Delivery]:
    """For the types whose deliveries follow from all the others."""
    types = (name for name in DECLARERS if name not in owner_types)
    return [delivery for owner in app.of_type(*types) for delivery in declared_by(owner)]


@derived
def deliveries(app: App) -> list[Delivery]:
    return deliveries_except(app)


def deliveries_of_kind(app: App, *kinds: str) -> list[Delivery]:
    return [delivery for kind in kinds for delivery in _by_kind(app).get(kind, ())]


def deliveries_from(source: Resource) -> list[Delivery]:
    return _by_source(source.stack.app).get(source, [])


def deliveries_to(target: Resource) -> list[Delivery]:
    return _by_target(target.stack.app).get(target, [])


def deliveries_to_outside(app: App, arn: str) -> list[Delivery]:
    """The deliveries to a target that is in none of the templates."""
    return _by_target(app).get(arn, [])


@derived
def failure_routes(app: App) -> list[Delivery]:
    """The deliveries that take failed work to where it is kept."""
    return [delivery for delivery in deliveries(app) if delivery.is_failure_route]


@derived
def _by_kind(app: App) -> dict[str, list[Delivery]]:
    return group((delivery.kind, delivery) for delivery in deliveries(app))


@derived
def _by_source(app: App) -> dict[Resource, list[Delivery]]:
    return group((delivery.source, delivery) for delivery in deliveries(app))


@derived
def _by_target(app: App) -> dict[Resource | str, list[Delivery]]:
    return group((delivery.target or delivery.target_arn, delivery) for delivery in deliveries(app))


@derived
def _by_failure_route(app: App) -> dict[Delivery, list[Delivery]]:
    return group((route, delivery) for delivery in deliveries(app) for route in delivery.on_failure)
