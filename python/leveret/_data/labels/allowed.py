"""Reading the `allowed` argument of `predict`: the classes that each row may get."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from leveret._data.arrays import ClassArray, Flags, Integers
from leveret._data.conversion import chunks_of, is_missing, library_of, to_arrow
from leveret._data.labels.recognition import class_name
from leveret._data.lazy_arrow import pa, pc
from leveret._data.sources.tables import Data
from leveret._errors import DataError


class AllowedMasks:
    """A boolean mask of rows by classes, a batch at a time.

    Create it before the data is read, so that a stream keeps the column that `allowed` names.
    """

    def __init__(self, allowed: Any, data: Data) -> None:
        self._data, self._done, self._width = data, 0, 0
        self._name = allowed if isinstance(allowed, str) else "allowed"
        self._chunk, self._offset = 0, 0  # where the next row is in `_chunks`
        if isinstance(allowed, str):
            data.keep(allowed)
        self._chunks = [] if isinstance(allowed, str) else _as_chunks(allowed)
        first = self._chunks[0] if self._chunks else None
        self._is_one_list = isinstance(first, list) and all(map(_is_class, first))

    def next(self, count: int, classes: ClassArray) -> Flags:
        """The mask of the next `count` rows."""
        first, end, self._width = self._done, self._done + count, len(classes)
        masks = [np.ones((0, len(classes)), bool)]
        if self._is_one_list:
            masks, self._done = [self._mask(self._chunks, classes).repeat(count, axis=0)], end
        while self._done < end:
            self._chunks = self._chunks or self._data.column(self._name)  # a stream extends it
            if self._chunk == len(self._chunks):
                raise self._wrong_shape(len(classes))
            chunk = self._chunks[self._chunk]
            rows = chunk[self._offset : self._offset + end - self._done]
            masks.append(self._mask(rows, classes))
            self._done, self._offset = self._done + len(rows), self._offset + len(rows)
            if self._offset == len(chunk):
                self._chunk, self._offset = self._chunk + 1, 0
        if len(empty := np.flatnonzero(~(mask := np.concatenate(masks)).any(axis=1))):
            raise DataError("no class is allowed", column=self._name, row=first + int(empty[0]))
        return mask

    def finish(self) -> None:
        if not self._is_one_list and sum(map(len, self._chunks)) != self._done:
            raise self._wrong_shape(self._width)

    def _wrong_shape(self, width: int) -> DataError:
        found = (sum(map(len, self._chunks)), width)
        expected = (self._data.count or self._done, self._width)
        return DataError(f"found shape {found}; expected {expected}", column=self._name)

    def _mask(self, rows: Any, classes: ClassArray) -> Flags:
        """Each row is a list of classes, a boolean for each class, or null to allow all."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            if rows.shape[1] != len(classes):
                raise self._wrong_shape(rows.shape[1])
            return rows
        sizes, labels, codes = self._flattened(rows)
        mask = np.repeat(sizes[:, None] < 0, len(classes), axis=1)
        if set(map(type, labels)) == {bool} and classes.dtype != bool:
            if len(wrong := sizes[(sizes >= 0) & (sizes != len(classes))]):
                raise self._wrong_shape(int(wrong[0]))
            mask[sizes >= 0] = np.array(labels)[codes].reshape(-1, len(classes))
            return mask
        places = {label: at for at, label in enumerate(classes.tolist())}
        columns = np.array([places.get(label, -1) for label in labels], np.int64)[codes]
        owners = np.repeat(np.arange(len(sizes)), sizes.clip(0))
        for at in np.flatnonzero(columns < 0):
            cause = f"found class {labels[codes[at]]!r}, which the model lacks"
            raise DataError(cause, column=self._name, row=self._done + int(owners[at]))
        mask[owners, columns] = True
        return mask

    def _flattened(self, rows: Any) -> tuple[Integers, list[Any], Integers]:
        """Each list's length (-1 for null), some labels, and each item's position in those."""
        if hasattr(getattr(rows, "type", None), "value_field"):
            with suppress(pa.ArrowNotImplementedError):
                if not (items := rows.flatten().dictionary_encode()).null_count:
                    sizes = np.asarray(pc.list_value_length(rows).fill_null(-1))
                    return sizes, items.dictionary.to_pylist(), np.asarray(items.indices)
        rows = rows.to_pylist() if hasattr(rows, "to_pylist") else rows
        for at in (at for at, row in enumerate(rows) if _is_class(row)):
            cause = f"found {rows[at]!r}; expected a list of classes"
            raise DataError(cause, column=self._name, row=self._done + at)
        sizes = np.array([-1 if is_missing(row) else len(row) for row in rows], np.int64)
        items = chain.from_iterable(row for row in rows if not is_missing(row))
        return sizes, list(map(class_name, items)), np.arange(sizes.clip(0).sum())


def _as_chunks(allowed: Any) -> list[Any]:
    """Arrow arrays of lists, or else one matrix or Python list."""
    if isinstance(allowed, np.ndarray) and allowed.ndim == 2:
        return [np.asarray(np.ma.filled(allowed, False) if allowed.dtype == bool else allowed)]
    if library_of(allowed) and len(getattr(allowed, "shape", [0])) == 1:
        with suppress(DataError):
            if hasattr((column := to_arrow("allowed", allowed)).type, "value_field"):
                return chunks_of(column) or [column]
    return [allowed.to_pylist() if hasattr(allowed, "to_pylist") else list(allowed)]


def _is_class(item: object) -> bool:
    return isinstance(item, str) or not (is_missing(item) or isinstance(item, Iterable))
