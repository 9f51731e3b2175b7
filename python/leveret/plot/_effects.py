"""The picture of what one column adds to a score."""

# ruff: noqa: SLF001
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from leveret._backends import inspection, reasons
from leveret._data.arrays import Floats
from leveret._data.lazy_arrow import pc
from leveret._data.sources.recognition import Inputs
from leveret._estimators.base import Estimator
from leveret._spec.columns import Curve, Number, Time
from leveret.plot._drawing import FOR, MOST_CLASSES_NAMED, axes, bars, label_of

_MOST_POINTS, _MOST_DOTS, _MOST_CATEGORIES = 24, 2000, 20
_BINS, _COARSE_BINS = 40, 8
_HEIGHT_OF_ROWS = 0.15  # as a share of the picture's


def effect(
    model: Estimator,
    column: str | int,
    label: object = None,
    *,
    X: Inputs | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot what one column adds to the score, compared with a typical value.

    Numbers and dates are drawn as a curve, above a grey histogram of their values. Categories are
    drawn as bars.

    Parameters
    ----------
    model : estimator
        A fitted model with a built-in learner.
    column : str or int
        The name of the column, or its position in an array.
    label : str, int or bool, optional
        The class whose score to draw. By default, a model of more than two classes gets a curve for
        each class. Its bars need a label.
    X : table or array, optional
        Rows in memory, whose contributions from `explain` are drawn. Every column but a `Curve` or
        a `Time` needs them, since the model keeps only the hashes of categories.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    backend, name = model._native("effect"), str(column)
    if (spec := model.columns_.get(name)) is None:
        known = [own for own, spec in model.columns_.items() if spec][:10]
        raise ValueError(f"the model reads no column {name!r}; it reads {known}")
    has_one_score = inspection.outputs_for(backend, label) is not None
    labels = [label] if has_one_score else backend.classes().tolist()
    of = "the score" if label is None else f"the score of {label_of(label)}"
    if X is None and not isinstance(spec, Curve | Time):
        raise ValueError(f"column {name!r} has no curve; pass some rows as X=, to draw its values")
    if not isinstance(spec, Curve | Time | Number):
        if not has_one_score:
            raise ValueError("the effect differs from class to class; give the label of one")
        ax = _categories(_lines(model, X, name, label), ax)
        ax.set_xlabel(f"Mean effect on {of}", parse_math=False)
        ax.set_ylabel(f"{label_of(name)} (rows)", parse_math=False)
        return ax

    def shown(numbers: Floats) -> Any:
        return numbers.astype("datetime64[s]") if isinstance(spec, Time) else numbers

    ax, colour = axes(ax), FOR if has_one_score else None
    given = None if X is None else reasons.numbers_of(backend, model._single_rows(X), name)
    for each in labels:
        if given is None:
            numbers, parts = reasons.typical_numbers(backend, name, each)
        else:
            lines = _lines(model, X, name, each)
            numbers, parts = given[lines["row"].to_numpy()], lines["contribution"].to_numpy()
        numbers, parts = numbers[np.isfinite(numbers)], parts[np.isfinite(numbers)]
        curve = inspection.effect(backend, name, each) if given is None else None
        if not (curve or len(numbers)):
            raise ValueError(f"there is no number to draw in column {name!r}; pass rows as X=")
        places, effects = map(np.array, curve[1:]) if curve else _means(numbers, parts)
        ax.plot(shown(places), effects, marker=".", color=colour)
        if given is not None and has_one_score:
            some = slice(None, None, 1 + len(numbers) // _MOST_DOTS)
            ax.scatter(shown(numbers[some]), parts[some], s=4, color=FOR, alpha=0.15, linewidths=0)
    if 1 < len(labels) <= MOST_CLASSES_NAMED:
        for text in ax.legend(ax.lines[-len(labels) :], map(label_of, labels)).get_texts():
            text.set_parse_math(False)
    if has_rows := len(np.unique(numbers)) > 1:
        edges, heights = _density(numbers, is_made_up=given is None)
        style: dict[str, Any] = {"step": "post", "color": "grey", "alpha": 0.35, "linewidth": 0}
        ax.fill_between(shown(edges), heights, transform=ax.get_xaxis_transform(), **style)
        low, high = ax.get_ylim()
        ax.set_ylim(low - _HEIGHT_OF_ROWS * (high - low), high)
    ax.set_xlabel(label_of(name) + " (grey: where the rows lie)" * has_rows, parse_math=False)
    ax.set_ylabel(f"Effect on {of}", parse_math=False)
    if isinstance(spec, Time):
        dates = ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(dates)
    ax.grid(alpha=0.3)
    return ax


def _lines(model: Estimator, X: Any, name: str, label: object) -> Any:
    lines = model.explain(X, label, by="column")
    return lines.filter(pc.equal(lines["column"], name))


def _categories(lines: Any, ax: Axes | None) -> Axes:
    means = lines.group_by("value", use_threads=False).aggregate(
        [("contribution", "mean"), ("row", "count")]
    )
    common = means.sort_by([("row_count", "descending")]).slice(0, _MOST_CATEGORIES)
    found = common.sort_by([("contribution_mean", "descending")]).to_pydict()
    names = [
        f"{'missing' if value is None else label_of(value)} ({count:,})"
        for value, count in zip(found["value"], found["row_count"], strict=True)
    ]
    return bars(ax, names, found["contribution_mean"])


def _means(numbers: Floats, parts: Floats) -> tuple[Floats, Floats]:
    """The mean number and part in bins of about as many rows, or for each of a few numbers."""
    if len(edges := np.unique(numbers)) > _MOST_POINTS:
        edges = np.quantile(numbers, np.arange(_MOST_POINTS) / _MOST_POINTS)
    bins = np.unique(edges.searchsorted(numbers, "right"), return_inverse=True)[1]
    counts = np.bincount(bins)
    return np.bincount(bins, numbers) / counts, np.bincount(bins, parts) / counts


def _density(numbers: Floats, *, is_made_up: bool) -> tuple[Floats, Floats]:
    """The edges of bins, and the height of the one that starts at each."""
    places, counts = np.unique(numbers, return_counts=True)
    if len(places) > _BINS and not is_made_up:
        edges = np.linspace(places[0], places[-1], _BINS + 1)
    else:
        middles = (places[1:] + places[:-1]) / 2
        inner = middles
        if len(places) > _BINS // 2:  # made-up numbers come in clumps, which narrow bins would show
            steps = (counts.cumsum()[:-1] * _COARSE_BINS) // len(numbers)
            inner = middles[np.diff(steps, prepend=0) > 0]
        edges = np.array([2 * places[0] - middles[0], *inner, 2 * places[-1] - middles[-1]])
    density = np.histogram(numbers, edges, density=True)[0]
    return edges, np.append(_HEIGHT_OF_ROWS * density / density.max(), 0)
