"""A shop in two designs, and a hand-written spider for the first."""

from dataclasses import dataclass, field

NOUNS = [
    "Otter",
    "Heron",
    "Willow",
    "Lantern",
    "Harbour",
    "Meadow",
    "Compass",
    "Thistle",
    "Ferry",
    "Orchard",
    "Kestrel",
]
SPIDER = '''\
"""The books of a shop."""

from decimal import Decimal

from trotline import Entity, Spider, field, follow

PRICE = "p.price_color"  # with its sign


def cell(page, label):
    return page.text(f"th:contains('{{label}}') + td")


class Book(Entity):
    id: int = field(key=True)
    title: str
    stars: int
    price: Decimal = field(lambda text: text.lstrip("£"))
    author: str
    code: str
    tags: list[str]
    about: str
    note: str | None


class Shop(Spider):
    url = "{url}/page/1"
    delay = 0
    retries = 0

    def parse(self, page):
        for row in page.all("article.product_pod"):
            id = row["data-id"]
            yield Book(id=id, stars=row.text('.rating').split()[0])
            yield follow(row.first("h3 a")["href"], self.book, id=id)
        yield follow(page.links("li.next a"), self.parse)

    def book(self, page, id):
        box = page.first(".product_main")
        yield Book(
            id=id,
            title=box.text("h1"),
            price=box.text(PRICE),
            author=cell(page, "Author"),
            code=cell(page, "Code"),
            tags=page.texts("ul.tags li"),
            about=page.markdown("#about"),
            note=page.text("p.note"),
        )
'''


@dataclass
class Book:
    id: int
    title: str
    price: str
    stars: int
    author: str
    tags: list[str]
    note: str
    was: str = ""

    @property
    def about(self):
        return f"<p>{self.title} was written by {self.author}.</p><p>It has <b>{self.id * 7}</b> pages.</p>"


def book(n):
    title = f"The {NOUNS[n % 11]} and the {NOUNS[n * 3 % 7]}, part {n}"
    tags = [NOUNS[(n + each) % 11].lower() for each in range(2 + n % 2)]
    note = f"Signed on day {n}" * (n % 3 == 0)
    return Book(100 + n, title, f"£{10 + n}.{n * 7 % 90 + 10}", n % 5 + 1, f"A. {NOUNS[n * 5 % 11]}son", tags, note)


@dataclass
class Shop:
    """Call it as a route. `new` says which of "list", "next" and "book", or which books' ids, have the new design."""

    books: list[Book] = field(default_factory=lambda: list(map(book, range(12))))
    new: set = field(default_factory=set)
    per_page: int = 6
    change: object = str
    """A last change of each page's HTML."""

    def __call__(self, hit):
        _, kind, *rest = hit.path.split("/")
        if kind == "page":
            return self.change(self._frame(self._list(int(rest[0]))))
        found = [each for each in self.books if kind == "book" and each.id == int(rest[0])]
        return self.change(self._frame(self._book(found[0]))) if found else 404

    def _frame(self, main):
        picks = "".join(f'<li><a href="/book/{each.id}">{each.title}</a>' for each in self.books[:2])
        menu = '<nav><a href="/page/1">Books</a><a href="/contact">Contact</a></nav>'
        return f"<meta charset=utf-8><title>Shop</title>{menu}<main>{main}</main><aside><ul>{picks}</ul></aside>"

    def _list(self, number):
        rows = "".join(map(self._row, self.books[(number - 1) * self.per_page : number * self.per_page]))
        url, has_more = f"/page/{number + 1}", number * self.per_page < len(self.books)
        if "next" in self.new:
            return f'<div>{rows}</div><div class="pager">' + f'<a class="older" href="{url}">Older</a>' * has_more
        return f"<div>{rows}</div><ul>" + f'<li class="next"><a href="{url}">next</a></li>' * has_more

    def _row(self, it):
        if "list" in self.new:
            link = f'<a class="card-link" href="/book/{it.id}">{it.title}</a>'
            score = f'<span class="score">{it.stars} of 5</span>'
            return f'<div class="card" data-sku="{it.id}"><a href="/cart">Buy</a>{link}{score}</div>'
        link = f'<h3><a href="/book/{it.id}">{it.title}</a></h3>'
        return f'<article class="product_pod" data-id="{it.id}">{link}<p class="rating">{it.stars} stars</p></article>'

    def _book(self, it):
        was = f"<del>{it.was}</del>" * bool(it.was)
        if self.new & {"book", it.id}:
            tags = "".join(f'<a class="chip">{each}</a>' for each in it.tags)
            return (
                f'<section class="detail"><h2 class="name">{it.title}</h2>{was}<span class="cost">{it.price}</span>'
                f"</section><dl><dt>Code</dt><dd>X{it.id}Z</dd><dt>Author</dt><dd>{it.author}</dd></dl><p>{tags}</p>"
                f'<div class="blurb">{it.about}</div>' + f'<em class="remark">{it.note}</em>' * bool(it.note)
            )
        tags = "".join(f"<li>{each}</li>" for each in it.tags)
        return (
            f'<div class="product_main"><h1>{it.title}</h1>{was}<p class="price_color">{it.price}</p></div>'
            f"<table><tr><th>Author<td>{it.author}<tr><th>Code<td>X{it.id}Z</table><ul class=tags>{tags}</ul>"
            f'<div id="about">{it.about}</div>' + f'<p class="note">{it.note}</p>' * bool(it.note)
        )
