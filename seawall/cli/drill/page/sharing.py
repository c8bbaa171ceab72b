"""Stores each repeated value once, since many entry points share a path or a timeline."""

from seawall.text import printable

Shareable = str | float | tuple["Shareable", ...]


def shared(value: Shareable) -> list[object]:
    """A table whose last row is `value`. Lists and records hold the numbers of earlier rows."""
    table: list[object] = []
    numbers: dict[tuple[type, Shareable], int] = {}

    def number_of(item: Shareable) -> int:
        key = type(item), item
        if key not in numbers:
            row = row_for(item)
            numbers[key] = len(table)
            table.append(row)
        return numbers[key]

    def row_for(item: Shareable) -> object:
        if not isinstance(item, tuple):
            return printable(item) if isinstance(item, str) else item
        if fields := getattr(item, "_fields", ()):
            return {name: number_of(held) for name, held in zip(fields, item, strict=True) if held}
        return [number_of(held) for held in item]

    number_of(value)
    return table
