"""What a map is made of."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from seawall.drill.results import Part


class LinkKind(StrEnum):
    DELIVERY = "delivery"
    """A template declares it, or a resource's metadata states the call."""
    INFERRED_CALL = "inferred"
    FAILURE = "failure"
    """The way that work takes once it has failed."""
    NOTICE = "notice"
    """The way from a topic to someone who is told."""


class Link(NamedTuple):
    source: Part
    target: Part
    kind: LinkKind


class Role(StrEnum):
    """What a part is to the system, beyond its type."""

    ENTRY_POINT = "entry point"
    STORE = "store"
    FAILED_WORK = "failed work"
    RECIPIENT = "recipient"


class Alarm(NamedTuple):
    part: Part
    watches: tuple[Part, ...]
    sends_to: tuple[Part, ...]
    """The topics that its notice leaves by, and the recipients that it reaches without one."""
    is_heard: bool | None


@dataclass
class SystemMap:
    parts: dict[Part, None] = field(default_factory=dict)
    """What is drawn, in order."""
    links: dict[Link, None] = field(default_factory=dict)
    roles: dict[Part, Role] = field(default_factory=dict)
    alarms: list[Alarm] = field(default_factory=list)
    folded: Counter[str] = field(default_factory=Counter)
    """How many resources of each type are not drawn."""
    stand_ins: dict[Part, Part] = field(default_factory=dict)
    """The part that is drawn for another, such as a queue for the ARN that another app uses."""

    def drawn_as(self, part: Part) -> Part:
        return self.stand_ins.get(part, part)

    def link(self, source: Part, target: Part, kind: LinkKind) -> None:
        source, target = self.drawn_as(source), self.drawn_as(target)
        self.parts.setdefault(source)
        self.parts.setdefault(target)
        if source != target:
            self.links[Link(source, target, kind)] = None
