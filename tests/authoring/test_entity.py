from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import ClassVar, Literal
from zoneinfo import ZoneInfo

import pytest

from trotline import Entity, File, Image, Page, SpiderError, field
from trotline.authoring.entity import fields_of, type_of
from trotline.authoring.values import Source

SOURCE = Source(Page("https://site.example/a/b", b""), ZoneInfo("Europe/Paris"))


@dataclass
class Place:
    city: str
    floor: int = 0


def declare(annotation, declared=None):
    members = {"__annotations__": {"id": int, "value": annotation}, "id": field(key=True)}
    return fields_of(type("Thing", (Entity,), members if declared is None else members | {"value": declared}))["value"]


@pytest.mark.parametrize(
    ("annotation", "raw", "value"),
    [
        (str, 7, "7"),
        (int, " 1,234,567 ", 1234567),
        (int, "\N{MINUS SIGN}5", -5),
        (int, 3.0, 3),
        (int, 0, 0),
        (float, "1,234.5", 1234.5),
        (Decimal, "12.50", "12.50"),
        (bool, "No", False),
        (bool, False, False),
        (date, "2024-03-01T23:30:00-08:00", "2024-03-01"),
        (date, "March 1st, 2024", "2024-03-01"),
        (date, "Sunday, 1\N{NO-BREAK SPACE}Sept. 2024", "2024-09-01"),
        (date, "1 August 2024", "2024-08-01"),
        (date, "2024/03/01", "2024-03-01"),
        (datetime, "2024-07-01 10:00", "2024-07-01T10:00:00+02:00"),
        (datetime, "2024-03-01T10:00:00.250Z", "2024-03-01T10:00:00.250000+00:00"),
        (datetime, "2024-03-01 10:00:00 UTC", "2024-03-01T10:00:00+00:00"),
        (datetime, "Fri, 01 Mar 2024 10:00:00 -0500", "2024-03-01T10:00:00-05:00"),
        (datetime, "Fri Mar 01, 2024 3:05 pm", "2024-03-01T15:05:00+01:00"),
        (datetime, datetime(2024, 3, 1, 10), "2024-03-01T10:00:00+01:00"),
        (Image, " ../c.png ", "https://site.example/c.png"),
        (list[File], ["c", "", None], ["https://site.example/a/c"]),
        (list[int], ("1", 2), [1, 2]),
        (list[str], ["a", ""], ["a", ""]),
        (Literal["new", "used"], "used", "used"),
        (list[Place], [{"city": "Lyon", "floor": "2"}], [{"city": "Lyon", "floor": 2}]),
        (int | None, " ", None),
        (list[str], [], None),
    ],
)
def test_a_raw_value_becomes_its_fields_type(annotation, raw, value):
    assert repr(declare(annotation).read(raw, SOURCE)) == repr(value)


@pytest.mark.parametrize(
    ("annotation", "raw"),
    [
        *((str, raw) for raw in ("", None, ["a"], True, "\ud83d")),
        *((int, raw) for raw in ("1.234", "1,5", "12 items", "1_000", "1k", 1.5, 1e30, True)),
        *((float, raw) for raw in ("1,234", "1.234,5", "$5", "nan", "1e999")),
        (bool, "maybe"),
        *((date, raw) for raw in ("01/02/2024", "1 March 24", "March 2024", "1.2 March 2024", "2024-W01")),
        *((date, raw) for raw in ("2024-02-30", "yesterday", 1709251200)),
        *((datetime, raw) for raw in ("2024-03-01-05:00", "2024-03-01 10.30", "1 March 2024 10:00 EST")),
        *((datetime, raw) for raw in ("2024-10-27 02:30", "2024-03-31 02:30")),  # the clocks change in Paris
        *((Image, raw) for raw in ("data:image/gif;base64,AA", "#", 5)),
        (list[str], "abc"),
        (list[int], ["1", "x"]),
        (Literal["new", "used"], "mint"),
    ],
    ids=ascii,
)
def test_a_doubtful_value_is_refused_and_never_guessed(annotation, raw):
    with pytest.raises(ValueError):
        declare(annotation).read(raw, SOURCE)


def test_transforms_run_in_order_and_never_see_an_empty_value():
    price = declare(int | None, field(lambda text: text.removeprefix("$"), lambda text: text + "0"))
    assert [price.read(raw, SOURCE) for raw in ("$5", "$", None)] == [50, None, None]


def test_a_transform_may_give_a_list_lazily():
    assert declare(list[int], field(lambda text: map(str.strip, text.split(";")))).read("1; 2", SOURCE) == [1, 2]


@pytest.mark.parametrize("declared", [0, field(default=0)])
def test_a_field_with_a_default_may_be_empty(declared):
    count = declare(int, declared)
    assert (count.read("", SOURCE), count.default) == (None, 0)


def test_an_entity_inherits_fields_and_is_named_after_its_class():
    class Base(Entity, type="root"):
        id: "int" = field(key=True)
        LIMIT: ClassVar[int] = 3

    class HTMLPollOption(Base):
        text: str

    assert (type_of(Base), type_of(HTMLPollOption)) == ("root", "html_poll_option")
    assert list(fields_of(HTMLPollOption)) == ["id", "text"]


def test_names_are_checked_when_an_entity_is_made():
    class Book(Entity):
        id: int = field(key=True)
        title: str

    with pytest.raises(SpiderError, match="Book has no field 'titel'; it has id, title"):
        Book(id=1, titel="x")
    with pytest.raises(SpiderError, match="needs its key, id"):
        Book(title="x")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"__annotations__": {}}, "has no fields"),
        ({"id": field(key=True)}, "Thing.id needs a type"),
        ({"__annotations__": {"_url": str}}, "names that start with _"),
        ({"__annotations__": {"id": "Nowhere"}}, "'Nowhere' is not defined"),
        ({"__annotations__": {"files": dict[str, File]}}, "must be the field's own type"),
        ({"__annotations__": {"paths": list[Path]}}, "Thing.paths: a Path cannot be stored"),
    ],
)
def test_a_wrong_declaration_is_explained(members, message):
    with pytest.raises(SpiderError, match=message):
        fields_of(type("Thing", (Entity,), members))
