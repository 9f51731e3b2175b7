"""Recognising what users pass as `allowed`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from leveret._data.arrays import ClassArray, Flags
from leveret._data.labels import class_name
from leveret._data.sources import Data
from leveret._errors import DataError


def allowed_mask(allowed: Any, data: Data, classes: ClassArray, count: int) -> Flags:
    """Which classes each row may get."""
    in_column = isinstance(allowed, str)
    name = allowed if in_column else "allowed"
    if in_column:
        if allowed not in (data.columns or ()) or not data.replayable:
            raise DataError("the column is missing, or is in a one-shot stream", column=name, row=0)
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
        raise DataError(f"found shape {mask.shape}; expected {(count, len(classes))}", column=name)
    if len(empty := np.flatnonzero(~mask.any(axis=1))):
        raise DataError("no class is allowed", column=name, row=int(empty[0]))
    return mask


def _is_class(item: object) -> bool:
    return isinstance(item, str) or (item is not None and not isinstance(item, Iterable))


def _is_mask(rows: Any, classes: ClassArray) -> bool:
    if isinstance(rows, np.ndarray):
        return bool(rows.dtype == bool)
    flags = (item for row in rows for item in (row if isinstance(row, Iterable) else [None]))
    return (
        classes.dtype != bool
        and all(isinstance(item, bool | np.bool_) for item in flags)
        and any(len(row) for row in rows)
    )


def _mask_of_lists(rows: Any, classes: ClassArray, name: str) -> Flags:
    """A null row allows every class."""
    columns = {label: at for at, label in enumerate(classes.tolist())}
    mask = np.zeros((len(rows), len(classes)), bool)
    for row, listed in enumerate(rows):
        if _is_class(listed):
            raise DataError(f"found {listed!r}; expected a list of classes", column=name, row=row)
        labels = list(columns) if listed is None else [class_name(label) for label in listed]
        if unknown := [label for label in labels if label not in columns]:
            raise DataError(
                f"found class {unknown[0]!r}, which the model lacks", column=name, row=row
            )
        mask[row, [columns[label] for label in labels]] = True
    return mask
