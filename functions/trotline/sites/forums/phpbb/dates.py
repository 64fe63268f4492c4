"""Dates that a board shows only as text, in its own language, format and zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from trotline import Element, Odd, Page
from trotline.transforms.dates import field_order, strict_parser

_ZONE = re.compile(r"(?:UTC|GMT)(?: ?([-+\u2212]) ?(\d\d?)(?::(\d\d))?)?([^•|\[]{0,20}\[)?")
_FOOTERS = "p.datetime, li.rightside, #page-footer li, #nav-footer li, footer li, #page-footer, footer"
_NUMERIC = re.compile(r"(?<![\d:])(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{2,4})(?![\d:])")
_YEAR_FIRST = ("zh", "ja", "ko", "hu", "lt", "sv")
_DEFAULT_FORMAT = "%a %b %d, %Y %I:%M %p"


class Dates:
    def __init__(self, page: Page, zone: str | None = None, order: str | None = None) -> None:
        self._page = page
        self._given_zone = zone
        self._order = order

    def of(self, element: Element, text: str) -> datetime | str | Odd | None:
        """Read a date from the element's <time>, which boards have since 3.2.9, or else from `text`."""
        moment = element.attr("datetime", of="time") or self.read(text)
        # In UTC, as <time> is, or every date on a 3.0 board would change when it goes over to summer time.
        return moment.astimezone(UTC) if isinstance(moment, datetime) else moment

    def read(self, text: str) -> datetime | Odd | None:
        """Read a date from text. What is ambiguous or unreadable is flagged, never guessed."""
        text = text.strip(" \xa0»«-\u2013:,|")
        if not text:
            return None
        if self._zone is None:
            return Odd(text, "the page does not show the board's time zone; set `board_timezone`, and reparse")
        order = self._order_of(text)
        if order is None:
            return Odd(text, "day and month could be either way round; set `date_order`, and reparse")
        moment = _default(text) or self._in_any_format(text, order)
        if moment is None:
            return Odd(text, "not a whole date in the board's language")
        moment = moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            return Odd(text, "that time came twice, as the clocks went back")
        return moment

    def _in_any_format(self, text: str, order: str) -> datetime | None:
        # The words before the date are a weekday or a preposition, and "Mar" is both a Tuesday and a month.
        lead = re.match(r"(?:[^\s\d]+\s+){0,8}", text)
        starts = [0, *(space.end() for space in re.finditer(r"\s+", lead[0] if lead else ""))]
        tails = [text[start:] for start in reversed(starts)]
        moment = next(filter(None, (_absolute(tail, self._language, order) for tail in tails)), None)
        return moment or next(filter(None, map(self._relative, tails)), None)

    @cached_property
    def _language(self) -> str:
        tag = (self._page.attr("lang") or self._page.attr("xml:lang") or "en").lower()
        return {"no": "nb"}.get(code := re.split("[-_]", tag)[0], code)

    @cached_property
    def _zone(self) -> tzinfo | None:
        """The time zone that the board shows dates in.

        From 3.1 the footer names the zone. 3.0 shows one offset, and applies it to every date, summer or winter.
        """
        if self._given_zone:
            return ZoneInfo(self._given_zone)
        for footer in self._page.all(_FOOTERS):
            if found := _ZONE.search(footer.text()):
                # The offset beside a place is only today's, and would be an hour out for half of the year.
                for name in footer.attrs("title", of="span"):
                    if "/" in name:
                        return _zone_named(name)
                sign, hours, minutes, summer = found.groups()
                offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0)) * (1 if sign == "+" else -1)
                with suppress(ValueError):
                    return timezone(offset + timedelta(hours=bool(summer)))
        return None

    def _order_of(self, text: str) -> str | None:
        """Return the order of day, month and year by the board's customs.

        It is empty where a month's name settles it.
        """
        numeric = _NUMERIC.search(text)
        if numeric is None:
            return ""
        first, separator, second, last = numeric.groups()
        year_last = self._language not in _YEAR_FIRST and separator != "-"
        day_first = separator == "." or self._language not in ("en", *_YEAR_FIRST)
        return field_order(first, second, last, given=self._order or None, year_last=year_last, day_first=day_first)

    def _relative(self, text: str) -> datetime | None:
        """Read a date such as "Today, 3:04 pm" or "5 minutes ago", which counts from when the page was fetched."""
        from dateparser.date import DateDataParser

        now = self._page.fetched.astimezone(self._zone or UTC).replace(tzinfo=None, second=0, microsecond=0)
        settings: Any = {"PARSERS": ["relative-time"], "RELATIVE_BASE": now, "RETURN_TIME_AS_PERIOD": True}
        found = DateDataParser(_languages(self._language), settings=settings).get_date_data(text)
        moment: datetime | None = found.date_obj
        # "Yesterday" or "3 weeks ago", with no time of day, says too little.
        exact = moment and (
            found.period == "time" or timedelta(0) <= now - moment.replace(tzinfo=None) <= timedelta(hours=1)
        )
        return moment if exact and (moment != now or found.period == "time" or len(text.split()) > 1) else None


@lru_cache
def _zone_named(name: str) -> ZoneInfo | None:
    """Return the zone that a language pack writes as "America/New York" or "Europa/Berlin".

    A city that is translated too is not found.
    """
    name, known = name.replace(" ", "_"), available_timezones()
    alike = [name] if name in known else [each for each in known if each.endswith(name[name.rindex("/") :])]
    return ZoneInfo(min(alike)) if alike else None


@lru_cache(maxsize=4096)  # each of a member's posts shows the day that they joined
def _default(text: str) -> datetime | None:
    """Read a date in phpBB's own format, which most boards keep, a hundred times faster than the library does."""
    try:
        return datetime.strptime(text, _DEFAULT_FORMAT)
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _absolute(text: str, language: str, order: str) -> datetime | None:
    moment: datetime | None = strict_parser(tuple(_languages(language)), order).get_date_data(text).date_obj
    return moment


def _languages(language: str) -> list[str]:
    """Return the languages to read dates in: the board's, and English, which a language pack falls back to."""
    from dateparser.data import language_order

    return [language, "en"] if language in language_order and language != "en" else ["en"]
