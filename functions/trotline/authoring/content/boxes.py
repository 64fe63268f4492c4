"""A page's elements, each with how much text, link text and prose it holds."""

from collections.abc import Iterator

from turbohtml import Element, Text

from trotline.authoring import tree

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
# These are kept or dropped whole, which also spares a walk through every token of highlighted code.
_WHOLE = HEADINGS | {"p", "pre", "code", "dt", "a", "button", "math"}
_BLOCKS = tree.BLOCKS | {"body"}
_SENTENCE = 60  # bytes, so that a script with dense characters needs fewer of them


class Box:
    """An element and the sizes of what it holds, in bytes of text."""

    __slots__ = ("children", "element", "links", "own", "parent", "prose", "size", "tag")

    def __init__(self, element: Element, parent: "Box | None") -> None:
        self.element, self.tag, self.parent = element, element.tag, parent
        self.children: list[Box] = []
        self.size = self.links = 0
        self.prose = 0
        """The text outside links, in blocks that have a sentence or more of it."""
        self.own = 0
        """The text outside links that is in no block within this one."""

    def drop(self) -> None:
        """Take the element out of the page. Its parent still lists it, with no size."""
        if self.tag in _BLOCKS:
            self.element.replace_with(Element("div"))  # so that the text on either side stays apart
        else:
            self.element.extract()
        above = self.parent
        while above is not None and self.size:
            above.size -= self.size
            above.links -= self.links
            above.prose -= self.prose
            above = above.parent
        self.size = self.links = self.prose = 0
        self.children = []

    def walk(self) -> Iterator["Box"]:
        """Yield the boxes inside this one in document order, but not those inside one that is dropped meanwhile."""
        stack = self.children[::-1]
        while stack:
            box = stack.pop()
            yield box
            if box.children:
                stack += box.children[::-1]


def measure(root: Element) -> Box:
    boxes = [Box(root, None)]
    for box in boxes:
        element = box.element
        if box.tag in _WHOLE:
            box.size = size_of(element.text)
            if box.tag == "a":
                box.links = box.size if element.attr("href") else 0
            elif box.size:
                box.links = min(sum([size_of(each.text) for each in element.iter_elements("a")]), box.size)
        else:
            for child in element:
                if isinstance(child, Element):
                    box.children.append(Box(child, box))
                elif isinstance(child, Text) and not (text := child.data).isspace():
                    box.size += size_of(text)
            boxes += box.children
        box.own = box.size - box.links
    for box in reversed(boxes):
        is_block = box.tag in _BLOCKS
        if is_block and (box.own >= _SENTENCE or box.tag == "pre"):
            box.prose += box.own
        if (parent := box.parent) is not None:
            parent.size += box.size
            parent.links += box.links
            parent.prose += box.prose
            if not is_block:
                parent.own += box.own
    return boxes[0]


def size_of(text: str) -> int:
    if "  " in text or "\t" in text:
        text = " ".join(text.split())
    return len(text) if text.isascii() else len(text.encode())
