"""The changes between two data versions, in batches after any of which the reading can stop and go on later."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import msgspec

from trotline.engine.entities import history
from trotline.engine.entities.columns import timelines
from trotline.engine.model.deliveries import Position
from trotline.engine.model.entities import Columns, EntityRow
from trotline.engine.model.runs import Run
from trotline.engine.query.changes import Comparison, forgotten_changes
from trotline.engine.query.records import Record
from trotline.engine.query.redaction import redactor_for
from trotline.engine.storage.change_index import changed_since
from trotline.engine.storage.data import Data, run_key
from trotline.engine.storage.points import Point

_FORGOTTEN, _GONE_FIRST, _MAIN = range(3)
_Step = tuple[Position, list[Record]]


class Batch(NamedTuple):
    """Changes to the entities of one type. There may be none, if the rows that were read had none."""

    type: str
    changes: list[Record]
    keys: list[str]
    """The key that each change's entity is stored by. It may hold an API key, so it is not to be passed on."""
    position: Position
    is_last: bool


class Span:
    def __init__(self, data: Data, run: Run, start: int, end: int, *, states: bool, with_gone: bool) -> None:
        """Read what changed after the data version `start`, up to `end`.

        With `states`, each entity that has been written is given as it is at the end, without being compared: that
        covers flags, volatile fields and files too. Without `with_gone`, gone and forgotten entities are left out.
        """
        self._data, self._run, self._start, self._end = data, run, start, end
        self._states, self._with_gone, self._redactor = states, with_gone, redactor_for(data, run)
        found = timelines(data, run.spider, dict[str, Columns](data.types(run.spider).items()))
        self._comparisons = {
            kind: Comparison(data, run, kind, timeline, Point(start), self._redactor, Point(end))
            for kind, timeline in found.items()
        }
        self.columns = {kind: each.columns for kind, each in self._comparisons.items()}
        self.has_new_columns = any(each.has_new_columns for each in self._comparisons.values())

    def batches(self, after: Position, most_rows: int, most_bytes: int) -> Iterator[Batch]:
        """Yield the batches after a position, and at least one.

        A batch ends by the rows that were read for it, and never by the time, so a repeat gives the same one.
        """
        taken, size = list[_Step](), 0
        for position, changes in self._steps(after):
            weight = len(msgspec.json.encode(changes))
            if taken and (len(taken) >= most_rows or size + weight > most_bytes or position.type != after.type):
                yield self._batch(taken, after, is_last=False)
                taken, size = [], 0
            taken.append((position, changes))
            after, size = position, size + weight
        yield self._batch(taken, after, is_last=True)

    def _batch(self, steps: list[_Step], position: Position, *, is_last: bool) -> Batch:
        found = [(at.key, each) for at, changes in steps for each in changes]
        found = [(key, each) for key, each in found if self._with_gone or each["change"] != "gone"]
        # A forgotten entity has nothing to complete, and comes before all others.
        changes = [each for _, each in found if "forgotten" in each]
        if rest := [each for _, each in found[len(changes) :]]:
            changes += self._comparisons[position.type].completed(rest)
        return Batch(position.type, changes, [key for key, _ in found], position, is_last)

    def _steps(self, after: Position) -> Iterator[_Step]:
        rows = self._data.forgotten(self._run.spider).items(1, run_key(self._start)) if self._with_gone else ()
        forgotten = list(takewhile(lambda each: each.data_version <= self._end, (each for _, each in rows)))
        for kind, comparison in self._comparisons.items():
            keys = [key for record in forgotten for key in record.entities.get(kind, {})]
            changes = forgotten_changes(self._run, kind, comparison.columns, forgotten, self._redactor)
            for key, change in sorted(dict(zip(keys, changes, strict=True)).items()):
                if (position := Position(kind, _FORGOTTEN, key)) > after:
                    yield position, [change]
            # An old key may be spelled like another entity's new one, and must not delete that from a copy.
            is_rekeyed = comparison.has_new_key and self._with_gone and not self._states
            for stage in (_GONE_FIRST, _MAIN) if is_rekeyed else (_MAIN,):
                if (kind, stage) < after[:2]:
                    continue
                for key, row in self._rows(kind, after.key if (kind, stage) == after[:2] else ""):
                    found = self._state(kind, key, row) if self._states else list(comparison.of_row(key, row))
                    if is_rekeyed:
                        found = [each for each in found if (each["change"] == "gone") == (stage == _GONE_FIRST)]
                    yield Position(kind, stage, key), found

    def _rows(self, kind: str, after: str) -> Iterator[tuple[str, EntityRow]]:
        start = 0 if self._comparisons[kind].has_new_columns else self._start
        return changed_since(self._data, self._run, kind, start, until=self._end, after=after, rewritten=self._states)

    def _state(self, kind: str, key: str, row: EntityRow) -> list[Record]:
        row = history.since(self._data, row, Point(self._end))
        state = history.state_at(row, Point(self._end))
        return [self._comparisons[kind].as_new(key, row, state)] if state else []
