"""A field's type as data that can be stored, so that a correction is checked without the spider's code."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Flag
from types import NoneType
from typing import Annotated, Any, Literal, Union
from uuid import UUID

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec import inspect as info

from trotline.authoring.values import SIMPLE_BY_NAME, Source, converter, file_kind, plain, without_none


class Shape(Struct, omit_defaults=True):
    """A field's type as data. `kind` is the name of a built-in type, or "choice", "union", "row", "record" or "any"."""

    kind: str
    parts: list["Shape"] = []
    """The types of a container's items, a union's members, a row's places or a record's fields."""
    choices: list[Any] = []
    options: dict[str, Any] = {}
    """Constraints for `msgspec.Meta`; or, of a record, options for `msgspec.defstruct`."""
    name: str = ""
    optional: bool = False
    default: Any | UnsetType = UNSET
    """The default of a record's field. Like `name` and `optional`, it is unused in any other shape."""


_BUILT_IN: dict[type[info.Type], Any] = {
    info.NoneType: NoneType,
    info.BoolType: bool,
    info.IntType: int,
    info.FloatType: float,
    info.DecimalType: Decimal,
    info.StrType: str,
    info.BytesType: bytes,
    info.DateType: date,
    info.DateTimeType: datetime,
    info.TimeType: time,
    info.TimeDeltaType: timedelta,
    info.UUIDType: UUID,
    info.ListType: list,
    info.SetType: set,
    info.FrozenSetType: frozenset,
    info.VarTupleType: tuple,
    info.DictType: dict,
}
_BY_NAME = {each.__name__: each for each in _BUILT_IN.values()} | SIMPLE_BY_NAME
_CONSTRAINTS = ("gt", "ge", "lt", "le", "multiple_of", "pattern", "min_length", "max_length", "tz")
_Record = info.DataclassType | info.TypedDictType | info.NamedTupleType | info.StructType


def shape_of(annotation: Any) -> Shape | None:
    """Return the shape of a field's annotation, or None if its name says all."""
    annotation = without_none(annotation)
    if annotation in SIMPLE_BY_NAME.values() or file_kind(annotation):
        return None
    return _shape(info.type_info(annotation), ())


def shape_named(name: str, example: object = None) -> Shape:
    """Return the shape of a type that is known only by its name, and perhaps by a value that a page gave for it."""
    for kind in (name, name.lower()):  # as in `typing.List`
        if kind in _BY_NAME:
            return Shape(kind)
    if isinstance(example, dict | list) and name not in ("Union", "Any", "object"):
        return Shape(type(example).__name__)
    return Shape("any")


def typed_in(text: str, shape: Shape, source: Source) -> Any:
    """Read what a person typed, as a page's value is read. Raises `ValueError`, which says what the text is not.

    A list, a dict or a record is typed as JSON. Anything else needs no quotes.
    """
    convert = converter(_annotation(shape))
    if shape.kind in SIMPLE_BY_NAME:
        return convert(text, source)
    faults = []
    for raw in _readings(text, shape):
        try:
            return None if raw is None else convert(raw, source)
        except (ValueError, msgspec.ValidationError) as error:
            faults.append(str(error))
    detail = f" ({faults[0]})" if faults and text.lstrip().startswith(("[", "{")) else ""
    raise ValueError(f"not {wanted(shape)}{detail}")


def wanted(shape: Shape) -> str:
    """Describe in words what can be typed for a shape."""
    if shape.kind == "choice":
        return f"one of {', '.join(map(_json, shape.choices))}"
    form = _form(shape)
    return "JSON or plain text" if form == "any" else f"{'JSON ' * form.startswith(('[', '{'))}of the form {form}"


def _readings(text: str, shape: Shape) -> list[Any]:
    if text in shape.choices:
        return [text]
    try:
        decoded = msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError, RecursionError):
        # Broken JSON must not pass for text where the type allows both.
        return [] if text.lstrip().startswith(("[", "{", '"')) else [text]
    return [decoded] if isinstance(decoded, str | list | dict) else [decoded, text]


def _shape(type_: info.Type, within: tuple[type, ...]) -> Shape:
    parts: tuple[info.Type, ...] = ()
    match type_:
        case info.Metadata():
            return _shape(type_.type, within)
        case info.EnumType() if issubclass(type_.cls, Flag):  # its members can be combined
            return Shape("int")
        case info.EnumType():
            return Shape("choice", choices=plain([member.value for member in type_.cls]))
        case info.LiteralType():
            return Shape("choice", choices=list(type_.values))
        case info.UnionType():
            return Shape("union", [_shape(each, within) for each in type_.types])
        case info.TupleType():
            return Shape("row", [_shape(each, within) for each in type_.item_types])
        case info.DataclassType() | info.TypedDictType() | info.NamedTupleType() | info.StructType():
            return _record(type_, within)
        case info.DictType():
            parts = type_.key_type, type_.value_type
        case info.CollectionType():
            parts = (type_.item_type,)
    if type(type_) not in _BUILT_IN:
        return Shape("any")
    constraints = {name: it for name in _CONSTRAINTS if isinstance(it := getattr(type_, name, None), int | float | str)}
    return Shape(_BUILT_IN[type(type_)].__name__, [_shape(each, within) for each in parts], options=constraints)


def _record(type_: _Record, within: tuple[type, ...]) -> Shape:
    options: dict[str, Any] = {"array_like": isinstance(type_, info.NamedTupleType)}
    if isinstance(type_, info.StructType):
        options = {"array_like": type_.array_like, "tag": type_.tag, "tag_field": type_.tag_field}
    if type_.cls in within:  # a type that holds itself would be described without end
        return Shape("any")
    # Of a dataclass without slots, msgspec leaves plain defaults on the class, and so out of what is stored.
    stores_defaults = not isinstance(type_, info.DataclassType) or hasattr(type_.cls, "__slots__")
    parts = []
    for each in type_.fields:
        part = _shape(each.type, (*within, type_.cls))
        part.name, part.optional = each.encode_name, not each.required
        if each.default_factory in (list, dict, set, tuple):
            part.default = plain(each.default_factory())
        elif each.default_factory is not msgspec.NODEFAULT:  # it may give another value each time
            part.optional = False
        elif stores_defaults and each.default not in (msgspec.NODEFAULT, UNSET):
            try:
                part.default = plain(each.default)
            except TypeError:
                part.optional = False
        parts.append(part)
    return Shape("record", parts, options=options)


def _annotation(shape: Shape) -> Any:
    """Return a type that takes the same values as the one that the shape was made from, and stores them alike."""
    parts = tuple(map(_annotation, shape.parts))
    generic: dict[str, Any] = {"choice": Literal, "union": Union, "row": tuple}
    match shape.kind:
        case "choice":
            return generic["choice"][tuple(shape.choices)]
        case "union" | "row":
            return Any if shape.kind == "union" and Any in parts else generic[shape.kind][parts]
        case "record":
            fields = [(f"f{n}", parts[n], _field(part)) for n, part in enumerate(shape.parts)]
            # A page may have more keys than are wanted, but from a person one more is a typing mistake.
            return msgspec.defstruct("Record", fields, kw_only=True, forbid_unknown_fields=True, **shape.options)
    base = _BY_NAME.get(shape.kind, Any)
    if parts:
        base = base[(*parts, ...) if base is tuple else parts]
    return Annotated[base, Meta(**shape.options)] if shape.options else base


def _field(part: Shape) -> Any:
    if not part.optional:
        return msgspec.field(name=part.name)
    return msgspec.field(name=part.name, default_factory=lambda: part.default)


def _form(shape: Shape) -> str:
    parts = [*map(_form, shape.parts)]
    match shape.kind:
        case "choice":
            return " | ".join(map(_json, shape.choices))
        case "union":
            return " | ".join(parts)
        case "record" if not shape.options.get("array_like"):
            return "{" + ", ".join(f"{_json(each.name)}: {_form(each)}" for each in shape.parts) + "}"
        case "record" | "row":
            return f"[{', '.join(parts)}]"
        case "dict":
            return f"{{{parts[0]}: {parts[1]}, ...}}" if parts else "{...}"
        case "list" | "set" | "frozenset" | "tuple":
            return f"[{', '.join([*parts, '...'])}]"
    return "null" if shape.kind == "NoneType" else shape.kind


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
