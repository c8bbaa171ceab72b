"""Writes the API reference from the docstrings: python -m docs.api.generate"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import griffe

FOLDER = Path(__file__).parent
PACKAGES = ("constructs", "runtime", "testing", "audit", "drill")
_LONGEST_SIGNATURE = 90


@cache
def _seawall() -> Any:
    root = FOLDER.parents[1]
    return griffe.load("seawall", search_paths=[root], docstring_parser="google")


def _exports(package: str) -> list[Any]:
    names = import_module(f"seawall.{package}").__all__
    return [_seawall()[package].members[name] for name in sorted(names, key=str.lower)]


def _is_borrowed(export: Any) -> bool:
    return bool(export.is_alias and not export.target_path.startswith("seawall."))


def public_names(package: str) -> list[Any]:
    """Seawall's own: another library documents what is exported from it."""
    own = (each for each in _exports(package) if not _is_borrowed(each))
    return [each.final_target if each.is_alias else each for each in own]


def public_members(item: Any) -> list[Any]:
    members = item.all_members.values() if item.is_class else ()
    return [each for each in members if not each.name.startswith("_") and each.docstring]


def parameters(item: Any) -> list[Any]:
    found = item.parameters if item.is_class or item.is_function else ()
    return [each for each in found if each.name not in ("self", "cls")]


def sections(item: Any) -> list[Any]:
    """A class's own docstring, and then its constructor's."""
    constructor = item.members.get("__init__") if item.is_class else None
    docstrings = (each.docstring for each in (item, constructor) if each and each.docstring)
    return [part for each in docstrings for part in each.parse("google", warnings=False)]


def described(item: Any) -> dict[str, str]:
    """What each parameter and attribute means. A name that is both is described as a parameter."""
    found: dict[str, str] = {}
    for kind in ("attributes", "parameters"):
        for section in sections(item):
            if section.kind == kind:
                found |= {entry.name.lstrip("*"): entry.description for entry in section.value}
    fields = (each for each in public_members(item) if each.is_attribute)
    return {field.name: field.docstring.value for field in fields} | found


def examples(item: Any) -> list[str]:
    return [each.value.contents for each in sections(item) if _is_example(each)]


def _is_example(section: Any) -> bool:
    return bool(section.kind == "admonition" and section.value.kind == "example")


def page(package: str) -> str:
    names = public_names(package)
    lines = [
        f"# `seawall.{package}`",
        "<!-- `make docs` writes this page from the docstrings. -->",
        _seawall()[package].docstring.value,
        " · ".join(f"[`{item.name}`](#{item.name.lower()})" for item in names),
    ]
    borrowed = filter(_is_borrowed, _exports(package))
    lines += (f"`{each.name}` is `{each.target_path}`." for each in borrowed)
    for item in names:
        lines += _entry(item, f"## {item.name}")
        own = {each.name for each in parameters(item)}
        for member in public_members(item):
            if member.name not in own:
                lines += _entry(member, f"### {item.name}.{member.name}")
    return "\n\n".join(lines) + "\n"


def _entry(item: Any, heading: str) -> Iterator[str]:
    yield heading
    if item.is_function or parameters(item):
        yield _code(_signature(item))
    parts = sections(item)
    yield from (each.value for each in parts if each.kind == "text")
    if item.is_class or item.is_function:
        yield from _parameter_table(item)
    for section in parts:
        if section.kind in ("raises", "returns", "yields"):
            for entry in section.value:
                what = f" `{entry.annotation}`:" if section.kind == "raises" else ":"
                yield f"**{section.kind.value.capitalize()}**{what} {_one_line(entry.description)}"
        elif _is_example(section):
            yield _code(section.value.contents)
        elif section.kind == "admonition":
            yield f"**{section.title}**\n\n{section.value.contents}"


def _parameter_table(item: Any) -> Iterator[str]:
    descriptions = described(item)
    if declared := parameters(item):
        rows = (
            (f"`{each.name}`", _default(each), descriptions.get(each.name, "")) for each in declared
        )
        yield _table(("Parameter", "Default", "Meaning"), rows)
    own = {each.name for each in (*declared, *public_members(item))}
    if rest := [(f"`{name}`", text) for name, text in descriptions.items() if name not in own]:
        yield _table(("Name", "Meaning"), iter(rest))


def _default(parameter: Any) -> str:
    if parameter.kind.value.startswith("variadic"):
        return ""
    return "required" if parameter.default is None else f"`{parameter.default}`"


def _signature(item: Any) -> str:
    parts: list[str] = []
    for each in parameters(item):
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(each.kind.value, "")
        if each.kind.value == "keyword-only" and not any(part[0] == "*" for part in parts):
            parts.append("*")
        annotation = f": {each.annotation}" if each.annotation else ""
        default = "" if stars or each.default is None else f" = {each.default}"
        parts.append(f"{stars}{each.name}{annotation}{default}")
    returns = f" -> {item.returns}" if item.is_function and item.returns else ""
    short = f"{item.name}({', '.join(parts)}){returns}"
    tall = f"{item.name}(\n" + "".join(f"    {part},\n" for part in parts) + f"){returns}"
    return short if len(short) <= _LONGEST_SIGNATURE else tall


def _table(headings: tuple[str, ...], rows: Iterator[tuple[str, ...]]) -> str:
    cells = ((_one_line(cell).replace("|", "\\|") for cell in row) for row in (headings, *rows))
    first, *rest = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([first, "|---" * len(headings) + "|", *rest])


def _code(text: str) -> str:
    return f"```python\n{text}\n```"


def _one_line(text: str) -> str:
    return re.sub(r"\s+", " ", text)


if __name__ == "__main__":
    for name in PACKAGES:
        (FOLDER / f"{name}.md").write_text(page(name), encoding="utf-8")
