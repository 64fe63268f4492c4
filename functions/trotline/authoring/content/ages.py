"""Labels such as "3 hours ago", which would make a page differ on each visit."""

import re

from ahocorasick_rs import AhoCorasick
from turbohtml import Element, Text

_SPAN = r"(?:\d{1,3}|an?|one|a few) ?(?:s|sec|second|m|min|minute|h|hr|hour|d|day|w|week|mo|month|y|yr|year)s?\.?"
_FORMS = (
    rf"(?:[a-z]+:? ){{0,3}}(?:(?:{_SPAN},? )?{_SPAN} ago|just now|moments? ago)",
    r"(?:today|yesterday)(?:,| at)? [\d:]+ ?(?:[ap]m)?",
    r"(?:vor|il y a|hace|há) (?:\d{1,3}|eine[mr]|un[ae]?|uma?) \w+",
    r"\d{1,3} \w+ (?:geleden|temu|sedan|назад)",
    r"\d{1,3} ?(?:秒|分|分钟|小时|時間|天|日|周|週間|个月|か月|年)前",
)
_AGE = re.compile("|".join(_FORMS), re.IGNORECASE)
_DAYS = frozenset(("today", "yesterday", "now", "last week", "last month", "last year"))
# Most pages have none of these, and are spared the search.
_ENGLISH = " ago", "ust now", "oday", "esterday"
_HINTS = AhoCorasick([*_ENGLISH, "vor ", "Vor ", "l y a ", "hace ", "á ", "前", "geleden", "temu", "sedan", "назад"])
_LABELS = ("time", "relative-time", "time-ago", "abbr", "span", "small", "a", "div")
_LONGEST = 60


def settle_ages(root: Element) -> None:
    """Replace each label that is only an age by the time that its markup gives, or else take it out."""
    has_ages = _HINTS.find_matches_as_indexes(root.text)
    for label in list(root.iter_elements(_LABELS if has_ages else _LABELS[:3])):
        if len(label) != 1 or not isinstance(text := label[0], Text) or len(age := text.data.strip()) > _LONGEST:
            continue
        is_age = _AGE.fullmatch(age) or (label.attr("datetime") and age.lower() in _DAYS)
        if is_age and not label.closest("pre,code,h1,h2,h3,h4,h5,h6"):
            text.data = label.attr("datetime") or label.attr("title") or ""
