"""Whether rows that share a value have more alike labels than chance would give them."""

import re
from typing import Any

import numpy as np

from leveret._data.arrays import Integers
from leveret._data.columns.sample import Numbers

# Evidence counts from so many standard errors on.
_CONVINCING = 4.0
_MOST_LINES = 8
# Numbers are compared with their neighbours, in so many stretches of at least so many values.
_STRETCHES, _NEIGHBOURS = 32, 4
_ROWS_OF_WORDS = 4000


def indicators(labels: Numbers, *, are_classes: bool) -> Numbers:
    """Lines of numbers with mean 0, from lines of targets or from one of class numbers."""
    if not labels.size:
        return np.zeros((0, 0))
    if are_classes:
        counts = np.bincount(labels[0].astype(np.int64))
        # The last class follows from the others.
        common = np.argsort(-counts, kind="stable")[: min(_MOST_LINES, len(counts) - 1)]
        lines = (labels == common[:, None]).astype(np.float64)
    else:
        # Ranks have no unit and no outliers.
        lines = np.array([np.sort(own).searchsorted(own) for own in labels[:_MOST_LINES]], float)
    lines -= lines.mean(axis=1, keepdims=True)
    return np.asarray(lines)


def centred_within(groups: Integers, lines: Numbers) -> Numbers:
    """Each line less its mean in each of the numbered groups."""
    sizes = np.bincount(groups)
    return np.array([line - (np.bincount(groups, line) / sizes)[groups] for line in lines])


def acts_as_code(numbers: Numbers, answers: Numbers) -> bool:
    """Whether equal numbers have more alike labels than nearly equal ones have."""
    known = np.isfinite(numbers)
    distinct, values = np.unique(numbers[known], return_inverse=True)
    if answers.shape[1] != len(numbers) or not 2 * _NEIGHBOURS < len(distinct) < len(values):
        return False
    stretches = values // max(_NEIGHBOURS, len(distinct) // _STRETCHES)
    sizes = np.bincount(stretches)

    def centred(line: Numbers) -> Numbers:
        return line - (np.bincount(stretches, line) / sizes)[stretches]

    def beyond_a_line(line: Numbers) -> Numbers:
        slopes = np.bincount(stretches, line * steps) / np.bincount(stretches, steps**2).clip(1e-9)
        return np.asarray(centred(line) - slopes[stretches] * steps)

    steps = centred(values.astype(np.float64))
    return _agree(values, [beyond_a_line(line[known]) for line in answers])


def words_tell(cells: list[Any], answers: Numbers) -> bool:
    """Whether strings that share a word have alike labels."""
    if answers.shape[1] != len(cells):
        return True
    rows, words, numbers = list[int](), list[int](), dict[str, int]()
    for row in range(0, len(cells), 1 + len(cells) // _ROWS_OF_WORDS):
        for word in dict.fromkeys(re.findall(r"\w+", str(cells[row] or "").lower())):
            rows.append(row)
            words.append(numbers.setdefault(word, len(numbers)))
    return _agree(np.array(words, np.int64), [line[rows] for line in answers])


def _agree(values: Integers, residuals: list[Numbers]) -> bool:
    """Whether the residuals of each two rows with one value have a product above 0, in sum."""
    total = variance = 0.0
    for line in residuals:
        sums, squares = np.bincount(values, line), np.bincount(values, line * line)
        # So that no one common value decides, each counts for as much as its rows, not its pairs.
        weights = 1 / np.bincount(values).clip(1)
        total += float((weights * (sums * sums - squares)).sum())
        fourths = np.bincount(values, (line * line) ** 2)
        variance += float((2 * weights**2 * (squares * squares - fourths)).sum())
    return total > 0 and total * total > _CONVINCING**2 * variance
