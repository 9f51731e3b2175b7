"""Measuring a model in one pass, with memory that does not grow with the rows."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any

import numpy as np

from leveret._backends.base import Backend, Run, Scored
from leveret._backends.decisions import against_threshold
from leveret._data.arrays import ClassArray, Flags, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.cost_matrices import Costs
from leveret._data.labels.scanned import BadRows, label_numbers, label_rows, numbering
from leveret._errors import DataError
from leveret._evaluation.probabilities import CoverageTally, ProbabilityTally
from leveret._evaluation.result import Evaluation
from leveret._spec.warnings import warn, warn_of_skipped
from leveret._types import ClassName, Scanned

LEAST_PROBABILITY = 1e-15  # so that the log loss stays finite


class Tally(ABC):
    """Sums weighted figures batch by batch, and turns them into an `Evaluation`."""

    def __init__(self) -> None:
        self.rows, self.weight = 0, 0.0
        self.sums: dict[str, float] = {}

    def measure(self, backend: Backend, data: Dataset, run: Run) -> Evaluation:
        bad = self.read(backend, data, run)
        if bad.count:
            warn_of_skipped(bad.count, bad.errors[0])
        if not self.weight:
            raise DataError(self.lacking())
        means = {name: total / self.weight for name, total in self.sums.items()}
        return Evaluation(self.rows, bad.count, **self.figures(means))

    @abstractmethod
    def read(self, backend: Backend, data: Dataset, run: Run) -> BadRows:
        """Has the model answer the rows, and counts each batch."""

    def lacking(self) -> str:
        """The message for data in which nothing could be counted."""
        return "there is no labelled row with a weight above zero to evaluate"

    def figures(self, means: dict[str, Any]) -> dict[str, Any]:
        """The arguments for `Evaluation`, given the mean of everything that was counted."""
        return means

    def count(self, weights: Floats, **figures: Floats | Flags) -> None:
        weights = weights.astype(np.float64)
        self.rows += len(weights)
        self.weight += float(weights.sum())
        for name, values in figures.items():
            self.sums[name] = self.sums.get(name, 0.0) + float((weights * values).sum())


class ScoreTally(Tally):
    """For models that score every class or candidate, or predict a number."""

    def read(self, backend: Backend, data: Dataset, run: Run) -> BadRows:
        return backend.scored(
            data, run, lambda each: self.add(each) if len(each.batch.classes) else None
        )

    @abstractmethod
    def add(self, scored: Scored) -> None: ...


def add_pairs(
    counts: Counter[tuple[int, int]], truth: Integers, answers: Integers, weights: Floats
) -> None:
    """Add the rows' weights to a confusion matrix that lists only the pairs that occur."""
    pairs, inverse = np.unique(truth << 32 | answers, return_inverse=True)
    for pair, weight in zip(pairs.tolist(), np.bincount(inverse, weights).tolist(), strict=True):
        counts[pair >> 32, pair & 0xFFFFFFFF] += weight


class ClassTally(ScoreTally):
    """Ties between classes go by name, as in `predict`, so the order of rows has no say."""

    def __init__(
        self,
        classes: ClassArray,
        costs: Costs | None,
        *,
        detailed: bool = False,
        threshold: float | None = None,
    ) -> None:
        super().__init__()
        self.threshold = threshold
        self.details = ProbabilityTally(len(classes)) if detailed else None
        self.margins = CoverageTally()  # for a model without probabilities
        self.known, self.costs = len(classes), costs
        self.numbers = numbering(classes.tolist())
        self.actions = self._numbered(costs.actions if costs else [])
        labels = self._numbered(costs.labels if costs else []).tolist()
        self.cost_rows = {number: row for row, number in enumerate(labels)}
        self.listed = len(self.numbers)
        self.unknown: int | None = None  # the first class in the data that the model lacks
        self.pairs: Counter[tuple[int, int]] = Counter()

    def _numbered(self, names: list[ClassName]) -> Integers:
        numbers = self.numbers
        return np.array([numbers.setdefault((type(n), n), len(numbers)) for n in names], np.int64)

    def add(self, scored: Scored) -> None:
        batch, decision_scores, probabilities = scored
        rows, truth = label_rows(batch), label_numbers(batch, self.numbers)
        if decision_scores.shape[1] != self.known:
            raise RuntimeError("the model gained a class while it was being evaluated")
        unknown = truth[truth >= (self.listed if probabilities is None else self.known)]
        if self.unknown is None and len(unknown):
            self.unknown = int(unknown[0])
        if probabilities is None and not np.isnan(batch.targets).all():
            self._add_costs(batch, rows, truth, decision_scores)
            return
        figures: dict[str, Floats | Flags]
        if self.costs:
            if probabilities is not None:
                decision_scores = -(probabilities @ self.costs.values[: self.known])
            answers, figures = self._by_matrix(
                self.costs.values, truth, decision_scores[rows].argmax(axis=1)
            )
        elif probabilities is None:
            return  # lines that only list their allowed classes
        else:
            if self.threshold is not None:
                decision_scores = against_threshold(probabilities, self.threshold)
            answers = decision_scores[rows].argmax(axis=1)
            figures = {"accuracy": answers == truth, "mean_cost": answers != truth}
        if probabilities is not None:
            seen = truth < self.known
            given = np.where(seen, probabilities[rows, np.where(seen, truth, 0)], 0)
            figures["log_loss"] = -np.log(np.maximum(given, LEAST_PROBABILITY))
            if self.details:
                self.details.add(probabilities[rows], truth, batch.weights[rows])
        else:
            self._add_margins(decision_scores[rows], figures["accuracy"], batch.weights[rows])
        self.count(batch.weights[rows], **figures)
        add_pairs(self.pairs, truth, answers, batch.weights[rows])

    def _add_margins(self, scores: Floats, right: Floats | Flags, weights: Floats) -> None:
        """A class that a row rules out has the score -inf. With no class left, the margin is 0."""
        padded = np.pad(scores.astype(np.float64), ((0, 0), (1, 0)), constant_values=-np.inf)
        second, best = np.partition(padded, -2, axis=1)[:, -2:].T
        margins = np.subtract(best, second, out=np.zeros(len(best)), where=best > second)
        self.margins.add(margins, margins, right, weights.astype(np.float64))

    def _by_matrix(
        self, matrix: Floats, truth: Integers, columns: Integers
    ) -> tuple[Integers, dict[str, Floats | Flags]]:
        labels, inverse = np.unique(truth, return_inverse=True)
        if lacking := [label for label in labels.tolist() if label not in self.cost_rows]:
            name = list(self.numbers)[lacking[0]][1]
            raise DataError(f"found class {name!r}, which cost_matrix has no row for")
        costs = matrix[[self.cost_rows[label] for label in labels.tolist()]]
        answers, paid = self.actions[columns], costs[inverse, columns]
        cheapest = paid == costs.min(axis=1)[inverse]
        right = np.where(np.isin(truth, self.actions), answers == truth, cheapest)
        return answers, {"accuracy": right, "mean_cost": paid}

    def _add_costs(
        self, batch: Scanned, rows: Integers, classes: Integers, decision_scores: Floats
    ) -> None:
        costs = np.full((len(decision_scores), len(self.numbers)), np.inf)
        costs[rows, classes] = np.nan_to_num(batch.targets, nan=np.inf)
        rows = np.flatnonzero(np.isfinite(costs).any(axis=1))
        costs, weights = costs[rows], batch.weights[rows]
        chosen = np.isfinite(costs)
        # If the model knows none of a row's classes, each counts as an equal share of the answer.
        answered = np.flatnonzero(chosen[:, : self.known].any(axis=1))
        ranked = np.where(chosen[:, : self.known], np.nan_to_num(decision_scores[rows]), -np.inf)
        chosen[answered] = False
        chosen[answered, ranked[answered].argmax(axis=1)] = True
        at, answers = np.nonzero(chosen)
        shares, paid = 1 / np.bincount(at)[at], costs[at, answers]
        right = paid == costs.min(axis=1)[at]
        accuracy, mean_cost = (np.bincount(at, shares * each) * 1.0 for each in (right, paid))
        self.count(weights, accuracy=accuracy, mean_cost=mean_cost)
        self._add_margins(ranked, accuracy, weights)
        truth = np.where(right, answers, costs.argmin(axis=1)[at])
        add_pairs(self.pairs, truth, answers, shares * weights[at])

    def figures(self, means: dict[str, Any]) -> dict[str, Any]:
        names = tuple(name for _, name in self.numbers)
        if self.unknown is not None:
            warn(
                f"the data has classes that the model never saw, such as {names[self.unknown]!r}; "
                f"the model's classes start with {list(names[: min(self.known, 3)])}"
            )
        if "log_loss" not in means:
            means["_probabilities"] = {"coverage": self.margins.table()}
        elif self.details:
            means |= self.details.measures()
        return means | {"_names": names, "_pairs": dict(self.pairs)}


class NumberTally(ScoreTally):
    centre: float | None = None

    def add(self, scored: Scored) -> None:
        batch, predictions, _ = scored
        rows, targets = label_rows(batch), batch.targets.astype(np.float64)
        # The variance is summed around the first target, so that a large mean costs no precision.
        self.centre = float(targets[0]) if self.centre is None else self.centre
        errors, offsets = predictions[rows] - targets, targets - self.centre
        self.count(
            batch.weights[rows],
            mean_squared_error=errors**2,
            mean_absolute_error=np.abs(errors),
            offset=offsets,
            square=offsets**2,
        )

    def figures(self, means: dict[str, Any]) -> dict[str, Any]:
        variance = means.pop("square") - means.pop("offset") ** 2
        error = means["mean_squared_error"]
        return means | {"r2": 1 - error / variance if variance > 0 else float(error == 0)}
