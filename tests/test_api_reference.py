"""The API reference is current, and says enough about every public name."""

import ast

import pytest

from docs.api import generate

each_package = pytest.mark.parametrize("package", generate.PACKAGES)


@each_package
def test_the_page_is_current(package):
    written = (generate.FOLDER / f"{package}.md").read_text(encoding="utf-8")

    assert written == generate.page(package), "Run `make docs`."


@each_package
def test_every_public_name_has_an_example_that_parses(package):
    examples = {item.name: generate.examples(item) for item in generate.public_names(package)}

    assert [name for name, found in examples.items() if not found] == []
    for name, found in examples.items():
        for example in found:
            compile(example, name, "exec", ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


@each_package
def test_every_parameter_is_described(package):
    names = generate.public_names(package)
    items = [each for item in names for each in (item, *generate.public_members(item))]

    undescribed = [
        f"{item.path}({parameter.name})"
        for item in items
        for parameter in generate.parameters(item)
        if parameter.name not in generate.described(item)
    ]

    assert undescribed == []


def test_a_parameter_that_is_also_an_attribute_keeps_its_own_description():
    [worker] = (item for item in generate.public_names("constructs") if item.name == "QueueWorker")

    assert "An imported one" in generate.described(worker)["queue"]


@each_package
def test_every_public_method_has_a_docstring(package):
    classes = [item for item in generate.public_names(package) if item.is_class]

    bare = [
        method.path
        for item in classes
        for method in item.functions.values()
        if not method.name.startswith("_") and not method.docstring
    ]

    assert bare == []
