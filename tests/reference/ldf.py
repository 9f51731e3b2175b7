"""Label-dependent features: one learner scores every candidate of a block, and lowest wins."""

from itertools import combinations

from .costs import pair_values
from .example import Block, Entry, Example, InputError, Prediction, known_costs
from .features import entries, plain_and_crossed_entries
from .learner import Learner
from .losses import normalized_sigmoids
from .model import ONLY_OUTPUT, Model


def _cost(candidate: Example) -> float | None:
    return next(iter(known_costs(candidate).values()), None)


class CandidateModel(Model):
    def predict(self, block: Block) -> Prediction:
        scores = [self.score(ONLY_OUTPUT, row) for row in self._rows(block)]
        identifiers = [next(iter(line.label or ()), None) for line in block.candidates]
        costs = [_cost(line) for line in block.candidates]
        chosen = scores.index(min(scores))
        return Prediction(
            scores,
            identifiers[chosen],
            identifiers,
            probabilities=normalized_sigmoids([-score for score in scores]),
            chosen=chosen,
            loss=None if None in costs else costs[chosen],
        )

    def learn(self, block: Block) -> Prediction:
        costs = [_cost(line) for line in block.candidates]
        for line, cost in zip(block.candidates, costs, strict=True):
            if (cost is None) != (costs[0] is None):
                raise InputError("a block mixes lines with and without costs", line.line)
        prediction = self.predict(block)
        if costs[0] is not None:
            self.cost_statistics.add(costs)
            self._learn_costs(self.learners[ONLY_OUTPUT][0], block, costs)
            self.finish_row(1.0)
        return prediction

    def _rows(self, block: Block) -> list[list[Entry]]:
        return [entries(line, self.options, block.shared) for line in block.candidates]

    def _in_units(self, costs: list[float]) -> list[float]:
        return [cost / self.cost_statistics.unit(self.options) for cost in costs]

    def _learn_costs(self, learner: Learner, block: Block, costs: list[float]) -> None:
        raise NotImplementedError


class CandidateRegression(CandidateModel):
    def _learn_costs(self, learner: Learner, block: Block, costs: list[float]) -> None:
        rate_factor = self.cost_statistics.regression_rate_factor(self.options)
        for row, cost in zip(self._rows(block), costs, strict=True):
            self.update(learner, row, cost, 1.0, rate_factor=rate_factor)


class CandidateClassifier(CandidateModel):
    def _learn_costs(self, learner: Learner, block: Block, costs: list[float]) -> None:
        costs = self._in_units(costs)
        for row, cost in zip(self._rows(block), costs, strict=True):
            if cost == min(costs):
                self.update(learner, row, -1.0, max(costs) - cost)
            else:
                self.update(learner, row, 1.0, cost - min(costs))


class CandidatePairs(CandidateModel):
    def _learn_costs(self, learner: Learner, block: Block, costs: list[float]) -> None:
        values = pair_values(self._in_units(costs))
        rows = self._rows(block)
        for first, second in combinations(range(len(costs)), 2):
            gap = values[first] - values[second]
            if abs(gap) < 1e-6:
                continue
            line = block.candidates[first]
            plain, crossed = plain_and_crossed_entries(line, self.options, block.shared)
            # Features on both sides stay apart: they cancel in the score but damp the step.
            difference = plain + [(slot, -x) for slot, x in rows[second]] + crossed
            self.update(learner, difference, 1.0 if gap > 0 else -1.0, abs(gap))
