"""Settings for a process that is Trotline's own. A program that only imports Trotline keeps its own."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MB = 1024 * 1024


def tune() -> None:
    # Nearly all that a crawl makes is freed by its count, so collecting as often as Python does only costs time.
    gc.set_threshold(200_000)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc gives each thread a heap of its own, and each would grow to the largest page that it has parsed.
        mallopt(_M_ARENA_MAX, 1)
        # The next page needs the memory that this one frees, and getting it back from the system is slow.
        mallopt(_M_TRIM_THRESHOLD, 32 * _MB)
        mallopt(_M_MMAP_THRESHOLD, 8 * _MB)


def leave() -> None:
    """Prepare for the process's end by sparing the garbage collector a last look at every object."""
    gc.freeze()
