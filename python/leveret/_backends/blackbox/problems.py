"""The reductions proper: from labels to the binary or regression problems of each learner."""

from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret._backends.blackbox.examples import Examples
from leveret._backends.decisions import draws
from leveret._core import shape
from leveret._data.arrays import Floats, Integers
from leveret._types import ClassName, Options, Shape

# Identifies a sub-problem: its class, its pair of classes, or nothing if it is the only one.
Key: TypeAlias = tuple[ClassName, ...]

# Pairs that matter less than this many units of cost are left out, as in the core.
_LEAST_PAIR_WEIGHT = 1e-5


class Problem(NamedTuple):
    rows: NDArray[np.int64]
    targets: Floats | Integers
    weights: Floats


def keys_of(form: Shape, names: list[ClassName]) -> list[Key]:
    return list(combinations(names, 2 if form.coupled else 1)) if form.per_class else [()]


def _pair_values(costs: Floats) -> Floats:
    """The values v of weighted all pairs: the pair (i, j) weighs |v_i - v_j|.

    With costs c sorted in ascending order, v_k = v_(k-1) + (c_k - c_(k-1)) / k. NaN stays NaN.
    """
    order = costs.argsort(axis=1)
    rising = np.take_along_axis(costs, order, axis=1)
    steps = np.diff(rising, axis=1, prepend=rising[:, :1]) / np.arange(costs.shape[1]).clip(1)
    values = np.empty_like(costs)
    np.put_along_axis(values, order, steps.cumsum(axis=1), axis=1)
    return values


class Problems:
    """Some examples, as each sub-problem and each Costing member sees them.

    Args:
        examples: Their labels are numbers, positions in `names`, or a cost for each of `names`.
        first_row: The running number of the first example, on which Costing's draws depend.
        unit: The unit of cost, for pairs.
        negative: The class with target 0, for the binary reduction.
    """

    def __init__(
        self,
        options: Options,
        names: list[ClassName],
        examples: Examples,
        first_row: int,
        unit: float,
        negative: ClassName | None,
    ) -> None:
        _, weights, labels = examples
        self._shape, self._costing = shape(options["reduction"]), options["costing"]
        self.keys = keys_of(self._shape, names)
        self._positions = {name: at for at, name in enumerate(names)}
        self._labels = _pair_values(labels) if self._shape.coupled else labels
        self._weights, self._unit, self._negative = weights, unit, negative
        # The weight of a positive over that of a negative: (K - 1) / (K / 2) under "woaa".
        self._boost = 2 - 2 / max(len(names), 2) if options["reduction"] == "woaa" else 1.0
        if self._costing:
            rows = np.arange(first_row, first_row + len(weights), dtype=np.uint64)
            self._draws = draws(options["seed"], rows, self._costing["members"])

    def problem(self, key: Key, member: int) -> Problem:
        """Rows of weight zero are left out, so that they need no `sample_weight`."""
        targets, weights = self._weighted(key)
        if self._costing:
            ceiling = self._costing["max_weight"] * self._boost
            rows = np.flatnonzero(self._draws[:, member] < weights / ceiling)
            return Problem(rows, targets[rows], np.ones(len(rows)))
        rows = np.flatnonzero(weights > 0)
        return Problem(rows, targets[rows], weights[rows] / self._unit)

    def _weighted(self, key: Key) -> tuple[Floats | Integers, Floats]:
        labels, weights = self._labels, self._weights
        at = [self._positions[name] for name in key]
        match self._shape:
            case Shape(label="number"):
                return labels, weights
            case Shape(label="costs", coupled=False):
                return labels[:, at[0]], weights * ~np.isnan(labels[:, at[0]])
            case Shape(label="costs", coupled=True):
                gain = np.nan_to_num(labels[:, at[1]] - labels[:, at[0]])
                matters = np.abs(gain) > _LEAST_PAIR_WEIGHT * self._unit
                return (gain > 0).astype(np.int64), weights * np.abs(gain) * matters
            case Shape(label="set"):
                return (labels[:, at[0]] == 1).astype(np.int64), weights
            case Shape(label="class") if self._negative is not None:
                return (labels != self._positions[self._negative]).astype(np.int64), weights
            case _:
                positive = labels == at[0]
                return positive.astype(np.int64), np.where(positive, self._boost, 1.0) * weights
