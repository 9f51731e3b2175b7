"""From any input to the matrices that a learner gets."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from leveret._backends.blackbox.matrices import cut, sparse, stack, take
from leveret._core import Model
from leveret._data.arrays import FeatureMatrix, Integers
from leveret._data.dataset import Dataset
from leveret._data.schema import Schema
from leveret._data.sources.tables import Data, Matrix, Stream, VWData
from leveret._errors import DataError
from leveret._spec.warnings import warn
from leveret._types import Layout, Scanned

# The default under partial_fit. It leaves room for new features, but each costs a weight.
_INCREMENTAL_BITS = 18


@dataclass
class FeatureReader:
    """Arrays reach the learner as they are; everything else is hashed by the core.

    `read` gives raw rows, which can be cut and stacked, and `finish` makes a matrix of them. Raw
    rows of an array in memory are just row numbers, so the array is not copied.
    """

    hashed: bool
    bits: int
    seen_only: bool  # only the `slots` of the first data get columns
    slots: Integers | None = None

    @classmethod
    def create(cls, data: Dataset, bits: int, *, bits_given: bool, incremental: bool) -> Self:
        hashed = data.source.width is None or bool(data.choice.interactions)
        if bits_given and not hashed:
            raise ValueError(
                "bits has no effect where another library's learner gets an array; leave it out"
            )
        if incremental and not bits_given:
            bits = min(bits, _INCREMENTAL_BITS)
        return cls(hashed, bits, seen_only=hashed and not bits_given and not incremental)

    def read(
        self,
        model: Model,
        data: Dataset,
        schema: Schema | None,
        threads: int | None,
        receive: Callable[[Scanned, FeatureMatrix], None],
        *,
        admit: bool = False,
    ) -> Layout | None:
        """Call `receive` with each batch and its raw rows. Gives a table's completed layout."""
        source, done, waiting = data.source, 0, deque[FeatureMatrix]()
        if not self.hashed and isinstance(source, VWData):
            raise DataError(f"{data.owner} was trained on arrays, but X is VW text")
        if not self.hashed and isinstance(source, Stream):
            source.on_batch = lambda batch: waiting.append(cast(Matrix, batch.detached()).original)

        def pass_on(batch: Scanned) -> None:
            nonlocal done
            if not (count := len(batch.places)):
                return
            if self.hashed:
                raw = self._entries(batch)
            else:
                raw = _first_rows(waiting, count) if waiting else done + np.arange(count)
            done += count
            receive(batch, raw)

        return model.scan(data.input(schema), threads, pass_on, features=self.hashed, admit=admit)

    def finish(self, raw: FeatureMatrix, source: Data, *, training: bool = False) -> FeatureMatrix:
        if not self.hashed:
            return take(source.original, raw) if isinstance(source, Matrix) else raw
        if not self.seen_only:
            return raw
        if self.slots is None:
            # Learners refuse a matrix without columns.
            self.slots = np.unique(raw.indices) if raw.nnz else np.zeros(1, np.int32)
        columns = np.searchsorted(self.slots, raw.indices).clip(max=len(self.slots) - 1)
        known = self.slots[columns] == raw.indices
        if training and not known.all():
            warn(
                "fit gave the learner a column for each feature that it saw, so features that are "
                "new in partial_fit are left out; set bits to make room for them"
            )
        starts = np.concatenate([[0], known.cumsum()])[raw.indptr]
        shape = (raw.shape[0], len(self.slots))
        return sparse().csr_matrix((raw.data[known], columns[known], starts), shape)

    def _entries(self, batch: Scanned) -> FeatureMatrix:
        width = 1 << self.bits
        parts = (batch.values, batch.slots & np.uint32(width - 1), batch.feature_starts)
        matrix = sparse().csr_matrix(parts, (len(batch.places), width))
        matrix.sum_duplicates()
        return matrix


def _first_rows(waiting: deque[FeatureMatrix], count: int) -> FeatureMatrix:
    parts = []
    while count:
        first = waiting.popleft()
        if first.shape[0] > count:
            waiting.appendleft(first[count:])
        parts.append(cut(first, 0, count))
        count -= parts[-1].shape[0]
    return stack(parts)
