"""Cost matrices, with a row per true class and a column per predicted one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret._labels import ClassName, class_names


def labelled_rows(cost_matrix: Any) -> Mapping[Any, Any] | None:
    """A dict of dicts, or the same from a pandas frame that has labels."""
    if isinstance(cost_matrix, Mapping):
        return cost_matrix
    if not hasattr(cost_matrix, "iloc") or not hasattr(cost_matrix, "columns"):
        return None
    rows, columns = list(cost_matrix.index), list(cost_matrix.columns)
    unlabelled = list(range(len(rows)))
    if len(rows) != len(columns) or rows == columns == unlabelled:
        return None
    # With labels on one side only, the other is in the same order.
    if set(rows) != set(columns) and unlabelled in (rows, columns):
        rows = columns = columns if rows == unlabelled else rows
    costs = [dict(zip(columns, row, strict=True)) for row in np.asarray(cost_matrix).tolist()]
    return dict(zip(rows, costs, strict=True))


def named_classes(cost_matrix: Any) -> list[ClassName] | None:
    rows = labelled_rows(cost_matrix)
    return class_names(rows) if rows else None


def cost_array(cost_matrix: Any, classes: Sequence[Any]) -> NDArray[np.float64]:
    """The costs in the order of `classes`, which is also that of a matrix without labels."""
    if (rows := labelled_rows(cost_matrix)) is not None:
        cost_matrix = [[_cost(rows, true, answer) for answer in classes] for true in classes]
    costs, size = np.asarray(cost_matrix, np.float64), len(classes)
    if costs.shape != (size, size) or not (np.abs(costs) <= np.finfo(np.float32).max).all():
        raise ValueError(
            f"cost_matrix must be {size} x {size} finite numbers, a row per true class; "
            "if the data lacks some classes, name them all with classes="
        )
    return costs


def _cost(rows: Mapping[Any, Any], true: Any, answer: Any) -> Any:
    row = rows.get(true)
    if not isinstance(row, Mapping) or answer not in row:
        raise ValueError(f"cost_matrix has no cost for predicting {answer!r} for class {true!r}")
    return row[answer]
