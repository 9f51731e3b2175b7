"""Short ways to the core for the commonest inputs, where recognising them would outlast the work.

Each gives `None` for anything unusual, which then takes the general way and gets its errors there.
"""

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from leveret._matrices import IN_PLACE

# Below this a call is over before any progress could be shown.
FEW_ROWS = 10_000

_ARROW_TYPES = {str: "string", float: "double", int: "int64", bool: "bool", type(None): "null"}


def ready_rows(X: Any, names: Sequence[str], width: int | None) -> Any:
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
    pa = sys.modules.get("pyarrow")
    if pa and (kind is pa.RecordBatch or kind is pa.Table) and X.num_rows < FEW_ROWS:
        return arrow_batches(X, names)
    return None


def arrow_batches(table: Any, names: Sequence[str]) -> list[Any] | None:
    """The batches of a pyarrow table or batch. The core finds any column that is missing."""
    if table.num_columns != len(names):
        try:
            table = table.select(names)
        except KeyError:
            return None
    return [table] if type(table) is sys.modules["pyarrow"].RecordBatch else table.to_batches()


@lru_cache(maxsize=256)
def _record_type(names: tuple[str, ...], kinds: tuple[type, ...]) -> Any:
    import pyarrow as pa

    if not names or not all(kind in _ARROW_TYPES for kind in kinds):
        return None
    return pa.struct([(name, _ARROW_TYPES[kind]) for name, kind in zip(names, kinds, strict=True)])


def _record(record: dict[str, Any], names: Sequence[str]) -> list[Any] | None:
    """A dict of plain values as one struct, which the core cannot tell from a record batch."""
    try:
        values = tuple([record[name] for name in names])
        struct = _record_type(tuple(names), tuple(map(type, values)))
        return None if struct is None else [sys.modules["pyarrow"].array([values], struct)]
    except (KeyError, OverflowError, UnicodeError):
        return None
