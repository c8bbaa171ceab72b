"""The boxes, arrows and frames of a map, and the room that their text takes. Sizes are pixels."""

import math
import re
import unicodedata
from dataclasses import dataclass, field

LINE_HEIGHT = 16
PADDING = 10
_CHARACTER_WIDTH = 7.3  # of the map's 12 px monospace
_CAPTION_SCALE = 10 / 12
_LONGEST_LINE = 20
_LONGEST_LINE_IN_LIST = 48
_WORD_ENDS = re.compile(r"(?<=[/ .:_-])|(?<=[A-Za-z])(?=[A-Z][a-z])")

Point = tuple[float, float]


def text_width(text: str) -> float:
    cells = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
    return round(cells * _CHARACTER_WIDTH, 1)


def words_of(name: str) -> list[str]:
    return _WORD_ENDS.split(name)


def wrapped(name: str, longest: int) -> list[str]:
    """A whole name on lines of about equal length. Only a word of two lines or more is broken."""
    pieces: list[str] = []
    for word in words_of(name):
        step = longest if len(word) >= 2 * longest else 2 * longest
        pieces += (word[at : at + step] for at in range(0, len(word), step))
    most_lines = math.ceil(len(name) / longest)
    lines = [""]
    for word in pieces:
        is_full = lines[-1] and len(lines[-1]) + len(word) / 2 > len(name) / most_lines
        if is_full and len(lines) < most_lines:
            lines.append("")
        lines[-1] += word
    return lines


@dataclass
class Label:
    """A name in a box, with the link that chooses it."""

    anchor: str
    text: str
    lines: list[str] = field(default_factory=list)
    top: float = 0


@dataclass(eq=False)
class Box:
    """One part, or a list of parts that are alike. `x` and `y` are its top left corner."""

    id: str
    style: str
    caption: str
    labels: list[Label]
    stack: str
    faults: int
    x: float = 0
    y: float = 0
    width: float = field(init=False)
    height: float = field(init=False)

    def __post_init__(self) -> None:
        top = PADDING + LINE_HEIGHT - 4
        widths = [text_width(self.caption) * _CAPTION_SCALE]
        for label in self.labels:
            label.top = top
            label.lines = wrapped(
                label.text, _LONGEST_LINE_IN_LIST if self.is_list else _LONGEST_LINE
            )
            top += LINE_HEIGHT * len(label.lines)
            widths += map(text_width, label.lines)
        self.width, self.height = round(max(widths)) + 2 * PADDING + 2, top + PADDING - 4

    @property
    def is_list(self) -> bool:
        return self.id != self.labels[0].anchor

    @property
    def is_alert(self) -> bool:
        """Whether it holds alarms or someone who is told."""
        return self.style.startswith(("alarms", "recipient"))


@dataclass(eq=False)
class Arrow:
    tail: Box
    head: Box
    style: str
    title: str
    anchor: str = ""
    """Of the worst delivery that it stands for."""
    tone: str = ""
    mark: str = ""
    points: list[Point] = field(default_factory=list)
    """Its start, and then three for each cubic Bézier segment."""
    is_far: bool = False
    """Whether it is not routed, and so may pass behind other boxes."""

    @property
    def path(self) -> str:
        start, *rest = (f"{x:.0f},{y:.0f}" for x, y in self.points)
        return f"M{start}C{' '.join(rest)}"

    @property
    def middle(self) -> str:
        """The middle of its longest segment."""
        segments = [self.points[at : at + 4] for at in range(0, len(self.points) - 1, 3)]
        longest = max(segments, key=lambda segment: math.dist(segment[0], segment[3]))
        x, y = ((a + 3 * b + 3 * c + d) / 8 for a, b, c, d in zip(*longest, strict=True))
        return f"{x:.0f},{y:.0f}"


@dataclass
class Frame:
    """The outline of a stack."""

    name: str
    x: float
    y: float
    width: float
    height: float

    @property
    def short_name(self) -> str:
        """What is written large across it when the map is zoomed out."""
        *folders, last = self.name.split("/")
        return folders[-1] if folders and last.startswith("template.") else last

    @property
    def short_name_size(self) -> int:
        return round(min(12 * self.width / text_width(f" {self.short_name}"), 64))


@dataclass
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]
    frames: list[Frame] = field(default_factory=list)
    width: float = 0
    height: float = 0

    def move(self, right: float, down: float) -> None:
        shapes: list[Box | Frame] = [*self.boxes, *self.frames]
        for shape in shapes:
            shape.x, shape.y = round(shape.x + right), round(shape.y + down)
        for arrow in self.arrows:
            arrow.points = [(x + right, y + down) for x, y in arrow.points]
