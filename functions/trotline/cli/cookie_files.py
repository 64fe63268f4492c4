"""Cookies as people get them out of a browser: cookies.txt, an extension's JSON, or a copied Cookie header."""

import json
import re
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from trotline.authoring.errors import TrotlineError
from trotline.engine.model.hosts import Cookie

_FORMS = "a cookies.txt file, a browser extension's JSON export, or one copied Cookie header"
_HTTP_ONLY = "#HttpOnly_"
_TABBED = re.compile(r"(\S+)\t(true|false)\t([^\t]*)\t(true|false)\t([^\t]*)\t([^\t]*)(?:\t(.*))?", re.IGNORECASE)
# Pasting often turns the tabs into spaces.
_FLAG = r"\s+(true|false)\s+"
_SPACED = re.compile(rf"(\S+){_FLAG}(/\S*){_FLAG}(?:(-?[\d.]+)\s+)?(\S+)(?:\s+(.*))?", re.IGNORECASE)


def read_cookies(path: Path) -> list[Cookie]:
    """Read the cookies in a file. No error message quotes the file, since its lines are secrets."""
    try:
        text = path.read_text("utf-8-sig").strip()
    except OSError as error:
        raise TrotlineError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TrotlineError(f"{path} is not UTF-8 text; save it as that") from None
    try:
        cookies = _from_json(text) if text.startswith(("[", "{")) else _from_lines(text)
    except (ValueError, RecursionError) as error:
        raise TrotlineError(f"{path} is not {_FORMS} ({error})") from None
    cookies = [_as_sent(cookie) for cookie in cookies if cookie.name]  # a browser may hold one without a name
    if odd := next((each for each in cookies if re.search(r"[\0-\x1f;\x7f]", f"{each.name}{each.value}")), None):
        raise TrotlineError(f"in {path}, the cookie {odd.name!a} has a character that a cookie cannot have")
    living = [cookie for cookie in cookies if cookie.expires is None or cookie.expires > time.time()]
    if not living:
        raise TrotlineError(f"every cookie in {path} has expired" if cookies else f"{path} holds no cookies")
    return living


def _as_sent(cookie: Cookie) -> Cookie:
    """Return a cookie with the bytes that a browser sends.

    A browser sends UTF-8, and headers are written as Latin-1.
    """
    name, value = (
        (text or "").strip().encode(errors="replace").decode("latin-1") for text in (cookie.name, cookie.value)
    )
    return replace(cookie, name=name, value=value)


def _from_json(text: str) -> list[Cookie]:
    data = json.loads(text)
    listed = data.get("cookies") if isinstance(data, dict) else data
    if not isinstance(listed, list):
        raise ValueError("it has no list of cookies")
    return [_from_object(each, f"cookie {number}") for number, each in enumerate(listed, 1)]


def _from_object(each: Any, where: str) -> Cookie:
    for key in ("name", "value", "domain"):
        if not (isinstance(each, dict) and isinstance(each.get(key), str)):
            raise ValueError(f"{where} has no text for its {key}")
    return Cookie(
        each["name"],
        each["value"],
        _domain(each["domain"].strip(), each.get("hostOnly") is False),
        str(each.get("path") or "/"),
        each.get("secure") is True,
        _expiry(each.get("expirationDate") or each.get("expires"), where),
        http_only=each.get("httpOnly") is True,
    )


def _from_lines(text: str) -> list[Cookie]:
    cookies = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        http_only, line = line.startswith(_HTTP_ONLY), line.removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        if found := _TABBED.fullmatch(line) or _SPACED.fullmatch(line):
            domain, subdomains, path, secure, expires, name, value = found.groups()
            domain = _domain(domain, subdomains.lower() == "true")
            expiry = _expiry(expires, f"line {number}")
            cookies.append(Cookie(name, value or "", domain, path or "/", secure.lower() == "true", expiry, http_only))
            continue
        header = re.sub(r"^cookie:\s*", "", line, flags=re.IGNORECASE)
        pairs = [pair.strip().partition("=") for pair in header.split(";") if pair.strip()]
        if not all(equals and re.fullmatch(r"[^\s,\"']+", name) for name, equals, _ in pairs):
            raise ValueError(f"line {number}")
        cookies += [Cookie(name, value, "", "/", http_only=True) for name, _, value in pairs]
    return cookies


def _domain(domain: str, subdomains: bool) -> str:
    domain = re.sub(r":\d+$", "", domain.lower())
    return "." + domain.lstrip(".") if subdomains else domain


def _expiry(value: Any, where: str) -> int | None:
    """Return a cookie's expiry time, or None for a session cookie, whose expiry is zero or less."""
    try:
        return max(int(float(value or 0)), 0) or None
    except (ValueError, OverflowError, TypeError):
        raise ValueError(f"the expiry of {where} is not a number of seconds") from None
