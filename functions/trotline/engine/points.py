"""A point in a spider's past, as a cursor, a run, a time or an age names it."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import seconds
from trotline.engine.data import Data, run_key
from trotline.engine.run_rows import Run

_FORMS = {
    "--since": "a cursor, 0, a time such as 2024-03-01T12:00Z, or an age such as 1d",
    "--as-of": "a run's number, a cursor, a time such as 2024-03-01T12:00Z, or an age such as 1d",
}


class Point(NamedTuple):
    """The end of an edition; or, if it is given, the start of a second."""

    edition: int = 0
    moment: int | None = None

    def is_before(self, edition: int, at: float) -> bool:
        """Whether a change of this edition, made at this time, came after the point."""
        return edition > self.edition if self.moment is None else at >= self.moment


def cursor_of(spider: str, edition: int) -> str:
    return f"{spider}:{edition}"


def moment_in(text: str, now: float, option: str) -> int | None:
    """The time that a text names, or None if it is no time or age."""
    try:
        if text[-1:].isalpha() and re.fullmatch(r"[\d. a-z]+", text):
            return int(now - seconds(text))
        if re.match(r"\d{4}-\d\d-\d\d(?:$|[T ])", text):
            given = datetime.fromisoformat(text)
            return int((given if given.tzinfo else given.replace(tzinfo=UTC)).timestamp())
    except ValueError:
        raise _unreadable(text, option) from None
    return None


def editions_in(data: Data, cursor: str, option: str) -> dict[str, int]:
    """By spider: the edition that a cursor names. A spider that has been dropped is left out, and the others go on."""
    parts = [part.strip().rpartition(":") for part in cursor.split(",")]
    if not all(spider and number.isdecimal() for spider, _, number in parts):
        raise _unreadable(cursor, option)
    editions = {spider: int(number) for spider, _, number in parts}
    known = data.agenda.get_many(editions)
    for run in known.values():
        run.check_whole()
    for spider, edition in editions.items():
        if not known or (spider in known and edition > known[spider].final_edition):
            remedy = "; start again with --since 0" * (option == "--since")
            raise TrotlineError(f"{cursor_of(spider, edition)} is no cursor of this store{remedy}")
    return {spider: editions[spider] for spider in known}


def as_of(data: Data, latest: Run, text: str, now: float) -> Point:
    """The point that `--as-of` names for one spider."""
    if (text := text.strip()).isdecimal():
        run = data.runs(latest.spider).get(run_key(int(text)))
        if run is None:
            ended = latest.number - (latest.is_open and not latest.result.took)
            have = f"the last to have ended is run {ended}" if ended > 0 else "none has ended yet"
            raise TrotlineError(f"{latest.spider} has no run {text} that has ended; {have}")
        return Point(run.edition)
    if (moment := moment_in(text, now, "--as-of")) is not None:
        return Point(moment=moment + 1)
    return Point(editions_in(data, text, "--as-of").get(latest.spider, 0))


def _unreadable(text: str, option: str) -> TrotlineError:
    return TrotlineError(f"{option} takes {_FORMS[option]}, not {text!r}")
