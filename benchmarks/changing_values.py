"""The values of a simulated shop for `alarms.py`: the ways in which they change in health, and in which they break."""

import random
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from trotline.engine.health import comparison
from trotline.engine.health.comparison import Emptied, Evidence
from trotline.engine.health.kinds import Edit
from trotline.engine.model.entities import Column
from trotline.engine.model.stats import StepChanges, Yield

Values = dict[str, Any]
Change = tuple[float, Callable[[random.Random, Values], Values | str]]
"""The share of the entities that it touches. It gives their new values, or the text of a page that now has none."""

SAMPLE = 100
_WORDS = [a + b + c for a in ("ba", "ko", "mi", "su", "te", "lo") for b in "bdfgklmnprst" for c in "aeiouy"]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_MENU = "Home Shop Offers About us Contact Basket"
_TYPES = dict.fromkeys(("title", "text", "stock", "seen"), "str") | {"price": "float", "rank": "int", "views": "int"}


def words(dice: random.Random, least: int, most: int) -> str:
    return " ".join(dice.choices(_WORDS, cum_weights=_ZIPF, k=dice.randint(least, most)))


def product(dice: random.Random) -> Values:
    return {
        "title": words(dice, 2, 7),
        "text": f"{_MENU} {words(dice, 10, 40)} Imprint",
        "stock": f"Only {dice.randint(1, 99)} left",
        "seen": f"{dice.randint(2, 30)} days ago",
        "price": round(dice.lognormvariate(3, 1), 2),
        "rank": dice.randint(1, 1000),
        "views": int(dice.lognormvariate(5, 2)),
    }


def notice(dice: random.Random, old: Values) -> Values:
    return {"title": "Maintenance", "text": f"{_MENU} We will be back soon. Request {dice.getrandbits(48):x} Imprint"}


def article(dice: random.Random) -> Values:
    """The parts of a blog's page, whose text is the whole page's."""
    comments = [f"{words(dice, 2, 2)} says: {words(dice, 5, 40)}. Reply" for _ in range(dice.choice((0, 0, 1, 2, 5)))]
    return {
        "menu": _MENU,
        "heading": f"{words(dice, 3, 9)} March {dice.randint(1, 31)}, 2026 by {words(dice, 2, 2)}",
        "body": words(dice, 20, dice.choice((60, 200))) + ".",
        "tags": f"Tags: {words(dice, 1, 4)} Previous: {words(dice, 3, 9)} Next: {words(dice, 3, 9)}",
        "comments": " ".join(comments) + " Leave a comment",
        "related": f"You may also like {words(dice, 15, 40)}",
        "footer": "Imprint",
    }


HEALTHY: dict[str, Change] = {
    "a new footer": (1, lambda _, old: {"text": old["text"] + " Read our new privacy policy"}),
    "some are rewritten": (0.3, lambda dice, _: product(dice)),
    "all are rewritten": (1, lambda dice, _: product(dice)),
    "a suffix": (1, lambda _, old: {"title": old["title"] + " | The Shop"}),
    "many sell out": (0.7, lambda _, old: {"stock": "Sold out"}),
    "a sale price": (0.7, lambda _, old: {"price": 9.99}),
    "prices rise": (1, lambda dice, old: {"price": round(old["price"] * dice.uniform(1.1, 1.5), 2)}),
    "a re-ranking": (1, lambda dice, _: {"rank": dice.randint(1, 1000)}),
    "time passes": (1, lambda dice, old: {"views": old["views"] + dice.randint(1, 99), "seen": "March 3, 2026"}),
    "spam is deleted": (0.004, lambda _, old: {"text": "This post has been removed"}),
}
BREAKAGES: dict[str, Change] = {
    "a notice with a request id, on all pages": (1, notice),
    "the same, on a tenth of them": (0.1, notice),
    "a soft 404 that gives nothing, on a tenth": (0.1, lambda _, old: f"{_MENU} Sorry, /p/{old['rank']} is not here"),
    "a title that is now a price": (1, lambda _, old: {"title": f"${old['price']}"}),
    "a title that is now a person's name": (1, lambda dice, _: {"title": f"Ann {dice.choice(_WORDS)}son"}),
    "a title that is now the page's text": (1, lambda _, old: {"title": f"{old['title']} {old['text']}"}),
    "a price that is now a count": (1, lambda dice, _: {"price": float(dice.randint(0, 200))}),
}
_LATEST = "You may also like " + words(random.Random(0), 25, 25)
_AWAY = "This article is not available while we move our archive. Please come back later."
HEALTHY_ON_A_BLOG: dict[str, Change] = {
    "the same related items everywhere": (1, lambda _, old: {"related": _LATEST}),
    "comments are closed and hidden": (0.5, lambda _, old: {"comments": "Comments on this article are closed."}),
    "a new skin": (1, lambda _, old: {"menu": "Skip to content", "related": "", "footer": "Made with a new theme."}),
    "some articles are rewritten": (0.3, lambda dice, _: {"body": article(dice)["body"]}),
}
BREAKAGES_ON_A_BLOG: dict[str, Change] = {
    "a notice between an article's own title and comments, on all pages": (1, lambda _, old: {"body": _AWAY}),
    "the same, in a tenth of the articles": (0.1, lambda _, old: {"body": _AWAY}),
}


def alarms_on_a_blog(dice: random.Random, size: int, change: Change) -> bool:
    """Whether a run is suspect in which the parts of that many articles have changed so."""
    share, apply = change
    changed = int(size * share + dice.random())
    edits = []
    for n in range(min(changed, SAMPLE)):
        parts = article(dice)
        new = apply(dice, parts)
        assert not isinstance(new, str)
        before, after = ({"text": " ".join(each.values())} for each in (parts, parts | new))
        edits.append(Edit(f"https://blog.example/{n}", before, after, max(changed / SAMPLE, 1)))
    changes = StepChanges(size, size, {"page": size}, changed)
    yields, types = {"page": Yield(size, {"text": size})}, {"page": {"text": Column("str")}}
    return bool(list(comparison.findings(Evidence({"page": edits}), changes, yields, types)))


def alarms(dice: random.Random, size: int, change: Change) -> bool:
    """Whether a run is suspect in which a site of that many products, one to a page, has changed so."""
    share, apply = change
    changed = int(size * share + dice.random())
    evidence = Evidence({"thing": []})
    for n in range(min(changed, SAMPLE)):
        url, old, weight = f"https://shop.example/p/{n}", product(dice), max(changed / SAMPLE, 1)
        if isinstance(new := apply(dice, old), str):
            evidence.emptied.append(Emptied(url, [old["title"], old["text"]], new, weight))
        else:
            evidence.edits["thing"].append(Edit(url, old, old | new, weight))
    changes = StepChanges(size, size, {"thing": size}, changed)
    yields = {"thing": Yield(size, dict.fromkeys(_TYPES, size))}
    types = {"thing": {name: Column(type) for name, type in _TYPES.items()}}
    return bool(list(comparison.findings(evidence, changes, yields, types)))
