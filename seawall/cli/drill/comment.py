"""Markdown that fits a GitHub comment, and that ends by saying what did not fit."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from seawall.text import printable

_MOST_CHARACTERS = 65_536
# For the last paragraph, which has at most a short phrase for each section.
_KEPT_FOR_THE_END = 1_500
_MOST_KEPT = 20_000
_FEWEST_WORTH_SHOWING = 3
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!#@]|:(?=\S)|(?<=www)\.")
_CUT = "… (cut short)"


def escaped(text: str, longest: int = 3_000) -> str:
    """Keep a template's text from being markup, a link or a mention, or from filling the page."""
    text = _MARKUP.sub(lambda found: "\\" + found[0], printable(text[: longest + 1]))
    text = re.sub(r"(?<=[@#])(?=\w)", "&#8288;", text)
    return text if len(text) <= longest else text[:longest].rstrip("\\") + _CUT


def size_of(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines)


@dataclass(frozen=True)
class Section:
    """A list or a table, which may lose items from its end."""

    noun: str
    """What its items are called, in the plural."""
    items: Sequence[str]
    opening: Sequence[str] = ()
    closing: Sequence[str] = ("",)

    @classmethod
    def titled(cls, title: str, noun: str, items: Sequence[str]) -> "Section":
        return cls(noun, items, [f"### {title}", ""])

    @classmethod
    def folded(
        cls, title: str, noun: str, items: Sequence[str], heading: Sequence[str] = ()
    ) -> "Section":
        summary = f"<details><summary>{title} ({len(items):,})</summary>"
        return cls(noun, items, [summary, "", *heading], ["", "</details>", ""])

    def lines(self, count: int | None = None) -> list[str]:
        items = self.items[:count]
        return [*self.opening, *items, *self.closing] if items else []


class Comment:
    """Hands out the room in a comment, so take the most important sections first."""

    def __init__(self) -> None:
        self.room = _MOST_CHARACTERS - _KEPT_FOR_THE_END
        self.left_out: list[str] = []

    @contextmanager
    def keeping_room_for(self, *sections: Section) -> Iterator[None]:
        """Keep what is taken meanwhile from crowding these out altogether."""
        kept = min(sum(size_of(section.lines()) for section in sections), _MOST_KEPT)
        self.room -= kept
        yield
        self.room += kept

    def take(self, lines: list[str], name: str) -> list[str]:
        """All of the lines, or none if they do not fit."""
        if size_of(lines) > self.room:
            self.left_out.append(name)
            return []
        self.room -= size_of(lines)
        return lines

    def take_section(self, section: Section, most: int = _MOST_CHARACTERS) -> list[str]:
        """As much of a section as fits, in at most this many characters."""
        room = min(self.room, most) - size_of([*section.opening, *section.closing])
        count = 0
        for item in section.items:
            room -= size_of([item])
            if room < 0:
                break
            count += 1
        total = len(section.items)
        if count < min(total, _FEWEST_WORTH_SHOWING):
            count = 0
            self.left_out.append(f"the {section.noun} ({total:,})")
        elif count < total:
            self.left_out.append(f"{total - count:,} of the {total:,} {section.noun}")
        lines = section.lines(count)
        self.room -= size_of(lines)
        return lines

    def ending(self) -> list[str]:
        if not self.left_out:
            return []
        listed = "; ".join(self.left_out)
        return [f"**Too long for a comment:** {listed}. `--format html` has the whole report.", ""]
