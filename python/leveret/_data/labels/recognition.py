"""Recognising what users pass as `y`, `sample_weight` and `classes`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from leveret._data import matrices
from leveret._data.arrays import ClassArray
from leveret._data.conversion import library_of, to_arrow
from leveret._data.lazy_arrow import pa
from leveret._data.sources.tables import Data, VWData
from leveret._errors import DataError
from leveret._spec.parameters import sklearn_class
from leveret._spec.warnings import warn
from leveret._types import Array, ClassCast, ClassName, LabelKind, Values

# A column's name, or a value per row; for costs also several names, or a row of values per row.
PerRow: TypeAlias = str | Iterable[object] | ArrayLike | None

_READ_IN_PLACE = (np.dtype(np.int64), np.dtype(np.float64))


class Labels(NamedTuple):
    kind: LabelKind = "classes"
    values: tuple[Values, ...] = ()
    cost_classes: Sequence[ClassName] = ()  # or those of an indicator matrix
    weights: Values | None = None
    cast: ClassCast | None = None

    def column_names(self) -> list[str]:
        return [value for value in (*self.values, self.weights) if isinstance(value, str)]

    def are_numbers(self) -> bool:
        """Whether the values are targets, costs or indicators, and not classes."""
        return self.kind in ("numbers", "costs") or len(self.values) > 1

    def number_columns(self) -> list[str]:
        return (self if self.are_numbers() else Labels(weights=self.weights)).column_names()


def class_name(value: object) -> ClassName:
    """A class as a plain string, integer or boolean."""
    plain = value.item() if isinstance(value, np.generic) else value
    if hasattr(plain, "as_py"):
        plain = plain.as_py()
    if isinstance(plain, float) and plain.is_integer():
        plain = int(plain)
    if isinstance(plain, str | bool) or (isinstance(plain, int) and -(2**63) <= plain < 2**63):
        return plain
    raise ValueError(f"found class {value!r}; expected a string, an integer or a boolean")


def class_names(values: object) -> list[ClassName]:
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else ()
    names = list(map(class_name, listed))
    if len({(isinstance(name, str), isinstance(name, bool)) for name in names}) != 1:
        raise ValueError(f"classes is {values!r}; expected a list of strings, integers or booleans")
    return names


def class_array(names: Sequence[ClassName]) -> ClassArray:
    """Strings are kept as objects, since numpy would pad them, and so are names of mixed types."""
    kinds = set(map(type, names))
    has_objects = len(kinds) > 1 or any(issubclass(kind, str) for kind in kinds)
    return np.array(names, dtype=object if has_objects else None)


def row_values(name: str, given: Any) -> Values:
    """A value per row: a column's name, or an array."""
    if isinstance(given, str):
        return given
    if type(given) is np.ndarray and given.ndim == 1 and given.dtype in _READ_IN_PLACE:
        return Array(name, given if given.flags.aligned else given.copy())
    array, has_numpy_type = given, isinstance(getattr(given, "dtype", None), np.dtype)
    if not _is_arrow(given) or has_numpy_type or hasattr(given, "columns"):
        array = np.asanyarray(given, dtype=object if _needs_objects(given) else None)
        array = array if np.ma.is_masked(array) else np.asarray(array)
        if array.ndim == 2 and array.shape[1] == 1 and name == "y":
            message = "A column-vector y was passed when a 1d array was expected"
            warn(sklearn_class("DataConversionWarning", UserWarning)(message))
            array = array.ravel()
        if array.ndim != 1:
            raise DataError(f"found shape {array.shape}; expected one value per row", column=name)
        if array.dtype.kind == "c":
            raise DataError("Complex data not supported")
        if type(array) is np.ndarray and array.dtype.kind in "if":
            wide = np.int64 if array.dtype.kind == "i" else np.float64
            return Array(name, np.require(array, wide, "A"))
        if np.ma.is_masked(array) and array.dtype.kind not in "biuf":
            array = array.tolist()
    array = to_arrow(name, array)
    return Array(name, array.combine_chunks() if hasattr(array, "combine_chunks") else array)


def _is_arrow(given: object) -> bool:
    exports = hasattr(given, "__arrow_c_array__") or hasattr(given, "__arrow_c_stream__")
    # Older pandas has neither, and numpy would lose its nulls and categories.
    return exports or library_of(given) == "pandas"


def _needs_objects(given: object) -> bool:
    """Whether numpy would quietly turn the numbers and NaNs in this list into strings."""
    return isinstance(given, list | tuple) and any(isinstance(item, str | list) for item in given)


def read_labels(
    data: Data, kind: LabelKind, y: PerRow, sample_weight: PerRow, owner: str
) -> Labels:
    """One label per row."""
    if isinstance(data, VWData):
        if y is not None or sample_weight is not None:
            raise ValueError(
                "VW text has its own labels and weights; leave out y and sample_weight"
            )
        return Labels(kind)
    if y is None and not data.default_labels():
        raise ValueError(f"{owner} requires y to be passed, but the target y is None")
    values = "label" if y is None else row_values("y", y)
    return Labels(kind, (values,), weights=read_weights(sample_weight))


def read_weights(sample_weight: PerRow) -> Values | None:
    return None if sample_weight is None else row_values("sample_weight", sample_weight)


def _list_length(array: "pa.Array") -> int | None:
    """The length of the first list, if the Arrow array holds lists."""
    array = getattr(array, "storage", array)  # of a tensor
    if array is None or not hasattr(array.type, "value_field"):
        return None
    return next((len(row) for row in array if row.is_valid), 0)


def are_column_names(y: object, data: Data) -> bool:
    """Whether a list of strings names some columns, and is not a label for each row."""
    if not (isinstance(y, list | tuple) and y and all(isinstance(name, str) for name in y)):
        return False
    columns = set(data.columns or ())
    known = [name in columns for name in y]
    return len(set(y)) == len(y) and (all(known) or (any(known) and len(y) != data.count))


def _cost_values(data: Data, y: Any) -> tuple[tuple[Values, ...], list[ClassName] | int] | None:
    """The costs, and their classes or the number of those. `None` if `y` has labels."""
    columns = data.columns or []
    if isinstance(y, str):
        count = _list_length(data.head(y)) if y in columns else None
        return None if count is None else ((y,), count)
    if isinstance(y, list | tuple) and y and all(isinstance(name, str) for name in y):
        return (tuple(y), list(y)) if are_column_names(y, data) else None
    if hasattr(y, "columns"):
        keys = list(getattr(y, "column_names", y.columns))
        values = tuple(row_values(str(key), y[key]) for key in keys)
        return (values, class_names(keys)) if len(keys) > 1 else None
    if _is_arrow(y) or (isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple)):
        array = to_arrow("y", y)
        count = _list_length(array) or 0
        return ((row_values("y", array),), count) if count > 1 else None
    matrix = np.asanyarray(y)
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return None
    return (Array("y", matrices.as_lists(matrices.prepare(matrix)[1])),), matrix.shape[1]


def read_costs(
    data: Data,
    y: PerRow,
    sample_weight: PerRow,
    owner: str,
    *,
    classes: list[ClassName] | None,
    known: Sequence[ClassName],
) -> Labels:
    """A cost per row and class, or one label per row.

    Costs belong to `classes` in order; else to their columns' names, the `known` classes,
    or 0 to K - 1.
    """
    found = None if y is None or isinstance(data, VWData) else _cost_values(data, y)
    if found is None:
        return read_labels(data, "classes", y, sample_weight, owner)
    values, names = found
    count = names if isinstance(names, int) else len(names)
    if classes and not isinstance(names, int) and {*names} & {*classes}:
        for name in (name for name in names if name not in classes):
            raise DataError(f"its costs are for none of the classes {classes}", column=str(name))
    if isinstance(names, int) or (classes is not None and set(names) != set(classes)):
        names = classes or list(known) or list(range(count))
    if len(names) != count:
        raise DataError(
            f"found {count} costs; expected {len(names)}, one per class", column="y", row=0
        )
    return Labels("costs", values, names, read_weights(sample_weight))
