"""What the panel beside the map shows for each part, zone, region and delivery."""

from collections.abc import Iterator
from typing import NamedTuple

from seawall.audit.findings import Finding
from seawall.cli.drill import releases, system_words, wording
from seawall.cli.drill.page import overview
from seawall.cli.drill.page.drawing import caption_of
from seawall.cli.drill.page.highlights import Highlight, Highlights
from seawall.cli.drill.page.index import Index
from seawall.cli.drill.page.stories import Stories, Story
from seawall.drill import DrilledDelivery, Part
from seawall.drill.system_map.graph import Alarm, LinkKind
from seawall.drill.what_if import WhatIf
from seawall.durations import duration
from seawall.model.app import group
from seawall.text import plural

_LINK_HEADINGS = {
    LinkKind.DELIVERY: ("Work comes from", "Work goes to"),
    LinkKind.INFERRED_CALL: ("Inferred to be called by", "Inferred to call"),
    LinkKind.FAILURE: ("Takes the failed work of", "Failed work goes to"),
    LinkKind.NOTICE: ("Is notified by", "Notifies"),
}


class Line(NamedTuple):
    """A sentence, or a link with a note after it."""

    text: str
    anchor: str = ""
    note: str = ""
    tone: str = ""


class Section(NamedTuple):
    heading: str
    lines: tuple[Line, ...] = ()
    stories: tuple[Story, ...] = ()
    is_minor: bool = False


class Panel(NamedTuple):
    anchor: str
    title: str
    about: str
    sections: tuple[Section, ...]
    chosen: tuple[str, ...]
    """The anchors of the parts that it is about."""
    lit: Highlight


def panels_of(index: Index) -> tuple[Panel, ...]:
    panels = _Panels(index)
    return (
        *(panels.of_place(key, what_if) for key, what_if in index.places.items()),
        *(panels.of_part(part) for part in index.parts),
        *(panels.of_delivery(key, row) for key, row in index.deliveries.items()),
    )


class _Panels:
    def __init__(self, index: Index) -> None:
        self._index, self._stories = index, Stories(index)
        self._highlights = Highlights(index)
        self._neighbours = group(_neighbours(index))
        self._rows = group((index.ends(row)[1], key) for key, row in index.deliveries.items())
        self._releases = group((release.part, release) for release in index.report.releases)
        # A result keeps the finding of an excluded rule, which the page does not list.
        listed = (*index.report.findings, *index.report.unchanged, *index.report.baselined)
        self._open_findings = {index.anchors.of_finding(found): found for found in listed}
        self._evidence = {
            (call.caller, index.map.drawn_as(call.target)): call.evidence
            for call in index.report.calls
        }

    def of_place(self, key: str, what_if: WhatIf) -> Panel:
        down = tuple(map(self._index.anchor, what_if.parts_in_place))
        sections = tuple(self._outage(what_if))
        about = "Availability Zone" if what_if.report.down.startswith("zone:") else "Region"
        lit = self._highlights.of(what_if.report.deliveries)
        return Panel(key, what_if.report.down, about, sections, down, lit)

    def of_part(self, part: Part) -> Panel:
        index, key = self._index, self._index.anchor(part)
        what_if = index.what_ifs.get(key)
        sections = list(self._outage(what_if)) if what_if else []
        neighbours = self._neighbours.get(part, [])
        if what_if and what_if.report.deliveries:
            lit = self._highlights.of(what_if.report.deliveries)
        else:
            lit = self._highlights.around(part, [other for _, other in neighbours])
        if part in index.alarms:
            sections.append(_audience(index.alarms[part]))
        rows = self._rows.get(part, ())
        sentences = [
            releases.line(release, index.names) for release in self._releases.get(part, ())
        ]
        sections += [
            Section("Findings", tuple(map(self._finding, index.findings.get(part, ())))),
            Section("Deliveries to it", tuple(map(self._delivery, rows))),
            Section("Releases", tuple(map(Line, sentences))),
        ]
        for heading, others in group(neighbours).items():
            sections.append(Section(heading, tuple(self._part(other, part) for other in others)))
        filled = tuple(section for section in sections if section.lines or section.stories)
        return Panel(key, index.names[part], self._about(part), filled, (key,), lit)

    def of_delivery(self, key: str, row: DrilledDelivery) -> Panel:
        index = self._index
        headings = wording.headings(index.report)
        stories = [
            self._stories.of(heading, result)
            for heading, result in zip(headings, row.results, strict=True)
        ]
        shown = (found for result in row.results for found in result.findings)
        keys = dict.fromkeys(map(index.anchors.of_finding, shown))
        sections = [Section("What the drill saw", stories=tuple(stories))]
        if findings := [self._open_findings[key] for key in keys if key in self._open_findings]:
            sections.append(Section("Findings", tuple(map(self._finding, findings))))
        ends = [end for end in dict.fromkeys(index.ends(row)) if end in index.map.parts]
        if ends:
            sections.append(Section("Parts", tuple(self._part(end, end) for end in ends)))
        title, about = wording.title(row, index.names), f"Delivery, at {row.file}:{row.line}"
        chosen = tuple(map(index.anchor, ends))
        return Panel(key, title, about, tuple(sections), chosen, self._highlights.of([row]))

    def _outage(self, what_if: WhatIf) -> Iterator[Section]:
        report, names = what_if.report, self._index.names
        touched, total = bool(report.deliveries), self._index.entry_points
        sentences = ["No entry point's work is known to depend on it."]
        if touched:
            reach = f"Of {plural(total, 'entry point')}: {overview.effects(report)}"
            sentences = [reach, *overview.who_is_told(report)]
        sentences += [found.message for found in report.findings if not found.affects and touched]
        yield Section(
            f"If it is down for {duration(report.outage_seconds)}", tuple(map(Line, sentences))
        )
        by_effect = group((overview.effect(row.worst), row) for row in report.deliveries)
        for effect, meaning in overview.EFFECTS.items():
            if rows := by_effect.get(effect):
                stories = tuple(self._stories.of_entry_point(row) for row in rows)
                heading = f"{effect} ({len(rows):,})"
                yield Section(heading, (Line(meaning, tone="quiet"),), stories, is_minor=True)
        if about := system_words.about_what_is_down(report, names):
            heading = "Its data" if report.stores else "Its parts"
            yield Section(heading, tuple(map(Line, about)))

    def _about(self, part: Part) -> str:
        about = caption_of(self._index, part)
        if resource := self._index.resources.get(part):
            file, line = resource.origin.source_line or (resource.origin.file, resource.origin.line)
            stack = "" if part.stack == part.root else f", in {self._index.stacks[part]}"
            about += f"{stack}, at {file}:{line}"
        return about

    def _finding(self, finding: Finding) -> Line:
        mark = f"{overview.SEVERITY_MARKS[finding.severity]} {finding.severity}"
        return Line(
            finding.message, self._index.anchors.of_finding(finding), mark, finding.severity
        )

    def _delivery(self, key: str) -> Line:
        row = self._index.deliveries[key]
        title = wording.title(row, self._index.names)
        return Line(title, key, overview.standing(row.worst), wording.tone(row.worst))

    def _part(self, part: Part, near: Part) -> Line:
        evidence = self._evidence.get((near, part)) or self._evidence.get((part, near), "")
        return Line(self._index.names[part], self._index.anchor(part), evidence, "quiet")


def _neighbours(index: Index) -> Iterator[tuple[Part, tuple[str, Part]]]:
    """Each part, with a heading and another part that an arrow joins it to."""
    for source, target, kind in index.map.links:
        into, out_of = _LINK_HEADINGS[kind]
        yield target, (into, source)
        yield source, (out_of, target)
    for alarm in index.map.alarms:
        for part in alarm.watches:
            yield alarm.part, ("Watches", part)
            yield part, ("Is watched by", alarm.part)
        for part in alarm.sends_to:
            yield alarm.part, ("Is set to notify", part)
            yield part, ("Is set to be notified by", alarm.part)


def _audience(alarm: Alarm) -> Section:
    sentences = {
        True: "It reaches a subscriber, or an outside topic that is taken to have one.",
        False: "Nothing in these templates takes its notice to anyone.",
        None: "Cannot tell who is told: a subscriber or a reader may be in other templates.",
    }
    return Section("If it goes off", (Line(sentences[alarm.is_heard]),))
