"""What all the pictures share."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from leveret._errors import printable

FOR, AGAINST = "#2f6f8f", "#c1502e"
MOST_CLASSES_NAMED = 15
_LONGEST_LABEL = 40


def axes(ax: Axes | None, width: float = 6.4, height: float = 4) -> Axes:
    return ax or pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def label_of(name: object) -> str:
    text = printable(" ".join(str(name).split()))
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def bars(ax: Axes | None, names: list[str], lengths: list[float]) -> Axes:
    ax = axes(ax, max(6.4, 3 + 0.08 * max(map(len, names), default=0)), 1.2 + 0.24 * len(names))
    ax.barh(range(len(names)), lengths, color=[FOR if each > 0 else AGAINST for each in lengths])
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def line(
    ax: Axes | None, across: object, up: object, xlabel: str, ylabel: str, marker: str = "."
) -> Axes:
    ax = axes(ax)
    ax.plot(np.asarray(across), np.asarray(up), marker=marker, color=FOR)
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    ax.grid(alpha=0.3)
    return ax
