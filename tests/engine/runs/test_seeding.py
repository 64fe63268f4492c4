"""Runs that start from a list of URLs."""

import pytest

from tests.site import Reply, with_etags
from trotline import Entity, Request, Spider, field, follow, secret


class Item(Entity):
    url: str = field(key=True)
    said: str | None = None


class Watch(Spider):
    def parse(self, page):
        yield Item(url=page.url, said=page.text())


@pytest.fixture
def listed(tmp_path):
    def write(*urls):
        (tmp_path / "list.txt").write_text("\n".join(urls))
        return str(tmp_path / "list.txt")

    return write


def test_a_host_that_is_dead_or_blocks_the_crawl_costs_only_itself(fleet, serve, listed):
    good, dead = serve({"*": "ok"}), serve()
    blocking = serve({"*": Reply("Just a moment", 403, {"cf-mitigated": "challenge"}), "/robots.txt": 404})
    dead.routes["*"] = lambda hit: None

    run = fleet.crawl(Watch, urls=listed(*(f"{site.url}/{n}" for site in (dead, blocking, good) for n in range(3))))

    assert (run.result.verdict, run.result.stats.outcomes) == ("incomplete", {"parsed": 3, "failed": 6})
    assert len(blocking.log) <= 5


def test_a_recrawl_asks_only_whether_pages_changed(fleet, serve, listed):
    site = serve(with_etags({f"/{n}": f"page {n}" for n in range(5)}))
    urls = listed(*(f"{site.url}/{n}" for n in range(5)))
    fleet.crawl(Watch, urls=urls)

    assert fleet.crawl(Watch, urls=urls).result.stats.unchanged == 5


def test_quiet_pages_of_a_list_are_asked_for_less_often(fleet, serve, listed, clock):
    site = serve({"*": "ok"})
    settings = {"urls": listed(f"{site.url}/a", f"{site.url}/b"), "max_age": ("1d", "30d")}
    for wait in (3600, 2 * 86400, 0):
        assert fleet.crawl(Watch, **settings).result.verdict == "complete"
        clock.sleep(wait)

    assert (len(site.hits("/a")), len(fleet.entities())) == (2, 2)


def test_start_at_makes_the_job_for_each_url(fleet, serve, listed, monkeypatch):
    monkeypatch.setenv("KEY", "k3y-0123456")
    site = serve({"*": "ok"})

    class Posting(Watch):
        def start_at(self, url):
            return follow(Request(url, form={"key": secret("KEY")}), self.item, said=url[-1])

        def item(self, page, said):
            yield Item(url=page.url, said=said)

    fleet.crawl(Posting, urls=listed(f"{site.url}/a"))

    assert site.hits("/a")[0].body == b"key=k3y-0123456"
    assert fleet.entities() == [{"url": f"{site.url}/a", "said": "a"}]


def test_a_list_that_has_gone_missing_removes_nothing(fleet, serve, listed, tmp_path):
    site = serve({"*": "ok"})
    urls = listed(f"{site.url}/a")
    fleet.crawl(Watch, urls=urls)

    listed("# nothing")
    with pytest.raises(Exception, match="has no URL"):
        fleet.crawl(Watch, urls=urls)

    assert len(fleet.entities()) == 1
