"""Measures of rankings, as means over every order that ties allow."""

import math
from itertools import permutations
from statistics import fmean


def _orders(scores, labels):
    return [
        [labels[at] for at in order]
        for order in permutations(range(len(scores)))
        if [scores[at] for at in order] == sorted(scores, reverse=True)
    ]


def cost_measures(scores, costs):
    """One group's cost of the choice, that of a random one, and the reciprocal rank."""
    orders = _orders(scores, costs)
    ranks = [order.index(min(costs)) + 1 for order in orders]
    return fmean(order[0] for order in orders), fmean(costs), fmean(1 / rank for rank in ranks)


def relevance_measures(scores, grades, cutoff):
    """One group's NDCG at the cutoff, reciprocal rank and average precision."""

    def discounted(order):
        return sum((2**grade - 1) / math.log2(at + 2) for at, grade in enumerate(order[:cutoff]))

    orders = _orders(scores, grades)
    hits = [[at + 1 for at, grade in enumerate(order) if grade > 0] for order in orders]
    return (
        fmean(map(discounted, orders)) / discounted(sorted(grades, reverse=True)),
        fmean(1 / ranks[0] for ranks in hits),
        fmean(fmean(nth / rank for nth, rank in enumerate(ranks, 1)) for ranks in hits),
    )
