"""What an element's tag, role, class and id say that it is."""

import re
from functools import lru_cache

from ahocorasick_rs import AhoCorasick
from turbohtml import Element

# Each kind of box, with the words that sites name it by. Two neighbouring words of a name also count as one.
_KINDS = {
    "furniture": """breadcrumb breadcrumbs crumbs youarehere pagination navheader navfooter prevnext postnavigation
        newsletter skiplink skiplinks skipto jumplink sronly visuallyhidden screenreader showforsr sphinxsidebar
        secedit printfooter catlinks noprint docinfo pagetools recentlyviewed recentposts latestposts relatedposts
        relatedproducts lastupdated lastmodified viewcount viewscount postviews""",
    "consent": "cookiebanner cookienotice cookieconsent cookiebar cookielaw consent gdpr onetrust cookiebot",
    "footer": "footer foot copyright colophon",
    "sidebar": "sidebar rail aside",
    "extra": """share sharing sharedaddy social socials related recommended recommendations trending popular similar
        upsell upsells crosssell signature disclaimer disclosure reviews testimonials advert
        advertisement sponsored bio userinfo postprofile""",
    "contents": "toc ofcontents",
    "comments": "comments comment commentlist disqus respond",
    "control": """menu nav navbar navigation submenu megamenu toolbar topbar dropdown pager paging prev previous next
        actions tools buttons btn button controls toggle cart wishlist subscribe signup optin feedback ad ads cta""",
    "detail": """author byline tagline avatar meta metadata dateline timestamp tags taglist
        votes vote voting reactions reaction likes views""",
    "header": "header masthead",
    "overlay": "modal popup popover offcanvas dialog",
    "frame": """banner promo announcement notice notices alert cookie cookies overlay drawer tooltip login register
        contact form user profile date time categories category count action print edit more links follow latest recent
        legal privacy filter filters facet facets sort search""",
}
_KIND_OF_WORD = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_SOME_WORD = AhoCorasick(list(_KIND_OF_WORD))  # most names have none, and this tells quickly
_KIND_OF_TAG = {
    **{"nav": "furniture", "dialog": "furniture", "footer": "footer", "aside": "sidebar", "form": "form"},
    **{"header": "header", "time": "frame", "button": "control", "label": "frame"},
}
_KIND_OF_ROLE = {
    **dict.fromkeys(("navigation", "dialog", "alertdialog", "menu", "menubar", "search", "contentinfo"), "furniture"),
    **{"banner": "frame", "alert": "frame", "tooltip": "frame", "complementary": "sidebar"},
    **{"toolbar": "control", "button": "control"},
}

_NONE = frozenset[str]()
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A class that names a page's topic or state, or is a utility with a condition, says nothing of what the element is.
_NO_NAME = re.compile(r"(?:category|tag|product_cat|product_tag|has|no|not|with|without|is|language)[-_]|.*[:\[]")
_NOTE = re.compile(r"footnote|admonition|callout|\bnote\b|warning|\btip\b|\btopic\b|citation|infobox", re.IGNORECASE)
_QUOTES = frozenset(("quote", "quotebox", "bbcode_quote"))
_HIDING = frozenset(("hidden", "tw-hidden", "is-hidden", "u-hidden", "hide", "d-none"))
_SHOWING = re.compile(r":(?:tw-)?(?:block|flex|grid|inline|table)|\bd-[a-z]{2,3}-(?!none)")  # on a wider screen
_HIDDEN = '[hidden],[aria-hidden=true],[style*="display:none"],[style*="display: none"]'
# The id of one of these is there to be linked to, so it names a subject, as a manual's "Cookies" or "Navigation" does.
_ANCHORS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", "section", "dt", "dl", "p", "a", "span", "li", "pre", "tr"))
LONGEST = 300
"""How many characters of a class or an id are read."""


def stated_kinds(root: Element) -> dict[Element, frozenset[str]]:
    """Return the kinds of box that the ids, roles and styles in an element speak of."""
    found: dict[Element, frozenset[str]] = {}
    for element in root.select("[id]"):
        kinds = _by_name((element.attr("id") or "")[:LONGEST])
        if kinds and element.tag not in _ANCHORS and "sect" not in (element.attr("class") or ""):
            found[element] = kinds
    for element in root.select("[role]"):
        if kind := _KIND_OF_ROLE.get(element.attr("role") or ""):
            found[element] = found.get(element, _NONE) | {kind}
    for element in root.select(_HIDDEN):
        found[element] = found.get(element, _NONE) | {"unseen"}
    return found


def kinds_of(tag: str, classes: str) -> frozenset[str]:
    """Return the kinds of box that a tag and its classes speak of."""
    if tag == "aside" and _NOTE.search(classes):
        return _NONE
    names = classes.split()
    if tag == "blockquote" or not _QUOTES.isdisjoint(names):
        return frozenset(("quote",))
    kinds = _NONE.union(*filter(None, map(_by_name, names)))
    if not _HIDING.isdisjoint(names) and not _SHOWING.search(classes):
        kinds |= {"unseen"}
    return kinds | {_KIND_OF_TAG[tag]} if tag in _KIND_OF_TAG else kinds


@lru_cache(maxsize=16384)
def _by_name(name: str) -> frozenset[str]:
    if not _SOME_WORD.find_matches_as_indexes(name.lower().replace("-", "").replace("_", "")) or _NO_NAME.match(name):
        return _NONE
    words = " ".join(_WORD.findall(name)).lower().split()
    words += map(str.__add__, words[:-1], words[1:])
    return frozenset(filter(None, map(_KIND_OF_WORD.get, words)))
