"""Finds the rows of a listing from what some of them hold."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from selectolax.lexbor import LexborNode

from trotline.authoring.page import Page
from trotline.learning import from_data
from trotline.learning.from_markup import in_attributes, respelled
from trotline.learning.matching import distance, spellings, typed
from trotline.learning.outline import Outline, node_of, outline_of
from trotline.learning.rules import Rule, Scope
from trotline.learning.search import cheapest
from trotline.learning.selectors import HEADINGS, classes, proposals, surroundings

_PARTS = frozenset(
    (*HEADINGS, "td", "th", "span", "p", "b", "strong", "em", "small", "img", "time", "dd", "dt", "meta")
)
"""Tags that are more often a part of a row than a row."""
_NO_ROWS = ("html", "body", "head", "main", "title")
_Path = tuple[str, ...]


def find_rows(examples: Sequence[tuple[Page, Sequence[Sequence[str]]]], *, may_miss: float = 0) -> list[Rule]:
    """Return the `all` rules that give a listing's rows, best first.

    Each page comes with some or all of its rows, and each of those as a few texts or whole URLs that it holds. A rule
    must put each known row in a match of its own, except for a share `may_miss` of them. Its other matches should look
    like the known ones. On a JSON page, the rows are `Json`.
    """
    known = [(page, [kept for row in rows if (kept := list(filter(spellings, row)))]) for page, rows in examples]
    found: list[Rule] = []
    for page, rows in [each for each in known if each[1]][:3]:
        for row in rows[:2] + rows[2:][-1:]:
            found += _in_data(page, row)
            found += [] if from_data.is_json(page) else _in_markup(page, row)
    total, ranked = sum(len(rows) for _, rows in known), []
    places = [[_around(page, row) for row in rows] for page, rows in known]
    for rule in cheapest(found)[:80]:
        lacking = [
            len(rows) - (_held_in_data(rule, page, rows) if rule.data else _held(rule, page, around))
            for (page, rows), around in zip(known, places, strict=True)
        ]
        if sum(lacking) <= may_miss * total + 1e-9 and sum(lacking) < total:
            misses = tuple(index for index, count in enumerate(lacking) if count)
            ranked.append(replace(rule, cost=rule.cost + 20 * sum(lacking) / total, misses=misses))
    return cheapest(ranked)


def rows_holding(page: Page, rule: Rule, values: Sequence[str]) -> list[Scope]:
    """Return the rows by a rule that have all these values."""
    if rule.data:
        return [row for row in rule.read(page) if _has_all(row, values)]
    around = _around(page, values)
    return [row for row in rule.read(page) if node_of(row).mem_id in around]


def places_of(page: Page, text: str) -> list[LexborNode]:
    """Return the elements that have a value in their text or in an attribute, with little else."""
    outline = outline_of(page)
    if text not in outline.places:
        in_text = [each for each in outline.holders(text) if outline.size(each) < len(text) * 2 + 60]
        elsewhere = [node for node, _ in islice(in_attributes(page, text, ""), 200)]
        outline.places[text] = in_text + respelled(outline, text) + elsewhere
    return outline.places[text]


def _around(page: Page, row: Sequence[str]) -> set[int]:
    """Return the ids of the elements that hold all of a row's values."""
    outline = outline_of(page)
    each = ({it.mem_id for node in places_of(page, text) for it in (node, *outline.ancestors(node))} for text in row)
    return set[int].intersection(*each)


def _held(rule: Rule, page: Page, rows: list[set[int]]) -> int:
    free = dict.fromkeys(each.mem_id for each in outline_of(page).select(rule.selector))
    count = len(free)
    for around in rows:
        free.pop(next((each for each in free if each in around), 0), None)
    return count - len(free)


def _in_markup(page: Page, row: Sequence[str]) -> Iterator[Rule]:
    outline, around = outline_of(page), _around(page, row)
    places = [places_of(page, text) for text in row]
    tried, shapes = set[int](), dict[int, set[_Path]]()
    for start in min(places, key=len)[:8]:
        for node in [it for it in (start, *outline.ancestors(start)) if it.mem_id in around][:6]:
            if node.mem_id not in tried and outline.size(node) and node.tag not in _NO_ROWS:
                tried.add(node.mem_id)
                inner = [next(filter(None, (_path(outline, it, node) for it in each)), ()) for each in places]
                yield from _like(outline, node, inner, shapes)


def _like(outline: Outline, node: LexborNode, inner: list[_Path], shapes: dict[int, set[_Path]]) -> Iterator[Rule]:
    """Yield the rules that match an element and others that have parts at the same paths."""
    shape, likeness = _shape(node), dict[int, bool]()
    base = surroundings(outline, node) + 3 * (node.tag in _PARTS) + 0.5 * (node.tag == "a")
    if node.tag in ("td", "th") and len(shape) < 4:
        return
    selectors = dict(islice(proposals(outline, node, several=True).items(), 24))
    if node.tag == "tr":  # which leaves out a table's header
        selectors |= {f"{each}:has(td)": cost + 0.1 for each, cost in selectors.items()}
    for selector, cost in selectors.items():
        matches = outline.select(selector)
        ids = {each.mem_id for each in matches[:60]}
        spans = [span for span in map(outline.span, matches[:200]) if span[0] < span[1]]
        if len(matches) < 2 or any(one[1] > other[0] for one, other in pairwise(spans)):  # one is inside another
            continue
        for each in matches[:60]:
            if each.mem_id not in likeness:
                theirs = shapes[each.mem_id] = shapes.get(each.mem_id) or _shape(each)
                held = sum(path in theirs for path in inner) / len(inner)
                likeness[each.mem_id] = held > 0.5 and len(shape & theirs) > len(shape | theirs) * 0.35
        share = sum(likeness[each] for each in ids) / len(ids)
        if share * len(ids) > 1.5:
            gain = 2 * math.log2(len(matches) * share) + 0.3 * math.log2(len(shape))
            yield Rule("all", selector, cost=base + cost * 0.6 + 14 * (1 - share) - gain + 10)


def _name(node: LexborNode) -> str:
    return node.tag or ""


def _path(outline: Outline, node: LexborNode, within: LexborNode) -> _Path | None:
    """Return the tags from an element down to one inside it, or None if that one is not inside."""
    chain = [node, *outline.ancestors(node)]
    depth = next((at for at, each in enumerate(chain) if each.mem_id == within.mem_id), None)
    return None if depth is None else ("", *map(_name, reversed(chain[:depth])))


def _shape(node: LexborNode) -> set[_Path]:
    """Return the paths of tags inside an element, and the first class of each."""
    found, waiting = set[_Path](), [(node, tuple[str, ...](("",)))]
    while waiting and len(found) < 300:
        each, path = waiting.pop()
        found |= {path, (*path, *(f".{name}" for name in classes(each)[:1] if len(path) > 1))}
        waiting += [(child, (*path, _name(child))) for child in each.iter() if child.is_element_node]
    return found


def _in_data(page: Page, row: Sequence[str]) -> Iterator[Rule]:
    for data, json, leaves in from_data.sources(page, max(row, key=len)):
        holding = Counter[from_data.Path]()
        for text in row:
            paths = [leaf[0] for leaf in leaves if _is(leaf, text)]
            holding.update({path[:at] for path in paths for at in range(1, len(path))})
        for path in (each for each, count in holding.items() if count == len(row)):
            # Records may also be the values of an object, under their ids.
            keyed = isinstance(path[-1], str)
            selector = ".".join(filter(None, (from_data.written(from_data.keys_of(path[:-1])), "*" * keyed)))
            shapes = [frozenset(each.value) for each in json.all(selector) if isinstance(each.value, dict)]
            if keyed and (len(shapes) < 2 or len(set(shapes)) > 1 or len(shapes) < len(json.all(selector))):
                continue
            if data and len(shapes) >= (1 if data.kind == "body" else 2):
                cost = 12 - 2 * math.log2(len(shapes)) * (data.kind != "body") + len(path) * 0.3 + keyed
                yield Rule("all", selector, data=data, cost=cost + 4 * (data.kind != "body"))


def _held_in_data(rule: Rule, page: Page, rows: list[list[str]]) -> int:
    free = rule.read(page)
    count = len(free)
    for row in rows:
        if found := next((each for each in free if _has_all(each, row)), None):
            free.remove(found)
    return count - len(free)


def _has_all(row: Scope, values: Sequence[str]) -> bool:
    leaves = [leaf for _, _, leaves in from_data.sources(row) for leaf in leaves]
    return all(any(_is(leaf, value) for leaf in leaves) for value in values)


def _is(leaf: from_data.Leaf, value: str) -> bool:
    return leaf[2] in spellings(value) or (
        typed(value) is not None and len(leaf[1]) < 45 and distance(leaf[1], value) is not None
    )
