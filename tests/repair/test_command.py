"""`trotline repair` on a hand-written spider for listings and their items."""

import json
from pathlib import Path

import pytest

from tests.repair.shop import SPIDER, book
from trotline.testing import cases

AGAIN = "\n    def again(self, page):\n        yield dict(url=page.url)\n"


def test_every_kind_of_selector_is_mended_and_the_export_is_as_before(story):
    it = story()
    source = it.file.read_text()
    assert "A repair has been found for" in it.redesign("book").out
    assert it.export() == it.first

    shown = it.repair().out
    assert it.file.read_text() == source
    assert '-PRICE = "p.price_color"  # with its sign\n+PRICE = ".cost"  # with its sign' in shown
    assert "(book.price): 12 of 12 known values, on 12 pages, 6 of which it did not learn from" in shown
    assert "+    return page.text(f\"dt:contains('{label}') + dd\")" in shown

    assert "shop: complete" in it.repair("--apply").out
    assert it.export() == it.first
    (case,) = cases("tests/pages/shop")
    assert case.actual() == case.expected
    assert case.expected["entities"][0]["title"].startswith("The ")

    it.shop.books.append(book(12))
    it.shop.per_page = 7
    it.crawl(0)
    added = next(each for each in it.export() if each["id"] == 112)
    assert (added["title"], added["price"], added["note"]) == (book(12).title, "22.94", "Signed on day 12")


def test_rows_and_what_is_read_in_them_are_mended_and_the_hidden_pages_come_next(story):
    it = story()
    it.redesign("list", "next", "book")
    found = it.repair("--json").json()
    assert {each["subject"] for each in found["changes"]} >= {"book", "book.id", "book.stars", "links to parse"}
    assert found["hidden"] == 13

    said = it.repair("--apply", code=3).out
    assert "The broken links hid 13 pages" in said
    assert "The evidence is a single page" in said
    assert "To fetch the pages: trotline crawl shop" in said
    assert it.export() == it.first

    it.crawl(3)
    it.repair("--apply")
    assert it.export() == it.first
    it.crawl(0)
    assert it.export() == it.first


def test_values_that_really_changed_are_allowed_for_and_shown(story):
    it = story()
    it.shop.books[1].price, it.shop.books[4].price = "£1.50", "£2.75"
    it.redesign("book")
    said = it.repair("--apply").out
    assert "(book.price): 10 of 12 known values" in said
    assert f'"11.17" is now "1.50" on {it.site.url}/book/101' in said
    assert [each["price"] for each in it.export() if each["id"] in (101, 104)] in (["1.50", "2.75"], ["2.75", "1.50"])


def test_the_price_before_a_sale_is_not_taken_for_the_price(story):
    it = story()
    for each in it.shop.books:
        each.was, each.price = each.price, f"£{each.id}.01"
    it.redesign("book")
    found = it.repair("--json", code=3).json()
    assert "book.price" not in [each["subject"] for each in found["changes"]]
    assert [each["what"] for each in found["left"]] == ["price: box.text(PRICE) with 'p.price_color'"]


def test_a_selector_whose_values_are_gone_is_named_and_left_alone(story):
    it = story()
    it.shop.change = lambda html: html.replace('class="chip">', 'class="chip">zz')
    it.redesign("book")
    for flags in (["--apply"], []):
        said = it.repair(*flags, code=3).out.partition("Left alone:")[2]
        assert said.startswith('\n  spiders/shop.py, line 46, tags: page.texts("ul.tags li")\n    No')
    assert 'page.texts("ul.tags li")' in it.file.read_text()
    assert "h1" not in it.file.read_text()


def test_pages_that_keep_the_old_design_keep_their_selectors(story):
    it = story()
    it.redesign(*range(100, 107))
    it.repair("--apply")
    assert 'PRICE = "p.price_color, .cost"' in it.file.read_text()
    assert it.export() == it.first


def test_the_old_pages_outlast_more_suspect_runs_and_a_prune(story):
    it = story()
    it.redesign("book")
    for number in range(2):
        it.shop.change = lambda html, number=number: f"{html}<footer>Visit {number}</footer>"
        it.crawl(3)
    assert it.cli("prune", "shop", "--older-than", "0.001s", "--yes").code == 0
    it.repair("--apply")
    assert it.export() == it.first


def test_a_few_pages_that_raise_are_mended_after_an_incomplete_run(story):
    it = story(books=list(map(book, range(30))), per_page=30)
    it.shop.change = lambda html: html.replace("product_main", "hero") if "<h1>The Otter" in html else html
    assert "shop: incomplete" in it.crawl(3).out
    assert "shop: complete" in it.repair("--apply").out
    assert it.export() == it.first


@pytest.mark.parametrize("sale", [False, True])
def test_a_healthy_run_has_nothing_to_repair(story, sale):
    it = story()
    for each in it.shop.books * sale:
        each.was, each.price = each.price, f"£{each.id - 91}.01"
    it.crawl(0)
    source = it.file.read_text()
    assert "There is nothing to repair" in it.repair("--apply").out
    assert it.file.read_text() == source
    assert not Path("tests").exists()


@pytest.mark.parametrize("new", ['<p class="remark">', '<p class="note big">Signed copies</p><p class="remark">'])
def test_a_loss_that_passed_on_a_small_site_is_still_mended_once(story, new):
    it = story(books=[book(0), book(1)])
    it.shop.change = lambda html: html.replace('<p class="note">', new)
    it.crawl(0)
    assert it.export() != it.first
    assert "The evidence is a single page" in it.repair("--apply").out
    assert it.export() == it.first
    assert "There is nothing to repair" in it.repair().out


def test_a_notice_in_place_of_the_pages_is_not_learned_from(story):
    it = story()
    it.shop.change = lambda html: html if "product_pod" in html else "<h1>Back soon</h1><p>We are at work.</p>"
    assert "A repair has been found" not in it.crawl(3).out
    source = it.file.read_text()
    assert json.loads(it.repair("--apply", "--json", code=3).out)["changes"] == []
    assert it.file.read_text() == source


def test_a_ready_spider_has_nothing_to_repair(cli, serve):
    site = serve({"/": "<h1>Hello</h1>"})
    assert cli("crawl", site.url).code == 0
    result = cli("repair")
    assert result.code == 2
    assert "is a ready spider" in result.err


def test_a_forgotten_entity_takes_only_its_own_old_page_with_it(story):
    it = story()
    it.redesign("book")
    assert it.cli("forget", "shop", "book", "105", "--yes").code == 0
    found = it.repair("--json").json()
    assert {"book.title", "book.about"} <= {each["subject"] for each in found["changes"]}
    assert book(5).title not in str(found)


def test_links_that_have_moved_on_are_not_taken_for_broken_beside_fields_that_are(story):
    it = story(
        SPIDER.replace('page.links("li.next a"), self.parse', 'page.links("h3 a"), self.again') + AGAIN, per_page=8
    )
    earlier = "".join(f'<a class="earlier" href="/book/{each.id}">Earlier</a>' for each in it.shop.books[:8])
    it.shop.books.reverse()
    it.shop.change = lambda html: html + earlier
    it.redesign("book")
    diff = it.cli("repair", "--json").json()["diff"]
    assert ".cost" in diff
    assert "earlier" not in diff
