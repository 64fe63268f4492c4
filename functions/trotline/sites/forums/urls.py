"""What a forum's URL can point to. Each kind of forum has a `urls` module that reads its own."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal["board", "thread", "post", "user", "members", "attachment"]


class Place(NamedTuple):
    kind: Kind
    id: int
    start: int = 0
    """How many items come before the page, on a forum whose URLs say so."""


def place_in_path(path: str, patterns: Iterable[tuple[Kind, str]], start: int = 0) -> Place | None:
    """Return the place that the first matching pattern gives.

    Its first group is the id, and any later one the start.
    """
    for kind, pattern in patterns:
        if found := re.search(pattern, path):
            id, *later = map(number_in_url, found.groups())
            return Place(kind, id, next(filter(None, later), start)) if id else None
    return None


def number_in_url(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[0-9]{1,15}", text) else None
