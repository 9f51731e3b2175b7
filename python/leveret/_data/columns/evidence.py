"""Tests of whether rows that share a value have more similar labels than chance would give."""

import re
from typing import Any

import numpy as np

from leveret._data.arrays import Integers
from leveret._data.columns.sample import Numbers

_SIGNIFICANT_Z = 4.0  # in standard errors
_MOST_TARGETS = 8
# Numbers are compared within about 32 bins, each of at least 4 distinct values.
_BINS, _VALUES_PER_BIN = 32, 4
_MOST_TEXTS = 4000  # that are split into words


def indicators(labels: Numbers, *, are_classes: bool) -> Numbers:
    """The labels as centred targets by rows: indicators of the commonest classes, or ranks."""
    if not labels.size:
        return np.zeros((0, 0))
    if are_classes:
        counts = np.bincount(labels[0].astype(np.int64))
        # The last class follows from the others.
        common = np.argsort(-counts, kind="stable")[: min(_MOST_TARGETS, len(counts) - 1)]
        lines = (labels == common[:, None]).astype(np.float64)
    else:
        # Ranks have no unit and no outliers.
        lines = np.array([np.sort(own).searchsorted(own) for own in labels[:_MOST_TARGETS]], float)
    lines -= lines.mean(axis=1, keepdims=True)
    return np.asarray(lines)


def centred_within(groups: Integers, lines: Numbers) -> Numbers:
    """Subtracts from each target its mean within each group."""
    sizes = np.bincount(groups)
    return np.array([line - (np.bincount(groups, line) / sizes)[groups] for line in lines])


def acts_as_code(numbers: Numbers, targets: Numbers) -> bool:
    """Whether equal numbers have more similar labels than neighbouring ones have."""
    known = np.isfinite(numbers)
    distinct, values = np.unique(numbers[known], return_inverse=True)
    if targets.shape[1] != len(numbers) or not 2 * _VALUES_PER_BIN < len(distinct) < len(values):
        return False
    bins = values // max(_VALUES_PER_BIN, len(distinct) // _BINS)
    # The residuals of a linear regression within each bin.
    steps, *centred = centred_within(bins, np.vstack([values, targets[:, known]]))
    squares = np.bincount(bins, steps**2).clip(1e-9)
    residuals = [own - (np.bincount(bins, own * steps) / squares)[bins] * steps for own in centred]
    return _are_correlated(values, residuals)


def words_predict_labels(cells: list[Any], targets: Numbers) -> bool:
    """Whether strings that share a word have similar labels."""
    if targets.shape[1] != len(cells):
        return True
    rows, words, numbers = list[int](), list[int](), dict[str, int]()
    for row in range(0, len(cells), 1 + len(cells) // _MOST_TEXTS):
        for word in dict.fromkeys(re.findall(r"\w+", str(cells[row] or "").lower())):
            rows.append(row)
            words.append(numbers.setdefault(word, len(numbers)))
    return _are_correlated(np.array(words, np.int64), [line[rows] for line in targets])


def _are_correlated(values: Integers, residuals: list[Numbers]) -> bool:
    """A z-test of whether sum(r_i * r_j) > 0, over the pairs of rows with equal values."""
    total = variance = 0.0
    for line in residuals:
        sums, squares = np.bincount(values, line), np.bincount(values, line * line)
        # A value counts in proportion to its rows, not its pairs, so a common one cannot dominate.
        weights = 1 / np.bincount(values).clip(1)
        total += float((weights * (sums * sums - squares)).sum())
        fourths = np.bincount(values, (line * line) ** 2)
        variance += float((2 * weights**2 * (squares * squares - fourths)).sum())
    return total > 0 and total * total > _SIGNIFICANT_Z**2 * variance
