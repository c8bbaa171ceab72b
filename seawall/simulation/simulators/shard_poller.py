"""Reads one shard in order, for an event source mapping or a pipe.

https://docs.aws.amazon.com/lambda/latest/dg/kinesis-on-failure-destination.html
"""

import json
import math
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

from seawall.durations import duration
from seawall.model.values import as_flag, service_of
from seawall.services import limits
from seawall.services.core.delivery import Delivery
from seawall.services.streams import RETRY_WAIT
from seawall.simulation import dispatch
from seawall.simulation.batches import BatchConsumer, BatchRecord, BatchResult
from seawall.simulation.clock import stamp
from seawall.simulation.dispatch import delay_after
from seawall.simulation.names import name_of_target
from seawall.simulation.repeats import Repeats, WatchedAttempt
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.awslambda.asynchronous import object_key
from seawall.simulation.work import Step, WorkItem, joined
from seawall.text import plural

Arrival = tuple[float, BatchRecord]


@dataclass
class _ShardBatch:
    arrivals: list[Arrival]
    failures: int = 0
    throttles: int = 0
    last: BatchResult | None = None


class ShardPoller:
    def __init__(
        self, simulation: Simulation, consumer: BatchConsumer, shard: str, retention: float
    ) -> None:
        self._simulation, self._clock = simulation, simulation.clock
        self._consumer, self._delivery = consumer, consumer.delivery
        self._shard, self._retention = shard, retention
        self._size = int(consumer.number("BatchSize", limits.DEFAULT_STREAM_BATCH_SIZE))
        self._window = consumer.number("MaximumBatchingWindowInSeconds", 0)
        self._bisects = as_flag(consumer.settings.get("BisectBatchOnFunctionError"))
        self._max_age = self._delivery.retry.max_age or math.inf
        self._waiting: deque[Arrival] = deque()
        self._batches: list[_ShardBatch] = []  # the one to try next is last
        self._free_at = 0.0
        self._repeats = Repeats(simulation, consumer.delivery)
        self._timer = simulation.tasks.timer(self._poll, region=self._delivery.owner.region)

    def add(self, record: BatchRecord) -> None:
        self._waiting.append((self._clock.now, record))
        if not self._batches:
            self._await_batch()

    def _await_batch(self) -> None:
        if self._waiting:
            window = self._window if len(self._waiting) < self._size else 0
            due = self._waiting[0][0] + window
            self._timer.set(max(due, self._free_at) if self._clock.tasks_overlap else due)

    def _next_batch(self) -> _ShardBatch:
        waiting = self._waiting
        arrivals = [waiting.popleft()]
        # A writer that runs on its own time may have put records that are yet to arrive.
        while waiting and len(arrivals) < self._size and waiting[0][0] <= self._clock.now:
            arrivals.append(waiting.popleft())
        return _ShardBatch(arrivals)

    def _poll(self) -> None:
        if not self._batches:
            self._batches.append(self._next_batch())
        batch = self._batches[-1]
        self._leave_out_the_old(batch)
        with self._repeats.attempt() as attempt:
            delay = self._attempt(batch) if batch.arrivals else 0
        if attempt and delay:
            delay += self._skip_repeats(attempt, batch)
        self._free_at = self._clock.now
        self._batches = [each for each in self._batches if each.arrivals]
        if self._batches:
            self._timer.set(self._clock.now + delay)
        else:
            self._await_batch()

    def _skip_repeats(self, attempt: WatchedAttempt, batch: _ShardBatch) -> float:
        too_old = batch.arrivals[0][0] + min(self._max_age, self._retention)
        left = (self._delivery.retry.attempts or math.inf) - batch.failures
        work = joined(record.work for _, record in batch.arrivals)
        count, seconds = self._repeats.skip(
            attempt, work, too_old, left if batch.failures else math.inf
        )
        batch.failures += count if batch.failures else 0
        return seconds

    def _leave_out_the_old(self, batch: _ShardBatch) -> None:
        oldest = self._clock.now - min(self._max_age, self._retention)
        if batch.arrivals[0][0] >= oldest:
            return
        old = [each for each in batch.arrivals if each[0] < oldest]
        batch.arrivals = batch.arrivals[len(old) :]
        if self._max_age < self._retention:
            why = f"once it was older than {duration(self._max_age)}"
            self._discard(batch, old, "RecordAgeExceeded", why)
            return
        # With no maximum age Lambda discards nothing, so no destination or metric shows it.
        source, kept = self._delivery.source, duration(self._retention)
        self._simulation.warn(self._delivery.owner, f"let records expire unhandled after {kept}")
        reason = f"in {source.origin.name if source else 'the stream'} after {kept}"
        for _, record in old:
            self._simulation.report(Step.EXPIRED, self._delivery, record.work, reason, source)

    def _attempt(self, batch: _ShardBatch) -> float:
        """Returns how long to wait before the next attempt."""
        arrivals, retry = batch.arrivals, self._delivery.retry
        self._consumer.count(IteratorAge=(self._clock.now - arrivals[-1][0]) * 1000)
        since = max(arrivals[0][0], self._free_at)
        result = self._consumer.handle([record for _, record in arrivals], since)
        if result.is_throttled:
            batch.throttles += 1
            return self._simulation.back_off(delay_after(batch.throttles, retry))
        # The checkpoint moves to the first record that failed, and the rest run again.
        failed = (i for i, (_, record) in enumerate(arrivals) if record.id in result.failed)
        batch.arrivals, batch.last = arrivals[next(failed, len(arrivals)) :], result
        if not batch.arrivals:
            return 0
        if self._bisects and len(arrivals) > 1:  # splitting uses up no retries
            if len(batch.arrivals) == len(arrivals):
                batch.arrivals = arrivals[len(arrivals) // 2 :]
                self._batches.append(_ShardBatch(arrivals[: len(arrivals) // 2]))
            return 0
        batch.failures += 1
        if batch.failures < (retry.attempts or math.inf):
            return delay_after(batch.failures, retry, RETRY_WAIT.high)
        why = f"after {plural(batch.failures, 'attempt')}"
        self._discard(batch, batch.arrivals, "RetryAttemptsExhausted", why)
        batch.arrivals = []
        return 0

    def _discard(
        self, batch: _ShardBatch, arrivals: list[Arrival], condition: str, why: str
    ) -> None:
        simulation, delivery = self._simulation, self._delivery
        simulation.warn(delivery.owner, f"discarded records ({condition})")
        failed = dispatch.give_up(
            simulation,
            delivery,
            joined(record.work for _, record in arrivals),
            f"{name_of_target(delivery)} gave up on its batch {why}",
            lambda route: self._failure_record(route, batch, arrivals, condition),
        )
        if failed:
            self._consumer.count(DestinationDeliveryFailures=1)
        is_saved = len(failed) < len(delivery.on_failure)
        name = "OnFailureDestinationDeliveredEventCount" if is_saved else "DroppedEventCount"
        self._consumer.count(**{name: len(arrivals)})
        for route in delivery.on_failure:
            if route not in failed and service_of(route.target_arn) in ("sns", "sqs"):
                self._expire_pointer(route, arrivals)

    def _expire_pointer(self, route: Delivery, arrivals: list[Arrival]) -> None:
        """A queue or a topic gets only the records' place, so they last as long as the stream."""
        kept = duration(self._retention)
        reason = f"in the stream after {kept}, and the destination has only its place"
        for at, record in arrivals:
            work = record.work._replace(failed_on=self._delivery)
            expire = partial(
                self._simulation.report, Step.EXPIRED, None, work, reason, route.target
            )
            self._clock.timer(expire).set(max(at + self._retention, self._clock.now))

    def _failure_record(
        self, route: Delivery, batch: _ShardBatch, arrivals: list[Arrival], condition: str
    ) -> WorkItem:
        """It says where the records are. Only a bucket gets the records themselves."""
        simulation, delivery, now = self._simulation, self._delivery, self._clock.now
        (began, first), (ended, last) = arrivals[0], arrivals[-1]
        is_table = service_of(delivery.source_arn) == "dynamodb"
        record: dict[str, Any] = {
            **self._context(batch, condition),
            "version": "1.0",
            "timestamp": stamp(now),
            "DDBStreamBatchInfo" if is_table else "KinesisBatchInfo": {
                "shardId": self._shard,
                "startSequenceNumber": first.id,
                "endSequenceNumber": last.id,
                "approximateArrivalOfFirstRecord": stamp(began),
                "approximateArrivalOfLastRecord": stamp(ended),
                "batchSize": len(arrivals),
                "streamArn": delivery.source_arn,
            },
        }
        if service_of(route.target_arn) == "s3":
            record["payload"] = json.dumps({"Records": [each.event for _, each in arrivals]})
        key = object_key(now, f"{delivery.owner.ref}/{self._shard}", simulation.uuid())
        return WorkItem(json.dumps(record), first.work, key=key)

    def _context(self, batch: _ShardBatch, condition: str) -> dict[str, Any]:
        delivery = self._delivery
        if delivery.kind == "pipe":
            return {"context": {"partnerResourceArn": delivery.owner.arn, "condition": condition}}
        invocation = batch.last.invocation if batch.last else None
        request = {
            "requestId": invocation.request_id if invocation else self._simulation.uuid(),
            "functionArn": delivery.target_arn,
            "condition": condition,
            "approximateInvokeCount": batch.failures,
        }
        if condition == "RecordAgeExceeded":
            return {"requestContext": request}
        response = invocation and {
            "statusCode": 200,
            "executedVersion": "$LATEST",
            "functionError": "Unhandled" if invocation.error else None,
        }
        return {"requestContext": request, "responseContext": response}
