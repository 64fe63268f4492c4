"""What retry, cancel, reparse and accept leave behind."""

import pytest

from tests.site import Reply, links
from tests.spiders import Walker, seen

SLOW = Reply(status=429, headers={"Retry-After": "900"})


def pages(count):
    return {"/": links(*(f"/{n}" for n in range(count)))} | {f"/{n}": f"<p>page {n}" for n in range(count)}


@pytest.mark.parametrize("max_pages", [5, 500], ids=["met", "not met"])
@pytest.mark.parametrize("command", ["retry", "crawl"])
def test_the_trouble_of_a_run_with_a_limit_clears_when_its_page_is_had(fleet, serve, max_pages, command):
    site, options = serve(pages(9) | {"/1": [500, "ok"]}), {"max_pages": max_pages, "retries": 0}
    fleet.add(Walker, url=site.url)
    assert fleet.do("crawl", options=options).incident.kind == "failed"
    assert fleet.do(command, **({"options": options} if command == "crawl" else {})).incident is None


def test_a_look_at_part_of_the_site_clears_no_trouble_of_the_whole(fleet, serve):
    fleet.crawl(Walker, url=serve(pages(9) | {"/8": 500}).url, retries=0)
    assert fleet.do("crawl", options={"max_pages": 2}).incident.kind == "failed"


def test_a_retry_goes_on_counting_what_its_run_stored(fleet, serve):
    fleet.crawl(Walker, url=serve(pages(39) | {"/1": [500, "ok"]}).url, retries=0)
    assert (fleet.do("retry").result.stats.entities["seen"].new, len(fleet.changes())) == (40, 40)


@pytest.mark.parametrize("then", ["retry", "reparse"])
def test_a_cancelled_retry_can_be_completed_and_loses_no_link_that_it_had_found(fleet, serve, then):
    site = serve(pages(5) | {"/1": [500, links("/behind")], "/behind": [SLOW, "ok"]})
    fleet.crawl(Walker, url=site.url, retries=0)
    assert (fleet.do("retry").is_open, fleet.do("cancel").result.verdict) == (True, "cancelled")
    fleet.clock.sleep(1000)
    site.log.clear()
    if then == "reparse":
        assert fleet.do("reparse").result.verdict == "limited"
    run = fleet.do("retry")
    assert (run.result.verdict, run.incident, "/behind" in seen(fleet), site.paths()) == (
        "complete",
        None,
        True,
        ["/behind"],
    )


def test_a_reparse_drops_the_pages_that_the_spider_no_longer_follows(fleet, serve):
    class Choosy(Walker):
        def parse(self, page):
            entity, onward = super().parse(page)
            onward.to[:] = [request for request in onward.to if not request.url.endswith("/3")]
            return entity, onward

    site = serve(pages(9))
    fleet.crawl(Walker, url=site.url)
    fleet.add(Choosy, url=site.url)
    site.log.clear()
    assert (fleet.do("reparse").result.verdict, fleet.changes(), site.log) == ("complete", [("gone", "/3")], [])
    fleet.add(Walker, url=site.url)
    assert (fleet.do("reparse").result.verdict, fleet.changes(), site.log) == ("complete", [("new", "/3")], [])
