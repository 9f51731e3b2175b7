"""Cost-sensitive one against all: a regression on each class's cost."""

from typing import Any

from .example import Entry, Example, Prediction, known_costs
from .features import entries
from .model import Model


class CostSensitive(Model):
    """Scores are in listed order; an empty list stands for every class."""

    has_classes = True
    higher_is_better = False

    def predict(self, example: Example) -> Prediction:
        listed = list(example.label or ())
        self.classes.check(listed, example.line)
        listed = listed or [self.classes.label(key) for key in self.classes.keys]
        row = entries(example, self.options)
        score_of = {label: self.score(self.classes.key(label), row) for label in listed}

        def preference(label: Any) -> tuple[float, Any]:
            score = score_of[label]
            return -score if self.higher_is_better else score, self.classes.rank(label)

        answer = min(listed, key=preference, default=None)
        prediction = Prediction(list(score_of.values()), answer, listed)
        if costs := known_costs(example):
            prediction.loss = costs[min(costs, key=preference)] - min(costs.values())
        return prediction

    def learn(self, example: Example) -> Prediction:
        self.admit(list(example.label or ()), example.line)
        prediction = self.predict(example)
        if costs := known_costs(example):
            self.cost_statistics.add(list(costs.values()))
            by_key = {self.classes.key(label): cost for label, cost in costs.items()}
            self._learn_costs(entries(example, self.options), by_key)
            self.finish_row(1.0)
        return prediction

    def _learn_costs(self, row: list[Entry], costs: dict[Any, float]) -> None:
        raise NotImplementedError


class CostSensitiveOneAgainstAll(CostSensitive):
    def _learn_costs(self, row: list[Entry], costs: dict[Any, float]) -> None:
        rate_factor = self.cost_statistics.regression_rate_factor(self.options)
        for key, cost in costs.items():
            self.update(self.learners[key][0], row, cost, 1.0, rate_factor=rate_factor)
