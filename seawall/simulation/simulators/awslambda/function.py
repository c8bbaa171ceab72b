"""One function: its invocations, its faults and its metrics."""

import json
import math
import traceback
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from textwrap import shorten
from types import SimpleNamespace
from typing import Any

from seawall.durations import duration
from seawall.model.app import App, Resource, derived
from seawall.model.identity import ALIAS
from seawall.model.values import as_dict
from seawall.services import limits
from seawall.services.awslambda.functions import LATEST, log_group_of
from seawall.services.cloudwatch.alarms import metrics
from seawall.services.cloudwatch.reporting import STAMPED_AT_START
from seawall.services.message_sizes import size_of
from seawall.simulation.clock import Killed
from seawall.simulation.errors import FAULT_NAME, DrillError, NotModelledError, never_swallowed
from seawall.simulation.invocation import CALL_LATENCY, Invocation
from seawall.simulation.metrics import MetricSeries, key
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.awslambda.environments import (
    ColdStart,
    EnvironmentPool,
    ExecutionEnvironment,
)
from seawall.simulation.simulators.awslambda.logs import ship_log
from seawall.simulation.simulators.awslambda.occupancy import Occupancy
from seawall.simulation.simulators.logs import Logs
from seawall.simulation.work import Work

# Lambda stops a function that has been invoked about this often in one chain of requests.
_RECURSION_LIMIT = 16
_LONGEST_CHAIN = 1000
# Each costs a cold start, so further invocations that overlap share these.
_MOST_ENVIRONMENTS = 50
_SEAWALL = Path(__file__).parents[3]
_DRILLS_CODE = (str(_SEAWALL / "simulation"), str(_SEAWALL / "testing"), "<frozen importlib")
_FAULT = {"errorMessage": "the drill made it fail", "errorType": FAULT_NAME}


def _json_default(value: object) -> object:
    if isinstance(value, Decimal | bytes):
        return value.decode() if isinstance(value, bytes) else float(value)
    raise TypeError(f"Unable to marshal response: {type(value).__name__} is not JSON serializable")


def _error(kind: str, message: str) -> dict[str, Any]:
    return {"errorMessage": message, "errorType": kind}


def _own_frames(error: Exception) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return traceback.format_list([f for f in frames if not f.filename.startswith(_DRILLS_CODE)])


@derived
def _watches_concurrency(app: App) -> bool:
    return any(metric.name == "ConcurrentExecutions" for metric in metrics(app))


def call_handler(
    handler: Callable[[Any, Any], object], invocation: Invocation, context: Any
) -> None:
    """The event and the response pass through JSON, as they do on AWS."""
    response = handler(json.loads(json.dumps(invocation.event)), context)
    text = json.dumps(response, default=_json_default, ensure_ascii=False)
    if size_of(text) <= limits.MAX_RESPONSE_BYTES:
        invocation.response = json.loads(text)
    else:
        largest = limits.MAX_RESPONSE_BYTES
        message = f"Response payload size exceeded maximum allowed payload size ({largest} bytes)."
        invocation.error = _error("Function.ResponseSizeTooLarge", message)


class SimulatedFunction:
    """A deployed function.

    Each of its `invocations` has `.event`, `.response`, `.error`, `.log`, `.calls`, `.started`,
    and `.environment`, the number of the environment that it ran in.
    """

    def __init__(
        self,
        simulation: Simulation,
        resource: Resource,
        cold_start: ColdStart,
        in_region: Occupancy,
    ) -> None:
        self.resource = resource
        self.name, self.arn, self.role = resource.name, resource.arn, resource.text("Role")
        self.timeout = int(resource.number("Timeout") or limits.DEFAULT_FUNCTION_TIMEOUT)
        self.environment: dict[str, str] = dict(as_dict(resource.get("Environment", "Variables")))
        self.invocations: list[Invocation] = []
        self._simulation = simulation
        self._cold_start = cold_start
        self.is_stand_in = self._is_plain_stand_in = not simulation.runs_handlers
        self._pool = EnvironmentPool(resource.number("ReservedConcurrentExecutions"))
        self._crashes: deque[int] = deque()
        self._throttled_until = 0.0
        self._may_recurse = resource.get("RecursiveLoop") == "Allow"
        self._running, self._running_in_region = Occupancy(), in_region
        self._counts_concurrency = simulation.runs_handlers or _watches_concurrency(simulation.app)
        self._series: dict[tuple[str, str], list[MetricSeries]] = {}

    # For tests

    def crash(self, *, after_calls: int = 0, times: int = 1) -> None:
        """Kill the next invocations. No `finally` block can make a call, and module state is lost.

        Args:
            after_calls: How many AWS or HTTP calls each makes first. One that makes fewer dies as
                it returns.
            times: How many invocations die.
        """
        self._crashes.extend([after_calls] * times)

    def throttle(self, seconds: float) -> None:
        """Refuse every invocation for a while, as when the account is out of concurrency.

        Args:
            seconds: For how long.
        """
        self._throttled_until = self._simulation.clock.now + seconds
        self._simulation.note(f"{self.resource} is throttled for {duration(seconds)}")

    def spread(self, environments: int) -> None:
        """Give invocations to this many environments in turn, as heavier traffic would.

        Args:
            environments: How many. The function's reserved concurrency is the most that it gets.
        """
        self._pool.spread = environments

    def invoke(self, event: object) -> Invocation:
        """Invoke the function and wait for it.

        Args:
            event: Anything that JSON can hold.
        """
        invocation = self.run(json.loads(json.dumps(event)), self.arn, self._simulation.work())
        if invocation is None:
            raise DrillError(self.refusal)
        return invocation

    # For simulators

    def stand_in(self, handler: Callable[[Any, Any], object] | None) -> None:
        self._pool.clear()
        self.is_stand_in, self._is_plain_stand_in = True, handler is None
        if handler:
            self._cold_start = lambda *_: partial(call_handler, handler)
        subject = f"The duration of {self.resource}"
        self._simulation.unmodelled.pop(subject, None)
        if handler is None and 0 < self._pool.reserved < math.inf:
            self._simulation.unmodelled[subject] = (
                f"its stand-in takes {CALL_LATENCY * 1000:g} ms, so its reserved concurrency "
                "throttles little. Give it a handler that sleeps as long as the real one runs"
            )

    @property
    def switched_off(self) -> bool:
        return self._pool.reserved == 0

    @property
    def refusal(self) -> str:
        """Why Lambda refuses an invocation that is no part of a loop."""
        if self._simulation.is_region_down(self.resource.region):
            return f"the region of {self.resource} is down"
        return f"{self.resource} is throttled"

    def is_looping(self, work: Work) -> bool:
        return not self._may_recurse and work.lineage.count(self.arn) >= _RECURSION_LIMIT

    def run(
        self,
        event: Any,
        arn: str,
        work: Work,
        *,
        fails: bool = False,
        request_id: str = "",
        since: float | None = None,
        concurrency: float = 1,
    ) -> Invocation | None:
        """One invocation, or None if Lambda refuses it: it is throttled, down or in a loop."""
        simulation, clock, pool = self._simulation, self._simulation.clock, self._pool
        if self._refuses(arn, work):
            return None
        if clock.tasks_overlap:
            since, concurrency = clock.now, _MOST_ENVIRONMENTS
        elif since is None:
            since = clock.now
        lineage = work.lineage if self._may_recurse else (*work.lineage, self.arn)
        work = work._replace(lineage=lineage, invocations=work.invocations + 1)
        environment = pool.take(since, concurrency)
        # When it would have begun on AWS, where no invocation waits for the drill.
        due = since if clock.tasks_overlap else max(since, environment.free_at)
        self._enter(arn, due)
        request_id = request_id or simulation.uuid()
        invocation = Invocation(
            self.resource, event, request_id, clock.now, work, environment.number
        )
        invocation.dies_after = self._crashes.popleft() if self._crashes else None
        invocation.is_stand_in = self.is_stand_in
        self.invocations.append(invocation)
        outer, is_alive = (clock.deadline, simulation.running), False
        clock.deadline, simulation.running = clock.now + self.timeout, invocation
        try:
            self._handle(environment, invocation, arn, fails or simulation.is_down(self.arn))
            is_alive = True
        except (Killed, SystemExit):
            invocation.response = None
            invocation.error = (
                _error("Sandbox.Timedout", f"Task timed out after {self.timeout:.2f} seconds")
                if clock.now >= clock.deadline
                else _error("Runtime.ExitError", "Runtime exited with error: signal: killed")
            )
        finally:
            clock.deadline, simulation.running = outer
            free_at = due + (clock.now - invocation.started) - 1e-9  # spare it any rounding
            self._leave(due, free_at)
            pool.busy -= 1
            if is_alive:
                pool.give_back(environment, free_at)
        invocation.ended = clock.now
        self._report(invocation, arn)
        return invocation

    def _enter(self, arn: str, at: float) -> None:
        if not self._counts_concurrency:
            return
        self._running.enter()
        self._running_in_region.enter()
        now = self._simulation.clock.now
        of_region, *of_function = self._series_of(arn, "ConcurrentExecutions")
        of_region.add(now, self._running_in_region.at(at))
        for series in of_function:
            series.add(now, self._running.at(at))

    def _leave(self, start: float, end: float) -> None:
        if self._counts_concurrency:
            self._running.leave(start, end)
            self._running_in_region.leave(start, end)

    @property
    def _is_full(self) -> bool:
        pool, clock = self._pool, self._simulation.clock
        running = self._running.at(clock.now) if clock.tasks_overlap else pool.busy
        return running >= pool.reserved

    def _refuses(self, arn: str, work: Work) -> bool:
        simulation = self._simulation
        if simulation.is_region_down(self.resource.region):
            return True
        if work.invocations >= _LONGEST_CHAIN:
            raise NotModelledError(
                f"Work goes round through {self.resource} without end, in a loop that "
                "Lambda does not detect."
            )
        if self.is_looping(work):
            self.put_metrics(arn, RecursiveInvocationsDropped=1)
            simulation.warn(self.resource, "was stopped by Lambda, in a recursive loop")
        elif self._is_full or simulation.clock.now < self._throttled_until:
            self.put_metrics(arn, Throttles=1)
            simulation.record(self.resource, "was throttled")
        else:
            return False
        return True

    def _handle(
        self, environment: ExecutionEnvironment, invocation: Invocation, arn: str, fails: bool
    ) -> None:
        clock = self._simulation.clock
        clock.sleep(CALL_LATENCY)
        if invocation.dead:
            raise Killed
        if fails:
            invocation.error = _FAULT
        elif self._is_plain_stand_in:
            event = as_dict(invocation.event)
            is_request = "httpMethod" in event or "rawPath" in event
            invocation.response = {"statusCode": 200} if is_request else {}
        else:
            environment.handler = environment.handler or self._cold_start(
                self.resource, self.environment
            )
            try:
                with never_swallowed():
                    environment.handler(invocation, self._context(invocation, arn))
            except Exception as error:
                invocation.error = _error(type(error).__name__, str(error))
                invocation.error["stackTrace"] = _own_frames(error)
        if invocation.dies_after is not None or clock.now >= clock.deadline:
            raise Killed

    def _context(self, invocation: Invocation, arn: str) -> SimpleNamespace:
        clock, deadline = self._simulation.clock, invocation.started + self.timeout
        return SimpleNamespace(
            aws_request_id=invocation.request_id,
            client_context=None,
            function_name=self.name,
            function_version="$LATEST",
            get_remaining_time_in_millis=lambda: max(int((deadline - clock.now) * 1000), 0),
            identity=SimpleNamespace(cognito_identity_id=None, cognito_identity_pool_id=None),
            invoked_function_arn=arn,
            log_group_name=log_group_of(self.resource),
            log_stream_name="drill",
            memory_limit_in_mb=self.resource.text("MemorySize") or "128",
            tenant_id=None,
        )

    def _report(self, invocation: Invocation, arn: str) -> None:
        simulation, error, calls = self._simulation, invocation.error, invocation.calls
        milliseconds = (invocation.ended - invocation.started) * 1000
        values = {"Invocations": 1, "Errors": bool(error), "Duration": milliseconds}
        for name, value in values.items():
            at = (
                invocation.started if ("AWS/Lambda", name) in STAMPED_AT_START else invocation.ended
            )
            for series in self._series_of(arn, name):
                series.add(at, value)
        if simulation.runs_handlers:
            ship_log(simulation, invocation)
        elif error:
            simulation.simulator(Logs).count_uncaught_error(self.resource)
        if error and error["errorType"] == "Runtime.ExitError":
            after = f" after call {len(calls)}, {calls[-1].action}" if calls else ""
            simulation.record(self.resource, f"died{after}")
        elif error is _FAULT:
            why = ", because the drill made it fail" if simulation.runs_handlers else ""
            simulation.warn(self.resource, f"failed{why}")
        elif error:
            message = shorten(error["errorMessage"], 80)
            simulation.warn(self.resource, f"failed: {error['errorType']}: {message}")

    def put_metrics(self, arn: str, **values: float) -> None:
        for name, value in values.items():
            for series in self._series_of(arn, name):
                series.add(self._simulation.clock.now, value)

    def _series_of(self, arn: str, name: str) -> list[MetricSeries]:
        if (arn, name) not in self._series:
            by_name = {"FunctionName": self.name}
            by_resource = by_name | {"Resource": arn.partition(":function:")[2]}
            sets = [{}, by_name, by_resource]
            for version in self._versions_run(arn):
                sets.append(by_resource | {"ExecutedVersion": version})
            self._series[arn, name] = [
                self._simulation.metrics.series(key(self.resource.region, "AWS/Lambda", name, each))
                for each in sets
            ]
        return self._series[arn, name]

    def _versions_run(self, arn: str) -> list[str]:
        """The values of ExecutedVersion, which only an invocation through an alias has."""
        alias = self._simulation.resources.by_arn(arn)
        if not alias or alias.type != ALIAS:
            return []
        version = alias.text("FunctionVersion")
        # The first version that is published is number 1.
        return [version] if version.isdigit() or version == LATEST else [version, "1"]
