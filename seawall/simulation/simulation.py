"""What the simulators share, and the loop that runs them."""

import itertools
import math
import random
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from seawall.model.app import App, Resource
from seawall.model.values import service_of
from seawall.services import limits
from seawall.services.core.causes import Cause
from seawall.services.core.delivery import Delivery
from seawall.simulation.access import AccessChecks
from seawall.simulation.clock import Action, Agenda, Killed, SimulationClock
from seawall.simulation.copies import Copies
from seawall.simulation.errors import NotModelledError
from seawall.simulation.focus import Focus
from seawall.simulation.invocation import CALL_LATENCY, FunctionCall, Invocation
from seawall.simulation.metrics import Metrics
from seawall.simulation.names import without_secrets
from seawall.simulation.regions import target_region
from seawall.simulation.resources import Resources
from seawall.simulation.timeline import Timeline
from seawall.simulation.work import Notification, Step, Work, WorkEvent

S = TypeVar("S")

# Asked before each attempt along a delivery. It returns those of the work ids that fail.
FaultHook = Callable[[Delivery, tuple[int, ...]], Collection[int]]

# Longer than SNS retries (23 days) followed by a stay in a DLQ (14).
_LONGEST_SETTLING = 40 * limits.DAY
_MOST_OVERRUN = 1.0  # for which a run waits for the handlers that start as it ends
_MOST_AT_ONCE = 100_000


class Simulation:
    """An app in virtual time.

    Unless it `runs_handlers`, every function and outside target is a stand-in, nothing needs moto,
    and only what work reaches is played.
    """

    def __init__(
        self, app: App, account: str, *, runs_handlers: bool = False, seed: int = 0
    ) -> None:
        self.runs_handlers = runs_handlers
        self.app = app
        self.account = account
        self.clock = SimulationClock()
        # Whatever may invoke a function, so only `run` and `settle` do it.
        self.tasks = Agenda(self.clock.regions)
        self.timeline = Timeline()
        self.resources = Resources(app)
        self.metrics = Metrics(self.clock)
        self.unmodelled: dict[str, str] = {}  # what is assumed or left out, with the reason
        self.access = AccessChecks(app, self.unmodelled, runs_handlers=runs_handlers)
        self.copies = Copies(has_only_stand_ins=not runs_handlers)
        self.stand_ins: set[str] = set()  # the ARNs of other targets that take anything
        self.focus = Focus()
        self.hidden_errors: dict[Delivery, Cause] = {}  # why each passed for a success
        self.fault: FaultHook | None = None
        # Before this moment and after it, the same attempt has the same result. None: not known.
        self.fault_changes_at: float | None = None
        self.are_targets_gone = False  # whether those that the fault fails do not even answer
        self.outages: dict[str, float] = {}  # when each service, host or ARN is back
        self.observers: list[Callable[[WorkEvent], object]] = []
        self.alerts: list[Notification] = []
        self.running: Invocation | None = None
        self.problems: dict[str, None] = {}  # a set, in order
        self._carried: Work | None = None
        self._work_ids = itertools.count(1)
        self._random = random.Random(f"simulation {seed}")
        self._jitter = random.Random(f"jitter {seed}")
        self._simulators: dict[object, object] = {}

    def simulator(self, kind: Callable[["Simulation"], S]) -> S:
        """This simulation's one instance of a simulator, which is made on first use."""
        if kind not in self._simulators:
            self._simulators[kind] = kind(self)
        return cast(S, self._simulators[kind])

    # Time

    def later(self, seconds: float, task: Action, region: str = "") -> None:
        self.tasks.timer(task, region=region).set(self.clock.now + seconds)

    def back_off(self, seconds: float) -> float:
        """The wait after a throttle. Where tasks overlap, it is cut by up to half at random.

        Retries that stayed in step would throttle each other every time, however short they were.
        """
        if self.clock.tasks_overlap:
            return seconds * self._jitter.uniform(0.5, 1)
        return seconds

    def run(
        self, seconds: float, until: Callable[[], object] | None = None, step: float = math.inf
    ) -> bool:
        """Let time pass, and say whether `until` held. It is asked after each event and step."""
        clock, end = self.clock, self.clock.now + seconds
        moved_at, turns, task_at = clock.now, 0, -math.inf
        while not (holds := bool(until and until())):
            turns = turns + 1 if moved_at == clock.now else 0
            moved_at = clock.now
            if turns > _MOST_AT_ONCE:
                raise NotModelledError("Something goes on without end while no time passes.")
            due, timer = self.tasks.due, clock.next_timer
            if timer <= clock.now:
                clock.advance_to(clock.now)
            elif due <= clock.now <= end:
                task_at = clock.now
                clock.run_task(self.tasks)
            elif clock.now < end:
                clock.advance_to(min(end, due, timer, clock.now + step))
            else:
                break
        # A handler on its own time has done its writes, but still has its messages in flight.
        is_ahead = task_at == clock.now < clock.furthest
        if is_ahead and (holds or clock.furthest < end + _MOST_OVERRUN):
            clock.advance_to(clock.furthest)
        return holds

    def settle(
        self, until: Callable[[], object] | None = None, limit: float = _LONGEST_SETTLING
    ) -> bool:
        """Run until nothing more can happen or `until` holds, and say whether that came in time.

        Schedules, which would never let it end, do not fire meanwhile.
        """
        clock, tasks = self.clock, self.tasks
        clock.is_settling = True
        try:
            return self.run(
                limit, lambda: tasks.due == math.inf == clock.next_timer or (until and until())
            )
        finally:
            clock.is_settling = False

    # Work

    def new_work(self, notices: tuple[dict[str, Any], ...] = ()) -> Work:
        return Work((next(self._work_ids),), notices)

    def work(self) -> Work:
        """The work that a message sent at this moment belongs to."""
        if self._carried:
            return self._carried
        return self.running.work if self.running else self.new_work()

    @contextmanager
    def carrying(self, work: Work) -> Iterator[None]:
        """Make what moto does meanwhile belong to this work, and to no handler."""
        outer, self._carried = self._carried, work
        try:
            with self.acting_as(None):
                yield
        finally:
            self._carried = outer

    def failing(self, delivery: Delivery, work: Work) -> Collection[int]:
        """The ids of the work that a fault makes fail in the attempt that is about to be made."""
        arn = delivery.target.arn if delivery.target else delivery.target_arn
        if self.outages and self.is_down(urlsplit(arn).hostname or arn):
            return work.ids
        if self.is_target_region_down(delivery):
            return work.ids
        return self.fault(delivery, work.ids) if self.fault else ()

    def stands_in(self, delivery: Delivery) -> bool:
        """Whether a target that is not simulated takes anything, as an address or a URL does."""
        arn = delivery.target_arn
        return not self.runs_handlers or arn in self.stand_ins or service_of(arn) in ("", "logs")

    def report(
        self,
        kind: Step,
        delivery: Delivery | None,
        work: Work,
        reason: str = "",
        place: Resource | None = None,
        times: int = 1,
        cause: str = "",
    ) -> None:
        if self.observers:
            event = WorkEvent(
                self.clock.now,
                kind,
                work.ids,
                delivery,
                reason,
                work.failed_on,
                place,
                times,
                cause,
            )
            for observer in self.observers:
                observer(event)

    def record_alert(
        self,
        work: Work,
        topic: str,
        protocol: str,
        endpoint: str,
        message: str,
        subscriber: str = "",
    ) -> None:
        """Record that a subscriber has been told of the alarms that this work is about."""
        subscriber = subscriber or without_secrets(endpoint)
        for notice in work.notices:
            self.alerts.append(
                Notification(self.clock.now, topic, protocol, endpoint, message, notice, subscriber)
            )
            if notice["NewStateValue"] == "ALARM":
                alarm = self.resources.by_arn(notice["AlarmArn"])
                self.record(alarm or "SNS", f"{subscriber} is told")

    # The timeline

    def record(self, source: Resource | str, text: str, *, is_problem: bool = False) -> None:
        self.timeline.add(self.clock.now, source, self.app.shown(text), is_problem=is_problem)

    def warn(self, source: Resource | str, text: str) -> None:
        """Record something that may be why a test fails."""
        self.record(source, text, is_problem=True)
        self.problems[f"{source}: {text}"] = None

    def note(self, text: str) -> None:
        self.timeline.note(self.clock.now, text)

    # Names, and handlers' calls

    def uuid(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def arn(self, service: str, region: str, name: str) -> str:
        return f"arn:aws:{service}:{region}:{self.account}:{name}"

    def function_arn(self, region: str, name: str) -> str:
        """The ARN for a name or an ARN, with its qualifier unless that is $LATEST."""
        arn = name if name.startswith("arn:") else self.arn("lambda", region, f"function:{name}")
        return arn.removesuffix(":$LATEST")

    def is_down(self, name: str) -> bool:
        return self.outages.get(name, 0) > self.clock.now

    def is_region_down(self, region: str) -> bool:
        return self.clock.regions.back_at(region) > self.clock.now

    def is_target_region_down(self, delivery: Delivery) -> bool:
        return bool(self.clock.regions.downtimes) and self.is_region_down(target_region(delivery))

    @contextmanager
    def acting_as(self, invocation: Invocation | None) -> Iterator[None]:
        outer, self.running = self.running, invocation
        try:
            yield
        finally:
            self.running = outer

    @contextmanager
    def step(self, invocation: Invocation, call: FunctionCall) -> Iterator[None]:
        """Make one call of a handler, and kill the handler if it is to crash there."""
        with invocation.turn:
            if invocation.dead:
                raise Killed
            self.clock.sleep(CALL_LATENCY)
            invocation.calls.append(call)
            try:
                yield
            finally:
                if invocation.dead:
                    raise Killed
