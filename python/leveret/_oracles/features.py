"""From any input to the matrices that a learner gets."""

import json
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from leveret import _setup
from leveret._core import DataError
from leveret._data import Data, Matrix, VWData
from leveret._engine import Engine, Layout
from leveret._labels import Labels
from leveret._oracles.matrices import cut, sparse, stack, take

if TYPE_CHECKING:
    from leveret._core import Piece
    from leveret._estimator import Estimator

# A learner that goes on training needs room for features to come, and keeps a weight for each.
_INCREMENTAL_BITS = 18


class _Tapped(Data):
    """A stream of matrices, each of which is kept from when the core reads it until it is taken."""

    def __init__(self, stream: Data) -> None:
        self._stream = stream
        self._waiting: deque[Any] = deque()

    @property
    def width(self) -> int | None:
        return self._stream.width

    def rows(self, names: Sequence[str]) -> Callable[[], Iterator[Any]]:
        def batches() -> Iterator[Any]:
            for batch in self._stream.batches(names):
                self._waiting.append(self._matrix(batch[""]))
                yield batch

        return batches

    def _matrix(self, column: Any) -> Any:
        shape = (len(column), self.width)
        if not hasattr(column, "keys"):
            return np.array(column.values).reshape(shape)
        parts = (column.items, column.keys, column.offsets)
        return sparse().csr_matrix(tuple(map(np.array, parts)), shape)

    def take(self, count: int) -> Any:
        parts = []
        while count:
            first = self._waiting.popleft()
            if first.shape[0] > count:
                self._waiting.appendleft(first[count:])
            parts.append(cut(first, 0, count))
            count -= parts[-1].shape[0]
        return stack(parts)


class Features:
    """Arrays pass through; everything else is hashed by the core.

    `read` gives raw rows, which can be cut and stacked, and `finish` makes a matrix of them. Raw
    rows of an array in memory are just row numbers, so the array is not copied.
    """

    def __init__(
        self, estimator: "Estimator", engine: Engine, data: Data, *, incremental: bool
    ) -> None:
        self._engine = engine
        self._hashed = data.width is None or bool(estimator.interactions)
        self._seen_only = self._hashed and estimator.bits is None and not incremental
        self._slots: NDArray[Any] | None = None
        self._bits: int = engine.options["bits"]
        if estimator.bits is None and incremental:
            self._bits = min(self._bits, _INCREMENTAL_BITS)

    def read(
        self,
        estimator: "Estimator",
        data: Data,
        labels: Labels | None,
        receive: Callable[["Piece", Any], None],
        *,
        training: bool = False,
    ) -> None:
        """Call `receive` with each piece and its raw rows."""
        engine, done = self._engine, 0
        if not self._hashed and isinstance(data, VWData):
            raise DataError(f"{type(estimator).__name__} was trained on arrays, but X is VW text")
        if not self._hashed and data.count is None and data.width is not None:
            data = _Tapped(data)

        def pass_on(piece: "Piece") -> None:
            nonlocal done
            if not (count := len(piece["places"])):
                return
            if self._hashed:
                raw = self._entries(piece)
            else:
                raw = data.take(count) if isinstance(data, _Tapped) else done + np.arange(count)
            done += count
            receive(piece, raw)

        if training and engine.layout is None:
            engine.layout = _setup.plan_layout(estimator, data, labels or Labels())
        completed = engine.core.scan(
            estimator._input(engine, data, labels),
            "entries" if self._hashed else "labels",
            estimator._threads(),
            pass_on,
        )
        if training and (layout := json.loads(completed)):
            # The core model stays untrained, so it never adopts the layout itself.
            engine.layout = Layout.of(layout, pending=True)

    def finish(self, raw: Any, data: Data, *, training: bool = False) -> Any:
        if not self._hashed:
            return take(data.original, raw) if isinstance(data, Matrix) else raw
        if not self._seen_only:
            return raw
        if self._slots is None:
            # Learners refuse a matrix without columns.
            self._slots = np.unique(raw.indices) if raw.nnz else np.zeros(1, np.int32)
        columns = np.searchsorted(self._slots, raw.indices).clip(max=len(self._slots) - 1)
        known = self._slots[columns] == raw.indices
        if training and not known.all():
            warnings.warn(
                "fit gave the learner a column for each feature that it saw, so features that are "
                "new in partial_fit are left out; set bits to make room for them",
                stacklevel=2,
            )
        starts = np.concatenate([[0], known.cumsum()])[raw.indptr]
        shape = (raw.shape[0], len(self._slots))
        return sparse().csr_matrix((raw.data[known], columns[known], starts), shape)

    def _entries(self, piece: "Piece") -> Any:
        width = 1 << self._bits
        parts = (piece["values"], piece["slots"] & np.uint32(width - 1), piece["entry_starts"])
        matrix = sparse().csr_matrix(parts, (len(piece["places"]), width))
        matrix.sum_duplicates()
        return matrix
