"""Where a selector may be written, and what an edit leaves as it is."""

import ast
from html import escape
from pathlib import Path

import pytest

from tests.repair.shop import SPIDER, book

HEAD = """\
from trotline import Spider, follow
{top}

class Shop(Spider):
    url = "{{url}}/page/1"
    delay = 0
    heading = "h1"

    def parse(self, page):
        yield follow(page.links("main a[href*=book]"), self.book)

    def book(self, page):
        {body}
"""
BOOKS = list(map(book, range(6)))


def spider(body, top=""):
    return HEAD.format(top=top, body=body.replace("{", "{{").replace("}", "}}"))


@pytest.mark.parametrize(
    ("top", "body", "mended"),
    [
        ("", "yield dict(url=page.url, title=page.text(self.heading))", 'heading = "h2.name"'),
        (
            "FIELDS = {{'title': 'h1', 'price': '.price_color'}}",
            'yield {"url": page.url} | {name: page.text(css) for name, css in FIELDS.items()}',
            "{'title': 'h2.name', 'price': '.cost'}",
        ),
        (
            "def grab(page, css): return page.text(css).upper()",
            'yield dict(url=page.url, title=grab(page, "h1"), price=grab(page, ".price_color"))',
            'title=grab(page, "h2.name"), price=grab(page, ".cost")',
        ),
        ("BOX = '.product_main'", 'yield dict(url=page.url, title=page.text(BOX + " h1"))', 'page.text("h2.name")'),
        ("", 'yield dict(url=page.url, title=page.text("//h1/text()"))', 'page.text("h2.name")'),
        ("", 'yield dict(url=page.url, title=page.xpath("//h1/text()")[0])', 'page.texts("h2.name")[0]'),
        ("", "yield dict(url=page.url, title=f\"{page.text('h1')}\")", "{page.text('h2.name')}"),
        ("", 'yield dict(url=page.url, title=page.first("h1").text().lower())', 'page.first("h2.name").text()'),
        ("", 'yield dict(url=page.url, tags=[it.text() for it in page.all(".tags li")])', 'page.all("a.chip")'),
        ("", 'yield dict(url=page.url, about=page.html("#about"))', 'page.html(".blurb")'),
    ],
)
def test_a_selector_is_mended_where_it_is_written(story, top, body, mended):
    it = story(spider(body, top), books=BOOKS)
    it.redesign("book")
    it.repair("--apply")
    assert mended in it.file.read_text()
    assert it.export() == it.first


def test_a_selector_in_a_helper_file_is_mended_there(story):
    Path("spiders").mkdir()
    helper = Path("spiders/_parts.py")
    helper.write_text("def title(page):\n    return page.text('h1')\n")
    it = story(spider("yield dict(url=page.url, title=title(page))", "from _parts import title"), books=BOOKS)
    it.redesign("book")
    assert "+++ spiders/_parts.py" in it.repair("--apply").out
    assert helper.read_text() == "def title(page):\n    return page.text('h2.name')\n"
    assert it.export() == it.first


@pytest.mark.parametrize(
    ("encoding", "ending", "first"),
    [("utf-8-sig", "\r\n", ""), ("cp1252", "\r\n", "# coding: cp1252\n"), ("utf-8", "\n", "\x0c\n")],
)
def test_every_other_byte_of_the_file_stays(story, encoding, ending, first):
    source = first + spider('yield dict(été="é£",  url=page.url,title = page.text( "h1" ))  # größer').rstrip()
    it = story(source, encode=lambda text: text.replace("    ", "\t").replace("\n", ending).encode(encoding))
    it.file.chmod(0o750)
    before = it.file.read_bytes()
    it.redesign("book")
    it.repair("--apply")
    assert it.file.read_bytes() == before.replace(b'( "h1" )', b'( "h2.name" )')
    assert it.file.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("read", ['page.text(".price_color")', "f\"{page.text('.price_color')}\""])
@pytest.mark.parametrize("label", ['")+open("x")#', "')}{open('x')}", "\\\"'\u202e:"])
def test_text_from_a_page_stays_text(story, read, label):
    it = story(spider(f"yield dict(url=page.url, price={read})"), books=BOOKS)
    it.shop.change = lambda html: html.replace('<span class="cost">', f"<span>0</span><b>{escape(label)}</b><span>")
    names = {node.id for node in ast.walk(ast.parse(it.file.read_bytes())) if isinstance(node, ast.Name)}
    it.redesign("book")
    said = it.cli("repair", "--apply").out
    assert "Wrote" in said or (read[0] == "f" and "could not be written in its place" in said)
    assert {node.id for node in ast.walk(ast.parse(it.file.read_bytes())) if isinstance(node, ast.Name)} == names
    assert "\u202e" not in it.file.read_text()
    assert it.export() == it.first


def test_a_value_that_is_now_written_another_way_is_found_by_what_the_spider_made_of_it(story):
    it = story(spider('yield dict(url=page.url, price=page.text(".price_color").removeprefix("£"))'), books=BOOKS)
    it.shop.change = lambda html: html.replace('"cost">£', '"cost">GBP ')
    it.redesign("book")
    it.repair("--apply")
    assert "import Spider, follow\nfrom trotline.transforms import between\n" in it.file.read_text()
    assert it.export() == it.first


def test_the_stored_values_serve_where_the_old_pages_are_lost(story):
    it = story(books=BOOKS)
    it.shop.new = {"book"}
    it.shop.change = lambda html: html.replace('"detail"', '"product_main"').replace("</main>", "<p>.</p>" * 99)
    old = list(Path("trotline-data").glob("**/archive/shop/*/*.zst"))
    assert old
    for path in old:
        path.unlink()
    it.crawl(3)
    it.repair("--apply")
    assert it.export() == it.first


def test_a_badge_whose_presence_is_the_value_is_mended(story):
    it = story(spider('yield dict(url=page.url, signed=page.first("p.note") is not None, t=page.text("h1"))'))
    it.redesign("book")
    it.repair("--apply")
    assert 'page.first("em.remark") is not None' in it.file.read_text()
    assert it.export() == it.first


def test_annotations_may_be_postponed(story):
    it = story(SPIDER.replace("from decimal", "from __future__ import annotations\n\nfrom decimal"), books=BOOKS)
    it.redesign("book")
    it.repair("--apply")
    assert it.export() == it.first


def test_a_class_that_serves_other_sites_keeps_its_old_selector(story):
    table = 'sites = [dict(name="shop", url="{url}/page/1", kind="a"), dict(name="other", url="{url}/page/2")]'
    source = spider('yield dict(url=page.url, kind=self.kind, title=page.text("h1"))')
    it = story(source.replace('url = "{url}/page/1"', f'kind = "b"\n    {table}'), books=BOOKS)
    it.redesign("book")
    it.repair("--apply")
    assert 'page.text("h1, h2.name")' in it.file.read_text()
    assert it.export() == it.first
