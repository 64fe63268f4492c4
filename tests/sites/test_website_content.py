import json

import pytest

from trotline import Entity, Page, field
from trotline.sites import Website
from trotline.sites.website.metadata import metadata_of

WORDS = [first + last for first in ("ba", "ke", "mi", "lo", "ru", "sa", "te") for last in ("rn", "ld", "st", "mp", "x")]


def story(number):
    return " ".join(WORDS[(number * step + step * step) % len(WORDS)] + "aeiou"[number % 5] for step in range(40)) + "."


def blog(count=12, body=story, built="2024-01-01"):
    """Return a site's pages, each with a sidebar that lists them all."""
    sidebar = "".join(f'<li><a href="/{n or ""}">Story {WORDS[n]}</a>' for n in range(count))
    return {
        f"/{n or ''}": f'<title>{WORDS[n]}</title><meta name="dcterms.modified" content="{built}">'
        f'<div class="text"><p>{body(n)}</div><aside><ul>{sidebar}</ul></aside>'
        for n in range(count)
    }


def feed(fleet):
    changes = fleet.reader.changes("test")
    return [(each["change"], each["key"]["url"].rpartition("/")[2], *each["fields"]) for each in changes]


def test_a_new_sidebar_or_build_date_is_stored_and_is_no_change(fleet, serve):
    site = serve(blog())
    fleet.crawl(Website, url=site.url)
    site.routes |= blog(13, lambda n: story(n) + " More." * (n == 3), built="2024-02-02")
    assert fleet.crawl(Website, url=site.url).result.verdict == "complete"
    assert sorted(feed(fleet)) == [("changed", "3", "content"), ("new", "12")]
    assert {(len(each["links"]), each["modified"][:10]) for each in fleet.entities()} == {(13, "2024-02-02")}


@pytest.mark.parametrize("notice", ["Please subscribe to read the rest of this story, which is for members.", ""])
def test_a_notice_or_nothing_in_place_of_each_article_makes_the_run_suspect(fleet, serve, notice):
    site = serve(blog())
    fleet.crawl(Website, url=site.url)
    site.routes |= blog(body=lambda n: notice)
    result = fleet.crawl(Website, url=site.url).result
    assert (result.verdict, [each.field for each in result.findings]) == ("suspect", ["content"])


def test_pages_that_were_stored_without_content_gain_it_and_lose_nothing(fleet, serve):
    class Before(Entity, type="page"):
        url: str = field(key=True)
        title: str | None
        text: str | None
        links: list[str]

    class Old(Website):
        def record(self, page, links):
            yield Before(url=page.url, title=page.text("title"), text=page.text(), links=links)

    site = serve(blog())
    fleet.crawl(Old, url=site.url)
    before = fleet.entities()
    assert fleet.crawl(Website, url=site.url).result.verdict == "complete"
    assert [{name: each[name] for name in before[0]} for each in fleet.entities()] == before
    assert {each[2:] for each in feed(fleet)} == {("content", "modified", "noindex")}


def test_content_in_takes_each_match_once_and_a_page_without_one_is_noted(fleet, serve):
    site = serve({"/": '<p>a<nav class="x">b <a class="x" href="/other">c</a></nav><p class="x">d', "/other": "<p>e"})
    assert fleet.crawl(Website, url=site.url, content_in=".x").result.verdict == "complete"
    assert [each["content"] for each in fleet.entities()] == [f"b [c]({site.url}/other)\n\nd", "e"]
    assert "nothing matches content_in (.x)" in str(fleet.errors())


def test_noscript_is_the_text_and_the_content_of_a_page_that_has_nothing_else(fleet, serve):
    site = serve({"/": '<body><script src="/a.js"></script><div></div><noscript><h1>Kites</h1><p>Steady wind.'})
    fleet.crawl(Website, url=site.url)
    [page] = fleet.entities()
    assert (page["content"], page["text"]) == ("# Kites\n\nSteady wind.", "Kites Steady wind.")


def json_ld(**data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("html", "stated"),
    [
        ('<html lang="PT_br"><meta name="Description" content=" a\n b">', {"language": "pt-BR", "description": "a b"}),
        ('<html lang="{{ lang }}"><meta property="og:locale" content="de_AT">', {"language": "de-AT"}),
        (
            '<meta property="article:published_time" content="2024-03-01T10:00+02:00">',
            {"published": "2024-03-01 10:00:00+02:00"},
        ),
        (json_ld(**{"@type": "NewsArticle"}, dateModified="2024-03-02"), {"modified": "2024-03-02 00:00:00+00:00"}),
        ('<time class="published" datetime="2024-03-01">', {"published": "2024-03-01 00:00:00+00:00"}),
        ('<time class="published" datetime="2024-03-01"></time><time class="published" datetime="2024-03-02">', {}),
        (json_ld(**{"@type": "Review"}, datePublished="2024-03-02"), {}),
        ('<meta name="date" content="03/04/2024"><meta name="last-modified" content="2024-13-01">', {}),
        ('<script type="application/ld+json">{</script>', {}),
    ],
)
def test_only_what_a_page_clearly_states_about_itself_is_stored(html, stated):
    page = Page("https://a.example/", html.encode())
    assert {name: str(value) for name, value in metadata_of(page).items() if value} == stated
    assert page.oddities == []
