"""Stored values as text. A browser would round a large number, so it is given none."""

import json
from typing import Any

from trotline.authoring.shapes import wanted
from trotline.engine.entities.merge import values_of
from trotline.engine.model.entities import Column, EntityRow
from trotline.engine.query.records import Columns, Record
from trotline.engine.query.review import can_be_emptied, shape_for

LONGEST = 20_000
_NAMING = ("title", "name", "subject", "question", "filename")
_EXAMPLES = {
    "int": "a whole number",
    "float": "a number",
    "Decimal": "a number",
    "bool": "true or false",
    "date": "a date, as in 2024-03-01",
    "datetime": "a time, as in 2024-03-01 18:30; UTC unless it has a zone",
    "str": "text",
}


def text_of(value: Any, most: int | None = LONGEST) -> str | None:
    """Return a value as text that `correct` reads back, unless it had to be cut."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if most is None or len(text) <= most else text[:most] + "…"


def can_be_set(column: Column) -> bool:
    return not (column.key or column.file)


def expected(column: Column) -> Record:
    """Return what a form needs to know to ask for a field's value."""
    shape = shape_for(column)
    return {
        "text": _EXAMPLES.get(shape.kind) or text_of(wanted(shape), 300),
        "choices": [*map(text_of, shape.choices)],
        "empty": can_be_emptied(column),
    }


def identity(columns: Columns, row: EntityRow) -> Record:
    """Return an entity's key as `correct` takes it, and the title that a person would call it by."""
    values = values_of(row)
    return {
        "key": [text_of(values.get(name), None) or "" for name, column in columns.items() if column.key],
        "title": next((text_of(values[name], 200) for name in _NAMING if values.get(name)), None),
    }


def flag_shown(item: Record, columns: Columns, row: EntityRow) -> Record:
    """Return one of `review.flag_items` with what the page needs to show and correct it."""
    column = columns[item["field"]]
    return item | {
        **identity(columns, row),
        "raw": text_of(item["raw"]),
        "kept": text_of(values_of(row).get(item["field"])),
        "expects": expected(column),
        "settable": can_be_set(column),
    }
