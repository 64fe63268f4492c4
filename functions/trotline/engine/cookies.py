"""Cookies between batches. Each spider has a jar for each host, so no cookie can reach another."""

from collections.abc import Iterable
from http.cookiejar import CookieJar

from requests.cookies import create_cookie

from trotline.engine.rows import Cookie


def jar_of(cookies: Iterable[Cookie]) -> CookieJar:
    jar = CookieJar()
    for each in cookies:
        options = {"domain": each.domain, "path": each.path, "secure": each.secure, "expires": each.expires}
        jar.set_cookie(create_cookie(each.name, each.value, **options))  # type: ignore[arg-type]  # None is allowed
    return jar


def cookies_in(jar: CookieJar) -> list[Cookie]:
    jar.clear_expired_cookies()
    return [Cookie(each.name, each.value, each.domain, each.path, each.secure, each.expires) for each in jar]
