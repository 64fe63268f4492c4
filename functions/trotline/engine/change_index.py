"""Which entities each edition changed, so that the change feed reads those and not all of them."""

from bisect import bisect_left
from collections.abc import Iterator

from trotline.engine.data import Data, run_key
from trotline.engine.entity_rows import EntityRow
from trotline.engine.run_rows import Run
from trotline.engine.table import digest

_MOST_KEYS = 100_000  # to hold in memory
_CLOCKS_DIFFER_BY = 60


def note_changed(data: Data, spider: str, kind: str, edition: int, keys: list[str]) -> None:
    """The first edition needs no list: all that it has is new."""
    if edition > 1:
        data.changed(spider).put({f"{kind}/{edition:08d}/{digest(keys)}": keys})


def changed_since(data: Data, run: Run, kind: str, edition: int) -> Iterator[tuple[str, EntityRow]]:
    """In key order, at least the entities that a finished edition after that one has changed."""
    entities, keys = data.entities(run.spider, kind), set[str]()
    if not edition:
        return entities.items()
    for name, listed in data.changed(run.spider).items(after=f"{kind}/{edition + 1:08d}"):
        if not name.startswith(f"{kind}/"):
            break
        keys.update(listed)
        if len(keys) > _MOST_KEYS:
            return entities.items()
    return entities.these(keys)


def edition_before(data: Data, run: Run, moment: float) -> int:
    """One that was finished by then, or else 0."""
    runs = data.runs(run.spider)

    def is_later(number: int) -> bool:
        ended = runs.get(run_key(number))
        return not (ended and ended.result.finished and ended.result.finished < moment - _CLOCKS_DIFFER_BY)

    ended = runs.get(run_key(bisect_left(range(1, run.number + 1), True, key=is_later)))
    return ended.edition if ended else 0
