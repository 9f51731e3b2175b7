"""Short ways to the core for the commonest inputs, where recognising them would outlast the work.

Each gives `None` for anything unusual, which then takes the general way and gets its errors there.
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from leveret._data.extensions import has_extensions
from leveret._data.matrices import IN_PLACE
from leveret._types import Rows

if TYPE_CHECKING:
    import pyarrow as pa


# Below this a call is over before any progress could be shown.
FEW_ROWS = 10_000

_PLAIN = (str, float, bool, type(None))


def ready_rows(X: Any, names: Sequence[str], width: int | None) -> "Rows | None":
    """A few rows as the core takes them, for a model with these columns or this width."""
    kind = type(X)
    if width is not None:
        if kind is not np.ndarray or X.ndim != 2:
            return None
        count, found = X.shape
        fits = found == width and count < FEW_ROWS and X.dtype in IN_PLACE and X.flags.aligned
        return X if fits else None
    if kind is dict:
        return _record(X, names)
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


def _record(record: dict[str, Any], names: Sequence[str]) -> dict[str, str | float | None] | None:
    """The wanted values of a dict that is one row of plain values."""
    wanted, absent = {}, 0
    for name in names:
        value = record.get(name, ...)
        kind = type(value)
        if value is ...:
            value, absent = None, absent + 1
        elif not (kind in _PLAIN or (kind is int and -(2**63) <= value < 2**63)):
            return None
        wanted[name] = value
    # Where a key is absent, any other key may be a misspelling of it.
    if absent and not (record and len(record) + absent == len(names)):
        return None
    return wanted or None
