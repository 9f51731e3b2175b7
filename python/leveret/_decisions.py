"""From the scores of learners to a choice among classes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret._core import DataError
from leveret._data import Data
from leveret._labels import class_name

Words = NDArray[np.uint64]


def mix(state: Any) -> Words:
    """One step of SplitMix64, as in the core."""
    z = np.atleast_1d(np.asarray(state, np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)))


def draws(seed: int, keys: Words, count: int) -> NDArray[np.float64]:
    """For each key, `count` numbers in [0, 1) that depend on nothing but seed, key and position."""
    words = mix(mix(mix(seed) + keys)[:, None] + np.arange(count, dtype=np.uint64))
    return (words >> np.uint64(40)) / float(1 << 24)


def row_keys(matrix: Any) -> Words:
    """A hash of each row's content. Ties drawn from it do not depend on where the row stands."""

    def hashed(values: Any, columns: Any) -> Words:
        bits = np.asarray(values, np.float32).view(np.uint32).astype(np.uint64)
        return np.where(values != 0, mix(bits + mix(columns)), np.uint64(0))

    if not hasattr(matrix, "indptr"):
        keys: Words = hashed(matrix, np.arange(matrix.shape[1])).sum(axis=1, dtype=np.uint64)
        return keys
    sums = np.concatenate([np.zeros(1, np.uint64), hashed(matrix.data, matrix.indices).cumsum()])
    return np.asarray(np.diff(sums[matrix.indptr]))


def merits(
    votes: NDArray[Any], decision: str, seed: int, keys: Words, *, majority: float | None
) -> NDArray[np.float64]:
    """Numbers whose first maximum in each row is the decision.

    `majority` is the number of votes that a class must exceed to count as positive, if classes
    are judged one by one rather than in pairs.
    """
    if decision == "vote":
        return votes + 0.5 * draws(seed, keys, votes.shape[1])  # type: ignore[no-any-return]
    return (votes if majority is None else votes > majority).astype(np.float64)


def pair_wins(scores: NDArray[Any]) -> NDArray[np.int64]:
    """From scores by row, class and member: how many pairs each class wins, over all members."""
    wins = np.zeros(scores.shape[:2], np.int64)
    for rival in range(scores.shape[1]):
        wins += (scores > scores[:, rival : rival + 1]).sum(axis=2)
    return wins


def allowed_mask(allowed: Any, data: Data, classes: NDArray[Any], count: int) -> NDArray[np.bool_]:
    """Which classes each row may get."""
    in_column = isinstance(allowed, str)
    name = allowed if in_column else "allowed"
    if in_column:
        if allowed not in (data.columns or ()) or not data.replayable:
            raise DataError(
                f"column '{allowed}', row 0: the column is missing, or is in a one-shot stream"
            )
        allowed = [row for batch in data.batches([allowed]) for row in batch[name].to_pylist()]
    rows = allowed.to_pylist() if hasattr(allowed, "to_pylist") else allowed
    if not isinstance(rows, np.ndarray) or rows.ndim != 2:
        rows = list(rows)
    if not len(rows) and not count:
        return np.ones((0, len(classes)), bool)
    if not in_column and all(map(_is_class, rows)):
        mask = np.broadcast_to(_mask_of_lists([rows], classes, name), (count, len(classes)))
    elif _is_mask(rows, classes):
        mask = np.asarray(rows)
    else:
        mask = _mask_of_lists(rows, classes, name)
    if mask.shape != (count, len(classes)):
        raise DataError(
            f"column '{name}': found shape {mask.shape}; expected {(count, len(classes))}"
        )
    if len(empty := np.flatnonzero(~mask.any(axis=1))):
        raise DataError(f"column '{name}', row {empty[0]}: no class is allowed")
    return mask


def _is_class(item: Any) -> bool:
    return isinstance(item, str) or (item is not None and not isinstance(item, Iterable))


def _is_mask(rows: Any, classes: NDArray[Any]) -> bool:
    if isinstance(rows, np.ndarray):
        return bool(rows.dtype == bool)
    flags = (item for row in rows for item in (row if isinstance(row, Iterable) else [None]))
    return (
        classes.dtype != bool
        and all(isinstance(item, bool | np.bool_) for item in flags)
        and any(len(row) for row in rows)
    )


def _mask_of_lists(rows: Any, classes: NDArray[Any], name: str) -> NDArray[np.bool_]:
    """A null row allows every class."""
    columns = {label: at for at, label in enumerate(classes.tolist())}
    mask = np.zeros((len(rows), len(classes)), bool)
    for row, listed in enumerate(rows):
        if _is_class(listed):
            raise DataError(
                f"column '{name}', row {row}: found {listed!r}; expected a list of classes"
            )
        labels = list(columns) if listed is None else [class_name(label) for label in listed]
        if unknown := [label for label in labels if label not in columns]:
            raise DataError(
                f"column '{name}', row {row}: found class {unknown[0]!r}, which the model lacks"
            )
        mask[row, [columns[label] for label in labels]] = True
    return mask
