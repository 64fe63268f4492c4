"""What follows from the table of kinds."""

from dataclasses import replace

import pytest

from trotline import Page
from trotline.cli.arguments import parse
from trotline.sites import KINDS, Website, kind_of, kind_of_url
from trotline.sites.forums.forum import Forum
from trotline.sites.forums.places import Place, place_of
from trotline.sites.forums.urls import place_in_path
from trotline.sites.jobs.board import Address, Board


def first_jobs(spider, url):
    """Without `refusals`, which detection copies to the job that is under way."""
    starts = type("Acme", (spider,), {"url": url})().start()
    return [(replace(request, refusals=False), each.step, each.args) for each in starts for request in each.to]


@pytest.mark.parametrize("url", ["https://acme.test/", "https://acme.test/about/us?lang=en", "http://acme.test"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_starts_a_plain_url_with_the_same_job_as_a_website(kind, url):
    expected = first_jobs(Website, url)
    assert len(expected) == 1
    assert first_jobs(KINDS[kind], url) == expected


def test_a_new_forum_needs_only_its_line_in_the_table(monkeypatch):
    class Agora(Forum):
        @staticmethod
        def recognises(page):
            return page.first("#agora") is not None

        @staticmethod
        def place_of(url):
            return place_in_path(url, [("thread", r"/talk/(\d+)$")])

    page, url = Page("https://acme.test/", b'<!doctype html><div id="agora"></div>'), "https://acme.test/talk/7"
    assert (kind_of(page), place_of(url)) == ("website", None)
    monkeypatch.setitem(KINDS, "agora", Agora)
    assert (kind_of(page), place_of(url)) == ("agora", Place("thread", 7))
    assert parse(["crawl", url, "--kind", "agora"]).kind == "agora"


def test_a_new_job_board_needs_only_its_line_in_the_table(monkeypatch):
    class Hirely(Board):
        forms = (r"hirely\.test/embed/(?P<name>\w+)",)

        @classmethod
        def _address(cls, found):
            return Address(found["name"], "https://hirely.test", "/" + found["name"])

    url = "https://hirely.test/embed/acme"
    page = Page("https://acme.test/", f'<!doctype html><iframe src="{url}"></iframe>'.encode())
    assert (kind_of_url(url), kind_of(page)) == (None, "website")
    monkeypatch.setitem(KINDS, "hirely", Hirely)
    assert (kind_of_url(url), kind_of(page)) == ("hirely", "hirely")
