"""Judges the names in a page: which say what a thing is, and which only style it or were made by a program."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_STYLING = frozenset(
    """
    m p mt mb ml mr mx my ms me pt pb pl pr px py ps pe w h z xs sm md lg xl xxl u is has js no not col cols column
    columns row grid flex block inline hidden visible show hide d text font fw fs bg border rounded shadow leading
    tracking gap space justify align items self center centered left right top bottom middle start end relative
    absolute static sticky fixed overflow float pull clearfix clear cf container wrapper wrap inner outer full
    width height max min auto none small medium large big bold semibold light normal italic uppercase lowercase
    capitalize underline white black gray grey red green blue dark muted primary secondary color colour size margin
    padding style styled base sans serif fluid layout flow constrained global only print screen mobile desktop tablet
    active current selected open first last odd even lazy loaded lazyload disc decimal unstyled nowrap tw span cell
    """.split()  # noqa: SIM905
)
_UTILITY = re.compile(
    r"-?(?:tw-|u-|js-|color-|sr-|justify-|items-|cursor-|ease-|leading-|tracking-|object-|line-clamp|[mp][tblrxyse]?-|(?:col|w|h|d|bg|gap|font|border|rounded|flex|grid|is|has|max|min|space)-|text-(?!b))"
)
_OF_ONE_ITEM = re.compile(r"(?:category|tag|product_cat|product_tag|author|postid|term|page-id)-(?!name|link|title)")
_KIN = (
    {"title", "name", "headline", "heading"},
    {"author", "byline", "creator", "writer"},
    {"description", "summary", "excerpt", "intro", "abstract", "desc"},
    {"date", "published", "time", "posted"},
    {"price", "amount", "cost"},
    {"body", "content"},
    {"image", "photo", "picture", "img"},
    {"tag", "keyword"},
)
ELSEWHERE = frozenset(
    """
    nav navigation navbar menu breadcrumb footer sidebar aside widget related comment share social modal popup
    newsletter subscribe logo similar recommended recent popular promo advert carousel dropdown toc
    """.split()  # noqa: SIM905
)
"""Words for the parts of a page that are not about its own subject."""


@lru_cache(maxsize=8192)
def words(name: str) -> frozenset[str]:
    """Return the words of a name in any case style, without a plural's s."""
    found = (each.lower() for each in _WORD.findall(name))
    return frozenset(
        each[:-1] if len(each) > 3 and each[-1] == "s" and each not in _STYLING else each for each in found
    )


@lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Whether a name has a hash or a record's number in it."""
    if re.match(r"(?:css|sc|jsx|svelte|emotion|astro)-|_ng|data-v-", name) or re.search(r"\d{3}", name):
        return True
    return any(
        re.search(r"\d[a-zA-Z]+\d|[a-zA-Z]\d+[a-zA-Z]|^\d+[a-zA-Z]{3}|[a-z][A-Z]{2}[a-z]?(?![a-z])", part)
        or len(re.findall(r"[A-Z][a-z]?(?![a-z])", part)) > 2
        or (len(part) > 4 and not re.search("[aeiouyAEIOUY]", part) and part.isascii() and part != "html")
        for part in re.split(r"[-_]+", name)
        if len(part) > 3
    )


@lru_cache(maxsize=8192)
def cost_of(name: str) -> float:
    """Return the cost of relying on a class, an id or another such name."""
    if is_generated(name):
        return 6
    if _UTILITY.match(name) or words(name) <= _STYLING or re.search(r"[^\w-]", name):
        return 5
    return 4.5 if re.search(r"\d", name) or _OF_ONE_ITEM.match(name) else 2


@lru_cache(maxsize=8192)
def kinship(name: str, field: str) -> float:
    """Return 1 if a name has a word of the field's own name, less for a word that means the same, and else 0."""
    own, theirs = words(field), words(name)
    if own & theirs or any(len(each) > 4 and each in name.lower() for each in own):
        return 1
    return 0.7 if any(own & kin and theirs & kin for kin in _KIN) else 0
