"""A key in a spider's requests is hidden in all that is shown, and what a page gave stays as it is."""

import gzip
import io
import json
from urllib.parse import quote

import pytest
from msgspec.structs import replace

from tests.site import PNG, Reply, links, redirect
from trotline import Entity, Image, Request, Spider, field, follow
from trotline.engine.query.redaction import Redactor, redactor_for, restored_key, restored_url
from trotline.engine.storage import api_keys, archive
from trotline.exports.warc import write_warc
from trotline.sites import Website

KEY, OTHER = "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
PUNCTUATED = "Zm9vYmFyMTIz+QmF6/UXV4NDU2Nzg5=="


class Item(Entity):
    id: str = field(key=True)
    source: str | None = None
    count: int | None = None
    photo: Image | None = None


def warc(fleet):
    out, redactor = io.BytesIO(), redactor_for(fleet.data, fleet.reader.run())
    write_warc(archive.read_all(fleet.data, "test"), "test", out, compressed=True, redactor=redactor)
    return gzip.decompress(out.getvalue()).decode("latin-1")


def leaks(fleet, *secrets):
    reader = fleet.reader
    shown = {
        "export": [*reader.entities(gone=True, history=True)],
        "feed": [*reader.changes(since="0"), *reader.changes(), *reader.held()],
        "errors": [*reader.errors()],
        "review": [*reader.review()],
        "status": reader.status(),
        "events": fleet.events,
        "alerts": fleet.alerts,
        "warc": warc(fleet),
    }
    return [name for name, value in shown.items() if any(secret in json.dumps(value) for secret in secrets)]


def api(hit):
    """It echoes its request in a link, a header and an error."""
    asked = hit.path + hit.body.decode()
    if hit.path.startswith("/old"):
        return redirect(hit.path.replace("/old", "/new"))
    if hit.path.startswith("/broken"):
        return Reply(f"cannot do {asked}", 400)
    if hit.path.startswith("/photo"):
        return Reply(PNG, type="image/png")
    echo = json.dumps({"self": asked, "nested": quote(asked, safe="")}).replace("/", "\\/").replace("&", "\\u0026")
    return Reply(echo, headers={"Link": f"<{hit.path}>; rel=self"}, type="application/json")


def builder(name, key):
    query = f"?v=1&{name}={quote(key, safe='')}"

    class Api(Spider):
        def parse(self, page):
            yield follow([f"/{path}{query}" for path in ("one", "old", "broken", "odd")], self.item)
            yield follow([Request("/json", json={name: key}), Request("/form", form={name: key})], self.item)

        def item(self, page):
            if "/odd" in page.url:
                raise ValueError(f"{'x' * 275} {key} is refused")
            yield Item(id=page.url, source=page.source, count=page.url, photo=f"/photo{query}")

    return Api


@pytest.mark.parametrize("name", ["token", "api_key", "apiKey", "key", "auth", "sig", "appid", "subscription-key"])
@pytest.mark.slow
def test_a_key_that_a_step_puts_into_requests_is_shown_nowhere(fleet, serve, name):
    site = serve({"*": api})
    fleet.crawl(builder(name, KEY), url=site.url)
    assert len(fleet.entities()) == 4 and len(fleet.errors()) == 2 and fleet.alerts and fleet.events
    assert all(each["photo"]["sha256"] for each in fleet.entities())
    assert leaks(fleet, KEY[:12]) == []


def test_a_key_is_hidden_in_every_spelling(fleet, serve):
    fleet.crawl(builder("client_secret", PUNCTUATED), url=serve({"*": api}).url)
    assert leaks(fleet, "Zm9vYmFyMTIz", "UXV4NDU2Nzg5") == []


def test_a_short_key_is_hidden_only_beside_its_name(fleet, serve):
    class Demo(Spider):
        def parse(self, page):
            yield Item(id="a demo", source=page.url)
            yield follow(Request("/json", json={"api_key": "demo"}), self.nothing)

        def nothing(self, page):
            yield from ()

    site = serve({"*": api})
    fleet.crawl(Demo, url=f"{site.url}/?api_key=demo")
    assert [(each["id"], each["source"]) for each in fleet.entities()] == [("a demo", f"{site.url}/?api_key=REDACTED")]
    assert "=demo" not in warc(fleet) and '"demo"' not in warc(fleet)


def test_a_key_that_is_handed_to_a_step_is_known(fleet, serve):
    class Handing(Spider):
        def parse(self, page):
            yield follow("/list", self.listing, token=KEY)

        def listing(self, page, token):
            yield Item(id="1", photo=f"/photo?token={token}")

    fleet.crawl(Handing, url=serve({"*": api}).url)
    assert leaks(fleet, KEY) == []


def test_what_a_page_gave_is_no_key_whatever_it_looks_like(fleet, serve):
    given = [
        "/job_app?token=4012345",
        "/wiki?key=Main",
        "/list?sort_key=price",
        f"/photo?sig={OTHER}",
        f"/map?api_key={quote(PUNCTUATED, safe='')}",
        "/doc?key=a1b2c3d4e5f6",
    ]
    site = serve({f"/?key=Main&token={KEY}": "Main" + links(*given), "*": "<p>Main"})
    fleet.crawl(Website, url=f"{site.url}/?key=Main&token={KEY}", keep_params="*")
    home, *others = fleet.entities()
    assert home["links"] == [site.url + path for path in given] and home["text"].startswith("Main")
    assert {each["url"] for each in others} == set(home["links"])
    assert home["url"].startswith(f"{site.url}/?key=Main&token=REDACTED-")
    assert leaks(fleet, KEY) == []


def test_an_id_that_a_step_makes_of_its_page_is_no_key(fleet, serve):
    class Board(Spider):
        def parse(self, page):
            yield follow(f"/job?token=acme-{page.text('b')}", self.job)

        def job(self, page):
            yield Item(id=page.url.partition("=")[2])

    fleet.crawl(Board, url=serve({"*": "<b>4012345</b>"}).url)
    assert [each["id"] for each in fleet.entities()] == ["acme-4012345"]


def test_a_list_of_ids_under_the_name_key_is_left_alone(fleet, serve):
    class Documents(Spider):
        def parse(self, page):
            yield Item(id=page.url.partition("=")[2])

    site, ids = serve({"*": "a document"}), [f"a1b2c3d4e5f{n}" for n in range(5)]
    fleet.crawl(Documents, url=[f"{site.url}/?key={id}" for id in ids])
    assert [each["id"] for each in fleet.entities()] == ids


class Sources(Spider):
    def parse(self, page):
        yield Item(id="one", source=page.url, count=page.text("b"), photo="/photo?" + page.url.partition("?")[2])


def test_a_rotated_key_is_no_change_and_the_old_one_stays_hidden(fleet, serve):
    site = serve({"*": lambda hit: api(hit) if "photo" in hit.path else f"<b>{count}</b>"})
    for key, count, changes in ((KEY, 1, [("new", "one")]), (OTHER, 1, []), (KEY, 2, [("changed", "one")])):  # noqa: B007
        assert fleet.crawl(Sources, url=f"{site.url}/?token={key}").result.verdict == "complete"
        assert fleet.changes() == changes
        assert leaks(fleet, KEY, OTHER) == []
    assert [each["fields"] for each in fleet.reader.changes()] == [{"count": {"before": 1, "after": 2}}]


def test_entities_that_differ_only_in_a_key_stay_apart_and_can_be_named(fleet, serve):
    class ByUrl(Spider):
        def parse(self, page):
            yield Item(id=page.url)

    site = serve({"*": "an account"})
    urls = [f"{site.url}/?token={key}" for key in (OTHER, KEY)]
    run = fleet.crawl(ByUrl, url=urls)
    shown = [each["id"] for each in fleet.entities()]
    assert len(set(shown)) == 2 and fleet.changes() == [("new", id) for id in shown]
    assert [restored_key(fleet.data, run, "item", [id]) for id in shown] == [[url] for url in urls]
    assert restored_url(fleet.data, "test", next(fleet.reader.entities())["_url"]) in urls
    assert leaks(fleet, KEY, OTHER) == []


def test_a_suspect_run_names_no_key(fleet, serve):
    class Listing(Spider):
        def parse(self, page):
            yield from (Item(id=id, source=page.url) for id in page.texts("b"))

    site = serve({"*": ["".join(f"<b>{n}</b>" for n in range(40)), "<p>nothing"]})
    fleet.crawl(Listing, url=f"{site.url}/?token={KEY}")
    run = fleet.crawl(Listing, url=f"{site.url}/?token={KEY}")
    assert run.result.verdict == "suspect" and KEY in run.result.findings[0].example
    assert leaks(fleet, KEY) == []


def test_the_keys_of_a_store_that_noted_none_are_worked_out_from_its_pages(fleet, serve):
    class Both(builder("token", KEY)):
        def parse(self, page):
            yield from super().parse(page)
            yield follow(page.links(), self.item)

    site = serve({"/": links(f"/signed?token={OTHER}"), "*": api})
    run = fleet.crawl(Both, url=site.url)
    fleet.data.api_keys("test").delete(["token"])
    assert "export" in leaks(fleet, KEY)
    fleet.data.current_runs.put({"test": replace(run, needs_audit=True)})
    assert leaks(fleet, KEY) == []
    assert f"{site.url}/signed?token={OTHER}" in [each["id"] for each in fleet.entities()]
    # The next run keeps them, though the spider has another by then.
    fleet.crawl(builder("token", PUNCTUATED), url=site.url)
    assert api_keys.ApiKey("token", KEY) in api_keys.known(fleet.data, replace(run, needs_audit=False))


def test_a_link_in_a_warc_still_leads_to_its_record(fleet, serve):
    site = serve({"/": links(f"/a?sig={KEY}", f"/a?sig={OTHER}"), "*": "<p>a page"})
    fleet.crawl(Website, url=site.url)
    text = warc(fleet)
    paths = {line.partition(site.url)[2] for line in text.splitlines() if "URI" in line and "sig=" in line}
    assert len(paths) == 2 and all(f'href="{path}"' in text for path in paths)


@pytest.mark.parametrize(
    "query",
    ["token=4012345", "key=Getting_Started_Guide", "key=PROJ-1234", "appid=440", "auth=1", f"pageToken={KEY}"],
)
def test_an_ordinary_parameter_stays_in_messages(query):
    assert Redactor().message(f"such as https://a.example/?{query}.") == f"such as https://a.example/?{query}."


def test_no_command_prints_a_key(trotline, serve, tmp_path):
    site = serve({f"/?token={KEY}": links(f"/a?token={KEY}", f"/b?token={KEY}"), f"/b?token={KEY}": 400})
    results = [trotline("crawl", f"{site.url}/?token={KEY}", "--delay", "0")]
    commands = "status", "status --json", "errors", "changes", "export", "export --format csv", "export -o a.warc"
    results += [trotline(*command.split()) for command in (*commands, "export -o a.db")]
    shown = "".join(each.stdout + each.stderr for each in results)
    assert "/b?token=REDACTED" in shown and KEY not in shown
    assert not any(KEY.encode() in (tmp_path / name).read_bytes() for name in ("a.warc", "a.db"))
