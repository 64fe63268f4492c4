import _thread
import asyncio
import json
import re
import signal
import subprocess
import sys
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pandas as pd
import polars as pl
import pytest

import trotline
from tests.cli.conftest import cli  # noqa: F401
from tests.exports.test_typed_formats import FULL, Item, Items
from tests.site import Reply, links, with_etags
from tests.spiders import Shop, Walker, shop, shop_source
from trotline import IncompleteRun, TrotlineError, crawl
from trotline.reader import open_store

CELL = """
from trotline import Entity, Spider, field, follow

class Note(Entity):
    url: str = field(key=True)
    text: str

class Notes(Spider):
    url = {url!r}
    delay = 0
    concurrency = 1

    def parse(self, page):
        yield follow(page.links({css!r}), self.note)

    def note(self, page):
        yield Note(url=page.url, text=page.text({tag!r}))
"""


@pytest.fixture
def cell(monkeypatch):
    """Runs the cell as a notebook does: in one module that has no file."""
    monkeypatch.setitem(sys.modules, "notebook", module := ModuleType("notebook"))

    def run(url, tag, css="a"):
        exec(CELL.format(url=url, tag=tag, css=css), vars(module))
        return module.Notes

    return run


def notes(count):
    pages = {f"/{n}": f"<h1>title {n}</h1><h2>topic {n}</h2>" for n in range(count)}
    return pages | {"/": links(*pages)}


def words(run):
    return [each["text"].split()[0] for each in run.entities()]


@pytest.fixture
def items(serve):
    def run(*given, **settings):
        url = serve({"/": Reply(json.dumps(given), type="application/json")}).url
        return crawl(Items, url=url, delay=0, **settings)

    return run


def test_a_class_a_file_a_name_and_a_url_can_be_crawled(serve, cli, capsys):  # noqa: F811
    site = serve(shop(books=2))
    run = crawl(Shop, url=site.url + "/books", delay=0)
    assert (run.spider, run.verdict, run.counts, run.pages, run.errors) == (
        *("shop", "complete", {"book": 2}, {"parsed": 3, "stored": 2}, []),
    )
    assert "book: 2 stored (2 new)" in repr(run)
    assert capsys.readouterr() == ("", "Starting run 1 of shop\nshop: complete; book: 2 stored (2 new)\n")
    assert "was run from Python" in cli("crawl", "shop").err
    Path("shop.py").write_text(shop_source(site.url + "/books", delay=0))
    assert [crawl(each).number for each in (Path("shop.py"), "shop")] == [2, 3]
    assert len(cli("export").lines()) == 2
    limited = crawl(site.url + "/books", delay=timedelta(0), max_pages=1, name="site", allow=re.compile("book"))
    assert (limited.spider, limited.verdict) == ("site", "limited")


def test_entities_and_frames_have_the_declared_types(items):
    run = items(FULL, {"id": 2})
    full, _ = run.entities()
    assert (full["price"], full["day"], full["offers"][0]["price"]) == (
        Decimal("19.9"),
        date(2024, 2, 29),
        Decimal("0.1"),
    )
    assert full["at"].utcoffset() == timedelta(hours=2)

    frame = run.to_pandas()
    assert list(frame.columns) == list(full)
    assert (frame.stock[0], frame.stock[1] is pd.NA, str(frame.new.dtype)) == (2**53 + 1, True, "boolean")
    assert ((frame.price * 2).sum(), frame.day.dt.year[0]) == (Decimal("39.8"), 2024)
    assert (frame["at"][0], list(frame.tags), frame.sizes[0]) == (full["at"], [["a", "b"], []], {"M": 3})

    assert items({"id": 1, "price": 1}, {"id": 2, "price": 2}, name="mean").to_pandas().price.mean() == 1.5

    polars = run.to_polars()
    assert [polars.schema[name] for name in ("price", "stock", "day", "at", "tags")] == [
        *(pl.Decimal(18, 2), pl.Int64, pl.Date, pl.Datetime("us", "UTC"), pl.List(pl.String))
    ]
    assert polars["at"][0] == datetime(2024, 3, 1, 8, tzinfo=UTC)


def test_plain_dicts_get_the_types_of_their_values(serve):
    class Plain(trotline.Spider):
        def parse(self, page):
            yield {"name": "a", "price": Decimal("1.50"), "day": date(2024, 1, 2), "seller": {"id": 7}, "code": "007"}
            yield {"name": "b", "price": 0, "stock": 3, "tags": ["x"]}

    frame = crawl(Plain, url=serve({"/": "a"}).url, delay=0).to_polars().sort("name")
    assert frame.select("price", "day", "seller", "code", "stock").rows() == [
        (Decimal("1.50"), date(2024, 1, 2), {"id": 7}, "007", None),
        (Decimal(0), None, None, None, 3),
    ]
    assert frame["tags"][1].to_list() == ["x"]


def test_a_stack_runs_a_deployed_spider_and_is_read_and_exported(stack, serve, cli, monkeypatch):  # noqa: F811
    def command(command, spider, **arguments):
        answer = stack.tick(command=command, spider=spider, **arguments)
        stack.settle()
        return answer

    stack.deploy(url=serve(shop(books=2)).url + "/books")
    deployed = SimpleNamespace(store=stack.reader.data.store, command=command)
    monkeypatch.setattr("trotline.aws.stack.stack_named", lambda _: deployed)
    run = crawl("shop", stack="Test", delay=0, quiet=True)
    assert list(run.to_pandas().published) == [date(2001, 1, 2), date(2002, 1, 2)]
    assert trotline.reparse("shop", stack="Test", quiet=True).counts == {"book": 2}
    for name in ("out.xlsx", "out.json.gz", "s3://bucket/out.csv", "out.parquet"):
        assert cli("export", "--stack", "Test", "-o", name).err.endswith(f"Wrote 2 entities to {name}\n")
    assert pl.read_parquet("out.parquet").equals(run.to_polars())
    assert not Path("trotline-data").exists()


def test_a_frame_of_several_types_needs_its_type(items, monkeypatch):
    run = items(FULL, {"name": "Acme"})
    assert (len(list(run.entities())), len(run.to_pandas(Item)), run.to_polars("maker")["name"][0]) == (2, 1, "Acme")
    with pytest.raises(TrotlineError, match="name one of 'item', 'maker'"):
        run.to_pandas()
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(TrotlineError, match="Run: pip install polars"):
        run.to_polars(Item)


def test_a_run_with_no_entities_raises_and_has_an_empty_frame(items):
    with pytest.raises(IncompleteRun, match="it found no entities") as caught:
        items()
    run = caught.value.run
    assert (len(run.to_pandas()), len(run.to_polars()), list(run.entities())) == (0, 0, [])


def test_an_incomplete_run_raises_and_can_be_retried(serve):
    site = serve({"/": links("/a", "/b"), "/a": "a", "/b": 500})
    with pytest.raises(IncompleteRun, match=r"(?s)walker: incomplete.*HTTP 500.*latest_run\('walker'\)") as caught:
        crawl(Walker, url=site.url, delay=0, retries=0)
    run = caught.value.run
    assert (run.ok, [each["url"] for each in run.errors], run.counts) == (False, [site.url + "/b"], {"seen": 2})
    assert trotline.latest_run(Walker).verdict == "incomplete"
    site.routes["/b"] = "b"
    assert (run.retry().counts, len(site.hits("/a"))) == ({"seen": 3}, 1)


def test_a_suspect_run_raises_and_holds_its_changes_until_accepted(serve, cell):
    site = serve(notes(30))
    first = crawl(spider := cell(site.url, "h1"))
    site.routes["/"] = links("/1")
    with pytest.raises(IncompleteRun, match=r"(?s)suspect.*accept\(\)") as caught:
        crawl(spider)
    assert len(words(caught.value.run)) == 30
    assert (len(words(trotline.latest_run("notes").accept())), len(words(first))) == (1, 30)


def test_a_redefined_class_reaches_every_page_from_the_archive_inside_an_event_loop(serve, cell):
    site = serve(with_etags(notes(4)))

    async def notebook():
        assert words(crawl(cell(site.url, "h1"))) == ["title"] * 4
        sent = site.sent
        assert (words(crawl(cell(site.url, "h2"))), site.sent) == (["topic"] * 4, sent)

    asyncio.run(notebook())


def test_a_reparse_makes_no_request_and_starts_no_process(serve, cell, monkeypatch):
    monkeypatch.setattr("trotline.local.runner._ARCHIVE_BATCH", 1)
    monkeypatch.setattr("trotline.local.process_pool.ProcessPool", None)
    site = serve(notes(4))
    crawl(cell(site.url, "h1"))
    site.log.clear()
    assert (words(trotline.reparse(cell(site.url, "h2"))), site.log) == (["topic"] * 4, [])
    crawl(cell(site.url, "h2"), deny="/3")
    with pytest.raises(TrotlineError, match="a reparse keeps the `deny` that its run was given"):
        trotline.reparse(cell(site.url, "h2"), deny="/2")


@pytest.mark.parametrize(("tag", "word"), [("h1", "title"), ("h2", "topic")])
def test_an_interrupted_crawl_resumes_and_all_its_pages_get_the_present_class(serve, cell, tag, word):
    routes = notes(30)

    def interrupt(_):
        _thread.interrupt_main()
        time.sleep(0.4)
        return routes["/20"]

    site = serve(routes | {"/20": [interrupt, routes["/20"]]})
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        crawl(cell(site.url, "h1"))
    signal.signal(signal.SIGINT, before)
    assert len(site.log) < 30
    run = crawl(cell(site.url, tag))
    assert (run.number, words(run), len(site.hits("/0"))) == (1, [word] * 30, 1)


def test_headers_are_sent_and_not_stored(serve):
    site = serve({"/": "a"})
    crawl(Walker, url=site.url, delay=0, headers={"Authorization": "Bearer opensesame"})
    assert site.hits("/")[0].headers["authorization"] == "Bearer opensesame"
    assert open_store().run().spec.options == {"delay": 0}


@pytest.mark.parametrize(
    ("spider", "settings", "message"),
    [
        (Shop, {"max_page": 1}, "Did you mean `max_pages`"),
        (Shop, {"start_urls": []}, "use `url`"),
        (Shop, {"colour": 1}, "`colour` is not a setting"),
        (Shop, {"delay": -1}, "`delay` must be"),
        (Shop, {"stack": "Test"}, "give the spider's name"),
        ("shop", {"stack": "Test", "headers": {"a": "b"}}, "`headers` cannot be sent to a stack"),
        (Walker, {}, "`url` is missing"),
        (Item, {}, "give a spider's class"),
        ("http://127.0.0.1:9/", {"kind": "blog"}, "no kind of site called blog"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_made(spider, settings, message):
    with pytest.raises(TrotlineError, match=message):
        crawl(spider, **{"url": "http://127.0.0.1:9/"} if spider is Shop else {}, **settings)
    assert not list(Path().iterdir())


def test_a_notebook_gets_one_output_that_is_replaced_and_nothing_on_stderr(serve, monkeypatch, capsys):
    shown, made = [], []
    handle = SimpleNamespace(update=lambda output, raw: shown.append(output))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1)))
    display = SimpleNamespace(display=lambda output, **_: made.append(output) or handle)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    crawl(Walker, url=serve({"/": links("/a"), "/a": "a"}).url, delay=0.4)
    assert (len(made), capsys.readouterr()) == (1, ("", ""))
    assert any("<progress" in each["text/html"] for each in shown)
    assert shown[-1]["text/html"] == "<pre>Starting run 1 of walker\nwalker: complete; seen: 2 stored (2 new)</pre>"


def test_importing_trotline_imports_no_engine():
    program = "import sys, trotline; print('trotline.engine' in sys.modules, 'crawl' in dir(trotline))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False True\n"


def test_a_list_and_a_secret_work_from_python(serve, tmp_path, monkeypatch):
    site = serve({"/a": "<p>A", "/b": "<p>B"})
    (tmp_path / "pages.txt").write_text(f"{site.url}/a\n{site.url}/b\n")
    monkeypatch.setenv("SHOP_TOKEN", "s3cr3t-t0ken-value")

    class Listed(trotline.Spider):
        headers = {"authorization": f"Bearer {trotline.secret('SHOP_TOKEN')}"}

        def parse(self, page):
            yield {"text": page.text()}

    run = crawl(Listed, urls=str(tmp_path / "pages.txt"), delay=0)
    assert sorted(run.to_pandas()["text"]) == ["A", "B"]
    assert site.hits("/a")[0].headers["authorization"] == "Bearer s3cr3t-t0ken-value"
