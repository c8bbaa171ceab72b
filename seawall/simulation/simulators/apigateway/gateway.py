"""HTTP in front of the stacks: function URLs, and the stages and routes of REST and HTTP APIs."""

from collections.abc import Mapping
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import API, REST_API
from seawall.model.values import as_dict, service_of
from seawall.services.apigateway import ApiRoute, api_routes
from seawall.services.apigateway.stages import (
    STAGES,
    has_detailed_metrics,
    stages_of,
    throttles_at_zero,
)
from seawall.services.awslambda.functions import FUNCTION_URL
from seawall.services.core.delivery import Delivery, deliveries_of_kind
from seawall.simulation.errors import DrillError, NotModelledError
from seawall.simulation.exchange import Request, Response
from seawall.simulation.names import full_name
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.apigateway.backends import Backend, mock_response
from seawall.simulation.simulators.apigateway.mapping import Exchange
from seawall.simulation.simulators.apigateway.proxy import (
    event_of,
    path_parameters,
    response_of,
    turned_away,
    vagueness,
)
from seawall.simulation.simulators.awslambda.functions import Functions
from seawall.simulation.work import Work


def _host(api: Resource) -> str:
    return f"{api.ref}.execute-api.{api.region}.amazonaws.com"


@derived
def _routes(app: App) -> dict[Resource, list[ApiRoute]]:
    """Each API's, in the order in which they are tried."""
    return group((route.api, route) for route in sorted(api_routes(app), key=vagueness))


@derived
def _deliveries(app: App) -> dict[ApiRoute, Delivery]:
    """A mock integration has none."""
    found = {(d.owner, d.path, d.filter): d for d in deliveries_of_kind(app, "api-integration")}
    keys = {r: (r.owner, r.keys, f"{r.method} {r.path}".strip() or None) for r in api_routes(app)}
    return {route: found[key] for route, key in keys.items() if key in found}


@derived
def _routes_by_delivery(app: App) -> dict[Delivery, ApiRoute]:
    return {delivery: route for route, delivery in _deliveries(app).items()}


class Gateway(Simulator):
    types = (
        REST_API,
        API,
        FUNCTION_URL,
        *STAGES,
        *(f"AWS::ApiGateway::{name}" for name in ("Deployment", "Method", "Resource")),
        *(f"AWS::ApiGatewayV2::{name}" for name in ("Deployment", "Integration", "Route")),
    )
    kinds = ("api-integration",)
    namespace = "AWS/ApiGateway"
    metrics = "Count Latency 4XXError 5XXError 4xx 5xx ExecutionError MessageCount"

    @cached_property
    def hosts(self) -> dict[str, Resource]:
        app = self._simulation.app
        urls = {
            urlsplit(url.attribute("FunctionUrl")).netloc: url for url in app.of_type(FUNCTION_URL)
        }
        return urls | {_host(api): api for api in app.of_type(REST_API, API)}

    def url(self, name: str) -> str:
        api = self._simulation.resources.one((REST_API, API), name)
        if not (stages := stages_of(api)):
            raise DrillError(f"{full_name(api)} has no stage")
        return f"https://{_host(api)}/{next(iter(stages))}".removesuffix("/$default")

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        """The request is taken to pass the route's authorization and validation."""
        simulation = self._simulation
        route, started = _routes_by_delivery(simulation.app)[delivery], simulation.clock.now
        response = Backend(simulation, route, delivery, work).sample()
        if route.api:
            self.count(route.api, response.status, simulation.clock.now - started, route)
            text = f"answered {delivery.filter} with {response.status}"
            simulation.record(route.api, text, is_problem=response.status >= 500)

    def handle(self, request: Request) -> Response:
        simulation, address = self._simulation, urlsplit(request.url)
        api = self.hosts[address.netloc]
        if api.type == FUNCTION_URL:
            return self._function_url(api, request)
        _, stage, path = [*address.path.split("/", 2), "", ""][:3]
        if stage not in stages_of(api):
            if "$default" not in stages_of(api):
                return turned_away(403, "Forbidden")
            stage, path = "$default", address.path[1:]
        started, path = simulation.clock.now, f"/{path}"
        routes = _routes(simulation.app).get(api, [])
        route = next(
            (r for r in routes if path_parameters(r, request.method, path) is not None), None
        )
        if route:
            called = f"{api.ref}/{stage}/{request.method}{path}"
            source = simulation.arn("execute-api", api.region, called)
            response = self._refusal(api, stage, route, source, request)
            response = response or self._integrate(api, stage, route, path, source, request)
        elif api.type == REST_API:
            response = turned_away(403, "Missing Authentication Token")
        else:
            response = turned_away(404, "Not Found")
        self.count(api, response.status, simulation.clock.now - started, route, stage)
        simulation.record(api, f"{request.method} {path}: {response.status}")
        return response

    def _function_url(self, url: Resource, request: Request) -> Response:
        simulation, kind = self._simulation, url.text("AuthType")
        function, arn = simulation.simulator(Functions).target(
            url.region, url.attribute("FunctionArn")
        )
        caller = (request.signer if kind == "AWS_IAM" else "anyone") or "an unsigned request"
        for action, facts in (
            ("lambda:InvokeFunctionUrl", {"lambda:FunctionUrlAuthType": kind}),
            ("lambda:InvokeFunction", {"lambda:InvokedViaFunctionUrl": "true"}),
        ):
            if refusal := simulation.access.refusal(caller, action, arn, facts):
                simulation.warn(function.resource, f"denied: {refusal}")
                return turned_away(403, "Forbidden")
        event = event_of(
            request, "2.0", "/", None, {"stage": "$default", "requestId": simulation.uuid()}
        )
        invocation = function.run(event, arn, simulation.work())
        if invocation is None:
            return turned_away(429, "Rate Exceeded.")
        if invocation.error:
            return turned_away(502, "Internal Server Error")
        return response_of(invocation.response, lenient=True)

    def _refusal(
        self, api: Resource, stage: str, route: ApiRoute, source: str, request: Request
    ) -> Response | None:
        """Authorization, and the settings that turn a request away however few there are."""
        simulation = self._simulation
        if route.authorization not in ("NONE", "AWS_IAM") or api.get("Policy"):
            raise NotModelledError(
                f"{route.method} {route.path} of {full_name(api)} is not modelled: "
                "only IAM authorization or none is, without a resource policy"
            )
        if route.authorization == "AWS_IAM" and (
            not request.signer
            or simulation.access.refusal(request.signer, "execute-api:Invoke", source)
        ):
            return turned_away(403, "Forbidden")
        deployed = stages_of(api)[stage]
        if route.owner.flag("ApiKeyRequired") and "x-api-key" not in map(
            str.lower, request.headers
        ):
            status, why = 403, "needs an API key"
        elif throttles_at_zero(deployed) and not deployed.get("RouteSettings"):
            status, why = 429, "is throttled: its stage has a limit of 0"
        else:
            return None
        simulation.warn(api, f"{route.method} {route.path} {why}")
        return turned_away(status, HTTPStatus(status).phrase)

    def _integrate(
        self, api: Resource, stage: str, route: ApiRoute, path: str, source: str, request: Request
    ) -> Response:
        simulation, deployed = self._simulation, stages_of(api)[stage]
        if route.authorization == "NONE":
            request = Request(request.method, request.url, request.headers, request.body)
        context = {"stage": stage, "requestId": simulation.uuid()}
        parameters = {
            "path": path_parameters(route, request.method, path) or {},
            "querystring": dict(parse_qsl(urlsplit(request.url).query, keep_blank_values=True)),
            "header": dict(request.headers),
        }
        facts = {"apiId": api.ref, "httpMethod": request.method, "resourcePath": route.path}
        variables = as_dict(deployed.get("Variables") or deployed.get("StageVariables"))
        exchange = Exchange(
            request.body.decode(errors="replace"), parameters, context | facts, variables
        )
        delivery = _deliveries(simulation.app).get(route)
        if delivery is None:
            return mock_response(route, exchange)
        # The route's delivery is allowed if any stage may call, and this request came to one.
        is_direct = (
            service_of(delivery.target_arn) == "lambda" and delivery.principal and not delivery.role
        )
        if is_direct and (
            refusal := simulation.access.refusal(
                delivery.principal,
                "lambda:InvokeFunction",
                delivery.target_arn,
                {"aws:SourceArn": source, "aws:SourceAccount": simulation.account},
            )
        ):
            simulation.warn(api, f"denied: {refusal}")
            return turned_away(500, "Internal server error")
        version = str(
            route.integration.get("payloadformatversion", "2.0" if api.get("Target") else "1.0")
        )
        event = event_of(request, version, path, route, context)
        return Backend(simulation, route, delivery, simulation.work()).answer(exchange, event)

    def count(
        self,
        api: Resource,
        status: int,
        seconds: float = 0,
        route: ApiRoute | None = None,
        stage: str = "",
    ) -> None:
        stage = stage or next(iter(stages_of(api)), "")
        is_rest, deployed = api.type == REST_API, stages_of(api).get(stage)
        name = (
            {"ApiName": api.text("Name") or api.text("Body", "info", "title")}
            if is_rest
            else {"ApiId": api.ref}
        )
        errors = {f"{n}XXError" if is_rest else f"{n}xx": status // 100 == n for n in (4, 5)}
        values = {"Count": 1, "Latency": seconds * 1000, **errors}
        if api.text("ProtocolType") == "WEBSOCKET":
            values = {"MessageCount": 1, "ExecutionError": status // 100 == 5}
        sets = [name, name | {"Stage": stage}]
        if route and deployed and has_detailed_metrics(deployed):
            sets.append(sets[1] | {"Method": route.method, "Resource": route.path})
        for dimensions in sets:
            self._simulation.metrics.put(api.region, self.namespace, dimensions, **values)
