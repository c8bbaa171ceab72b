"""A cloud assembly, deployed into moto and set in motion."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import urlsplit

from boto3.dynamodb.types import TypeDeserializer

from seawall.durations import duration
from seawall.model.app import App
from seawall.model.identity import EVENT_BUS, FUNCTION, QUEUE, TOPIC
from seawall.services.core import delivery
from seawall.services.placement.places import Place, places_named, regions_in, zones_in
from seawall.simulation.errors import DrillError
from seawall.simulation.exchange import Request, Response, encoded
from seawall.simulation.places import take_down
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import start
from seawall.simulation.simulators.apigateway.gateway import Gateway
from seawall.simulation.simulators.awslambda.function import SimulatedFunction
from seawall.simulation.simulators.awslambda.functions import Functions
from seawall.simulation.simulators.cloudwatch.alarms import Alarms
from seawall.simulation.simulators.elb.balancers import Web
from seawall.simulation.simulators.events.buses import Buses
from seawall.simulation.simulators.route53.dns import Dns
from seawall.simulation.simulators.sns import Topics
from seawall.simulation.simulators.sqs.queues import Queues
from seawall.simulation.simulators.stepfunctions.execution import Execution
from seawall.simulation.simulators.stepfunctions.workflows import Workflows
from seawall.simulation.work import Notification, as_body
from seawall.testing._adapters import iam_actions
from seawall.testing._adapters.botocore_calls import AwsCalls
from seawall.testing._adapters.bridge import bridged
from seawall.testing._adapters.clients import boto3_session, shared_client
from seawall.testing._adapters.confinement import confined
from seawall.testing._adapters.http_clients import Network, Server
from seawall.testing._adapters.isolation import isolated
from seawall.testing._adapters.virtual_time import virtual_time
from seawall.testing._calls import CallNotInferred, Inference
from seawall.testing._deploy.deployment import Deployment
from seawall.testing._queue import DeployedQueue
from seawall.text import printable

_PROBLEMS_SHOWN = 8
_TABLES = ("DynamoDB::Table", "DynamoDB::GlobalTable")
_STREAMS = ("Kinesis::Stream", "KinesisFirehose::DeliveryStream")
_ALWAYS_TARGETS = (FUNCTION, QUEUE, TOPIC, EVENT_BUS, "S3::Bucket", *_STREAMS, *_TABLES)


class Drill:
    """Your templates, deployed into moto, with AWS's own behaviour played on a virtual clock.

    It is a context manager, and the `drill` fixture is one that has been entered. Inside it boto3
    reaches moto, and time moves only in `run` and when something sleeps.

    Work that is ready at the same time runs in different execution environments. A queue uses up
    to its mapping's `MaximumConcurrency`, or else 5. A stream uses one for each shard, times its
    `ParallelizationFactor`. Asynchronous events use up to 10.

    Args:
        assembly: A cloud assembly such as `cdk.out`, or a SAM or CloudFormation template.
        stacks: Patterns for the names of the stacks to deploy. Those that they depend on come too.
        skip: Each resource type to leave out, with the reason. Work sent to one is accepted.
        parameters: Values for template parameters, and for SSM parameters and exports from
            outside the assembly.
        seed: For the `random` module, and so for jitter.

    Attributes:
        alarms: `.state(name)` gives an alarm's state, and `.history` every change of state.
        denied: Everything that a policy refused, in words.
        dns: `.resolve(name)` gives the load balancer that Route 53 answers with, and `.moves` lists
            each failover. `.traffic(url, per_minute)` sends steady requests, and returns a growing
            list of them, each with `.at`, `.region` and `.status`.
        events: The entries that were put on event buses.
        metrics: `.points(name, **dimensions)` gives a metric's times and values.
        notifications: Everything that SNS delivered, each with `.topic`, `.endpoint` and
            `.message`. Email, SMS, HTTP and chat messages are recorded, and never sent.
        outputs: The stacks' outputs, by stack and name.
        region: boto3's default region, which is that of the stack deployed last.
        resources: `.one(type, name)` and `.of(type, **properties)` find deployed resources, each
            with `.name`, `.arn`, `.region` and `.properties`.
        unmodelled: What would act on AWS and does not act here, with the reason.
        web: `.fail`, `.slow`, `.empty`, `.cut_off`, `.recover` and `.serve` say how the targets
            behind a region's load balancers answer.

    Example:
        with Drill("cdk.out") as drill:
            drill.outage("Worker", 600)
            drill.queue("Jobs").send({"id": "tea"})
            drill.run(minutes=30, until=drill.alerts)
    """

    def __init__(
        self,
        assembly: str | Path,
        *,
        stacks: str | Sequence[str] = "*",
        skip: Mapping[str, str] = {},
        parameters: Mapping[str, str] = {},
        seed: int = 0,
    ) -> None:
        patterns = [stacks] if isinstance(stacks, str) else stacks
        self._deployment = deployment = Deployment(assembly, patterns, skip, parameters)
        self._simulation = simulation = Simulation(
            deployment.app, deployment.account, runs_handlers=True, seed=seed
        )
        self._seed = seed
        self._inference = Inference(deployment.everything, parameters)
        self._own_client = cache(lambda service, region: boto3_session().client(service, region))
        self.region = deployment.region
        self.resources = simulation.resources
        self.metrics = simulation.metrics
        self.timeline = simulation.timeline
        self.verdict = simulation.timeline.verdict
        self.note = simulation.note
        self.unmodelled = simulation.unmodelled
        self.denied = simulation.access.denied

    def __enter__(self) -> Self:
        simulation = self._simulation
        with ExitStack() as stack:
            stack.enter_context(isolated(simulation.account, self.region, self._seed))
            stack.enter_context(virtual_time(simulation.clock))
            stack.enter_context(confined(simulation))
            self.outputs = self._deployment.deploy(simulation)
            simulation.stand_ins.update(skipped.arn for skipped in simulation.app.left_out)
            stack.enter_context(bridged(simulation))
            simulation.simulator(Queues).queue_class = DeployedQueue
            start(simulation)
            self._network = Network(simulation, simulation.simulator(Gateway))
            stack.enter_context(self._network.installed())
            stack.enter_context(AwsCalls(simulation).installed())
            self._exit = stack.pop_all()
        self.web = simulation.simulator(Web)
        self.dns = simulation.simulator(Dns)
        self.alarms = simulation.simulator(Alarms)
        self.notifications = simulation.simulator(Topics).notifications
        self.events = simulation.simulator(Buses).entries
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._exit.close()
        if isinstance(error, AssertionError):
            self.explain(error)

    def explain(self, failure: AssertionError) -> None:
        """Add to a failure what was denied, dropped or raised on the way to it.

        Args:
            failure: It gets a note for each of the last problems.
        """
        for problem in list(self._simulation.problems)[-_PROBLEMS_SHOWN:]:
            failure.add_note(f"On the way: {printable(problem)}")

    @property
    def now(self) -> float:
        """Seconds since the drill began, which is at 2030-01-01 00:00 UTC."""
        return self._simulation.clock.now

    def queue(self, name: str = "") -> DeployedQueue:
        """A queue, to send to and to look into.

        Args:
            name: A construct path or any unique part of one, a logical id, a name, a URL or an
                ARN. One that matches a queue and its DLQ means the queue. The only queue needs
                no name.
        """
        arn = self.resources.one(QUEUE, name).arn
        return cast(DeployedQueue, self._simulation.simulator(Queues).ensure(arn))

    def function(self, name: str = "") -> SimulatedFunction:
        """A function, to invoke, to break and to look into.

        Args:
            name: As for `queue`. The ARN of an alias will do too.
        """
        functions = self._simulation.simulator(Functions)
        return functions.at(name) or functions.of(self.resources.one(FUNCTION, name))

    def client(self, service: str, region: str | None = None) -> Any:
        """A boto3 client that may do anything.

        Args:
            service: Such as "s3".
            region: By default, that of the stack deployed last.
        """
        return self._own_client(service, region or self.region)

    def publish(self, topic: str, body: object, *, group: str = "drill", **parameters: Any) -> None:
        """Publish to an SNS topic.

        Args:
            topic: Its name, as for `queue`.
            body: Text goes as it is, and anything else as JSON.
            group: The message group, on a FIFO topic. Each message there is a new one, unless the
                topic deduplicates by content.
            **parameters: Further parameters of Publish.
        """
        found = self.resources.one("SNS::Topic", topic)
        if found.name.endswith(".fifo"):
            parameters.setdefault("MessageGroupId", group)
            if not found.flag("ContentBasedDeduplication"):
                parameters.setdefault("MessageDeduplicationId", self._simulation.uuid())
        sns = shared_client("sns", found.region)
        sns.publish(TopicArn=found.arn, Message=as_body(body), **parameters)

    def start_execution(self, workflow: str = "", data: object = None) -> Execution:
        """Start a state machine, which then goes on in `run`.

        The execution has `.status`, `.output` and `.error`, as do all those in `executions`.

        Args:
            workflow: Its name, as for `queue`.
            data: Its input, which is anything that JSON can hold. By default, an empty object.
        """
        machine = self.resources.one("StepFunctions::StateMachine", workflow)
        workflows = self._simulation.simulator(Workflows)
        return workflows.begin(machine, {} if data is None else data, self._simulation.work())

    @property
    def executions(self) -> list[Execution]:
        """Every execution of every state machine, the oldest first."""
        return list(self._simulation.simulator(Workflows).executions.values())

    def items(self, table: str = "") -> list[dict[str, Any]]:
        """Everything in a DynamoDB table, as Python values.

        Args:
            table: Its name, as for `queue`.
        """
        found = self.resources.one(_TABLES, table)
        pages = shared_client("dynamodb", found.region).get_paginator("scan")
        stored = pages.paginate(TableName=found.name).search("Items")
        return [TypeDeserializer().deserialize({"M": item}) for item in stored]

    def alerts(self, state: str = "ALARM") -> list[Notification]:
        """The alarm notices that have reached a subscriber, each with `.at`, `.endpoint`, `.alarm`.

        A function counts if it runs without an error and its last HTTP request, email or text
        message is accepted, or if it is a stand-in that makes no call. A notice that it sends on
        through AWS is followed. A queue counts if the templates give it no reader.

        Args:
            state: The state that the notices tell of.
        """
        return [n for n in self._simulation.alerts if n.alarm.get("NewStateValue") == state]

    @property
    def calls_not_inferred(self) -> list[CallNotInferred]:
        """The calls that handlers have made so far, and that `seawall drill` does not infer.

        There is one for each `.caller` and `.target`, with the first `.action`. Add the target to
        the caller's `Metadata.seawall.calls`, and `seawall drill` follows it too. A target outside
        the templates goes by its ARN, which has the drill's account, so write your own there.
        """
        return self._inference.missed(self._simulation)

    def listen(self, topic_arn: str) -> None:
        """Subscribe the drill to a topic, or stand in for one that is not in the assembly.

        Args:
            topic_arn: The topic's ARN.
        """
        if topic := self.resources.at("SNS::Topic", topic_arn):
            sns = shared_client("sns", topic.region)
            sns.subscribe(TopicArn=topic_arn, Protocol="email", Endpoint="drill@example.com")
        else:
            self.stand_in(topic_arn)

    def stand_in(
        self, target: str = "*", handler: Callable[[Any, Any], object] | None = None
    ) -> None:
        """Replace a function, or a target that drills do not play, by one that succeeds.

        A function's stand-in needs no code, and the function may have any runtime. Its timeout,
        retries and destinations still apply. `outage` makes a stand-in fail.

        Args:
            target: A function or another target, named as for `queue`, or the ARN of a target
                outside the stacks. "*" is every function.
            handler: Runs in place of a function's code, with its event and context, and under its
                role. It fails by raising, and takes as long as it sleeps. With None, the function
                does nothing and succeeds in 5 ms.
        """
        simulation = self._simulation
        functions = simulation.simulator(Functions)
        arns = (
            [each.arn for each in self.resources.of(FUNCTION)]
            if target == "*"
            else [self._arn_of(target)]
        )
        for arn in arns:
            if function := functions.at(arn):
                function.stand_in(handler)
            elif handler:
                raise DrillError(f"{target} is no function of these stacks, so it takes no handler")
            else:
                simulation.stand_ins.add(arn)
                self.unmodelled[target] = "a stand-in, so it takes whatever it is sent"

    def _arn_of(self, target: str) -> str:
        if target.startswith("arn:"):
            return target
        reached = (
            each.target.type for each in delivery.deliveries(self._simulation.app) if each.target
        )
        kinds = dict.fromkeys(kind.removeprefix("AWS::") for kind in (*_ALWAYS_TARGETS, *reached))
        return self.resources.one(tuple(kinds), target).arn

    def url(self, api: str = "") -> str:
        """The address of a REST or HTTP API's stage.

        Args:
            api: Its name, as for `queue`.
        """
        return self._simulation.simulator(Gateway).url(api)

    def request(
        self,
        method: str,
        url: str,
        body: object = b"",
        *,
        headers: Mapping[str, str] = {},
        caller: str | None = "tester",
    ) -> Response:
        """Call an API or a function URL.

        Args:
            method: Such as "POST".
            url: A whole address, or a path on the only API.
            body: Text and bytes go as they are, and anything else as JSON.
            headers: Further headers.
            caller: The name of the IAM user who signs the request. With None it is not signed.
        """
        content, headers = encoded(body, headers)
        address = self.url() + url if url.startswith("/") else url
        signer = self._simulation.arn("iam", "", f"user/{caller}") if caller else None
        return self._network.answer(Request(method, address, headers, content, signer))

    def serve(self, url: str, server: Server) -> None:
        """Stand in for an outside HTTP service.

        Args:
            url: Every request to its host is answered.
            server: Takes a `Request` and returns a `Response`. It may sleep, to make callers time
                out, or raise `ConnectionError`.
        """
        self._network.servers[_host(url)] = server

    def outage(self, target: str, seconds: float, *, deliveries: bool = False) -> None:
        """Make something fail for a while. Whoever sends to it retries as on AWS.

        A function fails each invocation without running. Another resource or a URL answers
        handlers with 503, and takes nothing that AWS delivers to it. A whole service answers
        handlers with 503. Queues and streams are still polled.

        A zone takes with it its load balancer targets, the functions that have no subnet
        elsewhere, and the calls that leave through its NAT gateways and endpoints. A region refuses
        every request, runs nothing and tells nobody, and keeps the work that it holds. The test's
        own boto3 clients still reach it.

        Args:
            target: An AWS service such as "dynamodb"; a URL that the drill serves or that SNS
                posts to; or a function, queue, topic, bus, table or other target, named as for
                `queue`. Or a place, as in "zone:us-east-1a" and "region:us-east-1".
            seconds: For how long.
            deliveries: Whether a service also fails what AWS delivers to it, alarm notices too.
        """
        if not isinstance(seconds, int | float) or not seconds >= 0:
            raise DrillError(f"An outage takes a number of seconds from 0 up, got {seconds!r}")
        if target.startswith(("zone:", "region:")):
            take_down(self._simulation, _place_named(self._simulation.app, target), seconds)
            return
        simulation, shown = self._simulation, _host(target)
        endpoints = (_host(each.target_arn) for each in delivery.deliveries(simulation.app))
        if shown in _services():
            name = shown = iam_actions.prefix(self.client(shown).meta.service_model)
        elif shown in (*self._network.servers, "states", *endpoints):
            name = shown
        else:
            try:
                name = self._arn_of(target)
            except DrillError as error:
                raise DrillError(
                    f"{target} is neither an AWS service nor a URL that the drill serves. {error}"
                ) from None
        if deliveries:
            simulation.outages[f"deliveries to {name}"] = self.now + seconds
        simulation.outages[name] = self.now + seconds
        self.note(f"{shown} is down for {duration(seconds)}")

    def run(
        self, seconds: float = 0, *, minutes: float = 0, until: Callable[[], object] | None = None
    ) -> float:
        """Let time pass, and return how many seconds did.

        Args:
            seconds: How long.
            minutes: How long, in addition.
            until: Stop as soon as this returns something true, and fail if it never does. With
                None, all of the time passes, and a handler that is still running is not waited for.
        """
        if until is not None and not callable(until):
            raise DrillError(f"`until` takes a function, and got {until!r}. Leave out the ().")
        started, length = self.now, seconds + 60 * minutes
        # The condition may depend on the time alone.
        if not self._simulation.run(length, until, step=60 if until else length) and until:
            raise AssertionError(f"The condition did not hold within {duration(length)}")
        return self.now - started


def _place_named(app: App, name: str) -> Place:
    found = places_named(app, name)
    if len(found) == 1:
        return found[0]
    candidates = ", ".join(map(str, found or [*zones_in(app), *regions_in(app)]))
    problem = "More than one" if found else "No"
    raise DrillError(f"{problem} place matches {name!r}. Deployed: {candidates}")


def _host(url: str) -> str:
    return urlsplit(url).hostname or url


@cache
def _services() -> list[str]:
    return list(boto3_session().get_available_services())
