"""A shop as plain data: how it changes, the pages that it serves, and what a spider should find on them."""

import re
import zlib
from dataclasses import dataclass, field
from itertools import count

from tests.site import PNG

URL = "http://shop.test"
_ON_A_PAGE = 3
_WORDS = re.findall(r"\w+", "oak elm ash fir yew red blue tall wide flat mug jug pan pot lid bowl cup fork tray vase")


@dataclass
class Item:
    id: int
    title: str
    price: int
    maker: int
    note: str | None = None
    colour: str | None = None
    picture: bool = False
    is_garbled: bool = False
    """Its price cannot be read."""
    link: str = "plain"
    """How listings lead to its page: plain, stamped, redirect or dead."""
    related: int | None = None
    spelling: str | None = None
    """What its page calls its maker's town, which other pages may call otherwise."""


@dataclass
class Listing:
    items: list[int] = field(default_factory=list)
    badge: str | None = None
    """Shown with each of its items, so that listings disagree."""
    neighbour: int | None = None
    is_on_home: bool = True


@dataclass
class Page:
    """What a page says, before it is written as HTML."""

    kind: str
    links: list[str] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    badge: str | None = None


class Shop:
    def __init__(self, chance):
        self._chance, self._ids = chance, count(1)
        self.items, self.listings = {}, {number: Listing() for number in range(4)}
        self.has_etags = chance.random() < 0.7
        self.failing = {}
        """By path: the status that it answers with."""
        self.notice = False
        """Items' pages and pictures answer with a notice, under their usual validators."""
        for _ in range(chance.randint(12, 16)):
            self._add()
        # One item that only another's page leads to.
        hidden, other = chance.sample([*self.items.values()], 2)
        self._unlist(hidden)
        other.related = hidden.id

    def change(self):
        chance = self._chance
        for _ in range(chance.choice([0, 1, 2, 4, 6])):
            item, listing = chance.choice([*self.items.values()]), chance.choice([*self.listings.values()])
            match chance.randrange(13):
                case 0:
                    self._add()
                case 1 if len(self.items) > 8:
                    self._unlist(item)
                    del self.items[item.id]
                case 2 | 3:
                    if chance.random() < 0.7:
                        self._unlist(item)
                    self._list(item, listing)
                case 4:
                    self._unlist(item)
                case 5:
                    item.price, item.is_garbled = item.price + 1, chance.random() < 0.3
                case 6:
                    item.title = self._words(3)
                case 7:
                    item.note, item.colour = self._maybe(self._words(5)), self._maybe(self._words(1))
                case 8:
                    item.link, item.picture = self._link(), chance.random() < 0.3
                case 9:
                    item.maker, item.spelling = chance.randint(1, 2), self._maybe(self._words(1))
                case 10:
                    item.related = self._maybe(chance.choice([*self.items]))
                case 11:
                    listing.badge = self._maybe(self._words(1))
                case 12:
                    listing.neighbour, listing.is_on_home = self._maybe(chance.randrange(4)), chance.random() < 0.8

    def clear_out(self):
        """Take most items off the listings for good, which makes a run suspect although it is right."""
        for item in self._chance.sample([*self.items.values()], len(self.items) * 3 // 4):
            self._unlist(item)

    def leave_an_item_on_one_listing(self):
        """Take an item that several listings show off all but one, and give the pages that still show it."""
        for item in self.items.values():
            holders = [listing for listing in self.listings.values() if item.id in listing.items]
            for listing in self._chance.sample(holders, max(len(holders) - 1, 0)):
                listing.items.remove(item.id)
            if len(holders) > 1:
                return [path for path, page in self.pages().items() if page.kind == "listing" and item in page.items]
        return []

    def pages(self):
        """By path."""
        found = {"/": Page("home", [f"/list/{n}/0" for n, each in self.listings.items() if each.is_on_home])}
        for number, listing in self.listings.items():
            starts = range(0, len(listing.items) or 1, _ON_A_PAGE)
            for start in starts:
                links = [f"/list/{number}/{start + _ON_A_PAGE}"] * (start != starts[-1])
                links += [f"/list/{listing.neighbour}/0"] * (listing.neighbour is not None)
                items = [self.items[id] for id in listing.items[start : start + _ON_A_PAGE]]
                found[f"/list/{number}/{start}"] = Page("listing", links, items, listing.badge)
        for item in self.items.values():
            if item.link != "dead":
                found[f"/item/{item.id}"] = Page("item", [f"/item/{item.related}"] * bool(item.related), [item])
        return found

    def answer(self, path, etag, pages):
        """The status, headers and body for a request."""
        if path in self.failing:
            return self.failing[path], {}, b""
        if path.startswith("/go/"):
            return 302, {"location": path.replace("/go/", "/item/")}, b""
        if path not in pages and not path.endswith(".png"):
            return 404, {}, b""
        body = PNG + path.encode() if path.endswith(".png") else _html(pages[path]).encode()
        headers = {"content-type": "text/html"} | ({"etag": f'"{zlib.crc32(body)}"'} if self.has_etags else {})
        if self.notice and path.startswith(("/item/", "/picture/")):
            return 200, headers, f"<h1>We will be back soon (request {self._chance.getrandbits(32)})</h1>".encode()
        return (304, headers, b"") if etag and etag == headers.get("etag") else (200, headers, body)

    def _add(self):
        chance = self._chance
        item = Item(next(self._ids), self._words(3), chance.randint(1, 99), chance.randint(1, 2), link=self._link())
        item.note, item.spelling = self._maybe(self._words(5)), self._maybe(self._words(1))
        item.picture = chance.random() < 0.2
        self.items[item.id] = item
        for listing in chance.sample([*self.listings.values()], chance.choice([1, 1, 2])):
            self._list(item, listing)

    def _list(self, item, listing):
        if item.id not in listing.items:
            listing.items.insert(self._chance.randint(0, len(listing.items)), item.id)

    def _unlist(self, item):
        for listing in self.listings.values():
            listing.items = [id for id in listing.items if id != item.id]

    def _link(self):
        return self._chance.choices(["plain", "stamped", "redirect", "dead"], [5, 5, 2, 1])[0]

    def _words(self, count):
        return " ".join(self._chance.sample(_WORDS, count))

    def _maybe(self, value):
        return value if self._chance.random() < 0.6 else None


def _html(page):
    links = "".join(f'<a href="{link}">more</a>' for link in page.links)
    if page.kind == "item":
        return f"{_details(page.items[0])}<nav>{links}</nav>"
    rows = []
    for item in page.items:
        stamp = f' title="{zlib.crc32(_details(item).encode())} {item.related}"' if item.link == "stamped" else ""
        href = f"/{'go' if item.link == 'redirect' else 'item'}/{item.id}"
        price = f"about {item.price}" if item.is_garbled else item.price
        rows.append(f'<li id="{item.id}"><a href="{href}"{stamp}>{item.title[:7]}</a><b>{price}</b>')
    return f"<ul>{''.join(rows)}</ul><em>{page.badge or ''}</em><nav>{links}</nav>"


def _details(item):
    picture = f'<img src="/picture/{item.id}.png">' * item.picture
    maker = f'<address id="{item.maker}">{item.spelling or ""}</address>'
    return f"<h1>{item.title}</h1><p>{item.note or ''}</p><i>{item.colour or ''}</i>{picture}{maker}"
