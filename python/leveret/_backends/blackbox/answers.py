"""From the learners' answers to scores, probabilities and decisions per class."""

from itertools import combinations

import numpy as np

from leveret._backends.blackbox.ensembles import Ensemble
from leveret._backends.blackbox.matrices import is_dense
from leveret._backends.blackbox.members import Answer
from leveret._backends.blackbox.problems import keys_of
from leveret._backends.decisions import Decision, row_keys, scores_from_votes
from leveret._core import shape
from leveret._data.arrays import FeatureMatrix, Flags, Floats
from leveret._types import ClassName, Options


class Predictor:
    """Asks an ensemble about rows. Results have a column per class, or one for regression.

    Args:
        unseen: Per class, whether no example had it. Such a class is never preferred.
        flipped: Whether the binary learner's label 1 stands for the first class.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        options: Options,
        names: list[ClassName],
        *,
        unseen: Flags,
        flipped: bool,
        threads: int | None,
    ) -> None:
        self._ensemble, self._threads = ensemble, threads
        self._shape, self._seed = shape(options["reduction"]), options["seed"]
        self._classes, self._unseen, self._flipped = len(names), unseen, flipped
        self.keys = keys_of(self._shape, names)
        rivals = max(1, len(names) - 1) if self._shape.coupled else 1
        self._most_votes = ensemble.size * rivals

    def scores(self, matrix: FeatureMatrix, decision: Decision) -> Floats:
        if self._shape.regresses:
            return self._unseen_last(self._shape.sign * self._totals(matrix, "value"))
        if decision != "score":
            return self._totals(matrix, "vote") / self._most_votes - 0.5
        template = self._ensemble.template
        if not (template.has("decision_function") or template.has("predict_proba")):
            raise ValueError(
                f"decision='score' needs a learner with decision_function or predict_proba, and "
                f"{template.name} has neither; use decision='vote'"
            )
        scores = self._totals(matrix, "score") / self._most_votes
        return self._unseen_last(scores) if self._shape.per_class else scores

    def decision_scores(self, matrix: FeatureMatrix, decision: Decision) -> Floats:
        """Decision scores: each row's decision is the first class with the highest."""
        if decision == "score":
            return self.scores(matrix, decision)
        keys = row_keys(np.asarray(matrix, np.float64) if is_dense(matrix) else matrix)
        majority = None if self._shape.coupled else self._most_votes / 2
        votes = self._totals(matrix, "vote")
        return self._unseen_last(
            scores_from_votes(votes, decision, self._seed, keys, majority=majority)
        )

    def probabilities(self, matrix: FeatureMatrix) -> Floats:
        seen = ~self._unseen
        if self._shape.label == "set":
            kind: Answer = "probability" if self._ensemble.template.has("predict_proba") else "vote"
            return self._totals(matrix, kind) / self._most_votes
        if self._ensemble.template.has("predict_proba"):
            masses = self._totals(matrix, "probability") * seen
            masses[masses.sum(axis=1) == 0] = seen
        else:
            # Additive smoothing: one extra vote, shared evenly, keeps every class above 0.
            masses = self._totals(matrix, "vote") + 1 / self._classes
        shares: Floats = masses / masses.sum(axis=1, keepdims=True)
        return shares

    def _totals(self, matrix: FeatureMatrix, kind: Answer) -> Floats:
        """Per class, the sum of the answers in its favour."""
        answers = self._ensemble.answer(matrix, self.keys, kind, self._threads)
        if self._shape.regresses or (self._shape.per_class and not self._shape.coupled):
            return answers
        against = -answers if kind == "score" else self._ensemble.size - answers
        if not self._shape.per_class:
            sides = [answers, against] if self._flipped else [against, answers]
            return np.hstack(sides[: self._classes])
        totals = np.zeros((len(answers), self._classes))
        for pair, (first, second) in enumerate(combinations(range(self._classes), 2)):
            totals[:, first] += answers[:, pair]
            totals[:, second] += against[:, pair]
        return totals

    def _unseen_last(self, decision_scores: Floats) -> Floats:
        if self._unseen.any() and not self._unseen.all():
            lowest = decision_scores[:, ~self._unseen].min(axis=1, keepdims=True)
            decision_scores[:, self._unseen] = lowest - np.maximum(1, np.abs(lowest))
        return decision_scores
