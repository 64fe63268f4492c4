"""Tells the pages of one kind of item from a site's other pages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.learning import from_data, names
from trotline.learning.fields import place_of
from trotline.learning.outline import outline_of
from trotline.learning.paging import Fetch
from trotline.learning.rules import Data, Rule, literal
from trotline.learning.selectors import classes, own, quoted
from trotline.sites.website.address import LONGEST, address_of
from trotline.sites.website.unsafe import risk_of

_ONE_THING = re.compile(
    r"single-(?!format|author|sidebar|column)[a-z_-]+|(?:page-)?node--?type-[a-z_-]+|template-(?:product|article)"
    r"|[a-z-]*(?:product|item|article)-(?:view|detail|details)"
)
"""The classes that common publishing systems give to the body of a page that shows one thing."""
_FRAIL = 4.5
_ALIKE, _UNLIKE = 3, 2


@dataclass(frozen=True)
class Mark:
    """Something that the pages of a kind have: some JSON, or a match of a selector."""

    selector: str = ""
    data: Data | None = None

    def is_on(self, page: Page) -> bool:
        return bool(self.data.read(page).all(self.selector) if self.data else page.first(self.selector))

    def code(self, data: str | None = None) -> str:
        if self.data is None:
            return f"page.first({literal(self.selector)})"
        return (data or self.data.code()) + (f".all({literal(self.selector)})" if self.selector else "")


def same_site(url: str, other: str) -> bool:
    return urlsplit(url).netloc.removeprefix("www.") == urlsplit(other).netloc.removeprefix("www.")


def is_harmless(url: str) -> bool:
    """Whether a URL seems to be a page, and not a file or an action."""
    is_file = re.search(r"\.(?!html?$|php$|aspx?$|jsp$|json$)[a-z]\w{1,3}$|/feed/?$", urlsplit(url.lower()).path)
    return not (is_file or risk_of(address_of(url[:LONGEST]), 0))


def likeness(url: str, other: str) -> float:
    """Return how alike the shapes of two URLs are, from 0 to 1."""
    one, two = urlsplit(url), urlsplit(other)
    mine, theirs = one.path.strip("/").split("/"), two.path.strip("/").split("/")
    if parse_qs(one.query).keys() != parse_qs(two.query).keys() or not (two.path.strip("/") or two.query):
        return 0

    def alike(a: str, b: str) -> float:
        traits = (
            str.isdigit,
            lambda it: "-" in it or "_" in it,
            lambda it: bool(re.search(r"\d", it)),
            lambda it: "." in it,
        )
        return 1 if a == b else 0.8 * sum(trait(a) == trait(b) for trait in traits) / len(traits)

    return sum(map(alike, mine, theirs)) / max(len(mine), len(theirs)) * (1 if len(mine) == len(theirs) else 0.6)


def neighbours(page: Page, fetch: Fetch) -> list[Page]:
    """Fetch the front page, a few pages whose URLs are like this one's, and a few whose URLs are not."""
    front = fetch(page.resolve("/") or page.url) if urlsplit(page.url).path != "/" or urlsplit(page.url).query else None
    found = [front] if front and front.is_html else []
    seen = {canonical_url(each.url) for each in (page, *found)}
    links = [
        url
        for url in dict.fromkeys(canonical_url(url) for each in (page, *found) for url in each.links())
        if url not in seen
        and same_site(url, page.url)
        and is_harmless(url)
        and urlsplit(url).path != "/" * (not urlsplit(url).query)
    ]
    links.sort(key=lambda url: -likeness(page.url, url))
    alike = [url for url in links if likeness(page.url, url) > 0.6][:_ALIKE]
    unlike = {
        urlsplit(url).path.split("/")[1]: url
        for url in reversed(links)
        if likeness(page.url, url) <= 0.6 and "?" not in url
    }
    for url in alike + sorted(unlike.values(), key=links.index)[:_UNLIKE]:
        if (other := fetch(url)) and other.is_html and canonical_url(other.url) not in seen:
            seen.add(canonical_url(other.url))
            found.append(other)
    return found


def of_its_kind(page: Page, rules: Mapping[str, Rule], others: Sequence[Page]) -> list[Page]:
    """Return the other pages that have most of the fields, in the places where this one has them."""
    declared = _declared(page, rules)

    def fits(rule: Rule, other: Page) -> float:
        if not rule.read(other):
            return 0
        if rule.data:
            return 1
        counts = [len(each.all(rule.selector.removesuffix("::text"))) for each in (page, other)]
        mine = _setting(page, rule)
        listed = not rule.is_list and counts[1] > counts[0] * 2
        return 0 if listed else float(len(mine & _setting(other, rule)) >= 0.7 * len(mine))

    telling = [rule for rule in rules.values() if not _is_everywhere(rule)] or list(rules.values())
    if declared and declared.data and any(rule.data == declared.data for rule in telling):
        return [each for each in others if declared.is_on(each)]
    return [
        each
        for each in others
        if sum(fits(rule, each) for rule in telling) > len(telling) / 2 and (not declared or declared.is_on(each))
    ]


def marks_of(page: Page, rules: Mapping[str, Rule], alike: Sequence[Page], unlike: Sequence[Page]) -> list[Mark]:
    """Return one or two marks that this page and those alike all have, and that the others lack if that can be."""
    fitting = [mark for mark in _marks(page, rules, unlike) if all(map(mark.is_on, (page, *alike)))]
    declared = _declared(page, rules)
    chosen = [declared] if declared in fitting and declared else []
    while len(chosen) < 2 and fitting:
        left = [each for each in unlike if all(mark.is_on(each) for mark in chosen)]
        best = min(fitting, key=lambda mark: sum(map(mark.is_on, left)))
        if chosen and all(map(best.is_on, left)):
            break
        chosen.append(best)
    return chosen


def _declared(page: Page, rules: Mapping[str, Rule]) -> Mark | None:
    """Return the mark by which the site itself says what kind of page this is."""
    types = [name for name in from_data.schema_types(page) if name not in from_data.OF_ANY_PAGE]
    read = [rule.data.name for rule in rules.values() if rule.data and rule.data.name in types]
    if read:
        return Mark(data=Data("schema", max(read, key=read.count)))
    body = next(filter(_ONE_THING.fullmatch, (page.attr("class", of="body") or "").split()), None)
    return Mark(f"body.{body}") if body else None


def _is_everywhere(rule: Rule) -> bool:
    """Whether a rule reads what nearly any page has."""
    if rule.data:
        return rule.data.name in from_data.OF_ANY_PAGE
    return rule.selector in ("h1", "title", "p", "h2") or rule.selector.startswith(("meta[name", "meta[property='og"))


def _marks(page: Page, rules: Mapping[str, Rule], unlike: Sequence[Page]) -> Iterator[Mark]:
    """Yield marks, the most trusted first."""
    if declared := _declared(page, rules):
        yield declared
    each = [Mark(rule.selector.removesuffix("::text"), rule.data) for rule in rules.values()]
    telling = [mark for mark, rule in zip(each, rules.values(), strict=True) if not _is_everywhere(rule)]
    is_frail = all(rule.cost > _FRAIL for rule in rules.values() if not _is_everywhere(rule))
    # With any of several, a page that lacks one field still gives an item, with a flag.
    only = [
        mark.selector
        for mark, rule in sorted(zip(each, rules.values(), strict=True), key=lambda it: it[1].cost - it[1].is_list * 2)
        if (mark in telling or is_frail) and not mark.data and not any(map(mark.is_on, unlike))
    ]
    if only:
        yield Mark(", ".join(list(dict.fromkeys(only))[:3]))
    yield from telling
    if (kind := page.open_graph().get("og:type", "website")) != "website" and re.fullmatch(r"[\w.:]+", kind):
        yield Mark(f"meta[property='og:type'][content={quoted(kind)}]")
    yield from each
    yield from (
        Mark(data=Data("schema", name)) for name in from_data.schema_types(page) if name not in from_data.OF_ANY_PAGE
    )
    for rule in rules.values():
        if node := place_of(page, rule):
            for outer in outline_of(page).ancestors(node):
                for selector in (selector for selector, cost in own(outer).items() if cost < 3):
                    yield Mark(selector)
                    yield Mark(f"{selector} {node.tag}") if node.tag and node.tag.isalnum() else Mark(selector)


def _setting(page: Page, rule: Rule) -> set[str]:
    """Return the tags and meaningful classes of the first element that a rule reads, and of those around it."""
    element, found = page.first(rule.selector.removesuffix("::text")), set()
    while element and element.tag not in ("body", "html"):
        found |= {element.tag, *(f".{name}" for name in classes(element._node)[:3] if names.cost_of(name) < 3)}
        element = element.parent
    return found
