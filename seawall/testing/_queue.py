"""A queue, as a test sees it."""

from typing import Any, cast

from seawall.simulation.errors import DrillError
from seawall.simulation.simulators.sqs.queue import SimulatedQueue
from seawall.simulation.work import as_body
from seawall.testing._adapters.clients import shared_client


class DeployedQueue(SimulatedQueue):
    """A deployed queue. Its `expired` lists the messages that outlived its retention."""

    @property
    def dlq(self) -> "DeployedQueue":
        """The queue that this one's redrive policy names."""
        if not (found := self._find_queue(self._dlq_arn)):
            raise DrillError(f"{self.label} has no DLQ")
        return cast(DeployedQueue, found)

    @property
    def bodies(self) -> list[str]:
        """Every message in the queue, in flight or not. Looking does not count as a receive.

        It copies every message, so it is slow as the `until` of a large backlog.
        """
        return [message.body for message in self.messages.values()]

    def send(self, body: object, *, group: str = "drill", **parameters: Any) -> None:
        """Send a message.

        Args:
            body: Text goes as it is, and anything else as JSON.
            group: The message group, in a FIFO queue. Each message there is a new one, unless
                the queue deduplicates by content.
            **parameters: Further parameters of SendMessage.
        """
        if self.fifo:
            parameters.setdefault("MessageGroupId", group)
            if not self.deduplicates_by_content:
                parameters.setdefault("MessageDeduplicationId", self._simulation.uuid())
        sqs = shared_client("sqs", self.region)
        sqs.send_message(QueueUrl=self.url, MessageBody=as_body(body), **parameters)

    def replay(self) -> int:
        """Send these dead letters back, as `seawall dlq replay` does, and return how many went."""
        from seawall.dlq.replay import replay_all  # few drills need it

        self._simulation.note(f"{self.label} is replayed")
        outcome = replay_all(self.region, self.url)
        if not outcome.ok:
            reasons = "; ".join(filter(None, (*outcome.failed, outcome.stopped)))
            raise DrillError(f"Not all of {self.label} was replayed: {reasons}")
        return outcome.done.total()

    def deliver_twice(self, messages: int = 1) -> None:
        """Lose Lambda's next deletes, so that messages come back after they were handled.

        Args:
            messages: How many deletes are lost.
        """
        self._lost_deletes += messages
