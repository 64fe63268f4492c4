"""The function that sends to the spiders' destinations, which has the rights that those need and no others."""

from collections.abc import Iterable, Mapping

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from trotline.authoring.destinations import KINDS, Destination
from trotline.authoring.secrets import names_in
from trotline.authoring.settings import settings_of
from trotline.authoring.spider import Spider
from trotline.engine.privacy.vault import secret_entry
from trotline_cdk.errors import DeployError

TIMEOUT = Duration.minutes(5)
MEMORY = 1024


def destinations_of(spiders: Mapping[str, Spider]) -> list[Destination]:
    """Return the spiders' destinations. A password in one is refused, since the spiders' files are uploaded."""
    found = []
    for name, spider in spiders.items():
        settings = settings_of(spider)
        for each in (*settings.deliver, *settings.alerts):
            if each.shows_a_password:
                raise DeployError(
                    f"the URL of {name}'s destination {each.label} has a password or a token in it, which would be "
                    'uploaded. Put secret("NAME") in its place, and store it with: trotline secret NAME --stack STACK'
                )
            found.append(each)
    return found


def extras_for(destinations: Iterable[Destination]) -> set[str]:
    """Return the extras that the bundle needs. A destination whose URL is all secret may be of any kind."""
    return {
        kind.extra
        for each in destinations
        for name, kind in KINDS.items()
        if kind.extra and each.kind in (name, None) and (kind.takes_alerts or not each.for_alerts)
    }


def grant_destinations(function: lambda_.Function, destinations: Iterable[Destination]) -> None:
    stack, needs = Stack.of(function), dict[tuple[str, ...], set[str]]()

    def need(arn: str, *actions: str) -> None:
        needs.setdefault(actions, set()).add(arn)

    for each in destinations:
        rest = each.url.partition("://")[2]
        if each.kind == "s3":
            bucket, _, folder = rest.partition("/")
            need(f"arn:{stack.partition}:s3:::{bucket}/" + f"{folder.strip('/')}/*".lstrip("/"), "s3:PutObject")
        elif each.kind == "dynamodb":
            name, _, region = rest.partition("?region=")
            table = stack.format_arn(
                service="dynamodb", region=region or None, resource="table", resource_name=name.rstrip("/")
            )
            need(table, "dynamodb:BatchWriteItem", "dynamodb:DescribeTable", "dynamodb:Query")
        for name in names_in(each.url):
            path = f"trotline/{stack.stack_name}/{secret_entry(name)}"
            need(stack.format_arn(service="ssm", resource="parameter", resource_name=path), "ssm:GetParameter")
    for actions, arns in sorted(needs.items()):
        iam.Grant.add_to_principal(grantee=function, actions=list(actions), resource_arns=sorted(arns))
