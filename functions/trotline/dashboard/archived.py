"""An archived page, with a raw value marked in it: as its source, and as markup that can do nothing."""

import json
import re
from html import escape

import nh3

from trotline.authoring import parsing
from trotline.authoring.errors import TooLarge
from trotline.engine.model.response import Response, page_of
from trotline.engine.query.records import Record

_AROUND = 100_000  # characters of source on each side of the value
_TAGS = (
    "a|abbr|address|article|aside|b|blockquote|br|caption|cite|code|dd|del|div|dl|dt|em|figcaption|figure|footer|h1|h2"
    "|h3|h4|h5|h6|header|hr|i|ins|label|li|main|nav|ol|p|pre|q|s|section|small|span|strong|sub|sup|table|tbody|td|tfoot"
    "|th|thead|time|tr|u|ul"
)
# A content security policy does not stop a link's or a hint's early connection, so no address is left in the page.
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split("|")),
    clean_content_tags={"script", "style", "title", "template", "iframe", "noscript", "svg"},
    attributes={"*": set(), "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}},
    link_rel=None,
)
_MARKUP = re.compile(r'(<(?:[^>"]|"[^"]*")*>)')
_FRAME = """<!doctype html><meta charset="utf-8"><title>Archived page</title><style>
html { color-scheme: light dark; color: light-dark(#1d2427, #e3e7e6); font: 14px/1.5 system-ui, sans-serif }
body { margin: 1rem 1.25rem; overflow-wrap: anywhere }
h1 { font-size: 1.4em } h2 { font-size: 1.2em } h3 { font-size: 1.05em }
a { color: light-dark(#0d6470, #72c8d2) } pre { white-space: pre-wrap }
td, th { padding: .15em .5em; vertical-align: top }
blockquote { margin-inline: 0; padding-left: 1em; border-left: 3px solid #8886 }
mark { background: #ffd95e; color: #1d2427; outline: 2px solid #ffd95e; scroll-margin-top: 40vh }
</style>"""


def described(response: Response, raw: str) -> Record:
    """Describe an archived page, and where a raw value is in it.

    The result's `source` is the text before the raw value, the value, and the text after it.
    """
    page = page_of(response)
    source = page.source
    spellings = raw, escape(raw, quote=False), json.dumps(raw)[1:-1]
    found = next(filter(None, (_pattern(each).search(source) for each in spellings)), None)
    start, end = found.span() if found else (0, 0)
    return {
        "url": response.url,
        "fetched": response.at,
        "html": page.is_html,
        "in_text": page.is_html and '<mark id="raw">' in _marked(source, raw),
        "source": [source[max(start - _AROUND, 0) : start], source[start:end], source[end : end + _AROUND]],
        "cut": start > _AROUND or len(source) - end > _AROUND,
    }


def inert(response: Response, raw: str) -> bytes:
    return (_FRAME + _marked(page_of(response).source, raw)).encode(errors="replace")


def _marked(source: str, raw: str) -> str:
    try:
        parsing.check(source)  # nh3's parser has no limits of its own
    except TooLarge as error:
        return f"<p>This page is not shown: {escape(str(error))}.</p>"
    parts, pattern = _MARKUP.split(_CLEANER.clean(source)), _pattern(escape(raw, quote=False))
    parts[::2] = [pattern.sub(r"<mark>\g<0></mark>", text) for text in parts[::2]]
    return "".join(parts).replace("<mark>", '<mark id="raw">', 1)


def _pattern(raw: str) -> re.Pattern[str]:
    """Return a pattern for a value's words, however they are spaced.

    It does not match from the middle of a word or a character reference.
    """
    words = r"(?:\s|&nbsp;)+".join(map(re.escape, raw.split()))
    return re.compile(rf"(?<![&a-zA-Z0-9]){words}" if words else r"(?!)")
