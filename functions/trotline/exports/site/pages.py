"""Writes the export's pages from the Jinja templates in `templates`, which escape every value that they are given."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from trotline.engine.query.records import Record
from trotline.engine.util.text import counted, size_text
from trotline.exports.site.files import Files
from trotline.exports.site.folder import Output
from trotline.exports.site.forum import Forum
from trotline.exports.site.links import has_members, has_page, path_of, post_path, user_path, whole_url
from trotline.exports.site.markup import PostHtml, body_of
from trotline.exports.site.spool import moment

Crumbs = Sequence[tuple[str, str]]
"""The paths and names of the pages above a page."""


@dataclass(frozen=True)
class Pager:
    """One page's position among the pages of a long list."""

    stem: str
    page: int
    last: int
    total: int
    """The number of records on all the pages."""

    def path(self, page: int | None = None) -> str:
        return path_of(self.stem, page or self.page)

    def near(self) -> list[int]:
        """The pages that this one links to. The long strides put any page of a thousand within a few clicks."""
        near = {1, self.last, *(self.page + step for step in (-100, -10, -2, -1, 0, 1, 2, 10, 100))}
        return sorted(page for page in near if 1 <= page <= self.last)


def paged(stem: str, records: Iterable[Record], total: int, size: int) -> Iterator[tuple[Pager, list[Record]]]:
    """Cut a list of records into pages. There is a first page even with no records."""
    waiting, last = iter(records), max(-(-total // size), 1)
    for page in range(1, last + 1):
        yield Pager(stem, page, last, total), list(islice(waiting, size))


@dataclass(frozen=True)
class Pages:
    """Writes the pages of one depth."""

    forum: Forum
    files: Files
    out: Output
    root: str
    """The way from these pages to the top of the export."""

    @property
    def name(self) -> str:
        return str(self.forum.site.get("name") or "Forum archive")

    def name_of(self, user_id: int | None, name: str | None = None) -> str:
        user = self.forum.user(user_id)
        return name or (user["name"] if user else "Unknown")

    def write(self, template: str, where: str | Pager, title: str, crumbs: Crumbs = (), **values: object) -> None:
        """Render a template to a path, or to one page of a list."""
        path, pager = (where, None) if isinstance(where, str) else (where.path(), where)
        shared = {"pages": self, "forum": self.forum, "files": self.files, "root": self.root}
        html = _TEMPLATES.get_template(template).render(shared | values, title=title, crumbs=crumbs, pager=pager)
        self.out.write(path, html)


class _Unindented(Extension):
    """Drops a template's own line breaks and indentation, which a browser would show between inline elements."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            yield token._replace(value=re.sub(r"\n\s*", "", token.value)) if token.type == "data" else token


def _monogram(name: str) -> tuple[str, int]:
    """Return the letter and the hue that stand in for a missing avatar."""
    return next(filter(str.isalnum, name), "?").upper(), zlib.crc32(name.encode()) % 360


_TEMPLATES = Environment(
    loader=PackageLoader("trotline.exports.site"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: "" if value is None else value,
    extensions=[_Unindented],
    auto_reload=False,
)
_TEMPLATES.filters.update(
    amount=counted, moment=moment, monogram=_monogram, size_text=size_text, thousands="{:,}".format
)
_TEMPLATES.globals.update(
    {each.__name__: each for each in (PostHtml, body_of, has_members, has_page, post_path, user_path, whole_url)}
)
