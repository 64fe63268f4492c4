"""Numbers, times and errors as text for people."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache

from trotline.authoring.errors import TrotlineError


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: float) -> str:
    if size < 1000:
        return counted(int(size), "byte")
    for unit in ("kB", "MB", "GB"):
        if (size := size / 1000) < 999.5 or unit == "GB":
            break
    return f"{size:,.{int(size < 9.95)}f} {unit}"


@lru_cache(maxsize=1024)  # the entities of a batch share their times
def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def printable(text: str) -> str:
    """Spell out the control characters of scraped text, so that it cannot drive a terminal or forge a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def error_text(error: Exception, censor: Callable[[str], str] = str) -> str:
    said = legible(censor(str(error)))
    return said if isinstance(error, TrotlineError) else f"{type(error).__name__}: {said}".removesuffix(": ")


def legible(text: str) -> str:
    """Make a text short, single-line and fit to be stored, since an error may quote anything that a page held."""
    return " ".join(text[:300].encode(errors="replace").decode().split())


def few_of(names: list[str], most: int = 20) -> str:
    """Return the first names of a list that may be long, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
