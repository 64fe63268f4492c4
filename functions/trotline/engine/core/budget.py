"""The memory budget: how much batches may hold before they commit. On a stack, an invocation's hosts share one."""

import threading

_MOST_BYTES = 16 * 1024 * 1024
_MOST_ENTITIES = 2000
_MOST_JOBS = 30_000  # a gzipped sitemap is small, and its jobs are not


class MemoryBudget:
    def __init__(self) -> None:
        self.bytes = self.entities = self.jobs = 0
        self.parsing = threading.Lock()
        """The lock held while a page is parsed. Parsing in many threads only multiplies the memory."""
        self.large = threading.Lock()
        """The lock that a very large response takes and never releases, since a function has memory for only one."""

    @property
    def is_full(self) -> bool:
        return self.bytes > _MOST_BYTES or self.entities > _MOST_ENTITIES or self.jobs > _MOST_JOBS
