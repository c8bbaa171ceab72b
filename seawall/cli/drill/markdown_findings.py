"""A drill's findings as a numbered list, each in the longest form that there is room for."""

from collections.abc import Sequence
from enum import IntEnum

from seawall.audit import wording as finding_words
from seawall.audit.findings import Finding, Severity
from seawall.cli.drill.comment import Comment, Section, escaped, size_of
from seawall.drill import DrillReport

_ALWAYS_IN_FULL = 3
_LONGEST_NAME = 400
_HEADINGS = 100  # characters, for the two sections that the list is split into


class _Form(IntEnum):
    NAMED = 0
    WITH_FIX = 1
    FULL = 2


def findings_in(comment: Comment, report: DrillReport) -> list[str]:
    """The findings in their order, which is by harm. The unknowns at the end are folded."""
    findings = report.findings
    texts = _texts(report)
    forms = _forms_that_fit(texts, comment.room - _HEADINGS)
    comment.left_out += _what_is_missing(forms, len(findings))
    items = [text[form] for text, form in zip(texts, forms, strict=False)]
    faults = len(findings)
    while faults and findings[faults - 1].severity is Severity.UNKNOWN:
        faults -= 1
    lines = Section.titled("Findings", "findings", items[:faults]).lines()
    lines += Section.folded("Unknown", "unknowns", items[faults:]).lines()
    return comment.take(lines, "the findings")


def _texts(report: DrillReport) -> list[Sequence[str]]:
    """For each finding, its text in each form."""
    keys = finding_words.accepting_keys(report)
    first_with_fix: dict[str, int] = {}
    texts: list[Sequence[str]] = []
    for number, finding in enumerate(report.findings, 1):
        marker = f"{number}. "
        named = marker + _heading(finding, keys[finding])
        explanation = escaped(" ".join(finding_words.explanation(finding)))
        fix = f"**Fix:** {escaped(finding.fix)}"
        first = first_with_fix.setdefault(finding.fix, number)
        short_fix = fix if first == number else f"**Fix:** As for finding {first}."
        new_paragraph = "\n\n" + " " * len(marker)
        full = new_paragraph.join((named, explanation, fix))
        texts.append((named, f"{named}. {short_fix}", full))
    return texts


def _heading(finding: Finding, key: str) -> str:
    name = escaped(finding.name, _LONGEST_NAME)
    about = escaped(key.removeprefix(finding.rule), _LONGEST_NAME)
    place = escaped(finding_words.place(finding))
    return f"**{name}**: {finding.severity} `{finding.rule}`{about} at {place}"


def _forms_that_fit(texts: list[Sequence[str]], room: int) -> list[_Form]:
    """Name as many as possible, then give as many their fix, and then their explanation."""
    forms: list[_Form] = []
    for text in texts:
        form = _Form.FULL if len(forms) < _ALWAYS_IN_FULL else _Form.NAMED
        if size_of([text[form]]) > room:
            return forms
        room -= size_of([text[form]])
        forms.append(form)
    for longer in (_Form.WITH_FIX, _Form.FULL):
        for index in range(_ALWAYS_IN_FULL, len(texts)):
            growth = len(texts[index][longer]) - len(texts[index][forms[index]])
            if growth > room:
                return forms
            room -= growth
            forms[index] = longer
    return forms


def _what_is_missing(forms: list[_Form], total: int) -> list[str]:
    full, named = forms.count(_Form.FULL), len(forms)
    with_fix = full + forms.count(_Form.WITH_FIX)
    missing = []
    for what, after, last in (
        ("the explanation of ", full, with_fix),
        ("the explanation and the fix of ", with_fix, named),
        ("", named, total),
    ):
        if last == after + 1:
            missing.append(f"{what}finding {last}")
        elif last > after:
            missing.append(f"{what}findings {after + 1} to {last}")
    return missing
