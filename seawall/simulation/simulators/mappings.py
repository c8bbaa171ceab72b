"""Event source mappings: a poller, and the function that it invokes with each batch."""

from collections.abc import Mapping, Sequence
from typing import Any

from seawall.model.identity import MAPPING
from seawall.model.values import as_dict, as_number, service_of
from seawall.services.awslambda.concurrency import FIRST_BATCHES
from seawall.services.core.delivery import Delivery, Mode, deliveries_of_kind
from seawall.services.streams import cluster_retention
from seawall.simulation.batches import (
    BatchConsumer,
    BatchRecord,
    BatchResult,
    reported_failures,
)
from seawall.simulation.errors import DrillError
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.awslambda.functions import Functions
from seawall.simulation.simulators.awslambda.outcomes import failure_of, report_attempt
from seawall.simulation.simulators.sqs.queues import Queues
from seawall.simulation.simulators.streams import Streams
from seawall.simulation.work import Step, Work, joined

_OF_THE_FUNCTION = ("IteratorAge", "DestinationDeliveryFailures")
_IGNORED_FAILURES = "its failed messages are deleted: the mapping lacks ReportBatchItemFailures"


class _FunctionConsumer(BatchConsumer):
    def __init__(self, simulation: Simulation, delivery: Delivery) -> None:
        mapping = delivery.owner
        super().__init__(delivery, as_dict(mapping.resolved))
        self._simulation = simulation
        functions = simulation.simulator(Functions)
        self._function, self._arn = functions.target(mapping.region, delivery.target_arn)
        self._takes_partial = "ReportBatchItemFailures" in mapping.items("FunctionResponseTypes")
        self._counts_events = "EventCount" in mapping.items("MetricsConfig", "Metrics")
        most = as_number(mapping.get("ScalingConfig", "MaximumConcurrency")) or FIRST_BATCHES
        self._concurrency = most if delivery.mode is Mode.POLL else float("inf")

    @property
    def is_shut_out(self) -> bool:
        return bool(self._simulation.access.delivery_refusal(self.delivery))

    def handle(self, records: Sequence[BatchRecord], since: float) -> BatchResult:
        simulation, function, delivery = self._simulation, self._function, self.delivery
        work, ids = joined(record.work for record in records), {record.id for record in records}
        if refusal := simulation.access.delivery_refusal(delivery):
            simulation.report(Step.FAILED, delivery, work, refusal)
            return BatchResult(ids, is_throttled=True)
        faulty = self._faulty(records, work)
        # As Powertools does: name the records that failed, and raise if they all did.
        fails = bool(faulty) and (faulty == ids or not self._takes_partial)
        event = {"Records": [record.event for record in records]}
        invocation = function.run(
            event, self._arn, work, fails=fails, since=since, concurrency=self._concurrency
        )
        if invocation is None or invocation.error:
            simulation.report(Step.FAILED, delivery, work, failure_of(function, invocation, work))
            self.count(InvokedEventCount=len(ids), FailedInvokeEventCount=len(ids))
            is_throttled = invocation is None and not function.is_looping(work)
            return BatchResult(ids, is_throttled, invocation=invocation)
        failed = faulty | self._reported(invocation.response, ids)
        if handled := [record.work for record in records if record.id not in failed]:
            report_attempt(simulation, delivery, function, invocation, joined(handled))
        if failed:
            returned = joined(record.work for record in records if record.id in failed)
            reason = f"{function.resource} reports it as failed"
            simulation.report(Step.FAILED, delivery, returned, reason)
        summary = self._summary(len(failed), len(ids))
        simulation.record(function.resource, summary, is_problem=bool(failed))
        self.count(InvokedEventCount=len(ids), FailedInvokeEventCount=len(failed))
        return BatchResult(failed, is_partial=True, invocation=invocation)

    def _faulty(self, records: Sequence[BatchRecord], work: Work) -> set[str]:
        """The records that a fault makes fail, and those that must wait for one of them."""
        failing = set(self._simulation.failing(self.delivery, work))
        faulty: set[str] = set()
        blocked: set[str | None] = set()
        for record in records if failing else ():
            if record.sequence in blocked or not failing.isdisjoint(record.work.ids):
                faulty.add(record.id)
                blocked |= {record.sequence} - {None}
        return faulty

    def _reported(self, response: Any, ids: set[str]) -> set[str]:
        failed = reported_failures(response, ids)
        if not self._takes_partial and failed and "batchItemFailures" in str(response):
            self._simulation.warn(self._function.resource, _IGNORED_FAILURES)
        return failed if self._takes_partial else set()

    def _summary(self, failed: int, count: int) -> str:
        if 0 < failed < count:
            return f"handled {count - failed} of a batch, and returned {failed}"
        if failed and self.delivery.mode is Mode.POLL:
            return "returned messages to the queue"
        return "returned a batch" if failed else "handled a batch"

    def count(self, **metrics: float) -> None:
        for name, value in metrics.items():
            if name == "IteratorAge" and cluster_retention(self.delivery):
                continue
            if name in _OF_THE_FUNCTION:
                self._function.put_metrics(self._arn, **{name: value})
            elif self._counts_events:
                mapping = self.delivery.owner
                dimensions = {"EventSourceMappingUUID": mapping.ref}
                self._simulation.metrics.put(
                    mapping.region, "AWS/Lambda", dimensions, **{name: value}
                )


class Mappings(Simulator):
    types = (MAPPING,)
    kinds = ("mapping",)
    needs_payload = True
    namespace = "AWS/Lambda"
    metrics = """
        IteratorAge PolledEventCount FilteredOutEventCount InvokedEventCount DeletedEventCount
        FailedInvokeEventCount DroppedEventCount OnFailureDestinationDeliveredEventCount"""

    def start(self) -> None:
        simulation = self._simulation
        for delivery in deliveries_of_kind(simulation.app, "mapping"):
            mapping = delivery.owner
            if delivery.is_enabled is False:
                simulation.warn(delivery.source or mapping, "is not read: its mapping is disabled")
            if lack := self._lack(delivery):
                simulation.unmodelled[full_name(mapping)] = f"never polled. {lack}"
            elif refusal := simulation.access.delivery_refusal(delivery):
                raise DrillError(f"Lambda cannot poll for {full_name(mapping)}: {refusal}")

    def _lack(self, delivery: Delivery) -> str:
        service = service_of(delivery.source_arn)
        if cluster_retention(delivery) and self._simulation.runs_handlers:
            return "No Kafka or DocumentDB cluster runs."
        mode = delivery.owner.get("SelfManagedKafkaEventSourceConfig", "ConsumptionMode")
        if delivery.owner.get("Queues") or mode == "Queue":
            return "Its source is a broker, whose own settings decide what becomes of a failure."
        if service not in ("dynamodb", "kinesis", "sqs") and not cluster_retention(delivery):
            return "The templates do not show what kind of source it has."
        if not self._simulation.simulator(Functions).holds(delivery):
            return "Its function is not in these templates."
        if delivery.source is None and service == "sqs":
            return "Its queue is not in these templates, so nothing says what becomes of a failure."
        is_out_of_reach = delivery.source is None and self._simulation.runs_handlers
        return "Its stream is not in these templates." if is_out_of_reach else ""

    def consumer(self, delivery: Delivery) -> BatchConsumer | None:
        is_here = self._simulation.simulator(Functions).holds(delivery)
        return _FunctionConsumer(self._simulation, delivery) if is_here else None

    def unplayable(self, delivery: Delivery) -> str | None:
        return self._lack(delivery) or None

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        source = Queues if delivery.mode is Mode.POLL else Streams
        self._simulation.simulator(source).put(delivery, payload, work)
