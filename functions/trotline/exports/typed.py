"""Stored values as the Python types that their fields declare. A store holds a `Decimal` or a time as text."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from trotline.authoring.shapes import Shape, shape_named
from trotline.engine.model.entities import Column
from trotline.engine.query.records import Columns, Record

ANY = Shape("any")
SEQUENCES = ("list", "set", "frozenset", "tuple")
_FILE = Shape("record", [*(Shape("str", name=name) for name in ("url", "sha256", "type")), Shape("int", name="size")])
_ADDED = {
    **dict.fromkeys(("_spider", "_type", "_url"), Shape("str")),
    "_flags": Shape("json"),
    **dict.fromkeys(("_first_seen", "_changed", "_gone"), Shape("datetime")),
}


def shapes_of(columns: Columns, *, history: bool = False) -> dict[str, Shape]:
    """Return the type of each column of an export. The kind "json" is for what has no fixed form."""
    own = {name: _shape_of(column) for name, column in columns.items()}
    return own | _ADDED | ({"_history": Shape("json")} if history else {})


def without_null(shape: Shape) -> Shape:
    options = [each for each in shape.parts if each.kind != "NoneType"] if shape.kind == "union" else [shape]
    return options[0] if len(options) == 1 else ANY


def typed_records(records: Iterable[Record], types: Mapping[str, Columns]) -> Iterator[Record]:
    """Yield the records with their values converted. A value from before its field changed type stays as it is."""
    readers = {kind: _readers(shapes_of(columns)) for kind, columns in types.items()}
    for record in records:
        yield _converted(record, readers.get(record["_type"], {}))


def _decimal(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except ArithmeticError:
        return None
    return number if number.is_finite() and str(number) == text else None  # "007" was stored as text


def _date(text: str) -> date | None:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return None
    return day if day.isoformat() == text else None


def _datetime(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
        moment.astimezone(UTC)  # which overflows at the ends of the calendar
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else None


PARSERS: dict[str, Callable[[str], Any]] = {"Decimal": _decimal, "date": _date, "datetime": _datetime}
"""For each type that is stored as text, a function that gives the value, or None if the text is not one."""


def _shape_of(column: Column) -> Shape:
    if column.file:
        return Shape("list", [_FILE]) if column.type.lower() == "list" else _FILE
    return without_null(column.shape or shape_named(column.type))


def _readers(shapes: Mapping[str, Shape]) -> dict[str, Callable[[Any], Any]]:
    return {name: read for name, shape in shapes.items() if (read := _reader(shape))}


def _converted(values: Record, readers: Mapping[str, Callable[[Any], Any]]) -> Record:
    return values | {name: read(values[name]) for name, read in readers.items() if name in values}


def _reader(shape: Shape) -> Callable[[Any], Any] | None:
    """Return the function that converts a shape's values, or None if they are stored as they are meant."""
    shape = without_null(shape)
    if parse := PARSERS.get(shape.kind):
        return lambda value: found if isinstance(value, str) and (found := parse(value)) is not None else value
    if shape.kind == "record" and (fields := _readers({each.name: each for each in shape.parts})):
        return lambda value: _converted(value, fields) if isinstance(value, dict) else value
    if not (shape.parts and (read := _reader(shape.parts[-1]))):
        return None
    if shape.kind == "dict":
        return lambda value: {name: read(item) for name, item in value.items()} if isinstance(value, dict) else value
    return (
        (lambda value: [*map(read, value)] if isinstance(value, list) else value) if shape.kind in SEQUENCES else None
    )
