"""Kinds of redesign, each on one listing, and changes that are none."""

from pathlib import Path

import pytest

from tests.repair.shop import book

BOOKS = list(map(book, range(10)))
SPIDER = """\
from datetime import date

from trotline import Entity, Spider, field


class Thing(Entity):
    name: str = field(key=True)
    value: {type}


class Shop(Spider):
    url = "{url}/"
    delay = 0

    def parse(self, page):
        {body}
"""


def each(template, books=BOOKS, **more):
    return "".join(template.format(it=it, day=it.id - 99, **more) for it in books)


def rows(read, selector="li"):
    return f'for row in page.all("{selector}"): yield Thing(name=row.text("b"), value={read})'


def groups(outer, inner):
    return "".join(outer.format(n=n, rows=each(inner, BOOKS[n * 5 : n * 5 + 5])) for n in range(2))


@pytest.fixture
def crawled(cli, serve):
    def crawl(body, old, new, type="str"):
        site = serve({"/": f"<meta charset=utf-8>{old}"})
        Path("shop.py").write_text(SPIDER.format(url=site.url, body=body, type=type))
        assert cli("crawl", "shop.py").code == 0
        first = values(cli)
        site.routes["/"] = f"<meta charset=utf-8>{new}"
        cli("crawl", "shop.py")
        return first

    return crawl


def values(cli):
    return {row["name"]: (row["value"], row["_flags"]) for row in cli("export").lines()}


CASES = {
    "a column is put in": (
        rows('row.text("td:nth-child(2)")', "tr"),
        "<table>" + each("<tr><td><b>{it.title}</b><td>{it.price}"),
        "<table>" + each("<tr><td><b>{it.title}</b><td>{it.author}<td>{it.price}"),
    ),
    "a picture loads lazily": (
        rows('row.first("img")["src"]'),
        each('<li><b>{it.title}</b><img src="/{it.id}.png">'),
        each('<li><b>{it.title}</b><img src="/blank.gif" data-src="/{it.id}.png">'),
    ),
    "a date is spelled another way": (
        rows('row.text(".day")'),
        each('<li><b>{it.title}</b><i class="day">{day} March 2021</i>'),
        each('<li><b>{it.title}</b><time datetime="2021-03-{day:02d}">long ago</time>'),
        "date",
    ),
    "a value moves into an attribute": (
        rows('row.text(".by")'),
        each('<li><b>{it.title}</b><i class="by">{it.author}</i>'),
        each('<li data-author="{it.author}"><b>{it.title}</b>'),
    ),
    "rows lie in groups": (
        'for box in page.all("section"):\n'
        '            for row in box.all("li"): yield Thing(name=row.text("b"), value=box.text("h2") + row.text("i"))',
        groups("<section><h2>Shelf {n}</h2><ul>{rows}</ul></section>", "<li><b>{it.title}</b><i>{it.price}</i>"),
        groups(
            '<div class="shelf"><p class="label">Shelf {n}</p>{rows}</div>',
            '<div class="book"><span class="name">{it.title}</span><span class="cost">{it.price}</span></div>',
        ),
    ),
    "a few keys are empty": (
        rows('row.text("i")'),
        each("<li><b>{it.title}</b><i>{it.price}</i>"),
        each("<li><b>{it.title}</b><i>{it.price}</i>", BOOKS[:8])
        + each('<li><span class="hot">{it.title}</span><i>{it.price}</i>', BOOKS[8:]),
    ),
    "the rows' selector now matches a menu": (
        rows('row.text("i")'),
        each("<li><b>{it.title}</b><i>{it.price}</i>"),
        "<ul><li><b>Home</b><li><b>Help</b></ul>" + each('<div class="card"><b>{it.title}</b><i>{it.price}</i></div>'),
    ),
    "a table is renamed": (
        'for row in page.table("#books"): yield Thing(name=row["Name"], value=row["Price"])',
        '<table id="books"><tr><th>Name<th>Price' + each("<tr><td>{it.title}<td>{it.price}"),
        '<table><tr><td>Menu</table><table class="stock"><tr><th>Name<th>Price'
        + each("<tr><td>{it.title}<td>{it.price}"),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_redesign_is_mended(cli, crawled, case):
    first = crawled(*CASES[case])
    result = cli("repair", "--apply")
    assert "Wrote shop.py" in result.out
    assert result.code == 0, result.out
    assert values(cli) == first


@pytest.mark.parametrize(
    "new",
    [
        each('<li><b>{it.title}</b><i>£{it.id}.00</i><u class="list">{it.price}</u>'),
        each("<li><b>{it.title}</b><i>{it.price}</i>", list(map(book, range(10, 20)))) + each("<p>{it.title}"),
        each("<li><b>{it.title}</b><i>{it.price}</i></li>", list(map(book, range(10, 20))))
        + each('<p class="earlier"><b>{it.title}</b><i>{it.price}</i></p>'),
        each('<div class="card"><b>{it.title}</b><i>{it.price}</i></div>', list(map(book, range(10, 20)))),
    ],
    ids=[
        "new prices beside the old",
        "old titles in the last row",
        "new rows beside the old",
        "a redesign with nothing known",
    ],
)
def test_what_cannot_be_told_from_a_real_change_is_left_alone(cli, crawled, new):
    crawled(rows('row.text("i")'), each("<li><b>{it.title}</b><i>{it.price}</i>"), new)
    source = Path("shop.py").read_text()
    assert cli("repair", "--apply", "--json").json()["changes"] == []
    assert Path("shop.py").read_text() == source
