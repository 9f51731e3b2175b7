"""NDCG and the reciprocal rank of groups of candidates, averaged over all orders of any ties."""

import numpy as np

from leveret._data.arrays import Floats, Integers


def ranking_measures(scores: Floats, costs: Floats, sizes: Integers) -> tuple[Floats, Floats]:
    """Each group's NDCG and reciprocal rank, with gain = highest cost in group - cost."""
    starts, group = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    gains = np.maximum.reduceat(costs, starts)[group] - costs
    places = np.arange(len(group)) - starts[group]
    discounts = 1 / np.log2(places + 2)
    ideal = np.add.reduceat(gains[np.lexsort((-gains, group))] * discounts, starts)

    order = np.lexsort((-scores, group))
    scores, gains = scores[order], gains[order]
    opens = (places == 0) | (scores != np.roll(scores, 1))
    tie, firsts = opens.cumsum() - 1, np.flatnonzero(opens)
    tied = np.bincount(tie)[tie]
    reached = np.add.reduceat(np.bincount(tie, gains)[tie] / tied * discounts, starts)
    ndcg = np.divide(reached, ideal, out=np.ones(len(sizes)), where=ideal > 0)

    cheapest = np.bincount(tie, gains == np.maximum.reduceat(gains, starts)[group])[tie]
    # With ties in random order, P(this place has a cheapest candidate | no earlier place has).
    hit = (cheapest / (tied - (np.arange(len(tie)) - firsts[tie]))).clip(max=1)
    misses = np.log(np.maximum(1 - hit, 1e-20))
    before = misses.cumsum() - misses
    first_hit = hit * np.exp(before - before[starts][group])
    return ndcg, np.add.reduceat(first_hit / (places + 1), starts)
