"""Secrets on a laptop: the environment, and else what `trotline secret` stored, in files that only their user reads.

They are outside the project and the store, which get committed, copied and deployed.
"""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from trotline.authoring.errors import TrotlineError
from trotline.engine.privacy.vault import secret_entry

typed: dict[str, str] = {}
"""The credentials of this command's `--header`, by their secrets' names. They end with the process."""


def value_of(name: str) -> str | None:
    return typed.get(name) or os.environ.get(name) or read(secret_entry(name))


def read(entry: str) -> str | None:
    try:
        return _path(entry).read_text("utf-8")
    except (FileNotFoundError, NotADirectoryError, RuntimeError):  # RuntimeError: this user has no home
        return None
    except (OSError, ValueError) as error:
        raise TrotlineError(f"{_path(entry)} cannot be read ({type(error).__name__}); store it again") from None


def write(entry: str, value: str) -> str:
    """Store a value, and return its file's path."""
    path = _path(entry)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:  # with mode 0600
            file.write(value)
        Path(file.name).replace(path)
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None
    return str(path)


def _path(entry: str) -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "trotline")
    return folder / (entry if "/" in entry else f"logins/{entry}")
