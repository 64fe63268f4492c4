"""Plain dicts as entities. They have the type `item`, no key, and fields whose types follow from their values."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from types import NoneType
from typing import Any

from trotline.authoring.entity import ADDED, IDENTITY, Entity, Field, field_for, with_identity
from trotline.authoring.errors import SpiderError

CLASS = "dict"
"""The name of every class that is made for a dict."""
_MOST_FIELDS = 1000
# A subclass comes before its base.
_TYPES: dict[type, Any] = {
    **{each: each for each in (str, bool, int, float, Decimal, datetime, date, dict)},
    **dict.fromkeys((list, tuple), list),
    NoneType: NoneType,
}


def entity_of(values: Mapping[Any, object]) -> Entity:
    raw = {str(name): value for name, value in values.items()}
    fields: list[tuple[str, type]] = [(name, type(value)) for name, value in raw.items()]
    return _class_for(tuple(fields))(raw)


@lru_cache(maxsize=256)
def _class_for(fields: tuple[tuple[str, type], ...]) -> type[Entity]:
    if len(fields) > _MOST_FIELDS:
        raise SpiderError(f"a dict with {len(fields):,} keys was yielded; an entity has {_MOST_FIELDS:,} at most")
    own = with_identity({name: _field(name, kind) for name, kind in fields}, keep=False)
    return type(CLASS, (Entity,), {"_fields": own}, type="item")


@lru_cache(maxsize=4096)
def _field(name: str, kind: type) -> Field:
    if name in (*ADDED, IDENTITY, "_history"):
        raise SpiderError(f"a dict with the key {name!r} was yielded, which Trotline adds to exports; rename it")
    annotation = next((it for base, it in _TYPES.items() if issubclass(kind, base)), Any)
    return field_for(name, annotation)
