"""A point in a spider's past, as a cursor, a run, a time or an age names it."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import seconds
from trotline.engine.model.runs import Run
from trotline.engine.model.upkeep import Pruned
from trotline.engine.storage.data import Data, run_key
from trotline.engine.util.text import iso

_FORMS = {
    "--since": "a cursor, 0, a time such as 2024-03-01T12:00Z, or an age such as 1d",
    "--as-of": "a run's number, a cursor, a time such as 2024-03-01T12:00Z, or an age such as 1d",
}


class Point(NamedTuple):
    """A point in the past: the end of a data version or, if `moment` is given, the start of that second."""

    data_version: int = 0
    moment: int | None = None

    def is_before(self, data_version: int, at: float) -> bool:
        """Whether a change of this data version, made at this time, came after the point."""
        return data_version > self.data_version if self.moment is None else at >= self.moment


def cursor_of(spider: str, data_version: int) -> str:
    return f"{spider}:{data_version}"


def moment_in(text: str, now: float, option: str) -> int | None:
    """Return the time that a text names, or None if it is no time or age."""
    try:
        if text[-1:].isalpha() and re.fullmatch(r"[\d. a-z]+", text):
            return int(now - seconds(text))
        if re.match(r"\d{4}-\d\d-\d\d(?:$|[T ])", text):
            given = datetime.fromisoformat(text)
            return int((given if given.tzinfo else given.replace(tzinfo=UTC)).timestamp())
    except ValueError:
        raise _unreadable(text, option) from None
    return None


def data_versions_in(data: Data, cursor: str, option: str) -> dict[str, int]:
    """Return the data version that a cursor names for each spider.

    A spider that has been dropped is left out, and the others go on.
    """
    parts = [part.strip().rpartition(":") for part in cursor.split(",")]
    if not all(spider and number.isdecimal() for spider, _, number in parts):
        raise _unreadable(cursor, option)
    data_versions = {spider: int(number) for spider, _, number in parts}
    known = data.current_runs.get_many(data_versions)
    for run in known.values():
        run.check_complete()
    for spider, data_version in data_versions.items():
        if not known or (spider in known and data_version > known[spider].final_data_version):
            remedy = "; start again with --since 0" * (option == "--since")
            raise TrotlineError(f"{cursor_of(spider, data_version)} is no cursor of this store{remedy}")
    return {spider: data_versions[spider] for spider in known}


def pruned_of(data: Data, spider: str) -> Pruned:
    return data.pruned(spider).get(spider) or Pruned()


def refuse_pruned(data: Data, spider: str, point: Point, option: str) -> None:
    """Refuse a point from which on the spider's history is no longer whole."""
    end = pruned_of(data, spider).history
    if end.number and point.is_before(end.data_version, end.finished):
        remedy = " For a new copy of everything, start again with --since 0" * (option == "--since")
        raise TrotlineError(
            f"the history of {spider} has been pruned up to run {end.number}, which ended at {iso(end.finished)}. "
            f"{option} can go back to the cursor {cursor_of(spider, end.data_version)} and no further.{remedy}"
        )


def as_of(data: Data, latest: Run, text: str, now: float) -> Point:
    """Return the point that `--as-of` names for one spider."""
    point = _as_of(data, latest, text, now)
    if point != Point():
        refuse_pruned(data, latest.spider, point, "--as-of")
    return point


def _as_of(data: Data, latest: Run, text: str, now: float) -> Point:
    if (text := text.strip()).isdecimal():
        run = data.runs(latest.spider).get(run_key(int(text)))
        if run is None and 0 < int(text) <= pruned_of(data, latest.spider).last.number:
            raise TrotlineError(
                f"the record of run {text} of {latest.spider} has been pruned; give --as-of a time or a cursor"
            )
        if run is None:
            ended = latest.number - (latest.is_open and not latest.result.took)
            have = f"the last to have ended is run {ended}" if ended > 0 else "none has ended yet"
            raise TrotlineError(f"{latest.spider} has no run {text} that has ended; {have}")
        return Point(run.data_version)
    if (moment := moment_in(text, now, "--as-of")) is not None:
        return Point(moment=moment + 1)
    return Point(data_versions_in(data, text, "--as-of").get(latest.spider, 0))


def _unreadable(text: str, option: str) -> TrotlineError:
    return TrotlineError(f"{option} takes {_FORMS[option]}, not {text!r}")
