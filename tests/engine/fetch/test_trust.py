"""With a range for `max_age`, trust grows while a page is found unchanged."""

from itertools import pairwise

import pytest

from tests.site import links
from trotline import Entity, Request, Spider, SpiderError, field, follow
from trotline.authoring.settings import MaxAge, settings_of
from trotline.sites import Website

DAY = 86400


class Story(Entity):
    url: str = field(key=True)
    text: str
    views: str | None = field(volatile=True)


class Row(Entity):
    id: int = field(key=True)


class News(Spider):
    delay = 0
    max_age = ("1d", "16d")

    def parse(self, page):
        yield from (Row(id=each.text()) for each in page.all("td, b"))
        yield follow([Request(a["href"], stamp=a.attr("title")) for a in page.all("a:not(.next)")], self.story)
        yield follow(page.links("a.next"), self.parse)

    def story(self, page):
        yield Story(url=page.url, text=page.text("p"), views=page.text("i"))


def days_asked(fleet, site, path, days, each_day=lambda day: None):
    found = []
    for day in range(days):
        each_day(day)
        site.log.clear()
        assert fleet.crawl(News, url=site.url).result.verdict == "complete"
        found += [day] * bool(site.hits(path))
        fleet.clock.sleep(DAY)
    return found


def gaps(days):
    return [after - before for before, after in pairwise(days)]


@pytest.mark.parametrize("stamp", ["", 'title="never changes"'])
def test_trust_grows_to_the_longer_time_and_falls_back_after_a_change(fleet, serve, stamp):
    site = serve({"/": f'<a href="/1" {stamp}>story</a>'})

    def live(day):
        site.routes["/1"] = f"<p>{'old' if day < 70 else 'new'}</p><i>{day} views</i>"

    days = days_asked(fleet, site, "/1", 100, live)
    quiet = gaps([day for day in days if day < 70])
    assert quiet == sorted(quiet)
    assert (quiet[0], 8 <= quiet[-1] <= 16) == (1, True)
    assert gaps([day for day in days if day >= 70])[0] == 1


def test_without_a_range_a_page_with_no_stamp_is_asked_for_in_every_run(fleet, serve):
    site = serve({"/": links("/1"), "/1": "<p>story</p>"})
    for _ in range(3):
        fleet.crawl(News, url=site.url, max_age="60d")
    assert len(site.hits("/1")) == 3


def test_the_start_page_and_a_listing_whose_links_change_stay_fresh(fleet, serve):
    site = serve({"/": '<a class="next" href="/list">list</a>', "*": lambda hit: f"<p>{hit.path}</p>"})

    def live(day):
        site.routes["/list"] = links(*(f"/story/{n}" for n in range(1 + day // 10)))

    assert days_asked(fleet, site, "/list", 45, live)[-30:] == list(range(15, 45))
    assert days_asked(fleet, site, "/", 3) == [0, 1, 2]


def test_a_changed_stamp_is_followed_at_once(fleet, serve):
    site = serve({"/1": "<p>story</p>"})

    def live(day):
        site.routes["/"] = f'<a href="/1" title="{day >= 41}">story</a>'

    assert days_asked(fleet, site, "/1", 42, live)[-1] == 41


@pytest.mark.parametrize("form", ['<a href="/story/{}">story</a>', "<b>{}</b>"])
@pytest.mark.parametrize("later", [[10, *range(10)], [0, 1, 2, *range(4, 10)]])
def test_what_slides_onto_a_trusted_page_of_a_listing_is_not_gone(fleet, serve, form, later):
    site = serve({"*": lambda hit: f"<p>{hit.path}</p>"})

    def live(day):
        ids = list(range(10)) if day < 40 else later
        for start in range(0, 12, 3):
            more = f'<a class="next" href="/page/{start + 3}">more</a>' * (start < 9)
            site.routes[f"/page/{start}" if start else "/"] = "".join(map(form.format, ids[start : start + 3])) + more

    days_asked(fleet, site, "/", 40, live)
    cursor = fleet.reader.changes("test", "0").cursor
    days_asked(fleet, site, "/", 18, lambda day: live(40))
    assert [change for change, _ in fleet.changes(cursor)] == ["new" if 10 in later else "gone"]


@pytest.mark.parametrize("spider", [News, Website])
def test_nothing_is_lost_as_a_growing_listing_spills_onto_new_pages(fleet, serve, spider):
    site, cursor = serve({"*": lambda hit: f"<p>{hit.path}</p>" if "story" in hit.path else 404}), "0"
    for count in range(4, 20):
        ids = list(range(count))[::-1]
        for start in range(0, count, 5):
            more = f'<a class="next" href="/page/{start + 5}">more</a>' * (start + 5 < count)
            site.routes[f"/page/{start}" if start else "/"] = links(*(f"/story/{id}" for id in ids[start:][:5])) + more
        fleet.crawl(spider, url=site.url, delay=0, max_age=("10d", "60d"))
        assert "gone" not in dict(fleet.changes(cursor))
        cursor = fleet.reader.changes("test", cursor).cursor
        fleet.clock.sleep(3600)
    assert sum("/story/" in each["url"] for each in fleet.entities()) == 19
    assert len(site.hits("/story/0")) == 1


def test_a_range_is_read_and_a_wrong_one_is_refused():
    def read(value):
        return settings_of(type("Some", (News,), {"url": "http://a.test/", "name": "a", "max_age": value})()).max_age

    assert (read(["1h", "1d"]), read("1h")) == (MaxAge(3600, DAY, True), MaxAge(3600, 3600))
    for wrong in (("60d", "1d"), ("1d",), ("1d", "soon")):
        with pytest.raises(SpiderError, match="`max_age` must be"):
            read(wrong)
