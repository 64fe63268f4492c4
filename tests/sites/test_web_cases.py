"""Variations on inputs that broke other crawlers, through the engine. test_website.py has their plain forms."""

import gzip
from itertools import count

import pytest

from tests.site import PNG, Reply, links, redirect
from tests.spiders import Walker
from trotline import Page
from trotline.sites import Website


@pytest.fixture
def crawl(fleet, serve):
    """Crawls a site with these routes to its end, and gives the text of each stored page by its path."""

    def crawl(routes, start="/", verdict="complete"):
        crawl.site = site = serve(routes)
        assert fleet.crawl(Website, url=site.url + start, max_pages=30).result.verdict == verdict
        return {page["url"].removeprefix(site.url): page.get("text") for page in fleet.entities()}

    return crawl


def test_debris_in_any_place_that_holds_a_url_costs_no_good_link(crawl):
    debris = ["http://[::1", "//", "http://a b/", "http://x:99999/", "http://%00/", " JavaScript:go()", "tel:1"]
    debris += ["data:text/html,x", "java\nscript:x", "http://xn--/", "https:////", "blob:http://a/b", "file:///x"]
    html = "".join(f'<a href="{each}"></a><iframe src="{each}"></iframe>' for each in debris)
    html += '<base href="http://["><meta http-equiv=refresh content="0;url=http://["><A HREF=/good>'
    assert crawl({"/": html, "/good": "good"}).keys() == {"/", "/good"}


@pytest.mark.parametrize(
    ("html", "path"),
    [
        ('<a href="c"></a><base href="/z/">', "/z/c"),
        ('<base href=" ../z/\n"><base href="/y/"><a href="c">', "/z/c"),
        ('<base href=""><a href="c">', "/a/c"),
        ('<base href="javascript:x"><a href="c">', "/a/c"),
        ('<a href="c?x=1&amp;amp;y=2">', "/a/c?x=1&amp;y=2"),
        ('<a href="c?x=1&#38;y=2&reg=3">', "/a/c?x=1&y=2&reg=3"),
        ('<a href="\t../../../c\r\n/%2e%2E/d/.">', "/d/"),
        ('<a href="..\\c">', "/c"),
    ],
)
def test_a_link_leads_where_it_does_in_a_browser(crawl, html, path):
    assert crawl({"/": links("/a/b"), "/a/b": html, path: "there"})[path] == "there"


def test_links_to_the_page_itself_on_every_page_end(crawl):
    assert crawl({"*": links(".", "./", "./x", "?", "#top", "x/../x", "../")}).keys() == {"/", "/x"}


@pytest.mark.parametrize(
    "form",
    [
        "?phpsessid={:026x}&amp;p=1",
        ";JSESSIONID={:032X}.node1?p=1",
        "?PHPSESSID={:032x};p=1",
    ],
)
def test_a_session_id_beside_other_parameters_makes_no_new_page(crawl, form):
    ids = count()
    assert crawl({"*": lambda hit: links(*("/a" + form.format(next(ids)) for _ in range(2)))}).keys() == {"/", "/a?p=1"}
    assert len([path for path in crawl.site.paths() if path.startswith("/a")]) == 1


@pytest.mark.parametrize("form", ["?p=1&amp;SID={:032X}", "?s={:032x}&p=1#post", "?sid={:032x};p=1"])
def test_nor_does_one_with_an_ambiguous_name_that_is_in_all_of_an_answers_links(crawl, form):
    ids = count()

    def page(hit):
        query = form.format(next(ids))
        return links("/a" + query, "/b" + query)

    assert crawl({"*": page}).keys() == {"/", "/a?p=1", "/b?p=1"}
    assert len([path for path in crawl.site.paths() if path.startswith("/a")]) == 1


@pytest.mark.parametrize(
    ("head", "type", "encoding", "text"),
    [
        ("<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=Windows-1251'>", "text/html", "cp1251", "Привет"),
        (f"<!--{' ' * 2000}--><meta charset=x-sjis>", "text/html", "cp932", "日本語のページ①"),
        ("<meta charset=gb2312>", "text/html;", "gbk", "朱镕基"),
        ("<meta charset=utf-16>", "text/html", "utf-8", "café"),
        ("<meta charset=koi8-r>", "text/html; charset=koi8-r", "utf-8-sig", "café"),
        ("", "text/html", "utf-16", "café"),
        ("", "text/html;charset=us-ascii", "cp1252", "“café” €"),
        ("<meta charset=euc-kr>", None, "cp949", "똠방각하"),
    ],
)
def test_a_page_is_stored_as_the_text_that_a_browser_shows(crawl, head, type, encoding, text):
    assert crawl({"/": Reply(f"<html>{head}<p>{text}".encode(encoding), type=type)}) == {"/": text}


@pytest.mark.parametrize(
    ("location", "path"),
    [
        (b"/caf\xc3\xa9%20\xc3\xa0?q=\xe9", "/caf%C3%A9%20%C3%A0?q=%E9"),
        (b"/voil\xc3\xa0", "/voil%C3%A0"),
        (b" /a b#part ", "/a%20b"),
        (b"?p=2", "/go?p=2"),
        (b"/100%", "/100%"),
    ],
)
@pytest.mark.parametrize("status", [301, 308])
def test_a_location_is_followed_as_it_was_sent(crawl, location, path, status):
    assert crawl({"/": links("/go"), "/go": redirect(location.decode("latin-1"), status), path: "ok"})[path] == "ok"


@pytest.mark.parametrize(
    ("change", "sent"),
    [
        ("a=2; Path=/", "a=2"),
        (["b=3", "a=2; Expires=Fri, 01-Jan-2100 00:00:00 GMT"], "a=2; b=3"),
        ("a=; Max-Age=0", None),
        ("a=deleted; expires=Thu, 01 Jan 1970 00:00:01 GMT", None),
        ("a=2; Expires=soon; SameSite=Lax; Partitioned", "a=2"),
        ('a={"x": "é, y"}', 'a={"x": "é, y"}'),
        ("a=2; Version=1; Domain=127.0.0.1", "a=2"),
    ],
)
def test_the_next_hop_sends_the_cookie_as_a_redirect_left_it(crawl, change, sent):
    crawl({"/": redirect("/b", Set_Cookie="a=1"), "/b": redirect("/c", Set_Cookie=change), "/c": "ok"})
    assert crawl.site.hits("/c")[0].headers.get("cookie") == sent


def test_a_loop_that_never_repeats_a_url_is_one_failed_page(fleet, crawl):
    routes = {"/": links("/x"), "/robots.txt": 404, "/sitemap.xml": 404, "*": lambda hit: redirect(hit.path + "x")}
    assert (list(crawl(routes, verdict="incomplete")), list(fleet.errors())) == (["/"], ["/x"])


@pytest.mark.parametrize(
    "robots",
    [
        b"\xef\xbb\xbf# caf\xe9\rUSER-AGENT : *\rdisallow:/a # no",
        b"User-agent: other\nUser-agent: * # all\n\nCrawl-delay: soon\nDisallow: /a",
        b"User-agent: trotline\nAllow: /b\nUser-agent: *\nAllow: /a\nUser-agent: TROTLINE/1\nDisallow: /a",
        b"User-agent: *bot\nAllow: /a\nUser-agent: *\nDisallow: /a",
    ],
)
def test_a_robots_txt_as_people_write_it_is_obeyed(crawl, robots):
    answer = Reply(gzip.compress(robots), headers={"Content-Encoding": "gzip"})
    assert crawl({"/robots.txt": answer, "/": links("/a", "/b"), "/a": "a", "/b": "b"}).keys() == {"/", "/b"}


@pytest.mark.parametrize("answer", [500, 503, 429, Reply("User-agent: *\nAllow: /", 500)])
def test_nothing_is_fetched_while_robots_txt_fails(fleet, serve, answer):
    site = serve({"/robots.txt": answer, "/": "ok"})
    assert fleet.crawl(Website, url=site.url).is_open
    assert set(site.paths()) == {"/robots.txt"}


def test_sitemap_indexes_that_list_each_other_end(crawl):
    def index(*paths):
        return f"<sitemapindex>{''.join(f'<sitemap><loc>{path}</loc></sitemap>' for path in paths)}</sitemapindex>"

    maps = {"/sitemap.xml": index("/sitemap.xml", "/more.xml"), "/more.xml": index("/sitemap.xml", "/more.xml", "/p")}
    assert crawl({"/": "", "/p": "<urlset><url><loc>/a</loc></url></urlset>", "/a": "a", **maps}).keys() == {"/", "/a"}
    assert len(crawl.site.log) <= 7


@pytest.mark.parametrize(("header", "gap"), [("0.503", 1), ("-5", 1), ("NaN", 1), ("1e3", 1), (["7", "7"], 7)])
def test_an_odd_retry_after_is_waited_out_and_costs_no_page(crawl, header, gap):
    assert crawl({"/": [Reply("", 429, {"Retry-After": header}), "ok"]}) == {"/": "ok"}
    first, second = crawl.site.hits("/")
    assert gap <= second.at - first.at < gap + 2


@pytest.mark.parametrize(
    "block",
    ['\ufeff{"name": "a\tb"}', '<![CDATA[{"name": "a\tb"}]]>;', '// <![CDATA[\r\n[{"name": "a\tb"}];\r\n// ]]>'],
)
def test_json_ld_is_read_inside_any_wrapping(block):
    html = f"<script type=' Application/LD+JSON; charset=utf-8'>{block}</script>"
    assert Page("https://site.example/", html.encode()).json_ld() == [{"name": "a\tb"}]


@pytest.mark.parametrize(
    ("reply", "type", "is_flagged"),
    [
        (Reply(PNG, type="text/html"), "image/png", False),
        (Reply(gzip.compress(PNG), headers={"Content-Encoding": "gzip"}, type="image/jpeg"), "image/png", False),
        (Reply('<?xml version="1.0"?><svg xmlns="a"/>', type="text/plain"), "image/svg+xml", False),
        (Reply("\n<!DOCTYPE html><h1>Not found", type="image/png"), "text/html", True),
        (Reply("<br />\n<b>Fatal error</b>: no file", type="image/avif"), "text/html", True),
        (Reply("", type="image/png"), "application/x-empty", True),
    ],
)
def test_an_image_is_what_its_bytes_are(fleet, serve, reply, type, is_flagged):
    fleet.crawl(Walker, url=serve({"/": '<img src="/get?id=1">', "/get?id=1": redirect("/i", 307), "/i": reply}).url)
    (page,) = fleet.reader.entities()
    assert (page["images"][0]["type"], bool(page.get("_flags"))) == (type, is_flagged)


@pytest.mark.parametrize(
    "html",
    [
        "<title>Sign in | Shop</title><form><input name=user><input type=password></form>",
        "<TITLE>Log In</TITLE><FORM><INPUT NAME=user><INPUT TYPE=PASSWORD NAME=pw></FORM>",
        "<title>Shop</title><form>Name <input name=user> Key <input type=Password name=pw></form>",
        "<title>Shop</title><h2>Please log in</h2><p>Members see prices, stock and delivery times for each of our "
        "products here.<form><input name=user><input type=password></form>",
        "<title>Just a moment...</title><noscript>Enable JavaScript and cookies to continue</noscript>",
        "<title>Shop</title><p>Please verify you are a human<div class=h-captcha></div>",
    ],
)
def test_a_login_form_or_a_challenge_is_never_stored(fleet, serve, html):
    fleet.crawl(Website, url=(site := serve({"/": links("/a"), "/a": html})).url)
    assert [page["url"] for page in fleet.entities()] == [site.url + "/"]
