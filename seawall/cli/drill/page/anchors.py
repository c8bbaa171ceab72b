"""The ids in a report's links. Each depends only on what it names, so it outlives the report."""

import hashlib
import os.path
import re
from collections.abc import Sequence
from pathlib import Path

from seawall.audit.findings import Finding
from seawall.drill import DrilledDelivery, Part

_LONGEST_SLUG = 48


class Anchors:
    def __init__(self, paths: Sequence[str]) -> None:
        folders = [path if path.is_dir() else path.parent for path in map(Path, paths)]
        self._root = shared_path(folders or [Path.cwd()])
        self._parts: dict[Part, str] = {}
        self._files: dict[str | Path, str] = {}

    def below_root(self, file: str | Path) -> str:
        """A template's path, as it is wherever the project lies and the command is run from."""
        if file not in self._files:
            whole = Path(file).resolve()
            is_inside = whole.is_relative_to(self._root) and whole.is_file()
            self._files[file] = whole.relative_to(self._root).as_posix() if is_inside else str(file)
        return self._files[file]

    def stack_of(self, part: Part) -> tuple[str, str]:
        """The path of a part's root template, and the name of its stack if it has one."""
        if not part.root:
            return "", ""
        return self.below_root(part.root), "" if part.stack == part.root else part.stack

    def of_part(self, part: Part) -> str:
        if part not in self._parts:
            # The id of what is outside the templates may hold an account that was guessed.
            identity = (*self.stack_of(part), part.id if part.type else "")
            self._parts[part] = anchor(part.name, "part", *identity)
        return self._parts[part]

    def of_delivery(self, row: DrilledDelivery) -> str:
        ends = self.of_part(row.source), self.of_part(row.target)
        name = f"{row.source.name} to {row.target.name}"
        owner = row.delivery.owner
        return anchor(name, "delivery", *ends, owner.id, owner.stack.app.shown(row.delivery.via))

    def of_finding(self, finding: Finding) -> str:
        place = self.below_root(finding.file), finding.resource, finding.construct_path or ""
        return anchor(finding.rule, "finding", *place, finding.key, finding.name)


def shared_path(paths: Sequence[str | Path]) -> Path:
    """The one path, or the folder that holds them all."""
    return Path(os.path.commonpath([Path(path).resolve() for path in paths]))


def anchor(name: str, *identity: str) -> str:
    """Words for a person who reads the link, and a digest that tells it from any other."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:_LONGEST_SLUG].strip("-") or "part"
    digest = hashlib.sha256(ascii((name, *identity)).encode()).hexdigest()
    return f"{slug}-{digest[:8]}"
