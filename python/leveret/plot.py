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

from leveret._backends.factory import native
from leveret._backends.inspection import effect as effect_of
from leveret._data.arrays import group_ends
from leveret._data.sources.recognition import Inputs, open_data
from leveret._errors import printable
from leveret._estimators.base import Estimator, backend_of
from leveret._evaluation.result import Evaluation
from leveret._spec.parameters import whole

__all__ = [
    "confusion_matrix",
    "coverage",
    "effect",
    "history",
    "learning_curve",
    "reliability",
    "top_features",
]

_FOR, _AGAINST = "#2f6f8f", "#c1502e"
_LONGEST_LABEL = 40
_MOST_CLASSES_WITH_COUNTS, _MOST_CLASSES_IN_A_MATRIX, _PAIRS_SHOWN = 15, 30, 20


def _axes(ax: Axes | None, width: float = 6.4, height: float = 4) -> Axes:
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
                result = fresh.evaluate(test, y)
            tested.append(np.fmax(result.mean_cost, result.mean_squared_error))
    ax = _line(ax, rows, progressive, "Rows learned", "Loss")
    ax.lines[-1].set_label("progressive, over all rows so far")
    if tested:
        ax.plot(rows, tested, marker=".", color=_AGAINST, label="on the test table")
    ax.set_xscale("log")
    ax.legend()
    return ax


def confusion_matrix(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """True by predicted classes, coloured by each answer's share of its true class.

    With more than 30 classes it shows the most confused pairs instead.
    """
    if len(evaluation.classes) > _MOST_CLASSES_IN_A_MATRIX:
        return _confused_pairs(evaluation, ax)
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


def _confused_pairs(evaluation: Evaluation, ax: Axes | None) -> Axes:
    pairs = evaluation.confusions.slice(0, _PAIRS_SHOWN).to_pylist()
    names = [f"{_label(pair['true'])} → {_label(pair['predicted'])}" for pair in pairs]
    ax = _bars(ax, names, [pair["weight"] for pair in pairs])
    ax.set(xlabel="Rows", ylabel="True → predicted")
    return ax


def _bars(ax: Axes | None, names: list[str], lengths: list[float]) -> Axes:
    ax = _axes(ax, max(6.4, 3 + 0.08 * max(map(len, names), default=0)), 1.2 + 0.24 * len(names))
    ax.barh(range(len(names)), lengths, color=[_FOR if each > 0 else _AGAINST for each in lengths])
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _line(ax: Axes | None, across: object, up: object, xlabel: str, ylabel: str) -> Axes:
    ax = _axes(ax)
    ax.plot(np.asarray(across), np.asarray(up), marker=".", color=_FOR)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.3)
    return ax


def reliability(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Accuracy by confidence. True probabilities lie on the diagonal."""
    bins = evaluation.reliability
    ax = _line(ax, bins["confidence"], bins["accuracy"], "Confidence", "Accuracy")
    ax.plot([0, 1], [0, 1], color="grey", linestyle=":")
    return ax


def coverage(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Accuracy by the share of rows answered, surest first, with some of the thresholds."""
    steps = evaluation.coverage
    ax = _line(ax, steps["coverage"], steps["accuracy"], "Share of rows answered", "Accuracy")
    for step in steps.to_pylist()[::-3]:
        text, place = f"≥ {step['threshold']:.3g}", (step["coverage"], step["accuracy"])
        ax.annotate(text, place, (3, 3), textcoords="offset points", fontsize=8)
    return ax


def history(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The loss on held-out rows by pass, with the pass that was chosen."""
    if not (entries := model.history_):
        raise ValueError("this model has no history; give fit an eval_set")
    columns = pa.Table.from_pylist(entries)
    ax = _line(ax, columns["pass"], columns["validation_loss"], "Passes", "Loss on held-out rows")
    chosen = next(each["pass"] for each in entries if each["chosen"])
    ax.axvline(chosen, color=_AGAINST, linestyle=":")
    return ax


def top_features(
    model: Estimator, label: object = None, k: int = 20, *, ax: Axes | None = None
) -> Axes:
    """Bars for `model.top_features(label, k)`, which needs `keep_names=True`."""
    found = model.top_features(label, k).to_pydict()
    ax = _bars(ax, [_label(name) for name in found["feature"]], found["weight"])
    ax.set_xlabel("Weight" if label is None else f"Weight for {_label(label)}", parse_math=False)
    return ax


def effect(
    model: Estimator, column: str | int, label: object = None, *, ax: Axes | None = None
) -> Axes:
    """What a column's curve adds to the score, compared with a typical value of it.

    Args:
        model: Any model with curves, as `fit` gives.
        column: A column of numbers or of dates, or a position in an array.
        label: The class whose score is meant. With more than two and none given, each is drawn.
        ax: Where to draw.
    """
    backend = backend_of(model)
    classes = backend.classes().tolist()
    labels = classes if label is None and len(classes) > 2 else [label]
    curves = [effect_of(native(backend, "effect"), str(column), each) for each in labels]
    ax = _axes(ax)
    for name, places, effects in curves:
        across = places if name == str(column) else np.array(places).astype("datetime64[s]")
        ax.plot(across, effects, marker=".", color=_FOR if len(labels) == 1 else None)
    if 1 < len(labels) <= _MOST_CLASSES_WITH_COUNTS:
        for text in ax.legend(ax.lines[-len(labels) :], map(_label, labels)).get_texts():
            text.set_parse_math(False)
    ax.set_xlabel(_label(column), parse_math=False)
    ax.set_ylabel("Effect" if label is None else f"Effect on {_label(label)}", parse_math=False)
    ax.grid(alpha=0.3)
    return ax
