"""Curves and times as features, and the learner that `fit` takes for tables."""

import datetime
import math
from collections import defaultdict

CLOSE_ENOUGH = 1 / 2048


def curve_features(column, x, centre, scale, knots):
    """Features by name. A missing number is flagged, and otherwise counts as the centre."""
    features = {}
    if x is None or math.isnan(x):
        features[column, "missing"], x = 1.0, centre
    features[column, "value"] = max(-4.0, min(4.0, (x - centre) / scale))
    held = max(knots[0], min(knots[-1], x)) if knots else x
    for at, knot in enumerate(knots):
        neighbour = at + (1 if held > knot else -1)
        if held == knot:
            features[column, at] = 1.0
        elif 0 <= neighbour < len(knots):
            features[column, at] = max(0.0, (knots[neighbour] - held) / (knots[neighbour] - knot))
    return {name: value for name, value in features.items() if value}


def through(column, x, places):
    """The same for a curve with given places, which alone decide its centre and scale."""
    centre = sum(places) / len(places)
    scale = math.sqrt(sum((place - centre) ** 2 for place in places) / len(places))
    return curve_features(column, x, centre, scale, places)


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
