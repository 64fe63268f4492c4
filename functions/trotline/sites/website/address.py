"""The parts of a URL that say what kind of link it is."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from trotline.authoring.patterns import lazy

LONGEST = 2000
"""How much of a URL is looked at."""
_WORD = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_ID = lazy(r"\d+|[0-9a-f-]{12,}|(?!v?\d+\.[\d.]+$).+[_.]\d+")  # but no version, such as 3.1
_YEAR = lazy(r"(?:19|20)\d\d")
_SCRIPT = lazy(r"\.(?:php\d?|aspx?|ashx|jsp|cgi|pl|cfm|do|action)$", re.IGNORECASE)
_PAGE_IN_PATH = lazy(r"[/-]page[/_-]?(\d{1,9})(?:/|\.html?)?$")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ACTIONS = word_set("action act do op cmd task mode sa func a view operation command method aktion accion acao akce")
"""The parameters whose value says what is to be done with a page."""
_PAGE_NUMBERS = word_set("page paged pg pagenum pageno page_no pagenumber cpage seite pagina strona sayfa")
_IDS = word_set("""
    id p t f page title slug topic thread board forum article post product story node route option controller
    tid fid pid uid nid aid cid itemid page_id post_id article_id product_id products_id topic_id news_id
""")
_OFFSETS = word_set("start offset skip limitstart ofs")
_CURSORS = word_set("after before cursor pagefrom pageuntil page_token pagetoken continue")


class Parameter(NamedTuple):
    key: str
    """The name, in lower case."""
    value: str
    written: str
    """The parameter as the URL has it."""

    @property
    def turns_pages(self) -> bool:
        return self.key in _CURSORS or (self.key in _PAGE_NUMBERS | _OFFSETS and self.value.isdecimal())

    @property
    def is_id(self) -> bool:
        """Whether the parameter has a usual name for what says which page is meant."""
        return self.key in _IDS

    @property
    def is_page_number(self) -> bool:
        return self.key in _PAGE_NUMBERS and self.value.isdecimal()


class Address(NamedTuple):
    url: str
    base: str
    """The URL without its query."""
    segments: tuple[str, ...]
    """The segments of the path, without their escapes."""
    parameters: tuple[Parameter, ...]

    @property
    def is_script(self) -> bool:
        """Whether the path is one that many pages may share, so that only the query tells them apart."""
        return not self.segments or bool(_SCRIPT.search(self.segments[-1]))

    @property
    def position(self) -> tuple[str, ...]:
        """Where in a listing the page is. It is empty for what may be the first page."""
        in_path = _PAGE_IN_PATH.search(self.base)
        values = [each.value for each in self.parameters if each.turns_pages] + ([in_path[1]] if in_path else [])
        return tuple(value for value in values if value not in ("", "0", "1"))

    @property
    def page_number(self) -> int:
        """About which page of its listing this is, or 0 if it does not say."""
        for each in self.parameters:
            if each.turns_pages and each.key not in _CURSORS:
                return int(each.value[:9]) // (20 if each.key in _OFFSETS else 1)
        return int(in_path[1]) if (in_path := _PAGE_IN_PATH.search(self.base)) else 0

    @property
    def listing(self) -> str:
        """What the pages of one listing have in common."""
        return _PAGE_IN_PATH.sub("", self.base).removesuffix("/")

    @property
    def in_order(self) -> str | None:
        """The URL with its parameters sorted and the empty ones left out, if there are several."""
        given = sorted((each for each in self.parameters if not each.written.endswith("=")), key=lambda each: each.key)
        return f"{self.base}?{'&'.join(each.written for each in given)}" if len(self.parameters) > 1 else None

    def without(self, unwanted: list[Parameter]) -> "Address":
        kept = [each.written for each in self.parameters if each not in unwanted]
        separator = ";" if ";" in self.url and "&" not in self.url else "&"
        return address_of(f"{self.base}?{separator.join(kept)}" if kept else self.base)


@lru_cache(maxsize=8192)
def address_of(url: str) -> Address:
    """Take a URL apart. A route such as `#/books?id=7` counts as the rest of its path and as its query."""
    base, _, query = url.partition("?")
    segments = tuple(filter(None, unquote(base).replace("#!", "/").replace("#", "/").split("/")[3:]))
    pairs = ((written, *written.partition("=")) for written in re.split("[&;]", query) if written)
    parameters = (Parameter(unquote_plus(name).lower(), unquote_plus(value), it) for it, name, _, value in pairs)
    return Address(url, base, segments, tuple(parameters))


def words_of(text: str) -> list[str]:
    """Return the words of a name such as `addToCart` or `mark_read.php`, in lower case."""
    return [word.lower() for word in _WORD.findall(_SCRIPT.sub("", text))]


def is_beside_id(segments: tuple[str, ...], index: int) -> bool:
    """Whether a path's segment comes before or after a record's number, as in /posts/12/edit. A date is none."""
    near = (*segments[max(index - 1, 0) : index], *segments[index + 1 : index + 2])
    return any(map(_ID.fullmatch, near)) and not any(map(_YEAR.fullmatch, segments[max(index - 3, 0) : index + 2]))
