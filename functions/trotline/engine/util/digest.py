"""Short hashes of values, for ids and for noticing a change."""

import hashlib

import msgspec

_SORTED = msgspec.json.Encoder(order="deterministic")


def digest(value: object, size: int = 8) -> str:
    """Return a short hash of any value that JSON can hold. The order of a dict's keys does not count."""
    return hashlib.sha256(_SORTED.encode(value)).hexdigest()[: 2 * size]
