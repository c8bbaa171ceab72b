"""One execution, and what its end means for the work that it carries."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from seawall.model.app import App, Resource, derived
from seawall.model.values import typed
from seawall.services.apigateway.responses import error_status_in
from seawall.services.core.causes import Cause
from seawall.services.core.delivery import Delivery, Mode, deliveries_of_kind
from seawall.services.stepfunctions import (
    is_express,
    keeper_of_failed_items,
    keeps_nothing,
    time_limit,
)
from seawall.services.workflow_definitions import definition_of
from seawall.simulation.clock import EPOCH, stamp
from seawall.simulation.errors import FAULT_NAME
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.stepfunctions.data import (
    Data,
    Frame,
    Language,
    NoData,
    State,
    StateError,
)
from seawall.simulation.simulators.stepfunctions.futures import Future, Scheduler, Steps
from seawall.simulation.simulators.stepfunctions.states import Path, States
from seawall.simulation.simulators.stepfunctions.tasks import TaskAttempt
from seawall.simulation.work import ANY_WORK, Step, Work


@derived
def _tasks(app: App) -> dict[tuple[Resource, Path], tuple[Delivery, Delivery]]:
    """Each task, as itself and as the route that a caught error leads along."""
    return {
        (each.owner, each.path[1:]): (each, replace(each, is_failure_route=True))
        for each in deliveries_of_kind(app, "workflow-task")
    }


@derived
def _definition(machine: Resource) -> Any:
    return typed(definition_of(machine))


class Execution:
    """A run of a state machine.

    Attributes:
        status: RUNNING, SUCCEEDED, FAILED, TIMED_OUT or ABORTED.
        input: What it was started with.
        output: What it returned, once it has succeeded.
        error: Why it did not, with `.name` and `.cause`.
    """

    def __init__(
        self,
        simulation: Simulation,
        scheduler: Scheduler,
        machine: Resource,
        name: str,
        data: Any,
        work: Work,
    ) -> None:
        self.machine, self.name, self.input = machine, name, data
        self.arn = f"{machine.arn.replace(':stateMachine:', ':execution:')}:{name}"
        self.status, self.output = "RUNNING", None
        self.error: StateError | None = None
        self.scheduler, self.clock = scheduler, simulation.clock
        self.started = self.clock.now
        self.ended: float | None = None
        self.finished = Future()
        self.is_awaited = False
        """Whether a caller gets its result."""
        self._simulation, self._work = simulation, work.without_lineage()
        self.failed_on: Delivery | None = None  # the task whose work is not done or handed on
        self._handed_on: Delivery | None = None  # the last whose work a catcher passed to a task
        self._caught = ""  # who caught its error, as a clause
        self._has_caught = False
        self.error_status: int | None = None
        """The HTTP status that it puts in its output after a caught error."""

    def begin(
        self,
        language: Callable[[], Language] | None,
        attempt: Callable[[Delivery, Work], TaskAttempt],
        entry: Path = (),
    ) -> None:
        """With an `entry`, it begins at that task and ends as soon as that has succeeded."""
        self._language = language() if language else None
        self._attempt, self._entry = attempt, entry
        machine, definition = self.machine, _definition(self.machine)
        own = {"Id": self.arn, "Input": self.input, "Name": self.name}
        context = {
            "Execution": own
            | {"RoleArn": machine.text("RoleArn"), "StartTime": stamp(self.started)},
            "StateMachine": {"Id": machine.arn, "Name": machine.name},
        }
        frame = Frame(context, definition.get("QueryLanguage") == "JSONata")
        steps = self.scheduler.spawn(States(self, entry).play(definition, (), self.input, frame))
        timeout = time_limit(machine) or math.inf
        late = StateError("States.Timeout", f"The execution took over {timeout:g} s")
        self.scheduler.deadline(steps, timeout, late)
        self.finished.then(steps.settle)

        def end() -> None:
            status = (
                "TIMED_OUT" if steps.error is late else "FAILED" if steps.error else "SUCCEEDED"
            )
            self.end(status, steps.error, steps.value)

        steps.then(end)

    def data_of(self, state: State, data: Any, frame: Frame) -> NoData:
        if self._has_caught:
            self.error_status = error_status_in(state) or self.error_status
        if self._language:
            return Data(state, data, frame, self._language)
        if state.get("Type") == "Choice":
            why = "with no data, its Choice states take each way in turn"
            self._simulation.unmodelled[self.machine.origin.name] = why
        return NoData(state, data, frame)

    def task(self, path: Path, read: Callable[[], NoData], frame: Frame) -> Steps:
        simulation, work = self._simulation, self._work
        delivery, route = _tasks(simulation.app)[self.machine, path]
        failed = self.failed_on if self.failed_on is not delivery and self._caught else None
        if failed and keeps_nothing(delivery):
            return (yield from self._attempt(delivery, work).run(read, frame))
        if failed:
            self._handed_on = failed
            simulation.report(
                Step.DIVERTED, failed, work, f"{self._caught}, and goes on to {path[-1]}"
            )
            work = work._replace(failed_on=failed)
        try:
            attempt = self._attempt(route if failed else delivery, work)
            result = yield from attempt.run(read, frame)
        except StateError as error:
            error.delivery = delivery
            self.failed_on = failed or delivery
            simulation.warn(self.machine, f"failed at {path[-1]}{_named(error)}")
            raise
        if failed or self.failed_on is delivery:
            self.failed_on, self._caught = None, ""
        if path == self._entry:
            self.end("SUCCEEDED")
            yield Future()
        return result

    def note_caught(self, error: StateError) -> None:
        self._has_caught = True
        if self.failed_on and not self._caught:
            self._caught = f"{self.machine} catches the error of {self.failed_on.path[-1]}"

    def fails_any_work(self, error: StateError) -> bool:
        """Whether other work would meet the error too, as in an outage or with no permission."""
        task, failing = error.delivery, self._simulation.failing
        return not task or not failing(task, self._work) or bool(failing(task, ANY_WORK))

    def note_tolerated(self, state: State, name: str) -> None:
        """A Map goes on without a failed item, which only its own records can then keep."""
        task, self.failed_on, self._caught = self.failed_on, None, ""
        if task is None:
            return
        tolerates = f"The Map state {name} of {self.machine} tolerates the failure of an item"
        if keeper := keeper_of_failed_items(state):
            self._report_kept(task, f"{tolerates}, and {keeper}")
        else:
            reason = f"{tolerates}, and an Express child execution keeps no input"
            self._simulation.report(Step.DROPPED, task, self._work, reason)

    def end(self, status: str, error: StateError | None = None, output: Any = None) -> None:
        if self.ended is not None:
            return
        self.status, self.error, self.output, self.ended = status, error, output, self.clock.now
        record = self._simulation.warn if error else self._simulation.record
        text = f"ended an execution as {status}"
        if error and self._simulation.runs_handlers:  # A cause may then come from the user's code.
            record(self.machine, f"{text}: {error}"[:200])
        else:
            record(self.machine, text + _named(error))
        if self.failed_on:
            self._report(self.failed_on)
        elif self._handed_on and error and not is_express(self.machine):
            self._report(self._handed_on)
        self.finished.settle(self.description())

    def _report(self, task: Delivery) -> None:
        report, work, machine = self._simulation.report, self._work, self.machine
        ends = "times out" if self.status == "TIMED_OUT" else "fails"
        fails = f"The execution of {machine} {ends} at {task.path[-1]}"
        if self.status == "SUCCEEDED" and self.is_awaited and self.error_status:
            report(Step.REFUSED, task, work, f"{self._caught}, and returns {self.error_status}")
        elif self.status == "SUCCEEDED":
            cause = Cause("catch-keeps-nothing", "its Catch leads to no task that keeps the work")
            self._simulation.hidden_errors[task] = cause
            report(
                Step.DROPPED,
                task,
                work,
                f"{self._caught}, and succeeds without passing the work on",
            )
        elif self.is_awaited:
            report(Step.REFUSED, task, work, f"{fails}, and its caller gets the error")
        elif is_express(machine):
            report(Step.DROPPED, task, work, f"{fails}, and an Express workflow keeps no input")
        else:
            # A redrive enters a Fail state again, and fails again.
            is_final = self.status == "FAILED" and not (self.error and self.error.delivery)
            keeps = "keeps its input for 90 days" if is_final else "can be redriven for 14 days"
            self._report_kept(task, f"{fails}, and {keeps}")

    def _report_kept(self, task: Delivery, reason: str) -> None:
        report, work, machine = self._simulation.report, self._work, self.machine
        report(Step.DIVERTED, task, work, reason)
        kept = Delivery(
            kind="failed-execution",
            mode=Mode.ASYNC,
            owner=machine,
            source=machine,
            target=machine,
            is_failure_route=True,
            keeps_in_place=True,
        )
        report(Step.SUCCEEDED, kept, work._replace(failed_on=task))

    def description(self) -> dict[str, Any]:
        """As in DescribeExecution, with times in milliseconds as in events."""
        error = {"error": self.error.name, "cause": self.error.cause} if self.error else {}
        found = {
            "executionArn": self.arn,
            "stateMachineArn": self.machine.arn,
            "name": self.name,
            "status": self.status,
            "startDate": int((EPOCH + self.started) * 1000),
            "stopDate": None if self.ended is None else int((EPOCH + self.ended) * 1000),
            "input": json.dumps(self.input),
            "output": json.dumps(self.output) if self.status == "SUCCEEDED" else None,
        }
        return {name: value for name, value in found.items() if value is not None} | error


def _named(error: StateError | None) -> str:
    """The end of a sentence that names an error, unless it is the drill's own."""
    return f" ({error.name})" if error and error.name not in ("", FAULT_NAME) else ""
