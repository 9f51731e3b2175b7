"""Holding out the latest rows of data that has a time."""

import numpy as np

from leveret._data.arrays import Integers
from leveret._data.columns.sample import Sample, numbers_in
from leveret._data.dataset import Dataset
from leveret._errors import DataError
from leveret._spec.planning import Request
from leveret._types import Column

_SHARE_HELD_OUT = 0.15


def check_time(data: Dataset, request: Request, *, has_eval_set: bool) -> None:
    """Refuses a `time` that could have no effect."""
    if not isinstance(data.time, str):
        raise TypeError(f"time is {data.time!r}; expected the name of a column")
    if data.source.columns is None:
        raise ValueError("time names a column, but X has no named columns")
    if data.time not in data.source.columns:
        raise data.source.missing(data.time)
    reasons = {
        "with eval_set, whose rows are held out instead": has_eval_set,
        "on groups of candidates": data.choice.group,
        "on an SVM, a label tree or another library's learner": not request.capabilities.online,
    }
    for reason in filter(reasons.get, reasons):
        raise ValueError(f"time has no effect {reason}; leave it out")


def latest_rows(data: Dataset, share: float = _SHARE_HELD_OUT) -> Integers:
    """The positions of that share of the rows, in ascending order.

    Among equal times, later rows are later. A row without a time counts as early.
    """
    assert data.time
    rows = data.fold.rows if data.fold else np.arange(data.source.count or 0)
    column: Column = {"name": data.time, "encoding": None}
    column.update(data.types.get(data.time, {}))
    times = numbers_in(Sample(data, {"columns": [column]}, rows).column(data.time))
    if np.isnan(times).all():
        raise DataError("found no date or number; time= needs one of those", column=data.time)
    order = np.argsort(np.where(np.isnan(times), -np.inf, times), kind="stable")
    return np.sort(rows[order[-max(1, round(share * len(rows))) :]])
