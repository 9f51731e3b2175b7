"""Measuring predicted sets of labels."""

from collections import Counter

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._data.arrays import Flags, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import label_numbers, label_rows, numbering
from leveret._errors import DataError
from leveret._evaluation.result import Evaluation
from leveret._spec.metadata import DEFAULT_THRESHOLD
from leveret._spec.warnings import warn, warn_of_skipped
from leveret._types import Ranked, Scanned

AT = (1, 3, 5)
_THRESHOLDS = np.arange(5, 96) / 100


class _Judge:
    """Compares rows' ranked labels with their true ones."""

    def __init__(self, backend: Backend, data: Dataset) -> None:
        self.numbers = numbering(backend.classes().tolist())
        self.known, self._all_labelled = len(self.numbers), bool(data.labels.values)

    def judge(self, batch: Scanned, ranked: Ranked) -> tuple[Floats, Integers, Integers, Flags]:
        """The weight of each row, each true pair as row << 32 | label, each answer's row, and
        whether it is right. Bad and unlabelled rows weigh nothing."""
        weights = batch.weights.astype(np.float64)
        weights[list(batch.errors)] = 0
        if not self._all_labelled:
            weights *= np.diff(batch.label_starts) > 0
        true = np.unique(label_rows(batch) << 32 | label_numbers(batch, self.numbers))
        rows = np.repeat(np.arange(len(weights)), ranked.sizes)
        return weights, true, rows, np.isin(rows << 32 | ranked.numbers, true)


def measure_sets(backend: Backend, data: Dataset, run: Run, threshold: float | None) -> Evaluation:
    """Without a threshold, each row is given its best label."""
    judge, sums, count = _Judge(backend, data), Counter[str](), 0
    # By label: the weight of the rows that have it, that are given it, and both.
    totals = np.zeros((3, judge.known))

    def add(batch: Scanned, ranked: Ranked) -> None:
        nonlocal totals, count
        weights, true, rows, right = judge.judge(batch, ranked)
        places = np.arange(len(rows)) - (ranked.sizes.cumsum() - ranked.sizes)[rows]
        given = places == 0 if threshold is None else ranked.probabilities >= threshold
        if len(judge.numbers) > totals.shape[1]:
            totals = np.pad(totals, ((0, 0), (0, 2 * len(judge.numbers) - totals.shape[1])))
        np.add.at(totals[0], true & 0xFFFFFFFF, weights[true >> 32])
        for total, chosen in ((totals[1], given), (totals[2], given & right)):
            np.add.at(total, ranked.numbers[chosen], weights[rows[chosen]])

        def per_row(owners: Integers) -> Integers:
            return np.bincount(owners, minlength=len(weights))

        sizes, hits = per_row(true >> 32), per_row(rows[given & right])
        figures = {
            "all": 1,
            "some": sizes > 0,
            "exact": (hits == sizes) & (hits == per_row(rows[given])),
        }
        for k in AT:
            found = per_row(rows[right & (places < k)])
            figures |= {f"precision {k}": found / k, f"recall {k}": found / np.maximum(sizes, 1)}
        sums.update({name: (weights * each).sum() for name, each in figures.items()})
        count += len(weights) - len(batch.errors) if data.labels.values else int((sizes > 0).sum())

    bad = backend.ranked(data, run, {"count": AT[-1], "threshold": threshold}, add)
    if bad.count:
        warn_of_skipped(bad.count, bad.errors[0])
    if not sums["all"]:
        raise DataError("there is no labelled row with a weight above zero to evaluate")
    if totals[0].any() and not totals[0, : judge.known].any():
        warn(f"the model has none of these labels, but {backend.classes()[:3].tolist()} and so on")
    both, right = totals[0] + totals[1], totals[2]
    return Evaluation(
        count,
        bad.count,
        accuracy=float(sums["exact"] / sums["all"]),
        micro_f1=float(2 * right.sum() / both.sum()) if both.any() else 1.0,
        macro_f1=float(np.mean(2 * right[both > 0] / both[both > 0])) if both.any() else 1.0,
        _at_k={
            "precision": {k: float(sums[f"precision {k}"] / sums["all"]) for k in AT},
            "recall": {k: float(sums[f"recall {k}"] / (sums["some"] or np.nan)) for k in AT},
        },
    )


def best_threshold(backend: Backend, data: Dataset, run: Run) -> float:
    """The one with the highest micro F1 on these rows, after smoothing over its neighbours."""
    judge, sums, labels = _Judge(backend, data), np.zeros((2, len(_THRESHOLDS) + 1)), 0.0

    def add(batch: Scanned, ranked: Ranked) -> None:
        nonlocal labels
        weights, true, rows, right = judge.judge(batch, ranked)
        steps = _THRESHOLDS.searchsorted(ranked.probabilities, "right")
        np.add.at(sums[0], steps, weights[rows])
        np.add.at(sums[1], steps, weights[rows] * right)
        labels += weights[true >> 32].sum()

    backend.ranked(data, run, {"count": 0, "threshold": _THRESHOLDS[0]}, add)
    given, right = sums[:, :0:-1].cumsum(axis=1)[:, ::-1]
    if not right.any():
        return DEFAULT_THRESHOLD
    f1 = np.convolve(np.pad(right / (given + labels), 3, "edge"), np.ones(7), "valid").round(9)
    equal = np.flatnonzero(f1 == f1.max())
    return float(_THRESHOLDS[equal[len(equal) // 2]])
