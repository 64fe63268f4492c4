"""Finding texts that differed and have become the same or nearly so, as when a notice takes the place of many pages."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from urllib.parse import unquote, urlsplit

LONGEST = 10_000  # characters of a text that are looked at
_SEEDS = 12
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# In a script without spaces, each character counts as a word. A path, an id or a time is one token.
_TOKEN = re.compile(rf"[{_UNSPACED}]|/?[^\W{_UNSPACED}]+(?:[-/.:%=?&]+[^\W{_UNSPACED}]+)*")
_NO_WORD = re.compile(r"[\d/]")


def tokens_of(text: str) -> list[str]:
    return list(map(sys.intern, _TOKEN.findall(text[:LONGEST].casefold())))


def words_in(tokens: Sequence[str]) -> set[str]:
    """The tokens that are not numbers, ids, times or paths."""
    return {token for token in set(tokens) if not _NO_WORD.search(token)}


class Rewrite:
    """A text as it was and as it is, and the URL of its page."""

    def __init__(self, url: str, old: str, new: str) -> None:
        self.url, self.text = url, new
        self.old, self.new = tokens_of(old), tokens_of(new)
        parts = urlsplit(url)
        # A soft 404 often names what was asked for.
        named = set(re.findall(r"[^\W_]+", unquote(f"{parts.path} {parts.query}").casefold()))
        self.old_words, self.new_words = words_in(self.old), words_in(self.new)
        self.said = self.new_words - named

    def is_like(self, other: "Rewrite") -> bool:
        """Whether the new texts share most words, and differ by a few or by far fewer than the old ones did."""
        shared = len(self.said & other.said)
        allowed = min(max(shared - 1, 0) / 2, max(len(self.old_words ^ other.old_words) / 4, 4))
        return len((self.said - other.new_words) | (other.said - self.new_words)) <= allowed


def alike(rewrites: Sequence[Rewrite]) -> Iterator[list[Rewrite]]:
    """Give groups of three or more whose new texts are alike. They are sought around those that lost the most words."""
    rest = sorted(rewrites, key=lambda each: len(each.old_words & each.new_words) / (len(each.old_words) or 1))
    for _ in range(_SEEDS):
        if len(rest) < 3:
            return
        group = dict.fromkeys(each for each in rest if rest[0].is_like(each))
        rest = [each for each in rest if each not in group]
        if len(group) >= 3:
            yield list(group)


def replaced(group: Sequence[Rewrite]) -> list[Rewrite]:
    """Give those of a group that have lost what told them apart. Texts that were always alike have not."""
    some = group[:30]
    counts = Counter(pair for each in some for pair in set(pairwise(["", *each.old, ""])))
    frame = {pair for pair, count in counts.items() if count > len(some) / 2}
    copies = Counter(each.text for each in group)
    # Codes and versions have no words to differ by, so with no new word a text must be the very same as others.
    worded = (each for each in group if each.said - each.old_words or copies[each.text] >= 3)
    return [each for each in worded if _is_replaced(each, frame)]


def excerpt(group: Sequence[Rewrite]) -> str:
    """Give the start of a group's new text, from where the frame of menus around it ends."""
    first = group[0]
    text, added = " ".join(first.text[:LONGEST].split()), first.said - first.old_words
    if len(text) > 80:
        text = text[next((word.start() for word in _TOKEN.finditer(text) if word[0].casefold() in added), 0) :]
    return quoted(text)


def quoted(value: object) -> str:
    text = " ".join(str(value)[:200].split())
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _is_replaced(rewrite: Rewrite, frame: set[tuple[str, str]]) -> bool:
    """A token is a text's own if it has no neighbour in the frame. It stays if a neighbour does, or as a counter."""
    pairs, shapes = set(pairwise(["", *rewrite.new, ""])), set(map(_shape, _triples(rewrite.new)))
    own = [each for each in _triples(rewrite.old) if each[:2] not in frame and each[1:] not in frame]
    kept = sum(each[:2] in pairs or each[1:] in pairs or _shape(each) in shapes for each in own)
    if len(rewrite.new) <= 3 and not rewrite.new_words - rewrite.old_words and set(rewrite.new) & {t[1] for t in own}:
        return False  # it has only been cut down to its own part
    # A notice that ends with the path keeps that much of a text that did, so most of the words must go instead.
    names_path = all("/" in each[1] for each in own) and len(rewrite.said - rewrite.old_words) >= 2
    return bool(own) and (kept < len(own) / 2 or (names_path and _has_lost_most(rewrite)))


def _has_lost_most(rewrite: Rewrite) -> bool:
    return len(rewrite.old_words & rewrite.new_words) < len(rewrite.old_words) / 2


def _triples(tokens: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    return zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)


def _shape(triple: tuple[str, str, str]) -> tuple[str, ...]:
    return tuple("0" if "/" not in token and _NO_WORD.search(token) else token for token in triple)
