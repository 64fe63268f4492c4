"""What a page states about itself: its description, language and dates. Nothing is guessed from its text or URL."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from trotline import Page

_DESCRIPTION = ("description", "og:description", "twitter:description", "dc.description", "dcterms.description")
_LANGUAGE = ("content-language", "dc.language", "dcterms.language", "language", "og:locale")
_PUBLISHED = (
    *("article:published_time", "og:published_time", "datepublished", "dcterms.issued", "dc.date.issued"),
    *("dcterms.created", "dc.date.created", "citation_publication_date", "dc.date", "pubdate", "date"),
)
_MODIFIED = (
    *("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified", "dc.date.modified"),
    "last-modified",
)
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{2,8}){0,4})", re.IGNORECASE)
_ISO = re.compile(
    r"(?:1[6-9]|2\d)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+]\d\d:?\d\d)?)?", re.ASCII
)
_PAGE_TYPES = re.compile(r"Article|Posting|Page|Report|Recipe|HowTo")


def metadata_of(page: Page) -> dict[str, Any]:
    """Return a page's `description`, `language`, `published` and `modified`, each None unless it is clearly stated."""
    metas: dict[str, str] = {}
    for meta in page.all("meta"):
        name = meta.attr("property") or meta.attr("name") or meta.attr("itemprop") or meta.attr("http-equiv")
        if name and (value := " ".join((meta.attr("content") or "").split())):
            metas.setdefault(name.lower(), value)
    languages = [page.attr("lang"), page.attr("xml:lang"), *map(metas.get, _LANGUAGE)]
    objects = _page_objects(page)

    def moment(names: tuple[str, ...], key: str, classes: str) -> datetime | None:
        def stated() -> Iterator[object]:
            yield from (each.get(key) for each in objects)
            yield from map(metas.get, names)
            if page.first("time"):
                # Several are the dates of a listing's items, and none of them is the page's.
                times = set(page.attrs("datetime", of=f"time:is([itemprop~={key}],{classes})"))
                yield from times if len(times) == 1 else ()

        return next(filter(None, map(_moment, stated())), None)

    return {
        "description": next(filter(None, map(metas.get, _DESCRIPTION)), None),
        "language": next(filter(None, map(_language, [*languages, page.headers.get("content-language")])), None),
        "published": moment(_PUBLISHED, "datePublished", "[pubdate],.published,.dt-published"),
        "modified": moment(_MODIFIED, "dateModified", ".updated,.dt-updated"),
    }


def _page_objects(page: Page) -> list[dict[str, Any]]:
    """Return the JSON-LD objects that describe the page, and not a video or a review on it."""
    if "ld+json" not in page.source:
        return []
    noted = len(page.oddities)
    objects = page.json_ld()
    del page.oddities[noted:]  # broken JSON-LD is common, and costs this spider no more than a date
    return [each for each in objects if _PAGE_TYPES.search(str(each.get("@type")))]


def _language(stated: str | None) -> str | None:
    """Return a language tag in its usual spelling, as in `pt-BR`."""
    found = _LANGUAGE_TAG.fullmatch((stated or "").strip())
    if not found:
        return None
    rest = found[2].replace("_", "-").split("-")[1:]
    return "-".join([found[1].lower(), *({2: str.upper, 4: str.title}.get(len(it), str.lower)(it) for it in rest)])


def _moment(stated: object) -> datetime | None:
    """Return an ISO date or time, in UTC if it names no zone."""
    text = str(stated).strip().replace("/", "-").replace(" UTC", "Z")
    try:
        moment = datetime.fromisoformat(text) if _ISO.fullmatch(text) else None
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment
