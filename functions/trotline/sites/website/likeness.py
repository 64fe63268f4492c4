"""How a page on trial differs from the page that linked to it.

The linking page hands on a clue, which is a short hash of each piece of its text.
"""

import re
from base64 import b64encode
from typing import NamedTuple
from zlib import crc32

from trotline import Page
from trotline.authoring.patterns import lazy

_MARKUP = lazy(
    r"<(script|style|title|select|svg)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|<([/!?]?\w+)([^<>]*)>|([^<]+)",
    re.DOTALL | re.IGNORECASE,
)
_SOURCE = lazy(r"""\ssrc=["']?([^"'\s]{1,200})""")
# The time of day, and how long the page took to make.
_PASSING = lazy(r"\d\d?:\d\d(?::\d\d)?|\b\d\.\d{3,}|\b[\d.]{1,9} ?(?:ms|sec(?:ond)?s?|quer(?:y|ies))\b")
_DATE_PART = lazy(r"(?:\b[^\W\d]+,? )?\b(?:19|20)\d\d\b|(?<![\d.,])\d\d?(?![.,]?\d)")
_NUMBER = lazy(r"\d{1,9}")
_MOST_PIECES = 600  # each link on trial is stored with the clue, at four bytes a piece
_SENTENCE = 5  # words
_ROWS = 3  # new links, which make a page a listing
_TABLE = 12  # pieces, whose numbers are then data
_NOTABLE = 0.1  # of the words of a page
_PICTURE = "<"  # which no text starts with
_PRINT_NOTE = 12  # words, such as "Printed from ..."


class _Pieces(NamedTuple):
    title: list[str]
    """The words of the title and of the main headings."""
    plain: list[str]
    linked: list[str]


class Likeness(NamedTuple):
    gist: str
    """What the page has of its own."""
    is_copy: bool
    is_variant: bool
    """Whether it has the other page's title."""


def clue_of(page: Page) -> str:
    title, plain, linked = _pieces_of(page)
    return "".join(list(dict.fromkeys(map(_hash, (*title, *plain, *linked))))[:_MOST_PIECES])


def likeness(page: Page, clue: str, *, is_dated: bool, number: int) -> Likeness:
    """Compare a page with the one that gave the clue. Its URL may hold a date, or its `number` in a listing."""
    known, pieces = {clue[at : at + 4] for at in range(0, len(clue), 4)}, _pieces_of(page)
    title, plain, linked = ([piece for piece in each if _hash(piece) not in known] for each in pieces)
    added = sum(map(_words, (*plain, *linked)))
    is_bare = (
        len(pieces.linked) <= 3
        and sum(map(_words, pieces.plain)) > 4 * _PRINT_NOTE
        and len(known) > len(pieces.plain) + 10
    )
    if not title and added <= (_PRINT_NOTE if is_bare else 0):
        return Likeness("", is_copy=True, is_variant=True)
    if is_dated:
        undated = (_DATE_PART.sub("", piece) for piece in plain)
        is_listing = sum(_words(_DATE_PART.sub("", piece).strip()) > 1 for piece in linked) >= _ROWS
        own = [] if is_listing else [piece for piece in undated if _words(piece) > 2 or _NUMBER.search(piece)]
    elif number:
        own = [
            _NUMBER.sub(lambda it: "" if abs(int(it[0]) - number) < 12 else it[0], piece) for piece in plain + linked
        ]
        own = [piece for piece in own if piece]
    elif not linked and (title or added > _NOTABLE * sum(map(_words, (*pieces.plain, *pieces.linked)))):
        own = title + _without_counts(plain, page.url)
    else:
        # A listing's short pieces are its rows' dates and prices. Its excerpts recur in other selections of its rows.
        sentences = [piece for piece in plain if _words(piece) >= _SENTENCE or (piece[0] == _PICTURE and not linked)]
        own = title + sentences if title or len(linked) < _ROWS else sorted(sentences, key=len)[-1:]
    return Likeness("\n".join(own), is_copy=False, is_variant=not title)


def _without_counts(pieces: list[str], url: str) -> list[str]:
    """Take the numbers out of a few short pieces such as "Posts: 3", unless they are what the URL asks for."""
    if len(pieces) > _TABLE:
        return pieces
    asked = set(_NUMBER.findall(url.partition("?")[2]))
    return [
        piece
        if _words(piece) >= _SENTENCE
        else _NUMBER.sub(lambda it: it[0] * (it[0] in asked or len(it[0]) > 2), piece)
        for piece in pieces
    ]


def _pieces_of(page: Page) -> _Pieces:
    """Return the page's texts between tags, and the sources of its pictures and frames."""
    pieces, in_link, in_heading = _Pieces(page.text("title").split(), [], []), False, False
    for _, tag, attributes, text in _MARKUP.findall(page.source):
        if tag:
            name = tag.lower()
            in_link = name == "a" or (in_link and name != "/a")
            in_heading = name == "h1" or (in_heading and name != "/h1")
            text = _PICTURE + source[1] if (source := _SOURCE.search(attributes)) else ""
        if text := " ".join(_PASSING.sub("", text).split()):
            (pieces.linked if in_link else pieces.plain).append(text)
            if in_heading and not (in_link or tag):
                pieces.title.extend(text.split())
    pieces.title[:] = [f"\0{word}" for word in pieces.title]  # so that the same word elsewhere is another piece
    return pieces


def _hash(piece: str) -> str:
    return b64encode(crc32(piece.encode(errors="replace")).to_bytes(4)[:3]).decode()


def _words(piece: str) -> int:
    return piece.count(" ") + 1
