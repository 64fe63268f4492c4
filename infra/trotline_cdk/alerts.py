"""How the stack tells a person that something is wrong."""

from aws_cdk import aws_sns as sns
from aws_cdk.aws_sns_subscriptions import EmailSubscription
from constructs import Construct


class Alerts(Construct):
    def __init__(self, scope: Construct, id: str, *, email: str | None) -> None:
        super().__init__(scope, id)
        self.topic = sns.Topic(self, "Topic", display_name="Trotline", enforce_ssl=True)
        if email:
            self.topic.add_subscription(EmailSubscription(email))
