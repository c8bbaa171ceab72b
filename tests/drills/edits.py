"""Edits a copy of an assembly, as a person might by hand."""

import json
import os
import re
import shutil
import zipfile

from seawall.model.values import as_list


def put(path, value):
    """Set a property, or remove it with None."""

    def change(properties):
        *parents, last = path.split("/")
        for key in parents:
            properties = properties[key]
        properties[last] = value
        if value is None:
            del properties[last]

    return change


def reword(old, new):
    """Replace some text wherever it is in the properties."""

    def change(properties):
        properties.update(json.loads(json.dumps(properties).replace(old, new)))

    return change


def revoke(text):
    """Take an action out of a policy, or else the statements that mention the text."""

    def change(properties):
        policy = properties.get("PolicyDocument") or properties["KeyPolicy"]
        for statement in policy["Statement"]:
            statement["Action"] = [a for a in as_list(statement["Action"]) if a != text]
        policy["Statement"] = [
            each for each in policy["Statement"] if each["Action"] and text not in json.dumps(each)
        ]

    return change


def edited_copy(assembly, folder, edit):
    """`edit` changes each template in place. An earlier copy in the folder keeps its assets."""
    for path in assembly.iterdir():
        if path.name.endswith(".template.json"):
            template = json.loads(path.read_text())
            edit(template)
            (folder / path.name).write_text(json.dumps(template))
        elif (folder / path.name).exists():
            continue
        elif path.is_dir():
            shutil.copytree(path, folder / path.name, copy_function=os.link)
        else:  # A symbolic link would lead outside the project, and not be read.
            os.link(path, folder / path.name)


def broken_copy(assembly, folder, kind, text, change):
    """Change the resources of a type that hold the text. With no change, they are removed."""
    cuts = []

    def cut(template):
        for name, resource in list(template["Resources"].items()):
            if resource["Type"] == f"AWS::{kind}" and text in name + json.dumps(resource):
                cuts.append(name)
                change(resource["Properties"]) if change else template["Resources"].pop(name)

    edited_copy(assembly, folder, cut)
    assert cuts, f"the assembly has no {kind} with {text}"


def rewritten_copy(assembly, folder, file, pattern, replacement):
    """Change one source file inside the asset that holds it."""
    edited_copy(assembly, folder, lambda template: None)
    for path in assembly.glob("*.zip"):
        with zipfile.ZipFile(path) as original:
            if file not in original.namelist():
                continue
            source, count = re.subn(pattern, replacement, original.read(file).decode())
            assert count, f"{file} has no {pattern}"
            (folder / path.name).unlink()
            with zipfile.ZipFile(folder / path.name, "w") as copy:
                for name in original.namelist():
                    if not name.startswith("boto") and not name.endswith(".pyc"):  # never read
                        copy.writestr(name, source if name == file else original.read(name))
