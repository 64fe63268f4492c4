"""Works out a whole spider from one page and some examples, with a look at a few more pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from trotline.authoring.element import Element
from trotline.authoring.errors import TrotlineError
from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.learning import from_data, kinds, listings, names
from trotline.learning.fields import Choices, Examples, Field, choices_for, choose, field_of
from trotline.learning.kinds import Mark
from trotline.learning.listings import Listing
from trotline.learning.matching import Value
from trotline.learning.outline import node_of, outline_of
from trotline.learning.paging import Fetch, Paging, next_links, paging_of
from trotline.learning.rows import find_rows, rows_holding
from trotline.learning.rules import Rule, Scope
from trotline.learning.search import find_links, find_rules, nearest_text
from trotline.learning.selectors import surroundings

Kind = Literal["item", "listing"]
_MOST_LOOKS = 20
"""How many pages that a listing links to are searched for the examples."""
_CHECKED = 3


@dataclass
class Plan:
    """What a spider does. Without `rows` or `links`, it looks over the whole site for pages with the `marks`."""

    url: str
    in_item: list[Field] = field(default_factory=list)
    """The fields that are read from an item's own page."""
    in_row: list[Field] = field(default_factory=list)
    in_listing: list[Field] = field(default_factory=list)
    """The fields that a listing's page has once for all its rows."""
    rows: Rule | None = None
    listed: Rule | None = None
    """The listing's rows, also where the spider has no need of them."""
    links: Rule | None = None
    """The links to the items' pages: from a row if there are `rows`, or else from the listing."""
    key: str = ""
    paging: Paging | None = None
    marks: list[Mark] = field(default_factory=list)
    is_api: bool = False
    has_canonical: bool = False
    """Whether the item's page names itself in a canonical link. A `WholeSite` sees to that itself."""
    listings: list[Page] = field(default_factory=list)
    items: list[Page] = field(default_factory=list)
    """The items' pages that were seen, the example's first."""
    others: list[Page] = field(default_factory=list)
    """The pages of other kinds that were seen."""
    missing: dict[str, str] = field(default_factory=dict)
    """What to say of each example that was not found."""

    @property
    def is_whole_site(self) -> bool:
        return not (self.rows or self.links or self.is_api)

    @property
    def fields(self) -> list[Field]:
        return self.in_row + self.in_listing + self.in_item


def study(page: Page, examples: Examples, fetch: Fetch, page_is: Kind | None = None) -> Plan:
    """Return the plan of a spider that gives these examples, which are on this page or on one that it links to."""
    own = [name for name, value in examples.items() if value == page.url]
    sought = {name: value for name, value in examples.items() if name not in own}
    plan = _plan_at(page, sought, fetch, page_is) or (page_is != "item" and _further_on(page, sought, fetch, page_is))
    plan = plan or _of_item(page, {} if page_is == "listing" else choices_for(page, sought), sought, fetch)
    plan.key = own[0] if own and not plan.rows else plan.key
    seen, learnt = plan.items[:1] + plan.listings[:1], {each.name for each in plan.fields} | {plan.key}
    plan.missing = {name: _why_not(value, seen) for name, value in examples.items() if name not in learnt}
    if not plan.fields:
        reasons = ". ".join(f"For {name}, {why}" for name, why in plan.missing.items())
        raise TrotlineError(f"no field can be read from {page.url}. {reasons}{_advice(page)}")
    return plan


def _plan_at(
    page: Page, examples: Examples, fetch: Fetch, page_is: Kind | None, earlier: Sequence[Page] = ()
) -> Plan | None:
    """Return the plan, if this page has a good part of the examples or names the page that has them."""
    found = choices_for(page, examples)
    if page_is != "item":
        if listing := listings.listing_of(page, examples, found, surely=page_is == "listing"):
            listing.rows += [row for each in earlier for row in listing.rule.read(each)]
            return _of_listing(page, listing, examples, found, fetch)
        for url in listings.named_links(page, examples)[:2]:
            led = _search(page, examples, {}, fetch, [url])
            if led and len(led[2]) >= len(found) and listings.has_headline(led[1], examples):
                return _through_links(page, *led, examples, fetch)
    if (
        page_is == "listing"
        or not found
        or (len(found) * 2 < len(examples) and not listings.has_headline(page, examples))
    ):
        return None
    return _of_item(page, found, examples, fetch)


def _further_on(page: Page, examples: Examples, fetch: Fetch, page_is: Kind | None) -> Plan | None:
    """Return the plan, if the examples are on a page that this one links to, or on one of its next pages."""
    if led := _search(page, examples, choices_for(page, examples), fetch):
        return _through_links(page, *led, examples, fetch)
    later: Page | None = page
    for _ in range(_MOST_LOOKS // 2):
        later = next(map(fetch, next_links(later)[:1]), None) if later and later.is_html else None
        if later and (plan := _plan_at(later, examples, fetch, page_is, [page])):
            if plan.listed:
                plan.url, plan.listings = page.url, [page]
                _go_on(plan, plan.listed, fetch)
            return plan
    return None


def _of_item(page: Page, found: Choices, examples: Examples, fetch: Fetch) -> Plan:
    plan = Plan(page.url, items=[page], key=_free_name(examples), is_api=from_data.is_json(page))
    if found and not plan.is_api:
        near = kinds.neighbours(page, fetch)
        plan.items += kinds.of_its_kind(page, choose(page, found), near)
        plan.others = [each for each in near if each not in plan.items]
    _read_items(plan, found, examples)
    if found and not plan.is_api:
        plan.marks = kinds.marks_of(page, {it.name: it.rule for it in plan.in_item}, plan.items[1:], plan.others)
    return plan


def _read_items(plan: Plan, choices: Choices, examples: Examples) -> None:
    page, *others = plan.items
    plan.in_item = _fields(page, choices, examples, others)
    named = [(each.link("link[rel=canonical]"), each.url) for each in plan.items]
    plan.has_canonical = bool(plan.links) and all(
        link and canonical_url(link) == canonical_url(url) for link, url in named
    )


def _fields(scope: Scope, choices: Choices, examples: Examples, others: Sequence[Scope]) -> list[Field]:
    return [
        field_of(name, rule, examples[name], [scope, *others]) for name, rule in choose(scope, choices, others).items()
    ]


def _of_listing(page: Page, listing: Listing, examples: Examples, found: Choices, fetch: Fetch) -> Plan:
    plan = Plan(page.url, rows=listing.rule, listings=[page], is_api=from_data.is_json(page))
    rest = {name: value for name, value in examples.items() if name not in listing.choices}
    link, item = listings.link_of(listing, page), None
    if rest and (
        led := _search(page, rest, {}, fetch, _own_urls(listing, page), widely=not found.keys() & rest.keys())
    ):
        url, item, choices = led
        whole = choices_for(item, examples)
        if len(whole) >= len(listing.choices) + len(choices) and isinstance(listing.row, Element):
            return _through_links(page, url, item, whole, examples, fetch)
        link = listings.link_of(listing, page, url) or next(iter(find_rules([(listing.row, url)], name="url")), None)
        if link:
            plan.links, plan.items = link, [item, *_some([link.read(it) for it in listing.rows], url, page, fetch)]
            _read_items(plan, choices, examples)
    rows = listing.rows + _go_on(plan, listing.rule, fetch)
    plan.in_row = _fields(listing.row, listing.choices, examples, rows[:: len(rows) // 30 + 1])
    for at, each in enumerate(plan.in_row):
        if (plan.is_api or each.rule.is_list) and not all(each.rule.read(row) for row in rows):
            plan.in_row[at] = replace(each, optional=True)
    shared = {name: found[name] for name in rest if name in found and all(it.name != name for it in plan.in_item)}
    # What the page has in another row is not this row's, and must not be given to every one.
    shared = {
        name: kept
        for name, rules in shared.items()
        if (kept := [it for it in rules if listings.is_outside(listing, page, it)])
    }
    plan.in_listing = _fields(page, shared, examples, [])
    _choose_key(plan, link, rows, examples)
    return plan


def _own_urls(listing: Listing, page: Page) -> list[str]:
    if isinstance(listing.row, Element):
        return listings.own_links(listing.row, page)
    texts = [text for _, _, leaves in from_data.sources(listing.row) for path, text, _ in leaves if len(path) < 3]
    return [text for text in texts if text.startswith(("http://", "https://", "/"))][:3]


def _go_on(plan: Plan, rows: Rule, fetch: Fetch) -> list[Scope]:
    """Find the listing's next page, and return its rows."""
    plan.listed = rows
    if paged := paging_of(plan.listings[0], rows, fetch):
        plan.paging = paged[0]
        plan.listings.append(paged[1])
    return [row for each in plan.listings[1:] for row in rows.read(each)]


def _choose_key(plan: Plan, link: Rule | None, rows: list[Scope], examples: Examples) -> None:
    """Take an example that is an id, or else the rows' own id or link. Without one, a row's values identify it."""
    rules = [each.rule for each in plan.in_row]
    options = [each for each in plan.in_row if each.name.lower() in listings.KEYS or each.rule == link]
    if isinstance(rows[0], Json) and isinstance(rows[0].value, dict):
        keys = [key for key in listings.KEYS if key in rows[0].value and key not in examples]
        options += [field_of(key, Rule("text", key), rows[0].text(key), rows) for key in keys]
    if link:
        options.append(Field(_free_name(examples), link))
    options.sort(key=lambda each: each.name.lower() != "id")
    key = next((each for each in options if listings.identifies(each.rule, rules, rows)), None)
    if key := key or (options[-1] if plan.links else None):
        plan.key = key.name
        plan.in_row = [replace(key, optional=False), *(each for each in plan.in_row if each.name != key.name)]


def _search(
    page: Page, examples: Examples, found: Choices, fetch: Fetch, likely: Sequence[str] = (), *, widely: bool = True
) -> tuple[str, Page, Choices] | None:
    """Return the link, the page and the rules of a linked page that has more of the examples than were found here."""
    best = None
    urls = list(likely) or (_item_links(page, examples) if widely and not from_data.is_json(page) else [])
    for url in [each for each in urls if kinds.same_site(each, page.url) and kinds.is_harmless(each)][:_MOST_LOOKS]:
        choices = choices_for(item, examples) if (item := fetch(url)) else {}
        is_better = len(choices) > len(best[2] if best else found)
        # Another item's page may show this one among its related items.
        if item and is_better and (likely or not listings.listing_of(item, examples, choices)):
            best = url, item, choices
        if best and len(best[2]) * 3 >= len(examples) * 2 and (likely or _are_telling(best[2], examples)):
            break
    return best


def _are_telling(choices: Choices, examples: Examples) -> bool:
    """Whether the values that a page has show that it is the examples' page, and not one that shares a few."""
    return len(choices) == len(examples) or max(examples, key=lambda name: len(str(examples[name]))) in choices


def _item_links(page: Page, examples: Examples) -> list[str]:
    """Return the links that may lead to the examples: those that share words with one, and those of the rows."""
    rows = listings.elements(page, listings.repeated(page))
    said = [names.words(value) for value in examples.values() if isinstance(value, str) and len(value) < 200]
    scores = {url: 0.3 for row in rows for url in listings.own_links(row, page)[:1]}
    for link in page.all("a[href]"):
        if url := link.link():
            theirs = names.words(f"{link.text()} {link.attr('title') or ''} {url.split('/', 3)[-1]}")
            share = max((len(each & theirs) / len(each) for each in said if each), default=0)
            scores[url] = max(scores.get(url, 0), share + 0.1 * (url in scores) if share > 0.5 else 0)
    return sorted((url for url in scores if scores[url] and url != page.url), key=lambda url: -scores[url])


def _through_links(page: Page, url: str, item: Page, choices: Choices, examples: Examples, fetch: Fetch) -> Plan:
    """Return the plan for a listing whose items' pages have all the fields."""
    for rows in find_rows([(page, [[url]])])[:1]:
        listing = Listing(rows, rows.read(page), rows_holding(page, rows, [url])[0], {})
        in_menu = isinstance(listing.row, Element) and surroundings(outline_of(page), node_of(listing.row))
        if isinstance(listing.row, Element) and not in_menu and (link := listings.link_of(listing, page, url)):
            plan = Plan(page.url, listings=[page], key=_free_name(examples))
            _go_on(plan, rows, fetch)
            known = [(each, list(filter(None, map(link.read, rows.read(each))))) for each in plan.listings]
            plain = Rule("links", f"{rows.selector} {link.selector}".strip(), attr=link.attr * (link.attr != "href"))
            plan.links = next((each for each in find_links(known, name="title") if not each.misses), plain)
            plan.items = [item, *_some(known[0][1], url, page, fetch)]
            _read_items(plan, choices, examples)
            return plan
    return _of_item(item, choices, examples, fetch)


def _some(urls: list[str], known: str, page: Page, fetch: Fetch) -> list[Page]:
    """Fetch a few other items, from all over a listing."""
    urls = [
        whole
        for url in urls
        if url and url != known and (whole := page.resolve(url)) and kinds.same_site(whole, page.url)
    ]
    return list(filter(None, map(fetch, urls[:: max(len(urls) // _CHECKED, 1)][:_CHECKED])))


def _free_name(examples: Examples) -> str:
    return next(name for count in range(len(examples) + 1) if (name := "page_" * count + "url") not in examples)


def _why_not(value: Value, pages: list[Page]) -> str:
    texts = [value] if isinstance(value, str) else value
    for text in texts:
        if not any(find_rules([(page, text)]) for page in pages):
            nearest = next(filter(None, (nearest_text(page, text) for page in pages)), None)
            return f"{text!r:.100} was not found" + (f"; the nearest text is {nearest!r:.300}" if nearest else "")
    if isinstance(value, str):
        return f"{value!r:.100} is on the page, but not in one row of a listing with the other examples"
    return "each text is there, but they are not the first items of one list, in this order"


def _advice(page: Page) -> str:
    is_bare = page.is_html and len(page.text()) < 200 and page.first("script")
    return ". The page has scripts and little text. To run them, add --render" if is_bare else ""
