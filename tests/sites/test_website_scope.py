"""Whole crawls by `Website` of sites that have copies, missing pages, traps and logins."""

import gzip
from itertools import product
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.site import Reply, links, redirect
from trotline.authoring.session import Credentials
from trotline.sites import Website

PROSE = "The old keeper mends the landing net before the sun is up, and then he walks down to the weir."


def html(title, body="", head=""):
    return f"<title>{title}</title>{head}<h1>{title}</h1>{body}"


def canonical(path):
    return f'<link rel="canonical" href="{path}">'


@pytest.fixture
def crawl(fleet):
    def crawl(site, verdict="complete", **settings):
        assert fleet.crawl(Website, url=site.url + "/", delay=0, **settings).result.verdict == verdict
        return {page["url"].removeprefix(site.url): page for page in fleet.entities()}

    return crawl


def left_out(fleet):
    return {each["kind"]: each["links"] for each in fleet.reader.status("test")["not_followed"]}


def query_of(hit):
    return dict(parse_qsl(hit.path.partition("?")[2]))


@pytest.mark.parametrize("alias", ["/Alias", "/shop/big-pike", "/big-pike/", "/big-pike?from=rss", "/big-pike/amp"])
def test_a_page_is_stored_once_under_its_canonical_url_with_that_urls_content(fleet, serve, crawl, alias):
    routes = {alias: html("Big pike", "<p>copy", canonical("/big-pike")), "/big-pike": html("Big pike", "<p>original")}
    site = serve({"/": links(alias, "/big-pike"), **routes})
    pages = crawl(site)
    assert (sorted(pages), pages["/big-pike"]["text"]) == (["/", "/big-pike"], "Big pike original")
    assert left_out(fleet) == {"copies": 1}
    assert sorted(crawl(site, also_follow="copies")) == sorted(["/", *routes])


@pytest.mark.parametrize("alias", ["/w.php?title=Alias", "/w.php?title=Pike&from=menu"])
def test_a_canonical_url_that_keeps_an_id_is_believed(serve, crawl, alias):
    page = html("The pike", "<p>text", canonical("/w.php?title=Pike"))
    assert sorted(crawl(serve({"/": links(alias), alias: page, "/w.php?title=Pike": page}))) == [
        "/",
        "/w.php?title=Pike",
    ]


@pytest.mark.parametrize("answer", [404, redirect("/a/pike")])
def test_a_copy_stands_in_for_a_canonical_url_that_cannot_be_had(serve, crawl, answer):
    site = serve({"/": links("/a/pike"), "/a/pike": html("Pike", "<p>text", canonical("/pike")), "/pike": answer})
    assert crawl(site)["/pike"]["text"] == "Pike text"


@pytest.mark.parametrize(
    ("named", "paths"),
    [
        ("/", ["/a", "/b/", "/?p=1", "/index.php?id=2"]),
        ("/blog/", ["/blog/a", "/blog/b"]),
        ("/template.html", ["/a", "/b"]),
        ("/en/about", ["/de/about", "/v1.2/about"]),
        ("/s.php?id=1", ["/s.php?id=2", "/s.php?id=1&blatt=2"]),
        ("/show.php", ["/show.php?id=1", "/show.php?nr=2"]),
        ("/list", ["/list?page=2", "/list/page/3", "/list?seite=4", "/list?blatt=5"]),
    ],
)
def test_a_canonical_url_without_evidence_is_not_believed(serve, crawl, named, paths):
    routes = {
        path: html("List", f"<p>{PROSE} {path}" + links(f"/behind{at}"), canonical(named))
        for at, path in enumerate(paths)
    }
    behind = [f"/behind{at}" for at in range(len(paths))]
    site = serve({"/": links(*paths), **routes, **dict.fromkeys(behind, "behind")})
    assert sorted(crawl(site)) == sorted(["/", *paths, *behind])


@pytest.mark.parametrize(
    "notice",
    [
        html("Page not found", "<p>Sorry."),
        html("a [Wiki]", f'<div class="dokuwiki notFound">{PROSE * 5}</div>', '<meta name="robots" content="noindex">'),
    ],
)
def test_a_page_that_says_it_does_not_exist_is_gone(fleet, serve, crawl, notice):
    lookalike = html("404 Not Found", f"<p>{PROSE * 5}")
    site = serve({"/": links("/a", "/status"), "/a": html("A", PROSE), "/status": lookalike})
    crawl(site)
    site.routes["/a"] = notice
    assert sorted(crawl(site)) == ["/", "/status"]
    assert (fleet.changes(), left_out(fleet)) == ([("gone", site.url + "/a")], {"missing": 1})
    assert "/a" in crawl(site, also_follow="missing")


@pytest.mark.parametrize(
    ("head", "rel"),
    [
        ('<meta name="robots" content="noindex,nofollow">', ""),
        ('<meta name="robots" content="nofollow">', ""),
        ("", "nofollow"),
    ],
)
def test_noindex_and_nofollow_make_no_page_gone(fleet, serve, crawl, head, rel):
    site = serve({"/": links("/hub"), "/hub": links("/a"), "/a": links("/b"), "/b": "old"})
    crawl(site)
    site.routes |= {"/hub": f'{head}<a rel="{rel}" href="/a">link</a>', "/b": "new"}
    assert crawl(site)["/hub"]["noindex"] == ("noindex" in head)
    assert fleet.changes() == [("changed", site.url + "/b")]


def test_no_sitemap_or_redirect_leads_to_a_logout(serve, crawl):
    site = serve({"/": links("/go"), "/go": redirect("/logout"), "/branches/delete": "a page"})
    site.routes["/sitemap.xml"] = Reply(f"{site.url}/user/logout\n{site.url}/branches/delete\n", type="text/plain")
    assert sorted(crawl(site)) == ["/", "/branches/delete"]
    assert not any("logout" in path for path in site.paths())


def test_links_outside_the_folder_are_counted_and_can_be_followed(fleet, serve):
    site = serve({"/docs/": links("/blog"), "/blog": "blog"})
    fleet.crawl(Website, url=site.url + "/docs/")
    assert (left_out(fleet), len(fleet.entities())) == ({"outside": 1}, 1)
    fleet.crawl(Website, url=site.url + "/docs/", also_follow="outside")
    assert (left_out(fleet), len(fleet.entities())) == ({}, 2)


def test_a_view_of_every_article_under_an_unknown_name_is_given_up_and_not_stored(fleet, serve, crawl):
    def answer(hit):
        path = hit.path.partition("?")[0]
        return html(f"Article {path}", f"<p>{PROSE} {path}" + links("/", path + "?zork=1", path + "?blip=on"))

    articles = [f"/a{number}" for number in range(40)]
    site = serve({"/": links(*articles), "/robots.txt": 404, "/sitemap.xml": 404, "*": answer})
    assert sorted(crawl(site)) == sorted(["/", *articles])
    assert sum("?" in path for path in site.paths()) == 12
    assert left_out(fleet) == {"copies": 12, "repeats": 68, "views": 12}
    assert len(crawl(site, also_follow="repeats")) == 121


def test_pages_that_differ_only_in_a_picture_are_all_stored(serve, crawl):
    routes = {f"/?bild={n}": html("Gallery", f'{PROSE}<img src="/img.php?n={n}">') for n in range(20)}
    assert len(crawl(serve({"/": html("Gallery", PROSE + links(*routes)), **routes}))) == 21


def test_a_box_of_counts_for_every_article_is_given_up(serve, crawl):
    routes = {f"/a{n}": html(f"Article {n}", PROSE + links(f"/box.php?wer={n}")) for n in range(50, 90)}
    site = serve({"/": links(*routes), **routes, **{f"/box.php?wer={n + 50}": f"<p>Posts: {n}" for n in range(40)}})
    crawl(site)
    assert sum("box" in path for path in site.paths()) == 6


@pytest.mark.parametrize("title", ["Item {}", "The same title"])
@pytest.mark.parametrize("way", ["list", "chain"])
def test_pages_whose_id_has_an_unknown_name_are_all_stored(serve, crawl, title, way):
    def item(number):
        onward = links(f"/?nr={number + 1}") if way == "chain" and number < 39 else ""
        return html(title.format(number), f"<p>Body of item {number}</p>{onward}")

    routes = {f"/?nr={number}": item(number) for number in range(40)}
    site = serve({"/": html("The same title", links(*routes if way == "list" else ["/?nr=0"])), **routes})
    assert len(crawl(site)) == 41


def test_filters_that_multiply_end_and_one_that_shows_more_is_followed(serve, crawl):
    def listing(hit):
        query = query_of(hit)
        if not hit.path.startswith("/shop"):
            return html(hit.path, PROSE)
        first, page = 100 if query.get("zustand") == "alt" else 0, int(query.pop("page", 1))
        numbers = [n for n in range(first, first + 30) if all(n % int(query.get(name, 1)) == 0 for name in "uvw")]
        rows = "".join(f'<li><a href="/item/{n}">Item {n}</a> ${n}' for n in numbers[page * 10 - 10 : page * 10])
        choices = [{name: value} for name, value in product("uvw", range(2, 9))] + [{"zustand": "alt"}]
        choices += [{"page": page + 1}] * (len(numbers) > page * 10)
        return html("Shop", rows + links(*(f"/shop?{urlencode(query | each)}" for each in choices)))

    site = serve({"/": links("/shop"), "/robots.txt": 404, "/sitemap.xml": 404, "*": listing})
    assert sum(path.startswith("/item/") for path in crawl(site)) == 60
    assert len(site.log) <= 2 * 60 + 40


@pytest.mark.parametrize("form", ["/cal?monat={}-{:02d}", "/calendar/{}/{:02d}/"])
def test_a_calendar_ends_after_its_events(serve, crawl, form):
    def month(number):
        name = ["January", "February", "March", "April", "May", "June"][number % 6]
        onward = links(*(form.format(each // 12, each % 12 + 1) for each in (number - 1, number + 1)))
        event = links("/party") if number == now + 9 else f"<p>No events in {name} {number // 12}"
        return html(f"{name} {number // 12}", event + onward)

    now = 2027 * 12
    routes = {form.format(each // 12, each % 12 + 1): month(each) for each in range(now - 300, now + 300)}
    site = serve({"/": links(form.format(2027, 1)), "/party": "party", **routes})
    assert "/party" in crawl(site)
    assert len(site.log) < 70


def test_a_listing_is_followed_to_its_end_but_not_for_ever(serve, crawl):
    def listing(hit):
        page = int(query_of(hit).get("page", 1))
        rows = f'<a href="/item/{page}">Item {page}</a>' if page <= 30 else "<p>Nothing here"
        return html(f"Page {page}", rows + links(f"/?page={page + 1}")) if "item" not in hit.path else "item"

    site = serve({"/robots.txt": 404, "/sitemap.xml": 404, "*": listing})
    assert sum(path.startswith("/item/") for path in crawl(site)) == 30
    assert len(site.log) < 160


def damaged(site, form):
    whole = "<urlset>" + "".join(f"<url><loc>{site.url}/{name}</loc></url>" for name in "ab") + "</urlset>"
    body = {
        "whole": whole,
        "cut": whole[:-25],
        "stray tag": whole.replace("/b<", "/b<<"),
        "control": whole.replace("</url>", "<title>a\x0bb</title></url>"),
        "gzip tail": gzip.compress(whole.encode()) + b"<!-- cached -->",
        "two gzips": gzip.compress(whole[:30].encode()) + gzip.compress(whole[30:].encode()),
    }[form]
    return Reply(body, type="application/xml")


@pytest.mark.parametrize("form", ["control", "gzip tail", "two gzips"])
def test_a_sitemap_with_a_harmless_flaw_is_read_whole(serve, crawl, form):
    site = serve({"/": "home", "/a": "a", "/b": "b"})
    site.routes["/sitemap.xml"] = damaged(site, form)
    assert sorted(crawl(site)) == ["/", "/a", "/b"]


@pytest.mark.parametrize("form", ["cut", "stray tag"])
def test_a_sitemap_that_breaks_off_is_read_so_far_and_makes_nothing_gone(fleet, serve, crawl, form):
    site = serve({"/": "home", "/a": "a", "/b": "b"})
    site.routes["/sitemap.xml"] = damaged(site, "whole")
    crawl(site)
    site.routes |= {"/sitemap.xml": damaged(site, form), "/a": "edited"}
    assert sorted(crawl(site, "incomplete")) == ["/", "/a", "/b"]
    assert fleet.changes() == [("changed", site.url + "/a")]
    assert "only as far as its damage" in fleet.errors()["/sitemap.xml"][1]


def test_xhtml_is_read_as_a_browser_reads_it(serve, crawl):
    body = '<?xml version="1.0"?><html><head><title/><script src="a.js"/><script>/*<![CDATA[*/ a<b/>c /*]]>*/</script>'
    body += '</head><body><p>One<br/><textarea a="x"/><![CDATA[a < b]]> <a href="/next">next</a></p></body></html>'
    pages = crawl(serve({"/": Reply(body, type="application/xhtml+xml"), "/next": "next"}))
    assert (sorted(pages), pages["/"]["text"]) == (["/", "/next"], "One a < b next")
    assert "a < b" in pages["/"]["content"].replace("\\", "")


def test_a_refresh_header_is_followed_and_a_stub_that_names_its_target_is_not_stored(serve, crawl):
    stub = Reply(canonical("/new"), headers={"Refresh": "0; url=/new"})
    site = serve({"/": Reply("wait", headers={"Refresh": "5;URL=/old"}), "/old": stub, "/new": "new"})
    assert sorted(crawl(site)) == ["/", "/new"]


class Member(Website):
    delay, concurrency = 0, 1

    def login(self, session):
        session.post("/session", form={"password": session.password})


@pytest.mark.parametrize("guests_get", [404, "A teaser"])
def test_a_lost_login_is_noticed_without_a_check(fleet, serve, guests_get):
    sessions = []

    def answer(hit):
        if hit.method == "POST":
            sessions.append(f"s={len(sessions)}")
            return Reply(headers={"Set-Cookie": sessions[-1]})
        if hit.path == "/2" and len(sessions) == 1:
            sessions.append("expired")
        if hit.headers.get("cookie") != sessions[-1]:
            return links("/1") if hit.path == "/" else guests_get
        return "The whole text" + links("/logout", "/1", "/2", "/3", "/plain")

    site = serve({"/robots.txt": 404, "/sitemap.xml": 404, "/plain": "A page without a menu", "*": answer})
    fleet.credentials = Credentials("ann", "secret")
    assert fleet.crawl(Member, url=site.url).result.verdict == "complete"
    assert sorted(page["text"][:14] for page in fleet.entities()) == ["A page without", *["The whole text"] * 4]
    assert (len(site.hits("/session")), site.hits("/logout")) == (2, [])


@pytest.mark.parametrize("index", ["index.html", "index.php", "Default.aspx"])
def test_a_folder_and_its_index_file_are_one_page_if_they_are_alike(fleet, serve, crawl, index):
    home = html("Home", links("/a", "/guide/") + '<p>See <a href="#top">the top</a>')
    guide = html("Guide", links(index))
    routes = {"/": home, f"/{index}": home, "/guide/": guide, f"/guide/{index}": guide}
    site = serve({**routes, "/a": html("A", links(f"/{index}"))})
    assert sorted(crawl(site)) == ["/", "/a", f"/guide/{index}"]
    assert left_out(fleet) == {"copies": 2}
    assert sorted(crawl(site, also_follow="copies")) == sorted(["/a", *routes])


def test_an_index_file_that_differs_from_its_folder_is_a_page_of_its_own(serve, crawl):
    site = serve({"/": html("Welcome", links("/index.php")), "/index.php": html("Forum", links("/"))})
    assert {url: page["title"] for url, page in crawl(site).items()} == {"/": "Welcome", "/index.php": "Forum"}
    site.routes["/index.php"] = site.routes["/"]
    assert sorted(crawl(site)) == ["/"]


def test_an_index_file_that_is_the_only_url_of_its_page_costs_no_other_request(serve, crawl):
    site = serve({"/": links("/guide/index.html"), "/guide/index.html": html("Guide", links("index.html"))})
    assert sorted(crawl(site)) == ["/", "/guide/index.html"]
    assert not site.hits("/guide/")


def test_content_in_may_be_an_xpath(serve, crawl):
    site = serve({"/": html("Home", "<div>One <div>two</div></div><p>Not this</p><div>Three</div>")})
    assert crawl(site, content_in="//div")["/"]["content"] == "One\n\ntwo\n\nThree"
