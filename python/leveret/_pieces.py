"""Reading the labels of the pieces that the core's `scan` hands over."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from leveret._core import DataError
from leveret._labels import ClassName

if TYPE_CHECKING:
    from leveret._core import Piece


class Faults:
    """Raises the first bad row, or counts them all."""

    def __init__(self, skip: bool) -> None:
        self.skip, self.count, self.first = skip, 0, ""

    def check(self, piece: "Piece") -> None:
        if piece["faults"]:
            self.first = self.first or piece["faults"][0][1]
            self.count += len(piece["faults"])
            if not self.skip:
                raise DataError(self.first)


def label_rows(piece: "Piece") -> NDArray[np.int64]:
    """The example that each label belongs to."""
    counts = np.diff(piece["label_starts"])
    return np.repeat(np.arange(len(counts)), counts)


def label_numbers(piece: "Piece", numbers: dict[tuple[type, ClassName], int]) -> NDArray[np.int64]:
    """The number of each label's class. Classes that `numbers` lacks are added to it."""
    codes, inverse = np.unique(piece["classes"], return_inverse=True)
    texts = piece["texts"]
    names: list[Any] = (codes.astype(bool) if piece["boolean"] else codes).tolist()
    if texts is not None:
        names = [texts[code] for code in names]
    # With the type, since Python takes True for 1.
    found = [numbers.setdefault((type(name), name), len(numbers)) for name in names]
    return np.array(found, np.int64)[inverse]


def numbering(names: list[ClassName]) -> dict[tuple[type, ClassName], int]:
    return {(type(name), name): number for number, name in enumerate(names)}
