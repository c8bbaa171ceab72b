"""Evaluates alarms on the minute, whenever their data may have changed, and takes their actions."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import ALARM, COMPOSITE_ALARM, HEALTH_CHECK
from seawall.model.values import service_of
from seawall.services.cloudwatch.alarms import (
    ACTIONS,
    ALARM_TYPES,
    drives_capacity,
    metrics,
)
from seawall.services.cloudwatch.audience import children_of, forwarding_rules
from seawall.services.cloudwatch.notice import notice, state_change_event
from seawall.services.core.delivery import Delivery, deliveries_from
from seawall.services.route53.declared import alarm_of
from seawall.simulation import dispatch
from seawall.simulation.clock import stamp
from seawall.simulation.errors import NotModelledError
from seawall.simulation.metrics import MetricKey
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.cloudwatch.readings import key_of
from seawall.simulation.simulators.cloudwatch.watches import (
    COMPOSITE_RANK,
    CompositeWatch,
    MetricWatch,
)
from seawall.simulation.simulators.events.buses import Buses
from seawall.simulation.work import WorkItem


@dataclass(frozen=True)
class Transition:
    at: float
    alarm: Resource
    state: str


@derived
def _alarms_by_name(app: App) -> dict[tuple[str, str], Resource]:
    alarms = app.of_type(*ALARM_TYPES)
    return {(alarm.region, name): alarm for alarm in alarms for name in (alarm.name, alarm.arn)}


@derived
def readers(app: App) -> dict[MetricKey, list[Resource]]:
    """The alarms that read each metric."""
    return group((key_of(metric), metric.alarm) for metric in metrics(app))


@derived
def _dependents(app: App) -> dict[Resource, list[Resource]]:
    """The composite alarms whose rule or suppressor each alarm is in."""
    return group(
        (_alarms_by_name(app).get((composite.region, name)), composite)
        for composite in app.of_type(COMPOSITE_ALARM)
        for name in (*children_of(composite), composite.text("ActionsSuppressor"))
    )


def _is_read_elsewhere(alarm: Resource) -> bool:
    app = alarm.stack.app
    checked = map(alarm_of, app.of_type(HEALTH_CHECK))
    return alarm in _dependents(app) or bool(forwarding_rules(alarm)) or alarm in checked


class Alarms(Simulator):
    types = (ALARM, COMPOSITE_ALARM)
    kinds = ("alarm-action",)
    is_always_on = True

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self.history: list[Transition] = []
        self.unevaluated: dict[Resource, str] = {}  # why not, for each that `watch` was asked for
        self.on_change: list[Callable[[Resource, str], object]] = []
        self._watches: dict[Resource, MetricWatch | CompositeWatch | None] = {}
        simulation.metrics.on_first_use.append(self._watch_readers)

    def start(self) -> None:
        for alarm in self._simulation.app.of_type(*ALARM_TYPES):
            if isinstance(watch := self.watch(alarm), CompositeWatch):
                self._simulation.clock.timer(watch.evaluate, COMPOSITE_RANK, alarm.region).set(60)

    def state(self, alarm: Resource | str) -> str:
        """The state of an alarm, given by construct path, logical id, name or ARN."""
        if isinstance(alarm, str):
            alarm = self._simulation.resources.one(ALARM_TYPES, alarm)
        if not (watch := self.watch(alarm)):
            raise NotModelledError(
                f"{full_name(alarm)} is {self._simulation.unmodelled[full_name(alarm)]}"
            )
        return watch.state

    @property
    def is_watching(self) -> bool:
        """Whether any alarm is being evaluated."""
        return any(self._watches.values())

    @property
    def longest_memory(self) -> float:
        """The most seconds for which a data point counts in any alarm that is being evaluated."""
        watches = [watch for watch in self._watches.values() if isinstance(watch, MetricWatch)]
        return max((watch.memory for watch in watches), default=0)

    def unplayable(self, delivery: Delivery) -> str:
        return "An alarm carries notices, not work."

    def _watch_readers(self, metric: MetricKey) -> None:
        for alarm in readers(self._simulation.app).get(metric, ()):
            self.watch(alarm)

    def watch(self, alarm: Resource) -> MetricWatch | CompositeWatch | None:
        """Evaluate an alarm from now on. None if that cannot be done."""
        if alarm not in self._watches:
            self._watches[alarm] = None
            try:
                watch = self._watches[alarm] = self._new_watch(alarm)
            except NotModelledError as reason:
                self.unevaluated[alarm] = str(reason)
                self._simulation.unmodelled[full_name(alarm)] = f"never evaluated: {reason}"
                return None
            if isinstance(watch, CompositeWatch) and not self._simulation.runs_handlers:
                watch.assume_settled()
        return self._watches[alarm]

    def _new_watch(self, alarm: Resource) -> MetricWatch | CompositeWatch:
        change, act = partial(self._change, alarm), partial(self._act, alarm)
        if alarm.type != COMPOSITE_ALARM:
            return MetricWatch(self._simulation, alarm, change, act)
        state_of = partial(self._state_by_name, alarm.region)
        return CompositeWatch(self._simulation, alarm, change, act, state_of)

    def _state_by_name(self, region: str, name: str) -> str:
        """An alarm's state. One that is not evaluated here is taken to stay quiet."""
        alarm = _alarms_by_name(self._simulation.app).get((region, name))
        watch = self.watch(alarm) if alarm else None
        return watch.state if watch else "OK"

    def _change(self, alarm: Resource, old: str, new: str) -> None:
        simulation = self._simulation
        parents = [self.watch(each) for each in _dependents(simulation.app).get(alarm, ())]
        if watch := self._watches[alarm]:
            watch.state = new
        self.history.append(Transition(simulation.clock.now, alarm, new))
        if "ALARM" in (old, new):  # every alarm settles to OK as the drill starts
            simulation.record(alarm, new)
        for listener in self.on_change:
            listener(alarm, new)
        if not self._is_too_late(alarm):
            work = simulation.new_work(notices=(self._notice(alarm, old, new),))
            event = state_change_event(alarm, old, new, stamp(simulation.clock.now))
            simulation.simulator(Buses).put_service_event(alarm.region, event, work)
        for parent in parents:
            if isinstance(parent, CompositeWatch):
                simulation.clock.timer(parent.evaluate, COMPOSITE_RANK).set(self.history[-1].at)

    def _is_too_late(self, alarm: Resource) -> bool:
        """A trial asks who is told of a lost region. A notice once that is back is no answer."""
        simulation = self._simulation
        return not simulation.runs_handlers and alarm.region in simulation.clock.regions.downtimes

    def _act(self, alarm: Resource, old: str, new: str) -> None:
        simulation = self._simulation
        if self._is_too_late(alarm):
            return
        actions = [
            each
            for each in deliveries_from(alarm)
            if each.path[0] == ACTIONS[new] and each.is_enabled is not False
        ]
        if new == "ALARM" and not actions and not _is_read_elsewhere(alarm):
            simulation.warn(alarm, f"tells nobody: it has no enabled {ACTIONS[new]}")
        if not actions:
            return
        message = self._notice(alarm, old, new)
        subject = f'{new}: "{alarm.name}"'[:99]
        for action in actions:
            service = service_of(action.target_arn)
            if service not in ("lambda", "sns") and not simulation.stands_in(action):
                simulation.unmodelled[action.target_arn] = "only topics and functions are notified"
            elif not drives_capacity(action.target_arn):
                body = self._lambda_event(alarm, old, new) if service == "lambda" else message
                work = simulation.new_work(notices=(message,))
                dispatch.send(simulation, action, WorkItem(json.dumps(body), work, subject=subject))

    def _notice(self, alarm: Resource, old: str, new: str) -> dict[str, Any]:
        return {
            **notice(alarm, old, new),
            "AWSAccountId": self._simulation.account,
            "AlarmConfigurationUpdatedTimestamp": stamp(0),
            "NewStateReason": "Evaluated by the drill",
            "StateChangeTime": stamp(self._simulation.clock.now),
            "Region": alarm.region,
        }

    def _lambda_event(self, alarm: Resource, old: str, new: str) -> dict[str, Any]:
        time = stamp(self._simulation.clock.now)
        return {
            "source": "aws.cloudwatch",
            "alarmArn": alarm.arn,
            "accountId": self._simulation.account,
            "time": time,
            "region": alarm.region,
            "alarmData": state_change_event(alarm, old, new, time)["detail"],
        }
