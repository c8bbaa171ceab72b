"""One result as the page tells it: the outcome, the path, the reason and the timeline."""

import math
from functools import cache
from typing import NamedTuple

from seawall.cli.drill import system_words
from seawall.cli.drill.page import overview
from seawall.cli.drill.page.index import Index
from seawall.cli.drill.wording import tone
from seawall.drill import DrilledDelivery, Hop, Result, TimelineEntry
from seawall.durations import duration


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
        standing = overview.standing(result)
        return Story(title, standing, tone(result), path, tuple(sentences), timeline)

    def _stop_at(self, hop: Hop) -> Stop:
        index = self._index
        is_choosable = index.map.drawn_as(hop.part) in self._choosable
        key = index.anchor(hop.part) if is_choosable else ""
        return Stop(index.names[hop.part], key, hop.is_inferred)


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
