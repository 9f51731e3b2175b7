"""Measures of rankings, as means over every order that ties allow."""

import math
from itertools import permutations


def ranking_measures(scores, costs):
    """The NDCG and reciprocal rank of one group."""
    gains = [max(costs) - cost for cost in costs]

    def discounted(order):
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(order))

    orders = [
        [gains[at] for at in order]
        for order in permutations(range(len(scores)))
        if [scores[at] for at in order] == sorted(scores, reverse=True)
    ]
    ideal = discounted(sorted(gains, reverse=True))
    ndcg = sum(discounted(order) / ideal if ideal else 1 for order in orders) / len(orders)
    return ndcg, sum(1 / (order.index(max(gains)) + 1) for order in orders) / len(orders)
