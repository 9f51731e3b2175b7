"""Telling the kind of problem from the target."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from leveret._core import distinct_labels
from leveret._data.columns.sample import Numbers, decoded, holds_dates, holds_numbers, numbers_in
from leveret._data.conversion import to_arrow
from leveret._data.labels.classes import separators_of
from leveret._data.labels.recognition import are_column_names, row_values
from leveret._data.schema import as_typed, is_text
from leveret._data.sources.tables import Data
from leveret._errors import DataError
from leveret._estimators.cost_sensitive import CostSensitiveOneAgainstAll
from leveret._estimators.loading import Loaded
from leveret._estimators.multilabel import MultiLabel
from leveret._estimators.one_against_all import BinaryClassifier, OneAgainstAll
from leveret._estimators.ranker import Ranker
from leveret._estimators.regressor import Regressor
from leveret._types import Array, Hints

Problem: TypeAlias = Literal["classes", "binary", "labels", "number", "costs", "ranking"]
ESTIMATORS: dict[str, type[Loaded]] = {
    "classes": OneAgainstAll,
    "binary": BinaryClassifier,
    "labels": MultiLabel,
    "number": Regressor,
    "costs": CostSensitiveOneAgainstAll,
    "ranking": Ranker,
}
# Whole numbers are classes if at most 20 differ, or if they count up and occur 5 times on average.
_FEW_VALUES, _ROWS_PER_CLASS = 20, 5
# The squared steps between unrelated frequencies add up to twice their squared spread.
_ROUGHNESS_OF_AMOUNTS = 0.6
# From so many rows on, strings that nearly all differ are not taken for classes.
_ROWS_OF_FREE_TEXT, _SHARE_DISTINCT = 100, 0.9
# A normal distribution has a skewness of 0, and an exponential one of 2.
_LEAST_SKEWNESS = 1.5
# The Poisson loss is computed in the target's own unit, and in 32 bits.
_LEAST_AMOUNT, _LARGEST_AMOUNT = 1e-4, 1e12


def target_names(y: object, source: Data) -> list[str]:
    """The columns that `y` names, if it does."""
    if y is None:
        return list(source.default_labels()[:1])
    return [y] if isinstance(y, str) else list(y) if are_column_names(y, source) else []  # type: ignore[call-overload]


def target_columns(y: Any, source: Data) -> list[pa.Array]:
    """The values of `y`, column by column. Lists stay one column."""
    if names := target_names(y, source):
        batches = list(source.batches(names))
        return [pa.concat_arrays([decoded(batch[name]) for batch in batches]) for name in names]
    if hasattr(y, "columns"):
        return [_column(y[key]) for key in getattr(y, "column_names", y.columns)]
    if hasattr(y, "tocsr"):  # a sparse matrix can only be of indicators
        return [pa.array([[0], [1]])]
    if isinstance(y, np.ndarray) and y.ndim == 2:
        return list(map(_column, y.T))
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | set | frozenset):
        y = [list(row) if isinstance(row, tuple | set | frozenset) else row for row in y]
        return [_whole(to_arrow("y", y))]
    return [_column(y)]


def _column(given: object) -> pa.Array:
    values: Any = row_values("y", given)
    assert isinstance(values, Array)
    return _whole(
        pa.array(values.values) if isinstance(values.values, np.ndarray) else values.values
    )


def _whole(array: Any) -> pa.Array:
    return decoded(array.combine_chunks() if hasattr(array, "combine_chunks") else array)


def problem_of(columns: list[pa.Array], source: Data, *, many_classes: bool = False) -> Problem:
    """With `many_classes`, any whole numbers are classes. Two classes count as "classes" too."""
    hints = source.file.hints if source.file else Hints()
    if len(columns) > 1:
        numbers = np.array([_numbers(own, hints) for own in columns])
        # Columns of 0 and 1 are indicators of labels, unless each row has one class that costs 0.
        are_sets = np.isin(numbers, (0, 1)).all() and ((numbers == 0).sum(axis=0) != 1).any()
        return "labels" if are_sets else "costs"
    kind = (column := columns[0]).type
    if hasattr(kind, "value_field"):
        return "costs" if pa.types.is_floating(kind.value_type) else "labels"
    if is_text(kind):
        # `0,2` is two labels if 0 and 2 also stand alone, unless commas may be decimal marks.
        has_sets = separators_of(distinct_labels(column, None), splits=False) is not None
        if has_sets and not (hints.get("delimiter") == ";" or hints.get("decimal")):
            return "labels"
        kind = (column := _typed(column, hints)).type
        if not holds_numbers(kind) or holds_dates(kind):
            return "labels" if has_sets else "classes"
    values = _numbers(column, hints)
    distinct = np.unique(values := values[np.isfinite(values)])
    if (distinct != distinct.round()).any():
        return "number"
    if len(distinct) <= _FEW_VALUES or many_classes:
        return "classes"
    counts_up = distinct[0] in (0, 1) and distinct[-1] <= len(distinct)
    recur = len(distinct) * _ROWS_PER_CLASS <= len(values)
    are_strings = is_text(columns[0].type) and (not source.file or source.file.has_types())
    return "classes" if (counts_up and recur) or are_strings else "number"


def settled_problem(columns: list[pa.Array], source: Data, given: Problem | None) -> Problem:
    """The problem that is `given` or else plain from the target, which must vary."""
    column = columns[0]
    if len(columns) > 1 or pa.types.is_nested(column.type):
        return given or problem_of(columns, source)
    values = [own for own in column.drop_null().unique().to_pylist() if own == own]
    if len(values) < 2:
        found = f"only the value {values[0]!r}" if values else "no value"
        raise DataError(
            f"found {found}, so there is nothing to learn; pass a target that varies", column="y"
        )
    if given:
        return given
    if pa.types.is_temporal(column.type):
        raise ValueError(
            "y holds dates or times, which are neither classes nor amounts; pass a number, such as "
            "the days until then"
        )
    problem = problem_of(columns, source)
    if problem == "classes" and len(values) >= max(
        _ROWS_OF_FREE_TEXT, _SHARE_DISTINCT * len(column)
    ):
        raise ValueError(
            "nearly every value of y is different, so they may not be classes; pass the column to "
            'predict as y, or problem="classes", "labels" or "number"'
        )
    return "binary" if problem == "classes" and len(values) == 2 else problem


def numbered_counts(columns: list[pa.Array], source: Data) -> Numbers | None:
    """How often each number occurs, for many whole numbers that could number classes."""
    if len(columns) > 1 or pa.types.is_nested(columns[0].type):
        return None
    values = _numbers(columns[0], source.file.hints if source.file else Hints())
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) <= _FEW_VALUES or (distinct != distinct.round()).any():
        return None
    fill_their_range = 0 <= distinct[0] <= distinct[-1] / 100 + 1 and distinct[-1] <= 2 * len(
        distinct
    )
    return counts.astype(np.float64) if fill_their_range and counts.mean() >= 2 else None


def refuse_smooth_classes(counts: Numbers) -> None:
    """Neighbouring ages are about as frequent, but so are classes numbered by frequency."""
    steps, spread = np.diff(counts), counts - counts.mean()
    if steps @ steps < _ROUGHNESS_OF_AMOUNTS * (spread @ spread):
        raise ValueError(
            f"y has {len(counts)} whole numbers, which may be classes or amounts; pass "
            'problem="classes" or problem="number"'
        )


def is_skewed(column: pa.Array, source: Data) -> bool:
    """Whether the numbers are like prices or counts, on which effects may multiply."""
    values = _numbers(column, source.file.hints if source.file else Hints())
    values = values[np.isfinite(values)]
    if not len(values) or values.min() < 0 or not _LEAST_AMOUNT < values.max() < _LARGEST_AMOUNT:
        return False
    centred = (values - values.mean()) / values.max()
    return bool((centred**3).mean() > _LEAST_SKEWNESS * centred.std() ** 3)


def _typed(column: pa.Array, hints: Hints) -> pa.Array:
    return as_typed(pa.record_batch({"label": column}), [{"name": "label"}], hints)[0]


def _numbers(column: pa.Array, hints: Hints) -> Numbers:
    return numbers_in([_typed(column, hints)])
