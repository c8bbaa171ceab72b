"""EventBridge Pipes: a poller, then an enrichment if there is one, then the target."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from seawall.model.values import as_dict, as_text, dig, service_of
from seawall.services.core.delivery import Delivery, Mode, declared_by, deliveries_of_kind
from seawall.services.payloads.rules import select, target_input
from seawall.services.payloads.streams import pipe_record
from seawall.services.pipes import PIPE
from seawall.services.reader_settings import bisects
from seawall.services.stepfunctions import waits_for_the_end
from seawall.services.streams import cluster_retention
from seawall.simulation.batches import (
    BatchConsumer,
    BatchRecord,
    BatchResult,
    reported_failures,
)
from seawall.simulation.clock import stamp
from seawall.simulation.copies import check_input_template
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.integrations import IntegrationError, Integrations
from seawall.simulation.simulators.sqs.queues import Queues
from seawall.simulation.simulators.stepfunctions.workflows import Workflows
from seawall.simulation.simulators.streams import Streams
from seawall.simulation.work import Step, Work, WorkItem, as_body, joined

_SOURCE_SETTINGS = (
    "DynamoDBStreamParameters",
    "KinesisStreamParameters",
    "ManagedStreamingKafkaParameters",
    "SelfManagedKafkaParameters",
    "SqsQueueParameters",
)
_NAMESPACE = "AWS/EventBridge/Pipes"
_FAILURES = "EnrichmentStageFailed ExecutionFailed ExecutionPartiallyFailed TargetStageFailed"
_PATH = re.compile(r"<(\$[^<>]*)>")
# The variables <aws.pipes.NAME>, and the field of the document that each is read from.
_RESERVED = {
    "enrichment-arn": "enrichment",
    "event": "raw",
    "event.ingestion-time": "time",
    "event.json": "event",
    "pipe-arn": "pipe",
    "pipe-name": "name",
    "source-arn": "source",
    "target-arn": "target",
}


class _PipeConsumer(BatchConsumer):
    def __init__(self, simulation: Simulation, delivery: Delivery) -> None:
        pipe = self._pipe = delivery.owner
        own = as_dict(
            next(filter(None, (pipe.get("SourceParameters", n) for n in _SOURCE_SETTINGS)), None)
        )
        settings = {
            "FilterCriteria": delivery.filter,
            "BisectBatchOnFunctionError": bisects(delivery),
        }
        super().__init__(delivery, own | settings)
        self._simulation, self._integrations = simulation, simulation.simulator(Integrations)
        self._enrichment = next((d for d in declared_by(pipe) if d.step_of), None)

    @property
    def is_shut_out(self) -> bool:
        """A pipe that may not reach its target still reads its source, and fails each batch."""
        delivery, access = self.delivery, self._simulation.access
        reads = (
            need for need in delivery.needs if need.resource in (delivery.role, delivery.source_arn)
        )
        return any(access.refusal(n.principal, n.action, n.resource, n.context) for n in reads)

    def handle(self, records: Sequence[BatchRecord], since: float) -> BatchResult:
        ids, work = {record.id for record in records}, joined(record.work for record in records)
        events: list[Any] = [pipe_record(record.event) for record in records]
        stage = "EnrichmentStageFailed"
        try:
            if self._enrichment:
                events = self._enriched(self._enrichment, events, work)
            stage = "TargetStageFailed"
            failed = self._deliver(events, work, ids)
        except IntegrationError as error:
            if stage != "TargetStageFailed":
                self._simulation.report(Step.FAILED, self.delivery, work, str(error))
            self._count(len(ids), ExecutionFailed=1, **{stage: 1})
            return BatchResult(ids)
        self._count(len(ids), ExecutionPartiallyFailed=bool(failed))
        return BatchResult(failed, is_partial=True)

    def _enriched(self, enrichment: Delivery, events: list[Any], work: Work) -> list[Any]:
        sent = self._transformed(events, "EnrichmentParameters")
        if service_of(enrichment.target_arn) in ("lambda", "states"):
            result = self._call(enrichment, sent, work)
        else:
            result = self._integrations.stand_in_for(enrichment, "The enrichment", work)
        is_stand_in = enrichment.target_arn in self._simulation.stand_ins
        if not self._simulation.runs_handlers or is_stand_in:
            return events
        return result if isinstance(result, list) else [result] if result else []

    def _deliver(self, events: list[Any], work: Work, ids: set[str]) -> set[str]:
        """Returns the records that the target names as failed."""
        delivery, sent = self.delivery, self._transformed(events, "TargetParameters")
        if not events:
            self._simulation.warn(
                self._pipe, "dropped a batch, because its enrichment returned nothing"
            )
            self._simulation.report(Step.FILTERED, delivery, work)
        elif service_of(delivery.target_arn) in ("lambda", "states"):
            response = self._call(delivery, sent, work)
            return reported_failures(response, ids) if dig(response, "batchItemFailures") else set()
        else:
            for event, body in zip(events, sent, strict=True):
                self._integrations.hand_over(delivery, self._item(event, body, work))
        return set()

    def _call(self, delivery: Delivery, batch: list[Any], work: Work) -> Any:
        """A function or a workflow takes the whole batch."""
        integrations, workflows = self._integrations, self._simulation.simulator(Workflows)
        if service_of(delivery.target_arn) == "lambda" and not delivery.invokes_as_event:
            return integrations.invoke(delivery, batch, work)
        if task := workflows.awaited_task(delivery, work):
            return self._await_task(task, work)
        machine = workflows.machine(delivery.target_arn)
        if not (machine and self._simulation.runs_handlers and waits_for_the_end(delivery)):
            return integrations.hand_over(delivery, WorkItem(json.dumps(batch), work))
        integrations.authorize(delivery, work)
        execution = workflows.run(machine, batch, work)
        if execution.error:
            raise IntegrationError(200, execution.error.name, execution.error.cause)
        return execution.output

    def _await_task(self, task: Delivery, work: Work) -> None:
        """With stand-ins, play the one task of the workflow that a trial is about."""
        simulation = self._simulation
        execution = simulation.simulator(Workflows).run(task.owner, {}, work, entry=task.path[1:])
        if execution.error:
            raise IntegrationError(200, execution.error.name, execution.error.cause)
        if execution.failed_on:
            reason = f"{task.owner} catches the error, and {self._pipe} takes that for a success"
            simulation.report(Step.DROPPED, self.delivery, work, reason)

    def _transformed(self, events: list[Any], parameters: str) -> list[Any]:
        pipe, template = self._pipe, self._pipe.text(parameters, "InputTemplate")
        if not template or not self._simulation.runs_handlers:
            return events
        check_input_template(pipe, template, json.dumps(events))
        paths = {f"p{number}": path for number, path in enumerate(_PATH.findall(template))}
        names = iter(paths)
        transformer = {
            "InputTemplate": _PATH.sub(lambda _: f"<{next(names)}>", template).replace(
                "aws.pipes", "pipes"
            ),
            "InputPathsMap": {name: f"$.event{path[1:]}" for name, path in paths.items()}
            | {f"pipes.{name}": f"$.{key}" for name, key in _RESERVED.items()},
        }
        own = {
            "pipe": pipe.arn,
            "name": pipe.name,
            "enrichment": pipe.text("Enrichment"),
            "source": self.delivery.source_arn,
            "target": self.delivery.target_arn,
            "time": stamp(self._simulation.clock.now),
        }
        documents = (json.dumps(own | {"event": _parsed(event), "raw": event}) for event in events)
        return [
            _json_or_text(target_input({"InputTransformer": transformer}, d, "")) for d in documents
        ]

    def _item(self, event: Any, body: Any, work: Work) -> WorkItem:
        def setting(group: str, name: str) -> str | None:
            value = self._pipe.text("TargetParameters", group, name)
            if not value.startswith("$."):
                return value or None
            if not self._simulation.runs_handlers:
                return "drill"  # A sample holds only what the filter asks for.
            found = select(json.dumps(_parsed(event)), value)
            return found and as_body(json.loads(found))

        if ":event-bus/" in self.delivery.target_arn:
            group = "EventBridgeEventBusParameters"
            body = {
                "source": setting(group, "Source") or f"Pipe {self._pipe.name}",
                "detail-type": setting(group, "DetailType")
                or f"Event from aws:{service_of(self.delivery.source_arn)}",
                "detail": body,
            }
        return WorkItem(
            as_body(body),
            work,
            group=setting("SqsQueueParameters", "MessageGroupId")
            or setting("KinesisStreamParameters", "PartitionKey"),
            deduplication_id=setting("SqsQueueParameters", "MessageDeduplicationId"),
        )

    def _count(self, events: int, **failures: float) -> None:
        values = dict.fromkeys(_FAILURES.split(), 0.0) | failures
        dimensions = {"PipeName": self._pipe.name}
        self._simulation.metrics.put(
            self._pipe.region, _NAMESPACE, dimensions, EventCount=events, Invocations=1, **values
        )


def _parsed(event: Any) -> Any:
    """Paths reach into a message's body and a record's data, if those are JSON."""
    if as_text(dig(event, "body")):
        return event | {"body": _json_or_text(event["body"])}
    with suppress(ValueError):
        if data := as_text(dig(event, "data")):
            return event | {"data": json.loads(base64.b64decode(data))}
    return event


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


class Pipes(Simulator):
    types = (PIPE,)
    kinds = ("pipe", "pipe-enrichment")
    needs_payload = True
    namespace = _NAMESPACE
    metrics = f"EventCount Invocations {_FAILURES}"

    def start(self) -> None:
        for delivery in deliveries_of_kind(self._simulation.app, "pipe"):
            if lack := self.unplayable(delivery):
                self._simulation.unmodelled[full_name(delivery.owner)] = f"never polled. {lack}"

    def consumer(self, delivery: Delivery) -> BatchConsumer:
        return _PipeConsumer(self._simulation, delivery)

    def unplayable(self, delivery: Delivery) -> str | None:
        delivery = delivery.carrier
        service = service_of(delivery.source_arn)
        if cluster_retention(delivery):
            return "No Kafka cluster runs." if self._simulation.runs_handlers else None
        if service not in ("dynamodb", "kinesis", "sqs"):
            return "Its source is a broker, or of a kind that the templates do not show."
        if delivery.source is None and (service == "sqs" or self._simulation.runs_handlers):
            return "Its source is not in these templates."
        return None

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        delivery = delivery.carrier
        source = Queues if delivery.mode is Mode.POLL else Streams
        self._simulation.simulator(source).put(delivery, payload, work)
