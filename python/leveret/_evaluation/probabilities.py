"""Measures of predicted probabilities, from histograms whose size does not depend on the rows."""

import math
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from leveret._data.arrays import Floats, Integers

TOP = (1, 2, 3, 5, 10)
_RELIABILITY_BINS, _COVERAGE_STEPS = 15, 20
# Bins divide the log odds from -18 to 18 evenly, which also resolves probabilities near 0 and 1.
_MAX_LOG_ODDS, _BINS_PER_CLASS, _BINS_IN_ALL = 18.0, 1 << 15, 1 << 19
_MOST_CLASSES_RANKED = 256  # with more, ROC AUC and average precision are NaN


class Details(TypedDict):
    top_k_accuracy: dict[int, float]
    reliability: dict[str, list[float]]
    coverage: dict[str, list[float]]


class Measures(TypedDict, total=False):
    roc_auc: float
    average_precision: float
    calibration_error: float
    _probabilities: Details


def _bins(probabilities: Floats, count: int) -> Integers:
    with np.errstate(divide="ignore"):
        odds = np.log(probabilities / (1 - probabilities.clip(max=1)))
    places = (odds + _MAX_LOG_ODDS) * (count / (2 * _MAX_LOG_ODDS))
    return np.asarray(places.clip(0, count - 1), np.int64)


class ProbabilityTally:
    def __init__(self, classes: int) -> None:
        # ROC curves are one against the rest, and of two classes only for the second.
        ranked = classes if classes <= _MOST_CLASSES_RANKED else 0
        self._ranked = np.arange(1 if classes == 2 else 0, ranked)
        self._width = min(_BINS_PER_CLASS, _BINS_IN_ALL // max(len(self._ranked), 1))
        self._by_chance = np.zeros((len(self._ranked), self._width, 2))
        self._by_confidence = np.zeros((_BINS_PER_CLASS, 2))
        self._lowest = np.ones(_BINS_PER_CLASS)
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
        cells = _bins(probabilities[:, self._ranked], self._width)
        is_true = self._ranked == truth[:, None]
        cells = 2 * (cells + self._width * np.arange(len(self._ranked))) + is_true
        np.add.at(self._by_chance.ravel(), cells.ravel(), np.repeat(weights, len(self._ranked)))

    def add_ranks(self, confidence: Floats, ranks: Integers, weights: Floats) -> None:
        """Count rows by their highest probability, and the place of their true class from 0."""
        np.add.at(self._ranks, ranks, weights)
        fine, right = _bins(confidence, _BINS_PER_CLASS), ranks == 0
        np.add.at(self._by_confidence.ravel(), 2 * fine + right, weights)
        np.minimum.at(self._lowest, fine, confidence)
        coarse = (confidence * _RELIABILITY_BINS).astype(np.int64).clip(max=_RELIABILITY_BINS - 1)
        for sums, values in zip(self._reliability, (1, confidence, right), strict=True):
            np.add.at(sums, coarse, weights * values)

    def measures(self) -> Measures:
        areas = [_areas(own) for own in self._by_chance if own.any(axis=0).all()]
        auc, precision = np.mean(areas, axis=0).tolist() if areas else (math.nan, math.nan)
        weight, confidence, right = self._reliability[:, self._reliability[0] > 0]
        within = self._ranks.cumsum() / self._ranks.sum()
        details: Details = {
            "top_k_accuracy": {k: float(within[k - 1]) for k in TOP},
            "reliability": {
                "confidence": (confidence / weight).tolist(),
                "accuracy": (right / weight).tolist(),
                "weight": weight.tolist(),
            },
            "coverage": self._coverage(),
        }
        return {
            "roc_auc": auc,
            "average_precision": precision,
            "calibration_error": float(np.abs(confidence - right).sum() / weight.sum()),
            "_probabilities": details,
        }

    def _coverage(self) -> dict[str, list[float]]:
        filled = np.flatnonzero(self._by_confidence.any(axis=1))[::-1]
        wrong, right = self._by_confidence[filled].cumsum(axis=0).T
        covered = (wrong + right) / (wrong[-1] + right[-1])
        steps = np.arange(1, _COVERAGE_STEPS + 1) / _COVERAGE_STEPS
        at = np.unique(covered.searchsorted(steps - 1e-12))
        return {
            "coverage": covered[at].tolist(),
            "threshold": self._lowest[filled[at]].tolist(),
            "accuracy": (right / (wrong + right))[at].tolist(),
        }


def _areas(bins: NDArray[np.float64]) -> tuple[float, float]:
    """ROC AUC and average precision, from the negative and positive weight in each bin."""
    negative, positive = bins[np.flatnonzero(bins[:, 0] + bins[:, 1])[::-1]].T
    false, true = negative.cumsum(), positive.cumsum()
    auc = (negative * (true - positive / 2)).sum() / (true[-1] * false[-1])
    return auc, (positive * true / (true + false)).sum() / true[-1]
