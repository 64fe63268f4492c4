"""An entity's key in the store."""

from typing import Any

from trotline.engine.util.digest import digest

_LONGEST = 200


def key_of(values: list[Any]) -> str:
    """Return an entity's key from its key fields' values. Whole numbers are padded so that exports sort by them."""
    key = "\t".join(
        f"{value:019d}" if type(value) is int else str(value).replace("\\", "\\\\").replace("\t", "\\t")
        for value in values
    )
    return key if len(key) <= _LONGEST else key[:_LONGEST] + digest(key, 12)
