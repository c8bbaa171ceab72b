"""What the checkers of an endpoint and the metric of an alarm say, as time passes."""

import math
from collections import Counter
from collections.abc import Callable

from seawall.model.app import Resource
from seawall.model.values import as_dict
from seawall.services import limits
from seawall.services.cloudwatch.states import EXTRA_PERIODS, judge
from seawall.services.core.health import Health
from seawall.services.route53 import health
from seawall.services.route53.declared import CONFIG, alarm_of
from seawall.simulation.errors import NotModelledError
from seawall.simulation.metrics import Point
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.cloudwatch.readings import AlarmReading
from seawall.simulation.simulators.probes import ProbeCounter, Prober

_AFTER_THE_ALARMS = 3
_PLAYED_BEFORE_CHANGE = 2 * limits.MINUTE


class EndpointWatch:
    """Each checker counts its own probes, which is why a half-failing endpoint stays healthy.

    `is_steady` says whether every probe will go alike until the trial's fault begins or ends.
    """

    def __init__(
        self,
        simulation: Simulation,
        check: Resource,
        passes: Callable[[], bool],
        is_disturbed: Callable[[], bool],
        is_steady: Callable[[], bool],
        on_change: Callable[[], object],
    ) -> None:
        self._simulation, self._passes, self._on_change = simulation, passes, on_change
        self._is_disturbed, self._is_steady = is_disturbed, is_steady
        threshold = int(
            check.number(CONFIG, "FailureThreshold") or health.DEFAULT_FAILURE_THRESHOLD
        )
        count = health.checker_count(as_dict(check.get(CONFIG)))
        self._checkers = [ProbeCounter(threshold, threshold) for _ in range(count)]
        self.passing_share = 1.0
        self.health = health.checkers_health(count, count)
        interval = check.number(CONFIG, "RequestInterval") or health.DEFAULT_REQUEST_INTERVAL
        self.prober = Prober(simulation, interval, self._probe)

    def start_failing(self) -> None:
        for checker in self._checkers:
            checker.healthy = False
        self._count()

    def _count(self) -> None:
        passing = sum(checker.healthy for checker in self._checkers)
        self.passing_share = passing / len(self._checkers)
        self.health = health.checkers_health(passing, len(self._checkers))

    def _probe(self) -> bool:
        before = self.passing_share
        points: list[Point] = []
        with self._simulation.metrics.noting(points):
            for checker in self._checkers:
                checker.observe(self._passes())
        self._count()
        if self.passing_share != before:
            self._on_change()
        if any(checker.disagreements for checker in self._checkers):
            return True
        if not self._is_disturbed():
            return False
        self._skip_ahead(points)
        return True

    def _skip_ahead(self, points: list[Point]) -> None:
        """Take the probes as made until shortly before the fault ends, keeping their metrics."""
        simulation, interval = self._simulation, self.prober.interval
        change = simulation.fault_changes_at
        # While callers go on, their requests are counted in the same metrics.
        if change is None or change == math.inf or not simulation.clock.is_settling:
            return
        count = int((change - _PLAYED_BEFORE_CHANGE - simulation.clock.now) // interval)
        if count > 0 and self._is_steady():
            for point, copies in Counter(points).items():
                point.series.repeat(point, interval, count, growth=0, copies=copies)
            self.prober.skip(count)


class AlarmDataWatch:
    """Route 53 reads the alarm's metric itself, and ignores how the alarm treats gaps."""

    def __init__(
        self, simulation: Simulation, check: Resource, on_change: Callable[[], object]
    ) -> None:
        self._clock, self._on_change = simulation.clock, on_change
        self._config = as_dict(check.get(CONFIG))
        self.has_had_data = False
        self.health = Health(health.without_data(self._config, True), "its metric has no data")
        if not (alarm := alarm_of(check)):
            name = check.text(CONFIG, "AlarmIdentifier", "Name")
            self._give_up(simulation, check, f"cannot read the alarm {name}")
        elif feature := next(health.unsupported_features(as_dict(alarm.resolved)), None):
            self.health = Health(None, f"Route 53 cannot evaluate {alarm}, which uses {feature}")
        else:
            try:
                self._follow(simulation, alarm)
            except NotModelledError as reason:
                self._give_up(simulation, check, f"cannot read {alarm}: {reason}")

    def _give_up(self, simulation: Simulation, check: Resource, why: str) -> None:
        simulation.warn(check, why)
        simulation.unmodelled[full_name(check)] = "its alarm's metric has no data in a drill"

    def _follow(self, simulation: Simulation, alarm: Resource) -> None:
        self._alarm, self._reading = alarm, AlarmReading(simulation, alarm)
        self._periods = int(alarm.number("EvaluationPeriods") or 1)
        self._timer = self._clock.timer(self._evaluate, _AFTER_THE_ALARMS)
        for series in self._reading.series:
            series.listeners.append(self._wake)
        self._wake()

    def _wake(self) -> None:
        self._timer.set_no_later_than(math.ceil(self._clock.now / limits.MINUTE) * limits.MINUTE)

    def _evaluate(self) -> None:
        now, before = self._clock.now, self.health.healthy
        breaches = self._reading.breaches(self._periods + EXTRA_PERIODS, now)
        self._timer.set(self._reading.next_change(breaches, now))
        state = judge(breaches, self._periods, self._periods, "missing")
        if state in ("OK", "ALARM"):
            self.has_had_data = True
            how = "is within" if state == "OK" else "breaches"
            cause = f"the metric of {self._alarm} {how} its threshold"
            self.health = Health(state == "OK", cause)
        elif state:
            self.health = Health(
                health.without_data(self._config, before), "its metric has no data"
            )
        if self.health.healthy != before:
            self._on_change()
