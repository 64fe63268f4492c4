"""Says how alike two values are, and whether a page or a row still shows one."""

import json
import re
from collections import Counter
from functools import cached_property
from html import unescape
from typing import Any, Literal
from weakref import WeakKeyDictionary

from trotline.authoring.json_paths import Json
from trotline.authoring.page import Page
from trotline.authoring.urls import canonical_url
from trotline.learning import Scope, agrees
from trotline.learning.matching import folded
from trotline.learning.outline import node_of
from trotline.transforms.text import html_to_text

_LONG = 20
"""The number of words from which a text may be nearly the same as another."""
_shown: WeakKeyDictionary[Scope, "Shown"] = WeakKeyDictionary()


def as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return " ".join(map(as_text, value.values() if isinstance(value, dict) else value))
    text = "" if value is None else str(value)
    return html_to_text(text) if "</" in text else text


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text[:50_000].casefold()))


def share_of_words(one: str, other: str) -> float:
    """Return the share of their words that two texts have in common."""
    ours, theirs = words(one), words(other)
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1


def compare(old: Any, new: Any) -> Literal["same", "near", "other"]:
    """Compare two values. They are near if only their spelling differs, or a few words of a long text."""
    if old == new:
        return "same"
    if new is None or isinstance(old, list) != isinstance(new, list):
        return "other"
    if isinstance(old, list) and len(old) == len(new) and "other" not in map(compare, old, new):
        return "near"
    if isinstance(old, str) and isinstance(new, str) and agrees(new, old):
        return "near"
    text = as_text(old)
    return "near" if words(text).total() >= _LONG and share_of_words(text, as_text(new)) >= 0.9 else "other"


def differ_in_numbers(old: Any, new: Any) -> bool:
    """Whether two values are the same but for their numbers, as a price is after a rise."""
    forms = {re.sub(r"\d(?:[\d.,]*\d)?", "0", as_text(each)) for each in (old, new)}
    return len(forms) == 1


def shown_in(scope: Scope) -> "Shown":
    if scope not in _shown:
        _shown[scope] = Shown(scope)
    return _shown[scope]


class Shown:
    """All that a page or a row has in its text, its attributes and its links."""

    def __init__(self, scope: Scope) -> None:
        self.urls: set[str] = set()
        self._has: dict[str, bool] = {}
        if isinstance(scope, Json):
            self.text = self._markup = json.dumps(scope.value, ensure_ascii=False, default=str)
            return
        self.text = scope.text()
        self._markup = scope.source if isinstance(scope, Page) else node_of(scope).html or ""
        found = [*scope.links(), scope.link(), *scope.links("[src]", attr="src"), *scope.links("link")]
        self.urls = {canonical_url(url) for url in found if url}

    @cached_property
    def _folded(self) -> str:
        return folded(self.text) + "\n" + folded(unescape(self._markup))

    @cached_property
    def words(self) -> set[str]:
        return {*words(self.text), *self.urls}

    @cached_property
    def classes(self) -> set[str]:
        return set(" ".join(re.findall(r"""\sclass=["']?([^"'<>]*)""", self._markup)).split())

    def __contains__(self, value: object) -> bool:
        if isinstance(value, list):
            return all(each in self for each in value)
        if (key := str(value)) not in self._has:
            text = as_text(value)
            is_linked = text.startswith(("http://", "https://")) and canonical_url(text) in self.urls
            self._has[key] = is_linked or folded(text) in self._folded
        return self._has[key]
