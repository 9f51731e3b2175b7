"""Weighted all pairs in score space: pairs move K scores, then each class takes one step."""

from itertools import combinations
from typing import Any

from .costs import pair_values
from .csoaa import CostSensitive
from .example import Entry


class WeightedAllPairs(CostSensitive):
    higher_is_better = True

    def _learn_costs(self, row: list[Entry], costs: dict[Any, float]) -> None:
        self.widen(-1.0, 1.0)
        learners = {key: self.learners[key][0] for key in costs}
        scores = {key: learner.score(row) for key, learner in learners.items()}
        pairs = self._pairs(costs)

        squared_gradients = dict.fromkeys(costs, 0.0)
        importances = dict.fromkeys(costs, 0.0)
        for first, second, label, importance in pairs:
            margin = scores[first] - scores[second]
            if self.has_loss(margin, label):
                slope = self.loss.slope(self.clip(margin), label)
                for key in (first, second):
                    squared_gradients[key] += importance * slope * slope
                    importances[key] += importance

        active = [key for key in costs if importances[key] > 0]
        sensitivities = dict.fromkeys(costs, 0.0)
        for key in active:
            sensitivities[key] = learners[key].first_sweep(
                row, squared_gradients[key], importances[key]
            )

        steps = dict.fromkeys(costs, 0.0)
        effective_rates = dict.fromkeys(costs, 0.0)
        for first, second, label, importance in pairs:
            margin = scores[first] - scores[second]
            sensitivity = sensitivities[first] + sensitivities[second]
            if sensitivity == 0 or not self.has_loss(margin, label):
                continue
            p = self.clip(margin)
            step = self.step(p, label, importance, sensitivity)
            for key, signed_step in ((first, step), (second, -step)):
                scores[key] += signed_step * sensitivities[key]
                steps[key] += signed_step
                effective_rates[key] += self.effective_rate(p, label, step)

        for key in active:
            step = steps[key]
            if effective_rates[key] > 0:
                step = learners[key].penalise(step, effective_rates[key])
            learners[key].second_sweep(row, step)

    def _pairs(self, costs: dict[Any, float]) -> list[tuple[Any, Any, float, float]]:
        """Two classes, +1 if the first is cheaper or else -1, and the importance."""
        unit = self.cost_statistics.unit(self.options)
        values = dict(zip(costs, pair_values([c / unit for c in costs.values()]), strict=True))
        pairs = []
        for first, second in combinations(costs, 2):
            gap = values[second] - values[first]
            if abs(gap) > 1e-5:
                pairs.append((first, second, 1.0 if gap > 0 else -1.0, abs(gap)))
        return pairs
