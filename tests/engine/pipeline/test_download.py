import gzip
import ssl
import time
from base64 import b64encode

import pytest
import trustme

from tests.site import PNG, Reply, links, redirect
from tests.spiders import Walker, seen
from trotline import Request, __version__, follow
from trotline.engine.http.addresses import is_public


def drip(opening):
    def answer(hit):
        hit.connection.sendall(opening)
        for _ in range(400):
            hit.connection.sendall(b"x")
            time.sleep(0.05)

    return answer


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_dripping_answer_is_cut_at_the_deadline(fleet, serve, opening):
    fleet.crawl(Walker, url=serve({"/": links("/a"), "/a": drip(opening)}).url, timeout=2, retries=0)
    assert (seen(fleet), fleet.errors()) == (["/"], {"/a": ("failed", "no whole answer within 2 s")})


@pytest.mark.parametrize(
    "raw",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n<p>half",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7\r\n<p>half\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 7\r\n\r\n<p>half",
        b"not HTTP at all",
    ],
)
def test_a_broken_answer_is_tried_again_and_never_parsed(fleet, serve, raw):
    site = serve({"/": [lambda hit: hit.connection.sendall(raw), "<p>whole"]})
    fleet.crawl(Walker, url=site.url)
    assert (fleet.entities()[0]["text"], len(fleet.dead)) == ("whole", 1)


def test_the_size_cap_holds_after_decompression(fleet, serve):
    def packed(size):
        return Reply(gzip.compress(b"<p>ok</p>".ljust(size)), headers={"Content-Encoding": "gzip"})

    site = serve({"/": links("/fits", "/bomb"), "/fits": packed(1_000_000), "/bomb": packed(50_000_000)})
    fleet.crawl(Walker, url=site.url, max_size=1_000_000)
    assert seen(fleet) == ["/", "/fits"]
    assert fleet.errors() == {"/bomb": ("failed", "larger than max_size (1,000,000 bytes)")}


def test_two_ways_to_one_page_fetch_it_once_and_a_loop_is_one_failure(fleet, serve):
    routes = {"/a": redirect("/page"), "/b": redirect("/page", 301), "/page": "ok"}
    site = serve({"/": links("/a", "/b", "/page", "/x"), "/x": redirect("/y"), "/y": redirect("/x"), **routes})
    fleet.crawl(Walker, url=site.url)
    assert (seen(fleet), list(fleet.errors())) == (["/", "/page"], ["/x"])
    assert len(site.hits("/page")) == 1


@pytest.mark.parametrize(
    ("raw", "path"), [("/café".encode(), "/caf%C3%A9"), (b"/caf\xe9", "/caf%E9"), (b"/a%20b", "/a%20b")]
)
def test_the_bytes_of_a_location_are_escaped_once(fleet, serve, raw, path):
    fleet.crawl(Walker, url=serve({"/": redirect(raw.decode("latin-1")), path: "ok"}).url)
    assert seen(fleet) == [path]


@pytest.mark.parametrize(("status", "method", "body"), [(302, "GET", b""), (303, "GET", b""), (307, "POST", b"a=1")])
def test_a_redirected_post_goes_on_as_in_a_browser(fleet, serve, status, method, body):
    class Poster(Walker):
        def start(self):
            yield follow(Request("/", form={"a": 1}), self.parse)

    site = serve({"/": redirect("/next", status), "/next": "ok"})
    fleet.crawl(Poster, url=site.url)
    assert [(hit.method, hit.body) for hit in site.hits("/next")] == [(method, body)]


def test_a_redirect_to_itself_that_sets_a_cookie_gets_through(fleet, serve):
    def gate(hit):
        return links("/a") if hit.headers.get("cookie") == "pass=1" else redirect("/", Set_Cookie="pass=1")

    site = serve({"/": gate, "/a": redirect("/b", Set_Cookie="pass=2"), "/b": "ok"})
    fleet.crawl(Walker, url=site.url)
    assert site.hits("/b")[0].headers["cookie"] == "pass=2"


def test_cookies_and_credentials_reach_only_their_own_host(fleet, serve):
    other = serve({"/i": Reply(PNG), "*": "ok"})
    home = Reply(
        links(other.url + "/page", "/out", "/in") + f'<img src="{other.url}/i">', headers={"Set-Cookie": "s=1"}
    )
    site = serve({"/": home, "/out": redirect(other.url + "/landing"), "/in": "ok"})
    headers = {"X-Api-Key": "key", "Cookie": "mine=1", "Accept-Language": "fr"}
    fleet.crawl(Walker, url=f"http://ann:p%40ss@{site.host}/", hosts=[other.host], headers=headers)
    own = site.hits("/in")[0].headers
    assert (own["x-api-key"], own["cookie"]) == ("key", "mine=1; s=1")
    assert own["authorization"] == "Basic " + b64encode(b"ann:p@ss").decode()
    assert sorted(other.paths()) == ["/i", "/landing", "/page", "/robots.txt"]
    for hit in other.log:
        assert hit.headers.keys() == {"host", "user-agent", "accept", "accept-encoding", "accept-language"}
    assert b"p%40ss" not in b"".join(path.read_bytes() for path in fleet.store.folder.rglob("*") if path.is_file())


def test_the_agent_names_trotline_unless_the_user_sets_another(fleet, serve):
    site = serve({"/": "ok"})
    fleet.crawl(Walker, url=site.url)
    fleet.crawl(Walker, url=site.url, headers={"User-Agent": "Archiver/2 (ops@example.com)"})
    assert [hit.headers["user-agent"] for hit in site.hits("/")] == [
        f"Trotline/{__version__}",
        "Archiver/2 (ops@example.com)",
    ]


def test_no_link_image_or_redirect_reaches_a_private_host_that_was_not_named(fleet, serve):
    inner = serve({"*": Reply(PNG)})
    by_name = inner.url.replace("127.0.0.1", "localhost")
    home = links(inner.url + "/page", "/out") + f'<img src="{inner.url}/a"><img src="{by_name}/b"><img src="/c">'
    site = serve({"/": home, "/robots.txt": redirect(inner.url + "/r"), "*": redirect(inner.url + "/landing")})
    assert fleet.crawl(Walker, url=site.url, hosts=["*"]).result.verdict == "complete"
    assert inner.log == []
    assert {path for path, (_, cause) in fleet.errors().items() if "private" in cause} == {
        "/page",
        "/out",
        "/a",
        "/b",
        "/c",
    }


def test_pages_of_other_hosts_are_left_alone(fleet, serve):
    other = serve({"*": "ok"})
    site = serve({"/": links(other.url + "/page", "/out"), "/out": redirect(other.url)})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert fleet.errors() == {"/out": ("forbidden", f"it redirects to {other.host}, which is not in `url` or `hosts`")}
    assert other.log == []


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
        *("100.64.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%eth0", "fd00:ec2::254", "fec0::1"),
        *("ff02::1", "::ffff:127.0.0.1", "::7f00:1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_an_address_off_the_open_internet_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_an_ordinary_address_is_public(address):
    assert is_public(address)


def test_a_proxy_carries_every_request_and_a_start_may_move_to_www(fleet, serve):
    proxy = serve(
        {
            "http://shop.test/": redirect("http://www.shop.test/", 301),
            "http://www.shop.test/": links("/a") + '<img src="http://127.0.0.1:1/i">',
            "http://www.shop.test/a": "ok",
        }
    )
    run = fleet.crawl(Walker, url="http://shop.test/", proxy=f"http://ann:pw@{proxy.host}")
    assert (run.result.verdict, seen(fleet)) == ("complete", ["/", "/a"])
    assert {hit.headers["proxy-authorization"] for hit in proxy.log} == {"Basic " + b64encode(b"ann:pw").decode()}
    assert not [path for path in proxy.paths() if "127.0.0.1" in path]


def test_tls_is_verified(fleet, serve, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    site = serve({"/": "<p>safe"}, tls=context)
    assert "the certificate is not valid" in fleet.crawl(Walker, url=site.url).paused[site.host]
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    wrong_name = site.url.replace("127.0.0.1", "localhost")
    assert "mismatch" in str(fleet.crawl(Walker, url=wrong_name).paused)


def test_an_interim_answer_is_not_the_page(fleet, serve):
    raw = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n<p>whole"
    fleet.crawl(Walker, url=serve({"/": lambda hit: hit.connection.sendall(raw)}).url)
    assert [each["text"] for each in fleet.entities()] == ["whole"]


@pytest.mark.parametrize(
    "head",
    [
        b"no colon\r\nBad Name: 1\r\nContent-Type: text/html; charset=koi8-r\r\nContent-Length: 5\r\n",
        b"Content-Type: text/html;\r\n\tcharset=koi8-r\r\nContent-Length : 5\r\n",
        b"Content-Type: text/html; charset=koi8-r\nContent-Length: 5\nContent-Length: 5\n",
        b"Set-Cookie: a=b\r\n" * 300 + b"Content-Type: text/html; charset=koi8-r\r\nContent-Length: 5\r\n",
    ],
    ids=["malformed", "folded", "repeated", "many"],
)
def test_an_odd_header_hides_no_other(fleet, serve, head):
    site = serve({"/": lambda hit: hit.connection.sendall(b"HTTP/1.1 200 OK\r\n" + head + b"\r\n<p>\xc4\xc1")})
    fleet.crawl(Walker, url=site.url, retries=0, timeout=5)
    assert [each["text"] for each in fleet.entities()] == ["да"]


def test_headers_without_end_are_refused(fleet, serve):
    site = serve(
        {"/": links("/a"), "/a": lambda hit: hit.connection.sendall(b"HTTP/1.1 200 OK\r\n" + b"A: b\r\n" * 50_000)}
    )
    fleet.crawl(Walker, url=site.url, retries=0)
    assert fleet.errors() == {"/a": ("failed", "the headers are larger than 256 kilobytes")}
