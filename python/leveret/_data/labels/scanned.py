"""Reading the labels of the batches that the core's `scan` hands over."""

from typing import TypeAlias

import numpy as np

from leveret._data.arrays import Integers
from leveret._errors import DataError
from leveret._types import ClassName, Scanned

# Each class's number. The key includes the type, since True == 1 in Python.
Numbering: TypeAlias = dict[tuple[type, ClassName], int]


class BadRows:
    """Raises the error of the first bad row, or with `skip` counts the bad rows."""

    def __init__(self, *, skip: bool) -> None:
        self.skip, self.count, self.errors = skip, 0, list[DataError]()

    def check(self, batch: Scanned) -> None:
        self.count += len(batch.errors)
        self.errors = self.errors or list(batch.errors.values())[:1]
        if self.errors and not self.skip:
            raise self.errors[0]


def label_rows(batch: Scanned) -> Integers:
    """The example that each label belongs to."""
    counts = np.diff(batch.label_starts)
    return np.repeat(np.arange(len(counts)), counts)


def label_numbers(batch: Scanned, numbers: Numbering) -> Integers:
    """The number of each label's class. Classes that `numbers` lacks are added to it."""
    codes, inverse = np.unique(batch.classes, return_inverse=True)
    texts = batch.texts
    names = (codes.astype(bool) if batch.boolean else codes).tolist()
    if texts is not None:
        names = [texts[code] for code in names]
    found = [numbers.setdefault((type(name), name), len(numbers)) for name in names]
    return np.array(found, np.int64)[inverse]


def numbering(names: list[ClassName]) -> Numbering:
    return {(type(name), name): number for number, name in enumerate(names)}
