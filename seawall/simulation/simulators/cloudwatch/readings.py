"""What a metric alarm sees: which of its periods breach, and when that may next change."""

import bisect
import math
from typing import NamedTuple

from seawall.model.app import Resource, derived
from seawall.model.values import dig, is_unknown, shown
from seawall.services import limits
from seawall.services.cloudwatch.alarms import Metric, metrics_of
from seawall.services.cloudwatch.catalog import UNITS, US_EAST_1_ONLY
from seawall.services.cloudwatch.metric_data import obstacle
from seawall.services.core.causes import Cause
from seawall.simulation import metrics
from seawall.simulation.clock import next_minute
from seawall.simulation.errors import NotModelledError
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import published_metrics
from seawall.simulation.simulators.cloudwatch.conditions import compiled, condition_of
from seawall.simulation.simulators.logs import counts_runtime_errors, metrics_from_logs


def key_of(metric: Metric) -> metrics.MetricKey:
    region = metric.alarm.region
    if is_unknown(region) and metric.namespace in US_EAST_1_ONLY:
        region = limits.ROUTE53_METRICS_REGION  # The audit reports that it has to be there.
    return metrics.key(region, metric.namespace, metric.name, metric.dimensions)


class _Input(NamedTuple):
    """One of an alarm's metrics, with what every simulation of the app reads it by."""

    metric: Metric
    key: metrics.MetricKey
    statistic: metrics.Statistic
    obstacle: Cause | None


@derived
def _inputs(alarm: Resource, account: str, runs_handlers: bool) -> list[_Input]:
    read = metrics_of(alarm)
    for metric in read:
        _check(metric, account, runs_handlers)
    return [
        _Input(metric, key_of(metric), metrics.statistic(metric.statistic), obstacle(metric))
        for metric in read
    ]


def _check(metric: Metric, account: str, runs_handlers: bool) -> None:
    name = f"{metric.namespace} {metric.name}"
    if metric.namespace.startswith("AWS/") and metric[1:3] not in published_metrics():
        raise NotModelledError(f"{name} is not published")
    is_fed = metrics_from_logs(metric.alarm.stack.app).get(metric[1:3])
    gets_lines = is_fed if runs_handlers else counts_runtime_errors(metric)
    if is_fed is not None and not gets_lines:
        raise NotModelledError(f"{name} comes from a metric filter that gets no lines here")
    if metric.account not in ("", account):
        raise NotModelledError(f"{name} is in another account")


def _series_of(read: _Input, simulation: Simulation) -> metrics.MetricSeries:
    """One that stays empty, if the alarm asks for data that CloudWatch would not have."""
    metric, alarm = read.metric, read.metric.alarm
    if read.obstacle and read.obstacle.is_certain:
        simulation.warn(alarm, f"gets no data: {shown(read.obstacle.cause)}")
        return metrics.MetricSeries([])
    if metric.unit not in ("", "None") and metric[1:3] not in UNITS:
        simulation.unmodelled[f"The Unit of {full_name(alarm)}"] = (
            "it is taken to be that of the data"
        )
    return simulation.metrics.series(read.key)


@derived
def _alignment(alarm: Resource, period: int) -> int:
    """What the end of its window is a multiple of. Zero if the window slides."""
    window = alarm.get("EvaluationWindow", "WallClockWindow")
    if window is None:
        return 0
    if dig(window, "Timezone") not in (None, "UTC") or period > limits.DAY:
        raise NotModelledError("wall clock windows are modelled in UTC only, up to a day")
    return period


class AlarmReading:
    """Raises NotModelledError for an alarm that cannot be evaluated."""

    def __init__(self, simulation: Simulation, alarm: Resource) -> None:
        self.condition = condition_of(alarm)
        inputs = _inputs(alarm, simulation.account, simulation.runs_handlers)
        formula = self.condition.formula
        self.metrics = metrics_of(alarm)
        self.period, self.looks_back = formula.period, formula.looks_back
        self._alignment = _alignment(alarm, self.period)
        self.value = compiled(formula)
        """What the alarm compares, from the inputs of a period and then of those before it."""
        self.is_breach = self.condition.is_breach
        self.seen: set[float] = set()
        """Every value that it has compared."""
        self.series: list[metrics.MetricSeries] = []
        self._columns: list[tuple[metrics.MetricSeries, metrics.Statistic]] = []
        for read in inputs:
            self.series.append(_series_of(read, simulation))
            self._columns.append((self.series[-1], read.statistic))
            simulation.metrics.watched.add(read.metric.name)

    @property
    def is_aligned(self) -> bool:
        """Whether its periods follow the wall clock."""
        return bool(self._alignment)

    def _end(self, at: float) -> float:
        return at - at % self._alignment if self._alignment else at

    def breaches(self, count: int, at: float) -> list[bool | None]:
        """Whether each of the periods before a moment breached the threshold, oldest first."""
        values = self._values(count, at)
        return list(map(self.is_breach, values))

    def observe(self, count: int, at: float) -> list[bool | None]:
        """The same, when the alarm is evaluated, and so with a record of the values."""
        breaches: list[bool | None] = [None] * count
        for number, value in enumerate(self._values(count, at)):
            if value is not None:
                self.seen.add(value)
                breaches[number] = self.is_breach(value)
        return breaches

    def _values(self, count: int, at: float) -> list[float | None]:
        total, end = self.condition.with_history(count), self._end(at)
        columns: list[list[float | None]] = []
        for series, statistic in self._columns:
            columns.append(series.periods(statistic, self.period, total, end))
        if self.condition.formula.is_one_metric:
            return columns[0]
        return self.condition.values(list(zip(*columns, strict=True)))

    def next_change(self, seen: list[bool | None], at: float) -> float:
        """The first minute at which the breaches may differ from these, if no data is added."""
        count, end = len(seen), self._end(at)
        total = self.condition.with_history(count)
        soonest, change = max(next_minute(at), end + self._alignment), math.inf
        for series in self.series:
            for moment in series.changes(self.period, total, end):
                change = min(change, next_minute(moment))
                if change <= soonest:
                    return soonest
        if not any(series.is_growing(end) for series in self.series):
            return change
        if len(set(seen)) > 1:
            return soonest
        # An age only grows, so it crosses the threshold once.
        minutes = range(int(soonest), int(min(change, at + limits.RETENTION.high)) + 1, 60)
        found = bisect.bisect(minutes, False, key=lambda each: self.breaches(count, each) != seen)
        return min(change, minutes[found] if found < len(minutes) else math.inf)
