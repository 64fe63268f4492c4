"""Where a spider may go, and what it may tell each host."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Protocol
from urllib.parse import unquote_to_bytes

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
    def __init__(self, settings: ScopeSettings, start_urls: Iterable[str]) -> None:
        typed = [can_ada.parse(url) for url in settings.url]
        self.origins = {url.origin for url in typed} | set(map(origin_of, start_urls))
        self._starts = {host_of(origin) for origin in self.origins}
        self._sites = {host.removeprefix("www.") for host in self._starts}
        self._named = {host for host in settings.hosts if not host.startswith("*")}
        self._suffixes = tuple(host[1:] for host in settings.hosts if host.startswith("*"))
        self._own_headers = DEFAULT_HEADERS | settings.headers
        self._headers = {name: value for name, value in self._own_headers.items() if name in _FOR_ANY_HOST}
        self._logins = {
            url.host: "Basic " + b64encode(unquote_to_bytes(f"{url.username}:{url.password}")).decode()
            for url in typed
            if url.has_credentials()
        }
        self.agent = self._headers["user-agent"]

    def allows_link(self, url: str, found_on: str) -> bool:
        host = host_of(url)
        return host in self._starts or host == host_of(found_on) or self._listed(host)

    def allows_redirect(self, url: str) -> bool:
        """Whether a redirect may lead to a URL. Unlike a link, it may add `www.` to a start host or drop it."""
        return self.names(host_of(url)) or self._listed(host_of(url))

    def is_start(self, host: str) -> bool:
        return host in self._starts

    def names(self, host: str) -> bool:
        """Whether the user named this very host, and so means it even if its address is private."""
        return host.removeprefix("www.") in self._sites or host in self._named or without_port(host) in self._named

    def headers(self, url: str, *, guest: bool = False) -> dict[str, str]:
        """Return the headers to send to a URL.

        Credentials go only to a start host, and in the clear only if its start URL was in the clear.
        """
        host = host_of(url)
        if guest or (origin_of(url) not in self.origins and f"http://{host}" not in self.origins):
            return self._headers
        return self._own_headers | {"authorization": self._logins[host]} if host in self._logins else self._own_headers

    def _listed(self, host: str) -> bool:
        return any(name in self._named or name.endswith(self._suffixes) for name in (host, without_port(host)))


def with_userinfo(text: str, userinfo: Mapping[str, str]) -> str:
    """Add the `user:password` of a URL's origin, unless it has its own. What was typed for http serves https too."""
    url = can_ada.parse(text)
    found = userinfo.get(url.origin) or userinfo.get(f"http://{url.host}")
    return url.href.replace("://", f"://{found}@", 1) if found and not url.has_credentials() else text


def without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)
