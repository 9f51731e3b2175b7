"""Pictures of a model. Needs the extra `leveret[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

import warnings
from itertools import pairwise
from typing import Any

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.colors import PowerNorm
except ImportError as error:
    raise ImportError(
        'leveret.plot needs matplotlib; install it with: pip install "leveret[plot]"'
    ) from error

import numpy as np
import pyarrow as pa

from leveret._data.sources import Inputs, open_data
from leveret._errors import printable
from leveret._estimators.base import Estimator
from leveret._estimators.ranker import group_column
from leveret._evaluation.result import Evaluation
from leveret._spec.parameters import whole

__all__ = ["confusion_matrix", "learning_curve", "top_features"]

_FOR, _AGAINST = "#2f6f8f", "#c1502e"
_LONGEST_LABEL = 40
_MOST_CLASSES_WITH_COUNTS = 15


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    return ax or pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _label(name: object) -> str:
    text = printable(" ".join(str(name).split()))
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def learning_curve(
    model: Estimator,
    X: Inputs,
    y: str | list[str],
    *,
    test: Inputs | None = None,
    points: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """The loss of a fresh copy of `model` as it makes one pass over a table, in the given order.

    Args:
        model: It is left as it is.
        X: A table in memory.
        y: The name of its label column, or of its cost columns.
        test: Another table, to draw the loss on: the error rate, mean cost or squared error.
        points: How many times to measure, at evenly growing ratios.
        ax: Where to draw.
    """
    data = open_data(X)
    if not data.count or data.columns is None:
        raise ValueError("learning_curve needs a table in memory, with at least one row")
    table = pa.Table.from_batches(data.batches(data.columns))
    ends = np.geomspace(max(data.count / 100, 1), data.count, whole("points", points, 2, 10_000))
    if (group := group_column(model)) is not None:
        keys = table[group].to_numpy()
        starts = np.append(np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(keys))
        ends = starts[np.searchsorted(starts, ends.round())]
    rows = np.unique(ends.round().astype(int)).tolist()
    fresh: Any = type(model)(**model.get_params(deep=False))
    progressive, tested = [], []
    for start, end in pairwise([0, *rows]):
        fresh.partial_fit(table.slice(start, end - start), y)
        progressive.append(fresh.progressive_loss_)
        if test is not None:
            with warnings.catch_warnings():
                if end < data.count:
                    warnings.filterwarnings("ignore", "the data has classes that the model never")
                result = fresh.evaluate(test, y)
            tested.append(np.fmax(result.mean_cost, result.mean_squared_error))
    ax = _axes(ax, 6.4, 4)
    ax.plot(rows, progressive, marker=".", color=_FOR, label="progressive, over all rows so far")
    if tested:
        ax.plot(rows, tested, marker=".", color=_AGAINST, label="on the test table")
    ax.set(xscale="log", xlabel="Rows learned", ylabel="Loss")
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def confusion_matrix(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """True by predicted classes, coloured by each answer's share of its true class."""
    matrix, names = evaluation.confusion_matrix, [_label(name) for name in evaluation.classes]
    if not names:
        raise ValueError("this evaluation has no classes")
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    side = min(3.5 + 0.13 * len(names) + 0.05 * max(map(len, names)), 20)
    ax = _axes(ax, side + 1, side)
    # The square root makes rare confusions visible beside the diagonal.
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="Share of the true class")
    style: dict[str, Any] = {"parse_math": False, "fontsize": 10 if len(names) < 25 else 7}
    ax.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 3 else 0, **style)
    ax.set_yticks(range(len(names)), names, **style)
    ax.set(xlabel="Predicted", ylabel="True")
    if len(names) <= _MOST_CLASSES_WITH_COUNTS:
        for row, column in np.argwhere(matrix):
            colour = "white" if shares[row, column] > 0.35 else "black"
            count = f"{matrix[row, column]:g}"
            ax.text(column, row, count, ha="center", va="center", color=colour, fontsize=8)
    return ax


def top_features(
    model: Estimator, label: object = None, k: int = 20, *, ax: Axes | None = None
) -> Axes:
    """Bars for `model.top_features(label, k)`, which needs `keep_names=True`."""
    found = model.top_features(label, k).to_pydict()
    weights, places = found["weight"], range(len(found["weight"]))
    ax = _axes(ax, 6.4, 1.2 + 0.24 * len(weights))
    ax.barh(places, weights, color=[_FOR if weight > 0 else _AGAINST for weight in weights])
    ax.set_yticks(places, [_label(name) for name in found["feature"]], parse_math=False)
    ax.invert_yaxis()
    ax.set_xlabel("Weight" if label is None else f"Weight for {_label(label)}", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
