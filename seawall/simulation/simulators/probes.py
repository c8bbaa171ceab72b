"""Health probes, which run only while their result can change."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from seawall.simulation.simulation import Simulation


@dataclass
class ProbeCounter:
    """Changes once enough probes in a row disagree with it."""

    failures_to_fall: int
    passes_to_rise: int
    healthy: bool = True
    disagreements: int = 0

    def observe(self, passed: bool) -> None:
        self.disagreements = 0 if passed == self.healthy else self.disagreements + 1
        if self.disagreements >= (self.failures_to_fall if self.healthy else self.passes_to_rise):
            self.healthy, self.disagreements = passed, 0


class Prober:
    """Once woken, probes at each multiple of the interval for as long as `probe` returns True."""

    def __init__(self, simulation: Simulation, interval: float, probe: Callable[[], bool]) -> None:
        self._clock, self.interval, self._probe = simulation.clock, interval, probe
        self._timer = simulation.tasks.timer(self._fire)  # a test's own server may answer it
        self._skipped_until = 0.0

    def wake(self) -> None:
        after = max(self._clock.now, self._skipped_until)
        self._timer.set_no_later_than((after // self.interval + 1) * self.interval)

    def skip(self, count: int) -> None:
        """Leave out the next probes, even if woken meanwhile."""
        self._skipped_until = self._clock.now + count * self.interval

    def wake_from(self, at: float) -> None:
        """Probe again at this moment or the first after it. Infinity means never."""
        if at < math.inf:
            self._timer.set_no_later_than(math.ceil(at / self.interval) * self.interval)

    def _fire(self) -> None:
        if self._probe():
            self.wake()
