"""Curves and times as features, and the learner that `fit` takes for tables."""

import datetime
import math
from collections import defaultdict
from itertools import pairwise

CLOSE_ENOUGH = 1 / 2048


def curve_features(column, x, centre, scale, knots, limits=None, codes=False):
    """Features by name. A missing number is flagged, and otherwise counts as the centre."""
    features, given = {}, x
    if x is None or math.isnan(x):
        features[column, "missing"], x, given = 1.0, centre, None
    low, high = limits or (centre - 4 * scale, centre + 4 * scale)
    features[column, "value"] = value = (max(low, min(high, x)) - centre) / scale
    held = max(low, min(high, x)) if limits else max(knots[0], min(knots[-1], x)) if knots else x
    features |= {(column, at): share for at, share in _knot_shares(held, knots).items()}
    if limits and not centre + 3 * (low - centre) <= x <= centre + 3 * (high - centre):
        features[column, "wild", value > 0] = 64 * abs(value)
    elif codes and given is not None and math.isfinite(x):
        features[column, "code", x] = 0.625
    return {name: value for name, value in features.items() if value}


def _knot_shares(x, knots):
    """Between two knots, and beyond the outer ones on the line through those."""
    if len(knots) < 2:
        return dict.fromkeys(range(len(knots)), 1.0)
    around = (pair for pair in pairwise(range(len(knots))) if knots[pair[0]] <= x <= knots[pair[1]])
    left, right = next(around, (0, len(knots) - 1))
    share = (x - knots[left]) / (knots[right] - knots[left])
    return {left: 1 - share, right: share}


def through(column, x, places, codes=False):
    """The same for a curve with given places, which alone decide its centre and scale."""
    centre = sum(places) / len(places)
    scale = math.sqrt(sum((place - centre) ** 2 for place in places) / len(places))
    return curve_features(column, x, centre, scale, places, codes=codes)


def time_features(column, moment):
    """For a column whose trend is not learned from the data."""
    if moment is None:
        return {}
    years = (moment - datetime.datetime(1970, 1, 1)).total_seconds() / 86400 / 365.25
    calendar = {"hour": moment.hour, "weekday": moment.isoweekday(), "month": moment.month}
    trend = curve_features(column, years, 55, 10, [])
    return trend | {(column, unit, number): 1.0 for unit, number in calendar.items()}


class Softmax:
    """AdaGrad on the log loss, with steps damped so that no weight of a row makes it overshoot."""

    def __init__(self, classes, rate, start):
        self.rate = rate
        self.weights = {name: defaultdict(float) for name in classes}
        self.sums = {name: defaultdict(lambda: start) for name in classes}
        self.nearest_jump = math.inf

    def scores(self, features):
        features = features | {"constant": 1.0}
        return [sum(own[name] * x for name, x in features.items()) for own in self.weights.values()]

    def probabilities(self, features):
        shares = [math.exp(score) for score in self.scores(features)]
        return [share / sum(shares) for share in shares]

    def learn(self, features, label, importance):
        chances, features = self.probabilities(features), features | {"constant": 1.0}
        for own, chance in zip(self.weights, chances, strict=True):
            weights, sums, slope = self.weights[own], self.sums[own], chance - (own == label)
            self.nearest_jump = min(self.nearest_jump, abs(abs(slope) - CLOSE_ENOUGH))
            if abs(slope) <= CLOSE_ENOUGH:
                continue
            for name, x in features.items():
                sums[name] += importance * (slope * x) ** 2
            reach = sum(x * x / math.sqrt(sums[name]) for name, x in features.items())
            length = math.log1p(self.rate * importance * abs(slope) * reach) / reach
            for name, x in features.items():
                weights[name] -= math.copysign(length, slope) * x / math.sqrt(sums[name])


class LeastSquares:
    """AdaGrad on the squared loss, for targets in this unit, in steps that never overshoot."""

    def __init__(self, rate, start, location, scale):
        self.rate, self.location, self.scale = rate, location, scale
        self.low = self.high = location
        self.weights, self.sums = defaultdict(float), defaultdict(lambda: start)

    def score(self, features):
        features = features | {"constant": 1.0}
        return self.location + self.scale * sum(self.weights[k] * x for k, x in features.items())

    def learn(self, features, target):
        self.low, self.high = min(self.low, target), max(self.high, target)
        error = (target - max(self.low, min(self.high, self.score(features)))) / self.scale
        features = features | {"constant": 1.0}
        for name, x in features.items():
            self.sums[name] += (2 * error * x) ** 2
        reach = sum(x * x / math.sqrt(self.sums[name]) for name, x in features.items())
        length = -error * math.expm1(-2 * self.rate * reach) / reach
        for name, x in features.items():
            self.weights[name] += length * x / math.sqrt(self.sums[name])
