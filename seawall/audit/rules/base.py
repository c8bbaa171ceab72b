"""What a rule is: a function from an app to its faults, with a docstring for the reference."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from seawall.audit.findings import Severity
from seawall.model.app import App, Resource
from seawall.model.values import shown
from seawall.remedies.fixes import Fix
from seawall.services.awslambda.functions import LATEST, QualifiedFunction
from seawall.services.core.causes import Cause


class Violation(NamedTuple):
    severity: Severity
    resource: Resource
    message: str
    """What is wrong, and what will happen in an outage."""
    about: object
    """Tells apart one rule's faults on one resource. Baselines store it, so keep it stable.

    To pick one resource of several, pick by logical id, so that reordered keys change nothing.
    """
    fix: Fix


def _violation(
    severity: Severity, at: Resource, message: str, about: object = "", fix: str = "", **values: Any
) -> Violation:
    """`fix` is the id of what to do, by default that of the rule. `values` go into it."""
    return Violation(severity, at, message, about, Fix(fix, at, {"about": about, **values}))


error = partial(_violation, Severity.ERROR)
warning = partial(_violation, Severity.WARNING)
unknown = partial(_violation, Severity.UNKNOWN)

Violations = Iterator[Violation]


def stored_as(about: object) -> str:
    """What baselines store for a violation's `about`. It has logical ids, and never names."""
    if isinstance(about, QualifiedFunction):
        suffix = "" if about.qualifier == LATEST else f":{about.qualifier}"
        return shown(about.function.id + suffix)
    return shown(about.id if isinstance(about, Resource) else about)


def blocked(resource: Resource, by: Cause, outcome: str, question: str, about: object) -> Violation:
    """An error that states the outcome or, if the cause is in doubt, the open question."""
    report = error if by.is_certain else unknown
    lead = outcome if by.is_certain else f"Cannot tell whether {question}"
    return report(resource, f"{lead}: {by.cause}.", about, by.id, **by.values)


class Rule(NamedTuple):
    id: str
    severity: Severity
    """The worst that it reports."""
    summary: str
    details: str
    source: str
    """The page of AWS's documentation that it rests on."""
    check: Callable[[App], Violations] | None = None
    """None if one app's settings do not show it."""
    needs_drill: bool = False


RULES: dict[str, Rule] = {}

_AWS_DOCS = "https://docs.aws.amazon.com/"


def rule(severity: Severity, source: str) -> Callable[[Callable[[App], Violations]], Rule]:
    """Register a function as a rule. Its name is the rule's id.

    `source` is the path of the page under https://docs.aws.amazon.com/ that the rule rests on.
    """

    def register(check: Callable[[App], Violations]) -> Rule:
        name = check.__name__.replace("_", "-")
        summary, _, details = (inspect.getdoc(check) or "").partition("\n\n")
        RULES[name] = Rule(name, severity, summary, details, _AWS_DOCS + source, check)
        return RULES[name]

    return register


def drill_rule(name: str, severity: Severity, source: str, text: str) -> str:
    """Register a rule that only a drill can show, with its text as a docstring. Returns its id."""
    change_rule(name, severity, source, text)
    RULES[name] = RULES[name]._replace(needs_drill=True)
    return name


def change_rule(name: str, severity: Severity, source: str, text: str) -> str:
    """The same for a rule that both commands report, and only with `--against`."""
    summary, _, details = inspect.cleandoc(text).partition("\n\n")
    RULES[name] = Rule(name, severity, summary, details, _AWS_DOCS + source)
    return name


ERROR, WARNING, UNKNOWN = Severity.ERROR, Severity.WARNING, Severity.UNKNOWN
