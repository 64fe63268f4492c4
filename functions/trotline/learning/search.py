"""Finds and ranks the rules that give known values and known links."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice
from typing import TypeVar

from trotline.authoring.element import Element
from trotline.authoring.page import Page
from trotline.authoring.tree import visible_text
from trotline.authoring.urls import canonical_url
from trotline.learning import from_data, from_markup
from trotline.learning.matching import Value, folded, misfit, spellings
from trotline.learning.outline import outline_of, page_of
from trotline.learning.rules import Rule, Scope
from trotline.learning.selectors import proposals, quoted

_T = TypeVar("_T")
_TEACHERS = 3
"""How many examples rules are drawn from. They are checked on all."""
_MOST_CHECKED = 150
_MISS = 20
"""The cost of missing every example."""


def find_rules(
    examples: Sequence[tuple[Scope, Value]], *, name: str = "", may_miss: float = 0, partial: bool = False
) -> list[Rule]:
    """Return the rules that read each wanted value from its page or row, the plainest and most lasting first.

    A value is a text or a list of texts, and an empty one means that the rule must give nothing there. White space is
    ignored, and a number or a date may be spelled another way. `may_miss` is the share of the examples on which a rule
    may give something else; each rule's `misses` says which. `name` is the field's, and favours names like it. With
    `partial`, a list may be only the first items.
    """
    found: list[Rule] = []
    taught = 0
    filled = [(scope, wanted) for scope, value in examples if (wanted := _filled(value))]
    for scope, wanted in _spread(filled)[: _TEACHERS * 4]:
        proposed = list(from_data.rules_in(scope, wanted, name))
        if _is_markup(scope) and isinstance(scope, Element):
            proposed += from_markup.rules_in(scope, wanted, name)
            if not isinstance(wanted, str) and not any(rule.method == "texts" and not rule.data for rule in proposed):
                proposed += from_markup.mixed_rules(scope, wanted, name)
        found += proposed
        if (taught := taught + bool(proposed)) == _TEACHERS:
            break
    ranked = []
    for rule in cheapest(found)[:_MOST_CHECKED]:
        costs, misses = list[float](), list[int]()
        for index, (scope, value) in enumerate(examples):
            got, wanted = rule.read(scope), _filled(value)
            cost = misfit(got, wanted, partial=partial) if wanted else None if got else 0
            if cost is not None:
                costs.append(cost)
                continue
            misses.append(index)
            if len(misses) > may_miss * len(examples) + 1e-9:
                break
        else:
            cost = rule.cost + sum(costs) / max(len(costs), 1) + _MISS * len(misses) / len(examples)
            ranked += [replace(rule, cost=cost, misses=tuple(misses))] if costs else []
    return cheapest(ranked)


def find_links(
    examples: Sequence[tuple[Element, Collection[str]]], *, name: str = "", may_miss: float = 0, attr: str = "href"
) -> list[Rule]:
    """Return the `links` rules that give the wanted whole URLs on each page or row, best first.

    `may_miss` is the share of all wanted URLs that a rule may lack. Other links that it gives raise its cost, and
    `misses` names the examples where it gives anything but the wanted ones. No URLs mean that it should give none.
    """
    known = [(scope, set(map(canonical_url, urls))) for scope, urls in examples]
    found: list[Rule] = []
    for scope, urls in _spread([each for each in known if each[1]])[:_TEACHERS]:
        outline, resolve = outline_of(scope), page_of(scope).resolve
        nodes = [
            node
            for node, key, text in outline.attributes
            if key == attr and not text.startswith("#") and canonical_url(resolve(text) or "http://-/") in urls
        ]
        for node in nodes[:4] + nodes[4:][-2:]:
            costed = list(islice(proposals(outline, node, name, several=len(urls) > 1 or "page" in name).items(), 60))
            label = visible_text(node)
            if len(urls) == 1 and 0 < len(label) < 25 and not any(map(str.isdigit, label)):
                costed.append((f"{node.tag}:contains({quoted(label)})", 4))
            found += [Rule("links", each, attr=attr * (attr != "href"), cost=cost) for each, cost in costed if each]
    total, ranked = sum(len(urls) for _, urls in known), []
    for rule in cheapest(found)[: _MOST_CHECKED * 2]:
        lacking, extra, misses = 0, 0, []
        for index, (scope, urls) in enumerate(known):
            got = set(map(canonical_url, rule.read(scope)))
            lacking, extra = lacking + len(urls - got), extra + len(got - urls)
            misses += [index] * (got != urls)
            if lacking > may_miss * total + 1e-9 or lacking == total:
                break
        else:
            cost = rule.cost + _MISS * (lacking / total + extra / (total + extra))
            ranked.append(replace(rule, cost=cost, misses=tuple(misses)))
    return cheapest(ranked)


def nearest_text(scope: Scope, wanted: str) -> str | None:
    """Return the text in a page or row that is most like a value, if any is much like it."""
    key = (spellings(wanted) or ("",))[-1][:300]
    texts = {folded_text: text for _, _, leaves in from_data.sources(scope) for _, text, folded_text in leaves}
    nodes = {}
    if _is_markup(scope) and isinstance(scope, Element):
        outline = outline_of(scope)
        nodes = {outline.text_of(it): it for it in outline.elements if 0 < outline.size(it) < len(wanted) * 3 + 20}
        texts |= {folded(text): text for _, name, text in outline.attributes if name in ("content", "title", "alt")}
    pairs = {key[at : at + 2] for at in range(len(key))}
    likely = sorted(
        [*nodes, *texts], key=lambda it: -sum(pair in it for pair in pairs) / (len(key) + len(it[:300]) + 1)
    )
    scored = [(SequenceMatcher(None, key, each[:300], autojunk=False).ratio(), each) for each in likely[:12]]
    ratio, best = max(scored, default=(0, ""))
    return None if ratio < 0.5 else visible_text(nodes[best]) if best in nodes else texts[best]


def cheapest(rules: Iterable[Rule]) -> list[Rule]:
    """Return each rule once, at its lowest cost, cheapest first."""
    return list(dict.fromkeys(sorted(rules, key=lambda rule: (round(rule.cost, 3), len(rule.selector)))))


def _is_markup(scope: Scope) -> bool:
    return isinstance(scope, Element) and not (isinstance(scope, Page) and from_data.is_json(scope))


def _filled(value: Value) -> Value:
    if isinstance(value, str):
        return value.strip() if spellings(value) else ""
    return [each.strip() for each in value if spellings(each)]


def _spread(items: list[_T]) -> list[_T]:
    """Return the items in an order whose first few come from all over the list."""
    step = max(len(items) // _TEACHERS, 1)
    return [each for start in range(step) for each in items[start::step]]
