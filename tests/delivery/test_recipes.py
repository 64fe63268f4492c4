"""The recipes about delivery, run as the manual has them."""

import json
from pathlib import Path

import psycopg
import pytest

from tests.docs.test_manual import ROOT, blocks
from tests.harness import wait_until
from tests.postgres import as_exported, in_order, query


def write_spider(recipe, name, url=""):
    [code] = blocks(ROOT / f"docs/recipes/{recipe}.md", "python")
    assert len(code.splitlines()) < 20
    Path("spiders").mkdir()
    Path(f"spiders/{name}.py").write_text(code.replace("https://books.example", url))


@pytest.mark.slow
def test_5000_watched_urls_give_a_message_when_a_price_drops(cli, serve, hook, monkeypatch):
    prices = dict.fromkeys(range(5000), "10.00")

    def product(hit):
        id = hit.path[1:]
        return f'<h1>Thing {id}</h1><p class="price">${prices[int(id)]}' if id.isdecimal() else 404

    def messages():
        assert cli("crawl", "prices", "--delay", "0").code == 0
        return [(each["title"], each["message"]) for each in hook.take()]

    site = serve({"*": product})
    write_spider("price-drops", "prices")
    Path("spiders/watched.txt").write_text("".join(f"{site.url}/{id}\n" for id in prices))
    monkeypatch.setenv("PRICE_CHANNEL", f"json://{hook.host}")
    assert messages() == [("prices: watching 5,000 entities", "From now on, notable changes are reported here.")]
    prices |= {7: "9.50", 8: "100.00"}
    assert messages() == [("prices: 1 changed", f"Changed product: Thing 7 (price 10.00 → 9.50)\n{site.url}/7")]


def test_postgresql_equals_the_export_after_a_kill_in_mid_delivery(cli, trotline, serve, database, monkeypatch):
    prices = dict.fromkeys(range(6000), "10.00")

    def listing(hit):
        first = int(hit.path.partition("=")[2] or 0)
        ids = [id for id in range(first, first + 1000) if id in prices]
        rows = "".join(f"<li class=book data-id={id}><h2>Book {id}</h2><p class=price>{prices[id]}</li>" for id in ids)
        return f"<ul>{rows}</ul>" + f'<a rel=next href="/?from={first + 1000}">more</a>' * (first < 5000)

    def check():
        assert as_exported(database, "book") == in_order(map(json.loads, trotline("export").stdout.splitlines()))

    write_spider("postgresql", "books", serve({"/robots.txt": 404, "*": listing}).url)
    monkeypatch.setenv("DATABASE_URL", database)
    assert trotline("crawl", "books", "--delay", 0).returncode == 0
    check()

    prices = {id: f"{id}.50" for id in range(10, 6000)}
    with psycopg.connect(database) as holder:
        holder.execute("SELECT 1 FROM book WHERE id = 5999 FOR UPDATE")  # which the last batch then waits for
        crawl = trotline.start("crawl", "books", "--delay", 0)
        wait_until(lambda: query(database, "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
        crawl.kill()
        crawl.wait()
    assert query(database, "SELECT count(*) FROM book WHERE price = 10") == [{"count": 1000}]
    assert "sending, 5,000 changes so far" in cli("status").out

    prices |= {1: "1.00", 20: "2.00", 5500: "3.00"}
    del prices[5600]
    assert trotline("crawl", "books", "--delay", 0).returncode == 0
    check()
