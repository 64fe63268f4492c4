"""A repair in the dashboard, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.repair.shop import SPIDER, Shop, book


@pytest.fixture
def file(dashboard, serve):
    """The file of a spider whose pages have been redesigned."""
    shop, path = Shop(books=list(map(book, range(6)))), Path("spiders/shop.py")
    path.write_text(SPIDER.format(url=serve({"*": shop}).url))
    for state in ("complete", "incomplete"):
        dashboard.do("crawl")
        dashboard.wait_for(state)
        shop.new, shop.books[1].price = {"book"}, "<b>1</b>.50"
    return path


def test_an_operator_sees_the_diff_and_applies_it(chromium, dashboard, file):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"{dashboard.server.url}&spider=shop")
        expect(page.locator(".diff .added").first).to_contain_text('PRICE = ".cost"', timeout=60_000)
        expect(page.locator(".repair")).to_contain_text("book.price: 5 of 6 known values")
        assert ".cost" not in file.read_text()
        page.get_by_text("Apply repair").click()
        expect(page.locator("h1")).to_contain_text("Complete", timeout=60_000)
    assert 'PRICE = ".cost"' in file.read_text()
    assert Path("tests/test_shop_pages.py").exists()


def test_only_the_repair_that_was_shown_is_applied(dashboard, file):
    shown = dashboard.get("repair", spider="shop")
    file.write_text(edited := file.read_text() + "# a later edit\n")
    assert "has changed since" in dashboard.post("mend", spider="shop", id=shown["id"])["error"]
    assert file.read_text() == edited
