"""Which alarms a trial raised, and whom they told."""

from seawall.drill.results import Notice
from seawall.model.app import Resource
from seawall.model.values import is_unknown, service_of
from seawall.services.cloudwatch.audience import is_unread_queue
from seawall.simulation.names import outside_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.cloudwatch.alarms import Alarms
from seawall.simulation.work import Notification


def raised_alarms(simulation: Simulation, since: float) -> list[Resource]:
    """The alarms that have gone off, whether or not they told anyone."""
    raised: dict[Resource, None] = {}
    for change in simulation.simulator(Alarms).history:
        if change.state == "ALARM" and change.at >= since:
            raised[change.alarm] = None
    return list(raised)


def first_notices(simulation: Simulation, since: float, alarms: list[Resource]) -> list[Notice]:
    """The first notice to each subscriber, from each of these alarms and from failed work."""
    alarm_ids = {alarm.arn: alarm.id for alarm in alarms}
    first: dict[tuple[str | None, str], Notice] = {}
    for alert in simulation.alerts:
        alarm_id = alarm_ids.get(alert.alarm.get("AlarmArn", ""))
        is_failed_work = not alert.alarm
        is_raised = alarm_id and alert.alarm["NewStateValue"] == "ALARM"
        is_news = alert.at >= since and (is_failed_work or is_raised)
        if is_news and not _unread_queue(simulation, alert):
            notice = Notice(alert.at - since, alarm_id, _subscriber(simulation, alert))
            first.setdefault((alarm_id, alert.endpoint), notice)
    return list(first.values())


def _subscriber(simulation: Simulation, alert: Notification) -> str:
    """Its name as a part of the system has it, unless it is an ARN that the templates spell out."""
    name, app = alert.subscriber, simulation.app
    if resource := simulation.resources.by_arn(name):
        return str(resource)
    if service_of(name) and is_unknown(name):
        name = outside_name(name, app)
    return app.shown(name)


def unread_queues(simulation: Simulation, alarm: Resource) -> list[Resource]:
    """The queues in which an alarm's notices ended, with nothing in the templates to read them."""
    alerts = (alert for alert in simulation.alerts if alert.alarm.get("AlarmArn") == alarm.arn)
    return list(filter(None, (_unread_queue(simulation, alert) for alert in alerts)))


def _unread_queue(simulation: Simulation, alert: Notification) -> Resource | None:
    queue = simulation.resources.by_arn(alert.endpoint)
    return queue if queue and is_unread_queue(queue) else None
