"""The links in a page's Markdown, and their way to the files of an export."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from html import unescape
from urllib.parse import quote

# Code and escapes are matched too, so that what looks like a link inside them stays text.
_FENCED = (
    r"(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n(?:[^\n]*+\n)*?"
    r"(?:[ \t>]*+(?P=fence)[`~]*+[ \t]*+(?![^\n])|[^\n]*+\Z)"
)
_SPAN = r"(?P<ticks>`++)(?:[^`\n]++|\n(?!\n)|(?!(?P=ticks)(?!`))`++)*+(?P=ticks)"
_BARE = r"https?://(?:[^\s()\\]++|\\.|\((?:[^\s()\\]++|\\.|\([^\s()]*+\))*+\))++"
_LINK = rf"\]\((?:<(?P<angled>https?://[^<>\n]*+)>|(?P<bare>{_BARE}))"
_TOKEN = re.compile(rf"{_LINK}|\\.|<(?P<auto>https?://[^\s<>]++)>|{_FENCED}|{_SPAN}")
_TOKEN_START = re.compile(r"[\]`~<\\]")
_ONLY_LINKS = re.compile(_LINK)
_HEADING = re.compile(rf"{_FENCED}|^[ >]*+#{{1,6}} +(?P<text>[^\n]+)", re.MULTILINE)
_DESTINATION = re.compile(rf"\]\((?:<[^<>\n]*>|{_BARE}|[^\s()]*)\)")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#?\w+;")
_UNSAFE_IN_A_LINK = re.compile(r"[^\w./@=,+~-]", re.UNICODE)


def urls_in(markdown: str) -> Iterator[str]:
    return map(_url, _links(markdown))


def rewritten(markdown: str, locate: Callable[[str], str | None]) -> str:
    """Return Markdown in which each link and image leads where `locate` says, if it says anything."""
    parts, done = list[str](), 0
    for found in _links(markdown):
        if (target := locate(_url(found))) is None:
            continue
        if found.lastgroup == "auto":  # which can hold only a whole URL
            link = "[{}]({})".format(re.sub(r"[\\`*_\[\]~|&]", r"\\\g<0>", found["auto"]), target)
        else:
            link = f"]({target}"
        parts += markdown[done : found.start()], link
        done = found.end()
    return "".join(parts) + markdown[done:]


def _links(markdown: str) -> Iterator[re.Match[str]]:
    """Yield the links outside code. A search for `_TOKEN` alone would be several times slower."""
    if not ("`" in markdown or "<" in markdown or "\\]" in markdown or "~~~" in markdown):
        yield from _ONLY_LINKS.finditer(markdown)
        return
    at = 0
    while start := _TOKEN_START.search(markdown, at):
        found = _TOKEN.match(markdown, start.start())
        at = (found or start).end()
        if found and found.lastgroup in ("angled", "bare", "auto"):
            yield found


def _url(found: re.Match[str]) -> str:
    url = found[found.lastgroup or 0]
    if found.lastgroup == "auto" or not ("\\" in url or "&" in url):
        return url
    return _unescaped(url)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[1] or unescape(escape[0]), text)


def headings_in(markdown: str) -> list[str]:
    """Return the text of each heading, with its inline marks and without the URLs of its links."""
    return [_unescaped(_DESTINATION.sub("", found["text"])) for found in _HEADING.finditer(markdown) if found["text"]]


@lru_cache(maxsize=16384)
def relative(folder: str, path: str) -> str:
    """Return the way from a folder, which is empty or ends in a slash, to a path."""
    ups = 0
    while not path.startswith(folder):
        folder, ups = folder[: folder.rfind("/", 0, -1) + 1], ups + 1
    return "../" * ups + path[len(folder) :]


@lru_cache(maxsize=16384)
def escaped(reference: str) -> str:
    return _UNSAFE_IN_A_LINK.sub(lambda found: quote(found[0], safe=""), reference)
