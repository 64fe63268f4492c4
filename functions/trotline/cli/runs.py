"""What the commands that set runs going show: each start, the progress, and the closing summary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from trotline.authoring.errors import TrotlineError
from trotline.cli import summary
from trotline.cli.arguments import Options
from trotline.cli.output import note
from trotline.cli.progress import Progress
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data

_VERBS = {"retry": "Retrying", "reparse": "Reparsing", "accept": "Accepting", "cancel": "Cancelling"}


def opening_line(command: str, run: Run, before: Run | None) -> str:
    verb = _VERBS.get(command) or ("Resuming" if before and before.number == run.number else "Starting")
    return f"{verb} run {run.number} of {run.spider}"


class Terminal:
    """The observer of a command's runs. Of `several` spiders, one that cannot start stops no other."""

    def __init__(self, options: Options, *, several: bool = False) -> None:
        self._options = options
        self._several = several
        self._exit_code = 0

    def note(self, line: str) -> None:
        note(line)

    def refused(self, error: TrotlineError) -> None:
        if not self._several:
            raise error
        note(f"trotline: {error}")
        self._exit_code = self._exit_code or error.exit_code

    def several(self) -> None:
        self._several = True

    def started(self, command: str, run: Run, before: Run | None) -> None:
        note(opening_line(command, run, before))

    @contextmanager
    def progress(self, data: Data, runs: Sequence[Run]) -> Iterator[Callable[[], None]]:
        with Progress(data, *runs) as progress:
            yield progress.show

    def finish(self, runs: Sequence[Run], *, reparsed: bool = False) -> int:
        """Print the closing summary, close the store, and return the exit code."""
        options, reader = self._options, self._options.backend.reader
        if self._several:
            code = max(self._exit_code, summary.report_all(options, reader, runs, reparsed=reparsed))
        else:
            code = summary.report(options, reader, runs[0], reparsed=reparsed)
        options.backend.close()
        return code
