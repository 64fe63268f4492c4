"""Dropping what a page says twice: a copy for another size of screen, or an earlier post quoted in a reply."""

from trotline.authoring.content.boxes import BLOCKS, Box

_CONTAINERS = frozenset(("div", "section", "article", "ul"))
_TEXT = frozenset(("p", "li", "dt", "dd", "td"))
# In characters:
_LEAST = 40
_LONG = 2000
_ATTRIBUTION = 60  # as in "Ann said on Monday:"


def drop_repeats(top: Box) -> None:
    """Drop each box, link and quotation whose text has been kept further up."""
    first: dict[str, int] = {}
    # For each box: its number, the sizes of its new and its old text, and the number of the old text's latest source.
    counts: dict[Box, tuple[int, int, int, int]] = {}
    stack = [top]
    while stack:
        box, number = stack.pop(), len(counts)
        stack += box.children[::-1]
        new = old = source = 0
        for text in box.texts:
            earliest = first.setdefault(f"{text} {box.element.attr('href')}" if box.tag == "a" else text, number)
            if earliest < number:
                old, source = old + len(text), max(source, earliest)
            else:
                new += len(text)
        counts[box] = number, new, old, source
    for box, (number, new, old, source) in reversed(counts.items()):
        for child in box.children:
            its_number, its_new, its_old, its_source = counts[child]
            new += its_new
            if its_old:
                old, source = old + its_old, max(source, its_source)
                is_in_sentence = box.own and child.tag not in BLOCKS
                if its_source < its_number and not is_in_sentence and _is_repeat(child, its_new, its_old):
                    child.drop()
        counts[box] = number, new, old, source


def _is_repeat(box: Box, new: int, old: int) -> bool:
    if "quote" in box.kinds and box.classes:
        return old > _LEAST and new < min(old, _ATTRIBUTION)
    if box.in_text or new or (box.has_data and old < _LONG):
        return False
    # A short value, such as a price or "Sold out", belongs to each item that has it.
    return (old > _LEAST and box.tag in _CONTAINERS) or (box.links == box.size and box.tag not in _TEXT)
