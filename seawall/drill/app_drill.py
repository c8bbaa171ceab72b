"""The plain drill of one app: its audit, and each delivery's results with their causes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from seawall.audit.engine import verdicts
from seawall.audit.rules import RULES
from seawall.drill.advice import Adviser
from seawall.drill.cut_off import as_cut_off, cut_off_deliveries
from seawall.drill.guesses import Guesses
from seawall.drill.placeholders import Placeholders
from seawall.drill.results import Result
from seawall.drill.runner import DeliveryDrills
from seawall.drill.settings import Settings
from seawall.drill.timeline_edits import end_timeline
from seawall.model.app import Resource
from seawall.model.source import StackSource
from seawall.services.core.delivery import Delivery
from seawall.services.entry_points import carrying_work
from seawall.services.flows.entries import EntryPoint, entry_points
from seawall.services.routes import Route


class UnderLoad(Protocol):
    """Turns the results of one piece of work into those of a load. `drill.load` has it."""

    def reaches(self, delivery: Delivery) -> bool: ...

    def results(self, delivery: Delivery, plain: list[Result]) -> list[Result]: ...

    def in_outage(
        self, route: Route, played: Result, seconds: float, is_running: bool = False
    ) -> Result: ...


class AppDrill:
    """Each delivery is played when its results are first asked for."""

    def __init__(self, sources: Sequence[StackSource], settings: Settings) -> None:
        self.settings = settings
        # A rule that is excluded still explains results, which would else get a vaguer finding.
        self.audited = list(verdicts(list(sources), list(RULES.values())))
        self.adviser = Adviser(self.audited)
        self.deployment = Placeholders(sources, settings.parameters)
        self.app = self.deployment.app
        self.drills = self._drills_of(self.deployment)
        self.deliveries = [hop for hop in carrying_work(self.app) if self.covers(hop.owner)]
        self._guesses = Guesses(self.deployment, lambda other: self._drills_of(other).results)
        self._results: dict[Delivery, list[Result]] = {}
        self.load: UnderLoad | None = None

    def put_under(self, load: UnderLoad) -> None:
        """Make the results so far, and all later ones, those of this load."""
        self.load = load
        for delivery, results in self._results.items():
            self._keep(delivery, load.results(delivery, results))

    def covers(self, resource: Resource) -> bool:
        """Whether its file is not excluded."""
        return not self.settings.selection.is_excluded(resource.origin.file)

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        """Those whose files are not excluded."""
        return [entry for entry in entry_points(self.app) if self.covers(entry.first.owner)]

    def has(self, delivery: Delivery) -> bool:
        """Whether it has been played. One that only stands for a call is not."""
        return delivery in self._results

    def results(self, delivery: Delivery) -> list[Result]:
        """One for each scenario, in order."""
        if delivery not in self._results:
            results = self.drills.results(delivery)
            self._guesses.weigh(delivery, results)
            self.adviser.advise(delivery, results)
            if cut := cut_off_deliveries(self.app).get(delivery):
                results = as_cut_off(results, cut, self.drills)
            if self.load:
                results = self.load.results(delivery, results)
            self._keep(delivery, results)
        return self._results[delivery]

    def _keep(self, delivery: Delivery, results: list[Result]) -> None:
        for result in results:
            end_timeline(result)
        self._results[delivery] = results

    def _drills_of(self, deployment: Placeholders) -> DeliveryDrills:
        settings = self.settings
        return DeliveryDrills(
            deployment.app, deployment.account, settings.outage, settings.told_within
        )
