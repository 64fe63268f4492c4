"""Proposes CSS selectors for an element, each with the cost of relying on it."""

import re
from collections.abc import Iterator
from itertools import combinations

from selectolax.lexbor import LexborNode

from trotline.authoring.tree import visible_text
from trotline.learning import names
from trotline.learning.outline import Outline

Costed = dict[str, float]
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_TAG_COSTS = {"h1": 1.5, "title": 3, "time": 2.5, "article": 2.5, "main": 2.5, "address": 2.5, "div": 5, "span": 5}
_NAMING = re.compile(r"itemprop|itemtype|property|name|rel|role|slot|data-[\w-]+")
_TRUSTED = re.compile(r"itemprop|property|data-(?:test|qa|cy|field|component|hook|automation)[\w-]*")
_HASHED_END = re.compile(r"([A-Za-z][A-Za-z_-]{3,}?[A-Za-z])(?:__|--|_|-)[\w-]{4,12}")
_POSITION = 4.5


def quoted(text: str) -> str:
    """Return any text as a CSS string."""
    return "'" + re.sub(r"['\\]", r"\\\g<0>", " ".join(text.split())) + "'"


def tag_of(node: LexborNode) -> str:
    return node.tag if node.tag and _IDENTIFIER.fullmatch(node.tag) else "*"


def classes(node: LexborNode) -> list[str]:
    return (node.attrs.get("class") or "").split()


def own(node: LexborNode, field: str = "") -> Costed:
    """Return the selectors that need only the element itself, cheapest first."""
    tag, attributes = tag_of(node), node.attributes
    found = {tag: _TAG_COSTS.get(tag, 4) - (tag == "h1") * names.kinship("title", field)}
    # What a heading or an item is matters, but a box may as well be another kind of box.
    prefix = "" if tag in ("div", "span", "section", "*") else tag

    def add(selector: str, name: str, cost: float) -> None:
        found[prefix + selector] = cost - 1.5 * names.kinship(name, field) - 0.5 * (tag == "h1") + len(name) / 200

    usable = [each for each in classes(node)[:12] if _IDENTIFIER.fullmatch(each)]
    for name in usable:
        add(f".{name}", name, names.cost_of(name))
        stem = _HASHED_END.fullmatch(name)
        if stem and ("__" in name or names.is_generated(name)) and names.cost_of(stem[1] + "-") < 3:
            end = name[len(stem[1]) :]
            if names.is_generated(name) or re.search(r"\d|[A-Z].*[A-Z]", end):
                add(f"[class*={quoted(stem[1] + end[0])}]", stem[1], 3)
    for one, other in combinations(sorted(usable, key=names.cost_of)[:3], 2):
        add(f".{one}.{other}", one + other, max(names.cost_of(one), names.cost_of(other)) + 1)
    if _IDENTIFIER.fullmatch(name := attributes.get("id") or ""):
        if not re.search(r"\d", name):
            is_slug = tag in HEADINGS and ("-" in name or names.words(name) == names.words(node.text()))
            cost = 0.1 + max(len(names.words(name)) - 3, 0) * 2 + 3 * (is_slug and not names.kinship(name, field))
            add(f"#{name}", name, names.cost_of(name) + cost)
        elif stem := re.match(r"[A-Za-z_-]{3,}[-_](?=\d)", name):
            add(f"[id^={quoted(stem[0])}]", stem[0], 4)
    for name, value in attributes.items():
        if not _NAMING.fullmatch(name) or names.is_generated(name):
            continue
        trusted = _TRUSTED.fullmatch(name) or (tag, name) == ("meta", "name")
        if value and re.fullmatch(r"[A-Za-z][A-Za-z:/._ -]{1,50}", value) and (trusted or value.islower()):
            cost = 1.5 if name == "itemprop" else 2.2 if trusted else 4.2 if name.startswith("data-") else 3
            cost += 4 * ("site" in names.words(value) - names.words(field))
            add(f"[{name}={value if _IDENTIFIER.fullmatch(value) else quoted(value)}]", value, cost)
        if name.startswith("data-") and not trusted:
            add(f"[{name}]", name, 4.2)
    return dict(sorted(found.items(), key=lambda each: each[1]))


def proposals(outline: Outline, node: LexborNode, field: str = "", *, several: bool = False) -> Costed:
    """Return selectors that match an element, cheapest first. With `several`, they may match its like as well."""
    if node.mem_id == outline.root.mem_id:
        return {} if outline.whole else {"": 1}
    found: Costed = {}
    for selector, cost in _proposals(outline, node, field, several):
        found[selector] = min(cost, found.get(selector, cost))
    return dict(sorted(found.items(), key=lambda each: each[1]))


def _proposals(outline: Outline, node: LexborNode, field: str, several: bool) -> Iterator[tuple[str, float]]:
    mine, tag = own(node, field), tag_of(node)
    yield from mine.items()
    # Inside a well-named element, a bare tag is as good as a name.
    ends = dict(list(mine.items())[:3]) | {tag: min(mine[tag], 3 if tag in ("div", "span") else 2.2)}
    around = outline.ancestors(node)[:-1][:12]
    path, placed = tag, _placed(node)
    yield from _after_label(outline, node, field, several)
    if not several:
        yield placed, _POSITION + 3 - (not outline.whole) * 2
    for depth, outer in enumerate(around):
        if outer.tag in ("body", "head"):
            yield f"{outer.tag} > {path if several else placed}", 10 + depth / 2
            break
        anchors = list(own(outer, field).items())[:3]
        for anchor, cost in anchors:
            for end, more in ends.items():
                yield f"{anchor} {end}", _both(cost, more) + depth * 0.08
            if depth < 4:
                yield f"{anchor} > {path}", _both(cost, ends[tag]) + 0.3 + depth * 0.5
                if not several:
                    yield f"{anchor} > {placed}", cost + _POSITION + depth * 0.7
        if depth < 3:
            for label, cost in _after_label(outline, outer, field, several):
                yield f"{label} {tag}", cost + 0.4 + depth * 0.3
            for further in around[depth + 1 : depth + 6]:
                anchor, cost = next(iter(own(further, field).items()))
                yield f"{anchor} {anchors[0][0]} {tag}", _both(cost, _both(anchors[0][1], ends[tag])) + 0.5
        if depth < 5 and depth + 1 < len(around):
            anchor, cost = next(iter(own(around[depth + 1], field).items()))
            yield f"{anchor} > {_placed(outer)} {next(iter(ends))}", cost + _POSITION + 1.5 + depth * 0.2
        path, placed = f"{tag_of(outer)} > {path}", f"{_placed(outer)} > {placed}"


def _both(one: float, other: float) -> float:
    """Return the cost of two parts, which is mostly that of the weaker."""
    return max(one, other) * 0.7 + min(one, other) * 0.45 + 0.5


def _placed(node: LexborNode) -> str:
    """Return an element's tag, with its position if its parent has others of that tag."""
    same = [each.mem_id for each in node.parent.iter() if each.tag == node.tag] if node.parent else []
    return f"{tag_of(node)}:nth-of-type({same.index(node.mem_id) + 1})" if len(same) > 1 else tag_of(node)


def _after_label(outline: Outline, node: LexborNode, field: str, several: bool) -> Iterator[tuple[str, float]]:
    """Yield selectors that go by what stands before an element, such as a table's header or a section's heading."""
    tag, before, joint = tag_of(node), node.prev, "+"
    for _ in range(60):
        if before is None:
            return
        if before.is_element_node and outline.size(before):
            if joint == "+" or before.tag in HEADINGS:
                label = visible_text(before).rstrip("¶#").strip() if outline.size(before) < 40 else ""
                if is_label(before, label, field) and (outline.whole or before.tag not in HEADINGS):
                    cost = 3 - names.kinship(label, field) * 1.5 + (joint == "~") * 1.2 - (before.tag in ("th", "dt"))
                    cost += 1.5 * several  # a longer list may go on under further headings
                    start = f"{tag_of(before)}:contains({quoted(label.rstrip(': '))})"
                    yield f"{start} {joint} {tag}", cost
                    if several:
                        yield f"{start} ~ {tag}", cost + 1.2
                selector, cost = next(iter(own(before).items()))
                yield f"{selector} {joint} {tag}", cost + 3 + (joint == "~")
            if before.tag in HEADINGS:
                return
        joint = "~" if before.is_element_node else joint
        before = before.prev


def is_label(node: LexborNode, text: str, field: str = "") -> bool:
    """Whether an element seems to say what follows it, and so to have the same text on every page."""
    if not text.rstrip(": ") or re.search(r"\d", text) or len(text.split()) > 4 or node.tag == "h1":
        return False
    marked = node.tag in ("th", "dt", "label", "b", "strong") or "label" in (node.attrs.get("class") or "").lower()
    short = node.tag in (*HEADINGS, "td") or node.css_first("h2, h3, h4") is not None
    return marked or text.endswith(":") or bool(names.kinship(text, field)) or (short and len(text.split()) < 3)


def surroundings(outline: Outline, node: LexborNode, field: str = "") -> float:
    """Return a cost for an element in a menu, a footer, the comments or such, unless the field is about those."""
    for each in (node, *outline.ancestors(node)[:-1]):
        if each.tag in ("body", "main", "article") and "comment" not in (each.attrs.get("class") or ""):
            break
        said = names.words(f"{each.tag} {' '.join(classes(each)[:3])} {each.attrs.get('id') or ''}")
        if said & names.ELSEWHERE - names.words(field) and outline.size(each) < len(outline.text) / 2:
            return 2.5
    return 0
