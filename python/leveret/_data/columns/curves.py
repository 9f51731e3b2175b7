"""Choosing a curve's centre, scale, limits and knots from a sample of its column."""

import math
from collections.abc import Sequence

import numpy as np

from leveret._data.columns.sample import Numbers
from leveret._types import CurveEncoding

# This share of the values at either end is clipped before the centre and scale are computed.
_TRIMMED = 0.002
# A value this many times as far from the centre as the one before it is an outlier, and ignored.
_OUTLIER_RATIO = 10
# A curve keeps its slope for at least this many scales from its centre.
_LEAST_SCALES = 4
_POWERS = [4.0**power for power in range(-5, 17)]  # about 0.001 to 4 billion
_LARGEST = float(np.finfo(np.float32).max) / 2


def learned_curve(
    numbers: Numbers,
    knots: int,
    *,
    tails: bool = True,
    reach: float | None = None,
    sparing: bool = False,
) -> CurveEncoding:
    """A curve with up to `knots` knots at quantiles, and if `tails` a few further out.

    With a `reach`, it keeps its slope out to `reach` times the sample's distance from the centre.
    If `sparing`, a value that most rows have becomes the centre, so those rows stay sparse.
    """
    if not len(ordered := np.sort(numbers[np.abs(numbers) < _LARGEST])):
        return default_curve()
    bulk, trim = ordered, math.ceil(_TRIMMED * len(ordered))
    if len(ordered) > 10 * trim and ordered[trim] < ordered[-1 - trim]:
        bulk = ordered.clip(ordered[trim], ordered[-1 - trim])
    centre, scale = _centre_and_scale(bulk, sparing=sparing)
    ends = [
        side * _tail(side * ordered[::side][-1 - trim :], side * centre, scale)
        if bulk is not ordered
        else ordered[::side][-1:]
        for side in (-1, 1)
    ]
    places = _knots(bulk, knots) if knots else []
    for tail in ends if tails and places else ():
        places += _tail_knots(tail.tolist(), scale)
    if reach is None:
        return _curve(centre, scale, sorted(set(places)))
    low, high = (float(tail[-1]) for tail in ends)
    if not ((low < ordered) & (ordered < high)).any():
        # The rarer of two values is no outlier, and should not count as one.
        scale = max(scale, (high - low) / _LEAST_SCALES)
    limits = [
        max(-_LARGEST, centre - max(_LEAST_SCALES * scale, reach * (centre - low))),
        min(_LARGEST, centre + max(_LEAST_SCALES * scale, reach * (high - centre))),
    ]
    return _curve(centre, scale, sorted(set(places))) | {"limits": limits}


def curve_through(places: Sequence[float]) -> CurveEncoding:
    """A curve with the knots that the user gave."""
    return _curve(*_centre_and_scale(np.array(places, np.float64)), list(places))


def default_curve() -> CurveEncoding:
    """For a column without values: knots at every order of magnitude, and no linear term."""
    return _curve(0.0, 0.0, [-power for power in reversed(_POWERS)] + [0.0] + _POWERS)


def default_trend() -> CurveEncoding:
    """The core's default trend, which needs no data: decades since 2025."""
    year = 365.25 * 86_400
    return _curve(55 * year, 10 * year, []) | {"marks_missing": False}


def _curve(centre: float, scale: float, knots: list[float]) -> CurveEncoding:
    return {"centre": centre, "scale": scale, "knots": knots, "marks_missing": True}


def _centre_and_scale(ordered: Numbers, *, sparing: bool = False) -> tuple[float, float]:
    median = float(ordered[len(ordered) // 2])
    if ordered[0] == ordered[-1]:
        return median, abs(median) or 1.0
    if sparing and 2 * len(others := ordered[ordered != median] - median) <= len(ordered):
        return median, math.sqrt((others * others).mean())
    return float(ordered.mean()), float(ordered.std())


def _tail(rising: Numbers, centre: float, scale: float) -> Numbers:
    """The largest values in ascending order, cut off at the first outlier."""
    far = rising - centre
    outliers = np.flatnonzero(far[1:] > _OUTLIER_RATIO * np.maximum(far[:-1], scale))
    return rising[: outliers[0] + 1] if len(outliers) else rising


def _tail_knots(tail: list[float], scale: float) -> list[float]:
    """Knots at the 1/2, 3/4, 7/8 and last quantile of the tail, if far enough apart."""
    places = tail[:1]
    for rest in (len(tail) // 2, len(tail) // 4, len(tail) // 8, 0):
        # The fewer the values, the less the sample says about the gaps between them.
        if abs(tail[-1 - rest] - places[-1]) > scale * min(1, 2 / len(tail)):
            places.append(tail[-1 - rest])
    return places[1:]


def _knots(ordered: Numbers, count: int) -> list[float]:
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) <= count:
        # Two values need no knots, since a straight line fits them.
        return distinct.tolist() if len(distinct) > 2 else []
    # Quantiles of the rows and of the distinct values are averaged, to spread the knots.
    ranks = (counts.cumsum() - counts / 2) / len(ordered) + np.linspace(0, 1, len(distinct))
    wanted = np.linspace(ranks[0], ranks[-1], count)
    places = np.interp(wanted, ranks, np.arange(len(distinct))).round().astype(np.int64)
    return list(distinct[places].tolist())
