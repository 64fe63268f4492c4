"""Proposes the rules that may read a value from JSON: JSON-LD, a script's, or an API's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import Any
from weakref import WeakKeyDictionary

from trotline.authoring import structured
from trotline.authoring.json_paths import Json, Schema, has_markup, text_of, with_main_entities
from trotline.authoring.page import Page
from trotline.learning import names
from trotline.learning.from_markup import SEPARATORS
from trotline.learning.matching import Value, cut_for, distance, folded, spellings, typed
from trotline.learning.rules import Data, Rule, Scope
from trotline.transforms.parts import minutes

Path = tuple[str | int, ...]
Leaf = tuple[Path, str, str]
"""A value's path, its text, and that text folded, without markup."""

OF_ANY_PAGE = (
    {"WebPage": 1.5, "ItemPage": 1.5, "CollectionPage": 1.5, "Person": 2, "VideoObject": 3}
    | dict.fromkeys(
        ("WebSite", "Organization", "BreadcrumbList", "ImageObject", "SiteNavigationElement", "ItemList", "Comment"), 5
    )
    | {"FAQPage": 1.5, "Corporation": 5, "OnlineStore": 5, "NewsMediaOrganization": 5}
)
"""The schema.org types that seldom say what a page is about, with a cost for reading from them."""
_ASSIGNMENT = re.compile(r"""=\s*(?:\{\s*"|\[\s*\{\s*"|JSON\.parse\()""")
_NAME = re.compile(r"""(?<![\w$])([A-Za-z_$][\w$]{2,60})(?:["']\])?\s*$""")
_MOST_LEAVES = 40_000
_MOST_PATHS = 24
_DEEPEST = 24
_pieces: WeakKeyDictionary[Scope, dict[Data | None, str]] = WeakKeyDictionary()
_leaves_of: WeakKeyDictionary[Scope, dict[Data | None, list[Leaf]]] = WeakKeyDictionary()


def is_json(page: Page) -> bool:
    return page.source.lstrip("\ufeff \t\r\n")[:1] in ("{", "[") and bool(Data("body").read(page))


def schema_types(page: Page) -> list[str]:
    return list(dict.fromkeys(name for it in with_main_entities(page.json_ld()) for name in structured.types(it)[:1]))


def sources(scope: Scope, wanted: str = "") -> Iterator[tuple[Data | None, Json, list[Leaf]]]:
    """Yield each piece of JSON in a scope that may have a value: where it comes from, the JSON, and its leaves."""
    if scope not in _pieces:
        _pieces[scope] = _data_in(scope) if isinstance(scope, Page) else {None: ""} if isinstance(scope, Json) else {}
    # Parsing a large script is the slowest thing here, so one that lacks a word of the value is passed over.
    word = max(re.findall(r"(?<![\w&])(?:[a-z]+|\d+)(?![\w;])", wanted.lower()), key=len, default="")
    known = _leaves_of.setdefault(scope, {})
    for data, script in _pieces[scope].items():
        json = data.read(scope) if data and isinstance(scope, Page) and (not script or word in script) else scope
        if isinstance(json, Json):
            if data not in known:
                known[data] = list(islice(_leaves(json, json.value, ()), _MOST_LEAVES))
            yield data, json, known[data]


def _data_in(page: Page) -> dict[Data | None, str]:
    """Return a page's pieces of JSON, those of scripts with the script's text in lower case."""
    if is_json(page):
        return {Data("body"): ""}
    found: dict[Data | None, str] = {Data("schema", name): "" for name in schema_types(page)[:20]}
    for script in page.all("script:not([src], [type*='ld+json' i])"):
        text = script.html()
        named = [script.attr("id")] if "json" in (script.attr("type") or "") else _assigned(text)
        for name in (each for each in named if each and not re.search(r"\d{3}", each) and len(found) < 50):
            found.setdefault(Data("script", name), text.lower())
    return found


def _assigned(script: str) -> list[str]:
    before = (script[max(each.start() - 70, 0) : each.start()] for each in islice(_ASSIGNMENT.finditer(script), 5))
    return [found[1] for found in map(_NAME.search, before) if found]


def _leaves(json: Json, value: Any, path: Path) -> Iterator[Leaf]:
    if len(path) > _DEEPEST:
        return
    if isinstance(value, dict):
        value = json.resolved(value) if isinstance(json, Schema) and len(path) < 3 else value
        for key, each in value.items():
            if key:
                yield from _leaves(json, each, (*path, key))
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _leaves(json, each, (*path, index))
    elif text := text_of(value, html=False):
        yield path, text, folded(text_of(text, html=True) if "<" in text or "&" in text else text)


def written(path: Path) -> str:
    return ".".join(re.sub(r"[.\\*]", r"\\\g<0>", step) if isinstance(step, str) else str(step) for step in path)


def keys_of(path: Path) -> Path:
    return tuple(step for step in path if isinstance(step, str))


def rules_in(scope: Scope, wanted: Value, field: str) -> Iterator[Rule]:
    """Yield likely rules. The caller checks what they give."""
    for data, json, leaves in sources(scope, wanted if isinstance(wanted, str) else wanted[0]):
        base = 0.0 if data is None else {"schema": OF_ANY_PAGE.get(data.name, -1), "script": 3, "body": 0}[data.kind]
        base -= min(len(leaves), 60) / 300  # of two objects, the fuller is the page's subject
        rules = {
            replace(form, selector=selector, data=data, cost=form.cost + base + cost)
            for path, form in islice(_forms(leaves, wanted), 60)
            for selector, cost in _paths(path, field, isinstance(json, Schema)).items()
        }
        for rule in sorted(rules, key=lambda each: (each.cost, each.selector))[:_MOST_PATHS]:
            texts = json.texts(rule.selector, html=False)
            cost = rule.cost + 2.5 * (rule.method == "text" and len(set(texts)) > 1)
            if not isinstance(json, Schema) and any(map(has_markup, texts)):
                yield replace(rule, html=True, cost=cost - 0.1)
            yield replace(rule, cost=cost)


def _forms(leaves: list[Leaf], wanted: Value) -> Iterator[tuple[Path, Rule]]:
    """Yield the path of each leaf that has the value or its first item, and a rule that still lacks that path."""
    first = wanted if isinstance(wanted, str) else wanted[0]
    keys, is_typed = spellings(first), typed(first) is not None
    whole = Rule("text" if first is wanted else "texts", "")
    for path, text, key in leaves:
        if key in keys or text == first or (is_typed and len(text) < 45 and distance(text, first) is not None):
            yield path, whole
        elif first is wanted and text[0] == "P" and is_typed and str(minutes(text)) == first:
            yield path, replace(whole, as_minutes=True, cost=0.5)
        elif first is not wanted and key.startswith(keys[-1]):
            yield from ((path, Rule("text", "", split=each, cost=2)) for each in SEPARATORS if each in text)
        elif first is wanted and len(key) > 20 and keys[-1].startswith(key):
            yield path, Rule("joined", "", cost=2)
        elif keys[-1] in key and "://" not in text and (cut := cut_for(text_of(text, html=True), first)):
            yield path, replace(whole, cut=cut[0], cost=cut[1] + 1.5)


def _paths(path: Path, field: str, is_schema: bool) -> dict[str, float]:
    """Return the ways to write a leaf's path, from that with no index to those with two."""
    keys = [str(each) for each in keys_of(path)]
    kin = max((names.kinship(each, field) for each in keys[-2:]), default=0)
    aside = any(names.words(each) & (names.ELSEWHERE | {"review"}) - names.words(field) for each in keys)
    base = 1.5 + min(len(keys), 6) * 0.3 - kin * 1.2 + aside * 3
    indexes = [at for at, step in enumerate(path) if isinstance(step, int)][-6:]
    found = {}
    for kept in (each for count in range(3) for each in combinations(indexes, count)):
        steps = [step for at, step in enumerate(path) if isinstance(step, str) or at in kept]
        # A key that is a record's id differs from page to page.
        parts = [
            "*" if isinstance(it, str) and re.search(r"\d{3}|\d.*\d.*\d.*\d", it) else written((it,)) for it in steps
        ]
        cost = base + sum(2 if path[at] == 0 else 4 for at in kept)
        found[".".join(parts)] = cost + parts.count("*")
        found.setdefault(written(tuple(steps)), cost + 6)
    if is_schema and len(keys) > 1:
        short = tuple(each for each in keys if each != "itemListElement")
        found[written(short)] = base - 0.1
        if keys[-1] in ("text", "name", "@value") and len(short) > 1:
            found[written(short[:-1])] = base + (0.4 if keys[-1] == "name" else -0.4)
    return found
