"""A response's headers, whose names have no case."""

import re
from collections.abc import ItemsView, Iterator, KeysView, Mapping
from typing import Any
from urllib.parse import quote

_LINK = re.compile(r"""<([^<>]*)>((?:[^,"<]|"(?:[^"\\]|\\.)*+")*+)""")
_PARAMETER = re.compile(r""";\s*([\w*-]+)\s*=\s*("(?:[^"\\]|\\.)*+"|[^;]*)""")


class Headers(dict[str, str]):
    """A dict of headers that keeps its names in lower case, and finds them in any.

    It is a real dict, unlike the header types of requests and urllib3, so that a step can store it or hand it on.
    """

    def __init__(self, given: Any = (), /, **more: str) -> None:
        super().__init__({_lower(name): value for name, value in dict(given, **more).items()})

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(_lower(name))

    def __setitem__(self, name: str, value: str) -> None:
        super().__setitem__(_lower(name), value)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(_lower(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(_lower(name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and super().__eq__(Headers(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __or__(self, other: Any) -> Any:
        return Headers({**self, **other})

    def __ror__(self, other: Any) -> Any:
        return Headers(other) | self

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(_lower(name), default)

    def pop(self, name: str, /, *default: Any) -> Any:
        return super().pop(_lower(name), *default)

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        return super().setdefault(_lower(name), default)

    def update(self, given: Any = (), /, **more: str) -> None:
        super().update(Headers(given, **more))

    def copy(self) -> "Headers":
        return Headers(self)

    def keys(self) -> KeysView[str]:  # type: ignore[override]  # a dict's own views look past these methods
        return _Names(self)

    def items(self) -> ItemsView[str, str]:  # type: ignore[override]
        return _Pairs(self)


class _Names(KeysView[str]):
    def __reversed__(self) -> Iterator[str]:
        return reversed(list(self))


class _Pairs(ItemsView[str, str]):
    def __reversed__(self) -> Iterator[tuple[str, str]]:
        return reversed(list(self))


def links_in(header: str, relation: str) -> list[str]:
    """Return the references that a Link header gives with a relation, by RFC 8288."""
    found = []
    for reference, parameters in _LINK.findall(header):
        relations = next((value for name, value in _PARAMETER.findall(parameters) if name.lower() == "rel"), "")
        if relation.lower() in relations.strip("\"' ").lower().split():
            # Headers arrive as Latin-1, so this escapes the very bytes that the server sent.
            found.append(quote(reference.strip(), safe=bytes(range(32, 127)), encoding="latin-1", errors="replace"))
    return found


def _lower(name: Any) -> Any:
    return name.lower() if isinstance(name, str) else name
