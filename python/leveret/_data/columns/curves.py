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
    numbers: Numbers, knots: int, *, tails: bool = True, reach: float | None = None
) -> CurveEncoding:
    """A curve with up to `knots` knots at quantiles, and if `tails` a few further out.

    With a `reach`, it keeps its slope out to `reach` times the sample's distance from the centre.
    """
    return _curves(np.sort(numbers[np.abs(numbers) < _LARGEST])[None], knots, tails, reach)[0]


def straight_curves(lines: Numbers, reach: float | None, *, sparing: bool) -> list[CurveEncoding]:
    """A curve without knots for each line of numbers.

    If `sparing`, a value that most rows have becomes the centre, so those rows stay sparse.
    """
    ordered = np.sort(lines)
    # There may be thousands of lines, so all that lack no number are taken together.
    is_whole = np.abs(ordered[:, :: max(1, lines.shape[1] - 1)]).max(1, initial=0) < _LARGEST
    whole = iter(
        _curves(ordered if is_whole.all() else ordered[is_whole], 0, False, reach, sparing)
    )
    return [
        next(whole)
        if has_all
        else _curves(own[None, np.abs(own) < _LARGEST], 0, False, reach, sparing)[0]
        for own, has_all in zip(ordered, is_whole.tolist(), strict=True)
    ]


def _curves(
    ordered: Numbers, knots: int, tails: bool, reach: float | None, sparing: bool = False
) -> list[CurveEncoding]:
    """A curve for each line of ascending numbers."""
    if not (count := ordered.shape[1]):
        return [default_curve() for _ in ordered]
    trim = math.ceil(_TRIMMED * count)
    trims = np.zeros(len(ordered), np.int64)
    if count > 10 * trim:
        trims[ordered[:, trim] < ordered[:, -1 - trim]] = trim
    bulks, trimmed = ordered.copy(), trims > 0
    if trimmed.any():
        bulks[trimmed, :trim] = ordered[trimmed, trim, None]
        bulks[trimmed, -trim:] = ordered[trimmed, -1 - trim, None]
    curves = [_curve(*each, []) for each in _centres_and_scales(bulks, sparing=sparing)]
    for curve, own, bulk, trim in zip(curves, ordered, bulks, trims.tolist(), strict=True):
        if knots or reach is not None:
            centre, scale = curve["centre"], curve["scale"]
            ends = [
                side * _tail(side * own[::side][-1 - trim :], side * centre, scale)
                for side in (-1, 1)
            ]
            places = _knots(bulk, knots) if knots else []
            for tail in ends if tails and places else ():
                places += _tail_knots(tail.tolist(), scale)
            curve["knots"] = sorted(set(places))
            if reach is not None:
                _extend(curve, own, [float(tail[-1]) for tail in ends], reach)
    return curves


def _extend(curve: CurveEncoding, numbers: Numbers, ends: list[float], reach: float) -> None:
    """Gives a curve its limits. `ends` are the least and greatest number that is no outlier."""
    (low, high), centre = ends, curve["centre"]
    if not ((low < numbers) & (numbers < high)).any():
        # The rarer of two values is no outlier, and should not count as one.
        curve["scale"] = max(curve["scale"], (high - low) / _LEAST_SCALES)
    least = _LEAST_SCALES * curve["scale"]
    curve["limits"] = [
        max(-_LARGEST, centre - max(least, reach * (centre - low))),
        min(_LARGEST, centre + max(least, reach * (high - centre))),
    ]


def curve_through(places: Sequence[float]) -> CurveEncoding:
    """A curve with the knots that the user gave."""
    return _curve(*_centres_and_scales(np.array([places], np.float64))[0], list(places))


def default_curve() -> CurveEncoding:
    """For a column without values: knots at every order of magnitude, and no linear term."""
    return _curve(0.0, 0.0, [-power for power in reversed(_POWERS)] + [0.0] + _POWERS)


def default_trend() -> CurveEncoding:
    """The core's default trend, which needs no data: decades since 2025."""
    year = 365.25 * 86_400
    return _curve(55 * year, 10 * year, []) | {"marks_missing": False}


def _curve(centre: float, scale: float, knots: list[float]) -> CurveEncoding:
    return {"centre": centre, "scale": scale, "knots": knots, "marks_missing": True}


def _centres_and_scales(ordered: Numbers, *, sparing: bool = False) -> list[tuple[float, float]]:
    """For each line of ascending numbers. Those of a constant are itself and its size."""
    count, medians = ordered.shape[1], ordered[:, ordered.shape[1] // 2]
    others = np.count_nonzero(ordered != medians[:, None], 1)
    is_spared = (2 * others <= count) if sparing else others == 0
    centres = np.where(is_spared, medians, ordered.mean(1))
    squares = ordered - centres[:, None]
    squares *= squares
    scales = np.sqrt(squares.sum(1) / np.where(is_spared, others.clip(1), count))
    scales = np.where(others > 0, scales, np.where(medians, np.abs(medians), 1))
    return list(zip(centres.tolist(), scales.tolist(), strict=True))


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
