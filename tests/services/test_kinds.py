"""Tools read a delivery's facts. Only its service and its simulator know what its kind means."""

import ast
import re
from pathlib import Path

import pytest

import seawall

PACKAGE = Path(seawall.__file__).parent
MAY_KNOW = (PACKAGE / "services", PACKAGE / "simulation" / "simulators")
KINDS = {
    kind
    for folder in MAY_KNOW
    for path in folder.rglob("*.py")
    for kind in re.findall(r'kind="([\w-]+)"', path.read_text())
} | {"failure-destination", "success-destination", "function-dlq", "rule-dlq"}


def lines_that_test_a_kind(source):
    tree = ast.parse(source)
    constants = {
        ast.unparse(statement.targets[0]): statement.value
        for statement in tree.body
        if isinstance(statement, ast.Assign)
    }
    lines = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and "deliveries_of_kind" in ast.unparse(node.func):
            lines.add(node.lineno)
        is_lookup = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get"
        if is_lookup or isinstance(node, ast.Compare | ast.Match | ast.Subscript):
            parts = list(ast.walk(node))
            for name in [part.id for part in parts if isinstance(part, ast.Name)]:
                parts += ast.walk(constants[name]) if name in constants else ()
            texts = {part.value for part in parts if isinstance(part, ast.Constant)}
            if texts & KINDS and any(getattr(part, "attr", "") == "kind" for part in parts):
                lines.add(node.lineno)
    return sorted(lines)


def test_no_tool_tests_the_kind_of_a_delivery():
    found = []
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text()
        if "kind" in source and not any(map(path.is_relative_to, MAY_KNOW)):
            found += [f"{path}:{line}" for line in lines_that_test_a_kind(source)]
    assert found == []


@pytest.mark.parametrize(
    ("source", "is_found"),
    [
        ("delivery.kind == 'pipe'", True),
        ("POLLED = ('mapping',)\nreader.kind in POLLED", True),
        ("FIXES = {'mapping': 1}\nFIXES.get(reader.kind)", True),
        ("deliveries_of_kind(app, name)", True),
        ("print(delivery.kind)", False),
        ("item.kind == 'alarm'", False),
    ],
)
def test_the_search_finds_each_form(source, is_found):
    assert bool(lines_that_test_a_kind(source)) == is_found
