"""Fast paths for small inputs of common types, where opening them would cost more than scoring.

Each gives `None` for anything unusual. That input then takes the general path, with its errors.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from leveret._data.extensions import has_extensions
from leveret._data.lazy_arrow import pa
from leveret._data.matrices import IN_PLACE
from leveret._data.names import Wanted, is_vocabulary, near_misses, other_spellings
from leveret._data.schema import Schema
from leveret._types import Rows

# A call on fewer rows ends too soon to need a progress bar.
FEW_ROWS = 10_000


def ready_rows(X: Any, schema: Schema) -> "Rows | None":
    """A few rows as the core takes them, for a model with this schema."""
    kind, names, width = type(X), schema.columns, schema.width
    if width is not None:
        if kind is not np.ndarray or X.ndim != 2:
            return None
        count, found = X.shape
        fits = found == width and count < FEW_ROWS and X.dtype in IN_PLACE and X.flags.aligned
        return X if fits else None
    if "pyarrow" in sys.modules and kind in (pa.RecordBatch, pa.Table) and X.num_rows < FEW_ROWS:
        # Selecting takes time, and the core reports a missing column itself.
        selected = None if X.num_columns == len(names) else names
        return None if has_extensions(X.schema) else arrow_batches(X, selected)
    return None


def arrow_batches(table: "pa.Table", names: Sequence[str] | None) -> list["pa.RecordBatch"] | None:
    """The batches of a pyarrow table or batch. `None` if a named column is missing or repeated."""
    try:
        table = table if names is None else table.select(names)
    except KeyError:
        return None
    return [table] if type(table) is pa.RecordBatch else table.to_batches()


def may_misspell(record: dict[Any, Any], schema: Schema) -> bool:
    """Whether a key of this row looks like a column that it lacks."""
    wanted, keys = Wanted(tuple(schema.columns)), tuple(map(str, record))
    are_fields = not is_vocabulary(wanted, len(keys))
    return bool(are_fields and (other_spellings(wanted, keys) or near_misses(wanted, keys)))
