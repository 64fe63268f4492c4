"""Keeping what has been forgotten out of a batch's entities, and out of the archive."""

from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

from trotline.engine.core.context import RunContext
from trotline.engine.core.loaded_spider import LoadedSpider
from trotline.engine.entities.columns import columns_of
from trotline.engine.entities.exclusions import Exclusions
from trotline.engine.fetch.batch import Batch, Done
from trotline.engine.model.entities import Columns
from trotline.engine.model.jobs import ASSETS
from trotline.engine.model.response import Response
from trotline.engine.model.upkeep import Forgotten
from trotline.engine.privacy.phrases import Finder


class Withheld(NamedTuple):
    """What must not be archived."""

    pages: Collection[str] = ()
    """The ids of the pages that gave a forgotten entity."""
    finder: Finder | None = None

    def covers(self, response: Response, page_id: str = "") -> bool:
        return page_id in self.pages or bool(self.finder and self.finder.in_response(response))


class _Known(NamedTuple):
    records: list[Forgotten]
    types: dict[str, Columns]
    finder: Finder


# Nothing is forgotten while a run is open, and the spider is loaded anew whenever one opens.
_KNOWN = WeakKeyDictionary[LoadedSpider, _Known]()


def strike_forgotten(batch: Batch) -> Withheld:
    """Take the forgotten entities out of a batch's results, and return which responses must not be archived."""
    context, known = batch.context, _known(batch.context)
    if not known.records:
        return Withheld()
    results = [(task.page_id, task.disposition) for task in batch.tasks if isinstance(task.disposition, Done)]
    classes = {kind: each for _, result in results for kind, each in result.classes.items()}
    exclusions = Exclusions(known.types | {kind: columns_of(each) for kind, each in classes.items()}, known.records)
    if exclusions.has_people:
        # Another page may give more of a person's new entity, without saying whose it is.
        table = context.data.kept_out(context.name)
        exclusions.add(table.get(context.name) or [])
        if new := exclusions.take_from(result.claims or {} for _, result in results):
            table.update(context.name, lambda row: sorted({*(row or []), *new}))
    pages = set()
    for id, result in results:
        struck, has_changed = exclusions.strike(result.claims or {})
        for (kind, key), claim in struck.items():
            result.left_out.append((kind, claim))  # so that the health checks see no collapse
            result.jobs_before.pop((kind, key), None)
        if has_changed:
            pages.add(id)
            result.jobs = [job for job in result.jobs if job.step not in ASSETS]  # one may be a picture of theirs
    return Withheld(pages, known.finder)


def _known(context: RunContext) -> _Known:
    if context.loaded not in _KNOWN:
        records = [each for _, each in context.data.forgotten(context.name).items(10)]
        types = dict[str, Columns](context.data.types(context.name).items() if records else ())
        _KNOWN[context.loaded] = _Known(records, types, Finder(each for record in records for each in record.phrases))
    return _KNOWN[context.loaded]
