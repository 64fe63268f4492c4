"""The demo's spider."""

from datetime import date
from decimal import Decimal

from trotline import Entity, Image, Page, Results, Spider, field, follow


class Book(Entity):
    id: int = field(key=True)
    title: str
    price: Decimal = field(lambda text: text.removeprefix("$"))
    published: date = field(lambda text: text.removeprefix("Published "))
    cover: Image | None


class Shop(Spider):
    url = "http://127.0.0.1:8765/books"  # the demo puts the port that it got here
    delay = 0.05
    retry_after = 0.2

    def parse(self, page: Page) -> Results:
        for row in page.all("li.book"):
            yield Book(id=row["data-id"], title=row.text("a"), price=row.text(".price"))
            yield follow(row.links("a"), self.book, id=row["data-id"])
        yield follow(page.links("nav a"), self.parse)

    def book(self, page: Page, id: str) -> Results:
        yield Book(id=id, published=page.text(".date"), cover=page.attr("src", of="img.cover"))
