"""The one bundle that all three functions run: the runtime, its dependencies and the project's spiders."""

import shutil
from pathlib import Path

import trotline
from trotline.engine.loader import load_folder
from trotline_cdk.bytecode import compile_folder
from trotline_cdk.dependencies import installed_dependencies
from trotline_cdk.errors import DeployError
from trotline_cdk.target import Target


def build_bundle(folder: Path, spiders: Path, target: Target) -> None:
    """Fill the empty `folder`. The same sources and versions give the same bytes."""
    _check_spiders(spiders)
    interpreter = target.find_interpreter()
    dependencies = installed_dependencies(target, interpreter)

    _copy_source(Path(trotline.__file__).parent, folder / "trotline")
    if spiders.exists():
        _copy_source(spiders, folder / "spiders")
    if interpreter:
        compile_folder(folder, interpreter)
    shutil.copytree(dependencies, folder, copy_function=_copy_readable, dirs_exist_ok=True)


def _check_spiders(spiders: Path) -> None:
    """Find a broken spider now, and not in a function's log."""
    if not spiders.exists():
        return
    if not spiders.is_dir():
        raise DeployError(f"{spiders} is a file; give the folder that holds the spiders")
    try:
        load_folder(spiders)
    except trotline.SpiderError as error:
        raise DeployError(str(error)) from error


def _copy_source(source: Path, destination: Path) -> None:
    leftovers = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, destination, ignore=leftovers, copy_function=_copy_readable, ignore_dangling_symlinks=True)


def _copy_readable(source: str, destination: str) -> None:
    """Lambda runs as another user, so a file that a strict umask made private would fail to import there."""
    shutil.copyfile(source, destination)
    Path(destination).chmod(0o644)
