"""Giving a run a command from Python, through the same backends as the command line."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike, fspath
from pathlib import Path
from traceback import walk_stack
from typing import Any

from trotline.api import spiders
from trotline.api.watcher import Watcher
from trotline.authoring.errors import SpiderError, TrotlineError
from trotline.authoring.spider import Spider
from trotline.backends import backend_for
from trotline.backends.base import DEFAULT_DATA, Backend
from trotline.backends.local import LocalBackend, runs
from trotline.engine.model.runs import Run
from trotline.engine.reader import Reader
from trotline.local import targets
from trotline.local.targets import Target

Source = type[Spider] | Spider | str | PathLike[str]
"""A spider's class or an instance of it, its file, its name, or a URL."""
_STAGES = "trotline.engine.pipeline."


class Call:
    """A spider and a store, as a caller named them. The store is open only while it is used."""

    def __init__(
        self, source: Source, settings: Mapping[str, Any], data: str | PathLike[str], stack: str | None, quiet: bool
    ) -> None:
        self.source = fspath(source) if isinstance(source, PathLike) else source
        self._settings, self._quiet = settings, quiet
        self._data, self._stack = Path(data).absolute(), stack

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._backend() as backend:
            yield backend.reader

    def hint(self, name: str) -> str:
        """Return the Python that gives a spider's latest run in this store."""
        is_default = self._data == Path(DEFAULT_DATA).absolute()
        place = f", stack={self._stack!r}" if self._stack else "" if is_default else f", data={str(self._data)!r}"
        is_class = isinstance(self.source, type) and not self._settings.keys() & {"name", "url"}
        return f"trotline.latest_run({getattr(self.source, '__name__', '') if is_class else repr(name)}{place})"

    def latest(self) -> Run:
        with self.reading() as reader:
            return reader.run(self._name())

    def crawl(self, *, kind: str | None, only: str | None, full: bool) -> Run:
        refuse_in_a_step("crawl")
        spiders.check_kind(kind)
        arguments = {"options": spiders.options_in(self._settings), "full": full, "only": only, "kind": kind}
        with self._backend() as backend, Watcher(self._quiet) as watcher:
            if not isinstance(backend, LocalBackend):
                return watcher.ended(backend.crawl([self._deployed()], arguments, watcher)[0])
            target = self._target()
            target.check_kind(kind)
            found = runs.see_through(backend.open(create=True), "crawl", [target], arguments, watcher)
            return watcher.ended(found[0])

    def command(self, command: str, **arguments: Any) -> Run:
        """Give the spider's latest run a command that the command line has too, and see its work through."""
        refuse_in_a_step(command)
        with self._backend() as backend, Watcher(self._quiet) as watcher:
            name = backend.reader.choose(self._name())
            if command == "reparse":
                self._check_for_reparse(backend.reader.run(name))
            if isinstance(backend, LocalBackend) and command != "accept":
                found = runs.see_through(backend.open(create=False), command, [self._target()], arguments, watcher)
            else:
                found = backend.command(command, [name], arguments, watcher)
            return watcher.ended(found[0])

    @contextmanager
    def _backend(self) -> Iterator[Backend]:
        with closing(backend_for(self._data, self._stack)) as backend, backend.explained():
            yield backend

    def _target(self) -> Target:
        return spiders.target_for(self.source, self._settings, targets.known_in(str(self._data)))

    def _name(self) -> str:
        """Return what the store knows the spider by. A name or a URL needs no code to be loaded."""
        if isinstance(name := self._settings.get("name"), str):
            return name
        if not isinstance(self.source, str):
            return spiders.name_of(self.source)
        return targets.from_file(Path(self.source)).name if spiders.is_file(self.source) else self.source

    def _check_for_reparse(self, run: Run) -> None:
        """Refuse the settings that a reparse would ignore."""
        recorded, given = run.spec.options, {**self._settings, **spiders.options_in(self._settings)}
        if self._stack is not None:
            self._deployed()
        for name, value in given.items():
            if recorded.get(name, value if self._stack is None else None) != value:
                raise TrotlineError(f"a reparse keeps the `{name}` that its run was given; crawl to change it")

    def _deployed(self) -> str:
        """Return the target for a stack, after refusing what it could not be sent."""
        if not isinstance(self.source, str):
            raise TrotlineError("a stack runs the spiders that were deployed; give the spider's name, not its class")
        if own := self._settings.keys() - spiders.options_in(self._settings).keys():
            raise TrotlineError(f"`{min(own)}` cannot be sent to a stack like that; set it in the spider, and deploy")
        return self.source


def refuse_in_a_step(function: str) -> None:
    """Refuse a call from a spider's code, which would wait for ever for the host that its own batch holds."""
    if any(frame.f_globals.get("__name__", "").startswith(_STAGES) for frame, _ in walk_stack(sys._getframe())):
        raise SpiderError(f"a step cannot call trotline.{function}(); yield follow(url, self.step) instead")
