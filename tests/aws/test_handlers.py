import json

import pytest

from tests.moto_stack import context
from tests.site import links
from tests.spiders import Shop, shop
from trotline.aws import runtime, worker
from trotline.aws.queues import Message, group_of, message_in
from trotline.engine.core.ports import Alert
from trotline.engine.model.jobs import DeadLetter, Failure, HostQueue


def wide(count):
    return {"/": links(*(f"/{n}" for n in range(count))), "/robots.txt": 404, "*": "ok"}


def test_a_scheduled_run_gives_the_same_entities_as_a_local_one(stack, fleet, serve):
    site = serve(shop(books=5))
    site.routes["/book/2"] = [503, 503, site.routes["/book/2"]]
    stack.deploy(url=site.url + "/books", concurrency=1)
    stack.settle()
    assert (len(site.hits("/book/2")), min(site.gaps()) >= 1, stack.alerts()) == (3, True, [])
    fleet.crawl(Shop, url=site.url + "/books")
    deployed = [{k: v for k, v in book.items() if not k.startswith("_")} for book in stack.reader.entities()]
    assert deployed == fleet.entities()
    assert stack.reader.file(deployed[0]["cover"]["sha256"]) == site.routes["/cover/1"].body


def test_failed_pages_make_one_digest_and_can_be_retried(stack, serve):
    site = serve(shop(books=2) | {"/book/1": 500, "/book/2": 400})
    stack.deploy(url=site.url + "/books", retries=1)
    stack.settle()
    (alert,) = stack.alerts()
    assert alert["Subject"] == "[Test] shop: pages failed"
    assert "2 pages failed" in alert["Message"]
    site.routes = shop(books=2)
    assert stack.tick(command="retry", spider="shop") == {"run": 1}
    stack.settle()
    assert [alert["Subject"] for alert in stack.alerts()] == ["[Test] shop: recovered"]
    assert [(event["stack"], event["state"], event["cursor"]) for event in stack.events()] == [
        ("Test", "incomplete", "shop:1"),
        ("Test", "complete", "shop:2"),
    ]


def test_a_tick_that_comes_twice_starts_one_run(stack, serve):
    site = serve(shop(books=1))
    stack.deploy(url=site.url + "/books")
    stack.tick()
    stack.settle()
    stack.settle()
    assert (stack.reader.status()["run"], len(site.hits("/books"))) == (1, 1)


def test_a_purged_queue_heals_at_the_next_tick(stack, serve):
    stack.deploy(url=serve(shop(books=1)).url + "/books")
    stack.tick()
    for record in stack.receive(stack.jobs):
        stack.sqs.delete_message(QueueUrl=stack.jobs, ReceiptHandle=record["receiptHandle"])
    stack.settle(minutes=1)
    assert stack.reader.status()["state"] == "complete"


def test_a_repeated_message_makes_no_second_request(stack, serve):
    site = serve(shop(books=1))
    stack.deploy(url=site.url + "/books")
    stack.tick()
    records = stack.deliver(stack.jobs)
    assert worker.handler({"Records": records}, context()) == {"batchItemFailures": []}
    assert len(site.hits("/books")) == 1


def test_a_storage_error_reports_the_whole_group_and_nothing_is_lost(stack, serve, monkeypatch):
    stack.deploy(base="Walker", url=serve(wide(3)).url, every="1h", retries=0)
    stack.tick()
    stack.deliver(stack.jobs)
    with monkeypatch.context() as patch:
        patch.setattr(runtime.load().engine.data.store, "put_blob", lambda *_: 1 / 0)
        failed = stack.deliver(stack.jobs)
    again = stack.deliver(stack.jobs)
    assert [record["messageId"] for record in again] == [record["messageId"] for record in failed]
    assert (len(again), len(list(stack.reader.entities())), stack.reader.status()["state"]) == (2, 4, "complete")


def test_a_message_that_sqs_gave_up_on_is_queued_again_without_spending_a_try(stack, serve):
    stack.deploy(url=serve(shop(books=1)).url + "/books", retries=0)
    stack.tick()
    (record,) = stack.receive(stack.jobs)
    stack.sqs.delete_message(QueueUrl=stack.jobs, ReceiptHandle=record["receiptHandle"])
    stack.sqs.send_message(
        QueueUrl=stack.dead, MessageBody=record["body"], MessageGroupId="g", MessageDeduplicationId="d"
    )
    stack.deliver(stack.dead)
    message = json.loads(record["body"])
    (entry,) = stack.reader.data.frontier(HostQueue(**message["lane"])).first(5).values()
    assert (entry.key > message["key"], entry.tries) == (True, 0)


@pytest.mark.parametrize(
    ("settings", "robots", "groups"),
    [({"delay": 0}, 404, 3), ({"delay": 0.1}, 404, 1), ({"delay": 0}, "User-agent: *\nCrawl-delay: 1", 1)],
)
def test_a_host_has_several_groups_only_while_nothing_asks_for_a_delay(stack, serve, settings, robots, groups):
    site = serve(wide(60) | {"/robots.txt": robots})
    stack.deploy(base="Walker", url=site.url, every="1h", concurrency=30, **settings)
    stack.tick()
    stack.deliver(stack.jobs)
    found = set()
    while records := stack.receive(stack.jobs):
        for record in records:
            found.add(record["attributes"]["MessageGroupId"])
            stack.sqs.delete_message(QueueUrl=stack.jobs, ReceiptHandle=record["receiptHandle"])
    assert found == {f"{site.host}/{n}" for n in range(groups)}


def test_a_long_delay_is_kept_without_running_past_the_functions_timeout(stack, serve, clock):
    site = serve(wide(4))
    stack.deploy(base="Walker", url=site.url, every="1d", delay=100, concurrency=1)
    slept, sleep = [], clock.sleep
    clock.sleep = lambda seconds: (slept.append(seconds), sleep(seconds))
    stack.settle()
    assert (len(site.log), min(site.gaps()) >= 100, max(slept) <= 60) == (6, True, True)


def test_limits_and_a_url_can_be_given_with_a_command(stack, serve):
    site = serve(wide(40))
    stack.deploy(url=site.url, every=None)
    stack.tick(command="crawl", spider="site", url=site.url + "/", options={"max_pages": 12, "delay": "0"})
    stack.settle()
    assert (stack.reader.status("site")["state"], len(list(stack.reader.entities("site")))) == ("limited", 12)
    assert "no spider named other; it has shop" in stack.tick(command="crawl", spider="other")["error"]
    assert "`delay` must be" in stack.tick(command="crawl", spider="shop", options={"delay": "-1"})["error"]


def test_group_ids_and_subjects_fit_awss_limits(stack, serve):
    assert len(group_of(Message(HostQueue("a", 1, "x" * 250 + ".test:8080"), "k"))) <= 128
    stack.deploy(url=serve().url)
    runtime.load().engine.notifier.alert(Alert("café\n" + "x" * 200, "text"))
    subject = stack.alerts()[0]["Subject"]
    assert (subject[:12], len(subject)) == ("[Test] caf??", 99)


def test_a_long_alert_and_a_cause_with_any_character_fit_awss_limits(stack, serve):
    stack.deploy(url=serve().url)
    queues = runtime.load().queues
    runtime.load().engine.notifier.alert(Alert("long", "é" * 200_000))
    assert stack.alerts()[0]["Message"] == "é" * 125_000
    letter = DeadLetter(HostQueue("shop", 1, "host"), "key", Failure("\uffff\x00"))
    queues.dead_letters(None, [letter])
    (record,) = stack.receive(stack.dead)
    assert (record["body"].isascii(), message_in(record["body"]).letter) == (True, letter)
