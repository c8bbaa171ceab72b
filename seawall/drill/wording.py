"""Puts a trial's reason into a sentence. What a simulator reported is quoted, and never edited."""

import math

from seawall.drill.outcomes import Fate, Verdict
from seawall.drill.parts import source_of, target_of
from seawall.drill.results import Outcome
from seawall.durations import duration
from seawall.model.app import App
from seawall.services.core.delivery import Delivery
from seawall.simulation.errors import DrillError, NotModelledError
from seawall.simulation.simulators.route53.moves import TrafficMove
from seawall.simulation.work import Step, WorkEvent

NOTHING_PASSES_THE_FILTER = "No work could be made that passes its filter."


def reason_for(verdict: Verdict) -> str:
    """One sentence that says why a trial has its outcome."""
    trial, fate, failure = verdict.trial, verdict.fate, verdict.first_failure
    if fate.end is None:
        parts = [f"The work that was put into {source_of(trial.entry).name} never came this way"]
    elif fate.end.kind is Step.FILTERED:
        return NOTHING_PASSES_THE_FILTER
    else:
        parts = [_main_clause(verdict, fate.end)]
    if verdict.dragged_followers:
        dragged = f"{verdict.dragged_followers} of the {len(trial.load.pieces) - 1}"
        parts.append(f", and {dragged} good ones behind it went the same way")
    if failure and trial.fault is None and fate.outcome is not Outcome.DELIVERED:
        quoted = [event.cause for event in (fate.diversion, fate.end) if event]
        if failure.reason not in quoted:
            parts.append(f" ({failure.reason})")
    if trial.delivery.is_enabled is False:
        parts.append(" (the delivery is disabled)")
    if verdict.move:
        parts.append(f"; {_move_clause(verdict.move)}")
    return trial.delivery.owner.stack.app.shown(f"{''.join(parts)}.")


def takes_any_message(delivery: Delivery) -> str:
    """Why a poison message is delivered to a target that runs no code on it."""
    target = target_of(delivery).name
    return f"{target} takes any message, so a bad one can fail only in what reads it."


def reason_for_error(error: BaseException, app: App) -> str:
    """Why a trial could not be played. The drill's own errors are sentences already."""
    if isinstance(error, DrillError | NotModelledError):
        return app.shown(str(error))
    return app.shown(f"A setting on its way has a form that the drill cannot read ({error}).")


def _main_clause(verdict: Verdict, end: WorkEvent) -> str:
    fate = verdict.fate
    if fate.outcome is Outcome.DELIVERED:
        return _delivered_clause(verdict, end)
    if fate.outcome is Outcome.BLOCKED:
        return f"It held up the work behind it until it expired {end.reason}"
    if verdict.is_fate_of_follower:
        return f"Good work behind it was lost: {_failed_clause(fate, end, subject='it')}"
    return _failed_clause(fate, end, subject="It")


def _delivered_clause(verdict: Verdict, end: WorkEvent) -> str:
    target = target_of(verdict.trial.delivery).name
    seconds = verdict.ended_after_seconds or 0
    if end.reason:
        return end.reason
    if verdict.first_failure:
        return f"It was tried until {target} took it, after {duration(seconds)}"
    if seconds >= 1:
        return f"{target} took it after {duration(seconds)}"
    return f"{target} took it at once"


def _failed_clause(fate: Fate, end: WorkEvent, subject: str) -> str:
    if not (fate.diversion and fate.route):
        return _end_clause(end, subject)
    diverted, holder = fate.diversion.reason, target_of(fate.route).name
    if fate.outcome is Outcome.LOST:
        return f"{diverted}, but {_end_clause(end, 'it')}"
    if fate.route.keeps_in_place:  # The diversion says how the execution is kept.
        return diverted
    if fate.kept_seconds is None:
        return f"{diverted}; it is in {holder}"
    return f"{diverted}; {holder} keeps it for {duration(fate.kept_seconds)}"


def _end_clause(end: WorkEvent, subject: str) -> str:
    return f"{subject} expired {end.reason}" if end.kind is Step.EXPIRED else end.reason


def _move_clause(move: TrafficMove) -> str:
    if move.seconds == math.inf:
        return "traffic never moved to the secondary"
    took = duration(move.seconds)
    if move.is_only_target:
        return f"its only target is marked unhealthy in {took}"
    if move.ttl is None:
        return f"a failing target is taken out after {took}"
    steps = f"{duration(move.seconds - move.ttl)} to notice, and a TTL of {duration(move.ttl)}"
    moved = f"traffic is at the secondary in {took} ({steps})"
    if move.returned_after is None:
        return moved
    return f"{moved}, and DNS returns {duration(move.returned_after)} after recovery"
