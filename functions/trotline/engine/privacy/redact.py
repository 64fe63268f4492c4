"""Taking secrets out of text. A page may have as many session ids as it has links."""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from ahocorasick_rs import AhoCorasick, MatchKind

_FEW = 20  # up to here, a pass for each is quicker than building an automaton
_PARAMETER = re.compile(r"(\?|&amp;|[&;])[\w.-]{1,40}=([\w.%,-]{12,})")
_GAP = "\ud800"  # stands for a query's first parameter. It is half a surrogate pair, which no stored text can hold
_GAP_BEFORE_PARAMETER = re.compile(rf"{_GAP}(?:&amp;|[&;])(?=\w)")


def blanker(secrets: Collection[str], stand_in: Callable[[str], str] = lambda _: "") -> Callable[[Any], Any]:
    """Return a function that replaces each of the secrets in a text, or in the texts of lists and dicts."""
    longest_first = sorted(secrets, key=len, reverse=True)  # one may be a part of another
    finder = AhoCorasick(longest_first, MatchKind.LeftmostLongest) if len(secrets) > _FEW else None

    def blank(text: str) -> str:
        if finder is None:
            for secret in longest_first:
                if secret in text:
                    text = text.replace(secret, stand_in(secret))
            return text
        parts, kept_from = [], 0
        for _, start, end in finder.find_matches_as_indexes(text):
            parts += [text[kept_from:start], stand_in(text[start:end])]
            kept_from = end
        return "".join(parts) + text[kept_from:]

    return partial(_in_texts, blank)


def remover(ids: Collection[str]) -> Callable[[Any], Any]:
    """Return a function that removes session ids from a text, or from the texts of lists and dicts.

    Unlike with `blanker`, a URL's parameter goes with its value, so that the URL is the one seen without a session.
    """
    blank = blanker(ids)
    return partial(_in_texts, lambda text: text if blank(text) == text else blank(without_parameters(ids, text)))


def without_parameters(values: Collection[str], text: str) -> str:
    """Take each parameter that has one of the values out of a URL, or out of the URLs in a text or in markup."""
    with_gaps = _PARAMETER.sub(lambda found: found[0] if found[2] not in values else _GAP * (found[1] == "?"), text)
    return _GAP_BEFORE_PARAMETER.sub("?", with_gaps).replace(_GAP, "")


def _in_texts(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _in_texts(change, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_in_texts(change, item) for item in value]
    return change(value) if isinstance(value, str) else value
