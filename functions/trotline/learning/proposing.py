"""Proposes examples from what a page shows."""

import re
from collections.abc import Iterator

from trotline.authoring.element import Element
from trotline.authoring.json_paths import Json, with_main_entities
from trotline.authoring.page import Page
from trotline.authoring.structured import of_type
from trotline.learning import from_data, names
from trotline.learning.listings import elements, repeated
from trotline.learning.matching import Value
from trotline.learning.outline import node_of, outline_of
from trotline.learning.selectors import classes, is_label

_MOST = 10
_Found = Iterator[tuple[str, Value]]
_TITLE_LINK = ":is(h1, h2, h3, h4) a[href]:not([href^='#'])"
_USUAL = ("price", "author", "date", "description")
_CONTROLS = ("button", "script", "style", "option", "label", "noscript", "title")
_PRICE = re.compile(r"[A-Z]{0,2}[$£€¥₹] ?[\d.,]+|[\d., ]+[$£€¥₹]")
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
    if types := [name for name in types if len(of_type(with_main_entities(page.json_ld()), name)) < 2]:
        subject = max((page.schema(name) for name in types), key=lambda each: len(each.value))
        if found := _named(_of_json(subject)):
            return found, False
    outline, rows = outline_of(page), repeated(page)
    main = outline.select("main") or [outline.root]
    if sum(map(outline.size, rows)) > 0.4 * outline.size(main[0]):
        candidates = elements(page, rows[:3])
        row = next((each for each in candidates if not each.first("th") or each.first("td")), candidates[0])
        is_prose = row.first("p:not([class]) + p:not([class]), pre, th + td") and not row.first(_TITLE_LINK)
        if not is_prose and len(found := _named(_of_row(row))) > (not row.first("a") and row.tag != "a"):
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
    texts = [each for each in row.all("*")[:300] if each.tag not in _CONTROLS and _has_own_text(each)]
    title = row.first("h1, h2, h3, h4") or max(row.all("a") or texts or [row], key=lambda each: len(each.text()))
    whole = title.attr("title") or title.attr("title", of="a")
    yield "title", whole if whole and title.text().endswith(("...", "…")) else title.text()
    found: dict[str, list[str]] = {}
    for each in texts:
        if (name := _name_of(each, row)) and each.text() not in title.text():
            found.setdefault(name, []).append(each.text())
    for name, own in sorted(found.items(), key=lambda each: each[0] not in _USUAL)[:6]:
        is_list = len(own) > 1 and name not in _USUAL and names.kinship(name, "tag category label badge")
        yield (name.rstrip("s") + "s", own) if is_list else (name, own[0])


def _has_own_text(element: Element) -> bool:
    parts = node_of(element).iter(include_text=True)
    return any(each.is_text_node and re.search(r"\w", each.text()) for each in parts)


def _name_of(element: Element, row: Element) -> str:
    """Return a name for an element's text, from what it is or from the markup of it or its parent."""
    if element.tag == "time" or _PRICE.fullmatch(element.text()):
        return "date" if element.tag == "time" else "price"
    for each in (element, element.parent):
        if each is None or node_of(each).mem_id == node_of(row).mem_id:
            break
        meaningful = [name for name in classes(node_of(each)) if names.cost_of(name) < 3]
        if name := each.attr("itemprop") or (
            meaningful[-1] if 0 < len(classes(node_of(each))) < 4 and meaningful else ""
        ):
            return next((it for it in _USUAL[1:] if names.kinship(name, it)), name.rpartition("__")[2])
    return "description" if element.tag == "p" and len(element.text()) > 40 else ""


def _of_item(page: Page) -> _Found:
    for name, selectors in _OF_ANY_ITEM.items():
        text = next(filter(None, map(page.text, selectors.split(", "))), "")
        text = page.text("h1", without="a[href^='#']") or text if name == "title" else text
        if name != "price" or (len(text) < 20 and re.search(r"\d", text)):
            yield name, text
    for label in page.all("th, dt")[:40]:
        value = label.next
        if value and value.tag in ("td", "dd") and is_label(node_of(label), label.text()) and len(value.text()) < 100:
            yield label.text(), value.text()
