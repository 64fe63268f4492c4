"""From a spider's file, or a URL, to a checked spider."""

import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Mapping
from copy import copy
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from trotline.authoring.entity import Entity, fields_of, type_of
from trotline.authoring.errors import SpiderError
from trotline.authoring.follow import Follow
from trotline.authoring.settings import ANY_TYPE, settings_of
from trotline.authoring.spider import Spider
from trotline.authoring.urls import absolute, canonical_url
from trotline.sites import Website


def load_folder(folder: Path) -> dict[str, Spider]:
    """The spiders of a folder's files, by name. A file that defines none is a helper for the others."""
    spiders: dict[str, Spider] = {}
    files: dict[str, Path] = {}
    for path in spider_files(folder):
        for name, spider in load_file(path).items():
            if name in spiders:
                raise SpiderError(f"{files[name]} and {path} both have a spider named {name}")
            spiders[name], files[name] = spider, path
    return spiders


def spider_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.py") if not path.name.startswith(("_", ".", "test_", "conftest")))


def load_file(path: Path) -> dict[str, Spider]:
    """The spiders that a file defines, by name. Any fault raises a `SpiderError` that names the file."""
    try:
        module = _run(path)
        classes = [each for each in vars(module).values() if inspect.isclass(each)]
        own = [each for each in dict.fromkeys(classes) if each.__module__ == module.__name__]
        # A class that only others derive from is a part, not a whole.
        leaves = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
        for entity in leaves:
            if issubclass(entity, Entity):
                fields_of(entity)
        spiders: dict[str, Spider] = {}
        for kind in own:
            if issubclass(kind, Spider) and (kind in leaves or vars(kind).get("name")):
                name = kind.name or re.sub(r"[^\w.-]+", "-", path.stem).strip(".-")
                if name in spiders:
                    raise SpiderError(f"two spiders are named {name}; give each its own `name`")
                spiders[name] = configure(kind(), {"name": name})
        return spiders
    except SyntaxError as error:
        raise SpiderError(f"{error.filename or path}, line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        what = error if isinstance(error, SpiderError) else f"{type(error).__name__}: {error}"
        raise SpiderError(f"{path}{f', line {lines[-1]}' if lines else ''}: {what}") from None


def for_url(url: str, name: str) -> Spider:
    """The ready spider for a URL."""
    return configure(Website(), {"url": url, "name": name})


def name_for(url: str, *, exact: bool = False) -> str:
    """A name from the host and path. An `exact` one ends in a hash, so that no other URL shares it."""
    address = address_of(url)
    name = re.sub(r"[\W_]+", "-", unquote(address.partition("?")[0])).strip("-").lower()
    if exact or "?" in address or len(name) > 70:
        return f"{name[:70]}-{hashlib.sha256(address.encode()).hexdigest()[:6]}"
    return name


def address_of(url: str) -> str:
    """What is left of a start URL without the parts that people type either way."""
    return canonical_url(absolute(url) or url).partition("://")[2].removeprefix("www.").removesuffix("/")


def configure(spider: Spider, options: Mapping[str, Any]) -> Spider:
    """A checked copy of the spider, with `options` in place of its own settings."""
    spider = copy(spider)
    for name, value in options.items():
        setattr(spider, name, {**spider.headers, **value} if name == "headers" else value)
    settings = settings_of(spider)
    if type(spider).parse is Spider.parse and type(spider).start is Spider.start:
        raise SpiderError(f"{type(spider).__name__} needs a first step: def parse(self, page)")
    if not all(isinstance(job, Follow) for job in spider.start()):
        raise SpiderError("start() must yield follow(...) and nothing else")
    if unknown := settings.max_items.keys() - _types(Entity) - {ANY_TYPE}:
        raise SpiderError(f"`max_items` names {min(unknown)!r}, which is no entity's type")
    return spider


def _types(entity: type[Entity]) -> set[str]:
    return {name for child in entity.__subclasses__() for name in (type_of(child), *_types(child))}


def _run(path: Path) -> ModuleType:
    # Last on the path, so that spiders can import their neighbours and one called email.py hides nothing.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    name = f"trotline_spider_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = spec_from_loader(name, SourceFileLoader(name, str(path)))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    # Not through the bytecode cache, which misses an edit that keeps the size within the same second.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module
