"""The cookies that are kept between batches. Each spider has a jar for each host, so no cookie can reach another."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from http import cookiejar
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import quote, unquote

from msgspec.structs import replace
from requests.cookies import create_cookie

from trotline.authoring.patterns import lazy
from trotline.authoring.secrets import MARK
from trotline.engine.http.scope import without_port
from trotline.engine.model.hosts import Cookie, Jar
from trotline.engine.model.response import Response
from trotline.engine.privacy import spellings
from trotline.engine.privacy.session_ids import possible_ids
from trotline.engine.storage.data import Data

_MOST_COOKIES, _LARGEST_COOKIE = 180, 4096  # as in browsers
_SESSION_NAME = lazy(
    r"sess|sid(?![a-z])|token|[cx]srf|clearance|(?<![a-z])(?:auth|login|remember)(?![a-z])", re.IGNORECASE
)
_WORDS = lazy(r"[^\W\d_]+(?:(?:[-_+.]|%20)[^\W\d_]+)+")
_TOKEN = re.compile(r"[^\s\"'<>]{12,}")
_ONLY_A_SESSIONS = lazy(
    r"phpsessid|jsessionid\w*|asp\.net_sessionid|aspsessionid\w*|\.aspxauth|connect\.sid|oscsid|zenid|cftoken"
    r"|(?:laravel|ci|rack)[_.]session|s?sess[0-9a-f]{32}|.*(?:[cx]srf|clearance|(?:auth|access|session)[_.-]?token).*",
    re.IGNORECASE,
)
_OF_BROWSING_HISTORY = lazy(
    r"(?i:viewed|visited)|(?<![a-z])(?:[Ll]ast|[Rr]ecent|[Pp]rev|[Pp]revious|[Ss]een|[Ss]elected)(?![a-z])"
)
_OF_AN_ACCOUNT = lazy(r"(?:user|name|mail|account|member|customer|(?<![a-z])u)[_-]?(?:id)?$", re.IGNORECASE)
_LOGIN = "@login"  # no host has this name. Its jar lists the cookies that logins have set, without their values


class Jars:
    """A spider's jars, as of one generation of its login."""

    def __init__(self, data: Data, spider: str, generation: int, session_ids: set[str]) -> None:
        """Open a spider's jars.

        `session_ids` gets the value of each cookie that may be a session's, however briefly a jar holds it.
        """
        self._table = data.cookies(spider)
        self.generation = self._saved_generation = generation
        """The generation of the login that the jars belong to. A new login raises it, and then saves the jars."""
        self.stand_ins: Mapping[str, str] = {}
        """The placeholders of the spider's secrets, by value. They are stored in place of the values."""
        self._open: dict[str, tuple[CookieJar, Jar]] = {}
        self._tokens = session_ids
        self._long_cookies: dict[tuple[str, str], Cookie] = {}
        """Every cookie with a long value that has been in a jar, by name and value."""
        self._set: set[str] = set()
        """The names of the cookies that were set since the jars were opened."""
        self._lock = threading.Lock()

    def of(self, host: str) -> CookieJar:
        with self._lock:
            if host not in self._open:
                stored = self._table.get(host) or Jar(generation=self.generation)
                self._open[host] = _Jar(_unsealed(stored.cookies, self.stand_ins), self._note_set), stored
                for cookie in stored.cookies:
                    self._note(cookie)
            return self._open[host][0]

    def for_a_guest(self) -> CookieJar:
        """Return an empty jar that is never saved."""
        return _Jar([], self._note)

    def hosts(self, most: int) -> list[str]:
        """Return the hosts whose jars are open, and up to `most` of the hosts with a stored jar."""
        with self._lock:
            return [*self._open, *(host for host in self._table.first(most) if host != _LOGIN)]

    def listed(self, host: str) -> list[Cookie]:
        return _cookies_in(self.of(host))

    def change(self, host: str, before: list[Cookie], after: list[Cookie]) -> None:
        """Apply the difference between `before` and `after` to a host's jar, which others may have changed since."""
        jar = self.of(host)
        for each in (each for each in before if each not in after):
            with suppress(KeyError):
                jar.clear(each.domain, each.path, each.name)
        for cookie in _Jar([each for each in after if each not in before], self._note_set):
            jar.set_cookie(cookie)

    def session_ids(self, host: str, given: str) -> list[str]:
        """Return the values of this batch's cookies that may be session ids. `given` is the user's Cookie header."""
        self.of(host)
        return list(self._tokens | session_ids_in_header(given))

    def session_ids_in(self, response: Response, given: str) -> list[str]:
        """Return the session ids that a response shows, as it spells them.

        Removing them alters scraped values, so each needs evidence.
        """
        own = _in_header(given) if given else []
        cookies = [
            each for each in (*list(self._long_cookies.values()), *own) if not _OF_BROWSING_HISTORY.search(each.name)
        ]
        text = response.url.encode(errors="replace") + b" " + response.body if cookies else b""
        ids, in_urls = set[str](), None
        for cookie in cookies:
            value = _token_of(cookie)
            shown = {found[0].decode() for found in spellings.escaped(value, text)}
            shown |= {value, unquote(value)} if shown else set()
            if not re.search('[{"&,]', unquote(value)):  # or it is a record, whose other parts are content
                shown |= {part for part in spellings.parts_of(value) if part.encode() in text}
            shown.discard(response.account or "")
            if not shown:
                continue
            if _ONLY_A_SESSIONS.fullmatch(cookie.name) or self._is_a_members(cookie, by_hand=cookie in own):
                ids |= shown
            elif _SESSION_NAME.search(cookie.name) or cookie.name == "s":
                in_urls = possible_ids(text.decode("latin-1")) if in_urls is None else in_urls
                if shown & in_urls or any(f"token={each}".encode() in text for each in shown):
                    ids |= shown
        return sorted(ids)

    def _is_a_members(self, cookie: Cookie, *, by_hand: bool) -> bool:
        """Whether a cookie holds the session of a login, or of the operator. `by_hand` is for one from `headers`."""
        value = _token_of(cookie)
        if not (self.generation or by_hand) or "@" in unquote(value):
            return False
        if _OF_AN_ACCOUNT.search(cookie.name) and (len(value) < 24 or cookie.name.lower().endswith("id")):
            return False  # the member's name or number, which is content
        if _SESSION_NAME.search(cookie.name):
            return True
        login = None if by_hand else self._login
        if login is None or login.generation < self.generation:  # the cookies are from the operator's browser
            return bool(_tokens_in([cookie])) and not (value.isdecimal() and len(value) < 16)
        is_like_an_id = len(value) >= 20 or spellings.is_random(value) or bool(_tokens_in([cookie]))
        return is_like_an_id and any(each.name == cookie.name for each in login.cookies)

    @cached_property
    def _login(self) -> Jar | None:
        return self._table.get(_LOGIN)

    def _note(self, cookie: Cookie) -> None:
        if value := _token_of(cookie):
            self._long_cookies[cookie.name, value] = cookie
            self._tokens.update(_tokens_in([cookie]))

    def _note_set(self, cookie: Cookie) -> None:
        self._set.add(cookie.name)
        self._note(cookie)

    def _note_login(self) -> None:
        """Store the names of the cookies that may carry the new login's session.

        Earlier cookies count too, since a login may go on in a guest's session or in that of the login before.
        """
        earlier = self._login.cookies if self._login else self._long_cookies.values()
        names = sorted(self._set | {each.name for each in earlier})[:_MOST_COOKIES]
        self._login = Jar([Cookie(name, None, "", "") for name in names], self.generation)
        self._table.put({_LOGIN: self._login})
        self._saved_generation = self.generation

    def save(self) -> None:
        """Store the changed jars. A worker that began before a new login does not put the old session back."""
        if self.generation > self._saved_generation:
            self._note_login()
        jars = {
            host: Jar(_sealed(_cookies_in(jar), self.stand_ins), self.generation)
            for host, (jar, _) in self._open.items()
        }
        changed = [host for host, (_, stored) in self._open.items() if jars[host] != stored]
        self._table.update_many(
            changed, lambda host, row: None if row and row.generation > self.generation else jars[host]
        )


def _sealed(cookies: list[Cookie], stand_ins: Mapping[str, str]) -> list[Cookie]:
    """Return cookies with a placeholder for each secret that the site put in them. One that spells its own is lost."""
    cookies = [each for each in cookies if MARK not in (each.value or "")]
    for value, placeholder in _spellings(stand_ins):
        cookies = [
            replace(each, value=each.value.replace(value, placeholder))
            if each.value and (len(value) >= 8 or value == each.value)
            else each
            for each in cookies
        ]
    return cookies


def _unsealed(cookies: list[Cookie], stand_ins: Mapping[str, str]) -> list[Cookie]:
    for value, placeholder in _spellings(stand_ins):
        cookies = [replace(each, value=each.value and each.value.replace(placeholder, value)) for each in cookies]
    return cookies


def _spellings(stand_ins: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for value, placeholder in stand_ins.items():
        if MARK in placeholder:
            yield quote(value, "", errors="surrogateescape"), f"%%{placeholder}"
            yield value, placeholder


def for_host(host: str, cookies: Iterable[Cookie]) -> list[Cookie]:
    """Return the cookies that a browser would send to a host, in the form that the host's jar has them."""
    name = without_port(host)
    # The standard library files the cookies of a name without a dot under NAME.local.
    domain = name if "." in name else f"{name}.local"
    return [
        replace(cookie, domain=cookie.domain if cookie.domain.startswith(".") and "." in name else domain)
        for cookie in cookies
        if cookie.domain == name or (cookie.domain.startswith(".") and f".{name}".endswith(cookie.domain))
    ]


def session_ids_in_header(given: str) -> set[str]:
    return _tokens_in(_in_header(given))


def _in_header(given: str) -> list[Cookie]:
    pairs = (pair.strip().partition("=") for pair in given.split(";"))
    return list(filter(_token_of, (Cookie(name, value, "", "/", http_only=True) for name, _, value in pairs)))


def _token_of(cookie: Cookie) -> str:
    """Return a cookie's value if it could be a session id, or else an empty string."""
    value = (cookie.value or "").strip('"')
    return value if _TOKEN.fullmatch(value) else ""


def _tokens_in(cookies: Iterable[Cookie]) -> set[str]:
    """Return the values of the cookies that look like a session's. That is enough to hide them in what is shown."""
    return {
        _token_of(each)
        for each in cookies
        if _SESSION_NAME.search(each.name)
        or _ONLY_A_SESSIONS.fullmatch(each.name)
        or (each.http_only and not _WORDS.fullmatch(each.value or ""))
    } - {""}


class _Jar(CookieJar):
    def __init__(self, cookies: Iterable[Cookie], on_set: Callable[[Cookie], None]) -> None:
        super().__init__()
        self._on_set = on_set
        for each in cookies:
            options = {"domain": each.domain, "path": each.path, "secure": each.secure, "expires": each.expires}
            rest = {"HttpOnly": None} if each.http_only else {}
            super().set_cookie(create_cookie(each.name, each.value, rest=rest, **options))  # type: ignore[arg-type]  # None is allowed

    def set_cookie(self, cookie: cookiejar.Cookie) -> None:
        self._on_set(_stored(cookie))
        super().set_cookie(cookie)

    def make_cookies(self, response: Any, request: Any) -> list[cookiejar.Cookie]:
        made = super().make_cookies(response, request)
        return [each for each in made if len(each.name) + len(each.value or "") <= _LARGEST_COOKIE][-_MOST_COOKIES:]

    def extract_cookies(self, response: Any, request: Any) -> None:
        """Take a response's cookies, and drop any beyond the limit, session cookies last.

        A site that sets a new cookie on each page would in the end refuse the header that brings them all back.
        """
        with self._cookies_lock:  # type: ignore[attr-defined]
            super().extract_cookies(response, request)
            if len(self) > _MOST_COOKIES:
                for each in sorted(map(_stored, self), key=lambda each: bool(_tokens_in([each])))[:-_MOST_COOKIES]:
                    self.clear(each.domain, each.path, each.name)


def _cookies_in(jar: CookieJar) -> list[Cookie]:
    with jar._cookies_lock:  # type: ignore[attr-defined]  # iterating does not take it, and other threads are downloading
        jar.clear_expired_cookies()
        return list(map(_stored, jar))


def _stored(cookie: cookiejar.Cookie) -> Cookie:
    http_only = cookie.has_nonstandard_attr("HttpOnly") or cookie.has_nonstandard_attr("httponly")
    return Cookie(cookie.name, cookie.value, cookie.domain, cookie.path, cookie.secure, cookie.expires, http_only)
