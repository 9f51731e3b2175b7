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
    if rows is None:
        return 16
    return 5 if rows < 1000 else min(32, max(12, rows // 1000))


def learned_curve(numbers: Numbers, knots: int) -> CurveEncoding:
    """A curve for a column with this sample, with at most so many knots."""
    if not len(numbers):
        return blind_curve()
    ordered, trim = np.sort(numbers), math.ceil(_TRIMMED * len(numbers))
    if len(ordered) > 10 * trim and ordered[trim] < ordered[-1 - trim]:
        ordered = ordered.clip(ordered[trim], ordered[-1 - trim])
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) <= knots or not knots:
        # Through two points the value alone can go.
        return _curve(ordered, distinct.tolist() if knots and len(distinct) > 2 else [])
    # Knots follow both the values and the distinct values, so that a common one cannot take all.
    ranks = (counts.cumsum() - counts / 2) / len(ordered) + np.linspace(0, 1, len(distinct))
    wanted = np.linspace(ranks[0], ranks[-1], knots)
    places = np.interp(wanted, ranks, np.arange(len(distinct))).round().astype(np.int64)
    return _curve(ordered, np.unique(distinct[places]).tolist())


def curve_through(places: Sequence[float]) -> CurveEncoding:
    """A curve that owes nothing to the data."""
    return _curve(np.array(places, np.float64), list(places))


def blind_curve() -> CurveEncoding:
    """For a column of which nothing is known: knots at every order of magnitude, and no value."""
    knots = [-power for power in reversed(_POWERS)] + [0.0] + _POWERS
    return {"centre": 0.0, "scale": 0.0, "knots": knots, "marks_missing": True}


def calendar_line() -> CurveEncoding:
    """A trend that owes nothing to the data: decades from 2025, as the core has it by default."""
    year = 365.25 * 86_400
    return {"centre": 55 * year, "scale": 10 * year, "knots": [], "marks_missing": False}


def _curve(ordered: Numbers, knots: list[float]) -> CurveEncoding:
    constant = ordered[0] == ordered[-1]
    centre = float(ordered[0] if constant else ordered.mean())
    scale = abs(centre) or 1.0 if constant else float(ordered.std())
    return {
        "centre": centre,
        "scale": scale,
        "knots": knots,
        "marks_missing": True,
    }
