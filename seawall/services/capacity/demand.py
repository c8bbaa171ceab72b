"""How many copies of a workload's code can run at once, and what drives them to that.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
https://docs.aws.amazon.com/eventbridge/latest/userguide/eb-pipes-batching-concurrency.html
"""

import math
from enum import Enum, auto
from typing import NamedTuple

from seawall.model.app import Resource, derived
from seawall.model.identity import API, FUNCTION, QUEUE, REST_API, TOPIC
from seawall.model.values import as_dict, as_number, walk
from seawall.services import sqs
from seawall.services.apigateway.stages import stages_of
from seawall.services.awslambda.concurrency import most_batches, most_invocations
from seawall.services.capacity.reservations import live_triggers
from seawall.services.capacity.scaling import scales_out
from seawall.services.capacity.sizes import largest_size
from seawall.services.core.defects import is_fifo
from seawall.services.core.delivery import Delivery, Mode, deliveries_to
from seawall.services.ecs_services import scaled_part
from seawall.services.s3 import BUCKET
from seawall.services.streams import batches_at_once

# One slow dependency is enough for ordinary traffic to pile up this many invocations.
_ORDINARY_BURST = 250


class Driver(Enum):
    NOTHING = auto()
    """It has a fixed size, runs on a schedule, or the templates do not show what starts it."""
    BACKLOG = auto()
    """Waiting work takes it to its peak, however slowly that work came in."""
    TRAFFIC = auto()
    """It reaches its peak only if enough requests or events come at once."""


class Demand(NamedTuple):
    workload: Resource
    peak: float
    """The most invocations, tasks or instances at once."""
    driver: Driver
    trigger: Delivery | None = None
    """The one that adds most to a function's peak."""


@derived
def demand_of(workload: Resource) -> Demand:
    """What cannot be told counts as one copy, so that no fault rests on it."""
    if workload.type == FUNCTION:
        return _of_function(workload)
    driver = Driver.TRAFFIC if scales_out(scaled_part(workload)) else Driver.NOTHING
    peak = largest_size(workload)
    if workload.get("MinSize") and driver is Driver.NOTHING:  # Nothing takes it to its MaxSize.
        peak = workload.number("DesiredCapacity") or workload.number("MinSize")
    return Demand(workload, 1 if peak is None else max(peak, 0), driver)


def demand_against(workload: Resource, limit: float) -> Demand:
    """The demand to hold against a limit on what runs at once.

    Few functions ever get a thousand requests at once, so the account's quota counts only against
    a limit that an ordinary burst exceeds.
    """
    demand = demand_of(workload)
    if workload.type != FUNCTION or demand.driver is not Driver.TRAFFIC:
        return demand
    if limit <= _ORDINARY_BURST or workload.get("ReservedConcurrentExecutions") is not None:
        return demand
    return _of_backlog(workload) or Demand(workload, 1, Driver.NOTHING)


def _of_function(function: Resource) -> Demand:
    most, backlog = most_invocations(function), _of_backlog(function)
    if most is None:
        return Demand(function, 1, Driver.NOTHING)
    senders = [trigger for trigger in live_triggers(function) if _follows_traffic(trigger)]
    if senders and (backlog is None or backlog.peak < most):
        return Demand(function, max(most, 0), Driver.TRAFFIC, senders[0])
    return backlog or Demand(function, 1, Driver.NOTHING)


def _of_backlog(function: Resource) -> Demand | None:
    """The part of a function's demand that its queues and streams make."""
    pollers = [trigger for trigger in live_triggers(function) if _is_poller(trigger)]
    most = most_invocations(function)
    if not pollers or most is None:
        return None
    peak = max(min(sum(map(_batches, pollers)), most), 0)
    return Demand(function, peak, Driver.BACKLOG, max(pollers, key=_batches))


def _is_poller(trigger: Delivery) -> bool:
    return trigger.carrier.mode in (Mode.POLL, Mode.STREAM)


def _batches(trigger: Delivery) -> float:
    poller = trigger.carrier
    if poller.mode is Mode.STREAM:
        return batches_at_once(poller)
    queue = poller.source
    if queue is None or queue.type != QUEUE or queue in sqs.dead_letter_queues(queue.stack.app):
        return 1
    # A FIFO queue gives one batch to each message group, and only its senders know how many.
    if is_fifo(queue) is not False and not poller.owner.get("ScalingConfig"):
        return 1
    return max(most_batches(poller.owner) or 1, 1)


def _follows_traffic(trigger: Delivery) -> bool:
    """Whether users' requests, uploads or messages invoke it, with no throttle on the way."""
    source = trigger.source
    if trigger.is_request:
        return not (source and source.type in (API, REST_API) and _is_throttled(source))
    if source is None or source.type not in (BUCKET, TOPIC):
        return False
    senders = deliveries_to(source)
    return not senders or any(sender.mode is not Mode.NOTIFY for sender in senders)


@derived
def _is_throttled(api: Resource) -> bool:
    """Whether a stage may set a rate that is low enough to hold back an ordinary burst."""
    for stage in stages_of(api).values():
        for node in walk(stage.resolved):
            rate = as_number(as_dict(node).get("ThrottlingRateLimit"), math.inf)
            if rate is None or rate <= _ORDINARY_BURST:
                return True
    return False
