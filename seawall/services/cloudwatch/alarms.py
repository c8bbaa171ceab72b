"""What each alarm watches, and what it sets off."""

from enum import StrEnum
from typing import NamedTuple

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import ALARM, COMPOSITE_ALARM
from seawall.model.values import Value, as_list, as_number, as_text, dig, service_of
from seawall.services.core.resource_type import type_of

LOG_ALARM = "AWS::CloudWatch::LogAlarm"
ALARM_TYPES = (ALARM, COMPOSITE_ALARM, LOG_ALARM)
# The property that lists what an alarm does on entering each state.
ACTIONS = {
    "ALARM": "AlarmActions",
    "OK": "OKActions",
    "INSUFFICIENT_DATA": "InsufficientDataActions",
}


class AlarmKind(StrEnum):
    METRIC = "metric"
    MATH = "metric math"
    ANOMALY = "anomaly detection"
    QUERY = "Metrics Insights"
    PROMQL = "PromQL"
    LOG = "log"
    COMPOSITE = "composite"


class Metric(NamedTuple):
    """A metric as one alarm reads it."""

    alarm: Resource
    namespace: str
    name: str
    dimensions: dict[str, str]
    statistic: str
    unit: str
    period: float | None
    id: str = ""
    """What metric math calls it. Empty in an alarm on one metric."""
    account: str = ""
    """Empty for the alarm's own."""

    def path_to(self, field: str) -> str:
        """The dotted path in the alarm of its Namespace, MetricName, Dimensions or Statistic."""
        if not self.id:
            return field
        index = [dig(query, "Id") for query in self.alarm.items("Metrics")].index(self.id)
        rest = "Stat" if field == "Statistic" else f"Metric.{field}"
        return f"Metrics.{index}.MetricStat.{rest}"


def kind_of(alarm: Resource) -> AlarmKind:
    if alarm.type != ALARM:
        return AlarmKind.LOG if alarm.type == LOG_ALARM else AlarmKind.COMPOSITE
    if alarm.get("EvaluationCriteria"):
        return AlarmKind.PROMQL
    if alarm.get("ThresholdMetricId"):
        return AlarmKind.ANOMALY
    if any(text.lstrip().upper().startswith("SELECT") for text in expressions_of(alarm)):
        return AlarmKind.QUERY
    return AlarmKind.MATH if alarm.get("Metrics") else AlarmKind.METRIC


def expressions_of(alarm: Resource) -> list[str]:
    return list(filter(None, (as_text(dig(one, "Expression")) for one in alarm.items("Metrics"))))


@derived
def metrics(app: App) -> list[Metric]:
    """The metrics of every alarm."""
    return [metric for alarm in app.of_type(ALARM) for metric in metrics_of(alarm)]


@derived
def metrics_of(alarm: Resource) -> list[Metric]:
    """An alarm's one metric, or those under its metric math or anomaly detection."""
    found = [
        _metric(alarm, query)
        for query in alarm.items("Metrics")
        if dig(query, "MetricStat", "Metric", "MetricName")
    ]
    if not alarm.get("MetricName"):
        return found
    only = Metric(
        alarm,
        alarm.text("Namespace"),
        alarm.text("MetricName"),
        _dimensions(alarm.get("Dimensions")),
        alarm.text("Statistic") or alarm.text("ExtendedStatistic"),
        alarm.text("Unit"),
        alarm.number("Period"),
    )
    return [only, *found]


def _metric(alarm: Resource, query: Value) -> Metric:
    stat = dig(query, "MetricStat")
    return Metric(
        alarm,
        as_text(dig(stat, "Metric", "Namespace")),
        as_text(dig(stat, "Metric", "MetricName")),
        _dimensions(dig(stat, "Metric", "Dimensions")),
        as_text(dig(stat, "Stat")),
        as_text(dig(stat, "Unit")),
        as_number(dig(stat, "Period")),
        as_text(dig(query, "Id")),
        as_text(dig(query, "AccountId")),
    )


def _dimensions(written: Value) -> dict[str, str]:
    return {as_text(dig(one, "Name")): as_text(dig(one, "Value")) for one in as_list(written)}


@derived
def watching(app: App, namespace: str, dimension: str, kind: str) -> dict[Resource, list[Metric]]:
    """For each resource of a type, its metrics on alarms that do more than scale."""
    return group(
        (app.find(metric.dimensions.get(dimension), metric.alarm, kind), metric)
        for metric in _by_namespace(app).get(namespace, ())
    )


def metrics_on(resource: Resource) -> list[Metric]:
    """The metrics of one resource that alarms read, on alarms that do more than scale."""
    found: list[Metric] = []
    for published in type_of(resource).metrics:
        for dimension in published.dimensions:
            watched = watching(resource.stack.app, published.namespace, dimension, resource.type)
            found += watched.get(resource, ())
    return found


@derived
def _by_namespace(app: App) -> dict[str, list[Metric]]:
    return group((one.namespace, one) for one in metrics(app) if not only_scales(one.alarm))


def actions_of(alarm: Resource) -> list[str]:
    return [as_text(action) for name in ACTIONS.values() for action in alarm.items(name) if action]


def only_scales(alarm: Resource) -> bool:
    """Whether the alarm is there to drive capacity, and not to tell anyone."""
    actions = actions_of(alarm)
    return bool(actions) and all(map(drives_capacity, actions))


def drives_capacity(action: str) -> bool:
    return service_of(action) in ("autoscaling", "automate", "ec2", "swf")
