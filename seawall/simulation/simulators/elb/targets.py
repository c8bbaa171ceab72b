"""A target group: how its targets answer, which are healthy, and the metrics of both."""

import io
import math
import random
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import NamedTuple

from seawall.model.app import Resource
from seawall.model.values import as_dict, is_unknown
from seawall.services.core.delivery import Delivery, deliveries_to
from seawall.services.elb.health import TargetCheck, TargetCount, matcher_ranges
from seawall.services.elb.targets import FLEET_TYPES, balancers_of, declared_targets, reported_under
from seawall.simulation.exchange import Request, Response
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.probes import ProbeCounter, Prober
from seawall.simulation.work import Work
from seawall.text import plural

_USUAL_SECONDS = 0.02
_MOST_TARGETS = 100  # more would only make probing slow


@dataclass
class RegionFault:
    """What a test has done to one region's targets."""

    failing_share: float = 0
    failing_path: str | None = None
    failing_targets: int | None = None
    extra_seconds: float = 0
    is_empty: bool = False
    is_cut_off: bool = False


class TargetReply(NamedTuple):
    status: int
    seconds: float = 0
    is_from_target: bool = False


class SimulatedTargetGroup:
    def __init__(
        self, simulation: Simulation, group: Resource, on_change: Callable[[], object]
    ) -> None:
        self.resource = group
        self.fault = RegionFault()
        self.server: Callable[[Request], Response] | None = None
        self.changed_at: list[float] = []
        self._simulation, self._on_change = simulation, on_change
        self._check = check = TargetCheck.of(as_dict(group.resolved))
        self._targets = [
            ProbeCounter(check.failures_to_fall, check.passes_to_rise)
            for _ in range(min(self._declared_size(), _MOST_TARGETS))
        ]
        self._lost_until = [0.0] * len(self._targets)
        self.balancer_names = reported_under(group)
        # A fault may be aimed at the group, or at the load balancer as one side of a failover.
        self._ways_in: list[Delivery] = [
            *deliveries_to(group),
            *(each for balancer in balancers_of(group) for each in deliveries_to(balancer)),
        ]
        self._random = random.Random(simulation.uuid())
        self._turn = 0
        self._published: TargetCount | None = None
        self.prober = Prober(simulation, check.interval, self._probe)

    def begin(self) -> None:
        """Report its health, as it has been since the start."""
        self._publish(since=0)
        if not self._accepts(200):
            self._simulation.warn(
                self.resource, "has a Matcher without 200, which a drill's targets answer"
            )
            self.prober.wake()

    def _declared_size(self) -> int:
        group, simulation = self.resource, self._simulation
        if (size := declared_targets(group)) is not None:
            return size
        is_for_instances = group.text("TargetType") in ("", "instance")
        if is_for_instances and simulation.runs_handlers and simulation.app.of_type(*FLEET_TYPES):
            simulation.warn(group, "has none of the app's instances registered with it")
            return 0
        if deliveries_to(group):
            simulation.unmodelled[full_name(group)] = (
                "nothing here registers its targets: two stand in"
            )
        return 2

    def lose(self, count: int, until: float) -> None:
        """Those that still answer go first, since each zone has targets of its own."""
        numbers = sorted(range(len(self._targets)), key=self._lost_until.__getitem__)
        # A large group is played with fewer targets than it has.
        played = count * len(self._targets) / max(declared_targets(self.resource) or 0, 1)
        for number in numbers[: math.ceil(played)]:
            self._lost_until[number] = max(self._lost_until[number], until)

    @property
    def count(self) -> TargetCount:
        targets = [] if self.fault.is_empty else self._targets
        return TargetCount(self.resource.origin.name, sum(t.healthy for t in targets), len(targets))

    @property
    def is_disturbed(self) -> bool:
        """Whether its answers may differ from one moment to the next."""
        has_lost = max(self._lost_until, default=0) > self._simulation.clock.now
        is_usual = self.fault == RegionFault() and not self.server and not has_lost
        return not is_usual or self._fails(self._simulation.new_work())

    def answer(self, request: Request, path: str, work: Work) -> TargetReply:
        """Round robin over the healthy targets or, with none healthy, over them all."""
        if not self.count.registered:
            return TargetReply(503)
        healthy = [n for n, target in enumerate(self._targets) if target.healthy]
        choices = healthy or range(len(self._targets))
        self._turn += 1
        return self._reply(choices[self._turn % len(choices)], request, path, work)

    def _fails(self, work: Work) -> bool:
        return any(self._simulation.failing(each, work) for each in self._ways_in)

    def _reply(self, target: int, request: Request, path: str, work: Work) -> TargetReply:
        if self._lost_until[target] > self._simulation.clock.now:
            return TargetReply(504)  # The load balancer cannot connect.
        fault, seconds = self.fault, _USUAL_SECONDS + self.fault.extra_seconds
        is_affected = fault.failing_targets is None or target < fault.failing_targets
        is_hit = is_affected and fault.failing_path in (None, path)
        if is_hit and self._random.random() < fault.failing_share:
            is_dead = fault.failing_share == 1 and fault.failing_path is None
            return TargetReply(502) if is_dead else TargetReply(500, seconds, True)
        if self._fails(work):
            is_gone = self._simulation.are_targets_gone
            return TargetReply(502) if is_gone else TargetReply(500, seconds, True)
        if not self.server:
            return TargetReply(200, seconds, True)
        started = self._simulation.clock.now
        with redirect_stdout(io.StringIO()) as log:
            status = self.server(request).status
        for line in log.getvalue().splitlines():
            self._simulation.metrics.put_embedded(self.resource.region, line)
        return TargetReply(status, seconds + self._simulation.clock.now - started, True)

    def _accepts(self, status: int) -> bool:
        if not self._simulation.runs_handlers:
            return status < 500  # a stand-in answers as the real target's matcher expects
        return any(status in codes for codes in matcher_ranges(self._check.matcher))

    def _probe(self) -> bool:
        check, work = self._check, self._simulation.new_work()
        request = Request("GET", f"http://target{check.path}", {}, b"")
        for number, target in enumerate(self._targets):
            reply = self._reply(number, request, check.path, work)
            target.observe(self._accepts(reply.status) and reply.seconds < check.timeout)
        self.update()
        if any(target.disagreements for target in self._targets):
            return True
        change = self._simulation.fault_changes_at
        if change is None:
            return self.is_disturbed
        # Every probe until the fault begins or ends would go as this one did.
        if self._simulation.clock.now < change:
            self.prober.wake_from(change)
        return False

    def update(self) -> None:
        if (count := self.count) != self._published:
            region = self.resource.region
            where = "" if is_unknown(region) else f" in {region}"
            state = f"had {count.healthy} of {plural(count.registered, 'target')} healthy{where}"
            self._simulation.record(self.resource, state)
            self.changed_at.append(self._simulation.clock.now)
            self._publish(self._simulation.clock.now)
            self._on_change()

    def _publish(self, since: float) -> None:
        _, healthy, registered = self._published = self.count
        values = {"HealthyHostCount": healthy, "UnHealthyHostCount": registered - healthy}
        levels = values if registered else dict.fromkeys(values)
        gauge, region = self._simulation.metrics.gauge, self.resource.region
        for balancer, namespace in self.balancer_names.items():
            gauge(region, namespace, self.dimensions(balancer), since, **levels)

    def dimensions(self, balancer: str) -> dict[str, str]:
        name = self.resource.attribute("TargetGroupFullName")
        return {"LoadBalancer": balancer, "TargetGroup": name}
