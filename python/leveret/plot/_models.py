"""Pictures of a model and of its training."""

# ruff: noqa: SLF001
import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from leveret._backends import losses
from leveret._data.arrays import group_ends
from leveret._data.sources.recognition import Inputs, open_data
from leveret._estimators.base import Estimator, backend_of
from leveret._spec.parameters import whole
from leveret.plot._drawing import AGAINST, bars, label_of, line


def learning_curve(
    model: Estimator,
    X: Inputs,
    y: str | list[str],
    *,
    test: Inputs | None = None,
    points: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Plot the loss against the number of rows learned.

    A fresh copy of the model makes one pass over the table, in the given order. If the test loss is
    still falling at the right edge, more rows would help.

    Parameters
    ----------
    model : estimator
        An estimator with `partial_fit`. Only its arguments are used, and it is left unchanged.
    X : table
        The training rows, in memory.
    y : str or list of str
        The name of the target column, or the names of the cost columns.
    test : table, optional
        Other rows with the same columns, whose loss is drawn beside the progressive loss.
    points : int, default 20
        How many times to measure. The points are evenly spaced on a logarithmic axis.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    data = open_data(X)
    if not data.count or data.columns is None:
        raise ValueError("learning_curve needs a table in memory, with at least one row")
    table = pa.Table.from_batches(data.batches(data.columns))
    ends = np.geomspace(max(data.count / 100, 1), data.count, whole("points", points, 2, 10_000))
    if (group := getattr(model, "group", None)) is not None:
        boundaries = group_ends(table[group].to_numpy()).astype(np.float64)
        ends = boundaries[np.searchsorted(boundaries, ends.round())]
    rows = np.unique(ends.round().astype(int)).tolist()
    fresh: Any = type(model)(**model.get_params(deep=False))
    progressive, tested = [], []
    for start, end in pairwise([0, *rows]):
        fresh.partial_fit(table.slice(start, end - start), y)
        progressive.append(fresh.progressive_loss_)
        if test is not None:
            # Until the last point, the test table may have classes that the model has yet to meet.
            with warnings.catch_warnings(action="ignore" if end < data.count else None):
                tested.append(_test_loss(fresh, test, y))
    name = tested[-1][0] if tested else fresh.loss_name_
    ax = line(ax, rows, progressive, "Rows learned", name.capitalize())
    ax.lines[-1].set_label("progressive, over all rows so far")
    if tested:
        ax.plot(
            rows, [loss for _, loss in tested], marker=".", color=AGAINST, label="on the test table"
        )
    ax.set_xscale("log")
    ax.legend()
    return ax


def _test_loss(model: Any, test: Inputs, y: str | list[str]) -> tuple[str, float]:
    """Its name and value. It is the progressive loss's measure, if the model has one."""
    backend, data, run = model._test(test, y, None)
    if model.loss_name_ == "log loss":
        return model.loss_name_, model.evaluate(test, y).log_loss
    if backend.capabilities.in_core:
        return model.loss_name_, losses.mean(backend.loss(data, run))
    result = model.evaluate(test, y)
    name = "mean cost" if backend.shape.label == "costs" else model.loss_name_
    return name, np.fmax(result.mean_cost, result.mean_squared_error)


def history(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """Plot the validation loss by pass, and mark the pass that `fit` chose.

    Parameters
    ----------
    model : estimator
        A fitted model with a `history_`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.

    Raises
    ------
    ValueError
        If `history_` is empty. Give `fit` an `eval_set` to fill it.
    """
    if not (entries := model.history_):
        raise ValueError("this model has no history; give fit an eval_set")
    columns = pa.Table.from_pylist(entries)
    name = f"Held-out {losses.validation_name(backend_of(model))}"
    ax = line(ax, columns["pass"], columns["validation_loss"], "Passes", name)
    chosen = next(each["pass"] for each in entries if each["chosen"])
    ax.axvline(chosen, color=AGAINST, linestyle=":")
    return ax


def importance(model: Estimator, k: int = 20, *, ax: Axes | None = None) -> Axes:
    """Plot the columns with the highest `feature_importances_` as bars.

    Parameters
    ----------
    model : estimator
        A model with a built-in learner, fitted on a table or an array.
    k : int, default 20
        The largest number of columns to show.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    shares, names = model.feature_importances_, getattr(model, "feature_names_in_", None)
    best = np.argsort(-shares, kind="stable")[: whole("k", k, 1, 2**32)]
    ax = bars(
        ax, list(map(label_of, best if names is None else names[best])), shares[best].tolist()
    )
    ax.set(xlabel="Importance: share of the movement of the score", ylabel="Column")
    return ax


def top_features(
    model: Estimator, label: object = None, k: int = 20, *, ax: Axes | None = None
) -> Axes:
    """Plot the weights that the model's `top_features` method lists, as bars.

    Parameters
    ----------
    model : estimator
        A linear model that was fitted with `keep_names=True`.
    label : str, int or bool, optional
        The class whose features to show. A model with a single score needs none.
    k : int, default 20
        The largest number of features to show.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    found = model.top_features(label, k).to_pydict()
    ax = bars(ax, [label_of(name) for name in found["feature"]], found["weight"])
    ax.set_xlabel("Weight" if label is None else f"Weight for {label_of(label)}", parse_math=False)
    return ax
