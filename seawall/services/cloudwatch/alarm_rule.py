"""A composite alarm's rule: the alarms that it names, and whether it holds."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

MAX_DEPTH = 250  # A rule may have 500 elements, and each parenthesis is one.

StateOf = Callable[[str], str]
_Test = Callable[[StateOf], bool]

_STATE = "ALARM|OK|INSUFFICIENT_DATA"
_NAME = r"""(?:"[^"]*"|'[^']*'|[^(),"']*+)"""
_TOKEN = re.compile(
    rf"""\s*(?:
        (?P<state>{_STATE})\s*\(\s*+(?P<name>{_NAME})\s*+\)
      | AT_LEAST\s*\(\s*(?P<count>\d+)\s*(?P<percent>%?)\s*,\s*(?P<negated>NOT\s+)?
            (?P<wanted>{_STATE})\s*,\s*\((?P<names>(?:"[^"]*"|[^()"])*)\)\s*\)
      | (?P<word>AND\b|OR\b|NOT\b|TRUE\b|FALSE\b|[()])
    )""",
    re.VERBOSE,
)
_LISTED = re.compile(r"""\s*("[^"]*"|[^,]+)""")


class AlarmRuleError(ValueError):
    pass


class AlarmRule(NamedTuple):
    alarms: list[str]
    """The names of the alarms in it."""
    holds: _Test
    """Whether it is true, given a function from an alarm's name to its state."""


@lru_cache(maxsize=256)  # Each trial reads the same rules again.
def parse(text: str) -> AlarmRule:
    parser = _Parser(text)
    test = parser.either(depth=0)
    if parser.tokens:
        raise AlarmRuleError(f"the alarm rule has a stray {parser.tokens[-1][0].strip()}")
    return AlarmRule(list(dict.fromkeys(parser.alarms)), test)


class _Parser:
    def __init__(self, text: str) -> None:
        self.alarms: list[str] = []
        self.tokens: list[re.Match[str]] = []
        position, end = 0, len(text.rstrip())
        while position < end:
            if not (token := _TOKEN.match(text, position)):
                raise AlarmRuleError(f"the alarm rule cannot be read from {text[position:][:40]!r}")
            self.tokens.append(token)
            position = token.end()
        self.tokens.reverse()

    def either(self, depth: int) -> _Test:
        alternatives = [[self._operand(depth)]]
        while word := self._take("AND", "OR"):
            if word == "OR":
                alternatives.append([])
            alternatives[-1].append(self._operand(depth))
        if len(alternatives) == len(alternatives[0]) == 1:
            return alternatives[0][0]
        return lambda state_of: any(all(test(state_of) for test in one) for one in alternatives)

    def _operand(self, depth: int) -> _Test:
        if depth > MAX_DEPTH:
            raise AlarmRuleError(f"the alarm rule is nested more than {MAX_DEPTH} deep")
        word = self._take("NOT", "(", "TRUE", "FALSE")
        if word == "NOT":
            negated = self._operand(depth + 1)
            return lambda state_of: not negated(state_of)
        if word == "(":
            inner = self.either(depth + 1)
            if not self._take(")"):
                raise AlarmRuleError("the alarm rule lacks a closing parenthesis")
            return inner
        if word:
            return lambda _: word == "TRUE"
        if not self.tokens or self.tokens[-1]["word"]:
            raise AlarmRuleError("the alarm rule lacks an operand")
        return self._function(self.tokens.pop())

    def _function(self, token: re.Match[str]) -> _Test:
        written = [token["name"]] if token["state"] else _LISTED.findall(token["names"])
        names = [one.strip().strip("\"'").rpartition(":alarm:")[2] for one in written]
        self.alarms += names
        state, is_negated = token["state"] or token["wanted"], bool(token["negated"])
        needed = float(token["count"] or 1) * (len(names) / 100 if token["percent"] else 1)
        return lambda state_of: (
            sum((state_of(name) == state) != is_negated for name in names) >= round(needed, 6)
        )

    def _take(self, *words: str) -> str:
        return self.tokens.pop()["word"] if self.tokens and self.tokens[-1]["word"] in words else ""
