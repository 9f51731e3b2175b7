"""Warnings about a new model that would learn something other than was meant."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from leveret._data import Data, Table, VWData
from leveret._warnings import warn

if TYPE_CHECKING:
    from leveret._estimator import Estimator

# So many rows do not agree by chance.
_ROWS_COMPARED = 200


def warn_before_training(estimator: "Estimator", data: Data, y: Any, sample_weight: Any) -> None:
    if estimator.features is None:
        _warn_of_leak("y", y, data)
        _warn_of_leak("sample_weight", sample_weight, data)
    elif isinstance(data, VWData):
        warn("features= has no effect on VW text: every namespace in it is learned, as written")
    if estimator.__sklearn_is_fitted__() and "form" in estimator._engine.metadata:
        flags = dict(estimator._engine.options["features"])
        if any([*flags.pop("interactions").values(), *flags.values()]):
            warn(
                "fit starts afresh, without the flags for hashing, n-grams and interactions that "
                "the command line gave this model; partial_fit keeps them"
            )


def _warn_of_leak(argument: str, given: Any, data: Data) -> None:
    """`fit(frame, frame["label"])` would learn the label from itself."""
    columns = getattr(given, "column_names", getattr(given, "columns", ()))
    names = [name for name in (getattr(given, "name", None), *columns) if isinstance(name, str)]
    if leaked := [name for name in names if name in (data.columns or ())] or _twins(given, data):
        warn(
            f"{argument} is also the column '{leaked[0]}' of X, which will be used as a feature; "
            f"give {argument} by column name to leave it out, or list the columns in features="
        )


def _start(column: Iterable[Any]) -> Iterator[Any]:
    """The first values, with `None` for whatever is not a plain one."""
    for item in islice(column, _ROWS_COMPARED):
        value = item.as_py() if hasattr(item, "as_py") else item
        yield value if isinstance(value, str | int | float | np.number | np.bool_) else None


def _twins(given: Any, data: Data) -> list[str]:
    """The columns that start with the same values as `given`."""
    if isinstance(given, str) or not (isinstance(given, Sized) and isinstance(given, Iterable)):
        return []
    if not isinstance(data, Table) or len(given) != data.count:
        return []
    values = list(_start(given))
    if None in values or len(values) < _ROWS_COMPARED or len(set(values)) < 2:
        return []
    return [
        name
        for name, column in zip(data.columns, data.raw_columns(), strict=True)
        if all(a == b for a, b in zip(_start(column), values, strict=True))
    ]
