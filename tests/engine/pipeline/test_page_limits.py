"""docs/limits.md: past a limit a page is refused with the cause, and the run goes on."""

import gzip
import json
import os
import sys
from random import Random

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.site import Reply, links, redirect
from tests.spiders import Seen, Walker, seen
from trotline import Page, TooLarge
from trotline.authoring import limits, parsing
from trotline.sites import Website
from trotline.transforms import clean_html, html_to_text, locations, moment, money


def numbered(template, count):
    return "".join(map(template.format, range(count)))


def page(body):
    return Page("https://site.example/", body.encode(), headers={"content-type": "text/html"})


@pytest.fixture
def small(monkeypatch):
    """The limits that depend on memory, at a size that is quick to reach."""
    for name, value in {"MARKUP": 2 * limits.MB, "TREE": 8 * limits.MB, "LINKS": 1000, "JSON_VALUES": 1000}.items():
        monkeypatch.setattr(limits, name, value)


DEEP, MEMORY = "its elements are nested more than 5,000 deep", "its elements take more than 8 MB of memory"
TANGLED = "its markup is so tangled that parsing it takes too long"
HOSTILE = {
    **{tag: (tag * 100_000, DEEP) for tag in ("<div>", "<span>", "<ul><li>", "<table><td>", "<b>", "<template>")},
    "svg": ("<svg>" + "<g>" * 100_000, DEEP),
    "ends that close nothing": ("<div></x>" * 100_000, DEEP),
    "formatting left open": ("<p>" + numbered("<b a={}>", 800) + "<p>x" * 1600, MEMORY),
    "a long attribute copied": (f"<p><b a={'a' * 500_000}>" + "<p>x" * 100_000, MEMORY),
    "tiny elements": ("<p>x" * 400_000, MEMORY),
    "attributes": (f"<p{numbered(' a{}', 100_000)}>", "one of its tags has more than 5,000 attributes"),
    "attributes that hold >": ("<p" + numbered(' a{}=">"', 100_000), "one of its tags has more than 5,000 attributes"),
    "stray ends, deep down": ("<span>" * 4900 + "</x>" * 500_000, TANGLED),
    "size": ("a" * 3_000_000, "the HTML is larger than 2 MB"),
    "links": (numbered("<a href={}></a>", 1001), "it has more than 1,000 links"),
    "long links": (f"<base href=/{'a' * 8000}/>" + numbered("<a href={}>", 500), "its links come to more than 2 MB"),
    "base": (f"<base href=/{'a' * 9000}/><a href=x>", "its <base> is longer than 8,192 characters"),
    "like a challenge": ("captcha" + "<div>" * 12_000, DEEP),
    "like a login": ("password" + "<div>" * 12_000, DEEP),
}


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.slow
def test_a_page_past_a_limit_costs_only_itself(fleet, serve, small, name):
    body, cause = HOSTILE[name]
    site = serve({"/": links("/a", "/b"), "/a": body, "/b": "ok"})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "incomplete"
    assert (seen(fleet), fleet.errors(), len(site.hits("/a"))) == (["/", "/b"], {"/a": ("unparsed", cause)}, 1)


def test_a_page_just_within_the_limits_is_read_whole():
    assert page("<div>" * 5000 + "deep").text() == "deep"
    assert page(f"<p{numbered(' a{}=1', 5000)}>").attr("a4999", of="p") == "1"
    assert page(numbered("<font color={}>x ", 2000)).text() == " ".join("x" * 2000)
    assert page(f"<script>{'a<b ' * 300_000}</script><p>{'ab  ' * 300_000}").text() == " ".join(["ab"] * 300_000)


def test_the_parser_can_be_watched_here():
    """A selectolax with another Lexbor inside would parse without the limits."""
    assert parsing._CAN_WATCH or sys.platform == "win32"


def test_parsing_in_pieces_gives_the_tree_that_parsing_at_once_does(monkeypatch):
    monkeypatch.setattr(parsing, "_PIECE", 64)
    tags = "<p> </p> <b> </b> <table> <td> </table> <svg> </svg> <pre> <script> </script> <textarea> </textarea>"
    odd = "<![CDATA[x]]> <!--a--> <!-- --> <?a?> <a\thref='a&amp;b\r\n&copy=1'> < </ > &notit; &#x41; é😀 \r\n \0"
    parts, random = [*tags.split(" "), *odd.split(" "), "é&amp;\r\n" * 20], Random(1)
    for _ in range(500):
        source = random.choice(["", "<!DOCTYPE html>"]) + "".join(random.choices(parts, k=60))
        assert parsing.parse(source).html == LexborHTMLParser(source, options=parsing._OPTIONS).html


@pytest.mark.parametrize("command", ["crawl", "try", "new"])
def test_a_hostile_start_page_gets_a_message_and_a_function_names_its_memory(trotline, serve, command):
    url = serve({"/": "<p>x" * 500_000}).url
    done = trotline(command, url, env=os.environ | {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256"})
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)
    assert "64 MB of memory, the limit for this function's memory" in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("[" * 200_000, "the JSON is nested too deeply"),
        ('{"a":' * 200_000, "the JSON is nested too deeply"),
        (json.dumps([[]] * 300_000), "the JSON has more than 500,000 commas and opening brackets"),
    ],
    ids=["lists", "objects", "values"],
)
def test_json_past_a_limit_is_refused(fleet, serve, monkeypatch, body, cause):
    class Api(Walker):
        def parse(self, page):
            yield Seen(path=len(page.json()))

    monkeypatch.setattr(limits, "JSON_VALUES", 500_000)
    fleet.crawl(Api, url=serve({"/": Reply(body, type="application/json")}).url)
    assert fleet.errors() == {"/": ("unparsed", cause)}


def test_json_ld_that_is_nested_too_deeply_costs_only_its_block():
    found = page("".join(f'<script type="application/ld+json">{each}</script>' for each in ("[" * 200_000, '{"a":1}')))
    assert (found.json_ld(), found.oddities) == ([{"a": 1}], ["in a JSON-LD block, the JSON is nested too deeply"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (gzip.compress(b" " * 1_000_000) * 1000, "the sitemap unpacks to more than 64 MB"),
        ("<urlset>" + "<a>" * 6000, DEEP),
        (f"<urlset><a{numbered(' a{}=1', 300_000)}>", "one of its tags has more than 5,000 attributes"),
        (f"<urlset>{numbered('<url><loc>/{}</loc></url>', 1001)}</urlset>", "it has more than 1,000 links"),
        (numbered("http://other.test/{}\n", 1001), "it has more than 1,000 links"),
        ("<urlset>" + "<![CDATA[" * 200_000, "the sitemap was read only as far as its damage (unclosed CDATA"),
    ],
    ids=["size", "nesting", "attributes", "entries", "lines", "open sections"],
)
def test_a_sitemap_past_a_limit_costs_only_itself(fleet, serve, small, body, cause):
    fleet.crawl(Website, url=serve({"/": links("/a"), "/a": "a", "/sitemap.xml": Reply(body, type="text/xml")}).url)
    outcome, said = fleet.errors()["/sitemap.xml"]
    assert (len(fleet.entities()), outcome, said[: len(cause)]) == (2, "unparsed", cause)


def test_no_entity_of_a_sitemap_is_expanded(fleet, serve, tmp_path):
    (tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    dtd = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{laughs}<!ENTITY f SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    site = serve({"/sitemap.xml": f"{dtd}<urlset><url><loc>/&e9;&f;</loc></url></urlset>", "*": "ok"})
    fleet.crawl(Website, url=site.url)
    assert site.paths()[-1] == "/&e9;&f;"


def test_a_batch_ends_early_once_it_holds_many_jobs(fleet, serve, monkeypatch):
    monkeypatch.setattr("trotline.engine.core.budget._MOST_JOBS", 10)
    paths = ["/a", "/b", "/c"]
    site = serve({"/": links(*paths), "*": links(*(f"/?utm_id={n}" for n in range(20)))})
    fleet.crawl(Walker, url=site.url, concurrency=1, max_depth=5)  # with a depth, even queued links are held
    assert sorted(site.paths()) == ["/", *paths, "/robots.txt"]
    assert len(list(fleet.store.blobs("archive/test"))) == 4  # one for each batch


def test_the_text_of_each_of_many_nested_elements_does_not_grow_the_tree():
    found = page("<div>a" * 300)
    assert [len(text.split()) for text in found.texts("div")] == list(range(300, 0, -1))
    assert len(list(found._node.traverse(include_text=True))) < 6000


def test_a_url_and_a_chain_of_redirects_may_be_as_long_as_the_limit_and_no_longer(fleet, serve):
    site = serve({f"/{n}": redirect(f"/{n - 1}") for n in range(1, 22)} | {"*": "ok"})
    fits = "/" + "a" * (8191 - len(site.url))
    site.routes |= {"/": links(fits, fits + "a", "/20", "/21", "/far"), "/far": redirect(fits + "b")}
    fleet.crawl(Walker, url=site.url)
    assert seen(fleet) == ["/", "/0", fits]
    assert fleet.errors() == {
        "/": ("parsed", "a link of more than 8,192 characters was left out"),
        "/21": ("failed", "a redirect loop, or more than 20 redirects"),
        "/far": ("dead", "it redirects to something that is no web URL, or is too long for one"),
    }


@pytest.mark.slow
def test_a_robots_txt_with_very_many_agents_and_wildcards_is_obeyed(fleet, serve):
    rules = numbered("User-agent: a{}\n", 12_000) + "User-agent: *\n" + numbered("Disallow: /{}*a$\n", 12_000)
    site = serve({"/robots.txt": f"{rules}Disallow: /{'*a' * 500}*b", "/": links("/7a", "/" + "a" * 900), "*": "ok"})
    fleet.crawl(Walker, url=site.url)
    assert seen(fleet) == ["/", "/" + "a" * 900]


def test_an_absurd_crawl_delay_counts_as_a_day(trotline, serve):
    done = trotline("crawl", serve({"/robots.txt": "User-agent: *\nCrawl-delay: 1e308"}).url)
    assert (done.returncode, "one request every 86400 s" in done.stdout) == (4, True)


def test_a_refused_page_is_read_from_the_archive_once_there_is_room(fleet, serve, monkeypatch):
    site = serve({"/": links("/a"), "/a": "<p>x" * 50_000})
    with monkeypatch.context() as patch:
        patch.setattr(limits, "TREE", limits.MB)
        assert fleet.crawl(Walker, url=site.url).result.verdict == "incomplete"
    fleet.do("reparse", faults_only=True)
    assert (seen(fleet), fleet.errors(), len(site.hits("/a"))) == (["/", "/a"], {}, 1)


def test_a_flood_of_cookies_is_cut_as_in_a_browser_and_spares_the_session(fleet, serve):
    def flood(name):
        return {"Set-Cookie": [*(f"{name}{n}=1" for n in range(150)), "large=" + "x" * 5000]}

    home = Reply(links("/a"), headers={"Set-Cookie": "session=0123456789abcdef"})
    floods = {"/a": Reply(links("/b"), headers=flood("a")), "/b": Reply(links("/c"), headers=flood("b"))}
    fleet.crawl(Walker, url=(site := serve({"/": home, "/c": "ok", **floods})).url)
    names = {pair.partition("=")[0] for pair in site.hits("/c")[0].headers["cookie"].split("; ")}
    assert names == {"session", *(f"a{n}" for n in range(121, 150)), *(f"b{n}" for n in range(150))}


def test_each_of_very_many_session_ids_is_blanked(fleet, serve):
    ids = [f"{n:032x}" for n in range(1, 3000)]
    body = f"<p>é{ids[0]}, {ids[-1]}.</p>" + links(*(f"/?PHPSESSID={id}" for id in ids))
    fleet.crawl(Walker, url=serve({"*": body}).url)
    assert [each["text"] for each in fleet.entities()] == ["é, ."]


def test_transforms_end_on_text_that_would_make_them_quadratic():
    digits = "1" * 300_000
    assert money(f"{digits}x").cause == money(digits[:400]).cause == "too long to be an amount"
    assert moment(f"{digits}x").cause == "too long to be a date"
    assert locations("a" * 300_000).cause
    assert html_to_text("<blockquote>x" * 4000).splitlines()[-1] == "> " * 20 + "x"
    for transform in (html_to_text, clean_html):
        with pytest.raises(TooLarge, match="nested"):
            transform("<div>" * 100_000)
