"""Measuring predicted sets of labels."""

from collections import Counter
from typing import Any

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._core import best_threshold
from leveret._data.arrays import Flags, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import label_numbers, label_rows, numbering
from leveret._errors import DataError
from leveret._evaluation.probabilities import TOP, ProbabilityTally
from leveret._evaluation.result import Evaluation
from leveret._evaluation.tallies import add_pairs
from leveret._spec.warnings import warn, warn_of_skipped
from leveret._types import Ranked, Scanned, Wanted

AT = (1, 3, 5)
# No threshold is chosen below this, so less likely labels need not be looked at.
_LEAST_THRESHOLD = 0.05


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
    """Without a threshold, each row is given its best label, and is measured as a class too."""
    judge, sums, count = _Judge(backend, data), Counter[str](), 0
    # By label: the weight of the rows that have it, that are given it, and both.
    totals = np.zeros((3, judge.known))
    pairs, confidence, is_single = (
        Counter[tuple[int, int]](),
        ProbabilityTally(0),
        threshold is None,
    )

    def add(batch: Scanned, ranked: Ranked) -> None:
        nonlocal totals, count, is_single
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
        if is_single := is_single and sizes.max(initial=0) <= 1:
            labelled, ranks = true >> 32, np.full(len(weights), TOP[-1])
            ranks[rows[right]] = places[right]
            add_pairs(pairs, true & 0xFFFFFFFF, ranked.numbers[given][labelled], weights[labelled])
            confidence.add_ranks(
                ranked.probabilities[given][labelled], ranks[labelled], weights[labelled]
            )

    wanted: Wanted = {"count": TOP[-1] if is_single else AT[-1], "threshold": threshold}
    bad = backend.ranked(data, run, wanted, add)
    if bad.count:
        warn_of_skipped(bad.count, bad.errors[0])
    if not sums["all"]:
        raise DataError("there is no labelled row with a weight above zero to evaluate")
    if totals[0].any() and not totals[0, : judge.known].any():
        warn(f"the model has none of these labels, but {backend.classes()[:3].tolist()} and so on")
    both, right = totals[0] + totals[1], totals[2]
    of_classes: dict[str, Any] = {}
    if is_single and pairs:
        names = tuple(name for _, name in judge.numbers)
        of_classes = {"_names": names, "_pairs": dict(pairs), **confidence.measures()}
    return Evaluation(
        count,
        bad.count,
        **of_classes,
        accuracy=float(sums["exact"] / sums["all"]),
        micro_f1=float(2 * right.sum() / both.sum()) if both.any() else 1.0,
        macro_f1=float(np.mean(2 * right[both > 0] / both[both > 0])) if both.any() else 1.0,
        _at_k={
            "precision": {k: float(sums[f"precision {k}"] / sums["all"]) for k in AT},
            "recall": {k: float(sums[f"recall {k}"] / (sums["some"] or np.nan)) for k in AT},
        },
    )


def chosen_threshold(backend: Backend, data: Dataset, run: Run) -> float | None:
    """The threshold with the best micro F1 on these rows, if they can tell."""
    if not (len(backend.classes()) and backend.status().rows_learned):
        return None
    judge, answers, true_weights = _Judge(backend, data), list[tuple[Any, ...]](), [0.0]

    def add(batch: Scanned, ranked: Ranked) -> None:
        weights, true, rows, right = judge.judge(batch, ranked)
        answers.append((ranked.probabilities, right, weights[rows]))
        true_weights.append(weights[true >> 32].sum())

    quiet = run._replace(verbose=False, skip_bad=True)
    backend.ranked(data, quiet, {"threshold": _LEAST_THRESHOLD}, add)
    if not answers:
        return None
    probabilities, right, weights = map(np.concatenate, zip(*answers, strict=True))
    return best_threshold(probabilities, right, weights, sum(true_weights))
