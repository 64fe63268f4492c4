"""Entities of one type as a data frame, with the column types of a Parquet export."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any
from warnings import warn

import pyarrow as pa

from trotline.engine.query.records import Columns, Record
from trotline.exports.arrow import Rows
from trotline.exports.typed import shapes_of


def arrow_table(records: Iterable[Record], columns: Columns) -> pa.Table:
    notes: list[str] = []
    with closing(Rows(records, shapes_of(columns), notes.append)) as rows:
        table = pa.Table.from_batches(rows, rows.schema)
    for note in notes:
        warn(note, stacklevel=3)
    return table


def pandas_frame(table: pa.Table) -> Any:
    """Convert a table without pandas' losses: a missing value would turn whole numbers into floats.

    A decimal column holds Python's `Decimal`. With Arrow's type, a mean would be rounded to the column's places.
    """
    import pandas as pd

    def dtype(kind: pa.DataType) -> Any:
        if pa.types.is_date(kind):
            return pd.ArrowDtype(kind)
        return {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get(kind)

    nested = [field.name for field in table.schema if pa.types.is_nested(field.type)]
    frame = table.drop_columns(nested).to_pandas(types_mapper=dtype)
    for name in nested:  # as Python's own lists and dicts, where Arrow would make NumPy arrays of floats
        values = pd.Series(table[name].to_pylist(maps_as_pydicts="strict"), dtype=object)
        frame.insert(table.schema.get_field_index(name), name, values)
    return frame
