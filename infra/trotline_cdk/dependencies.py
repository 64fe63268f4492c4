"""The runtime's dependencies as Lambda needs them: this environment's versions, in another platform's wheels."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from uv import find_uv_bin

from trotline_cdk.bytecode import compile_folder
from trotline_cdk.errors import DeployError
from trotline_cdk.target import Target

COMMAND_LINE_ONLY = {"rich"}


def installed_dependencies(target: Target, interpreter: Path | None) -> Path:
    """Return a cached folder of the dependencies, with bytecode if there is an `interpreter` to write it."""
    requirements = [line for line in _requirements("trotline") if _name(line) not in COMMAND_LINE_ONLY]
    pins = _pins(requirements)
    key = repr((metadata.version("trotline"), requirements, pins, interpreter is not None))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "trotline" / "dependencies"
    folder = cache / f"{target.architecture}-{target.python}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    if folder.is_dir():
        return folder

    cache.mkdir(parents=True, exist_ok=True)
    # Built aside and renamed, so that an interrupted install is never taken for a whole one.
    with TemporaryDirectory(dir=cache) as scratch:
        packages = Path(scratch, "packages")
        _install(requirements, pins, target, packages)
        _remove_traces_of_this_machine(packages)
        if interpreter:
            compile_folder(packages, interpreter)
        try:
            packages.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another synth finished the same work first.
                raise
    return folder


def _requirements(distribution: str) -> list[str]:
    return [line for line in metadata.requires(distribution) or [] if not re.search(r";.*\bextra\b", line)]


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0].lower()


def _pins(requirements: list[str]) -> list[str]:
    """Pin the requirements, and theirs in turn, to the installed versions."""
    versions: dict[str, str] = {}
    waiting = [_name(line) for line in requirements]
    while waiting:
        name = waiting.pop()
        if name in versions:
            continue
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue  # Required only on another platform; uv decides whether Lambda is one.
        waiting += map(_name, _requirements(name))
    return sorted(f"{name}=={version}" for name, version in versions.items())


def _install(requirements: list[str], pins: list[str], target: Target, folder: Path) -> None:
    constraints = folder.with_name("constraints.txt")
    constraints.write_text("\n".join(pins))
    command = [
        *(find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable, "--only-binary", ":all:"),
        *("--python-platform", target.platform, "--python-version", target.python),
        *("--target", str(folder), "--constraints", str(constraints), *requirements),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        platform = f"Python {target.python} on {target.architecture}"
        raise DeployError(f"could not install the functions' dependencies for {platform}:\n{done.stderr.strip()}")


def _remove_traces_of_this_machine(folder: Path) -> None:
    """Scripts name this machine's interpreter, and RECORD files hash the scripts; either would change the asset."""
    shutil.rmtree(folder / "bin", ignore_errors=True)
    for path in [folder / ".lock", *folder.glob("*.dist-info/RECORD")]:
        path.unlink(missing_ok=True)
    for path in list(folder.rglob("__pycache__")):  # a few wheels bring bytecode, of a kind that a zip makes stale
        shutil.rmtree(path)
