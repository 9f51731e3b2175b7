"""What `lv.train` needs to know of the rows before it lists its candidates."""

from typing import NamedTuple

import numpy as np

from leveret._data.columns.profile import NAME_OF_TIME, ColumnProfile, profile
from leveret._data.dataset import Dataset
from leveret._errors import DataError
from leveret._estimators.encodings import Encodings
from leveret._estimators.fitting import typed_for
from leveret._spec.defaults import Features
from leveret._spec.planning import Request, reader_for

# Rows are in time order if a column's ranks correlate with their positions at least so much.
_LEAST_CORRELATION = 0.9


class Description(NamedTuple):
    data: Dataset  # with its columns typed
    features: Features
    columns: int  # that are used
    texts: list[str]  # the columns of running text whose encoding is left open
    has_prose: bool  # rather than only short strings, which may as well be categories
    left_out: list[str]
    classes: int
    time: str | None  # a column by which the rows are in order
    is_skewed: bool = False  # the target is never negative, and has a long upper tail


def describe(data: Dataset, request: Request, threads: int | None) -> Description:
    data = typed_for(data, request)
    layout, declared = data.first_layout(), data.choice.declared()
    rows = profile(data, layout, {}, complete=True)
    encodings = Encodings(rows, layout, data.choice, request)
    used = {name: own for name, own in rows.columns.items() if name not in encodings.left_out}
    is_chosen = data.choice.features is not None or declared
    if not (is_chosen or any(map(_is_usable, used.values()))):
        raise DataError(
            "X has no column to learn from: each is empty, constant or an identifier; pass other "
            "columns, or name those to use in features="
        )
    features = encodings.features()
    kinds = ("prose", "strings") if features == "texts" else ("prose",)
    texts = [name for name, own in used.items() if own.content in kinds and name not in declared]
    classes = 0
    if data.labels.kind in ("classes", "sets"):
        reader = reader_for(request.options)
        classes = len(reader.survey(data.input(None), threads).classes)
    times = {name: own for name, own in rows.columns.items() if _orders_rows(name, own)}
    time = max(times, key=lambda name: len(np.unique(times[name].numbers)), default=None)
    has_prose = any(own.content == "prose" for own in used.values())
    return Description(
        data, features, len(used), texts, has_prose, encodings.left_out, classes, time
    )


def _is_usable(column: ColumnProfile) -> bool:
    is_constant = column.content == "numbers" and np.ptp(column.numbers) == 0
    return not (column.content == "nothing" or column.is_identifier or is_constant)


def _orders_rows(name: str, column: ColumnProfile) -> bool:
    """Whether it looks like a time, and rises or falls from the first row to the last."""
    if not (
        column.content == "dates" or (column.content == "numbers" and NAME_OF_TIME.search(name))
    ):
        return False
    times = column.numbers[np.isfinite(column.numbers)]
    distinct, which, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return False
    ranks = (counts.cumsum() - counts / 2)[which]
    return bool(abs(np.corrcoef(ranks, np.arange(len(times)))[0, 1]) >= _LEAST_CORRELATION)
