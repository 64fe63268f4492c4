"""Reads JSON by paths, as an element is read by selectors."""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import unescape
from typing import Any

from trotline.authoring import structured, tree
from trotline.authoring.patterns import lazy

_STEP = lazy(r"(?:\\.|[^.\\])+", re.DOTALL)
_TAG = lazy(r"</[a-zA-Z][\w-]*>|<(?:br|hr|img|p|li)\b[^<>]*>")
_ENTITY = lazy(r"&#?\w+;")
_OWN_WORDS = ("name", "text", "url")


class Json:
    """A JSON value that is read by paths such as `offers.price`. It is false if it is empty.

    A path passes through lists, and what is missing gives nothing. A number picks one item, and `*` stands for any key.
    """

    _html = False

    def __init__(self, value: Any) -> None:
        self.value = value

    def all(self, path: str = "") -> list["Json"]:
        """Return every value at a path. A list gives its items."""
        return [self._holding(each) for each in self._at(path)]

    def text(self, path: str = "", *, html: bool | None = None) -> str:
        """Return the first text, number or truth at a path on one line, or "". With `html`, markup becomes its text."""
        return next(self._texts(path, html), "")

    def texts(self, path: str = "", *, html: bool | None = None) -> list[str]:
        """Return every text, number or truth at a path."""
        return list(self._texts(path, html))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __repr__(self) -> str:
        return f"<Json {self.value!r:.60}>"

    def _holding(self, value: Any) -> "Json":
        return Json(value)

    def _texts(self, path: str, html: bool | None) -> Iterator[str]:
        values = (found for each in self._at(path) for found in self._words(each))
        return filter(None, (text_of(each, html=self._html if html is None else html) for each in values))

    def _words(self, value: Any) -> Iterator[Any]:
        yield value

    def _at(self, path: str) -> list[Any]:
        values = [self.value]
        for step in _STEP.findall(path):
            values = [found for each in values for found in self._step(each, step)]
        return list(_items(values))

    def _step(self, value: Any, step: str) -> Iterator[Any]:
        if isinstance(value, list) and step.isascii() and step.isdigit():
            yield from value[int(step) : int(step) + 1]
        elif isinstance(value, list):
            for each in value:
                yield from self._step(each, step)
        elif isinstance(value, dict):
            yield from value.values() if step == "*" else [value.get(re.sub(r"\\(.)", r"\1", step))]
        elif step == "0":
            yield value


class Schema(Json):
    """A schema.org object, which sites write in several ways that all read the same here.

    Its texts may hold HTML, an `@id` stands for the object that has it, an `ItemList` for its items, and a bare text
    for an object with that `name`, `text` or `url`. An object's own text is its `text` or its `name`, and a section's
    is followed by those of its items.
    """

    _html = True

    def __init__(self, value: Any, by_id: Mapping[str, structured.Object]) -> None:
        super().__init__(value)
        self.by_id = by_id

    @classmethod
    def among(cls, objects: list[structured.Object], type: str) -> "Schema":
        """Return the first object of a type, which may also be another's `mainEntity`."""
        by_id = {each["@id"]: each for each in reversed(objects) if isinstance(each.get("@id"), str)}
        return cls(next(iter(structured.of_type(with_main_entities(objects), type)), None), by_id)

    def resolved(self, value: structured.Object) -> structured.Object:
        known = self.by_id.get(value["@id"]) if isinstance(value.get("@id"), str) else None
        return known | value if known else value

    def _holding(self, value: Any) -> "Schema":
        return Schema(value, self.by_id)

    def _words(self, value: Any) -> Iterator[Any]:
        if not isinstance(value, dict):
            yield value
            return
        own = self.resolved(value)
        yield next(filter(None, map(own.get, ("@value", "text", "name"))), None)
        for each in _items([value.get("itemListElement")]):
            yield from self._words(each)

    def _step(self, value: Any, step: str) -> Iterator[Any]:
        if isinstance(value, str) and step in _OWN_WORDS:
            yield value
        elif not isinstance(value, dict):
            yield from super()._step(value, step)
        elif value.get("itemListElement") and not value.get(step):
            yield from self._step(value["itemListElement"], step)
        else:
            yield from super()._step(self.resolved(value), step)


def with_main_entities(objects: list[structured.Object]) -> list[structured.Object]:
    return objects + [each for each in _items(each.get("mainEntity") for each in objects) if isinstance(each, dict)]


def text_of(value: object, *, html: bool) -> str:
    """Return a text, a number or a truth as one line, and "" for anything else."""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if not isinstance(value, str):
        return ""
    for _ in range(2 if html else 0):  # many sites escape their HTML once more
        if _TAG.search(value):
            value = tree.visible_text(tree.parse(f"<body>{value}"))
        elif "&" in value:
            value = _ENTITY.sub(lambda found: unescape(found[0]), value)
    return " ".join(value.split())


def has_markup(text: str) -> bool:
    return bool(_TAG.search(text) or _ENTITY.search(text))


def _items(values: Iterable[Any]) -> Iterator[Any]:
    for each in values:
        if isinstance(each, list):
            yield from _items(each)
        elif each is not None:
            yield each
