"""Proposes examples from what a page shows."""

import re
from collections.abc import Iterator

from trotline.authoring.json_paths import Json
from trotline.authoring.page import Element, Page
from trotline.learning import from_data, names
from trotline.learning.listings import elements, repeated
from trotline.learning.matching import Value
from trotline.learning.outline import node_of, outline_of
from trotline.learning.selectors import HEADINGS, classes, is_label

_MOST = 10
_Found = Iterator[tuple[str, Value]]
_OF_ANY_ITEM = {
    "title": "h1",
    "price": "[itemprop=price], .price, [class*=price]",
    "author": "[rel=author], [itemprop=author], .author, meta[name=author]::attr(content)",
    "date": "time",
    "description": "meta[name=description]::attr(content)",
}


def propose(page: Page) -> tuple[dict[str, Value], bool]:
    """Return the fields that a page seems to have, with their values, and whether they are a row's of a listing."""
    if from_data.is_json(page):
        return _of_api(page)
    types = [name for name in from_data.schema_types(page) if name not in from_data.OF_ANY_PAGE]
    if types := [name for name in types if len(page.json_ld(name)) < 2]:
        subject = max((page.schema(name) for name in types), key=lambda each: len(each.value))
        if found := _named(_of_json(subject)):
            return found, False
    outline, rows = outline_of(page), repeated(page)
    main = outline.select("main") or [outline.root]
    if sum(map(outline.size, rows)) > 0.4 * outline.size(main[0]):
        candidates = elements(page, rows[:3])
        row = next((each for each in candidates if not each.first("th") or each.first("td")), candidates[0])
        if not row.first("p:not([class]) + p:not([class]), pre, th + td") and (found := _named(_of_row(row))):
            return found, True
    return _named(_of_item(page)), False


def _named(found: _Found) -> dict[str, Value]:
    kept: dict[str, Value] = {}
    for label, value in found:
        name = "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()))
        if value and name and name not in kept and value not in kept.values() and len(kept) < _MOST:
            kept[name] = value
    return kept


def _of_api(page: Page) -> tuple[dict[str, Value], bool]:
    ((_, json, leaves),) = from_data.sources(page)
    lists = [
        next((path[:at] for at, step in enumerate(path[:-1]) if isinstance(step, int)), None) for path, _, _ in leaves
    ]
    path = max(dict.fromkeys(each for each in lists if each is not None), key=lists.count, default=None)
    if path is None or lists.count(path) * 2 < len(leaves):
        return _named(_of_json(json)), False
    return _named(_of_json(json.all(from_data.written(path))[0])), True


def _of_json(json: Json) -> _Found:
    plain, nested = list[tuple[str, Value]](), list[tuple[str, Value]]()
    for key, value in json.value.items() if isinstance(json.value, dict) else ():
        path = from_data.written((key,))
        if key.startswith(("@", "_")) or key in ("mainEntityOfPage", "isPartOf", "publisher", "potentialAction"):
            continue
        if texts := json.texts(path):
            plain.append((key, texts if isinstance(value, list) else texts[0]))
        elif inner := next(
            (it for it in ("name", "price", "ratingValue", "rendered", "login") if json.text(f"{path}.{it}")), ""
        ):
            texts = json.texts(f"{path}.{inner}", html=inner == "rendered" or None)
            nested.append((inner if inner == "price" else key, texts if len(texts) > 1 else texts[0]))
    yield from sorted(plain + nested, key=lambda each: not names.kinship(each[0], "id title price author date summary"))


def _of_row(row: Element) -> _Found:
    table = row.parent and row.parent.parent
    headers = table.texts("tr:first-child th") if table and row.tag == "tr" else []
    if len(headers) == len(cells := row.texts("td, th")) and headers:
        yield from zip(headers, cells, strict=True)
        return
    found: dict[str, list[str]] = {}
    for element in row.all("*"):
        if (
            element.text("::text")
            and element.tag not in ("button", "script", "style", "option")
            and (name := _name_of(element, row))
        ):
            whole = element.attr("title") if element.text().endswith(("...", "…")) else None
            found.setdefault(name, []).append(whole or element.text())
    for name, texts in found.items():
        yield (name, texts[0]) if len(texts) == 1 or name in ("title", "text") else (name.rstrip("s") + "s", texts)


def _name_of(element: Element, row: Element) -> str:
    """Return a name for an element's text, from its own markup or its parent's."""
    for each in (element, element.parent):
        if each is None or node_of(each).mem_id == node_of(row).mem_id:
            break
        if each.tag in HEADINGS or each.tag == "time":
            return "date" if each.tag == "time" else "title"
        meaningful = [name for name in classes(node_of(each)) if names.cost_of(name) < 3]
        if name := each.attr("itemprop") or next(iter(meaningful[-1:]), ""):
            return next((it for it in ("price", "author", "date") if it in names.words(name)), name.rpartition("__")[2])
    return {"a": "title", "p": "text"}.get(element.tag, "")


def _of_item(page: Page) -> _Found:
    for name, selectors in _OF_ANY_ITEM.items():
        text = next(filter(None, map(page.text, selectors.split(", "))), "")
        if name != "price" or (len(text) < 20 and re.search(r"\d", text)):
            yield name, text
    for label in page.all("th, dt")[:40]:
        value = label.next
        if value and value.tag in ("td", "dd") and is_label(node_of(label), label.text()) and len(value.text()) < 100:
            yield label.text(), value.text()
