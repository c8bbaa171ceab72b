"""The paths and rules that a user asks to leave out."""

import os
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from seawall.audit.engine import Verdict
from seawall.audit.rules import RULES
from seawall.audit.rules.base import Rule


class UnknownRuleError(ValueError):
    pass


class Selection(NamedTuple):
    """What a run reports on. By default, everything."""

    is_excluded: Callable[[Path], bool] = lambda _: False
    excluded_rules: frozenset[str] = frozenset()
    excluded_patterns: tuple[str, ...] = ()

    @classmethod
    def without(cls, patterns: Iterable[str], rules: Iterable[str]) -> "Selection":
        excluded_rules = frozenset(rules)
        if mistaken := sorted(excluded_rules - RULES.keys()):
            raise UnknownRuleError(f"there is no rule {mistaken[0]}{nearest_rule(mistaken[0])}")
        patterns = tuple(patterns)
        return cls(_matcher(patterns), excluded_rules, patterns)

    @property
    def rules(self) -> list[Rule]:
        return [rule for rule in RULES.values() if rule.id not in self.excluded_rules]

    def apart_from(
        self, other_side: Iterable[str | Path], paths: Iterable[str | Path]
    ) -> Callable[[Path], bool]:
        """What not to search: also the other side of a comparison, if it lies inside `paths`."""
        roots = {Path(path).resolve() for path in paths}
        others = (Path(path).resolve() for path in other_side)
        inside = {other for other in others if roots.intersection(other.parents)}
        if not inside:
            return self.is_excluded
        return lambda path: (
            any(map(path.resolve().is_relative_to, inside)) or self.is_excluded(path)
        )

    def takes(self, verdict: Verdict) -> bool:
        file = verdict.violation.resource.origin.file
        return verdict.rule not in self.excluded_rules and not self.is_excluded(file)


EVERYTHING = Selection()


def nearest_rule(name: str) -> str:
    """A question that names the rule with the closest id. Empty if none is close."""
    from difflib import get_close_matches

    return "".join(f". Did you mean {rule}?" for rule in get_close_matches(name, RULES, n=1))


def _matcher(patterns: Iterable[str]) -> Callable[[Path], bool]:
    """Whether the end of a path, or of a folder that holds it, matches one of the glob patterns.

    Paths count from the working directory, so the folders above it never match.
    """
    globs = [_from_here(one) if Path(one).is_absolute() else _tidy(one) for one in patterns]

    def is_excluded(path: Path) -> bool:
        if not globs:
            return False
        text = f"/{_from_here(path)}/"
        return text != "//" and any(fnmatch(text, f"*/{one}/*") for one in globs)

    return is_excluded


def _from_here(path: str | Path) -> str:
    return _tidy(os.path.relpath(path))


def _tidy(pattern: str) -> str:
    return "/".join(dropwhile(lambda part: part in ("..", "**"), Path(pattern).parts))
