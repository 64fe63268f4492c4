"""Delivery as a whole, seen through a webhook."""

import base64
import json
import signal
import socket
import threading
from pathlib import Path

import pytest
from standardwebhooks import Webhook as Verifier

from tests.cli.test_imports import imported
from tests.delivery.conftest import changes_in, everything_stored
from tests.harness import wait_until
from tests.site import redirect
from trotline.delivery.webhook import Webhook
from trotline.engine.core.spider_version import version_of
from trotline.loading.loader import load_file

ALL = [("new", id) for id in range(1, 11)]


def test_each_run_sends_its_changes_as_the_feed_has_them_and_an_idle_one_nothing(shop, hook, cli):
    assert f"delivered 10 changes to {hook.url}" in shop.crawl(f'deliver = "{hook.url}/in"').err
    [first] = hook.take()
    assert (first["since"], first["cursor"], first["last"], changes_in([first])) == ("0", "shop:1", True, ALL)
    shop.crawl()
    assert hook.take() == []
    shop.items[3]["price"], shop.items[11] = "9.50", shop.items.pop(4) | {"id": 11}
    shop.crawl()
    [message] = hook.take()
    assert changes_in([message]) == [("changed", 3), ("gone", 4), ("new", 11)]
    assert (message["since"], message["changes"]) == ("shop:2", cli("changes", "--json").json()["changes"])
    [state] = shop.destinations()
    assert (state["state"], state["cursor"], state["last_sent"]["count"]) == ("up to date", "shop:3", 3)
    assert f"delivers to {hook.url}: up to date; last sent 3 changes" in cli("status").out


def test_a_destination_that_is_added_later_gets_the_living_entities(shop, hook):
    shop.crawl()
    del shop.items[10]
    shop.crawl()
    shop.crawl(f'deliver = "{hook.url}"')
    assert changes_in(hook.take()) == ALL[:9]


def test_editing_the_destinations_leaves_the_spiders_version(shop):
    def version(*settings):
        shop.write(*settings)
        return version_of(load_file(Path("spiders/shop.py"))["shop"])

    edits = [['deliver = "s3://bucket"', 'notable = ["price"]'], ['alerts = [secret("A")]', "def notable(self, c): 1"]]
    assert {version(*each) for each in edits} == {version("pass")} != {version("pages = 3")}


def test_one_that_was_down_catches_up_run_by_run_and_holds_up_no_other(shop, hook, serve, cli):
    other = serve({"*": 200})
    shop.crawl(f'deliver = ["{hook.url}", "{other.url}"]')
    hook.routes["*"] = 503
    for price in ("9", "8"):
        shop.items[1]["price"] = price
        assert "failed, and will catch up: it answered with the status 503" in shop.crawl().err
    assert ([each["state"] for each in shop.destinations()], len(other.log)) == (["failing", "up to date"], 3)
    assert cli("deliver").code == 3
    refused, hook.routes["*"] = hook.take()[1:], 200
    assert cli("deliver").code == 0
    messages = hook.take()
    assert [each["changes"][0]["entity"]["price"] for each in messages] == ["9", "8"]
    assert refused == [messages[0]] * 3


def test_a_large_delivery_goes_on_where_it_failed_and_a_repeat_has_the_same_id(shop, hook, cli, monkeypatch):
    monkeypatch.setattr(Webhook, "most_rows", 4)
    hook.routes["*"] = [200, 500, 200]
    shop.crawl(f'deliver = "{hook.url}"')
    shop.items[9]["title"] = "Later"
    shop.crawl()
    first, refused, second, third, later = hook.take()
    assert (refused, changes_in([first, second, third]), changes_in([later])) == (second, ALL, [("changed", 9)])
    assert [each["last"] for each in (first, second, third)] == [False, False, True]
    assert third["changes"][0]["entity"]["title"] == "Item 9"
    assert len({each["id"] for each in (first, second, third, later)}) == 4


def test_a_batch_that_is_too_large_for_the_receiver_is_split(shop, hook):
    hook.routes["*"] = lambda hit: 413 if len(json.loads(hit.body)["changes"]) > 3 else 200
    shop.crawl(f'deliver = "{hook.url}"')
    taken = [each for each in hook.take() if len(each["changes"]) <= 3]
    assert (changes_in(taken), [each["last"] for each in taken]) == (ALL, [False, False, False, True])


def test_a_redirect_is_a_failure(shop, hook):
    hook.routes["/old"] = redirect("/new")
    assert "give the URL that it redirects to" in shop.crawl(f'deliver = "{hook.url}/old"').err
    assert hook.paths() == ["/old"]


@pytest.mark.parametrize("key", ["whsec_" + base64.b64encode(b"\xfb\xff" * 12).decode(), "a plain & #1 key"])
def test_the_signature_is_that_of_standard_webhooks(shop, hook, monkeypatch, key):
    monkeypatch.setenv("HOOK_KEY", key)
    shop.crawl(f"""deliver = f"{hook.url}/in#secret={{secret('HOOK_KEY')}}" """)
    [hit] = hook.log
    message = Verifier(key if key.startswith("whsec_") else key.encode()).verify(hit.body, hit.headers)
    assert (hit.path, message["id"]) == ("/in", hit.headers["webhook-id"])


def test_no_password_or_token_is_stored_or_shown(shop, hook, cli, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("WHOLE", f"http://{down}/hush0")
        urls = [f"http://ann:hush1@{down}/hush2?token=hush3#secret=hush4", f"json://ann:hush5@{down}/hush6"]
        urls += [f"postgresql://ann:hush7@{down}/db", f"postgresql://bob:hush8@hush9/@{down}/db", "nosuch://hushA"]
        urls += [f"http://ann:hushB@{hook.host}/hushC"]
        said = [shop.crawl(f'deliver = [*{urls}, secret("WHOLE")]', f'alerts = "{hook.url}/alerts"')]
        said += [cli("status"), cli("status", "--json"), cli("deliver"), [hit.body for hit in hook.log]]
    assert [each["state"] for each in shop.destinations()].count("failing") == 6
    assert hook.hits("/hushC")[0].headers["authorization"] == f"Basic {base64.b64encode(b'ann:hushB').decode()}"
    assert "hush" not in repr(said) and b"hush" not in everything_stored()


def test_a_new_password_keeps_the_cursor_and_so_does_a_destination_that_is_put_back(shop, hook):
    shop.crawl(f'deliver = "http://ann:one@{hook.host}"')
    shop.items[1]["price"] = "1"
    shop.crawl("pass")
    assert shop.destinations() == []
    shop.crawl(f'deliver = "http://ann:two@{hook.host}"')
    assert changes_in(hook.take()) == [*ALL, ("changed", 1)]


def test_a_secret_that_is_not_set_stops_only_its_destination(shop):
    assert "the secret NO_SUCH is not set" in shop.crawl('deliver = secret("NO_SUCH")').err
    assert len(shop.export()) == 10


def test_a_suspect_run_sends_only_an_alert_until_it_is_accepted(shop, hook, cli):
    shop.stock(60)
    shop.crawl(f'deliver = alerts = "{hook.url}"')
    hook.take()
    shop.stock(2)
    shop.crawl(code=3)
    assert [(each["type"], each["subject"]) for each in hook.take()] == [("alert", "shop: suspect run")]
    cli("accept")
    changes, recovery = hook.take()
    assert (changes_in([changes]), recovery["subject"]) == ([("gone", id) for id in range(3, 61)], "shop: recovered")


def test_a_suspect_first_run_is_held(shop, hook, cli):
    shop.stock(40)
    shop.fields[2] = "price: Decimal"
    for item in shop.items.values():
        item["price"] = "call us"
    shop.crawl(f'deliver = "{hook.url}"', code=3)
    assert (hook.take(), shop.destinations()[0]["state"]) == ([], "held")
    cli("accept")
    assert len(changes_in(hook.take())) == 40


def test_correct_reparse_and_forget_deliver(shop, hook, cli):
    shop.crawl(f'deliver = "{hook.url}"')
    hook.take()
    cli("correct", "shop", "item.title", "2", "Right")
    assert changes_in(hook.take()) == [("changed", 2)]
    shop.fields[1] = 'title: str = field(lambda title: title.replace("7", "seven"))'
    shop.write()
    cli("reparse")
    assert changes_in(hook.take()) == [("changed", 7)]
    cli("forget", "shop", "item", "5", "--yes")
    [message] = hook.take()
    assert [(each["key"], each["forgotten"], each["entity"]["title"]) for each in message["changes"]] == [
        ({"id": 5}, True, None)
    ]


def test_a_failing_destination_alerts_once_and_again_when_it_works(shop, hook, serve):
    down = serve({"*": 500})
    for _ in range(3):
        shop.crawl(f'deliver, alerts = "{down.url}", "{hook.url}"')
    [alert] = hook.take()
    assert (alert["subject"], f"Nothing reaches {down.url}" in alert["text"]) == ("shop: delivery is failing", True)
    down.routes["*"] = 200
    shop.crawl()
    assert [each["subject"] for each in hook.take()] == ["shop: recovered"]


def test_a_cursor_whose_history_is_pruned_starts_again_with_a_new_load(shop, hook, cli):
    shop.crawl(f'deliver = "{hook.url}"')
    hook.routes["*"] = 500
    for id in (10, 9):
        del shop.items[id]
        shop.crawl()
    assert cli("prune", "--older-than", "0s", "--history", "--yes").code == 0
    first, hook.routes["*"] = hook.take()[0], 200
    cli("deliver")
    [again] = hook.take()
    assert (again["since"], again["load"] > first["load"], again["last"]) == ("0", True, True)
    assert changes_in([again]) == [*ALL[:8], ("gone", 9)]


def test_from_start_sends_everything_again_to_the_chosen_destination(shop, hook, serve, cli):
    other = serve({"*": 200})
    shop.crawl(f'deliver = ["{hook.url}", "{other.url}"]')
    assert cli("deliver", "--from-start", "--to", hook.host).code == 0
    assert (changes_in(hook.take()), len(other.log)) == (ALL * 2, 1)
    assert "matches no destination" in cli("deliver", "--to", "slack").err


def test_a_copy_takes_the_cursors_along_and_a_drop_deletes_them(shop, hook, cli):
    shop.crawl(f'deliver = "{hook.url}"')
    cli("copy", "shop", "--to", "other")
    shop.items[1]["price"] = "1"
    cli("crawl", "shop", "--data", "other")
    assert changes_in(hook.take()) == [*ALL, ("changed", 1)]
    cli("copy", "shop", "--to", "other", "--replace")
    cli("deliver", "--data", "other")
    assert changes_in(hook.take()) == ALL
    cli("drop", "shop", "--yes")
    shop.crawl()
    assert changes_in(hook.take()) == ALL


def test_watch_delivers_and_alerts_while_a_destination_hangs(shop, hook, serve, trotline):
    over = threading.Event()
    slow = serve({"*": lambda _: over.wait(60) and None})
    shop.write(f'every, deliver, alerts = "1h", ["{slow.url}", "{hook.url}"], "{hook.url}"')
    broken = Path("spiders/shop.py").read_text().replace("page.json()", "1 / 0")
    Path("spiders/broken.py").write_text(broken)
    watch = trotline.start("watch")
    wait_until(lambda: len(hook.log) == 2)
    watch.send_signal(signal.SIGINT)
    assert (watch.wait(10), len(slow.log)) == (130, 1)
    over.set()
    assert sorted(each["type"] for each in hook.take()) == ["alert", "changes"]


def test_only_what_a_destination_needs_is_imported(shop, hook):
    heavy = {"boto3", "psycopg", "apprise"}
    shop.write()
    assert not imported("crawl", "shop") & {"trotline.delivery", "trotline.authoring.destinations", *heavy}
    shop.write(f'deliver = "{hook.url}"')
    assert (imported("crawl", "shop") & heavy, len(hook.log)) == (set(), 1)


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ('deliver = "example.com/hush"', "number 1, that is no URL"),
        ('deliver = ["s3://bucket", "mysql://ann:hush@db/shop"]', "number 2, that is of a kind"),
        ('alerts = "postgresql://ann:hush@db/shop"', "takes no alerts"),
        ('deliver = "s3://key:hush@bucket"', 'is not like "s3://bucket/folder"'),
        ("deliver = 5", "must be text"),
    ],
)
def test_a_wrong_destination_is_refused_without_being_quoted(shop, setting, said):
    error = shop.crawl(setting, code=2).err
    assert said in error and "hush" not in error
