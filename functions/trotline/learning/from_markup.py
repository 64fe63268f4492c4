"""Proposes the rules that may read a value from HTML's texts and attributes."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from string import ascii_lowercase

from selectolax.lexbor import LexborNode

from trotline.authoring.element import Element
from trotline.authoring.tree import visible_text
from trotline.learning import names
from trotline.learning.matching import Value, cut_for, distance, folded, spellings, typed
from trotline.learning.outline import Outline, outline_of, page_of
from trotline.learning.rules import Rule
from trotline.learning.selectors import own, proposals, surroundings, tag_of
from trotline.transforms.parts import minutes

_ATTRIBUTE_COSTS = {"content": 0.6, "datetime": 0, "href": 0, "src": 0, "title": 1.5, "value": 2, "alt": 3}
_MOST_ELEMENTS = 14
_MOST_TRIED = 70
_MOST_KEPT = 6
SEPARATORS = (",", ";", "|", "·", "/")


def rules_in(scope: Element, wanted: Value, field: str) -> Iterator[Rule]:
    """Yield likely rules. The caller checks what they give."""
    outline = outline_of(scope)
    first = wanted if isinstance(wanted, str) else wanted[0]
    for node, form in islice(_in_text(outline, first, field), _MOST_ELEMENTS * 2):
        yield from _one(outline, node, form, field) if first is wanted else _many(outline, node, form, wanted, field)
    for node, form in sorted(in_attributes(scope, first, field), key=lambda each: each[1].cost)[:8]:
        yield from _one(outline, node, form, field) if first is wanted else _many(outline, node, form, wanted, field)
    yield from _joined(outline, first, field) if first is wanted else _divided(outline, wanted, field)


def _in_text(outline: Outline, wanted: str, field: str) -> Iterator[tuple[LexborNode, Rule]]:
    """Yield each element whose text has the value, with a rule for it that still lacks a selector."""
    holders = outline.holders(wanted)
    holders.sort(key=lambda node: (outline.text_of(node) not in spellings(wanted), surroundings(outline, node, field)))
    for node in holders[:_MOST_ELEMENTS] + respelled(outline, wanted):
        if outline.size(node) > len(wanted) * 2 + 400:
            continue
        text = visible_text(node)
        if distance(text, wanted) is not None:
            yield from ((each, Rule("text", "")) for each in outline.wrappers(node)[:4])
            continue
        texts = [each.text() for each in node.iter(include_text=True) if each.is_text_node and folded(each.text())]
        if texts and distance(texts[0], wanted) is not None:
            yield node, Rule("text", "::text", cost=3.5)
        if extra := _extra_part(outline, node, wanted):
            yield node, Rule("text", "", without=extra, cost=2.5)
        if cut := cut_for(text, wanted):
            yield from ((each, Rule("text", "", cut=cut[0], cost=cut[1])) for each in outline.wrappers(node)[:2])


def respelled(outline: Outline, wanted: str) -> list[LexborNode]:
    """Return the elements that have a date or a number in another spelling."""
    value = typed(wanted)
    if value is None:
        return []
    near = outline.holders(str(value.year) if isinstance(value, datetime) else f"{int(value):,}")
    return [each for each in near if outline.size(each) < 40 and distance(visible_text(each), wanted)][:4]


def _extra_part(outline: Outline, node: LexborNode, wanted: str) -> str:
    """Return a selector for the child without which an element's text is the value."""
    text = outline.text_of(node)
    for child in islice(node.iter(), 12):
        part = outline.text_of(child)
        if part and not {text.removeprefix(part), text.removesuffix(part)}.isdisjoint(spellings(wanted)):
            return next(iter(own(child)))
    return ""


def in_attributes(scope: Element, wanted: str, field: str) -> Iterator[tuple[LexborNode, Rule]]:
    """Yield each element with an attribute that has the value, and a rule for it that still lacks a selector."""
    outline, keys, value = outline_of(scope), spellings(wanted), typed(wanted)
    is_url = wanted.startswith(("http://", "https://"))
    end = "".join(re.findall(r"(?<![%\w])[A-Za-z0-9]+", wanted.split("/", 3)[-1])[-1:])
    for (node, name, text), key in zip(outline.attributes, outline.folded_attributes, strict=True):
        found = keys[-1] in key or keys[0] == key
        if not (found or (value is not None and text[-1] not in ascii_lowercase) or (is_url and end in text)):
            continue
        cost = _ATTRIBUTE_COSTS.get(name, 3.5) - names.kinship(name, field) * 2 * (name not in _ATTRIBUTE_COSTS)
        if is_url and re.search("href|src|url|content|poster", name) and page_of(scope).resolve(text) == wanted:
            yield node, Rule("link", "", attr=name, cost=cost)
        elif (found or len(text) < 45) and distance(text, wanted) is not None:
            yield node, Rule("attr", "", attr=name, cost=cost)
        elif text[0] == "P" and str(minutes(text)) == wanted:
            yield node, Rule("attr", "", attr=name, as_minutes=True, cost=cost + 1)
        elif found and name not in ("href", "src", "alt") and (cut := cut_for(text, wanted)):
            yield node, Rule("attr", "", attr=name, cut=cut[0], cost=min(cost, 2) + cut[1] + 0.5)


def _one(outline: Outline, node: LexborNode, form: Rule, field: str) -> Iterator[Rule]:
    """Yield the rules whose first match is this element, or another with the same value."""

    def value(of: LexborNode) -> str | None:
        return of.attrs.get(form.attr) if form.attr else outline.text_of(of)

    kept, placed, limit = 0.0, form.cost + surroundings(outline, node, field), math.inf
    for selector, cost in islice(proposals(outline, node, field).items(), _MOST_TRIED * 2):
        if cost > limit:
            return
        matches = outline.select(selector)
        if form.attr:
            matches = [each for each in matches if form.attr in each.attrs]
        if not matches or value(matches[0]) != value(node):
            continue
        others = sum(value(each) != value(node) for each in matches[:20])
        # Where there are other matches, a page that lacks the value would give one of them.
        doubt = 2 + min(others, 10) * 0.3 if others else 0
        limit = limit if ":contains(" in selector else min(limit, cost + doubt + 3)
        if selector or not form.selector:  # a bare ::text is all the text inside
            yield replace(form, selector=selector + form.selector, cost=placed + cost + doubt)
        if (kept := kept + (1 if not others else 0.34)) >= _MOST_KEPT:
            return


def _many(outline: Outline, node: LexborNode, form: Rule, wanted: Sequence[str], field: str) -> Iterator[Rule]:
    """Yield the rules whose matches start with this element, and go on as the list does."""
    kept, placed = 0, form.cost + surroundings(outline, node, field)
    form = replace(form, method="links" if form.method == "link" else "attrs" if form.attr else "texts")
    keys = [spellings(each)[-1] for each in wanted]
    placed += 2 * (node.tag in ("ul", "ol"))  # which is a list of one item
    for selector, cost in islice(proposals(outline, node, field, several=True).items(), _MOST_TRIED * 2):
        matches = outline.select(selector) if selector and not form.as_minutes else []
        texts = [folded(each.attrs.get(form.attr) or "") if form.attr else outline.text_of(each) for each in matches]
        filled = list(filter(None, texts))
        if len(filled) < len(keys) or (form.method != "links" and not all(map(str.__contains__, filled, keys))):
            continue
        blanks = len(filled) < len(texts) and not (form.attr or form.selector)
        yield replace(form, selector=selector + form.selector, drops_blanks=blanks, cost=placed + cost + blanks)
        if (kept := kept + (4 if len(filled) == len(keys) else 1)) >= _MOST_KEPT * 6:
            return


def mixed_rules(scope: Element, wanted: Sequence[str], field: str) -> Iterator[Rule]:
    """Yield rules for a list whose items are elements of several kinds, such as headings and what is under them."""
    outline = outline_of(scope)
    places = [
        sorted((it for it in outline.holders(text) if outline.text_of(it) in spellings(text)), key=outline.span)
        for text in wanted
    ]
    for first in places[0][:6]:
        nodes = [first]
        for later in places[1:]:
            nodes += islice((it for it in later if outline.span(it)[0] >= outline.span(nodes[-1])[1]), 1)
        if len(nodes) < len(wanted):
            continue
        spans, kinds = set(map(outline.span, nodes)), dict[str, float]()
        for node in (each for item in nodes for each in outline.wrappers(item)[:3]):
            kinds |= dict(islice(own(node, field).items(), 3)) | {tag_of(node): 2 if node.tag != "div" else 4}
        end = outline.span(nodes[-1])[1]
        boxes = [each for each in outline.ancestors(first)[:-1] if outline.span(each)[1] >= end][:5]
        anchors = [(it, cost + at) for at, box in enumerate(boxes) for it, cost in islice(own(box, field).items(), 2)]
        for anchor, cost in [*anchors, ("", 9.0)]:
            if union := _cover(outline, anchor, dict(sorted(kinds.items(), key=lambda it: it[1])[:24]), spans):
                selector = f"{anchor} :is({', '.join(union)})" if anchor else ", ".join(union)
                blanks = not all(map(outline.size, outline.select(selector)))
                cost += sum(map(kinds.__getitem__, union)) / len(union) + len(union) / 2
                yield Rule("texts", selector, drops_blanks=blanks, cost=cost + blanks)


def _cover(outline: Outline, anchor: str, kinds: Iterable[str], spans: set[tuple[int, int]]) -> list[str]:
    """Return up to three selectors that between them match these spans of text under an anchor, and none before."""
    end, fitting = max(spans)[1], {}
    for kind in kinds:
        matched = [span for span in map(outline.span, outline.select(f"{anchor} {kind}".strip())) if span[0] < span[1]]
        early = [span for span in matched if span[0] < end]
        if early and spans.issuperset(early) and len(set(early)) == len(early):
            fitting[kind] = set(early)
    union, left = [], set(spans)
    for kind in sorted(fitting, key=lambda it: -len(fitting[it])):
        if fitting[kind] <= left:
            union.append(kind)
            left -= fitting[kind]
    return union if not left and 1 < len(union) < 4 else []


def _joined(outline: Outline, wanted: str, field: str) -> Iterator[Rule]:
    """Yield rules for a text that runs over several elements, such as paragraphs."""
    key = spellings(wanted)[-1]
    for holder in outline.holders(wanted)[:3]:
        if outline.size(holder) == len(key):
            continue
        for child in holder.iter():
            if 0 < outline.size(child) < len(key) and key.startswith(outline.text_of(child)):
                for selector, cost in islice(proposals(outline, child, field, several=True).items(), _MOST_TRIED):
                    if "".join(map(outline.text_of, outline.select(selector))) == key:
                        yield Rule("joined", selector, cost=cost + 2)
                break


def _divided(outline: Outline, wanted: Sequence[str], field: str) -> Iterator[Rule]:
    """Yield rules for a list that is one element's lines, or one text with separators."""
    for node in outline.holders("".join(wanted))[:2]:
        if node.css_first("br"):
            for each in outline.wrappers(node)[:3]:
                yield from _one(outline, each, Rule("lines", "", cost=3), field)
    for separator in SEPARATORS if len(wanted) > 1 else SEPARATORS[:1]:
        together = separator.join(wanted)
        for node in outline.holders(together)[:3]:
            label = re.match(r"[^:]{1,30}:", visible_text(node)) if outline.size(node) < 2000 else None
            cut = (label[0], "") if label and folded(label[0]) not in folded(together) else None
            yield from _one(outline, node, Rule("text", "", cut=cut, split=separator, cost=4), field)
        for (node, name, _), key in zip(outline.attributes, outline.folded_attributes, strict=True):
            if name == "content" and key.startswith(spellings(together)[0]):
                yield from _one(outline, node, Rule("attr", "", attr=name, split=separator, cost=4), field)
