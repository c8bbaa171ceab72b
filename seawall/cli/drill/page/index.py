"""What the page knows of each part: its name, link, findings, deliveries and outage."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PurePath

from seawall.audit.findings import Finding
from seawall.cli.drill import wording
from seawall.cli.drill.page import overview
from seawall.cli.drill.page.anchors import Anchors, anchor
from seawall.drill import DrilledDelivery, Part
from seawall.drill.parts import part_of
from seawall.drill.run import Drilled
from seawall.drill.standing import harm_of
from seawall.drill.system_map.build import system_map_of
from seawall.drill.system_map.work import link_of
from seawall.drill.what_if import WhatIf, what_ifs
from seawall.model.app import Resource, group
from seawall.services.plumbing import is_plumbing

_Rows = list[tuple[str, DrilledDelivery]]


class Index:
    def __init__(
        self, drilled: Drilled, paths: Sequence[str], progress: Callable[[int, int], object] | None
    ) -> None:
        self.report = report = drilled.report
        self.anchors = Anchors(paths)
        self.map = system_map_of(drilled.apps)
        self.resources: dict[Part, Resource] = {}
        self.entry_points = sum(len(drill.entry_points) for drill in drilled.apps)
        for drill in drilled.apps:
            resources = drill.app.of_type(*drill.app.types)
            self.resources |= {part_of(resource): resource for resource in resources}

        self.what_ifs: dict[str, WhatIf] = {}
        """By the anchor of what is down, the most harmful first."""
        for what_if in sorted(what_ifs(drilled.apps, progress), key=_most_harmful_first):
            if not what_if.parts or self._is_choosable(what_if.parts[0]):
                self.what_ifs.setdefault(self._anchor_of(what_if), what_if)
        self.places = {key: found for key, found in self.what_ifs.items() if not found.parts}

        chosen = [part for what_if in self.what_ifs.values() for part in what_if.parts]
        self.alarms = {alarm.part: alarm for alarm in self.map.alarms}
        self.parts = list(dict.fromkeys([*self.map.parts, *self.alarms, *chosen]))
        """All that can be chosen, drawn or not."""
        others = (wording.parts_named(what_if.report) for what_if in self.what_ifs.values())
        named = dict.fromkeys(chain(self.parts, wording.parts_named(report), *others))
        self.stacks = self._stack_names(named)
        self.names = wording.distinct_names(named, self.stacks.__getitem__)

        self.rows = self._anchored(report.deliveries)
        """The report's rows, by their anchors."""
        self.deliveries = {} if report.down else self.rows
        self.findings = group(self._finding_places())
        self.part_with: dict[Finding, Part] = {}
        for part, findings in self.findings.items():
            for finding in findings:
                self.part_with.setdefault(finding, part)

    def anchor(self, part: Part) -> str:
        return self.anchors.of_part(self.map.drawn_as(part))

    def ends(self, row: DrilledDelivery) -> tuple[Part, Part]:
        return link_of(row, self.map)[:2]

    def name_of(self, what_if: WhatIf) -> str:
        return self.names[what_if.parts[0]] if what_if.parts else what_if.report.down

    def what_is_down(self) -> str:
        """The anchor of the outage that `down` names, or else of its results."""
        anchors = {found.report.down: key for key, found in self.what_ifs.items()}
        return anchors.get(self.report.down, "results")

    def harmful(self) -> list[tuple[str, WhatIf]]:
        """The outages that touch some entry point's work."""
        return [(key, found) for key, found in self.what_ifs.items() if found.report.deliveries]

    def harmful_parts(self) -> list[tuple[str, WhatIf]]:
        return [(key, found) for key, found in self.harmful() if found.parts]

    def rows_by_attention(self) -> tuple[_Rows, _Rows]:
        """The rows that do not simply pass, and those that do."""
        by_passing = group(
            (wording.tone(row.worst) == "passes", (key, row)) for key, row in self.rows.items()
        )
        return by_passing.get(False, []), by_passing.get(True, [])

    def _stack_names(self, parts: Iterable[Part]) -> dict[Part, str]:
        """A stack goes by its name or its file, and by both if another app has that name too."""
        stacks = {part: self.anchors.stack_of(part) for part in parts}
        uses = Counter(name for _, name in set(stacks.values()))
        names = {}
        for part, (file, name) in stacks.items():
            names[part] = name
            if not name or uses[name] > 1:
                # The name of a nested stack starts with that of its root's file.
                inner = name.removeprefix(f"{PurePath(file).stem}/")
                names[part] = "/".join(filter(None, (file, inner)))
        return names

    def _is_choosable(self, part: Part) -> bool:
        is_folded = part not in self.map.parts and is_plumbing(part.type)
        return not is_folded and part not in self.map.stand_ins

    def _anchor_of(self, what_if: WhatIf) -> str:
        return self.anchor(what_if.parts[0]) if what_if.parts else anchor(what_if.report.down)

    def _anchored(self, rows: list[DrilledDelivery]) -> dict[str, DrilledDelivery]:
        """Rows that share an anchor are numbered as written, since a fix changes their rank."""
        keys: dict[int, str] = {}
        uses: Counter[str] = Counter()
        for row in sorted(rows, key=lambda row: (row.file, row.line, row.via)):
            key = self.anchors.of_delivery(row)
            uses[key] += 1
            keys[id(row)] = key if uses[key] == 1 else f"{key}-{uses[key]}"
        return {keys[id(row)]: row for row in rows}

    def _finding_places(self) -> Iterator[tuple[Part, Finding]]:
        """A finding on what is not drawn, such as a mapping, goes to the target of its work."""
        written: list[tuple[object, Part]] = []
        for part in self.parts:
            if resource := self.resources.get(part):
                origin = resource.origin
                written.append(((origin.file, origin.id, origin.construct_path, part.name), part))
                if not origin.path:
                    written.append(((origin.file, origin.id, origin.construct_path), part))
        by_place = group(written)
        harmed = group(
            ((finding.file, finding.resource, finding.key), self.ends(row)[1])
            for row in self.report.deliveries
            for result in row.results
            for finding in result.findings
        )
        known = set(self.parts)
        for finding in self.report.findings:
            place = finding.file, finding.resource, finding.construct_path
            parts = by_place.get((*place, finding.name)) or by_place.get(place)
            parts = parts or harmed.get((finding.file, finding.resource, finding.key), [])[:1]
            yield from ((part, finding) for part in parts if part in known)


def _most_harmful_first(what_if: WhatIf) -> tuple[object, ...]:
    results = what_if.report.results
    harms = [harm_of(result) for result in results if result.fails]
    order = list(overview.EFFECTS)
    worst = min((order.index(overview.effect(result)) for result in results), default=len(order))
    return -len(harms), min(harms, default=0), worst, -len(results), what_if.report.down
