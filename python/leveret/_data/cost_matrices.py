"""Cost matrices, with a row per true class and a column per predicted one."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leveret._data.labels import class_names
from leveret._types import ClassName

# A dict of dicts, a labelled pandas frame, or an array.
CostMatrix: TypeAlias = Mapping[Any, Mapping[Any, float]] | ArrayLike

# The default of 0/1 costs is a K by K matrix.
_MOST_CLASSES_WITHOUT_COSTS = 2048


def labelled_rows(cost_matrix: Any) -> Mapping[ClassName, object] | None:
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


def named_classes(cost_matrix: CostMatrix | None) -> list[ClassName] | None:
    rows = labelled_rows(cost_matrix)
    return class_names(rows) if rows else None


def cost_array(cost_matrix: object, classes: Sequence[ClassName]) -> NDArray[np.float64]:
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


def sorted_costs(cost_matrix: CostMatrix | None, classes: list[ClassName]) -> list[list[float]]:
    """From the order of `classes` to sorted order. Without a matrix, every mistake costs 1."""
    if cost_matrix is None and len(classes) > _MOST_CLASSES_WITHOUT_COSTS:
        raise ValueError("so many classes without costs are a job for OneAgainstAll")
    costs = 1 - np.eye(len(classes)) if cost_matrix is None else cost_array(cost_matrix, classes)
    order = sorted(range(len(classes)), key=classes.__getitem__)
    return cast(list[list[float]], costs[np.ix_(order, order)].tolist())


def _cost(rows: Mapping[ClassName, object], true: ClassName, answer: ClassName) -> object:
    row = rows.get(true)
    if not isinstance(row, Mapping) or answer not in row:
        raise ValueError(f"cost_matrix has no cost for predicting {answer!r} for class {true!r}")
    return row[answer]
