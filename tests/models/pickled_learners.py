"""The learners inside the pickled samples, which name this module. Never change what they do.

Their state is plain Python and follows the features seen, so the samples are small.
"""

import math

import numpy as np
from scipy import sparse


def _rows(X):
    """Each row's (column, value) pairs."""
    X = sparse.csr_matrix(X)
    for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        yield list(zip(X.indices[start:end].tolist(), X.data[start:end].tolist(), strict=True))


class _Steps:
    """Normalised least squares, a step per row."""

    def __init__(self):
        self.weights, self.random_state = {}, None

    def _score(self, row):
        return math.fsum(self.weights.get(column, 0.0) * value for column, value in row)

    def _scores(self, X):
        return np.array([self._score(row) for row in _rows(X)])

    def _learn(self, X, targets, weights=None):
        weights = np.ones(len(targets)) if weights is None else weights
        # The rate shows which seed the learner was given.
        rate = 0.5 + (self.random_state or 0) % 8 / 32
        for row, target, weight in zip(_rows(X), targets.tolist(), weights.tolist(), strict=True):
            size = 1 + math.fsum(value * value for _, value in row)
            step = rate * weight / (1 + weight) * (target - self._score(row)) / size
            for column, value in row:
                self.weights[column] = self.weights.get(column, 0.0) + step * value


class Voter(_Steps):
    """Only `fit` and `predict`, without weights."""

    def fit(self, X, y):
        self._learn(X, 2.0 * y - 1)

    def predict(self, X):
        return (self._scores(X) > 0).astype(int)


class OnlineVoter(Voter):
    def partial_fit(self, X, y, classes=None):
        assert classes.tolist() == [0, 1]
        self._learn(X, 2.0 * y - 1)


class Scorer(Voter):
    """A classifier with every optional method."""

    def fit(self, X, y, sample_weight=None):
        self._learn(X, 2.0 * y - 1, sample_weight)

    partial_fit = fit

    def decision_function(self, X):
        return self._scores(X)

    def predict_proba(self, X):
        scores = self._scores(X)
        chance = (1 + scores / (1 + np.abs(scores))) / 2
        return np.stack([1 - chance, chance], axis=1)


class Line(_Steps):
    """A regressor."""

    def fit(self, X, y, sample_weight=None):
        self._learn(X, y, sample_weight)

    partial_fit = fit

    def predict(self, X):
        return self._scores(X)
