"""Read stored entities from Python.

from trotline.reader import open_store

for book in open_store().entities("shop", "book"):
    print(book["title"])
"""

from os import PathLike

from trotline.backends import backend_for
from trotline.backends.base import DEFAULT_DATA
from trotline.engine.reader import Reader

__all__ = ["DEFAULT_DATA", "Reader", "open_store"]


def open_store(data: str | PathLike[str] = DEFAULT_DATA, *, stack: str | None = None) -> Reader:
    """Open the local store in the folder `data`, or else that of a deployed stack."""
    return backend_for(data, stack).reader
