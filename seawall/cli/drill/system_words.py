"""The sentences for entry points, calls, zones, stores and releases, in every format."""

import math

from seawall.audit.wording import first_few
from seawall.cli.drill import releases
from seawall.drill import Call, DrillReport, Impact, Part, Result, Store, Zone
from seawall.drill.standing import path_in_words
from seawall.durations import duration
from seawall.model.app import group

_COSTS = {
    "everything": "everything",
    "since-backup": "the time since a backup",
    "nothing": "nothing",
    "unknown": "an unknown amount",
}


def story(result: Result, names: dict[Part, str]) -> list[str]:
    """The path, the reason and who is told, for an entry point that the fault touches."""
    if not result.path:
        return []
    lines = [f"Path: {path_in_words(result.path, names)}."] if len(result.path) > 1 else []
    return [*lines, result.reason, *told(result)]


def told(result: Result) -> list[str]:
    """A sentence that says who was told, if anyone was."""
    if not result.notices:
        return []
    subscribers = list(dict.fromkeys(notice.subscriber for notice in result.notices))
    first = result.notices[0]
    alarms = [str(alarm) for alarm in result.alarms if alarm.id == first.alarm]
    by = f"the alarm {alarms[0]}" if alarms else "the failed work itself"
    return [f"Told: {first_few(subscribers)}, first by {by}."]


def call_line(call: Call, names: dict[Part, str]) -> str:
    how = "inferred" if call.is_inferred else "stated"
    return f"{names[call.caller]} → {names[call.target]} ({how}: {call.evidence})"


def impact_line(impact: Impact, names: dict[Part, str]) -> str:
    """Such as "Fleet: 50% keeps serving, and the rest is back in 5m. It replaces ..."."""
    name, back = names[impact.part], impact.back_after_seconds
    if impact.capacity is None:
        return f"{name}: cannot tell. {impact.reason}"
    left = f"{impact.capacity:.0%} keeps serving" if impact.capacity else "down"
    rest = "the rest is back" if impact.capacity else "back"
    if impact.capacity == 1 or back is None:
        return f"{name}: {left}. {impact.reason}"
    when = "only with the zone" if back == math.inf else f"in {duration(back)}"
    return f"{name}: {left}, and {rest} {when}. {impact.reason}"


def store_line(store: Store, names: dict[Part, str]) -> str:
    cost = _COSTS[store.loss]
    if store.seconds is not None:
        cost += f", up to {duration(store.seconds)}"
    return f"Losing the data of {names[store.part]} would cost {cost}. {store.reason}"


def zone_line(zone: Zone) -> str:
    effects = []
    for verb, entry_points in (
        ("stops", zone.stops),
        ("interrupts", zone.interrupts),
        ("may stop", zone.may_stop),
    ):
        if entry_points:
            effects.append(f"{verb} {first_few(entry_points)}")
    return f"Losing {zone.name} {'; '.join(effects) or 'stops no entry point'}."


def in_brief(report: DrillReport, names: dict[Part, str]) -> list[str]:
    """A line for each zone that stops work, and one each for the others, stores and releases."""
    harmful = [zone for zone in report.zones if zone.stops or zone.interrupts or zone.may_stop]
    lines = list(dict.fromkeys(map(zone_line, harmful)))
    harmless = {zone.name for zone in report.zones} - {zone.name for zone in harmful}
    if harmless:
        other = " other" if harmful else ""
        lines.append(f"Zones: {len(harmless)}{other} tried, and none stops an entry point.")
    by_loss = group((store.loss, names[store.part]) for store in report.stores)
    costs = []
    for loss, cost in _COSTS.items():
        if loss in by_loss:
            costs.append(f"losing {first_few(by_loss[loss])} would cost {cost}")
    if costs:
        lines.append(f"Stores: {'; '.join(costs)}.")
    if report.releases:
        lines.append(releases.in_brief(report.releases, names))
    return lines


def sections(report: DrillReport, names: dict[Part, str]) -> dict[str, list[str]]:
    """Every call, zone, store and release, under a heading for each kind."""
    zones = []
    for zone in report.zones:
        zones.append(zone_line(zone))
        zones += [f"In {zone.name}, {impact_line(impact, names)}" for impact in zone.impacts]
    found = {
        "Calls": [call_line(call, names) for call in report.calls],
        "Zones": zones,
        "Stores": [] if report.down else [store_line(store, names) for store in report.stores],
        "Releases": [releases.line(release, names) for release in report.releases],
    }
    return {heading: lines for heading, lines in found.items() if lines}


def about_what_is_down(report: DrillReport, names: dict[Part, str]) -> list[str]:
    """What is left of each part in a zone, or what the loss of a store would cost."""
    lines = [impact_line(impact, names) for impact in report.impacts]
    return lines + [store_line(store, names) for store in report.stores if report.down]
