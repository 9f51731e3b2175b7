"""Models with one output: regression and binary classification."""

import math

from .example import Example, Prediction
from .features import entries
from .losses import sigmoid
from .model import ONLY_OUTPUT, Model

LINKS = {
    "identity": lambda p: p,
    "logistic": sigmoid,
    "poisson": math.exp,
    "glf1": lambda p: 2 * sigmoid(p) - 1,
}


class Regression(Model):
    def predict(self, example: Example) -> Prediction:
        return self._predict(example, example.importance)

    def learn(self, example: Example) -> Prediction:
        if example.label is None:
            return self.predict(example)
        target = self._target(example.label)
        weights = {self._target(y): weight for y, weight in self.options.class_weights.items()}
        importance = example.importance * weights.get(target, 1.0)
        self.widen(target)
        prediction = self._predict(example, importance)
        row = entries(example, self.options)
        bound = self.options.max_weight
        self.update_members(ONLY_OUTPUT, row, target, importance, bound, example.initial)
        self.finish_row(importance)
        return prediction

    def _predict(self, example: Example, importance: float) -> Prediction:
        score = self.score(ONLY_OUTPUT, entries(example, self.options), example.initial)
        p = self.clip(score)
        prediction = Prediction([score], self._answer(p), importance=importance)
        if example.label is not None:
            prediction.loss = importance * self._reported_loss(p, self._target(example.label))
        return prediction

    def _target(self, label: float) -> float:
        has_signs = self.options.reduction == "binary" or self.options.loss in ("hinge", "logistic")
        return -1.0 if has_signs and label == 0 else label

    def _answer(self, p: float) -> float:
        return LINKS[self.options.link](p)

    def _reported_loss(self, p: float, target: float) -> float:
        return self.loss.value(p, target)


class Binary(Regression):
    def _answer(self, p: float) -> float:
        return 1 if p > 0 else -1

    def _reported_loss(self, p: float, target: float) -> float:
        return float((p > 0) != (target > 0))
