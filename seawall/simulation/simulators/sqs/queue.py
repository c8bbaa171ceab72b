"""One queue: visibility, FIFO groups, deduplication, redrive and retention."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from seawall.durations import duration
from seawall.model.values import as_dict, as_document, as_flag, as_number, region_of
from seawall.services import limits
from seawall.services.sqs import consumers_of, redrive_of
from seawall.simulation import dispatch
from seawall.simulation.clock import next_minute
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.sqs.census import Census
from seawall.simulation.simulators.sqs.lineup import FifoLineup, Lineup
from seawall.simulation.simulators.sqs.message import QueuedMessage
from seawall.simulation.simulators.sqs.metrics import QueueMetrics
from seawall.simulation.work import Step, Work, WorkItem
from seawall.text import plural

_FIRST_SEQUENCE_NUMBER = 18_000_000_000_000_000_000


class SimulatedQueue:
    def __init__(
        self, simulation: Simulation, arn: str, find_queue: Callable[[str], "SimulatedQueue | None"]
    ) -> None:
        self.resource = resource = simulation.resources.by_arn(arn)  # None if a test creates it
        self.arn, self.name, self.region = arn, arn.rpartition(":")[2], region_of(arn)
        self.label = resource.origin.name if resource else self.name
        self.url = f"https://sqs.{self.region}.amazonaws.com/{simulation.account}/{self.name}"
        self.fifo = self.name.endswith(".fifo")
        self.expired: list[str] = []
        self.messages: dict[str, QueuedMessage] = {}
        self.on_ready: list[Callable[[float], object]] = []  # told when a message will be
        # On AWS a poller is always waiting, so a message that it returns is never seen as visible.
        self.poll_lag = 0.0
        self._simulation, self._clock, self._find_queue = simulation, simulation.clock, find_queue
        self._settings: dict[str, Any] = {}
        self.configure(as_dict(resource.resolved) if resource else {})
        self.readers = consumers_of(resource) if resource else []
        self._redrive = next(iter(redrive_of(resource)), None)
        self._deduplicated: dict[tuple[str | None, str | None], float] = {}
        self._sequence = itertools.count(_FIRST_SEQUENCE_NUMBER)
        self._positions = itertools.count()
        self._lineup = FifoLineup() if self.fifo else Lineup()
        self._census = Census(is_fifo=self.fifo)
        self._lost_deletes = 0
        self._minute = self._clock.timer(self._tick)

    def begin_metrics(self) -> None:
        is_polled = bool(self.readers)
        self._metrics = QueueMetrics(self._simulation, self.region, self.name, is_polled=is_polled)

    def configure(self, attributes: Mapping[str, Any]) -> None:
        """Take settings, as CloudFormation or SetQueueAttributes names them."""
        self._settings |= attributes
        setting = self._settings.get
        self.visibility = as_number(setting("VisibilityTimeout"), limits.DEFAULT_VISIBILITY) or 0
        self.retention = as_number(setting("MessageRetentionPeriod")) or limits.DEFAULT_RETENTION
        self.deduplicates_by_content = as_flag(str(setting("ContentBasedDeduplication")))
        self.wait = as_number(setting("ReceiveMessageWaitTimeSeconds")) or 0
        self._delay = as_number(setting("DelaySeconds")) or 0
        redrive = as_dict(as_document(setting("RedrivePolicy")))
        self._dlq_arn: str = redrive.get("deadLetterTargetArn", "")
        receives = as_number(redrive.get("maxReceiveCount")) or limits.DEFAULT_MAX_RECEIVE_COUNT
        self.max_receives = receives if self._dlq_arn else math.inf

    def accept(
        self, item: WorkItem, delay: float | None = None, message_id: str = ""
    ) -> QueuedMessage:
        simulation, now = self._simulation, self._clock.now
        message_id = message_id or simulation.uuid()
        message = QueuedMessage(message_id, item.body, item.work, now, item.attributes, item.group)
        self.note_use()
        self._metrics.count("NumberOfMessagesSent", 1)
        if self.fifo:
            digest = hashlib.sha256(item.body.encode()).hexdigest()
            message.deduplication_id = item.deduplication_id or digest
            by_group = self._settings.get("DeduplicationScope") == "messageGroup"
            seen = (item.group if by_group else None, message.deduplication_id)
            if now - self._deduplicated.get(seen, -math.inf) < limits.DEDUPLICATION_WINDOW:
                simulation.record(self.resource or self.label, "dropped a duplicate")
                simulation.report(Step.FILTERED, None, item.work, place=self.resource)
                return message
            self._deduplicated[seen] = now
            message.sequence_number = str(next(self._sequence))
        self._store(message, self._delay if delay is None else delay)
        return message

    def _store(self, message: QueuedMessage, delay: float) -> None:
        dispatch.check_carried(self._simulation, self.resource)
        message.arrived_at, message.position = self._clock.now, next(self._positions)
        message.receives_here, message.is_delayed = 0, True
        self.messages[message.id] = message
        self.hide(message, delay)

    def hide(self, message: QueuedMessage, seconds: float) -> None:
        message.visible_at = self._clock.now + seconds
        self._note_change(message)
        self.note_use()
        for listener in self.on_ready:
            listener(message.visible_at)

    def _note_change(self, message: QueuedMessage) -> None:
        self._lineup.put(message)
        self._census.put(message)

    def _remove(self, message: QueuedMessage) -> None:
        del self.messages[message.id]
        self._lineup.remove(message)
        self._census.remove(message)

    @property
    def next_ready(self) -> float:
        """The first time from which a message can be received, which may have passed."""
        return self._lineup.earliest()

    def outlook(self) -> tuple[int, float]:
        """How many messages can be received now, and when the next one joins them."""
        return self._lineup.outlook(self._clock.now)

    def skip_receives(self, messages: list[QueuedMessage], count: int, seconds: float) -> None:
        """Take these messages as received and returned so many more times, in so many seconds."""
        for message in messages:
            message.receives += count
            message.receives_here += count
            message.visible_at += seconds
            self._note_change(message)

    def receive(self, count: int, visibility: float) -> list[QueuedMessage]:
        now = self._clock.now
        received: list[QueuedMessage] = []
        # A queue that is its own DLQ would never run out.
        ready = itertools.islice(self._lineup.take(now), len(self.messages) if count else 0)
        for since, message in ready:
            if message.sent_at + self.retention <= now:
                self._expire(message)
            elif message.receives_here >= self.max_receives:
                self._move_to_dlq(message)
            else:
                message.ready_since = since
                received.append(message)
            if len(received) == count:
                break
        for message in received:
            message.first_received_at = message.first_received_at if message.receives else now
            message.received_at = now
            message.receives += 1
            message.receives_here += 1
            message.is_delayed, message.visible_at = False, now + visibility
            self._note_change(message)
        self.note_use()
        self._metrics.count("NumberOfMessagesReceived", len(received))
        return received

    def _move_to_dlq(self, message: QueuedMessage) -> None:
        simulation, delivery = self._simulation, message.last_delivery
        self._remove(message)
        moved = f"moved a message to its DLQ after {plural(message.receives_here, 'receive')}"
        simulation.record(self.label, moved, is_problem=True)
        simulation.report(Step.DIVERTED, delivery, message.work, f"{self.label} {moved}")
        message.work = Work(message.work.ids, failed_on=delivery or self._redrive)
        simulation.report(Step.SUCCEEDED, self._redrive, message.work)
        message.dead_letter_source, message.last_delivery = self.arn, None
        if self.fifo:
            message.deduplication_id, message.sent_at = message.id, self._clock.now
        if dlq := self._find_queue(self._dlq_arn):
            dlq._store(message, 0)

    def delete(self, messages: Iterable[QueuedMessage]) -> None:
        deleted = [message for message in messages if message.id in self.messages]
        for message in deleted:
            self._remove(message)
        self.note_use()
        if deleted:
            self._metrics.count("NumberOfMessagesDeleted", len(deleted))
            for listener in self.on_ready if self.fifo else ():  # their group is free
                listener(self._clock.now)

    def delete_handled(self, messages: list[QueuedMessage]) -> None:
        if lost := min(self._lost_deletes, len(messages)):
            self._lost_deletes -= lost
            self._simulation.record(self.label, "a handled message will be delivered again")
        self.delete(messages[: len(messages) - lost])

    def note_use(self) -> None:
        self._metrics.note_use()
        self._minute.set_no_later_than(next_minute(self._clock.now))

    def _expire(self, message: QueuedMessage) -> None:
        self._remove(message)
        self.expired.append(message.body)
        retention = duration(self.retention)
        self._simulation.warn(self.label, f"let a message expire after {retention}")
        reason = f"in {self.label}, which keeps messages for {retention}"
        self._simulation.report(
            Step.EXPIRED, message.last_delivery, message.work, reason, self.resource
        )

    def _tick(self) -> None:
        """On the minute, whenever the metrics may have changed."""
        now, census = self._clock.now, self._census
        census.update(now, self.poll_lag)
        for message in census.take_expired(now, self.retention):
            self._expire(message)
        change = census.next_change(self.retention)
        if now < self._metrics.resumes:
            change = min(change, self._metrics.resumes)
        else:
            self._metrics.report(census)
        if change < math.inf:
            self._minute.set(math.ceil(change / 60) * 60)
