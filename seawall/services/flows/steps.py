"""The steps that work takes, and which may follow which."""

from dataclasses import dataclass

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import (
    API,
    CLASSIC_BALANCER,
    EVENT_BUS,
    FUNCTION,
    LISTENER,
    LOAD_BALANCER,
    REST_API,
    ROLE,
)
from seawall.model.values import host_of, service_of
from seawall.services.apigateway.authorizers import authorizer_of
from seawall.services.awslambda.asynchronous import async_queue
from seawall.services.awslambda.functions import FUNCTION_URL
from seawall.services.calls.access import may_use
from seawall.services.calls.call import Call
from seawall.services.calls.host_names import servers_at
from seawall.services.calls.inference import calls_from
from seawall.services.calls.kinds import KINDS
from seawall.services.calls.receiving import receives
from seawall.services.core.delivery import Delivery, Mode
from seawall.services.core.resource_type import locate
from seawall.services.dynamodb import TABLE
from seawall.services.ecs import TASK_DEFINITION
from seawall.services.entry_points import switched_on
from seawall.services.events import bus_arn
from seawall.services.filters import may_pass, may_take_from_code, miss_of
from seawall.services.flows.fronts import classic_targets, other_requests
from seawall.services.senders import sends
from seawall.services.workflow_definitions import handles_only_failures
from seawall.services.workloads import workloads, workloads_behind

Step = Delivery | Call
Address = Resource | str
"""A resource, or the host name or ARN of something outside the templates."""

_SERVERS = (API, FUNCTION_URL, LOAD_BALANCER, REST_API, "AWS::Route53::RecordSet")


@derived
def working_deliveries(app: App) -> list[Delivery]:
    """Those that can take work."""
    working = list(other_requests(app))
    for delivery in switched_on(app):
        if not delivery.carries_logs and not _takes_nothing(delivery):
            working.append(delivery)
    return working


def follows_a_catch(delivery: Delivery) -> bool:
    """Whether it is a workflow's task that runs only after another has failed."""
    return delivery.kind == "workflow-task" and handles_only_failures(delivery)


def _takes_nothing(delivery: Delivery) -> bool:
    """Whether no work comes to it while nothing fails."""
    if delivery.kind == "workflow-task":
        return handles_only_failures(delivery)
    miss = miss_of(delivery.carrier)
    return miss is not None and miss.other_sender is None


def destination(step: Step) -> Address:
    """Where a step leads. Empty if that is chosen at run time."""
    if isinstance(step, Call):
        return step.target or step.address
    app, target = step.owner.stack.app, step.target
    if target and target.type == LISTENER:  # A VPC link names a listener.
        return app.find(target.get("LoadBalancerArn"), target, LOAD_BALANCER) or target
    if target:
        return target
    host = host_of(step.target_arn)
    servers = servers_at(host, step.owner) if host else []
    if len(servers) == 1 and servers[0] is not step.owner:
        return servers[0]
    return host or step.target_arn


def start_of(delivery: Delivery) -> Address:
    """What the work is put into, for a delivery to take it from there."""
    if delivery.kind == "rule-target" and not delivery.is_periodic:
        rule = delivery.owner
        return bus_arn(rule.text("EventBusName"), rule)
    carrier = delivery.carrier
    return _as_start(carrier.source or carrier.source_arn or carrier.owner)


def _as_start(address: Address) -> Address:
    """A bus goes by its ARN, since the default one is no resource."""
    if isinstance(address, Resource) and address.type == EVENT_BUS:
        return address.arn
    return address


@derived
def _by_start(app: App) -> dict[Address, list[Delivery]]:
    return group((start_of(delivery), delivery) for delivery in working_deliveries(app))


def leaving(app: App, address: Address) -> list[Delivery]:
    """The deliveries that take work on from a queue, a bus, an API and so on."""
    return _by_start(app).get(_as_start(address), [])


def sender_of(step: Step) -> Resource:
    return step.caller if isinstance(step, Call) else step.owner


def app_of(step: Step) -> App:
    return sender_of(step).stack.app


def requests_behind(step: Step) -> tuple[Delivery, ...]:
    """The routes that may get a step's request, if it leads to an API or a load balancer."""
    if isinstance(step, Call) and step.routes:
        return step.routes
    return _routes(app_of(step), destination(step))


@derived
def _routes(app: App, server: Address) -> tuple[Delivery, ...]:
    if isinstance(server, str) or server.type not in _SERVERS:
        return ()
    routes = leaving(app, server)
    authorizers = set(map(authorizer_of, routes))
    return tuple(route for route in routes if route not in authorizers)


def code_behind(step: Step) -> list[Resource]:
    """The workloads that run because of a step."""
    if isinstance(step, Delivery) and step.owner.type == CLASSIC_BALANCER:
        return classic_targets(step.owner)
    if isinstance(step, Delivery):
        return workloads_behind(step) or _tasks_run(step)
    is_workload = step.target is not None and step.target in _workload_set(app_of(step))
    return [step.target] if step.target and is_workload else []


@derived
def _workload_set(app: App) -> set[Resource]:
    return set(workloads(app))


def _tasks_run(delivery: Delivery) -> list[Resource]:
    """A rule or a workflow names a cluster as its target, and the task in its permissions."""
    tasks = []
    for permission in delivery.permissions or ():
        task = locate(permission.resource, delivery.owner)
        if permission.action == "ecs:RunTask" and task and task.type == TASK_DEFINITION:
            tasks.append(task)
    return tasks


def handed_over_by(call: Call) -> Delivery | None:
    """The delivery that takes over from a call that does not wait: an event's, or a task's.

    Only a function's settings for events show that it is invoked asynchronously, and only if no
    trigger accounts for them.
    """
    if call.target is None or call.target.type not in (FUNCTION, TASK_DEFINITION):
        return None
    if call.target.type == TASK_DEFINITION:
        return _job(call.caller, call.target)
    queues = (queue for queue in leaving(app_of(call), call.target) if queue.is_own_queue)
    return next(queues, None)


@derived
def _job(caller: Resource, task: Resource) -> Delivery:
    return Delivery(
        kind="service-action", mode=Mode.ASYNC, owner=caller, source=caller, target=task
    )


@dataclass(frozen=True, eq=False)
class Fork:
    """The steps that work may take from one place.

    All that lead there share one, so that many senders and many readers of a bus cost their sum,
    and not their product.
    """

    steps: tuple[Step, ...]


def onward(step: Step) -> list[Fork]:
    """Where work may go next, with the authorizer that a route asks on the way."""
    return _onward(app_of(step), step)


@derived
def _onward(app: App, step: Step) -> list[Fork]:
    own: list[Step] = []
    if isinstance(step, Delivery):
        own += filter(None, [authorizer_of(step), *_successes(step)])
        own += receives(app).get(step, ())
    elif delivery := handed_over_by(step):
        return [Fork((delivery,))]
    forks = [Fork(tuple(own))] if own else []
    if code := code_behind(step):
        return [*forks, *map(_calls_of, code)]
    if routes := requests_behind(step):
        return [*forks, _shared(app, routes)]
    end = destination(step)
    if isinstance(step, Call):
        return [_readers_of_code(app, end, step.event_sources)] if step.may_write else []
    readers = leaving(app, end) if _puts_work_in(step) else []
    passed = tuple(reader for reader in readers if may_pass(step, reader.carrier))
    return [*forks, _shared(app, passed)]


@derived
def _calls_of(workload: Resource) -> Fork:
    return Fork(tuple(calls_from(workload)))


@derived
def _readers_of_code(app: App, address: Address, event_sources: tuple[str, ...]) -> Fork:
    readers = []
    for reader in leaving(app, address):
        if reader.kind != "rule-target" or may_take_from_code(reader, event_sources):
            readers.append(reader)
    return _shared(app, tuple(readers))


@derived
def _shared(app: App, steps: tuple[Step, ...]) -> Fork:
    return Fork(steps)


def _successes(step: Delivery) -> list[Delivery]:
    """The deliveries of the result of an asynchronous invocation."""
    queue = step if step.is_own_queue else async_queue(step)
    if queue is None or queue.target is None:
        return []
    sent = leaving(app_of(step), queue.target)
    return [hop for hop in sent if not hop.is_own_queue and hop.source_arn == queue.target_arn]


def _puts_work_in(delivery: Delivery) -> bool:
    """A route or a task may only read its target."""
    if service_of(delivery.target_arn) != "dynamodb" or delivery.mode is not Mode.SYNC:
        return sends(delivery)
    actions = [permission.action for permission in delivery.permissions or ()]
    if actions:
        return any(action in KINDS[TABLE].writes for action in actions)
    role = app_of(delivery).find(delivery.role, delivery.owner, ROLE)
    return role is None or may_use(role, destination(delivery), KINDS[TABLE].writes)
