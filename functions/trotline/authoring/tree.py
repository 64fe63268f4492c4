"""A page's parsed tree, and the text that a browser shows of it."""

import re
from collections import defaultdict
from itertools import repeat

from ahocorasick_rs import BytesAhoCorasick
from selectolax.lexbor import LexborHTMLParser, LexborNode

from trotline.authoring import parsing

UNSEEN = frozenset(("script", "style", "template", "noscript", "noframes", "noembed", "iframe", "video", "audio"))
# Elements that a browser sets apart from their neighbours, whether or not the source has white space there.
BLOCKS = frozenset(
    (
        *("p", "div", "td", "li", "br", "dt", "dd", "th", "pre", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl"),
        *("table", "caption", "hr", "blockquote", "section", "article", "aside", "header", "footer", "nav", "main"),
        *("form", "fieldset", "legend", "figure", "figcaption", "address", "details", "summary", "center", "option"),
        *("button", "menu", "hgroup", "dialog", "textarea"),
    )
)
# A copy of a tree costs half as much as parsing it, so the edges of blocks are marked in the tree itself. The parser
# lets no NUL through, so the marks cannot be mistaken for the page's own text.
_EDGE = b"\0"
_ONE_EDGE = ("br", "hr", "td", "th")  # empty, or followed only by another cell or the table's end
_MARKED_ANEW = 50
PASSED_OVER = frozenset(("span", "code", "em", "strong", "b", "i"))
"""The tags that `by_tag` leaves out.

Most of a large page's elements have these, and they are seldom looked for by their tag alone.
"""
_PASSED_OVER_IDS = {LexborHTMLParser(f"<{tag}>").tags(tag)[0].tag_id for tag in PASSED_OVER}
_AS_SPACES = bytes.maketrans(b"\0\t\n\v\f\r\x1c\x1d\x1e\x1f", b" " * 10)
_SPACES = re.compile(b"   *")  # a search is quickest for an expression that starts with fixed text
_WIDE_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# A browser never meets these inside <noscript>, where they are common. Here one would swallow the rest of the page.
_SELF_CLOSED = re.compile(r"(<iframe\s[^<>]*)/>(?!\s*</iframe)")
_CLOSES_ITSELF = re.compile(_SELF_CLOSED.pattern.encode())
_IFRAME = BytesAhoCorasick([b"<iframe"])  # which looks ten times as fast as the expression, or as `in`

ByTag = dict[str, list[LexborNode]]


def mended(source: str) -> str:
    """Return HTML with an end tag for each <iframe> that closes itself."""
    html = source.encode(errors="ignore")
    if any(_CLOSES_ITSELF.match(html, start) for _, start, _ in _IFRAME.find_matches_as_indexes(html)):
        return _SELF_CLOSED.sub(r"\1></iframe>", source)
    return source


def parse(source: str) -> LexborNode:
    root = parsing.parse(source).root
    assert root is not None  # the parser makes an <html> element for any input
    return root


def by_tag(node: LexborNode) -> ByTag:
    """Index the elements inside a node by tag, except those `PASSED_OVER`.

    The walk costs what a selector for six tags does.
    """
    inside, groups = node.traverse(), defaultdict(list)
    next(inside)
    for element in inside:
        if (tag := element.tag_id) not in _PASSED_OVER_IDS:
            groups[tag].append(element)
    # SVG has tags such as linearGradient, and a selector ignores the case of ASCII letters, as bytes.lower does.
    return {(elements[0].tag or "").encode().lower().decode(): elements for elements in groups.values()}


def visible_text(node: LexborNode, inside: ByTag | None = None) -> str:
    child = node.first_child
    if child is None or (child.is_text_node and child.next is None):
        return _on_one_line(node.text())
    is_part, inside = inside is None, inside or by_tag(node)
    for tag in BLOCKS.intersection(inside):
        before = after = inside[tag]
        if is_part and len(before) > _MARKED_ANEW:  # or the text of each nested element would mark them all again
            before = [each for each in before if not _is_edge(each.prev)]
            after = [each for each in after if not _is_edge(each.next)]
        list(map(LexborNode.insert_before, before, repeat(_EDGE)))  # a fifth quicker than a loop
        if tag not in _ONE_EDGE:
            list(map(LexborNode.insert_after, after, repeat(_EDGE)))
    unseen = [(_take_out(element), element) for tag in UNSEEN.intersection(inside) for element in inside[tag]]
    text = node.text()
    for place, element in unseen:
        place.insert_after(element, move=True)
    return _on_one_line(text)


def inner_html(node: LexborNode) -> str:
    return (node.inner_html or "").replace("\0", "")


def remove(element: LexborNode) -> None:
    """Remove an element from its tree. If it is a block, the text on either side stays apart."""
    if element.tag in BLOCKS:
        element.insert_before(_EDGE)
    element.decompose()


def _is_edge(node: LexborNode | None) -> bool:
    return node is not None and node.text_content == "\0"


def _on_one_line(text: str) -> str:
    if len(text) < 1000:
        return " ".join(text.replace("\0", " ").split())
    # The same, without an object for each word.
    for space in () if text.isascii() else _WIDE_SPACES:
        text = text.replace(space, " ")
    return _SPACES.sub(b" ", text.encode().translate(_AS_SPACES)).strip().decode()


def _take_out(element: LexborNode) -> LexborNode:
    """Take an element out of its tree, and return the empty text node that keeps its place."""
    element.insert_before(b"")
    place = element.prev
    assert place is not None
    element.decompose(recursive=False)
    return place
