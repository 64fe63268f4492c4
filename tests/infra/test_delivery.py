import json

import cfnlint.api
import pytest
from aws_cdk import App

from tests.infra.synthesis import Synthesized, new_app
from tests.infra.test_bundle import SPIDER
from tests.infra.test_spider_packages import build  # noqa: F401
from trotline import secret
from trotline.authoring.destinations import destinations_in
from trotline_cdk import DeployError, TrotlineStack, construct
from trotline_cdk.bundle import Bundle
from trotline_cdk.delivery import extras_for

URLS = [
    f"https://example.com/hush#secret={secret('HOOK_KEY')}",
    "s3://lake/shops",
    "dynamodb://items?region=eu-west-1",
]


@pytest.fixture(scope="module")
def template():
    def bundle(folder, *_):
        (folder / "empty").touch()
        return Bundle({}, True, list(destinations_in(URLS, for_alerts=False)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(construct, "build_bundle", bundle)
        return Synthesized(TrotlineStack(App()))


def grants(template, handler):
    found = {}
    for each in template[f"{handler}RoleDefaultPolicy"]["PolicyDocument"]["Statement"]:
        for action in each["Action"] if isinstance(each["Action"], list) else [each["Action"]]:
            found[action] = found.get(action, "") + json.dumps(each["Resource"])
    return found


def test_only_the_delivery_function_reaches_the_destinations_and_only_their_secrets(template):
    own = grants(template, "Delivery")
    assert ":s3:::lake/shops/*" in own["s3:PutObject"] and "lake" not in own["s3:GetObject"]
    assert sorted(action for action, resources in own.items() if "table/items" in resources) == [
        "dynamodb:BatchWriteItem",
        "dynamodb:DescribeTable",
        "dynamodb:Query",
    ]
    assert "eu-west-1" in own["dynamodb:DescribeTable"]
    assert "/secrets/HOOK_KEY" in own["ssm:GetParameter"] and "*" not in own["ssm:GetParameter"]
    assert not [action for action in own if action.startswith(("sqs:", "sns:", "lambda:", "s3:Delete"))]
    others = json.dumps([grants(template, name) for name in ("Scheduler", "Spider", "Triage")])
    assert "lake" not in others and "items" not in others


def test_the_template_has_no_url_and_passes_cfn_lint(template):
    config = cfnlint.api.ManualArgs(regions=["us-east-1"], ignore_checks=["W3005"])
    assert cfnlint.api.lint(text := json.dumps(template.template), config=config) == []
    assert "hush" not in text and "example.com" not in text


def test_a_stack_without_destinations_has_no_delivery_function():
    assert "Delivery" not in json.dumps(Synthesized(TrotlineStack(new_app())).template)


@pytest.mark.parametrize(
    ("urls", "for_alerts", "extras"),
    [
        (URLS, False, set()),
        (["postgresql://db/shop"], False, {"postgres"}),
        ([f"https://hooks.slack.com/services/{secret('SLACK')}"], False, {"notify"}),
        ([secret("ANY")], False, {"postgres", "notify"}),
        ([secret("ANY")], True, {"notify"}),
    ],
)
def test_the_bundle_needs_the_extras_that_a_destination_may_need(urls, for_alerts, extras):
    assert extras_for(destinations_in(urls, for_alerts=for_alerts)) == extras


def test_the_bundle_holds_those_extras(build):  # noqa: F811
    bundle = build({"shop.py": f"{SPIDER}    deliver = 'postgresql://db/shop'\n"})
    assert ((bundle / "psycopg_binary").is_dir(), (bundle / "apprise").exists()) == (True, False)


@pytest.mark.parametrize(
    "url",
    ["postgresql://ann:hush@db/shop", "https://example.com/#secret=hush", "https://hooks.slack.com/services/hush"],
)
def test_a_password_in_a_spiders_file_is_not_uploaded(build, url):  # noqa: F811
    with pytest.raises(DeployError, match="has a password or a token") as refused:
        build({"shop.py": f"{SPIDER}    deliver = {url!r}\n"})
    assert "hush" not in str(refused.value)
