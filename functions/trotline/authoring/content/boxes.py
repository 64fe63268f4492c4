"""A page's elements, each with how much text, link text and prose it holds."""

from functools import lru_cache

from turbohtml import Element, Text

from trotline.authoring import tree
from trotline.authoring.content.names import LONGEST, kinds_of, stated_kinds

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
BLOCKS = tree.BLOCKS | {"body", "tr"}
# These are kept or dropped whole, which also spares a walk through every token of highlighted code.
_WHOLE = HEADINGS | {"p", "pre", "code", "dt", "a", "button", "math", "b", "strong", "em", "i", "label"}
_MAY_BE_PLAIN = frozenset(("furniture", "footer", "consent", "sidebar", "control"))
_MOST = 30_000  # boxes, at about 600 bytes each. Past that, the elements that are left are taken whole
_SENTENCE = 60  # bytes, so that a script with dense characters needs fewer of them


class Box:
    """An element and the sizes of what it holds, in bytes of text."""

    in_text = False
    """Whether it is in running text, such as the body of an article. `prune` finds that out."""
    after_title = False
    has_data = False
    """Whether it is or holds a block of code or a table of data."""

    def __init__(self, element: Element, tag: str) -> None:
        self.element, self.tag = element, tag
        self.classes = classes = (element.attr("class") or "")[:LONGEST]
        self.pattern, self.kinds = _described(tag, classes)
        self.children: list[Box] = []
        self.texts: list[str] = []
        """The runs of text that are in none of its children."""
        self.size = self.links = 0
        self.prose = 0
        """The text outside links, in blocks that have a sentence or more of it."""
        self.own = 0
        """The text outside links that is in no block within this one."""

    @property
    def weight(self) -> float:
        """How much the box has to say. Prose counts most, but a listing has only short lines and links."""
        return 0.7 * self.prose + 0.3 * self.size - 0.15 * self.links

    def drop(self) -> None:
        """Take the element out of the page. The sizes of the boxes around it stay as they were."""
        if self.tag in BLOCKS and self.tag not in ("li", "tr"):
            self.element.clear()  # what is left keeps the text on either side apart, and a table's columns in place
        else:
            self.element.extract()
        self.children, self.texts, self.size, self.links, self.prose = [], [], 0, 0, 0


@lru_cache(maxsize=4096)
def _described(tag: str, classes: str) -> tuple[tuple[str, str], frozenset[str]]:
    """Return a box's pattern, which the items of a list or the posts of a thread have in common, and its kinds."""
    return (tag, classes.partition(" ")[0]), kinds_of(tag, classes)


def measure(root: Element) -> list[Box]:
    """Return an element's boxes that have text, each before those inside it. Plain furniture is dropped on the way."""
    boxes, whole, stated = [Box(root, root.tag)], len(root.text), stated_kinds(root)
    has_title = bool(root.select_one("h1"))
    budget = 10 * whole  # characters to read in search of furniture, or nested boxes would each read the whole page
    for box in boxes:
        element, tag, texts = box.element, box.tag, box.texts
        if element in stated:
            box.kinds |= stated[element]
        if budget > 0 and not box.kinds.isdisjoint(_MAY_BE_PLAIN) and box is not boxes[0]:
            if _is_furniture(box, whole) or (has_title and _is_menu(box)):
                box.drop()
                continue
            budget -= len(element.text)
        if tag in _WHOLE or len(boxes) + len(element) > _MOST or (tag == "table" and _is_data(element)):
            box.has_data = tag in ("pre", "table")
            texts.append(text := element.text.strip())
            box.size = size_of(text)
            box.links = box.size if tag == "a" and element.attr("href") else min(_links_in(element), box.size)
            box.own = box.size - box.links
            continue
        for child in element.children:
            if type(child) is Text:
                if text := child.data.strip():
                    texts.append(text)
            elif type(child) is Element and any(child.stripped_strings):
                box.children.append(Box(child, child.tag))
        boxes += box.children
        if texts:
            box.size = box.own = size_of(" ".join(texts))
    for box in reversed(boxes):
        if box.children or box.tag in BLOCKS:
            _add_up(box)
    return boxes


def _links_in(element: Element) -> int:
    links = list(element.iter_elements("a"))
    return size_of("".join([link.text for link in links])) if links else 0


def _is_furniture(box: Box, whole: int) -> bool:
    """Whether a box is plainly furniture, and not a wrapper of the page that is named after some."""
    most = 0.9 if "consent" in box.kinds else 0 if box.kinds.isdisjoint(("furniture", "footer")) else 0.15
    return bool(most) and len(box.element.text) < most * whole and not box.element.select_one("h1,main,article,pre")


def _is_menu(box: Box) -> bool:
    """Whether a box is a list of links that is named as a menu. Such a one may outweigh a short article."""
    if box.tag not in BLOCKS or box.kinds.isdisjoint(("sidebar", "control")):
        return False
    links = _links_in(box.element)
    is_links = links > _SENTENCE and links > 0.85 * size_of(box.element.text)
    return is_links and not box.element.select_one("h1,main,article,img")


def _is_data(table: Element) -> bool:
    """Whether a table holds values, and does not lay out a page or a thread."""
    if table.select_one("td table,td form,td :is(h1,h2,h3)"):
        return False
    return bool(table.select_one("th") or not table.select_one("td :is(div,p,br,ul)"))


def _add_up(box: Box) -> None:
    for child in box.children:
        if child.size:
            box.size += child.size
            box.links += child.links
            box.prose += child.prose
            if child.has_data:
                box.has_data = True
            if child.tag not in BLOCKS:
                box.own += child.own
    if box.tag in BLOCKS and (box.own >= _SENTENCE or box.tag == "pre"):
        box.prose = min(box.prose + box.own, box.size - box.links)


def size_of(text: str) -> int:
    """Return about how many bytes a text has, however far it is indented."""
    size = len(text) if text.isascii() else len(text.encode(errors="ignore"))
    if "  " in text or "\t" in text:
        return (size - text.count(" ") - text.count("\t") - text.count("\n")) * 7 // 6  # a space for each word
    return size
