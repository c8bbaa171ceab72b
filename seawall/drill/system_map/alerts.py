"""Puts on a map each alarm, what it watches and whom it tells."""

from collections.abc import Iterable, Iterator

from seawall.drill.app_drill import AppDrill
from seawall.drill.parts import part_at, part_of, target_of
from seawall.drill.results import Part
from seawall.drill.system_map.graph import Alarm, LinkKind, Role, SystemMap
from seawall.model.app import App, Resource, group
from seawall.model.identity import MAPPING, QUEUE, TOPIC
from seawall.services.cloudwatch.alarms import metrics_of
from seawall.services.cloudwatch.audience import (
    is_heard,
    notifying_actions,
    recipients,
    subscribers,
    unread_ends,
)
from seawall.services.cloudwatch.monitors import alerting_alarms
from seawall.services.cloudwatch.own_metrics import alarms_on_logs, published_by
from seawall.services.cloudwatch.subjects import subjects_of
from seawall.services.core.delivery import declared_by
from seawall.services.workloads import workloads


def add_alerts(system_map: SystemMap, drill: AppDrill) -> None:
    app = drill.app
    by_own_metric = group(_own_metric_alarms(app))
    for alarm in filter(drill.covers, alerting_alarms(app)):
        watched = (*_subjects(alarm), *by_own_metric.get(alarm, ()))
        watches = dict.fromkeys(_add_watched(system_map, watched))
        sends_to = dict.fromkeys(_add_audience(system_map, alarm))
        heard = is_heard(alarm)
        if heard and unread_ends(alarm):
            heard = None
        system_map.alarms.append(Alarm(part_of(alarm), tuple(watches), tuple(sends_to), heard))
    # Failed work that is sent to a topic tells its subscribers too.
    for topic in app.of_type(TOPIC):
        if system_map.roles.get(part_of(topic)) is Role.FAILED_WORK:
            _add_topic(system_map, topic)


def _subjects(alarm: Resource) -> Iterator[Resource]:
    for metric in metrics_of(alarm):
        yield from subjects_of(metric.namespace, metric.dimensions, alarm)


def _add_watched(system_map: SystemMap, resources: Iterable[Resource]) -> Iterator[Part]:
    """Yield the parts that are drawn for resources. A mapping's function stands for the mapping."""
    for resource in resources:
        parts = [part_of(resource)]
        if resource.type == QUEUE:  # Such as a DLQ that only code sends to.
            system_map.parts.setdefault(system_map.drawn_as(part_of(resource)))
        if resource.type == MAPPING:
            parts += map(target_of, declared_by(resource)[:1])
        yield from (part for part in map(system_map.drawn_as, parts) if part in system_map.parts)


def _own_metric_alarms(app: App) -> Iterator[tuple[Resource, Resource]]:
    """Each alarm on what a workload logs or publishes, with that workload."""
    for workload in workloads(app):
        yield from ((alarm, workload) for alarm, _ in alarms_on_logs(workload))
        yield from ((metric.alarm, workload) for metric in published_by(workload))


def _add_audience(system_map: SystemMap, alarm: Resource) -> Iterator[Part]:
    """Add the topics and recipients of an alarm, and yield those that it reaches first."""
    app = alarm.stack.app
    # A topic with no subscriber leads to no recipient, and is drawn all the same.
    topics = [app.find(action, alarm, TOPIC) for action in notifying_actions(alarm)]
    for recipient in recipients(alarm):
        if recipient.via and recipient.via[-1].type == TOPIC:
            topics.append(recipient.via[-1])
        else:
            yield _add_recipient(system_map, part_at(recipient.endpoint, alarm))
    for topic in dict.fromkeys(filter(None, topics)):
        _add_topic(system_map, topic)
        yield part_of(topic)


def _add_topic(system_map: SystemMap, topic: Resource) -> None:
    system_map.parts.setdefault(part_of(topic))
    for subscription in subscribers(topic):
        recipient = _add_recipient(system_map, target_of(subscription))
        if (part_of(topic), recipient, LinkKind.DELIVERY) not in system_map.links:
            system_map.link(part_of(topic), recipient, LinkKind.NOTICE)


def _add_recipient(system_map: SystemMap, recipient: Part) -> Part:
    recipient = system_map.drawn_as(recipient)
    system_map.parts.setdefault(recipient)
    if not recipient.type or recipient.type.startswith("AWS::Chatbot::"):
        system_map.roles[recipient] = Role.RECIPIENT
    return recipient
