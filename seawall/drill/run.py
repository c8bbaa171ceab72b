"""From paths to a drill's report."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from seawall.audit.runner import begin
from seawall.audit.selection import Selection
from seawall.drill import false_pages, releases, state, weaknesses
from seawall.drill.app_drill import AppDrill
from seawall.drill.cut_off import cut_off_entry_points
from seawall.drill.findings import Collector
from seawall.drill.left_out import left_out
from seawall.drill.parts import source_of, target_of, via
from seawall.drill.report import DrillReport
from seawall.drill.results import DrilledDelivery, Result
from seawall.drill.settings import (
    Settings,
    check_arguments,
    durations_in,
    name_in,
    rates_in,
    seconds_in,
)
from seawall.drill.silence import gather_missing_alarms
from seawall.drill.standing import by_harm
from seawall.model.errors import too_deep
from seawall.model.loaders import Inputs, load
from seawall.model.no_echo import hide_secrets
from seawall.services.core.delivery import Delivery
from seawall.services.stores import stores


class Drilled(NamedTuple):
    report: DrillReport
    apps: list[AppDrill]
    """The drill of each app, from which a map is drawn and more faults can be played."""


def drill(
    paths: Iterable[str | Path],
    *,
    outage: float | str = "30m",
    told_within: float | str = "2h",
    down: str | None = None,
    rate: Mapping[str, float | str] | None = None,
    duration: Mapping[str, float | str] | None = None,
    region: str | None = None,
    parameters: Mapping[str, str] | None = None,
    exclude: Iterable[str] = (),
    exclude_rules: Iterable[str] = (),
    against: Iterable[str | Path] = (),
    progress: Callable[[int, int], object] | None = None,
) -> DrillReport:
    """Put every delivery of work through an outage and a poison message, in virtual time.

    Input that cannot be read is listed in the report's `problems`, and the rest is drilled.

    Args:
        paths: Templates in JSON or YAML, folders to search, and `cdk.out` folders.
        outage: How long each target is down, from a second to 15 days. Give seconds, or text
            such as "1h30m".
        told_within: How soon someone has to be told of work that is held, refused or still
            waiting. It takes the same forms as `outage`.
        down: One thing to break for everyone at once: a resource, an outside host, `zone:NAME` or
            `region:NAME`. The report then has one result for each entry point, and only the
            findings that those show.
        rate: How many pieces of work come each second, by the name of an entry point, of one route
            such as "POST /orders", or of a queue or a stream on the way. Each outage that they
            reach then has its `backlog` and `drained_after_seconds`.
        duration: How long one invocation takes, by the name of a function or a worker. Give
            seconds, or text such as "200ms". By default it is taken to be a second.
        region: The region of stacks that do not state their own. By default it is one that the
            templates name, or else unknown.
        parameters: Values for parameters, imports and SSM parameters. By default a parameter has
            its default, and a placeholder stands in for whatever has none.
        exclude: Glob patterns for files and folders to leave out, as in the audit.
        exclude_rules: The ids of rules to leave out.
        against: The paths of the same system before a change. With these, the report has only
            the findings that are new or worse, and its `changes`.
        progress: Called after each delivery with how many are done, and how many are expected.

    Raises:
        ValueError: If an argument has the wrong form, or a name in `down`, `rate` or `duration`
            does not mean exactly one thing.

    Example:
        report = drill(["cdk.out"], outage="2h", parameters={"Stage": "prod"})
        assert not report.fails
    """
    parameters = parameters or {}
    check_arguments({"paths": paths, "against": against}, region, parameters)
    selection = Selection.without(exclude, exclude_rules)
    times = seconds_in("outage", outage), seconds_in("told_within", told_within)

    subject = name_in("down", down)
    load_by_name = rates_in("rate", rate), durations_in("duration", duration)
    later, earlier = list(paths), list(against)

    def report_at(where: list[str | Path], other_side: list[str | Path]) -> DrillReport:
        not_searched = selection.apart_from(other_side, where)
        inputs = load(where, region=region, parameters=parameters, exclude=not_searched)
        public = hide_secrets(inputs.groups, parameters)
        settings = Settings(*times, public, selection, subject, where is earlier, *load_by_name)
        return report_on(inputs, settings, progress)

    report = report_at(later, earlier)
    if not earlier:
        return report
    from seawall.drill.comparison import compared

    return compared(report_at(earlier, later), report, selection)


def report_on(
    inputs: Inputs, settings: Settings, progress: Callable[[int, int], object] | None = None
) -> DrillReport:
    """Audit and drill templates that are already loaded."""
    return drill_inputs(inputs, settings, progress).report


def drill_inputs(
    inputs: Inputs, settings: Settings, progress: Callable[[int, int], object] | None = None
) -> Drilled:
    report = DrillReport(outage_seconds=settings.outage, not_drilled=inputs.passed_over)
    begin(report, inputs, settings.selection)
    report.left_out.update(inputs.other_files)
    collector = Collector(settings.selection)
    drills: list[AppDrill] = []
    done = 0
    for number, sources in enumerate(inputs.groups, 1):
        try:
            drill = AppDrill(sources, settings)
            expected = done + len(drill.deliveries) + len(inputs.groups) - number
            for delivery in drill.deliveries:
                drill.results(delivery)
                done += 1
                if progress:
                    progress(done, expected)
            drills.append(drill)
        except RecursionError:
            report.problems.append(too_deep(sources[0].template.path))
    if drills and (settings.rates or settings.durations):
        from seawall.drill.load.report import put_under_load

        put_under_load(drills, settings, report, collector)
    for drill in list(drills):
        try:
            if not settings.down:
                _add_results(drill, report, collector)
            report.calls += weaknesses.calls_in(drill)
        except RecursionError:
            report.problems.append(too_deep(drill.deployment.sources[0].template.path))
            drills.remove(drill)
    if settings.down and drills:
        from seawall.drill.down.report import take_down

        take_down(drills, settings, report, collector)
    for drill in drills:
        report.assumptions += drill.deployment.assumptions if drill.deliveries else ()
        report.assumptions += drill.drills.assumptions()
        report.left_out.update(left_out(drill.app, drill.deliveries))
    conclude(drills, report, collector)
    return Drilled(report, drills)


def conclude(drills: Sequence[AppDrill], report: DrillReport, collector: Collector) -> None:
    """Give a report the findings that its results show, and put the worst results first."""
    gather_missing_alarms([drill.app for drill in drills], report.results)
    collector.add((), report.deliveries)
    collector.fill_in(report)
    report.assumptions = list(dict.fromkeys(report.assumptions))
    report.deliveries.sort(key=_worst_first)


def _add_results(drill: AppDrill, report: DrillReport, collector: Collector) -> None:
    """Add what the plain drill shows of one app."""
    app = drill.app
    rows = [_drilled(delivery, drill.results(delivery)) for delivery in drill.deliveries]
    pairs = Counter((row.source, row.target) for row in rows)
    for row in rows:
        if pairs[row.source, row.target] == 1:
            row.via = ""
    report.deliveries += rows
    report.zones += weaknesses.zones_tried(app)
    report.stores += map(weaknesses.loss_of, filter(drill.covers, stores(app)))
    report.releases += releases.played(drill)
    report.assumptions += false_pages.assumptions(drill)
    collector.add(drill.audited, ())
    collector.add_weaknesses(cut_off_entry_points(app))
    collector.add_weaknesses(weaknesses.single_points(drill))
    collector.add_weaknesses(weaknesses.unprotected_databases(app))
    collector.add_weaknesses(state.weaknesses(drill))
    collector.add_weaknesses(false_pages.weaknesses(drill))


def _worst_first(row: DrilledDelivery) -> tuple[object, ...]:
    return min(map(by_harm, row.results)), not row.worst.path, row.source, row.target


def _drilled(delivery: Delivery, results: list[Result]) -> DrilledDelivery:
    origin, source, target = delivery.owner.origin, source_of(delivery), target_of(delivery)
    return DrilledDelivery(
        source, target, delivery.kind, origin.file, origin.line, delivery, results, via(delivery)
    )
