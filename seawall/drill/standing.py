"""How a result stands: in a few words, and by the harm that it does."""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum

from seawall.drill.results import Hop, Outcome, Part, Result, Scenario
from seawall.durations import duration

_AT_ONCE = 5  # seconds
_GONE = (Outcome.LOST, Outcome.BLOCKED)


class Harm(IntEnum):
    """From the worst."""

    SILENT_LOSS = 0
    BROKEN = 1
    LOSS = 2
    SILENT = 3
    LATE = 4
    RISK = 5
    UNKNOWN = 6


def harm_of(result: Result) -> Harm:
    """The harm of a result that fails or is unknown."""
    if result.is_unknown:
        return Harm.UNKNOWN
    if result.outcome in _GONE and not result.is_made_up_for and not result.notices:
        return Harm.SILENT_LOSS
    if result.scenario is Scenario.HEALTHY or result.is_cut_off or result.never_moved:
        return Harm.BROKEN
    if result.outcome in _GONE and not result.is_made_up_for:
        return Harm.LOSS
    return Harm.LATE if result.notices else Harm.SILENT


def by_harm(result: Result) -> tuple[object, ...]:
    """A sort key that puts what fails first, and a loss that nobody is told of above all."""
    *verdict, outcome = result.rank
    return *verdict, harm_of(result) if result.is_bad else Harm.UNKNOWN, outcome


def is_late(result: Result) -> bool:
    """Whether it was delivered, and not at once."""
    took = result.ended_after_seconds or 0
    return result.outcome is Outcome.DELIVERED and _AT_ONCE <= took < math.inf


def outcome_in_words(result: Result) -> str:
    """Such as "delivered after 30m" or "refused, moved in 1m"."""
    words = str(result.outcome)
    late = result.ended_after_seconds or 0
    if is_late(result):
        words += f" after {duration(late)}"
    if result.never_moved:
        words += ", never moved"
    elif result.moved_after_seconds is not None and result.moved_after_seconds != late:
        words += f", moved in {duration(result.moved_after_seconds)}"
    return words


def told_in_words(result: Result) -> str:
    if result.told_after_seconds is not None:
        return f"told in {duration(result.told_after_seconds)}"
    is_in_doubt = result.is_unknown or result.may_have_told
    return "cannot tell who is told" if is_in_doubt else "nobody told"


def is_well(result: Result) -> bool:
    """Whether it ended so well that who was told needs no mention."""
    if result.scenario is Scenario.DOWN and result.notices:
        return False
    return result.outcome is Outcome.DELIVERED and not result.is_bad


def standing(result: Result) -> str:
    """The outcome, with who is told where that matters, as in "held, told in 2m"."""
    if result.outcome is Outcome.UNTESTED:  # Its backlog rests on the same guess.
        return outcome_in_words(result)
    if is_well(result):
        return outcome_in_words(result) + _backlog_in_words(result)
    return f"{outcome_in_words(result)}, {told_in_words(result)}{_backlog_in_words(result)}"


def _backlog_in_words(result: Result) -> str:
    if not result.backlog or result.drained_after_seconds is None:
        return ""
    if result.drained_after_seconds == math.inf:
        return ", backlog never drains"
    return f", backlog of {result.backlog:,} drains in {duration(result.drained_after_seconds)}"


def occasion(scenario: Scenario, outage_seconds: float) -> str:
    """The scenario, as the start of a sentence."""
    if scenario in (Scenario.OUTAGE, Scenario.DOWN):
        return f"In an outage of {duration(outage_seconds)}"
    return "With nothing broken" if scenario is Scenario.HEALTHY else "With a poison message"


def path_in_words(path: Sequence[Hop], names: Mapping[Part, str] = {}) -> str:
    """Such as "Api → Accept → Orders (inferred)"."""
    words = []
    for hop in path:
        name = names.get(hop.part, hop.part.name)
        words.append(f"{name} (inferred)" if hop.is_inferred else name)
    return " → ".join(words)
