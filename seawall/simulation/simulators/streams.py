"""Kinesis and DynamoDB streams and what is read like one: their shards, and who reads them."""

import base64
import itertools
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from seawall.durations import duration
from seawall.model.app import App, Resource, derived, group
from seawall.model.values import region_of, service_of
from seawall.services import limits
from seawall.services.core.delivery import Delivery, Mode, deliveries
from seawall.services.patterns import passes_filters
from seawall.services.payloads.streams import dynamodb_record, kinesis_record, sequence_number
from seawall.services.streams import cluster_retention, retention
from seawall.simulation import dispatch
from seawall.simulation.batches import BatchConsumer, BatchRecord
from seawall.simulation.clock import EPOCH, moment
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator, consumers
from seawall.simulation.simulators.shard_poller import ShardPoller
from seawall.simulation.work import Step, Work, WorkItem, as_body, merged

_ONLY_SHARD = "shardId-000000000000"
_FIRST_SEQUENCE_NUMBER = 10**20

Stream = Resource | str  # a stream or a table, or the ARN of one that is outside the templates


def _stream_of(delivery: Delivery) -> Stream:
    return delivery.source or delivery.source_arn


@derived
def _readers(app: App) -> dict[Stream, list[Delivery]]:
    return group(
        (_stream_of(each), each)
        for each in deliveries(app)
        if each.mode is Mode.STREAM and each.is_enabled is not False
    )


class Streams(Simulator):
    types = ("AWS::Kinesis::Stream", "AWS::Kinesis::StreamConsumer")
    service = "kinesis"

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        # With moto, a record is stored there first, so that GetRecords finds it.
        self.store: Callable[[str, str, bytes], object] | None = None
        self._consumers: dict[Stream, list[BatchConsumer]] = {}
        self._pollers: dict[tuple[BatchConsumer, str, int], ShardPoller] = {}
        self._sequence = map(str, itertools.count(_FIRST_SEQUENCE_NUMBER))

    def receive(self, delivery: Delivery, item: WorkItem) -> None:
        key = item.group or self._simulation.uuid()
        self._put_record(delivery.target or delivery.target_arn, key, item.body.encode(), item.work)

    def _put_record(self, stream: Stream, key: str, data: bytes, work: Work) -> None:
        if self.store and isinstance(stream, Resource):
            with self._simulation.carrying(work):
                self.store(stream.arn, key, data)
        else:
            self.add_kinesis_record(stream, _ONLY_SHARD, next(self._sequence), key, data, work)

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        """For the carrier of a delivery that reads a stream."""
        stream = _stream_of(delivery)
        if cluster_retention(delivery):
            value = base64.b64encode(as_body(payload.get("value", {})).encode()).decode()
            record = {"partition": 0, "offset": next(self._sequence), **payload, "value": value}
            self._add(stream, "0", "", work, lambda _: record)
            return
        if service_of(delivery.source_arn) == "kinesis":
            data = as_body(payload.get("data", {})).encode()
            self._put_record(stream, str(payload.get("partitionKey", "drill")), data, work)
            return
        keys = {"id": {"S": "drill"}}
        change = {
            "eventID": self._simulation.uuid(),
            "eventName": "INSERT",
            "eventSource": "aws:dynamodb",
            "eventVersion": "1.1",
            "dynamodb": {"Keys": keys, "NewImage": keys, "SequenceNumber": next(self._sequence)},
        }
        self.add_change(stream, _ONLY_SHARD, merged(change, payload), work)

    def add_kinesis_record(
        self, stream: Stream, shard: str, sequence: str, key: str, data: bytes, work: Work
    ) -> None:
        record = {
            "PartitionKey": key,
            "SequenceNumber": sequence,
            "Data": data,
            "ApproximateArrivalTimestamp": moment(self._simulation.clock.now),
        }
        self._add(
            stream,
            shard,
            key,
            work,
            lambda d: kinesis_record(record, shard, d.source_arn, d.principal),
        )

    def add_change(self, table: Stream, shard: str, change: Mapping[str, Any], work: Work) -> None:
        """A record of a table's stream, as GetRecords would return it."""

        def as_event(delivery: Delivery) -> dict[str, Any]:
            created = {"ApproximateCreationDateTime": int(EPOCH + self._simulation.clock.now)}
            own = {"awsRegion": region_of(delivery.source_arn), "dynamodb": created}
            return dynamodb_record(merged(dict(change), own), delivery.source_arn)

        self._add(table, shard, str(change["dynamodb"]["Keys"]), work, as_event)

    def _retention(self, delivery: Delivery) -> float:
        if known := retention(delivery.source_arn, delivery.owner):
            return known
        default = cluster_retention(delivery) or limits.DAY
        why = f"its source is taken to keep records for the default {duration(default)}"
        self._simulation.unmodelled[full_name(delivery.owner)] = why
        return default

    def _add(
        self,
        stream: Stream,
        shard: str,
        key: str,
        work: Work,
        as_event: Callable[[Delivery], dict[str, Any]],
    ) -> None:
        simulation, work = self._simulation, work.without_lineage()
        dispatch.check_carried(simulation, stream if isinstance(stream, Resource) else None)
        if stream not in self._consumers:
            readers = simulation.focus.readers(_readers(simulation.app).get(stream, ()))
            self._consumers[stream] = list(consumers(simulation, readers))
        for consumer in self._consumers[stream]:
            event = as_event(consumer.delivery)
            consumer.count(PolledEventCount=1)
            if not passes_filters(consumer.settings.get("FilterCriteria"), event):
                consumer.count(FilteredOutEventCount=1)
                simulation.record(consumer.delivery.owner, "filtered out a record")
                simulation.report(Step.FILTERED, consumer.delivery, work)
                continue
            # Several batches of a shard may run at once, and each key keeps its order.
            lane = zlib.crc32(key.encode()) % (
                int(consumer.number("ParallelizationFactor", 1)) or 1
            )
            if (consumer, shard, lane) not in self._pollers:
                poller = ShardPoller(
                    simulation, consumer, shard, self._retention(consumer.delivery)
                )
                self._pollers[consumer, shard, lane] = poller
            record = BatchRecord(event.get("offset") or sequence_number(event), event, work, shard)
            self._pollers[consumer, shard, lane].add(record)
