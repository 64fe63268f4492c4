import sys
import time
from concurrent.futures import ThreadPoolExecutor
from io import StringIO
from pathlib import Path

import pytest

import trotline
from tests.cli.conftest import cli  # noqa: F401
from tests.site import Reply, links, redirect
from tests.spiders import Walker
from trotline import NotFetched, Request, TrotlineError, fetch
from trotline.reader import open_store


def test_it_gives_the_page_as_the_site_sent_it_and_stores_no_spider(serve):
    body = '<h1>Hi</h1><a href="b?sid=0123456789abcdef0123">b</a>'
    site = serve({"/": redirect("/a"), "/a": Reply(body, headers={"Set-Cookie": "sid=0123456789abcdef0123"})})
    page = fetch(site.url, delay=0)
    assert (page.url, page.status, page.text("h1"), page.body) == (site.url + "/a", 200, "Hi", body.encode())
    assert (open_store().spiders(), Path("trotline-data/archive").exists()) == ([], False)


def test_a_request_and_any_kind_of_answer_are_taken(serve):
    login = "<form method=post><input name=user><input type=password name=password></form>"
    site = serve({"/api": lambda hit: Reply(hit.body, type="application/json"), "/login": login})
    assert fetch(Request(site.url + "/api", json={"q": 1}), delay=0, headers={"X-Key": "k"}).json() == {"q": 1}
    assert site.log[-1].headers["x-key"] == "k"
    assert fetch(site.url + "/login", delay=0).attr("name", of="input") == "user"


def test_calls_keep_the_delay_and_share_robots_txt_even_from_several_threads(serve):
    site = serve({"/robots.txt": Reply("User-agent: *\nCrawl-delay: 0.2", type="text/plain"), "*": "page"})
    fetch(site.url, delay=0.2)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: fetch(f"{site.url}/{n}", delay=0).text(), range(3))) == ["page"] * 3
    assert (len(site.log), min(site.gaps()) > 0.19) == (5, True)


def test_it_keeps_the_delay_of_a_crawl_beside_it(serve):
    site = serve({"/": links("/1", "/2", "/3"), "/robots.txt": 404, "*": "page"})
    with ThreadPoolExecutor() as pool:
        crawling = pool.submit(trotline.crawl, Walker, url=site.url, delay=0.25, quiet=True)
        while not (site.log or crawling.done()):
            time.sleep(0.01)
        for _ in range(2):
            fetch(site.url + "/other", delay=0)
        assert crawling.result().counts == {"seen": 4}
    assert min(site.gaps()) > 0.24


def test_robots_txt_is_obeyed(serve):
    site = serve(
        {"/robots.txt": Reply("User-agent: *\nDisallow: /a", type="text/plain"), "/b": redirect("/a"), "/a": "a"}
    )
    for path in ("/a", "/b"):
        with pytest.raises(NotFetched, match=r"robots\.txt forbids it"):
            fetch(site.url + path, delay=0)
    assert not site.hits("/a")
    assert fetch(site.url + "/a", delay=0, robots=False).text() == "a"


def test_a_passing_failure_is_tried_again_and_a_lasting_one_is_raised(serve):
    site = serve({"/": [500, "ok"], "/broken": 500, "/loop": redirect("/loop"), "/no": Reply("Members only", 403)})
    assert fetch(site.url, delay=0, retry_after=0).text() == "ok"
    for path, cause in {"/broken": "HTTP 500", "/gone": "HTTP 404", "/loop": "loop", "/no": "HTTP 403"}.items():
        with pytest.raises(NotFetched, match=f"{path} cannot be had: .*{cause}") as caught:
            fetch(site.url + path, delay=0, retry_after=0, retries=1)
    assert (len(site.hits("/broken")), caught.value.page.text()) == (2, "Members only")


def test_a_wait_that_the_site_asks_for_binds_later_calls(serve):
    site = serve({"/": Reply(status=429, headers={"Retry-After": 3600})})
    for _ in range(2):
        with pytest.raises(NotFetched, match=r"429.*the site asked for this wait"):
            fetch(site.url, delay=0)
    assert len(site.hits("/")) == 1


def test_a_host_that_is_down_is_given_up_and_asked_again_by_the_next_call(serve):
    site = serve({"/robots.txt": [503, 404], "/": "up"})
    with pytest.raises(NotFetched, match="it is down"):
        fetch(site.url, delay=0, retries=0)
    assert fetch(site.url, delay=0, retries=0).text() == "up"


def test_a_redirect_reaches_a_private_address_only_if_it_is_named_and_gets_no_credentials(serve):
    other = serve({"/": "inside"})
    site = serve({"/": redirect(other.url + "/")})
    with pytest.raises(NotFetched, match="its address is private"):
        fetch(site.url, delay=0)
    assert not other.log
    assert fetch(site.url, delay=0, hosts=other.host, headers={"Authorization": "Bearer x"}).text() == "inside"
    assert "authorization" not in other.log[-1].headers


def test_an_error_shows_no_password_and_no_key(serve):
    with pytest.raises(NotFetched) as caught:
        fetch(f"http://me:hunter2@{serve().host}/?api_key=0123456789abcdef0123456789abcdef", delay=0)
    assert "hunter2" not in str(caught.value)
    assert "0123456789abcdef" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "settings", "message"),
    [
        ("example.invalid", {}, "is not a whole URL"),
        (None, {}, "takes one URL as text"),
        ("http://127.0.0.1:9/", {"params": {}}, "fetch has no setting `params`"),
        ("http://127.0.0.1:9/", {"delay": "soon"}, "`delay` must be seconds"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_made(url, settings, message):
    with pytest.raises(TrotlineError, match=message):
        fetch(url, **settings)
    assert not list(Path().iterdir())


def test_a_step_cannot_fetch(serve):
    class Nested(trotline.Spider):
        def parse(self, page):
            fetch(page.url)

    run = trotline.crawl(Nested, url=serve({"/": "a"}).url, delay=0, check=False)
    assert "a step cannot call trotline.fetch()" in run.errors[0]["cause"]


def test_the_shell_has_the_page_and_fetches_the_next(cli, serve, monkeypatch):  # noqa: F811
    site = serve({"/": "<h1>One</h1>", "/b": "<h1>Two</h1>"})
    monkeypatch.setattr(sys, "stdin", StringIO("print(page.text('h1'))\nfetch('b', delay=0)\nprint(page.text('h1'))\n"))
    result = cli("shell", site.url, "--ignore-robots")
    assert (result.code, "One" in result.out, "Two" in result.out, site.url in result.err) == (0, True, True, True)


def test_the_shell_takes_a_saved_file(cli):  # noqa: F811
    Path("a.html").write_bytes('<h1>Café\x1b</h1><a href="b">b</a>'.encode("utf-16"))
    assert cli("shell", "a.html", "-c", "page.text('h1')").out == "Café\\x1b\n"
    assert cli("shell", "a.html", "--url", "https://a.example/", "-c", "page.links()", "--json").json() == [
        "https://a.example/b"
    ]
    assert "NameError" in cli("shell", "a.html", "-c", "response").err
    assert "cannot be read as a file" in cli("shell", "b.html").err
