"""Whether a page's `rel=canonical` can be believed. Many sites name one URL on all their pages."""

from trotline.authoring.patterns import lazy
from trotline.sites.website import views
from trotline.sites.website.address import Address, Parameter, word_set
from trotline.sites.website.signs import Signs

_SPELLING = lazy(r"(?:/(?:index|default))?(?:\.(?:html?|php|aspx?))?/?$")
_FRONT = word_set("index start home default main_page")
_EDITION = lazy(r"[a-z]{2}(?:[-_][a-zA-Z]{2,4})?|v?\d+(?:\.[\dx]+)+|v\d+")  # a language or a version
_NOT_LETTERS = lazy(r"[\W_]+")


def is_believed(own: Address, named: Address, signs: Signs) -> bool:
    """Whether anything beside its word says that the page at `own` is the one at `named`."""
    if own.position != named.position:
        return False
    dropped = [each for each in own.parameters if each not in (*named.parameters, *views.presentation_in(own))]
    telling = [each for each in dropped if each.value.lower() not in _FRONT]
    if spelled_alike(own, named):
        return not telling or _is_same_record(telling, named, signs)
    if not (named.segments or named.parameters):
        return not telling and (bool(dropped) if own.is_script else own.segments[-1].lower() in _FRONT)
    if own.segments[: len(named.segments)] == named.segments and not named.is_script:
        return own.segments[len(named.segments) :] in (("amp",), ("print",))  # or else it names its section
    if any(map(_EDITION.fullmatch, set(own.segments[:-1]) ^ set(named.segments[:-1]))):
        return False
    is_a_name = not (telling or named.is_script or named.segments[-1].startswith("index."))
    return (is_a_name and own.segments[-1:] == named.segments[-1:]) or _spells_title(named, signs)


def spelled_alike(one: Address, other: Address) -> bool:
    """Whether two paths differ only in a closing slash, an `index.html` or an extension."""
    return _SPELLING.sub("", one.base) == _SPELLING.sub("", other.base)


def _is_same_record(dropped: list[Parameter], named: Address, signs: Signs) -> bool:
    """Whether the canonical URL still says which page it is, without these parameters."""
    if any(each.value.isdecimal() and (each.is_id or 0 < int(each.value[:9]) < 1000) for each in dropped):
        return False  # the number of a record, or of a later page
    has_id = any(each.is_id for each in named.parameters)
    kept = {each.key for each in named.parameters}
    return (has_id and all(each.key in kept or not each.is_id for each in dropped)) or _spells_title(named, signs)


def _spells_title(named: Address, signs: Signs) -> bool:
    names = (*named.segments[-1:], *(each.value for each in named.parameters))
    slugs = {_letters(_SPELLING.sub("", name)) for name in names} - {""}
    return bool(slugs.intersection(map(_letters, signs.titles), map(_letters, signs.headings or signs.titles[:1])))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.lower())
