"""Blocks as Arrow tables: converting them, joining them and taking rows from them."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from leveret._data.arrays import Integers
from leveret._data.columns.sample import take_rows


class Numbered(NamedTuple):
    """Rows that have left their places, each with its number in the dataset."""

    table: pa.Table
    numbers: Integers


def as_table(block: object) -> pa.Table:
    if isinstance(block, Numbered):
        return block.table
    is_arrow = isinstance(block, pa.Table)
    return block if is_arrow else pa.Table.from_pandas(block, preserve_index=False)


def taken(table: pa.Table, rows: Integers) -> pa.Table:
    """A copy of these rows."""
    try:
        return table.take(rows)
    except pa.ArrowNotImplementedError:
        columns = [take_rows(column.combine_chunks(), rows) for column in table.columns]
        return pa.table(columns, table.column_names, metadata=table.schema.metadata)


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """One table. A column whose types do not go together becomes strings.

    Ray infers the types of each CSV file apart, so a column may be integers in only some blocks.
    """
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        fields = {field for table in tables for field in table.schema}
    clashing = {field.name for field in fields if _clashes(field.name, fields)}
    alike = [_with_strings(table, clashing) for table in tables]
    return pa.concat_tables(alike, promote_options="permissive")


def _clashes(name: str, fields: set[pa.Field]) -> bool:
    schemas = [pa.schema([field]) for field in fields if field.name == name]
    try:
        pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return True
    return False


def _with_strings(table: pa.Table, names: set[str]) -> pa.Table:
    fields = [own.with_type(pa.string()) if own.name in names else own for own in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata))
