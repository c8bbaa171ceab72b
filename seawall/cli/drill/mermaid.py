"""The worst part of a system's map, as a diagram that GitHub draws in a comment."""

import re
from collections.abc import Iterator

from seawall.cli.drill import wording
from seawall.drill import DrillReport, Part, Result
from seawall.drill.system_map.graph import Link, LinkKind, SystemMap
from seawall.drill.system_map.work import link_of
from seawall.text import printable

# Mermaid draws nothing past 500 edges or 50,000 characters, and little that is legible before.
_MOST_ARROWS = 60
_ARROWS = {
    LinkKind.DELIVERY: "-->",
    LinkKind.INFERRED_CALL: "-.->|inferred call|",
    LinkKind.FAILURE: "-.->|failed work|",
}


def diagram(report: DrillReport, system_map: SystemMap) -> Iterator[str]:
    results: dict[Link, Result | None] = {}
    for row in report.deliveries:  # The worst come first.
        link = link_of(row, system_map)
        if link in system_map.links:
            results.setdefault(link, row.worst)
    for link in system_map.links:
        if link.kind in _ARROWS:
            results.setdefault(link, None)
    if not results:
        return
    drawn = list(results)[:_MOST_ARROWS]
    ends = dict.fromkeys(part for link in drawn for part in (link.source, link.target))
    names = wording.distinct_names(ends)
    ids: dict[Part, str] = {part: f"n{number}" for number, part in enumerate(ends)}

    yield from ("```mermaid", "flowchart LR")
    yield from (f'  {ids[part]}["{_label(names[part])}"]' for part in ids)
    failing = []
    for number, link in enumerate(drawn):
        result, arrow = results[link], _ARROWS[link.kind]
        if result:
            arrow = f'{"==>" if result.fails else "-->"}|"{wording.marked(result)}"|'
            failing += [str(number)] if result.fails else []
        yield f"  {ids[link.source]} {arrow} {ids[link.target]}"
    if failing:
        yield f"  linkStyle {','.join(failing)} stroke:#d1242f"
    yield from ("```", "")
    if len(results) > len(drawn):
        count = f"the worst {len(drawn)} of {len(results):,} arrows"
        yield from (f"The map shows {count}. `--format html` shows them all.", "")


def _label(text: str) -> str:
    """Keep a template's text from being Mermaid's syntax."""
    return re.sub(r"[^\w ,./-]", lambda found: f"#{ord(found[0])};", printable(text))
