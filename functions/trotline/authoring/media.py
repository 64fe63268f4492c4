"""What kind of thing a response is."""

import re
from functools import lru_cache

_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*"
    rb"<(?:!doctype html|html|head|body|title|meta|script|div|h1|p|a)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def is_html(content_type: str, start: bytes) -> bool:
    """Whether a response is HTML, from its type and the first bytes of its body."""
    media = media_type(content_type)
    if media in ("", "application/octet-stream"):
        return bool(_HTML_START.match(start))
    return media in ("text/html", "application/xhtml+xml")


def is_pdf(start: bytes) -> bool:
    """Whether a body is a PDF, from its first bytes. Servers send PDFs under many types, HTML among them."""
    return start[:1024].lstrip(b"\xef\xbb\xbf \t\r\n\0").startswith(b"%PDF-")


@lru_cache(maxsize=256)
def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()
