"""The reductions over black-box learners, a row at a time.

A sub-problem is a list of (row, target, weight). `train` takes one and gives a function from a row
of features to an answer. A row of costs is a {class: cost} dict without the classes not allowed.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from .costing import draw

Problem = list[tuple[int, float, float]]
Problems = dict[tuple[Any, ...], Problem]
Costs = dict[Any, float]


def binary(labels: Sequence[Any], weights: Sequence[float]) -> Problems:
    rows = enumerate(zip(labels, weights, strict=True))
    return {(): [(row, int(label != min(labels)), weight) for row, (label, weight) in rows]}


def positive_factor(classes: int) -> float:
    """Weighted one-against-all's K - 1 for positives, over its K / 2 for negatives."""
    return (classes - 1) / (classes / 2) if classes > 1 else 1.0


def one_against_all(labels: Sequence[Any], weights: Sequence[float], factor: float) -> Problems:
    return {
        (name,): [
            (row, 1, weight * factor) if label == name else (row, 0, weight)
            for row, (label, weight) in enumerate(zip(labels, weights, strict=True))
        ]
        for name in sorted(set(labels))
    }


def cost_regressions(
    costs: Sequence[Costs], weights: Sequence[float], classes: Sequence[Any]
) -> Problems:
    return {
        (name,): [(row, own[name], weights[row]) for row, own in enumerate(costs) if name in own]
        for name in classes
    }


def pair_weight(costs: Costs, first: Any, second: Any) -> float:
    """The integral, from the one cost to the other, of 1 / (the classes that cost at most t)."""
    low, high = sorted([costs[first], costs[second]])
    levels = sorted({cost for cost in costs.values() if low <= cost <= high})
    return sum(
        (levels[at + 1] - level) / sum(cost <= level for cost in costs.values())
        for at, level in enumerate(levels[:-1])
    )


def all_pairs(
    costs: Sequence[Costs], weights: Sequence[float], classes: Sequence[Any], unit: float
) -> Problems:
    return {
        (a, b): [
            (row, int(own[a] < own[b]), weights[row] * pair_weight(own, a, b) / unit)
            for row, own in enumerate(costs)
            if a in own and b in own
        ]
        for a, b in combinations(classes, 2)
    }


def mean_spread(costs: Sequence[Costs]) -> float:
    return sum(max(own.values()) - min(own.values()) for own in costs) / len(costs) or 1.0


def sampled(problem: Problem, ceiling: float, seed: int, member: int) -> Problem:
    return [
        (row, target, 1.0)
        for row, target, weight in problem
        if draw(seed, row, member) < weight / ceiling
    ]


def solve(problem: Problem, train: Callable[[Problem], Callable[[Any], float]]) -> Any:
    """A voter. With one label it always gives that, and with none half a vote."""
    problem = [example for example in problem if example[2] > 0]
    targets = {target for _, target, _ in problem}
    if len(targets) == 2:
        return train(problem)
    return lambda _: min(targets, default=0.5)


def count_votes(
    voters: Sequence[tuple[tuple[Any, ...], Any]], classes: Sequence[Any], features: Any
) -> list[float]:
    """A 1 is a vote for the sub-problem's first class, and a 0 for its second, if it has one."""
    votes = dict.fromkeys(classes, 0.0)
    for key, voter in voters:
        sides, vote = key or classes[::-1], voter(features)
        for name, share in zip(sides, [vote, 1 - vote], strict=False):
            votes[name] += share
    return list(votes.values())
