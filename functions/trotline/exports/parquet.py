"""Entities of one type as a Parquet file."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from trotline.exports.export import Export, Written
from trotline.exports.extras import require
from trotline.exports.files import opened
from trotline.exports.typed import shapes_of

if TYPE_CHECKING:
    from pyarrow import RecordBatch

_ROW_GROUP_BYTES = 16 * 2**20


def export_parquet(export: Export) -> Written:
    require("a Parquet file", "pyarrow")
    from pyarrow import Table
    from pyarrow.parquet import ParquetWriter

    from trotline.exports.arrow import Rows

    records, columns = export.entities_of_one_type("a Parquet file")
    with (
        opened(export.path, binary=True) as out,
        closing(Rows(records, shapes_of(columns, history=export.history), export.notes.append)) as rows,
        ParquetWriter(out, rows.schema, compression="zstd") as writer,
    ):
        for group in _row_groups(rows):
            writer.write_table(Table.from_batches(group))
    return export.wrote_entities(rows.count)


def _row_groups(batches: Iterable["RecordBatch"]) -> Iterator[list["RecordBatch"]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        if (size := size + batch.nbytes) > _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
