"""The health of a drill's checks and records, by Route 53's own rules."""

from collections.abc import Callable, Sequence
from functools import partial

from seawall.model.app import Resource
from seawall.model.identity import FUNCTION, HEALTH_CHECK, LOAD_BALANCER
from seawall.model.values import as_dict
from seawall.services import limits
from seawall.services.core.delivery import Delivery, deliveries_from, deliveries_of_kind
from seawall.services.core.health import Health
from seawall.services.elb.routing import route
from seawall.services.hosts import served_by
from seawall.services.route53 import health
from seawall.services.route53.declared import CONFIG, records_named, unreachable
from seawall.services.route53.health import Route53Health, Settings, destinations, host_name
from seawall.simulation.errors import NotModelledError
from seawall.simulation.names import full_name
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulators.elb.balancers import Web
from seawall.simulation.simulators.route53.checks import AlarmDataWatch, EndpointWatch

NAMESPACE = "AWS/Route53"
_LONGEST_CHAIN = 8


class SimulatedHealth(Route53Health):
    def __init__(self, simulation: Simulation, on_change: Callable[[], object]) -> None:
        self._simulation, self._on_change = simulation, on_change
        self._web = simulation.simulator(Web)
        self._checks = {check.ref: check for check in simulation.app.of_type(HEALTH_CHECK)}
        self._configs = {id: dict(as_dict(each.get(CONFIG))) for id, each in self._checks.items()}
        self._statuses: dict[str, bool | None] = {}
        self.watches: dict[str, EndpointWatch | AlarmDataWatch] = {}
        for id, check in self._checks.items():
            if check.flag(CONFIG, "Inverted"):
                simulation.warn(check, "is inverted")
            if check.text(CONFIG, "Type") == health.CLOUDWATCH_METRIC:
                self.watches[id] = AlarmDataWatch(simulation, check, self._changed)
            elif check.text(CONFIG, "Type") != health.CALCULATED:
                self._watch_endpoint(check)
        self._publish(since=0)
        self._web.on_disturbance = self.wake
        self.wake()

    # What Route 53's rules ask

    def config(self, check_id: str) -> Settings | None:
        return self._configs.get(check_id)

    def label(self, check_id: str) -> str:
        return self._checks[check_id].origin.name if check_id in self._checks else check_id

    def observe(self, check_id: str, config: Settings) -> Health:
        if watch := self.watches.get(check_id):
            return watch.health
        return Health(None, f"{self.label(check_id)} is never probed: its endpoint is not known")

    def target(self, dns_name: str) -> Health:
        server = served_by(dns_name, self._simulation.app)
        if server and server.type == LOAD_BALANCER:
            return self._web.health(server)
        return Health(True, f"{dns_name} is taken to be healthy")

    def records_named(self, name: str, alias: Settings) -> Sequence[Settings]:
        found = records_named(self._simulation.app, name, str(alias.get("Type")))
        return [record.settings for record in found]

    # Answers

    def answer(self, name: str, record_type: str = "A") -> Settings | None:
        """The record that Route 53 answers with now, if the app has any of this name."""
        records = records_named(self._simulation.app, name, record_type)
        if len({record.zone for record in records}) > 1:
            raise NotModelledError(f"The records of {name} are in different hosted zones.")
        if len(records) < 2:
            return records[0].settings if records else None
        sides = {record.role: record.settings for record in records}
        if len(records) != 2 or set(sides) != {"PRIMARY", "SECONDARY"}:
            raise NotModelledError(f"The records of {name} are neither one nor a failover pair.")
        served, why = self.served(sides["PRIMARY"], sides["SECONDARY"])
        if served is None:
            raise NotModelledError(f"Cannot tell which side of {name} is served: {why.cause}.")
        return served

    def follow(self, name: str, record_type: str = "A") -> str:
        """The host at the end of the records that a name leads through."""
        for _ in range(_LONGEST_CHAIN):
            if not (record := self.answer(name, record_type)):
                break
            name = destinations(record)[0]
        return host_name(name)

    def update(self, check_id: str, **settings: object) -> None:
        """As UpdateHealthCheck does."""
        if check_id in self._configs:
            self._configs[check_id].update(settings)
            self._changed()

    # Probing

    def wake(self) -> None:
        for watch in self.watches.values():
            if isinstance(watch, EndpointWatch):
                watch.prober.wake()

    def _sides_at(self, host: str) -> list[Delivery]:
        """The sides of failover pairs that this host serves."""
        app = self._simulation.app
        server = served_by(host, app)
        return [
            each
            for each in deliveries_of_kind(app, "failover")
            if host in destinations(each.settings) or (server and each.target is server)
        ]

    def _watch_endpoint(self, check: Resource) -> None:
        simulation = self._simulation
        config = self._configs[check.ref]
        host = health.probed_host(config)
        is_ours = served_by(host, simulation.app) or records_named(simulation.app, host, "A")
        if check.text(CONFIG, "Type") not in health.ENDPOINT_TYPES or not (
            is_ours or self._sides_at(host)
        ):
            why = "never probed: it checks no endpoint of the deployed stacks"
            simulation.unmodelled[full_name(check)] = why
            simulation.warn(check, f"is {why}")
            return
        cause = next(unreachable(check), None)
        balancer = served_by(host, simulation.app)
        is_balancer = balancer and balancer.type == LOAD_BALANCER
        if balancer and is_balancer and not route(balancer, health.probed_url(config)):
            cause = cause or f"no listener of {balancer} takes its requests"
        if cause:
            simulation.warn(check, f"cannot pass: {cause}")
        passes = (lambda: False) if cause else partial(self._passes, check, host)
        is_disturbed, is_steady = partial(self._is_disturbed, host), partial(self._is_steady, host)
        watch = EndpointWatch(simulation, check, passes, is_disturbed, is_steady, self._changed)
        if cause and not simulation.runs_handlers:  # which begins with the app long deployed
            watch.start_failing()
        self.watches[check.ref] = watch

    def _balancer_at(self, host: str) -> Resource | None:
        server = served_by(self.follow(host), self._simulation.app)
        return server if server and server.type == LOAD_BALANCER else None

    def _is_disturbed(self, host: str) -> bool:
        balancer, work = self._balancer_at(host), self._simulation.new_work()
        sides = self._sides_at(self.follow(host))
        is_down = any(self._simulation.failing(each, work) for each in sides)
        return is_down or bool(balancer and self._web.is_disturbed(balancer))

    def _is_steady(self, host: str) -> bool:
        """Whether the same stand-ins answer each probe of a host, and get no other requests."""
        simulation = self._simulation
        names = [host]
        for record in records_named(simulation.app, host, "A"):
            names += destinations(record.settings)
        if sum(len(records_named(simulation.app, name, "A")) for name in names) > 1:
            return False  # The name may move.
        balancer = self._balancer_at(host)
        if balancer is None or simulation.is_region_down(balancer.region):
            return True
        if any(hop.target and hop.target.type == FUNCTION for hop in deliveries_from(balancer)):
            return False
        # Any other work may be retried, and its code may then call the load balancer.
        return all(hop.kind in ("balancer-target", "failover") for hop in simulation.focus.carriers)

    def _passes(self, check: Resource, host: str) -> bool:
        if not (balancer := self._balancer_at(host)):
            return not self._is_disturbed(host)
        config = self._configs[check.ref]
        reply = self._web.request(balancer, health.probed_url(config), self._simulation.new_work())
        return health.reply_passes(config, reply.status, reply.seconds)

    def _changed(self) -> None:
        self._publish(self._simulation.clock.now)
        self._on_change()

    def _publish(self, since: float) -> None:
        metrics, region = self._simulation.metrics, limits.ROUTE53_METRICS_REGION
        for id, check in self._checks.items():
            status, dimensions = self.check(id).healthy, {"HealthCheckId": id}
            levels = {"HealthCheckStatus": None if status is None else float(status)}
            if isinstance(watch := self.watches.get(id), EndpointWatch):
                levels["HealthCheckPercentageHealthy"] = 100 * watch.passing_share
            metrics.gauge(region, NAMESPACE, dimensions, since, **levels)
            if self._statuses.setdefault(id, status) != status:
                self._statuses[id] = status
                self._simulation.record(check, "became healthy" if status else "became unhealthy")
                if not status:  # it counts in its minute, however soon it is over
                    metrics.put(region, NAMESPACE, dimensions, HealthCheckStatus=0)
