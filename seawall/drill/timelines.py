"""Tells a trial as a short timeline, in which each entry is a sentence in the past tense."""

import math
from collections.abc import Iterator
from itertools import groupby

from seawall.drill.parts import target_of
from seawall.drill.player import Player
from seawall.drill.results import EntryKind, Notice, TimelineEntry
from seawall.drill.timeline_edits import DRILL, in_order, moment, outage_of, without
from seawall.drill.trial import Outage, Poison
from seawall.durations import duration
from seawall.model.app import Resource, group
from seawall.model.identity import HEALTH_CHECK
from seawall.model.values import is_unknown
from seawall.services import limits
from seawall.services.cloudwatch.alarms import ALARM_TYPES
from seawall.services.route53.declared import children_of
from seawall.simulation.simulators.cloudwatch.alarms import Alarms
from seawall.simulation.simulators.route53.dns import Dns
from seawall.simulation.timeline import Entry
from seawall.text import plural, with_and

# What comes this long after the last thing that matters is left out, such as a DLQ's expiry.
_AFTERMATH = limits.HOUR
_AT_ONCE = 1  # second
_MOST_ALARMS = 6
_MOST_NAMED = 3


def timeline_of(player: Player, notices: list[Notice], ended_after: float) -> list[TimelineEntry]:
    """Everything but how the work ended, which may yet be judged otherwise.

    Args:
        player: One that has played its trial.
        notices: The result's own, so that the two agree.
        ended_after: When the work's outcome was settled.
    """
    planned = [*_fault(player), *_load(player)]
    last_notice = max((notice.after_seconds for notice in notices), default=0)
    horizon = max(ended_after, last_notice, *(entry.until for entry in planned)) + _AFTERMATH
    seen = [*_recorded(player, ended_after), *_moves(player), *_alarms(player, notices)]
    return in_order([*planned, *(entry for entry in seen if entry.at <= horizon)])


def with_alarms_of(lasting: Player, timeline: list[TimelineEntry]) -> list[TimelineEntry]:
    """A schedule's timeline, with the alarms of another trial in which its runs kept failing."""
    alarms = _alarms(lasting, lasting.notices)
    if alarms:
        text = "also tried a longer failure, in which every run failed and these alarms went off"
        alarms.insert(0, moment(alarms[0].at, DRILL, text))
    return in_order([*without(timeline, "alarm", "told"), *alarms])


def _fault(player: Player) -> list[TimelineEntry]:
    fault = player.trial.fault
    if not isinstance(fault, Outage):
        return []
    name = target_of(player.trial.delivery).name
    if fault.region:
        region = fault.region.region
        name = "The region" if is_unknown(region) else f"The region {region}"
    return outage_of(name, fault.end)


def _load(player: Player) -> Iterator[TimelineEntry]:
    trial, fault = player.trial, player.trial.fault
    if not trial.load.pieces:
        return
    last = trial.load.pieces[-1].at
    text = "sent one piece of work"
    if calls_until := _calls_until(player):
        last, text = calls_until, "kept sending requests"
        if isinstance(fault, Poison):
            text = "kept sending good requests, and bad ones that always fail"
    elif isinstance(fault, Poison):
        bad = "a record that is too large" if fault.is_too_large else "a message that always fails"
        text = f"sent {bad}, and then {plural(len(trial.load.pieces) - 1, 'good one')}"
    elif trial.load.calls_for:
        text += ", and let the schedule run"
    yield TimelineEntry(0, DRILL, text, last, "sent")
    if trial.entry.is_periodic and 0 < player.called_for < trial.load.calls_for:
        text = "followed no later runs of the schedule, since someone had been told"
        yield moment(player.called_for, DRILL, text)


def _calls_until(player: Player) -> float:
    """How long callers meet the fault. Zero if the work has none.

    A trial stops calling once someone is told, but later calls in an outage would go the same way.
    """
    trial = player.trial
    if not trial.load.calls_for or trial.entry.is_periodic:
        return 0
    return trial.fault.end if isinstance(trial.fault, Outage) else player.called_for


def _recorded(player: Player, ended_after: float) -> Iterator[TimelineEntry]:
    """What the simulators recorded, less what is told from the trial's own data."""
    calls_until = _calls_until(player)
    for entry in player.simulation.timeline.entries:
        first, last = entry.times[0] - player.began, entry.times[-1] - player.began
        if first < 0 or not _is_worth_telling(entry):
            continue
        if first < ended_after + _AT_ONCE:  # It befell the first requests, and so every one.
            last = max(last, calls_until)
        kind: EntryKind = "failure" if entry.is_problem else "event"
        yield TimelineEntry(first, entry.source, entry.text, last, kind)


def _is_worth_telling(entry: Entry) -> bool:
    resource = entry.resource
    if resource is None:
        return entry.is_problem
    if resource.type in ALARM_TYPES:
        return False
    if resource.type == HEALTH_CHECK and not entry.is_problem:  # Its parent speaks for it.
        checks = resource.stack.app.of_type(HEALTH_CHECK)
        return not any(resource in children_of(check) for check in checks)
    return True


def _moves(player: Player) -> Iterator[TimelineEntry]:
    simulation = player.simulation
    if not any(entry.source == "Route 53" for entry in simulation.timeline.entries):
        return
    by_moment = group(((move.at, move.name), move) for move in simulation.simulator(Dns).moves)
    times: dict[str, list[float]] = {}
    for (at, name), moves in by_moment.items():
        # When both sides fail together, the name goes there and back in no time.
        if at >= player.began and len(moves) % 2:
            side, ttl = moves[-1].to.lower(), duration(moves[-1].ttl)
            text = f"pointed {name} at the {side}, which clients follow within {ttl}"
            times.setdefault(simulation.app.shown(text), []).append(at - player.began)
    for text, moments in times.items():  # A name may move back and forth all through an outage.
        yield TimelineEntry(moments[0], "Route 53", text, moments[-1], "event")


def _alarms(player: Player, notices: list[Notice]) -> list[TimelineEntry]:
    """When each alarm first went off, and whom it told.

    Its return to OK is left out, because that may come only of the trial's sending no more work.
    """
    raised_at: dict[str, float] = {}
    alarms = player.alarms
    for change in player.simulation.simulator(Alarms).history:
        if change.state == "ALARM" and change.at >= player.began and change.alarm in alarms:
            raised_at.setdefault(change.alarm.id, change.at - player.began)
    entries = []
    by_id = {alarm.id: alarm for alarm in alarms}
    for (at, alarm_id), alike in groupby(notices, lambda told: (told.after_seconds, told.alarm)):
        whom = _few([notice.subscriber for notice in alike])
        if alarm_id is None:
            entries.append(moment(at, "The failed work", f"was sent to {whom}", "told"))
            continue
        text = f"notified {whom}"
        if at - raised_at.get(alarm_id, -math.inf) < _AT_ONCE:
            text = f"went into ALARM, and {text}"
            del raised_at[alarm_id]
        entries.append(moment(at, str(by_id[alarm_id]), text, "told"))
    for raised_id, at in raised_at.items():
        entries.append(_unheard(player, by_id[raised_id], at))
    return _folded(in_order(entries))


def _unheard(player: Player, alarm: Resource, at: float) -> TimelineEntry:
    """An alarm that told nobody as it went off, with what went wrong, if anything did."""
    text = "went into ALARM"
    for entry in player.simulation.timeline.entries:
        if entry.resource is alarm and entry.is_problem and entry.times[-1] >= player.began + at:
            text += f", but {entry.text}"
            break
    return moment(at, str(alarm), text, "alarm")


def _folded(alarms: list[TimelineEntry]) -> list[TimelineEntry]:
    """The first few and the first notice, and then one entry for all the others."""
    first_told = next((entry for entry in alarms if entry.kind == "told"), None)
    others = [entry for entry in alarms[_MOST_ALARMS:] if entry is not first_told]
    names = list(dict.fromkeys(entry.source for entry in others))
    if len(names) <= 1:
        return alarms
    text = "also went into ALARM"
    summary = TimelineEntry(others[0].at, _few(names), text, others[-1].at, "alarm")
    return [*(entry for entry in alarms if entry not in others), summary]


def _few(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return with_and(names)
