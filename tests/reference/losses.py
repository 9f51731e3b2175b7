"""Each loss, its slope, and its importance-aware step (Karampatziakis and Langford, 2011).

p is the clipped prediction, y the label, `size` the step size and `sensitivity` the change in score
per unit of step.
"""

import math

from .options import Options

# Below this, the closed forms cancel badly and the plain gradient step is as good.
TINY_MOVE = 1e-6
# Beyond this margin 1 + e^-margin is 1 in float32, and the logistic loss counts as zero.
LOGISTIC_ZERO_MARGIN = 24 * math.log(2)


def sigmoid(value: float) -> float:
    return 1 / (1 + _exp(-value))


def normalized_sigmoids(values: list[float]) -> list[float]:
    total = sum(map(sigmoid, values))
    return [sigmoid(value) / total for value in values]


def _exp(value: float) -> float:
    return math.exp(min(value, 700.0))


class Loss:
    def distance_to_jump(self, score: float, y: float) -> float:
        """How far the score is from where the update starts or stops abruptly."""
        return abs(score - y)


class Squared(Loss):
    def value(self, p: float, y: float) -> float:
        return (p - y) * (p - y)

    def slope(self, p: float, y: float) -> float:
        return 2 * (p - y)

    def aware_step(self, p: float, y: float, size: float, sensitivity: float) -> float:
        if size * sensitivity < TINY_MOVE:
            return -size * self.slope(p, y)
        return (y - p) * (1 - math.exp(-2 * size * sensitivity)) / sensitivity


class Logistic(Loss):
    """A label between -1 and 1 blends the two."""

    def value(self, p: float, y: float) -> float:
        def pure(sign: int) -> float:
            return 0.0 if sign * p >= LOGISTIC_ZERO_MARGIN else math.log1p(_exp(-sign * p))

        return _blend(pure, y)

    def slope(self, p: float, y: float) -> float:
        return _blend(lambda sign: -sign * sigmoid(-sign * p), y)

    def aware_step(self, p: float, y: float, size: float, sensitivity: float) -> float:
        if size * sensitivity < TINY_MOVE:
            return -size * self.slope(p, y)

        def pure(sign: int) -> float:
            argument = size * sensitivity + sign * p + _exp(sign * p)
            return -(sign * _lambert_of_exp_minus_argument(argument) + p) / sensitivity

        return _blend(pure, y)

    def distance_to_jump(self, score: float, y: float) -> float:
        return abs(score * y - LOGISTIC_ZERO_MARGIN)


def _blend(pure, y: float) -> float:
    if abs(y) == 1:
        return pure(int(y))
    return (1 + y) / 2 * pure(1) + (1 - y) / 2 * pure(-1)


def _lambert_of_exp_minus_argument(a: float) -> float:
    """W(e^a) - a by one Fritsch-Shafer-Crowley step, the approximation VW uses."""
    guess = 0.86 * a + 0.01 if a >= 1 else math.exp(0.8 * a - 0.65)
    residual = a - math.log(guess) - guess
    k = 2 * (1 + guess) * (1 + guess + 2 * residual / 3)
    return guess * (1 + residual / (1 + guess) * (k - residual) / (k - 2 * residual)) - a


class Hinge(Loss):
    def value(self, p: float, y: float) -> float:
        return max(0.0, 1 - y * p)

    def slope(self, p: float, y: float) -> float:
        return -y if y * p < 1 else 0.0

    def aware_step(self, p: float, y: float, size: float, sensitivity: float) -> float:
        return y * _capped(size, 1 - y * p, sensitivity)

    def distance_to_jump(self, score: float, y: float) -> float:
        return abs(1 - y * score)


class Quantile(Loss):
    def __init__(self, level: float):
        self.level = level

    def value(self, p: float, y: float) -> float:
        return self.slope(p, y) * (p - y)

    def slope(self, p: float, y: float) -> float:
        return -self.level if y > p else 1 - self.level

    def aware_step(self, p: float, y: float, size: float, sensitivity: float) -> float:
        step = _capped(size * abs(self.slope(p, y)), abs(y - p), sensitivity)
        return math.copysign(step, y - p)


class Poisson(Loss):
    def value(self, p: float, y: float) -> float:
        return 2 * (y * (math.log(y + 1e-6) - p) - (y - math.exp(p)))

    def slope(self, p: float, y: float) -> float:
        return math.exp(p) - y

    def aware_step(self, p: float, y: float, size: float, sensitivity: float) -> float:
        move = size * sensitivity
        if y * move > 44:
            return (math.log(y) - p) / sensitivity
        spread = math.expm1(y * move) / y if y else move
        return y * size - math.log1p(math.exp(p) * spread) / sensitivity if move else 0.0

    def distance_to_jump(self, score: float, y: float) -> float:
        return abs(math.exp(min(score, 50)) - y)


def _capped(step: float, distance: float, sensitivity: float) -> float:
    return step if step * sensitivity <= distance else distance / sensitivity


def loss_for(options: Options) -> Loss:
    if options.loss == "quantile":
        return Quantile(options.quantile_tau)
    return {"squared": Squared, "logistic": Logistic, "hinge": Hinge, "poisson": Poisson}[
        options.loss
    ]()
