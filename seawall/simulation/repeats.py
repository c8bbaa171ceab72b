"""Skips ahead over attempts that are bound to fail like the last ones, keeping their metrics."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from seawall.services.core.delivery import Delivery
from seawall.simulation.metrics import Point
from seawall.simulation.simulation import Simulation
from seawall.simulation.work import Step, Work

_PROOF = 4  # attempts at even intervals
_WORTH_SKIPPING = 10


class WatchedAttempt(NamedTuple):
    at: float
    points: list[Point]


class Repeats:
    """The attempts along one delivery. No skip crosses `simulation.fault_changes_at`."""

    def __init__(self, simulation: Simulation, delivery: Delivery) -> None:
        self._simulation, self._delivery = simulation, delivery
        self._attempts: dict[tuple[int, ...], deque[WatchedAttempt]] = {}

    @contextmanager
    def attempt(self) -> Iterator[WatchedAttempt | None]:
        """Collect the metrics of one attempt. Gives None where nothing may be skipped."""
        simulation = self._simulation
        if simulation.fault_changes_at is None:
            yield None
            return
        made = WatchedAttempt(simulation.clock.now, [])
        with simulation.metrics.noting(made.points):
            yield made

    def skip(
        self, failed: WatchedAttempt | None, work: Work, until: float, most: float
    ) -> tuple[int, float]:
        """After a failure: how many attempts are taken as made, and the seconds that they took.

        The last one before `until`, and the last of `most` more, are left to be played.
        """
        if failed is None:
            return 0, 0
        attempts = self._attempts.setdefault(work.ids, deque(maxlen=_PROOF))
        attempts.append(failed)
        if len(attempts) < _PROOF:
            return 0, 0
        first, before, last = attempts[0], attempts[-2], attempts[-1]
        change = self._simulation.fault_changes_at or 0
        if last.at < change:
            until = min(until, change)
        interval = last.at - before.at
        is_even = interval > 0 and math.isclose(last.at - first.at, interval * (_PROOF - 1))
        is_same = [point.series for point in before.points] == [p.series for p in last.points]
        count = int(min((until - last.at) / interval, most)) - 1 if is_even and is_same else 0
        if count < _WORTH_SKIPPING:
            return 0, 0
        for earlier, point in zip(before.points, last.points, strict=True):
            growth = round(point.value - earlier.value, 3)
            point.series.repeat(point, interval, count, growth)
        del self._attempts[work.ids]
        now = self._simulation.clock.now
        self._simulation.timeline.prolong(before.at, last.at, now, count * interval)
        self._simulation.report(Step.FAILED, self._delivery, work, times=count)
        return count, count * interval
