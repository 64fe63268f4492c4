import random
import string
from itertools import count

import pytest

from tests.site import links
from trotline import Entity, Request, Spider, field, follow
from trotline.engine.health import sampling
from trotline.sites.website import Website

MENU = "<nav><a href='/'>Home</a> " + " ".join(f"menu{a}{b}" for a in "abcdefgh" for b in "abcdefgh") + "</nav>"
REQUESTS = count(1000)


def words(seed, many):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(many))


def html(title, text, footer="Imprint", **more):
    rest = "".join(f"<div class={name}>{value}</div>" for name, value in more.items())
    return f"<meta charset=utf-8><title>Shop</title>{MENU}<h1>{title}</h1><p>{text}</p>{rest}<footer>{footer}</footer>"


def product(n, **changed):
    own = {"title": words(n, 3 + n % 3), "text": words(-n - 1, 30), "price": f"{5 + n * 7 % 90}.95"}
    return html(**own | {"stock": f"Only {n + 1} left", "rank": n + 1, "author": words(n + 0.5, 2)} | changed)


def templated(n, **changed):
    return html(
        **{"title": f"Blue Mug {n}", "text": f"This is the long and valuable text of mug {n}, in blue"} | changed
    )


class Product(Entity):
    id: int = field(key=True)
    title: str | None
    text: str | None
    stock: str | None
    author: str | None
    price: float | None
    rank: int | None
    ad: str | None = field(volatile=True)


class Products(Spider):
    stamps: object = staticmethod(lambda n: None)
    style: object = staticmethod(lambda title: title)

    def parse(self, page):
        for n, url in enumerate(page.links("a[href^='/p/']")):
            yield follow(Request(url, stamp=self.stamps(n)), self.product, id=n)

    def product(self, page, id):
        if page.first("h1"):
            rest = {name: page.text(f".{name}") for name in ("stock", "author", "price", "rank", "ad")}
            yield Product(id=id, title=self.style(page.text("h1")), text=page.text("p"), **rest)


@pytest.fixture
def shop(fleet, serve):
    """Crawl a shop, and give a function that changes its pages and crawls it again."""

    def start(size, page=product, spider=Products, **settings):
        pages = {f"/p/{n}": page(n) for n in range(size)}
        site = serve({"/": links(*pages), "/robots.txt": 404} | pages)
        assert fleet.crawl(spider, url=site.url, delay=0, **settings).result.verdict == "complete"

        def again(change, which=range(size), **more):
            site.routes |= {f"/p/{n}": change(n) for n in which}
            return fleet.crawl(spider, url=site.url, delay=0, **settings | more)

        again.site = site
        return again

    return start


NOTICES = {
    "request id": lambda n: html("Down for maintenance", f"We will be back soon. Request {next(REQUESTS)}"),
    "id of letters": lambda n: html("Wartung", f"Bitte kommen Sie später wieder. Kennung {words(n + 0.1, 1)}"),
    "soft 404": lambda n: html("Not found", f"Sorry, there is nothing at /p/{n}"),
    "Japanese": lambda n: html(
        "メンテナンス中", f"ただいまメンテナンス中です。受付番号{next(REQUESTS)}をお伝えください"
    ),
    "nothing to extract": lambda n: f"{MENU}<div>We could not find /p/{n} at 12:{n % 60:02}</div>",
}


@pytest.mark.parametrize("notice", NOTICES)
@pytest.mark.parametrize(("page", "spider"), [(product, Products), (templated, Products), (templated, Website)])
def test_a_notice_on_a_tenth_of_the_pages_is_held_for_as_long_as_it_stays(fleet, shop, notice, page, spider):
    again = shop(100, page, spider)
    before = fleet.entities()
    for _ in range(2):
        run = again(NOTICES[notice], range(10))
        assert (run.result.verdict, fleet.entities()) == ("suspect", before)
        assert "nearly the same text" in run.result.findings[0].after
        assert run.result.findings[0].example in {f"{again.site.url}/p/{n}" for n in range(10)}
    assert (again(page).result.verdict, fleet.changes()) == ("complete", [])


@pytest.mark.slow
def test_a_few_notices_are_found_when_a_new_footer_changes_every_page(shop):
    again = shop(600, spider=Website)
    run = again(lambda n: NOTICES["request id"](n) if n < 15 else product(n, footer="Our new terms"))
    assert "'Down for maintenance We will be back soon." in run.result.findings[0].after
    assert run.result.stats.changes == {}


@pytest.mark.parametrize("notice", ["request id", "nothing to extract"])
def test_notices_are_found_when_stamps_leave_only_a_few_pages_to_download(shop, notice):
    again = shop(100, stamps=lambda n: "old")
    run = again(NOTICES[notice], stamps=lambda n: "new" if n < 4 else "old")
    assert (run.result.verdict, run.result.stats.trusted) == ("suspect", 96)


def test_a_limited_run_is_judged_by_the_pages_that_it_saw(shop):
    assert shop(50, templated)(NOTICES["request id"], max_pages=8).result.verdict == "suspect"


def test_listing_pages_that_turn_into_a_notice_are_found(fleet, serve):
    class Categories(Products):
        def start(self):
            return [follow(f"{self.url}/c/{n}", self.category) for n in range(30)]

        def category(self, page):
            for url in page.links("a[href^='/p/']"):
                yield follow(url, self.product, id=url.rpartition("/")[2])

    site = serve({f"/c/{n}": links(f"/p/{n}") for n in range(30)} | {f"/p/{n}": product(n) for n in range(30)})
    fleet.crawl(Categories, url=site.url, delay=0)
    site.routes |= {f"/c/{n}": NOTICES["request id"](n) for n in range(6)}
    assert fleet.crawl(Categories, url=site.url, delay=0).result.verdict == "suspect"


def test_a_page_whose_published_output_was_not_stored_is_compared_with_its_entities(fleet, shop):
    again = shop(40)
    pages = fleet.data.pages("test")
    rows = dict(pages.items())
    for row in rows.values():
        row.published.place, row.published.digest, row.published.run = None, "", 0
    pages.put(rows)
    assert again(NOTICES["request id"], range(6)).result.verdict == "suspect"


HEALTHY = {
    "sold out": lambda n: product(n, stock="Sold out"),
    "marked in the title": lambda n: product(n, title=words(n, 3 + n % 3) + " (closed)"),
    "a sale price": lambda n: product(n, price="10"),
    "a price rise to round numbers": lambda n: product(n, price=round((5.95 + n * 7 % 90) * 3)),
    "a re-ranking": lambda n: product(n, rank=n * 17 % 40 + 1),
    "a counter": lambda n: product(n, rank=n + 500 + n * 17 % 40 * 9),
    "a new footer": lambda n: product(n, footer=words(0, 20)),
    "new texts": lambda n: product(n, title=words(n + 99, 3 + n % 3), text=words(n + 999, 30)),
    "deleted spam": lambda n: product(n, text="This was removed") if n < 4 else product(n),
    "no longer wanted": lambda n: product(n).replace("h1>", "h2>") if n < 8 else product(n),
}


@pytest.mark.parametrize("change", HEALTHY)
@pytest.mark.parametrize("spider", [Products, Website])
@pytest.mark.slow
def test_an_ordinary_change_of_many_pages_is_healthy(shop, change, spider):
    assert shop(40, spider=spider)(HEALTHY[change]).result.findings == []


@pytest.mark.parametrize("spider", [Products, Website])
def test_pages_that_were_always_nearly_the_same_may_all_change(shop, spider):
    again = shop(40, lambda n: templated(n, views=f"Seen {n * 3} times", ad=words(n, 12)), spider)
    for change in (
        lambda n: templated(n, views=f"Seen {n * 5 + 1} times", ad=words(n, 12), footer=words(1, 15)),
        lambda n: templated(n, title=f"Red Mug {n}", ad=words(n, 12), footer=words(2, 15)),
    ):
        assert again(change).result.findings == []


def test_many_posts_may_be_marked_as_deleted(shop):
    assert shop(40)(lambda n: product(n, text="[deleted]"), range(15)).result.findings == []


def test_codes_may_all_change(shop):
    again = shop(20, lambda n: product(n, title=f"X{n}"))
    assert again(lambda n: product(n, title=f"Y{n * 7}")).result.findings == []


def test_a_volatile_field_may_become_anything(shop):
    again = shop(20, lambda n: product(n, ad=words(n, 12)))
    assert again(lambda n: product(n, ad="Advertise here")).result.findings == []


def test_new_pages_from_a_template_are_healthy(shop):
    again = shop(20)
    again.site.routes["/"] = links(*(f"/p/{n}" for n in range(35)))
    assert (
        again(lambda n: product(n, title="Coming soon", text=f"More on {n} shortly"), range(20, 35)).result.findings
        == []
    )


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("title", lambda n: f"{n + 3},50 €", "a price"),
        ("title", lambda n: f"{n % 28 + 1} March 2026", "a date"),
        ("title", lambda n: f"Home > Mugs > {words(n, 3 + n % 3)}", "a breadcrumb"),
        ("title", lambda n: words(n + 0.7, 2), "unrelated text of another form"),
        ("title", lambda n: words(n + 0.5, 2), "the value of author"),
        ("title", lambda n: words(n, 3 + n % 3) + words(-n - 1, 30), "a far longer text"),
        ("title", lambda n: "Add to basket", "nearly the same text"),
        ("author", lambda n: "Share this", "nearly the same text"),
        ("price", lambda n: n * 13 % 50, "an unrelated whole number"),
        ("rank", lambda n: 0 if n % 2 else n % 7, "an unrelated number of another size"),
    ],
)
@pytest.mark.slow
def test_a_field_that_changes_in_kind_on_most_entities_is_suspect(fleet, shop, name, value, said):
    (finding,) = shop(40)(lambda n: product(n, **{name: value(n)})).result.findings
    assert (finding.type, finding.field) == ("product", name)
    assert finding.after.startswith(said)
    assert (fleet.do("reparse").result.verdict, fleet.do("accept").result.verdict) == ("suspect", "complete")


@pytest.mark.parametrize(
    "style", [str.upper, lambda title: title.split()[0], lambda title: f"{title} {words(title, 30)}"]
)
def test_a_spider_may_be_edited_to_give_other_text(fleet, shop, style):
    again = shop(20)
    fleet.add(Products, url=again.site.url, style=style)
    assert (fleet.do("reparse").result.verdict, len(fleet.changes())) == ("complete", 20)


def test_nothing_is_compared_in_a_first_crawl_or_an_unchanged_one(shop, monkeypatch):
    monkeypatch.delattr(sampling, "read")
    assert shop(10)(product).result.verdict == "complete"
