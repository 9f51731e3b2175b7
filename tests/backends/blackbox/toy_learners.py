"""Learners small enough to reason about."""

from typing import Any, ClassVar

import numpy as np


def dense(X):
    return X.toarray() if hasattr(X, "toarray") else np.asarray(X)


class Centroids:
    """Only `fit` and `predict`, and `fit` returns nothing and refuses a single label."""

    def fit(self, X, y):
        self.centres = [dense(X)[y == label].mean(axis=0) for label in (0, 1)]
        assert set(y) == {0, 1}

    def predict(self, X):
        distances = [((dense(X) - centre) ** 2).sum(axis=1) for centre in self.centres]
        return [int(nearer) for nearer in distances[1] < distances[0]]


class CellMeans:
    """Predicts the weighted mean target of the rows with the same first feature."""

    def fit(self, X, y, sample_weight=None):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        cells = dense(X)[:, 0]
        self.means = {c: np.average(y[cells == c], weights=weights[cells == c]) for c in set(cells)}
        return self

    def predict(self, X):
        return np.array([self.means.get(cell, 0.0) for cell in dense(X)[:, 0]])


# No mean of the tests' weights falls on this, so rounding cannot change a vote.
THRESHOLD = 0.4991237


class CellVotes(CellMeans):
    def predict(self, X):
        return (super().predict(X) > THRESHOLD).astype(int)


class Spy:
    """Records the calls of all its copies, and always says 0."""

    calls: ClassVar[list[dict[str, Any]]] = []
    random_state = None

    def fit(self, X, y, **extras):
        self.calls.append({"X": X, "y": y, "seed": self.random_state, **extras})

    def predict(self, X):
        return np.zeros(X.shape[0])


class WeighingSpy(Spy):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, weights=sample_weight)


class OnlineSpy(Spy):
    def partial_fit(self, X, y):
        super().fit(X, y, partial=True)


class SparseSGD:
    """Penalises only the weights that a row touches, so disjoint columns never interact."""

    def __init__(self, l1=0.0, l2=0.0):
        self.l1, self.l2, self.weights = l1, l2, None

    def fit(self, X, y, sample_weight=None):
        self.weights = None
        return self.partial_fit(X, y, sample_weight)

    def partial_fit(self, X, y, sample_weight=None):
        if self.weights is None:
            self.weights = np.zeros(X.shape[1])
        rates = 0.05 * (np.ones(len(y)) if sample_weight is None else sample_weight)
        for row, target, rate in zip(dense(X), y, rates, strict=True):
            used = np.flatnonzero(row)
            own = self.weights[used]
            own = own + rate * ((2 * target - 1 - own @ row[used]) * row[used] - self.l2 * own)
            self.weights[used] = np.sign(own) * np.maximum(np.abs(own) - rate * self.l1, 0)
        return self

    def decision_function(self, X):
        return dense(X) @ self.weights

    def predict(self, X):
        return self.decision_function(X) > 0


def blobs(rows=120, classes=3, seed=0):
    """Well separated classes 0, 1, ..., in turn."""
    y = np.arange(rows) % classes
    return 3 * np.eye(classes)[y] + np.random.default_rng(seed).normal(0, 0.3, (rows, classes)), y
