"""Entities: typed records that steps yield with raw values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, get_origin, get_type_hints

from trotline.authoring.errors import SpiderError
from trotline.authoring.shapes import Shape, shape_of
from trotline.authoring.values import Converter, Odd, Source, converter, file_kind, plain, without_none

Transform = Callable[[Any], Any]


@dataclass(frozen=True)
class _Declared:
    transforms: tuple[Transform, ...] = ()
    key: bool = False
    default: Any = None
    volatile: bool = False
    refers_to: str | None = None


def field(
    *transforms: Transform, key: bool = False, default: Any = None, volatile: bool = False, refers_to: str | None = None
) -> Any:
    """Declare a field. Its raw value passes through `transforms` in order, and is then converted to its type.

    The `key` fields identify the entity. `default` is exported where no page gave a value. A `volatile` field,
    such as a view count, is kept up to date, but makes no history and does not count as a change. `refers_to`
    names the type whose key the field holds, for the foreign keys of an export.
    """
    if not all(map(callable, transforms)):
        raise SpiderError("field() takes functions; write a default as field(default=...)")
    return _Declared(transforms, key, default, volatile, refers_to)


@dataclass(frozen=True)
class Field:
    name: str
    transforms: tuple[Transform, ...]
    convert: Converter
    key: bool
    required: bool
    default: Any
    file: str | None
    volatile: bool
    refers_to: str | None
    type: str
    """The name of the field's annotation, such as "int" or "list"."""
    shape: Shape | None

    def read(self, raw: Any, source: Source) -> Any:
        """Return the field's value for `raw`: None if it is empty, or an `Odd` if it is to be flagged.

        An error of a transform or of the conversion is raised.
        """
        for transform in self.transforms:
            if _is_empty(raw) or isinstance(raw, Odd):
                break
            raw = transform(raw)
        if isinstance(raw, Odd):
            return replace(raw, value=None if _is_empty(raw.value) else self.convert(raw.value, source))
        if not _is_empty(raw):
            return self.convert(raw, source)
        if self.required:
            raise ValueError("empty, and the field is not optional")
        return None


class Entity:
    """A record. Annotate its fields, and mark what identifies it with `field(key=True)`.

    Its type is the class's name in snake case, unless it is declared as `class Thing(Entity, type="name")`.
    """

    _type: ClassVar[str]
    _fields: ClassVar[dict[str, Field]]

    def __init_subclass__(cls, type: str | None = None) -> None:
        cls._type = type or re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__).lower()
        if not cls._type.isidentifier():
            raise SpiderError(f"{cls.__name__}: a type is letters, digits and underscores, not {cls._type!r}")

    def __init__(self, /, **raw: object) -> None:
        name, fields = type(self).__name__, fields_of(type(self))
        if unknown := raw.keys() - fields.keys():
            raise SpiderError(f"{name} has no field {min(unknown)!r}; it has {', '.join(fields)}")
        if missing := [each.name for each in fields.values() if each.key and each.name not in raw]:
            raise SpiderError(f"{name}(...) needs its key, {missing[0]}")
        vars(self).update(raw)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={raw!r}' for name, raw in vars(self).items())})"


def type_of(entity: type[Entity]) -> str:
    return entity._type


def fields_of(entity: type[Entity]) -> dict[str, Field]:
    """Return an entity's declared fields.

    They are read on first use, so that an annotation may name a class further down.
    """
    if "_fields" not in vars(entity):
        entity._fields = _read_fields(entity)
    return entity._fields


def _read_fields(entity: type[Entity]) -> dict[str, Field]:
    try:
        hints = get_type_hints(entity)
    except NameError as error:
        raise SpiderError(f"{entity.__name__}: {error}") from None
    fields = {
        name: _field(entity, name, hint) for name, hint in hints.items() if ClassVar not in (hint, get_origin(hint))
    }
    for name, value in vars(entity).items():
        if isinstance(value, _Declared) and name not in fields:
            raise SpiderError(f"{entity.__name__}.{name} needs a type, as in `{name}: str = field(...)`")
    if not any(each.key for each in fields.values()):
        raise SpiderError(f"{entity.__name__} has no key; mark what identifies it, as in `id: int = field(key=True)`")
    return fields


def _field(entity: type[Entity], name: str, annotation: Any) -> Field:
    if name.startswith("_"):
        raise SpiderError(f"{entity.__name__}.{name}: names that start with _ are for what Trotline adds to exports")
    declared = getattr(entity, name, None)
    if not isinstance(declared, _Declared):
        declared = _Declared(default=declared)
    try:
        convert, shape, default = converter(annotation), shape_of(annotation), plain(declared.default)
    except TypeError as error:
        raise SpiderError(f"{entity.__name__}.{name}: {error}") from None
    if default is None and list in (annotation, get_origin(annotation)):
        default = []
    required = declared.key or (default is None and without_none(annotation) == annotation)
    file, type_name = file_kind(annotation), getattr(without_none(annotation), "__name__", "")
    return Field(
        name,
        declared.transforms,
        convert,
        declared.key,
        required,
        default,
        file,
        declared.volatile,
        declared.refers_to,
        type_name,
        shape,
    )


def _is_empty(raw: object) -> bool:
    return raw is None or (isinstance(raw, list | tuple) and not raw) or (isinstance(raw, str) and not raw.strip())
