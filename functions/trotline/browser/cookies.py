"""Cookies on their way between the jars, of which each host has one, and Chromium, which has one for all."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

from trotline.engine.http.cookies import for_host
from trotline.engine.http.scope import without_port
from trotline.engine.model.hosts import Cookie


class Cookies:
    def __init__(self, jars: dict[str, list[Cookie]], home: str) -> None:
        self._jars = jars
        self._home = home
        self._owners: dict[str, set[str]] = defaultdict(set)
        """The hosts that have set a cookie, by the cookie's name."""
        self._unfit: dict[str, list[Cookie]] = defaultdict(list)
        for host, cookies in jars.items():
            self.note(host, (cookie.name for cookie in cookies))

    async def hand_to(self, context: BrowserContext) -> None:
        # Where two jars have a cookie of their common domain, the page's own host has the last word.
        for host in sorted(self._jars, key=self._home.__eq__):
            for cookie in self._jars[host]:
                try:
                    await context.add_cookies([_for_chromium(cookie, host)])
                except Error:
                    self._unfit[host].append(cookie)

    def note(self, host: str, set_cookies: Iterable[str]) -> None:
        for each in set_cookies:
            self._owners[each.partition("=")[0].strip()].add(host)

    def header(self, host: str, given: str, offered: str) -> str:
        """Return a host's Cookie header. A cookie that Chromium `offered` replaces a `given` one of the same name."""
        own = [pair for pair in _pairs(offered) if self._is_for(host, pair.partition("=")[0])]
        names = {pair.partition("=")[0] for pair in own}
        return "; ".join([pair for pair in _pairs(given) if pair.partition("=")[0] not in names] + own)

    async def take_from(self, context: BrowserContext, hosts: Iterable[str]) -> dict[str, list[Cookie]]:
        """Return the jars as they are now: those that were handed over, and those of `hosts`."""
        with suppress(Error):
            found = [_from_chromium(each) for each in await context.cookies()]
            return {
                host: [each for each in for_host(host, found) if self._is_for(host, each.name)] + self._unfit[host]
                for host in {*self._jars, *hosts}
            }
        return {}

    def _is_for(self, host: str, name: str) -> bool:
        """Whether a cookie may go to a host. A browser shares cookies between a machine's ports; Trotline does not."""
        owners = self._owners.get(name) or {self._home}
        return host in owners or all(without_port(owner) != without_port(host) for owner in owners)


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]


def _for_chromium(cookie: Cookie, host: str) -> Any:
    name = without_port(host)
    domain = cookie.domain if cookie.domain.startswith(".") and "." in name else name
    place = {"domain": domain, "path": cookie.path or "/", "expires": cookie.expires or -1}
    return {
        "name": cookie.name,
        "value": cookie.value or "",
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
    } | place


def _from_chromium(found: Any) -> Cookie:
    expires = int(found["expires"]) if found["expires"] > 0 else None
    alike = {part: found[part] for part in ("name", "value", "domain", "path", "secure")}
    return Cookie(**alike, expires=expires, http_only=found["httpOnly"])
