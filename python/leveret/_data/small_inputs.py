"""Short ways to the core for the commonest inputs, where recognising them would outlast the work.

Each gives `None` for anything unusual, which then takes the general way and gets its errors there.
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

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
        return arrow_batches(X, names)
    return None


def arrow_batches(table: "pa.Table", names: Sequence[str]) -> list["pa.RecordBatch"] | None:
    """The batches of a pyarrow table or batch. The core finds any column that is missing."""
    if table.num_columns != len(names):
        try:
            table = table.select(names)
        except KeyError:
            return None
    return [table] if type(table) is sys.modules["pyarrow"].RecordBatch else table.to_batches()


def _record(record: dict[str, Any], names: Sequence[str]) -> dict[str, str | float | None] | None:
    """The wanted values of a dict that is one row of plain values."""
    wanted = {}
    for name in names:
        value = wanted[name] = record.get(name, ...)
        kind = type(value)
        if not (kind in _PLAIN or (kind is int and -(2**63) <= value < 2**63)):
            return None
    return wanted or None
