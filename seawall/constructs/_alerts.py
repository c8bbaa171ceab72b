"""The path from an alarm to a person."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from aws_cdk import Annotations, RemovalPolicy, Stack, Token
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_kms as kms
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from constructs import Construct, IConstruct

from seawall.constructs import _topics
from seawall.constructs._alarms import create_alarm
from seawall.constructs._checks import ConfigurationError
from seawall.constructs._names import fit_alarm_name, fixed_name, object_id, top_stack
from seawall.constructs._routing import Outage, Routing
from seawall.constructs._slack import SlackChannel, subscribe_channel
from seawall.constructs._synthesis import Synthesis
from seawall.remedies.alarms import Alarm, failed_request
from seawall.services.cloudwatch import audience, symptoms

_DASHBOARD_WIDTH = 24
_MAX_ALARMS = 400  # CloudWatch takes 500 widgets, and policies add some that are not alarms

Subscriber = sns.ITopicSubscription | SlackChannel


class Alerts(Construct):
    """Encrypted topics that CloudWatch can publish to, their subscribers, and a dashboard.

    One serves every stack in its region. An alarm either pages, because something is failing now,
    or is a ticket, which can wait for the morning. Once tickets have subscribers of their own, one
    outage is one page. Until then `emails` and `subscribers` hear of every alarm.

    A fresh deploy notifies nobody. An HTTPS subscriber also hears when a page's alarm recovers,
    which is how a pager resolves its incident. One `Alerts` takes 400 alarms.

    Args:
        scope: Where it is declared.
        id: Its id in that scope.
        emails: Addresses that get pages. Each must confirm by mail.
        subscribers: Others who get pages: a `SlackChannel`, or any SNS subscription, such as a
            `UrlSubscription` for a pager.
        ticket_emails: Addresses that get tickets.
        ticket_subscribers: Others who get tickets, of the same kinds as `subscribers`.
        topic: Your own topic for pages. If it is defined in the app, its policy is extended to
            admit CloudWatch. By default there is a new one.
        ticket_topic: Your own topic for tickets. By default there is a new one if tickets have
            subscribers.
        key: Encrypts the new topics. By default there is a new key.
        no_subscribers_reason: Why nobody is subscribed in this app. Without one, synth warns of a
            topic that has no subscriber.
        removal_policy: For the new key.
        dashboard: Whether registered alarms are drawn on a dashboard, which costs $3 a month.

    Attributes:
        topic: Gets pages.
        ticket_topic: Gets tickets. It is `topic` unless tickets have their own subscribers.
        key: The key of `topic`, unless that is imported or has none.
        alarms: Those that have been registered.

    Example:
        alerts = Alerts(
            stack,
            "Alerts",
            subscribers=[UrlSubscription("https://events.pagerduty.com/integration/KEY/enqueue")],
            ticket_subscribers=[SlackChannel(workspace_id="T0123ABCD", channel_id="C0123ABCD")],
        )
    """

    topic: sns.ITopic
    ticket_topic: sns.ITopic
    key: kms.IKey | None
    alarms: list[cloudwatch.Alarm]

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        emails: Sequence[str] = (),
        subscribers: Sequence[sns.ITopicSubscription | SlackChannel] = (),
        ticket_emails: Sequence[str] = (),
        ticket_subscribers: Sequence[sns.ITopicSubscription | SlackChannel] = (),
        topic: sns.ITopic | None = None,
        ticket_topic: sns.ITopic | None = None,
        key: kms.IKey | None = None,
        no_subscribers_reason: str | None = None,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
        dashboard: bool = True,
    ) -> None:
        super().__init__(scope, id)
        paged = self._audience("", emails, subscribers)
        ticketed = self._audience("ticket_", ticket_emails, ticket_subscribers)
        if topic and key:
            limit = "it only encrypts a topic that Alerts creates"
            raise ConfigurationError(self, "key", "set", limit, "Set it on your topic instead")
        if topic:
            self.key = getattr(topic, "master_key", None)
        else:
            self.key = key or kms.Key(
                self, "Key", enable_key_rotation=True, removal_policy=removal_policy
            )
        if self.key:
            _topics.admit_alarms_to_key(self, self.key)

        self.topic = self._adopt("topic", topic) if topic else self._new_topic("Topic", "")
        tickets = self._adopt("ticket_topic", ticket_topic) if ticket_topic else None
        if ticketed and not tickets:
            tickets = self._new_topic("Tickets", "-tickets")
        self.ticket_topic = tickets or self.topic
        self._routing = Routing(self.topic, tickets, self._recoveries(paged))
        is_explained = bool(no_subscribers_reason and no_subscribers_reason.strip())
        self._subscribe("", self.topic, paged, is_explained=is_explained)
        if tickets:
            self._subscribe("ticket_", tickets, ticketed, is_explained=is_explained)

        self._has_dashboard = dashboard
        self.alarms = []
        self._outages: dict[tuple[str, str], Outage] = {}

    @cached_property
    def dashboard(self) -> cloudwatch.Dashboard:
        """A row for each call of `register`. It is created when it is first used."""
        return cloudwatch.Dashboard(self, "Dashboard")

    def register(
        self, *alarms: cloudwatch.Alarm, ticket: bool = False, outage: IConstruct | None = None
    ) -> None:
        """Send these alarms' notices to the subscribers, and graph them as one row.

        An alarm without a name is named `STACK/Path/Id`. A pager hears of a recovery when an alarm
        goes straight from ALARM to OK, so give one whose metric can stop a `treat_missing_data`.

        Args:
            *alarms: In any stack of the same account and region.
            ticket: Whether they are tickets and not pages.
            outage: The thing whose outage they are signs of, such as a function. A stack's alarms
                that name the same one page once between them, through a composite alarm. By
                default each pages by itself.
        """
        if ticket and outage:
            limit = "only pages are combined"
            raise ConfigurationError(self, "outage", "set for a ticket", limit, "Leave one out")
        graphs = []
        for alarm in alarms:
            if alarm in self.alarms:
                continue
            self._check_alarm(alarm)
            self.alarms.append(alarm)
            graphs.append(self._graph(alarm, width=max(_DASHBOARD_WIDTH // len(alarms), 4)))
            if outage and self._routing.tickets:
                self._outage(outage, alarm).add([alarm.alarm_name])
                continue
            on_alarm, on_ok = self._routing.topics(is_ticket=ticket)
            alarm.add_alarm_action(actions.SnsAction(on_alarm))
            if on_ok:
                alarm.add_ok_action(actions.SnsAction(on_ok))
        self._draw(*graphs)

    def watch_failures(
        self,
        scope: Construct,
        id: str,
        *,
        failed: cloudwatch.Metric,
        total: cloudwatch.Metric,
        meaning: str,
        retried: bool = False,
    ) -> cloudwatch.Alarm:
        """Add and register an alarm that judges failures as the constructs' own alarms do.

        It pages when, over 15 minutes, at least five attempts and one in twenty have failed, or
        all of them have.

        Args:
            scope: Where the alarm is declared.
            id: Its id in that scope.
            failed: The metric whose sum is the number of failures.
            total: The metric whose sum is the number of attempts.
            meaning: The first sentence of its description.
            retried: Whether a failed attempt is soon made again, as a request to an API is. Then
                one failure alone is a ticket, `FailedRequest`, and no page.
        """
        metrics = {
            name: symptoms.Series(
                metric.namespace, metric.metric_name, "Sum", metric.dimensions or {}
            )
            for name, metric in (("failed", failed), ("total", total))
        }
        failing = symptoms.failing(metrics, retried_after=0 if retried else None)
        alarm = create_alarm(scope, Alarm(id, meaning, failing))
        self.register(alarm)
        if retried:
            ticket = create_alarm(alarm, failed_request(symptoms.failing(metrics)))
            self.register(ticket, ticket=True)
        return alarm

    def _watch(
        self, scope: Construct, alarms: Sequence[Alarm], outage: IConstruct
    ) -> dict[str, cloudwatch.Alarm]:
        """Create and register a construct's alarms, and return them by id."""
        created = {alarm.id: create_alarm(scope, alarm) for alarm in alarms}
        self.register(*[created[page.id] for page in alarms if not page.is_ticket], outage=outage)
        self.register(*[created[ticket.id] for ticket in alarms if ticket.is_ticket], ticket=True)
        return created

    def _draw(self, *widgets: cloudwatch.IWidget) -> None:
        if self._has_dashboard:
            self.dashboard.add_widgets(*widgets)

    def _audience(
        self, prefix: str, emails: Sequence[str], subscribers: Sequence[Subscriber]
    ) -> list[Subscriber]:
        for prop, given in (("emails", emails), ("subscribers", subscribers)):
            if isinstance(given, str) or not hasattr(given, "__iter__"):
                value = "a string" if isinstance(given, str) else "one subscriber"
                limit = "it takes a list"
                raise ConfigurationError(self, prefix + prop, value, limit, "Wrap it in []")
        for email in emails:
            if "@" not in email and not Token.is_unresolved(email):
                limit, fix = "SNS would refuse it", f"Put a URL in {prefix}subscribers"
                raise ConfigurationError(self, f"{prefix}emails", repr(email), limit, fix)
        if any(isinstance(subscriber, str) for subscriber in subscribers):
            limit = "it takes subscriptions and Slack channels"
            fix = f"Wrap a URL in UrlSubscription(), and put an address in {prefix}emails"
            raise ConfigurationError(self, f"{prefix}subscribers", "a list of text", limit, fix)
        return [*map(subscriptions.EmailSubscription, emails), *subscribers]

    def _new_topic(self, id: str, suffix: str) -> sns.Topic:
        return _topics.alarm_topic(self, id, fixed_name(self) + suffix, self.key)

    def _adopt(self, prop: str, topic: sns.ITopic) -> sns.ITopic:
        if topic.fifo:
            limit = "CloudWatch cannot publish to one"
            raise ConfigurationError(self, prop, "a FIFO topic", limit, "Use a standard topic")
        self._check_same("the topic's region", topic.env.region, Stack.of(self).region)
        _topics.admit_alarms(self, topic)
        if (key := getattr(topic, "master_key", None)) and key is not self.key:
            _topics.admit_alarms_to_key(self, key)
        return topic

    def _recoveries(self, paged: list[Subscriber]) -> sns.ITopic | None:
        """A new alarm sends an OK notice too, which only a filter can tell from a recovery.

        On the main topic, that filter would also drop whatever else is published there.
        """
        pagers = [pager for pager in paged if isinstance(pager, subscriptions.UrlSubscription)]
        if not pagers:
            return None
        topic = self._new_topic("Recoveries", "-recoveries")
        after_alarm = sns.FilterOrPolicy.filter(
            sns.SubscriptionFilter.string_filter(allowlist=["ALARM"])
        )
        for number, pager in enumerate(pagers):
            config = pager.bind(topic)
            sns.Subscription(
                topic,
                f"Pager{number}" if Token.is_unresolved(config.endpoint) else config.endpoint,
                topic=topic,
                protocol=config.protocol,
                endpoint=config.endpoint,
                raw_message_delivery=config.raw_message_delivery,
                filter_policy_with_message_body={"OldStateValue": after_alarm},
            )
        return topic

    def _subscribe(
        self, prefix: str, topic: sns.ITopic, subscribers: list[Subscriber], *, is_explained: bool
    ) -> None:
        for subscriber in subscribers:
            if isinstance(subscriber, SlackChannel):
                subscribe_channel(self, subscriber, topic)
            else:
                topic.add_subscription(subscriber)
        definition = topic.node.default_child
        if subscribers or is_explained or not isinstance(definition, sns.CfnTopic):
            return  # An imported topic's subscribers are its owner's to choose.
        synthesis = Synthesis.of(self)

        def warn_if_unheard() -> None:
            resource = synthesis.snapshot.resource(definition)
            if resource and not audience.subscribers(resource):
                Annotations.of(self).add_warning_v2(
                    "seawall:noSubscribers",
                    f"Nobody is subscribed to {'tickets' if prefix else 'pages'}, so alarms will "
                    f"go off unheard. Pass {prefix}emails or {prefix}subscribers, or say why not "
                    "in no_subscribers_reason.",
                )

        synthesis.readers.append(warn_if_unheard)

    def _outage(self, failing: IConstruct, alarm: cloudwatch.Alarm) -> Outage:
        # One for each stack, beside its first alarm: anywhere else it could make a cycle.
        key = object_id(failing), object_id(Stack.of(alarm))
        if key not in self._outages:
            scope = cast(Construct, alarm.node.scope)
            suffix = failing.node.addr[-8:] if scope.node.try_find_child("Outage") else ""
            self._outages[key] = Outage(scope, f"Outage{suffix}", self._routing)
        return self._outages[key]

    def _graph(self, alarm: cloudwatch.Alarm, width: int) -> cloudwatch.IWidget:
        # By name: the alarm's stack depends on this one, so a reference back would be a cycle.
        stack = top_stack(alarm)
        title = alarm.node.path.removeprefix(f"{stack.node.path}/")
        resource = cast(cloudwatch.CfnAlarm, alarm.node.default_child)
        name = Stack.of(alarm).resolve(resource.alarm_name)
        if name is None:
            name = resource.alarm_name = fit_alarm_name(f"{stack.stack_name}/{title}")
        elif not isinstance(name, str):
            name = alarm.alarm_name
        named = cloudwatch.Alarm.from_alarm_name(self, alarm.node.addr, name)
        return cloudwatch.AlarmWidget(alarm=named, title=title, width=width)

    def _check_alarm(self, alarm: cloudwatch.Alarm) -> None:
        self._check_stack(Stack.of(alarm))
        if len(self.alarms) >= _MAX_ALARMS:
            limit = f"one dashboard has room for {_MAX_ALARMS}"
            fix = "Add another Alerts with topic=alerts.topic"
            raise ConfigurationError(self, "the number of alarms", len(self.alarms) + 1, limit, fix)

    def _check_stack(self, theirs: Stack) -> None:
        own = Stack.of(self)
        self._check_same("the alarm's region", theirs.region, own.region)
        self._check_same("the alarm's account", theirs.account, own.account)

    def _check_same(self, prop: str, place: str, own: str) -> None:
        if place != own and not Token.is_unresolved(place) and not Token.is_unresolved(own):
            limit = f"these Alerts are in {own}, and a notice would not cross over"
            raise ConfigurationError(self, prop, place, limit, f"Add Alerts in {place}")
