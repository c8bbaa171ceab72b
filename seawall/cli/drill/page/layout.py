"""Gives every box and arrow of a map its place.

A small system is one flow from left to right. Laid out like that, a large one would be a strip many
screens tall, so each of its stacks is laid out alone, and the stacks are packed to fill a screen.
"""

from collections.abc import Sequence
from itertools import groupby

from seawall.cli.drill.page.flow import in_flow
from seawall.cli.drill.page.packing import in_columns, packed
from seawall.cli.drill.page.shapes import Arrow, Box, Drawing, Frame, Point, text_width
from seawall.model.app import group
from seawall.model.graphs import connected

_MOST_IN_ONE_FLOW = 110  # boxes and arrows
_MOST_ROUTED = 400  # arrows of one connected group, past which Graphviz takes many seconds
_MOST_IN_A_ROW = 4  # stacks that work together
_MARGIN = 16
_TITLE_HEIGHT = 36
_TALLEST_ALERTS = 600  # unless the rest of their stack is taller
_GAP_IN_STACK, _GAP_BETWEEN_STACKS = 18, 28
_OUTSIDE, _TOLD = "Outside the templates", "Who is told"


def laid_out(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> Drawing:
    if not boxes:
        return Drawing([], [])
    if len(boxes) + len(arrows) <= _MOST_IN_ONE_FLOW:
        drawing = in_flow(boxes, arrows, group((box.stack, box) for box in boxes if box.stack))
    else:
        drawing = _stack_by_stack(boxes, arrows)
    drawing.move(_MARGIN, _MARGIN)
    for arrow in arrows:
        if not arrow.points:
            arrow.points, arrow.is_far = _curve(arrow.tail, arrow.head), True
    width, height = round(drawing.width) + 2 * _MARGIN, round(drawing.height) + 2 * _MARGIN
    return Drawing([*boxes], [*arrows], drawing.frames, width, height)


def _stack_by_stack(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> Drawing:
    homes = _homes(boxes, arrows)
    of_work = [arrow for arrow in arrows if not (arrow.tail.is_alert or arrow.head.is_alert)]
    notified = {arrow.head for arrow in arrows if arrow.tail.is_alert}
    notified -= {box for arrow in of_work for box in (arrow.tail, arrow.head)}
    inner = group((homes[arrow.tail], arrow) for arrow in of_work if _is_inner(arrow, homes))

    stacks = {}
    for name, its_boxes in group((home, box) for box, home in homes.items()).items():
        stacks[name] = _framed(name, its_boxes, inner.get(name, []), notified)

    crossing = [(homes[arrow.tail], homes[arrow.head]) for arrow in of_work]
    crossing = [(sender, receiver) for sender, receiver in crossing if sender != receiver]
    notifying = {homes[box] for box in notified} - inner.keys()
    pieces = []
    for names in _senders_first(stacks, crossing, notifying):
        together = [stacks[name] for name in names]
        if len(together) <= _MOST_IN_A_ROW:
            together = [in_columns(together, 0, _GAP_BETWEEN_STACKS)]
        pieces += together
    return packed(pieces, _GAP_BETWEEN_STACKS)


def _senders_first(
    stacks: dict[str, Drawing], crossing: list[tuple[str, str]], notifying: set[str]
) -> list[list[str]]:
    """The groups of stacks that work together, with those that only notify people last."""
    sending = {sender for sender, _ in crossing}
    receiving = {receiver for _, receiver in crossing}
    groups = connected(stacks, [pair for pair in crossing if _OUTSIDE not in pair])
    groups.sort(key=lambda names: (-len(names), -max(stacks[name].width for name in names)))
    numbers = {name: number for number, names in enumerate(groups) for name in names}

    def place(name: str) -> tuple[object, ...]:
        last = name == _TOLD, name in notifying, name == _OUTSIDE
        direction = (name in receiving) - (name in sending)
        return *last, numbers[name], direction, -stacks[name].width

    return [list(names) for _, names in groupby(sorted(stacks, key=place), numbers.get)]


def _homes(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> dict[Box, str]:
    """The frame of each box. An outside part that only one stack uses is in that stack's."""
    ends = [(arrow.tail, arrow.head) for arrow in arrows]
    users = group((box, other.stack) for pair in ends for box, other in (pair, pair[::-1]))
    homes = {}
    for box in boxes:
        stacks = {box.stack} if box.stack else set(users.get(box, ())) - {""}
        if box.is_alert and not box.stack:
            homes[box] = _TOLD
        else:
            homes[box] = stacks.pop() if len(stacks) == 1 else _OUTSIDE
    return homes


def _is_inner(arrow: Arrow, homes: dict[Box, str]) -> bool:
    return homes[arrow.tail] == homes[arrow.head]


def _framed(name: str, boxes: list[Box], arrows: list[Arrow], notified: set[Box]) -> Drawing:
    """A stack's connected groups, then its alarms, and then the topics that only alarms use."""
    work = [box for box in boxes if not box.is_alert and box not in notified]
    leaving = group((arrow.tail, arrow) for arrow in arrows)
    flows = []
    for members in connected(work, [(arrow.tail, arrow.head) for arrow in arrows]):
        its_arrows = [arrow for box in members for arrow in leaving.get(box, ())]
        flows.append(in_flow(list(members), _worth_routing(its_arrows)))
    flows.sort(key=lambda flow: -flow.width)
    sides = [packed(flows, _GAP_IN_STACK)]
    alarms = [box for box in boxes if box.is_alert and box not in notified]
    for alerts in (alarms, [box for box in boxes if box in notified]):
        pieces = [in_flow([box], []) for box in alerts]
        sides.append(in_columns(pieces, max(sides[0].height, _TALLEST_ALERTS), _GAP_IN_STACK))
    drawing = in_columns([side for side in sides if side.boxes], 0, _GAP_IN_STACK)
    drawing.move(_MARGIN, _TITLE_HEIGHT)
    drawing.width = round(max(drawing.width, text_width(name))) + 2 * _MARGIN
    drawing.height = round(drawing.height) + _TITLE_HEIGHT + _MARGIN
    drawing.frames = [Frame(name, 0, 0, drawing.width, drawing.height)]
    return drawing


def _worth_routing(arrows: list[Arrow]) -> list[Arrow]:
    """In a dense group, only enough arrows to put each box after one that leads to it."""
    if len(arrows) <= _MOST_ROUTED:
        return arrows
    first: dict[Box, Arrow] = {}
    for arrow in arrows:
        first.setdefault(arrow.head, arrow)
    return list(first.values())


def _curve(tail: Box, head: Box) -> list[Point]:
    """A plain curve between the sides that face each other. It passes behind any box on its way."""
    from_y, to_y = tail.y + tail.height / 2, head.y + head.height / 2
    if head.x > tail.x + tail.width:
        from_x, to_x = tail.x + tail.width, head.x
    elif tail.x > head.x + head.width:
        from_x, to_x = tail.x, head.x + head.width
    else:
        turn = min(tail.x, head.x) - 2 * _MARGIN
        return [(tail.x, from_y), (turn, from_y), (turn, to_y), (head.x, to_y)]
    turn = (from_x + to_x) / 2
    return [(from_x, from_y), (turn, from_y), (turn, to_y), (to_x, to_y)]
