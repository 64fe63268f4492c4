"""Links on trial: which of them a run follows depends on the site alone."""

import logging
import random

import pytest

from tests.harness import Crash, FakeClock, Faulty, Fleet
from tests.site import links
from trotline import Entity, Gist, Request, Spider, Trial, field, follow
from trotline.engine.operations import control
from trotline.local.store import LocalStore


class Seen(Entity):
    path: str = field(key=True)
    clue: str | None


class Trying(Spider):
    """A link with a query is in the family of its path. A page's <p> is its gist, and a link's title its stamp."""

    delay, robots = 0, False

    def parse(self, page):
        path = "/" + page.url.split("/", 3)[3]
        yield Seen(path=path, clue=page.trial and page.trial.clue)
        yield Gist(page.text("p"))
        for a in page.all("a"):
            family, mark, _ = a["href"].partition("?")
            yield follow(
                Request(a["href"], trial=Trial(family, path, 3) if mark else None, stamp=a.attr("title")), self.parse
            )


def mixed(seed, size=14):
    """Families in which only some pages bring anything, so that the choice among them shows in the entities."""
    rng = random.Random(seed)
    members = [f"/{family}?{number}" for family in "fg" for number in range(size)]
    stamped = [f'<a href="/s{number}" title="same">s</a>' for number in range(6)]
    routes = {"/": links("/a", "/b") + stamped[0]}
    routes |= {path: links(*rng.sample(members, size)) for path in ("/a", "/b")}
    routes |= {f"/s{number}": rng.choice(["", links(rng.choice(members)), *stamped]) for number in range(6)}
    for path in members:
        routes[path] = rng.choice(
            ["", "", "<p>same</p>", f"<p>{path}</p>", rng.choice(stamped), links(rng.choice(members))]
        )
    return routes


def first_crawl(folder, site):
    fleet = Fleet(LocalStore(folder), FakeClock())
    fleet.crawl(Trying, url=site.url)
    found = fleet.entities()
    fleet.store.close()
    return found


def test_a_barren_family_is_given_up_counted_and_logged(fleet, serve, caplog):
    site = serve({"/": links(*(f"/f?{number}" for number in range(20))), "*": "<p>the same</p>"})
    with caplog.at_level(logging.DEBUG, "trotline.crawl"):
        run = fleet.crawl(Trying, url=site.url)
    assert (run.result.verdict, len(site.log), run.result.stats.not_followed["repeats"][0]) == ("complete", 4, 17)
    assert sum(line.startswith("not followed (repeats") for line in caplog.messages) == 17


@pytest.mark.parametrize("body", ["<p>{}</p>", '<a href="/new{}">new</a>'])
def test_a_family_that_says_or_leads_to_something_new_is_followed_to_its_end(fleet, serve, body):
    routes = {f"/f?{number}": body.format(number) for number in range(60)}
    fleet.crawl(Trying, url=serve({"/": links(*routes), **routes, "*": ""}).url)
    assert sum(each["path"].startswith("/f?") for each in fleet.entities()) == 60


@pytest.mark.parametrize("seed", range(6))
def test_recrawls_and_a_reparse_equal_a_first_crawl(fleet, serve, tmp_path, seed):
    site, rng = serve(mixed(seed)), random.Random(seed)
    for day in range(4):
        if fleet.crawl(Trying, url=site.url).result.verdict == "suspect":
            fleet.do("accept")
        assert fleet.entities() == (expected := first_crawl(tmp_path / str(day), site))
        other = mixed(seed * 10 + day)
        if day:
            site.routes |= {path: other[path] for path in rng.sample(sorted(other), 12) if not path.startswith("/s")}
    fleet.do("reparse")
    assert fleet.entities() == expected


def test_the_order_of_links_makes_no_difference(serve, tmp_path):
    site = serve(mixed(1))
    expected = first_crawl(tmp_path / "one", site)
    site.routes["/"] = '<a href="/s0" title="same">s</a>' + links("/b", "/a")
    assert first_crawl(tmp_path / "other", site) == expected


@pytest.mark.slow
def test_a_crash_at_any_call_on_a_stack_makes_no_difference(serve, tmp_path):
    site = serve(mixed(2, size=8))
    expected, crash_at = first_crawl(tmp_path / "calm", site), 0
    while True:
        store = Faulty(LocalStore(tmp_path / str(crash_at := crash_at + 7)))
        fleet = Fleet(store, FakeClock())
        control.crawl(fleet.engine_with(Trying, url=site.url), "test", {})
        store.crash_at = len(store.calls) + crash_at
        try:
            fleet.as_on_a_stack(10**6)
            fleet.drain()
            break
        except Crash:
            store.crash_at = None
            fleet.clock.sleep(10**6 + 100)
            fleet.restart()
            fleet.as_on_a_stack(10**6)
            assert (fleet.drain()["test"].result.verdict, fleet.entities()) == ("complete", expected), crash_at
        finally:
            store.crash_at = None
            store.close()
    assert crash_at > 100


def test_a_limit_ends_the_trials_and_calls_no_link_a_repeat(fleet, serve):
    routes = {f"/f?{number}": f"<p>{number}</p>" for number in range(30)}
    run = fleet.crawl(Trying, url=serve({"/": links(*routes), **routes}).url, max_pages=6)
    assert (run.result.verdict, len(fleet.entities()), run.result.stats.not_followed) == ("limited", 6, {})
