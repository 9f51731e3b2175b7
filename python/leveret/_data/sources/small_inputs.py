"""Short ways to the core for the commonest inputs, where recognising them would outlast the work.

Each gives `None` for anything unusual, which then takes the general way and gets its errors there.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from leveret._data.conversion import TIMES
from leveret._data.extensions import has_extensions
from leveret._data.lazy_arrow import pa
from leveret._data.matrices import IN_PLACE
from leveret._data.names import Wanted, is_vocabulary, near_misses, other_spellings
from leveret._data.schema import Schema
from leveret._types import Rows

# Below this a call is over before any progress could be shown.
FEW_ROWS = 10_000

_PLAIN = (str, float, bool, type(None))


def ready_rows(X: Any, schema: Schema) -> "Rows | None":
    """A few rows as the core takes them, for a model with this schema."""
    kind, names, width = type(X), schema.columns, schema.width
    if width is not None:
        if kind is not np.ndarray or X.ndim != 2:
            return None
        count, found = X.shape
        fits = found == width and count < FEW_ROWS and X.dtype in IN_PLACE and X.flags.aligned
        return X if fits else None
    if kind is dict:
        return _record(X, schema)
    arrow = sys.modules.get("pyarrow")
    if arrow and (kind is arrow.RecordBatch or kind is arrow.Table) and X.num_rows < FEW_ROWS:
        return None if has_extensions(X.schema) else _batches(X, names)
    return None


def arrow_batches(table: "pa.Table", names: Sequence[str]) -> list["pa.RecordBatch"] | None:
    """The batches of a pyarrow table or batch, if it has each of the columns once."""
    try:
        table = table.select(names)
    except KeyError:
        return None
    return _as_batches(table)


def _batches(table: "pa.Table", names: Sequence[str]) -> list["pa.RecordBatch"] | None:
    """The core finds any column that is missing."""
    return _as_batches(table) if table.num_columns == len(names) else arrow_batches(table, names)


def _as_batches(table: "pa.Table") -> list["pa.RecordBatch"]:
    return [table] if type(table) is sys.modules["pyarrow"].RecordBatch else table.to_batches()


def _record(record: dict[str, Any], schema: Schema) -> dict[str, str | float | None] | None:
    """The wanted values of a dict that is one row of plain values."""
    cells, absent = {}, 0
    for name in schema.columns:
        value = record.get(name, ...)
        kind = type(value)
        if value is ...:
            value, absent = None, absent + 1
        elif not (kind in _PLAIN or (kind is int and -(2**63) <= value < 2**63)):
            if not (isinstance(value, TIMES) and schema.scalars[name] in ("moment", "clock")):
                return None
            value = value.isoformat()
        cells[name] = value
    if absent == len(cells):
        return None
    # Where a key is absent, any other key may be a misspelling of it.
    if absent and len(record) + absent > len(cells):
        wanted, keys = Wanted(tuple(cells)), tuple(map(str, record))
        if is_vocabulary(wanted, len(keys)):
            return cells
        return None if other_spellings(wanted, keys) or near_misses(wanted, keys) else cells
    return cells
