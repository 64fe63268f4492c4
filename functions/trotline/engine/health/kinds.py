"""Finding a field whose values have changed in kind, as when its selector has come to match another element."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import StatisticsError, correlation, median
from typing import Any, NamedTuple

from trotline.engine.health.notices import quoted, tokens_of, words_in

TEXT = "text"
_ENOUGH = 10  # values, for their spread to mean something
_CURRENCY = r"[$£¥₠-₿円元]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|SEK|NOK|DKK|PLN|INR|BRL|kr|zł|Kč)\b"
_DATE = (
    r"\d{1,4}([-/.])\d\d?\1\d{2,4}|\d:\d\d|\d[年月]"
    r"|\b\d\d?\w{0,2}\.? (?:de )?[^\W\d]{3,10}\.?,? (?:de )?(?:19|20)\d\d|[^\W\d]{3}\.? \d\d?\w{0,2}, (?:19|20)\d\d"
)
# The first that matches counts, in a value of up to that many words.
_KINDS = (
    ("a URL", 1, re.compile(r"^(?:https?:/)?/")),
    ("a breadcrumb", 40, re.compile(r"^[^<]+?(?: [>/] |[\u203a»→])[^<]+?(?: [>/] |[\u203a»→])")),
    ("a price", 4, re.compile(rf"(?:{_CURRENCY}) ?\d|\d ?(?:{_CURRENCY})")),
    ("a date", 7, re.compile(_DATE)),
    ("a number", 3, re.compile(r"^[-+(#]?\d[\d.,' ]*[kKM%)]?$")),
    ("a count", 3, re.compile(r"^\(?\d(?:[\d.,]*\d)? \D+$")),
)
# "3 days ago" becomes a date in time, and a site may start to print the currency.
_RELATED = ({"a count", "a date"}, {"a number", "a price"})


@dataclass(eq=False)
class Edit:
    """What a page said about an entity, and what it says now."""

    url: str
    old: dict[str, Any]
    new: dict[str, Any]
    weight: float = 1
    """The number of entities that this edit stands for in a sample."""
    is_alone: bool = True
    """Whether the page has no other entities of the type, or all of them have changed too."""
    is_same_answer: bool = False
    """Whether the site's response is unchanged, so that the change is the spider's."""


class Shift(NamedTuple):
    """Entities whose field has changed in one way, and that way in words."""

    edits: list[Edit]
    before: str
    after: str


def kind_of(value: object) -> str:
    if isinstance(value, int | float):
        return "a number"
    if not isinstance(value, str) or len(value) > 400:
        return TEXT
    words = len(value.split())
    return next((kind for kind, most, pattern in _KINDS if words <= most and pattern.search(value)), TEXT)


def is_varied(values: Sequence[object]) -> bool:
    """Whether most of the values differ, as titles do and a status does not."""
    return len(set(map(str, values))) > len(values) / 2


def shifts(name: str, edits: Sequence[Edit], *, is_name: bool, is_main: bool) -> Iterator[Shift]:
    """Yield each way in which some changed values of a field look wrong. The caller judges if they are most.

    `is_name` is for the field that names its entity, and `is_main` for that one and for prose.
    """
    # The spider's own edits are meant, unless they turn a text into something else.
    by_site = [edit for edit in edits if not edit.is_same_answer]
    yield from _other_kinds(name, edits)
    yield from _other_fields(name, by_site)
    yield from _other_numbers(name, by_site)
    texts = [edit for edit in by_site if isinstance(edit.old[name], str) and isinstance(edit.new[name], str)]
    if is_name:
        yield from _whole_pages(name, texts)
    if is_main:
        yield from _other_texts(name, texts)


def _shift(name: str, edits: list[Edit], before: str, after: str) -> Shift:
    first = edits[0]
    return Shift(edits, f"{before} such as {quoted(first.old[name])}", f"{after} such as {quoted(first.new[name])}")


def _other_kinds(name: str, edits: Sequence[Edit]) -> Iterator[Shift]:
    moves = defaultdict[tuple[str, str], list[Edit]](list)
    for edit in edits:
        old, new = kind_of(edit.old[name]), kind_of(edit.new[name])
        if old != new and {old, new} not in _RELATED and (old == TEXT or not edit.is_same_answer):
            is_trimmed = new != "a breadcrumb" and str(edit.new[name]) in str(edit.old[name])
            if not (is_trimmed and edit.is_same_answer):
                moves[old, new].append(edit)
    for (old, new), moved in moves.items():
        texts = [edit.old[name] if old == TEXT else edit.new[name] for edit in moved]
        # A few set phrases, such as "Sold out" or "Yesterday", may stand in for any kind of value.
        if TEXT not in (old, new) or len(set(map(str, texts))) > min(len(texts) / 2, 5):
            yield _shift(name, moved, old, new)


def _other_fields(name: str, edits: Sequence[Edit]) -> Iterator[Shift]:
    copies = defaultdict[str, list[Edit]](list)
    for edit in edits:
        for other, value in edit.new.items():
            if other != name and value == edit.new[name] and edit.old.get(other, edit.old[name]) != edit.old[name]:
                copies[other].append(edit)
    for other, copied in copies.items():
        pairs = _numbers(name, copied)
        # When a sale ends, the price is the list price again. And two dates or two statuses may well come to agree.
        is_natural = _is_scaled(pairs) if pairs else kind_of(copied[0].new[name]) == "a date"
        if not is_natural and len({str(edit.new[name]) for edit in copied}) > 3:
            yield _shift(name, copied, "a value of its own", f"the value of {other}")


def _other_numbers(name: str, edits: Sequence[Edit]) -> Iterator[Shift]:
    """Yield a shift if a field's new numbers are unrelated to its old ones.

    New prices follow from the old ones, counters rise, and a new ranking has the same numbers as the old one.
    """
    pairs = _numbers(name, edits)
    if len(pairs) < _ENOUGH or _is_scaled(pairs):
        return
    old, new = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if len(set(old)) < 5 or (len(set(new)) < 3 and any(new)):
        return
    if sum(not each.is_integer() for each in old) > 0.7 * len(old) and all(each.is_integer() for each in new):
        yield _shift(name, list(edits), "a number with decimals", "an unrelated whole number")
    elif any(a > b for a, b in pairs) and any(new) and _rank_correlation(old, new) < 0.5 and _lie_apart(old, new):
        yield _shift(name, list(edits), "a number", "an unrelated number of another size")


def _whole_pages(name: str, edits: Sequence[Edit]) -> Iterator[Shift]:
    grown = [edit for edit in edits if len(edit.new[name]) > 3 * len(edit.old[name]) + 40]
    if len(grown) >= 3 and is_varied([edit.old[name] for edit in grown]):
        yield _shift(name, grown, "a short text", "a far longer text")


def _other_texts(name: str, edits: Sequence[Edit]) -> Iterator[Shift]:
    """Yield a shift if a field's new texts are unrelated to the old ones and have another form.

    Unrelated texts of the same form are right, as in a new top ten.
    """
    tokens = {edit: (tokens_of(edit.old[name]), tokens_of(edit.new[name])) for edit in edits}
    unrelated = [edit for edit, (old, new) in tokens.items() if _overlap(set(old), set(new)) < 0.3]
    if len(unrelated) < _ENOUGH or not is_varied([edit.old[name] for edit in unrelated]):
        return
    old, new = ([tokens[edit][side] for edit in unrelated] for side in (0, 1))
    has_few = len(set(map(tuple, new))) <= len(set(map(tuple, old))) / 2 and len(set(map(tuple, new))) > 3
    measures = (len, lambda text: len(words_in(text)) < len(set(text)))
    if has_few or any(_lie_apart([*map(measure, old)], [*map(measure, new)]) for measure in measures):
        yield _shift(name, unrelated, "text", "unrelated text of another form")


def _overlap(old: set[str], new: set[str]) -> float:
    return len(old & new) / (min(len(old), len(new)) or 1)


def _numbers(name: str, edits: Sequence[Edit]) -> list[tuple[float, float]]:
    pairs = ((_number(edit.old[name]), _number(edit.new[name])) for edit in edits)
    return [(old, new) for old, new in pairs if old is not None and new is not None]


def _number(value: object) -> float | None:
    """Return a value as a number, or None if it is not one. A decimal is stored as text."""
    is_number = isinstance(value, int | float | str) and re.fullmatch(r"-?\d{1,18}(?:\.\d+)?", str(value)[:40])
    return float(str(value)[:40]) if is_number else None


def _is_scaled(pairs: Sequence[tuple[float, float]]) -> bool:
    """Whether most of the numbers have changed by about the same factor."""
    ratios = [new / old for old, new in pairs if old]
    usual = median(ratios) if ratios else 0
    return usual > 0 and sum(usual / 1.3 <= ratio <= usual * 1.3 for ratio in ratios) >= 0.7 * len(ratios)


def _rank_correlation(old: Sequence[float], new: Sequence[float]) -> float:
    def ranks(numbers: Sequence[float]) -> list[int]:
        ordered = sorted(numbers)
        return [bisect_left(ordered, each) + bisect_right(ordered, each) for each in numbers]

    try:
        return correlation(ranks(old), ranks(new))
    except StatisticsError:  # one of them is constant
        return 0


def _lie_apart(old: Sequence[float], new: Sequence[float]) -> bool:
    """Whether two samples of one size differ widely, and beyond chance: a Kolmogorov-Smirnov test at 1 in 10,000."""
    old, new = sorted(old), sorted(new)
    gap = max(abs(bisect_right(old, each) - bisect_right(new, each)) for each in (*old, *new)) / len(old)
    return gap >= max(0.5, 3.15 / math.sqrt(len(old)))
