"""One result as the page tells it: the outcome, the path, the reason and the timeline."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from seawall.cli.drill import system_words, wording
from seawall.cli.drill.page import overview
from seawall.cli.drill.page.index import Index
from seawall.drill import DrilledDelivery, Part, Result, TimelineEntry
from seawall.drill.parts import part_of, source_of, target_of
from seawall.drill.system_map.graph import LinkKind
from seawall.durations import duration
from seawall.model.app import group


class Stop(NamedTuple):
    """A part on a path. One that cannot be chosen has no anchor."""

    name: str
    anchor: str
    is_inferred: bool


class Event(NamedTuple):
    when: str
    source: str
    text: str
    start: float
    length: float
    """Like `start`, in hundredths of the whole timeline."""


class Timeline(NamedTuple):
    ticks: tuple[str, ...]
    """The times at even steps along it."""
    events: tuple[Event, ...]


class Story(NamedTuple):
    title: str
    standing: str
    tone: str
    path: tuple[Stop, ...]
    sentences: tuple[str, ...]
    timeline: Timeline | tuple[()]
    lit: tuple[str, ...]
    """The anchors of the parts that the work and the news of its failure went through."""


class Stories:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._choosable = set(index.parts)
        self._alarms = {alarm.part: alarm for alarm in index.map.alarms}
        told = (link for link in index.map.links if link.kind is not LinkKind.INFERRED_CALL)
        self._subscribers = group((link.source, link.target) for link in told)

    def of_entry_point(self, row: DrilledDelivery) -> Story:
        name = self._index.names[self._index.ends(row)[0]]
        story = self.of(f"{name} ({row.via})" if row.via else name, row.worst)
        ends = [row.target]
        # Traffic that failed over came to its target by the secondary record.
        for route in row.delivery.on_failure:
            if target_of(route) == row.target:
                ends.append(source_of(route))
        return story._replace(lit=(*story.lit, *map(self._index.anchor, ends)))

    def of(self, title: str, result: Result) -> Story:
        index = self._index
        path = []
        for hop in result.path:
            is_choosable = index.map.drawn_as(hop.part) in self._choosable
            key = index.anchor(hop.part) if is_choosable else ""
            path.append(Stop(index.names[hop.part], key, hop.is_inferred))
        sentences = [result.reason, *system_words.told(result)]
        if result.is_bad and result.accepted_because:
            sentences.append(f"Accepted: {result.accepted_because}")
        lit = [hop.part for hop in result.path]
        lit += filter(None, (result.held_in, *self._alerted(result)))
        return Story(
            title,
            overview.standing(result),
            wording.tone(result),
            tuple(path) if len(path) > 1 else (),
            tuple(sentences),
            _timeline(result.timeline),
            tuple(dict.fromkeys(map(index.anchor, lit))),
        )

    def _alerted(self, result: Result) -> Iterator[Part]:
        """The alarms that went off, and the topics and recipients that their notices reached."""
        told = {notice.subscriber for notice in result.notices}
        heard = {notice.alarm for notice in result.notices}
        senders = [result.held_in] if result.held_in and None in heard else []
        for resource in result.alarms:
            yield (part := part_of(resource))
            if resource.id in heard and part in self._alarms:
                senders += self._alarms[part].sends_to
        for sender in senders:
            yield sender
            for subscriber in self._subscribers.get(sender, ()):
                if told & {subscriber.id, subscriber.name}:
                    yield subscriber


def _timeline(entries: list[TimelineEntry]) -> Timeline | tuple[()]:
    if not entries:
        return ()
    end = max(time for entry in entries for time in (0, entry.at, entry.until) if time < math.inf)
    scale = 100 / end if end else 0
    events = []
    for entry in entries:
        start, until = max(entry.at, 0), min(max(entry.until, entry.at, 0), end)
        when = duration(start)
        if duration(until) != when:
            when += f" to {duration(until)}"
        place = round(start * scale, 2), round((until - start) * scale, 2)
        events.append(Event(when, entry.source, entry.text, *place))
    ticks = tuple(duration(end * share) for share in (0, 0.5, 1)) if end else ()
    return Timeline(ticks, tuple(events))
