"""Lays boxes out from left to right. Graphviz sees only sizes, and none of the user's text."""

from collections.abc import Mapping, Sequence

import pygraphviz

from seawall.cli.drill.page.shapes import (
    LINE_HEIGHT,
    Arrow,
    Box,
    Drawing,
    Frame,
    Point,
    text_width,
)

_POINTS_PER_INCH = 72
_WEIGHTS = {"delivery": 8, "failure": 4, "inferred": 4}
# Limits on Graphviz's search, without which a dense map takes minutes.
_EFFORT = {"nslimit": 2, "mclimit": 0.5}


def in_flow(
    boxes: Sequence[Box], arrows: Sequence[Arrow], stacks: Mapping[str, Sequence[Box]] = {}
) -> Drawing:
    """Place the boxes, route the arrows round them, and draw a frame round each stack."""
    if len(boxes) == 1 and not stacks:
        return Drawing([*boxes], [], [], boxes[0].width, boxes[0].height)
    graph = pygraphviz.AGraph(directed=True, strict=False)
    graph.graph_attr.update(rankdir="LR", ranksep=0.48, nodesep=0.2, newrank=True, **_EFFORT)
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(dir="none")
    ids = {box: str(number) for number, box in enumerate(boxes)}
    for box in boxes:
        size = {"width": box.width / _POINTS_PER_INCH, "height": box.height / _POINTS_PER_INCH}
        graph.add_node(ids[box], **size)
    clusters: dict[str, pygraphviz.AGraph] = {}
    for stack, its_boxes in stacks.items():
        cell = f'<td width="{min(text_width(stack), 60_000):.0f}" height="{LINE_HEIGHT}"></td>'
        label = f"<<table><tr>{cell}</tr></table>>"
        nodes = [ids[box] for box in its_boxes]
        clusters[stack] = graph.add_subgraph(
            nodes, f"cluster{len(clusters)}", label=label, margin=14
        )
    for key, arrow in enumerate(arrows):
        graph.add_edge(ids[arrow.tail], ids[arrow.head], key, weight=_WEIGHTS.get(arrow.style, 1))
    graph.layout("dot")

    _, _, width, height = _numbers(graph.graph_attr["bb"])

    def point(text: str) -> Point:
        x, y = _numbers(text)
        return x, height - y

    for box in boxes:
        x, y = point(graph.get_node(ids[box]).attr["pos"])
        box.x, box.y = x - box.width / 2, y - box.height / 2
    for key, arrow in enumerate(arrows):
        spline = graph.get_edge(ids[arrow.tail], ids[arrow.head], key).attr["pos"] or ""
        arrow.points = [point(spot) for spot in spline.split()]
    frames = []
    for stack, cluster in clusters.items():
        left, bottom, right, top = _numbers(cluster.graph_attr["bb"])
        frames.append(Frame(stack, left, height - top, round(right - left), round(top - bottom)))
    return Drawing([*boxes], [*arrows], frames, width, height)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
