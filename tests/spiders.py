"""Spiders and sites that several tests share."""

import inspect
from datetime import date

from tests.site import PNG, Reply
from trotline import Entity, Image, Page, Results, Spider, field, follow


class Book(Entity):
    id: int = field(key=True)
    title: str
    published: date = field(lambda text: text.removeprefix("Published "))
    cover: Image | None


class Shop(Spider):
    url = "https://shop.example/books"
    every = "6h"

    def parse(self, page: Page) -> Results:
        for row in page.all("li.book"):
            yield Book(id=row["data-id"], title=row.text("a"))
            yield follow(row.links("a"), self.book, id=row["data-id"])
        yield follow(page.links("a[rel=next]"), self.parse)

    def book(self, page: Page, id: str) -> Results:
        yield Book(id=id, published=page.text(".date"), cover=page.attr("src", of="img.cover"))


def shop_source(url, **settings):
    """`Shop` as a file of its own, with these settings."""
    imports = "from datetime import date\nfrom trotline import Entity, Image, Page, Results, Spider, field, follow\n"
    lines = "".join(f"    {name} = {value!r}\n" for name, value in {"url": url, **settings}.items())
    return f"{imports}{inspect.getsource(Book)}{inspect.getsource(Shop)}\n{lines}"


def shop(books=4, per_page=2):
    """Routes for `Shop`, which starts at /books."""
    routes = {}
    for first in range(1, books + 1, per_page):
        ids = range(first, min(first + per_page, books + 1))
        rows = "".join(f'<li class="book" data-id="{id}"><a href="/book/{id}">Book {id}</a></li>' for id in ids)
        onward = f'<a rel="next" href="/books?from={first + per_page}">next</a>' if first + per_page <= books else ""
        routes["/books" if first == 1 else f"/books?from={first}"] = f"<ul>{rows}</ul>{onward}"
    for id in range(1, books + 1):
        routes[f"/book/{id}"] = f'<p class="date">Published {2000 + id}-01-02</p><img class="cover" src="/cover/{id}">'
        routes[f"/cover/{id}"] = Reply(PNG + str(id).encode(), type="image/png")
    return routes


class Seen(Entity):
    path: str = field(key=True)
    text: str | None
    images: list[Image]


class Walker(Spider):
    """Follows every link, and notes each page's path and first paragraph."""

    def parse(self, page: Page) -> Results:
        yield Seen(path="/" + page.url.split("/", 3)[3], text=page.text("p"), images=page.attrs("src", of="img"))
        yield follow(page.links(), self.parse)


def seen(fleet, name="test"):
    return sorted(each["path"] for each in fleet.entities(name=name))
