import base64
import gzip
import io
from datetime import datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.site import PNG, Reply, links, redirect
from tests.spiders import Walker
from trotline.engine.model.response import Response
from trotline.engine.storage.archive import read_all
from trotline.exports.warc import write_warc

URL = "http://forum.example/"


def warc(responses, compressed=False, open_file=None):
    out = io.BytesIO()
    write_warc(responses, "test", out, compressed=compressed, open_file=open_file)
    return out.getvalue()


def records(data, *kinds):
    """As warcio reads them, each with digests that it has checked."""
    found = []
    for record in ArchiveIterator(io.BytesIO(data), check_digests="raise"):
        record.body = record.content_stream().read()
        record.field = record.rec_headers.get_header
        assert record.digest_checker.passed or record.rec_type == "revisit"
        found.append(record)
    return [record for record in found if not kinds or record.rec_type in kinds]


@pytest.mark.parametrize("compressed", [False, True])
def test_pages_errors_redirects_and_files_are_there_with_headers_that_fit(fleet, serve, compressed):
    start = links("/moved", "/lost") + '<img src="/a.png">'
    packed = Reply(gzip.compress(b"<p>packed"), headers={"Content-Encoding": "gzip"})
    site = serve({"/": start, "/moved": redirect("/new"), "/new": packed, "/a.png": Reply(PNG, type="image/png")})
    fleet.crawl(Walker, url=site.url, concurrency=1)
    data = warc(read_all(fleet.data, "test"), compressed, fleet.reader.open_file)
    info, *rest = records(data)
    assert (data.startswith(b"\x1f\x8b"), info.rec_type, info.rec_headers.protocol) == (
        compressed,
        "warcinfo",
        "WARC/1.1",
    )
    found = {}
    for response, request in zip(rest[::2], rest[1::2], strict=True):
        path, headers = response.field("WARC-Target-URI").removeprefix(site.url), response.http_headers
        found[path] = int(headers.get_statuscode()), response.body
        assert (headers["content-length"], headers["content-encoding"]) == (str(len(response.body)), None)
        assert request.field("WARC-Concurrent-To") == response.field("WARC-Record-ID")
        assert request.http_headers.statusline == f"{path} HTTP/1.1"
        when = datetime.fromisoformat(response.field("WARC-Date")).timestamp()
        assert when == pytest.approx(site.hits(path)[0].at, abs=0.1)
    assert found == {
        "/robots.txt": (404, b""),
        "/": (200, start.encode()),
        "/moved": (302, b""),
        "/new": (200, b"<p>packed"),
        "/lost": (404, b""),
        "/a.png": (200, PNG),
    }


def test_an_archived_not_modified_is_a_revisit_of_the_latest_page():
    answers = enumerate([(200, b"<p>old"), (200, b"<p>new"), (304, b"")])
    data = warc(Response(URL, status, {}, body, at) for at, (status, body) in answers)
    _, page, revisit = records(data, "response", "revisit")
    assert (page.body, revisit.rec_type, revisit.http_headers) == (b"<p>new", "revisit", None)
    assert revisit.field("WARC-Refers-To-Date") == page.field("WARC-Date")
    assert revisit.field("WARC-Payload-Digest") == page.field("WARC-Payload-Digest")


def test_a_body_that_was_cut_is_marked():
    data = warc(Response(URL, 200, {}, b"start", cut=cut) for cut in ("too large", "not html", None))
    assert [each.field("WARC-Truncated") for each in records(data, "response")] == ["length", "unspecified", None]


def test_scraped_text_forges_no_line():
    headers = {"x-note": "a\r\n\r\nWARC/1.1\nforged: 1", "bad\r\nforged": "2", "set-cookie2": "a=b"}
    [record] = records(warc([Response(URL + "a b\r\nforged: 3", 200, headers, b"body")]), "response")
    assert record.http_headers.headers == [("x-note", "a WARC/1.1 forged: 1"), ("content-length", "4")]
    assert (record.field("WARC-Target-URI"), record.body) == (URL + "a%20b%0D%0Aforged:%203", b"body")


def test_session_ids_are_blanked_in_old_pages_errors_headers_and_urls(fleet, serve):
    site = serve()
    for id in ("first-secret-v4lue", "later-secret-v4lue"):
        site.routes = {
            "/": Reply(links("/error", "/moved"), headers={"Set-Cookie": f"s={id}; HttpOnly"}),
            "/error": Reply(f"<p>sorry, {id}", status=500),
            "/moved": redirect(f"/page?t={id}"),
            f"/page?t={id}": f"<p>hello, {id}",
        }
        fleet.crawl(Walker, url=site.url, retries=0)
    data = warc(read_all(fleet.data, "test"))
    assert b"secret" not in data
    bodies = [each.body for each in records(data, "response")]
    assert min(bodies.count(b"<p>%b, %b" % (word, b"0" * 18)) for word in (b"sorry", b"hello")) == 2


def test_a_session_id_that_only_an_error_shows_is_blanked(fleet, serve):
    error = Reply("<p>sorry, only-secret-v4lue", 503, {"Set-Cookie": "s=only-secret-v4lue; HttpOnly"})
    fleet.crawl(Walker, url=serve({"/": error}).url, retries=0)
    data = warc(read_all(fleet.data, "test"))
    assert (b"secret" in data, b"sorry, 000" in data) == (False, True)


def test_a_session_id_that_the_next_response_replaces_is_blanked(fleet, serve):
    def moved(hit):
        id = f"secret-v4lue-of-{hit.path[1:]}"
        return Reply(status=503, headers={"Set-Cookie": f"s={id}; HttpOnly", "X-Session": id})

    fleet.crawl(Walker, url=serve({"/": links("/a", "/b"), "/a": moved, "/b": moved}).url, retries=0)
    data = warc(read_all(fleet.data, "test"))
    assert (b"secret" in data, data.count(b"x-session: 000")) == (False, 2)


ID, MORE = "k3jq8zpl20xwv7ta91mc4d6b", "p0o9i8u7y6t5r4e3w2q1a7s8"


@pytest.mark.parametrize(
    ("cookie", "shown"),
    [
        ("session=ab1/cd2+ef3/gh4==", r"ab1\/cd2+ef3\/gh4=="),
        ("session=ab1/cd2+ef3/gh4==", r"ab1\u002Fcd2\x2bef3\u002fgh4"),
        ("session=ab1/cd2+ef3/gh4==", "ab1&#47;cd2&#x2B;ef3&sol;gh4&equals;&equals;"),
        ("session=ab1%2Fcd2%2Bef3%2Fgh4", "ab1%252fcd2%252bef3%252fgh4"),
        (f"JSESSIONID={ID}.node1", ID),
        (f"connect.sid=s%3A{ID}.{MORE}", ID),
        (f"session={ID}", ID.upper()),
        (f"session={ID}", base64.b64encode(ID.encode()).decode()),
        (f"session={ID}", ID.encode().hex()),
        (f"SESSION={base64.b64encode(ID.encode()).decode()}", ID),
        (f"session={ID}", f"{ID[:12]}' + '{ID[12:]}"),
    ],
)
def test_a_session_cookie_is_blanked_however_a_page_spells_it(fleet, serve, cookie, shown):
    fleet.crawl(Walker, url=serve({"/": Reply(f"<p>see [{shown}] node1", headers={"Set-Cookie": cookie})}).url)
    body = records(warc(read_all(fleet.data, "test")), "response")[-1].body.decode()
    assert body.replace("' + '", "00000") == f"<p>see [{'0' * len(shown)}] node1"


@pytest.mark.parametrize(
    "url", ["/x?session_id={}", "/x?a=1&amp;SessionKey={}", "/x?s={}", "/x?XTCsid={}", "/(S({}))/x", "/(X(1)S({}))/x"]
)
def test_what_may_be_a_session_id_in_a_url_is_blanked(url):
    body = links(url, "/?s=boats-for-sale-in-2026")
    [record] = records(warc([Response(URL, 200, {}, body.format(ID).encode())]), "response")
    assert record.body.decode() == body.format("0" * len(ID))


def test_a_revisit_refers_to_its_own_page_though_the_ids_of_two_are_hidden():
    first, second = (f"{URL}story?sid={digit * 32}" for digit in "12")
    pages = [Response(first, 200, {}, b"one"), Response(second, 200, {}, b"two"), Response(first, 304, {}, b"")]
    one, _, revisit = records(warc(pages), "response", "revisit")
    assert revisit.field("WARC-Refers-To") == one.field("WARC-Record-ID")


def test_a_link_and_its_page_still_agree_without_their_session_id():
    id = "ab" * 16
    start = Response(URL, 200, {}, links(f"/t?sid={id}").encode())
    data = warc([start, Response(f"{URL}t?sid={id}", 200, {}, b""), Response(f"{URL}u/{id}", 200, {}, b"")])
    first, second, _ = records(data, "response")
    assert id.encode() not in data
    assert first.body.decode() == links("/" + second.field("WARC-Target-URI").removeprefix(URL))


@pytest.mark.parametrize(
    ("sent", "written"),
    [
        ("user%5Bpassword%5D=hunter2&passage=3", b"user%5Bpassword%5D=&passage=3"),
        ('{"pwd": "hunter2\\"x", "f": 3}', b'{"pwd": "", "f": 3}'),
    ],
)
def test_a_password_that_a_step_sent_is_left_out(sent, written):
    data = warc([Response(URL + "?pass=hunter2", 200, {}, b"", method="POST", request_body=sent)])
    assert (b"hunter2" in data, records(data, "request")[0].body) == (False, written)
