"""The boxes and arrows that the map picks out for some results."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from seawall.cli.drill.page.index import Index
from seawall.drill import DrilledDelivery, Part, Result
from seawall.drill.parts import part_of, source_of, target_of
from seawall.drill.system_map.graph import LinkKind
from seawall.model.app import group

_Step = tuple[Part, Part]


class Highlight(NamedTuple):
    """Parts go by their anchors, and an arrow by those of its tail and its head."""

    parts: tuple[str, ...]
    arrows: tuple[tuple[str, str], ...]


class Highlights:
    def __init__(self, index: Index) -> None:
        self._index = index
        links = index.map.links
        self._steps = {(link.source, link.target) for link in links}
        self._next = group((link.source, link.target) for link in links)
        failures = (link for link in links if link.kind is LinkKind.FAILURE)
        self._failing_into = group((link.target, link.source) for link in failures)

    def around(self, part: Part, neighbours: list[Part]) -> Highlight:
        """A part with every arrow that starts or ends at it."""
        steps = [step for other in neighbours for step in ((part, other), (other, part))]
        return self._anchored(neighbours, steps)

    def of(self, rows: list[DrilledDelivery]) -> Highlight:
        """The way that the work took, and the way that the news of its failure took."""
        paths: dict[tuple[Part, ...], None] = {}
        trials: dict[object, Result] = {}
        for row in rows:
            paths[tuple(hop.part for hop in row.worst.path) or self._index.ends(row)] = None
            # Traffic that failed over came to its target by the secondary record.
            for route in row.delivery.on_failure if row.delivery.moves_traffic else ():
                if target_of(route) == row.target:
                    paths[row.source, source_of(route), row.target] = None
            for result in row.results:
                trials[result.held_in, *result.alarms, *result.notices] = result
        hops = dict.fromkeys(step for path in paths for step in pairwise(path))
        steps = [step for hop in hops for step in self._as_drawn(*hop)]
        parts = dict.fromkeys(self._index.map.drawn_as(part) for path in paths for part in path)
        parts |= dict.fromkeys(head for _, head in steps)

        news = [step for result in trials.values() for step in self._news_of(result, parts)]
        alarms = [part_of(alarm) for result in trials.values() for alarm in result.alarms]
        return self._anchored([*parts, *alarms, *(head for _, head in news)], steps + news)

    def _as_drawn(self, tail: Part, head: Part) -> list[_Step]:
        """A path goes from a bus straight to a target, where the map has the rule between them."""
        tail, head = self._index.map.drawn_as(tail), self._index.map.drawn_as(head)
        if (tail, head) in self._steps:
            return [(tail, head)]
        for between in self._next.get(tail, ()):
            if (between, head) in self._steps:
                return [(tail, between), (between, head)]
        return []

    def _news_of(self, result: Result, on_path: dict[Part, None]) -> Iterator[_Step]:
        """To where failed work went, to the alarms that went off, and on to whom they reached."""
        senders = []
        holder = result.held_in and self._index.map.drawn_as(result.held_in)
        if holder:
            failed = [part for part in self._failing_into.get(holder, ()) if part in on_path]
            yield from ((part, holder) for part in failed or [holder])
            senders.append(holder)
        heard = {notice.alarm for notice in result.notices}
        for resource in result.alarms:
            alarm = self._index.alarms.get(part_of(resource))
            if alarm is None:
                continue
            for part in alarm.watches:
                if part in on_path or part == holder:
                    yield part, alarm.part
            if resource.id in heard:
                yield from ((alarm.part, part) for part in alarm.sends_to)
                senders += alarm.sends_to
        told = {notice.subscriber for notice in result.notices}
        for sender in senders:
            for subscriber in self._next.get(sender, ()):
                if subscriber.id in told or subscriber.name in told:
                    yield sender, subscriber

    def _anchored(self, parts: Iterable[Part], steps: Iterable[_Step]) -> Highlight:
        anchor = self._index.anchor
        arrows = dict.fromkeys((anchor(tail), anchor(head)) for tail, head in steps)
        return Highlight(tuple(dict.fromkeys(map(anchor, parts))), tuple(arrows))
