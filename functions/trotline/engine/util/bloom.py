"""A Bloom filter: a set of a fixed size, which may take a key for a member though it is none."""

import hashlib
from collections.abc import Iterable, Iterator


class Bloom:
    def __init__(self, bits: bytearray, salt: str) -> None:
        """Use `bits` in place. With another `salt`, other keys are mistaken for members."""
        self._bits, self._salt = bits, salt

    def update(self, keys: Iterable[str]) -> None:
        for key in keys:
            for byte, mask in self._places(key):
                self._bits[byte] |= mask

    def __contains__(self, key: str) -> bool:
        return all(self._bits[byte] & mask for byte, mask in self._places(key))

    def _places(self, key: str) -> Iterator[tuple[int, int]]:
        for number in memoryview(hashlib.sha256(f"{self._salt}/{key}".encode()).digest()).cast("Q"):
            yield (number >> 3) % len(self._bits), 1 << (number & 7)
