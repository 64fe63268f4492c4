"""Which entities each data version changed, so that the change feed reads those and not all of them."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from trotline.engine.model.entities import EntityRow
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data, run_key
from trotline.engine.storage.points import pruned_of
from trotline.engine.storage.table import Table
from trotline.engine.util.digest import digest

_MOST_KEYS = 100_000  # to hold in memory
_CLOCKS_DIFFER_BY = 60


def note_changed(data: Data, spider: str, kind: str, data_version: int, keys: list[str]) -> None:
    """Record the keys of entities that a data version changed. The first needs no list, since all it has is new."""
    if data_version > 1:
        data.changed(spider).put({f"{kind}/{data_version:08d}/{digest(keys)}": keys})


def changed_since(
    data: Data,
    run: Run,
    kind: str,
    data_version: int,
    *,
    until: float = math.inf,
    after: str = "",
    rewritten: bool = False,
) -> Iterator[tuple[str, EntityRow]]:
    """Yield, in key order, at least the entities that a finished data version after `data_version` has changed.

    Data versions beyond `until`, and keys up to `after`, are left out. `rewritten` adds those of `Data.rewritten`.
    """
    entities, keys = data.entities(run.spider, kind), set[str]()
    if not data_version or data_version < pruned_of(data, run.spider).last.data_version:
        return entities.items(after=after)
    for table in (data.changed(run.spider), *[data.rewritten(run.spider)] * rewritten):
        for name, listed in rows_of(table, kind, data_version):
            if int(name.split("/")[-2]) > until:
                break
            keys.update(listed)
            if len(keys) > _MOST_KEYS:
                return entities.items(after=after)
    return entities.these([key for key in keys if key > after])


def rows_of(table: Table[list[str]], kind: str, data_version: int = 0) -> Iterator[tuple[str, list[str]]]:
    """Yield the rows of a table of keys that are about one type, and about a data version after `data_version`."""
    rows = table.items(after=f"{kind}/{data_version + 1:08d}")
    return takewhile(lambda row: row[0].startswith(f"{kind}/"), rows)


def data_version_before(data: Data, run: Run, moment: float) -> int:
    """Return a data version that was finished by `moment`, or else 0."""
    runs = data.runs(run.spider)

    def is_later(number: int) -> bool:
        ended = runs.get(run_key(number))
        return not (ended and ended.result.finished and ended.result.finished < moment - _CLOCKS_DIFFER_BY)

    pruned = pruned_of(data, run.spider).last.number
    ended = runs.get(run_key(bisect_left(range(1, run.number + 1), True, lo=pruned, key=is_later)))
    return ended.data_version if ended else 0
