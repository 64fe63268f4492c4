"""Recognising a text in pages, whatever their markup and escapes, without keeping the text itself."""

import html
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from trotline.authoring.errors import TooLarge
from trotline.authoring.patterns import lazy
from trotline.engine.model.response import Response, page_of
from trotline.engine.util.digest import digest

Phrase = tuple[int, int, str]
"""The fingerprint of some words: a checksum of the first two, their number, and a digest of all."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"  # Thai, Japanese and Chinese, where each character counts as a word
_WORD = lazy(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_LETTERS = lazy(rf"[{_UNSPACED}]|[^\W\d_]{{2}}")
_TAG = lazy(r"</?[a-zA-Z][^<>]*>")
_ESCAPE = lazy(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_WORDS = 6
_MOST_OF_A_TEXT = 8
_LONGEST_URL = 40  # words


def phrases_of(text: str, least: int) -> Iterator[Phrase]:
    """Yield the fingerprints of a text, or of a few stretches of a long one, that have at least `least` bytes."""
    words = _WORD.findall(_TAG.sub(" ", _unescaped(text)))
    # A URL counts only whole, since its start is that of the site's other URLs.
    length = _LONGEST_URL if re.fullmatch(r"https?://\S+", text) else _WORDS
    starts = range(0, max(len(words) - length, 0) + 1, length)
    for start in starts[:: -(-len(starts) // _MOST_OF_A_TEXT)]:
        some = words[start : start + length]
        if len("".join(some).encode()) >= least and any(map(_LETTERS.search, some)):
            yield _checksum(some[:2]), len(some), digest(some)


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


class Finder:
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self._phrases = set(phrases)
        self._lengths = defaultdict[int, set[int]](set)
        for start, length, _ in self._phrases:
            self._lengths[start].add(length)

    def in_text(self, text: str) -> set[Phrase]:
        """Return the phrases that a text has, between its tags or inside them."""
        if not self._phrases:
            return set()
        plain, found = _unescaped(text), set()
        for words in map(_WORD.findall, {plain, _TAG.sub(" ", plain)}):
            for index, word in enumerate(words):
                for start in (_checksum([word]), _checksum(words[index : index + 2])):
                    for length in self._lengths.get(start, ()):
                        found.add((start, length, digest(words[index : index + length])))
        return found & self._phrases

    def in_response(self, response: Response) -> set[Phrase]:
        if not self._phrases or response.file:
            return set()
        body = None
        with suppress(TooLarge):
            body = page_of(response).source
        return self.in_text(response.body.decode(errors="replace") if body is None else body)


def _unescaped(text: str) -> str:
    """Return a text in lower case, without the escapes of JSON, URLs and HTML, which an API may have applied twice."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return html.unescape(html.unescape(unquote(text))).casefold()


def _checksum(words: list[str]) -> int:
    return zlib.crc32(" ".join(words).encode())
