"""The loss by which passes are compared."""

from collections.abc import Mapping, Sequence

import numpy as np

from leveret._backends.base import Backend, Run, Scored
from leveret._backends.factory import native
from leveret._core import shape
from leveret._data.arrays import Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import label_numbers, label_rows, numbering
from leveret._spec.planning import class_factors
from leveret._types import ClassName

_LEAST_PROBABILITY = 1e-15
_GAIN_OF_A_FACTOR = 0.005
# A grid, so that the last digits of a logarithm have no say in the model.
SHRINKING = tuple(tenths / 10 for tenths in range(1, 11))
INVERSE_TEMPERATURES = (*SHRINKING, 1.1, 1.25, 1.4, 1.6, 1.8, 2.0)


def rates_of(backend: Backend, priors: Mapping[ClassName, float]) -> list[float]:
    """In the order of the model's classes."""
    return [priors.get(name, 0.0) for name in backend.classes().tolist()]


class HeldOutLoss:
    """The log loss for classes, and otherwise that of `progressive_loss_`.

    For classes it is kept for each of some factors on how far the scores are from those of the
    `priors`, which are the rates of the classes.
    """

    def __init__(
        self, factors: Sequence[float] = (1.0,), priors: Mapping[ClassName, float] | None = None
    ) -> None:
        self._factors, self._sums, self._weight = factors, np.zeros(len(factors)), 0.0
        self._priors = priors or {}

    def add(self, backend: Backend, data: Dataset, run: Run) -> None:
        if shape(backend.options["reduction"]).label != "class":
            total, weight = native(backend, "eval_set with numbers or costs").loss(data, run)
            self._sums, self._weight = self._sums + total, self._weight + weight
            return
        names, given = backend.classes().tolist(), class_factors(backend.options)
        numbers, factors = numbering(names), np.array([given.get(name, 1.0) for name in names])
        rates = np.array(rates_of(backend, self._priors), np.float32)[:, None]

        def add(scored: Scored) -> None:
            rows, truth = label_rows(scored.batch), label_numbers(scored.batch, numbers)
            # No number of passes helps with a class that the model lacks.
            rows, truth = rows[truth < len(names)], truth[truth < len(names)]
            weights = scored.batch.weights[rows] * factors[truth]
            own, usual = self._scores(scored, rows, rates)
            for at, factor in enumerate(self._factors):
                scores = factor * own + (1 - factor) * usual
                self._sums[at] += (weights * self._losses(scores, truth)).sum()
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

    def _scores(self, scored: Scored, rows: Integers, rates: Floats) -> tuple[Floats, Floats]:
        """Class by class: those of the rows, and those that stand for the rates."""
        assert scored.probabilities is not None
        chances = np.ascontiguousarray(scored.probabilities[rows].T, np.float32)
        return np.log(chances.clip(_LEAST_PROBABILITY)), np.log(rates.clip(1e-7))

    def _losses(self, scores: Floats, truth: Integers) -> Floats:
        return np.asarray(np.log(np.exp(scores).sum(axis=0)) - scores[truth, np.arange(len(truth))])


class BrierScore(HeldOutLoss):
    """For the squared loss, under which a score is about twice the probability, less 1."""

    def _scores(self, scored: Scored, rows: Integers, rates: Floats) -> tuple[Floats, Floats]:
        return np.ascontiguousarray(scored.decision_scores[rows].T + 1) / 2, rates

    def _losses(self, scores: Floats, truth: Integers) -> Floats:
        errors = scores.clip(0, 1)
        errors[truth, np.arange(len(truth))] -= 1
        return np.asarray((errors * errors).sum(axis=0))
