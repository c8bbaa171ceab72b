"""Puts drawings side by side and one under another."""

from seawall.cli.drill.page.shapes import Drawing

_SCREEN_SHAPE = 1.4  # its width, over its height


def packed(pieces: list[Drawing], gap: float) -> Drawing:
    """The pieces in order, in columns of the height that best fills a screen."""
    whole = sum(piece.height + gap for piece in pieces)

    def screens(tallest: float) -> float:
        columns = _columns(pieces, tallest, gap)
        width = sum(max(piece.width for piece in column) + 2 * gap for column in columns)
        height = max((sum(piece.height + gap for piece in column) for column in columns), default=0)
        return max(width / _SCREEN_SHAPE, height)

    best = min((whole * 0.9**step for step in range(40)), key=screens)
    return in_columns(pieces, best, gap)


def _columns(pieces: list[Drawing], tallest: float, gap: float) -> list[list[Drawing]]:
    columns: list[list[Drawing]] = []
    filled = 0.0
    for piece in pieces:
        if not columns or filled + piece.height > tallest:
            columns.append([])
            filled = 0
        columns[-1].append(piece)
        filled += piece.height + gap
    return columns


def in_columns(pieces: list[Drawing], tallest: float, gap: float) -> Drawing:
    """The pieces in order, with a new column wherever one would grow taller than this."""
    whole = Drawing([], [])
    left = 0.0
    for column in _columns(pieces, tallest, gap):
        top = 0.0
        for piece in column:
            piece.move(left, top)
            whole.boxes += piece.boxes
            whole.arrows += piece.arrows
            whole.frames += piece.frames
            whole.width = max(whole.width, left + piece.width)
            whole.height = max(whole.height, top + piece.height)
            top += piece.height + gap
        left = whole.width + 2 * gap
    return whole
