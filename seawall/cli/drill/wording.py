"""The words and marks that every format of a drill's report shares."""

import os.path
from collections import Counter
from collections.abc import Callable, Iterable

from seawall.audit.wording import first_few
from seawall.drill import DrilledDelivery, DrillReport, Outcome, Part, Result, Scenario
from seawall.drill.standing import standing
from seawall.durations import duration
from seawall.text import plural, with_and

PASSED_OVER = "not drilled"

MARKS = {
    Outcome.LOST: "✖",
    Outcome.BLOCKED: "■",
    Outcome.UNTESTED: "?",
    Outcome.REFUSED: "↩",
    Outcome.HELD: "◆",
    Outcome.DELIVERED: "✔",
}
_TONE_VERBS = {
    "passes": ("passes", "pass"),
    "fails": ("fails", "fail"),
    "accepted": ("is accepted", "are accepted"),
    "unknown": ("is unknown", "are unknown"),
}


def headings(report: DrillReport) -> list[str]:
    if report.down:
        return [f"With {report.down} down for {duration(report.outage_seconds)}"]
    return ["Healthy", f"Outage of {duration(report.outage_seconds)}", "Poison"]


def part_names(report: DrillReport) -> dict[Part, str]:
    return distinct_names(parts_named(report))


def parts_named(report: DrillReport) -> list[Part]:
    parts = [part for row in report.deliveries for part in (row.source, row.target)]
    parts += [result.held_in for result in report.results if result.held_in]
    parts += [hop.part for result in report.results for hop in result.path]
    parts += [part for call in report.calls for part in (call.caller, call.target)]
    impacts = [*report.impacts, *(impact for zone in report.zones for impact in zone.impacts)]
    parts += [impact.part for impact in impacts]
    parts += [store.part for store in report.stores]
    parts += [release.part for release in report.releases]
    return parts


def distinct_names(
    parts: Iterable[Part], stack_of: Callable[[Part], str] = lambda part: part.stack
) -> dict[Part, str]:
    """A name for each part. Only a name that two stacks share is given its stack."""
    names = {part: part.name for part in parts}
    uses = Counter(names.values())
    shared = os.path.commonprefix([stack_of(part) for part in names if part.stack])  # noqa: RUF071
    start = max(shared.rfind("/"), shared.rfind("-")) + 1
    for part in names:
        if uses[part.name] > 1 and part.stack:
            names[part] = f"{stack_of(part)[start:]}/{part.name}"
    return names


def title(delivery: DrilledDelivery, names: dict[Part, str]) -> str:
    via = f" ({delivery.via})" if delivery.via else ""
    return f"{names[delivery.source]} → {names[delivery.target]}{via}"


def mark(result: Result) -> str:
    if result.outcome is Outcome.DELIVERED and result.is_bad:  # Nobody was told in time.
        return MARKS[Outcome.HELD]
    return MARKS[Outcome.UNTESTED if result.is_unknown else result.outcome]


def marked(result: Result) -> str:
    """The outcome in a mark and a few words, as in "◆ held, told in 2m"."""
    is_untouched = result.scenario is Scenario.DOWN and not result.path
    words = f"{mark(result)} {'not affected' if is_untouched else standing(result)}"
    return f"{words} (accepted)" if result.is_bad and result.accepted_because else words


def tone(result: Result) -> str:
    """Which of the four colours a result is shown in."""
    if result.fails:
        return "fails"
    if result.is_unknown:
        return "unknown"
    return "accepted" if result.is_bad else "passes"


def other_changes(report: DrillReport) -> list[str]:
    """A line for each change that no finding reports."""
    reported = {finding.change for finding in report.findings}
    lines = []
    for change in report.changes:
        if change.text not in reported:
            scenarios = f" ({', '.join(change.scenarios)})" if change.scenarios else ""
            lines.append(f"{change.direction}: {first_few(change.work)}{scenarios}: {change.text}.")
    return lines


def left_out(report: DrillReport) -> str:
    """One line that counts what was not played, by type. Empty if everything was."""
    kinds = kinds_left_out(report)
    return f"Left out: {', '.join(kinds)}." if kinds else ""


def kinds_left_out(report: DrillReport) -> list[str]:
    """Such as "3 SNS::Topic", the most first."""
    counts = sorted(report.left_out.items(), key=lambda item: (-item[1], item[0]))
    kinds = []
    for kind, count in counts:
        name = kind.replace(" files", " file") if count == 1 else kind
        kinds.append(f"{count:,} {name.removeprefix('AWS::')}")
    return kinds


def coverage(report: DrillReport) -> str:
    """How the results stand, as in "Of 9 results for 3 deliveries, 6 pass and 3 fail."."""
    if not report.deliveries:
        return "Nothing was drilled: no delivery of work was found."
    tones = Counter(tone(result) for result in report.results)
    has_old_faults = report.unchanged or report.baselined
    counts = []
    for name, (singular, several) in _TONE_VERBS.items():
        if tones[name]:
            counts.append(f"{tones[name]:,} {singular if tones[name] == 1 else several}")
        if tones[name] and name == "fails" and has_old_faults and not report.fails:
            counts[-1] += " as before"
    count = len(report.deliveries)
    deliveries = "1 delivery" if count == 1 else f"{count:,} deliveries"
    if logs := sum(delivery.worst.is_only_logs for delivery in report.deliveries):
        deliveries += f" ({logs:,} of logs)"
    text = f"Of {plural(len(report.results), 'result')} for {deliveries}, {with_and(counts)}"
    if report.down:
        text = f"Of {plural(count, 'entry point')}, {with_and(counts)}"
    if report.assumptions:
        text += f", with {plural(len(report.assumptions), 'assumption')}"
    return f"{text}."
