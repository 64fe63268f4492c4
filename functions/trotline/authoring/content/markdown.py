"""HTML as GitHub-flavoured Markdown. turbohtml writes it, from a tree that is first cut down to what Markdown can say."""

import re
from collections.abc import Callable

import turbohtml
from turbohtml import Element, Markdown, Text

from trotline.authoring import limits, tree
from trotline.authoring.content import code, tables

Locate = Callable[[str], str | None]
"""Turns a reference into the URL to write, or into None if it is to be no link."""

UNSEEN = ",".join([*sorted(tree.UNSEEN), "title,svg,canvas,select,datalist,textarea,rp,input:not(li input)"])
_OPTIONS = Markdown(
    inline=Markdown.Inline(sup="^"),  # or 10<sup>3</sup> would read as 103
    tables=Markdown.Tables(header="detect", cell_blocks="text"),
)
_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")  # a lazy image's `src` is a placeholder
_MAY_BE_EMPTY = "a,li,p,h1,h2,h3,h4,h5,h6,blockquote,dt,sup"
# turbohtml writes a tag where Markdown has no way to mark a run, as in <b>"a"</b>b. Escapes and code are passed over.
_TAG_OF_A_RUN = r"</?(?:strong|em|del|s|code)>"
_HAS_TAGS = re.compile(_TAG_OF_A_RUN)
_TAGS = re.compile(rf"(\\.|(`++)(?:[^`]++|(?!\2(?!`))`++)*+\2)|{_TAG_OF_A_RUN}", re.DOTALL)
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")


def parse(html: str) -> Element:
    """Return the body of a document. Only give it what `tree.parse` has taken, since this parser has no limits."""
    document = turbohtml.parse(html, positions=False, allow_declarative_shadow_roots=False)
    return document.find("body") or Element("body")


def render(root: Element, locate: Locate) -> str:
    """Return what is inside `root` as Markdown, with no raw HTML. The tree is used up."""
    _write_formulas(root)
    root.remove(UNSEEN)
    code.prepare(root)
    tables.prepare(root)
    _locate_images(root, locate)
    for element in reversed(root.select(_MAY_BE_EMPTY)):
        if not any(element.stripped_strings) and not element.select_one("img"):
            element.replace_with(Text(" " if element.text else ""))
    _locate_links(root, locate)
    root.strip_tags("sup:has(a)")  # the mark of a footnote
    for element in root.select("button,option,legend"):
        element.insert_after(Text(" "))
    for term in root.select("dt"):
        if not term.select_one("b,strong,code,p,div"):
            term.wrap_children(Element("strong"))
    markdown = root.to_markdown(_OPTIONS)
    limits.check_size(len(markdown), "Markdown")
    if _HAS_TAGS.search(markdown):
        markdown = _TAGS.sub(r"\1", markdown)
    return _CONTROLS.sub("", markdown)


def _write_formulas(root: Element) -> None:
    """Replace each formula that has a TeX form by that, as code."""
    for formula in root.select("math:not(math *)"):
        note = formula.select_one('annotation[encoding*="tex" i]')
        if tex := note.text if note else formula.attr("alttext"):
            formula.replace_with(Element("code", children=[Text(tex)]))
    root.remove("annotation,annotation-xml,.katex-html")


def _locate_images(root: Element, locate: Locate) -> None:
    for image in root.select("img"):
        alt = image.attr("alt") or ""
        source = next(filter(None, map(image.attr, _SOURCES)), "")
        is_pixel = image.attr("width") in ("0", "1") or image.attr("height") in ("0", "1")
        if image.has_class("emoji") or image.has_class("smilies") or image.has_class("smilie"):
            image.replace_with(Text(alt))
        elif source.strip() and not is_pixel and (url := locate(source)) and url.startswith("http"):
            image.replace_with(Element("img", {"src": url, "alt": alt}))
        else:
            image.decompose()


def _locate_links(root: Element, locate: Locate) -> None:
    for link in root.select("a"):
        reference = link.attr("href")
        url = locate(reference) if reference else None
        if url is None:
            link.tag = "span"
            continue
        link.attrs["href"] = url
        link.attrs.pop("title", None)
