"""One against all, plain and weighted (Beygelzimer, Langford and Zadrozny, 2005)."""

from .example import Example, Prediction
from .features import entries
from .losses import normalized_sigmoids
from .model import Model


class OneAgainstAll(Model):
    """Scores are in the order of `classes.keys`, where class 0 comes last."""

    has_classes = True

    def predict(self, example: Example) -> Prediction:
        if example.label is not None:
            self.classes.check([example.label], example.line)
        return self._predict(example, example.importance)

    def learn(self, example: Example) -> Prediction:
        if example.label is None:
            return self.predict(example)
        self.classes.check([example.label], example.line)
        if self.classes.is_open:
            self.admit([example.label], example.line)
        importance = example.importance * self.options.class_weights.get(example.label, 1.0)
        self.widen(-1.0, 1.0)
        prediction = self._predict(example, importance)
        # Only now, or the first class 0 would win its own tie.
        self.admit([example.label], example.line)

        row = entries(example, self.options)
        positive_weight = self._positive_weight()
        bound = self.options.max_weight * positive_weight
        for key in self.classes.keys:
            if key == self.classes.key(example.label):
                self.update_members(key, row, 1.0, importance * positive_weight, bound)
            else:
                self.update_members(key, row, -1.0, importance, bound)
        self.finish_row(importance)
        return prediction

    def _predict(self, example: Example, importance: float) -> Prediction:
        row = entries(example, self.options)
        score_of = {self.classes.label(key): self.score(key, row) for key in self.classes.keys}
        answer = min(
            score_of, key=lambda label: (-score_of[label], self.classes.rank(label)), default=None
        )
        scores = list(score_of.values())
        clipped = [self.clip(score) for score in scores]
        prediction = Prediction(
            scores,
            answer,
            list(score_of),
            clipped,
            normalized_sigmoids(clipped),
            importance=importance,
        )
        if example.label is not None:
            is_wrong = self.classes.key(answer) != self.classes.key(example.label)
            prediction.loss = importance * is_wrong
        return prediction

    def _positive_weight(self) -> float:
        return 1.0


class WeightedOneAgainstAll(OneAgainstAll):
    def _positive_weight(self) -> float:
        count = max(len(self.classes.keys), 2)
        return 2 * (count - 1) / count
