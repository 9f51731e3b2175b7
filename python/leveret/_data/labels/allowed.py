"""Recognising what users pass as `allowed`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from leveret._data.arrays import ClassArray, Flags
from leveret._data.conversion import chunks_of, is_missing, library_of, to_arrow
from leveret._data.labels.recognition import class_name
from leveret._data.lazy_arrow import pa, pc
from leveret._data.sources.tables import Data
from leveret._errors import DataError


class AllowedMasks:
    """Which classes each row may get, a batch at a time.

    Make it before the data is read: a column then comes from the same reading as the features.
    """

    def __init__(self, allowed: Any, data: Data) -> None:
        self._data, self._done, self._width = data, 0, 0
        self._name = allowed if isinstance(allowed, str) else "allowed"
        self._chunks: list[pa.Array] | None = None  # a stream adds to them as it is read
        self._next_chunk, self._offset = 0, 0
        self._rows: Any = None  # a mask or a list per row; if `_shared`, one list for all
        self._shared = False
        if isinstance(allowed, str):
            data.keep(allowed)
        elif chunks := _list_chunks(allowed):
            self._chunks = chunks
        else:
            self._rows = _plain_rows(allowed)
            self._shared = all(map(_is_class, self._rows))

    def next(self, count: int, classes: ClassArray) -> Flags:
        """The mask of the next `count` rows."""
        first, self._width = self._done, len(classes)
        self._done += count
        if self._rows is None:
            mask = _mask_of_chunks(self._take(count), classes, self._name, first)
        elif self._shared:
            mask = _mask_of_lists([self._rows], classes, self._name).repeat(count, axis=0)
        elif _is_mask(rows := self._rows[first : first + count], classes):
            mask = np.asarray(rows)
        else:
            mask = _mask_of_lists(rows, classes, self._name, first)
        if mask.shape != (count, len(classes)):
            raise self._misfit(mask.shape[1])
        if len(empty := np.flatnonzero(~mask.any(axis=1))):
            raise DataError("no class is allowed", column=self._name, row=first + int(empty[0]))
        return mask

    def finish(self) -> None:
        if not self._shared and self._length() != self._done:
            raise self._misfit(self._width)

    def _length(self) -> int:
        return sum(map(len, self._chunks or ())) if self._rows is None else len(self._rows)

    def _misfit(self, width: int) -> DataError:
        expected = (self._data.count or self._done, self._width)
        found = (self._length(), width)
        return DataError(f"found shape {found}; expected {expected}", column=self._name)

    def _take(self, count: int) -> list["pa.Array"]:
        if self._chunks is None and count:
            self._chunks = self._data.column(self._name)
        parts, chunks = [], self._chunks or []
        while count and self._next_chunk < len(chunks):
            parts.append(chunks[self._next_chunk].slice(self._offset, count))
            count, self._offset = count - len(parts[-1]), self._offset + len(parts[-1])
            if self._offset == len(chunks[self._next_chunk]):
                self._next_chunk, self._offset = self._next_chunk + 1, 0
        return parts


def _list_chunks(allowed: Any) -> list["pa.Array"]:
    """A library's column of lists, in Arrow's form."""
    if library_of(allowed) and len(getattr(allowed, "shape", [0])) == 1:
        with suppress(DataError):
            if hasattr((column := to_arrow("allowed", allowed)).type, "value_field"):
                return chunks_of(column)
    return []


def _mask_of_chunks(chunks: list["pa.Array"], classes: ClassArray, name: str, first: int) -> Flags:
    masks = [np.ones((0, len(classes)), bool)]
    columns = {label: at for at, label in enumerate(classes.tolist())}
    for chunk in chunks:
        mask = None
        with suppress(pa.ArrowNotImplementedError):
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
    mask = np.zeros((len(lists), len(columns)), bool)
    mask[lists.is_null().to_numpy(zero_copy_only=False)] = True
    if lists.null_count == len(lists):
        return mask
    if not hasattr(lists.type, "value_field") or (items := lists.flatten()).null_count:
        return None
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    if flags and items.type == pa.bool_():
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


def _plain_rows(allowed: Any) -> Any:
    rows = allowed.to_pylist() if hasattr(allowed, "to_pylist") else allowed
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return np.asarray(np.ma.filled(rows, False) if rows.dtype == bool else rows)
    return list(rows)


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
