"""Rows that are copies of each other: keeping them in one fold, and learning them as one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leveret._backends.decisions import mix
from leveret._core import Model
from leveret._data.dataset import Dataset
from leveret._estimators.plan import MOST_ROWS_TRIED
from leveret._types import Fold

# A table of so many rows is searched for copies, starting with so many of them.
_FEWEST_ROWS, _ROWS_PROBED = 50_000, 8192
# Fewer distinct rows may be all that the columns allow, and more would take too much memory.
_DISTINCT_ROWS = (5000, 1 << 22)


class Folds(NamedTuple):
    """The places of a table's examples, each with that of the first among its twins."""

    data: Dataset
    places: NDArray[np.int64]
    firsts: NDArray[np.int64]

    @classmethod
    def of(cls, data: Dataset, reader: Model, threads: int | None) -> "Folds":
        if (size := data.size() or 0) > MOST_ROWS_TRIED:
            # A share of so many rows is enough to hold out.
            rows = _some_rows(size, MOST_ROWS_TRIED)
            return cls(data, *[data.fold.rows[rows] if data.fold else rows] * 2)
        found = reader.twins(data.input(None), threads).astype(np.int64)
        return cls(data, found[0::2], found[1::2])

    def has_twins(self) -> bool:
        return 4 * int((self.places != self.firsts).sum()) > len(self.places)

    def split(self, number: int, count: int) -> tuple[Dataset, Dataset]:
        """All folds but one of `count`, and that one."""
        # A hashed choice, so that data with a period cannot line up with it.
        held, within = (
            self.places[mix(~self.firsts.view(np.uint64)) % count == number],
            self.data.fold,
        )
        others = Fold(np.setdiff1d(within.rows, held)) if within else Fold(held, others=True)
        return self.data._replace(fold=others), self.data._replace(fold=Fold(held))


def without_copies(data: Dataset, reader: Model, threads: int | None) -> Dataset:
    """A large table that is a smaller one several times over, as that smaller one.

    Otherwise one pass over it would be many over each row, and nothing would notice the harm.
    """
    size, (fewest, most) = data.size() or 0, _DISTINCT_ROWS
    if size < _FEWEST_ROWS or data.choice.group:
        return data
    probed = _some_rows(size, _ROWS_PROBED)
    distinct = len(reader.copies(data._replace(fold=Fold(probed)).input(None), threads, size)) // 2
    # If every row had one copy, so many would be expected to meet theirs in the probe.
    if len(probed) - distinct < 0.7 * len(probed) ** 2 / (2 * size):
        return data
    found = reader.copies(data.input(None), threads, min(most, size // 2)).astype(np.int64)
    kept, counts = found[0::2], found[1::2]
    if len(kept) < fewest or counts[counts == np.median(counts)].sum() < 0.98 * size:
        return data
    return data._replace(fold=Fold(kept))


def _some_rows(size: int, count: int) -> NDArray[np.int64]:
    """Up to so many, at random but always the same."""
    return np.unique(mix(np.arange(count)) % size).astype(np.int64)
