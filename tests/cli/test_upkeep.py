"""The commands for keeping a site current: changes, review, reparse, accept, and steering a run."""

import json

import pytest

from tests.harness import wait_until
from tests.site import Reply, links
from tests.spiders import shop


def test_changes_and_export_since_give_what_is_new_changed_and_gone(cli, site):
    site.routes = shop(books=4, per_page=9)
    cursor = cli("crawl", "shop.py", "--json").json()["cursor"]
    site.routes = shop(books=5, per_page=9)
    site.routes["/books"] = (
        site.routes["/books"].replace('class="book" data-id="1"', "").replace("Book 2", "Two\x1b[2J")
    )
    assert "book: 4 stored (1 new, 1 changed, 1 gone)" in cli("crawl", "shop.py").out
    assert cli("changes").out.splitlines() == [
        "gone    book 1",
        "changed book 2",
        '          title: "Book 2" -> "Two\\u001b[2J"',
        "new     book 5",
        "1 new, 1 changed, 1 gone",
    ]
    feed = cli("changes", "--since", cursor, "--json").json()
    assert [each["entity"] for each in feed["changes"]] == cli("export", "--since", cursor).lines()
    assert [bool(each["_gone"]) for each in cli("export", "--since", "1h").lines()] == [True] + [False] * 4
    assert cli("changes", "--since", feed["cursor"], "--json").json()["changes"] == []
    assert (len(cli("export").lines()), len(cli("export", "--gone").lines())) == (4, 5)
    assert cli("export", "--history").lines()[0]["_history"][0]["value"] == "Book 2"


def test_a_flag_is_reviewed_beside_its_archived_page_and_corrected(cli, site):
    site.routes["/book/2"] = '<p class="date">Published in May</p>'
    assert "trotline review shop" in cli("crawl", "shop.py").out
    (group,) = cli("review", "--json").json()
    (item,) = group["items"]
    assert (group["what"], item["raw"], item["url"]) == ("book.published", "Published in May", site.url + "/book/2")
    assert f"archived as {item['page']}" in cli("review").out
    assert cli("archived", "shop", item["page"]).out == site.routes["/book/2"]
    assert "not a date" in cli("correct", "shop", "book.published", "2", "soon").err
    assert "has no book 9" in cli("correct", "shop", "book.published", "9", "2020-05-01").err
    assert cli("correct", "shop", "book.published", "2", "1 May 2020").code == 0
    assert (cli("export").lines()[1]["published"], cli("review").out) == ("2020-05-01", "Nothing to review in shop.\n")


def test_a_suspect_run_exits_3_and_can_be_accepted(cli, site):
    cli("crawl", "shop.py")
    site.routes["/books"] = "<p>We have closed."
    done = cli("crawl", "shop.py")
    assert (done.code, "book: before, yielded 4 times; now 0" in done.out, len(cli("export").lines())) == (3, True, 2)
    assert (cli("accept").code, cli("export").lines(), cli("crawl", "shop.py").code) == (0, [], 0)


def test_a_large_reparse_runs_in_other_processes_with_no_request(trotline, serve, tmp_path):
    site = serve({"/": links(*(f"/{n}" for n in range(700))), "/robots.txt": 404, "*": "<p>text"})
    source = f"""\
import os
from trotline import Entity, Spider, field, follow

class Note(Entity):
    url: str = field(key=True)
    by: int

class Notes(Spider):
    url, delay = "{site.url}", 0

    def parse(self, page):
        yield Note(url=page.url, by=BY)
        yield follow(page.links(), self.parse)
"""
    (tmp_path / "notes.py").write_text(source.replace("BY", "0"))
    trotline("crawl", "notes.py")
    site.log.clear()
    (tmp_path / "notes.py").write_text(source.replace("BY", "os.getpid()"))
    process = trotline.start("reparse")
    assert (process.wait(), site.log) == (0, [])
    parsers = {json.loads(line)["by"] for line in trotline("export").stdout.splitlines()}
    assert 0 not in parsers
    assert parsers - {process.pid}


@pytest.mark.parametrize(("command", "code", "state"), [("pause", 4, "paused"), ("cancel", 3, "cancelled")])
def test_a_run_in_another_process_can_be_paused_or_cancelled(cli, trotline, serve, command, code, state):
    site = serve({"/": links(*(f"/{n}" for n in range(300))), "/robots.txt": 404, "*": "<p>text"})
    process = trotline.start("crawl", site.url, "--delay", 0.03)
    wait_until(lambda: len(site.log) > 5)
    assert cli("status", "--json").json()[0]["state"] == "running"
    assert (cli(command).code, process.wait(), cli("status", "--json").json()[0]["state"]) == (0, code, state)
    assert len(site.log) < 290


def test_an_interrupted_run_says_so_and_can_be_cancelled_without_its_spider(cli, trotline, site, tmp_path):
    (tmp_path / "slow.py").write_text(
        f"from trotline.sites import Website\nclass Slow(Website):\n    url = '{site.url}'"
    )
    process = trotline.start("crawl", "slow.py")
    wait_until(lambda: site.log)
    process.kill()
    process.wait()
    assert "slow: interrupted" in cli("status").out
    (tmp_path / "slow.py").unlink()
    assert (cli("cancel").code, "slow: cancelled" in cli("status").out) == (0, True)


def test_resume_goes_on_with_the_browsers_cookies(cli, site, tmp_path):
    book = site.routes["/book/1"]
    challenge = Reply("<script>window._cf_chl_opt={}</script>", 403)
    site.routes["/book/1"] = lambda hit: book if hit.headers.get("cookie") == "cf_clearance=abc" else challenge
    done = cli("crawl", "shop.py")
    assert (done.code, "trotline resume shop --cookies FILE" in done.out) == (4, True)
    (tmp_path / "other.txt").write_text(".bank.example\tTRUE\t/\tTRUE\t0\tid\t1\n")
    assert f"none of those cookies is for {site.host}" in cli("resume", "--cookies", "other.txt").err
    (tmp_path / "cookies.txt").write_text("#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tcf_clearance\tabc\n")
    assert cli("resume", "--cookies", "cookies.txt", "--user-agent", "Browser/1").code == 0
    assert site.log[-1].headers["user-agent"] == "Browser/1"


LOGIN = "\n    def login(self, session):\n        session.post('/login', form={'as': session.username})\n"


@pytest.mark.slow
def test_a_login_comes_from_the_environment_by_the_spiders_name_first(cli, site, tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text((tmp_path / "shop.py").read_text() + LOGIN)
    done = cli("crawl", "shop.py")
    assert (done.code, "TROTLINE_SHOP_USERNAME" in done.out, site.hits("/books")) == (4, True, [])
    for name, value in {"USERNAME": "all", "PASSWORD": "x", "SHOP_USERNAME": "ann"}.items():
        monkeypatch.setenv(f"TROTLINE_{name}", value)
    assert "set both TROTLINE_SHOP_USERNAME and TROTLINE_SHOP_PASSWORD" in cli("crawl", "shop.py").err
    monkeypatch.setenv("TROTLINE_SHOP_PASSWORD", "y")
    assert (cli("crawl", "shop.py").code, site.hits("/login")[0].body) == (0, b"as=ann")


def test_credentials_that_name_no_spider_are_refused_for_several(cli, site, monkeypatch):
    monkeypatch.setenv("TROTLINE_USERNAME", "ann")
    monkeypatch.setenv("TROTLINE_PASSWORD", "x")
    done = cli("watch", "shop.py", site.url, "--every", "1h")
    assert (done.code, "name no spider" in done.err, site.log) == (2, True, [])


def test_watch_runs_the_schedule_and_prints_alerts(trotline, serve):
    site = serve({"/": links("/a"), "/a": 400})
    (source := trotline.folder / "spiders/docs.py").parent.mkdir()
    source.write_text(
        f"from trotline.sites import Website\nclass Docs(Website):\n    url, every, delay = '{site.url}', '1h', 0"
    )
    process = trotline.start("watch", "--json")
    ended, alert = (json.loads(process.stdout.readline()) for _ in range(2))
    assert (ended["state"], alert["alert"]) == ("incomplete", "docs: pages failed")
    assert "trotline retry docs\n" in alert["text"] + "\n"
