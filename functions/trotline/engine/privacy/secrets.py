"""The values of named secrets: put into a text just before it is used, and taken out of whatever comes back."""

import json
import os
import re
import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from typing import Literal
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from trotline.authoring.errors import TrotlineError
from trotline.authoring.secrets import MARK, PLACEHOLDER, secret
from trotline.engine.model.response import Response
from trotline.engine.privacy import spellings

Place = Literal["text", "url", "form", "json"]
TYPED = "TYPED_"
"""The start of the name of a secret that holds a credential from `--header`."""

_OF_A_CREDENTIAL = re.compile(r"auth|token|key|secret|cookie|sess|passw|signature|credential|jwt|csrf|xsrf")
_OF_NO_CREDENTIAL = re.compile(r"user-agent|from|referer|origin|host|(?:accept|content-|if-|sec-).*")
_KEPT_FOR = 60  # seconds, after which a value is read again, since it may have been rotated
_DISTINCT = 8  # characters. A page may have a shorter value by chance
_BEFORE_PATH = re.compile(r"[^/?#]*//[^/?#]*")


class SecretNotSet(TrotlineError):
    def __init__(self, name: str, where: str = "") -> None:
        remedy = f"trotline secret {name} {where}".strip()
        if "--stack" not in where:
            remedy = f"set the environment variable {name}, or run: trotline secret {name}"
        if name.startswith(TYPED):
            remedy = f"it was typed with --header, and is not stored. Give `crawl` that header again, or {remedy}"
        super().__init__(f"the secret {name} is not set; {remedy}")
        self.name = name


class Secrets:
    """The port to wherever secrets are kept. `where` is the option that points a command at that place."""

    def __init__(self, read: Callable[[str], str | None] = os.environ.get, where: str = "") -> None:
        self._read, self._where = read, where
        self._kept: dict[str, tuple[float, str]] = {}

    def value(self, name: str) -> str:
        """Return a secret's value. Raises `SecretNotSet`."""
        until, value = self._kept.get(name, (0.0, ""))
        if time.monotonic() >= until:
            # A value that comes from a file often ends in a line break.
            if not (value := (self._read(name) or "").strip()):
                raise SecretNotSet(name, self._where)
            self._kept[name] = time.monotonic() + _KEPT_FOR, value
        return value

    def forget(self) -> None:
        """Have each value read again when it is next needed."""
        self._kept.clear()

    def missing(self, names: Iterable[str]) -> list[str]:
        """Return those of the secrets that are not set."""
        return [name for name in sorted(names) if not (self._read(name) or "").strip()]

    def fill(self, text: str, place: Place = "text") -> str:
        """Return a text with each placeholder's value, escaped for its place. Raises `SecretNotSet`.

        Give it only a text that the user wrote, since a scraped one may spell a placeholder too.
        """
        if MARK not in text:
            return text
        return PLACEHOLDER.sub(lambda found: _escaped(self.value(found[1]), place, found), text)

    def stand_ins(self, names: Iterable[str]) -> dict[str, str]:
        """Return each secret's placeholder by its value, for `hide` and `hide_in`."""
        values = {name: self.value(name) for name in sorted(names)}
        # A typed cookie may be a language or a member's name, which pages have as their content.
        return {value: secret(name) for name, value in values.items() if is_token(value) or not name.startswith(TYPED)}

    def fill_header(self, value: str) -> str:
        """Return a header's value, filled. `Basic user:password` is then encoded, which a placeholder cannot be."""
        if MARK in value and value.startswith("Basic ") and ":" in value:
            return f"Basic {b64encode(self.fill(value[6:]).encode(errors='surrogateescape')).decode()}"
        return self.fill(value)


def is_token(text: str) -> bool:
    """Whether a text looks made by a machine, so that no page has it by chance."""
    return " " not in text and (len(text) >= 20 or (len(text) >= _DISTINCT and spellings.is_random(text)))


def is_credential(header: str, value: str | None = None) -> bool:
    """Whether a header may hold a credential, going by its name in lower case, and by its value if that is given."""
    is_random = value is not None and any(map(is_token, value.split()))
    return bool(_OF_A_CREDENTIAL.search(header) or is_random) and not _OF_NO_CREDENTIAL.fullmatch(header)


def hide(text: str, stand_ins: Mapping[str, str]) -> str:
    """Return a text with a stand-in for each value, however that is escaped."""
    data, count = _hidden(text.encode(errors="surrogatepass"), stand_ins)
    return data.decode(errors="surrogatepass") if count else text


def hide_in(response: Response, stand_ins: Mapping[str, str]) -> Response:
    """Return a response with a stand-in wherever it echoes a value, and with the number of those in `echoes`."""
    body, echoes = _hidden(response.body, stand_ins)
    headers = {}
    for name, text in response.headers.items():
        data, count = _hidden(text.encode("latin-1", "replace"), stand_ins)
        headers[name], echoes = data.decode("latin-1") if count else text, echoes + count
    missed = {cause: hide(url, stand_ins) for cause, url in response.missed.items()}
    return replace(response, body=body, headers=headers, echoes=echoes, missed=missed)


def _hidden(data: bytes, stand_ins: Mapping[str, str]) -> tuple[bytes, int]:
    count = 0
    for value in sorted(stand_ins, key=len, reverse=True):  # one may be a part of another
        for spelling in dict.fromkeys([value, value.replace(" ", "+")]):
            parts, kept_from = [], 0
            for start, end in sorted({found.span() for found in spellings.escaped(spelling, data)}):
                is_parameter = data[start - 1 : start] == b"=" and not data[end : end + 1].isalnum()
                if start >= kept_from and (len(value) >= _DISTINCT or is_parameter):
                    parts += [data[kept_from:start], stand_ins[value].encode()]
                    kept_from, count = end, count + (MARK in stand_ins[value])
            data = b"".join([*parts, data[kept_from:]]) if parts else data
    return data, count


def _escaped(value: str, place: Place, found: re.Match[str]) -> str:
    if place == "json":
        return json.dumps(value)[1:-1]
    if place == "form":
        return quote_plus(value, errors="surrogateescape")
    if place == "text" or not found.start():  # a secret may be a whole URL, or its start
        return value
    authority = _BEFORE_PATH.match(found.string)
    if authority and found.start() < authority.end():
        is_userinfo = "@" in found.string[found.end() : authority.end()]
        return quote(value, "", errors="surrogateescape") if is_userinfo else value
    return quote(value, "" if "?" in found.string[: found.start()] else "/:@=+", errors="surrogateescape")
