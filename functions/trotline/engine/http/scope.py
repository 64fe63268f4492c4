"""Where a spider may go, and what it may tell each host."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Protocol
from urllib.parse import unquote

import can_ada

from trotline import __version__
from trotline.authoring.urls import host_of, origin_of

DEFAULT_HEADERS = {"user-agent": f"Trotline/{__version__}", "accept": "*/*", "accept-encoding": "gzip, deflate"}
_FOR_ANY_HOST = ("user-agent", "from", "accept", "accept-language", "accept-encoding")


class ScopeSettings(Protocol):
    """The settings that a scope is made from."""

    @property
    def url(self) -> tuple[str, ...]: ...
    @property
    def hosts(self) -> tuple[str, ...]: ...
    @property
    def headers(self) -> dict[str, str]: ...


class Scope:
    def __init__(self, settings: ScopeSettings, start_urls: Iterable[str], listed: Iterable[str] = ()) -> None:
        typed = [can_ada.parse(url) for url in settings.url]
        self.origins = {url.origin for url in typed} | set(map(origin_of, start_urls))
        self._starts = {host_of(origin) for origin in self.origins}
        self._sites = {host.removeprefix("www.") for host in self._starts}
        self._listed_origins = set(map(origin_of, listed))
        self.listed_hosts = set(map(host_of, self._listed_origins))
        """The hosts of the spider's `urls`. No link leads from one to another, so editing the list changes no page."""
        self._sites.update(host.removeprefix("www.") for host in self.listed_hosts)
        self.is_only_listed = not self.origins
        self._own_origins = self.origins or self._listed_origins
        self._named = {host for host in settings.hosts if not host.startswith("*")}
        self._suffixes = tuple(host[1:] for host in settings.hosts if host.startswith("*"))
        self._own_headers = DEFAULT_HEADERS | settings.headers
        self._headers = {name: value for name, value in self._own_headers.items() if name in _FOR_ANY_HOST}
        self._logins = {
            url.host: unquote(f"{url.username}:{url.password}", errors="surrogateescape")
            for url in typed
            if url.has_credentials()
        }
        self.agent = self._headers["user-agent"]

    def allows_link(self, url: str, found_on: str) -> bool:
        host = host_of(url)
        return host in self._starts or host == host_of(found_on) or self._is_in_hosts(host)

    def allows_redirect(self, url: str) -> bool:
        """Whether a redirect may lead to a URL. Unlike a link, it may add `www.` to a start host or drop it."""
        return self.names(host_of(url)) or self._is_in_hosts(host_of(url))

    def is_start(self, host: str) -> bool:
        return host in self._starts or host in self.listed_hosts

    def start_hosts(self) -> Iterator[str]:
        return chain(self._starts, self.listed_hosts)

    def gets_credentials(self, url: str) -> bool:
        return origin_of(url) in self._own_origins or f"http://{host_of(url)}" in self._own_origins

    def origins_for(self, url: str) -> set[str]:
        """Return the origins that get the spider's credentials, as far as a page needs to know."""
        return self.origins or self._listed_origins & {origin_of(url), f"http://{host_of(url)}"}

    def names(self, host: str) -> bool:
        """Whether the user named this very host, and so means it even if its address is private."""
        return host.removeprefix("www.") in self._sites or host in self._named or without_port(host) in self._named

    def headers(
        self, url: str, *, guest: bool = False, fill: Callable[[str], str] | None = None, more: Mapping[str, str] = {}
    ) -> dict[str, str]:
        """Return the headers to send to a URL.

        Credentials go only to a start host, and in the clear only if its start URL was in the clear. The hosts of a
        list get them only if there is no other start. `more` are the login's, and `fill` puts in secrets.
        """
        host = host_of(url)
        if guest or not self.gets_credentials(url):
            return self._headers
        own = {**self._own_headers, **more} if more else self._own_headers
        own = {name: fill(value) for name, value in own.items()} if fill else own
        if host not in self._logins or "authorization" in more:
            return own
        return own | {"authorization": f"Basic {b64encode(_as_bytes(self._logins[host], fill)).decode()}"}

    def basic_logins(self, fill: Callable[[str], str]) -> set[bytes]:
        """Return the `user:password` of each start URL that has one."""
        return {_as_bytes(login, fill) for login in self._logins.values()}

    def _is_in_hosts(self, host: str) -> bool:
        return any(name in self._named or name.endswith(self._suffixes) for name in (host, without_port(host)))


def _as_bytes(login: str, fill: Callable[[str], str] | None) -> bytes:
    return (fill(login) if fill else login).encode(errors="surrogateescape")


def with_userinfo(text: str, userinfo: Mapping[str, str]) -> str:
    """Add the `user:password` of a URL's origin, unless it has its own. What was typed for http serves https too."""
    url = can_ada.parse(text)
    found = userinfo.get(url.origin) or userinfo.get(f"http://{url.host}")
    return url.href.replace("://", f"://{found}@", 1) if found and not url.has_credentials() else text


def without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)
