"""What a metric alarm asks of its data, apart from where the data comes from."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from seawall.model.app import Resource, derived
from seawall.model.values import as_flag
from seawall.services import limits
from seawall.services.cloudwatch.alarms import AlarmKind, kind_of, metrics_of
from seawall.services.cloudwatch.states import (
    COMPARISONS,
    EXTRA_PERIODS,
    judge,
    missing_data_treatment,
)
from seawall.simulation.errors import NotModelledError
from seawall.simulation.simulators.cloudwatch import metric_math

Inputs = tuple[float | None, ...]  # the value of each of an alarm's metrics in one period

_ONLY_METRIC = "m"
LONGEST_EVALUATION = 7 * limits.DAY


class Formula(NamedTuple):
    """How an alarm gets the value that it compares."""

    watched: str
    names: tuple[str, ...]
    """Those of its metrics."""
    expressions: tuple[tuple[str, str], ...]
    period: int
    looks_back: bool
    """Whether its value in one period depends on earlier periods."""

    @property
    def is_one_metric(self) -> bool:
        """Whether it compares the value of a metric as it is."""
        return self.names == (self.watched,)


@lru_cache(maxsize=256)  # Each trial reads the same alarms again, and many alarms are alike.
def compiled(formula: Formula) -> Callable[..., float | None]:
    """The formula as a function of the inputs of a period, and then of those before it."""
    by_id = dict(formula.expressions)

    @lru_cache(maxsize=4096)  # most periods are like the one before
    def value(*periods: Inputs) -> float | None:
        newest, *earlier = (dict(zip(formula.names, inputs, strict=True)) for inputs in periods)
        return metric_math.evaluate(formula.watched, newest, by_id, earlier, formula.period)

    return value


class Condition(NamedTuple):
    """It holds when `needed` of the last `periods` breach. Like alarms have equal ones."""

    formula: Formula
    statistics: tuple[str, ...]
    comparison: str
    threshold: float
    periods: int
    needed: int
    missing: str

    def is_breach(self, value: float | None) -> bool | None:
        return None if value is None else COMPARISONS[self.comparison](value, self.threshold)

    def with_history(self, count: int) -> int:
        """How many periods of data it takes to work out the values of so many."""
        return count + EXTRA_PERIODS if self.formula.looks_back else count

    def values(self, rows: Sequence[Inputs]) -> list[float | None]:
        """What it compares in each period that has enough history, oldest first."""
        value = compiled(self.formula)
        if not self.formula.looks_back:
            return list(map(value, rows))
        starts = range(len(rows) - EXTRA_PERIODS)
        return [value(*reversed(rows[start : start + EXTRA_PERIODS + 1])) for start in starts]

    def state(self, breaches: Sequence[bool | None]) -> str | None:
        """None keeps the current state."""
        return judge(breaches, self.periods, self.needed, self.missing)


@derived
def condition_of(alarm: Resource) -> Condition:
    """Raises NotModelledError for an alarm that cannot be evaluated."""
    if (kind := kind_of(alarm)) not in (AlarmKind.METRIC, AlarmKind.MATH):
        raise NotModelledError(f"{kind} alarms are not modelled")
    read = metrics_of(alarm)
    comparison, threshold = alarm.text("ComparisonOperator"), alarm.number("Threshold")
    has_periods = bool(read) and all(metric.period for metric in read)
    if not has_periods or comparison not in COMPARISONS or threshold is None:
        raise NotModelledError("it has no metric, period or threshold that can be read")
    period = int(max(metric.period or 0 for metric in read))
    periods = int(alarm.number("EvaluationPeriods") or 1)
    if period * periods > LONGEST_EVALUATION:
        raise NotModelledError("CloudWatch refuses periods that add up to more than a week")
    queries = alarm.items("Metrics") or [{"Id": _ONLY_METRIC}]
    returned = (query["Id"] for query in queries if as_flag(query.get("ReturnData"), True))
    expressions = {query["Id"]: query["Expression"] for query in queries if "Expression" in query}
    formula = Formula(
        watched=next(returned, "nothing"),
        names=tuple(metric.id or _ONLY_METRIC for metric in read),
        expressions=tuple(expressions.items()),
        period=period,
        looks_back=any(map(metric_math.looks_back, expressions.values())),
    )
    compiled(formula)((None,) * len(read))  # refuses math that is not modelled
    statistics = tuple(metric.statistic for metric in read)
    needed = int(alarm.number("DatapointsToAlarm") or periods)
    missing = missing_data_treatment(alarm)
    return Condition(formula, statistics, comparison, threshold, periods, needed, missing)
