"""XML in the same kind of tree as HTML, so that the same selectors work on it. Namespaces are only prefixes here."""

import re
from contextlib import suppress
from html import escape
from xml.parsers import expat

from selectolax.lexbor import LexborHTMLParser, LexborNode

from trotline.authoring import limits, sitemaps
from trotline.authoring.errors import SpiderError, TooLarge

_ROOT = re.compile(
    r"(?:\s|\ufeff|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^\[>]|\[.*?\]\s*(?=>))*+>)*+<(?=([\w:.-]+))", re.DOTALL
)
# PHP prints its warnings ahead of the document, so a feed may start some way in.
_AFTER_WARNINGS = re.compile(r"\s*(?:<br ?/?>\s*)?(?:<b>)?(?:Warning|Notice|Deprecated|Strict Standards)\b")
_ALWAYS_XML = ("rss", "feed", "rdf:RDF", "urlset", "sitemapindex")  # which servers often call text/html
_SPELLING = "\t"
"""The attribute that holds an element's name and its attributes' names as written, since the tree has lower case."""
_NAME = re.compile(r"(?!xmlns(?::|$))(?:[A-Za-z_][\w.-]*:)?[^\W\d][\w.-]*")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NODE = 300  # bytes of memory


def root_at(media_type: str, source: str) -> int | None:
    """Return where an XML document's root element starts, or None if the source is not XML."""
    if _AFTER_WARNINGS.match(source) and (declared := source.find("<?xml ", 0, 65536)) > 0:
        root = _ROOT.match(source, declared, declared + 65536)
        if root and (root[1] in _ALWAYS_XML or media_type.endswith("/xml")) and root[1].lower() != "html":
            return root.end() - 1
    root = _ROOT.match(source, 0, 65536)
    if root is None or root[1].lower() == "html" or media_type == "application/xhtml+xml":
        return None
    is_declared = media_type != "text/html" and source.lstrip("\ufeff \t\r\n").startswith("<?xml")
    return root.end() - 1 if media_type.endswith(("/xml", "+xml")) or is_declared or root[1] in _ALWAYS_XML else None


def parse(source: str, start: int) -> LexborNode:
    """Return the root element. Starting there leaves out the DTD, so no entity is ever expanded."""
    limits.check_size(len(source), "XML")
    builder, parser = _Builder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.text
    try:
        with suppress(sitemaps.RootEnded):
            for piece in sitemaps.pieces(source, start):
                parser.Parse(_NOT_XML.sub("", piece))
            parser.Parse("", True)
    except expat.ExpatError as error:
        line = source.count("\n", 0, start) + error.lineno
        raise SpiderError(f"the XML is not well-formed: {expat.ErrorString(error.code)}, in line {line}") from None
    return builder.open[0]


def text(node: LexborNode) -> str:
    return " ".join(node.text().replace("\0", " ").split())


def tag(node: LexborNode) -> str:
    return (node.attributes.get(_SPELLING) or node.tag or "").partition(" ")[0]


def inner_markup(node: LexborNode) -> str:
    """Return the XML inside an element. Of one that has only text, that is the markup, as in a feed's description."""
    if not any(node.iter()):
        return node.text()
    return "".join(markup(child, set()) for child in node.iter(include_text=True))


def markup(root: LexborNode, prefixes: set[str]) -> str:
    """Return any node as well-formed XML without namespace declarations, and add the prefixes that it uses."""
    parts, waiting = list[str](), list[LexborNode | str]([root])
    while waiting:
        if isinstance(node := waiting.pop(), str):
            parts.append(node)
        elif node.is_text_node:
            parts.append(escape(node.text(), quote=False))
        elif node.is_element_node:
            attributes = node.attributes
            name, *names = (attributes.pop(_SPELLING, None) or "").split() or [node.tag or "", *attributes]
            name, names = name if _NAME.fullmatch(name) else "unknown", [*filter(_NAME.fullmatch, names)]
            prefixes.update(each.partition(":")[0] for each in (name, *names) if ":" in each)
            values = (f' {each}="{escape(attributes.get(each, attributes.get(each.lower())) or "")}"' for each in names)
            parts.append(f"<{name}{''.join(values)}>")
            waiting += [f"</{name}>", *reversed([*node.iter(include_text=True)])]
    return _NOT_XML.sub("", "".join(parts))


class _Builder:
    def __init__(self) -> None:
        self.open: list[LexborNode] = []
        self._document, self._size, self._has_ended = LexborHTMLParser(""), 0, False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._size += _NODE * (1 + len(attributes))
        if len(self.open) >= limits.NESTING:
            raise TooLarge(f"its elements are nested more than {limits.NESTING:,} deep")
        if len(attributes) > limits.ATTRIBUTES:
            raise TooLarge(f"one of its tags has more than {limits.ATTRIBUTES:,} attributes")
        if self._size > limits.TREE:
            raise limits.too_large(f"its elements take more than {limits.TREE // limits.MB} MB of memory")
        if self._has_ended:
            self.text("\0")  # which keeps the texts of two neighbours apart
        node = self._document.create_node(name)
        for each, value in attributes.items():
            node.attrs[each] = value
        if not (spelling := " ".join([name, *attributes])).islower():
            node.attrs[_SPELLING] = spelling
        if self.open:
            self.open[-1].insert_child(node, move=True)
        self.open.append(node)

    def end(self, _: str) -> None:
        if len(self.open) == 1:
            raise sitemaps.RootEnded
        self.open.pop()
        self._has_ended = True

    def text(self, text: str) -> None:
        self.open[-1].insert_child(text)
        self._has_ended = False
