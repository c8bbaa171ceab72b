"""Firehose: each stream's buffer, and its attempts to write that to the bucket."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from seawall.durations import duration
from seawall.model.app import Resource
from seawall.model.values import dig
from seawall.services import firehose, limits
from seawall.services.core.delivery import Delivery, Mode, declared_by
from seawall.simulation import dispatch
from seawall.simulation.batches import BatchConsumer, BatchRecord, BatchResult
from seawall.simulation.clock import moment
from seawall.simulation.errors import NotModelledError
from seawall.simulation.metrics import Level, key
from seawall.simulation.names import full_name
from seawall.simulation.repeats import Repeats
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.streams import Streams
from seawall.simulation.work import DeliveryFailure, Step, Work, WorkItem, joined

_SUCCESS, _RECORDS, _BYTES = (f"DeliveryToS3.{name}" for name in ("Success", "Records", "Bytes"))


class DeliveryStreams(Simulator):
    types = (firehose.DELIVERY_STREAM,)
    service = "firehose"
    kinds = ("firehose",)
    namespace = firehose.METRICS.namespace
    metrics = f"{firehose.METRICS.age} {_SUCCESS} {_RECORDS} {_BYTES}"

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._buffers: dict[Resource, _Buffer] = {}

    def start(self) -> None:
        for stream in self._simulation.app.of_type(firehose.DELIVERY_STREAM):
            if stream.get(firehose.KINESIS_SOURCE) and not self.plays(stream):
                why = f"no effect is given to {firehose.KINESIS_SOURCE}"
                self._simulation.unmodelled[repr(stream)] = why

    def plays(self, stream: Resource) -> bool:
        """Whether the stream's records are followed to its bucket."""
        is_replaced = stream.arn in self._simulation.stand_ins
        return not is_replaced and not firehose.unknown_feature(stream)

    def holds(self, delivery: Delivery) -> bool:
        return delivery.target is not None and self.plays(delivery.target)

    def refusal(self, delivery: Delivery, item: WorkItem) -> DeliveryFailure | None:
        if delivery.target:
            check_takes_puts(delivery.target)
        return None

    def receive(self, delivery: Delivery, item: WorkItem) -> None:
        assert delivery.target
        # A stream that archives alarms counts as one of their subscribers, as it does in the audit.
        self._simulation.record_alert(item.work, "", self.service, delivery.target_arn, item.body)
        self.add(delivery.target, item.body.encode(), item.work._replace(notices=()))

    def consumer(self, delivery: Delivery) -> BatchConsumer | None:
        return _KinesisReader(self._simulation, delivery) if self.plays(delivery.owner) else None

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        if delivery.mode is Mode.STREAM:
            self._simulation.simulator(Streams).put(delivery, payload, work)
        else:
            self.add(delivery.owner, b"{}", work)

    def add(self, stream: Resource, data: bytes, work: Work) -> None:
        """Put a record into a stream's buffer."""
        if stream not in self._buffers:
            self._buffers[stream] = _Buffer(self._simulation, declared_by(stream)[0])
        self._buffers[stream].add(data, work.without_lineage())


def check_takes_puts(stream: Resource) -> None:
    """Stop if a record is put to a stream that has a Kinesis source."""
    if stream.get(firehose.KINESIS_SOURCE):
        raise NotModelledError(
            f"{stream} reads from Kinesis, and a record that is put to it directly is not played. "
            "Send the record to its Kinesis stream."
        )


class _KinesisReader(BatchConsumer):
    """Moves records from a shard to the buffer. What it may not read shows in no metric."""

    def __init__(self, simulation: Simulation, delivery: Delivery) -> None:
        super().__init__(delivery, {})
        self._simulation = simulation

    def handle(self, records: Sequence[BatchRecord], since: float) -> BatchResult:
        simulation, stream = self._simulation, self.delivery.owner
        if refusal := simulation.access.delivery_refusal(firehose.reading(stream)):
            work = joined(record.work for record in records)
            dispatch.report_failure(simulation, self.delivery, work, refusal)
            return BatchResult({record.id for record in records})
        for record in records:
            data = base64.b64decode(record.event["kinesis"]["data"])
            simulation.simulator(DeliveryStreams).add(stream, data, record.work)
        return BatchResult(set())


class _Record(NamedTuple):
    arrived_at: float
    data: bytes
    work: Work


class _Buffer:
    """The records that one stream holds, oldest first. They are written as one object."""

    def __init__(self, simulation: Simulation, delivery: Delivery) -> None:
        self._simulation, self._clock, self._delivery = simulation, simulation.clock, delivery
        self._stream = stream = delivery.owner
        interval, size = firehose.buffer_interval(stream), firehose.buffer_size(stream)
        if interval is None or size is None:
            why = "BufferingHints that are not known are taken to be AWS's defaults"
            simulation.unmodelled[full_name(stream)] = why
        self._interval = firehose.DEFAULT_INTERVAL if interval is None else interval
        self._full_size = size or firehose.DEFAULT_SIZE
        # The shard's reader has listed this assumption, for a Kinesis stream that is outside.
        self._retention = delivery.retry.max_age or limits.DAY
        self._records: list[_Record] = []
        self._size = 0
        self._failures = 0
        self._repeats = Repeats(simulation, delivery)
        self._timer = simulation.tasks.timer(self._flush, region=stream.region)
        self._where = stream.region, firehose.METRICS.namespace
        self._dimensions = {"DeliveryStreamName": stream.ref}

    def add(self, data: bytes, work: Work) -> None:
        now = self._clock.now
        self._records.append(_Record(now, data, work))
        self._size += len(data)
        self._report_age()
        if not self._failures:
            is_full = self._size >= self._full_size
            self._timer.set_no_later_than(now if is_full else now + self._interval)

    def _flush(self) -> None:
        self._expire()
        if self._records:
            self._write()
        else:
            self._size = self._failures = 0
        self._report_age()

    def _expire(self) -> None:
        simulation, delivery = self._simulation, self._delivery
        reason = f"in {delivery.source or self._stream} after {duration(self._retention)}"
        while self._records and self._next_expiry() <= self._clock.now:
            work = self._records.pop(0).work
            simulation.warn(self._stream, f"let records expire {reason}")
            simulation.report(Step.EXPIRED, delivery, work, reason, delivery.source)

    def _next_expiry(self) -> float:
        return self._records[0].arrived_at + self._retention

    def _write(self) -> None:
        """Make one attempt. `dispatch.send` would not retry a refusal, and Firehose does."""
        records, failures = self._records, self._failures
        work = joined(record.work for record in records)
        data = b"".join(record.data for record in records)
        began, uuid = moment(records[0].arrived_at), self._simulation.uuid()
        name = firehose.object_key(self._delivery.settings, self._stream.name, began, uuid)
        item = WorkItem(self._as_text(data), work, key=name)
        # The bucket's notification may add a record before the attempt returns.
        self._records, self._size, self._failures = [], 0, 0
        with self._repeats.attempt() as attempt:
            failure = dispatch.attempt(self._simulation, self._delivery, item)
            self._count({_SUCCESS: 0 if failure else 1})
        if not failure:
            self._count({_RECORDS: len(records), _BYTES: len(data)})
            return
        self._records, self._failures = records, failures + 1
        _, skipped = self._repeats.skip(attempt, work, self._next_expiry(), math.inf)
        delay = skipped + dispatch.delay_after(self._failures, self._delivery.retry)
        self._timer.set(min(self._clock.now + delay, self._next_expiry()))

    def _as_text(self, data: bytes) -> str:
        """The object's body. A test that could read it is told where it differs from AWS's."""
        text = data.decode(errors="replace")
        compression = dig(self._delivery.settings, "CompressionFormat")
        is_compressed = compression not in (None, "UNCOMPRESSED")
        if self._simulation.runs_handlers and (is_compressed or text.encode() != data):
            why = "its objects are written as UTF-8 text, and are not compressed"
            self._simulation.unmodelled[full_name(self._stream)] = why
        return text

    def _count(self, values: Mapping[str, float]) -> None:
        self._simulation.metrics.put(*self._where, self._dimensions, **values)

    def _report_age(self) -> None:
        """A stream that holds nothing is taken to publish no age."""
        level = Level(self._clock.now, None)
        if self._records:
            level = Level(self._clock.now, self._records[0].arrived_at, is_age=True)
        metric = key(*self._where, firehose.METRICS.age, self._dimensions)
        self._simulation.metrics.series(metric).set(level)
