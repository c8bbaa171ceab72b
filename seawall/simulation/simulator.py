"""The base of every simulator, and the register that subclassing it adds to."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any, ClassVar

from seawall.services.core.delivery import Delivery
from seawall.simulation.batches import BatchConsumer
from seawall.simulation.errors import NotModelledError
from seawall.simulation.simulation import Simulation
from seawall.simulation.work import DeliveryFailure, Work, WorkItem

_PACKAGE = "seawall.simulation.simulators"


class Simulator:
    """Plays one service. It is made when first needed, and imports neither moto nor boto3.

    Subclass it directly. Keep `__init__` cheap, since each trial makes a new simulation. Set a
    timer only when something will change, so that quiet days cost nothing.

    Publish an event with `simulation.metrics.put`, and a level such as a depth with `gauge`. An
    alarm on a metric that `namespace` and `metrics` do not list stays silent.
    """

    types: ClassVar[tuple[str, ...]] = ()
    """The resource types that it plays."""
    service: ClassVar[str] = ""
    """The service, as ARNs name it, whose resources it takes work for."""
    kinds: ClassVar[tuple[str, ...]] = ()
    """The kinds of delivery that it carries work along."""
    namespace: ClassVar[str] = ""
    metrics: ClassVar[str] = ""
    """The metrics that it publishes in that namespace. Both are names with spaces between."""
    runs_work_later: ClassVar[bool] = False
    """Whether it takes any work, and then asks for faults and reports each attempt itself."""
    needs_payload: ClassVar[bool] = False
    """Whether its deliveries' filters are patterns, which the payload for `put` has to match."""
    is_always_on: ClassVar[bool] = False
    """Whether it must exist before any work reaches it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def start(self) -> None:
        """Refuse what AWS would not deploy, and set off all that goes by itself.

        A simulation with stand-ins for everything skips this, and plays only what work reaches.
        """

    # As the target of a delivery

    def holds(self, delivery: Delivery) -> bool:
        """Whether the target is simulated here. Any other is outside, and needs a stand-in."""
        return delivery.target is not None

    def refusal(self, delivery: Delivery, item: WorkItem) -> DeliveryFailure | None:
        """Why the target would not take this, apart from permissions and faults."""
        return None

    def receive(self, delivery: Delivery, item: WorkItem) -> None:
        """Take work that has passed every check.

        Call `dispatch.check_carried`, so that work never ends in a delivery that is not played.
        """
        raise NotImplementedError

    # As the carrier of a delivery

    def consumer(self, delivery: Delivery) -> BatchConsumer | None:
        """What takes the batches, if the delivery reads a queue or a stream."""
        return None

    def unplayable(self, delivery: Delivery) -> str | None:
        """Why `put` cannot be used, in a sentence. None if it can."""
        return None

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        """Put work in at the source. The payload holds what the delivery's filter asks for."""
        raise NotModelledError(f"Work cannot be put in at this kind of source ({delivery.kind}).")


@cache
def simulators() -> list[type[Simulator]]:
    """Every simulator's class, in the order of their modules' names."""
    for module in pkgutil.walk_packages(import_module(_PACKAGE).__path__, f"{_PACKAGE}."):
        import_module(module.name)
    return sorted(Simulator.__subclasses__(), key=lambda simulator: simulator.__module__)


def start(simulation: Simulation) -> None:
    """Make the simulators that must exist from the beginning, and start them if handlers run."""
    needed = [kind for kind in simulators() if kind.is_always_on or simulation.runs_handlers]
    made = [simulation.simulator(kind) for kind in needed]
    if simulation.runs_handlers:
        for simulator in made:
            simulator.start()


def simulator_class(delivery: Delivery) -> type[Simulator]:
    """The class of the simulator that carries work along a delivery."""
    if delivery.kind not in carriers():
        raise NotModelledError(f"Drills do not play this kind of delivery ({delivery.kind}).")
    return carriers()[delivery.kind]


def simulator_for(simulation: Simulation, delivery: Delivery) -> Simulator:
    return simulation.simulator(simulator_class(delivery))


def consumers(simulation: Simulation, readers: Iterable[Delivery]) -> Iterator[BatchConsumer]:
    """A consumer for each reader of a queue or a stream that can be played."""
    for reader in readers:
        if reader.kind in carriers() and (
            found := simulator_for(simulation, reader).consumer(reader)
        ):
            yield found


@cache
def carriers() -> dict[str, type[Simulator]]:
    """The simulator for each kind of delivery."""
    return {kind: simulator for simulator in simulators() for kind in simulator.kinds}


@cache
def receivers() -> dict[str, type[Simulator]]:
    """The simulator that takes work for each service."""
    return {simulator.service: simulator for simulator in simulators() if simulator.service}


@cache
def published_metrics() -> set[tuple[str, str]]:
    """The namespace and name of every metric that a simulator publishes."""
    published: set[tuple[str, str]] = set()
    for simulator in simulators():
        published.update(product(simulator.namespace.split(), simulator.metrics.split()))
    return published
