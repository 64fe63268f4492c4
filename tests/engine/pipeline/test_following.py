"""Which links are followed, and what is said of the others."""

import logging
import re

import pytest

from tests.site import links, redirect
from trotline import Entity, Request, Spider, SpiderError, field, follow
from trotline.engine.query.messages import not_followed_lines


class Seen(Entity):
    url: str = field(key=True)


class Walker(Spider):
    delay = 0

    def parse(self, page):
        yield Seen(url=page.url)
        requests = [Request(a["href"], avoid=a.attr("class"), stamp=a.attr("title")) for a in page.all("a")]
        yield follow(requests, self.parse)


PATHS = ["/docs/a", "/docs/b.pdf", "/blog/1/edit", "/blog/2?print=1", "/caf%C3%A9"]


def asked(site):
    return sorted(set(site.paths()) - {"/", "/robots.txt"})


@pytest.mark.parametrize(
    ("settings", "followed"),
    [
        ({"allow": "/docs/"}, [0, 1]),
        ({"allow": ["^/blog", "café"]}, [2, 3, 4]),
        ({"allow": "/docs/", "deny": "*.pdf"}, [0]),
        ({"deny": ["/blog/*/edit", "?print=", re.compile(r"(?i)\.PDF$")]}, [0, 4]),
        ({"deny": r"/blog/\d*/.*"}, [0, 1, 3, 4]),
        ({"deny": "."}, []),
    ],
)
def test_patterns_are_read_as_people_write_them(fleet, serve, settings, followed):
    site = serve({"/": links(*PATHS), "/robots.txt": 404, "*": "page"})
    run = fleet.crawl(Walker, url=site.url, **settings)
    assert (asked(site), run.result.verdict) == (sorted(PATHS[index] for index in followed), "complete")
    assert sum(count for count, _ in run.result.stats.not_followed.values()) == len(PATHS) - len(followed)


@pytest.mark.parametrize("wrong", ["", "/a(b", 7, [None]])
def test_a_wrong_pattern_is_refused(fleet, wrong):
    with pytest.raises(SpiderError, match="`deny` "):
        fleet.add(Walker, url="http://a.test/", deny=wrong)


def test_a_redirect_does_not_lead_round_deny(fleet, serve):
    site = serve({"/": links("/go"), "/go": redirect("/private")})
    assert fleet.crawl(Walker, url=site.url, deny="private").result.verdict == "complete"
    assert asked(site) == ["/go"]


@pytest.mark.parametrize("settings", [{"ignore_params": "ref, sort_*"}, {"ignore_params": "*", "keep_params": ["id"]}])
def test_ignored_parameters_make_no_other_page(fleet, serve, settings):
    site = serve(
        {"/": links("/p?id=1&ref=a", "/p?sort_by=x&id=1", "/p?id=2", "/p?ref=b"), "/robots.txt": 404, "*": "page"}
    )
    fleet.crawl(Walker, url=site.url, **settings)
    assert sorted(site.paths()) == ["/", "/p", "/p?id=1", "/p?id=2", "/robots.txt"]


def test_avoided_links_are_counted_also_on_pages_that_a_recrawl_skips(fleet, serve):
    edit = '<a class="views" href="?edit">edit</a>'
    site = serve({"/": f'{edit}<a href="/a" title="same">a</a>', "/a": edit * 2, "/robots.txt": 404, "*": "page"})
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
        (left,) = fleet.reader.status("test")["not_followed"]
        assert (left["kind"], left["links"], left["example"].endswith("?edit")) == ("views", 3, True)
    assert not_followed_lines([left])[0].endswith("to follow them, use --also-follow views")
    assert asked(site) == ["/a"]
    fleet.crawl(Walker, url=site.url, also_follow="views")
    assert asked(site) == ["/?edit", "/a", "/a?edit"]


def test_the_log_has_each_request_and_what_became_of_each_link(fleet, serve, caplog):
    site = serve({"/": links("/a", "/b", "http://other.test/") + '<a class="views" href="/c">c</a>', "/a": links("/")})
    fleet.crawl(Walker, url=site.url, deny="/b")
    with caplog.at_level(logging.DEBUG, "trotline.crawl"):
        fleet.crawl(Walker, url=site.url, deny="/b")
    assert {line.replace(site.url, "") for line in caplog.messages} >= {
        "GET /: 200",
        "followed: /a, on /",
        "not followed (deny): /b, on /",
        "not followed (views): /c, on /",
        "not followed (its host is not in `hosts`): http://other.test/, on /",
    }
