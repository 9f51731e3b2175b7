"""Probabilities: a softmax over clipped scores, as sharp as progressive scores suggest."""

import math

from .costing import mix

GRID_POINTS = 16
PRIOR_SHARPNESS, PRIOR_EXAMPLES = 2.0, 0.5


def _grid(point: float) -> float:
    return 0.25 * 2 ** (point / 2)


def _clip(score: float) -> float:
    return max(-1.0, min(score, 1.0))


def _softmax(logits: list[float]) -> list[float]:
    shares = [math.exp(logit - max(logits)) for logit in logits]
    return [share / sum(shares) for share in shares]


class Calibration:
    def __init__(self) -> None:
        self.evidence: list[tuple[float, list[float], int]] = []  # weight, scores, true position

    def observe(self, ordinal: int, importance: float, scores: list[float], position: int) -> None:
        """Takes the scores that example number `ordinal`, from 0, had before it was learned."""
        fully_sampled = max(512, min(2**18 // 2 ** math.ceil(math.log2(len(scores))), 8192))
        stride = 1 << (ordinal // fully_sampled).bit_length()
        if mix(ordinal) % stride == 0:
            weight = importance * stride * (ordinal + 1) ** 2
            self.evidence.append((weight, [_clip(score) for score in scores], position))

    def _slope(self, sharpness: float) -> float:
        """The derivative of the mean log loss, with the prior's pull."""
        total = 0.0
        for weight, scores, position in self.evidence:
            shares = _softmax([sharpness * score for score in scores])
            expected = sum(share * score for share, score in zip(shares, scores, strict=True))
            total += weight * (expected - scores[position])
        pull = PRIOR_EXAMPLES * math.log(sharpness / PRIOR_SHARPNESS) / sharpness
        return total / sum(weight for weight, _, _ in self.evidence) + pull / len(self.evidence)

    def sharpness(self) -> float:
        if not any(weight for weight, _, _ in self.evidence):
            return PRIOR_SHARPNESS
        slopes = [self._slope(_grid(point)) for point in range(GRID_POINTS)]
        above = next((point for point, slope in enumerate(slopes) if slope >= 0), None)
        if not above:
            return _grid(GRID_POINTS - 1 if above is None else 0)
        return _grid(above - slopes[above] / (slopes[above] - slopes[above - 1]))

    def probabilities(self, rows: list[list[float]]) -> list[list[float]]:
        sharpness = self.sharpness()

        def logit(score: float) -> float:
            # A trace of what was clipped off keeps the classes in the order of their scores.
            excess = score - _clip(score)
            return sharpness * _clip(score) + 1e-3 * excess / (1 + abs(excess))

        return [_softmax([logit(score) for score in scores]) for scores in rows]


FLOORS = (64.0, 0.5, 0.17, 0.06, 0.025, 0.01, 0.003)


def _bent(scores: list[float], floor: float) -> list[float]:
    return [2 * math.log1p((_clip(s) + 1) / 2 / floor) / math.log1p(1 / floor) - 1 for s in scores]


class RareClasses:
    """The same softmax over scores that are first bent towards the logarithm of a probability."""

    def __init__(self, classes: int) -> None:
        self.counts = [0] * classes
        self.evidence: list[tuple[float, list[float], int]] = []

    def observe(self, ordinal: int, scores: list[float], position: int) -> None:
        self.counts[position] += 1
        stride = 1 << (self.counts[position] // 2048).bit_length()
        rare = any(0 < count < ordinal / len(self.counts) / 4 for count in self.counts)
        if rare and ordinal >= 200 and mix(2**64 - 1 - ordinal) % stride == 0:
            self.evidence.append((stride * (ordinal + 1) ** 2, scores, position))

    def _fit(self, floor: float) -> tuple[float, float]:
        """The lowest loss, between two points of the grid, and its sharpness."""
        losses, slopes = [0.0] * GRID_POINTS, [0.0] * GRID_POINTS
        for weight, scores, position in self.evidence:
            bent = _bent(scores, floor)
            for point in range(GRID_POINTS):
                shares = _softmax([_grid(point) * score for score in bent])
                losses[point] -= weight * math.log(shares[position])
                expected = sum(share * score for share, score in zip(shares, bent, strict=True))
                slopes[point] += weight * (expected - bent[position])
        below = next(point for point, slope in enumerate(slopes) if slope >= 0) - 1
        sharpness = _grid(below + slopes[below] / (slopes[below] - slopes[below + 1]))
        return losses[below] + slopes[below] * (sharpness - _grid(below)) / 2, sharpness

    def probabilities(self, rows: list[list[float]]) -> list[list[float]]:
        """For evidence that speaks clearly for bending."""
        (_, sharpness), floor = min((self._fit(floor), floor) for floor in FLOORS[1:])
        return [_softmax([sharpness * score for score in _bent(row, floor)]) for row in rows]
