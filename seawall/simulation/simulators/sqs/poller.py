"""Reads batches from a queue, for an event source mapping, a pipe or a worker."""

import math
from dataclasses import dataclass
from functools import partial

from seawall.services import limits
from seawall.services.patterns import passes_filters
from seawall.simulation.batches import BatchConsumer, BatchRecord, BatchResult
from seawall.simulation.repeats import Repeats, WatchedAttempt
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.sqs.message import QueuedMessage
from seawall.simulation.simulators.sqs.queue import SimulatedQueue
from seawall.simulation.simulators.sqs.scaling import PollerScaling
from seawall.simulation.work import Step, joined

_BACK_OFF = 1.0  # after a batch of which nothing succeeded


@dataclass
class _Batch:
    messages: list[QueuedMessage]
    records: list[BatchRecord]
    throttles: int = 0


class QueuePoller:
    def __init__(
        self, simulation: Simulation, queue: SimulatedQueue, consumer: BatchConsumer
    ) -> None:
        self._simulation, self._clock = simulation, simulation.clock
        self._queue, self._consumer = queue, consumer
        self._size = int(consumer.number("BatchSize", limits.DEFAULT_BATCH_SIZE))
        self._window = consumer.number("MaximumBatchingWindowInSeconds", 0)
        self._opened: float | None = None  # when the batching window began
        self._resumes = 0.0
        self._group_free_at: dict[str | None, float] = {}
        self._scaling = PollerScaling(consumer.delivery.owner)
        self._repeats = Repeats(simulation, consumer.delivery)
        self._timer = simulation.tasks.timer(self._poll, region=queue.region)
        queue.on_ready.append(self._wake)
        queue.poll_lag = self._window + 5 * _BACK_OFF

    def _wake(self, at: float) -> None:
        self._timer.set_no_later_than(max(at, self._resumes))

    def _poll(self) -> None:
        queue, now = self._queue, self._clock.now
        if self._consumer.is_shut_out:
            self._timer.set(self._consumer.reads_again_at)
            return
        if self._window and self._is_gathering():
            return
        if self._clock.tasks_overlap and queue.next_ready <= now:
            room_at = self._scaling.make_room(now)
            if room_at > now:
                self._timer.set(room_at)
                return
        self._opened = None
        with self._repeats.attempt() as attempt:
            if messages := self._unfiltered(queue.receive(self._size, queue.visibility)):
                since = max(messages[0].ready_since, self._group_free_at.get(messages[0].group, 0))
                self._begin(messages, now if self._window else since)
        if attempt and messages and all(message.id in queue.messages for message in messages):
            self._skip_repeats(attempt, messages)
        self._timer.set(max(queue.next_ready, self._resumes))

    def _skip_repeats(self, attempt: WatchedAttempt, failed: list[QueuedMessage]) -> None:
        queue = self._queue
        if self._window and len(failed) < len(queue.messages):
            return  # Other messages close the window early, so the intervals may not stay even.
        expiry = min(message.sent_at for message in failed) + queue.retention
        left = queue.max_receives - max(message.receives_here for message in failed)
        work = joined(message.work for message in failed)
        count, seconds = self._repeats.skip(attempt, work, expiry, left)
        if count:
            queue.skip_receives(failed, count, seconds)

    def _is_gathering(self) -> bool:
        now = self._clock.now
        ready, next_ready = self._queue.outlook()
        if ready and self._opened is None:
            self._opened = now
        closes = math.inf if self._opened is None else self._opened + self._window
        if ready >= self._size or closes <= now:
            return False
        self._timer.set(min(closes, next_ready))
        return True

    def _unfiltered(self, messages: list[QueuedMessage]) -> list[QueuedMessage]:
        """A message that fails the filters is deleted."""
        consumer, queue = self._consumer, self._queue
        criteria = consumer.settings.get("FilterCriteria")
        dropped = [
            message
            for message in messages
            if criteria and not self._simulation.focus.admits(consumer.delivery, message.work)
            if not passes_filters(criteria, message.as_record(queue.arn))
        ]
        if messages:
            consumer.count(PolledEventCount=len(messages))
        if dropped:
            queue.delete(dropped)
            consumer.count(FilteredOutEventCount=len(dropped))
            self._simulation.record(queue.resource or queue.label, "lost a message to a filter")
        for message in dropped:
            self._simulation.report(Step.FILTERED, consumer.delivery, message.work)
        return [message for message in messages if message.id in queue.messages]

    def _begin(self, messages: list[QueuedMessage], since: float) -> None:
        queue = self._queue
        for message in messages:
            message.last_delivery = self._consumer.delivery
        records = [
            BatchRecord(m.id, m.as_record(queue.arn), m.work, m.group if queue.fifo else None)
            for m in messages
        ]
        if self._clock.tasks_overlap:
            self._scaling.held += 1
        self._attempt(_Batch(messages, records), since)

    def _attempt(self, batch: _Batch, since: float) -> None:
        clock = self._clock
        result = self._consumer.handle(batch.records, since)
        is_kept = result.is_throttled and self._keep(batch)
        if not clock.tasks_overlap:
            self._conclude(batch, result)
        elif not is_kept:
            # The attempt ran on its own time, and its messages stay in flight until that has come.
            clock.timer(partial(self._release, batch, result)).set(clock.now)

    def _keep(self, batch: _Batch) -> bool:
        """Lambda tries a throttled batch again until its visibility timeout is over.

        https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
        """
        clock, delay = self._clock, self._simulation.back_off(2**batch.throttles)
        if clock.now + delay >= batch.messages[0].visible_at:
            return False
        batch.throttles += 1
        self._simulation.later(delay, lambda: self._attempt(batch, clock.now), self._queue.region)
        return True

    def _release(self, batch: _Batch, result: BatchResult) -> None:
        if not result.is_throttled:
            self._conclude(batch, result)
        self._scaling.held -= 1
        if self._queue.next_ready > self._clock.now:
            self._scaling.scale_in()
        self._wake(self._queue.next_ready)

    def _conclude(self, batch: _Batch, result: BatchResult) -> None:
        queue, now = self._queue, self._clock.now
        if queue.fifo:
            self._group_free_at |= {message.group: now for message in batch.messages}
        if handled := [message for message in batch.messages if message.id not in result.failed]:
            queue.delete_handled(handled)
            self._consumer.count(DeletedEventCount=len(handled))
        else:
            self._resumes = now + _BACK_OFF
