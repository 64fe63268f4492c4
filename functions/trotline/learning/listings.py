"""Tells a listing from one item's page, and finds the link and the key of its rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

from selectolax.lexbor import LexborNode

from trotline.authoring.element import Element
from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.learning import from_data, names
from trotline.learning.fields import Choices, Examples, choices_for, place_of
from trotline.learning.matching import folded, spellings
from trotline.learning.outline import node_of, outline_of, page_of
from trotline.learning.rows import find_rows, rows_holding
from trotline.learning.rules import Rule, Scope
from trotline.learning.search import find_rules
from trotline.learning.selectors import HEADINGS, classes, is_label, surroundings

_SHARED = names.words("author user profile member tag category topic cart basket wishlist login vote share")
"""Words for links that many rows may have in common, or that do something."""
_ONE_STEP = re.compile(r"([a-z][a-z0-9]*)?(?:\.([\w-]+))?")
KEYS = ("id", "uuid", "guid", "key", "sku", "slug", "url", "link", "permalink", "isbn", "upc", "code")


@dataclass
class Listing:
    """A listing's rule for rows, the row that the examples are from, and the rules for those that it has."""

    rule: Rule
    rows: list[Scope]
    row: Scope
    choices: Choices


def listing_of(page: Page, examples: Examples, found: Choices, *, surely: bool = False) -> Listing | None:
    """Return the listing that the examples are one row of, or None if the page seems to be about them."""
    named = {value: name for name, value in examples.items() if isinstance(value, str) and name in found}
    texts = {name: value for value, name in named.items()}
    headline = has_headline(page, examples)
    if not surely and (_is_described(page, found) or (headline and len(texts) < 2)):
        return None
    # A heading that is no item's title may be one that all the rows share, such as their category.
    titles = {name: text for name, text in texts.items() if names.kinship(name, "title")}
    if headline and len(texts) > 2 and not has_headline(page, titles):
        texts = {name: text for name, text in texts.items() if not has_headline(page, {name: text})}
    ordered = sorted(texts, key=lambda name: -len(texts[name]))
    subsets = (each for count in range(len(ordered), 0, -1) for each in combinations(ordered, count))
    singles = [(each,) for each in ordered[:2]] if not headline or len(texts) < len(named) else []
    best: Listing | None = None
    for held in dict.fromkeys([*islice(subsets, 1 if headline else 8), *singles]):
        values = [texts[name] for name in held]
        tried: set[int] = set()
        for rule in find_rows([(page, [values])])[:20]:
            for row in rows_holding(page, rule, values)[:1]:
                place = node_of(row).mem_id if isinstance(row, Element) else id(row.value)
                if place in tried or len(tried) == 3:
                    continue
                tried.add(place)
                rows = rule.read(page)
                listing = Listing(rule, rows, row, _with_neighbours(row, rows, examples))
                is_better = len(listing.choices) > len(best.choices if best else ())
                if is_better and (surely or _is_plausible(page, listing, examples, found, headline=headline)):
                    best = listing
            if best and len(best.choices) >= len(texts):
                return best
    return best


def _with_neighbours(row: Scope, rows: list[Scope], examples: Examples) -> Choices:
    """Return the rules for a row, also those that read the element before or after it, as in a `dt` and its `dd`."""
    choices = choices_for(row, examples)
    if not isinstance(row, Element):
        return choices
    others = {node_of(each).mem_id for each in rows if isinstance(each, Element)}
    for axis, beside in (("following", row.next), ("preceding", _before(row))):
        if beside is None or node_of(beside).mem_id in others or not beside.tag.isalnum():
            continue
        for name, rules in choices_for(beside, examples).items():
            for rule in rules:
                if rule.method in ("text", "texts") and (parts := _ONE_STEP.fullmatch(rule.selector)):
                    inner = f"//{parts[1] or '*'}" * bool(parts[0]) + (f"[has-class('{parts[2]}')]" if parts[2] else "")
                    moved = replace(rule, selector=f"./{axis}-sibling::*[1]{inner}", cost=rule.cost + 3)
                    if sum(bool(moved.read(each)) for each in rows[:10]) * 2 > len(rows[:10]):
                        choices[name] = sorted([*choices.get(name, []), moved], key=lambda each: each.cost)
                        break
    return {name: choices[name] for name in examples if name in choices}


def _before(row: Element) -> Element | None:
    node = node_of(row).prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return None if node is None else Element(node, page_of(row))


def is_outside(listing: Listing, page: Page, rule: Rule) -> bool:
    """Whether a rule reads something that the page has once, before or after all its rows."""
    node = place_of(page, rule)
    if node is None or not isinstance(listing.row, Element):
        return (
            not rule.selector.startswith(f"{listing.rule.selector}.")
            and rule.data is not None
            and bool(listing.rule.selector)
        )
    (start, end), own = _extent(listing, page), outline_of(page).span(node)
    return own[1] <= start or own[0] >= end


def _extent(listing: Listing, page: Page) -> tuple[int, int]:
    """Return the span of the page's text from the first row to the last."""
    nodes = [node_of(each) for each in listing.rows if isinstance(each, Element) and page_of(each) is page]
    return (outline_of(page).span(nodes[0])[0], outline_of(page).span(nodes[-1])[1]) if nodes else (0, 0)


def named_links(page: Page, examples: Examples) -> list[str]:
    """Return the links whose text is the example of a title, unless the page calls itself by one of the examples."""
    titles = [value for name, value in examples.items() if isinstance(value, str) and names.kinship(name, "title")]
    if from_data.is_json(page) or has_headline(page, examples):
        return []
    outline, keys = outline_of(page), {key for title in titles for key in spellings(title)}
    links = [Element(node, page).link() for node in outline.select("a[href]") if outline.text_of(node) in keys]
    return [url for url in dict.fromkeys(links) if url and canonical_url(url) != canonical_url(page.url)]


def has_headline(page: Page, examples: Examples) -> bool:
    """Whether one of the examples is what the page calls itself."""
    if from_data.is_json(page):
        return False
    titles = [
        page.text("h1", without="a[href^='#']"),
        *page.texts("h1")[:3],
        page.text("title"),
        page.open_graph().get("og:title", ""),
    ]
    titles = titles[-2:] if len(page.all("h1")) > 2 else titles
    own = {folded(part) for title in titles for part in (title, *re.split(r" [-|:\u2013\u2014·] ", title)[:1])}
    return any(not own.isdisjoint(spellings(each)) for each in examples.values() if isinstance(each, str))


def _is_described(page: Page, found: Choices) -> bool:
    """Whether most values are in the page's one JSON-LD object of a type that says what a page is about."""
    types = [
        {it.data.name for it in rules if it.data and it.data.kind == "schema" and it.cost < 2}
        for rules in found.values()
    ]
    return any(
        sum(name in each for each in types) * 2 > len(found) and len(page.json_ld(name)) < 2
        for name in set[str]().union(*types) - from_data.OF_ANY_PAGE.keys()
    )


def _is_plausible(page: Page, listing: Listing, examples: Examples, found: Choices, *, headline: bool) -> bool:
    held, row = len(listing.choices), listing.row
    if any(names.kinship(name, "title") for name in found.keys() - listing.choices.keys()):
        return False  # the item's title stands outside the row
    if (headline or (listing.rule.data and not from_data.is_json(page))) and held < max(len(found), 2):
        # The page's heading may be a field of every row, if the rows are what the page is made of.
        start, end = _extent(listing, page)
        sizes = [outline_of(page).size(node_of(each)) for each in listing.rows if isinstance(each, Element)]
        if (
            held < max(len(found) - 1, 2)
            or len(listing.rows) < 4
            or min(end - start, sum(sizes) * 6) < 0.4 * len(outline_of(page).text)
        ):
            return False
    values = [[rules[0].read(each) for each in listing.rows[:30]] for rules in listing.choices.values()]
    if sum(sum(map(bool, each)) * 2 > len(each) for each in values) < min(held, 2):
        return False  # the other rows lack these fields
    if isinstance(row, Json):
        return held * 2 > len(found) or held > 1
    outline, node = outline_of(page), node_of(row)
    if canonical_url(page.url) in map(canonical_url, row.links()) or (row.first("h1") and len(page.all("h1")) < 3):
        return False
    if held > 1:
        return held * 2 >= len(found) and (held == len(found) or not surroundings(outline, node))
    name = next(iter(listing.choices))
    if surroundings(outline, node) or not isinstance(examples[name], str):
        return False
    if any(not set(spellings(str(examples[name]))).isdisjoint([folded(it)]) for it in row.texts(":is(h2, h3, h4) a")):
        return True
    first = next(node.iter(), None)
    labelled = first is not None and first.tag not in (*HEADINGS, "td") and is_label(first, first.text(strip=True))
    described = any(rule.attr == "content" for rule in found[name])
    filled = sum(map(bool, values[0]))
    return len(found) == 1 and filled > 2 and node.tag != "p" and not labelled and not described


def link_of(listing: Listing, page: Page, url: str | None = None) -> Rule | None:
    """Return the rule for the link from each row to its own page. `url` is that of the example's row, if known."""
    for each in [url] if url else own_links(listing.row, page):
        rules = find_rules([(listing.row, each)], name="title link")[:20]
        # A row may lack its picture or its "read more", but not its title.
        for rule in sorted(rules, key=lambda it: it.cost - 3 * bool(re.search(r"\bh[1-4]\b", it.selector))):
            links = [rule.read(row) for row in listing.rows[:60]]
            if rule.method == "link" and len(set(filter(None, links))) >= 0.8 * len(links):
                return rule
    return None


def own_links(row: Scope, page: Page) -> list[str]:
    """Return the links of a row that may lead to its own page, likeliest first."""
    if isinstance(row, Json):
        return []
    scores = defaultdict[str, float](float)
    for link in [row] * (row.tag == "a") + row.all("a[href]")[:30]:
        url, node = link.link(), node_of(link)
        if not url or canonical_url(url) == canonical_url(page.url):
            continue
        titled = link.first("h1, h2, h3, h4") or any(it.tag in HEADINGS for it in outline_of(row).ancestors(node)[:2])
        folders = url.split("/", 3)[-1].rstrip("/").rpartition("/")[0]
        said = names.words(
            f"{url.split('/', 3)[-1] if '?' in url else folders} {link.attr('class')} {link.attr('rel')}"
        )
        if titled or not said & _SHARED:
            scores[url] += 5 * bool(titled) + 1 + min(len(link.text()), 40) / 20
    return sorted(scores, key=lambda url: -scores[url])[:3]


def identifies(rule: Rule, fields: Sequence[Rule], rows: Sequence[Scope]) -> bool:
    """Whether each row has a value by this rule, and rows that share one are the same in all fields."""
    known: dict[str, object] = {}
    for row in rows:
        key, values = rule.read(row), [each.read(row) for each in fields]
        if not key or isinstance(key, list) or known.setdefault(key, values) != values:
            return False
    return len(known) * 2 > len(rows)


def repeated(page: Page) -> list[LexborNode]:
    """Return the page's largest group of like elements that each have a link or several texts, outside its menus."""
    outline, groups = outline_of(page), defaultdict[object, list[LexborNode]](list)
    for node in outline.elements:
        if node.tag in ("div", "li", "tr", "article", "a", "section") and outline.size(node) and node.parent:
            groups[_look(node.parent), _look(node)].append(node)
    sizes = {}
    for key, nodes in groups.items():
        each = sorted(map(outline.size, nodes))
        middle = nodes[len(nodes) // 2]
        if len(nodes) > 2 and not surroundings(outline, middle) and (middle.css_first("a") or len(middle.css("*")) > 2):
            sizes[key] = each[len(each) // 2] * len(each)
    large = [groups[key] for key, size in sizes.items() if size > 0.75 * max(sizes.values())]
    return max(large, key=len, default=[])


def _look(node: LexborNode) -> tuple[str | None, str | None]:
    return node.tag, next((name for name in classes(node) if not re.search(r"\d", name)), None)


def elements(page: Page, nodes: list[LexborNode]) -> list[Element]:
    return [Element(node, page) for node in nodes]
