"""Setting a spider's attributes from text, as `--set` and a table of sites do."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Union, get_args, get_origin, get_type_hints

import msgspec

from trotline.authoring.errors import SpiderError
from trotline.authoring.misspellings import ELSEWHERE
from trotline.authoring.settings import seconds
from trotline.authoring.spider import Spider

_SWITCHES = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(["false", "no", "off", "0"], False)


def attributes_of(kind: type[Spider]) -> set[str]:
    """Return the names of a spider's settings, and of its own attributes."""
    declared = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    values = {name: inspect.getattr_static(kind, name) for name in dir(kind) if not name.startswith("_")}
    return declared | {name for name, value in values.items() if not (callable(value) or hasattr(value, "__get__"))}


def check_names(kind: type[Spider], names: Iterable[str]) -> None:
    known = attributes_of(kind)
    for name in (name for name in names if name not in known):
        close = get_close_matches(name.lower(), known, n=1)
        advice = f"Did you mean `{close[0]}`?" if close else f"To have it, declare it in the class: `{name}: str = ...`"
        advice = (
            f"{ELSEWHERE[name.lower()][0].upper()}{ELSEWHERE[name.lower()][1:]}"
            if name.lower() in ELSEWHERE
            else advice
        )
        raise SpiderError(f"`{name}` is neither a setting nor an attribute of {kind.__name__}. {advice}")


def from_text(kind: type[Spider], name: str, text: str) -> Any:
    """Return the value that a text stands for, going by the attribute's annotation or else by its default."""
    wanted = _type_of(kind, name)
    choices = get_args(wanted) if get_origin(wanted) in (Union, UnionType) else (wanted,)
    if NoneType in choices and text.strip().lower() in ("", "none", "null"):
        return None
    if text.lstrip().startswith(("[", "{")) and set(choices) - {str, NoneType}:
        for choice in choices:
            with suppress(msgspec.MsgspecError, TypeError):
                return msgspec.json.decode(text, type=choice, strict=False)
    for choice in choices:
        with suppress(msgspec.MsgspecError, TypeError, ValueError, KeyError):
            return _converted(text, choice)
    shown = wanted.__name__ if isinstance(wanted, type) else re.sub(r"\w+\.", "", str(wanted))
    raise SpiderError(f"`{name}` must be {'true or false' if wanted is bool else f'of the type {shown}'}, not {text!r}")


def _converted(text: str, wanted: Any) -> Any:
    if wanted in (str, Any, object):
        return text
    if wanted is bool:
        return _SWITCHES[text.strip().lower()]
    if wanted is timedelta:
        return timedelta(seconds=seconds(text))
    if wanted is Path:
        return Path(text)
    if (get_origin(wanted) or wanted) in (list, tuple, set, frozenset, Sequence) and not text.startswith("["):
        return msgspec.convert([part.strip() for part in text.split(",") if part.strip()], wanted, strict=False)
    return msgspec.convert(text.strip(), wanted, strict=False)


def _type_of(kind: type[Spider], name: str) -> Any:
    # A setting keeps its declared type, so `delay = 1` in a spider still takes 0.5.
    for base in (Spider, *kind.__mro__):
        if name in (annotations := inspect.get_annotations(base)):
            with suppress(NameError):  # its type is imported only for a type checker
                alone = type("Alone", (), {"__annotations__": {name: annotations[name]}, "__module__": base.__module__})
                hint = get_type_hints(alone)[name]
                return get_args(hint)[0] if get_origin(hint) is ClassVar else hint
    default = getattr(kind, name, None)
    if isinstance(default, list | tuple | set) and len(items := set(map(type, default))) == 1:
        item: Any = items.pop()
        return tuple[item, ...] if isinstance(default, tuple) else type(default).__class_getitem__(item)
    return str | None if default is None else dict if isinstance(default, Mapping) else type(default)
