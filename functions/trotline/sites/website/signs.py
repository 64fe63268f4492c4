"""What a page says about itself: to robots, of its own URL, and of whether it exists."""

import re
from functools import cached_property

from trotline import Page, canonical_url
from trotline.authoring.patterns import lazy

_REFRESH = lazy(r"""\s*([\d.]+)\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_AGENT_PREFIX = lazy(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")
# The lookbehind keeps `max-image-preview: none` from reading as `none`.
_DIRECTIVE = lazy(r"(?<![:\w-])(?<!: )(?:noindex|nofollow|none)\b")
_CANONICAL_HEADER = lazy(r"""<([^<>]*)>[^,<]*rel=["']?canonical""", re.IGNORECASE)
_GENERATORS = lazy(
    r"mkdocs|docusaurus|docutils|sphinx|hugo|jekyll|vitepress|vuepress|eleventy|doxygen|javadoc|rustdoc|docbook"
    r"|antora|asciidoctor|pelican|hexo|docfx|quarto|starlight|exdoc"
)
_TITLE_PARTS = lazy(r" [-|•·:\u2013\u2014»]+ | \[")
_NOT_FOUND = lazy(
    r"(?:(?:oops|sorry|error|404)\W+)*(?:(?:this |that |the )?(?:page|topic|article|post|product) )?"
    r"(?:(?:was )?not found|(?:does not|doesn.t) exist(?: yet)?|no longer exists|(?:can.?n?o?t|could not) be found)"
    r"(?:\W+404)?\W*|(?:error )?404(?: error)?|(?:seite )?nicht gefunden|page (?:introuvable|non trouvée)"
    r"|página n(?:o|ão) encontrada|pagina (?:non trovata|niet gevonden)"
    r"|страница не найдена|ページが見つかりません|页面不存在",
    re.IGNORECASE,
)
_MARKED_NOT_FOUND = "body:is(.error404, .notFound, .page-not-found), .dokuwiki.notFound, .noarticletext"
_SHORT = 60  # words


class Signs:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._metas: dict[str, list[str]] = {}
        for each in page.all("meta"):
            if name := each.attr("name") or each.attr("http-equiv"):
                self._metas.setdefault(name.lower(), []).append(each.attr("content") or "")
        to_all, to_us = self._directives()
        self.noindex = not {"noindex", "none"}.isdisjoint(to_all | to_us)
        self.is_unlisted = "none" in to_all or {"noindex", "nofollow"} <= to_all
        """Whether the page asks search engines for both noindex and nofollow."""
        self.nofollow = not {"nofollow", "none"}.isdisjoint(to_us) or ("nofollow" in to_all and not self.is_unlisted)

    @property
    def is_generated(self) -> bool:
        """Whether the page names a generator that makes only files, so that every path of its site is a page."""
        return bool(_GENERATORS.search(self._made_by)) and not self._page.account

    @property
    def _made_by(self) -> str:
        return " ".join(self._metas.get("generator", ())).lower()

    @property
    def is_static(self) -> bool:
        """Whether the page is a file, and so has no links that act on a visitor's behalf."""
        headers = self._page.headers
        caching = headers.get("cache-control", "")
        # The hosts that are made for static sites send no date.
        is_shared = "etag" in headers and "public" in caching
        is_file = (is_shared or "last-modified" in headers) and not self._page.account and "private" not in caching
        return is_file or bool(_GENERATORS.search(self._made_by)) or self._made_by.startswith(("gatsby", "astro"))

    @cached_property
    def refreshes(self) -> dict[str, bool]:
        """The URLs that the page moves on to by itself, and whether it does so at once."""
        said = map(_REFRESH.match, [*self._metas.get("refresh", ()), self._page.headers.get("refresh", "")])
        return {
            url: not it[1].strip("0.") for it in said if it and it[2].strip() and (url := self._page.resolve(it[2]))
        }

    @cached_property
    def canonical(self) -> str | None:
        """The one URL that the page names as its canonical one."""
        named = {
            each.attr("href") for each in self._page.all("link") if (each.attr("rel") or "").lower() == "canonical"
        }
        named.update(_CANONICAL_HEADER.findall(self._page.headers.get("link", "")))
        urls = {self._page.resolve(each) for each in named if each and each.strip()}
        return canonical_url(url) if len(urls) == 1 and (url := urls.pop()) else None

    def says_it_is_missing(self) -> bool:
        """Whether the page stands in for one that does not exist. An article about "404 Not Found" does not."""
        if self.noindex and self._page.first(_MARKED_NOT_FOUND):
            return True
        if not any(map(_NOT_FOUND.fullmatch, (*self.titles, *self.headings))):
            return False
        is_named_so = re.search("404|not.?found", self._page.url.split("/", 3)[3], re.IGNORECASE)
        return not is_named_so and (self.noindex or len(self._page.main_content().split()) < _SHORT)

    @cached_property
    def titles(self) -> list[str]:
        """The parts of the page's title, such as its own name and the site's."""
        return [each.strip() for each in _TITLE_PARTS.split(self._page.text("title")[:300])]

    @cached_property
    def headings(self) -> list[str]:
        return [each.text()[:200] for each in self._page.all("h1")[:2]]

    def _directives(self) -> tuple[set[str], set[str]]:
        """Return what the page asks of robots in general and of Trotline, in its markup and in its headers."""
        if not ("robots" in self._metas or "trotline" in self._metas or "x-robots-tag" in self._page.headers):
            return set(), set()
        said = {name: list(self._metas.get(name, ())) for name in ("robots", "trotline")}
        agent = "robots"
        for part in self._page.headers.get("x-robots-tag", "").lower().split(","):
            if addressed := _AGENT_PREFIX.fullmatch(part):
                agent, part = addressed.groups()
            said.get(agent, []).append(part)
        to_all, to_us = (set(_DIRECTIVE.findall(",".join(each).lower())) for each in said.values())
        return to_all, to_us
