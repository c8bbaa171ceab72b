"""Puts every delivery of an app through the three scenarios."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from seawall.audit.rules.cloudwatch.silence import ALARM_CANNOT_FIRE
from seawall.drill import scenarios, unanswered, wording
from seawall.drill.causes import filtered_out, hidden_errors
from seawall.drill.outcomes import verdict_of
from seawall.drill.parts import target_of
from seawall.drill.player import Player
from seawall.drill.results import SCENARIOS, Outcome, Result, Scenario
from seawall.drill.silence import causes_of_silence, may_have_told
from seawall.drill.timeline_edits import without
from seawall.drill.timelines import timeline_of, with_alarms_of
from seawall.drill.trial import Load, Outage, Trial
from seawall.model.app import App, Resource
from seawall.services.cloudwatch.alarms import ALARM_TYPES, metrics
from seawall.services.cloudwatch.noise import needs_a_failure
from seawall.services.core.delivery import Delivery
from seawall.services.routes import Route, routes_to, waiting_hops
from seawall.services.schedules import next_run_after
from seawall.services.sqs import waits_for_a_replay
from seawall.simulation.copies import EndlessLoopError, check_wiring
from seawall.simulation.errors import DrillError, NotModelledError
from seawall.simulation.refusals import UndeployableError, check_deployable
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import start
from seawall.simulation.simulators.cloudwatch.alarms import Alarms

# A template is not validated first, so any setting may have a form that AWS would refuse.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_UNPLAYABLE = (DrillError, NotModelledError, *_MALFORMED)


class DeliveryDrills:
    """Drills the deliveries of one app, and collects what that had to assume."""

    def __init__(
        self, app: App, account: str, outage_seconds: float, told_within: float = math.inf
    ) -> None:
        self._app, self._account, self._told_within = app, account, told_within
        self._outage_seconds = outage_seconds
        self._faulty_trials = {
            Scenario.OUTAGE: partial(scenarios.outage_trial, seconds=outage_seconds),
            Scenario.POISON: partial(scenarios.poison_trial),
        }
        self._unmodelled: dict[str, str] = {}
        self._without_fault: dict[Route, tuple[Trial, Result]] = {}
        self._has_unnoticed = False

    def results(self, delivery: Delivery) -> list[Result]:
        """A result for each scenario, in order: the worst of any route that leads to it."""
        try:
            for step in (delivery, *delivery.on_failure):
                check_deployable(step.owner)
            check_wiring(delivery)
            routes = routes_to(delivery)
        except UndeployableError as error:
            return [Result(scenario, Outcome.REFUSED, str(error)) for scenario in SCENARIOS]
        except _UNPLAYABLE as error:
            return [_untested(scenario, error, self._app) for scenario in SCENARIOS]
        if waits_for_a_replay(delivery):
            reason = "It reads failed work, and is disabled until someone replays that."
            return [Result(scenario, Outcome.UNTESTED, reason) for scenario in SCENARIOS]
        if results := filtered_out(delivery):
            return results
        by_route = [self._results_along(route) for route in routes]
        results = [_worst(rivals) for rivals in zip(*by_route, strict=True)]
        self._has_unnoticed |= any(result.is_unnoticed for result in results)
        return results

    def result_under(self, outage: Outage, route: Route) -> Result:
        """What becomes of work that takes a route while more than its target is down."""
        try:
            if route not in self._without_fault:  # Many faults may stop the same route.
                player = self._play_healthy(route)
                played = self._result(Scenario.HEALTHY, player, route)
                self._without_fault[route] = player.trial, played
            healthy_trial, healthy = self._without_fault[route]
            if healthy.outcome is Outcome.UNTESTED:
                return Result(Scenario.OUTAGE, Outcome.UNTESTED, healthy.reason)
            trial = replace(scenarios.outage_trial(healthy_trial, outage.end), fault=outage)
            return self._faulty_result(Scenario.OUTAGE, trial, healthy)
        except _UNPLAYABLE as error:
            return _untested(Scenario.OUTAGE, error, self._app)

    def notices_under(self, outage: Outage, entry: Delivery) -> Result:
        """Who is told of an outage while no work gets in at all."""
        try:
            player = self._play(Trial(entry, outage, Load(pieces=())))
        except _UNPLAYABLE as error:
            return _untested(Scenario.OUTAGE, error, self._app)
        return Result(
            Scenario.OUTAGE,
            Outcome.REFUSED,
            reason="",
            timeline=timeline_of(player, player.notices, 0),
            alarms=player.alarms,
            notices=player.notices,
            told_within=self._told_within,
        )

    def _results_along(self, route: Route) -> list[Result]:
        try:
            player = self._play_healthy(route)
            healthy = self._result(Scenario.HEALTHY, player, route)
        except _UNPLAYABLE as error:
            return [_untested(scenario, error, self._app) for scenario in SCENARIOS]
        if healthy.outcome is Outcome.UNTESTED:
            return [Result(scenario, Outcome.UNTESTED, healthy.reason) for scenario in SCENARIOS]
        if healthy.outcome is Outcome.DELIVERED:
            healthy.notices = []  # An alarm may go off because the drill sends so little.
            healthy.timeline = without(healthy.timeline, "alarm", "told", "failure")
            if route[-1].is_enabled is False:  # a schedule, which loses nothing while it is off
                self._unmodelled[route[-1].owner.origin.name] = (
                    "disabled, and played as if it were on"
                )
        results = [healthy]
        for scenario, with_fault in self._faulty_trials.items():
            try:
                results.append(self._faulty_result(scenario, with_fault(player.trial), healthy))
            except _UNPLAYABLE as error:
                results.append(_untested(scenario, error, self._app))
        if outage := unanswered.outage_without_answers(results[1], self._outage_seconds):
            result = self.result_under(outage, route)
            if result.is_bad:
                result.reason += f" {unanswered.WHY_UNSEEN}"
                results[1] = result
        return results

    def _play_healthy(self, route: Route) -> Player:
        """Play as much of a route as works, since what is broken upstream is reported there."""
        *longer, shortest = scenarios.playable_parts(route)
        for part in longer:
            with suppress(*_UNPLAYABLE):
                player = self._play(scenarios.healthy_trial(*part))
                outcome = verdict_of(player).fate.outcome
                if outcome is Outcome.DELIVERED or (player.failures and waiting_hops(part)):
                    return player
        return self._play(scenarios.healthy_trial(*shortest))

    def _faulty_result(self, scenario: Scenario, trial: Trial, healthy: Result) -> Result:
        if healthy.outcome is not Outcome.DELIVERED:
            return self._result(scenario, self._play(trial), healthy.route)
        if trial.fault and not trial.fault.targets:  # Nothing fails, so it has been played.
            reason = wording.takes_any_message(trial.delivery)
            return replace(healthy, scenario=scenario, reason=reason, causes=[], findings=[])
        player = self._play_without_noise(trial, set(healthy.alarms))
        result = self._result(scenario, player, healthy.route)
        has_quiet_alarm = any(cause.rule == ALARM_CANNOT_FIRE for cause in result.causes)
        if has_quiet_alarm and result.is_made_up_for and trial.entry.is_periodic:
            self._keep_failing(result, trial, set(healthy.alarms))
        return result

    def _keep_failing(self, result: Result, trial: Trial, noisy_alarms: set[Resource]) -> None:
        """The next run makes up for one that fails, so an alarm may rightly wait for several."""
        lasting = scenarios.lasting_trial(trial, result.next_run_seconds or 0)
        player = self._play_without_noise(lasting, noisy_alarms)
        if player.notices and not result.notices:
            result.reason += " Someone is told only if the runs keep failing."
        result.alarms, result.notices, result.causes = player.alarms, player.notices, []
        result.timeline = with_alarms_of(player, result.timeline)
        result.causes = causes_of_silence(player, result)

    def _result(self, scenario: Scenario, player: Player, route: Route) -> Result:
        verdict = verdict_of(player)
        fate, notices = verdict.fate, player.notices
        result = Result(
            scenario=scenario,
            outcome=fate.outcome,
            reason=wording.reason_for(verdict),
            held_in=target_of(fate.route) if fate.route and fate.outcome is Outcome.HELD else None,
            ended_after_seconds=verdict.ended_after_seconds,
            moved_after_seconds=verdict.move.seconds if verdict.move else None,
            timeline=timeline_of(player, notices, verdict.ended_after_seconds or 0),
            alarms=player.alarms,
            notices=notices,
            route=route,
            told_within=self._told_within,
            is_only_logs=route[-1].carries_logs,
            next_run_seconds=next_run_after(route[0]),
        )
        result.causes = causes_of_silence(player, result)
        result.may_have_told = may_have_told(player, result)
        if not result.is_unknown:  # Else an alarm may have told someone after all.
            result.causes = hidden_errors(player, fate) or result.causes
        return result

    def _play(self, trial: Trial, ignored_alarms: Collection[Resource] = ()) -> Player:
        player = Player(trial, self._account, ignored_alarms)
        player.play()
        self._unmodelled |= player.simulation.unmodelled
        return player

    def _play_without_noise(self, trial: Trial, noisy_alarms: set[Resource]) -> Player:
        """Play a trial, ignoring every alarm that the same load raises with no fault."""
        player, load = self._play(trial, noisy_alarms), trial.load
        sends_many = load.calls_for or len(load.pieces) > 1
        if not (sends_many and player.notices) or all(map(needs_a_failure, player.alarms)):
            return player
        # The caller stopped once someone was told, so the control's calls go on no longer.
        calls_for = min(load.calls_for, player.notices[0].after_seconds or load.calls_for)
        control = replace(trial, fault=None, load=replace(load, calls_for=calls_for))
        if noise := set(self._play(control).alarms).intersection(player.alarms):
            return self._play_without_noise(trial, noisy_alarms | noise)
        return player

    def assumptions(self) -> Iterator[str]:
        """What the simulations had to assume or leave out, in sentences."""
        silent = self._silent_alarms() if self._has_unnoticed else []
        if silent:
            yield (
                "These alarms stay silent, since stand-ins write no logs or metrics of their own, "
                f"or the drill does not play what they read: {', '.join(silent)}."
            )
        for what, why in self._unmodelled.items():
            yield self._app.shown(f"{what}: {why}.")

    def _silent_alarms(self) -> list[str]:
        """The names of the alarms that no trial can raise."""
        simulation = Simulation(self._app, self._account)
        start(simulation)
        alarms = simulation.simulator(Alarms)
        silent = {alarm for alarm in self._app.of_type(*ALARM_TYPES) if not alarms.watch(alarm)}
        for metric in metrics(self._app):
            if not metric.namespace.startswith("AWS/"):
                silent.add(metric.alarm)
        return sorted({alarm.origin.name for alarm in silent})


def _worst(rivals: Sequence[Result]) -> Result:
    """The worst of one scenario's results, with the causes of each other that fails alike."""
    worst = min(rivals, key=harm_order)
    for rival in rivals:
        if rival is not worst and rival.is_bad and rival.outcome is worst.outcome:
            worst.causes += rival.causes
    return worst


def harm_order(result: Result) -> tuple[object, ...]:
    """A sort key that puts first the result that says most about where to act."""
    told_after = math.inf if result.told_after_seconds is None else result.told_after_seconds
    return (
        not result.is_bad,
        not result.is_unknown,
        list(Outcome).index(result.outcome),
        -told_after,
    )


def _untested(scenario: Scenario, error: BaseException, app: App) -> Result:
    result = Result(scenario, Outcome.UNTESTED, wording.reason_for_error(error, app))
    if isinstance(error, EndlessLoopError):
        for delivery in error.loop:
            result.loop += filter(None, (delivery.owner, delivery.target))
    return result
