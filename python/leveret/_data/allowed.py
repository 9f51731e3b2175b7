"""Recognising what users pass as `allowed`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from leveret._data.arrays import ClassArray, Flags
from leveret._data.conversion import arrow, chunks_of, is_missing, library_of, to_arrow
from leveret._data.labels import class_name
from leveret._data.tables import Data
from leveret._errors import DataError

if TYPE_CHECKING:
    import pyarrow as pa


def keeping_allowed(data: Data, allowed: object) -> Data:
    """Call this before the data is read, so that one reading serves `allowed_mask` too."""
    if isinstance(allowed, str):
        data.keep(allowed)
    return data


def allowed_mask(allowed: Any, data: Data, classes: ClassArray, count: int) -> Flags:
    """Which classes each row may get."""
    name = allowed if isinstance(allowed, str) else "allowed"
    if isinstance(allowed, str):
        mask = _mask_of_chunks(data.column(name) if count else [], classes, name)
    elif chunks := _list_chunks(allowed):
        mask = _mask_of_chunks(chunks, classes, name)
    else:
        mask = _mask_of_objects(allowed, classes, count)
    if mask.shape != (count, len(classes)):
        raise DataError(f"found shape {mask.shape}; expected {(count, len(classes))}", column=name)
    if len(empty := np.flatnonzero(~mask.any(axis=1))):
        raise DataError("no class is allowed", column=name, row=int(empty[0]))
    return mask


def _list_chunks(allowed: Any) -> list["pa.Array"]:
    """A library's column of lists, in Arrow's form."""
    if library_of(allowed) and len(getattr(allowed, "shape", [0])) == 1:
        with suppress(DataError):
            if hasattr((column := to_arrow("allowed", allowed)).type, "value_field"):
                return chunks_of(column)
    return []


def _mask_of_chunks(chunks: list["pa.Array"], classes: ClassArray, name: str) -> Flags:
    masks, first = [np.ones((0, len(classes)), bool)], 0
    columns = {label: at for at, label in enumerate(classes.tolist())}
    for chunk in chunks:
        mask = None
        with suppress(arrow().ArrowNotImplementedError):
            mask = _mask_of_arrow(chunk, columns, flags=classes.dtype != bool)
        if mask is None:  # the slow way finds the row at fault
            rows = chunk.to_pylist()
            is_mask = _is_mask(rows, classes) and {*map(len, rows)} == {len(classes)}
            mask = np.array(rows) if is_mask else _mask_of_lists(rows, classes, name, first)
        masks.append(mask)
        first += len(chunk)
    return np.concatenate(masks)


def _mask_of_arrow(lists: "pa.Array", columns: dict[Any, int], *, flags: bool) -> Flags | None:
    """`None` if anything is amiss. With `flags`, lists of booleans are rows of the mask."""
    import pyarrow.compute as pc

    mask = np.zeros((len(lists), len(columns)), bool)
    mask[lists.is_null().to_numpy(zero_copy_only=False)] = True
    if lists.null_count == len(lists):
        return mask
    if not hasattr(lists.type, "value_field") or (items := lists.flatten()).null_count:
        return None
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if flags and items.type == arrow().bool_():
        whole = (lengths == len(columns)).all()
        return items.to_numpy(zero_copy_only=False).reshape(mask.shape) if whole else None
    if not len(items):
        return mask
    coded = items if hasattr(items, "dictionary") else items.dictionary_encode()
    places = np.array([columns.get(label, -1) for label in coded.dictionary.to_pylist()])
    if ((found := places[coded.indices.to_numpy()]) < 0).any():
        return None
    mask[np.repeat(np.arange(len(lists)), lengths), found] = True
    return mask


def _mask_of_objects(allowed: Any, classes: ClassArray, count: int) -> Flags:
    rows = allowed.to_pylist() if hasattr(allowed, "to_pylist") else allowed
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        rows = np.asarray(np.ma.filled(rows, False) if rows.dtype == bool else rows)
    else:
        rows = list(rows)
    if not len(rows) and not count:
        return np.ones((0, len(classes)), bool)
    if all(map(_is_class, rows)):
        return np.broadcast_to(_mask_of_lists([rows], classes, "allowed"), (count, len(classes)))
    return np.asarray(rows) if _is_mask(rows, classes) else _mask_of_lists(rows, classes, "allowed")


def _is_class(item: object) -> bool:
    return isinstance(item, str) or not (is_missing(item) or isinstance(item, Iterable))


def _is_mask(rows: Any, classes: ClassArray) -> bool:
    if isinstance(rows, np.ndarray):
        return bool(rows.dtype == bool)
    flags = (item for row in rows for item in (row if isinstance(row, Iterable) else [None]))
    return (
        classes.dtype != bool
        and all(isinstance(item, bool | np.bool_) for item in flags)
        and any(len(row) for row in rows)
    )


def _mask_of_lists(rows: Any, classes: ClassArray, name: str, first: int = 0) -> Flags:
    """A null row allows every class."""
    columns = {label: at for at, label in enumerate(classes.tolist())}
    mask = np.zeros((len(rows), len(classes)), bool)
    for row, listed in enumerate(rows, first):
        if _is_class(listed):
            raise DataError(f"found {listed!r}; expected a list of classes", column=name, row=row)
        labels = list(columns) if is_missing(listed) else [class_name(label) for label in listed]
        if unknown := [label for label in labels if label not in columns]:
            raise DataError(
                f"found class {unknown[0]!r}, which the model lacks", column=name, row=row
            )
        mask[row - first, [columns[label] for label in labels]] = True
    return mask
