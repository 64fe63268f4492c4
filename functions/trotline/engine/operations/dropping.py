"""Deleting all of a spider's data. Its row in the current runs goes last, so that a drop can be taken up again."""

from collections.abc import Collection
from typing import Literal

from trotline.authoring.errors import TrotlineError
from trotline.engine.model.runs import Run
from trotline.engine.operations import inventory
from trotline.engine.storage.data import Data, file_blob
from trotline.engine.util.chunks import chunks_of

_FILES_AT_A_TIME = 500
_IN_MEMORY = 8


def drop(data: Data, seen: Run, now: float) -> int:
    """Delete a spider's data, and return how many of its files were kept for other spiders.

    `seen` is the spider's latest run, which nobody may be at work on.
    """
    spider, store, kept = seen.spider, data.store, 0
    set_aside(data, spider, seen, "drop", now)
    # Blobs go first: on a full disk that frees space for deleting the rows.
    for folder in inventory.blob_folders(spider):
        for blobs in chunks_of(store.blobs(folder), 1000):
            store.delete_blobs([name for name, _ in blobs])
    for hashes in chunks_of((sha256 for sha256, _ in data.files(spider).items()), _FILES_AT_A_TIME):
        kept += release_files(data, spider, hashes)
    for name in inventory.counter_sets(data, spider):
        store.erase_counts(name)
    for table in inventory.tables(data, spider):
        store.erase(table.partition)
    for table, key in [*inventory.shared_rows(data, spider), (data.current_runs, spider)]:
        store.erase(table.partition, key)
    return kept


def set_aside(data: Data, spider: str, seen: Run | None, purpose: Literal["copy", "drop"], now: float) -> Run:
    """Put a stand-in in the place of the run that was seen. No run starts from it, and readers pass it over."""
    if seen is None:
        inventory.refuse_twin(data, spider)
    else:
        seen.check_idle(now)
    stand_in = Run(spider, 0, "done", now, now, unfinished=purpose)

    def swap(latest: Run | None) -> Run:
        if latest not in (seen, stand_in):
            raise TrotlineError(f"a run of {spider} has begun or moved on just now. Nothing was changed")
        return stand_in

    data.current_runs.update(spider, swap)
    return stand_in


def release_files(data: Data, spider: str, hashes: Collection[str]) -> int:
    """Delete those of the files that no other spider has, and return the number of the rest."""
    others = [run for name, run in data.current_runs.items() if name != spider and run.unfinished != "drop"]

    def in_use(among: Collection[str]) -> set[str]:
        return {sha256 for run in others for sha256 in data.files(run.spider).get_many(among)}

    free = set(hashes) - in_use(hashes)
    if not any(run.is_open or run.unfinished for run in others):
        data.store.delete_blobs([file_blob(sha256) for sha256 in free])
        return len(hashes) - len(free)
    # A crawl records a file and then stores it. If it did both between the look and the deletion, the file is put back.
    folders = {file_blob(sha256).rpartition("/")[0] for sha256 in free}
    there = {name for folder in folders for name, _ in data.store.blobs(folder)}
    for some in chunks_of((sha256 for sha256 in free if file_blob(sha256) in there), _IN_MEMORY):
        contents = {file_blob(sha256): data.store.get_blob(file_blob(sha256)) for sha256 in some}
        data.store.delete_blobs(contents)
        for sha256 in in_use(some):
            data.store.put_blob(file_blob(sha256), contents[file_blob(sha256)])
    return len(hashes) - len(free)
