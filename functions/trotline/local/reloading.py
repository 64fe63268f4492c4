"""The spiders of a process that lives long, kept in step with their files."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import Settings, settings_of
from trotline.authoring.spider import Spider
from trotline.engine.core.loaded_spider import configure
from trotline.engine.model.runs import Run
from trotline.loading import helpers, loader
from trotline.local import targets
from trotline.local.targets import Target


@dataclass
class _Loaded:
    target: Target
    settings: Settings
    version: object
    """The version of the spider's file, when it was last looked at."""
    revision: int | None = None
    """The revision of the run that last asked for the spider."""
    fault: str | None = None
    is_gone: bool = False


class Spiders:
    """The spiders of a process, reloaded when their files change.

    A spider whose file stops loading stays as it last loaded.
    """

    def __init__(
        self, chosen: Sequence[Target], tell: Callable[[str], None] = lambda _: None, options: Mapping[str, Any] = {}
    ) -> None:
        """Keep the `chosen` spiders loaded.

        `tell` is called once for each fault, and for its end. `options` replace the settings of what is loaded.
        """
        self._tell, self._options = tell, options
        self._lock = threading.Lock()
        versions = _Versions()
        self._loaded = {each.name: _Loaded(each, settings_of(each.spider), versions.of(each)) for each in chosen}
        self.names = list(self._loaded)
        self.load_anywhere = all(each.given is None for each in chosen)
        """Whether another process can load the same spiders."""
        self.check: Callable[[Spider], None] = lambda _: None
        """A hook that raises `TrotlineError` for a spider that loads, but cannot be run here."""

    def find(self, run: Run) -> Spider:
        """Return the current version of a run's spider.

        Each run, retry and reparse loads the file and its helpers again, which may themselves read other files.
        """
        with self._lock:
            loaded = self._loaded[run.spider]
            self._refresh(loaded, _Versions(), anyway=loaded.revision not in (None, run.revision))
            loaded.revision = run.revision
            return loaded.target.spider

    def scheduled(self) -> dict[str, tuple[Target, Settings]]:
        """Return each spider that still has its file, with its current settings."""
        with self._lock:
            versions = _Versions()
            for loaded in self._loaded.values():
                self._refresh(loaded, versions)
                loaded.revision = loaded.revision or 0  # its first run may be days away
            return {name: (each.target, each.settings) for name, each in self._loaded.items() if not each.is_gone}

    def _refresh(self, loaded: _Loaded, versions: "_Versions", *, anyway: bool = False) -> None:
        old, version = loaded.target, versions.of(loaded.target)
        if version is None or (version == loaded.version and not anyway):
            return
        loaded.version = version
        if anyway:
            helpers.forget_all()
        try:
            target = targets.today(old)
            loaded.is_gone = target is None
            if target is None:
                self._report(loaded, f"{old.name} is no longer in {old.path}, so no run of it starts by itself")
                return
            target.spider = configure(target.spider, self._options)
            self.check(target.spider)
        except TrotlineError as error:
            self._report(loaded, f"{old.name} stays as it last loaded, until this is mended: {error}")
            return
        loaded.target, loaded.settings = target, settings_of(target.spider)
        if loaded.fault or target.path != old.path:
            self._tell(f"{old.name} is now loaded from {target.path}")
        loaded.fault = None

    def _report(self, loaded: _Loaded, fault: str) -> None:
        if fault != loaded.fault:
            self._tell(fault)
        loaded.fault = fault


class _Versions(dict[str, object]):
    """The versions of spiders' files at one moment. The sites of a table share one file."""

    def of(self, target: Target) -> object:
        key = target.path or target.name
        return self[key] if key in self else self.setdefault(key, _version(target))


def _version(target: Target) -> object:
    """Return the version of a spider's file, or None if it has none. `new` may yet write one for a URL's spider."""
    if target.given is not None:
        return None
    if target.path:
        return loader.version_of(Path(target.path))
    written = targets.file_for(target.name)
    return loader.version_of(written) if target.url and written.is_file() else None
