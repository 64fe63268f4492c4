"""The columns of each type: as the spider has them now, as readers see them, and as they once were."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial, reduce
from typing import NamedTuple

from msgspec.structs import replace

from trotline.authoring import dicts
from trotline.authoring.entity import IDENTITY, Entity, fields_of, type_of
from trotline.authoring.shapes import Shape
from trotline.engine.entities.merge import Change
from trotline.engine.model.entities import Column, Columns, PastColumns, StagedColumns
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data
from trotline.engine.storage.points import Point

_ByClass = dict[str, dict[str, Column]]


def columns_of(entity: type[Entity]) -> dict[str, Column]:
    return {
        name: Column(it.type, it.default, it.file, it.key, it.required, it.volatile, it.refers_to, it.shape, it.keep)
        for name, it in fields_of(entity).items()
    }


def columns_by_type(classes: Iterable[type[Entity]]) -> dict[str, dict[str, Column]]:
    return {kind: _together(_with_classes({}, own)) for kind, own in _by_type(classes).items()}


def stage(data: Data, run: Run, classes: Iterable[type[Entity]]) -> None:
    """Record the classes that a run's steps have yielded. Readers see those of a first run at once."""

    def staged(kind: str, own: list[type[Entity]], row: StagedColumns | None) -> StagedColumns:
        known = _with_classes(row.classes if row and _is_current(run, row) else {}, own)
        if row:
            earlier = row.absent | {name: list(columns) for name, columns in row.classes.items()}
        else:  # format 1 did not note which class a column is from
            earlier = {"": list(data.types(run.spider).get(kind) or ())}
        absent = {name: fields for name, fields in earlier.items() if fields and name not in known}
        return StagedColumns(run.traversal, known, absent)

    for kind, own in _by_type(classes).items():
        data.staged_types(run.spider).update(kind, partial(staged, kind, own))
        if run.shows_as_it_goes and (row := data.staged_types(run.spider).get(kind)):
            data.types(run.spider).update(kind, partial(_joined, _together(row.classes)))


def staged_by(data: Data, run: Run) -> dict[str, dict[str, Column]]:
    """Return the columns of each type that the run has yielded. Several classes may share a type."""
    return {
        kind: _together(row.classes) for kind, row in data.staged_types(run.spider).items() if _is_current(run, row)
    }


def dropped_by(data: Data, run: Run) -> set[str]:
    """Return each `type.field` that has surely been taken out of the spider, or renamed, by an edit that works.

    A class that a broken step no longer yields may still declare a field. And a new field that no page has filled may
    be the old one under another name, with a broken selector.
    """
    dropped = set[str]()
    for kind, columns in staged_by(data, run).items():
        shown, row = data.types(run.spider).get(kind) or {}, data.staged_types(run.spider).get(kind)
        total = run.result.stats.profile.yields.get(kind)
        if row and total and all(total.filled.get(name) for name in columns.keys() - shown.keys()):
            names = (shown.keys() - columns.keys()).difference(*row.absent.values())
            dropped.update(f"{kind}.{name}" for name in names)
    return dropped


def publish(data: Data, run: Run, change: Change, still_given: Collection[str]) -> None:
    """Show readers the columns that a run has staged.

    A field that the spider has dropped keeps its column while entities may have it: if the run removes nothing, or
    if its `type.field` is among those `still_given` by pages that the run did not see.
    """
    types = data.types(run.spider)
    for kind, columns in staged_by(data, run).items():
        shown = types.get(kind) or {}
        kept = {name: each for name, each in shown.items() if not change.removes or f"{kind}.{name}" in still_given}
        data.staged_types(run.spider).update(kind, partial(_with_absent, kept.keys() - columns.keys()))
        columns = _joined(columns, kept)
        if list(columns.items()) == list(shown.items()):
            continue
        if shown:
            data.past_types(run.spider).put(
                {f"{kind}/{change.data_version:08d}": PastColumns(shown, change.now, change.data_version)}
            )
        types.put({kind: columns})


class Timeline(NamedTuple):
    """The columns that a type has, and those that it once had, oldest first."""

    present: Columns
    past: list[PastColumns]

    def up_to(self, point: Point) -> list[Columns]:
        """Return the columns at a point, and then the earlier ones, latest first."""
        versions = [*(each.columns for each in self.past), self.present]
        later = sum(point.is_before(each.data_version, each.until) for each in self.past)
        return versions[: len(versions) - later][::-1]

    def columns(self, point: Point | None, *, ever: bool) -> Columns:
        """Return the columns at a point, or now. `ever` adds those that gone entities may still have."""
        latest, *earlier = self.up_to(point or Point(sys.maxsize))
        return reduce(_joined, earlier if ever else (), dict(latest))


def timelines(data: Data, spider: str, types: Mapping[str, Columns]) -> dict[str, Timeline]:
    past = list(data.past_types(spider).items())
    return {
        kind: Timeline(columns, [each for name, each in past if name.startswith(f"{kind}/")])
        for kind, columns in types.items()
    }


def _by_type(classes: Iterable[type[Entity]]) -> dict[str, list[type[Entity]]]:
    found = defaultdict(list)
    for entity in classes:
        found[type_of(entity)].append(entity)
    return found


def _together(classes: _ByClass) -> dict[str, Column]:
    return {name: column for _, columns in sorted(classes.items()) for name, column in columns.items()}


def _with_classes(known: _ByClass, classes: Iterable[type[Entity]]) -> _ByClass:
    """Return the columns of each class, by its name. All plain dicts count as one class, with the keys of them all."""
    known = dict(known)
    for entity in classes:
        columns = columns_of(entity)
        if entity.__qualname__ == dicts.CLASS and (earlier := known.get(dicts.CLASS)):
            columns = earlier | {name: _wider(earlier.get(name, each), each) for name, each in columns.items()}
            columns[IDENTITY] = columns.pop(IDENTITY)
        known[entity.__qualname__] = columns
    return known


def _wider(one: Column, other: Column) -> Column:
    """Return a column that holds the values of both."""
    by_type = {each.type: each for each in (one, other) if each.type != "NoneType"}
    if len(by_type) < 2:
        return next(iter(by_type.values()), one)
    fraction = next((name for name in ("float", "Decimal") if by_type.keys() == {"int", name}), None)
    return by_type[fraction] if fraction else Column("Any", shape=Shape("any"))


def _is_current(run: Run, row: StagedColumns) -> bool:
    """Whether today's code staged the columns. Pages that are not parsed again still have the classes that they had."""
    return row.traversal >= (run.code.since if run.code.traversal == run.traversal else run.traversal)


def _with_absent(names: Collection[str], row: StagedColumns | None) -> StagedColumns | None:
    """Return the row without the fields of absent classes, except those in `names`."""
    if row is None or not row.absent:
        return None
    absent = {each: [name for name in fields if name in names] for each, fields in row.absent.items()}
    return replace(row, absent={each: fields for each, fields in absent.items() if fields})


def _joined(columns: dict[str, Column], older: Columns | None) -> dict[str, Column]:
    return columns | {
        name: replace(each, key=False, keep=False) for name, each in (older or {}).items() if name not in columns
    }
