"""A digest of a value in memory, and of all the code and values that it can reach.

Pickle would name a class or a function instead of describing it, and its bytes depend on the hash seed.
"""

import copyreg
import hashlib
import importlib
import os
import re
import sys
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, get_type_hints
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

import msgspec

from trotline.authoring.entity import Entity
from trotline.engine.core.code_reading import IMPORT_NAME, codes, instructions, side_effects, taken_from_time
from trotline.engine.core.installed import library_version
from trotline.engine.util.digest import digest

# What Python notes about a class's place, and the caches that it and libraries keep in a class.
_BOOKKEEPING = {
    *("__module__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "__slotnames__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__msgspec_cache__", "_abc_impl"),
    "_value2member_map_",
}
_STATELESS = (
    *(type(threading.Lock()), type(threading.RLock()), type(os.environ)),
    *(WeakKeyDictionary, WeakValueDictionary, WeakSet),
)
_READS_ANY_GLOBAL = {"globals", "eval", "exec", "modules"}
_IMPORTS_ANYTHING = {"import_module", "__import__", "run_path", "spec_from_file_location"}
_COMPILED_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE


@dataclass
class Fingerprint:
    """A value's digest, and the clues to what else its code may read."""

    digest: str = ""
    names: set[str] = field(default_factory=set)
    """The names of the globals and attributes that the code uses."""
    texts: set[str] = field(default_factory=set)
    """The strings and paths among the code's constants and the values that it uses."""
    folders: set[str] = field(default_factory=set)
    """The folders of its source files."""
    paths: set[Path] = field(default_factory=set)
    openers: list[CodeType] = field(default_factory=list)
    """The functions that use the name `open`."""
    members: set[tuple[str, str]] = field(default_factory=set)
    """What it uses of the standard library, as ("time", "sleep"), under whatever name that was imported."""
    gap: str = ""
    """Why the digest does not cover all of the value, if it does not."""

    def include(self, other: "Fingerprint") -> None:
        """Add another fingerprint's clues to these."""
        self.names |= other.names
        self.texts |= other.texts
        self.folders |= other.folders
        self.paths |= other.paths
        self.openers += other.openers
        self.members |= other.members
        self.gap = self.gap or other.gap


def fingerprint(value: object, owner: type, left_out: Collection[str]) -> Fingerprint:
    """Return the fingerprint of the class `owner`, or of a value of one of its instances.

    The attributes of `owner` and its bases that are named in `left_out` do not count. Neither do line numbers, nor
    the folder and the name of its module.
    """
    walk = _Walk(owner, left_out)
    try:
        walk.add(value)
        walk.add_those_named()
    except (Exception, SystemExit):  # describing a value may run any code of the user's
        walk.found.gap = f"holds a {walk.latest.__name__} that cannot be described"
    walk.found.digest = walk.hash.hexdigest()
    return walk.found


class _Walk:
    def __init__(self, owner: type, left_out: Collection[str]) -> None:
        self.found, self.hash = Fingerprint(), hashlib.sha256()
        self.latest = owner
        """The type of the object that was last looked into."""
        self._owner, self._left_out = owner, left_out
        self._seen: dict[int, tuple[int, object]] = {}
        """Each object's number, by its id. The object is kept so that no other gets that id."""
        self._if_named: list[tuple[str, object]] = []
        """Values that count only if some code uses their name."""
        self._files: set[str] = set()
        self._libraries: dict[str, str | None] = {}
        self._bases = {base.__module__.partition(".")[0] for base in owner.__mro__} - {"trotline"}
        self._bases -= sys.stdlib_module_names
        file = getattr(sys.modules.get(owner.__module__), "__file__", None)
        self._home = (str(Path(file).resolve().parent), str(Path(file).absolute().parent)) if file else ()

    def write(self, *parts: object) -> None:
        self.hash.update(ascii(parts).encode())

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind is str:
            self.found.texts.add(value)
            self.write(self._portable(value))
        elif value is None or value is ... or kind in (bool, int, float, complex, bytes):
            self.write(hex(value) if kind is int else value, kind.__name__)
        elif kind is tuple:
            self.write("tuple", len(value))
            for each in value:
                self.add(each)
        elif kind is frozenset:  # whether equal constants are one object depends on how their file was loaded
            self.add(("frozenset", *_sorted(value)))
        elif kind is CodeType:
            self._add_code(value)
        elif id(value) in self._seen:
            self.write("seen", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self.latest = kind
            self.add(self._parts(value))

    def add_those_named(self) -> None:
        """Add the values that count only if they are named, until no more are."""
        while True:
            waiting = self._if_named
            named = [each for each in waiting if self._is_named(*each)]
            if not named:
                return
            self._if_named = [each for each in waiting if all(each is not other for other in named)]
            self.add(tuple(named))

    def _is_named(self, name: str, value: object) -> bool:
        may_be_chosen = isinstance(value, ModuleType) and not self.found.names.isdisjoint({"getattr", "vars"})
        return name in self.found.names or name in self.found.texts or may_be_chosen

    def _parts(self, value: Any) -> tuple[Any, ...]:
        """Return the values that describe an object."""
        kind = type(value)
        if kind is list:
            return "list", *value
        if kind in (dict, MappingProxyType):
            return "dict", *value.items()
        if isinstance(value, set | frozenset):
            return kind, getattr(value, "__dict__", None), *_sorted(value)
        if kind is FunctionType:
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, Path):
            self.found.paths.add(value)
            return "path", str(value.absolute() if str(value.absolute()).startswith(self._home) else value)
        if value is os.environ:
            self.found.names.add("environ")
        if kind is self._owner or isinstance(value, _STATELESS) or value is sys.stdout or value is sys.stderr:
            return (kind.__name__,)
        if kind is MethodType or kind is BuiltinFunctionType:
            self._note_alias(value)
        if kind is MethodType:
            return "method", value.__func__, value.__self__
        if isinstance(value, property):
            return kind, value.fget
        if isinstance(value, staticmethod | classmethod):
            return kind, value.__func__
        if isinstance(value, Enum):
            return kind, value.name, value.value
        return self._object(value)

    def _note_alias(self, function: Any) -> None:
        """Note a library's function under its own name, since the code may call it by another."""
        self.found.names.add(name := getattr(function, "__name__", ""))
        self.found.members.add((getattr(function, "__module__", None) or "", name))

    def _object(self, value: Any) -> tuple[Any, ...]:
        reducer: Any = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # such as a built-in function, or one behind `functools.cache`
            module = getattr(value, "__module__", None)
            return reduced, module, self._library(module), getattr(value, "__wrapped__", None)
        make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if type(state) is dict:
            state = without_cached(type(value), state)
        return make, arguments, state, tuple(items or ()), tuple(pairs or ())

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        code, space = function.__code__, function.__globals__
        library = self._library(space.get("__name__"))
        if library is not None and _is_importable(function):
            if function.__module__ in sys.stdlib_module_names:
                self._note_alias(function)
            return function.__module__, function.__qualname__, library
        cells = tuple(_content(cell) for cell in function.__closure__ or ())
        parts = function.__name__, code, function.__defaults__, function.__kwdefaults__, cells, vars(function)
        if library is not None:
            return library, *parts
        self.found.folders.add(str(Path(space.get("__file__") or "").parent))
        self._if_named.append(("__doc__", function.__doc__))
        names = {name for each in codes(code) for name in each.co_names}
        if names & _IMPORTS_ANYTHING:
            self.found.gap = "chooses a module to import as it runs"
        if names & _READS_ANY_GLOBAL:
            names |= {name for name in space if not name.startswith("__")}
        used = {name: space[name] for name in sorted(names & space.keys())}
        if "time" in names or any(each is time for each in used.values()):
            self.found.members.update(("time", name) for each in codes(code) for name in taken_from_time(each, space))
        if "__file__" in used:
            used["__file__"] = Path(used["__file__"]).name
        return (
            *parts,
            used,
            self._effects(space),
            *(module for each in codes(code) for module in self._imported(each, space)),
        )

    def _add_code(self, code: CodeType) -> None:
        self.found.names.update(code.co_names)
        if "open" in code.co_names:
            self.found.openers.append(code)
        self.write(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_freevars)
        self.write(code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
        self.add(code.co_consts)

    def _imported(self, code: CodeType, space: dict[str, Any]) -> Iterator[object]:
        """Yield what a function's own import statements give. A helper is imported now, and a library is not."""
        if IMPORT_NAME not in code.co_code[::2]:
            return
        steps = instructions(code)
        for level, wanted, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opcode != IMPORT_NAME:
                continue
            self.found.names.update(step.argval.split("."))
            if not level.argval and (library := self._library(step.argval)) is not None:
                yield library
                continue
            try:
                yield importlib.__import__(step.argval, space, None, wanted.argval or (), level.argval)
            except ModuleNotFoundError:
                if "sys" in code.co_names:
                    raise  # the function may first add to `sys.path`
                yield "missing"

    def _class(self, kind: type) -> tuple[Any, ...]:
        library = self._library(kind.__module__)
        if library is not None and (_is_importable(kind) or kind.__flags__ & _COMPILED_TYPE):
            return kind.__module__, kind.__qualname__, library
        skipped = {*_BOOKKEEPING, "__doc__", *(self._left_out if kind in self._owner.__mro__ else ())}
        if issubclass(kind, Entity):
            skipped.add("_fields")
        self._if_named += [("__doc__", kind.__doc__), ("__subclasses__", tuple(type.__subclasses__(kind)))]
        # In their order, since a step that is defined later wins.
        attributes = {name: value for name, value in list(vars(kind).items()) if name not in skipped}
        hints = {name: hint for name, hint in _hints(kind).items() if name not in skipped}
        if issubclass(kind, msgspec.Struct):  # it keeps these outside its dictionary
            config = kind.__struct_config__
            attributes |= {name: getattr(config, name) for name in dir(config) if not name.startswith("_")}
            attributes["fields"] = [(f.encode_name, f.default, f.default_factory) for f in msgspec.structs.fields(kind)]
        return kind.__name__, type(kind), kind.__bases__, attributes, hints

    def _module(self, module: ModuleType) -> tuple[Any, ...]:
        if (library := self._library(module.__name__)) is not None:
            return module.__name__, library
        parts = []
        for name, value in sorted(vars(module).items()):
            # Which modules a package has at this moment depends on what other spiders have imported.
            is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}"
            if is_submodule or (name.startswith("__") and name != "__getattr__"):
                if is_submodule or isinstance(value, str):
                    self._if_named.append((name, value))
            else:
                parts.append((name, value))
        return "module", self._effects(vars(module)), *parts

    def _effects(self, space: dict[str, Any]) -> tuple[Any, ...]:
        """Return what a module did as it was imported, with the plain values and functions that it used. Only once."""
        if not isinstance(file := space.get("__file__"), str) or file in self._files:
            return ()
        self._files.add(file)
        statements, names = side_effects(file)
        plain = (str, int, float, FunctionType)
        used = {name: space[name] for name in sorted(names) if isinstance(space.get(name), plain) and name[:2] != "__"}
        return digest(statements), used

    def _library(self, module: str | None) -> str | None:
        """Return the version of the library that a module is part of, or None if its code is to be walked."""
        package = (module or "").partition(".")[0]
        if package not in self._libraries:
            self._libraries[package] = None if package in self._bases else library_version(package)
        return self._libraries[package]

    def _portable(self, text: str) -> str:
        """Return a string without the folder of the owner's file, and without its module's name, which encodes that."""
        if text.startswith(self._home):
            return "\0" + next(text.removeprefix(home) for home in self._home if text.startswith(home))
        return "\0module" if text == self._owner.__module__ else text


def without_cached(kind: type, state: Mapping[str, Any]) -> dict[str, Any]:
    """Return an object's attributes, less those that a `cached_property` has filled."""
    return {name: value for name, value in state.items() if not isinstance(getattr(kind, name, None), cached_property)}


def _sorted(members: Collection[object]) -> list[object]:
    """Return a set's members in the same order in each process, as far as their reprs tell them apart."""
    return sorted(members, key=lambda each: each if type(each) is str else re.sub(r" at 0x\w+", "", repr(each)))


def _content(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return "unset"


def _hints(kind: type) -> dict[str, Any]:
    try:
        return get_type_hints(kind, include_extras=True)
    except (NameError, TypeError, AttributeError, SyntaxError):  # such as a name that only a type checker imports
        return dict(getattr(kind, "__annotations__", {}))


def _is_importable(value: Any) -> bool:
    """Whether a library's class or function is known by its name, unlike one that it made for the spider."""
    # A decorator gives its wrapper the name and the module of the function that it wraps.
    module = value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__
    found: Any = sys.modules.get(module or "")
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return getattr(found, "__func__", found) is value
