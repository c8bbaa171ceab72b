"""The sentences that only the page has: what it is about, what it missed, what an outage does."""

import os.path
from collections import Counter
from collections.abc import Sequence

from seawall.audit.findings import Finding, Severity
from seawall.audit.wording import first_few
from seawall.cli.drill import wording
from seawall.cli.drill.page.anchors import shared_path
from seawall.drill import Direction, DrillReport, Outcome, Result
from seawall.drill.run import Drilled
from seawall.drill.standing import is_late, is_well, told_in_words
from seawall.durations import duration
from seawall.text import plural, with_and

MOST_ON_FIRST_SCREEN = 3
MOST_UNFOLDED = 15  # findings, or rows of results
SEVERITY_MARKS = {Severity.ERROR: "✖", Severity.WARNING: "▲", Severity.UNKNOWN: "?"}
OUTCOMES = {
    Outcome.LOST: "The work is gone.",
    Outcome.BLOCKED: "The work held up what was behind it until it expired.",
    Outcome.REFUSED: "A caller that was waiting got an error.",
    Outcome.HELD: "The work is in a DLQ or a failure destination, until someone replays it.",
    Outcome.DELIVERED: "The work reached its target, at once or late.",
    Outcome.UNTESTED: "The templates do not show enough to tell.",
}
EFFECTS = {
    "Lost": OUTCOMES[Outcome.LOST],
    "Blocked": OUTCOMES[Outcome.BLOCKED],
    "Stopped": OUTCOMES[Outcome.REFUSED],
    "Held": OUTCOMES[Outcome.HELD],
    "Waiting": "The work was delivered late, once the part was back.",
    "Interrupted": "Callers got errors until AWS had moved the traffic or the part.",
    "Unknown": OUTCOMES[Outcome.UNTESTED],
    "Served": "The work goes on.",
}
_BY_OUTCOME = {
    Outcome.LOST: "Lost",
    Outcome.BLOCKED: "Blocked",
    Outcome.REFUSED: "Stopped",
    Outcome.HELD: "Held",
    Outcome.UNTESTED: "Unknown",
}


def system_name(drilled: Drilled, paths: Sequence[str]) -> str:
    """What the names of its stacks begin with, or else the end of its path."""
    stacks = [source.name for source in drilled.report.stacks]
    names = [name.split("-") for name in stacks if name]
    shared = "-".join(os.path.commonprefix(names))  # noqa: RUF071
    if shared or not paths:
        return shared or first_few(list(filter(None, stacks)))
    return "/".join(shared_path(paths).parts[1:][-2:])


def worst_findings(report: DrillReport) -> list[Finding]:
    faults = [found for found in report.findings if found.severity is not Severity.UNKNOWN]
    return (faults or report.findings)[:MOST_ON_FIRST_SCREEN]


def excluded(drilled: Drilled) -> list[str]:
    """The options by which files and rules were left out."""
    if not drilled.apps:
        return []
    selection = drilled.apps[0].settings.selection
    files = [f"--exclude {pattern}" for pattern in selection.excluded_patterns]
    return files + [f"--exclude-rule {rule}" for rule in sorted(selection.excluded_rules)]


def threshold(report: DrillReport, *, fails: bool) -> str:
    """A sentence that explains the verdict, if `--fail-on` changed it."""
    if fails == report.fails:
        return ""
    if fails:
        return "It fails because of --fail-on unknown."
    return "It passes only because of --fail-on error."


def not_covered(drilled: Drilled) -> str:
    """What a pass says nothing about, in one sentence."""
    report = drilled.report
    gaps = ["your code, which did not run"]
    if options := excluded(drilled):
        gaps.append(f"what is left out by {first_few(options)}")
    if unread := len(report.problems) + len(report.not_drilled):
        gaps.append(f"{plural(unread, 'input')} that the drill could not read")
    if left_out := wording.kinds_left_out(report):
        gaps.append(first_few(left_out))
    if unknown := sum(result.is_unknown for result in report.results):
        gaps.append(f"{plural(unknown, 'result')} that the templates do not settle")
    return f"{'; '.join(gaps)}."


def what_changed(report: DrillReport) -> str:
    """A count of the findings that came and went, and of the results that moved."""
    counts = Counter(change.direction for change in report.changes)
    moves = [f"{counts[way]:,} {way}" for way in Direction if counts[way]]
    findings = (
        f"Findings: {len(report.findings):,} new or worse, and {len(report.mended):,} mended."
    )
    return f"{findings} Changes to results: {with_and(moves) if moves else 'none'}."


def effect(result: Result) -> str:
    """One of `EFFECTS`."""
    if result.outcome in _BY_OUTCOME:
        return _BY_OUTCOME[result.outcome]
    if result.moved_after_seconds:
        return "Interrupted"
    return "Waiting" if is_late(result) else "Served"


def effects(report: DrillReport) -> str:
    """Such as "3 stopped and 1 waiting", in entry points."""
    counts = Counter(map(effect, report.results))
    return with_and([f"{counts[name]:,} {name.lower()}" for name in EFFECTS if counts[name]])


def who_is_told(report: DrillReport) -> list[str]:
    """Who learns first of an outage, and how much of its harm nobody learns of."""
    sentences = []
    if notices := [result.notices[0] for result in report.results if result.notices]:
        first = min(notices, key=lambda notice: notice.after_seconds)
        sentences.append(f"First told, in {duration(first.after_seconds)}: {first.subscriber}")
    untold = [result for result in report.results if not (result.notices or is_well(result))]
    for words, count in Counter(map(told_in_words, untold)).items():
        sentences.append(f"{words.capitalize()}: {plural(count, 'entry point')}")
    return sentences


def standing(result: Result) -> str:
    """The outcome, with a word for a failure, which colour alone must not show."""
    return wording.marked(result) + (" (fails)" if result.fails else "")
