"""Inputs whose cost could grow faster than their size."""

from collections.abc import Callable

import leveret as lv


def _counts(rows: int) -> list[dict[str, float]]:
    """Each row brings five new keys."""
    return [{f"w{5 * row + at}": 1.0 for at in range(5)} | {"bias": 1.0} for row in range(rows)]


def _fit_and_predict(X: object, rows: int) -> Callable[[], object]:
    labels = [row % 3 for row in range(rows)]
    return lambda: lv.OneAgainstAll(passes=1).fit(X, labels).predict(X)


def column_of_dicts(scale: int) -> Callable[[], object]:
    return _fit_and_predict({"counts": _counts(10_000 * scale)}, 10_000 * scale)


def list_of_sparse_dicts(scale: int) -> Callable[[], object]:
    return _fit_and_predict(_counts(500 * scale), 500 * scale)


# Each makes its input at `scale` times the base size, and gives the work to measure.
CASES = {
    "a column of dicts with a growing vocabulary": column_of_dicts,
    "a list of sparse dicts with a growing vocabulary": list_of_sparse_dicts,
}
