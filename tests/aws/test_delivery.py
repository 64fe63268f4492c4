"""The scheduler and the delivery function together."""

# ruff: noqa: F811

import json
from types import SimpleNamespace

import pytest

from tests.delivery.conftest import changes_in, hook  # noqa: F401
from tests.moto_stack import context
from tests.spiders import shop
from trotline.aws import delivery, scheduler
from trotline.delivery.webhook import Webhook


@pytest.fixture
def minute(stack, clock, monkeypatch):
    """Lets a minute pass, with its tick, and gives how often the delivery function was invoked."""
    events = []
    monkeypatch.setenv("TROTLINE_DELIVERY", "delivery")
    monkeypatch.setattr(delivery, "AT_ONCE", 1)  # moto is not safe among threads
    monkeypatch.setattr(scheduler, "_lambda", lambda: SimpleNamespace(invoke=lambda **it: events.append(it["Payload"])))

    def run():
        events.clear()
        clock.sleep(60)
        stack.tick()
        for event in events:
            delivery.handler(json.loads(event), context())
        return len(events)

    return run


def test_a_large_delivery_goes_on_across_invocations_and_then_none_is_made(
    stack, serve, hook, minute, clock, monkeypatch
):
    monkeypatch.setattr(Webhook, "most_rows", 1)
    hook.routes["*"] = lambda _: clock.sleep(40) or 200
    stack.deploy(url=serve(shop(books=5)).url + "/books", delay=0, deliver=hook.url)
    stack.settle()
    assert [(minute(), len(hook.log)) for _ in range(5)] == [(1, 2), (1, 4), (1, 5), (0, 5), (0, 5)]
    assert changes_in(hook.take()) == [("new", id) for id in range(1, 6)]


def test_a_failing_destination_backs_off_alerts_once_and_catches_up(stack, serve, hook, minute):
    down = serve({"*": 500})
    stack.deploy(url=serve(shop(books=1)).url + "/books", delay=0, deliver=down.url, alerts=hook.url)
    stack.settle()
    for _ in range(20):
        minute()
    assert len(down.log) == 5
    assert [each["Subject"] for each in stack.alerts()] == ["[Test] shop: delivery is failing"]
    down.routes["*"] = 200
    stack.tick(command="deliver", spider="shop")
    assert [minute() for _ in range(3)] == [1, 1, 0]
    assert [each["subject"] for each in hook.take()] == ["shop: delivery is failing", "shop: recovered"]
    assert (len(down.log), [each["Subject"] for each in stack.alerts()]) == (6, ["[Test] shop: recovered"])


def test_a_channel_gets_one_alert_about_the_spiders_that_name_it(stack, serve, hook, minute):
    url = serve({"/robots.txt": 404, "*": "nothing"}).url
    for name, alerts in (("one", hook.url), ("two", hook.url), ("three", [])):
        stack.deploy(name, url=url, delay=0, alerts=alerts)
    stack.settle()
    minute()
    assert [each["Subject"] for each in stack.alerts()] == ["[Test] 3 spiders: suspect run"]
    [alert] = hook.take()
    assert (alert["subject"], "three" in alert["text"]) == ("2 spiders: suspect run", False)
