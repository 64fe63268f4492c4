"""An answer counts only if all of it came."""

import gzip
import hashlib
import zlib

import pytest
import zstandard

from tests.site import PNG, Reply, links
from tests.spiders import Seen, Walker, seen
from trotline import Request, follow
from trotline.engine.http.compression import Corrupt, CutShort, unpack
from trotline.sites import Website

TEXT = " ".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(40))
BODY = f"<p>{TEXT}".encode()
PACKERS = {
    "gzip": ("gzip", gzip.compress),
    "gzip members": ("gzip", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
    "deflate": ("deflate", zlib.compress),
    "bare deflate": ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    "zstd": ("zstd", zstandard.compress),
    "zstd frames": ("zstd", lambda body: zstandard.compress(body[:9]) + zstandard.compress(body[9:])),
    "br": ("br", lambda body: pytest.importorskip("brotli").compress(body)),
}
SEVERAL = ("gzip members", "zstd frames")


def framed(framing, body, coding=None, status=200):
    head = f"HTTP/1.1 {status} OK\r\nConnection: close\r\nContent-Type: text/html\r\n"
    head += f"Content-Encoding: {coding}\r\n" if coding else ""
    if framing == "length":
        head += f"Content-Length: {len(body)}\r\n"
    elif framing == "chunks":
        head += "Transfer-Encoding: chunked\r\n"
        body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
    return lambda hit: hit.connection.sendall(head.encode() + b"\r\n" + body)


def unpacked(packed, coding, size):
    return b"".join(unpack((packed[at : at + size] for at in range(0, len(packed), size)), coding, lambda: 1))


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("size", [1, 7, 10**6])
def test_no_cut_passes_for_the_whole_body(name, size):
    (coding, pack), body = PACKERS[name], BODY[:150]
    packed = pack(body)
    assert unpacked(packed, coding, size) == body
    for end in range(1, len(packed)):
        if not (name in SEVERAL and packed[end:].startswith(packed[:3])):  # a cut between two streams cannot be seen
            with pytest.raises((CutShort, Corrupt)):
                unpacked(packed[:end], coding, size)


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("length", [2**18, 2**18 + 1, 3 * 10**7])
def test_a_large_body_is_unpacked_in_small_pieces(name, length):
    coding, pack = PACKERS[name]
    sizes = list(map(len, unpack(iter([pack(bytes(length))]), coding, lambda: 1)))
    assert (sum(sizes), max(sizes) < 5 * 10**6) == (length, True)


@pytest.mark.parametrize("framing", ["length", "chunks", "none"])
@pytest.mark.parametrize("name", PACKERS)
def test_a_cut_body_is_tried_again_and_debris_after_a_whole_one_is_passed_over(fleet, serve, name, framing):
    coding, pack = PACKERS[name]
    debris = b"" if coding == "br" else b"\n<!-- 0.1 s -->"
    site = serve({"/": [framed(framing, body, coding) for body in (pack(BODY)[:-20], pack(BODY) + debris)]})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert ([each["text"] for each in fleet.entities()], len(site.hits("/"))) == ([TEXT], 2)


@pytest.mark.parametrize(
    "packed",
    [
        gzip.compress(gzip.compress(BODY)[:-9]),
        gzip.compress(gzip.compress(BODY))[:-3],
        b"",
    ],
    ids=["inner", "outer", "all"],
)
def test_each_of_two_compressions_must_reach_its_end(fleet, serve, packed):
    fleet.crawl(Walker, url=serve({"/": links("/a"), "/a": framed("none", packed, "gzip, gzip")}).url, retries=0)
    assert fleet.errors() == {"/a": ("failed", "the compressed body ended early")}


@pytest.mark.parametrize(("framing", "status"), [("length", 200), ("chunks", 200), ("none", 403)])
def test_an_empty_body_may_name_a_compression(fleet, serve, framing, status):
    site = serve({"/robots.txt": framed(framing, b"", "gzip", status), "/": "ok"})
    assert (fleet.crawl(Walker, url=site.url).result.verdict, len(site.hits("/robots.txt"))) == ("complete", 1)


def cut(body):
    return framed("none", gzip.compress(body, 0)[:-20], "gzip")


def part(body):
    return Reply(body[:-12], 206, {"Content-Range": f"bytes 0-{len(body) - 13}/{len(body)}"})


@pytest.mark.parametrize("spoil", [cut, part])
def test_robots_txt_pages_and_files_are_asked_for_until_they_are_whole(fleet, serve, spoil):
    bodies = {
        "/robots.txt": b"User-agent: *\nDisallow: /private\n",
        "/": (links("/private") + '<img src="/i">').encode(),
        "/i": PNG,
    }
    site = serve({path: [spoil(body), Reply(body)] for path, body in bodies.items()})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert (fleet.entities()[0]["images"][0]["size"], site.hits("/private")) == (len(PNG), [])


@pytest.mark.parametrize("spoil", [cut, part, lambda body: framed("none", gzip.compress(body)[:-20])])
def test_a_sitemap_is_asked_for_until_it_is_whole(fleet, serve, spoil):
    site = serve({"/robots.txt": "Sitemap: /map.gz", "/": "<p>home", "/last": "<p>last"})
    listed = f"{site.url}/\n{site.url}/last\n".encode()
    site.routes["/map.gz"] = [spoil(listed), Reply(gzip.compress(listed), type="application/gzip")]
    assert (fleet.crawl(Website, url=site.url).result.verdict, len(site.hits("/last"))) == ("complete", 1)


def test_a_part_that_was_asked_for_is_a_page(fleet, serve):
    class Peek(Walker):
        def start(self):
            yield follow(Request("/", headers={"Range": "bytes=0-9"}), self.parse)

        def parse(self, page):
            yield Seen(path=str(page.status))

    fleet.crawl(Peek, url=serve({"/": part(BODY)}).url)
    assert seen(fleet) == ["206"]


def test_retry_after_is_obeyed_though_the_body_beside_it_is_cut(fleet, serve):
    busy = Reply(gzip.compress(BODY)[:-9], 429, {"Content-Encoding": "gzip", "Retry-After": 100})
    site = serve({"/": [busy, "ok"]})
    fleet.crawl(Walker, url=site.url)
    assert max(site.gaps()) >= 99
