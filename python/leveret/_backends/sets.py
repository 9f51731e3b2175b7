"""Each row's best classes, as lists of any length."""

from collections.abc import Sequence

import numpy as np

from leveret._data.arrays import Floats
from leveret._types import Ranked, Wanted


def ranked_from(scores: Floats, probabilities: Floats | None, wanted: Wanted) -> Ranked:
    """From a column for each class. Scores give the order, and stand in for probabilities."""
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
