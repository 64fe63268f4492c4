"""What a recrawl costs beside the first crawl, in CPU and in the store's growth.

    python benchmarks/recrawl.py [--pages 20000] [--repeats 3]

Generated pages have 8 KB of text. Each recrawl is the median of several; its growth is that of the first of them.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import material
import server
from measure import AT_FULL_SPEED, TROTLINE, row, table, timed

ON_A_PAGE = 100
WORDS = ["".join(random.Random(number).choices("etaoinshrdlu", k=2 + number % 7)) for number in range(3000)]
SPIDER = """
from trotline import Entity, Request, Spider, field, follow

class Item(Entity):
    url: str = field(key=True)
    title: str
    text: str

class Shop(Spider):
    url = "{origin}/list/0.html"

    def parse(self, page):
        yield follow([Request(a["href"], stamp=a["data-changed"]) for a in page.all("a.item")], self.item)
        yield follow(page.links("a.next"), self.parse)

    def item(self, page):
        yield Item(url=page.url, title=page.text("h1"), text=page.text("main"))
"""


class Shop:
    """Listings with stamps, a sitemap with the same, and a page for each item that links to ten others."""

    def __init__(self, items: int) -> None:
        self.items, self.edited, self.token = range(items), set[int](), ""
        self._dice = random.Random(0)
        self.change_token()

    def __call__(self, path: str) -> bytes | None:
        kind, _, number = path.removesuffix(".html").strip("/").partition("/")
        if kind == "sitemap.xml":
            urls = (f"<url><loc>/item/{id}.html</loc><lastmod>{self._stamp(id)}</lastmod></url>" for id in self.items)
            return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{"".join(urls)}</urlset>'.encode()
        if kind == "item":
            edited = " (edited)" * (int(number) in self.edited)
            body = f"<h1>Item {number}{edited}</h1>{_text(int(number), len(self.items))}"
        elif kind == "list":
            end = (int(number) + 1) * ON_A_PAGE
            link = '<li><a class="item" href="/item/{0}.html" data-changed="{1}">Item {0}</a>'
            body = "".join(link.format(id, self._stamp(id)) for id in self.items[end - ON_A_PAGE : end])
            body += f'<a class="next" href="/list/{int(number) + 1}.html">Next</a>' * (end < len(self.items))
        elif kind:
            return None
        else:
            body = '<a href="/item/0.html">The shop</a>'
        return f'<!doctype html><meta name="csrf-token" content="{self.token}">{body}'.encode()

    def change_token(self) -> None:
        self.token = self._dice.randbytes(16).hex()

    def edit_a_hundredth(self) -> None:
        self.edited.update(self._dice.sample(self.items, len(self.items) // 100))

    def _stamp(self, id: int) -> str:
        return f"2020-01-0{1 + (id in self.edited)}"


@cache
def _text(id: int, count: int) -> str:
    dice = random.Random(id)
    text = "".join(f"<p>{' '.join(dice.choices(WORDS, k=70))}</p>" for _ in range(20))
    return f"<main>{text}</main>" + "".join(f'<a href="/item/{dice.randrange(count)}.html">See</a>' for _ in range(10))


class Store:
    """A folder to crawl one site into."""

    def __init__(self, folder: str, origin: str, start: str | None) -> None:
        self._folder, self._target = Path(folder), origin + start if start else "shop.py"
        (self._folder / "shop.py").write_text(SPIDER.format(origin=origin))

    def run(self, *words: str, exits: Sequence[int] = (0,)) -> float:
        return timed([*TROTLINE, *words], self._folder / "log", exits).cpu

    def crawl(self, *more: str, exits: Sequence[int] = (0,)) -> float:
        return self.run("crawl", self._target, *AT_FULL_SPEED, *more, exits=exits)

    def size(self, part: str = "") -> int:
        return sum(path.stat().st_size for path in (self._folder / "trotline-data" / part).rglob("*") if path.is_file())


def compare(site: str, pages: server.Pages, start: str | None, repeats: int, **changes: Callable[[], object]) -> None:
    """Print a row for each kind of recrawl. Its function is called before each, to change the site."""
    with tempfile.TemporaryDirectory() as folder, server.serving(pages) as [host]:
        store = Store(folder, host.origin, start)
        first = store.crawl()
        for label, change in changes.items():
            sizes, costs = [store.size()], []
            for _ in range(repeats):
                change()
                host.hits.clear()
                costs.append(store.crawl())
                sizes.append(store.size())
            cpu, growth = sorted(costs)[len(costs) // 2], sizes[1] / sizes[0] - 1
            row(site, label, f"{len(host.hits):,}", f"{first:.2f}", f"{cpu:.2f}", f"{cpu / first:.1%}", f"{growth:.2%}")
            site = ""


def stamped(count: int, repeats: int) -> None:
    for site, start in (("listings with stamps", None), ("`crawl URL` with a sitemap", "/")):
        shop = Shop(count)
        changes = {
            "nothing changed": lambda: None,
            "a new token on every page": shop.change_token,
            "one page in 100 edited": shop.edit_a_hundredth,
        }
        compare(f"{site}, {count:,} pages", shop, start, repeats, **changes)


def tokens() -> list[str]:
    shop = Shop(500)
    with tempfile.TemporaryDirectory() as folder, server.serving(shop) as [host]:
        store = Store(folder, host.origin, None)
        store.crawl()
        first = store.size("archive")
        shop.change_token()
        store.crawl("--full")
        share = store.size("archive") / first - 1
    return ["archive bytes of pages that differ by a token", f"{share:.1%} of the first versions'"]


def after_retiring(count: int, repeats: int) -> list[str]:
    costs = []
    for items in (50, count + 50):
        shop = Shop(items)
        with tempfile.TemporaryDirectory() as folder, server.serving(shop) as [host]:
            store, own = Store(folder, host.origin, None), []
            store.crawl()
            if items > 50:
                shop.items = range(50)
                store.crawl(exits=(0, 1, 2, 3, 4))
                store.run("accept")
            for repeat in range(2 * repeats + 1):
                shop.edited.add(repeat)
                own.append(store.crawl())
            costs.append(sorted(own)[repeats])
    return [
        f"CPU of a run of 50 pages after {count:,} were retired",
        f"{costs[1] / costs[0]:.2f} times a fresh store's",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    table("Recrawls", "site", "recrawl", "requests", "CPU s, first", "again", "of the first", "growth of the store")
    stamped(options.pages, options.repeats)
    for name in material.SITES:
        unchanged = {"nothing changed, by 304s": lambda: None}
        compare(name, server.folder(material.site(name)), "/index.html", options.repeats, **unchanged)
    table("Over time", "measure", "result")
    row(*tokens())
    row(*after_retiring(options.pages, options.repeats))


if __name__ == "__main__":
    main()
