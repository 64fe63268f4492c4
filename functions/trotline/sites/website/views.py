"""Telling from a URL that it is another view of a page: its editor, history, print version or another order.

Only what can mean nothing else is named here. A link that might be either is put on trial (see `links`).
"""

from trotline.authoring.patterns import lazy
from trotline.sites.website.address import ACTIONS, Address, Parameter, is_beside_id, word_set, words_of

_VIEWS = word_set("""
    edit editpost veedit formedit history revisions revision diff compare blame annotate raw info credits backlink
    backlinks recent media print printable printpage printthread printview reply newreply quote newthread newtopic new
    create report share email sendthread sendtofriend emailfriend tellafriend login signin register signup lostpassword
    lostpw resendpwd search finduser finduserthreads lastpost newpost getnewpost getlastpost nextoldest nextnewest
    unread threaded linear random feed rss atom export exportraw exportxhtml exportcode exportpdf writereview addreview
    whoposted bearbeiten drucken versionen modifier imprimer historique editar imprimir historial
""")
_ALWAYS = word_set("""
    oldid diff printable replytocom redlink veaction curid prev_next share print wap wap2 imode feed mobileaction
    do_search replyto reply_to
""")
_WITH_VALUES = {
    "format": word_set("rss atom feed print txt raw csv tab"),
    "output": word_set("rss atom print"),
    "redirect": word_set("no"),
    "tmpl": word_set("component"),
    "goto": word_set("lastpost newpost nextoldest nextnewest"),
}
_REVISIONS = word_set("rev revision rev2 version_id")
_SCRIPTS = word_set("""
    printthread sendthread newreply newthread editpost posting report sendmessage syndication wp-login xmlrpc
""")
_PRESENTATION = lazy(
    r"sort(?:_?(?:by|order|dir|direction|field|key|type))?|order_?(?:by|dir|way)|ordering|sortierung|tri|ordenar"
    r"|product_list_\w+|per_?page|page_?size|items_per_page|highlight|hilit|hilite"
    r"|return_?(?:to|url|toquery)?|redirect_?(?:to|url|uri)?|back_?url|came_from|destination|referr?er|next"
)
# These can only narrow a list. A `state` or a bare `filter` may also widen it, to what is closed or archived.
_FILTER = lazy(
    r"assignee\w*|labels|label_name\[\]|milestone|poster|(?:min|max)_?price|price_?(?:min|max|from|to)"
    r"|filter_(?:colou?r|size|brand)|rating_filter|selected_facets|f\[\d+\]"
)
_ORDERS = word_set("asc desc ascending descending name title date price priority id status newest oldest")
_PREFERENCES = word_set("lang language locale hl setlang uselang _locale theme skin useskin style currency")
_SIGN_IN = lazy(r"(?:wp)?(?:log|sign)(?:in|on|up)|register|anmelden|connexion")
_QUERIES = word_set("q s query search keywords")
_WIKI_TOOL = lazy(
    r"(?:Special|Spezial|Spécial|Especial|Speciale|Speciaal|Specjalna|Speciální|Speciális|Spesial|Toiminnot|Özel"
    r"|Istimewa|Служебная|Спеціальна|Ειδικό|מיוחד|خاص|ویژه|特別|特殊|특수):(?!AllPages|Categories$|MyLanguage/)\S"
)
_COMMIT = lazy(r"[0-9a-f]{40}")
_OF_A_COMMIT = word_set("commit commits tree blob blame raw src diff log plain patch compare archive snapshot")
_OF_A_BRANCH = lazy(
    r"(?:^|/)(?:(?:raw|blame|rss|find|commits)/(?:branch|tag)/|-/(?:raw|blame|commits|edit|find_file)/|compare/[^/]*\.\."
    r"|_(?:edit|new|upload|diffpatch|delete|history|revision|compare)/[^/])"
)
_LIGHT_EDITION = lazy(r"/(?:archive|lofiversion)/index\.php[?/](?:thread|forum|t|f)-?\d[\dp-]*\.html$")
_FORM = lazy(r"(?:^|/)(?:(?:reviews?|comments?)/(?:add|new|create|write)|(?:add|write)[-_]?(?:a-)?review)$")
_POST = lazy(r"post-\d+|latest")


def is_view(address: Address, above: int) -> bool:
    """Whether a URL is surely another view of some page. The first segments, `above` the crawl, do not count."""
    segments, parameters = address.segments[above:], address.parameters
    # Alone on a script, `?view=history` may be the history of a club.
    has_subject = len(parameters) > 1 or not address.is_script
    if any(_asks_for_view(each, has_subject=has_subject) for each in parameters):
        return True
    if any(map(_WIKI_TOOL.match, (*segments, *(each.value for each in parameters if each.key == "title")))):
        return True
    if not _OF_A_COMMIT.isdisjoint(segments) and any(map(_COMMIT.match, (*segments, *(it.value for it in parameters)))):
        return True
    if not segments:
        return False
    if _LIGHT_EDITION.search(address.url):
        return True
    if _OF_A_BRANCH.search("/".join(segments)) or segments[-1].endswith((".rss", ".atom")):
        return True
    last = "".join(words_of(segments[-1]))
    if parameters and (_SIGN_IN.fullmatch(last) or (address.is_script and segments[-1].partition(".")[0] in _SCRIPTS)):
        return True
    if last == "search" and any(each.key in _QUERIES and each.value for each in parameters):
        return True
    is_of_a_record = is_beside_id(address.segments, len(address.segments) - 1)
    return bool(_FORM.search("/".join(segments))) or (
        is_of_a_record
        and (
            (last in _VIEWS - {"media", "info", "new"} and segments[-1].isalpha())
            or bool(_POST.fullmatch(segments[-1]))
        )
    )


def may_be_view(address: Address) -> bool:
    """Whether a path ends like a view, though /about/history may well be a page."""
    return bool(address.segments) and address.segments[-1] in _VIEWS


def presentation_in(address: Address) -> list[Parameter]:
    """Return the parameters that only arrange or narrow a page, or say where the visitor came from."""
    names = {each.key for each in address.parameters}
    is_folder_listing = names == {"c", "o"} and all(
        len(each.value) == 1 and each.value.isupper() for each in address.parameters
    )
    return [
        each
        for each in address.parameters
        if (_PRESENTATION.fullmatch(each.key) and (each.key not in ("next", "destination") or "/" in each.value))
        or (each.key in ("order", "dir", "direction") and each.value.lower() in _ORDERS)
        or (each.key in ("asc", "desc") and each.value in ("0", "1"))
        or (each.turns_pages and each.value == "0" and not each.is_page_number)
        or (_FILTER.fullmatch(each.key) and (len(names) > 1 or not address.is_script))
        or is_folder_listing
    ]


def sets_preference(link: Address, page: Address) -> bool:
    """Whether a link asks for the same page in another language or style, which most sites then remember."""
    changed = set(link.parameters) - set(page.parameters)
    return link.base == page.base and bool(changed) and all(each.key in _PREFERENCES for each in changed)


def _asks_for_view(parameter: Parameter, *, has_subject: bool) -> bool:
    name, value = parameter.key, parameter.value.lower()
    if name in ACTIONS:
        return has_subject and "".join(words_of(value)) in _VIEWS
    if name in _ALWAYS or name in _REVISIONS:
        return has_subject or name in ("oldid", "curid", "feed", "replytocom")
    if name == "version":  # of a wiki's page; a manual's has a dot
        return has_subject and value.isdecimal()
    return value in _WITH_VALUES.get(name, ())
