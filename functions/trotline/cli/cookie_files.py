"""Cookies as people get them out of a browser: cookies.txt, an extension's JSON, or a copied Cookie header."""

import json
import re
import time
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.engine.host_rows import Cookie

_FORMS = "a cookies.txt file, a browser extension's JSON export, or one copied Cookie header"
_HTTP_ONLY = "#HttpOnly_"
_FLAG = r"[\t ]+(true|false)[\t ]+"
_LINE = re.compile(rf"(\S+){_FLAG}(/\S*){_FLAG}(?:(-?[\d.]+)[\t ]+)?(\S+)(?:[\t ]+(.*))?", re.IGNORECASE)


def read_cookies(path: Path) -> list[Cookie]:
    """No message quotes the file, since its lines are secrets."""
    try:
        text = path.read_text("utf-8-sig").strip()
    except OSError as error:
        raise TrotlineError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TrotlineError(f"{path} is not UTF-8 text; save it as that") from None
    try:
        cookies = _from_json(text) if text.startswith(("[", "{")) else _from_lines(text)
    except (ValueError, KeyError, OverflowError, TypeError, AttributeError) as error:
        where = f" ({error})" if isinstance(error, ValueError) else ""
        raise TrotlineError(f"{path} is not {_FORMS}{where}") from None
    if odd := next((each for each in cookies if not re.fullmatch(r"[ -:<-~]*", f"{each.name}{each.value}")), None):
        raise TrotlineError(f"in {path}, the cookie {odd.name!a} has a character that a cookie cannot have")
    living = [cookie for cookie in cookies if cookie.expires is None or cookie.expires > time.time()]
    if not living:
        raise TrotlineError(f"every cookie in {path} has expired" if cookies else f"{path} holds no cookies")
    return living


def _from_json(text: str) -> list[Cookie]:
    data = json.loads(text)
    return [
        Cookie(
            each["name"],
            each["value"],
            _domain(each["domain"], each.get("hostOnly") is False),
            each.get("path") or "/",
            each.get("secure") is True,
            _expiry(each.get("expirationDate") or each.get("expires")),
            http_only=each.get("httpOnly") is True,
        )
        for each in (data["cookies"] if isinstance(data, dict) else data)
    ]


def _from_lines(text: str) -> list[Cookie]:
    cookies = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        http_only, line = line.startswith(_HTTP_ONLY), line.removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        if found := _LINE.fullmatch(line):
            domain, subdomains, path, secure, expires, name, value = found.groups()
            domain = _domain(domain, subdomains.lower() == "true")
            cookies.append(
                Cookie(name, value or "", domain, path, secure.lower() == "true", _expiry(expires), http_only)
            )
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


def _expiry(value: Any) -> int | None:
    """Zero and less mean a cookie for the browser's session."""
    return int(float(value)) if value and float(value) > 0 else None
