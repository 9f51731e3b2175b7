"""One hidden layer of ReLU units, trained by backpropagation with an AdaGrad sum per row."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from .costing import MASK, mix
from .example import Entry

BATCH = 60


def _sequence(seed: int, which: int) -> int:
    return mix((mix(seed) + which) & MASK)


@dataclass
class Row:
    weights: list[float]
    squares: float = 0.0
    scale: float = 0.0
    boost: float = 1.0  # on its steps


class HiddenLayer:
    """The slots in `dense` have a fixed scale, and act with their weights at a batch's start."""

    def __init__(self, units: int, rate: float = 0.5, seed: int = 0, dense: Iterable[int] = ()):
        self.units, self.rate, self.seed = units, rate, seed
        self.inputs: dict[int, Row] = {}
        self.outputs: dict[int, Row] = defaultdict(lambda: Row([0.0] * units))
        self.offered = self.pull = self.updates = self.length = self.inner = self.outer = 0.0
        self.closest_call = math.inf  # to a unit's kink, or to the edge of the sample
        self.earlier = {slot: Row(self._first_weights(slot), scale=4, boost=2) for slot in dense}
        self.inputs |= {slot: replace(row) for slot, row in self.earlier.items()}

    def end_batch(self) -> None:
        self.earlier = {slot: replace(self.inputs[slot]) for slot in self.earlier}

    def activity(self, entries: list[Entry]) -> list[float]:
        rows = self.inputs | self.earlier
        known = [(rows[slot], x) for slot, x in entries if slot in rows]
        sums = [
            sum(row.weights[unit] * max(-4, min(x / row.scale, 4)) for row, x in known)
            for unit in range(self.units)
        ]
        self.closest_call = min([self.closest_call, *(abs(total) for total in sums if total)])
        return [max(total, 0.0) for total in sums]

    def output(self, activity: list[float], lane: int) -> float:
        return sum(w * h for w, h in zip(self.outputs[lane].weights, activity, strict=True))

    def learn(self, sides: list[list[Entry]], gradients: dict[int, float]) -> float:
        """The second of two sides counts negatively. Returns the factor on the importance."""
        size = math.hypot(*gradients.values())
        self.offered, self.pull = self.offered + 1, self.pull + size
        if not size:
            return 0.0
        chance = min(1.0, size / (self.pull / self.offered))
        draw = (mix((_sequence(self.seed, MASK - 2) + int(self.offered)) & MASK) >> 40) / 2**24
        self.closest_call = min(self.closest_call, abs(draw - chance))
        if draw >= chance or chance < 1e-4:
            return 0.0
        activities = [self.activity(entries) for entries in sides]
        for entries, activity, sign in zip(sides, activities, (1, -1), strict=False):
            pulls = {lane: sign * each / chance for lane, each in gradients.items() if each}
            self._backward(entries, activity, pulls)
        return 1 / chance

    def _backward(self, entries: list[Entry], activity: list[float], pulls: dict[int, float]):
        blame = [
            sum(pull * self.outputs[lane].weights[unit] for lane, pull in pulls.items()) * (h > 0)
            for unit, h in enumerate(activity)
        ]
        terms = [self._meet(slot, x) for slot, x in entries]
        self.updates += 1
        self.length += sum(x * x for _, x in terms)
        self.inner += self._mean_square(blame)
        self.outer += self._mean_square(activity) * sum(pull * pull for pull in pulls.values())
        rate = 2.5 * self.rate / max(8, self.length / self.updates)
        self._descend(terms, blame, rate, 300 * self.inner / self.updates)
        terms = [(self.outputs[lane], pull) for lane, pull in pulls.items()]
        rate = 3 * self.rate / math.sqrt(self.units)
        self._descend(terms, activity, rate, 100 * self.outer / self.updates)

    def _first_weights(self, slot: int) -> list[float]:
        key = _sequence(_sequence(self.seed, MASK - 1), slot)
        draws = [mix((key + unit // 8) & MASK) >> 8 * (unit % 8) for unit in range(self.units)]
        return [((draw & 255) - 127.5) / 1280 for draw in draws]

    def _meet(self, slot: int, x: float) -> tuple[Row, float]:
        if slot not in self.inputs:
            self.inputs[slot] = Row(self._first_weights(slot))
        row = self.inputs[slot]
        if slot not in self.earlier:
            row.scale, row.boost = max(row.scale, abs(x)), 32 if x < 0 else row.boost
        return row, max(-4, min(x / row.scale, 4))

    def _mean_square(self, values: list[float]) -> float:
        return sum(value * value for value in values) / self.units

    def _descend(self, terms, direction: list[float], rate: float, start: float) -> None:
        square = self._mean_square(direction)
        for row, factor in terms if square else ():
            row.squares += factor * factor * square
            step = rate * factor * row.boost / math.sqrt(row.squares + start)
            row.weights = [w - step * d for w, d in zip(row.weights, direction, strict=True)]


def learn_lanes(model, layer: HiddenLayer, learners, sides, targets, importance=1.0) -> list[float]:
    """One example through the linear `learners` of `model` plus `layer`. Returns the scores.

    `targets` has a label per lane that learns.
    """
    entries = sides[0] + [(slot, -x) for side in sides[1:] for slot, x in side]
    activities = list(zip((1, -1), map(layer.activity, sides), strict=False))
    added = [
        sum(sign * layer.output(activity, lane) for sign, activity in activities)
        for lane in range(len(learners))
    ]
    scores = [own.score(entries, more) for own, more in zip(learners, added, strict=True)]
    model.widen(*targets.values())
    gradients = {
        lane: importance * model.loss.slope(model.clip(scores[lane]), label)
        for lane, label in targets.items()
        if model.has_loss(scores[lane], label)
    }
    factor = layer.learn(sides, gradients)
    if layer.offered % BATCH == 0:
        layer.end_batch()
    for lane, label in targets.items():
        model.update(learners[lane], entries, label, importance * factor, added[lane])
    return scores
