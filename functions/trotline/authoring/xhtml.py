"""XHTML, rewritten so that a parser of HTML reads it as a browser reads the original."""

import html
import re

from trotline.authoring.patterns import lazy

_VOID = "area|base|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr"
# What has no end takes the rest of the text, so that nothing is searched twice.
_DIFFERENCES = lazy(
    r"<!--.*?(?:-->|\Z)"
    r"|<!\[CDATA\[(?P<text>.*?)(?:\]\]>|\Z)"
    rf"""|<(?!(?:{_VOID})[\s/])(?P<tag>[a-z][\w:-]*+)(?P<attributes>(?:[^<>"'/]|"[^"<]*"|'[^'<]*')*+)/>"""
    r"|<(?P<raw>script|style)[\s>].*?(?:</(?P=raw)|\Z)",
    re.DOTALL,
)


def as_html(source: str) -> str:
    """Give an end tag to each element that closes itself, and turn CDATA sections into text."""
    return _DIFFERENCES.sub(_rewritten, source)


def _rewritten(found: re.Match[str]) -> str:
    if found["tag"]:
        return f"<{found['tag']}{found['attributes']}></{found['tag']}>"
    return found[0] if found["text"] is None else html.escape(found["text"], quote=False)
