"""What an API does with a request that a route has accepted."""

import json
from typing import Any

from seawall.model.values import as_dict, as_number, as_text, dig, service_of
from seawall.services.apigateway import ApiRoute, responses
from seawall.services.core.causes import Cause
from seawall.services.core.delivery import Delivery, Mode
from seawall.simulation.errors import NotModelledError
from seawall.simulation.exchange import Response
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.apigateway import mapping
from seawall.simulation.simulators.apigateway.mapping import Exchange
from seawall.simulation.simulators.apigateway.proxy import response_of, turned_away
from seawall.simulation.simulators.integrations import IntegrationError, Integrations
from seawall.simulation.simulators.stepfunctions.execution import Execution
from seawall.simulation.simulators.stepfunctions.workflows import Workflows
from seawall.simulation.work import Step, Work, WorkItem

_READS = ("GET", "HEAD", "OPTIONS")


def _failed() -> Response:
    return turned_away(500, "Internal server error")


class Backend:
    """One route's integration, for one request."""

    def __init__(
        self, simulation: Simulation, route: ApiRoute, delivery: Delivery, work: Work
    ) -> None:
        self._simulation, self._route = simulation, route
        self._delivery, self._work = delivery, work
        self._integrations = simulation.simulator(Integrations)
        self._is_function = service_of(delivery.target_arn) == "lambda"
        kind = as_text(route.integration.get("type")).lower()
        self._is_proxy = kind.endswith("proxy") or not route.is_rest

    def answer(self, request: Exchange, event: dict[str, Any]) -> Response:
        """`event` is the request as a Lambda proxy passes it on."""
        simulation, route = self._simulation, self._route
        body = request.body if self._is_proxy else mapping.mapped_body(route, request)
        if body is None:
            return turned_away(415, "Unsupported Media Type")
        started, result, error = simulation.clock.now, None, None
        try:
            result = self._call(request, body, event)
        except IntegrationError as failure:
            error = failure
        if route.timeout and simulation.clock.now - started > route.timeout:
            return turned_away(504 if route.is_rest else 503, "Endpoint request timed out")
        if not self._is_proxy:
            return self._mapped(request, result, error)
        if error:
            return self._proxied(error)
        is_lenient = not self._is_function or event.get("version") == "2.0"
        return response_of(result, lenient=is_lenient)

    def sample(self) -> Response:
        """With stand-ins there is no request to map, so any that the target takes will do."""
        workflows = self._simulation.simulator(Workflows)
        if task := workflows.awaited_task(self._delivery, self._work):
            execution = workflows.run(task.owner, {}, self._work, entry=task.path[1:])
            return Response(self._status_after(execution))
        try:
            if self._is_function and self._delivery.mode is Mode.SYNC:
                self._integrations.invoke(self._delivery, {"httpMethod": "POST"}, self._work)
            else:
                self._integrations.hand_over_sample(self._delivery, self._work)
        except IntegrationError as error:
            status = self._proxied(error).status if self._is_proxy else self._status_for(error)
            self._report(status, error)
            return Response(status)
        return Response(200)

    def _status_after(self, execution: Execution) -> int:
        """The answer to a caller who has waited for an Express workflow."""
        route, machine = self._route, execution.machine
        if route.timeout and self._simulation.clock.now - execution.started > route.timeout:
            return self._refuse(504 if route.is_rest else 503, f"{machine} takes too long, and ")
        response = None if self._is_proxy else mapping.selected(route, "200")
        if execution.error:
            status = responses.status_for_failed_execution(response)
            lead = f"The execution of {machine} fails, and "
        elif execution.failed_on or execution.error_status:
            status = responses.status_for_caught_error(response, execution.error_status)
            lead = f"{machine} catches the error, and "
        else:
            return 200
        if status:
            return self._refuse(status, lead)
        if execution.error or execution.error_status:
            cause = responses.hidden_execution(route, machine, is_caught=not execution.error)
            self._hide(200, cause)
        return 200

    def _call(self, request: Exchange, body: str, event: dict[str, Any]) -> Any:
        route, delivery, work = self._route, self._delivery, self._work
        if self._is_function and self._is_proxy:
            return self._integrations.invoke(delivery, event, work)
        if not as_text(route.integration.get("type")).lower().startswith("aws"):
            raise NotModelledError(
                f"{route.method} {route.path} of {route.api} is not modelled: it calls an HTTP "
                "endpoint"
            )
        try:
            if self._is_function and delivery.mode is Mode.ASYNC:
                return self._integrations.hand_over(delivery, WorkItem(body or "{}", work))
            if self._is_function:
                return self._integrations.invoke(delivery, json.loads(body or "{}"), work)
            service, operation, params = mapping.aws_call(route, request, body)
        except ValueError as error:
            self._simulation.warn(route.api or route.owner, f"sent a malformed request: {error}")
            raise IntegrationError(400, "SerializationException", str(error)) from None
        return self._integrations.call(delivery, service, operation, params, work)

    def _proxied(self, error: IntegrationError) -> Response:
        if not self._is_function:
            return turned_away(error.status, str(error))
        is_bad_gateway = error.status == 200 and self._route.is_rest
        return turned_away(502, "Internal server error") if is_bad_gateway else _failed()

    def _selected(self, error: IntegrationError | None) -> dict[str, Any] | None:
        if not self._is_function:
            return mapping.selected(self._route, str(error.status if error else 200))
        if error and error.status != 200:  # Lambda itself refused, and no pattern is asked.
            return None
        return mapping.selected(self._route, str(error or ""))

    def _mapped(self, request: Exchange, result: Any, error: IntegrationError | None) -> Response:
        response = mapped_response(
            self._selected(error), error.payload if error else result, request
        )
        if error:
            self._report(response.status, error)
        return response

    def _status_for(self, error: IntegrationError) -> int:
        """What a stand-in's error says is not known, so any pattern for errors is taken to fit."""
        chosen = [self._selected(error)]
        if error.status == 200:
            chosen += mapping.responses_of(self._route).values()
        status = max(_status(each) for each in chosen)
        if status < 400 and "responseOverride.status" in str(chosen):
            raise NotModelledError("Its response template sets the status from the error's text.")
        return status

    def _report(self, status: int, error: IntegrationError) -> None:
        if status >= 400:
            self._refuse(status)
            return
        chosen, pattern = self._selected(error), ""
        for candidate, response in mapping.responses_of(self._route).items():
            if candidate and response == chosen:
                pattern = candidate
        cause = responses.hidden_error(
            self._route, is_function=self._is_function, selected_by=pattern
        )
        self._hide(status, cause)

    def _refuse(self, status: int, lead: str = "") -> int:
        reason = f"{lead}the caller gets {status}" if lead else f"The caller gets {status}"
        self._simulation.report(Step.REFUSED, self._delivery, self._work, reason)
        return status

    def _hide(self, status: int, cause: Cause) -> None:
        """Answer a failure with a success. A read loses nothing by that."""
        route, simulation = self._route, self._simulation
        simulation.hidden_errors[self._delivery] = cause
        if route.method in _READS:
            reason = f"The caller gets the error, with a {status}"
            simulation.report(Step.REFUSED, self._delivery, self._work, reason)
            return
        api, answer = route.api or route.owner, f"{status} though the call failed: {cause.cause}"
        simulation.warn(api, f"answered {answer}")
        simulation.report(Step.DROPPED, self._delivery, self._work, f"{api} answers {answer}")


def _status(response: dict[str, Any] | None) -> int:
    return int(as_number(dig(response, "statuscode")) or 500)


def mapped_response(chosen: dict[str, Any] | None, result: Any, request: Exchange) -> Response:
    if chosen is None:
        return _failed()
    request.body, request.context["responseOverride"] = json.dumps(result), {"header": {}}
    template = as_text(as_dict(chosen.get("responsetemplates")).get("application/json"))
    body = request.render(template) if template else request.body
    status = request.context["responseOverride"].get("status") or _status(chosen)
    return Response(int(status), body, {"Content-Type": "application/json"})


def mock_response(route: ApiRoute, request: Exchange) -> Response:
    try:
        status = json.loads(mapping.mapped_body(route, request) or "{}").get("statusCode", 200)
    except (AttributeError, ValueError):
        return _failed()
    return mapped_response(mapping.selected(route, str(status)), {}, request)
