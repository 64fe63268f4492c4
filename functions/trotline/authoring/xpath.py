"""XPath, which turbohtml evaluates on a twin of the tree. The twin is made when a step first needs it."""

import re
from functools import cached_property

import turbohtml
from selectolax.lexbor import LexborNode

from trotline.authoring import xml
from trotline.authoring.errors import SpiderError

_PREFIX = re.compile(r"([A-Za-z_][\w.-]*):(?=[\w*])")
_BUILT_IN = {"re", "set", "str", "math", "date", "xml"}
_HAS_CLASS = re.compile(r"""has-class\(\s*(["'])([\w-]+)\1\s*\)""")  # which Scrapy adds


class Twins:
    """Each element of a page's trees, paired with the same element as turbohtml has it."""

    def __init__(self, root: LexborNode, html: str | None) -> None:
        """`html` is what `root` was parsed from, unless that was XML."""
        self._root, self._html = root, html
        self._twins: dict[int, turbohtml.Element] = {}
        self._nodes: dict[turbohtml.Element, LexborNode] = {}

    @cached_property
    def document(self) -> turbohtml.Document:
        document = turbohtml.parse(self._html or "", positions=False, allow_declarative_shadow_roots=False)
        for template in document.select("template"):
            template.clear()  # as CSS sees it
        return document

    def evaluate(self, node: LexborNode, expression: str) -> list[LexborNode | str]:
        if node.mem_id not in self._twins:
            self._pair(node)
        plain = _HAS_CLASS.sub(r"contains(concat(' ', normalize-space(@class), ' '), ' \2 ')", expression)
        prefixes = {each: each for each in _PREFIX.findall(plain) if each not in _BUILT_IN}
        try:
            found = self._twins[node.mem_id].xpath(plain, namespaces=prefixes)
        except (ValueError, TypeError) as error:
            raise SpiderError(f"{expression!r} is not XPath 1.0: {error}") from None
        if isinstance(found, list):
            return [self._own(each) for each in found]
        return [found if isinstance(found, str) else str(found).lower().removesuffix(".0")]

    def _own(self, found: turbohtml.Node | str) -> LexborNode | str:
        if isinstance(found, turbohtml.Document) and found.root:
            found = found.root
        if isinstance(found, turbohtml.Element):
            return self._nodes[found]
        return found if isinstance(found, str) else getattr(found, "data", "")

    def _pair(self, node: LexborNode) -> None:
        while (parent := node.parent) is not None and parent.is_element_node:
            node = parent
        nodes = [each for each in node.traverse() if each.is_element_node]
        twins = [*self.document.iter_elements()] if self._html and node.mem_id == self._root.mem_id else []
        # Parsing is the quicker way, but not for XML or a copy, nor for the few pages that the parsers differ on.
        if [each.tag for each in nodes] != [each.tag for each in twins]:
            prefixes = set[str]()
            source = xml.markup(node, prefixes)
            declared = "".join(f' xmlns:{each}="{each}"' for each in prefixes - {"xml"})
            twins = [*turbohtml.parse_xml(source.replace(">", f"{declared}>", 1)).iter_elements()]
        self._twins.update(zip((each.mem_id for each in nodes), twins, strict=True))
        self._nodes.update(zip(twins, nodes, strict=True))
