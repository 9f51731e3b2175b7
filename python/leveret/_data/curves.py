"""Placing a curve's centre, scale and knots."""

import math
from collections.abc import Sequence

import numpy as np

from leveret._data.sample import Numbers
from leveret._types import CurveEncoding

# This share of the values at either end has no say, so that outliers stretch nothing.
_TRIMMED = 0.002
_POWERS = [4.0**power for power in range(-5, 17)]


def knot_count(rows: int | None) -> int:
    """More rows can carry more knots. `None` is a long stream."""
    if rows is not None and rows < 1000:
        return 8
    return 32 if rows is None else 2 * min(20, max(10, round(math.sqrt(rows) / 10)))


def learned_curve(numbers: Numbers, knots: int) -> CurveEncoding:
    """Half the knots follow the values, and half the distinct values, so that a common one cannot
    take them all."""
    if not len(numbers):
        return blind_curve()
    ordered, trim = np.sort(numbers), math.ceil(_TRIMMED * len(numbers))
    if len(ordered) > 10 * trim and ordered[trim] < ordered[-1 - trim]:
        ordered = ordered.clip(ordered[trim], ordered[-1 - trim])
    distinct, places = np.unique(ordered), np.zeros(0)
    if 2 < len(distinct) <= knots:
        places = distinct
    elif len(distinct) > 2 and knots:
        first = np.unique(_quantiles(ordered, max(2, knots // 2 + 1)))
        if len(first) <= knots // 2:
            places = np.union1d(first, _quantiles(distinct, knots - len(first) + 2))
        else:
            # Where values do not repeat, both halves would fall together.
            places = np.union1d(first, _quantiles(distinct, knots // 2 + 1))
    return _curve(ordered, places.tolist())


def curve_through(places: Sequence[float]) -> CurveEncoding:
    """A curve that owes nothing to the data."""
    return _curve(np.array(places, np.float64), list(places))


def blind_curve() -> CurveEncoding:
    """For a column of which nothing is known: knots at every order of magnitude, and no value."""
    knots = [-power for power in reversed(_POWERS)] + [0.0] + _POWERS
    return {"centre": 0.0, "scale": 0.0, "knots": knots, "knot_size": 1.0, "marks_missing": True}


def _quantiles(ordered: Numbers, count: int) -> Numbers:
    return ordered[np.linspace(0, len(ordered) - 1, count).round().astype(np.int64)]


def _curve(ordered: Numbers, knots: list[float]) -> CurveEncoding:
    constant = ordered[0] == ordered[-1]
    centre = float(ordered[0] if constant else ordered.mean())
    scale = abs(centre) or 1.0 if constant else float(ordered.std())
    return {
        "centre": centre,
        "scale": scale,
        "knots": knots,
        "knot_size": 1.0,
        "marks_missing": True,
    }
