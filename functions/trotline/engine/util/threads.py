"""Running an action on many items in parallel threads."""

import contextvars
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_FIRST_LOOK, _LATER_LOOKS = 0.005, 0.03  # seconds apart; each look interrupts the work
_BUSY, _IDLE = 0.65, 0.2  # fractions of a core


def run_parallel(action: Callable[[T], object], items: Sequence[T], width: int, *, as_needed: bool = False) -> None:
    """Call `action` on each item, starting them in order, `width` at a time. The first error is raised at the end.

    With `as_needed`, threads are added only while the process has time to spare. When it has none, as with pages from
    the archive or from a nearby server, more threads only cost a tenth more CPU.

    The threads are daemons, unlike an executor's, so that Ctrl-C does not have to wait for a slow site.
    """
    waiting, width = iter(items), min(width, len(items))
    errors: list[BaseException] = []
    helpers: list[threading.Thread] = []
    all_begun = threading.Event()

    def work_through() -> None:
        try:
            for item in waiting:
                if not errors:
                    action(item)
        except BaseException as error:
            errors.append(error)
        all_begun.set()

    def add(count: int) -> None:
        for _ in range(count):
            helpers.append(_started(work_through))

    def widen() -> None:
        wait = _FIRST_LOOK
        while len(helpers) < width - 1:
            began, used = time.monotonic(), time.process_time()
            if all_begun.wait(wait):
                return
            load = (time.process_time() - used) / max(time.monotonic() - began, wait)
            add(0 if load > _BUSY else 1 if load > _IDLE else width - 1 - len(helpers))
            wait = _LATER_LOOKS if load > _BUSY else _FIRST_LOOK

    widening = _started(widen) if as_needed and width > 1 else None
    add(0 if as_needed else width - 1)
    work_through()
    if widening:
        widening.join()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]


def _started(work: Callable[[], None]) -> threading.Thread:
    # In the caller's context, by which a stack's meter knows whose calls they are.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    return thread
