"""Pictures of an evaluation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from leveret._evaluation.result import Evaluation
from leveret.plot._drawing import AGAINST, MOST_CLASSES_NAMED, axes, bars, label_of, line

_MOST_CLASSES_IN_A_MATRIX, _PAIRS_SHOWN = 30, 20
# The thresholds that are marked on a curve are those nearest to these recalls.
_RECALLS_MARKED = (0.1, 0.3, 0.5, 0.7, 0.9)


def confusion_matrix(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plot the confusion matrix, coloured by each cell's share of its true class.

    Counts are written in the cells for up to 15 classes. With more than 30 classes, bars show the
    20 most frequent confusions instead.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned for a model that gives each row one class.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    if len(evaluation.classes) > _MOST_CLASSES_IN_A_MATRIX:
        return _confused_pairs(evaluation, ax)
    if not (names := [label_of(name) for name in evaluation.classes]):
        raise ValueError("this evaluation has no classes")
    matrix = evaluation.confusion_matrix
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    side = min(3.5 + 0.13 * len(names) + 0.05 * max(map(len, names)), 20)
    ax = axes(ax, side + 1, side)
    # The square root makes rare confusions visible beside the diagonal.
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="Share of the true class")
    style: dict[str, Any] = {"parse_math": False, "fontsize": 10 if len(names) < 25 else 7}
    ax.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 3 else 0, **style)
    ax.set_yticks(range(len(names)), names, **style)
    ax.set(xlabel="Predicted", ylabel="True")
    if len(names) <= MOST_CLASSES_NAMED:
        for row, column in np.argwhere(matrix):
            colour = "white" if shares[row, column] > 0.35 else "black"
            count = f"{matrix[row, column]:g}"
            ax.text(column, row, count, ha="center", va="center", color=colour, fontsize=8)
    return ax


def _confused_pairs(evaluation: Evaluation, ax: Axes | None) -> Axes:
    pairs = evaluation.confusions.slice(0, _PAIRS_SHOWN).to_pylist()
    names = [f"{label_of(pair['true'])} → {label_of(pair['predicted'])}" for pair in pairs]
    ax = bars(ax, names, [pair["weight"] for pair in pairs])
    ax.set(xlabel="Rows", ylabel="True → predicted")
    return ax


def reliability(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plot a reliability diagram: how often a class was true, by its predicted probability.

    A well calibrated model lies on the diagonal. With two classes the probability is that of the
    second class, and otherwise that of each row's likeliest class.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned for a classifier with probabilities.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    if bins := getattr(evaluation, "positive_rates", None):
        name, across, up = label_of(evaluation.classes[1]), bins["probability"], bins["rate"]
        ax = line(ax, across, up, f"Predicted probability of {name}", f"Share of rows with {name}")
    else:
        across, up = evaluation.reliability["confidence"], evaluation.reliability["accuracy"]
        ax = line(ax, across, up, "Probability of the likeliest class", "Accuracy")
    # The probabilities of a rare class would otherwise be squeezed into a corner.
    end = min(1, 1.1 * max(np.max(across), np.max(up)))
    ax.plot([0, end], [0, end], color="grey", linestyle=":")
    return ax


def roc(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of the second of two classes, with some thresholds marked.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned for a model of two classes, on rows of both.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    steps, name = evaluation.by_threshold, label_of(evaluation.classes[-1])
    across, up = (np.append(0, steps[own]) for own in ("false_positive_rate", "recall"))
    ax = line(ax, across, up, "False positive rate", f"Recall of {name} (true positive rate)", "")
    ax.plot([0, 1], [0, 1], color="grey", linestyle=":")
    ax.set_title(f"ROC AUC {evaluation.roc_auc:.3f}")
    return _with_thresholds(ax, evaluation, "false_positive_rate", "recall", (6, -10))


def precision_recall(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plot the precision-recall curve of the second of two classes, with some thresholds marked.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned for a model of two classes, on rows of both.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    steps, name = evaluation.by_threshold, label_of(evaluation.classes[-1])
    ax = line(ax, steps["recall"], steps["precision"], f"Recall of {name}", "Precision", "")
    ax.axhline(steps["precision"][-1].as_py(), color="grey", linestyle=":")  # of guessing
    ax.set(ylim=(0, 1.08), title=f"Average precision {evaluation.average_precision:.3f}")
    return _with_thresholds(ax, evaluation, "recall", "precision", (4, 4))


def _with_thresholds(
    ax: Axes, evaluation: Evaluation, across: str, up: str, offset: tuple[int, int]
) -> Axes:
    steps = evaluation.by_threshold
    marked = np.unique(steps["recall"].to_numpy().searchsorted(_RECALLS_MARKED))
    for step in steps.take(marked).to_pylist():
        text, place = f"≥ {step['threshold']:.3g}", (step[across], step[up])
        ax.scatter(*place, s=14, color=AGAINST, zorder=3)
        ax.annotate(text, place, offset, textcoords="offset points", fontsize=8)
    return ax


def coverage(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plot the accuracy against the share of rows answered, taking the most confident first.

    Use it to choose a confidence threshold below which to abstain. Some thresholds are marked.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned for a model that gives each row one class.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes with the plot.
    """
    steps = evaluation.coverage
    ax = line(ax, steps["coverage"], steps["accuracy"], "Share of rows answered", "Accuracy")
    for step in steps.to_pylist()[::-3]:
        text, place = f"≥ {step['threshold']:.3g}", (step["coverage"], step["accuracy"])
        ax.annotate(text, place, (3, 3), textcoords="offset points", fontsize=8)
    return ax
