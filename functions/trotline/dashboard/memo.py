"""Answers that are kept for a while, since each read of a stack is paid for."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, float, Any]] = {}
        self._locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def get(self, key: Hashable, make: Callable[[], T], *, version: object = None, seconds: float = math.inf) -> T:
        """Return what `make` last gave for the key, or call it again if that is too old or was for another version."""
        with self._locks[key]:
            known, until, _ = self._kept.get(key, (None, -math.inf, None))
            if known != version or time.monotonic() >= until:
                self._kept[key] = version, time.monotonic() + seconds, make()
            value: T = self._kept[key][2]
            return value
