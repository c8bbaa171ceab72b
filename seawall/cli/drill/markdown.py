"""A drill's report for a pull request: its findings first, within the size of a comment."""

from collections.abc import Iterable, Sequence

from seawall.audit import wording as finding_words
from seawall.cli.drill import system_words, wording
from seawall.cli.drill.comment import Comment, Section, escaped
from seawall.cli.drill.markdown_findings import findings_in
from seawall.cli.drill.mermaid import diagram
from seawall.drill import DrillReport, Part, Result
from seawall.drill.app_drill import AppDrill
from seawall.drill.system_map.build import system_map_of

_ROOM_FOR_UNREAD = 4_000  # characters
_LONGEST_UNREAD = 600
_MOST_UNREAD_IN_VIEW = 3


def as_markdown(report: DrillReport, apps: Sequence[AppDrill] = ()) -> str:
    comment, names = Comment(), wording.part_names(report)
    lines = comment.take(_summary(report), "the summary")
    lines += comment.take_section(_unread(report), _ROOM_FOR_UNREAD)
    entry_points = _entry_points(report, names)
    changes = Section.titled("Other changes", "changes", _bullets(wording.other_changes(report)))
    with comment.keeping_room_for(entry_points, changes):
        findings = findings_in(comment, report)
    lines += [*comment.take_section(entry_points), *findings, *comment.take_section(changes)]
    parts = _bullets(system_words.about_what_is_down(report, names))
    lines += comment.take_section(Section.titled("What is down", "parts that are down", parts))
    mended = [f"- `{found.rule}`: {escaped(found.name)}" for found in report.mended]
    lines += comment.take_section(Section.folded("Mended", "mended findings", mended))
    if report.deliveries and not report.is_comparison:
        lines += _every_result(comment, report, apps, names)
    return "\n".join([*lines, *comment.ending()])


def _summary(report: DrillReport) -> list[str]:
    summary = finding_words.summary(report, wording.PASSED_OVER)
    lines = ["## Seawall drill", "", f"**{summary}** {wording.coverage(report)}", ""]
    if left_out := wording.left_out(report):
        lines += [escaped(left_out), ""]
    return lines


def _unread(report: DrillReport) -> Section:
    problems = [*report.problems, *report.not_drilled]
    unread = [f"{problem.file}: {problem.message}" for problem in problems]
    items = [f"- {escaped(line, _LONGEST_UNREAD)}" for line in unread]
    if len(items) > _MOST_UNREAD_IN_VIEW:
        return Section.folded("Not drilled", "inputs that were not drilled", items)
    return Section("inputs that were not drilled", items, ["**Not drilled:**", ""])


def _entry_points(report: DrillReport, names: dict[Part, str]) -> Section:
    items = []
    for row in report.deliveries if report.down else ():
        title = escaped(wording.title(row, names))
        story = escaped(" ".join(system_words.story(row.worst, names)))
        items.append(f"- {title}: {_cell(row.worst)}. {story}".rstrip())
    return Section.titled(escaped(wording.headings(report)[0]), "entry points", items)


def _every_result(
    comment: Comment, report: DrillReport, apps: Sequence[AppDrill], names: dict[Part, str]
) -> list[str]:
    lines = []
    if not report.down:
        table = comment.take_section(_deliveries(report, names))
        lines += comment.take(list(diagram(report, system_map_of(apps))), "the map")
        lines += table
    for title, sentences in system_words.sections(report, names).items():
        noun = f"lines on {title.lower()}"
        lines += comment.take_section(Section.folded(title, noun, _bullets(sentences)))
    assumed = Section.folded("Assumed", "assumptions", _bullets(report.assumptions))
    return lines + comment.take_section(assumed)


def _deliveries(report: DrillReport, names: dict[Part, str]) -> Section:
    heading = [f"| Delivery | {' | '.join(wording.headings(report))} |", "|---|---|---|---|"]
    rows = []
    for delivery in report.deliveries:
        cells = [escaped(wording.title(delivery, names)), *map(_cell, delivery.results)]
        rows.append(f"| {' | '.join(cells)} |")
    return Section.folded("Deliveries", "rows of deliveries", rows, heading)


def _bullets(sentences: Iterable[str]) -> list[str]:
    return [f"- {escaped(sentence)}" for sentence in sentences]


def _cell(result: Result) -> str:
    words = wording.marked(result)
    return f"**{words}**" if result.fails else words
