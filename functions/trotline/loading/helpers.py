"""Helpers are the modules that spiders import from their own folder. An edit to one has them all imported anew."""

import importlib
import sys
import sysconfig
import threading
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

lock = threading.RLock()
"""The lock held while a spider's file loads, so that no other thread forgets its helpers halfway."""

_folders: set[Path] = set()
_appended: set[str] = set()
"""The folders that would not be on `sys.path` otherwise."""
_files: dict[str, Path] = {}
"""Each helper's file, by the name of its module."""
_sources: dict[Path, bytes] = {}
"""What each file held when it was imported."""
_edits = 0


def allow_from(folder: Path) -> None:
    """Let a spider import the modules of its folder as they are now, though another folder has the same names."""
    # After the libraries, so that a spider called email.py hides nothing.
    if str(folder) not in sys.path:
        _appended.add(str(folder))
        sys.path.append(str(folder))
    sys.path[:] = sorted(sys.path, key=lambda each: each in _appended and each != str(folder))
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    _folders.add(folder)
    refresh()
    _forget([name for name, file in list(_files.items()) if folder not in file.parents])
    importlib.invalidate_caches()  # a helper may have been written since the folder was last listed


def refresh() -> int:
    """Forget every helper if one was edited, since they may import each other. Return the number of edits so far."""
    global _edits
    with lock:
        if any(content_of(file) != source for file, source in list(_sources.items())):
            _forget(list(_files))
            _sources.clear()
            _edits += 1
        return _edits


def forget_all() -> None:
    """Have every helper imported anew, so that it reads its data files again and starts with empty caches."""
    with lock:
        _forget(list(_files))


def modules() -> list[ModuleType]:
    return [sys.modules[name] for name in list(_files) if name in sys.modules]


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader) and _is_helper(name, Path(spec.loader.path)):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Compile the source. The bytecode cache misses an edit that keeps the size within the same second."""
        source = self.get_data(self.path)
        _files[fullname], _sources[Path(self.path)] = Path(self.path), source
        return self.source_to_code(source, self.path)


def _forget(names: list[str]) -> None:
    for name in names:
        del _files[name]
        sys.modules.pop(name, None)
        # A package without an __init__.py has no file, and yet holds on to its modules.
        while name := name.rpartition(".")[0]:
            if not getattr(sys.modules.get(name), "__file__", None):
                sys.modules.pop(name, None)


def _is_helper(name: str, file: Path) -> bool:
    """Whether a module is a helper. A library is not, even if it or Python itself lies in the spider's folder."""
    return (
        not _folders.isdisjoint(file.parents)
        and name.partition(".")[0] != "trotline"
        and {"site-packages", "dist-packages"}.isdisjoint(file.parts)
        and not file.is_relative_to(sysconfig.get_path("stdlib"))
    )
