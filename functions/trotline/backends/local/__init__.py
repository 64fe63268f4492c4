"""The backend on this machine: a store in a folder, and the spiders in files."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.backends.base import DEFAULT_DATA, Observer
from trotline.engine.model.runs import Run
from trotline.engine.reader import Reader
from trotline.local import secrets
from trotline.local.locks import Taken, is_crawling, locked, spider_lock
from trotline.local.store import LocalStore


class LocalBackend:
    is_stack = False

    def __init__(self, data: str, store: LocalStore | None = None) -> None:
        """Use the folder `data`, as the user wrote it. `store` is its store, if that is open already."""
        self.folder = Path(data)
        self.is_default = data == DEFAULT_DATA
        self._flags = () if self.is_default else ("--data", data)
        self._store = store

    @property
    def location(self) -> str:
        return str(self.folder.resolve())

    @property
    def title(self) -> str:
        return self.location

    @property
    def reader(self) -> Reader:
        return Reader(self.open(create=False))

    def exists(self) -> bool:
        return LocalStore.exists(self.folder)

    def create(self) -> Reader:
        return Reader(self.open(create=True))

    def open(self, *, create: bool) -> LocalStore:
        if self._store is None:
            self._store = LocalStore(self.folder, create=create)
        return self._store

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None

    def is_stored_in(self, path: Path) -> bool:
        return path.resolve() == (self.folder / "trotline.db").resolve()

    def hint(self, *words: str) -> str:
        return shlex.join(("trotline", *words, *self._flags))

    def explained(self) -> AbstractContextManager[object]:
        return nullcontext()

    def crawl(self, targets: Sequence[str], arguments: Mapping[str, Any], observer: Observer) -> list[Run]:
        from trotline.backends.local import runs  # a command that only reads does not import the crawler

        return runs.crawl(self.folder, lambda: self.open(create=True), targets, arguments, observer)

    def command(
        self, command: str, spiders: Sequence[str], arguments: Mapping[str, Any], observer: Observer
    ) -> list[Run]:
        from trotline.backends.local import runs

        return runs.on_latest(self.open(create=False), command, spiders, arguments, observer)

    def deliver(self, spider: str, note: Callable[[str], None], *, from_start: bool, to: str | None) -> None:
        from trotline.backends.local import delivery

        delivery.now(self.open(create=False), spider, note, from_start=from_start, to=to)

    def edited(self, spider: str, note: Callable[[str], None]) -> None:
        from trotline.backends.local import delivery

        delivery.after_edit(self.open(create=False), spider, note)

    def is_interrupted(self, spider: str) -> bool:
        return not is_crawling(self.folder, spider)

    @contextmanager
    def alone(self, spider: str) -> Iterator[None]:
        """Hold the spider's lock. An open run whose process has ended is no obstacle."""
        try:
            with locked(self.folder, spider_lock(spider), wait=0.2):
                yield
        except Taken:
            raise TrotlineError(f"another process is at work on {spider} in {self.title}; stop it first") from None

    def deployed(self) -> None:
        return None

    def set_secret(self, entry: str, value: str) -> str:
        return secrets.write(entry, value)
