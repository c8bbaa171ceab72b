"""Fills in the report of a drill with one thing down."""

from collections.abc import Iterator, Sequence

from seawall.audit.engine import Verdict
from seawall.audit.rules import drilled
from seawall.audit.rules.base import unknown
from seawall.drill.app_drill import AppDrill
from seawall.drill.down.rows import DownDrill
from seawall.drill.down.subject import NoSuchSubjectError, Subject, subject_named
from seawall.drill.findings import Collector, Weakness
from seawall.drill.report import DrillReport
from seawall.drill.results import Result
from seawall.drill.settings import Settings
from seawall.drill.weaknesses import impacts_in, loss_of, single_points
from seawall.model.app import Resource
from seawall.model.values import is_unknown
from seawall.services.core.causes import listed
from seawall.services.flows.bystanders import able_to_use
from seawall.services.flows.faults import is_depended_on
from seawall.services.placement.places import Place, impacts_of
from seawall.services.stores import is_store

_CODE_FAILS = (
    "Code is taken to make each of its calls for every piece of work, and to fail when one does. "
    "A call that nothing in the templates shows is missed."
)


def take_down(
    drills: Sequence[AppDrill], settings: Settings, report: DrillReport, collector: Collector
) -> None:
    try:
        subject = subject_named([drill.app for drill in drills], settings.down)
    except NoSuchSubjectError:
        if not settings.is_before_change:
            raise
        subject = Subject(settings.down, {})
    fill_in_down(drills, subject, report, collector)


def fill_in_down(
    drills: Sequence[AppDrill],
    subject: Subject,
    report: DrillReport,
    collector: Collector,
    *,
    only_touched: bool = False,
) -> None:
    """Add a row for each entry point, or only for those that the fault touches."""
    report.down = subject.name
    report.assumptions.append(_CODE_FAILS)
    for drill in drills:
        app, down = drill.app, subject.in_apps.get(drill.app)
        # Another app may know a resource by its name, or by a parameter.
        down_drill = DownDrill(drill, down or subject.resource)
        report.deliveries += down_drill.touched_rows() if only_touched else down_drill.rows()
        if isinstance(down, Place):
            report.assumptions += _about_place(down, subject)
            if down.zone:
                report.impacts += impacts_in(app, down)
                collector.add_weaknesses(_single_points_in(drill, down))
        elif isinstance(down, Resource):
            report.stores += [loss_of(down)] if is_store(down) else []
            collector.add(_doubts_about(down), ())
    _report_region_once(report.results)


def _about_place(place: Place, subject: Subject) -> Iterator[str]:
    if is_unknown(place.region):
        yield f"{subject.name} is taken to apply to the stacks that state no region."


def _single_points_in(drill: AppDrill, zone: Place) -> Iterator[Weakness]:
    impacts = impacts_of(drill.app, zone)
    for weakness in single_points(drill):
        impact = impacts.get(weakness.part) if weakness.part else None
        if impact and impact.stays_down:
            yield weakness


def _doubts_about(resource: Resource) -> Iterator[Verdict]:
    """What "not affected" does not show: the calls that were not inferred."""
    if others := able_to_use(resource):
        message = (
            f"Cannot tell whether it is used by {listed(others)}: a grant or the network allows "
            "that, and nothing shows a call."
        )
    elif not is_depended_on(resource.stack.app, resource):
        message = "No entry point's work is known to reach it, so the drill shows nothing of it."
    else:
        return
    yield Verdict(
        drilled.NOT_PLAYED, unknown(resource, message, "state-the-call", "state-the-call")
    )


def _report_region_once(results: list[Result]) -> None:
    """One alarm in another region serves every app in this one."""
    first: dict[object, Verdict] = {}
    for result in results:
        for number, cause in enumerate(result.causes):
            if cause.rule == drilled.REGION_TELLS_NOBODY:
                result.causes[number] = first.setdefault(cause.violation.severity, cause)
