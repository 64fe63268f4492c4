"""Counting a type's entities as a run leaves them. A large type's count goes on from the last one."""

from itertools import chain

from msgspec.structs import replace

from trotline.engine.entities.merge import FLAGS, GONE, flags_of, tracked_values
from trotline.engine.model.entities import EntityRow
from trotline.engine.model.runs import ClosingState, Run
from trotline.engine.model.stats import EntityCounts, SavedCounts
from trotline.engine.query import problem_index
from trotline.engine.storage.change_index import rows_of
from trotline.engine.storage.data import Data
from trotline.engine.storage.selection import Selection
from trotline.engine.storage.table import Chunk


class TypeCounter:
    """The count of `run.closing.type`, over all its entities or over those written or flagged since the last count."""

    def __init__(self, data: Data, run: Run) -> None:
        self._data, self.kind = data, run.closing.type
        table = data.entities(run.spider, self.kind)
        # What the first data version changed is not listed.
        self._saved = data.counted(run.spider).get(self.kind) if run.counts_from > 1 else None
        self._since = run.closing.counted if run.closing.cursor else self._saved.data_version if self._saved else 0
        changed = rows_of(data.changed(run.spider), self.kind, run.counts_from - 1)
        keys = (key for _, own in chain(rows_of(data.uncounted(run.spider), self.kind), changed) for key in own)
        self._selection = Selection(table, keys if self._since else None)

    def step(self, run: Run, size: int) -> ClosingState | None:
        """Count one chunk of entities. Return where to go on, or None once the type is counted."""
        data, result, closing = self._data, run.result, run.closing
        if self._since and self._saved and not closing.cursor:
            result.stats.entities[self.kind] = EntityCounts(self._saved.stored)
            result.row_bytes += self._saved.size
        rows, cursor, _ = self._selection.part(size, closing.cursor)
        flagged = self._count(run, rows)
        if self._since or closing.cursor or cursor:  # a small type is as quickly counted again
            data.note_uncounted(run.spider, self.kind, run.data_version + 1, flagged)
            if cursor:
                return replace(closing, cursor=cursor, counted=self._since)
            stored, total = result.stats.entities[self.kind].stored, result.row_bytes - closing.bytes_before_type
            data.counted(run.spider).put({self.kind: SavedCounts(run.data_version, stored, total)})
        uncounted, later = data.uncounted(run.spider), f"{self.kind}/{run.data_version + 1:08d}"
        uncounted.delete([key for key, _ in rows_of(uncounted, self.kind) if key < later])
        return None

    def _count(self, run: Run, rows: Chunk[EntityRow]) -> list[str]:
        """Add entities to the run's counts, and return the keys of those with flags."""
        problems, flagged, sizes = problem_index.ProblemIndex(), [], rows.sizes()
        for key, entity in rows.items():
            counts = run.result.stats.entities.setdefault(self.kind, EntityCounts())
            _count_change(counts, entity, run.counts_from)
            counts.stored += (not entity.gone) - _was_alive(entity, self._since)
            run.result.row_bytes += sizes[key] * (entity.first_data_version > self._since)
            if run.data_version in (entity.data_version, entity.earlier and entity.earlier[-1].data_version):
                problems.changed.append(key)
            if not entity.gone and flags_of(entity):
                counts.flagged += 1
                flagged.append(key)
                problems.note_entity(self.kind, key, entity)
        problem_index.keep(self._data, run, problems)
        return flagged


def _was_alive(entity: EntityRow, data_version: int) -> bool:
    """Whether the entity was there, and not gone, at the end of a data version."""
    later = (each.value for each in entity.earlier if each.name == GONE and each.data_version > data_version)
    return entity.first_data_version <= data_version and not next(later, entity.gone)


def _count_change(counts: EntityCounts, entity: EntityRow, since: int) -> None:
    was_alive = _was_alive(entity, since - 1)
    if entity.gone:
        counts.gone += was_alive
    elif not was_alive:
        counts.new += 1
    elif entity.data_version >= since and not _is_as_it_was(entity, since):
        counts.changed += 1


def _is_as_it_was(entity: EntityRow, since: int) -> bool:
    """Whether a retry has undone all that the run did to an entity, as when it went and came back."""
    if not entity.earlier or (entity.older and entity.earlier[0].data_version >= since):
        return False  # part of that is not in the row
    was = {
        each.name: each.value for each in reversed(entity.earlier) if each.data_version >= since and each.name != FLAGS
    }
    state = tracked_values(entity)
    return all(state.get(name) == value for name, value in was.items())
