"""Turns a system's map into boxes and arrows."""

from collections.abc import Iterator, Sequence

from seawall.audit.findings import Severity
from seawall.cli.drill import wording
from seawall.cli.drill.page import overview
from seawall.cli.drill.page.anchors import anchor
from seawall.cli.drill.page.index import Index
from seawall.cli.drill.page.layout import laid_out
from seawall.cli.drill.page.shapes import Arrow, Box, Drawing, Label, words_of
from seawall.drill import Outcome, Part
from seawall.drill.system_map.graph import LinkKind, Role
from seawall.drill.system_map.work import link_of
from seawall.model.app import group
from seawall.text import printable

_LONGEST_KIND = 16
_FEWEST_CALLERS_OF_LIST = 3
_ALARM_CAPTIONS = {
    True: "Alarms",
    False: "Alarms that reach nobody here",
    None: "Alarms that may reach nobody",
}
_TITLES = {
    LinkKind.DELIVERY: "{} sends work to {}",
    LinkKind.INFERRED_CALL: "{} is inferred to call {}",
    LinkKind.FAILURE: "Work that fails at {} goes to {}",
    LinkKind.NOTICE: "{} notifies {}",
}


def drawing_of(index: Index) -> Drawing:
    box_of: dict[Part, Box] = {}
    for parts in _alike_parts(index):
        box_of |= dict.fromkeys(parts, _part_box(index, parts))
    boxes = list(dict.fromkeys(box_of.values()))
    arrows = list(_link_arrows(index, box_of))
    alike_alarms = group(
        ((index.stacks[alarm.part], frozenset(alarm.sends_to), alarm.is_heard), alarm)
        for alarm in sorted(index.map.alarms, key=lambda alarm: alarm.part)
    )
    for alarms in alike_alarms.values():
        first, parts = alarms[0], [alarm.part for alarm in alarms]
        style = "alarms unheard" if first.is_heard is False else "alarms"
        box = _box(index, parts, style, _ALARM_CAPTIONS[first.is_heard], is_list=True)
        boxes.append(box)
        for watched in dict.fromkeys(box_of[part] for alarm in alarms for part in alarm.watches):
            arrows.append(Arrow(watched, box, "watch", "Is watched by these alarms"))
        for part in first.sends_to:
            title = f"Each of these alarms is set to notify {index.names[part]}"
            arrow = Arrow(box, box_of[part], LinkKind.NOTICE, title)
            if first.is_heard is False:
                arrow.title += ", and reaches nobody"
                arrow.anchor, arrow.mark = box.labels[0].anchor, wording.MARKS[Outcome.LOST]
            arrows.append(arrow)
    return laid_out(boxes, arrows)


def caption_of(index: Index, part: Part) -> str:
    """Such as "SQS Queue, failed work"."""
    role = index.map.roles.get(part)
    if role is Role.RECIPIENT:
        return "Recipient"
    *service, name = part.type.removeprefix("AWS::").split("::")
    kind = " ".join([*service, name]) or "Outside"
    words = words_of(name)
    if len(kind) > _LONGEST_KIND and len(words) > 1:
        kind = " ".join(words)
    return f"{kind}, {role}" if role in (Role.ENTRY_POINT, Role.FAILED_WORK) else kind


def _alike_parts(index: Index) -> list[list[Part]]:
    """Ends that the same callers share go in one box, so that one arrow stands for many."""
    callers = group((link.target, link.source) for link in index.map.links)
    has_own_arrow = {link.source for link in index.map.links}
    for link in index.map.links:
        if link.kind is not LinkKind.INFERRED_CALL:
            has_own_arrow.add(link.target)

    def likeness(part: Part) -> object:
        its_callers = frozenset(callers.get(part, ()))
        if part in has_own_arrow or len(its_callers) < _FEWEST_CALLERS_OF_LIST:
            return part
        return its_callers, index.stacks[part], part.type, index.map.roles.get(part)

    return list(group((likeness(part), part) for part in index.map.parts).values())


def _part_box(index: Index, parts: Sequence[Part]) -> Box:
    first = parts[0]
    role = index.map.roles.get(first)
    style = role.name.lower().replace("_", "-") if role else "part"
    if not first.type:
        style += " outside"
    return _box(index, parts, style, caption_of(index, first), is_list=len(parts) > 1)


def _box(index: Index, parts: Sequence[Part], style: str, caption: str, *, is_list: bool) -> Box:
    labels = [Label(index.anchor(part), printable(part.name)) for part in parts]
    findings = [finding for part in parts for finding in index.findings.get(part, ())]
    faults = sum(finding.severity is not Severity.UNKNOWN for finding in findings)
    box_id = anchor("list", labels[0].anchor) if is_list else labels[0].anchor
    stack = printable(index.stacks[parts[0]])
    return Box(box_id, style, printable(caption), labels, stack, faults)


def _link_arrows(index: Index, box_of: dict[Part, Box]) -> Iterator[Arrow]:
    # The report has the worst deliveries first.
    deliveries = group(
        (link_of(row, index.map), (key, row)) for key, row in index.deliveries.items()
    )
    by_ends = group(
        ((box_of[link.source], box_of[link.target], link.kind), link) for link in index.map.links
    )
    for (tail, head, kind), (link, *others) in by_ends.items():
        target = "each of these" if others else index.names[link.target]
        arrow = Arrow(tail, head, kind, _TITLES[kind].format(index.names[link.source], target))
        if link in deliveries:
            arrow.anchor, row = deliveries[link][0]
            arrow.tone, arrow.mark = wording.tone(row.worst), wording.mark(row.worst)
            arrow.title += f": {overview.standing(row.worst)}"
        yield arrow
