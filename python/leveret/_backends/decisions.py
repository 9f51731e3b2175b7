"""From the scores of learners to a choice among classes."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leveret._data.arrays import FeatureMatrix, Floats, Integers
from leveret._types import Ranked, Wanted

Decision: TypeAlias = Literal["score", "vote", "first"]
Words = NDArray[np.uint64]


def mix(state: ArrayLike) -> Words:
    """One step of SplitMix64, as in the core."""
    z = np.atleast_1d(np.asarray(state, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)))


def draws(seed: int, keys: Words, count: int) -> NDArray[np.float64]:
    """For each key, `count` numbers in [0, 1) that depend on nothing but seed, key and position."""
    words = mix(mix(mix(seed) + keys)[:, None] + np.arange(count, dtype=np.uint64))
    return (words >> np.uint64(40)) / float(1 << 24)


def row_keys(matrix: FeatureMatrix) -> Words:
    """A hash of each row's content, so that ties are broken the same way in any batch."""

    def hashed(values: Floats, columns: Integers) -> Words:
        bits = np.asarray(values, np.float32).view(np.uint32).astype(np.uint64)
        return np.where(values != 0, mix(bits + mix(columns)), np.uint64(0))

    if not hasattr(matrix, "indptr"):
        keys: Words = hashed(matrix, np.arange(matrix.shape[1])).sum(axis=1, dtype=np.uint64)
        return keys
    sums = np.concatenate([np.zeros(1, np.uint64), hashed(matrix.data, matrix.indices).cumsum()])
    return np.asarray(np.diff(sums[matrix.indptr]))


def scores_from_votes(
    votes: Floats | Integers, decision: Decision, seed: int, keys: Words, *, majority: float | None
) -> NDArray[np.float64]:
    """Decision scores: each row's decision is the first class with the highest.

    With `decision="first"`, a class is positive if it has more votes than `majority`. That is
    `None` if classes are compared in pairs.
    """
    if decision == "vote":
        return votes + 0.5 * draws(seed, keys, votes.shape[1])
    return (votes if majority is None else votes > majority).astype(np.float64)


def against_threshold(probabilities: Floats, threshold: float) -> Floats:
    """Decision scores under which the second class wins where its probability reaches this."""
    scores = probabilities.copy()
    scores[:, 0] = np.nextafter(threshold, -1)
    return scores


def pair_wins(scores: Floats) -> NDArray[np.int64]:
    """From scores by row, class and member: how many pairs each class wins, over all members."""
    order = scores.argsort(axis=1)
    rising = np.take_along_axis(scores, order, axis=1)
    # In ascending order, a class beats all those before its run of equal scores.
    beaten = np.zeros(scores.shape, np.int64)
    beaten[:, 1:] = (rising[:, 1:] > rising[:, :-1]) * np.arange(1, scores.shape[1])[:, None]
    wins = np.empty_like(beaten)
    np.put_along_axis(wins, order, np.maximum.accumulate(beaten, axis=1), axis=1)
    return np.asarray(wins.sum(axis=2))


def group_ranks(scores: Floats, sizes: Integers) -> NDArray[np.int64]:
    """Each score's place within its group, from 1 for the highest."""
    sizes = sizes.astype(np.int64)
    ranks = np.empty(len(scores), np.int64)
    order = np.lexsort((-scores, np.repeat(np.arange(len(sizes)), sizes)))
    ranks[order] = np.arange(1, len(scores) + 1) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks


def ranked_from(scores: Floats, probabilities: Floats | None, wanted: Wanted) -> Ranked:
    """Each row's best classes by score, with their probabilities or else their scores."""
    values = scores if probabilities is None else probabilities
    sizes = np.full(len(scores), min(wanted.get("count", 0), scores.shape[1]))
    if (threshold := wanted.get("threshold")) is not None:
        sizes = np.maximum(sizes, (values >= threshold).sum(axis=1))
    order = np.argsort(-scores, axis=1, kind="stable")[:, : sizes.max(initial=0)]
    kept = np.arange(order.shape[1]) < sizes[:, None]
    return Ranked(sizes, order[kept], np.take_along_axis(values, order, 1)[kept].astype(np.float64))


def joined(parts: Sequence[Ranked]) -> Ranked:
    nothing = Ranked(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    return Ranked(*map(np.concatenate, zip(nothing, *parts, strict=True)))
