"""Comparing candidates on held-out rows. The budget is in rows, so that a run repeats."""

import copy
import warnings
from typing import Any, NamedTuple

import numpy as np

from leveret._backends.decisions import mix
from leveret._data.arrays import Integers
from leveret._data.columns.sample import spread
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import PerRow
from leveret._data.sources.tables import Data
from leveret._estimators.loading import Loaded
from leveret._estimators.multilabel import LabelTree, MultiLabel
from leveret._estimators.regressor import Regressor
from leveret._estimators.time_order import latest_rows
from leveret._types import Fold

# Fewer rows cannot tell candidates apart, and the first is taken.
FEWEST_ROWS = 200
# The rows that a trial may use. Drift takes longer to show than anything else.
_MOST_ROWS, _MOST_ROWS_IN_TIME = 12_000, 50_000
# A quarter is held out, and further quarters in turn until so many rows have been.
_FOLDS, _ROWS_HELD_OUT = 4, 2000
# A candidate must lower the loss of an earlier one by 1%, and by 0.5 / √(rows held out).
_LEAST_GAIN, _CHANCE_GAIN = 0.01, 0.5


class Trials(NamedTuple):
    y: PerRow
    weights: PerRow
    splits: list[tuple[Any, Any]]  # the rows to learn, and those to measure on
    by_answers: bool  # classifiers are judged by their errors, and not by their probabilities

    @classmethod
    def of(cls, data: Dataset, y: PerRow, weights: PerRow, *, by_answers: bool) -> "Trials":
        rows = spread(data.size() or 0, _MOST_ROWS_IN_TIME if data.time else _MOST_ROWS)
        if data.time:
            held = [latest_rows(data._replace(fold=Fold(rows)), 1 / _FOLDS)]
        else:
            folds, count = (
                mix(rows.view(np.uint64)) % _FOLDS,
                -(-_ROWS_HELD_OUT * _FOLDS // len(rows)),
            )
            held = [rows[folds == nth] for nth in range(min(count, _FOLDS))]
        splits = [
            (_only(data.source, np.setdiff1d(rows, own)), _only(data.source, own)) for own in held
        ]
        return cls(y, weights, splits, by_answers)

    def loss(self, model: Loaded) -> tuple[str, float]:
        """The name of a measure, and its mean over the splits. It leaves `model` trained."""
        model.set_params(verbose=False)
        # What is wrong with the data is said once, by the training that follows.
        with warnings.catch_warnings(action="ignore"):
            found = [
                self._measure(model.fit(rows, self.y, self.weights), held)
                for rows, held in self.splits
            ]
        return found[0][0], float(np.mean([loss for _, loss in found]))

    def _measure(self, model: Loaded, held: Any) -> tuple[str, float]:
        result = model.evaluate(held, self.y, self.weights)
        if isinstance(model, LabelTree | MultiLabel):
            return "misses at 1", 1 - result.precision_at_k[1]
        if isinstance(model, Regressor):
            return "squared error", result.mean_squared_error
        if np.isnan(result.log_loss):
            return "cost", result.mean_cost
        return (
            ("error rate", 1 - result.accuracy)
            if self.by_answers
            else ("log loss", result.log_loss)
        )

    def best_of(self, losses: list[float]) -> int:
        rows = sum(len(held.fold.rows) for _, held in self.splits)
        best, gain = 0, max(_LEAST_GAIN, _CHANCE_GAIN / rows**0.5)
        for nth, loss in enumerate(losses):
            if loss < losses[best] - gain * abs(losses[best]):
                best = nth
        return best


def _only(source: Data, rows: Integers) -> Data:
    some = copy.copy(source)
    some.fold = Fold(rows)
    return some
