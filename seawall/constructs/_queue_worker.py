"""A function that consumes a queue and loses nothing."""

from typing import cast

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from seawall.constructs import _polling, _queues, _redrive
from seawall.constructs._alarms import create_alarm
from seawall.constructs._alerts import Alerts
from seawall.constructs._checks import ConfigurationError, known
from seawall.constructs._functions import FunctionFacts, beside
from seawall.constructs._names import fixed_name
from seawall.constructs._synthesis import Synthesis
from seawall.remedies import alarms
from seawall.remedies.alarms import Alarm
from seawall.remedies.draft import DEFAULT_OUTAGE
from seawall.runtime import redelivery
from seawall.runtime.wiring import QUEUE_VARIABLE_PREFIX
from seawall.services import limits
from seawall.services.awslambda.concurrency import may_be_throttled
from seawall.services.kms import is_aws_managed
from seawall.services.sqs import METRICS as QUEUE_METRICS
from seawall.services.sqs import latest_receive_count


class QueueWorker(Construct):
    """A queue, its DLQ, a mapping with partial batch responses, grants and alarms.

    If the function already polls the queue, leave its `SqsEventSource` in place and declare this
    after it. The mapping keeps its batch size, window, filters, concurrency and kind of response,
    except for what you pass here.

    Args:
        scope: Where it is declared.
        id: Its id in that scope.
        function: A function, alias or version. The mapping and the alarms that page go in its
            stack. Import one with its role, and set `visibility_timeout`. An imported function gets
            no environment variable, so `@sqs_handler` fails whole batches there.
        alerts: Where its alarms go. DeadLetters is a ticket, and the others are one page.
        queue: Yours gets a visibility timeout and a DLQ where it has none. An imported one is
            left as it is, and needs `dead_letter_queue`. By default there is a new queue.
        dead_letter_queue: By default the queue's own, or else a new one that keeps 14 days. A new
            one admits only `queue` if that has a name, and otherwise any queue.
        fifo: Whether the new queue is FIFO.
        encryption_key: For new queues. By default your queue's key, or else SQS's own.
        outage: How long the function may fail before anything is dead-lettered. By default
            30 minutes, or as long as SQS allows if the queue is FIFO or reserved concurrency can
            throttle the function.
        max_receive_count: By default the queue's own, or else enough to outlast `outage`.
        visibility_timeout: By default the queue's own, or else six times the function's timeout
            plus the batching window.
        batch_size: By default the existing mapping's, or else 10.
        max_batching_window: By default the existing mapping's, or else none.
        max_concurrency: By default the existing mapping's, or else 5, which is half of a new
            account's quota.
        max_message_age: The wait that raises `Backlog` at once. By default it fires when waits
            stay over 15 minutes, or the queue stands still for that long.
        removal_policy: For new queues.

    Attributes:
        queue: Send work here.
        dead_letter_queue: Holds what has failed for good.
        mapping: Connects the queue to the function.
        alarms: By the names of their runbook entries.

    Example:
        worker = QueueWorker(stack, "Work", function=my_function, alerts=alerts)
        worker.queue.grant_send_messages(producer)
    """

    queue: sqs.IQueue
    dead_letter_queue: sqs.IQueue
    mapping: lambda_.EventSourceMapping
    alarms: dict[str, cloudwatch.Alarm]

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        function: lambda_.IFunction,
        alerts: Alerts,
        queue: sqs.IQueue | None = None,
        dead_letter_queue: sqs.IQueue | None = None,
        fifo: bool = False,
        encryption_key: kms.IKey | None = None,
        outage: Duration | None = None,
        max_receive_count: float | None = None,
        visibility_timeout: Duration | None = None,
        batch_size: float | None = None,
        max_batching_window: Duration | None = None,
        max_concurrency: float | None = None,
        max_message_age: Duration | None = None,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    ) -> None:
        super().__init__(scope, id)
        self._function = FunctionFacts.of(function)
        if queue and fifo and not queue.fifo:
            raise ConfigurationError(self, "fifo", True, "the queue is standard", "Leave it out")
        self.queue = queue or self._new_queue(fifo, encryption_key, removal_policy)
        self.mapping = self._poll(function, batch_size, max_batching_window, max_concurrency)
        window = _polling.settings(self.mapping).maximum_batching_window_in_seconds

        existing = self.queue.dead_letter_queue if isinstance(self.queue, sqs.Queue) else None
        self.dead_letter_queue = (
            dead_letter_queue
            or (existing.queue if existing else None)
            or self._new_dead_letter_queue(encryption_key, removal_policy)
        )
        _queues.check_dead_letter_queue(self, self.queue, self.dead_letter_queue)
        if max_receive_count is None and existing:
            max_receive_count = existing.max_receive_count
        visibility, receives = self._redrive(visibility_timeout, window, outage, max_receive_count)
        self._connect(function, receives)
        if outage is None and max_receive_count is None:
            self._put_off_dead_letters(known(visibility), known(receives))

        dead_letters = alarms.held_work("DeadLetters", self.dead_letter_queue.queue_name)
        ticket, home = create_alarm(self, dead_letters), beside(function, self)
        pages = [create_alarm(home, page) for page in self._pages(visibility, max_message_age)]
        self.alarms = {alarm.node.id: alarm for alarm in (ticket, *pages)}
        alerts.register(*pages, outage=self._function.definition or function)
        alerts.register(ticket, ticket=True)

    def _pages(self, visibility: float | None, max_age: Duration | None) -> list[Alarm]:
        """The alarms on the queue's backlog, and on the worker's failures and throttles."""
        settings, longest = _polling.settings(self.mapping), limits.FUNCTION_TIMEOUT.high
        visibility = known(visibility)
        timeout = self._function.timeout or min(visibility or longest, longest)
        window = known(settings.maximum_batching_window_in_seconds) or 0
        busy = timeout + window
        hidden = visibility or limits.advised_visibility(timeout, window)
        retried_after = max(hidden, redelivery.LONGEST_DELAY)
        queue_name, source = self.queue.queue_name, _queues.definition(self.queue)
        if max_age:
            seconds = max_age.to_seconds()
            backlog = alarms.backlog_older_than(seconds, QUEUE_METRICS, queue_name, out_of=1)
        else:
            delay = known(source.delay_seconds) if source else None
            backlog = alarms.backlog(queue_name, visibility=hidden, busy=busy, delay=delay or 0)
        mapping_id = self.mapping.event_source_mapping_id
        batch_size = known(settings.batch_size) or limits.DEFAULT_BATCH_SIZE
        return [
            backlog,
            alarms.failing_records(mapping_id, busy, retried_after, batch_size),
            alarms.errors(self._function.name, busy, retried_after),
            alarms.throttles(self._function.name, busy, retried_after),
        ]

    def _poll(
        self,
        function: lambda_.IFunction,
        size: float | None,
        window: Duration | None,
        concurrency: float | None,
    ) -> lambda_.EventSourceMapping:
        mapping = _polling.existing_mapping(function, self.queue)
        if mapping is None:
            size = limits.DEFAULT_BATCH_SIZE if size is None else size
            _polling.check_batching(self, self.queue.fifo, size, window)
            return function.add_event_source_mapping(
                _polling.mapping_id(self.queue),
                event_source_arn=self.queue.queue_arn,
                batch_size=size,
                max_batching_window=window,
                max_concurrency=_polling.concurrency(self, concurrency, self._function),
                report_batch_item_failures=True,
                metrics_config=lambda_.MetricsConfig(metrics=[lambda_.MetricType.EVENT_COUNT]),
            )
        _polling.take_over(self, mapping, self.queue.fifo, size, window)
        if concurrency is not None:
            cap = _polling.concurrency(self, concurrency, self._function)
            _polling.settings(mapping).add_property_override(
                "ScalingConfig.MaximumConcurrency", cap
            )
        return mapping

    def _new_queue(self, fifo: bool, key: kms.IKey | None, removal: RemovalPolicy) -> sqs.Queue:
        # Named, so that the DLQ can admit it alone without a circular reference.
        suffix = ".fifo" if fifo else ""
        name = fixed_name(self, limits.MAX_QUEUE_NAME - len(suffix))
        # If a failed first deploy retained it, its name would block the second.
        if removal == RemovalPolicy.RETAIN:
            removal = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE
        return sqs.Queue(
            self,
            "Queue",
            queue_name=name + suffix,
            encryption=_queues.encryption(key),
            encryption_master_key=key,
            enforce_ssl=True,
            removal_policy=removal,
        )

    def _new_dead_letter_queue(self, key: kms.IKey | None, removal: RemovalPolicy) -> sqs.Queue:
        source = _queues.definition(self.queue)
        if not source or source.redrive_policy:
            limit = "the queue is imported, or its redrive policy was set elsewhere"
            fix = "Pass the DLQ that the queue already has"
            raise ConfigurationError(self, "dead_letter_queue", "not set", limit, fix)
        key = key or self.queue.encryption_master_key
        if not key and source.kms_master_key_id and not is_aws_managed(source.kms_master_key_id):
            limit = "the queue has a customer managed key, which its dead letters would leave"
            raise ConfigurationError(self, "encryption_key", "not set", limit, "Pass that key")
        scope, stack = beside(self.queue, self), Stack.of(self.queue)
        only_source = None
        if isinstance(name := stack.resolve(source.queue_name), str):
            arn = stack.format_arn(service="sqs", resource=name)
            by_name = sqs.Queue.from_queue_arn(scope, "Source", arn)
            only_source = sqs.RedriveAllowPolicy(source_queues=[by_name])
        return _queues.failure_queue(
            scope,
            "DeadLetterQueue",
            key=key,
            removal_policy=removal,
            fifo=self.queue.fifo,
            sources=only_source,
        )

    def _redrive(
        self,
        visibility_timeout: Duration | None,
        window: float | None,
        outage: Duration | None,
        receives: float | None,
    ) -> tuple[float | None, float | None]:
        """Set the queue's visibility timeout and receive count, and return them."""
        source = _queues.definition(self.queue)
        if not source:
            if visibility_timeout or outage:
                prop = "outage" if outage else "visibility_timeout"
                limit = "an imported queue cannot be changed here"
                raise ConfigurationError(self, prop, "set", limit, "Set it where the queue is made")
            return None, receives
        visibility = _redrive.visibility_seconds(
            self,
            visibility_timeout.to_seconds() if visibility_timeout else source.visibility_timeout,
            self._function.timeout,
            known(window or 0),
        )
        outage = outage or Duration.seconds(DEFAULT_OUTAGE)
        receives = _redrive.receive_count(self, receives, outage, visibility)
        _redrive.check_reaches_dlq(self, _queues.retention(self.queue), receives, visibility)
        source.visibility_timeout = visibility
        self._set_receives(receives)
        return visibility, receives

    def _set_receives(self, receives: float) -> None:
        cast(sqs.CfnQueue, _queues.definition(self.queue)).redrive_policy = {
            "deadLetterTargetArn": self.dead_letter_queue.queue_arn,
            "maxReceiveCount": receives,
        }

    def _put_off_dead_letters(self, visibility: float | None, receives: float | None) -> None:
        """Raise the receive count as far as SQS allows, where an early DLQ would do harm.

        A FIFO message that leaves is overtaken by the rest of its group, and a throttled one
        would leave without having run.
        """
        source, function = _queues.definition(self.queue), self._function.resource
        is_reserved = function and function.reserved_concurrent_executions is not None
        if not source or not (self.queue.fifo or is_reserved):
            return
        if visibility is None or receives is None or _queues.retention(self.queue) is None:
            return
        synthesis = Synthesis.of(self)

        def raise_count() -> None:
            queue = synthesis.snapshot.resource(source)
            if queue and (self.queue.fifo or may_be_throttled(queue)):
                hidden = max(visibility, redelivery.LONGEST_DELAY)
                latest = max(receives, latest_receive_count(queue, hidden))
                self._set_receives(latest)
                self._set_wiring(latest)

        # At synth, since a mapping that is declared later shares the reservation too.
        synthesis.readers.append(raise_count)

    def _connect(self, function: lambda_.IFunction, receives: float | None) -> None:
        # Lambda tries the role when it creates the mapping.
        self.queue.grant_consume_messages(function).apply_before(self.mapping)
        if self._takes_partial_responses and self._function.definition:
            self.dead_letter_queue.grant_send_messages(function)
        self._set_wiring(receives)

    @property
    def _takes_partial_responses(self) -> bool:
        return bool(_polling.settings(self.mapping).function_response_types)

    def _set_wiring(self, receives: float | None) -> None:
        # The variable tells @sqs_handler that it may answer with a partial response. Under a
        # mapping that ignores those, the records that it reported would be deleted.
        definition = self._function.definition
        if not self._takes_partial_responses or not definition:
            return
        wiring: dict[str, str | float] = {
            "arn": self.queue.queue_arn,
            "url": self.queue.queue_url,
            "dlq_url": self.dead_letter_queue.queue_url,
        }
        if receives:
            wiring["max_receives"] = receives
        definition.add_environment(
            QUEUE_VARIABLE_PREFIX + self.node.addr[-8:].upper(),
            Stack.of(definition).to_json_string(wiring),
        )
