"""Takes down each part, host, zone and region in turn, as `down` would."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from seawall.drill.app_drill import AppDrill
from seawall.drill.down.report import fill_in_down
from seawall.drill.down.subject import Subject, every_subject
from seawall.drill.findings import Collector
from seawall.drill.parts import outside_part, part_of
from seawall.drill.report import DrillReport
from seawall.drill.results import Part
from seawall.drill.run import conclude
from seawall.model.app import Resource
from seawall.services.placement.places import Place, impacts_of


class WhatIf(NamedTuple):
    parts: tuple[Part, ...]
    """The resource, or each address that goes by the subject's name. Empty for a place."""
    parts_in_place: tuple[Part, ...]
    """The resources that a zone or a region takes, wholly or in part."""
    report: DrillReport
    """As with `down`, but with only the entry points that the fault touches."""


def what_ifs(
    drills: Sequence[AppDrill], progress: Callable[[int, int], object] | None = None
) -> Iterator[WhatIf]:
    if not drills:
        return
    settings = drills[0].settings
    subjects = every_subject([drill.app for drill in drills])
    for done, subject in enumerate(subjects, 1):
        report = DrillReport(outage_seconds=settings.outage)
        collector = Collector(settings.selection)
        fill_in_down(drills, subject, report, collector, only_touched=True)
        conclude(drills, report, collector)
        yield WhatIf(tuple(dict.fromkeys(_parts_of(subject))), tuple(_parts_in(subject)), report)
        if progress:
            progress(done, len(subjects))


def _parts_of(subject: Subject) -> Iterator[Part]:
    for app, down in subject.in_apps.items():
        if isinstance(down, Resource):
            yield part_of(down)
        elif not isinstance(down, Place):
            yield outside_part(down, app)


def _parts_in(subject: Subject) -> Iterator[Part]:
    for app, down in subject.in_apps.items():
        if isinstance(down, Place):
            yield from map(part_of, impacts_of(app, down))
