"""What a person types is checked against a field's stored shape, and comes out as a page's value would."""

import json
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum, IntEnum, IntFlag
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import msgspec
import pytest

from trotline import Page
from trotline.authoring.shapes import Shape, shape_named, shape_of, typed_in
from trotline.authoring.values import Source, converter

SOURCE = Source(Page("http://localhost/", b""), ZoneInfo("UTC"))


class Condition(Enum):
    NEW = "new"
    USED = "used"


class Stars(IntEnum):
    ONE = 1
    TWO = 2


class Rights(IntFlag):
    READ = 1
    WRITE = 2


@dataclass
class Size:
    width: Annotated[int, msgspec.Meta(gt=0)]
    state: Condition = Condition.NEW
    measured: date | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Stamped:
    id: UUID = field(default_factory=uuid4)


@dataclass
class Tree:
    children: list["Tree"]
    name: str


@dataclass(slots=True)
class Slotted:
    state: Condition = Condition.NEW


class Seller(TypedDict):
    name: str
    rating: NotRequired[float]


class Spot(NamedTuple):
    x: float
    y: float = 0.0


class Cash(msgspec.Struct, tag=True, rename="camel"):
    in_cents: int


class Swap(msgspec.Struct, tag=True):
    goods: str


def typed(text, annotation):
    stored = msgspec.json.decode(msgspec.json.encode(shape_of(annotation)), type=Shape)
    assert stored == shape_of(annotation)
    return typed_in(text, stored, SOURCE)


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (Condition, "used", "used"),
        (Condition | None, '"used"', "used"),
        (Stars, "2", 2),
        (Rights, "3", 3),
        (Literal["1", "null"], "1", "1"),
        (Literal["1", "null"], "null", "null"),
        (Literal[1, "a"], "1", 1),
        (time, "18:30:00", "18:30:00"),
        (int | str, "42", 42),
        (int | str, "about 42", "about 42"),
        (int | str, '"42"', "42"),
        (int | date, "2024-03-01", "2024-03-01"),
        (Any, "a word", "a word"),
    ],
)
def test_a_single_value_needs_no_quotes(annotation, text, value):
    assert repr(typed(text, annotation)) == repr(value)


@pytest.mark.parametrize(
    ("annotation", "raw"),
    [
        (list[Condition], ["used", "new"]),
        (list[date], ["1 March 2024"]),
        (list[datetime], ["2024-03-01 18:30"]),
        (list[int], ["1,234", 5]),
        (list[float], [1]),
        (list[Decimal | None], ["1.10", None, 2]),
        (list[list[str]], [[1, "a"]]),
        (list, [1, "a"]),
        (set[int], [2, 1, 2]),
        (tuple[int, str], ["1", "a"]),
        (tuple[float, ...], [1, 2]),
        (dict[str, float], {"b": 1, "a": "2"}),
        (dict[Condition, list[date]], {"used": ["2024-03-01"]}),
        (dict[int, Any], {"1": [None]}),
        (Size, {"width": "3"}),
        (list[Size], [{"state": "used", "width": 3, "measured": "2024-03-01"}]),
        (Size | int, {"width": 3}),
        (Slotted, {}),
        (Tree, {"name": "a", "children": [{"children": [], "name": "b"}]}),
        (Seller, {"name": "Ann"}),
        (Seller, {"name": "Ann", "rating": 4}),
        (Spot, [1]),
        (Cash | Swap, {"type": "Cash", "inCents": "5"}),
    ],
)
def test_json_is_stored_as_the_same_value_from_a_page_would_be(annotation, raw):
    assert repr(typed(json.dumps(raw), annotation)) == repr(converter(annotation)(raw, SOURCE))


@pytest.mark.parametrize(
    ("annotation", "text", "said"),
    [
        (Condition, '"usde"', 'not one of "new", "used"'),
        (Condition, "USED", 'not one of "new", "used"'),
        (Stars, "3", "not one of 1, 2"),
        (Stars, "true", "not one of 1, 2"),
        (Literal["s", "m"], "xl", '"m"'),
        (list[str], "42", "[str, ...]"),
        (list[str], "a, b", "[str, ...]"),
        (list[str], '[["a"]]', "not text"),
        (list[Condition], '["usde"]', '["new" | "used", ...]'),
        (list[date], '["soon"]', "not a date"),
        (list[int], "[1.5]", "not a whole number"),
        (tuple[int, str], "[1]", "[int, str]"),
        (dict[str, int], "[]", "{str: int, ...}"),
        (dict[str, int], '{"a": "many"}', "Expected `int`"),
        (Size, "{}", "missing required field `width`"),
        (Size, '{"width": 0}', ">= 1"),
        (Size, '{"width": 1, "stat": "used"}', "unknown field `stat`"),
        (Size, '{"width": 1, "state": "usde"}', '"new" | "used"'),
        (Stamped, "{}", "missing required field `id`"),
        (Cash | Swap, '{"type": "Swap", "inCents": 5}', "unknown field"),
        (int | date, "soon", "int | date"),
        (int | str, "[1]", "int | str"),
        (list[str] | str, '["a", "b"', "[str, ...] | str"),
        (UUID, "7", "UUID"),
    ],
)
def test_what_does_not_fit_is_refused_with_what_would(annotation, text, said):
    with pytest.raises(ValueError) as refusal:
        typed(text, annotation)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "example", "good", "bad"),
    [
        ("list", None, "[42]", "42"),
        ("List", None, "[42]", '"a"'),
        ("dict", None, '{"a": 1}', "[1]"),
        ("tuple", None, "[1]", "1"),
        ("Size", {"width": 1}, '{"width": 2}', "2"),
        ("Union", [1], "2", "[2"),
    ],
)
def test_a_type_that_is_known_only_by_name_refuses_what_it_can(name, example, good, bad):
    assert typed_in(good, shape_named(name, example), SOURCE) == json.loads(good)
    with pytest.raises(ValueError, match="not JSON"):
        typed_in(bad, shape_named(name, example), SOURCE)
