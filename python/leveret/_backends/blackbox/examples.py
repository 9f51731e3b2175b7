"""Collecting the batches that the core scans into arrays of rows, weights and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leveret._backends.blackbox.matrices import stack, take
from leveret._core import shape
from leveret._data.arrays import FeatureMatrix, Floats, Integers
from leveret._data.labels.scanned import label_numbers, label_rows, numbering
from leveret._types import ClassName, Options, Scanned


class Examples(NamedTuple):
    raw: FeatureMatrix  # see FeatureReader
    weights: Floats
    # A number or a class number per row, or a cost (NaN for none) per row and class number.
    # In a set, each label costs 1.
    labels: NDArray[Any]

    def part(self, rows: slice) -> "Examples":
        return Examples(self.raw[rows], self.weights[rows], self.labels[rows])


@dataclass
class History:
    """What the learners have been trained on so far."""

    at_once: bool  # the first data goes to their `fit`, not to `partial_fit`
    names: list[ClassName]  # sorted
    learned: int = 0
    skipped: int = 0
    taught: int = 0  # unlike `learned`, this counts every pass
    cost_spread: float = 0.0
    seen: set[ClassName] = field(default_factory=set)  # with a weight above zero
    negative: ClassName | None = None  # the class with target 0, if one learner has two
    notes: dict[str, Any] = field(default_factory=dict)


def joined(parts: Sequence[Examples]) -> Examples:
    labels = [part.labels for part in parts]
    if labels[0].ndim == 2:
        labels = [_widened(costs, labels[-1].shape[1]) for costs in labels]
    weights = np.concatenate([part.weights for part in parts])
    return Examples(stack([part.raw for part in parts]), weights, np.concatenate(labels))


def _widened(costs: Floats, width: int) -> Floats:
    return np.pad(costs, ((0, 0), (0, width - costs.shape[1])), constant_values=np.nan)


def classes_in(labels: NDArray[Any]) -> Integers:
    """The numbers of the classes that occur in these labels, or have a cost."""
    return np.flatnonzero(~np.isnan(labels).all(axis=0)) if labels.ndim == 2 else np.unique(labels)


class LabelReader:
    """Numbers the classes in order of appearance, after the `known` ones."""

    def __init__(self, options: Options, known: list[ClassName], *, all_labelled: bool) -> None:
        self._label, self._numbers = shape(options["reduction"]).label, numbering(known)
        self._takes_empty = all_labelled and self._label == "set"
        self._cost_matrix = np.array(options["cost_matrix"] or ())
        self._cost_rows = numbering(options["cost_labels"] or known)

    def read(self, batch: Scanned, raw: FeatureMatrix, *, skip: bool) -> Examples:
        """The labelled examples of a batch. Without `skip` they end before the first bad one."""
        count, rows, bad = len(batch.places), label_rows(batch), list(batch.errors)
        labelled = (np.diff(batch.label_starts) > 0) | self._takes_empty
        labelled[bad if skip else slice(min(bad, default=count), None)] = False
        labels: NDArray[Any] = np.zeros(count, np.float64 if self._label == "number" else np.int64)
        if self._label == "costs":
            labels = self._costs(batch, rows)
            labelled &= ~np.isnan(labels).all(axis=1)
        elif self._label == "set":
            labels = self._costs(batch._replace(targets=np.ones_like(batch.targets)), rows)
        elif self._label == "number":
            labels[rows] = batch.targets
        else:
            labels[rows] = label_numbers(batch, self._numbers)
        kept = np.flatnonzero(labelled)
        return Examples(take(raw, kept), batch.weights[kept].astype(np.float64), labels[kept])

    def by_name(
        self, labels: NDArray[Any], known: list[ClassName]
    ) -> tuple[list[ClassName], NDArray[Any]]:
        """The sorted classes once these labels are learned, and the labels in that order."""
        if self._label == "number":
            return [], labels
        met = [name for _, name in self._numbers]
        names = sorted({*known, *(met[number] for number in classes_in(labels))})
        order = [self._numbers[type(name), name] for name in names]
        if labels.ndim == 2:
            return names, _widened(labels, len(met))[:, order]
        positions = np.zeros(len(met), np.int64)
        positions[order] = np.arange(len(order))
        return names, positions[labels]

    def _costs(self, batch: Scanned, rows: Integers) -> Floats:
        size = len(self._cost_matrix)
        numbers = label_numbers(batch, self._cost_rows if size else self._numbers)
        costs = np.full((len(batch.places), len(self._numbers)), np.nan)
        if size:
            # A row with an unknown class is dropped as bad, so any costs will do for it.
            costs[rows] = self._cost_matrix[numbers.clip(max=size - 1)]
        else:
            costs[rows, numbers] = batch.targets
        return costs
