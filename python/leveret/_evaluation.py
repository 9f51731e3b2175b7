"""Measuring a model in one pass, with memory that does not grow with the rows."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from leveret._core import DataError
from leveret._data import open_data
from leveret._labels import ClassName, class_array
from leveret._pieces import Faults, label_numbers, label_rows, numbering
from leveret._review import warn_of_skipped
from leveret._warnings import warn

if TYPE_CHECKING:
    from leveret._core import Piece
    from leveret._estimator import Estimator

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured. Means are weighted, and figures that do not apply are NaN.

    >>> import leveret as lv
    >>> X, y = ["oak", "elm", "oak"], ["a", "b", "b"]
    >>> result = lv.OneAgainstAll().fit(X[:2], y[:2]).evaluate(X, y)
    >>> round(result.accuracy, 2), result.confusion_matrix.tolist()
    (0.67, [[1.0, 0.0], [1.0, 1.0]])
    """

    rows: int
    """The labelled rows, or groups of candidates."""
    rows_skipped: int = 0
    accuracy: float = math.nan
    """The share of answers that were the label, or as cheap as any."""
    log_loss: float = math.nan
    mean_cost: float = math.nan
    """Without costs, a mistake costs 1."""
    mean_squared_error: float = math.nan
    mean_absolute_error: float = math.nan
    r2: float = math.nan
    _names: tuple[ClassName, ...] = ()
    _pairs: dict[tuple[int, int], float] = field(default_factory=dict)

    @property
    def classes(self) -> NDArray[Any]:
        """The model's classes, then any that only the evaluated data has."""
        kinds = {type(name) for name in self._names}
        return class_array(self._names) if len(kinds) < 2 else np.array(self._names, object)

    @property
    def confusion_matrix(self) -> NDArray[np.float64]:
        """The weight of rows by true and predicted class. With costs, the cheapest is true."""
        matrix = np.zeros((len(self._names),) * 2)
        for pair, weight in self._pairs.items():
            matrix[pair] = weight
        return matrix

    @property
    def per_class(self) -> Any:
        """An Arrow table of class, support, precision, recall and f1."""
        import pyarrow as pa

        support, predicted, right = np.zeros((3, len(self._names)))
        for (true, answer), weight in self._pairs.items():
            support[true] += weight
            predicted[answer] += weight
            right[true] += weight * (true == answer)
        mixed = len({type(name) for name in self._names}) > 1
        with np.errstate(invalid="ignore"):
            return pa.table(
                {
                    "class": [str(name) if mixed else name for name in self._names],
                    "support": support,
                    "precision": right / predicted,
                    "recall": right / support,
                    "f1": 2 * right / (support + predicted),
                }
            )

    def __repr__(self) -> str:
        figures = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        shown = [
            f"{name}={round(value, 4)}" for name, value in figures.items() if not math.isnan(value)
        ]
        return f"Evaluation({', '.join(shown)})"


def scan(
    estimator: "Estimator", X: Any, y: Any, sample_weight: Any, count: Callable[[Any], None]
) -> int:
    """Hand each piece of labelled data to `count`. Gives the number of rows skipped."""
    engine, data = estimator._fitted(), open_data(X)
    labels = estimator._labels(data, y, sample_weight, fresh=False)
    faults = Faults(estimator._skips())

    def receive(piece: "Piece") -> None:
        faults.check(piece)
        if len(piece["classes"]):
            count(piece)

    if oracles := estimator._oracles:
        oracles.scan(estimator, data, labels, receive)
    else:
        engine.core.scan(
            estimator._test_input(engine, data, labels), "evaluation", estimator._threads(), receive
        )
    if faults.count:
        warn_of_skipped(faults.count, faults.first)
    return faults.count


class _Tally:
    def __init__(self) -> None:
        self.rows, self.weight = 0, 0.0
        self.sums: dict[str, float] = {}

    def count(self, weights: NDArray[Any], **figures: NDArray[Any]) -> None:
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


class ClassTally(_Tally):
    def __init__(self, classes: NDArray[Any], cost_matrix: NDArray[Any] | None) -> None:
        super().__init__()
        self.known, self.cost_matrix = len(classes), cost_matrix
        self.numbers = numbering(classes.tolist())
        self.pairs: Counter[tuple[int, int]] = Counter()

    def add(self, piece: "Piece", merits: NDArray[Any], probabilities: NDArray[Any] | None) -> None:
        rows, truth = label_rows(piece), label_numbers(piece, self.numbers)
        if merits.shape[1] != self.known:
            raise RuntimeError("the model gained a class while it was being evaluated")
        if probabilities is None and not np.isnan(piece["targets"]).all():
            rows, truth, answers, figures = self._from_costs(piece, rows, truth, merits)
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
        weights = piece["weights"][rows]
        self.count(weights, **figures)
        pairs, inverse = np.unique(truth << 32 | answers, return_inverse=True)
        for pair, weight in zip(
            pairs.tolist(), np.bincount(inverse, weights).tolist(), strict=True
        ):
            self.pairs[pair >> 32, pair & 0xFFFFFFFF] += weight

    def _from_costs(
        self, piece: "Piece", rows: NDArray[Any], classes: NDArray[Any], merits: NDArray[Any]
    ) -> tuple[Any, Any, Any, dict[str, Any]]:
        costs = np.full((len(merits), len(self.numbers)), np.inf)
        costs[rows, classes] = np.nan_to_num(piece["targets"], nan=np.inf)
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


class NumberTally(_Tally):
    def __init__(self) -> None:
        super().__init__()
        self.centre: float | None = None

    def add(self, piece: "Piece", predictions: NDArray[Any]) -> None:
        rows, targets = label_rows(piece), piece["targets"].astype(np.float64)
        # Around any one target, the variance keeps its digits however large the mean.
        self.centre = float(targets[0]) if self.centre is None else self.centre
        errors, offsets = predictions[rows] - targets, targets - self.centre
        self.count(
            piece["weights"][rows],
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


def group_ranks(scores: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Each score's place within its group, from 1 for the highest."""
    sizes = sizes.astype(np.int64)
    ranks = np.empty(len(scores), np.int64)
    order = np.lexsort((-scores, np.repeat(np.arange(len(sizes)), sizes)))
    ranks[order] = np.arange(1, len(scores) + 1) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks


class GroupTally(_Tally):
    def add(self, piece: "Piece") -> None:
        sizes, costs = np.diff(piece["label_starts"]), piece["targets"]
        paid = costs[group_ranks(piece["values"], sizes) == 1]
        least = np.minimum.reduceat(costs, piece["label_starts"][:-1][sizes > 0])
        priced = ~np.isnan(least)
        self.count(
            piece["weights"][sizes > 0][priced],
            accuracy=(paid == least)[priced],
            mean_cost=paid[priced],
        )
