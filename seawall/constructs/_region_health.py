"""Route 53's verdict on one region: an endpoint check and alarm checks, counted together."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_elasticloadbalancingv2 as elbv2
from aws_cdk import aws_route53 as route53
from constructs import Construct

from seawall.constructs._alarms import metric
from seawall.constructs._checks import ConfigurationError, check_range, known
from seawall.constructs._names import alarm_name
from seawall.services import limits
from seawall.services.cloudwatch.symptoms import Series
from seawall.services.route53.health import unsupported_features

_Status = route53.InsufficientDataHealthStatusEnum
_Type = route53.HealthCheckType


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """One region's side of a failover.

    Route 53 evaluates an alarm's metric itself, without metric math, percentiles, M out of N or
    periods under a minute. Count Route 53's own requests in the metric, so that it still has data
    after the traffic has left.

    Route 53 copies an alarm's settings only once. Its check is replaced when the alarm changes, or
    when a load balancer or target group that it watches is replaced. After you replace any other
    resource that the alarm watches, edit the alarm's description to renew the check.

    Args:
        load_balancer: It must be internet-facing, for Route 53's checkers to reach it.
        alarms: Each becomes a check, which fails while the alarm's metric breaches its threshold.
            While the metric has no data the check stays as it was, unless the alarm treats
            missing data as not breaching, which is how a count of errors says zero. Give them to
            the primary: a secondary that they take out sends traffic back to a dead primary.
            Default: none.
        domain_name: A name for this region alone, which is created in the zone and checked over
            HTTPS with SNI. Default: the load balancer's own name, checked over HTTP.

    Example:
        east = Endpoint(load_balancer=web.load_balancer, alarms=[failing_requests])
    """

    load_balancer: elbv2.IApplicationLoadBalancer
    alarms: Sequence[cloudwatch.Alarm] = ()
    domain_name: str | None = None


class RegionHealth(Construct):
    endpoint_check: route53.HealthCheck
    alarm_checks: list[route53.HealthCheck]
    calculated_check: route53.HealthCheck

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        endpoint: Endpoint,
        path: str,
        interval: Duration,
        failure_threshold: float,
        healthy_when: Literal["all", "any"] | int,
        recovery: Duration | None,
    ) -> None:
        super().__init__(scope, id)
        self._check_reachable(endpoint)
        self.endpoint_check = self._health_check(
            "Endpoint",
            type=_Type.HTTPS if endpoint.domain_name else _Type.HTTP,
            fqdn=endpoint.domain_name or endpoint.load_balancer.load_balancer_dns_name,
            resource_path=path,
            request_interval=interval,
            failure_threshold=failure_threshold,
        )
        self.alarm_checks = [self._alarm_check(alarm) for alarm in endpoint.alarms]
        children = [self.endpoint_check, *self.alarm_checks]
        needed = self._threshold(healthy_when, len(children))
        if recovery:
            # Calculated checks cannot nest, so the recovery check counts beside the others.
            children.append(self._recovery_check(self._count("Now", children, needed), recovery))
            needed += 1
        self.calculated_check = self._count("Calculated", children, needed)

    def _health_check(self, id: str, **props: Any) -> route53.HealthCheck:
        check = route53.HealthCheck(self, id, **props)
        resource = cast(route53.CfnHealthCheck, check.node.default_child)
        name = resource.HealthCheckTagProperty(key="Name", value=check.node.path)
        resource.health_check_tags = [name]
        return check

    def _count(
        self, id: str, checks: list[route53.HealthCheck], needed: int
    ) -> route53.HealthCheck:
        return self._health_check(
            id, type=_Type.CALCULATED, child_health_checks=list(checks), health_threshold=needed
        )

    def _recovery_check(self, now: route53.HealthCheck, period: Duration) -> route53.HealthCheck:
        """Fails until the region has passed for a whole period. Route 53 has no such delay."""
        alarm = cloudwatch.Alarm(
            self,
            "Recovering",
            alarm_name=alarm_name(self, "Recovering"),
            metric=metric(check_status(now), period),
            threshold=1,
            comparison_operator=cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
            evaluation_periods=1,
            treat_missing_data=cloudwatch.TreatMissingData.IGNORE,
            alarm_description="The region failed its checks lately, so DNS does not return yet.",
        )
        return self._alarm_check(alarm)

    def _check_reachable(self, endpoint: Endpoint) -> None:
        balancer = endpoint.load_balancer
        resource = balancer.node.default_child
        if not isinstance(resource, elbv2.CfnLoadBalancer):
            return
        if resource.scheme == "internal":
            limit = "Route 53's checkers are on the internet"
            raise ConfigurationError(self, "load_balancer", "internal", limit, "Use a public one")
        # A redirect passes a check, so over HTTP an HTTPS site would be healthy with no targets.
        ports = [listener.port for listener in balancer.listeners]
        if ports and (443 in ports) != bool(endpoint.domain_name):
            limit = "it goes with a listener on port 443, and only with one"
            fix = "Set both or neither"
            raise ConfigurationError(self, "domain_name", endpoint.domain_name, limit, fix)

    def _threshold(self, healthy_when: str | int, children: int) -> int:
        if not isinstance(healthy_when, str):
            # With 0 the region could never fail, and with more than there are, never pass.
            check_range(self, "healthy_when", healthy_when, limits.Range(1, children))
            return healthy_when
        if healthy_when not in ("all", "any"):
            limit = 'it takes "all", "any" or a number'
            raise ConfigurationError(self, "healthy_when", repr(healthy_when), limit, "Use one")
        return children if healthy_when == "all" else 1

    def _alarm_check(self, alarm: cloudwatch.Alarm) -> route53.HealthCheck:
        resource, stack = cast(cloudwatch.CfnAlarm, alarm.node.default_child), Stack.of(alarm)
        if unsupported := _unsupported_feature(resource):
            value, limit = f"{alarm.node.path}, with {unsupported}", "Route 53 cannot evaluate that"
            fix = "Use an alarm on one metric, a plain statistic and consecutive whole minutes"
            raise ConfigurationError(self, "an alarm", value, limit, fix)
        # Route 53 copies an alarm's settings when the check is written and never looks again,
        # so other settings have to make another check.
        settings = [getattr(resource, name) for name in _COPIED_SETTINGS]
        settings += _identities(resource)
        digest = hashlib.sha256(json.dumps(stack.resolve(settings), sort_keys=True).encode())
        is_sparse = resource.treat_missing_data == "notBreaching"
        return self._health_check(
            f"{alarm.node.id}{digest.hexdigest()[:8]}",
            type=_Type.CLOUDWATCH_METRIC,
            alarm_identifier=route53.AlarmIdentifier(name=resource.ref, region=stack.region),
            insufficient_data_health_status=(
                _Status.HEALTHY if is_sparse else _Status.LAST_KNOWN_STATUS
            ),
        )


def check_status(check: route53.IHealthCheck) -> Series:
    """1 if the check passed throughout a period, and otherwise 0."""
    dimensions = {"HealthCheckId": check.health_check_id}
    return Series("AWS/Route53", "HealthCheckStatus", "Minimum", dimensions)


_COPIED_SETTINGS = (
    "namespace",
    "metric_name",
    "dimensions",
    "statistic",
    "period",
    "evaluation_periods",
    "comparison_operator",
    "threshold",
    "alarm_description",
)
# Changing one of these replaces a target group or load balancer, and so changes its metrics.
_REPLACING_PROPERTIES = ("name", "port", "protocol", "scheme", "target_type", "vpc_id")


def _identities(alarm: cloudwatch.CfnAlarm) -> list[object]:
    """What decides which resources the alarm's dimensions name, once they are deployed."""
    stack = Stack.of(alarm)
    dimensions = json.dumps(stack.resolve(alarm.dimensions))
    if "Fn::" not in dimensions:  # only an attribute names them, and the search is slow
        return []
    return [
        getattr(child, name, None)
        for child in stack.node.find_all()
        if isinstance(child, elbv2.CfnTargetGroup | elbv2.CfnLoadBalancer)
        and stack.resolve(child.logical_id) in dimensions
        for name in _REPLACING_PROPERTIES
    ]


def _unsupported_feature(alarm: cloudwatch.CfnAlarm) -> str | None:
    if alarm.metrics:
        return "metric math or a label"
    settings = {
        "DatapointsToAlarm": known(alarm.datapoints_to_alarm),
        "EvaluationPeriods": known(alarm.evaluation_periods),
        "ExtendedStatistic": alarm.extended_statistic,
        "Period": known(alarm.period),
    }
    return next(unsupported_features(settings), None)
