"""Recognising sets of labels in what users pass as `y`, and giving predicted ones to Arrow."""

from importlib import import_module
from typing import Any, cast

import numpy as np

from leveret._data.arrays import Integers
from leveret._data.conversion import library_of, to_arrow
from leveret._data.labels import recognition
from leveret._data.labels.recognition import Labels, PerRow, class_array, class_names, row_values
from leveret._data.lazy_arrow import pa
from leveret._data.sources.tables import Data, VWData
from leveret._errors import DataError
from leveret._types import ClassName


def read_sets(
    data: Data, y: PerRow, sample_weight: PerRow, owner: str, known: list[ClassName] | None
) -> Labels:
    """Lists of labels, strings of one or several, an indicator matrix, or the names of its columns.

    A matrix's columns are the `known` labels in order; else they go by their names, or from 0.
    """
    columns = cast(list[str], y) if recognition.are_column_names(y, data) else []
    if isinstance(data, VWData) or not (len(columns) > 1 or is_matrix(y) or _has_lists(y)):
        return recognition.read_labels(data, "sets", y, sample_weight, owner)
    weights = recognition.read_weights(sample_weight)
    if columns:
        return Labels("sets", tuple(columns), columns, weights)
    lists, names = _from_indicators(y, known) if is_matrix(y) else (_as_lists(y), [])
    return Labels("sets", (row_values("y", lists),), names, weights)


def is_matrix(y: object) -> bool:
    return hasattr(y, "tocsr") or len(getattr(y, "shape", ())) == 2


def indicator_names(y: Any, known: list[ClassName] | None) -> list[ClassName]:
    """The label of each of a matrix's columns."""
    keys = getattr(y, "column_names", getattr(y, "columns", None))
    return class_names(keys) if keys is not None else known or list(range(y.shape[1]))


def as_indicators(sizes: Integers, columns: Integers, width: int, *, is_sparse: bool) -> Any:
    """A matrix in which each row has 1 in its number of the `columns`."""
    places, shape = (np.repeat(np.arange(len(sizes)), sizes), columns), (len(sizes), width)
    if is_sparse:
        return import_module("scipy.sparse").csr_array((np.ones(len(columns), int), places), shape)
    matrix = np.zeros(shape, int)
    matrix[places] = 1
    return matrix


def has_lists(data: Data, labels: Labels) -> bool:
    """Whether the labels came as sets, even if none of those has more than one."""
    if not labels.values:
        return False
    if len(labels.values) > 1 or (labels.cast or {}).get("separators") is not None:
        return True
    given = labels.values[0]
    array = data.head(given) if isinstance(given, str) else given.values
    return hasattr(getattr(array, "type", None), "value_field")


def predictions_to_arrow(values: Any, model: Any) -> "pa.Array":
    """What one of the model's methods returned, with a list for each row if it has several."""
    if isinstance(values, list):  # with a type, since all the lists of labels may be empty
        return pa.array(values, pa.list_(pa.array(model.classes_[:1]).type))
    if values.ndim == 2:
        values = values.toarray() if hasattr(values, "toarray") else values
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.array(values)


_LISTS = (list, tuple, set, frozenset, np.ndarray)


def _has_lists(y: Any) -> bool:
    holds_objects = isinstance(y, list | tuple) or str(getattr(y, "dtype", "")) == "object"
    return holds_objects and not set(map(type, y)).isdisjoint(_LISTS)


def _as_lists(y: Any) -> "pa.Array":
    # pyarrow would read a string among lists as the list of its letters.
    if not library_of(y) and not set(map(type, y)) <= {*_LISTS, type(None)}:
        row = next(at for at, cell in enumerate(y) if not isinstance(cell, (*_LISTS, type(None))))
        raise DataError(f"found {y[row]!r}; expected a list of labels", column="y", row=row)
    return to_arrow("y", y if library_of(y) else list(y))


def _from_indicators(y: Any, known: list[ClassName] | None) -> tuple[Any, list[ClassName]]:
    (count, width), names = y.shape, indicator_names(y, known)
    if len(names) != width:
        cause = f"found {width} columns; expected {len(names)}, one per label"
        raise DataError(cause, column="y", row=0)
    if hasattr(y, "tocsr"):
        cells = y.tocsr().tocoo()
        kept = cells.data != 0
        rows, columns, values = cells.row[kept], cells.col[kept], cells.data[kept]
    else:
        dense = np.asarray(y)
        rows, columns = np.nonzero(dense != 0)
        values = dense[rows, columns]
    if len(bad := np.flatnonzero(values != 1)):
        found = np.asarray(values[bad[0]]).tolist()
        cause = f"found {found!r}; expected 0 or 1 in an indicator matrix, or else lists of labels"
        raise DataError(cause, column="y", row=int(rows[bad[0]]))
    starts, labels = rows.searchsorted(np.arange(count + 1)), class_array(names)[columns]
    return pa.LargeListArray.from_arrays(starts, pa.array(labels)), names
