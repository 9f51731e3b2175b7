"""The loss by which passes are compared."""

from collections.abc import Sequence

import numpy as np

from leveret._backends.base import Backend, Run, Scored
from leveret._core import shape
from leveret._data.dataset import Dataset
from leveret._data.scanned import label_numbers, label_rows, numbering
from leveret._spec.planning import class_factors

_LEAST_PROBABILITY = 1e-15
_GAIN_OF_A_FACTOR = 0.005
# A grid, so that the last digits of a logarithm have no say in the model.
INVERSE_TEMPERATURES = (
    0.1,
    0.2,
    0.3,
    0.4,
    0.5,
    0.6,
    0.7,
    0.8,
    0.9,
    1.0,
    1.1,
    1.25,
    1.4,
    1.6,
    1.8,
    2.0,
)


class HeldOutLoss:
    """The log loss for classes, and otherwise that of `progressive_loss_`.

    It is kept for each of some factors on the scores, which only the log loss can tell apart.
    """

    def __init__(self, factors: Sequence[float] = (1.0,)) -> None:
        self._factors, self._sums, self._weight = factors, np.zeros(len(factors)), 0.0

    def add(self, backend: Backend, data: Dataset, run: Run) -> None:
        if shape(backend.options["reduction"]).label != "class":
            total, weight = backend.loss(data, run)
            self._sums, self._weight = self._sums + total, self._weight + weight
            return
        names, given = backend.classes().tolist(), class_factors(backend.options)
        numbers, factors = numbering(names), np.array([given.get(name, 1.0) for name in names])

        def add(scored: Scored) -> None:
            assert scored.probabilities is not None
            rows, truth = label_rows(scored.batch), label_numbers(scored.batch, numbers)
            # No number of passes helps with a class that the model lacks.
            rows, truth = rows[truth < len(names)], truth[truth < len(names)]
            weights = scored.batch.weights[rows] * factors[truth]
            logs = np.log(np.maximum(scored.probabilities[rows], _LEAST_PROBABILITY), dtype="f4")
            own, logs = logs[np.arange(len(rows)), truth], np.ascontiguousarray(logs.T)
            for at, factor in enumerate(self._factors):
                losses = np.log(np.exp(factor * logs).sum(axis=0)) - factor * own
                self._sums[at] += (weights * losses).sum()
            self._weight += float(weights.sum())

        backend.scored(data, run, add)

    def best(self) -> tuple[float, float]:
        """The lowest loss, NaN without any labelled row, and the factor that gives it."""
        if not self._weight:
            return float("nan"), 1.0
        losses = [float(f"{total / self._weight:.5g}") for total in self._sums]
        lowest, plain = min(losses), losses[self._factors.index(1.0)]
        if lowest >= (1 - _GAIN_OF_A_FACTOR) * plain:
            return plain, 1.0
        return lowest, self._factors[losses.index(lowest)]
