"""Each row's likeliest labels, without a number for every row and label."""

from collections.abc import Sequence

import numpy as np

from leveret._data.arrays import Floats
from leveret._types import Ranked, Wanted


def ranked_from(probabilities: Floats, scores: Floats, wanted: Wanted) -> Ranked:
    """From a batch with a column per label. Scores order those whose probabilities are equal."""
    sizes = np.full(len(scores), min(wanted["count"], scores.shape[1]))
    if wanted["threshold"] is not None:
        sizes = np.maximum(sizes, (probabilities >= wanted["threshold"]).sum(axis=1))
    most = sizes.max(initial=0)
    order, kept = (
        np.argsort(-scores, axis=1, kind="stable")[:, :most],
        np.arange(most) < sizes[:, None],
    )
    chances = np.take_along_axis(probabilities, order, axis=1)[kept]
    return Ranked(sizes, order[kept], chances.astype(np.float64))


def joined(parts: Sequence[Ranked]) -> Ranked:
    nothing = Ranked(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    return Ranked(*map(np.concatenate, zip(nothing, *parts, strict=True)))
