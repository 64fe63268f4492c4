"""Says whether a text of a page is a value as someone typed or stored it."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from html import unescape

from trotline.authoring.values import read_moment

Value = str | Sequence[str]
"""A wanted value: one text, or a list of them."""

_MARKS = str.maketrans(
    dict.fromkeys('\u2018\u2019\u201a\u2032`\u201c\u201d\u201e"', "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\0\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0f", "")
    | {"\u2044": "/"}
)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?", re.ASCII)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_ENTITY = re.compile(r"&#?\w+;")
_LOOSE, _TYPED, _PARTIAL = 2.5, 2.0, 1.0


def folded(text: str) -> str:
    """Return a text without its white space, case, and kinds of quotes and dashes."""
    if text.isascii():  # the same, several times as fast
        return "".join(text.lower().split()).replace('"', "'").replace("`", "'").replace("\0", "")
    text = unicodedata.normalize("NFKD", text)
    return "".join(text.translate(_MARKS).casefold().split())


@lru_cache(maxsize=4096)
def spellings(wanted: str) -> tuple[str, ...]:
    """Return the folded forms of a value: as it is, without entities, and without quotes that a shell left on."""
    plain = _ENTITY.sub(lambda found: unescape(found[0]), wanted)
    forms = [folded(wanted), folded(plain)]
    if len(forms[1]) > 2 and forms[1][0] == forms[1][-1] == "'":
        forms.append(forms[1][1:-1])
    return tuple(dict.fromkeys(filter(None, forms)))


@lru_cache(maxsize=4096)
def typed(text: str) -> Decimal | datetime | None:
    """Return the number or the time that a text plainly is."""
    text = text.strip()
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", ""))
    try:
        return read_moment(text) if len(text) < 45 and _YEAR.search(text) else None
    except ValueError:
        return None


def has_clock(text: str) -> bool:
    return bool(re.search(r"\d:\d\d", text))


def distance(text: str, wanted: str) -> float | None:
    """Return 0 if a text is the value, a cost if it is so in another spelling, and None if it is not."""
    if folded(text) in spellings(wanted):
        return 0 if "".join(text.split()) == "".join(wanted.split()) else _LOOSE
    value = typed(wanted)
    if value is None or (isinstance(value, datetime) and str(value.year) not in text):
        return None
    found = typed(text)
    if isinstance(value, datetime) and isinstance(found, datetime):
        if not has_clock(wanted):
            return _TYPED if value.date() == found.date() else None
        if not (value.tzinfo and found.tzinfo):
            value, found = value.replace(tzinfo=UTC), found.replace(tzinfo=UTC)
    return _TYPED if value == found else None


def misfit(got: object, wanted: Value, *, partial: bool = False) -> float | None:
    """Return the `distance` of what a rule gave. With `partial`, a wanted list may be only the first items."""
    if isinstance(wanted, str):
        return distance(str(got), wanted) if isinstance(got, str | int) else None
    if not isinstance(got, list) or len(got) < len(wanted) or (len(got) > len(wanted) and not partial):
        return None
    worst = 0.0
    for text, each in zip(got, wanted, strict=False):
        if (cost := distance(text, each)) is None:
            return None
        worst = max(worst, cost)
    # Someone who gives many items has probably given them all.
    return worst + (0 if len(got) == len(wanted) else _PARTIAL * min(max(len(wanted) - 3, 0), 3) * 2)


def agrees(got: object, wanted: Value, *, partial: bool = False) -> bool:
    """Whether what a rule gave is the wanted value, apart from white space and the spelling of a number or a date."""
    return misfit(got, wanted, partial=partial) is not None if wanted else not got


def cut_for(text: str, wanted: str) -> tuple[tuple[str, str], float] | None:
    """Return the words between which a value stands in a longer text, and the cost of relying on them."""
    at = text.find(wanted := " ".join(wanted.split()))
    before, after = text[:at], text[at + len(wanted) :]
    if at < 0 or not (before or after) or len(before) + len(after) > 120:
        return None
    if re.search(r"(?:\w|\d[.,])$", before) and wanted[0].isalnum():
        return None
    if re.match(r"\d|[.,]\d" if wanted[-1].isdigit() else r"\w", after):
        return None
    start = re.search(r"(?:[^\W\d]+\W*|[^\w\s]+\s*)$", before)
    end = re.match(r"\s*(?:[^\w\s]+|[^\W\d]+)", after)
    if (before and not start) or (after and not end):
        return None
    opening, closing = start[0] if start else "", end[0] if end else ""
    if after.startswith(closing + " ") and closing.strip() in ("-", "\u2013", "\u2014", ":"):
        closing = after if len(after) < 40 and not re.search(r"\d", after) else closing + " "
    rest = len(before.split()) + len(after.split())
    return (opening.strip() if opening.rstrip()[-1:] == ":" else opening, closing), 4 + min(rest, 12) * 0.35
