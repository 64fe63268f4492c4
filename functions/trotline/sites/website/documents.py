"""Linked files: a PDF is a page, and the other kinds are only stored, if they are wanted at all."""

import hashlib
import mimetypes
import re
from urllib.parse import unquote

from trotline import Gist, Odd, Page, Results, Spider
from trotline.authoring.media import is_pdf, media_type
from trotline.sites.website.record import PdfFile, WebPage

PDF = "application/pdf"
_FILE = re.compile(
    r"\.(?:docx?|xlsx?|pptx?|od[tsp]|rtf|epub|zip|gz|tgz|bz2|xz|7z|rar|exe|msi|dmg|iso|deb|rpm|apk|whl"
    r"|png|jpe?g|gif|webp|avif|tiff?|mp[34]|m4[av]|mov|avi|webm|ogg|wav)\Z",
    re.IGNORECASE,
)
# Wikis and code hosts have a web page about each file, under the file's name.
_ABOUT_A_FILE = re.compile(r"[:?]|%3A|/(?:blob|src|tree|wiki|blame|commits?|browse|view)/", re.IGNORECASE)


def is_document(page: Page) -> bool:
    """Whether a response is a file, and no web page."""
    return is_pdf(page.body) or (bool(page.body) and not page.is_html)


def avoided(spider: Spider, url: str) -> str | None:
    """Return the `avoid` of a request, if its URL is plainly that of a file which the spider does not keep."""
    if not _FILE.search(url[-6:]) or _ABOUT_A_FILE.search(url, url.index("/", 8)):
        return None
    return None if spider.keeps_file(mimetypes.guess_type(url)[0] or "") else "files"


def records_of(page: Page, key: str) -> Results:
    """Yield the `page` of a file that is a PDF. What cannot be read of it is flagged."""
    sha256 = hashlib.sha256(page.body).hexdigest()
    yield Gist(sha256)  # or a family of download links would seem to bring nothing
    if not (is_pdf(page.body) or media_type(page.headers.get("content-type", "")) == PDF):
        return
    from trotline.sites.website import pdf  # most crawls meet none

    reading, name = pdf.read(page.body), unquote(key.partition("?")[0].rpartition("/")[2])
    if reading.fault:
        page.oddities.append(reading.fault)
    yield WebPage(
        url=key,
        title=reading.title or name,
        content=Odd(name, reading.fault, reading.markdown) if reading.fault else reading.markdown,
        text=reading.text,
        links=[],
        file=PdfFile(sha256, PDF, len(page.body)),
    )
