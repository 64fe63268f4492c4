import gzip
from itertools import count

import pytest

from tests.site import Reply, links, redirect
from trotline import Entity, Page, field
from trotline.sites import Website


@pytest.fixture
def crawl(fleet):
    """Crawls a site, checks the verdict, and gives the paths of the stored pages."""

    def crawl(site, start="/", verdict="complete", **settings):
        assert fleet.crawl(Website, url=site.url + start, **settings).result.verdict == verdict
        return sorted(page["url"].removeprefix(site.url) for page in fleet.entities())

    return crawl


def urlset(site, *paths):
    entries = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in paths)
    return Reply(f"<urlset>{entries}</urlset>", type="application/xml")


def test_a_page_is_stored_with_its_title_text_and_links(fleet, serve, crawl):
    other = serve()
    html = '<meta charset="windows-1251"><title> Привет </title><svg><title></title></svg><p>one<p>two</p>'
    site = serve({"/": Reply((html + links("/?utm_source=x", other.url)).encode("cp1251"))})
    crawl(site)
    assert fleet.entities("page") == [
        {
            "url": site.url + "/",
            "title": "Привет",
            "content": f"one\n\ntwo\n\n[link]({site.url}/)[link]({other.url}/)",
            **dict.fromkeys(["description", "language", "published", "modified", "file"]),
            "text": "one two linklink",
            "links": [site.url + "/", other.url + "/"],
            "noindex": False,
        }
    ]
    assert (other.paths(), fleet.errors()) == ([], {})


@pytest.mark.parametrize("start", ["/docs/", "/docs/index.html", "/docs/?from=a/b"])
def test_the_crawl_stays_under_the_start_urls_folder(serve, crawl, start):
    site = serve({start: links("a", "sub/b", "../", "/docs-old/c", "/blog"), "/docs/a": "a", "/docs/sub/b": "b"})
    assert crawl(site, start) == sorted([start, "/docs/a", "/docs/sub/b"])
    assert not {"/", "/docs-old/c", "/blog"} & set(site.paths())


@pytest.mark.parametrize(
    ("start", "home", "inside"),
    [
        ("/docs", "/docs/", ["/docs/a"]),
        ("/docs?v=2", "/docs/?v=2", ["/docs/a"]),
        ("/latest/", "/docs/index.html", ["/docs/a"]),
        ("/", "/docs/", ["/blog", "/docs/a"]),
    ],
)
def test_a_start_url_that_redirects_takes_its_folder_along(serve, crawl, start, home, inside):
    site = serve({start: redirect(home), home: links("/docs/a", "/blog"), "/docs/a": "a", "/blog": "b"})
    assert crawl(site, start) == sorted([home, *inside])


def test_a_start_url_that_redirects_to_a_stranger_fails_and_says_why(fleet, serve, crawl):
    other = serve({"/": "other"})
    assert crawl(serve({"/": redirect(other.url)}), verdict="incomplete") == []
    assert "not in `url` or `hosts`" in fleet.errors()["/"][1]


def asked_for(results):
    return [request.url for each in results if not isinstance(each, Entity) for request in each.to]


def test_the_crawl_goes_on_where_the_start_redirects_to_www_and_https():
    page = Page("https://www.site.example/docs/", links("a", "/b").encode())
    assert asked_for(Website().enter(page, "http://site.example/docs/"))[-1] == "https://www.site.example/docs/a"


@pytest.mark.parametrize("home", ["http://site.example/", "https://www.site.example/"])
def test_a_site_is_one_site_with_and_without_www_and_https(home):
    twins = [f"{scheme}://{www}site.example/a" for scheme in ("http", "https") for www in ("", "www.")]
    page = Page(home, links(*twins).encode())
    robots = Page(home + "robots.txt", "".join(f"Sitemap: {url}\n" for url in twins).encode())
    index = Page(home + "map", f"<sitemapindex><sitemap><loc>{twins[1]}</loc></sitemap></sitemapindex>".encode())
    spider = Website()
    for step, found in ((spider.visit, page), (spider.robots_txt, robots), (spider.sitemap, index)):
        assert set(asked_for(step(found, home, "/"))) == {home + "a"}


def test_each_start_url_has_its_own_folder_and_hosts_adds_whole_sites(fleet, serve):
    wiki = serve({"/w": "w"})
    site = serve({"/a/": links("1", "/c/", wiki.url + "/w"), "/b/": links("2"), "*": "page"})
    fleet.crawl(Website, url=[site.url + "/a/", site.url + "/b/"], hosts=[wiki.host])
    expected = {wiki.url + "/w", *(site.url + path for path in ("/a/", "/a/1", "/b/", "/b/2"))}
    assert {page["url"] for page in fleet.entities()} == expected


def test_broken_links_cost_nothing_and_base_is_honoured(serve, crawl):
    odd = links("http://[URL='x'][IMG]", "http://", "javascript:x", "mailto:a@b", " c\n", "./", "./x/b?&amp;p=2")
    site = serve({"/": links("/a/b"), "/a/b": '<base href="/"><a href>' + odd, "/c": links("./c"), "/x/b?p=2": "b"})
    assert crawl(site) == ["/", "/a/b", "/c", "/x/b?p=2"]


@pytest.mark.parametrize("form", ["?sid={:032x}", "?PHPSESSID={}", ";jsessionid={}"])
def test_a_fresh_session_id_in_every_link_is_one_page_fetched_once(serve, crawl, form):
    ids = count()
    site = serve({"*": lambda hit: links("/" + form.format(next(ids)), "/a" + form.format(next(ids)))})
    assert crawl(site, max_pages=20) == ["/", "/a"]
    assert sorted(path.partition("?")[0] for path in site.paths()) == ["/", "/a", "/robots.txt", "/sitemap.xml"]


def test_redirects_give_one_page_and_a_loop_fails_alone(fleet, serve, crawl):
    routes = {"/d/1": redirect("/d/a"), "/d/2": redirect("/d/a", 301), "/d/loop": redirect("/d/loop")}
    site = serve({"/d/": links("1", "2", "loop", "out"), "/d/out": redirect("/x"), "/x": "x", "/d/a": "a", **routes})
    assert crawl(site, "/d/", "incomplete") == ["/d/", "/d/a"]
    assert {path: outcome for path, (outcome, _) in fleet.errors().items()} == {"/d/loop": "failed"}


@pytest.mark.parametrize(("location", "path"), [("/\xc3\xa9", "/%C3%A9"), ("/\xe9", "/%E9")])
def test_raw_bytes_in_a_redirect_are_escaped_once(serve, crawl, location, path):
    assert crawl(serve({"/": links("/go"), "/go": redirect(location), path: "here"})) == ["/", path]


def test_frames_and_a_refresh_are_followed(serve, crawl):
    routes = {
        "/": "<meta http-equiv=Refresh content=\"0; URL='frames'\">",
        "/frames": '<frameset><frame src="menu"></frameset>',
        "/menu": '<iframe src="inner"></iframe>',
        "/inner": "inner",
    }
    assert crawl(serve(routes)) == sorted(routes)


@pytest.mark.parametrize(
    ("markup", "header", "noindex", "followed"),
    [
        ('<meta name="ROBOTS" content="NoIndex, follow">', None, True, True),
        ('<meta name="robots" content="nofollow">', None, False, False),
        ('<meta name="robots" content="noindex,nofollow">', None, True, True),
        ('<meta name="trotline" content="none">', None, True, False),
        ('<meta name="googlebot" content="none">', None, False, True),
        ('<meta name="robots" content="max-image-preview: none">', None, False, True),
        ("", "noindex", True, True),
        ("", ["max-snippet: 5", "nofollow"], False, False),
        ("", "googlebot: noindex, nofollow", False, True),
        ("", ["googlebot: nofollow", "Trotline: noindex"], True, True),
    ],
)
def test_noindex_and_nofollow_count_where_they_are_meant_for_us(fleet, serve, crawl, markup, header, noindex, followed):
    site = serve({"/": Reply(markup + links("/a"), headers={"X-Robots-Tag": header}), "/a": "a"})
    assert crawl(site) == ["/", "/a"][: 1 + followed]
    assert fleet.entities()[0]["noindex"] is noindex


def test_a_nofollow_link_is_listed_but_not_followed(fleet, serve, crawl):
    site = serve({"/": '<a rel="ugc NoFollow" href="/a">a</a>' + links("/b"), "*": "page"})
    assert crawl(site) == ["/", "/b"]
    assert site.url + "/a" in fleet.entities()[0]["links"]


def test_sitemaps_lead_to_pages_that_nothing_links_to(serve, crawl):
    site = serve(dict.fromkeys(("/d/", "/d/1", "/d/2", "/d/3", "/d/4", "/d/5", "/out"), "page"))
    names = ("index.xml", "twice.xml.gz", "plain.xml.gz", "list.txt")
    index = "".join(f"<sitemap><loc> {site.url}/{name} </loc></sitemap>" for name in names)
    twice = gzip.compress(gzip.compress(urlset(site, "/d/1").body.encode()))
    site.routes |= {
        "/robots.txt": Reply(f"\ufeffSITEMAP: {site.url}/index.xml # all\r\n", type="text/plain"),
        "/index.xml": Reply(f'\n<?xml version="1.0"?><sitemapindex>{index}</sitemapindex>', type="text/xml"),
        "/twice.xml.gz": Reply(twice, headers={"Content-Encoding": "gzip"}, type="application/gzip"),
        "/plain.xml.gz": urlset(site, "/d/2", "/d/", "/out"),
        "/list.txt": Reply(f"{site.url}/d/3\n", type="text/plain"),
        "/sitemap.xml": urlset(site, "/d/4"),
        "/d/sitemap.xml": urlset(site, "/d/5", "/d/4"),
    }
    assert crawl(site, "/d/") == ["/d/", "/d/1", "/d/2", "/d/3", "/d/4", "/d/5"]
    assert sorted(site.paths()) == sorted(site.routes.keys() - {"/out"})


@pytest.mark.parametrize("answer", [404, 403, 500, "<html>Welcome", redirect("/")])
def test_a_guessed_sitemap_that_is_not_there_fails_nothing(fleet, serve, crawl, answer):
    assert crawl(serve({"/": "home", "/sitemap.xml": answer})) == ["/"]
    assert fleet.errors() == {}


def test_a_sitemap_that_breaks_off_is_reported(fleet, serve, crawl):
    crawl(serve({"/": "home", "/sitemap.xml": "<urlset><url><loc>/a"}), verdict="incomplete")
    assert fleet.errors()["/sitemap.xml"][0] == "unparsed"


@pytest.mark.parametrize("type", [b"application/zip", b"application/octet-stream"])
def test_a_large_binary_is_not_downloaded(fleet, serve, crawl, type):
    sent = []

    def gigabyte(hit):
        hit.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n" % (type, 2**30))
        for _ in range(1024):
            hit.connection.sendall(bytes(2**20))
            sent.append(1)

    site = serve({"/": links("/download", "/untyped"), "/download": gigabyte, "/untyped": Reply("<p>a", type=None)})
    assert crawl(site) == ["/", "/untyped"]
    assert len(sent) < 32  # what the sockets' buffers take
    assert fleet.errors() == {}


def test_max_pages_is_not_spent_on_looking_for_sitemaps(serve, crawl):
    site = serve({"/": links(*"abcdef"), "/robots.txt": 404, "*": "page"})
    assert len(crawl(site, verdict="limited", max_pages=3)) == 3


@pytest.mark.parametrize(("depth", "stored"), [(0, ["/"]), (1, ["/", "/1"]), (2, ["/", "/1", "/2"])])
def test_max_depth_counts_links_even_where_a_sitemap_lists_every_page(serve, crawl, depth, stored):
    site = serve({"/": links("/1"), "/1": links("/2"), "/2": links("/3"), "/3": "end"})
    site.routes["/sitemap.xml"] = urlset(site, "/1", "/2", "/3")
    assert crawl(site, verdict="limited", max_depth=depth) == stored


def test_a_site_within_max_depth_is_complete(serve, crawl):
    assert crawl(serve({"/": "alone"}), max_depth=0) == ["/"]


@pytest.mark.parametrize("place", ["/sitemap.xml", "/named.xml"])
@pytest.mark.parametrize(("depth", "verdict"), [(0, "limited"), (1, "limited"), (50, "complete")])
def test_max_depth_never_makes_a_sitemaps_page_gone(fleet, serve, crawl, place, depth, verdict):
    site = serve({"/": "home", "/alone": "alone"})
    site.routes[place] = urlset(site, "/alone")
    if place == "/named.xml":
        site.routes["/robots.txt"] = Reply(f"Sitemap: {site.url}{place}", type="text/plain")
    crawl(site)
    assert crawl(site, verdict=verdict, max_depth=depth) == ["/", "/alone"]
    assert fleet.changes() == []


def test_a_subclass_can_record_entities_of_its_own(fleet, serve):
    class Heading(Entity):
        text: str = field(key=True)

    class Headings(Website):
        def record(self, page, links):
            yield Heading(text=page.text("h1"))

    fleet.crawl(Headings, url=serve({"/": "<h1>A</h1>" + links("/b"), "/b": "<h1>B"}).url)
    assert fleet.entities() == [{"text": "A"}, {"text": "B"}]
