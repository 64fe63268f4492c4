import random

import pytest

from tests.engine.health.test_comparison import words
from tests.site import links
from trotline.engine.health import notices
from trotline.sites.website import Website

AWAY = "This story cannot be shown while we move to another server. Please come back later."


def post(n, **changed):
    parts = {
        "banner": "",
        "menu": words("menu", 20),
        "left": "",
        "heading": f"{words(n, 4 + n % 4)} {n % 28 + 1} May 2026 by {words(n % 7 + 0.5, 2)}",
        "status": "",
        "body": words(-n - 1, 30 + n * 37 % 120) + ".",
        "tags": f"Tags: {words(n + 0.2, 3)} Previous: {words(n - 1, 4)} Next: {words(n + 1, 4)}",
        "comments": comments(n, n % 4),
        "right": "",
        "footer": "Imprint and terms of use",
    }
    return " ".join((parts | changed).values())


def comments(n, many):
    return " ".join(f"{words(f'{n}/{k}', 2)} says: {words(f'{n}:{k}', 25)}. Reply" for k in range(many))


def related(seed, among=10_000):
    return "See also " + " ".join(words(n, 7) for n in random.Random(seed).sample(range(among), 5))


def found(old, new, size=40):
    rewrites = [notices.Rewrite(f"https://blog.example/{n}", old(n), new(n)) for n in range(size)]
    return max(map(len, notices.find(rewrites)), default=0)


@pytest.mark.parametrize("many", [6, 20, 40])
def test_a_notice_in_place_of_articles_is_held_and_counted(fleet, serve, many):
    pages = {f"/p/{n}": f"<title>Post {n}</title><p>{post(n)}" for n in range(59)}
    site = serve({"/": links(*pages), "/robots.txt": 404} | pages)
    fleet.crawl(Website, url=site.url, delay=0)
    before = fleet.entities()
    site.routes |= {f"/p/{n}": f"<title>Post {n}</title><p>{post(n, body=AWAY)}" for n in range(many)}
    (finding,) = fleet.crawl(Website, url=site.url, delay=0).result.findings
    assert finding.after.startswith("nearly the same text, 'This story cannot be shown")
    assert f"in about {many} of " in finding.after
    assert fleet.entities() == before


NOTICES = {
    "with a request id": (post, lambda n: post(n, body=f"{AWAY} Request {n * 7919:x}0")),
    "of two words": (post, lambda n: post(n, body="Temporarily unavailable")),
    "in Japanese": (post, lambda n: post(n, body="この記事は現在ご覧いただけません。")),
    "that quotes the title": (post, lambda n: post(n, body=f"Sorry, {words(n, 4 + n % 4)} is not available now.")),
    "with a new banner": (post, lambda n: post(n, body=AWAY, banner=words("banner", 40))),
    "with a new sidebar": (lambda n: post(n, right=related(0)), lambda n: post(n, body=AWAY, right=related(1))),
    "above the menu": (post, lambda n: post(n, banner=f"{AWAY} Request {n}", body="")),
    "after a teaser": (post, lambda n: post(n, body=f"{words(-n - 1, 8)} {AWAY}")),
    "above long discussions": (
        lambda n: post(n, comments=comments(n, 8)),
        lambda n: post(n, body=AWAY, comments=comments(n, 8)),
    ),
    "for very long articles": (lambda n: post(n, body=words(-n - 1, 100 + n % 3 * 2000)), lambda n: post(n, body=AWAY)),
}


@pytest.mark.parametrize("size", [6, 40])
@pytest.mark.parametrize("notice", NOTICES)
@pytest.mark.slow
def test_a_notice_is_found_whatever_stays_around_it(notice, size):
    assert found(*NOTICES[notice], size) == size


HEALTHY = {
    "a new banner": (post, lambda n: post(n, banner=AWAY)),
    "another banner": (lambda n: post(n, banner=words(0.1, 200)), lambda n: post(n, banner=AWAY)),
    "another footer": (post, lambda n: post(n, footer=AWAY)),
    "latest posts": (lambda n: post(n, right=related(0)), lambda n: post(n, right=related(1))),
    "related items after": (lambda n: post(n, right=related(n)), lambda n: post(n, right=related(-1.5))),
    "related items before": (lambda n: post(n, left=related(n)), lambda n: post(n, left=related(-1.5))),
    "related items under the title": (lambda n: post(n, status=related(n)), lambda n: post(n, status=related(-1.5))),
    "related items of short texts": (
        lambda n: post(n, body=words(-n - 1, 8), comments="", right=related(n, 40)),
        lambda n: post(n, body=words(-n - 1, 8), comments="", right=related(-1.5)),
    ),
    "sold out": (lambda n: post(n, status=f"{n} left in {words(n + 0.3, 14)}"), lambda n: post(n, status="Sold out")),
    "closed comments": (
        lambda n: post(n, comments=comments(n, 8)),
        lambda n: post(n, comments="Comments on this story are now closed."),
    ),
    "a skin that moves the menu": (post, lambda n: post(n, menu="Skip to content", tags="", footer=words("menu", 20))),
    "a skin without related items": (lambda n: post(n, status=related(n)), lambda n: post(n, footer=AWAY)),
    "rewritten articles": (post, lambda n: post(n, body=f"Updated by our editors. {words(n + 0.9, 60)}.")),
    "a banner on very long articles": (
        lambda n: post(n, body=words(-n - 1, 2000)),
        lambda n: post(n, body=words(-n - 1, 2000), banner=AWAY),
    ),
}


@pytest.mark.parametrize("size", [6, 40])
@pytest.mark.parametrize("change", HEALTHY)
@pytest.mark.slow
def test_a_change_beside_the_main_passage_is_no_notice(change, size):
    assert found(*HEALTHY[change], size) == 0
