"""The export's folder: built aside, and put in place whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from trotline.authoring.errors import TrotlineError

MANIFEST = ".trotline-site"
"""The file that lists an export's files, so that the next export knows what it may delete."""
_LITTER = {".DS_Store", "Thumbs.db"}


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names = set[str]()

    def write(self, name: str, content: str | bytes) -> None:
        with self.open(name) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)

    def open(self, name: str) -> BinaryIO:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.names.add(name)
        return path.open("wb")


@contextmanager
def replacing(folder: Path) -> Iterator[Output]:
    """Yield an output that takes the place of `folder` if the block ends well. Otherwise `folder` stays as it was."""
    folder = folder.resolve()
    try:
        _check(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as aside:
            out = Output(Path(aside, "new"))
            yield out
            out.write(MANIFEST, "".join(f"{name}\n" for name in sorted(out.names)))
            _check(folder)  # again, since a large export takes minutes
            _swap(out.folder, folder, Path(aside, "old"))
    except OSError as error:
        raise TrotlineError(f"cannot write the site to {folder}: {error.strerror or error}") from error


def _check(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise TrotlineError(f"{folder} is a file; a site needs a new or empty folder")
    manifest = folder / MANIFEST
    ours = {MANIFEST, *manifest.read_text("utf-8", "replace").splitlines()} if manifest.is_file() else set()
    ours |= {parent.as_posix() for name in ours for parent in Path(name).parents}
    for path in folder.rglob("*"):
        if (name := path.relative_to(folder).as_posix()) not in ours and path.name not in _LITTER:
            raise TrotlineError(
                f"{folder} holds {name}, which is not part of an earlier site export; "
                "move it away, or choose a new or empty folder"
            )
    if Path.cwd().is_relative_to(folder):
        raise TrotlineError(f"{folder} would be replaced while you are in it; run the export from outside it")


def _swap(new: Path, folder: Path, old: Path) -> None:
    try:
        if folder.exists():
            shutil.copymode(folder, new)
            folder.rename(old)
        new.rename(folder)
    except BaseException:
        if old.exists() and not folder.exists():
            old.rename(folder)
        raise
