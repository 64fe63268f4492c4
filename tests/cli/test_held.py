"""What the commands say about runs that are suspect, have to wait, or are opened again."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.site import Reply, links
from tests.spiders import shop, shop_source
from trotline.engine.storage.data import Data
from trotline.local.store import LocalStore


def edit(*pairs):
    source = Path("shop.py").read_text()
    for old, new in pairs:
        assert old in source
        source = source.replace(old, new)
    Path("shop.py").write_text(source)


@pytest.fixture
def books(cli, serve):
    site = serve(shop(books=10, per_page=5))
    Path("shop.py").write_text(shop_source(site.url + "/books", delay=0, retries=0))
    return site


def break_dates(site):
    site.routes |= {f"/book/{n}": site.routes[f"/book/{n}"].replace('"date"', '"when"') for n in range(1, 11)}


def test_held_names_the_flags_that_accept_raises(cli, books):
    cli("crawl", "shop.py")
    break_dates(books)
    summary = cli("crawl", "shop.py").out
    assert "10 stored (changes are held)" in summary
    assert "once it is back: trotline crawl shop" in summary
    assert "After mending the spider" in summary
    held = cli("changes", "--held").out
    assert "Accepting would flag book.published in 10 entities: " in held
    assert f"such as book 1 at {books.url}/book/1" in held
    assert "No changes" not in held
    assert [each["count"] for each in cli("changes", "--held", "--json").json()["flags"]] == [10]
    assert "10 flagged" in cli("accept").out


def test_a_suspect_first_run_holds_nothing(cli, books):
    break_dates(books)
    assert "book.published: it is required, and could not be read" in cli("crawl", "shop.py").out
    held = cli("changes", "--held")
    assert (held.out, "publish" in held.err, "new normal" in held.err) == ("Nothing is held.\n", False, True)


def test_a_suspect_crawl_of_a_url_has_no_spider_to_mend(cli, serve):
    site = serve({"/": links(*(f"/{n}" for n in range(10))), **{f"/{n}": f"<p>Story {n}" for n in range(10)}})
    cli("crawl", site.url, "--delay", "0")
    site.routes = {"/": "<p>Nothing"}
    done = cli("crawl", site.url, "--delay", "0")
    assert (done.code, "mending" in done.out, "once it is back" in done.out) == (3, False, True)


def test_a_suspect_run_of_the_first_release_is_not_said_to_be_unpublished(cli, books):
    cli("crawl", "shop.py")
    break_dates(books)
    cli("crawl", "shop.py")
    current_runs = Data(LocalStore(Path("trotline-data"))).current_runs
    current_runs.update("shop", lambda run: replace(run, result=replace(run.result, judged=0)))
    for said in (cli("status").out, cli("export").err):
        assert "published what it added and changed" in said


def test_a_field_that_is_deleted_from_the_spider_is_no_breakage(cli, books):
    cli("crawl", "shop.py")
    edit(("    title: str\n", ""), (', title=row.text("a")', ""))
    assert (cli("crawl", "shop.py").code, "title" in cli("export").lines()[0]) == (0, False)
    assert cli("crawl", "shop.py").code == 0


def test_a_renamed_key_field_is_no_breakage(cli, books):
    cli("crawl", "shop.py")
    edit(("    id: int", "    number: int"), ("Book(id=", "Book(number="))
    assert (cli("crawl", "shop.py").code, len(cli("export").lines())) == (0, 10)


def test_a_field_that_is_renamed_and_no_longer_found_is_suspect(cli, books):
    cli("crawl", "shop.py")
    edit(("    title: str", "    name: str | None"), ('title=row.text("a")', 'name=row.text("h9")'))
    done = cli("crawl", "shop.py")
    assert (done.code, "declares it any more. If you meant that, accept" in done.out) == (3, True)


TWO_CLASSES = """
from trotline import Entity, Spider, field
class Plain:
    class Ware(Entity):
        id: int = field(key=True)
class Priced:
    class Ware(Entity):
        id: int = field(key=True)
        price: int
class Shop(Spider):
    url, delay = "URL", 0
    def parse(self, page):
        for row in page.all("li"):
            yield Priced.Ware(id=row["id"], price=row.text("b")) if row.text("b") else Plain.Ware(id=row["id"])
"""


def test_a_field_of_a_class_that_is_no_longer_yielded_is_missed(cli, serve):
    site = serve({"/": "".join(f"<li id={n}><b>{n}</b>" for n in range(30))})
    Path("shop.py").write_text(TWO_CLASSES.replace("URL", site.url))
    assert cli("crawl", "shop.py").code == 0
    site.routes["/"] = site.routes["/"].replace("b>", "i>")
    assert [cli("crawl", "shop.py").code for _ in range(2)] == [3, 3]


def test_an_entity_that_a_retry_brings_back_has_not_changed(cli, books):
    cli("crawl", "shop.py")
    row = '<li class="book" data-id="5"><a href="/book/5">Book 5</a></li>'
    second = books.routes["/books?from=6"]
    books.routes |= {"/books": books.routes["/books"].replace(row, ""), "/books?from=6": 500}
    assert "1 gone" in cli("crawl", "shop.py").out
    books.routes["/books?from=6"] = row + second
    assert "10 stored (no change)" in cli("retry").out
    assert cli("changes").out == "No changes.\n"
    assert [each["key"] for each in cli("changes", "--json").json()["changes"]] == [{"id": 5}]


def test_a_wait_that_the_site_asked_for_is_named_with_its_end(cli, books):
    books.routes = {"*": Reply(status=503, headers={"Retry-After": "600"})}
    for _ in range(2):
        done = cli("crawl", "shop.py")
        assert (
            done.code,
            "the site asked for this wait" in done.out,
            "The site asked for a wait until 2" in done.out,
        ) == (
            4,
            True,
            True,
        )


def test_a_reparse_with_a_renamed_step_takes_no_fetched_page_on_trust(cli, books):
    cli("crawl", "shop.py")
    edit(("self.book", "self.detail"), ("def book", "def detail"))
    done = cli("reparse")
    assert (done.code, "on trust" in done.out) == (0, False)
