"""Moving the frames that rows still refer to out of blobs that are otherwise dead."""

from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from typing import TypeVar

from trotline.engine.model.pages import ArchiveRef
from trotline.engine.storage import archive, outputs
from trotline.engine.storage.data import Data
from trotline.engine.storage.packs import written_at
from trotline.engine.storage.store import StoreError
from trotline.engine.storage.table import Table
from trotline.engine.util.threads import run_parallel

T = TypeVar("T")
Moves = dict[tuple[str, int], ArchiveRef]
"""The new place of each frame, by its old blob and offset."""
_PACK_SIZE = 4 * 1024 * 1024
_REPACKED = 0  # in place of a run's number, so that these packs sort before those whose deltas need them


def copy_frames(data: Data, spider: str, places: list[ArchiveRef], doomed: MutableMapping[str, int]) -> Moves:
    """Copy those of the frames that are in `doomed` blobs to new packs. A blob that cannot be read is reprieved."""
    moves = Moves()
    for kind in (archive.Pack, outputs.Pack):
        own = {(each.blob, each.offset): each for each in places if each.blob.startswith(f"{kind.folder}/")}
        for part in _parts([own[key] for key in sorted(own) if key[0] in doomed]):
            # A pack bears the time of its newest frame, which a later prune goes by.
            pack = kind(data, spider, _REPACKED, max(written_at(each.blob) or 0 for each in part))
            for place, frame in zip(part, _read(data, part), strict=True):
                if len(frame) == place.length:
                    moves[place.blob, place.offset] = pack.add_frame(frame)
                else:
                    doomed.pop(place.blob, None)
            pack.write()
    return moves


def move_in_rows(
    table: Table[T], rows: Mapping[str, T], places_in: Callable[[T], list[ArchiveRef]], moves: Moves
) -> None:
    """Point the rows at the frames' new places."""

    def moved(_: str, row: T | None) -> T | None:
        for place in places_in(row) if row else ():
            move(place, moves)
        return row

    due = [key for key, row in rows.items() if any((each.blob, each.offset) in moves for each in places_in(row))]
    table.update_many(due, moved)


def move(place: ArchiveRef, moves: Moves) -> None:
    if new := moves.get((place.blob, place.offset)):
        place.blob, place.offset, place.length = new.blob, new.offset, new.length


def _parts(places: list[ArchiveRef]) -> list[list[ArchiveRef]]:
    parts, size = list[list[ArchiveRef]](), 0
    for place in places:
        if not parts or size + place.length > _PACK_SIZE:
            parts.append([])
            size = 0
        parts[-1].append(place)
        size += place.length
    return parts


def _read(data: Data, places: list[ArchiveRef]) -> list[bytes]:
    frames = [b""] * len(places)

    def read(index: int) -> None:
        with suppress(StoreError):
            frames[index] = data.store.get_blob(places[index].blob, (places[index].offset, places[index].length))

    run_parallel(read, range(len(places)), data.store.width)
    return frames
