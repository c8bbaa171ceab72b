"""Who is told that a region is down. Its own alarms are down with it."""

from collections.abc import Iterable
from dataclasses import replace

from seawall.audit.engine import Verdict
from seawall.audit.rules.base import unknown, warning
from seawall.audit.rules.drilled import REGION_TELLS_NOBODY, RUN_NOT_REPEATED
from seawall.drill.app_drill import AppDrill
from seawall.drill.results import Outcome, Result
from seawall.drill.silence import SILENCE_RULES
from seawall.drill.timeline_edits import without
from seawall.drill.trial import Outage
from seawall.model.app import App, Resource
from seawall.services.cloudwatch.alarms import metrics
from seawall.services.cloudwatch.audience import is_heard
from seawall.services.cloudwatch.monitors import outside_monitor
from seawall.services.core.causes import listed
from seawall.services.core.delivery import Delivery
from seawall.services.placement.places import Place, impacts_of
from seawall.services.schedules import next_run_after
from seawall.simulation.simulator import published_metrics


def refused_by_region(
    drill: AppDrill, region: Place, entry: Delivery, failovers: Iterable[Result]
) -> Result:
    """The result of every entry point in a lost region, since one page serves for them all.

    Args:
        drill: The app's plain drill.
        region: The one that is down.
        entry: Any of those entry points.
        failovers: The results of the names whose traffic goes on, which alarms may notice.
    """
    outage = Outage(frozenset(), 0, drill.settings.outage, region=region)
    result = drill.drills.notices_under(outage, entry)
    told = [other for other in (result, *failovers) if other.notices]
    if told:
        first = min(told, key=lambda other: other.notices[0].after_seconds)
        result.alarms, result.notices = first.alarms, first.notices
        result.timeline = without(first.timeline, "sent", "end")
    if result.is_bad or result.is_unknown:
        result.causes = [_why_silent(drill.app, region, entry.source or entry.owner)]
    return result


def without_lost_alarms(causes: list[Verdict], region: Place, delivery: Delivery) -> list[Verdict]:
    """No alarm in a lost region can tell anyone, so a cause that is about one gives way."""
    app = delivery.owner.stack.app
    lost = impacts_of(app, region)
    kept = []
    for cause in causes:
        if cause.rule not in SILENCE_RULES or cause.violation.resource not in lost:
            kept.append(cause)
    if causes and not kept:
        return [_why_silent(app, region, delivery.source or delivery.owner)]
    return kept


def as_missed_run(refused: Result, schedule: Delivery) -> Result:
    """The result of a schedule in a lost region."""
    result = replace(refused, outcome=Outcome.LOST, next_run_seconds=next_run_after(schedule))
    if result.is_bad and result.notices and not result.causes:
        message = "A run that falls in an outage of its region will not be made up for."
        fault = warning(schedule.owner, message, "region", "repeat-missed-runs")
        result.causes = [Verdict(RUN_NOT_REPEATED, fault)]
    return result


def _why_silent(app: App, region: Place, place: Resource) -> Verdict:
    lost = impacts_of(app, region)
    unplayed = []
    for metric in metrics(app):
        alarm, is_played = metric.alarm, (metric.namespace, metric.name) in published_metrics()
        if alarm not in lost and not is_played and is_heard(alarm) is not False:
            unplayed.append(alarm)
    if unplayed:
        message = (
            "Cannot tell whether anyone is told that its region is down: the drill does not work "
            f"out the metrics of {listed(unplayed)}, outside that region."
        )
        return Verdict(REGION_TELLS_NOBODY, unknown(place, message, fix="try-the-alarm"))
    if monitor := outside_monitor(app):
        message = f"Cannot tell whether {monitor.name} tells anyone that the region is down."
        return Verdict(REGION_TELLS_NOBODY, unknown(monitor.evidence, message))
    message = "If its region fails, no alarm in another region will tell a person."
    return Verdict(REGION_TELLS_NOBODY, warning(place, message))
