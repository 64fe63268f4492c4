"""Linux programs: what they load, and how to make them load it from somewhere else."""

import os
import re
import shutil
import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path

from trotline_cdk.errors import DeployError

_ARCHITECTURES = {62: "x86_64", 183: "arm64"}
_PT_INTERP = 3


def architecture_of(path: Path) -> str | None:
    """Return a file's architecture as Lambda names it.

    The result is None for any file but a program or library that Lambda's processors can run.
    """
    with path.open("rb") as file:
        head = file.read(20)
    return _ARCHITECTURES.get(int.from_bytes(head[18:], "little")) if head.startswith(b"\x7fELF\x02\x01") else None


def libraries_of(paths: Iterable[Path]) -> dict[str, Path]:
    """Return the libraries that these files load on this machine, directly or not, by the name that they ask for."""
    found: dict[str, Path] = {}
    for path in paths:
        environment = os.environ | {"LC_ALL": "C"}
        listed = subprocess.run(["ldd", path], env=environment, capture_output=True, text=True, check=False).stdout
        if lacking := re.findall(r"(\S+) => not found", listed):
            raise DeployError(f"{path.name} needs {', '.join(lacking)}, which this machine lacks")
        found |= {name: Path(file) for name, file in re.findall(r"(?m)^\t([^/\s]+) => (.+) \(0x", listed)}
    return found


def loader_of(program: Path) -> Path:
    return Path(os.fsdecode(_loader_field(program)[1].rstrip(b"\0")))


def copy_with_loader(program: Path, to: Path, loader: str) -> None:
    """Copy a program, and give it another loader.

    The new loader's name is written over the old one, so it cannot be longer.
    """
    offset, old = _loader_field(program)
    assert len(loader) < len(old)
    shutil.copyfile(program, to)
    with to.open("r+b") as file:
        file.seek(offset)
        file.write(loader.encode().ljust(len(old), b"\0"))


def _loader_field(program: Path) -> tuple[int, bytes]:
    with program.open("rb") as file:
        table, entry_size, entries = struct.unpack("<32xQ14xHH", file.read(58))
        for number in range(entries):
            file.seek(table + number * entry_size)
            kind, offset, size = struct.unpack("<I4xQ16xQ", file.read(40))
            if kind == _PT_INTERP:
                file.seek(offset)
                return offset, file.read(size)
    raise DeployError(f"{program} is not a dynamically linked program")
