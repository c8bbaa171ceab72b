"""Stores each repeated value once, since many entry points share a path or a timeline."""

from seawall.cli.drill.page.text import legible

Shareable = str | float | tuple["Shareable", ...]


def shared(value: Shareable) -> list[object]:
    """A table of values, with `value` last.

    A tuple's row holds the numbers of earlier rows: that of its field names, or of nothing if it
    has none, and then those of its items.
    """
    table: list[object] = []
    numbers: dict[object, int] = {}
    seen: dict[int, int] = {}

    def number_of(item: Shareable) -> int:
        if id(item) in seen:
            return seen[id(item)]
        row: object = legible(item) if isinstance(item, str) else item
        if isinstance(item, tuple):
            fields = getattr(item, "_fields", "")
            row = tuple(map(number_of, (fields, *item)))
        number = numbers.setdefault((type(row), row), len(table))
        if number == len(table):
            table.append(row)
        seen[id(item)] = number
        return number

    number_of(value)
    return table
