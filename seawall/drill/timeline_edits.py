"""Keeps a timeline true to its result, when that is judged by more than the trial alone."""

from collections.abc import Iterable
from dataclasses import replace

from seawall.drill.parts import target_of
from seawall.drill.results import EntryKind, Outcome, Result, TimelineEntry

DRILL = "The drill"

_OUTAGE = ("down", "up")
# Within one moment, causes come before their effects.
_ORDER = {"down": 0, "up": 0, "sent": 1, "end": 3, "alarm": 4, "told": 4}


def moment(at: float, source: str, text: str, kind: EntryKind = "event") -> TimelineEntry:
    return TimelineEntry(at, source, text, at, kind)


def in_order(entries: Iterable[TimelineEntry]) -> list[TimelineEntry]:
    return sorted(entries, key=lambda entry: (entry.at, _ORDER.get(entry.kind, 2)))


def outage_of(name: str, seconds: float) -> list[TimelineEntry]:
    return [moment(0, name, "went down", "down"), moment(seconds, name, "came back", "up")]


def blamed_on(name: str, timeline: list[TimelineEntry]) -> list[TimelineEntry]:
    """The timeline of a target that fails because something else is down."""
    return [replace(entry, source=name) if entry.kind in _OUTAGE else entry for entry in timeline]


def with_nothing_down(timeline: list[TimelineEntry]) -> list[TimelineEntry]:
    """The timeline of work that always fails, from a trial in which a fault made it fail."""
    if not timeline:
        return []
    sent = moment(0, DRILL, "sent work, which fails with nothing down", "sent")
    failing = [entry for entry in timeline if entry.kind not in ("sent", *_OUTAGE)]
    return [sent, *failing]


def without(timeline: list[TimelineEntry], *kinds: EntryKind) -> list[TimelineEntry]:
    return [entry for entry in timeline if entry.kind not in kinds]


def end_timeline(result: Result) -> None:
    """Say how the work ended, in place of what an earlier judgement said."""
    timeline, at = without(result.timeline, "end"), result.ended_after_seconds
    if at is None and result.outcome is not Outcome.DELIVERED and not result.backlog:
        at = 0  # It never got in.
    if timeline and at is not None and result.outcome is not Outcome.UNTESTED:
        errors = TimelineEntry(0, "Callers", "got errors", at, "failure")
        if _is_served_again(result) and errors not in timeline:
            timeline.append(errors)
        timeline = in_order([*timeline, moment(at, *_ending(result), "end")])
    result.timeline = timeline


def _is_served_again(result: Result) -> bool:
    has_moved = result.moved_after_seconds == result.ended_after_seconds
    return result.outcome is Outcome.DELIVERED and has_moved


def _ending(result: Result) -> tuple[str, str]:
    match result.outcome:
        case Outcome.REFUSED:
            return "The caller", "got an error"
        case Outcome.BLOCKED:
            return "The work", "was lost, after it had held up everything behind it"
        case Outcome.LOST:
            return "The work", "was lost"
        case Outcome.HELD:
            where = f" in {result.held_in.name}" if result.held_in else ""
            return "The work", f"was kept{where}"
    if result.backlog:
        return "The backlog", "was cleared"
    if _is_served_again(result):
        return "Callers", "were served again"
    target = f" to {target_of(result.route[-1]).name}" if result.route else ""
    return "The work", f"was delivered{target}"
