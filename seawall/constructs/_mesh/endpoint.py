"""What a service offers its callers, in Service Connect's terms."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from aws_cdk import Duration, Token, Tokenization
from aws_cdk import aws_ecs as ecs
from aws_cdk import aws_servicediscovery as cloudmap
from constructs import Construct

from seawall.constructs._checks import ConfigurationError, check_range, known
from seawall.constructs._names import fixed_name
from seawall.services import limits

DEFAULT_PER_REQUEST_TIMEOUT = 15
_DEFAULT_IDLE_TIMEOUT = 5 * limits.MINUTE
_DEFAULT_TCP_IDLE_TIMEOUT = limits.HOUR
_TIMEOUT = limits.Range(0, 2**31 - 1)
_MAX_DISCOVERY_NAME = 64
_PORT_NAME = "app"

# By protocol: what the proxy can neither enforce nor measure.
_UNSUPPORTED = {
    "http": (),
    "http2": (),
    "grpc": ("max_errors",),
    "tcp": ("per_request_timeout", "max_errors", "max_latency"),
}


@dataclass(frozen=True, kw_only=True)
class MeshEndpoint:
    """The address at which a service is called. Retries and ejection are fixed by AWS.

    Args:
        name: The host name that callers use.
        port: Where the container listens, and callers connect. Default: 8080.
        app_protocol: HTTP/1.0 is not supported. ECS cannot change the protocol of a deployed
            service. Default: "http".
        per_request_timeout: For a whole response. Zero turns it off. Default: 15 s.
        idle_timeout: Zero turns it off. Default: 5 minutes (TCP: 1 hour), or
            `per_request_timeout` if that is longer.
        max_errors: The 5xx answers a minute that raise an alarm. Default: no fixed number, but
            one call in twenty.
        max_latency: The average response time that raises an alarm. If it is far below the
            timeout, one slow call in a quiet minute can reach it. Default: half of
            `per_request_timeout`.

    Example:
        stock = MeshEndpoint(name="inventory", per_request_timeout=Duration.seconds(2))
    """

    name: str
    port: float = 8080
    app_protocol: Literal["http", "http2", "grpc", "tcp"] = "http"
    per_request_timeout: Duration | None = None
    idle_timeout: Duration | None = None
    max_errors: float | None = None
    max_latency: Duration | None = None

    def _supports(self, prop: str) -> bool:
        return prop not in _UNSUPPORTED[self.app_protocol]

    @property
    def address(self) -> str:
        """`name:port`, as callers write it."""
        return f"{self.name}:{Tokenization.stringify_number(self.port)}"


class Published:
    """An endpoint that has been checked, with its defaults filled in."""

    def __init__(
        self, scope: Construct, endpoint: MeshEndpoint, namespace: cloudmap.INamespace
    ) -> None:
        _check(scope, endpoint)
        _claim(scope, endpoint, namespace)
        self.endpoint = endpoint
        per_request, idle = _timeouts(scope, endpoint)
        self.per_request_seconds = per_request.to_seconds() if per_request else None
        self.idle_seconds = idle.to_seconds()
        # Callers' metrics go by this name alone, whatever the namespace. Were it the host name,
        # two stages in one account would raise each other's alarms.
        self.discovery_name = fixed_name(scope, _MAX_DISCOVERY_NAME).lower()

    @property
    def port_mapping(self) -> ecs.PortMapping:
        port, name = self.endpoint.port, self.endpoint.app_protocol
        protocol = None if name == "tcp" else getattr(ecs.AppProtocol, name)  # none means TCP
        return ecs.PortMapping(name=_PORT_NAME, container_port=port, app_protocol=protocol)

    @property
    def definition(self) -> dict[str, object]:
        """In CloudFormation's own terms, since CDK's would refuse a token."""
        timeout = {"IdleTimeoutSeconds": self.idle_seconds}
        if self.per_request_seconds is not None:
            timeout["PerRequestTimeoutSeconds"] = self.per_request_seconds
        return {
            "PortName": _PORT_NAME,
            "DiscoveryName": self.discovery_name,
            "ClientAliases": [{"DnsName": self.endpoint.name, "Port": self.endpoint.port}],
            "Timeout": timeout,
        }

    @property
    def summary(self) -> str:
        timeouts = (self.per_request_seconds or 0, self.idle_seconds)
        return " ".join([self.endpoint.address, *map(Tokenization.stringify_number, timeouts)])


def _check(scope: Construct, endpoint: MeshEndpoint) -> None:
    name, protocol = endpoint.name, endpoint.app_protocol
    if not Token.is_unresolved(name) and not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,126}", name):
        limit = "it takes up to 127 lowercase letters, digits, _, - and ., and no - or . first"
        raise ConfigurationError(scope, "endpoint.name", repr(name), limit, "Write it like stock")
    check_range(scope, "endpoint.port", endpoint.port, limits.PORT)
    if protocol not in _UNSUPPORTED:
        limit = f"it takes {', '.join(_UNSUPPORTED)}"
        raise ConfigurationError(scope, "endpoint.app_protocol", repr(protocol), limit, "Use one")
    for prop in _UNSUPPORTED[protocol]:
        if getattr(endpoint, prop) is not None:
            limit = f"it does nothing for {protocol}"
            raise ConfigurationError(scope, f"endpoint.{prop}", "set", limit, "Leave it out")


def _claim(scope: Construct, endpoint: MeshEndpoint, namespace: cloudmap.INamespace) -> None:
    """Leave a mark on the namespace, since ECS would only refuse a second taker at deploy."""
    if Token.is_unresolved(address := endpoint.address):
        return
    if namespace.node.try_find_child(address):
        limit = "another service in the namespace has that address"
        raise ConfigurationError(scope, "endpoint", address, limit, "Choose another name")
    Construct(cast(Construct, namespace), address)


def _timeouts(scope: Construct, endpoint: MeshEndpoint) -> tuple[Duration | None, Duration]:
    per_request, idle = endpoint.per_request_timeout, endpoint.idle_timeout
    check_range(scope, "endpoint.per_request_timeout", per_request, _TIMEOUT)
    check_range(scope, "endpoint.idle_timeout", idle, _TIMEOUT)
    if not endpoint._supports("per_request_timeout"):
        return None, idle or Duration.seconds(_DEFAULT_TCP_IDLE_TIMEOUT)
    per_request = per_request or Duration.seconds(DEFAULT_PER_REQUEST_TIMEOUT)
    longest = known(per_request) or 0
    if (seconds := known(idle)) and seconds < longest:
        limit = f"that would cut requests off before per_request_timeout, {longest:.0f} s"
        fix = "Raise the one or lower the other"
        raise ConfigurationError(scope, "endpoint.idle_timeout", f"{seconds:.0f} s", limit, fix)
    return per_request, idle or Duration.seconds(max(_DEFAULT_IDLE_TIMEOUT, longest))
