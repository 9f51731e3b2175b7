"""Measuring a model in one pass, with memory that does not grow with the rows."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any

import numpy as np

from leveret._backends.base import Backend, Run, Scored
from leveret._backends.decisions import group_ranks
from leveret._data.arrays import ClassArray, Flags, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.scanned import label_numbers, label_rows, numbering
from leveret._errors import DataError
from leveret._evaluation.result import Evaluation
from leveret._spec.warnings import warn, warn_of_skipped
from leveret._types import Scanned

_LEAST_PROBABILITY = 1e-15


class Tally(ABC):
    def __init__(self) -> None:
        self.rows, self.weight = 0, 0.0
        self.sums: dict[str, float] = {}

    def measure(self, backend: Backend, data: Dataset, run: Run) -> Evaluation:
        bad = backend.scored(data, run, self.add)
        if bad.count:
            warn_of_skipped(bad.count, bad.errors[0])
        return self.result(bad.count)

    @abstractmethod
    def add(self, scored: Scored) -> None: ...

    def count(self, weights: Floats, **figures: Floats | Flags) -> None:
        weights = weights.astype(np.float64)
        self.rows += len(weights)
        self.weight += float(weights.sum())
        for name, values in figures.items():
            self.sums[name] = self.sums.get(name, 0.0) + float((weights * values).sum())

    def means(self) -> dict[str, Any]:
        if not self.weight:
            raise DataError("there is no labelled row with a weight above zero to evaluate")
        return {name: total / self.weight for name, total in self.sums.items()}

    def result(self, skipped: int) -> Evaluation:
        return Evaluation(self.rows, skipped, **self.means())


class ClassTally(Tally):
    def __init__(self, classes: ClassArray, cost_matrix: Floats | None) -> None:
        super().__init__()
        self.known, self.cost_matrix = len(classes), cost_matrix
        self.numbers = numbering(classes.tolist())
        self.pairs: Counter[tuple[int, int]] = Counter()

    def add(self, scored: Scored) -> None:
        batch, merits, probabilities = scored
        rows, truth = label_rows(batch), label_numbers(batch, self.numbers)
        if merits.shape[1] != self.known:
            raise RuntimeError("the model gained a class while it was being evaluated")
        if probabilities is not None and self.cost_matrix is not None:
            merits = -(probabilities @ self.cost_matrix)
        if probabilities is None and not np.isnan(batch.targets).all():
            rows, truth, answers, figures = self._from_costs(batch, rows, truth, merits)
        elif probabilities is None and self.cost_matrix is None:
            return  # lines that only list their allowed classes
        else:
            answers, seen = merits[rows].argmax(axis=1), truth < self.known
            figures = {"accuracy": answers == truth, "mean_cost": answers != truth}
            if self.cost_matrix is not None:
                if not seen.all():
                    name = list(self.numbers)[truth[~seen][0]][1]
                    raise DataError(f"found class {name!r}, which cost_matrix has no row for")
                figures["mean_cost"] = self.cost_matrix[truth, answers]
            if probabilities is not None:
                given = np.where(seen, probabilities[rows, np.where(seen, truth, 0)], 0)
                figures["log_loss"] = -np.log(np.maximum(given, _LEAST_PROBABILITY))
        weights = batch.weights[rows]
        self.count(weights, **figures)
        pairs, inverse = np.unique(truth << 32 | answers, return_inverse=True)
        for pair, weight in zip(
            pairs.tolist(), np.bincount(inverse, weights).tolist(), strict=True
        ):
            self.pairs[pair >> 32, pair & 0xFFFFFFFF] += weight

    def _from_costs(
        self, batch: Scanned, rows: Integers, classes: Integers, merits: Floats
    ) -> tuple[Integers, Integers, Integers, dict[str, Floats | Flags]]:
        costs = np.full((len(merits), len(self.numbers)), np.inf)
        costs[rows, classes] = np.nan_to_num(batch.targets, nan=np.inf)
        rows = np.flatnonzero(np.isfinite(costs).any(axis=1))
        costs, ranked = costs[rows], np.full((len(rows), len(self.numbers)), np.finfo(float).min)
        ranked[:, : self.known] = np.nan_to_num(merits[rows])
        answers = np.where(np.isfinite(costs), ranked, -np.inf).argmax(axis=1)
        paid = costs[np.arange(len(rows)), answers]
        right = paid == costs.min(axis=1)
        return (
            rows,
            np.where(right, answers, costs.argmin(axis=1)),
            answers,
            {"accuracy": right, "mean_cost": paid},
        )

    def result(self, skipped: int) -> Evaluation:
        names = tuple(name for _, name in self.numbers)
        if strangers := names[self.known :]:
            warn(
                f"the data has classes that the model never saw, such as {strangers[0]!r}; "
                f"the model's classes start with {list(names[: min(self.known, 3)])}"
            )
        return Evaluation(self.rows, skipped, **self.means(), _names=names, _pairs=dict(self.pairs))


class NumberTally(Tally):
    def __init__(self) -> None:
        super().__init__()
        self.centre: float | None = None

    def add(self, scored: Scored) -> None:
        batch, predictions, _ = scored
        rows, targets = label_rows(batch), batch.targets.astype(np.float64)
        # Around any one target, the variance keeps its digits however large the mean.
        self.centre = float(targets[0]) if self.centre is None else self.centre
        errors, offsets = predictions[rows] - targets, targets - self.centre
        self.count(
            batch.weights[rows],
            mean_squared_error=errors**2,
            mean_absolute_error=np.abs(errors),
            offset=offsets,
            square=offsets**2,
        )

    def result(self, skipped: int) -> Evaluation:
        means = self.means()
        variance, error = (
            means.pop("square") - means.pop("offset") ** 2,
            means["mean_squared_error"],
        )
        return Evaluation(
            self.rows,
            skipped,
            r2=1 - error / variance if variance > 0 else float(error == 0),
            **means,
        )


class GroupTally(Tally):
    def add(self, scored: Scored) -> None:
        batch, scores, _ = scored
        sizes, costs = np.diff(batch.label_starts), batch.targets
        paid = costs[group_ranks(scores, sizes) == 1]
        least = np.minimum.reduceat(costs, batch.label_starts[:-1][sizes > 0])
        priced = ~np.isnan(least)
        self.count(
            batch.weights[sizes > 0][priced],
            accuracy=(paid == least)[priced],
            mean_cost=paid[priced],
        )
