"""What happened in a drill, in words."""

from __future__ import annotations

import bisect
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from seawall.durations import duration
from seawall.text import printable

if TYPE_CHECKING:  # The pytest plugin loads this module even where no extra is installed.
    from seawall.model.app import Resource


def _clock_face(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


@dataclass
class Entry:
    source: str
    text: str
    times: list[float] = field(default_factory=list)
    resource: Resource | None = None
    """What `source` is the name of, if that is a resource."""
    is_problem: bool = False


class Timeline:
    """Between two of the drill's own notes, an event that repeats keeps to one line."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._recent: dict[tuple[str, str], Entry] = {}
        self._verdict = ""

    def add(
        self, at: float, source: Resource | str, text: str, *, is_problem: bool = False
    ) -> None:
        name = str(source)
        if (name, text) not in self._recent:
            resource = None if isinstance(source, str) else source
            self._recent[name, text] = Entry(name, text, [], resource, is_problem)
            self.entries.append(self._recent[name, text])
        bisect.insort(self._recent[name, text].times, at)  # Tasks may run on their own time.

    def prolong(self, before: float, last: float, now: float, seconds: float) -> None:
        """Take what happened in both of the attempts at these times as going on for longer."""
        for entry in self._recent.values():
            times = entry.times
            past = bisect.bisect(times, now)  # The attempts at other work may be prolonged too.
            if past > 1 and times[past - 2] >= before and times[past - 1] >= last:
                bisect.insort(times, times[past - 1] + seconds)

    def note(self, at: float, text: str) -> None:
        self._recent.clear()
        self.add(at, "drill", text)

    def verdict(
        self,
        *,
        lost: int | None = None,
        duplicated: int | None = None,
        time_to_detect: float | None = None,
        time_to_alert: float | None = None,
    ) -> None:
        """Close the timeline, and fail if any work was lost or done twice."""
        detect = "-" if time_to_detect is None else duration(time_to_detect)
        alert = "-" if time_to_alert is None else duration(time_to_alert)
        gone, twice = ("-" if count is None else count for count in (lost, duplicated))
        self._verdict = (
            f"lost {gone}, duplicated {twice}, time to detect {detect}, time to alert {alert}"
        )
        if lost or duplicated:
            raise AssertionError(self._verdict)

    def __str__(self) -> str:
        width = max((len(entry.source) for entry in self.entries), default=0)
        lines = []
        for entry in sorted(self.entries, key=lambda entry: entry.times[0]):
            first, last = _clock_face(entry.times[0]), _clock_face(entry.times[-1])
            until = f", until {last}" if last != first else ""
            repeats = f" ({len(entry.times)} times{until})" if len(entry.times) > 1 else ""
            lines.append(f"{first}  {entry.source:{width}}  {entry.text}{repeats}")
        if self._verdict:
            lines.append(f"Verdict: {self._verdict}")
        return "\n".join(map(printable, lines))
