"""When one alarm is evaluated, and when it changes state or acts."""

import math
from collections.abc import Callable

from seawall.model.app import Resource, derived
from seawall.services.cloudwatch import alarm_rule
from seawall.services.cloudwatch.states import EXTRA_PERIODS
from seawall.simulation.clock import next_minute
from seawall.simulation.errors import NotModelledError
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.cloudwatch.readings import AlarmReading

NO_DATA = "INSUFFICIENT_DATA"
# Within a minute the gauges come first, then metric alarms, then composite ones.
_METRIC_RANK, COMPOSITE_RANK = 1, 2

# Takes an alarm's old state and its new one.
OnChange = Callable[[str, str], object]


@derived
def _warm_up(alarm: Resource) -> tuple[float, bool]:
    """When a new alarm is first evaluated, and whether enough data makes that sooner."""
    warm_up = "WarmUpConfiguration"
    seconds = 60 * (alarm.number(warm_up, "WarmUpPeriodDurationInMinutes") or 0)
    return seconds, not alarm.flag(warm_up, "OnlyStartEvaluatingAfterWarmUpPeriodEnds")


class MetricWatch:
    def __init__(
        self, simulation: Simulation, alarm: Resource, change: OnChange, act: OnChange
    ) -> None:
        self._clock, self._change, self._act = simulation.clock, change, act
        self.reading = AlarmReading(simulation, alarm)
        self._periods = self.reading.condition.periods
        self._warm_at, self._may_end_early = _warm_up(alarm)
        self._first_minute = next_minute(self._clock.now)
        self._state = NO_DATA if simulation.runs_handlers else ""
        self._timer = self._clock.timer(self._evaluate, _METRIC_RANK, alarm.region)
        self._timer.set(self._first_minute)
        for series in self.reading.series:
            series.listeners.append(self._wake)

    @property
    def state(self) -> str:
        """An alarm that work has only now reached is in the state that it would have settled in."""
        if not self._state:
            count = self._periods + EXTRA_PERIODS
            self._state = self._judge(self.reading.breaches(count, self._first_minute - 60))
        return self._state

    @state.setter
    def state(self, state: str) -> None:
        self._state = state

    @property
    def memory(self) -> float:
        """How far back it reads. Infinite if the same data may be judged otherwise later on."""
        reading = self.reading
        if reading.is_aligned or self._clock.now < self._warm_at:
            return math.inf
        return reading.period * reading.condition.with_history(self._periods + EXTRA_PERIODS)

    def _judge(self, breaches: list[bool | None]) -> str:
        return self.reading.condition.state(breaches) or self._state or NO_DATA

    def _wake(self) -> None:
        minute = math.ceil(self._clock.now / 60) * 60
        if minute < self._timer.at:  # Most data comes while an evaluation is already due.
            self._timer.set_no_later_than(max(minute, self._first_minute))

    def _evaluate(self) -> None:
        now, old = self._clock.now, self.state
        if now == self._clock.regions.back_at(self._timer.region):
            self._timer.set(next_minute(now))  # when its metrics have reported again
            return
        breaches = self.reading.observe(self._periods + EXTRA_PERIODS, now)
        self._timer.set(self.reading.next_change(breaches, now))
        if now < self._warm_at:
            if not self._may_end_early or None in breaches[-self._periods :]:
                self._timer.set_no_later_than(self._warm_at)
                return
            self._warm_at = now
        if (new := self._judge(breaches)) != old:
            self._change(old, new)
            self._act(old, new)


class CompositeWatch:
    def __init__(
        self,
        simulation: Simulation,
        alarm: Resource,
        change: OnChange,
        act: OnChange,
        state_of: Callable[[str], str],
    ) -> None:
        self._alarm, self._clock = alarm, simulation.clock
        self._change, self._act, self._state_of = change, act, state_of
        try:
            self._rule = alarm_rule.parse(alarm.text("AlarmRule"))
        except alarm_rule.AlarmRuleError as error:
            raise NotModelledError(str(error)) from None
        self.state = NO_DATA
        self._untold: str | None = None  # the state that the last notice gave, if one is waiting
        self._is_suppressed = False
        self._extended_until = 0.0
        self._timer = self._clock.timer(self._act_if_due, COMPOSITE_RANK, alarm.region)

    def assume_settled(self) -> None:
        self.state = "ALARM" if self._rule.holds(self._state_of) else "OK"
        self._is_suppressed = self._state_of(self._alarm.text("ActionsSuppressor")) == "ALARM"

    def evaluate(self) -> None:
        now, old, was_suppressed = self._clock.now, self.state, self._is_suppressed
        self.assume_settled()
        new, self.state = self.state, old
        if was_suppressed and not self._is_suppressed:
            extension = self._alarm.number("ActionsSuppressorExtensionPeriod") or 0
            self._extended_until = now + extension
            self._timer.set(self._extended_until)
        if new != old:
            self._untold = self._untold or old
            self._change(old, new)
            wait = self._alarm.number("ActionsSuppressorWaitPeriod") or 0
            self._timer.set(self._extended_until if now < self._extended_until else now + wait)
        if self._is_suppressed:
            self._timer.set(math.inf)

    def _act_if_due(self) -> None:
        if self._untold:
            self._act(self._untold, self.state)
        self._untold = None
