"""Pages that stand in front of a site's content: bot challenges, and login forms. Trotline solves neither."""

import re

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from trotline.authoring.element import Element
from trotline.authoring.errors import TooLarge
from trotline.authoring.media import is_html
from trotline.authoring.page import Page
from trotline.authoring.patterns import lazy
from trotline.engine.model.response import Response

_LARGEST = 300_000
_LARGEST_AS_200 = 64_000
_MOST_WORDS = 120  # a real page that mentions a challenge, or has a login box in its margin, says more than this
_HEADERS = {"cf-mitigated": "Cloudflare", "x-amzn-waf-action": "AWS WAF", "x-vercel-mitigated": "Vercel"}
# Text that only a challenge page's markup has. Scripts that these vendors add to ordinary pages are not among them.
_SIGNATURES = {
    b"_cf_chl_opt": "Cloudflare",
    b"cf-browser-verification": "Cloudflare",
    b"cf-error-details": "Cloudflare",
    b"captcha-delivery.com": "DataDome",
    b"px-captcha": "HUMAN",
    b"Incapsula incident ID": "Imperva",
    b"gokuProps": "AWS WAF",
    b"anubis_challenge": "Anubis",
    b"sucuri_cloudproxy_js": "Sucuri",
    b"ddos-guard/js-challenge": "DDoS-Guard",
    b"POW_CHALLENGE_DATA": "a proof of work",
    b"/errors/validateCaptcha": "a CAPTCHA",
}
_WIDGETS = (b"aptcha", b"APTCHA", b"cf-turnstile", b"Just a moment")
# This kind of match uses vector instructions. Looking for each sign in turn adds over 3% to a crawl's CPU time.
_ANY_SIGN = BytesAhoCorasick([*_SIGNATURES, *_WIDGETS], MatchKind.LeftmostFirst)
_PASSWORD = BytesAhoCorasick([b"assword", b"ASSWORD"], MatchKind.LeftmostFirst)
_ASKS = lazy(
    r"(?:verify|confirm|prove)(?: that)? you(?:'re| are) (?:a )?(?:human|not a (?:ro)?bot)"
    r"|are you (?:a )?(?:human|robot)"
    r"|unusual traffic|human verification|checking your browser|^just a moment|security check|^captcha\b",
    re.IGNORECASE,
)
_LOGIN = lazy(
    r"(?:please |member |user |account )?(?:log[ -]?[io]n|sign[ -]?in)(?: to .*| required| page| or .*)?"
    r"|anmeld(?:en|ung)|einloggen|connexion|se connecter|iniciar sesi[oó]n|entrar|accedi|inloggen|logga in"
    r"|zaloguj się|вход|войти|ログイン|登录|登入|로그인",
    re.IGNORECASE,
)
_LOGIN_PATH = lazy(r"[^?#]*/(?:log|sign)[-_]?in(?:\.\w+|/)?(?:[?#]|$)", re.IGNORECASE)
_HIDING_STYLE = lazy(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_MOST_WORDS_FOR_NO_SCRIPT = 40  # "Please enable JavaScript", and perhaps a menu


def challenge(response: Response) -> str | None:
    """Return the vendor or kind of the bot challenge that a response is, or None if it is no challenge."""
    for header, vendor in _HEADERS.items():
        if header in response.headers:
            return vendor
    body = response.body
    if len(body) > (_LARGEST_AS_200 if response.status == 200 else _LARGEST):
        return None
    if not _ANY_SIGN.find_matches_as_indexes(body) or not is_html(response.headers.get("content-type", ""), body):
        return None
    recognised = next((name for signature, name in _SIGNATURES.items() if signature in body), None)
    # Cloudflare's pages for an origin that is down look like its bans.
    if recognised and b"cf-error-details" in body and response.status != 403:
        return None
    page = Page(response.url, body, headers=response.headers)
    try:
        text = page.text()
    except TooLarge:
        return None
    if len(text.split()) > _MOST_WORDS and response.status == 200:
        return None
    if recognised:
        # An article about these signatures shows them as text.
        return recognised if response.status != 200 or page.first("code, pre") is None else None
    asked = _ASKS.search(page.text("title")) or _ASKS.search(text)
    return "a CAPTCHA" if asked and page.first("textarea:not([name*=captcha]), input[type=email]") is None else None


def is_login_form(page: Page) -> bool:
    """Whether a page is a password form and little else."""
    is_mentioned = _PASSWORD.find_matches_as_indexes(page.body)
    fields = page.all('input[type="password" i]') if is_mentioned and page.is_html else []
    if not fields:
        return False
    # The heading must be just that: a thread called "Login problem" may have a login box in its margin.
    headings = re.split(r" [-|•·:\u2013\u2014\u2039»]+ ", f"{page.text('title')} - {page.text('h1')}")
    beside_forms = _words(page.text()) - sum(map(_words, page.texts("form")))
    is_titled_so = any(_LOGIN.fullmatch(heading.strip(" .!")) for heading in headings)
    if all(map(_is_hidden, fields)):
        # Discourse hides a form in every page, but a login page may also hide its own until a script has run.
        if not (is_titled_so or _LOGIN_PATH.match(page.url)):
            return False
        without_scripts = sum(len(_TAG.sub(" ", each.html()).split()) for each in page.all("noscript"))
        if without_scripts > _MOST_WORDS_FOR_NO_SCRIPT:
            return False
    if is_titled_so:
        return beside_forms < 3 * _MOST_WORDS
    others = page.all("h1, h2, h3, legend")
    is_headed_so = len(others) == 1 and _LOGIN.fullmatch(others[0].text().strip(" .!"))
    return beside_forms < (30 if is_headed_so else 10) and len(page.links()) < 5


def _is_hidden(element: Element | None) -> bool:
    """Whether markup hides an element. A hidden body does not count: that is a page waiting for its script."""
    while element and element.tag != "body":
        if element.attr("hidden") is not None or _HIDING_STYLE.search(element.attr("style") or ""):
            return True
        element = element.parent
    return False


def _words(line: str) -> int:
    return line.count(" ") + bool(line)
