"""Does an alarm that goes off reach anyone?"""

import re

from seawall.audit.rules.base import ERROR, WARNING, Violations, blocked, rule, unknown, warning
from seawall.model.app import App, Resource, derived, group
from seawall.model.identity import QUEUE, TOPIC
from seawall.model.values import Value, as_text, is_generated, walk
from seawall.services.cloudwatch import audience
from seawall.services.cloudwatch.alarms import ALARM_TYPES, metrics_of, metrics_on, only_scales
from seawall.services.cloudwatch.signs import is_about_failures
from seawall.services.cloudwatch.subjects import subjects_of
from seawall.services.core.delivery import declared_by
from seawall.services.refusals import refusal
from seawall.text import and_more

_ALARMS_GUIDE = "AmazonCloudWatch/latest/monitoring/AlarmThatSendsEmail.html"
_UNHEARD = "The alarm will go off and tell nobody"
# So many alarms with no action are more likely a convention than a slip.
_A_CONVENTION = 5
_IN_ALARM_RULE = re.compile(r'"([^"]+)"|([^\s(),"]+)')
# Where an alarm's name makes something act on it. A dashboard only displays it.
_USERS = {
    "AWS::AppConfig::Environment": "Monitors",
    "AWS::CloudWatch::CompositeAlarm": "AlarmRule ActionsSuppressor",
    "AWS::CodeDeploy::DeploymentGroup": "AlarmConfiguration",
    "AWS::CodePipeline::Pipeline": "Stages",
    "AWS::ECS::Service": "DeploymentConfiguration",
    "AWS::FIS::ExperimentTemplate": "StopConditions",
    "AWS::Lambda::Function": "Environment",
    "AWS::Route53::HealthCheck": "HealthCheckConfig",
    "AWS::SageMaker::Endpoint": "DeploymentConfig",
    "AWS::StepFunctions::StateMachine": "DefinitionSubstitutions",
    "AWS::StepFunctions::StateMachineAlias": "DeploymentPreference",
}


@rule(ERROR, source=_ALARMS_GUIDE)
def alarm_cannot_publish(app: App) -> Violations:
    """An alarm goes off, and its topic refuses the message.

    The topic has to be a standard topic in the alarm's region. Any topic policy replaces the
    default one, so it has to admit `cloudwatch.amazonaws.com` itself: one that only denies, as
    CDK's `enforce_ssl` writes, admits nobody. An encrypted topic needs a customer key whose
    policy admits CloudWatch too, which `alias/aws/sns` never does. A function that is an
    action needs a permission for `lambda.alarms.cloudwatch.amazonaws.com`.

    A topic that cannot be checked is reported once for each stack, as unknown.
    """
    doubted = set()
    actions = (action for alarm in app.of_type(*ALARM_TYPES) for action in declared_by(alarm))
    for action in sorted(actions, key=lambda action: action.owner.id):
        alarm, found = action.owner, refusal(action)
        if found and (found.is_certain or (alarm.stack, action.target_arn) not in doubted):
            doubted.add((alarm.stack, action.target_arn))
            about = action.target or action.target_arn
            yield blocked(alarm, found, _UNHEARD, "the alarm can publish", about)


@rule(WARNING, source=_ALARMS_GUIDE)
def alarm_has_no_action(app: App) -> Violations:
    """An alarm goes off, and nothing follows.

    An alarm needs no action of its own if a composite alarm, a Route 53 health check, a deployment,
    an experiment, or an EventBridge or User Notifications rule acts on it. If it is only exported,
    or passed to a nested stack that cannot be read, the result is unknown. `OKActions` alone count
    only if they scale. An alarm may have its actions disabled while another one on the same
    resource reaches a person.

    If five alarms or more have no action, the result is unknown: some teams forward all of an
    account's alarms with one EventBridge rule.
    """
    silent = [
        alarm
        for alarm in app.of_type(*ALARM_TYPES)
        if not _acts_on_trouble(alarm) or alarm.flag("ActionsEnabled", default=True) is False
    ]
    if not silent:
        return
    used, passed_on = _names_in_use(app), _passed_to_unread_stacks(app)
    silent = [
        alarm for alarm in silent if alarm.name not in used and not audience.forwarding_rules(alarm)
    ]
    disabled = set(filter(_acts_on_trouble, silent))
    is_convention = len(silent) - len(disabled) >= _A_CONVENTION
    for alarm in silent:
        cause, fix = "it has no action", "alarm-has-no-action"
        if alarm in disabled:
            if _has_a_stand_in(alarm):
                continue
            cause, fix = "its actions are disabled", "actions-disabled"
        if alarm.name in _exports(app) or alarm.arn in _exports(app) or alarm.name in passed_on:
            yield unknown(alarm, f"Cannot tell whether another stack acts on it: {cause}.", fix=fix)
        elif is_convention and alarm not in disabled:
            message = "Cannot tell whether a rule elsewhere forwards it: many have no action."
            yield unknown(alarm, message, fix="forwarded-elsewhere")
        else:
            yield warning(alarm, f"{_UNHEARD}: {cause}.", fix=fix)


def _has_a_stand_in(alarm: Resource) -> bool:
    """Whether another alarm, which may reach a person, watches the failures of its resources."""
    watched = set()
    for metric in metrics_of(alarm):
        watched.update(subjects_of(metric.namespace, metric.dimensions, alarm))
    for resource in watched:
        others = [metric.alarm for metric in metrics_on(resource) if is_about_failures(metric.name)]
        if all(audience.is_heard(other) is False for other in others):
            return False
    return bool(watched)


def _acts_on_trouble(alarm: Resource) -> bool:
    """OKActions alone report only the recovery, unless they scale."""
    actions = alarm.items("AlarmActions") + alarm.items("InsufficientDataActions")
    return any(actions) or only_scales(alarm)


def _names_in_use(app: App) -> set[str]:
    values: list[Value] = []
    for kind, names in _USERS.items():
        values += (user.get(name) for user in app.of_type(kind) for name in names.split())
    return _alarm_names(values)


def _passed_to_unread_stacks(app: App) -> set[str]:
    holders = app.of_type("AWS::CloudFormation::Stack")
    unread = (one for one in holders if one.id not in one.stack.source.nested)
    return _alarm_names([one.get("Parameters") for one in unread])


def _alarm_names(values: list[Value]) -> set[str]:
    texts = set(map(as_text, walk(values)))
    texts |= {"".join(name) for text in texts for name in _IN_ALARM_RULE.findall(text)}
    return {text.rpartition(":alarm:")[2] for text in texts}


@rule(WARNING, source=_ALARMS_GUIDE)
def alarm_topic_has_no_subscriber(app: App) -> Violations:
    """Alarms publish to a topic that nobody follows.

    A subscription counts, as does a Slack or Teams channel. One that filters on message attributes
    does not, since an alarm's notice has none. An alarm that reaches someone in another way is
    left out.

    A topic that is exported, or is put in an SSM parameter, may be followed from elsewhere, so the
    result is unknown. So it is if the notices end in a queue that nothing in the templates reads.
    A topic that only other templates use, by its fixed name, is not checked.
    """
    yield from _ending_in_unread_queues(app)
    unheard = group(
        (app.find(action, alarm, TOPIC), alarm)
        for alarm in app.of_type(*ALARM_TYPES)
        if not any(audience.recipients(alarm))
        for action in audience.notifying_actions(alarm)
    )
    for topic, alarms in unheard.items():
        if _serves_other_projects(topic, alarms):
            continue
        who = and_more(min(map(str, alarms)), len(set(alarms)) - 1)
        cause, fix = "it has no subscriber", "alarm-topic-has-no-subscriber"
        if audience.subscribers(topic):
            cause = "its subscriptions filter on message attributes, which alarms do not send"
            fix = "filters-notices"
        if audience.may_be_followed_elsewhere(topic):
            message = f"Cannot tell whether anyone hears of {who}: in these templates, {cause}."
            yield unknown(topic, message, fix=fix)
        else:
            yield warning(topic, f"{who} will go off and tell nobody: {cause}.", fix=fix)


def _ending_in_unread_queues(app: App) -> Violations:
    queues_by_topic: dict[Resource, Resource] = {}
    for alarm in app.of_type(*ALARM_TYPES) if app.of_type(QUEUE) else ():
        for recipient, queue in audience.unread_ends(alarm).items():
            if recipient.via and recipient.via[-1].type == TOPIC:
                queues_by_topic[recipient.via[-1]] = queue
    for topic, queue in queues_by_topic.items():
        message = (
            f"Cannot tell whether anyone hears of its alarms: they end in {queue}, which nothing "
            "in these templates reads."
        )
        yield unknown(topic, message, queue, fix="unread-notices")


def _serves_other_projects(topic: Resource, alarms: list[Resource]) -> bool:
    """Such a topic is seldom subscribed to where it is declared. An assembly is one project."""
    is_apart = all(alarm.stack.root is not topic.stack.root for alarm in alarms)
    return is_apart and not is_generated(topic.name) and topic.stack.root.source.name is None


@derived
def _exports(app: App) -> set[str]:
    """The values that the stacks export."""
    exported = (pair for found in app.exports.values() for pair in found)
    return {as_text(stack.output(output)) for stack, output in exported}
