"""The problem index: where the few rows that need a person are, among the many that do not.

A closing run goes through every row that can have one, and stores an index row for each chunk that has any problem.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from trotline.engine.entities.merge import flags_of
from trotline.engine.model.entities import EntityRow
from trotline.engine.model.pages import LISTED, PageRow
from trotline.engine.model.runs import Run
from trotline.engine.model.stats import Group
from trotline.engine.storage.change_index import note_changed
from trotline.engine.storage.data import Data
from trotline.engine.storage.table import Table

T = TypeVar("T")


class ProblemIndex(defaultdict[Group, list[str]]):
    """The keys of pages and entities, by what is wrong with them."""

    def __init__(self) -> None:
        super().__init__(list)
        self.changed: list[str] = []
        """The keys of the entities that the run's data version changed."""

    def note_page(self, run: Run, id: str, page: PageRow) -> None:
        if is_error(run, page):
            self[Group("errors", page.outcome, page.cause or "")].append(id)
        if page.is_unparsed:
            self[Group("review", "unparsed", page.cause or "")].append(id)

    def note_entity(self, kind: str, key: str, row: EntityRow) -> None:
        for name, (flag, _) in ({} if row.gone else flags_of(row)).items():
            self[Group("review", f"{kind}.{name}", in_general(flag.cause))].append(key)


def is_error(run: Run, page: PageRow) -> bool:
    return run.reached(page) and (page.outcome in LISTED or (page.outcome == "parsed" and bool(page.cause)))


def in_general(cause: str) -> str:
    """Return a flag's cause without the values that it quotes, which would make each flag a group of its own."""
    return re.sub(r"(?<!\w)'[^']*'", "'...'", cause)


def keep(data: Data, run: Run, problems: ProblemIndex) -> None:
    """Store the problems of the chunk that a closing run has come to. The first chunk clears earlier runs' index."""
    table = data.problem_index(run.spider)
    if run.closing.phase == "count" and not run.closing.cursor:
        while old := table.peek(500):
            table.delete(old)
    if problems:
        # Just after the last of its keys, so that it is the first row after any of them.
        table.put(
            {f"{run.closing.type}/{max(map(max, problems.values()))}\x01{run.closing.phase}": list(problems.items())}
        )
    if problems.changed:
        note_changed(data, run.spider, run.closing.type, run.data_version, problems.changed)


def pages_for(data: Data, run: Run, queue: str) -> Iterator[tuple[str, PageRow]]:
    """Yield the pages that may be in the `errors` or `review` queue. While the run is open, that is every page."""
    return _rows_to_check(data, run, queue, "", data.pages(run.spider))


def flagged(data: Data, run: Run, kind: str) -> Iterator[tuple[str, EntityRow]]:
    """Yield the entities that may have a flag."""
    return _rows_to_check(data, run, "review", kind, data.entities(run.spider, kind))


def noted_pages(data: Data, spider: str, queue: str) -> Iterator[tuple[str, PageRow]]:
    """Yield the pages that were in the `errors` or `review` queue when a run last counted them."""
    return _noted(data, spider, queue, "", data.pages(spider))


def _rows_to_check(data: Data, run: Run, queue: str, kind: str, table: Table[T]) -> Iterator[tuple[str, T]]:
    return table.items() if run.is_open else _noted(data, run.spider, queue, kind, table)


def _noted(data: Data, spider: str, queue: str, kind: str, table: Table[T]) -> Iterator[tuple[str, T]]:
    for name, problems in data.problem_index(spider).items(after=f"{kind}/"):
        if not name.startswith(f"{kind}/"):
            return
        yield from table.these({key for group, keys in problems if group.queue == queue for key in keys})


def discard(data: Data, spider: str, kind: str, key: str, name: str) -> None:
    """Take an entity's field out of the problem index, once it has been corrected."""

    def without(row: list[tuple[Group, list[str]]] | None) -> list[tuple[Group, list[str]]] | None:
        return row and [
            (group, [each for each in keys if (group.what, each) != (f"{kind}.{name}", key)]) for group, keys in row
        ]

    table = data.problem_index(spider)
    for chunk in table.peek(1, f"{kind}/{key}"):
        table.update(chunk, without)
