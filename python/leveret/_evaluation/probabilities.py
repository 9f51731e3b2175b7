"""Measures of predicted probabilities, from histograms whose size does not depend on the rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret._data.arrays import Flags, Floats, Integers

TOP = (1, 2, 3, 5, 10)  # the values of k in `top_k_accuracy`
_RELIABILITY_BINS, _RATE_BINS, _COVERAGE_STEPS = 15, 10, 20
# Bins divide the log odds from -18 to 18 evenly, which also resolves probabilities near 0 and 1.
_MAX_LOG_ODDS, _BINS_PER_CLASS, _BINS_IN_ALL = 18.0, 1 << 15, 1 << 19
_MOST_CLASSES_RANKED = 256  # with more, ROC AUC and average precision are NaN


def _bins(odds: Floats, count: int) -> Integers:
    with np.errstate(divide="ignore"):
        places = (np.log(odds) + _MAX_LOG_ODDS) * (count / (2 * _MAX_LOG_ODDS))
    return np.asarray(places.clip(0, count - 1), np.int64)


def _odds(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(probabilities / (1 - probabilities.clip(max=1)))


class CoverageTally:
    """The accuracy of the rows whose confidence reaches a threshold, for many thresholds."""

    def __init__(self) -> None:
        self._weights = np.zeros((2, _BINS_PER_CLASS))  # of wrong and of right answers
        self._lowest = np.full(_BINS_PER_CLASS, np.inf)

    def add(self, confidence: Floats, odds: Floats, right: Floats | Flags, weights: Floats) -> None:
        """Rows are binned by `odds`: any number from 0 up that grows with the confidence."""
        bins = _bins(odds, _BINS_PER_CLASS)
        np.add.at(self._weights[0], bins, weights * (1.0 - right))
        np.add.at(self._weights[1], bins, weights * right)
        np.minimum.at(self._lowest, bins, confidence)

    def table(self) -> dict[str, list[float]]:
        filled = np.flatnonzero(self._weights.any(axis=0))[::-1]
        wrong, right = self._weights[:, filled].cumsum(axis=1)
        covered = (wrong + right) / (wrong[-1] + right[-1])
        steps = np.arange(1, _COVERAGE_STEPS + 1) / _COVERAGE_STEPS
        at = np.unique(covered.searchsorted(steps - 1e-12))
        return {
            "coverage": covered[at].tolist(),
            "threshold": self._lowest[filled[at]].tolist(),
            "accuracy": (right / (wrong + right))[at].tolist(),
        }


class ProbabilityTally:
    def __init__(self, classes: int) -> None:
        # Each class gets a ROC curve against the rest. With two classes, only the second does.
        ranked = classes if classes <= _MOST_CLASSES_RANKED else 0
        self._ranked = np.arange(1 if classes == 2 else 0, ranked)
        self._width = min(_BINS_PER_CLASS, _BINS_IN_ALL // max(len(self._ranked), 1))
        self._by_chance = np.zeros((len(self._ranked), self._width, 2))
        # With two classes, each bin's lowest probability and the weighted sum of them all.
        self._lowest, self._sums = np.full(self._width, np.inf), np.zeros(self._width)
        self._coverage = CoverageTally()
        self._reliability = np.zeros((3, _RELIABILITY_BINS))
        self._ranks = np.zeros(TOP[-1] + 1)

    def add(self, probabilities: Floats, truth: Integers, weights: Floats) -> None:
        """`truth` may be past the last column, for a class that the model lacks."""
        weights, classes = weights.astype(np.float64), probabilities.shape[1]
        own = probabilities[np.arange(len(truth)), truth.clip(max=classes - 1)][:, None]
        earlier = np.arange(classes) < truth[:, None]
        ranks = ((probabilities > own) | ((probabilities == own) & earlier)).sum(axis=1)
        ranks = np.where(truth < classes, ranks.clip(max=TOP[-1]), TOP[-1])
        self.add_ranks(probabilities.max(axis=1), ranks, weights)
        cells = _bins(_odds(probabilities[:, self._ranked]), self._width)
        if classes == len(self._ranked) + 1 == 2:
            np.minimum.at(self._lowest, cells[:, 0], probabilities[:, 1])
            np.add.at(self._sums, cells[:, 0], weights * probabilities[:, 1])
        is_true = self._ranked == truth[:, None]
        cells = 2 * (cells + self._width * np.arange(len(self._ranked))) + is_true
        np.add.at(self._by_chance.ravel(), cells.ravel(), np.repeat(weights, len(self._ranked)))

    def add_ranks(self, confidence: Floats, ranks: Integers, weights: Floats) -> None:
        """Count rows by their highest probability, and the place of their true class from 0."""
        np.add.at(self._ranks, ranks, weights)
        right: Any = ranks == 0
        self._coverage.add(confidence, _odds(confidence), right, weights)
        coarse = (confidence * _RELIABILITY_BINS).astype(np.int64).clip(max=_RELIABILITY_BINS - 1)
        for sums, values in zip(self._reliability, (1, confidence, right), strict=True):
            np.add.at(sums, coarse, weights * np.asarray(values))

    def measures(self) -> dict[str, Any]:
        """Arguments for `Evaluation`."""
        areas = [_areas(own) for own in self._by_chance if own.any(axis=0).all()]
        auc, precision = np.mean(areas, axis=0).tolist() if areas else (math.nan, math.nan)
        weight, confidence, right = self._reliability[:, self._reliability[0] > 0]
        within = self._ranks.cumsum() / self._ranks.sum()
        details = {
            "top_k_accuracy": {k: float(within[k - 1]) for k in TOP},
            "reliability": {
                "confidence": (confidence / weight).tolist(),
                "accuracy": (right / weight).tolist(),
                "weight": weight.tolist(),
            },
            "coverage": self._coverage.table(),
        }
        if areas and self._ranked.tolist() == [1]:
            details |= self._of_two_classes()
        return {
            "roc_auc": auc,
            "average_precision": precision,
            "calibration_error": float(np.abs(confidence - right).sum() / weight.sum()),
            "_probabilities": details,
        }

    def _of_two_classes(self) -> dict[str, Any]:
        filled = np.flatnonzero(self._by_chance[0].any(axis=1))[::-1]
        negative, positive = self._by_chance[0, filled].T
        false, true = negative.cumsum(), positive.cumsum()
        by_threshold = {
            "threshold": self._lowest[filled],
            "precision": true / (true + false),
            "recall": true / true[-1],
            "f1": 2 * true / (true + false + true[-1]),
            "false_positive_rate": false / false[-1],
        }
        middles = (false + true - (negative + positive) / 2) / (false[-1] + true[-1])
        bins = np.unique(-(middles * _RATE_BINS).astype(np.int64), return_inverse=True)[1]
        weight = np.bincount(bins, negative + positive)
        rates = {
            "probability": np.bincount(bins, self._sums[filled]) / weight,
            "rate": np.bincount(bins, positive) / weight,
            "weight": weight,
        }
        tables = {"by_threshold": by_threshold, "positive_rates": rates}
        return {name: {k: own.tolist() for k, own in each.items()} for name, each in tables.items()}


def _areas(bins: NDArray[np.float64]) -> tuple[float, float]:
    """ROC AUC and average precision, from the negative and positive weight in each bin."""
    negative, positive = bins[np.flatnonzero(bins[:, 0] + bins[:, 1])[::-1]].T
    false, true = negative.cumsum(), positive.cumsum()
    auc = (negative * (true - positive / 2)).sum() / (true[-1] * false[-1])
    return auc, (positive * true / (true + false)).sum() / true[-1]
