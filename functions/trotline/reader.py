"""Read stored entities from Python.

from trotline.reader import open_store

for book in open_store().entities("shop", "book"):
    print(book["title"])
"""

from os import PathLike
from pathlib import Path

from trotline.engine.results import Reader
from trotline.local.store import LocalStore

__all__ = ["DEFAULT_DATA", "Reader", "open_store"]

DEFAULT_DATA = "trotline-data"


def open_store(data: str | PathLike[str] = DEFAULT_DATA, *, stack: str | None = None) -> Reader:
    """The local store in the folder `data`, or else that of a deployed stack."""
    if stack is not None:
        from trotline.aws.stack import stack_named

        return Reader(stack_named(stack).store)
    return Reader(LocalStore(Path(data), create=False))
