"""Converts a field's raw value to its annotated type. What is ambiguous raises, and is never guessed."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from decimal import Decimal
from email.utils import parsedate_to_datetime
from itertools import product
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from trotline.authoring.page import Page
from trotline.authoring.patterns import lazy


class File:
    """The type of a field that is given a URL, whose file is downloaded and stored by its content's hash."""


class Image(File):
    """A `File` that is flagged unless it turns out to be an image."""


@dataclass(frozen=True)
class Odd:
    """A field's value that says that `raw` made no sense, so that the field is flagged with this cause.

    A transform may return one too. `value`, if given, is the part that could be read, and is stored beside the flag.
    """

    raw: object
    cause: str
    value: object = None


@dataclass(frozen=True)
class Source:
    """What a value is read against: the page for URLs, and the zone for times that name none."""

    page: Page
    zone: tzinfo


Converter = Callable[[Any, Source], Any]
"""A function that turns a raw value into one that JSON can hold, or raises."""

_WHOLE = lazy(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)", re.ASCII)
# One comma and no point ("1,234") is a decimal comma in half the world, so that form is left out.
_FRACTION = lazy(
    r"[-+]?(?:(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?|[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,}))", re.ASCII
)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Python's ISO reader takes more than this, and misreads it: "2024-03-01-05:00" as five o'clock, "10.30" as 10:00.
_ISO = lazy(r"\d{4}-?\d\d-?\d\d(?:[Tt ]\d\d:?\d\d(?::?\d\d(?:[.,]\d+)?)? ?(?:Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII)
_DAY_FORMATS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y/%m/%d")
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DECORATION = lazy(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b|\bat\b|[,.]", re.IGNORECASE
)
_MAIL_DATE = lazy(r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d (?:GMT|UTC?|[-+]\d{4})")


def without_none(annotation: Any) -> Any:
    """Return `X` for `X | None`; any other annotation as it is."""
    if get_origin(annotation) in (Union, UnionType):
        return Union[tuple(option for option in get_args(annotation) if option is not NoneType)]  # noqa: UP007
    return annotation


def file_kind(annotation: Any) -> str | None:
    """Return "image" or "file" if the annotation, or the list that it describes, holds one, or else None."""
    annotation = without_none(annotation)
    if get_origin(annotation) is list and get_args(annotation):
        return file_kind(get_args(annotation)[0])
    return "image" if annotation is Image else "file" if annotation is File else None


def converter(annotation: Any) -> Converter:
    annotation = without_none(annotation)
    if get_origin(annotation) is list and get_args(annotation):
        return _list_of(converter(get_args(annotation)[0]))
    if annotation in _SIMPLE:
        return _SIMPLE[annotation]
    if _mentions_file(annotation):
        raise TypeError("an Image or File must be the field's own type, or its list's")
    if isinstance(msgspec.inspect.type_info(annotation), msgspec.inspect.CustomType):
        name = getattr(annotation, "__name__", annotation)
        raise TypeError(f"a {name} cannot be stored; use text, a number, a date, a list, a dict or a dataclass")
    return lambda raw, _: _stored(msgspec.convert(raw, annotation, strict=False))


def plain(value: object) -> Any:
    """Return a value as it will come back from storage."""
    return msgspec.json.decode(msgspec.json.encode(value, order="deterministic"))


def _stored(value: object) -> Any:
    try:
        return plain(value)
    except TypeError:  # a dict with numbers, dates or an enum's members for keys, which the encoder does not sort
        return plain(msgspec.to_builtins(value, str_keys=True, order="deterministic"))


def _mentions_file(annotation: Any) -> bool:
    return annotation in (File, Image) or any(map(_mentions_file, get_args(annotation)))


def _list_of(convert: Converter) -> Converter:
    def convert_all(raw: object, source: Source) -> list[Any]:
        if not isinstance(raw, list | tuple | Iterator):
            raise ValueError("not a list")
        # One <img src=""> must not cost a page its other images.
        nothing = (None, "") if convert is _file_url else (None,)
        return [convert(item, source) for item in raw if item not in nothing]

    return convert_all


def _text(raw: object, _: Source) -> str:
    if isinstance(raw, bool) or not isinstance(raw, str | int | float | Decimal):
        raise ValueError("not text")
    text = str(raw)
    if not text.isascii():
        # Refuses half a surrogate pair, which JSON replies can hold and no file can. Storing it reuses this UTF-8.
        msgspec.msgpack.encode(text)
    return text


def _numeral(raw: object) -> str:
    return str(raw).strip().replace("\N{MINUS SIGN}", "-")


def _whole(raw: object, _: Source) -> int:
    # Beyond 2**53 a float has already lost its last digits.
    if isinstance(raw, float | Decimal) and math.isfinite(raw) and raw == int(raw) and abs(int(raw)) < 2**53:
        return int(raw)
    text = _numeral(raw)
    if not _WHOLE.fullmatch(text):
        raise ValueError("not a whole number")
    return int(text.replace(",", ""))


def _decimal(raw: object, _: Source) -> str:
    text = _numeral(raw)
    if not _FRACTION.fullmatch(text) or not math.isfinite(number := Decimal(text.replace(",", ""))):
        raise ValueError("not a plain number such as 1234.5")
    return str(number)


def _truth(raw: object, _: Source) -> bool:
    text = str(raw).strip().lower()
    if text not in _TRUTHS:
        raise ValueError("not true or false")
    return _TRUTHS[text]


def read_moment(raw: object) -> datetime:
    text = " ".join(str(raw).split())
    if _ISO.fullmatch(iso := re.sub(r" (?:UTC|GMT)$", "Z", text)):
        with suppress(ValueError):
            return datetime.fromisoformat(iso)
    if _MAIL_DATE.fullmatch(text):
        return parsedate_to_datetime(text.replace("-0000", "+0000"))
    words = " ".join(_DECORATION.sub(" ", text).split())
    for clock, day in product(_TIME_FORMATS, _DAY_FORMATS):
        with suppress(ValueError):
            return datetime.strptime(words, day + clock)
    raise ValueError("not a date such as 2024-03-01 or 1 March 2024")


def _datetime(raw: object, source: Source) -> str:
    moment = read_moment(raw)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=source.zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(f"a time that comes twice, or never, as the clocks change in {source.zone}")
    return moment.isoformat()


def _file_url(raw: object, source: Source) -> str:
    url = source.page.resolve(raw) if isinstance(raw, str) and raw.partition("#")[0].strip() else None
    if url is None:
        raise ValueError("not an http or https URL")
    return url


_SIMPLE: dict[Any, Converter] = {
    str: _text,
    int: _whole,
    float: lambda raw, source: float(_decimal(raw, source)),
    Decimal: _decimal,
    bool: _truth,
    date: lambda raw, _: read_moment(raw).date().isoformat(),
    datetime: _datetime,
    File: _file_url,
    Image: _file_url,
}
SIMPLE_BY_NAME: dict[str, Any] = {each.__name__: each for each in _SIMPLE}
