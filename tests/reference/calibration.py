"""Probabilities: an isotonic fit to progressive scores, made to sum to 1 by a fitted blend."""

import math
from collections import Counter

from .costing import mix

NODES, GRID_POINTS = 61, 16
PRIOR_EXAMPLES, PRIOR_DOUBT, BLEND_PRIOR = 0.25, 0.03, 2.0


def _node_score(node: int) -> float:
    """Three even steps per doubling of 1 + 31 d, where d is the distance from -1 or 1."""
    if node > 30:
        return -_node_score(60 - node)
    octave, step = divmod(abs(node - 15), 3)
    return -1 + math.copysign((2**octave * (1 + step / 3) - 1) / 31, node - 15)


NODE_SCORES = [_node_score(node) for node in range(NODES)]


def _interpolate(x: float, xs: list[float], ys: list[float]) -> float:
    above = next((at for at, own in enumerate(xs) if own > x), None)
    if not above:
        return ys[-1 if above is None else 0]
    onward = (x - xs[above - 1]) / (xs[above] - xs[above - 1])
    return ys[above - 1] + onward * (ys[above] - ys[above - 1])


def _weight(ordinal: int, classes: int, scores: int, least: int, most: int) -> int:
    """0 for an example outside the sample."""
    fully_sampled = max(least, min(scores // 2 ** math.ceil(math.log2(classes)), most))
    stride = 1 << (ordinal // fully_sampled).bit_length()
    return 0 if mix(ordinal) % stride else stride * (ordinal + 1) ** 2


def _shares(values: list[float]) -> list[float]:
    return [value / sum(values) for value in values]


def _balanced(odds: list[float]) -> list[float]:
    """Six steps towards the factor on odds under which the probabilities sum to 1."""
    if len(odds) == 2:
        return _shares([math.sqrt(own) for own in odds])
    for _ in range(6):
        *others, top = sorted(own / (1 + own) for own in odds)
        odds = [own * math.sqrt((1 - top) / sum(others)) for own in odds]
    return _shares([own / (1 + own) for own in odds])


class Calibration:
    def __init__(self) -> None:
        self.all, self.right, self.places = ([0.0] * NODES for _ in range(3))
        self.weight = self.squares = 0.0
        self.classes: Counter[int] = Counter()
        self.evidence: list[tuple[float, float, float]] = []  # weight, balanced, plain

    def observe(self, ordinal: int, importance: float, scores: list[float], position: int) -> None:
        """Takes the scores that example number `ordinal`, from 0, had before it was learned."""
        if len(scores) > 2 and (weight := _weight(ordinal, len(scores), 2**14, 256, 2048)):
            (odds,) = self._odds([scores])
            both = _balanced(odds)[position], _shares(odds)[position]
            self.evidence.append((importance * weight, *both))
        weight = importance * _weight(ordinal, len(scores), 2**19, 512, 2**18)
        self.weight += weight
        self.squares += weight**2
        rare = self.classes.total() / len(scores) / 4
        for at, score in enumerate(scores):
            # The scores of a rare class count up to four times.
            own = weight * max(1, rare / max(self.classes[at], rare / 4)) if rare else weight
            place = _interpolate(score, NODE_SCORES, list(range(NODES)))
            for node in {math.floor(place), math.ceil(place)}:
                self.all[node] += own * (1 - abs(place - node))
                self.right[node] += own * (1 - abs(place - node)) * (at == position)
                self.places[node] += own * (1 - abs(place - node)) * place
        if len(scores) > 2:
            self.classes[position] += weight

    def _rates(self) -> list[float]:
        unit = self.squares / self.weight if self.weight else 1.0
        pools: list[list[float]] = []  # examples, true ones, sum of places
        for node, score in enumerate(NODE_SCORES):
            prior = 0.5 + (0.5 - PRIOR_DOUBT) * max(-1.0, min(score, 1.0))
            count = self.all[node] / unit + PRIOR_EXAMPLES
            right = self.right[node] / unit + PRIOR_EXAMPLES * prior
            pools.append([count, right, self.places[node] / unit + PRIOR_EXAMPLES * node])
            while len(pools) > 1 and pools[-2][1] / pools[-2][0] > pools[-1][1] / pools[-1][0]:
                pools[-2:] = [[a + b for a, b in zip(*pools[-2:], strict=True)]]
        centres, rates = ([pool[at] / pool[0] for pool in pools] for at in (2, 1))
        return [_interpolate(node, centres, rates) for node in range(NODES)]

    def _odds(self, rows: list[list[float]]) -> list[list[float]]:
        rates = self._rates()

        def odds(score: float) -> float:
            rate = _interpolate(score, NODE_SCORES, rates)
            # A trace of the score keeps the classes in order where the curve is flat.
            return rate / (1 - rate) * (1 + 1e-3 * score / (1 + abs(score)))

        return [[odds(score) for score in scores] for scores in rows]

    def _slope(self, share: float) -> float:
        """The derivative of the mean log loss, with the prior's pull."""
        total = sum(w * (a - b) / ((1 - share) * a + share * b) for w, a, b in self.evidence)
        return total / sum(w for w, _, _ in self.evidence) + BLEND_PRIOR / len(self.evidence)

    def plain_share(self) -> float:
        if not any(weight for weight, _, _ in self.evidence):
            return 0.0
        grid = [point / (GRID_POINTS - 1) for point in range(GRID_POINTS)]
        return _interpolate(0.0, [self._slope(share) for share in grid], grid)

    def probabilities(self, rows: list[list[float]]) -> list[list[float]]:
        share = self.plain_share()
        pairs = (zip(_balanced(odds), _shares(odds), strict=True) for odds in self._odds(rows))
        return [[(1 - share) * a + share * b for a, b in row] for row in pairs]
