"""One result as the page tells it: the outcome, the path, the reason and the timeline."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from seawall.cli.drill import system_words
from seawall.cli.drill.page import overview
from seawall.cli.drill.page.index import Index
from seawall.cli.drill.wording import tone
from seawall.drill import DrilledDelivery, Hop, Part, Result, TimelineEntry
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
    kind: str
    start: float
    length: float
    """Like `start`, in hundredths of the whole timeline."""


class Timeline(NamedTuple):
    ticks: tuple[str, ...]
    """The times at even steps along it. Empty if everything happened at once."""
    events: tuple[Event, ...]
    outage: tuple[float, float]
    """When the outage began and ended, in hundredths of the whole timeline."""


class Story(NamedTuple):
    title: str
    standing: str
    tone: str
    path: tuple[Stop, ...]
    sentences: tuple[str, ...]
    timeline: Timeline


class Stories:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._choosable = set(index.parts)
        self._alarms = {alarm.part: alarm for alarm in index.map.alarms}
        told = (link for link in index.map.links if link.kind is not LinkKind.INFERRED_CALL)
        self._subscribers = group((link.source, link.target) for link in told)
        # The entry points of a large system share most of their paths and trials.
        self._stop = cache(self._stop_at)
        self._timeline = cache(_timeline)

    def of_entry_point(self, row: DrilledDelivery) -> Story:
        name = self._index.names[self._index.ends(row)[0]]
        return self.of(f"{name} ({row.via})" if row.via else name, row.worst)

    def of(self, title: str, result: Result) -> Story:
        sentences = [result.reason, *system_words.told(result)]
        if result.is_bad and result.accepted_because:
            sentences.append(f"Accepted: {result.accepted_because}")
        path = tuple(map(self._stop, result.path)) if len(result.path) > 1 else ()
        timeline = self._timeline(tuple(result.timeline))
        return Story(title, overview.standing(result), tone(result), path, (*sentences,), timeline)

    def lit_by(self, rows: list[DrilledDelivery]) -> tuple[str, ...]:
        """The anchors of the parts that the work, and the news of its failure, went through."""
        parts: dict[Part, None] = {}
        trials: dict[object, Result] = {}
        for row in rows:
            parts[row.target] = None
            # Traffic that failed over came to its target by the secondary record.
            for route in row.delivery.on_failure:
                if target_of(route) == row.target:
                    parts[source_of(route)] = None
            for result in row.results:
                parts |= dict.fromkeys(hop.part for hop in result.path)
                trials[result.held_in, *result.alarms, *result.notices] = result
        for result in trials.values():
            parts |= dict.fromkeys(self._alerted(result))
        return tuple(map(self._index.anchor, parts))

    def _stop_at(self, hop: Hop) -> Stop:
        index = self._index
        is_choosable = index.map.drawn_as(hop.part) in self._choosable
        key = index.anchor(hop.part) if is_choosable else ""
        return Stop(index.names[hop.part], key, hop.is_inferred)

    def _alerted(self, result: Result) -> Iterator[Part]:
        """Where failed work went, the alarms that went off, and the topics and people reached."""
        told = {notice.subscriber for notice in result.notices}
        heard = {notice.alarm for notice in result.notices}
        senders = [result.held_in] if result.held_in else []
        for resource in result.alarms:
            alarm = part_of(resource)
            yield alarm
            if resource.id in heard and alarm in self._alarms:
                senders += self._alarms[alarm].sends_to
        for sender in senders:
            yield sender
            for subscriber in self._subscribers.get(sender, ()):
                if subscriber.id in told or subscriber.name in told:
                    yield subscriber


def _timeline(entries: tuple[TimelineEntry, ...]) -> Timeline:
    times = [time for entry in entries for time in (entry.at, entry.until) if time < math.inf]
    end = max([0, *times])
    scale = 100 / end if end else 0
    events = []
    for entry in entries:
        start = max(entry.at, 0)
        until = min(max(entry.until, start), end)
        when = duration(start)
        if duration(until) != when:
            when += f" to {duration(until)}"
        place = round(start * scale, 2), round((until - start) * scale, 2)
        events.append(Event(when, entry.source, entry.text, entry.kind, *place))
    ticks = tuple(duration(end * share) for share in (0, 0.5, 1)) if end else ()
    starts = {event.kind: event.start for event in events}
    outage = (starts["down"], starts.get("up", 100)) if "down" in starts else (0, 0)
    return Timeline(ticks, tuple(events), outage)
