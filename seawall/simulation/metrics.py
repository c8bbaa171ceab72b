"""CloudWatch's metric store, in virtual time. A level that does not change costs nothing."""

import bisect
import itertools
import json
import math
import re
import statistics
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from seawall.model.values import as_list, is_unknown
from seawall.services.limits import ROUTE53_METRICS_REGION
from seawall.simulation.clock import SimulationClock
from seawall.simulation.errors import NotModelledError
from seawall.simulation.regions import Downtime

Statistic = Callable[[list[float]], float]
_STATISTICS: dict[str, Statistic] = {
    "Average": statistics.fmean,
    "Maximum": max,
    "Minimum": min,
    "SampleCount": len,
    "Sum": sum,
}


class MetricKey(NamedTuple):
    region: str
    namespace: str
    name: str
    dimensions: frozenset[tuple[str, str]]


def _stored_in(region: str) -> str:
    """A stack with no known region is taken to be where its alarms on global metrics work."""
    return ROUTE53_METRICS_REGION if is_unknown(region) else region


def key(region: str, namespace: str, name: str, dimensions: Mapping[str, str]) -> MetricKey:
    return MetricKey(_stored_in(region), namespace, name, frozenset(dimensions.items()))


def dimensions_of(metric: Mapping[str, Any]) -> dict[str, str]:
    return {entry["Name"]: entry["Value"] for entry in metric.get("Dimensions", [])}


def statistic(name: str) -> Statistic:
    if re.fullmatch(r"p\d+(\.\d+)?", name):
        share = float(name[1:]) / 100
        return lambda values: sorted(values)[max(math.ceil(share * len(values)) - 1, 0)]
    if name not in _STATISTICS:
        raise NotModelledError(f"the statistic {name} is not modelled")
    return _STATISTICS[name]


class Level(NamedTuple):
    """What a gauge reports each minute, until the next level."""

    since: float
    value: float | None  # None: it reports nothing
    is_age: bool = False  # the value is then the moment from which the age counts


class Point(NamedTuple):
    series: "MetricSeries"
    at: float
    value: float


class _Repetition(NamedTuple):
    start: float
    end: float
    interval: float
    is_growing: bool


class MetricSeries:
    """One metric: data points, or the levels of a gauge."""

    def __init__(self, notes: list[list[Point]], gaps: Sequence[Downtime] = ()) -> None:
        self._notes, self._gaps = notes, gaps
        self._repetition: _Repetition | None = None
        self.listeners: list[Callable[[], object]] = []
        self._times = array("d")
        self._values: list[float] = []
        # How many equal points each stands for, so that days of probes fit in little memory.
        self._copies = array("I")
        self._has_copies = False
        self._levels: list[Level] = []

    @property
    def is_gauge(self) -> bool:
        return bool(self._levels)

    def add(self, at: float, value: float) -> None:
        if self._gaps and any(gap.start <= at < gap.end for gap in self._gaps):
            return
        place = bisect.bisect(self._times, at)
        self._times.insert(place, at)
        self._values.insert(place, value)
        self._copies.insert(place, 1)
        for points in self._notes:
            points.append(Point(self, at, value))
        for listener in self.listeners:
            listener()

    def repeat(
        self, point: Point, interval: float, count: int, growth: float, copies: int = 1
    ) -> None:
        """Add a point again at even intervals, so many times each, if an alarm will read it."""
        if not self.listeners:
            return
        numbers = range(1, count + 1)
        times = [point.at + interval * n for n in numbers]
        values = [point.value + growth * n for n in numbers] if growth else [point.value] * count
        counts = [copies] * count
        self._has_copies |= copies > 1
        self._repetition = _Repetition(point.at, times[-1], interval, growth > 0)
        place = bisect.bisect(self._times, times[0])
        if place < len(self._times):
            times += self._times[place:]
            values += self._values[place:]
            counts += self._copies[place:]
            merged = sorted(zip(times, values, counts, strict=True))
            times, values, counts = map(list, zip(*merged, strict=True))
        self._times[place:], self._values[place:] = array("d", times), values
        self._copies[place:] = array("I", counts)
        for listener in self.listeners:  # An alarm may have gone to rest since the point was added.
            listener()

    def _repetition_at(self, at: float, window: float) -> _Repetition | None:
        """The repetition under way, if it has filled a window and so shows nothing new."""
        found = self._repetition
        if found and found.start + window + 3 * found.interval < at < found.end:
            return found
        return None

    def set(self, level: Level) -> None:
        """Begin a level, in place of any that was to come after it."""
        levels = self._levels
        if levels and levels[-1].since <= level.since and levels[-1][1:] == level[1:]:
            return
        del levels[bisect.bisect_left(levels, level.since, key=_since) :]
        if not levels or levels[-1][1:] != level[1:]:
            levels.append(level)
        for listener in self.listeners:
            listener()

    def points(self, now: float) -> list[tuple[float, float]]:
        sampled = [
            (minute, value)
            for minute in range(60, int(now) + 1 if self._levels else 0, 60)
            for value in self._samples(minute - 60, minute)
        ]
        moments = zip(self._times, self._values, self._copies, strict=True)
        return [(at, value) for at, value, copies in moments for _ in range(copies)] + sampled

    def values_since(self, start: float, now: float) -> list[float]:
        """Every data point from a moment on, and the last and so greatest report of each level."""
        values = self._between(bisect.bisect_left(self._times, start), len(self._times))
        ends = [level.since for level in self._levels[1:]] + [now]
        for level, end in zip(self._levels, ends, strict=False):
            if level.value is not None and end > max(start, level.since):
                values.append(end - level.value if level.is_age else level.value)
        return values

    def periods(self, aggregate: Statistic, period: int, count: int, at: float) -> list[Any]:
        """One value for each of the periods before a moment, oldest first. None is missing data."""
        start = at - count * period
        if not self._levels:
            found: list[Any] = [None] * count
            for number, first, last in self._runs(start, period, count):
                found[number] = aggregate(self._between(first, last))
            return found
        grouped = [
            self._samples(start + n * period, start + (n + 1) * period) for n in range(count)
        ]
        for number, first, last in self._runs(start, period, count):
            grouped[number] += self._between(first, last)
        return [aggregate(values) if values else None for values in grouped]

    def _between(self, first: int, last: int) -> list[float]:
        """The values of the data points in a slice of the times."""
        values = self._values[first:last]
        if self._has_copies:
            repeated = map(itertools.repeat, values, self._copies[first:last])
            return list(itertools.chain.from_iterable(repeated))
        return values

    def _runs(self, start: float, period: int, count: int) -> Iterator[tuple[int, int, int]]:
        """Each period that has data points, with their slice. Empty periods cost nothing."""
        times = self._times
        first = bisect.bisect_left(times, start)
        while first < len(times):
            number = int((times[first] - start) // period)
            if number >= count:
                return
            last = bisect.bisect_left(times, start + (number + 1) * period, first + 1)
            yield number, first, last
            first = last

    def _samples(self, start: float, end: float) -> list[float]:
        """A gauge's reports, at each whole minute after the start and up to the end."""
        samples: list[float] = []
        minute = int(start // 60 + 1) * 60
        place = bisect.bisect(self._levels, float(minute), key=_since)
        while minute <= end:
            until = self._levels[place].since if place < len(self._levels) else math.inf
            minutes = range(minute, math.ceil(min(until, end + 1)), 60)
            _, value, is_age = self._levels[place - 1] if place else Level(0, None)
            reported: Sequence[int] = minutes
            for gap in self._gaps:
                reported = [at for at in reported if not gap.start < at <= gap.end]
            if value is not None and is_age:
                samples += [sampled_at - value for sampled_at in reported]
            elif value is not None:
                samples += [value] * len(reported)
            minute, place = minute + 60 * len(minutes), place + 1
        return samples

    def changes(self, period: int, count: int, at: float) -> Iterator[float]:
        """Moments at which `periods` may change, if nothing is added and no age is growing.

        They come in no order, and the next change is among them.
        """
        times, levels, oldest = self._times, self._levels, at - count * period
        if levels and levels[-1].since > oldest:
            yield max(levels[bisect.bisect(levels, oldest, key=_since)].since - 1, at)
        for gap in self._gaps if levels else ():
            yield from (max(edge - 1, at) for edge in gap if edge > oldest)
        if repetition := self._repetition_at(at, count * period):
            yield repetition.end
        elif times and times[-1] >= oldest:
            # The first point of a period is the next to cross an edge, as is the first to come.
            if times[-1] >= at:
                yield times[bisect.bisect_left(times, at)]
            for number, first, _ in self._runs(oldest, period, count):
                yield at + times[first] - (oldest + number * period)

    def is_growing(self, at: float) -> bool:
        if repetition := self._repetition_at(at, 0):
            return repetition.is_growing
        return bool(self._levels) and self._levels[-1].is_age


def _since(level: Level) -> float:
    return level.since


def _embedded_values(record: Any) -> Iterator[tuple[str, dict[str, str], str, float]]:
    """The namespace, dimensions, name and value of each point. A malformed record raises."""
    int(record["_aws"]["Timestamp"])
    for group in record["_aws"]["CloudWatchMetrics"]:
        for names, metric in itertools.product(group["Dimensions"] or [[]], group["Metrics"]):
            dimensions = {name: str(record[name]) for name in names}
            for value in as_list(record[metric["Name"]]):
                yield group["Namespace"], dimensions, metric["Name"], float(value)


class Metrics:
    def __init__(self, clock: SimulationClock) -> None:
        self._clock = clock
        self._series: dict[MetricKey, MetricSeries] = {}
        self._notes: list[list[Point]] = []
        self._gaps: defaultdict[str, list[Downtime]] = defaultdict(list)
        self.on_first_use: list[Callable[[MetricKey], object]] = []
        self.watched: set[str] = set()  # the names that alarms read

    def series(self, metric: MetricKey) -> MetricSeries:
        series = self._series.get(metric)
        if series is None:
            series = self._series[metric] = MetricSeries(self._notes, self._gaps[metric.region])
            for listener in self.on_first_use:
                listener(metric)
        return series

    def leave_gap(self, region: str, downtime: Downtime) -> None:
        """Keep none of a region's data from this time."""
        self._gaps[_stored_in(region)].append(downtime)
        for metric, series in self.items():
            if metric.region == _stored_in(region):
                for listener in series.listeners:
                    listener()

    def items(self) -> list[tuple[MetricKey, MetricSeries]]:
        """Every metric that has been published or read."""
        return list(self._series.items())

    @contextmanager
    def noting(self, points: list[Point]) -> Iterator[None]:
        """Collect the points that are added meanwhile."""
        self._notes.append(points)
        try:
            yield
        finally:
            self._notes.pop()

    def put(
        self, region: str, namespace: str, dimensions: Mapping[str, str], /, **values: float
    ) -> None:
        region, pairs = _stored_in(region), frozenset(dimensions.items())
        for name, value in values.items():
            self.series(MetricKey(region, namespace, name, pairs)).add(self._clock.now, value)

    def gauge(
        self,
        region: str,
        namespace: str,
        dimensions: Mapping[str, str],
        since: float,
        /,
        **values: float | None,
    ) -> None:
        """Report these values each minute from a moment on. None stops a metric."""
        for name, value in values.items():
            self.series(key(region, namespace, name, dimensions)).set(Level(since, value))

    def put_embedded(self, region: str, line: str) -> list[str]:
        """Publish a log line in the embedded metric format, and name what it held."""
        try:
            found = list(_embedded_values(json.loads(line)))
        except (ValueError, KeyError, TypeError):
            return []  # CloudWatch keeps it as a plain log line
        for namespace, dimensions, name, value in found:
            self.put(region, namespace, dimensions, **{name: value})
        return sorted({name for _, _, name, _ in found})

    def points(self, name: str, /, **dimensions: str) -> list[tuple[float, float]]:
        """Every (time, value) of the metric with this name and exactly these dimensions."""
        wanted = (name, frozenset(dimensions.items()))
        found = (series for metric, series in self._series.items() if metric[2:] == wanted)
        return sorted(point for series in found for point in series.points(self._clock.now))
