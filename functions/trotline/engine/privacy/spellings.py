"""The ways in which a page may show a cookie's value: escaped, encoded, or only a part of it."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from ahocorasick_rs import BytesAhoCorasick, MatchKind

_RUN = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"[\w-]{16,}", re.ASCII)
_STRETCH = 10  # characters of a random value that no page has by chance
_HINT = 8
_LONGEST_SPLIT = 256


def parts_of(value: str) -> set[str]:
    """Return the random parts of a value, such as the id in `ID.node1` or in `s:ID.SIGNATURE`."""
    return {part for part in _PART.findall(unquote(value)) if is_random(part)}


def is_random(text: str) -> bool:
    return bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", text))


def escaped(value: str, text: bytes) -> Iterator[re.Match[bytes]]:
    """Find the whole value in a text, with its punctuation as it is or escaped for a URL, HTML or JavaScript."""
    for each in {value, unquote(value)}:
        if _longest_run(each) in text:
            yield from _pattern(each).finditer(text)


def spans(values: frozenset[str], text: bytes) -> list[tuple[int, int]]:
    """Return where a text first shows each spelling of the values, or any stretch of one. It may find too much."""
    found = [match.span() for value in values for match in escaped(value, text)]
    hints, lowered = _stretches(values, _HINT, _HINT), text.lower()
    # The search for every stretch is forty times slower than that for a few, so it waits for one of those.
    if hints and hints.find_matches_as_indexes(lowered) and (stretches := _stretches(values, _STRETCH, 1)):
        joined = list[tuple[int, int]]()
        for _, start, end in stretches.find_matches_as_indexes(lowered, overlapping=True):
            joined.append((joined.pop()[0] if joined and start < joined[-1][1] else start, end))
        found += joined
    return sorted({text[start:end]: (start, end) for start, end in reversed(found)}.values())


@lru_cache(maxsize=512)
def _longest_run(value: str) -> bytes:
    return str(max(_RUN.findall(value), key=len, default="")).encode()


@lru_cache(maxsize=512)
def _pattern(value: str) -> re.Pattern[bytes]:
    def any_spelling(found: re.Match[str]) -> str:
        code, plain = ord(found[0]), re.escape(found[0])
        percent = "".join(f"%(?:25)*{byte:02x}" for byte in found[0].encode(errors="replace"))
        escapes = rf"{percent}|\\+(?:u{code:04x}|x{code:02x}|{plain})|&(?:amp;)*(?:#0*{code}|#x0*{code:x}|[a-z]+);"
        return f"(?>(?i:{escapes})|{plain})"

    # Padding is often left off.
    body, padding = value.rstrip("="), len(value) - len(value.rstrip("="))
    pattern = re.sub(r"[^A-Za-z0-9]", any_spelling, body) + re.sub(
        "=", lambda found: any_spelling(found) + "?", "=" * padding
    )
    return re.compile(pattern.encode(errors="replace"))


@lru_cache(maxsize=8)
def _stretches(values: frozenset[str], length: int, step: int) -> BytesAhoCorasick | None:
    stretches = set[bytes]()
    for part in {part for value in values for part in _encodings(value)}:
        last = len(part) - length
        starts = [*range(0, last, step if len(part) <= _LONGEST_SPLIT else length - 1), last]
        stretches.update(part[start : start + length].lower().encode() for start in starts)
    kind = MatchKind.Standard if step == 1 else MatchKind.LeftmostFirst
    return BytesAhoCorasick(list(stretches), kind) if stretches else None


def _encodings(value: str) -> set[str]:
    """Return the random parts of a value, of what it decodes to as Base64, and of its Base64 and hexadecimal forms."""
    plain, forms = unquote(value), {value}
    with suppress(ValueError):
        forms.add(base64.urlsafe_b64decode(plain + "==").decode("ascii"))
    if len(data := plain.encode(errors="replace")) <= _LONGEST_SPLIT // 2:
        forms |= {base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode(), data.hex()}
    return {part for form in forms for part in re.findall(r"[\w+/-]{12,}", unquote(form), re.ASCII) if is_random(part)}
