"""Hiding API keys in what is shown. What is stored keeps them, since requests and entities' keys depend on them."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar, cast
from urllib.parse import unquote, unquote_plus

import msgspec
from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, MatchKind
from msgspec.structs import replace

from trotline.engine.entities.merge import FLAGS, values_of
from trotline.engine.model.entities import Columns
from trotline.engine.model.response import Response
from trotline.engine.model.runs import Run
from trotline.engine.privacy import spellings
from trotline.engine.storage import api_keys
from trotline.engine.storage.api_keys import ApiKey
from trotline.engine.storage.data import Data
from trotline.engine.util.digest import digest

T = TypeVar("T")

REDACTED = "REDACTED"
_CASES = {case(ending) for ending in api_keys.NAME_ENDINGS for case in (str.lower, str.title, str.upper)}
# These few short patterns, in this mode, are searched for with vector instructions.
_NAMED = BytesAhoCorasick(
    sorted({f"{ending[-6:]}=".encode() for ending in (*_CASES, "appId", "AppId", "appID")}), MatchKind.LeftmostFirst
)
_LAST_LETTERS = "|".join(ending[-3:] for ending in api_keys.NAME_ENDINGS)
# It starts at the equals sign, since a search for one character is many times quicker than one for a name.
_VALUE = re.compile(rf"=(?<=(?i:{_LAST_LETTERS})=)((?:[\w%.~+/=:!*$@|,-]|\\/)*[\w=+/~-])", re.ASCII)
_NAME = re.compile(r"(?:[?&;]|\\u0026)([\w%.\[\]$-]+)\Z")
_LONGEST_NAME = 66
_TELLING = 12  # characters at the start of a key


class Redactor:
    """A filter that replaces the API keys which a spider has used, in any spelling.

    A key becomes `REDACTED`, so that nothing seems to change when it is rotated. Where two texts must stay apart, it
    is *tagged*: a short hash follows.
    """

    def __init__(self, keys: Collection[ApiKey] = ()) -> None:
        self.keys = frozenset(keys)
        self._named = {(key.name, unquote(key.value)) for key in keys}
        self._has_plain_keys = not all(key.is_distinct for key in keys)
        by_part: dict[str, set[str]] = {}
        for key in (key for key in keys if key.is_distinct):
            for value in (key.value, unquote(key.value), unquote_plus(key.value)):
                by_part.setdefault(_longest_part(value), set()).add(value)
        self._values = list(by_part.values())
        self._finder = AhoCorasick(list(by_part)) if by_part else None
        self._hints = AhoCorasick([*by_part, *(_longest_part(key.value) for key in keys)]) if keys else None

    def value(self, value: T, *, tagged: bool = False) -> T:
        """Hide the known keys in a scraped value. What only looks like a key is the page's own, and stays."""
        if self._hints is None or not self._hints.find_matches_as_indexes(msgspec.json.encode(value).decode()):
            return value
        return cast(T, _in_texts(value, lambda text, apart: self._hidden(text, tagged=tagged or apart, by_name=False)))

    def message(self, value: T) -> T:
        """Hide the known keys, and any parameter that looks like one, in Trotline's own URLs and sentences."""
        return cast(T, _in_texts(value, lambda text, _: self._cut_off(self._hidden(text, tagged=False, by_name=True))))

    def record(self, columns: Columns, record: dict[str, Any]) -> dict[str, Any]:
        """Return an entity's record as it may be shown. The record is changed in place."""
        if self.keys and (shown := self.value(record)) is not record:
            names = (name for name, column in columns.items() if column.key or column.refers_to)
            record |= shown | {name: self.value(record[name], tagged=True) for name in names if name in record}
        if "=" in record["_url"]:
            record["_url"] = self._hidden(record["_url"], tagged=False, by_name=True)
        if record[FLAGS]:
            record[FLAGS] = {name: self.message(flag) | {"raw": flag["raw"]} for name, flag in record[FLAGS].items()}
        return record

    def review_item(self, item: dict[str, Any]) -> dict[str, Any]:
        scraped = {"key": self.value(item["key"], tagged=True), "raw": self.value(item["raw"])}
        return item | scraped | {name: self.message(item[name]) for name in ("url", "cause")}

    def response(self, response: Response) -> Response:
        """Return an archived response as it may be passed on. Keys are tagged, so that links still lead to pages."""
        sent = {key for key in api_keys.in_request(response.url, response.request_body) if not key.may_be_an_id}
        own = Redactor(sent - self.keys)

        def hidden(text: str, _: bool = True) -> str:
            text = self._hidden(text, tagged=True, by_name=True)
            return own._hidden(text, tagged=True, by_name=False) if own.keys else text

        body = response.body
        if response.file:  # it may hold offsets into itself, so its length must stay
            body = self._replaced(body.decode("latin-1"), lambda found: "0" * len(found)).encode("latin-1")
        elif self.keys or own.keys or _NAMED.find_matches_as_indexes(body):
            body = hidden(body.decode("latin-1")).encode("latin-1")
        return replace(
            response,
            url=hidden(response.url),
            request_body=response.request_body and hidden(f"?{response.request_body}")[1:],
            headers=_in_texts(response.headers, hidden),
            body=body,
        )

    def _hidden(self, text: str, *, tagged: bool, by_name: bool) -> str:
        def parameter(found: re.Match[str]) -> str:
            name = _NAME.search(found.string, max(found.start() - _LONGEST_NAME, 0), found.start())
            key = api_keys.suspected(name[1], found[1]) if name and REDACTED not in found[1] else None
            is_known = key is not None and (key.name, unquote(key.value)) in self._named
            if is_known or (key and by_name):
                return f"={_stand_in(found[1], tagged or not is_known)}"
            return found[0]

        def member(found: re.Match[str]) -> str:
            key = api_keys.suspected(found[1], found[2][1:-1])
            is_known = key is not None and (key.name, unquote(key.value)) in self._named
            return found[0].removesuffix(found[2]) + f'"{_stand_in(found[2][1:-1], tagged)}"' if is_known else found[0]

        if self._has_plain_keys:
            text = api_keys.IN_JSON.sub(member, text)
        return _VALUE.sub(parameter, self._replaced(text, lambda found: _stand_in(found, tagged)))

    def _replaced(self, text: str, stand_in: Callable[[str], str]) -> str:
        found = self._finder.find_matches_as_indexes(text, overlapping=True) if self._finder else ()
        if not found:
            return text
        values, data = {value for index, _, _ in found for value in self._values[index]}, text.encode()
        spelled = {match[0].decode() for value in values for match in spellings.escaped(value, data)}
        for spelling in sorted(spelled, key=lambda each: (-len(each), each)):  # one may be a part of another
            text = text.replace(spelling, stand_in(spelling))
        return text

    def _cut_off(self, text: str) -> str:
        """Hide the start of a key, which may be all that is left of it when a long message is shortened for storage."""
        for value in (value for values in self._values for value in values if value[:_TELLING] in text):
            for length in range(len(value) - 1, _TELLING - 1, -1):
                text = text.replace(value[:length], REDACTED)
        return text


def redactor_for(data: Data, run: Run) -> Redactor:
    return Redactor(api_keys.known(data, run))


def redacted(data: Data, run: Run, messages: T) -> T:
    """Hide keys in a text about a run, or in lists and dicts of them. If there is no text, nothing is read."""
    has_text = any(messages.values()) if isinstance(messages, dict) else messages
    return redactor_for(data, run).message(messages) if has_text else messages


def restored_url(data: Data, spider: str, url: str) -> str:
    """Put the latest key back into a URL that was copied from an export or a message."""
    for key in api_keys.latest(data, spider) if REDACTED in url else ():
        for name in re.findall(rf"(?<=[?&;])([^?&;=]+)={REDACTED}(?![\w-])", url):
            if api_keys.suspected(name, key.value) == key:
                url = url.replace(f"{name}={REDACTED}", f"{name}={key.value}")
    return url


def restored_key(data: Data, run: Run, kind: str, parts: Sequence[str]) -> Sequence[str]:
    """Return the values of an entity's key fields as they are stored, from those that an export shows."""
    if not any(REDACTED in part for part in parts):
        return parts
    redactor, columns = redactor_for(data, run), data.types(run.spider).get(kind) or {}
    for _, row in data.entities(run.spider, kind).items():
        stored = [str(values_of(row).get(name)) for name, column in columns.items() if column.key]
        if redactor.value(stored, tagged=True) == list(parts):
            return stored
    return parts


def _stand_in(spelling: str, tagged: bool) -> str:
    return f"{REDACTED}-{digest(spelling, 4)}" if tagged else REDACTED


def _longest_part(value: str) -> str:
    """Return the part of a value that every spelling of it has."""
    return str(max(re.findall(r"[A-Za-z0-9]+", value), key=len, default=value))


def _in_texts(value: Any, change: Callable[[str, bool], str]) -> Any:
    """Apply `change` to each text in a value.

    `change` is also told whether the text is a name in a dict, which must stay apart from the other names.
    """
    if isinstance(value, dict):
        return {change(name, True): _in_texts(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_in_texts(item, change) for item in value]
    return change(value, False) if isinstance(value, str) else value
