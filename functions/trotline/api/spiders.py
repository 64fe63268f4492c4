"""The spider and the settings that a call from Python stands for."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from trotline import sites
from trotline.authoring.entity import Entity, type_of
from trotline.authoring.errors import SpiderError, TrotlineError
from trotline.authoring.settings import settings_of
from trotline.authoring.spider import Spider
from trotline.engine.core.loaded_spider import configure
from trotline.engine.model.runs import Run
from trotline.engine.operations.options import FLAGS
from trotline.local import targets
from trotline.local.targets import Target

_OPTIONS = {"delay", "concurrency", "timeout", "retries", "max_pages", "max_items", "max_depth", "max_time", "capture"}
_OPTIONS |= FLAGS.keys() - {"headers", "url", "urls"}


def target_for(source: object, settings: Mapping[str, Any], known: dict[str, Run]) -> Target:
    """Return a checked spider with the settings applied."""
    if isinstance(source, str):
        if targets.is_url(source) and "url" in settings:
            raise TrotlineError("give the URL once: as the first argument, or as url= with a class")
        target = targets.resolve(source, known)
    else:
        name = name_of(source)
        assert isinstance(source, Spider | type)
        target, settings = Target(source if isinstance(source, Spider) else source()), {"name": name, **settings}
    _refuse_unknown(target, settings)
    return replace(target, spider=configure(target.spider, settings), given=frozenset(settings))


def name_of(source: object) -> str:
    """Return the name that a class's data is stored under. One from ./spiders has the name that commands give it."""
    kind = source if isinstance(source, type) else type(source)
    if not issubclass(kind, Spider):
        raise TrotlineError(f"give a spider's class, its file, its name or a URL, not {kind.__name__}")
    # A name is not inherited, or two sites would be stored as one.
    if name := vars(source).get("name") or vars(kind).get("name"):
        return str(name)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file and Path(file).parent.name == targets.FOLDER.name:
        return re.sub(r"[^\w.-]+", "-", Path(file).stem).strip(".-")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()


def is_file(text: str) -> bool:
    return not targets.is_url(text) and text.lower().endswith(".py")


def check_kind(kind: str | None) -> None:
    if kind is not None and kind not in sites.KINDS:
        raise TrotlineError(f"there is no kind of site called {kind}; there is {', '.join(sites.KINDS)}")


def options_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that a run records, as it does the command line's options.

    The others stay in this process. They may hold secrets, or be objects that cannot be stored.
    """
    options = {name: _as_typed(value) for name, value in settings.items() if name in _OPTIONS}
    return {name: value for name, value in options.items() if _has_a_flag(name, value)}


def _as_typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {type_of(k) if isinstance(k, type) and issubclass(k, Entity) else k: v for k, v in value.items()}
    if isinstance(value, timedelta):
        return value.total_seconds()
    return list(value) if isinstance(value, tuple | set) else value


def _has_a_flag(name: str, value: Any) -> bool:
    if isinstance(value, bool):
        return value is not (name == "robots")
    if isinstance(value, dict):
        return all(type(kind) is str and type(most) is int for kind, most in value.items())
    return all(type(each) is str for each in value) if isinstance(value, list) else type(value) in (str, int, float)


def _refuse_unknown(target: Target, settings: Mapping[str, Any]) -> None:
    spider = target.spider
    for name, value in settings.items():
        is_declared = any(name in vars(base).get("__annotations__", ()) for base in type(spider).__mro__)
        if hasattr(spider, name) or is_declared:
            continue
        if target.url and any(hasattr(kind, name) for kind in sites.KINDS.values()):
            continue  # the site's kind is not known yet
        try:  # for the advice that a class with this attribute would get
            settings_of(type("Given", (Spider,), {name: value, "url": "http://a/", "name": "a"})())
        except SpiderError as error:
            raise SpiderError(str(error).partition(" If it is your own")[0]) from None
        raise SpiderError(f"`{name}` is not a setting, and {type(spider).__name__} has no such attribute")
