"""Entities: a page of them by key, and one with its files, flags and history."""

import shlex
from collections.abc import Callable
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.dashboard.values import LONGEST, can_be_set, expected, identity, text_of
from trotline.engine.entities.history import state_at, state_now, whole
from trotline.engine.entities.merge import corrections_of
from trotline.engine.model.entities import EntityRow
from trotline.engine.model.runs import Run
from trotline.engine.query.records import Columns, Record, history_of, record_of, with_files
from trotline.engine.query.review import typed_key
from trotline.engine.storage.data import Data
from trotline.engine.storage.points import Point

_ROWS = 50
_IN_A_CELL = 140
_MOST_FILES = 100
_MOST_HISTORY = 200


class Entities:
    def __init__(self, data: Data, link: Callable[..., str]) -> None:
        self._data = data
        self._link = link

    def page(self, run: Run, kind: str, after: str, start: str) -> Record:
        """Return one page of a type's entities, in the order of their keys.

        `start` is a key as a person types it. Without `kind`, the first type is taken.
        """
        spider = run.spider
        types = dict(self._data.types(spider).items())
        if not types:
            return {"types": [], "rows": []}
        kind = kind or next(iter(types))
        columns, table = self._columns(spider, kind), self._data.entities(spider, kind)
        rows = {}
        if start.strip():
            after = typed_key(columns, _parts(columns, start))
            rows = table.get_many([after])
        rows |= table.first(_ROWS + 1 - len(rows), after)
        keys = list(rows)[:_ROWS]
        shown = {key: record for key in keys if (record := _published(run, kind, columns, rows[key]))}
        records = with_files(self._data, spider, columns, shown.values())
        return {
            "types": list(types),
            "type": kind,
            "columns": [{"name": name, "type": each.type, "key": each.key} for name, each in columns.items()],
            "rows": [
                {"id": key, "gone": record["_gone"], "cells": self._fields(columns, record, _IN_A_CELL, 3)}
                for key, record in zip(shown, records, strict=True)
            ],
            "next": keys[-1] if len(rows) > _ROWS else None,
        }

    def one(self, run: Run, kind: str, key: str) -> Record:
        spider = run.spider
        columns, row = self._columns(spider, kind), self._data.entities(spider, kind).get(key)
        if row is None or not (record := _published(run, kind, columns, row)):
            raise TrotlineError(f"{spider} has no such {kind}")
        [record] = with_files(self._data, spider, columns, [record])
        cells = self._fields(columns, record, LONGEST, _MOST_FILES)
        history = history_of(whole(self._data, row), _point(run))
        return identity(columns, row) | {
            "type": kind,
            "url": record["_url"],
            "page": row.claims[0].job,
            **{name: record[f"_{name}"] for name in ("first_seen", "changed", "gone")},
            "fields": [
                {"name": name, "expects": expected(column), "corrected": name in corrections_of(row), **cell}
                | {"settable": can_be_set(column) and len(cell.get("text") or "") <= LONGEST}
                for (name, column), cell in zip(columns.items(), cells, strict=True)
            ],
            "history": [each | {"value": text_of(each["value"], 2000)} for each in reversed(history[-_MOST_HISTORY:])],
            "older": len(history[:-_MOST_HISTORY]),
        }

    def _columns(self, spider: str, kind: str) -> Columns:
        columns = self._data.types(spider).get(kind)
        if columns is None:
            raise TrotlineError(f"{spider} has no entities of type {kind}")
        return columns

    def _fields(self, columns: Columns, record: Record, longest: int, most_files: int) -> list[Record]:
        cells = []
        for name, column in columns.items():
            cell: Record = {"text": text_of(record[name], longest)}
            if column.file and (files := _files_in(record[name])):
                cell = {"files": [*map(self._file, files[:most_files])], "more": len(files[most_files:])}
            if flag := record["_flags"].get(name):
                cell["flag"] = {"raw": text_of(flag["raw"], longest), "cause": flag["cause"]}
            cells.append(cell)
        return cells

    def _file(self, file: Record) -> Record:
        return file | {"src": file["sha256"] and self._link("file", sha256=file["sha256"], type=file["type"])}


def _point(run: Run) -> Point | None:
    """Return the point to read at, or None for now.

    As in an export, a run that is being published shows once that is done.
    """
    return Point(run.final_data_version) if run.is_publishing else None


def _published(run: Run, kind: str, columns: Columns, row: EntityRow) -> Record | None:
    state = state_at(row, point) if (point := _point(run)) else state_now(row)
    return record_of(run.spider, kind, columns, row, state) if state else None


def _parts(columns: Columns, typed: str) -> list[str]:
    if sum(column.key for column in columns.values()) == 1:
        return [typed.strip()]
    try:
        return shlex.split(typed)
    except ValueError:
        return typed.split()


def _files_in(value: Any) -> list[Record]:
    if isinstance(value, list):
        return [file for item in value for file in _files_in(item)]
    return [value] if isinstance(value, dict) and "sha256" in value else []
