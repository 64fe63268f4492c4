"""What servers really send, and what a browser makes of it."""

import gzip
import select
import socket
import ssl
import threading
import zlib
from http.cookiejar import CookieJar

import pytest
import trustme
from requests.adapters import HTTPAdapter

from tests.site import Reply, links, redirect
from tests.spiders import Seen, Walker, seen
from trotline import Request, follow
from trotline.engine.http.client import HttpClient, RequestOptions
from trotline.engine.model.jobs import Job

BODY = b"<p>whole"
LENGTH = b"Content-Length: 8\r\n\r\n" + BODY


def raw(answer):
    return lambda hit: hit.connection.sendall(answer)


def packed(body, coding):
    return Reply(body, headers={"Content-Encoding": coding})


def texts(fleet):
    return [each["text"] for each in fleet.entities()]


ANSWERS = {
    "no reason": raw(b"HTTP/1.1 200\r\n" + LENGTH),
    "odd reason": raw(b"HTTP/1.1  200 \xc7a va\r\n" + LENGTH),
    "lower case": raw(b"http/1.1 200 ok\r\n" + LENGTH),
    "another version": raw(b"HTTP/2 200\r\n" + LENGTH),
    "blank line first": raw(b"\r\nHTTP/1.1 200 OK\r\n" + LENGTH),
    "continue": raw(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n" + LENGTH),
    "until it closes": raw(b"HTTP/1.0 200 OK\r\n\r\n" + BODY),
    "length twice": Reply(BODY, headers={"Content-Length": "8, 8"}),
    "length in words": raw(b"HTTP/1.1 200 OK\r\nContent-Length: eight\r\n\r\n" + BODY),
    "more than its length": raw(b"HTTP/1.1 200 OK\r\n" + LENGTH + b" and more"),
    "chunks, a length and a trailer": raw(
        b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: Chunked\r\n\r\n"
        b"3;a=b\r\n<p>\r\n05 \r\nwhole\r\n0\r\nExpires: 0\r\n\r\n"
    ),
    "chunks after another coding": raw(
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity, chunked \r\n\r\n8\r\n" + BODY + b"\r\n0\r\n\r\n"
    ),
    "two early hints": raw(b"HTTP/1.1 103 Early Hints\r\nContent-Length: 1\r\n\r\n" * 2 + b"HTTP/1.1 200\r\n" + LENGTH),
    "deflate": packed(zlib.compress(BODY), "deflate"),
    "bare deflate": packed(zlib.compress(BODY, wbits=-15), "deflate"),
    "x-gzip": packed(gzip.compress(BODY), "X-GZIP"),
    "gzip in two members": packed(gzip.compress(BODY[:5]) + gzip.compress(BODY[5:]), "gzip"),
    "gzip and debris": packed(gzip.compress(BODY) + b"\n<!-- 0.1 s -->", "gzip"),
    "gzip twice": packed(gzip.compress(gzip.compress(BODY)), ["gzip", "gzip"]),
    "gzip and identity": packed(gzip.compress(BODY), "identity, gzip"),
    "a charset for a coding": packed(BODY, "UTF-8"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_odd_answer_is_read_at_the_first_try(fleet, serve, name):
    site = serve({"/": ANSWERS[name]})
    fleet.crawl(Walker, url=site.url)
    assert (texts(fleet), len(site.hits("/"))) == (["whole"], 1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (raw(b"SSH-2.0\r\n"), "the answer is not HTTP"),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n" + LENGTH), "the answer has two different lengths"),
        (raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-1\r\n" + BODY), "the body ended early"),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"), "the connection was closed without an answer"),
        (Reply(BODY, headers={"Link": "x" * 70_000}), "a line of the answer is longer than 64 kilobytes"),
        (packed(BODY, "gzip, compress"), "the body is compressed with compress, which cannot be unpacked here"),
        (packed(BODY, "gzip, gzip, gzip"), "the body is compressed more than 2 times over"),
        (packed(gzip.compress(gzip.compress(bytes(10**6)) * 1000), "gzip, gzip"), "larger than max_size (9,000 bytes)"),
        (Reply(bytes(2**21), headers={"Content-Length": 10**12}), "larger than max_size (9,000 bytes)"),
    ],
)
def test_an_answer_that_cannot_be_used_fails_its_page_with_the_cause(fleet, serve, answer, cause):
    fleet.crawl(Walker, url=serve({"/": links("/a"), "/a": answer}).url, retries=0, max_size=9000)
    assert fleet.errors() == {"/a": ("failed", cause)}


def test_a_control_character_in_a_cookie_or_an_etag_spoils_no_later_request(fleet, serve):
    site = serve({"/": raw(b'HTTP/1.1 200 OK\r\nSet-Cookie: a=1\r2\0003\r\nETag: "x\ry"\r\n' + LENGTH)})
    assert [fleet.crawl(Walker, url=site.url).result.verdict for _ in range(2)] == ["complete"] * 2
    assert [site.log[-1].headers[name] for name in ("cookie", "if-none-match")] == ["a=1 2 3", '"x y"']


@pytest.mark.parametrize("count", [90, 94, 95, 96, 97, 98, 99, 150])
def test_every_cookie_of_a_long_head_is_kept_and_so_is_the_connection(fleet, serve, count):
    cookies = [f"c{number}=1" for number in range(count)]
    site = serve({"/": Reply(links("/a"), headers={"Set-Cookie": cookies}), "/a": "ok"})
    fleet.crawl(Walker, url=site.url, concurrency=1)
    assert sorted(site.hits("/a")[0].headers["cookie"].split("; ")) == sorted(cookies)
    assert len({hit.connection for hit in site.log}) == 1


def test_a_304_that_announces_chunks_is_not_waited_for(serve):
    def not_modified(hit):
        hit.connection.sendall(b"HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked\r\n\r\n")
        done.wait(30)

    done, terms = threading.Event(), RequestOptions({}, CookieJar(), 10, 99, None, False, lambda: None)
    assert HttpClient().send(Job(serve({"/": not_modified}).url + "/", ""), terms, lambda: None).status == 304
    done.set()


def test_a_request_goes_through_requests_and_counts_as_sent_before_its_answer(serve, monkeypatch):
    events, arrived, sent, send = [], threading.Event(), threading.Event(), HTTPAdapter.send

    def answer(hit):
        arrived.set()
        return "ok" if sent.wait(10) else "too early"

    def on_sent():
        events.append("arrived" if arrived.wait(10) else "not sent")
        sent.set()

    monkeypatch.setattr(HTTPAdapter, "send", lambda *given, **named: events.append("send") or send(*given, **named))
    terms = RequestOptions({}, CookieJar(), 30, 99, None, False, lambda: None)
    response = HttpClient().send(Job(serve({"/": answer}).url + "/", ""), terms, on_sent)
    assert (events, response.body) == (["send", "arrived"], b"ok")


def test_a_broken_body_does_not_undo_a_redirect_or_a_dead_link(fleet, serve):
    broken = {"Content-Encoding": "gzip", "Location": "/there"}
    site = serve({"/": links("/a", "/b"), "/a": Reply(BODY, 301, broken), "/b": Reply(BODY, 404, broken), "*": "ok"})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert (seen(fleet), list(fleet.errors())) == (["/", "/there"], ["/b"])


def test_an_answer_without_a_body_is_not_waited_for_and_keeps_its_connection(fleet, serve):
    class Header(Walker):
        def start(self):
            yield follow([Request("/head", method="HEAD"), "/204", "/304", "/last"], self.parse)

        def parse(self, page):
            yield Seen(path=page.url.rpartition("/")[2])

    claims = {"Content-Length": 100, "Content-Encoding": "gzip"}
    site = serve({"/head": Reply("", 200, claims), "/204": Reply("", 204, claims), "/304": Reply("", 304, claims)})
    site.routes["/last"] = "ok"
    fleet.crawl(Header, url=site.url, concurrency=1)
    assert seen(fleet) == ["204", "head", "last"]
    assert (len(site.log), len({hit.connection for hit in site.log})) == (5, 1)


def test_a_kept_connection_that_the_server_closes_costs_no_try_and_keeps_the_delay(fleet, serve):
    def once_a_connection(hit):
        is_first = [each.connection for each in site.log].count(hit.connection) == 1
        return links("/a", "/b") if is_first else None

    site = serve({"*": once_a_connection})
    assert fleet.crawl(Walker, url=site.url, retries=0, concurrency=1).result.verdict == "complete"
    assert (seen(fleet), fleet.dead) == (["/", "/a", "/b"], [])
    assert min(site.gaps()) >= 0.99


def test_a_post_is_not_sent_again_behind_the_spiders_back(fleet, serve):
    class Poster(Walker):
        def start(self):
            yield follow(Request("/", form={"a": 1}), self.parse)

    site = serve({"/": lambda hit: None})
    fleet.crawl(Poster, url=site.url, retries=0)
    assert len(site.hits("/")) == 1


@pytest.mark.parametrize("path", ["/50%-off%20now?q=100%&r=%C3%A9", "/list?a[]=1&b=x|y", "/twice//slashed"])
@pytest.mark.parametrize("by_proxy", [False, True])
def test_a_url_is_asked_for_as_a_browser_would(fleet, serve, path, by_proxy):
    site = serve()
    site.routes["*"] = links(site.url + path)
    fleet.crawl(Walker, url=site.url, proxy=site.url if by_proxy else None)
    assert site.paths()[-1] == (site.url + path if by_proxy else path)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    return context


def tunnel_to(site):
    def tunnel(hit):
        with socket.create_connection(("127.0.0.1", int(site.host.partition(":")[2]))) as far:
            hit.connection.sendall(b"HTTP/1.0 200 Connection established\r\n\r\n")
            other = {far: hit.connection, hit.connection: far}
            while (ready := select.select(other, [], [], 30)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)

    return tunnel


def test_https_goes_through_one_tunnel_and_the_proxys_password_stays_outside(fleet, serve, tls):
    site = serve({"/": redirect("/a"), "/a": "ok"}, tls=tls)
    proxy = serve({site.host: tunnel_to(site)})
    fleet.crawl(Walker, url=site.url, proxy=f"http://ann:pw@{proxy.host}")
    assert (site.paths(), [hit.method for hit in proxy.log]) == (["/robots.txt", "/", "/a"], ["CONNECT"])
    assert ["proxy-authorization" in hit.headers for hit in proxy.log + site.log] == [True, False, False, False]


def test_a_tunnel_that_the_site_closes_is_made_anew_and_the_proxy_gets_no_blame(fleet, serve, tls):
    site = serve({"/": links("/a"), "/a": lambda hit: None}, tls=tls)
    proxy = serve({site.host: tunnel_to(site)})
    fleet.crawl(Walker, url=site.url, proxy=proxy.url, retries=0)
    assert fleet.errors() == {"/a": ("failed", "the connection was closed without an answer")}
    assert ({hit.method for hit in proxy.log}, len(site.hits("/a"))) == ({"CONNECT"}, 2)


def test_a_proxy_that_refuses_a_tunnel_is_named_as_the_cause(fleet, serve, tls):
    site, proxy = serve(tls=tls), serve({"*": 407})
    assert "the proxy failed: Tunnel connection failed: 407" in str(fleet.crawl(Walker, url=site.url, proxy=proxy.url))


def test_authorities_that_cannot_be_read_are_named_as_the_cause(fleet, serve, tls, tmp_path):
    (tmp_path / "ca.pem").unlink()
    assert "ca.pem cannot be read" in str(fleet.crawl(Walker, url=serve(tls=tls).url).paused)


def test_cookies_that_share_a_name_are_all_sent_and_replace_only_the_users_of_that_name(fleet, serve):
    home = Reply(links("/app/x"), headers={"Set-Cookie": ["id=root; Path=/", "id=app; Path=/app"]})
    site = serve({"/": home, "/app/x": "ok"})
    fleet.crawl(Walker, url=site.url, headers={"Cookie": "tag=1; id=mine; tag=2"})
    assert site.hits("/app/x")[0].headers["cookie"] == "tag=1; tag=2; id=app; id=root"


def test_headers_keep_their_order_and_each_request_reaches_its_own_host(serve):
    def answer(name):
        return raw(
            b"HTTP/1.1 200 OK\r\nB: 1\r\nContent-Length: 3\r\nA:\t2 \r\nb: 3\r\nConnection: close\r\n\r\n" + name
        )

    one, two = serve({"/": answer(b"one")}), serve({"/": answer(b"two")})
    client, terms = HttpClient(), RequestOptions({}, CookieJar(), 10, 99, None, False, lambda: None)
    responses = [client.send(Job(site.url + "/", ""), terms, lambda: None) for site in (one, two, two, one)]
    assert [response.body for response in responses] == [b"one", b"two", b"two", b"one"]
    assert list(responses[0].headers) == ["b", "content-length", "a", "connection"]
    assert responses[0].headers["b"] == "1, 3"
