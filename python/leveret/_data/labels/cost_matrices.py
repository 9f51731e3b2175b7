"""Cost matrices, with a row per true class and a column per action, which may be a class."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leveret._data.labels.recognition import class_name, class_names
from leveret._types import ClassName

# A dict of dicts, a labelled pandas frame, or an array.
CostMatrix: TypeAlias = Mapping[Any, Mapping[Any, float]] | ArrayLike

# Without a cost matrix one of K * K zeros and ones is built, which limits K.
_MOST_CLASSES_WITHOUT_COSTS = 2048


class Costs(NamedTuple):
    labels: list[ClassName]
    actions: list[ClassName]
    values: NDArray[np.float64]  # labels by actions


def labelled_rows(cost_matrix: Any) -> Mapping[ClassName, object] | None:
    """The matrix as a dict of dicts, or `None` if it has no labels."""
    if isinstance(cost_matrix, Mapping):
        return cost_matrix
    if not hasattr(cost_matrix, "iloc") or not hasattr(cost_matrix, "columns"):
        return None
    rows, columns = list(cost_matrix.index), list(cost_matrix.columns)
    unlabelled = list(range(len(rows)))
    if columns == list(range(len(columns))) and (rows == unlabelled or len(rows) != len(columns)):
        return None
    # With labels on one side only, the other is in the same order.
    if len(rows) == len(columns) and set(rows) != set(columns) and unlabelled in (rows, columns):
        rows = columns = columns if rows == unlabelled else rows
    costs = [dict(zip(columns, row, strict=True)) for row in np.asarray(cost_matrix).tolist()]
    return dict(zip(rows, costs, strict=True))


def costs_for(cost_matrix: object, classes: Sequence[ClassName]) -> Costs:
    """The matrix with `classes` first, in that order, among both its rows and its columns.

    A matrix without labels is square, and already in that order.
    """
    labels, actions = list(classes), list(classes)
    if (rows := labelled_rows(cost_matrix)) is not None:
        actions, known = _actions(rows, labels), set(labels)
        labels += [
            class_name(label)
            for label, row in rows.items()
            if label not in known and isinstance(row, Mapping) and row.keys() >= set(actions)
        ]
        cost_matrix = [[_cost(rows, true, answer) for answer in actions] for true in labels]
    costs, shape = np.asarray(cost_matrix, np.float64), (len(labels), len(actions))
    if costs.shape != shape or not (np.abs(costs) <= np.finfo(np.float32).max).all():
        raise ValueError(
            f"cost_matrix must be {shape[0]} x {shape[1]} finite numbers, a row per true class; "
            "if the data lacks some classes, name them all with classes=; for actions that are "
            "not classes, give a dict of dicts or a labelled frame"
        )
    return Costs(labels, actions, costs)


def labelled_costs(cost_matrix: CostMatrix | None, classes: list[ClassName] | None) -> Costs | None:
    """A labelled matrix for training, with both sides sorted.

    `classes` may name actions too. Rows that it leaves out go, and so do their columns.
    """
    if not (rows := labelled_rows(cost_matrix)):
        return None
    every = class_names(rows)
    offered = set(_actions(rows, every)) if classes and not rows.keys() >= set(classes) else ()
    labels = sorted(name for name in classes or every if name in rows or name not in offered)
    labels = labels or sorted(every)
    left_out = set(every).difference(labels)
    kept = {name: _without(rows.get(name), left_out) for name in labels}
    _, actions, values = costs_for(kept, labels)
    if len({type(action) for action in actions}) > 1:
        raise ValueError(
            f"the actions of cost_matrix are {actions}; for training they must be all strings or "
            "all integers, such as -1 for one that is not a class"
        )
    order = sorted(range(len(actions)), key=actions.__getitem__)
    return Costs(labels, sorted(actions), values[:, order])


def sorted_costs(cost_matrix: CostMatrix | None, classes: list[ClassName]) -> list[list[float]]:
    """From the order of `classes` to sorted order. Without a matrix, every mistake costs 1."""
    if cost_matrix is None and len(classes) > _MOST_CLASSES_WITHOUT_COSTS:
        raise ValueError("so many classes without costs are a job for OneAgainstAll")
    costs = costs_for(1 - np.eye(len(classes)) if cost_matrix is None else cost_matrix, classes)
    order = sorted(range(len(classes)), key=classes.__getitem__)
    return cast(list[list[float]], costs.values[np.ix_(order, order)].tolist())


def _without(row: object, names: set[ClassName]) -> object:
    return {key: row[key] for key in row if key not in names} if isinstance(row, Mapping) else row


def _actions(rows: Mapping[ClassName, object], classes: list[ClassName]) -> list[ClassName]:
    """The classes that have a column, and then the other columns. A class that has one only in
    another spelling is listed too, so that its missing cost is reported."""
    own = (row for name in classes if isinstance(row := rows.get(name), Mapping))
    offered, known = dict.fromkeys(action for row in own for action in row), set(classes)
    others = [class_name(action) for action in offered if action not in known]
    alike = {str(action).strip().casefold() for action in others}
    first = [name for name in classes if name in offered or str(name).strip().casefold() in alike]
    return first + others or classes


def _cost(rows: Mapping[ClassName, object], true: ClassName, answer: ClassName) -> object:
    row = rows.get(true)
    if not isinstance(row, Mapping) or answer not in row:
        raise ValueError(f"cost_matrix has no cost for predicting {answer!r} for class {true!r}")
    return row[answer]
