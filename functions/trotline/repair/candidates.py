"""Finds the rules that may stand in for a broken selector, likeliest first."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from trotline.authoring.element import Element
from trotline.authoring.errors import SpiderError
from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.learning import Rule, Scope, agrees, find_links, find_rows, find_rules
from trotline.learning.matching import folded
from trotline.learning.outline import node_of, outline_of, page_of
from trotline.learning.rows import places_of
from trotline.learning.selectors import own, proposals
from trotline.repair.lessons import Example, Lesson
from trotline.repair.likeness import as_text, share_of_words, shown_in
from trotline.repair.samples import Sample

_TEACHING_PAGES = 8
_TEACHING_EXAMPLES = 40
_MAY_MISS = 0.75
_CHECKED = 16
_FORMER = re.compile(
    r"(?<![a-z])(?:strike|strikethrough|line-through|old|was|former|before|previous|prev|rrp|msrp|compare)(?![a-z])"
)


class Candidate(NamedTuple):
    rule: Rule
    on_page: bool = False
    """Whether the rule reads the whole page, in place of the JSON that the selector read."""


def teachers(examples: Sequence[Example]) -> set[Sample]:
    """Return the pages that rules are drawn from. At least half of the others are left to check them on."""
    filled = list(dict.fromkeys(each.sample for each in examples if each.value or each.parts))
    others = list(dict.fromkeys(each.sample for each in examples if each.sample not in filled))
    return {*filled[: min((len(filled) + 1) // 2, _TEACHING_PAGES)], *others[: min(len(others) // 2, 3)]}


def candidates(lesson: Lesson, examples: Sequence[Example]) -> list[Candidate]:
    """Return the rules that give one form of a lesson's examples."""
    if lesson.kind == "mark":
        on_page = isinstance(lesson.call.scope, Json)
        return [Candidate(rule, on_page) for rule in _marks(lesson, examples) if lesson.call.page_name or not on_page]
    taught = teachers(examples)
    teaching = [each for each in examples if each.sample in taught]
    found = [Candidate(rule) for rule in _rules(lesson, teaching, examples)]
    if lesson.call.page_name and lesson.kind == "value":
        whole = [each._replace(scope=each.sample.new) for each in examples]
        rules = _values(lesson, [each for each in whole if each.sample in taught], whole)
        found += [Candidate(replace(rule, cost=rule.cost + 2), on_page=True) for rule in rules]
    return found


def _rules(lesson: Lesson, teaching: list[Example], examples: Sequence[Example]) -> list[Rule]:
    if not teaching:
        return []
    if lesson.kind == "rows":
        return _rows(lesson, teaching)
    if isinstance(teaching[0].scope, Json):
        return _values(lesson, teaching, examples)
    if lesson.kind == "element":
        return _elements(lesson, teaching)
    links = _links(lesson, teaching) if lesson.site.method in ("link", "links") else []
    if lesson.kind == "links":
        return links or _values(lesson, teaching, examples)
    values = _checked(links, examples) + _values(lesson, teaching, examples)
    return values or _edited(lesson, teaching)


def _values(lesson: Lesson, teaching: list[Example], examples: Sequence[Example]) -> list[Rule]:
    some = teaching[:: len(teaching) // _TEACHING_EXAMPLES + 1]
    # Values that the site has changed can teach nothing, so those that it still shows come first.
    there = [each for each in some if each.value in shown_in(each.scope)]
    some = there if any(each.value for each in there) else some
    rules = find_rules([(each.scope, each.value) for each in some], name=lesson.name, may_miss=_MAY_MISS)
    was_former = bool(lesson.old and _is_former(lesson.old.scope, lesson.site.selector))
    rules = [it for it in rules if was_former or it.data or not any(_is_former(e.scope, it.selector) for e in some[:5])]
    rules = _checked(rules[:_CHECKED] + [rule for rule in rules[_CHECKED:] if rule.is_simple][:4], examples)
    # The spider's own code may already cut the value out of its text.
    whole = [replace(rule, cut=None, cost=rule.cost - 4) for rule in rules[:3] if rule.cut]
    return rules + whole


def _checked(rules: list[Rule], examples: Sequence[Example]) -> list[Rule]:
    """Return the rules with a cost for each example that they miss, which most have not been tried on."""

    def cost(rule: Rule) -> float:
        return rule.cost + 20 * sum(not agrees(rule.read(it.scope), it.value) for it in some) / len(some)

    some = examples[:: len(examples) // (_TEACHING_EXAMPLES * 4) + 1]
    return sorted((replace(rule, cost=cost(rule)) for rule in rules), key=lambda rule: rule.cost)


def _is_former(scope: Scope, selector: str) -> bool:
    """Whether a selector leads to what a page shows as an earlier value, such as the price before a sale."""
    with suppress(SpiderError):
        element = scope.first(selector.partition("::")[0]) if isinstance(scope, Element) and selector else None
        around = [each for each in (element, element and element.parent) if each]
        return any(
            it.tag in ("del", "s", "strike") or _FORMER.search((it.attr("class") or "").lower()) for it in around
        )
    return False


def _links(lesson: Lesson, teaching: list[Example]) -> list[Rule]:
    there = [
        (each.scope, [url for url in urls if url and url in shown_in(each.scope)])
        for each in teaching[:_TEACHING_EXAMPLES]
        if isinstance(each.scope, Element)
        for urls in [[each.value] if isinstance(each.value, str) else each.value]
    ]
    # The old selector's words, such as "next", say what the links are for.
    name = f"{lesson.name} {lesson.site.selector}"
    rules = find_links(there, name=name, may_miss=0.2, attr=lesson.site.attr or "href")[:_CHECKED]
    return rules if lesson.kind == "links" else [replace(rule, method="link") for rule in rules]


def _rows(lesson: Lesson, teaching: list[Example]) -> list[Rule]:
    by_page: dict[Page, list[list[str]]] = {}
    for each in teaching:
        page = page_of(each.scope) if isinstance(each.scope, Element) else each.sample.new
        counts = [part for row in each.parts for part in set(row)]
        for row, text in zip(each.parts, [*each.value, *[""] * len(each.parts)], strict=False):
            kept = [part for part in dict.fromkeys(row or [text]) if part and part in shown_in(page)]
            # A row that has left the listing may share its price with one that has not.
            telling = sorted((part for part in kept if counts.count(part) <= 1), key=len)[-2:]
            if telling and len(telling[-1]) * 2 >= len(max(row or [text], key=len)[:40]):
                by_page.setdefault(page, []).append(telling)
    is_json = isinstance(teaching[0].scope, Json)
    rules = [rule for rule in find_rows(list(by_page.items()), may_miss=0.3) if bool(rule.data) == is_json]
    if is_json:
        return [replace(rule, data=None) for rule in rules]
    texts = find_rules([(it.scope, it.value) for it in teaching[:_TEACHING_PAGES]], name=lesson.name, may_miss=0.5)
    rules += [Rule("all", it.selector, cost=it.cost) for it in texts if it.is_simple and it.method == "texts"][:3]
    rules = [rule for rule in rules if "::" not in rule.selector]
    alone = [each._replace(value=each.value[0]) for each in teaching if len(each.value) == 1]
    return _varied(rules, teaching[0].scope) or [replace(rule, method="all") for rule in _elements(lesson, alone)]


def _varied(rules: list[Rule], scope: Scope) -> list[Rule]:
    """Return the rules with an added cost for each cheaper one that matches the same elements."""
    seen, found = list[tuple[int, ...]](), []
    for rule in sorted(rules, key=lambda rule: rule.cost)[: _CHECKED * 3]:
        matches = scope.all(rule.selector)[: None if rule.method == "all" else 1]
        seen.append(tuple(node_of(each).mem_id for each in matches if isinstance(each, Element)))
        found.append(replace(rule, cost=rule.cost + 4 * (seen.count(seen[-1]) - 1)))
    return found


def _edited(lesson: Lesson, teaching: list[Example]) -> list[Rule]:
    """Return rules for a long text or a list, of which the site has changed a few words."""
    if lesson.site.method == "texts":
        rows = [each._replace(parts=[[text] for text in each.value[:25]]) for each in teaching]
        return [replace(rule, method="texts") for rule in _rows(lesson, rows) if rule.method == "all"]
    long = [each for each in teaching if lesson.site.method == "text" and len(as_text(each.value).split()) >= 20]
    return _elements(lesson, long)


def _elements(lesson: Lesson, teaching: list[Example]) -> list[Rule]:
    """Return rules whose first match has about the old element's text, and holds what was read from that."""
    costs: dict[str, float] = {}
    some = [each for each in teaching if each.value or each.parts][:_TEACHING_PAGES]
    for each in some[:2]:
        assert isinstance(each.scope, Element)
        outline = outline_of(each.scope)
        for element in sorted(_holders(each), key=lambda it: _misfit(it, each))[:5]:
            node = node_of(element)
            proposed = islice(proposals(outline, node, f"{lesson.name} {lesson.site.selector}").items(), 60)
            firsts = (it for it in proposed if it[0] and [e.mem_id for e in outline.select(it[0])[:1]] == [node.mem_id])
            costs |= dict(islice(firsts, 5))
    rules = []
    for selector, cost in costs.items():
        misfits = [_misfit(it.scope.first(selector), it) for it in some if isinstance(it.scope, Element)]
        rules.append(Rule("text", selector, cost=cost + sum(misfits) / len(misfits)))
    return _varied(rules, some[0].scope) if rules else []


def _marks(lesson: Lesson, examples: Sequence[Example]) -> list[Rule]:
    """Return rules that match wherever the old mark did, and nowhere else."""
    scopes = [(it.scope if isinstance(it.scope, Element) else it.sample.new, bool(it.parts)) for it in examples]
    first = next(each for each in examples if each.parts)
    scope = next(scope for scope, is_marked in scopes if is_marked)
    outline, costs = outline_of(scope), dict[str, float]()
    known = (
        value for by_key in first.sample.known.entities.values() for it in by_key.values() for value in it.values()
    )
    texts = [text for each in (first.value, *islice(known, 12)) if 3 < len(text := as_text(each)) < 300]
    near = {
        it.mem_id for text in texts for node in outline.holders(text)[:2] for it in (node, *outline.ancestors(node))
    }
    for node in outline.elements[:3000]:
        is_as_before = bool(first.value) and outline.text_of(node) == folded(str(first.value))
        for selector, cost in own(node, f"{lesson.name} {lesson.site.selector}").items():
            cost += (0 if is_as_before else 2 if node.mem_id in near else 6) + 2 * (selector == node.tag)
            costs[selector] = min(cost, costs.get(selector, cost))
    some = [
        it for marked in (False, True) for it in [each for each in scopes if each[1] == marked][:_TEACHING_EXAMPLES]
    ]
    rules = []
    for selector in sorted(costs, key=costs.__getitem__)[:100]:
        misses = (each for each, is_marked in some if bool(each.first(selector)) != is_marked)
        if (missed := len(list(islice(misses, len(some) // 5 + 1)))) <= len(some) // 5:
            rules.append(Rule("text", selector, cost=costs[selector] + 40 * missed / len(some)))
    return rules


def _holders(example: Example) -> Iterator[Element]:
    """Yield the elements around the values that were read, and around a few passages of the old text."""
    assert isinstance(example.scope, Element)
    page, outline, text = page_of(example.scope), outline_of(example.scope), str(example.value).split()
    passages = [" ".join(text[at : at + 5]) for at in range(0, len(text), max(len(text) // 6, 5))]
    nodes = [node for passage in passages for node in outline.holders(passage)[:3]]
    nodes += [node for row in example.parts for part in row[:6] for node in places_of(page, part)[:4]]
    chains = [[node, *outline.ancestors(node)] for node in nodes]
    inside = {it.mem_id: it for chain in chains if chain[-1].mem_id == outline.root.mem_id for it in chain[:-1]}
    return (Element(node, page) for node in inside.values() if node.tag not in ("body", "head"))


def _misfit(element: Element | None, example: Example) -> float:
    if element is None:
        return 40
    text, parts = element.text(), [part for row in example.parts for part in row]
    lacking = sum(part not in shown_in(element) for part in parts) / len(parts) if parts else 0
    unlike = 1 - share_of_words(text, str(example.value))
    return 20 * lacking + (8 if parts else 30) * unlike + 2 * (text != example.value)
