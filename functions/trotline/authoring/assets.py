"""Finding what a browser loads to show a page: in its markup, its style sheets and its script modules."""

import json
from collections.abc import Iterator
from contextlib import suppress
from re import DOTALL, IGNORECASE
from typing import Literal

from trotline.authoring.element import Element
from trotline.authoring.page import Page
from trotline.authoring.patterns import lazy

Kind = Literal["style", "script", "media"]
Reference = tuple[Kind, str]
"""What is loaded, and its URL as it is written."""

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# Comments and other strings are matched too, so that nothing inside them is.
_IN_CSS = lazy(
    rf"/\*.*?(?:\*/|\Z)|(?P<imports>@import\s*)?"
    rf"(?:url\(\s*+(?P<url>{_STRING}|(?:[^\s()\\]|\\[0-9a-f]{{1,6}} ?|\\.)*+)\s*\)"
    rf"|(?P<string>{_STRING})(?P<density>\s*(?:[\d.]+(?:x|dppx|dpi)\b|type\())?)",
    IGNORECASE | DOTALL,
)
_CSS_ESCAPE = lazy(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")
_IMPORT = lazy(r"""\b(?:from|import)\s*\(?\s*(["'`])((?:\.{0,2}/|https?://)[^"'`\s${}]{1,2000})\1""")
_MODULE = lazy(r"\.m?js(?:[?#]|$)|^https?://")
_CANDIDATE = lazy(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)")  # of a srcset, whose URLs may hold commas

_SOURCES = ("src", "data-src", "data-lazy-src", "data-original")
_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
_PRELOADED: dict[str, Kind] = {"style": "style", "script": "script", "font": "media", "image": "media"}


def in_page(page: Page) -> Iterator[Reference]:
    for link in page.all("link[rel]"):
        yield from _of_link(link)
    for script in page.all("script"):
        yield from _of_script(script)
    for css in (*(style.html() for style in page.all("style")), *page.attrs("style", of='[style*="(" i]')):
        yield from in_style(css)
    for image in page.all('img, picture source, input[type="image" i]'):
        # A tiny image is a counter, or starts the site's housekeeping. Its true source may be in another attribute.
        is_beacon = {image.attr("width"), image.attr("height")} <= {"0", "1", "2"}
        yield from (("media", image.attr(name) or "") for name in _SOURCES[is_beacon:])
        yield from (("media", url) for name in _SETS for url in _in_srcset(image.attr(name)))
    for name, selector in (("poster", "video"), ("background", "[background]"), ("data", 'object[data$=".svg" i]')):
        yield from (("media", url) for url in page.attrs(name, of=selector))
    for element in page.all("svg use, svg image"):
        yield "media", element.attr("href") or element.attr("xlink:href") or ""


def in_style(css: str) -> Iterator[Reference]:
    for found in _IN_CSS.finditer(css):
        # A bare string is a URL only after @import, or in an image-set().
        if text := found["url"] or ((found["imports"] or found["density"]) and found["string"]):
            text = text[1:-1] if text[0] in "\"'" else text
            url = _CSS_ESCAPE.sub(lambda escape: _character(escape[1]) if escape[1] else escape[2] or "", text)
            yield "style" if found["imports"] else "media", url


def in_script(code: str) -> Iterator[Reference]:
    """Yield the modules that a script imports by a URL that it spells out."""
    return (("script", found[2]) for found in _IMPORT.finditer(code) if _MODULE.search(found[2]))


def _of_link(link: Element) -> Iterator[Reference]:
    relations, url = (link.attr("rel") or "").lower().split(), link.attr("href") or ""
    if "stylesheet" in relations:
        yield "style", url
    elif "modulepreload" in relations:
        yield "script", url
    elif any("icon" in relation for relation in relations):
        yield "media", url
    elif "preload" in relations and (kind := _PRELOADED.get((link.attr("as") or "").lower())):
        yield from ((kind, each) for each in (url, *_in_srcset(link.attr("imagesrcset"))))


def _of_script(script: Element) -> Iterator[Reference]:
    kind = (script.attr("type") or "").strip().lower()
    if url := script.attr("src"):
        yield "script", url
    elif kind == "module":
        yield from in_script(script.html())
    elif kind == "importmap":
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):  # a browser ignores it too
            urls = json.loads(script.html())["imports"].values()
            yield from (("script", url) for url in urls if not url.endswith("/"))


def _in_srcset(srcset: str | None) -> list[str]:
    return [url.rstrip(",") for url in _CANDIDATE.findall(srcset)] if srcset else []


def _character(digits: str) -> str:
    code = int(digits, 16)
    return chr(code) if 0 < code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"
