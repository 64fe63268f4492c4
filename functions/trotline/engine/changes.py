"""The change feed. It is worked out from the entities' own history, so it costs a crawl no write."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import tee
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import seconds
from trotline.engine.data import Data
from trotline.engine.history import whole
from trotline.engine.merge import GONE, state_of
from trotline.engine.records import Columns, Record, record_of, with_files
from trotline.engine.rows import EntityRow
from trotline.engine.run_rows import Run

IsAfter = Callable[[int, float], bool]
"""Whether a change of this edition, made at this time, is after some point."""


def cursor_of(spider: str, edition: int) -> str:
    return f"{spider}:{edition}"


@dataclass
class Feed:
    """What became new, changed or gone. It holds only what finished runs did, so the same cursor gives it again."""

    since: str
    cursor: str
    """Where the next reading should start."""
    _changes: Iterator[Record]

    def __iter__(self) -> Iterator[Record]:
        return self._changes


def feed(data: Data, run: Run, types: dict[str, Columns], since: str | None, now: float) -> Feed:
    """`since` is a cursor, `0` for everything, a time, or an age such as `1d`. By default, the latest run's changes."""
    final = run.final_edition
    since = cursor_of(run.spider, max(final - 1, 0)) if since is None else since.strip()
    is_after = _point(since, run, now)
    changes = (each for kind, columns in types.items() for each in _of_type(data, run, kind, columns, is_after))
    return Feed(since, cursor_of(run.spider, final), changes)


def _point(since: str, run: Run, now: float) -> IsAfter:
    if since == "0":
        return lambda *_: True
    if since[-1:].isalpha() and re.fullmatch(r"[\d. a-z]+", since):
        try:
            moment = now - seconds(since)
        except ValueError:
            raise _unreadable(since) from None
    elif re.match(r"\d{4}-\d\d-\d\d(?:$|[T ])", since):
        try:
            given = datetime.fromisoformat(since)
        except ValueError:
            raise _unreadable(since) from None
        moment = (given if given.tzinfo else given.replace(tzinfo=UTC)).timestamp()
    else:
        edition = _edition(since, run)
        return lambda changed_in, _: changed_in > edition
    return lambda _, changed_at: changed_at >= int(moment)


def _edition(cursor: str, run: Run) -> int:
    spider, _, number = cursor.rpartition(":")
    if not spider or not number.isdecimal():
        raise _unreadable(cursor)
    if spider != run.spider or int(number) > run.final_edition:
        raise TrotlineError(f"the cursor {cursor} is not from {run.spider} in this store; start again with --since 0")
    return int(number)


def _unreadable(since: str) -> TrotlineError:
    return TrotlineError(
        f"--since takes a cursor, 0, a time such as 2024-03-01T12:00Z, or an age such as 1d, not {since!r}"
    )


def _of_type(data: Data, run: Run, kind: str, columns: Columns, is_after: IsAfter) -> Iterator[Record]:
    rows = (row for _, row in data.entities(run.spider, kind).items() if is_after(row.edition, row.changed))
    rows = (
        whole(data, row) if row.older and is_after(row.earlier[0].edition, row.earlier[0].until) else row
        for row in rows
    )
    changes, copies = tee(filter(None, (_change(run, kind, columns, row, is_after) for row in rows)))
    # `with_files` completes each entity in place.
    for change, _ in zip(
        changes, with_files(data, run.spider, columns, (each["entity"] for each in copies)), strict=True
    ):
        yield change


def _change(run: Run, kind: str, columns: Columns, row: EntityRow, is_after: IsAfter) -> Record | None:
    final = run.final_edition
    is_new = is_after(row.first_edition, row.first_seen)
    touched = [each.name for each in row.earlier if each.edition <= final and is_after(each.edition, each.until)]
    if row.first_edition > final or not (is_new or touched):
        return None
    before, after = _rewound(row, is_after), _rewound(row, lambda edition, _: edition > final)
    entity = record_of(run.spider, kind, columns, row, after)
    fields = {name: {"before": before.get(name), "after": after.get(name)} for name in touched if name != GONE}
    return {
        "change": "gone" if GONE in after else "new" if is_new or GONE in before else "changed",
        "spider": run.spider,
        "type": kind,
        "key": {name: entity[name] for name, column in columns.items() if column.key},
        "fields": {} if is_new else {name: both for name, both in fields.items() if both["before"] != both["after"]},
        "entity": entity,
    }


def _rewound(row: EntityRow, undone: IsAfter) -> dict[str, Any]:
    state = state_of(row)
    for entry in reversed(row.earlier):
        if undone(entry.edition, entry.until):
            state[entry.name] = entry.value
    return {name: value for name, value in state.items() if value is not None}
