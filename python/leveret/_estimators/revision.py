"""A model that `partial_fit` began on few rows revises its curves and units as more come.

It keeps a sketch of each column of numbers, and plans again from those whenever the rows have
doubled. Batches are cut at those rows, so the model does not depend on their sizes.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._backends.factory import native
from leveret._core import Model
from leveret._data.columns.curves import default_trend
from leveret._data.columns.profile import (
    ColumnProfile,
    Profile,
    is_latest,
    look_like_codes,
    targets_and_weights,
)
from leveret._data.columns.sample import Numbers, Sample, numbers_in, vectors_in
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels
from leveret._estimators.plan import plan
from leveret._spec.planning import Request, class_factors
from leveret._types import Column, Layout, Sketch, Summary

SETTLED_ROWS = 4096  # enough for good quantiles, so revisions end here
# A model is revised after each of its first 16 rows, and then at each power of two.
_REVISIONS = sorted({*range(2, 16), *(2**power for power in range(SETTLED_ROWS.bit_length()))})


def start_sketching(model: Model, first_rows: Sample, labels: Labels) -> None:
    """Starts the sketches of a new model with its first rows, if it has curves or units."""
    columns = columns_of(model.layout() or {})
    has_weights = labels.weights or model.options()["class_weights"]
    has_curves = any(_width(each) or each.get("if_numbers") for each in columns)
    if has_weights or has_curves or model.status().target_unit:
        model.sketch(_sketched_numbers(first_rows, labels, model))


def learn_revising(backend: Backend, data: Dataset, run: Run, request: Request) -> Summary:
    model, count = native(backend, "partial_fit").model, data.source.count
    status = model.status()
    seen = status.rows_learned + status.rows_skipped
    if count is None or data.choice.group:  # streams and groups cannot be cut at any row
        numbers = _numbers(data, model, 0, min(count or SETTLED_ROWS, SETTLED_ROWS))
        model.sketch(numbers)
        if (total := seen + numbers.shape[1]).bit_length() > seen.bit_length():
            _revise(model, data, request, numbers[:, -1], total)
        return backend.learn(data, run)
    summaries = []
    for start, end in _segments(seen, count):
        # A row that triggers a revision is sketched first; others only once they are learned.
        if is_due := seen + end in _REVISIONS:
            model.sketch(numbers := _numbers(data, model, start, end))
            _revise(model, data, request, numbers[:, -1], seen + end)
        summaries.append(backend.learn(data._replace(span=(start, end)), run))
        if not is_due and seen + end < SETTLED_ROWS:
            model.sketch(_numbers(data, model, start, end))
    return Summary.of_all(summaries)


def _segments(seen: int, count: int) -> Iterator[tuple[int, int]]:
    """Cuts a batch so that each row that triggers a revision is a segment of its own."""
    cuts = {cut - seen for rows in _REVISIONS for cut in (rows - 1, rows) if 0 < cut - seen < count}
    return pairwise([0, *sorted(cuts), count])


def columns_of(layout: Layout) -> list[Column]:
    if "curves" in layout:
        return [{"name": "", "encoding": {"kind": "curves", "each": layout["curves"]["each"]}}]
    return layout.get("columns", [])


def _width(column: Column) -> int:
    """The number of curves that encode the column."""
    encoding = column["encoding"] or {}
    return len(encoding.get("each", ())) or int("knots" in encoding or bool(encoding.get("trend")))


def _numbers(data: Dataset, model: Model, start: int, end: int) -> Numbers:
    sample = Sample(data, model.layout() or {}, np.arange(start, end))
    return _sketched_numbers(sample, data.labels, model)


def _sketched_numbers(sample: Sample, labels: Labels, model: Model) -> Numbers:
    """A matrix with a column per row: targets, weights, and then each column's numbers."""
    columns, factors = columns_of(model.layout() or {}), class_factors(model.options())
    lines = np.full((2 + sum(_width(each) or 1 for each in columns), len(sample.rows)), np.nan)
    targets, weights = targets_and_weights(sample, labels, factors)
    found: list[tuple[int, int, Numbers | None]] = [(0, 1, targets), (1, 1, weights)]
    at = 2
    for column in columns:
        name, width = column["name"], _width(column)
        if "each" in (column["encoding"] or {}):
            found.append((at, width, vectors_in(sample.column(name)) if name else sample.matrix()))
        elif width or column.get("if_numbers"):
            found.append((at, 1, numbers_in(sample.column(name))))
        at += width or 1
    for at, width, own in found:
        if own is not None and own.size == width * len(sample.rows):  # or training refuses it
            lines[at : at + width] = own
    return lines


def _revise(model: Model, data: Dataset, request: Request, latest: Numbers, rows: int) -> None:
    layout, sketches = model.layout() or {}, model.sketches()
    lines = [np.repeat(np.array(own["values"], np.float64), own["counts"]) for own in sketches]
    columns, at = {}, 2
    for column in columns_of(layout):
        own = slice(at, at + (_width(column) or 1))
        columns[column["name"]] = _profile(column, sketches[own], lines[own], latest[at])
        at = own.stop
    profile = Profile(columns, lines[0], lines[1], rows, None)
    revised = plan(profile, layout, data.choice, request, 1)
    model.revise_curves(revised.layouts[0])
    revised.request.units.apply(model)
    if rows >= SETTLED_ROWS:
        model.sketch(None)


def _profile(
    column: Column, sketches: list[Sketch], lines: list[Numbers], latest: float
) -> ColumnProfile:
    encoding = column["encoding"] or {}
    if not _width(column) or not any(map(len, lines)):
        return ColumnProfile("other")
    if encoding["kind"] == "time":
        was_in_order = (encoding["trend"] or {})["scale"] == default_trend()["scale"]
        is_in_order = was_in_order and is_latest(latest, lines[0])
        return ColumnProfile("dates", lines[0], is_in_order=is_in_order)
    codes = tuple(
        look_like_codes(line, own["repeats"]) for line, own in zip(lines, sketches, strict=True)
    )
    if encoding["kind"] == "curve":
        return ColumnProfile("numbers", lines[0], codes=codes)
    vectors = np.full((len(lines), max(map(len, lines))), np.nan)
    for vector, line in zip(vectors, lines, strict=True):
        vector[: len(line)] = line
    return ColumnProfile("vectors", vectors, codes=codes)
