"""A downloaded page, as a step sees it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from selectolax.lexbor import LexborNode
from w3lib.encoding import html_to_unicode

from trotline.authoring import limits, selectors, sitemaps, structured, tree, xhtml, xml
from trotline.authoring.errors import SpiderError, TooLarge
from trotline.authoring.headers import Headers, links_in
from trotline.authoring.json_paths import Json, Schema
from trotline.authoring.trial import Trial
from trotline.authoring.urls import canonical_url, resolver

if TYPE_CHECKING:
    from trotline.authoring.follow import Request
    from trotline.authoring.xpath import Twins

_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*"
    rb"<(?:!doctype html|html|head|body|title|meta|script|div|h1|p|a)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_TAGS = re.compile(r"[a-z][a-z0-9]*(?:, ?[a-z][a-z0-9]*)*")
_OUR_WORDS = {
    "css": "all(selector), first(selector), text(selector) or texts(selector)",
    "get": "text() or html()",
    "attrib": 'element["name"] or attr("name")',
    "urljoin": "page.resolve(reference)",
    "follow": "yield follow(url, self.step)",
    "follow_all": "yield follow(urls, self.step)",
    "meta": "follow(url, self.step, name=value), and a parameter of that name",
}


class Element:
    """One element of a page. Selectors are CSS, which looks inside the element, or XPath that starts with / or ./."""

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

    def text(self, selector: str | None = None, *, without: str | None = None) -> str:
        """Return the visible text of the first match on one line, or "" if nothing matches.

        The parts of it that match `without` are left out.
        """
        if without:
            found = self.first(selector) if selector else self
            return found.without(without).text() if found else ""
        if selector and not selectors.is_plain(selector):
            return next(self._texts(selector), "")
        node = self._first(selector)
        return "" if node is None else self._page._text_of(node)

    def texts(self, selector: str, *, without: str | None = None) -> list[str]:
        """Return the visible text of every match."""
        if without:
            return [each.text(without=without) for each in self.all(selector)]
        if not selectors.is_plain(selector):
            return list(self._texts(selector))
        return list(map(self._page._text_of, self._select(selector)))

    def xpath(self, expression: str) -> list[Any]:
        """Return the elements or the strings that an XPath 1.0 expression gives. A number or a truth is one string."""
        found = self._page._twins.evaluate(self._node, expression)
        return [each if isinstance(each, str) else Element(each, self._page) for each in found]

    def table(
        self, selector: str | None = None, read: Callable[["Element"], Any] | None = None
    ) -> list[dict[str, Any]]:
        """Return the rows of the first match, or of the first table in it, as dicts by header, with spans resolved.

        Each value is a cell's text, or what `read` makes of the cell.
        """
        from trotline.authoring import tables

        table = self._first_of_tag(selector, "table")
        return (
            tables.records(table._node, lambda cell: (read or Element.text)(Element(cell, self._page))) if table else []
        )

    def form(self, selector: str | None = None, values: Mapping[str, object] | None = None) -> "Request":
        """Return the request that submits the first matching form, with hidden fields and its first button.

        `values` replace the form's own. None leaves a field out, and a button's name presses that one.
        """
        from trotline.authoring import forms

        form = self._first_of_tag(selector, "form")
        if form is None:
            raise SpiderError(f"there is no form{f' at {selector!r}' if selector else ''} on {self._page.url}")
        return forms.request_for(form, values or {}, self._page._decoded[0])

    def html(self, selector: str | None = None, *, absolute: bool = False) -> str:
        """Return the markup inside the first match, or "" if nothing matches.

        With `absolute`, its links and sources are whole URLs without session ids, so that it stands on its own.
        """
        node = self._first(selector)
        if node and self._page.is_xml:
            inner = xml.inner_markup(node)
            return self._page._holding(inner).html("body", absolute=True) if absolute else inner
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

        if self._page.is_xml:
            return self._page._holding(self.html(selector)).markdown("body", rewrite_url=rewrite_url)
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
        return xml.tag(self._node) if self._page.is_xml else self._node.tag or ""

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
        if self._page.is_xml or (selector and not selectors.is_plain(selector)):
            references = dict.fromkeys(
                self._reference(it, attr).partition("#")[0] for it in self._find(selector or "link")
            )
        else:
            nodes = self._select(selector) if selector else self._anchors()
            references = dict.fromkeys([node.attrs.sget(attr).partition("#")[0] for node in nodes])
        if not references:
            return []
        resolve, as_sent = self._page.resolve, self._page._as_sent
        limits.check_links(len(references), self._page.base)
        urls = [resolve(each if each.isascii() else as_sent(each)) for each in references if each.strip()]
        return list(dict.fromkeys(filter(None, urls)))

    def link(self, selector: str | None = None, *, attr: str = "href") -> str | None:
        """Return the first of `links`, or None. Without a selector, this element's own comes first."""
        if selector is None and (reference := (self.attr(attr) or "").partition("#")[0]).strip():
            return self._page._locate(reference)
        return next(iter(self.links(selector, attr=attr)), None)

    def __getitem__(self, name: str) -> str:
        value = self.attr(name)
        if value is None:
            raise KeyError(f"<{self._node.tag}> has no attribute {name}")
        return value

    def __repr__(self) -> str:
        return f"<Element {self._node.tag}>"

    def _anchors(self) -> Iterable[LexborNode]:
        return self._node.css("a,area")

    def _find(self, selector: str) -> Sequence[LexborNode | str]:
        if selectors.is_xpath(selector):
            return self._page._twins.evaluate(self._node, selector)
        return selectors.find(self._node, self._page._css(selector), with_self=self is self._page)

    def _texts(self, selector: str) -> Iterator[str]:
        for found in self._find(selector):
            if not isinstance(found, str):
                yield self._page._text_of(found)
            elif words := found.split():
                yield " ".join(words)

    def _reference(self, found: LexborNode | str, attr: str) -> str:
        """Return what a match points to. In XML that may be its text, as of a feed's <link>."""
        if isinstance(found, str):
            return found
        return found.attrs.sget(attr) or (xml.text(found) if self._page.is_xml else "")

    def _first_of_tag(self, selector: str | None, tag: str) -> "Element | None":
        found = self.first(selector) if selector else self
        return found if found is None or found.tag == tag else found.first(tag)

    def _select(self, selector: str) -> list[LexborNode]:
        if selectors.is_plain(selector):
            return selectors.select(self._node, self._page._css(selector), with_self=self is self._page)
        found = self._find(selector)
        nodes = [each for each in found if not isinstance(each, str)]
        if len(nodes) < len(found):
            raise SpiderError(f"{selector!r} gives text, and not elements: use it with text(), texts() or links()")
        return nodes

    def _first(self, selector: str | None) -> LexborNode | None:
        if selector is None:
            return self._node
        if not selectors.is_plain(selector):
            return next(iter(self._select(selector)), None)
        node = selectors.first(self._node, self._page._css(selector))
        # The search for one ends there, which is quicker, unless what it finds is this element itself.
        if node is not None and node.mem_id == self._node.mem_id:
            return next(iter(self._select(selector)), None)
        return node


def _refusal(name: str) -> property:
    def refuse(_: Element) -> None:
        raise AttributeError(f"`{name}` is Scrapy's. Here, write {_OUR_WORDS[name]}")

    return property(refuse)


for _name in _OUR_WORDS:  # and not by __getattr__, which would slow every other attribute
    setattr(Element, _name, _refusal(_name))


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
        self.trial: Trial | None = None
        """What the page's request was put on trial with, unless a link that is not on trial leads to it too."""
        self.damage: str | None = None
        """Why only part of the page could be read. It then counts as unparsed, but what its step yields is kept."""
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
        return tree.parse(self._markup) if self._xml_root is None else xml.parse(self.source, self._xml_root)

    @cached_property
    def _xml_root(self) -> int | None:
        return xml.root_at(media_type(self.headers.get("content-type", "")), self.source)

    @cached_property
    def is_xml(self) -> bool:
        """Whether the body is parsed as XML: the server calls it so, or it starts as XML, a feed or a sitemap does."""
        return self._xml_root is not None

    @cached_property
    def _text_of(self) -> Callable[[LexborNode], str]:
        return xml.text if self.is_xml else tree.visible_text

    @cached_property
    def _css(self) -> Callable[[str], str]:
        """A function that returns a selector as it must be written for this page."""
        return cache(partial(selectors.with_prefixes, source=self.source)) if self.is_xml else str

    @cached_property
    def _twins(self) -> "Twins":
        from trotline.authoring.xpath import Twins

        return Twins(self._node, None if self.is_xml else self._markup)

    def _holding(self, html: str) -> "Page":
        """Return a page for some HTML that this one carries."""
        return Page(self.url, f"<body>{html}".encode(), headers={"content-type": "text/html; charset=utf-8"})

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

    @cached_property
    def _markup(self) -> str:
        """The source, as HTML that means the same."""
        is_xhtml = media_type(self.headers.get("content-type", "")) == "application/xhtml+xml"
        return tree.mended(xhtml.as_html(self.source) if is_xhtml else self.source)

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
        """Whether the server calls this HTML or, where it does not say, the body starts like HTML. A feed never is."""
        return is_html(self.headers.get("content-type", ""), self.body) and not self.is_xml

    def text(self, selector: str | None = None, *, without: str | None = None) -> str:
        """Return the visible text of the first match or of the whole body on one line, or "" if nothing matches."""
        if without:
            return super().text(selector or (None if self.is_xml else "body"), without=without)
        if selector or self.is_xml:
            return super().text(selector)
        return next((tree.visible_text(body, self._by_tag) for body in self._by_tag.get("body", ())), "")

    def main_content(self, *, rewrite_url: Callable[[str], str] | None = None) -> str:
        """Return the page's own matter as `markdown` would, without menus, sidebars and banners. This is a guess."""
        from trotline.authoring import content

        _ = self._node  # this parser keeps to the limits, so it goes first
        return content.main_content_of(self._markup, self._locate, rewrite_url)

    def _locate(self, reference: str) -> str | None:
        return self.resolve(self._as_sent(reference))

    @cached_property
    def resolve(self) -> Callable[[str], str | None]:
        """`page.resolve(reference)` is the web URL that a reference on this page names, if it names one."""
        return resolver(self.base)

    def header_links(self, rel: str) -> list[str]:
        """Return the web URLs that the Link header gives with a relation, such as "next"."""
        return list(dict.fromkeys(filter(None, map(resolver(self.url), links_in(self.headers.get("link", ""), rel)))))

    def with_query(self, name: str, value: object) -> str:
        """Return the page's URL with one query parameter set."""
        from w3lib.url import add_or_replace_parameter

        return add_or_replace_parameter(self.url, name, str(value))

    def json(self) -> Any:
        """Return the body, parsed as JSON."""
        limits.check_json(self.body)
        # Left to the rules for HTML, a <meta charset> inside one of its strings would choose the encoding.
        text = self.source if "charset" in self.headers.get("content-type", "").lower() else self.body
        try:
            return json.loads(text, strict=False)
        except RecursionError:
            raise TooLarge(structured.TOO_DEEP) from None

    def json_ld(self, type: str | None = None) -> list[dict[str, Any]]:
        """Return the page's JSON-LD objects, with lists and `@graph` opened up; optionally those of one `@type`."""
        blocks = (script.text() for script in self._select('script[type*="application/ld+json" i]'))
        return structured.of_type(structured.json_ld(blocks, self.oddities), type)

    def microdata(self, type: str | None = None) -> list[dict[str, Any]]:
        """Return the page's outermost microdata items in the form of `json_ld`; optionally those of one type."""
        items = self._twins.document.microdata(self.base) if self.first("[itemscope]") else []
        return structured.of_type(map(structured.microdata, items), type)

    def schema(self, type: str) -> Json:
        """Return the first JSON-LD object of a schema.org type, to be read by paths. It is false if there is none."""
        return Schema.among(self.json_ld(), type)

    def open_graph(self) -> dict[str, str]:
        """Return the first value of each property, such as `og:title` or `product:price:amount`."""
        found: dict[str, str] = {}
        for meta in self.all('meta[content]:is([property*=":"], [name^="og:"])'):
            found.setdefault((meta.attr("property") or meta["name"]).strip(), meta["content"].strip())
        return found

    def script_json(self, name: str) -> Any:
        """Return the JSON of the script with this id, or that a script gives to this variable; or else None."""
        scripts = self._select("script")
        if own := next((each for each in scripts if each.attrs.sget("id") == name), None):
            limits.check_json(own.text().encode())
            with suppress(ValueError):
                return structured.first_value(own.text())
        return structured.assigned(name, (each.text() for each in scripts))

    def csv(self, delimiter: str | None = None) -> Iterator[dict[str, str | None]]:
        """Yield the rows of a CSV file as dicts by its header. The delimiter may be a comma, a semicolon or a tab."""
        from trotline.authoring import tables

        return tables.csv_records(self.source, delimiter)

    def sitemap(self) -> Iterator[sitemaps.Listed]:
        """Yield the entries of a sitemap, sitemap index or feed, each with its `url`, `modified` and `is_sitemap`.

        An HTML page has none, since many sites answer every unknown URL with one. A damaged one is read as far as it
        goes, and sets `damage`.
        """
        try:
            yield from sitemaps.read(self.url, self.body)
        except sitemaps.Damaged as error:
            self.damage = f"the sitemap was read only as far as its damage ({error})"


def is_html(content_type: str, start: bytes) -> bool:
    """Whether a response is HTML, from its type and the first bytes of its body."""
    media = media_type(content_type)
    if media in ("", "application/octet-stream"):
        return bool(_HTML_START.match(start))
    return media in ("text/html", "application/xhtml+xml")


def is_pdf(start: bytes) -> bool:
    """Whether a body is a PDF, from its first bytes. Servers send PDFs under many types, HTML among them."""
    return start[:1024].lstrip(b"\xef\xbb\xbf \t\r\n\0").startswith(b"%PDF-")


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


@lru_cache(maxsize=1024)
def _tags_in(selector: str) -> frozenset[str]:
    """Return a selector's tags if it is only a list of tags that `tree.by_tag` keeps, or else an empty set."""
    tags = frozenset(selector.replace(" ", "").split(","))
    return tags if _TAGS.fullmatch(selector) and tags.isdisjoint(tree.PASSED_OVER) else frozenset()
