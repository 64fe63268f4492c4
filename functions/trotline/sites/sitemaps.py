"""Sitemaps in each of their forms: XML lists and indexes, feeds and plain text, gzipped or not."""

import gzip
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

from trotline import Page

# The protocol allows 50 MB.
_MOST_BYTES = 64 * 1024 * 1024
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?!#\d+;|#x[0-9a-fA-F]+;|(?:amp|lt|gt|quot|apos);)", re.DOTALL)
_PIECE = 1 << 20
_ENTRY_END = re.compile(r"</(?:\w+:)?(?:url|sitemap|item|entry)>")
_PREFIX = re.compile(r"(</?)[\w.-]+:")


class Listed(NamedTuple):
    url: str
    modified: str | None = None
    is_sitemap: bool = False


def named_in_robots(page: Page) -> list[str]:
    return re.findall(r"^[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", page.source, re.IGNORECASE | re.MULTILINE)


def read(page: Page) -> Iterator[Listed]:
    """What a sitemap lists. An HTML page lists nothing: many sites answer every unknown URL with one."""
    body = page.body
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MOST_BYTES + 1)
        if len(body) > _MOST_BYTES:
            raise ValueError(f"the sitemap unpacks to more than {_MOST_BYTES // 2**20} MB")
    text = Page(page.url, body).source
    del body
    if not text[:65536].lstrip().startswith("<"):
        yield from (Listed(line[1]) for line in re.finditer(r"(?<![^\r\n])[ \t]*(https?://[^\r\n]*[^\s])", text, re.I))
    elif root := re.search(r"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed)[\s>]", text[:65536]):
        yield from _entries(_events(text, root.start()))


def _events(text: str, start: int) -> Iterator[Any]:
    """A piece at a time, since a few copies of the largest sitemap would not fit in a function's memory."""
    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    while start < len(text):
        found = _ENTRY_END.search(text, start + _PIECE)
        end = found.end() if found else len(text)
        # The two slips of sitemaps made from templates: an unescaped &, and a prefix that is never declared.
        parser.feed(_PREFIX.sub(r"\1", _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text[start:end])))
        yield from parser.read_events()
        start = end
    parser.close()


def _entries(events: Iterator[Any]) -> Iterator[Listed]:
    # Whatever follows the root element, such as a cache's footer, is no part of the sitemap.
    depth = 0
    for event, element in events:
        depth += 1 if event == "start" else -1
        if not depth:
            return
        kind = element.tag.rpartition("}")[2]
        if event == "start" or kind not in ("url", "sitemap", "item", "entry"):
            continue
        links = [
            link.get("href") or link.text
            for link in element.findall("{*}loc") or element.findall("{*}link")
            if link.get("rel", "alternate") == "alternate"
        ]
        if url := ((links[0] if links else element.text) or "").strip():
            yield Listed(url, element.findtext("{*}lastmod", "").strip() or None, kind == "sitemap")
        element.clear()
