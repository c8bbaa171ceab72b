"""A container or an instance whose own code reads a queue, one message at a time.

While it is down it receives nothing, so work waits. It leaves a message that fails undeleted, so
that comes back after the visibility timeout, until it is dead-lettered or expires.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-visibility-timeout.html
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from seawall.services.core.delivery import Delivery
from seawall.simulation.batches import BatchConsumer, BatchRecord, BatchResult
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.sqs.queues import Queues
from seawall.simulation.work import ANY_WORK, Step, Work


class QueueWorkers(Simulator):
    kinds = ("queue-worker",)

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        self._simulation.simulator(Queues).put(delivery, payload, work)

    def consumer(self, delivery: Delivery) -> BatchConsumer:
        return _Worker(self._simulation, delivery)


class _Worker(BatchConsumer):
    def __init__(self, simulation: Simulation, delivery: Delivery) -> None:
        super().__init__(delivery, {"BatchSize": 1})
        self._simulation = simulation

    @property
    def is_shut_out(self) -> bool:
        return bool(self._simulation.failing(self.delivery, ANY_WORK))

    @property
    def reads_again_at(self) -> float:
        change = self._simulation.fault_changes_at or math.inf
        return change if change > self._simulation.clock.now else math.inf

    def handle(self, records: Sequence[BatchRecord], since: float) -> BatchResult:
        simulation, delivery = self._simulation, self.delivery
        [record] = records
        if simulation.failing(delivery, record.work):
            simulation.warn(delivery.owner, "failed on a message, and left it in the queue")
            simulation.report(Step.FAILED, delivery, record.work, f"{delivery.owner} fails on it")
            return BatchResult({record.id})
        simulation.record(delivery.owner, "handled a message")
        simulation.report(Step.SUCCEEDED, delivery, record.work)
        return BatchResult(set())
