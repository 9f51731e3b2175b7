"""Duplicate rows: keeping them in one fold, and learning each only once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leveret._backends.decisions import mix
from leveret._core import Model
from leveret._data.dataset import Dataset
from leveret._estimators.plan import MOST_ROWS_TUNED
from leveret._estimators.time_order import latest_rows
from leveret._types import Fold

# Tables of at least 50,000 rows are searched for duplicates, first in a sample of 8,192.
_FEWEST_ROWS, _ROWS_PROBED = 50_000, 8192
# Fewer distinct rows may be all that the columns allow, and more would take too much memory.
_DISTINCT_ROWS = (5000, 1 << 22)
# The sample must have this share of the duplicates expected of a table that is there twice.
_SHARE_OF_EXPECTED = 0.7
# This share of the rows must have the same number of copies.
_SHARE_REPEATED_ALIKE = 0.98


class Folds(NamedTuple):
    """Each example's position, and that of the first of its duplicates or near duplicates."""

    data: Dataset
    places: NDArray[np.int64]
    firsts: NDArray[np.int64]
    latest: NDArray[np.integer] | None = None  # of rows with a time: the only fold

    @classmethod
    def of(cls, data: Dataset, reader: Model, threads: int | None) -> "Folds":
        if data.time:
            places = np.zeros(0, np.int64)
            return cls(data, places, places, latest_rows(data))
        if (size := data.size() or 0) > MOST_ROWS_TUNED:
            # A fold of a subsample is enough to validate on.
            rows = _some_rows(size, MOST_ROWS_TUNED)
            rows = np.asarray(data.fold.rows[rows] if data.fold else rows, np.int64)
            return cls(data, rows, rows)
        found = reader.twins(data.input(None), threads).astype(np.int64)
        return cls(data, found[0::2], found[1::2])

    def overfits(self) -> bool:
        """Whether further passes may soon do harm: the rows drift, or over a quarter repeat one."""
        repeats = int((self.places != self.firsts).sum())
        return self.latest is not None or 4 * repeats > len(self.places)

    def split(self, number: int, count: int) -> tuple[Dataset, Dataset]:
        """The training rows and the held-out rows, for fold `number` of `count`."""
        # Folds are assigned by a hash, so that periodic data cannot line up with them.
        held = self.places[mix(~self.firsts.view(np.uint64)) % count == number]
        held, within = held if self.latest is None else self.latest, self.data.fold
        others = Fold(np.setdiff1d(within.rows, held)) if within else Fold(held, others=True)
        return self.data._replace(fold=others), self.data._replace(fold=Fold(held))


def without_copies(data: Dataset, reader: Model, threads: int | None) -> Dataset:
    """If a large table is a smaller one repeated, keeps one copy of each row.

    Otherwise one pass would be several over each row, and would overfit unnoticed.
    """
    size, (fewest, most) = data.size() or 0, _DISTINCT_ROWS
    if size < _FEWEST_ROWS or data.choice.group:
        return data
    probed = _some_rows(size, _ROWS_PROBED)
    distinct = len(reader.copies(data._replace(fold=Fold(probed)).input(None), threads, size)) // 2
    # If every row occurred twice, a sample of n would hold about n^2 / (2 * size) pairs.
    if len(probed) - distinct < _SHARE_OF_EXPECTED * len(probed) ** 2 / (2 * size):
        return data
    found = reader.copies(data.input(None), threads, min(most, size // 2)).astype(np.int64)
    kept, counts = found[0::2], found[1::2]
    repeated_alike = counts[counts == np.median(counts)].sum() if len(kept) >= fewest else 0
    if repeated_alike < _SHARE_REPEATED_ALIKE * size:
        return data
    return data._replace(fold=Fold(kept))


def _some_rows(size: int, count: int) -> NDArray[np.int64]:
    """Up to `count` pseudorandom rows, the same at every call."""
    return np.unique(mix(np.arange(count)) % size).astype(np.int64)
