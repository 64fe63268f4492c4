"""The data files that a spider's code may read as it runs, judged by the names and strings in it."""

import dis
import hashlib
import os
import re
from collections import defaultdict
from pathlib import Path
from types import CodeType

from trotline.engine.core.fingerprint import Fingerprint

_READS = re.compile(r"(?:^|_)(?:read(?!y)|load(?!s))|Reader$|^(?:connect|exists|r?glob|iterdir|listdir|scandir)$")
_WRITES = {"open", "write_text", "write_bytes"}
_WRITE_MODE = re.compile(r"[awx][bt]?|O_WRONLY")
_ENDING = re.compile(r"(?:.*(?:[*?}\]]|%[sd]))([\w.-]*\.\w+)|([_-][\w.-]*\.\w+|\.\w+)")
"""What follows the computed part of a name, as in `*.csv`, `rates_{}.csv` and f"{land}_rates.csv"."""
_LONGEST_PATH = 1024


def data_files(code: Fingerprint) -> list[tuple[str, str]]:
    """Return the name and a digest of each file that the code names, beside its source or in the working directory.

    Code that is seen to read files may also name a folder, or an ending such as `*.csv`. Code that only writes, as
    to a log, has none.
    """
    reads = any(map(_READS.search, code.names)) or any(map(_opens_to_read, code.openers))
    if not code.folders or (not reads and code.names & _WRITES):
        return []
    texts = [text for text in code.texts if len(text) < _LONGEST_PATH and "\0" not in text]
    parts = {part for text in texts for part in text.replace("\\", "/").split("/")}
    endings = tuple(found[1] or found[2] for part in parts if reads and (found := _ENDING.fullmatch(part)))
    homes = {Path(each).resolve() for each in (*code.folders, ".")}
    user = Path(os.path.expanduser("~"))  # noqa: PTH111  `Path.home` raises where there is none

    def named_in(folder: Path) -> list[Path]:
        found = []
        for entry in _entries(folder):
            if not entry.is_dir():
                found += [Path(entry)] if entry.name in parts or entry.name.endswith(endings) else []
            elif entry.name in parts and (inner := Path(entry).resolve()) not in visited:
                visited.add(inner)
                found += named_in(inner)
        if found or not reads or any(home.is_relative_to(folder) for home in (*homes, user)):
            return found
        return [path for path in folder.rglob("*") if "__pycache__" not in path.parts]

    visited = homes | {path.resolve() for path in code.paths}
    if reads and "home" in code.names:
        visited.add(user)
    if reads and "__file__" in code.names:  # as in Path(__file__).parents[1] / "data"
        visited |= {Path(each).resolve().parent for each in code.folders}
    paths = {Path(text) for text in texts if os.path.isabs(text)}  # noqa: PTH117  a Path for each text is slow
    paths |= {user / text[2:] for text in texts if text.startswith("~/")}
    paths |= {home / text for text in texts if text.startswith("..") for home in homes}
    for folder in sorted(visited):
        paths.update([folder, *named_in(folder)])
    return sorted({(path.name, content) for path in paths if (content := _digest_of(path))})


def reads_files(code: Fingerprint) -> bool:
    """Whether the code is sure to read some file. A method called `open` may as well read an archive in memory."""
    return bool(code.names & {"read_text", "read_bytes"}) or any(
        _opens_to_read(each, methods=False) for each in code.openers
    )


def _opens_to_read(code: CodeType, *, methods: bool = True) -> bool:
    """Whether a function has a line with `open` and without a mode for writing."""
    lines = defaultdict(set)
    for step in dis.get_instructions(code):
        if (
            step.positions
            and isinstance(step.argval, str)
            and (methods or step.opname in ("LOAD_GLOBAL", "LOAD_CONST"))
        ):
            lines[step.positions.lineno].add(step.argval)
    return any("open" in words and not any(map(_WRITE_MODE.fullmatch, words)) for words in lines.values())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _digest_of(path: Path) -> str | None:
    """Return a digest of a regular file, or None for anything else. Opening a pipe would wait."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return None
