"""A function that is invoked asynchronously and whose failed events are kept."""

import json
import math
from typing import Any, cast

from aws_cdk import CfnResource, Duration, RemovalPolicy, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_events as events
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_lambda_destinations as destinations
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct, IConstruct

from seawall.constructs._alarms import create_alarm
from seawall.constructs._alerts import Alerts
from seawall.constructs._checks import ConfigurationError, check_range, known
from seawall.constructs._functions import FunctionFacts, beside
from seawall.constructs._names import object_id
from seawall.constructs._queues import failure_queue
from seawall.constructs._synthesis import Synthesis
from seawall.remedies import alarms
from seawall.services import limits
from seawall.services.awslambda.asynchronous import async_triggers
from seawall.services.awslambda.functions import LATEST_PUBLISHED
from seawall.services.kms import key_of_work

Destination = sqs.IQueue | sns.ITopic | events.IEventBus | lambda_.IFunction

CONFIG_ID = "EventInvokeConfig"
_QUALIFIER_IN_ARN = 7


class AsyncFunction(Construct):
    """Destinations, retry and age limits, and alarms for a function's asynchronous events.

    Args:
        scope: Where it is declared.
        id: Its id in that scope.
        function: A function, alias or version. Lambda applies these settings to one qualifier, so
            a function passes them on to those of its aliases and triggered versions that have none.
        alerts: Where its alarms go. Those on a queue are tickets, and the others are one page.
        on_success: A standard queue or topic, an event bus or a function. By default none.
        on_failure: The same kinds. By default a new queue that keeps 14 days, unless the function
            has a DLQ.
        max_event_age: By default 1 hour.
        retry_attempts: After the first try.
        dead_letter_queue: The function's classic DLQ, or True for a new one. It gets the bare
            event, without the response. A durable function needs one, since it takes no
            destination. By default the function's own, if it has one.
        encryption_key: For new queues. By default SQS's own. It is required if the function's
            events come from a source that has a customer managed key.
        removal_policy: For new queues.

    Attributes:
        failure_queue: Holds each failed event with its error, if `on_failure` is a queue.
        dead_letter_queue: The function's classic DLQ, if it has one.
        invoke_config: The settings of the qualifier that was passed.
        alarms: By the names of their runbook entries.

    Example:
        AsyncFunction(stack, "Receipts", function=my_function, alerts=alerts, on_success=bus)
    """

    failure_queue: sqs.IQueue | None
    dead_letter_queue: sqs.IQueue | None
    invoke_config: lambda_.EventInvokeConfig
    alarms: dict[str, cloudwatch.Alarm]

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        function: lambda_.IFunction,
        alerts: Alerts,
        on_success: Destination | None = None,
        on_failure: Destination | None = None,
        max_event_age: Duration | None = None,
        retry_attempts: float = limits.ASYNC_RETRIES.high,
        dead_letter_queue: sqs.IQueue | bool = False,
        encryption_key: kms.IKey | None = None,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    ) -> None:
        super().__init__(scope, id)
        self._function = FunctionFacts.of(function)
        max_event_age = max_event_age or Duration.hours(1)
        check_range(self, "max_event_age", max_event_age, limits.EVENT_AGE)
        check_range(self, "retry_attempts", retry_attempts, limits.ASYNC_RETRIES)

        def new_queue(id: str) -> sqs.Queue:
            return failure_queue(self, id, key=encryption_key, removal_policy=removal_policy)

        self.dead_letter_queue = self._attach_dead_letter_queue(
            new_queue("DeadLetterQueue") if dead_letter_queue is True else dead_letter_queue or None
        )
        has_new_queue = dead_letter_queue is True
        if not on_failure and not self.dead_letter_queue:
            has_new_queue = True
            on_failure = new_queue("FailureQueue")
        resource = self._function.resource
        if (on_success or on_failure) and resource and resource.durable_config:
            limit = "Lambda sends nothing from one to a destination"
            fix = "Pass dead_letter_queue=True, and neither on_success nor on_failure"
            raise ConfigurationError(self, "function", "durable", limit, fix)
        is_queue = hasattr(on_failure, "queue_arn")
        self.failure_queue = cast(sqs.IQueue, on_failure) if is_queue else None
        options = {
            "on_success": self._destination("on_success", on_success),
            "on_failure": self._destination("on_failure", on_failure),
            "max_event_age": max_event_age,
            "retry_attempts": retry_attempts,
        }
        self.invoke_config = self._configure(function, **options)
        synthesis = Synthesis.of(self)
        if isinstance(function, lambda_.Function):
            synthesis.preparations.append(self._follow_managed_instances)
            synthesis.preparations.append(
                lambda: self._configure_qualifiers(function, synthesis.constructs, options)
            )
        if has_new_queue and not encryption_key and resource:
            synthesis.readers.append(lambda: self._check_sources(synthesis, resource))

        pages = self._outage_alarms(beside(function, self), max_event_age, retry_attempts)
        tickets = self._queue_alarms()
        self.alarms = {alarm.node.id: alarm for alarm in (*pages, *tickets)}
        alerts.register(*pages, outage=self._function.definition or function)
        alerts.register(*tickets, ticket=True)

    def _attach_dead_letter_queue(self, queue: sqs.IQueue | None) -> sqs.IQueue | None:
        definition, resource = self._function.definition, self._function.resource
        if not queue:
            return definition.dead_letter_queue if definition else None
        if not definition or not resource or resource.dead_letter_config:
            limit = "the function is imported or already has a DLQ"
            raise ConfigurationError(self, "dead_letter_queue", "set", limit, "Leave it out")
        self._refuse_fifo("dead_letter_queue", queue)
        resource.dead_letter_config = resource.DeadLetterConfigProperty(target_arn=queue.queue_arn)
        queue.grant_send_messages(definition)
        return queue

    def _destination(self, prop: str, target: Destination | None) -> lambda_.IDestination | None:
        if target is None:
            return None
        self._refuse_fifo(prop, target)
        if hasattr(target, "queue_arn"):
            return destinations.SqsDestination(cast(sqs.IQueue, target))
        if hasattr(target, "topic_arn"):
            return destinations.SnsDestination(cast(sns.ITopic, target))
        if hasattr(target, "event_bus_arn"):
            return destinations.EventBridgeDestination(cast(events.IEventBus, target))
        if hasattr(target, "function_arn"):
            return destinations.LambdaDestination(target)
        limit = "it takes a queue, topic, event bus or function"
        fix = "Pass the resource itself, so that it can be checked and watched"
        raise ConfigurationError(self, prop, f"a {type(target).__name__}", limit, fix)

    def _refuse_fifo(self, prop: str, target: Destination) -> None:
        if getattr(target, "fifo", False):
            limit = "Lambda only delivers to standard queues and topics"
            raise ConfigurationError(self, prop, "FIFO", limit, "Use a standard one")

    def _configure(self, function: lambda_.IFunction, **options: Any) -> lambda_.EventInvokeConfig:
        if function.node.try_find_child(CONFIG_ID):
            limit = "Lambda allows one such configuration"
            fix = "Move its on_failure, on_success, retry_attempts and max_event_age here"
            raise ConfigurationError(self, "function", "already configured for events", limit, fix)
        if not function.role:
            limit, fix = (
                "its role needs the destinations",
                "Import it with from_function_attributes",
            )
            raise ConfigurationError(self, "function", "imported without a role", limit, fix)
        qualifier = function.function_arn.split(":")[_QUALIFIER_IN_ARN:]
        if qualifier and not self._function.definition and not hasattr(function, "lambda_"):
            # CDK takes an imported alias ARN for the bare function, and would configure $LATEST.
            scope = beside(function, self)
            config = lambda_.EventInvokeConfig(
                scope, CONFIG_ID, function=function, qualifier=qualifier[0], **options
            )
        else:
            function.configure_async_invoke(**options)
            config = cast(lambda_.EventInvokeConfig, function.node.find_child(CONFIG_ID))
        config.node.add_dependency(function.role)  # Lambda tries it on each destination
        return config

    def _follow_managed_instances(self) -> None:
        """There the bare function does not run $LATEST. A capacity provider may take it later."""
        resource = self._function.resource
        if resource and resource.capacity_provider_config:
            config = cast(lambda_.CfnEventInvokeConfig, self.invoke_config.node.default_child)
            config.qualifier = LATEST_PUBLISHED

    def _check_sources(self, synthesis: Synthesis, resource: lambda_.CfnFunction) -> None:
        """A failed event is kept whole, and must not leave the protection of its source's key."""
        snapshot = synthesis.snapshot
        function = snapshot.resource(resource)
        for invoked, triggers in async_triggers(snapshot.app).items():
            if invoked.function is not function:
                continue
            for trigger in triggers:
                if key_of_work(trigger):
                    limit = f"the events of {trigger.source} are under a customer managed key"
                    fix = "Pass that key, so that the failed ones stay under it"
                    raise ConfigurationError(self, "encryption_key", "not set", limit, fix)

    def _configure_qualifiers(
        self, function: lambda_.Function, constructs: list[IConstruct], options: dict[str, Any]
    ) -> None:
        previous = self.invoke_config
        for one in constructs:
            if not isinstance(one, lambda_.Alias | lambda_.Version):
                continue
            if object_id(one.lambda_) != object_id(function):
                continue
            is_invoked = isinstance(one, lambda_.Alias) or any(
                isinstance(child, lambda_.CfnPermission) for child in one.node.children
            )
            if is_invoked and not _has_settings(one, constructs):
                config = self._configure(one, **options)
                if Stack.of(config) is Stack.of(previous):
                    config.node.add_dependency(previous)  # Lambda takes one update at a time
                    previous = config

    def _outage_alarms(
        self, scope: Construct, max_age: Duration, retry_attempts: float
    ) -> list[cloudwatch.Alarm]:
        name, retries = self._function.name, known(retry_attempts)
        failed_events = alarms.failed_events(
            name,
            self._function.timeout or limits.FUNCTION_TIMEOUT.high,
            int(limits.ASYNC_RETRIES.high if retries is None else retries),
            known(max_age) or math.inf,
        )
        pages = [failed_events, alarms.delivery_failures(name)]
        if self.dead_letter_queue:
            pages.append(alarms.dead_letter_errors(name))
        return [create_alarm(scope, page) for page in pages]

    def _queue_alarms(self) -> list[cloudwatch.Alarm]:
        queues = {"FailureRecords": self.failure_queue, "DeadLetters": self.dead_letter_queue}
        return [
            create_alarm(self, alarms.held_work(id, queue.queue_name))
            for id, queue in queues.items()
            if queue
        ]


def _has_settings(qualified: lambda_.Alias | lambda_.Version, constructs: list[IConstruct]) -> bool:
    """Wherever they are declared, since CloudFormation refuses to create a second set."""
    if qualified.node.try_find_child(CONFIG_ID):
        return True
    stack = Stack.of(qualified)
    own = cast(CfnResource, qualified.node.default_child)
    function = cast(lambda_.CfnFunction, qualified.lambda_.node.default_child)
    id = f'"{stack.resolve(own.logical_id)}"'
    names = stack.resolve([function.ref, function.attr_arn, function.function_name])
    for config in constructs:
        if isinstance(config, lambda_.CfnEventInvokeConfig):
            name, qualifier = written = stack.resolve([config.function_name, config.qualifier])
            is_named = isinstance(own, lambda_.CfnAlias) and qualifier == own.name
            if id in json.dumps(written) or (is_named and name in names):
                return True
    return False
