"""Placing a curve's centre, scale, limits and knots."""

import math
from collections.abc import Sequence

import numpy as np

from leveret._data.columns.sample import Numbers
from leveret._types import CurveEncoding

# This share of the values at either end has no say in the centre and scale.
_TRIMMED = 0.002
# A value so many times further out than the one before it is wild, and stretches nothing.
_WILD = 10
# A curve goes on for at least so many scales from its centre.
_LEAST_SCALES = 4
_POWERS = [4.0**power for power in range(-5, 17)]
_LARGEST = float(np.finfo(np.float32).max) / 2


def learned_curve(
    numbers: Numbers,
    knots: int,
    *,
    tails: bool = True,
    reach: float | None = None,
    sparing: bool = False,
) -> CurveEncoding:
    """A curve for a column with this sample, with at most so many knots and some in its `tails`.

    With a `reach` it keeps its slope until so many times as far from the centre as the numbers go.
    If `sparing`, a value that most rows have is the centre, so that those rows have no feature.
    """
    if not len(ordered := np.sort(numbers[np.abs(numbers) < _LARGEST])):
        return blind_curve()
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
    """A curve that owes nothing to the data, and is flat far beyond its knots."""
    return _curve(*_centre_and_scale(np.array(places, np.float64)), list(places))


def blind_curve() -> CurveEncoding:
    """For a column of which nothing is known: knots at every order of magnitude, and no value."""
    return _curve(0.0, 0.0, [-power for power in reversed(_POWERS)] + [0.0] + _POWERS)


def calendar_line() -> CurveEncoding:
    """A trend that owes nothing to the data: decades from 2025, as the core has it by default."""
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
    """The largest values, up to the first that is wild."""
    far = rising - centre
    wild = np.flatnonzero(far[1:] > _WILD * np.maximum(far[:-1], scale))
    return rising[: wild[0] + 1] if len(wild) else rising


def _tail_knots(tail: list[float], scale: float) -> list[float]:
    """Where half of the tail is left, a quarter, an eighth, and at its end, if those are apart."""
    places = tail[:1]
    for rest in (len(tail) // 2, len(tail) // 4, len(tail) // 8, 0):
        # The fewer the values, the less the sample says about the gaps between them.
        if abs(tail[-1 - rest] - places[-1]) > scale * min(1, 2 / len(tail)):
            places.append(tail[-1 - rest])
    return places[1:]


def _knots(ordered: Numbers, count: int) -> list[float]:
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) <= count:
        # Through two points the value alone can go.
        return distinct.tolist() if len(distinct) > 2 else []
    # Knots follow both the values and the distinct values, so that a common one cannot take all.
    ranks = (counts.cumsum() - counts / 2) / len(ordered) + np.linspace(0, 1, len(distinct))
    wanted = np.linspace(ranks[0], ranks[-1], count)
    places = np.interp(wanted, ranks, np.arange(len(distinct))).round().astype(np.int64)
    return list(distinct[places].tolist())
