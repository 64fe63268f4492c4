"""Alerts and events, through the stack's two SNS topics."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from trotline.aws import clients
from trotline.engine.core.ports import Alert, Notifier

if TYPE_CHECKING:
    from mypy_boto3_sns import SNSClient

_LONGEST_ALERT = 250_000  # bytes; SNS takes 256 KB


class Topics(Notifier):
    def __init__(self, stack: str, alerts: str, events: str) -> None:
        super().__init__(f"Stack {stack}", f"--stack {stack}")
        self._stack = stack
        self._alerts = alerts
        self._events = events

    @cached_property
    def _sns(self) -> "SNSClient":
        sns: SNSClient = clients.client("sns")
        return sns

    def alert(self, alert: Alert) -> None:
        publish_alert(self._sns, self._alerts, self._stack, alert)

    def publish(self, event: dict[str, Any]) -> None:
        """Publish an event, with message attributes for subscriptions' filter policies."""
        attributes: Any = {name: {"DataType": "String", "StringValue": event[name]} for name in ("spider", "state")}
        message = msgspec.json.encode({"stack": self._stack, **event}).decode()
        self._sns.publish(TopicArn=self._events, Message=message, MessageAttributes=attributes)


def publish_alert(sns: "SNSClient", topic: str, stack: str, alert: Alert) -> None:
    # A subject must be one line of ASCII, under 100 characters.
    subject = re.sub(r"[^ -~]", "?", f"[{stack}] {alert.subject}")
    text = alert.text.encode(errors="replace")[:_LONGEST_ALERT].decode(errors="ignore")
    sns.publish(TopicArn=topic, Subject=subject[:99], Message=text)
