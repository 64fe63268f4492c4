"""What the archive stores again, and at what price."""

import random
from secrets import token_hex

import pytest

from tests.site import Reply, links, redirect, with_etags
from tests.spiders import Walker
from trotline.engine.storage import archive


def prose(words, seed=1):
    chance = random.Random(seed)
    vocabulary = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(3000)]
    return " ".join(chance.choices(vocabulary, k=words))


def with_token(text):
    middle = len(text) // 2
    return f'<p>Hello</p>{text[:middle]}<input name="csrf" value="{token_hex(16)}">{text[middle:]}'


def place(fleet):
    [(_, page)] = fleet.data.pages("test").items()
    return page.fetched.place


def size(fleet):
    return sum(dict(fleet.store.blobs("archive")).values())


def bodies(fleet, lose=None):
    found = archive.read_all(fleet.data, "test", *filter(None, [lose]))
    return [each.body.decode() for each in found if not each.url.endswith("robots.txt")]


@pytest.mark.parametrize("words", [200, 5000, 500_000])
def test_a_page_that_differs_by_a_token_costs_a_tenth_also_after_an_edit(fleet, serve, words):
    site, sent = serve(), []
    for text in (prose(words), prose(words)[: words * 4] + prose(words // 3, 2)):
        for visit in range(3):
            site.routes["/"], before = with_token(text), size(fleet)
            sent.append(site.routes["/"])
            fleet.crawl(Walker, url=site.url)
            whole = place(fleet).base or place(fleet)
            assert visit == 0 or size(fleet) - before <= whole.length / 10
    assert bodies(fleet) == sent
    assert (archive.read(fleet.data, place(fleet)).body.decode(), archive.lost_bytes(fleet.data, "test")) == (
        sent[-1],
        0,
    )


@pytest.mark.parametrize("harm", ["deleted", "damaged", "emptied"])
def test_a_lost_base_costs_the_next_version_only_its_saving(fleet, serve, harm):
    site = serve({"/": lambda _: with_token(prose(500))})
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
    base = place(fleet).base
    path = fleet.store.folder / base.blob
    path.write_bytes(b"" if harm == "emptied" else path.read_bytes()[:300] + b"damage" + path.read_bytes()[306:])
    if harm == "deleted":
        path.unlink()
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    errors = []
    assert (place(fleet).base, len(bodies(fleet, errors.append)), len(errors)) == (None, 1, 1)


def test_a_recrawl_that_finds_nothing_archives_nothing(fleet, serve):
    routes = {"/": links("/moved", "/lost", "/closed"), "/new": "<p>new", "/robots.txt": "User-agent: *"}
    site = serve(
        with_etags(routes) | {"/moved": redirect("/via"), "/via": redirect("/new"), "/closed": Reply("no", 403)}
    )
    fleet.crawl(Walker, url=site.url)
    before = size(fleet)
    fleet.crawl(Walker, url=site.url)
    assert (size(fleet), len(site.hits("/via"))) == (before, 2)


def test_an_error_is_archived_again_once_it_differs_or_the_page_was_back(fleet, serve):
    site = serve({"/": links("/a")})
    for site.routes["/a"] in (*(Reply(text, 404) for text in "xxy"), "<p>back", Reply("y", 404), Reply("y", 404)):
        fleet.crawl(Walker, url=site.url)
    assert bodies(fleet)[1:] == ["x", "y", "<p>back", "y"]
