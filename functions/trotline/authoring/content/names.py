"""What an element's tag, role, class and id say about whether it is boilerplate."""

import re
from enum import IntEnum
from functools import lru_cache

from trotline.authoring.content.boxes import HEADINGS, Box


class Doubt(IntEnum):
    """How strongly an element is marked as no part of the content."""

    NONE = 0
    IF_SLIGHT = 1
    """It is boilerplate unless it holds prose."""
    LIKELY = 2
    COMMENTS = 3
    SURE = 4


def _words(doubt: Doubt, words: str) -> dict[str, Doubt]:
    return dict.fromkeys(words.split(), doubt)


_WORDS = (
    _words(
        Doubt.IF_SLIGHT,
        """header head masthead banner meta metadata byline author date dateline timestamp tags taglist categories
        actions action tools buttons btn button controls toggle dropdown search filter filters sort rating ratings stars
        votes vote voting reactions reaction likes stats count counter views badge badges avatar user userinfo profile
        prev previous next more cta ad links print edit feedback notice alert cart wishlist account logo topbar
        menu nav form login register contact follow widget tooltip status utility sticky""",
    )
    | _words(
        Doubt.LIKELY,
        """sidebar footer foot navbar navigation submenu megamenu toolbar modal popup popover overlay drawer offcanvas
        share sharing sharedaddy social socials related recommended recommendations recommendation trending popular
        promo ads advert advertisement sponsored subscribe subscription signup optin upsell upsells crosssell
        copyright disclaimer disclosure signature bio pager paging toc tableofcontents rail similar
        postprofile authorbox relatedposts""",
    )
    | _words(Doubt.COMMENTS, "comments comment commentlist disqus respond reviews")
    | _words(
        Doubt.SURE,
        """breadcrumb breadcrumbs crumbs pagination newsletter cookie cookies consent gdpr onetrust cookiebot skip
        navheader navfooter sphinxsidebar editsection secedit printfooter catlinks noprint docinfo pagetools
        recentlyviewed recentposts latestposts relatedproducts sronly visuallyhidden screenreader showforsr jumplink
        prevnext postnavigation nocontent youarehere lastupdated lastmodified""",
    )
)
_TAGS = {
    "nav": Doubt.SURE,
    "dialog": Doubt.SURE,
    "footer": Doubt.LIKELY,
    "aside": Doubt.LIKELY,
    "header": Doubt.IF_SLIGHT,
    "form": Doubt.IF_SLIGHT,
    "button": Doubt.IF_SLIGHT,
    "label": Doubt.IF_SLIGHT,
}
_ROLES = _words(Doubt.SURE, "navigation dialog alertdialog menu menubar search contentinfo toolbar tooltip") | _words(
    Doubt.LIKELY, "banner complementary alert"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A class that names a page's topic or state, or is a utility with a condition, says nothing of what the element is.
_NO_NAME = re.compile(r"(?:category|tag|product_cat|product_tag|has|no|not|with|without|is|language|lang)[-_]|.*[:\[]")
_NOTE = re.compile(r"footnote|admonition|callout|\bnote\b|warning|\btip\b|\btopic\b|citation|infobox|quote", re.I)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_ANCHORS = HEADINGS | {"section", "dt", "dl", "p", "a", "span", "li", "pre", "code", "table", "tr", "td"}


def doubt_of(box: Box) -> Doubt:
    attr = box.element.attr
    classes, role = attr("class"), attr("role")
    doubt = _TAGS.get(box.tag, Doubt.NONE)
    if doubt == Doubt.LIKELY and _NOTE.search(f"{classes} {role}"):
        return Doubt.NONE
    if classes:
        doubt = max(doubt, _named(classes[:300]))
    if role:
        doubt = max(doubt, _ROLES.get(role, Doubt.NONE))
    if (name := attr("id")) and (by_id := _named(name[:300])) > doubt and not _is_anchor(box):
        doubt = by_id
    if doubt < Doubt.LIKELY and is_hidden(box):
        return Doubt.LIKELY
    return doubt


def is_hidden(box: Box) -> bool:
    attr = box.element.attr
    if attr("hidden") is not None or attr("aria-hidden") == "true":
        return True
    return bool((style := attr("style")) and _HIDDEN.search(style))


def _is_anchor(box: Box) -> bool:
    """Whether an element's id is there to be linked to, and so names its subject, as in a manual's "Cookies"."""
    return box.tag in _ANCHORS or "sect" in (box.element.attr("class") or "")


@lru_cache(maxsize=4096)
def _named(names: str) -> Doubt:
    return max(map(_one_named, names.split()), default=Doubt.NONE)


@lru_cache(maxsize=4096)
def _one_named(name: str) -> Doubt:
    if _NO_NAME.match(name):
        return Doubt.NONE
    words = [word.lower() for word in _WORD.findall(name)]
    words += map("".join, zip(words, words[1:], strict=False))
    return max((_WORDS[word] for word in words if word in _WORDS), default=Doubt.NONE)
