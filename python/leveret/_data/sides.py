"""Labels and weights that were given as arrays, beside a stream whose rows come mixed."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from leveret._data.conversion import arrow
from leveret._data.interleaving import Interleaving
from leveret._types import Array, Values

if TYPE_CHECKING:
    import pyarrow as pa


class Sides:
    """Makes such arrays columns of each batch, so that they stay with their rows."""

    def __init__(self, order: Interleaving, columns: Iterable[str]) -> None:
        self._order, self._taken = order, set(columns)
        self._arrays: dict[str, Any] = {}

    def column(self, values: Values) -> Values:
        if not isinstance(values, Array):
            return values
        name = values.name
        while name in self._taken or name in self._arrays:
            name += " (given apart)"
        self._arrays[name] = values.values
        return name

    def joined(self, start: Callable[[], Iterable["pa.RecordBatch"]]) -> Iterator["pa.RecordBatch"]:
        first = 0
        for batch in start():
            whole = batch
            if self._arrays and len(batch):
                rows = self._order.origins(first, len(batch))
                own = [name for name in batch.schema.names if name in self._taken]
                columns = {name: _picked(values, rows) for name, values in self._arrays.items()}
                whole = arrow().record_batch({name: batch[name] for name in own} | columns)
            first += len(batch)
            if len(whole):
                yield whole


def _picked(values: Any, rows: Any) -> "pa.Array":
    return arrow().array(values[rows]) if isinstance(values, np.ndarray) else values.take(rows)


def can_follow(values: Any) -> bool:
    """Whether an array's rows can be picked out, which Arrow cannot do for every type."""
    try:
        _picked(values, np.arange(min(1, len(values))))
    except arrow().ArrowNotImplementedError:
        return False
    return True
