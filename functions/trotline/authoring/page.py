"""A downloaded page, as a step sees it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import product
from typing import Any
from urllib.parse import quote

from selectolax.lexbor import LexborNode, SelectolaxError
from w3lib.encoding import html_to_unicode

from trotline.authoring import limits, sitemaps, tree
from trotline.authoring.errors import SpiderError, TooLarge
from trotline.authoring.headers import Headers
from trotline.authoring.urls import canonical_url, resolver

_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*"
    rb"<(?:!doctype html|html|head|body|title|meta|script|div|h1|p|a)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_BARE_FUNCTION = re.compile(r"""("[^"]*"|'[^']*')|(?<![^\s,>+~(]):(?=(?:is|where|not|has)\()""")
_TAGS = re.compile(r"[a-z][a-z0-9]*(?:, ?[a-z][a-z0-9]*)*")
_AROUND_JSON_LD = re.compile(r"(?:[\s;,\ufeff]|//|/\*|\*/|<!--|-->|<!\[CDATA\[|\]\]>)*+")
_TOO_DEEP = "the JSON is nested too deeply"


class Element:
    """One element of a page. Selectors are CSS, and look inside the element."""

    def __init__(self, node: LexborNode, page: "Page") -> None:
        self._node = node
        self._page = page

    def all(self, selector: str) -> list["Element"]:
        """Return every match, in document order."""
        return [Element(node, self._page) for node in self._select(selector)]

    def first(self, selector: str) -> "Element | None":
        """Return the first match, if there is one."""
        node = self._first(selector)
        return None if node is None else Element(node, self._page)

    def text(self, selector: str | None = None) -> str:
        """Return the visible text of the first match on one line, or "" if nothing matches."""
        node = self._first(selector)
        return "" if node is None else tree.visible_text(node)

    def texts(self, selector: str) -> list[str]:
        """Return the visible text of every match."""
        return [tree.visible_text(node) for node in self._select(selector)]

    def html(self, selector: str | None = None, *, absolute: bool = False) -> str:
        """Return the markup inside the first match, or "" if nothing matches.

        With `absolute`, its links and sources are whole URLs without session ids, so that it stands on its own.
        """
        node = self._first(selector)
        if node and absolute and node.css_first("[href], [src]"):
            node = node.clone()
            for element, name in product(node.css("[href], [src]"), ("href", "src")):
                reference, mark, fragment = (element.attrs.get(name) or "").partition("#")
                if reference.strip() and (url := self._page.resolve(self._page._as_sent(reference))):
                    element.attrs[name] = canonical_url(url) + mark + fragment
        return tree.inner_html(node) if node else ""

    def markdown(self, selector: str | None = None, *, rewrite_url: Callable[[str], str] | None = None) -> str:
        """Return the first match as Markdown, or "" if nothing matches.

        It has no raw HTML. Links and images are whole URLs without session ids, each passed through `rewrite_url`.
        """
        from trotline.authoring import content

        node = self._first(selector)
        return "" if node is None else content.markdown_of(node, self._page._locate, rewrite_url)

    def without(self, selector: str) -> "Element":
        """Return a copy of this element that lacks every match."""
        copy = Element(self._node.clone(), self._page)
        for node in reversed(copy._select(selector)):
            tree.remove(node)
        return copy

    @property
    def parent(self) -> "Element | None":
        node = self._node.parent
        return Element(node, self._page) if node is not None and node.is_element_node else None

    @property
    def next(self) -> "Element | None":
        """Return the element after this one, under the same parent."""
        node = self._node.next
        while node is not None and not node.is_element_node:
            node = node.next
        return None if node is None else Element(node, self._page)

    @property
    def tag(self) -> str:
        return self._node.tag or ""

    def attr(self, name: str, *, of: str | None = None) -> str | None:
        """Return an attribute of this element, or of the first match of `of` that has it."""
        if of is None:
            attributes = self._node.attrs
            return attributes.sget(name) if name in attributes else None
        for node in self._select(of):
            if name in node.attrs:
                return node.attrs[name] or ""
        return None

    def attrs(self, name: str, *, of: str) -> list[str]:
        """Return an attribute of every match that has it."""
        return [node.attrs[name] or "" for node in self._select(of) if name in node.attrs]

    def links(self, selector: str | None = None, *, attr: str = "href") -> list[str]:
        """Return the distinct web URLs that the matches point to, made absolute. By default, those of every link.

        A reference that is empty, or only a fragment, leads nowhere and is left out.
        """
        nodes = self._select(selector) if selector else self._anchors()
        references = dict.fromkeys([node.attrs.sget(attr).partition("#")[0] for node in nodes])
        if not references:
            return []
        resolve, as_sent = self._page.resolve, self._page._as_sent
        limits.check_links(len(references), self._page.base)
        urls = [resolve(each if each.isascii() else as_sent(each)) for each in references if each.strip()]
        return list(dict.fromkeys(filter(None, urls)))

    def __getitem__(self, name: str) -> str:
        value = self.attr(name)
        if value is None:
            raise KeyError(f"<{self._node.tag}> has no attribute {name}")
        return value

    def __repr__(self) -> str:
        return f"<Element {self._node.tag}>"

    def _anchors(self) -> Iterable[LexborNode]:
        return self._node.css("a,area")

    def _select(self, selector: str) -> list[LexborNode]:
        try:
            matches = self._node.css(_for_lexbor(selector))
        except SelectolaxError:
            raise _not_css(selector) from None
        # Lexbor matches the element itself too, and repeats a node for each part of a list that it matches.
        nodes, previous = [], None if self is self._page else self._node.mem_id
        for node in matches:
            if node.mem_id != previous:
                previous = node.mem_id
                nodes.append(node)
        return nodes

    def _first(self, selector: str | None) -> LexborNode | None:
        if selector is None:
            return self._node
        try:
            node = self._node.css_first(_for_lexbor(selector))
        except SelectolaxError:
            raise _not_css(selector) from None
        # The search for one ends there, which is quicker, unless what it finds is this element itself.
        if node is not None and node.mem_id == self._node.mem_id:
            return next(iter(self._select(selector)), None)
        return node


class Page(Element):
    """A downloaded response, as a step sees it. HTML is parsed when a selector first needs it."""

    def __init__(
        self,
        url: str,
        body: bytes,
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        fetched: datetime | None = None,
        stamp: str | None = None,
        account: str | None = None,
    ) -> None:
        self.url = url
        """The URL that the page came from, after any redirects."""
        self.body = body
        self.status = status
        self.headers: dict[str, str] = Headers(headers or {})
        """The response's headers. Their names are listed in lower case, and found in any."""
        self._fetched = fetched or datetime.now(UTC)
        self.stamp = stamp
        """The stamp of the page's request, to hand on to a thread's later pages."""
        self.account = account
        """The user name that the spider had logged in with when it asked for the page."""
        self.oddities: list[str] = []
        """Notes on what could not be read, though the rest of the page could. `trotline errors` lists them."""

    @cached_property
    def fetched(self) -> datetime:
        """When the site sent the page. A step that reads this runs again whenever the site sends the same page."""
        return self._fetched

    @property
    def _page(self) -> "Page":  # type: ignore[override]
        return self  # a property, since a cycle would keep each parsed tree alive until the collector runs

    @cached_property
    def _node(self) -> LexborNode:  # type: ignore[override]
        return tree.parse(self.source)

    @cached_property
    def _by_tag(self) -> tree.ByTag:
        """The page's elements by tag, indexed when its whole text or all its links are first asked for.

        From then on, a search by tag need not walk the tree, which saves about 4% of a crawl's CPU.
        """
        inside = tree.by_tag(self._node)
        return inside | {"html": [self._node, *inside.get("html", ())]}  # an <svg> may hold another

    def _anchors(self) -> Iterable[LexborNode]:
        return super()._anchors() if "area" in self._by_tag else self._by_tag.get("a", ())

    def _select(self, selector: str) -> list[LexborNode]:
        indexed = self._indexed(selector)
        return super()._select(selector) if indexed is None else indexed

    def _first(self, selector: str | None) -> LexborNode | None:
        indexed = self._indexed(selector)
        return super()._first(selector) if indexed is None else next(iter(indexed), None)

    def _indexed(self, selector: str | None) -> list[LexborNode] | None:
        """Return a selector's matches from the index by tag, or None if the index cannot tell."""
        if selector and "_by_tag" in vars(self) and (tags := _tags_in(selector)):
            found = [self._by_tag[tag] for tag in tags if tag in self._by_tag]
            if len(found) < 2:  # several would have to be put in the document's order
                return found[0] if found else []
        return None

    def __repr__(self) -> str:
        return f"<Page {self.url}>"

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        return html_to_unicode(self.headers.get("content-type"), self.body, url=self.url)

    @property
    def source(self) -> str:
        """The body as text, decoded as a browser would."""
        return self._decoded[1]

    def _as_sent(self, reference: str) -> str:
        """Return a reference with its query escaped in the page's own encoding.

        A browser sends it so, and that is what an older site expects.
        """
        if reference.isascii() or (encoding := self._decoded[0]).startswith("utf"):
            return reference
        path, mark, query = reference.partition("?")
        return path + mark + "".join(c if c.isascii() else quote(c, "", encoding, "xmlcharrefreplace") for c in query)

    @cached_property
    def base(self) -> str:
        """The URL that relative links start from."""
        declared = self.attr("href", of="base") if self.is_html else None
        base = resolver(self.url)(declared or "") or self.url
        if declared and len(base) > limits.LONGEST_URL:
            raise TooLarge(f"its <base> is longer than {limits.LONGEST_URL:,} characters")
        return base

    @property
    def is_html(self) -> bool:
        """Whether the server calls this HTML or, where it does not say, the body starts like HTML."""
        return is_html(self.headers.get("content-type", ""), self.body)

    def text(self, selector: str | None = None) -> str:
        """Return the visible text of the first match or of the whole body on one line, or "" if nothing matches."""
        if selector:
            return super().text(selector)
        return next((tree.visible_text(body, self._by_tag) for body in self._by_tag.get("body", ())), "")

    def main_content(self, *, rewrite_url: Callable[[str], str] | None = None) -> str:
        """Return the page's own matter as `markdown` would, without menus, sidebars and banners. This is a guess."""
        from trotline.authoring import content

        _ = self._node  # this parser keeps to the limits, so it goes first
        return content.main_content_of(self.source, self._locate, rewrite_url)

    def _locate(self, reference: str) -> str | None:
        return self.resolve(self._as_sent(reference))

    @cached_property
    def resolve(self) -> Callable[[str], str | None]:
        """`page.resolve(reference)` is the web URL that a reference on this page names, if it names one."""
        return resolver(self.base)

    def json(self) -> Any:
        """Return the body, parsed as JSON."""
        limits.check_json(self.body)
        # Left to the rules for HTML, a <meta charset> inside one of its strings would choose the encoding.
        text = self.source if "charset" in self.headers.get("content-type", "").lower() else self.body
        try:
            return json.loads(text, strict=False)
        except RecursionError:
            raise TooLarge(_TOO_DEEP) from None

    def json_ld(self, type: str | None = None) -> list[dict[str, Any]]:
        """Return the page's JSON-LD objects, with lists and `@graph` opened up; optionally those of one `@type`."""
        objects: list[dict[str, Any]] = []
        for script in self._select('script[type*="application/ld+json" i]'):
            block, end = script.text(), 0
            limits.check_json(block.encode())
            try:
                while (around := _AROUND_JSON_LD.match(block, end)) and around.end() < len(block):
                    data, end = json.JSONDecoder(strict=False).raw_decode(block, around.end())
                    objects += _open_up(data)
            except ValueError as error:
                self.oddities.append(f"a JSON-LD block is not JSON ({error})")
            except RecursionError:
                self.oddities.append(f"in a JSON-LD block, {_TOO_DEEP}")
        return [found for found in objects if type is None or type in _types(found)]

    def sitemap(self) -> Iterator[sitemaps.Listed]:
        """Yield the entries of a sitemap, sitemap index or feed, each with its `url`, `modified` and `is_sitemap`.

        An HTML page has none, since many sites answer every unknown URL with one.
        """
        return sitemaps.read(self.url, self.body)


def is_html(content_type: str, start: bytes) -> bool:
    """Whether a response is HTML, from its type and the first bytes of its body."""
    media = media_type(content_type)
    if media in ("", "application/octet-stream"):
        return bool(_HTML_START.match(start))
    return media in ("text/html", "application/xhtml+xml")


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def _not_css(selector: str) -> SpiderError:
    return SpiderError(f"{selector!r} is not a CSS selector")


@lru_cache(maxsize=1024)
def _for_lexbor(selector: str) -> str:
    """Return a selector with `*` before each bare function.

    Lexbor silently misses matches of `:is(...) a`, and finds those of `*:is(...) a`.
    """
    return _BARE_FUNCTION.sub(lambda found: found[1] or "*:", selector)


@lru_cache(maxsize=1024)
def _tags_in(selector: str) -> frozenset[str]:
    """Return a selector's tags if it is only a list of tags that `tree.by_tag` keeps, or else an empty set."""
    tags = frozenset(selector.replace(" ", "").split(","))
    return tags if _TAGS.fullmatch(selector) and tags.isdisjoint(tree.PASSED_OVER) else frozenset()


def _open_up(data: object) -> Iterator[dict[str, Any]]:
    if isinstance(data, list):
        for item in data:
            yield from _open_up(item)
    elif isinstance(data, dict):
        if "@graph" not in data or "@type" in data:
            yield data
        yield from _open_up(data.get("@graph"))


def _types(found: dict[str, Any]) -> list[str]:
    declared = found.get("@type")
    names = declared if isinstance(declared, list) else [declared]
    return [re.split("[/:#]", name)[-1] for name in names if isinstance(name, str)]
