"""`assets`: archiving what a browser needs to show each page."""

import pytest

from tests.pdfs import pdf, served
from tests.site import PNG, Reply, links, redirect, with_etags
from tests.spiders import Walker
from trotline import Entity, Image, Page, Spider, field
from trotline.authoring import assets
from trotline.engine.operations.forgetting import forget
from trotline.engine.operations.pruning import prune
from trotline.exports.mirror.stored import Holdings
from trotline.sites import Website

IMAGE = Reply(PNG, type="image/png")


def css(text):
    return Reply(text, type="text/css")


def script(text):
    return Reply(text, type="text/javascript")


def held(fleet):
    return sorted("/" + each.url.split("/", 3)[3] for each in Holdings(fleet.reader, "test").files.values())


@pytest.mark.parametrize(
    ("html", "found"),
    [
        ('<link rel="alternate STYLESHEET" href=a><link rel=next href=b><link rel="shortcut icon" href=c>', "a c"),
        ("<link rel=preload as=font href=a><link rel=preload as=fetch href=b><link rel=modulepreload href=c>", "a c"),
        ('<img src=a srcset="b 1x,w_3,h_4/c 2x, d,  e 100w" data-src=f>', "a f b w_3,h_4/c d e"),
        ("<picture><source srcset=a></picture><video poster=b src=film><source src=film></video>", "a b"),
        ("<img src=/cron width=1 height=1><img src=a width=1 height=40><noscript><img src=b></noscript>", "a b"),
        ("<p style='background:URL(&quot;a&quot;)'><style>p>b{background:url(b?x&y)}</style>", "b?x&y a"),
        ('<svg><use xlink:href="a#i"/><image href="b"/></svg>', "a#i b"),
        ('<script type=module>import x from"./a.js";import "lit"</script><script src=b></script>', "./a.js b"),
        (
            '<script type=importmap>{"imports": {"a": "/a", "b/": "/b/"}}</script><script type=importmap>[</script>',
            "/a",
        ),
    ],
)
def test_the_assets_of_a_page(html, found):
    assert [url for _, url in assets.in_page(Page("http://x/", html.encode())) if url] == found.split()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("@import 'a';@import url(b) print;@IMPORT\"c\";", [("style", "a"), ("style", "b"), ("style", "c")]),
        ("/* url(no) */ a{content:'url(no) /*';b:url( 'a(1).png' )}", [("media", "a(1).png")]),
        (r"a{b:url(a\ b\28 1\).png)}", [("media", "a b(1).png")]),
        ("a{b:image-set('a' 1x, url(b) 2x)} @font-face{src:url(c) format('woff')}", [("media", it) for it in "abc"]),
    ],
)
def test_the_assets_of_a_style_sheet(text, found):
    assert list(assets.in_style(text)) == found


def themed():
    return {
        "/": '<link rel=stylesheet href="/theme"><script type=module src=/js/app.js></script>' + links("/a"),
        "/a": '<link rel=stylesheet href="/theme"><img src=/photo.png><img src="data:image/png;base64,AA">',
        "/theme": redirect("/css/main.css"),
        "/css/main.css": css("@import 'more.css'; a{b:url(back.png);c:url(#gradient)}"),
        "/css/more.css": css("@import '/theme'; @font-face{src:url(../font.woff2?#iefix)}"),
        "/js/app.js": script("import{a}from'./lib.js';import('./app.js')"),
        "/js/lib.js": script("export const a = 1"),
        "/font.woff2?": Reply(b"wOF2", type="font/woff2"),
        "/css/back.png": IMAGE,
        "/photo.png": IMAGE,
    }


ALL = ["/css/back.png", "/css/more.css", "/font.woff2", "/js/app.js", "/js/lib.js", "/photo.png", "/theme"]


@pytest.mark.parametrize("spider", [Website, Walker])
def test_each_asset_is_fetched_once_and_is_no_entity(fleet, serve, spider):
    site = serve(themed())
    fleet.crawl(spider, url=site.url + "/")
    assert held(fleet) == []
    site.log.clear()
    run = fleet.crawl(spider, url=site.url + "/", assets=True)
    assert (run.result.verdict, held(fleet), fleet.changes()) == ("complete", ALL, [])
    assert len(site.paths()) == len(set(site.paths()))


def test_a_recrawl_asks_only_about_styles_and_scripts_and_follows_their_changes(fleet, serve):
    site = serve(with_etags(routes := themed()))
    for _ in range(3):
        site.log.clear()
        fleet.crawl(Website, url=site.url, assets=True)
    assert held(fleet) == ALL
    assert not {"/photo.png", "/css/back.png", "/font.woff2?"} & set(site.paths())
    assert "if-none-match" in site.hits("/css/more.css")[0].headers
    routes |= {"/css/more.css": css("a{b:url(new.png)}"), "/css/new.png": IMAGE, "/a": "No picture"}
    fleet.crawl(Website, url=site.url, assets=True)
    assert held(fleet) == sorted({*ALL, "/css/new.png"} - {"/photo.png", "/font.woff2"})


def test_limits_count_pages_and_a_limited_run_costs_no_asset(fleet, serve):
    site = serve(themed())
    assert fleet.crawl(Website, url=site.url, assets=True, max_pages=2, max_depth=1).result.verdict == "complete"
    assert held(fleet) == ALL
    run = fleet.crawl(Website, url=site.url, assets=True, max_depth=0)
    fleet.clock.sleep(100)
    prune(fleet.data, run, 1, fleet.clock)
    assert held(fleet) == ALL


def test_missing_assets_neither_fail_a_run_nor_hold_back_a_removal(fleet, serve):
    (down := serve()).close()
    images = "".join(f"<img src={url}>" for url in ("/404", "/500", "/403", "/soft", down.url + "/a.png"))
    site = serve({"/": images + links("/a"), "/a": "a", "/500": 500, "/403": 403, "/soft": "<html>Not found"})
    fleet.crawl(Website, url=site.url, assets=True, hosts=[down.host])
    site.routes["/"] = images
    assert fleet.crawl(Website, url=site.url, assets=True, hosts=[down.host]).result.verdict == "complete"
    assert ("gone", site.url + "/a") in fleet.changes()
    assert ([outcome for outcome, _ in fleet.errors().values()], held(fleet)) == (["missing"] * 5, [])


def test_another_host_is_asked_politely_and_only_if_its_address_is_allowed(fleet, serve):
    cdn = serve({"/robots.txt": Reply("User-agent: *\nDisallow: /no", type="text/plain"), "*": IMAGE})
    site = serve({"/": "".join(f"<img src={cdn.url}/{name}.png>" for name in ("a", "b", "no"))})
    assert fleet.crawl(Website, url=site.url, assets=True).result.verdict == "complete"
    assert (cdn.log, "private" in fleet.errors()["/a.png"][1]) == ([], True)
    fleet.crawl(Website, url=site.url, assets=True, hosts=[cdn.host], headers={"Authorization": "secret"})
    assert (cdn.paths(), min(cdn.gaps()) >= 1) == (["/robots.txt", "/a.png", "/b.png"], True)
    assert not any("authorization" in hit.headers for hit in cdn.log)


def test_an_image_that_acts_or_is_denied_is_not_requested(fleet, serve):
    urls = ("/ucp.php?mode=logout", "/t/7/unsubscribe", "/ads/a.png", "/icons/logout.png")
    site = serve({"/": "".join(f'<img src="{url}">' for url in urls), "/icons/logout.png": IMAGE})
    fleet.crawl(Website, url=site.url, assets=True, deny="/ads/", allow="/docs/")
    assert set(site.paths()) & set(urls) == {"/icons/logout.png"}


def test_a_style_sheet_that_answers_every_path_comes_to_an_end(fleet, serve):
    site = serve({"/": "<link rel=stylesheet href=s.php/>", "/sitemap.xml": 404, "*": css("@import 'more/a.css';")})
    assert fleet.crawl(Website, url=site.url, assets=True).result.verdict == "complete"
    assert len(held(fleet)) == 4


def test_a_forgotten_picture_does_not_live_on_as_an_asset(fleet, serve):
    class Member(Entity):
        id: int = field(key=True)
        photo: Image

    class Club(Spider):
        assets = True

        def parse(self, page):
            yield Member(id=1, photo=page.attr("src", of="img"))

    site = serve({"/": "<img src=/her.png>", "/her.png": IMAGE})
    forget(fleet.data, fleet.crawl(Club, url=site.url), "member", ["1"], fleet.clock, person=False)
    assert list(fleet.data.files("test").items()) == []
    fleet.crawl(Club, url=site.url)
    assert list(fleet.data.files("test").items()) == []


def test_a_stack_stores_assets_and_reads_pdfs(stack, serve):
    site = serve(themed() | {"/r.pdf": served(pdf("Report"))})
    site.routes["/"] += links("/r.pdf")
    settings = f"    url = {site.url!r}\n    assets = True\n    delay = 0\n    every = '1d'\n"
    stack.deploy("test", url=site.url)
    (stack.folder / "test.py").write_text(f"from trotline.sites import Website\n\nclass It(Website):\n{settings}")
    stack.settle()
    assert (stack.reader.status()["state"], held(stack)) == ("complete", sorted([*ALL, "/r.pdf"]))
    assert [page["content"] for page in stack.reader.entities() if page["file"]] == ["Report"]
