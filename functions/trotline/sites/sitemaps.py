"""Sitemaps in each of their forms: XML lists and indexes, feeds and plain text, gzipped or not."""

import gzip
import io
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from trotline import Page

# The protocol allows 50 MB.
_MOST_BYTES = 64 * 1024 * 1024
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?!#\d+;|#x[0-9a-fA-F]+;|(?:amp|lt|gt|quot|apos);)", re.DOTALL)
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
    text = Page(page.url, body).source.lstrip()
    if not text.startswith("<"):
        yield from (Listed(line.strip()) for line in text.splitlines() if re.match(r"\s*https?://", line, re.I))
    elif root := re.search(r"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed)[\s>]", text[:65536]):
        # The two slips of sitemaps made from templates: an unescaped &, and a prefix that is never declared.
        xml = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text[root.start() :])
        yield from _entries(_PREFIX.sub(r"\1", xml))


def _entries(xml: str) -> Iterator[Listed]:
    # Whatever follows the root element, such as a cache's footer, is no part of the sitemap.
    depth = 0
    for event, element in ElementTree.iterparse(io.StringIO(xml), ("start", "end")):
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
