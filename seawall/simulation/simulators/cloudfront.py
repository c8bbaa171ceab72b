"""A request that misses CloudFront's cache. The origin is a stand-in: it has deliveries of its own.

https://docs.aws.amazon.com/AmazonCloudFront/latest/DeveloperGuide/high_availability_origin_failover.html
"""

from collections.abc import Mapping
from typing import Any

from seawall.model.app import Resource
from seawall.model.identity import API, LOAD_BALANCER, REST_API
from seawall.model.values import as_list, dig
from seawall.services.core.delivery import Delivery
from seawall.simulation.names import name_of_target
from seawall.simulation.simulator import Simulator
from seawall.simulation.simulators.apigateway.gateway import Gateway
from seawall.simulation.simulators.elb.balancers import Web
from seawall.simulation.work import Step, Work

_METRICS_REGION = "us-east-1"
_DENIED, _UNAVAILABLE = "403", "503"


class Distributions(Simulator):
    kinds = ("cloudfront-origin",)
    namespace = "AWS/CloudFront"
    metrics = "Requests 4xxErrorRate 5xxErrorRate TotalErrorRate"

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        simulation, distribution = self._simulation, delivery.owner
        status, cause = self._ask_the_origin(delivery, work)
        if status and (secondary := _secondary(delivery, status)):
            simulation.record(distribution, f"failed over to {secondary}")
            status, cause = "", f"{distribution} failed over to the origin {secondary}"
        if status:
            simulation.record(distribution, f"answered {status}", is_problem=True)
            cause = f"{distribution} answers {status}: {cause}"
        simulation.report(Step.REFUSED if status else Step.SUCCEEDED, delivery, work, cause)
        rates = {
            "4xxErrorRate": 100 * (status == _DENIED),
            "5xxErrorRate": 100 * (status == _UNAVAILABLE),
            "TotalErrorRate": 100 * bool(status),
        }
        dimensions = {"DistributionId": distribution.ref, "Region": "Global"}
        simulation.metrics.put(_METRICS_REGION, self.namespace, dimensions, Requests=1, **rates)

    def _ask_the_origin(self, delivery: Delivery, work: Work) -> tuple[str, str]:
        """The status of its error, if there is one, and the cause."""
        if delivery.is_enabled is False:
            return _DENIED, "it is disabled"
        if refusal := self._simulation.access.delivery_refusal(delivery):
            return _DENIED, refusal
        has_failed = bool(self._simulation.failing(delivery, work))
        if delivery.target:
            self._count_at_origin(delivery.target, int(_UNAVAILABLE) if has_failed else 200)
        return (_UNAVAILABLE, f"{name_of_target(delivery)} fails") if has_failed else ("", "")

    def _count_at_origin(self, origin: Resource, status: int) -> None:
        """An origin in the templates shows its answers in its own metrics too."""
        if origin.type in (API, REST_API):
            self._simulation.simulator(Gateway).count(origin, status)
        elif origin.type == LOAD_BALANCER:
            self._simulation.simulator(Web).count_answer(origin, status)


def _secondary(delivery: Delivery, status: str) -> str | None:
    """The origin that a group turns to after this status from this one."""
    for group in delivery.owner.items("DistributionConfig", "OriginGroups", "Items"):
        members = [dig(each, "OriginId") for each in as_list(dig(group, "Members", "Items"))]
        statuses = as_list(dig(group, "FailoverCriteria", "StatusCodes", "Items"))
        if len(members) == 2 and members[0] == delivery.settings.get("Id") and status in statuses:
            return str(members[1])
    return None
