"""What the commands and the dashboard need of a laptop or a stack."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from trotline.authoring.errors import TrotlineError
from trotline.engine.model.jobs import UrlList
from trotline.engine.model.runs import Run
from trotline.engine.query.records import Record
from trotline.engine.reader import Reader
from trotline.engine.storage.data import Data

DEFAULT_DATA = "trotline-data"


class HandedOver(Exception):
    """A command was recorded, and its work is left to the process that has the spider."""

    def __init__(self, run: Run, outcome: str) -> None:
        self.run = run
        self.outcome = outcome
        """The rest of a sentence whose subject is the run."""


class GivenList(NamedTuple):
    """A list of URLs that came with a command."""

    content: UrlList
    file: str | None = None
    """The whole path and the column of the list's file, or None if the list cannot be read again."""


class Observer(Protocol):
    """The receiver of a command's notes, errors and progress."""

    def note(self, line: str) -> None:
        """Show a line that is no part of the result."""

    def refused(self, error: TrotlineError) -> None:
        """Take the error of a spider that cannot start. The others go on, unless this raises."""

    def several(self) -> None:
        """Take note that the command is for several spiders, as when its one target is a table of sites."""

    def started(self, command: str, run: Run, before: Run | None) -> None:
        """Show that a command has taken effect. `before` was the spider's latest run until then."""

    def progress(self, data: Data, runs: Sequence[Run]) -> AbstractContextManager[Callable[[], None]]:
        """Return a context that gives a function to call while the runs go on, which shows how far they are."""


class Backend(Protocol):
    """A store, and the means to run spiders on it."""

    is_stack: bool

    @property
    def location(self) -> str:
        """The stack's name, or the folder's whole path."""

    @property
    def title(self) -> str:
        """What a sentence calls this backend."""

    @property
    def reader(self) -> Reader:
        """The store, which must exist. It is opened on first use."""

    def exists(self) -> bool:
        """Whether there is a store to read. A stack that was named is taken to exist."""

    def create(self) -> Reader:
        """Return the store, after making it ready for its first data if it has none."""

    def close(self) -> None:
        """Close the store. It is opened again if it is used again."""

    def is_stored_in(self, path: Path) -> bool:
        """Whether a file is the store's own database."""

    def hint(self, *words: str) -> str:
        """Return the `trotline` command line of these words that acts on this backend."""

    def explained(self) -> AbstractContextManager[object]:
        """Turn the failures of this kind of backend into `TrotlineError`."""

    def crawl(self, targets: Sequence[str], arguments: Mapping[str, Any], observer: Observer) -> list[Run]:
        """Crawl URLs, spiders or files, or with no target every spider, until the runs end or have to wait.

        The argument `urls` is the `GivenList` of `--urls`, and `typed` has the credentials of `--header` by name.
        """

    def command(
        self, command: str, spiders: Sequence[str], arguments: Mapping[str, Any], observer: Observer
    ) -> list[Run]:
        """Give the latest runs of spiders a command, and see its work through. It may raise `HandedOver`."""

    def deliver(self, spider: str, note: Callable[[str], None], *, from_start: bool, to: str | None) -> None:
        """Try a spider's destinations now, or those that `to` chooses, until each is up to date or has failed."""

    def edited(self, spider: str, note: Callable[[str], None]) -> None:
        """Have the destinations sent what a correction or a `forget` has changed."""

    def is_interrupted(self, spider: str) -> bool:
        """Whether nothing is at work on a spider's open run."""

    def alone(self, spider: str) -> AbstractContextManager[object]:
        """Make sure that nothing is at work on a spider, for a block that copies over it or drops it."""

    def deployed(self) -> Mapping[str, Record] | None:
        """Return the schedule of each deployed spider, or None if spiders are read from this machine's files."""

    def set_secret(self, entry: str, value: str) -> str:
        """Store an entry of `engine.privacy.vault`, and return the name of the file or parameter that holds it."""
