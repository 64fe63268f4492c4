"""Repairs of the spiders that `new` writes."""

import json

import pytest

from tests.repair.shop import Shop, book
from tests.site import Reply


def crawled(cli, url, *examples):
    made = cli("new", url, "--json", *(f"--example={each}" for each in examples))
    assert made.code == 0, made.err
    assert cli("crawl", made.json()["spider"], "--delay=0").code == 0
    return made.json()["spider"], exported(cli)


def exported(cli):
    return sorted(({k: v for k, v in row.items() if k != "_changed"} for row in cli("export").lines()), key=str)


def mend(cli, name):
    assert cli("crawl", name, "--delay=0").code == 3
    result = cli("repair", "--apply")
    assert result.code == 0, result.out + result.err


def with_schema(shop, html):
    found = [each for each in shop.books if f"<h1>{each.title}<" in html]
    data = [{"@type": "Book", "name": each.title, "author": {"name": each.author}} for each in found]
    return html + "".join(f'<script type="application/ld+json">{json.dumps(each)}</script>' for each in data)


def test_markup_stands_in_for_structured_data_that_is_gone(cli, serve):
    shop = Shop(change=lambda html: with_schema(shop, html), books=list(map(book, range(6))))
    url = serve({"*": shop}).url + "/page/1"
    name, first = crawled(cli, url, f"title={book(2).title}", f"author={book(2).author}")
    assert len(first) == 6
    shop.new, shop.change = {"book"}, str
    mend(cli, name)
    assert exported(cli) == first


@pytest.mark.parametrize("schema", [False, True])
def test_what_tells_an_items_page_from_the_others_is_mended(cli, serve, schema):
    shop = Shop(books=list(map(book, range(8))))
    shop.change = (lambda html: with_schema(shop, html)) if schema else str
    url = serve({"*": shop}).url + "/book/102"
    name, first = crawled(cli, url, f"title={book(2).title}", f"author={book(2).author}")
    assert len(first) == 8
    shop.new, shop.change = {"book"}, str
    mend(cli, name)
    assert exported(cli) == first


def test_the_paths_into_an_api_are_mended(cli, serve):
    books = list(map(book, range(8)))
    old = {"books": [{"id": each.id, "title": each.title, "price": each.price} for each in books]}
    new = {"data": {"items": [{"id": it.id, "name": it.title, "offer": {"amount": it.price}} for it in books]}}
    site = serve({"/api": Reply(json.dumps(old), type="application/json")})
    name, first = crawled(cli, site.url + "/api", f"title={books[1].title}", f"price={books[1].price}")
    assert len(first) == 8
    site.routes["/api"] = Reply(json.dumps(new), type="application/json")
    mend(cli, name)
    assert exported(cli) == first
