"""The one bundle that the functions run: the runtime, the project's spiders, and the dependencies of both."""

import inspect
import os
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import trotline
from trotline.authoring.destinations import Destination
from trotline.authoring.settings import settings_of
from trotline.engine.core import url_list
from trotline.loading.loader import load_folder
from trotline.loading.site_tables import has_table
from trotline_cdk.bytecode import compile_folder
from trotline_cdk.delivery import destinations_of, extras_for
from trotline_cdk.dependencies import installed_dependencies
from trotline_cdk.errors import DeployError
from trotline_cdk.imports import check_imports, imports_of
from trotline_cdk.target import Target

LAMBDA_TAKES = 250 * 2**20
SERVICES = {"dynamodb", "lambda", "s3", "sns", "sqs", "ssm"}
# A .env or a local store would upload secrets, and tests import what only a laptop has.
NOT_FOR_LAMBDA = (".*", "__pycache__", "trotline-data", "test_*.py", "conftest.py")


@dataclass(frozen=True)
class Bundle:
    spiders: dict[str, trotline.Spider]
    has_bytecode: bool
    destinations: list[Destination]


def build_bundle(folder: Path, spiders: Path, target: Target) -> Bundle:
    """Build the bundle in the empty `folder`. The same sources and versions give the same bytes."""
    if spiders.is_file():
        raise DeployError(f"{spiders} is a file; give the folder that holds the spiders")
    bundled, requirements = folder / "spiders", spiders / "requirements.txt"
    _copy_source(Path(trotline.__file__).parent, folder / "trotline")
    if spiders.exists():
        _copy_source(spiders, bundled)
    imports = imports_of([spiders / path.relative_to(bundled) for path in sorted(bundled.rglob("*.py"))])

    interpreter, own = target.find_interpreter(), requirements if _lists_any(requirements) else None
    dependencies = installed_dependencies(target, interpreter, own)
    check_imports(imports, [folder, bundled, dependencies], target, requirements)
    loaded = _load(spiders, dependencies, own)
    _check_files(loaded, spiders, bundled)
    destinations = destinations_of(loaded)
    if extras := extras_for(destinations):
        dependencies = installed_dependencies(target, interpreter, own, extras)

    if interpreter:
        compile_folder(folder, interpreter)
    is_lean = not own and not {each.package for each in imports} & {"boto3", "botocore", "pycountry"}
    unused = _unused if is_lean else None
    shutil.copytree(dependencies, folder, ignore=unused, copy_function=_copy_readable, dirs_exist_ok=True)
    if (size := sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())) > LAMBDA_TAKES:
        raise DeployError(
            f"the bundle has {size // 2**20} MB, and Lambda takes {LAMBDA_TAKES // 2**20}; "
            f"do without a package in {requirements}, or without a large file in {spiders}"
        )
    return Bundle(loaded, has_bytecode=interpreter is not None, destinations=destinations)


def _check_files(loaded: dict[str, trotline.Spider], spiders: Path, bundled: Path) -> None:
    """Refuse a list of URLs or a table of sites that is not in the bundle, and a list that cannot be read."""
    for name, spider in loaded.items():
        urls, table = settings_of(spider).urls, type(spider).sites if has_table(type(spider)) else None
        files = [Path(url_list.split_reference(urls)[0])] if urls else []
        for file in files + ([spiders.resolve() / table] if isinstance(table, str | Path) else []):
            inside = os.path.relpath(file, spiders.resolve())
            if inside.startswith("..") or not (bundled / inside).is_file():
                raise DeployError(f"{name} reads {file}, which a stack would not have; move it into {spiders}")
        for written in (type(spider).urls if urls else None, table):
            if isinstance(written, str | Path) and Path(written).is_absolute() and "__file__" not in _text_of(spider):
                raise DeployError(f"{name} reads {written}; give that path relative to the spider's file")
        try:
            if urls:
                url_list.read_file(urls)
        except trotline.SpiderError as error:
            raise DeployError(f"{name}: {error}") from error


def _text_of(spider: trotline.Spider) -> str:
    return Path(inspect.getfile(type(spider))).read_text(errors="replace")


def _lists_any(requirements: Path) -> bool:
    lines = requirements.read_bytes().splitlines() if requirements.is_file() else []
    return any(line.strip() and not line.lstrip().startswith(b"#") for line in lines)


def _load(spiders: Path, dependencies: Path, own: Path | None) -> dict[str, trotline.Spider]:
    """Load the spiders, to find a broken one now and not in a function's log.

    A package that is not installed here is lent to them.
    """
    before = list(sys.path), sys.dont_write_bytecode
    sys.path.append(str(dependencies))
    sys.dont_write_bytecode = True  # or the cache would change
    try:
        return load_folder(spiders)
    except trotline.SpiderError as error:
        remedy = f". Spiders are checked on this machine, so run: pip install -r {own}"
        is_missing = own and ("ImportError" in str(error) or "ModuleNotFoundError" in str(error))
        raise DeployError(f"{error}{remedy if is_missing else ''}") from error
    finally:
        sys.path[:], sys.dont_write_bytecode = before


def _unused(folder: str, names: list[str]) -> Collection[str]:
    """Return the names in a folder to leave out of the bundle.

    They are half of the dependencies' bytes, and only a spider's own code or packages could want them.
    """
    match Path(folder).parts[-2:]:
        case ("botocore", "data"):
            return [name for name in names if name not in SERVICES and not name.endswith(".json")]
        case (_, "pycountry"):
            return ["locales"]
        case (_, "zstandard"):
            return [name for name in names if name.startswith("_cffi")]  # for PyPy
    return []


def _copy_source(source: Path, destination: Path) -> None:
    left_out = shutil.ignore_patterns(*NOT_FOR_LAMBDA)
    shutil.copytree(source, destination, ignore=left_out, copy_function=_copy_readable, ignore_dangling_symlinks=True)


def _copy_readable(source: str, destination: str) -> None:
    """Copy a file, and make it readable by all.

    Lambda runs as another user, so a file that a strict umask made private would fail to import there.
    """
    shutil.copyfile(source, destination)
    Path(destination).chmod(0o644)
