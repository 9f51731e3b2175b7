"""Measuring predicted sets of labels."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._core import best_threshold
from leveret._data.arrays import ClassArray, Flags, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import BadRows, Numbering, label_numbers, label_rows, numbering
from leveret._evaluation.probabilities import TOP, ProbabilityTally
from leveret._evaluation.tallies import Tally, add_pairs
from leveret._spec.warnings import warn
from leveret._types import Ranked, Scanned, Wanted

_K = (1, 3, 5)  # of `precision_at_k` and `recall_at_k`
# No threshold is chosen below this, so less likely labels need not be looked at.
_LEAST_THRESHOLD = 0.05


def _compare(
    batch: Scanned, ranked: Ranked, numbers: Numbering, data: Dataset
) -> tuple[Floats, Integers, Integers, Flags]:
    """Each row's weight, each true pair as row << 32 | label, and for each ranked label its row
    and whether it is true. Bad and unlabelled rows get the weight 0."""
    weights = batch.weights.astype(np.float64)
    weights[list(batch.errors)] = 0
    if not data.labels.values:  # in VW text, an empty set cannot be told from a missing one
        weights *= np.diff(batch.label_starts) > 0
    true = np.unique(label_rows(batch) << 32 | label_numbers(batch, numbers))
    rows = np.repeat(np.arange(len(weights)), ranked.sizes)
    return weights, true, rows, np.isin(rows << 32 | ranked.numbers, true)


class SetTally(Tally):
    """Without a threshold, each row is given its best label, and is measured as a class too."""

    def __init__(self, classes: ClassArray, threshold: float | None) -> None:
        super().__init__()
        self.classes, self.threshold, self.numbers = classes, threshold, numbering(classes.tolist())
        # By label: the weight of the rows that have it, that are given it, and both.
        self.totals = np.zeros((3, len(classes)))
        self.is_single = threshold is None  # no row so far has or is given several labels
        self.pairs, self.details = Counter[tuple[int, int]](), ProbabilityTally(0)

    def read(self, backend: Backend, data: Dataset, run: Run) -> BadRows:
        wanted = Wanted(count=TOP[-1] if self.is_single else _K[-1], threshold=self.threshold)
        return backend.ranked(data, run, wanted, partial(self._add, data))

    def _add(self, data: Dataset, batch: Scanned, ranked: Ranked) -> None:
        weights, true, rows, right = _compare(batch, ranked, self.numbers, data)
        true_rows, true_labels = true >> 32, true & 0xFFFFFFFF
        places = np.arange(len(rows)) - (ranked.sizes.cumsum() - ranked.sizes)[rows]
        given = places == 0 if self.threshold is None else ranked.probabilities >= self.threshold
        if len(self.numbers) > (width := self.totals.shape[1]):
            self.totals = np.pad(self.totals, ((0, 0), (0, 2 * len(self.numbers) - width)))
        np.add.at(self.totals[0], true_labels, weights[true_rows])
        for total, chosen in ((self.totals[1], given), (self.totals[2], given & right)):
            np.add.at(total, ranked.numbers[chosen], weights[rows[chosen]])

        per_row = partial(np.bincount, minlength=len(weights))
        sizes, hits = per_row(true_rows), per_row(rows[given & right])
        is_exact = (hits == sizes) & (hits == per_row(rows[given]))
        figures: dict[str, Any] = {"labelled": sizes > 0, "accuracy": is_exact}
        for k in _K:
            found = per_row(rows[right & (places < k)])
            figures |= {f"precision {k}": found / k, f"recall {k}": found / np.maximum(sizes, 1)}
        self.count(weights, **figures)
        self.rows -= len(batch.errors) if data.labels.values else int((sizes == 0).sum())
        self.is_single &= bool(sizes.max(initial=0) <= 1)
        if self.is_single:
            ranks, own = np.full(len(weights), TOP[-1]), weights[true_rows]
            ranks[rows[right]] = places[right]
            add_pairs(self.pairs, true_labels, ranked.numbers[given][true_rows], own)
            self.details.add_ranks(ranked.probabilities[given][true_rows], ranks[true_rows], own)

    def figures(self, means: dict[str, Any]) -> dict[str, Any]:
        true, given, right = self.totals
        if true.any() and not true[: len(self.classes)].any():
            warn(f"the model has none of these labels, but {self.classes[:3].tolist()} and so on")
        both, labelled = true + given, means["labelled"] or np.nan
        found = {
            "accuracy": means["accuracy"],
            "micro_f1": float(2 * right.sum() / both.sum()) if both.any() else 1.0,
            "macro_f1": float(np.mean(2 * right[both > 0] / both[both > 0])) if both.any() else 1.0,
            "_at_k": {
                "precision": {k: means[f"precision {k}"] for k in _K},
                "recall": {k: means[f"recall {k}"] / labelled for k in _K},
            },
        }
        if self.is_single and self.pairs:
            names = tuple(name for _, name in self.numbers)
            found |= {"_names": names, "_pairs": dict(self.pairs), **self.details.measures()}
        return found


def chosen_threshold(backend: Backend, data: Dataset, run: Run) -> float | None:
    """The threshold with the best micro F1 on these rows, or `None` if they cannot tell."""
    if not (len(backend.classes()) and backend.status().rows_learned):
        return None
    numbers = numbering(backend.classes().tolist())
    answers, true_weights = list[tuple[Any, ...]](), [0.0]

    def add(batch: Scanned, ranked: Ranked) -> None:
        weights, true, rows, right = _compare(batch, ranked, numbers, data)
        answers.append((ranked.probabilities, right, weights[rows]))
        true_weights.append(weights[true >> 32].sum())

    quiet = run._replace(verbose=False, skip_bad=True)
    backend.ranked(data, quiet, {"threshold": _LEAST_THRESHOLD}, add)
    if not answers:
        return None
    probabilities, right, weights = map(np.concatenate, zip(*answers, strict=True))
    return best_threshold(probabilities, right, weights, sum(true_weights))
