"""Digests of installed code: Python, Trotline and libraries."""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import trotline
from trotline.engine.util.digest import digest

_IMPORTED_AT = time.time()
_PARSING_PACKAGES = ("authoring", "transforms", "sites", "engine")
_PARSING_LIBRARIES = {
    "pypdfium2",
    *("can_ada", "dateparser", "filetype", "msgspec", "nh3", "pycountry", "python_dateutil", "regex"),
    *("selectolax", "turbohtml", "tzdata", "w3lib"),
}
_LARGE = 2**20
_STANDARD = str(Path(os.__file__).parent), str(Path(sys.base_exec_prefix, "DLLs"))


@cache
def trotline_version() -> str:
    """Return a digest of Trotline's code that reads pages, and of the versions of Python and the parsing libraries."""
    root = Path(trotline.__file__).parent
    code = [_digest_of(str(root / package)) for package in _PARSING_PACKAGES]
    libraries = [name for name in _distributions() if name.partition("-")[0] in _PARSING_LIBRARIES]
    return digest([trotline.__version__, sys.version_info[:3], libraries, code])


def library_version(package: str) -> str | None:
    """Return a digest of an installed top-level package, without importing it. Return None if it is not a library.

    Nothing cheap tells which other libraries it uses, so the versions of all of them count.
    """
    if package == "trotline":
        return ""
    try:
        spec = find_spec(package) if package else None
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return "" if package in sys.stdlib_module_names else None
    places = list(spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else []))
    if package in sys.stdlib_module_names and all(place.startswith(_STANDARD) for place in places):
        return ""
    return _library_version(*places) if places and all(map(_is_installed, places)) else None


@cache
def _library_version(*places: str) -> str:
    return digest([_distributions(), [_digest_of(place) for place in places]])


@cache
def _is_installed(place: str) -> bool:
    folder = Path(place).parent
    # On Lambda, libraries lie beside Trotline in a folder of no special name.
    return folder.name in ("site-packages", "dist-packages") or (
        folder == Path(trotline.__file__).parents[1] and bool(_distributions_in(str(folder)))
    )


def _distributions() -> list[str]:
    """Return the name and version of each installed distribution. `importlib.metadata` takes far longer to import."""
    return sorted({name for folder in sys.path for name in _distributions_in(folder)})


@cache
def _distributions_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder or ".") as entries:
            found = [entry for entry in entries if entry.name.endswith((".dist-info", ".egg-info"))]
    except OSError:
        return []
    return [each.name.lower() + _if_replaced(each.stat(follow_symlinks=False)) for each in found]


def _digest_of(place: str) -> str:
    """Return a digest of a file, or of a folder's files. A large file counts by its size and its start."""
    hashed = hashlib.sha256()
    for path in sorted(_files(place)):
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123  a Path for each file doubles the time
                status = os.fstat(file.fileno())
                hashed.update(f"{path[len(place) :]!a} {status.st_size} {_if_replaced(status)}".encode())
                hashed.update(file.read(min(status.st_size, _LARGE)))
        except OSError:
            continue  # Python cannot load it either
    return hashed.hexdigest()


def _files(place: str) -> Iterator[str]:
    try:
        entries = list(os.scandir(place))
    except OSError:
        yield place
        return
    for entry in entries:
        if entry.name != "__pycache__" and not entry.name.startswith("."):
            yield from _files(entry.path) if entry.is_dir(follow_symlinks=False) else [entry.path]


def _if_replaced(status: os.stat_result) -> str:
    """Return a mark of this process if a file was written since it started, since the process may hold the old one."""
    return f" {_IMPORTED_AT}" if _IMPORTED_AT < max(status.st_mtime, status.st_ctime) <= time.time() else ""
