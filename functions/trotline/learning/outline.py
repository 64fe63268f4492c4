"""An index of where each text stands in a page or a row."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

from selectolax.lexbor import LexborNode

from trotline.authoring import selectors
from trotline.authoring.element import Element
from trotline.authoring.page import Page
from trotline.authoring.tree import UNSEEN
from trotline.learning.matching import folded, spellings

_MOST_PLACES = 40
_NO_VALUES = frozenset(("style", "d", "srcset", "sizes", "width", "height", "tabindex", "viewBox", "points"))
_outlines: WeakKeyDictionary[Element, "Outline"] = WeakKeyDictionary()


def node_of(element: Element) -> LexborNode:
    return element._node


def page_of(element: Element) -> Page:
    return element._page


def outline_of(scope: Element) -> "Outline":
    if scope not in _outlines:
        _outlines[scope] = Outline(node_of(scope), whole=isinstance(scope, Page))
    return _outlines[scope]


class Outline:
    """The visible text under a node as one folded string, and the span of it that each element has."""

    def __init__(self, root: LexborNode, *, whole: bool) -> None:
        self.root, self.whole = root, whole
        self.elements: list[LexborNode] = []
        self.places: dict[str, list[LexborNode]] = {}
        """The elements that were found to have each value."""
        self._spans: dict[int, tuple[int, int]] = {}
        self._starts: list[int] = []
        self._owners: list[LexborNode] = []
        self._selected: dict[str, list[LexborNode]] = {}
        parts, at = list[str](), 0
        waiting: list[tuple[LexborNode, int, Iterator[LexborNode]]] = [(root, 0, root.iter(include_text=True))]
        while waiting:
            element, start, children = waiting[-1]
            node = next(children, None)
            if node is None:
                self._spans[element.mem_id] = (start, at)
                waiting.pop()
            elif node.is_text_node:
                if text := folded(node.text_content or ""):
                    self._starts.append(at)
                    self._owners.append(element)
                    parts.append(text)
                    at += len(text)
            elif node.is_element_node and node.tag not in UNSEEN:
                self.elements.append(node)
                waiting.append((node, at, node.iter(include_text=True)))
        self.text = "".join(parts)

    def span(self, node: LexborNode) -> tuple[int, int]:
        return self._spans.get(node.mem_id, (0, 0))

    def text_of(self, node: LexborNode) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def size(self, node: LexborNode) -> int:
        start, end = self.span(node)
        return end - start

    def ancestors(self, node: LexborNode) -> list[LexborNode]:
        """Return the elements around a node, nearest first, up to the root and with it."""
        found = []
        while node.mem_id != self.root.mem_id and node.parent is not None:
            node = node.parent
            found.append(node)
        return found

    def select(self, selector: str) -> list[LexborNode]:
        if not selector:
            return [self.root]
        if selector not in self._selected:
            found = selectors.find(self.root, selector, with_self=self.whole)
            self._selected[selector] = [each for each in found if not isinstance(each, str)]
        return self._selected[selector]

    def holders(self, wanted: str) -> list[LexborNode]:
        """Return the innermost element around each place where a text stands, those that hold least else first."""
        found: dict[int, LexborNode] = {}
        for key in spellings(wanted):
            at = self.text.find(key)
            for _ in range(2000):
                if at < 0:
                    break
                node = self._owners[bisect_right(self._starts, at) - 1]
                while self.span(node)[1] < at + len(key) and node.parent is not None:
                    node = node.parent
                found[node.mem_id] = node
                at = self.text.find(key, at + 1)
        return sorted(found.values(), key=self.size)[:_MOST_PLACES]

    def wrappers(self, node: LexborNode) -> list[LexborNode]:
        """Return a node and the elements around it that have no more text."""
        return [node, *(each for each in self.ancestors(node) if self.span(each) == self.span(node))]

    @cached_property
    def attributes(self) -> list[tuple[LexborNode, str, str]]:
        """Each element, name and value of an attribute that may hold a value."""
        return [
            (node, name, value)
            for node in (self.root, *self.elements)
            for name, value in node.attributes.items()
            if value and name not in _NO_VALUES and len(value) < 5000
        ]

    @cached_property
    def folded_attributes(self) -> list[str]:
        return [folded(value) for _, _, value in self.attributes]
