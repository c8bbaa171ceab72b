"""Lambda's queue of asynchronous invocations: retries, maximum age and destinations."""

import json
from dataclasses import dataclass, field
from typing import Any

from seawall.model.values import service_of
from seawall.services import limits
from seawall.services.awslambda.asynchronous import async_queue_of
from seawall.services.awslambda.functions import LATEST, QualifiedFunction
from seawall.services.core.delivery import Delivery
from seawall.simulation import dispatch
from seawall.simulation.clock import moment, stamp
from seawall.simulation.dispatch import delay_after
from seawall.simulation.invocation import Invocation
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.awslambda.function import SimulatedFunction
from seawall.simulation.simulators.awslambda.outcomes import report_attempt
from seawall.simulation.work import Work, WorkItem, text_attributes
from seawall.text import plural

_LONGEST_THROTTLE_DELAY = 5 * limits.MINUTE
# Lambda would run a whole burst at once. Each environment costs a cold start, so this stops at ten.
_BURST = 10
_GIVING_UP = {
    "EventAgeExceeded": "once its maximum age left no time for another attempt",
    "RecursiveInvocationException": "since it is part of a loop",
    "RetriesExhausted": "after {attempts}",
    "ZeroReservedConcurrency": "since its reserved concurrency is 0",
}


def object_key(at: float, prefix: str, uuid: str) -> str:
    """Where Lambda puts the record of a failure in a bucket."""
    return f"aws/lambda/{prefix}/{moment(at):%Y/%m/%d/%Y-%m-%dT%H.%M.%S}-{uuid}"


def qualified(arn: str) -> str:
    return arn if arn.count(":") == 7 else f"{arn}:$LATEST"


@dataclass
class _QueuedEvent:
    function: SimulatedFunction
    arn: str
    payload: Any
    work: Work
    queue: Delivery  # Lambda's own, with the retries and the failure routes
    delivery: Delivery  # the one that brought it
    received: float
    request_id: str
    attempts: list[Invocation] = field(default_factory=list)
    throttles: int = 0


class EventQueue:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def add(
        self,
        function: SimulatedFunction,
        arn: str,
        payload: Any,
        work: Work,
        delivery: Delivery | None,
    ) -> None:
        simulation, qualifier = self._simulation, arn.removeprefix(function.arn)[1:]
        queue = async_queue_of(QualifiedFunction(function.resource, qualifier or LATEST))
        function.put_metrics(arn, AsyncEventsReceived=1)
        now, request_id = simulation.clock.now, simulation.uuid()
        event = _QueuedEvent(
            function, arn, payload, work, queue, delivery or queue, now, request_id
        )
        self._schedule(event, 0)

    def _schedule(self, event: _QueuedEvent, delay: float) -> None:
        due = self._simulation.clock.now + delay
        region = event.function.resource.region
        self._simulation.later(delay, lambda: self._attempt(event, due), region)

    def _attempt(self, event: _QueuedEvent, due: float) -> None:
        simulation, function, retry = self._simulation, event.function, event.queue.retry
        age = simulation.clock.now - event.received
        function.put_metrics(event.arn, AsyncEventAge=age * 1000)
        if function.switched_off:
            return self._give_up(event, "ZeroReservedConcurrency")
        max_age = retry.max_age or limits.EVENT_AGE.high
        if age > max_age:
            return self._give_up(event, "EventAgeExceeded")
        invocation = function.run(
            event.payload,
            event.arn,
            event.work,
            fails=bool(simulation.failing(event.delivery, event.work)),
            request_id=event.request_id,
            since=due,
            concurrency=_BURST,
        )
        report_attempt(simulation, event.delivery, function, invocation, event.work)
        if invocation is None and function.is_looping(event.work):
            return self._give_up(event, "RecursiveInvocationException")
        if invocation is None:
            event.throttles += 1
            delay = min(2 ** (event.throttles - 1), _LONGEST_THROTTLE_DELAY)
            return self._schedule(event, simulation.back_off(delay))
        event.attempts.append(invocation)
        if not invocation.error:
            return self._succeed(event, invocation)
        if len(event.attempts) >= (retry.attempts or limits.ASYNC_RETRIES.high + 1):
            return self._give_up(event, "RetriesExhausted")
        delay = delay_after(len(event.attempts), retry)
        # Lambda does not wait for a retry that would come too late.
        if simulation.clock.now + delay - event.received >= max_age:
            return self._give_up(event, "EventAgeExceeded")
        return self._schedule(event, delay)

    def _succeed(self, event: _QueuedEvent, invocation: Invocation) -> None:
        simulation = self._simulation
        simulation.record(event.function.resource, "handled an event")

        def count_failure(result: dispatch.SendResult) -> None:
            if result.failure:
                event.function.put_metrics(event.arn, DestinationDeliveryFailures=1)

        source = event.queue.target_arn
        for route in dispatch.onward(simulation, "success-destination", source, event.work):
            record = self._record(event, "Success", route, invocation.work._replace(notices=()))
            dispatch.send(simulation, route, record, on_attempt=count_failure)

    def _give_up(self, event: _QueuedEvent, condition: str) -> None:
        function, count = event.function, len(event.attempts)
        text = f"gave up on an event ({condition})"
        self._simulation.record(function.resource, text, is_problem=True)
        function.put_metrics(event.arn, AsyncEventsDropped=1)

        def dead_letter(route: Delivery) -> WorkItem:
            if route.kind == "function-dlq":
                return self._bare_event(event)
            return self._record(event, condition, route, event.work)

        why = _GIVING_UP[condition].format(attempts=plural(count, "attempt"))
        reason = f"{function.resource} gave up on it {why}"
        for route in dispatch.give_up(
            self._simulation,
            event.delivery,
            event.work,
            reason,
            dead_letter,
            event.queue.on_failure,
        ):
            name = (
                "DeadLetterErrors"
                if route.kind == "function-dlq"
                else "DestinationDeliveryFailures"
            )
            function.put_metrics(event.arn, **{name: 1})

    def _bare_event(self, event: _QueuedEvent) -> WorkItem:
        error = event.attempts[-1].error if event.attempts else None
        message = error["errorMessage"][:1024] if error else "Rate Exceeded."
        code = {"DataType": "Number", "StringValue": "200" if error else "429"}
        attributes = text_attributes(RequestID=event.request_id, ErrorMessage=message)
        return WorkItem(json.dumps(event.payload), event.work, attributes | {"ErrorCode": code})

    def _record(self, event: _QueuedEvent, condition: str, route: Delivery, work: Work) -> WorkItem:
        simulation, now = self._simulation, self._simulation.clock.now
        record: dict[str, Any] = {
            "version": "1.0",
            "timestamp": stamp(now),
            "requestContext": {
                "requestId": event.request_id,
                "functionArn": qualified(event.arn),
                "condition": condition,
                "approximateInvokeCount": len(event.attempts),
            },
            "requestPayload": event.payload,
        }
        if event.attempts:
            last = event.attempts[-1]
            failure = {"functionError": "Unhandled"} if last.error else {}
            record["responseContext"] = {"statusCode": 200, "executedVersion": "$LATEST"} | failure
            record["responsePayload"] = last.error or last.response
        # https://docs.aws.amazon.com/lambda/latest/api/API_OnFailure.html
        is_topic = service_of(route.target_arn) == "sns"
        if is_topic and len(json.dumps(record)) > limits.DEFAULT_TOPIC_MESSAGE_BYTES:
            simulation.warn(event.function.resource, "left out a payload that is too large for SNS")
            del record["requestPayload"]
            record.pop("responsePayload", None)
        if service_of(route.target_arn) == "events":
            result = "Success" if condition == "Success" else "Failure"
            record = {
                "source": "lambda",
                "detail-type": f"Lambda Function Invocation Result - {result}",
                "resources": [route.target_arn, qualified(event.arn)],
                "detail": record,
            }
        key = object_key(now, f"async/{event.function.name}", simulation.uuid())
        return WorkItem(json.dumps(record), work, key=key)
