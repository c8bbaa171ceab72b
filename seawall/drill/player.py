"""Plays a trial in a simulation of its own, and records what happens."""

import math
from collections.abc import Collection

from seawall.drill.later_runs import skip_later_runs
from seawall.drill.notices import first_notices, raised_alarms
from seawall.drill.results import Notice
from seawall.drill.trial import Outage, Piece, Poison, Trial
from seawall.model.app import Resource
from seawall.model.identity import QUEUE
from seawall.services import limits
from seawall.services.cloudwatch.alarms import metrics_on
from seawall.services.core.delivery import Delivery
from seawall.services.loops import ways_back
from seawall.services.placement.places import Place
from seawall.simulation.errors import NotModelledError
from seawall.simulation.focus import Focus
from seawall.simulation.places import offer, take_down
from seawall.simulation.repeats import WatchedAttempt
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import simulator_for, start
from seawall.simulation.simulators.cloudwatch.alarms import Alarms
from seawall.simulation.work import ANY_WORK, Step, WorkEvent

# A DLQ is idle until it is needed, and SQS is late with the metrics of one that has been for hours.
_IDLE_BEFORE = 7 * limits.HOUR
_CALL_INTERVAL = 5
_UNCOUNTED_INTERVAL = 5 * limits.MINUTE
_GROWTH = 5  # the length of a stretch of repeated calls, over that of the trial before it
_MOST_EVENTS = 1_000_000


class Player:
    """Plays one trial. `ignored_alarms` go off whatever the fault, and so tell nobody of it."""

    def __init__(
        self, trial: Trial, account: str, ignored_alarms: Collection[Resource] = ()
    ) -> None:
        self.trial = trial
        self.simulation = Simulation(trial.entry.owner.stack.app, account)
        self.events: dict[int, list[WorkEvent]] = {}
        """For each of the load's pieces, in order: everything but its failed attempts."""
        self.failures: list[WorkEvent] = []
        """The failed attempts at the first piece."""
        self.called_for = 0.0
        """How long the load was sent again and again."""
        self._ignored_alarms = ignored_alarms
        self._bad_ids: set[int] = set()
        self._event_count = 0
        self._has_kept_work = False

    def play(self) -> None:
        """Send the load under the fault, and run until nothing more can happen."""
        simulation = self.simulation
        self._focus()
        start(simulation)
        for hop in self.trial.route:
            if reason := simulator_for(simulation, hop).unplayable(hop):
                raise NotModelledError(reason)
        simulation.run(_IDLE_BEFORE)
        self.began = simulation.clock.now
        simulation.observers.append(self._observe)
        self._set_fault()
        for piece in self.trial.load.pieces:
            if piece.at:
                simulation.run(self.began + piece.at - simulation.clock.now)
            self._send(piece, is_followed=True)
        if self.trial.load.calls_for:
            self._keep_calling()
            self.called_for = simulation.clock.now - self.began
        if not simulation.settle():
            raise NotModelledError("The work was still moving after 40 days.")

    def _focus(self) -> None:
        trial, simulation = self.trial, self.simulation
        samples = {hop.carrier: trial.load.payloads.get(hop.carrier, {}) for hop in trial.onward}
        simulation.focus = Focus(trial.route, samples, ways_back(trial.delivery))
        # A hop before the last has results of its own, so here it is played as if it worked.
        for hop in trial.route[:-1]:
            simulation.access.mended |= {hop, hop.carrier}

    def _set_fault(self) -> None:
        simulation = self.simulation
        simulation.fault, simulation.fault_changes_at = self._failing, math.inf
        simulation.note("the trial begins")  # so that no entry is shared with the time before
        fault = self.trial.fault
        if isinstance(fault, Outage) and fault.culprits:
            simulation.are_targets_gone = not fault.is_running
        match fault:
            case Outage(end=end, region=Place() as region):
                take_down(simulation, region, end)
            case Outage(start=0, end=end):
                self._go_down(end)
            case Outage(start=start, end=end):
                simulation.fault_changes_at = self.began + start
                simulation.later(start, lambda: self._go_down(end))

    def _go_down(self, end: float) -> None:
        simulation, recovery = self.simulation, self.began + end
        simulation.note("the target goes down")
        simulation.fault_changes_at = recovery
        simulation.tasks.timer(lambda: simulation.note("the target recovers")).set(recovery)

    def _failing(self, delivery: Delivery, ids: tuple[int, ...]) -> Collection[int]:
        """The ids of the work that the fault makes fail in an attempt along this delivery."""
        fault = self.trial.fault
        if fault is None or fault.targets.isdisjoint((delivery, delivery.target)):
            return ()
        if isinstance(fault, Poison):
            return self._bad_ids.intersection(ids)
        if fault.is_running and ids == ANY_WORK.ids:
            return ()
        is_down = self.began + fault.start <= self.simulation.clock.now < self.began + fault.end
        return ids if is_down else ()

    def _send(self, piece: Piece, *, is_followed: bool) -> None:
        work = self.simulation.new_work()
        if piece.is_bad:
            self._bad_ids.update(work.ids)
        if is_followed:
            self.events[work.ids[0]] = []
        entry = self.trial.entry
        offer(self.simulation, entry, self.trial.load.payloads.get(entry.carrier, {}), work)

    def _keep_calling(self) -> None:
        """Send the load again and again, until its time is up or someone is told of the fault."""
        simulation, load = self.simulation, self.trial.load
        clock, end = simulation.clock, self.began + load.calls_for
        if self.trial.entry.is_periodic:  # Its schedule fires while time passes.
            first_run = next(iter(self.events.values()))
            skip_later_runs(simulation, self.trial, first_run, self._is_told)
            simulation.run(end - clock.now, until=self._is_told)
            return
        alarms, last = simulation.simulator(Alarms), None
        # Calls that no alarm counts change nothing, but a later one may show another error.
        simulation.run(_CALL_INTERVAL if alarms.is_watching else _UNCOUNTED_INTERVAL)
        while clock.now < end and not self._is_told():
            calls = WatchedAttempt(clock.now, [])
            with simulation.metrics.noting(calls.points):
                for piece in load.pieces:
                    self._send(piece, is_followed=False)
                simulation.run(_CALL_INTERVAL if alarms.is_watching else _UNCOUNTED_INTERVAL)
            if last and self._is_steady and _values(last) == _values(calls):
                self._repeat(calls, end)
            last = calls

    @property
    def _is_steady(self) -> bool:
        """Whether calls that went alike will go on so: nothing piles up, and no traffic moves."""
        return not self._has_kept_work and not self.trial.entry.moves_traffic

    def _repeat(self, calls: WatchedAttempt, end: float) -> None:
        """Take the calls as made again and again, for longer each time."""
        simulation, now = self.simulation, self.simulation.clock.now
        interval = now - calls.at
        seconds = min(_GROWTH * (now - self.began), end - now)
        count = int(seconds / interval) - 1
        if count > 0:
            for point in calls.points:
                point.series.repeat(point, interval, count, growth=0)
            simulation.run(count * interval, until=self._is_told)

    def _is_told(self) -> bool:
        return bool(self.trial.fault and self.simulation.alerts and self.notices)

    def _observe(self, event: WorkEvent) -> None:
        self._event_count += 1
        if self._event_count > _MOST_EVENTS:
            raise NotModelledError(f"The work was still moving after {_MOST_EVENTS:,} steps.")
        if event.failed_on and event.delivery and _shows_a_pile(event.delivery.target):
            self._has_kept_work = True
        if event.kind is not Step.FAILED:
            for work_id in event.ids:
                if work_id in self.events:
                    self.events[work_id].append(event)
        elif event.delivery is self.trial.delivery.carrier and next(iter(self.events)) in event.ids:
            self.failures.append(event)
        if isinstance(self.trial.fault, Outage) and self._is_failed_attempt(event):
            # Their own alarms count these requests, as they would the real code's.
            for callee in self.trial.fault.callees:
                offer(self.simulation, callee, {}, self.simulation.new_work())

    def _is_failed_attempt(self, event: WorkEvent) -> bool:
        """A load balancer reports only that it refused. Other senders report the attempt first."""
        if event.delivery is not self.trial.delivery.carrier or event.times > 1:
            return False
        return event.kind is Step.FAILED or (event.kind is Step.REFUSED and not self.failures)

    @property
    def alarms(self) -> list[Resource]:
        """The alarms that have gone off, whether or not they told anyone."""
        raised = raised_alarms(self.simulation, self.began)
        return [alarm for alarm in raised if alarm not in self._ignored_alarms]

    @property
    def notices(self) -> list[Notice]:
        return first_notices(self.simulation, self.began, self.alarms)


def _values(calls: WatchedAttempt) -> list[tuple[object, float]]:
    return [(point.series, round(point.value, 3)) for point in calls.points]


def _shows_a_pile(holder: Resource | None) -> bool:
    """Whether an alarm may see failed work build up there."""
    return holder is not None and holder.type == QUEUE and bool(metrics_on(holder))
