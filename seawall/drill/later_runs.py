"""Skips the later runs of a failing schedule, once no alarm can learn anything more from them."""

import math
from collections.abc import Callable

from seawall.drill.notices import raised_alarms
from seawall.drill.trial import Outage, Trial
from seawall.services.schedules import next_run_after
from seawall.simulation.metrics import Point
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.cloudwatch.alarms import Alarms
from seawall.simulation.work import Step, WorkEvent

_JUST_BEFORE = 1  # second
_LAST_RUNS = 2  # These are played, so that the timeline ends where it would have.
_WORTH_SKIPPING = 10


def skip_later_runs(
    simulation: Simulation, trial: Trial, first_run: list[WorkEvent], is_told: Callable[[], bool]
) -> None:
    """Play the runs until they fill every alarm's periods, and take the next ones as made.

    This returns early, with nothing skipped, if a run leaves work behind or an alarm goes off.
    The caller plays the rest.

    Args:
        simulation: One in which the first run has just begun.
        trial: The trial that it plays.
        first_run: The events of that run, which are added as they happen.
        is_told: Whether someone has been told, which ends the runs.
    """
    clock, pause = simulation.clock, _even_pause(trial)
    began, end = clock.now, clock.now + trial.load.calls_for
    if pause * _WORTH_SKIPPING > trial.load.calls_for:
        return
    if simulation.run(pause - _JUST_BEFORE, until=is_told):
        return
    if not first_run or first_run[-1].kind is not Step.DROPPED:
        return
    filled_at = began + 2 * pause + simulation.simulator(Alarms).longest_memory
    if filled_at + pause * _WORTH_SKIPPING > end:
        return
    simulation.run(filled_at - clock.now, until=is_told)
    simulation.run(min(clock.endless.due, end) - _JUST_BEFORE - clock.now, until=is_told)
    points: list[Point] = []
    with simulation.metrics.noting(points):
        simulation.run(min(pause, end - clock.now), until=is_told)
    count = int((end - clock.now) / pause) - _LAST_RUNS
    uses_a_queue = any(point.series.is_gauge for point in points)
    leaves_work = uses_a_queue or simulation.tasks.due < end
    if count > 0 and not leaves_work and not is_told() and not raised_alarms(simulation, began):
        _repeat(simulation, points, pause, count)


def _even_pause(trial: Trial) -> float:
    """The seconds between runs that all meet the fault alike. Infinite if they may not."""
    schedule = trial.entry.owner
    has_dates = schedule.get("StartDate") or schedule.get("EndDate")
    is_even = schedule.text("ScheduleExpression").startswith("rate(") and not has_dates
    fault = trial.fault
    if is_even and isinstance(fault, Outage) and not fault.start and not fault.region:
        return next_run_after(trial.entry) or math.inf
    return math.inf


def _repeat(simulation: Simulation, points: list[Point], pause: float, count: int) -> None:
    for point in points:
        point.series.repeat(point, pause, count, growth=0)
    simulation.clock.is_settling = True  # so that the schedule does not fire
    try:
        simulation.run(count * pause)
    finally:
        simulation.clock.is_settling = False
