"""Printing. Results go to stdout and progress to stderr; whatever came from a site stays plain text."""

import json
import sys
from pathlib import Path

from trotline.authoring.errors import TrotlineError
from trotline.engine.util.text import printable


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def note(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    if seconds >= 2 * 86400:
        return f"{seconds / 86400:.1f} days"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
