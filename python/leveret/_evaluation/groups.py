"""Measuring the order of candidates. Ties are averaged, since their order may follow the labels."""

from typing import Any

import numpy as np

from leveret._backends.base import Scored
from leveret._data.arrays import Flags, Floats
from leveret._errors import DataError
from leveret._evaluation.tallies import ScoreTally

CUTOFFS = (1, 2, 3, 5, 10, 20)  # the values of k in `ndcg_at_k`


class _Order:
    """A batch's labelled groups, each with its candidates from the highest score down."""

    def __init__(self, scored: Scored) -> None:
        batch, scores, _ = scored
        sizes, labels = np.diff(batch.label_starts), batch.targets.astype(np.float64)
        example = np.repeat(np.arange(len(sizes)), sizes)
        is_labelled = (sizes > 0) & (np.bincount(example, np.isnan(labels), len(sizes)) == 0)
        kept = is_labelled[example]
        order = np.flatnonzero(kept)[np.lexsort((-scores[kept], example[kept]))]
        self.sizes, self.weights = sizes[is_labelled], batch.weights[is_labelled]
        self.labels, scores = labels[order], scores[order]
        self.starts = self.sizes.cumsum() - self.sizes
        self.group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.places = np.arange(len(order)) - self.starts[self.group]  # from 0
        opens = (self.places == 0) | (scores != np.roll(scores, 1))
        self._tie = opens.cumsum() - 1
        self._tied = np.bincount(self._tie)[self._tie]
        self._within_tie = np.arange(len(order)) - np.flatnonzero(opens)[self._tie]

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.group, values, len(self.sizes)), np.float64)

    def highest(self, values: Floats) -> Floats:
        """For each candidate, that of its group."""
        return np.asarray(np.maximum.reduceat(values, self.starts)[self.group])

    def expected(self, values: Floats | Flags) -> Floats:
        """For each place, the mean over the candidates that tie for it."""
        return np.asarray(np.bincount(self._tie, values)[self._tie] / self._tied)

    def _before(self, values: Floats) -> Floats:
        """For each place, the sum over the earlier ones of its group."""
        sums = values.cumsum() - values
        return np.asarray(sums - sums[self.starts][self.group])

    def reciprocal_rank(self, is_wanted: Flags) -> Floats:
        # The chance that this place has a wanted candidate, if no earlier place has.
        hit = (self.expected(is_wanted) * self._tied / (self._tied - self._within_tie)).clip(max=1)
        first_hit = hit * np.exp(self._before(np.log(np.maximum(1 - hit, 1e-20))))
        return self.total(first_hit / (self.places + 1))

    def precision_sum(self, is_wanted: Flags) -> Floats:
        """The sum of the precisions at the wanted candidates (McSherry and Najork, 2008)."""
        share, within = self.expected(is_wanted), self._within_tie
        others = (share * self._tied - 1) / np.maximum(self._tied - 1, 1)
        found = self._before(share) + within * (others - share) + 1
        return self.total(share * found / (self.places + 1))


class CostTally(ScoreTally):
    def add(self, scored: Scored) -> None:
        if not len((order := _Order(scored)).sizes):
            return
        costs = order.labels
        is_cheapest = costs == -order.highest(-costs)
        self.count(
            order.weights,
            mean_cost=order.expected(costs)[order.starts],
            random_cost=order.total(costs) / order.sizes,
            accuracy=order.expected(is_cheapest)[order.starts],
            mrr=order.reciprocal_rank(is_cheapest),
        )


class RelevanceTally(ScoreTally):
    left_out = 0

    def add(self, scored: Scored) -> None:
        if not len((order := _Order(scored)).sizes):
            return
        grades, is_relevant = order.labels, order.labels > 0
        if grades.min() < 0:
            raise DataError(
                f"found {grades.min():g}; expected a relevance of 0 or more", column="y"
            )
        relevant, best = order.total(1.0 * is_relevant), order.highest(grades)
        kept = relevant > 0
        self.left_out += int((~kept).sum())
        # These are 2^y - 1 over 2^best, which does not overflow and cancels in the NDCG.
        gains = np.exp2(grades - best) * -np.expm1(-np.log(2) * grades)
        reached, ideal = order.expected(gains), gains[np.lexsort((-gains, order.group))]
        discounts = 1 / np.log2(order.places + 2)

        def ndcg(cutoff: float) -> Floats:
            counted = discounts * (order.places < cutoff)
            return order.total(reached * counted)[kept] / order.total(ideal * counted)[kept]

        self.count(
            order.weights[kept],
            ndcg=ndcg(np.inf),
            mrr=order.reciprocal_rank(is_relevant)[kept],
            mean_average_precision=order.precision_sum(is_relevant)[kept] / relevant[kept],
            **{f"ndcg {k}": ndcg(k) for k in CUTOFFS},
        )

    def lacking(self) -> str:
        return "there is no group with a relevant row, and a weight above zero, to evaluate"

    def figures(self, means: dict[str, Any]) -> dict[str, Any]:
        at_k = {k: means.pop(f"ndcg {k}") for k in CUTOFFS}
        return means | {"groups_left_out": self.left_out, "_at_k": {"ndcg": at_k}}
