"""Intervals from errors that are divided by a learned typical size."""

import math
from collections import defaultdict

from .costing import mix
from .example import Entry

SLOTS, BINS, REACH = 2048, 256, 7


def _within(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))


class Spread:
    def __init__(self):
        self.weights, self.squares = defaultdict(float), defaultdict(float)
        self.seen: list[list[Entry]] = []
        self.histogram = [0.0] * BINS
        self.centre = self.distance = self.level = 0.0

    def _inputs(self, entries: list[Entry], prediction: float) -> list[Entry]:
        relative = (prediction - self.centre) / self.distance if self.distance else 0.0
        inputs = [(mix(slot) % (SLOTS - 1), _within(value, 2)) for slot, value in entries]
        return [*inputs, (SLOTS - 1, math.asinh(relative))]

    def _factor(self, inputs: list[Entry]) -> float:
        def score(own):
            return sum(self.weights[slot] * value for slot, value in own)

        mean = sum(map(score, self.seen)) / max(len(self.seen), 1)
        return math.exp(_within(score(inputs) - mean, 4))

    def observe(self, entries: list[Entry], prediction: float, target: float) -> None:
        inputs, error = self._inputs(entries, prediction), target - prediction
        factor = self._factor(inputs)
        typical = factor * self.level or abs(error)
        ratio = error / typical if error else 0.0
        self.seen.append(inputs)
        rows = len(self.seen)
        place = int((math.asinh(4 * ratio) / REACH + 1) * BINS / 2)
        self.histogram[max(0, min(place, BINS - 1))] += rows
        share = min(1, 2 / rows)
        self.distance += share * ((rows > 1) * abs(prediction - self.centre) - self.distance)
        self.centre += share * (prediction - self.centre)
        self.level += share * (min(abs(error), 10 * typical) / factor - self.level)
        for slot, value in inputs:
            gradient = (1 - min(abs(ratio), 6)) * value
            self.squares[slot] += gradient**2
            self.weights[slot] -= 0.05 * gradient / math.sqrt(50 + self.squares[slot])

    def _quantile(self, level: float) -> float:
        rest = level * sum(self.histogram)
        for place, weight in enumerate(self.histogram):
            if rest < weight:
                return math.sinh(((place + rest / weight) * 2 / BINS - 1) * REACH) / 4
            rest -= weight
        raise AssertionError(level)

    def interval(self, entries: list[Entry], prediction: float, coverage: float) -> list[float]:
        rows, typical = len(self.seen), self.level * self._factor(self._inputs(entries, prediction))
        tail = ((1 - coverage) / 2 * (rows + 1) - 0.5) / rows
        return [prediction + typical * self._quantile(level) for level in (tail, 1 - tail)]
