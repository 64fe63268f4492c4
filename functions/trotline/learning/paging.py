"""Finds how a listing goes on to its next page. Each guess is tried on the site."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from trotline.authoring.element import Element
from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.learning import from_data, names
from trotline.learning.rules import Rule, literal
from trotline.learning.search import find_links

Fetch = Callable[[str], Page | None]
"""A function that returns the page at a URL, or None if it cannot be had."""

_NEXT = names.words(
    "next older weiter nächste suivant suivante siguiente próxima successiva volgende nästa далее 下一页 次へ"
)
_ARROWS = (">", "\u203a", "→", "»", ">>")
_NUMBERS = ("page", "p", "paged", "pageNumber", "page_number", "page[number]")
_OFFSETS = ("offset", "skip", "start", "from", "page[offset]")
_MOST_GUESSES = 4


@dataclass(frozen=True)
class Paging:
    """The code that gives the next page's URL, for variables named `page`, `data` and `rows`."""

    code: str
    condition: str = ""
    counter: tuple[str, int, str] | None = None
    """A parameter of the step that counts pages: its name, its first value, and the code for its next one."""


def paging_of(page: Page, rows: Rule, fetch: Fetch) -> tuple[Paging, Page] | None:
    """Return the way to the next page, and that page, if it has other rows."""
    own = _contents(rows, page)

    def further(url: str) -> Page | None:
        found = fetch(url)
        theirs = _contents(rows, found) if found else []
        return found if len(set(theirs) - set(own)) * 2 > len(theirs) else None

    if from_data.is_json(page):
        for _, (url, paging) in zip(range(_MOST_GUESSES), _api_guesses(page, rows), strict=False):
            if second := further(url):
                return paging, second
        return None
    guesses = [[url] for url in next_links(page)[:2]] + [urls for urls in [_numbered_links(page)] if urls]
    for urls in guesses:
        if second := further(urls[0]):
            later = next_links(second)[:1] if urls[0] in next_links(page) else _numbered_links(second)
            known = [(page, urls), *[(second, later)] * bool(later)]
            for rule in find_links(known, name="next" if urls[0] in next_links(page) else "pagination page")[:1]:
                return Paging(rule.code()), second
    return None


def _contents(rows: Rule, page: Page) -> list[str]:
    return [repr(row.value) if isinstance(row, Json) else row.text() for row in rows.read(page)]


def next_links(page: Page) -> list[str]:
    """Return the links that call themselves the next page, likeliest first."""

    def score(link: Element) -> float:
        text, parent = link.text(), link.parent
        said = f"{link.attr('class')} {link.attr('id')} {link.attr('aria-label')} {parent and parent.attr('class')}"
        return (
            3 * ("next" in (link.attr("rel") or "").split())
            + 2 * (len(text) < 25 and bool(names.words(text) & _NEXT))
            + 1.5 * (len(text) < 25 and bool(names.words(said) & _NEXT or "load" in names.words(text)))
            + (1 - _ARROWS.index(text) / 10 if text in _ARROWS else 0)
        )

    scored = sorted(((score(link), link) for link in page.all("a[href], link[rel~=next]")), key=lambda each: -each[0])
    return list(dict.fromkeys(url for points, link in scored if points and (url := link.link()) and url != page.url))


def _numbered_links(page: Page) -> list[str]:
    """Return the largest group of links whose texts are numbers, and whose URLs differ only in numbers."""
    groups: dict[str, list[str]] = {}
    for link in page.all("a[href]"):
        if re.fullmatch(r"[2-9]|[1-9]\d{1,4}", link.text()) and (url := link.link()) and url != page.url:
            groups.setdefault(re.sub(r"\d+", "0", url), []).append(url)
    largest = max(groups.values(), key=lambda urls: len(urls), default=[])
    return list(dict.fromkeys(largest))


def _api_guesses(page: Page, rows: Rule) -> Iterator[tuple[str, Paging]]:
    for url in page.header_links("next")[:1]:
        yield url, Paging('page.header_links("next")')
    query, count = dict(parse_qsl(urlsplit(page.url).query, keep_blank_values=True)), len(rows.read(page))
    about = {
        from_data.written(path): text
        for _, _, leaves in from_data.sources(page)
        for path, text, _ in leaves
        if len(path) < 5 and path == from_data.keys_of(path)
    }
    for path, text in about.items():
        said, code = names.words(path), f"data.text({literal(path)})"
        if not said & {"next", "after", "cursor"} or said & {"prev", "previou", "start"} or text in ("true", "false"):
            continue
        if text.startswith(("http://", "https://", "/", "?")):
            yield page.resolve(text) or page.url, Paging(f"{code} or None")
            continue
        last = path.rpartition(".")[2]
        bare = re.sub(r"^(?:next|end)_?(.)", lambda found: found[1].lower(), last)
        usual = [*_NUMBERS[:1], *_OFFSETS[:1]] if text.isdigit() else ["cursor", "after"]
        known = [each for each in query if each in (bare, last, *usual)]
        for name in known or dict.fromkeys([bare, *usual]):
            yield page.with_query(name, text), Paging(f"page.with_query({literal(name)}, {code})", code)
    yield from _counted(page, query, about, count)


def _counted(page: Page, query: dict[str, str], about: dict[str, str], count: int) -> Iterator[tuple[str, Paging]]:
    """Yield guesses that count pages or rows, up to a total that the answer gives or to a page that is not full."""
    by_words = {names.words(path.rpartition(".")[2]): f"data.text({literal(path)})" for path in about}
    more = next(
        (f'{code} == "true"' for said, code in by_words.items() if said & {"more", "next"} and "has" in said), ""
    )
    pages = next((code for said, code in by_words.items() if "page" in said and said & {"total", "count", "last"}), "")
    total = next((code for said, code in by_words.items() if said & {"total", "count"} and "page" not in said), "")
    stated = {path.rpartition(".")[2]: text for path, text in about.items()} | query
    counters = [name for name in (*_NUMBERS, *_OFFSETS) if re.fullmatch(r"\d{1,9}", stated.get(name, ""), re.ASCII)]
    for name in sorted(counters, key=lambda it: it not in query) or ["page", "offset"] * (
        count >= 10 or bool(more + total)
    ):
        first = int(stated[name]) if name in counters else int(name in _NUMBERS)
        if name in _NUMBERS:
            limit = f"number{' + 1' * (first == 0)} < int({pages})" if pages else ""
            variable, step, value = "number", "number + 1", first + 1
        else:
            is_whole = total and any(
                text.isdecimal() and int(text) > count for path, text in about.items() if literal(path) in total
            )
            limit = f"rows and offset + len(rows) < int({total})" if is_whole else ""
            variable, step, value = "offset", "offset + len(rows)", first + count
        code = f"page.with_query({literal(name)}, {step})"
        yield (
            page.with_query(name, value),
            Paging(code, more or limit or f"len(rows) >= {count}", (variable, first, step)),
        )
