"""A resource's own reasons for not following a rule, and the mistakes in its metadata."""

import re
from collections.abc import Iterator

from seawall.audit.rules import RULES
from seawall.audit.selection import nearest_rule
from seawall.model.app import App, Resource
from seawall.model.cdk import scopes_of
from seawall.model.errors import InputError, too_deep
from seawall.model.source import StackSource, Template
from seawall.model.values import Value, as_dict, as_text, dig
from seawall.services.calls.stated import CALLS, NOT_CALLS
from seawall.services.core.causes import listed
from seawall.services.workloads import WORKLOAD_TYPES

CDK_NAMESPACE = "Seawall"

_CALL_KEYS = (CALLS, NOT_CALLS)
_KEYS = (*_CALL_KEYS, "suppress")
_WORD = re.compile(r"\w+")


def key_of(rule: str, about: str, resource: Resource) -> str:
    """What accepts one finding alone: its rule, with its `about` in the user's own names."""

    def named(word: re.Match[str]) -> str:
        other = resource.stack.resource(word[0])
        return other.origin.name if other else word[0]

    return f"{rule}[{_WORD.sub(named, about)}]" if about else rule


def _accepting_keys(rule: str, about: str, resource: Resource) -> tuple[str, ...]:
    """A key may also give logical ids, which stay the same when a resource gets another name."""
    return key_of(rule, about, resource), f"{rule}[{about}]", rule


def reason(rule: str, about: str, resource: Resource) -> str | None:
    """Why the resource's metadata or a CDK acknowledgement accepts a finding."""
    written = _suppressions(resource.origin.written)
    for name in _accepting_keys(rule, about, resource):
        if why := as_text(dig(written, name)).strip():
            return why
    return acknowledged_reason(rule, about, resource)


def accepts_any(rule: str, resource: Resource) -> bool:
    """Whether the resource's metadata accepts a finding of this rule, whatever it is about."""
    keys = as_dict(_suppressions(resource.origin.written))
    return any(key.partition("[")[0] == rule for key in keys)


def acknowledged_reason(rule: str, about: str, resource: Resource) -> str | None:
    """The reason in the nearest CDK acknowledgement."""
    acknowledged = resource.stack.source.constructs.acknowledged
    if not acknowledged:
        return None
    for scope in scopes_of(resource.origin.construct_path or ""):
        for name in _accepting_keys(rule, about, resource):
            if why := acknowledged.get((scope, f"{CDK_NAMESPACE}::{name}")):
                return str(why)
    return None


def mistakes_in(template: Template) -> Iterator[InputError]:
    for logical_id, resource in template.written.items():
        for cause in _wrong_keys(template, logical_id):
            message = f"Metadata.seawall of {logical_id} {cause}"
            yield InputError(template.path, template.line(logical_id), message)
        written = _suppressions(resource)
        causes = [] if isinstance(written, dict | None) else ["must map each rule to a reason"]
        for rule, why in as_dict(written).items():
            if rule.partition("[")[0] not in RULES:
                hint = nearest_rule(rule) or ". Use the rule that the finding shows."
                causes.append(f"names {rule}, which is not a rule{hint}")
            elif not as_text(why).strip():
                causes.append(f"gives no reason for {rule}")
        for cause in causes:
            message = f"Metadata.seawall.suppress of {logical_id} {cause}"
            yield InputError(template.path, template.line(logical_id), message)


def mistakes_in_calls(sources: list[StackSource]) -> Iterator[InputError]:
    """The entries of `calls` and `not_calls` that mean no one thing in a group of stacks."""
    if not any(map(_states_calls, sources)):
        return
    from seawall.services.calls.stated import stated_on

    for stack in App(sources).stacks:
        template = stack.template
        for logical_id, written in template.written.items():
            holder = stack.resource(logical_id)
            if holder is None or holder.type not in WORKLOAD_TYPES or not _call_keys(written):
                continue
            try:
                mistakes = stated_on(holder).mistakes
            except RecursionError:
                yield too_deep(template.path)
                return
            for key, cause in mistakes:
                message = stack.app.shown(f"Metadata.seawall.{key} of {logical_id} {cause}")
                yield InputError(template.path, template.line(logical_id), message)


def _states_calls(source: StackSource) -> bool:
    has_own = any(map(_call_keys, source.template.written.values()))
    return has_own or any(map(_states_calls, source.nested.values()))


def _call_keys(resource: Value) -> list[str]:
    return [key for key in as_dict(dig(resource, "Metadata", "seawall")) if key in _CALL_KEYS]


def _wrong_keys(template: Template, logical_id: str) -> Iterator[str]:
    resource = template.written[logical_id]
    written = dig(resource, "Metadata", "seawall")
    if not isinstance(written, dict | None):
        yield f"must be a mapping, with any of the keys {listed(_KEYS)}"
    for key in as_dict(written):
        if key not in _KEYS:
            yield f"has the key {key}, and takes only {listed(_KEYS)}"
    for key in _call_keys(resource):
        if dig(template.resources, logical_id, "Type") not in WORKLOAD_TYPES:
            yield (
                f"has {key}, which belongs on a function, an ECS service, a task definition, "
                "an Auto Scaling group or an instance"
            )


def _suppressions(resource: Value) -> Value:
    return dig(resource, "Metadata", "seawall", "suppress")
