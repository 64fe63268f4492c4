import json

import pytest

from tests.site import Reply
from trotline import Entity, Request, Roll, Spider, field, follow
from trotline.engine.query.messages import ending_lines

PAGING = {
    "query": lambda name, n: f"/{name}?page={n}",
    "path": lambda name, n: f"/{name}/page/{n}",
    "bare number": lambda name, n: f"/{name}/{n}",
    "cursor": lambda name, n: f"/more?cursor={name}{n}",
    "body": lambda name, n: ["/search", {"in": name, "offset": n * 10}],
}


class Item(Entity):
    id: str = field(key=True)


class Lists(Spider):
    def parse(self, page):
        reply = page.json()
        if "ids" in reply:
            yield Roll(reply["ids"], reply.get("total"), listing=reply.get("name"))
        yield from (Item(id=id) for id in reply.get("ids", ()))
        for link in reply.get("links", ()):
            yield follow(link if isinstance(link, str) else Request(link[0], json=link[1]), self.parse)


def ids(name, *span):
    return [f"{name}{n}" for n in range(*span)]


def key(link):
    return link if isinstance(link, str) else json.dumps(link)


def listing(name, shown, total, paging="query", *, first_only=False, beside=()):
    """By link: the pages of a listing, ten ids to a page."""
    parts = [shown[at : at + 10] for at in range(0, len(shown), 10)]
    at = [f"/{name}", *(PAGING[paging](name, n) for n in range(1, len(parts)))]
    return {
        key(link): {"ids": part, "total": None if n and first_only else total, "links": [*at[n + 1 : n + 2], *beside]}
        for n, (link, part) in enumerate(zip(at, parts, strict=True))
    }


@pytest.fixture
def crawl(fleet, serve):
    site = serve()

    def crawl(pages, starts=("/",)):
        def answer(hit):
            found = pages.get(key([hit.path, json.loads(hit.body)]) if hit.body else hit.path)
            return Reply(json.dumps(found), type="application/json") if found else 404

        site.routes["*"] = answer
        return fleet.crawl(Lists, url=[site.url + path for path in starts], delay=0)

    crawl.url = site.url
    return crawl


@pytest.mark.parametrize("paging", PAGING)
@pytest.mark.parametrize("found_by", ["starts", "index", "sidebars"])
@pytest.mark.parametrize(("sizes", "first_only"), [((50, 30, 25), False), ((40, 40, 40), False), ((50, 30, 50), True)])
@pytest.mark.slow
def test_each_listing_is_held_to_its_own_total(fleet, crawl, paging, found_by, sizes, first_only):
    firsts = ["/a", "/b", "/c"]

    def site(missing):
        pages, beside = {"/": {"links": firsts}}, firsts * (found_by == "sidebars")
        for name, size in zip("abc", sizes, strict=True):
            shown = ids(name, size - missing * (name == "a"))
            pages |= listing(name, shown, size, paging, first_only=first_only, beside=beside)
        return pages

    starts = {"starts": firsts, "index": ["/"], "sidebars": ["/a"]}[found_by]
    assert crawl(site(0), starts).result.verdict == "complete"
    run, status = crawl(site(12), starts), fleet.reader.status()
    assert (run.result.verdict, len(fleet.entities())) == ("incomplete", sum(sizes))
    assert (status["listing"], status["claimed"], status["listed"]) == (crawl.url + "/a", sizes[0], sizes[0] - 12)
    assert ending_lines(run)[0].endswith(crawl.url + "/a")


def page(shown, total=None, *links, **more):
    return {"ids": shown, "total": total, "links": links, **more}


WHOLE = {
    "a total that drifts": {
        "/": page(ids("a", 10), 20, "/x7"),
        "/x7": page(ids("a", 10, 20), 21, "/y8"),
        "/y8": page(["a20"], 21),
    },
    "pages with no total that an index leads to": {
        "/": {"links": ["/one", "/two"]},
        "/one": page(ids("a", 10), 20),
        "/two": page(ids("a", 10, 20)),
    },
    "the whole site's total on each category": {
        "/": page(ids("a", 10), 30, "/b"),
        "/b": page(ids("b", 20), 30),
    },
    "a first page in another order": {
        "/": page([], None, "/a", "/a?sort=new"),
        "/a?sort=new": page(ids("a", 20, 30), 30),
    }
    | listing("a", ids("a", 30), 30),
    "a split by facet": {
        "/": page(ids("a", 5), 30, "/?in=a", "/?in=b"),
        "/?in=a": page(ids("a", 15), 15),
        "/?in=b": page(ids("b", 15), 15),
    },
    "a total on the index alone": {
        "/": page([], 30, "/a", "/b"),
        "/a": page(ids("a", 10), 10),
        "/b": page(ids("b", 20)),
    },
    "listings that overlap": {"/": page(ids("a", 20), 20, "/b"), "/b": page(ids("a", 10, 30), 20)},
    "a total that is too low": {"/": page(ids("a", 10), 15, "/x"), "/x": page(ids("a", 10, 20), 15)},
}


@pytest.mark.parametrize("site", WHOLE)
def test_a_whole_listing_is_not_taken_for_several_short_ones(crawl, site):
    assert crawl(WHOLE[site]).result.verdict == "complete"


def test_a_page_that_repeats_ids_does_not_make_up_the_total(crawl):
    pages = listing("a", ids("a", 10) + ids("a", 9, 19), 20) | listing("b", ids("b", 50), 50)
    assert crawl(pages, ["/a", "/b"]).result.stats.listed == 19


def test_a_name_tells_apart_listings_that_are_both_short_of_one_total(fleet, crawl):
    crawl({"/": page(ids("a", 15), 20, "/b", name="mugs"), "/b": page(ids("b", 15), 20, name="cups")})
    assert [fleet.reader.status()[name] for name in ("state", "listing", "listed")] == ["incomplete", "mugs", 15]
