"""What a page says of the visit and not of its subject: the time now, who is online, and what the visitor last saw.

These differ on each visit, and their markup often has no telling name, so they are known by their words.
"""

import re

from ahocorasick_rs import AhoCorasick
from turbohtml import Element, Text

from trotline.authoring.content.boxes import BLOCKS, HEADINGS
from trotline.authoring.patterns import lazy

# Most pages have none of these, and are spared the search.
_HINTS = AhoCorasick(
    [
        *("current time", "server time", "time now", "time is now", "it is currently", "last visit", "aktuelle zeit"),
        *("generated in", "created in", "rendered in", "loaded in"),
        *(" online", "browsing this", "viewing this", "active in the past", "est en ligne"),
        *("ly viewed", "last viewed", "viewed recently", "browsing history"),
        *("zuletzt angesehen", "récemment", "recientemente"),
    ]
)
_DAY = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|today|yesterday)[a-z]{0,6}"
_DATE = rf"(?:[\d ,.:/+-]|\b{_DAY}\b|(?:st|nd|rd|th|at|[ap]m|(?-i:[A-Z]{{3,4}}))\b)*+"
_PEOPLE = r"(?:registered )?(?:user|member|guest|visitor|people|person)(?:s|\(s\))?"
_LINE = lazy(
    r"(?:all times are .{1,30}|welcome.{1,50})?(?:(?:current|server) time|the time (?:now is|is now)|it is currently"
    rf"|aktuelle zeit|your last visit(?: was)?|last visit was|you last visited)(?=.*\d:\d\d){_DATE}(?:log ?out)?"
    r"|(?:this )?page (?:was )?(?:generated|created|rendered|loaded) in:? [\d.,]+ ?(?:ms|s|sec|seconds)\b.{0,40}"
    rf"|(?:currently active )?{_PEOPLE} (?:currently )?(?:online|(?:browsing|viewing) this \w+) ?: ?\S.*"
    rf"|(?:(?:in total )?there (?:are|is) (?:currently )?)?(?:[\w, ]{{1,80}} and )?\d[\d,]* {_PEOPLE} (?:are |is )?"
    r"(?:currently )?(?:online(?: now)?|active in the past \d+ minutes|(?:browsing|viewing) this \w+)"
    r"(?: right now)?(?:\.| ?(?:::|\.? ?\().*)?",
    re.IGNORECASE,
)
_VIEWED = lazy(
    r"(?:(?:products|items) )?(?:your?(?:.ve| have)? )?(?:(?:recently|last|previously) viewed|viewed recently)"
    r"(?: (?:products|items|pages))?|your browsing history|zuletzt angesehen(?:e \w+)?"
    r"|(?:produits |articles )?(?:récemment (?:vus|consultés)|(?:vus|consultés) récemment)|vistos? recientemente",
    re.IGNORECASE,
)
_ONLINE = lazy(
    r"who(?:.s| is) online(?: ?[(\[][^)\]]*.)?|(?:users|members) online|wer ist online|qui est en ligne", re.IGNORECASE
)
_COUNT = lazy(rf"\d {_PEOPLE}|\d (?:besucher|mitglied|gäste|utilisateur|invité)|total: \d", re.IGNORECASE)
_LEVELS = 5  # of markup around a label
_LONGEST = 1500  # characters, as of a list of those who are online


def drop_visit_notes(root: Element) -> None:
    """Take out each line and each titled section that is about the visit."""
    if not _HINTS.find_matches_as_indexes(root.text.lower()):
        return
    hinted = [it for it in root.descendants if type(it) is Text and _HINTS.find_matches_as_indexes(it.data.lower())]
    # Sections go first, since a line inside one is what shows its kind.
    for drop in (_drop_section, _drop_line):
        for text in hinted[:100]:
            if isinstance(text.parent, Element) and not text.parent.closest("pre,code,blockquote,h1"):
                drop(text.parent, root)


def _drop_line(element: Element, root: Element) -> None:
    for each in _around(element, root):
        if any(inner.tag in BLOCKS for inner in each.iter_elements() if inner != each):
            return
        if _LINE.fullmatch(_words(each)) and (each.tag in BLOCKS or not _is_in_a_sentence(each)):
            each.clear()
            return


def _drop_section(element: Element, root: Element) -> None:
    """Drop a title and the box after it, unless that box is text about the subject, as in a manual."""
    title, is_viewed = None, bool(_VIEWED.fullmatch(_words(element).rstrip(":")))
    for each in _around(element, root):
        if not (_VIEWED if is_viewed else _ONLINE).fullmatch(_words(each).rstrip(":?")):
            break
        title = each
    if title is None or title.tag not in BLOCKS or (title.tag == "li" and not title.select_one("h2,h3,h4")):
        return
    box = next((it for it in title.next_siblings if type(it) is Element and it.text.strip()), None)
    if box is None or box.tag in HEADINGS or box.select_one("h1,main,pre,code"):
        return
    if is_viewed:
        is_theirs = box.tag in ("ul", "ol", "div", "section", "table", "tr") and _is_listing(box)
    else:
        is_theirs = len(text := _words(box)) < _LONGEST and bool(_COUNT.search(text[:100]))
    if is_theirs:
        title.clear()
        box.clear()


def _is_listing(box: Element) -> bool:
    """Whether a box is made of links, or of cards that have a picture and a link."""
    links = box.select("a[href]")
    return bool(links and box.select_one("img")) or 3 * sum(len(_words(it)) for it in links) > len(_words(box))


def _around(element: Element, root: Element) -> list[Element]:
    """Return an element and the nearest that hold it, while they are short and inside the root."""
    found: list[Element] = []
    while element != root and len(found) < _LEVELS and len(element.text) < _LONGEST:
        found.append(element)
        if not isinstance(element.parent, Element):
            break
        element = element.parent
    return found


def _is_in_a_sentence(element: Element) -> bool:
    before = element.previous_sibling
    return type(before) is Text and before.data.strip()[-1:].isalpha()


def _words(element: Element) -> str:
    return " ".join(element.text.split())
