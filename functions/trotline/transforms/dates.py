"""A point in time, from whatever a source gives. What is ambiguous or partial is flagged."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from trotline.authoring.patterns import lazy
from trotline.authoring.values import Odd

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

_ISO = lazy(r"\d{4}-?\d\d-?\d\d(?:[Tt ]\d\d:?\d\d(?::?\d\d(?:[.,]\d+)?)? ?(?:Z|[-+]\d\d(?::?\d\d)?)?)?")
_NUMERIC = lazy(r"(?<![\d:])(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{1,4})(?![\d:])")
_LABEL = lazy(r"^(?:date )?(?:posted|published|updated|closes|closing date|apply by)(?: on)?:? ", re.I)
_BOUND = lazy(r"\d ?\+ ?[^\W\d]|[<>]|\b(?:over|than|least|mehr als|über|plus de|más de)\b", re.I)
_SHARED_ZONE = lazy(r"\b(?:IST|CST|BST|AST)\b")


def moment(
    raw: object, *, now: datetime | None = None, languages: Iterable[str] | None = None, order: str | None = None
) -> datetime | Odd:
    """Read a point in time from ISO text, Unix seconds or milliseconds, or words.

    The result has a zone only if `raw` or `now` gives one.
    "2 days ago" needs `now`, such as `page.fetched`. `languages` are codes such as "de"; the default is English, then
    other widely used ones. `order` is "DMY", "MDY" or "YMD", for dates that are all digits.
    """
    if order not in (None, "DMY", "MDY", "YMD"):
        raise ValueError(f'order is "DMY", "MDY" or "YMD", not {order!r}')
    if isinstance(raw, date):
        return raw if isinstance(raw, datetime) else datetime(raw.year, raw.month, raw.day)
    text = _LABEL.sub("", " ".join(str(raw).split()))
    if len(text) > 200:  # dateparser takes seconds over a page of text
        return Odd(raw, "too long to be a date")
    if _ISO.fullmatch(iso := re.sub(r" (?:UTC|GMT)$", "Z", text)):
        with suppress(ValueError):
            return datetime.fromisoformat(iso.upper())
    if re.fullmatch(r"-?\d+(?:\.\d+)?", text):
        return _unix(float(text)) or Odd(raw, "not Unix seconds or milliseconds between 1973 and 2100")
    if _BOUND.search(text):
        return Odd(raw, "a bound, not a date")
    if zone := _SHARED_ZONE.search(text):
        return Odd(raw, f"{zone[0]} names several time zones")
    if re.match(r"\d{4}-\d\d-\d\d[-+]", text):
        return Odd(raw, "a day with an offset and no time")
    numeric = _NUMERIC.search(text)
    # Without such numbers, a month's name settles the order.
    settled = field_order(numeric[1], numeric[3], numeric[4], given=order) if numeric else ""
    if settled is None:
        return Odd(raw, "day, month and year could be in more than one order; give `order`")
    codes = (languages,) if isinstance(languages, str) else tuple(languages or _LANGUAGES)
    return _in_words(raw, text, codes, settled, now)


# Trying all of dateparser's 200 takes seconds, and finds dates in words that are none.
_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "sv", "ru", "ja", "zh")


def _unix(number: float) -> datetime | None:
    """Read a number as Unix seconds or milliseconds.

    Within the years accepted, no count of seconds is also one of milliseconds.
    """
    seconds = next((value for value in (number, number / 1000) if 1e8 <= value < 4_102_444_800), None)
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def field_order(
    first: str, second: str, last: str, *, given: str | None = None, year_last: bool = False, day_first: bool = False
) -> str | None:
    """Return the order of the three numbers of a date: "DMY", "MDY" or "YMD", or None if it could be more than one.

    `given` holds unless the date starts with a full year. `year_last` says that a year of two digits cannot come
    first, and `day_first` that the day comes before the month wherever both would fit.
    """
    if len(first) == 4:
        return "YMD"
    if given or (len(last) < 4 and not year_last):
        return given
    if int(second) > 12:
        return "MDY"
    return "DMY" if day_first or int(first) > 12 or int(first) == int(second) else None


def _in_words(raw: object, text: str, languages: tuple[str, ...], order: str, now: datetime | None) -> datetime | Odd:
    from dateparser.date import DateDataParser

    found: datetime | None = strict_parser(languages, order).get_date_data(text).date_obj
    if found:
        # The library swaps day and month to make a date fit, and takes any small number for a year.
        numeric = _NUMERIC.search(text)
        fits = found.month == int(numeric[1 if order == "MDY" else 3]) if numeric else str(found.year) in text
        return found if fits else Odd(raw, "not a whole date in the order given, or with its year in full")
    settings: Any = {"PARSERS": ["relative-time"], "RELATIVE_BASE": (now or datetime(2000, 1, 1)).replace(tzinfo=None)}
    relative = DateDataParser(list(languages), use_given_order=True, settings=settings).get_date_data(text)
    found = relative.date_obj
    if found is None:
        return Odd(raw, "not a whole date, with day, month and year")
    if now is None:
        return Odd(raw, "a relative date; give `now`, such as page.fetched")
    if relative.period in ("week", "month", "year"):
        return Odd(raw, f"known only to the {relative.period}")
    return found if found.tzinfo else found.replace(tzinfo=now.tzinfo)


@lru_cache
def strict_parser(languages: tuple[str, ...], order: str) -> "DateDataParser":
    """Return a parser that reads only whole dates, and no relative ones. `order` may be empty."""
    from dateparser.date import DateDataParser  # slow to import, and most spiders never need it

    settings: Any = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True}
    if order:
        settings |= {"DATE_ORDER": order, "PREFER_LOCALE_DATE_ORDER": False}
    return DateDataParser(list(languages), use_given_order=True, settings=settings)
