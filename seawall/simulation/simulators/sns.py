"""SNS: filter policies, the form in which each subscriber gets a message, retries and DLQs."""

import base64
import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from seawall.model.identity import SUBSCRIPTION, TOPIC
from seawall.model.values import as_dict, as_flag, region_of, service_of
from seawall.services import limits
from seawall.services.core.delivery import Delivery
from seawall.services.patterns import passes_filter_policy
from seawall.services.payloads.notifications import notification_event
from seawall.services.sns import CHAT_CHANNELS
from seawall.simulation import dispatch
from seawall.simulation.clock import stamp
from seawall.simulation.dispatch import SendResult, by_source
from seawall.simulation.names import name_of_target, target_address
from seawall.simulation.simulation import Simulation
from seawall.simulation.simulator import Simulator
from seawall.simulation.work import (
    DeliveryFailure,
    Notification,
    Step,
    Work,
    WorkItem,
    as_body,
    text_attributes,
)


def protocol_of(subscription: Delivery) -> str:
    return str(as_dict(subscription.settings).get("Protocol")).lower()


def _is_http(subscription: Delivery) -> bool:
    return protocol_of(subscription) in ("http", "https")


def _declared_arn(subscription: Delivery) -> str:
    """A template gives no ARN to a subscription that is written inside its topic."""
    owner = subscription.owner
    return owner.ref if owner.type == SUBSCRIPTION else f"{subscription.source_arn}:drill"


class Topics(Simulator):
    types = (
        TOPIC,
        SUBSCRIPTION,
        "AWS::SNS::TopicPolicy",
        "AWS::SNS::TopicInlinePolicy",
        *CHAT_CHANNELS,
    )
    service = "sns"
    kinds = ("subscription",)
    needs_payload = True
    namespace = "AWS/SNS"
    metrics = """
        NumberOfMessagesPublished NumberOfNotificationsDelivered NumberOfNotificationsFailed
        NumberOfNotificationsFilteredOut NumberOfNotificationsRedrivenToDlq
        NumberOfNotificationsFailedToRedriveToDlq"""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self.notifications: list[Notification] = []
        self.deleted: set[str] = set()
        # A test may subscribe and unsubscribe, which only moto knows of.
        self.current: Callable[[str, list[Delivery]], list[Delivery]] = lambda _, declared: declared
        self.arn_of: Callable[[Delivery], str] = _declared_arn
        self._deduplicated: dict[tuple[str, str], float] = {}

    def refusal(self, delivery: Delivery, item: WorkItem) -> DeliveryFailure | None:
        if delivery.target_arn in self.deleted:
            return DeliveryFailure(f"{delivery.target_arn} has been deleted", "NO_RESOURCE")
        return None

    def receive(self, delivery: Delivery, item: WorkItem) -> None:
        self.publish(delivery.target_arn, item)
        if not self._subscriptions(delivery.target_arn):
            name = delivery.target or delivery.target_arn.rpartition(":")[2]
            reason = f"nobody subscribes to {name}"
            self._simulation.warn(delivery.owner, f"published in vain: {reason}")
            self._simulation.report(Step.DROPPED, None, item.work, reason, delivery.target)

    def put(self, delivery: Delivery, payload: Mapping[str, Any], work: Work) -> None:
        in_body = as_dict(delivery.settings).get("FilterPolicyScope") == "MessageBody"
        attributes = {
            name: {"DataType": _data_type(value), "StringValue": as_body(value)}
            for name, value in ({} if in_body else payload).items()
        }
        if delivery.filter and not in_body and not attributes:  # It asks only for absences.
            attributes = text_attributes(sender="drill")
        item = WorkItem(json.dumps(payload if in_body else {}), work, attributes)
        if delivery.source_arn.endswith(".fifo"):
            item = item._replace(group="drill", deduplication_id=self._simulation.uuid())
        self.publish(delivery.source_arn, item)

    def _subscriptions(self, topic: str) -> list[Delivery]:
        return self.current(topic, by_source(self._simulation.app).get(("subscription", topic), []))

    def publish(self, topic: str, item: WorkItem, by_protocol: Mapping[str, str] = {}) -> str:
        """Return the message's id. `by_protocol` holds other bodies for some subscribers."""
        now, message_id = self._simulation.clock.now, self._simulation.uuid()
        self._count(topic, NumberOfMessagesPublished=1)
        if topic.endswith(".fifo"):
            digest = item.deduplication_id or hashlib.sha256(item.body.encode()).hexdigest()
            if now < self._deduplicated.get((topic, digest), 0):
                return message_id
            self._deduplicated[topic, digest] = now + limits.DEDUPLICATION_WINDOW
            item = item._replace(deduplication_id=digest)
        for subscription in self._simulation.focus.narrowed(self._subscriptions(topic), item.work):
            body = by_protocol.get(protocol_of(subscription), item.body)
            self._notify(subscription, item._replace(body=body), message_id)
        return message_id

    def _notify(self, subscription: Delivery, item: WorkItem, message_id: str) -> None:
        simulation, settings = self._simulation, as_dict(subscription.settings)
        scope = settings.get("FilterPolicyScope", "")
        policy = {} if subscription.is_undeployable else as_dict(subscription.filter)
        if not simulation.focus.admits(subscription, item.work) and not passes_filter_policy(
            policy, scope, item.body, item.attributes
        ):
            self._count(subscription.source_arn, NumberOfNotificationsFilteredOut=1)
            simulation.report(Step.FILTERED, subscription, item.work)
            if any(notice["NewStateValue"] == "ALARM" for notice in item.work.notices):
                why = f"the FilterPolicy of {name_of_target(subscription)} drops alarms"
                simulation.warn("SNS", f"sent no notice: {why}")
            return
        arn = self.arn_of(subscription)
        envelope = self._envelope(subscription.source_arn, arn, item, message_id)
        wrapped = item
        if not as_flag(str(settings.get("RawMessageDelivery"))):
            wrapped = item._replace(body=json.dumps(envelope), attributes={})
        sent = wrapped
        if service_of(subscription.target_arn) == "lambda":
            sent = item._replace(body=json.dumps(notification_event(envelope, arn)))
        dispatch.send(
            simulation,
            subscription,
            sent,
            dead_letter=lambda result: wrapped,
            on_attempt=lambda result: self._attempted(subscription, result),
            on_end=lambda result: self._ended(subscription, item, result),
        )

    def _envelope(
        self, topic: str, subscription: str, item: WorkItem, message_id: str
    ) -> dict[str, Any]:
        host = f"https://sns.{region_of(topic)}.amazonaws.com"
        attributes = {
            name: {
                "Type": each["DataType"],
                "Value": each.get("StringValue") or base64.b64encode(each["BinaryValue"]).decode(),
            }
            for name, each in item.attributes.items()
        }
        envelope = {
            "Type": "Notification",
            "MessageId": message_id,
            "TopicArn": topic,
            "Subject": item.subject,
            "Message": item.body,
            "Timestamp": stamp(self._simulation.clock.now),
            "SignatureVersion": "1",
            "Signature": "EXAMPLE",
            "SigningCertURL": f"{host}/SimpleNotificationService-example.pem",
            "UnsubscribeURL": f"{host}/?Action=Unsubscribe&SubscriptionArn={subscription}",
            "MessageAttributes": attributes,
        }
        return {name: value for name, value in envelope.items() if value}

    def _attempted(self, subscription: Delivery, result: SendResult) -> None:
        if result.failure and _is_http(subscription):
            self._count(subscription.source_arn, NumberOfNotificationsFailed=1)

    def _ended(self, subscription: Delivery, item: WorkItem, result: SendResult) -> None:
        simulation, topic, work = self._simulation, subscription.source_arn, item.work
        if result.failure:
            if not _is_http(subscription):  # whose every attempt has been counted
                self._count(topic, NumberOfNotificationsFailed=1)
            if subscription.on_failure:
                name = "RedrivenToDlq" if result.is_saved else "FailedToRedriveToDlq"
                self._count(topic, **{f"NumberOfNotifications{name}": 1})
            return
        self._count(topic, NumberOfNotificationsDelivered=1, NumberOfNotificationsFailed=0)
        protocol, endpoint = protocol_of(subscription), subscription.target_arn
        alarm = work.notices[0] if work.notices else {}
        subscriber = target_address(subscription)
        notification = Notification(
            simulation.clock.now, topic, protocol, endpoint, item.body, alarm, subscriber
        )
        self.notifications.append(notification)
        if not service_of(endpoint):  # what has an ARN says for itself whether it was told
            simulation.record_alert(work, topic, protocol, endpoint, item.body, subscriber)
        if work.failed_on and (subscription.is_to_person or _is_http(subscription)):
            simulation.alerts.append(notification)

    def _count(self, topic: str, **values: float) -> None:
        dimensions = {"TopicName": topic.rpartition(":")[2]}
        self._simulation.metrics.put(region_of(topic), "AWS/SNS", dimensions, **values)


def _data_type(value: object) -> str:
    if isinstance(value, str):
        return "String"
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return "Number" if is_number else "String.Array"
