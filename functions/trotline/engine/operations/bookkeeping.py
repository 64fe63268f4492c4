"""Which rows of the runs' bookkeeping a prune deletes."""

from collections.abc import Callable, Mapping
from typing import Any

from trotline.engine.model.runs import Run
from trotline.engine.model.upkeep import Pruning
from trotline.engine.storage.data import Data
from trotline.engine.storage.table import Table

Rule = Callable[[Mapping[str, Any]], list[str]]
"""A function that picks the keys of the rows that are over."""


def rules(data: Data, run: Run, state: Pruning) -> list[tuple[Table[Any], Rule]]:
    spider = run.spider

    def where(is_over: Callable[[str, Any], bool]) -> Rule:
        return lambda rows: [key for key, row in rows.items() if is_over(key, row)]

    def without_page(ids: Mapping[str, str]) -> list[str]:
        known = set(data.pages(spider).pick(set(ids.values())))
        return [key for key, id in ids.items() if id not in known]

    def old_marks(rows: Mapping[str, Any]) -> list[str]:
        # A later traversal writes the mark of a living page anyway, so deleting that would be a write wasted.
        return without_page({id: id for id, seen in rows.items() if seen.traversal < run.traversal})

    return [
        (data.seen(spider), old_marks),
        (data.listings(spider), lambda rows: without_page({id: id for id in rows})),
        (data.requests(spider), lambda rows: without_page({key: request.id for key, request in rows.items()})),
        *((data.admitted(spider, limit), where(lambda _, number: number < run.number)) for limit in state.limits),
        (data.quotas(spider), where(lambda key, _: int(key.partition("/")[0]) < run.number)),
        *(
            (table(spider), where(lambda key, _: int(key.split("/")[-2]) <= state.old.data_version))
            for table in (data.changed, data.rewritten)
        ),
        (data.samples(spider), where(lambda key, _: int(key.partition("/")[0]) <= state.old.number)),
    ]
