"""What became of the work in each scenario."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

from seawall.audit.engine import Verdict
from seawall.audit.findings import Finding, Severity
from seawall.model.app import Resource
from seawall.services.core.delivery import Delivery
from seawall.services.schedules import makes_up_for_a_run


class Scenario(StrEnum):
    """What is broken: nothing in `HEALTHY`, the target in `OUTAGE`, one message in `POISON`.

    In `DOWN` it is the one thing that the `down` argument names, for every entry point at once.

    Example:
        outages = [result for result in report.results if result.scenario is Scenario.OUTAGE]
    """

    HEALTHY = "healthy"
    OUTAGE = "outage"
    POISON = "poison"
    DOWN = "down"


SCENARIOS = (Scenario.HEALTHY, Scenario.OUTAGE, Scenario.POISON)
"""Those that each delivery is put through."""


class Outcome(StrEnum):
    """What became of the work, from worst to best.

    `LOST` work is gone. `BLOCKED` work held up what was behind it until it expired. `UNTESTED`
    work could not be played. For `REFUSED` work, a waiting caller got the error. `HELD` work is in
    a DLQ or a failure destination. `DELIVERED` work reached its target, at once or late.

    Example:
        assert all(result.outcome is not Outcome.LOST for result in report.results)
    """

    LOST = "lost"
    BLOCKED = "blocked"
    UNTESTED = "untested"
    REFUSED = "refused"
    HELD = "held"
    DELIVERED = "delivered"


@dataclass(frozen=True, order=True)
class Part:
    """One end of a delivery: a resource, or something outside the templates.

    Args:
        name: What you call it, with no hash from CDK and no id from SAM.
        id: Its logical id, or else its ARN or address.
        type: Its resource type. Empty if it is outside the templates.
        stack: Its stack or its template's path, which tells equal logical ids apart.
        root: The path of its stack's template, or of the one that this is nested in. It tells
            apart apps whose stacks have the same names.

    Example:
        print(f"{delivery.source.name} -> {delivery.target.name}")
    """

    name: str
    id: str
    type: str = ""
    stack: str = ""
    root: str = field(default="", repr=False)


@dataclass(frozen=True)
class Hop:
    """One part on the path that work takes.

    Args:
        part: The part that it comes to.
        is_inferred: Whether it comes by a call that is inferred, and that no template declares.

    Example:
        print(" -> ".join(hop.part.name for hop in result.path))
    """

    part: Part
    is_inferred: bool = False


EntryKind = Literal["down", "up", "sent", "failure", "event", "alarm", "told", "end"]


@dataclass(frozen=True)
class TimelineEntry:
    """One thing that happened, once or repeatedly. Times are seconds since the work was sent.

    Args:
        at: When it first happened.
        source: The name of the resource that acted, or words such as "The drill" and "The work".
        text: What it did. This follows `source` to make a sentence.
        until: When it last happened.
        kind: "down" and "up" for the start and the end of the outage, "sent" for the work that is
            put in, "failure", "alarm", "told" for a notice, "end" for the outcome, or "event".

    Example:
        for entry in result.timeline:
            print(entry.at, entry.source, entry.text)
    """

    at: float
    source: str
    text: str
    until: float
    kind: EntryKind = "event"


@dataclass(frozen=True)
class Notice:
    """A message about the failure that reached a subscriber.

    Args:
        after_seconds: When it arrived.
        alarm: The alarm's logical id. None if the failed work itself was sent.
        subscriber: An address, a webhook's host, or the name of a function, a queue or a topic.
            One outside the templates has its ARN, if they state the whole of that.

    Example:
        assert "oncall@example.com" in [notice.subscriber for notice in result.notices]
    """

    after_seconds: float
    alarm: str | None
    subscriber: str


@dataclass
class Result:
    """What one scenario did to one delivery. Times are seconds since the work was sent.

    Args:
        scenario: What was broken.
        outcome: What became of the work.
        reason: Why, in a sentence.
        held_in: Where the work is, if it is held.
        ended_after_seconds: When the outcome was settled, if it was.
        moved_after_seconds: When a load balancer or a failover pair had left the target.
            Infinite if it never did, and None for other deliveries.
        timeline: What happened, in order.
        alarms: The alarms that went off, each with its `.id`, even if they told nobody.
        notices: The first notice from each alarm to each subscriber.
        loop: The resources that the work goes round through, if it never ends.
        route: The deliveries that the work took, from where it entered to this one.
        causes: Each fault or doubt that explains the result. The report's findings are made of
            these.
        told_within: How soon someone has to be told.
        next_run_seconds: How soon the work comes again, if a schedule sends it.
        is_only_logs: Whether the work is a copy of logs, which their log group keeps.
        may_have_told: Whether an alarm that the drill cannot evaluate may have noticed a loss.
        is_cut_off: Whether the work fails with nothing broken, and not because of the scenario.
        path: In `DOWN`, the way from the entry point to what is down. Empty if there is none.
        findings: The findings that it shows, accepted or not. Empty if it passes.
        backlog: In an outage that a `rate` reaches, the most pieces of work that waited.
        drained_after_seconds: How long after the recovery those were gone. Infinite if never.

    Example:
        for result in drill(["cdk.out"]).results:
            assert not result.fails, f"{result.reason} {result.fix}"
    """

    scenario: Scenario
    outcome: Outcome
    reason: str
    held_in: Part | None = None
    ended_after_seconds: float | None = None
    moved_after_seconds: float | None = None
    timeline: list[TimelineEntry] = field(default_factory=list)
    alarms: list[Resource] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    loop: list[Resource] = field(default_factory=list)
    route: tuple[Delivery, ...] = ()
    causes: list[Verdict] = field(default_factory=list)
    told_within: float = math.inf
    next_run_seconds: float | None = None
    is_only_logs: bool = False
    may_have_told: bool = False
    is_cut_off: bool = False
    path: tuple[Hop, ...] = ()
    findings: list[Finding] = field(default_factory=list)
    backlog: int | None = None
    drained_after_seconds: float | None = None

    @property
    def fix(self) -> str | None:
        """What to change, or what would settle it if it is unknown."""
        return " ".join(dict.fromkeys(finding.fix for finding in self.findings)) or None

    @property
    def rule(self) -> str | None:
        """The rule of its first finding."""
        return self.findings[0].rule if self.findings else None

    @property
    def accepted_because(self) -> str | None:
        """The reason that a template gives for accepting it, if it accepts all of its findings."""
        reasons = [finding.suppressed_because for finding in self.findings]
        return reasons[0] if reasons and all(reasons) else None

    @property
    def told_after_seconds(self) -> float | None:
        """When the first notice arrived, or None if nobody was told."""
        return self.notices[0].after_seconds if self.notices else None

    @property
    def is_unnoticed(self) -> bool:
        """Whether the work was held or refused, and nobody was told."""
        return self.outcome in (Outcome.HELD, Outcome.REFUSED) and not self.notices

    @property
    def is_made_up_for(self) -> bool:
        """Whether it is a scheduled run that failed, and the next comes in less than a day."""
        return makes_up_for_a_run(self.next_run_seconds) and self.scenario is not Scenario.HEALTHY

    @property
    def never_moved(self) -> bool:
        """Whether a failover pair went on sending traffic to the failed target."""
        return self.moved_after_seconds == math.inf

    @property
    def is_unknown(self) -> bool:
        """Whether it was not played or rests on a guess, so that it neither passes nor fails."""
        severities = [cause.violation.severity for cause in self.causes]
        return self.outcome is Outcome.UNTESTED or Severity.UNKNOWN in severities

    @property
    def is_bad(self) -> bool:
        """Whether it would fail the drill if it were not accepted."""
        if self.is_unknown:
            return False
        if self.scenario is Scenario.HEALTHY or self.is_cut_off:
            return self.outcome is not Outcome.DELIVERED
        if self.is_only_logs:
            return False
        is_told = (
            self.told_after_seconds is not None and self.told_after_seconds <= self.told_within
        )
        if self.outcome is Outcome.DELIVERED:
            return not is_told and (self.ended_after_seconds or 0) > self.told_within
        if self.outcome in (Outcome.LOST, Outcome.BLOCKED) and not self.is_made_up_for:
            return True
        return self.never_moved or not is_told

    @property
    def fails(self) -> bool:
        """Whether it is bad, and not accepted."""
        return self.is_bad and not self.accepted_because

    @property
    def rank(self) -> tuple[bool, bool, bool, int]:
        """A sort key that puts the worst result first."""
        return (
            not self.fails,
            not self.is_unknown,
            not self.is_bad,
            list(Outcome).index(self.outcome),
        )


@dataclass
class DrilledDelivery:
    """One way in which work moves, such as from a queue to its function.

    With `down`, it is the whole way from an entry point to where its work ended, with one result.

    Args:
        source: Where the work comes from.
        target: Where it goes.
        kind: Such as "mapping" or "subscription".
        file: The template that declares it.
        line: Its line in that template.
        delivery: The model's own record of it. Its form may change.
        results: One for each scenario, in order.
        via: The route, state or resource that tells it from other deliveries with the same ends.

    Example:
        for delivery in drill(["template.yaml"]).deliveries:
            print(f"{delivery.file}:{delivery.line}: {delivery.worst.outcome}")
    """

    source: Part
    target: Part
    kind: str
    file: Path
    line: int
    delivery: Delivery = field(repr=False, compare=False)
    results: list[Result] = field(default_factory=list)
    via: str = ""

    @property
    def title(self) -> str:
        """Such as "Orders → Packer"."""
        via = f" ({self.via})" if self.via else ""
        return f"{self.source.name} → {self.target.name}{via}"

    @property
    def worst(self) -> Result:
        """The worst of its results."""
        return min(self.results, key=lambda result: result.rank)
