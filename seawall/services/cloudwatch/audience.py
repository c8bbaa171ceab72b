"""Who learns that an alarm has gone off."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import COMPOSITE_ALARM, QUEUE, RULE, TOPIC
from seawall.model.values import (
    Value,
    as_dict,
    as_document,
    as_list,
    as_text,
    differ,
    dig,
    is_generated,
    is_unknown,
)
from seawall.services.cloudwatch import alarm_rule
from seawall.services.cloudwatch.alarms import ALARM_TYPES, drives_capacity
from seawall.services.core.delivery import Delivery, declared_by, deliveries_of_kind
from seawall.services.core.matching import matches
from seawall.services.events import custom_bus
from seawall.services.refusals import is_refused
from seawall.services.sqs import is_read

_USER_NOTIFICATION = "AWS::Notifications::EventRule"
_SOURCE, _STATE_CHANGE = "aws.cloudwatch", "CloudWatch Alarm State Change"


class Recipient(NamedTuple):
    """Where a notice leaves CloudWatch and SNS."""

    endpoint: str
    """An address, a chat channel's name, or the ARN of a target or of a topic that is elsewhere."""
    via: tuple[Resource, ...]
    """The composite alarms, rule and topic on the way."""


def recipients(alarm: Resource) -> Iterator[Recipient]:
    """Everyone that the wiring leads to. Policies and keys on the way are not checked."""
    for sender, arn, via in _notices(alarm):
        yield from _behind(arn, sender, via)


def is_heard(alarm: Resource, followed: Collection[Resource] = ()) -> bool | None:
    """Whether an alarm reaches a person. The `followed` topics are taken to reach one."""
    answer: bool | None = False
    for sender, arn, via in _notices(alarm):
        topic = sender.stack.app.find(arn, sender, TOPIC)
        if topic in followed:
            return True
        if any(is_refused(step) for step in declared_by(sender) if step.target_arn == arn):
            continue
        if any(_behind(arn, sender, via)):
            return True
        if topic and may_be_followed_elsewhere(topic):
            answer = None
    return answer


def is_unread_queue(resource: Resource) -> bool:
    """Whether it is a queue whose reader, if it has one, is not in these templates."""
    return resource.type == QUEUE and not is_read(resource)


def unread_ends(alarm: Resource) -> dict[Recipient, Resource]:
    """The queue of each recipient, if an alarm's notices all end in queues that nothing reads."""
    ends = {}
    for recipient in recipients(alarm):
        queue = alarm.stack.app.find(recipient.endpoint, alarm, QUEUE)
        if not queue or not is_unread_queue(queue):
            return {}
        ends[recipient] = queue
    return ends


def may_be_followed_elsewhere(topic: Resource) -> bool:
    """Whether something that these templates do not show may subscribe to a topic."""
    return topic.stack.template.is_partial or topic.arn in _offered(topic.stack.app)


@derived
def _offered(app: App) -> set[str]:
    """The values that other projects can look up. CDK's own exports serve only its own stacks."""
    offered = {parameter.text("Value") for parameter in app.of_type("AWS::SSM::Parameter")}
    for exports in app.exports.values():
        for stack, output in exports:
            if not output.startswith("ExportsOutput"):
                offered.add(as_text(stack.output(output)))
    return offered


def _notices(alarm: Resource) -> Iterator[tuple[Resource, str, tuple[Resource, ...]]]:
    """Each alarm or rule that passes on an alarm's news, with its target and the way to it."""
    routes: dict[Resource, tuple[Resource, ...]] = {alarm: ()}
    pending = [alarm]
    for sender in pending:
        via = routes[sender]
        for action in notifying_actions(sender):
            yield sender, action, via
        for rule in forwarding_rules(sender):
            targets = [as_text(dig(target, "Arn")) for target in rule.items("Targets")]
            for target in targets or [rule.text("NotificationConfigurationArn")]:
                yield rule, target, (*via, rule)
        for parent in composites_over(sender):
            if parent not in routes:
                routes[parent] = (*via, parent)
                pending.append(parent)


def _behind(arn: str, sender: Resource, via: tuple[Resource, ...]) -> Iterator[Recipient]:
    topic = sender.stack.app.find(arn, sender, TOPIC)
    if topic is None:
        yield Recipient(arn, via)
        return
    for subscription in subscribers(topic):
        if sender.type not in ALARM_TYPES or _takes_notices(subscription, sender):
            yield Recipient(subscription.target_arn, (*via, topic))


def notifying_actions(alarm: Resource) -> list[str]:
    """The enabled actions that report trouble. OKActions report only the recovery."""
    if alarm.flag("ActionsEnabled", default=True) is False:
        return []
    actions = map(as_text, alarm.items("AlarmActions") + alarm.items("InsufficientDataActions"))
    return [action for action in dict.fromkeys(actions) if action and not drives_capacity(action)]


def subscribers(topic: Resource) -> list[Delivery]:
    """A topic's subscriptions, those of chat channels included."""
    return _subscribers(topic.stack.app).get(topic, [])


@derived
def _subscribers(app: App) -> dict[Resource, list[Delivery]]:
    return group((one.source, one) for one in deliveries_of_kind(app, "subscription"))


def _takes_notices(subscription: Delivery, alarm: Resource) -> bool:
    """A notice has no message attributes, so any filter on attributes drops it."""
    scope = subscription.owner.text("FilterPolicyScope") or "MessageAttributes"
    if scope != "MessageAttributes" or alarm.get("ActionConfiguration"):
        return True
    return not as_dict(subscription.filter)


def composites_over(alarm: Resource) -> list[Resource]:
    """The composite alarms whose rule names the alarm."""
    return _composites(alarm.stack.app).get(alarm.name, [])


@derived
def _composites(app: App) -> dict[str, list[Resource]]:
    return group((name, one) for one in app.of_type(COMPOSITE_ALARM) for name in children_of(one))


def children_of(composite: Resource) -> list[str]:
    """The names in a composite alarm's rule. Empty if the rule cannot be read."""
    try:
        return alarm_rule.parse(composite.text("AlarmRule")).alarms
    except alarm_rule.AlarmRuleError:
        return []


def forwarding_rules(alarm: Resource) -> list[Resource]:
    """The EventBridge and User Notifications rules that may pass on the alarm's change of state."""
    app = alarm.stack.app
    by_name = _rules_by_alarm_name(app)
    likely = [*by_name.get(alarm.name, ()), *by_name.get("", ())]
    return [
        rule
        for rule, pattern in (likely if _is_exact(alarm.name) else _state_change_rules(app))
        if rule.type == _USER_NOTIFICATION or not differ(rule.stack.region, alarm.stack.region)
        if _selects(dig(pattern, "resources"), alarm.arn)
        and _selects(dig(pattern, "detail", "alarmName"), alarm.name)
    ]


@derived
def _rules_by_alarm_name(app: App) -> dict[str, list[tuple[Resource, Value]]]:
    """So that a rule for each alarm costs no more than one for all. The others are under ""."""
    return group((name, one) for one in _state_change_rules(app) for name in _names_in(one[1]))


def _names_in(pattern: Value) -> set[str]:
    wanted = as_list(dig(pattern, "resources") or dig(pattern, "detail", "alarmName"))
    names = {as_text(one).rpartition(":alarm:")[2] for one in wanted}
    return names if names and all(map(_is_exact, names)) else {""}


def _is_exact(name: str) -> bool:
    """Whether a name can be equal only to the same text."""
    return bool(name) and "*" not in name and (is_generated(name) or not is_unknown(name))


@derived
def _state_change_rules(app: App) -> list[tuple[Resource, Value]]:
    found = [
        (rule, as_document(rule.get("EventPattern")))
        for rule in app.of_type(_USER_NOTIFICATION)
        if rule.get("EventType") == _STATE_CHANGE
    ]
    for rule in app.of_type(RULE):
        pattern = as_document(rule.get("EventPattern"))
        source, kind = dig(pattern, "source"), dig(pattern, "detail-type")
        if _SOURCE in as_list(source) or _STATE_CHANGE in as_list(kind):
            is_live = rule.get("State") != "DISABLED" and not _is_on_own_bus(rule)
            is_selected = _selects(source, _SOURCE) and _selects(kind, _STATE_CHANGE)
            states = dig(pattern, "detail", "state", "value")
            if is_live and is_selected and _selects(states, "ALARM") and rule.get("Targets"):
                found.append((rule, pattern))
    return found


def _is_on_own_bus(rule: Resource) -> bool:
    """CloudWatch writes to the default bus alone."""
    bus = custom_bus(rule)
    return bool(bus) and matches(bus, "default") is False


def _selects(wanted: Value, actual: str) -> bool:
    """Whether a field of an event pattern may match a value that is perhaps only partly known."""
    return wanted is None or any(_may_match(one, actual) for one in as_list(wanted))


def _may_match(matcher: Value, actual: str) -> bool:
    """patterns.matches does this for a whole event, but needs every value to be known."""
    match matcher:
        case {"prefix": str(start)}:
            return matches(f"{start}*", actual) is not False
        case {"suffix": str(end)}:
            return matches(f"*{end}", actual) is not False
        case {"wildcard": str(pattern)} | str(pattern):
            return matches(pattern, actual) is not False
        case {"anything-but": excluded}:
            return actual not in as_list(excluded)
    return True
