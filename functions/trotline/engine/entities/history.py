"""An entity's past. The older part moves to blobs, so that years of changes do not grow the row that each run reads."""

import hashlib
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from trotline.engine.entities.merge import FLAGS, GONE, tracked_values
from trotline.engine.model.entities import Earlier, EntityRow
from trotline.engine.storage.data import Data
from trotline.engine.storage.points import Point
from trotline.engine.storage.store import StoreError, damage_to
from trotline.engine.storage.table import UNDECODABLE, compress, decompress

_MOST_BYTES = 64 * 1024


class State(NamedTuple):
    """An entity at one time."""

    values: dict[str, Any]
    flags: dict[str, Any]
    gone: int | None
    changed: int


def state_now(row: EntityRow) -> State:
    state = tracked_values(row)
    flags, gone = state.pop(FLAGS, {}), state.pop(GONE, None)
    return State(state, flags, gone, row.changed)


def state_at(row: EntityRow, point: Point) -> State | None:
    """Return the entity as it was at a point, or None if it was not there yet. Volatile fields are as they are now."""
    if point.is_before(row.first_data_version, row.first_seen):
        return None
    state, changed = tracked_values(row), row.changed
    if undone := [entry for entry in row.earlier if point.is_before(entry.data_version, entry.until)]:
        state |= {entry.name: entry.value for entry in reversed(undone)}
        kept = row.earlier[: len(row.earlier) - len(undone)]
        changed = next((entry.until for entry in reversed(kept) if entry.name != FLAGS), row.first_seen)
    flags, gone = state.pop(FLAGS, None), state.pop(GONE, None)
    return State({name: value for name, value in state.items() if value is not None}, flags or {}, gone, changed)


def since(data: Data, row: EntityRow, point: Point) -> EntityRow:
    """Return the row with as much of its history as it takes to go back to a point."""
    is_enough = row.earlier and not point.is_before(row.earlier[0].data_version, row.earlier[0].until)
    return whole(data, row) if row.older and not is_enough else row


def spilled(data: Data, spider: str, row: EntityRow) -> EntityRow:
    """Move the older part of a long history to a blob, and return the row without it.

    The last two data versions stay: the open one may yet be undone, and the one before then says when the entity
    last changed.
    """
    if len(row.earlier) < 3 or len(msgspec.json.encode(row.earlier)) <= _MOST_BYTES:
        return row
    recent = sorted({entry.data_version for entry in row.earlier})[-2:]
    old = [entry for entry in row.earlier if entry.data_version not in recent]
    if not old:
        return row
    packed = compress(msgspec.json.encode(old))
    name = f"history/{spider}/{hashlib.sha256(packed).hexdigest()[:32]}.zst"
    data.keep_blob(spider, name, packed)
    return replace(row, earlier=row.earlier[len(old) :], older=[*row.older, name])


def without_oldest(data: Data, row: EntityRow, data_version: int) -> EntityRow | None:
    """Return the row without the values that it had before a data version, or None if it has none of those.

    Each field keeps an empty entry, which says since when its next value has stood.
    """
    try:
        row = whole(data, row)
    except StoreError:
        return None
    old = [entry for entry in row.earlier if entry.data_version <= data_version]
    last = {entry.name: entry for entry in old}
    emptied = [replace(entry, value=None) for entry in old if last[entry.name] is entry]
    return None if emptied == old else replace(row, earlier=emptied + row.earlier[len(old) :])


def whole(data: Data, row: EntityRow) -> EntityRow:
    """Return the row with all of its history, including the part that was moved to blobs."""
    old = []
    for name in row.older:
        try:
            old += msgspec.json.decode(decompress(data.store.get_blob(name)), type=list[Earlier])
        except UNDECODABLE as error:
            raise damage_to(name) from error
    return replace(row, earlier=old + row.earlier, older=[])
