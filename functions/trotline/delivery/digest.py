"""Changes as a person reads them: which are notable, and a line about each."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from trotline.authoring.change import Change
from trotline.authoring.entity import IDENTITY, Entity
from trotline.authoring.errors import SpiderError
from trotline.delivery.sink import Shipment
from trotline.engine.model.entities import Columns
from trotline.engine.query.records import Record
from trotline.engine.util.text import error_text, printable

_TYPED: dict[str, Callable[[str], object]] = {
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}
_NAMES = ("title", "name", "subject", "headline")
_LONGEST_VALUE, _LONGEST_NAME, _LONGEST_URL, _MOST_FIELDS = 60, 100, 300, 4


def notable_in(shipment: Shipment, kind: str, changes: Iterable[Record]) -> Iterable[Record]:
    """Return those of a type's changes that the spider's `notable` chooses."""
    notable, columns = shipment.settings.notable, shipment.columns.get(kind, {})
    # One with no fields is back as it was, and a forgotten entity is nobody's news.
    changes = [each for each in changes if "forgotten" not in each and (each["change"] != "changed" or each["fields"])]
    if notable is None:
        return changes
    if callable(notable):
        return [each for each in changes if _asks(notable, each, columns)]
    _check_names(notable, shipment.columns)
    names = {name.removeprefix(f"{kind}.") for name in notable}
    kinds = names & {"new", "gone"} - columns.keys()
    return [each for each in changes if each["change"] in kinds or names & each["fields"].keys()]


def line_about(change: Record, first: Iterable[str] = ()) -> str:
    """Return a change in words, with its URL on a second line. The fields in `first` come before the others."""
    entity, key = change["entity"], " ".join(map(str, change["key"].values()))
    names = (*_NAMES, *entity) if IDENTITY in change["key"] else _NAMES  # a digest of its values says nothing
    name = next((entity[each] for each in names if isinstance(entity.get(each), str)), key)
    line = f"{change['change'].capitalize()} {change['type'].replace('_', ' ')}: {_short(name, _LONGEST_NAME)}"
    wanted = {each.rpartition(".")[2] for each in first}
    fields = sorted(change["fields"], key=lambda field: field not in wanted) if change["change"] != "gone" else []
    if said := [f"{field} {_difference(**change['fields'][field])}" for field in fields[:_MOST_FIELDS]]:
        line += f" ({'; '.join(said)}{'; ...' * (len(fields) > _MOST_FIELDS)})"
    own = entity.get("url")
    url = own if isinstance(own, str) and re.match("https?://", own) else entity["_url"]
    url = quote(url or "", "%/:?&=#+,;!$-._")
    return f"{line}\n{url}" if url and len(url) <= _LONGEST_URL else line


def _asks(notable: Callable[[Change], object], change: Record, columns: Columns) -> bool:
    after = {name: change["entity"].get(name) for name in columns}
    is_unknown = change["change"] == "new" and not change["fields"]
    before = (
        dict.fromkeys(after) if is_unknown else after | {name: it["before"] for name, it in change["fields"].items()}
    )
    typed = Change(
        change["change"], change["type"], tuple(change["fields"]), _typed(before, columns), _typed(after, columns)
    )
    try:
        return bool(notable(typed))
    except Exception as error:
        raise SpiderError(f"`notable` raised {error_text(error)}, for a {change['change']} {change['type']}") from None


def _typed(values: Record, columns: Columns) -> Record:
    for name, column in columns.items():
        if column.type in _TYPED and isinstance(values[name], str):
            with suppress(ValueError, ArithmeticError):  # it may be from before the field had this type
                values[name] = _TYPED[column.type](values[name])
    return values


def _check_names(names: Iterable[str], columns: Mapping[str, Columns]) -> None:
    """Refuse a misspelled field, which would keep a channel silent for ever."""
    known = {"new", "gone", *(field for each in columns.values() for field in each)}
    unknown = {name for name in names if name.rpartition(".")[2] not in known}
    classes = Entity.__subclasses__() if unknown else []
    for each in classes:  # a type may have had no entity yet
        classes += each.__subclasses__()
        unknown = {name for name in unknown if name.rpartition(".")[2] not in each.__annotations__}
    if unknown:
        raise SpiderError(f"`notable` names {min(unknown)!r}, which is no field of the spider's entities")


def _difference(before: Any, after: Any) -> str:
    texts = [
        "nothing" if each is None else each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in (before, after)
    ]
    differs = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
    same = max(differs - 15, 0) if max(map(len, texts)) > _LONGEST_VALUE else 0
    return " \N{RIGHTWARDS ARROW} ".join("..." * bool(same) + _short(text[same:], _LONGEST_VALUE) for text in texts)


def _short(text: str, length: int) -> str:
    text = " ".join(text[: 4 * length].split())
    return printable(text[:length]) + "..." * (len(text) > length)
