"""From the learners' answers to scores, probabilities and decisions per class."""

from itertools import combinations

import numpy as np

from leveret._backends.base import Output, Run
from leveret._backends.blackbox.ensembles import Ensemble
from leveret._backends.blackbox.examples import History
from leveret._backends.blackbox.matrices import cut, is_dense
from leveret._backends.blackbox.members import Answer
from leveret._backends.blackbox.problems import keys_of
from leveret._backends.decisions import row_keys, scores_from_votes
from leveret._core import shape
from leveret._data.arrays import FeatureMatrix, Floats
from leveret._types import Options

# Rows are predicted in blocks, each with at most this many answers of learners, to bound memory.
MOST_ANSWERS = 1 << 22
_FEWEST_ROWS_FOR_THREADS = 1000


class Predictor:
    """Asks an ensemble about rows. Results have a column per class, or are flat for regression."""

    def __init__(self, ensemble: Ensemble, options: Options, history: History, run: Run) -> None:
        names, seen = history.names, history.seen
        self._ensemble, self._run, self._classes = ensemble, run, len(names)
        self._shape, self._seed = shape(options["reduction"]), options["seed"]
        # A class that no example had is never preferred.
        self._unseen = np.array([bool(seen) and name not in seen for name in names], bool)
        # Whether a binary learner's label 1 stands for the first class.
        self._flipped = history.negative is not None and history.negative != names[0]
        self._keys = keys_of(self._shape, names)
        rivals = max(1, len(names) - 1) if self._shape.coupled else 1
        self._most_votes = ensemble.size * rivals

    def ask(self, matrix: FeatureMatrix, want: Output) -> Floats:
        methods = {"scores": self._scores, "probabilities": self._probabilities}
        method = methods.get(want, self._decision_scores)
        step = max(1, MOST_ANSWERS // max(1, len(self._keys)))
        starts = range(0, matrix.shape[0], step)
        values = np.concatenate([method(cut(matrix, start, start + step)) for start in starts])
        if want == "scores" and self._classes and not self._shape.per_class:
            values[:, 1:] = -values[:, :1]  # exact opposites, whatever the rounding
        return values if self._classes else values.ravel()

    def _scores(self, matrix: FeatureMatrix) -> Floats:
        if self._shape.regresses:
            return self._unseen_last(self._shape.sign * self._totals(matrix, "value"))
        if self._run.decision != "score":
            return self._totals(matrix, "vote") / self._most_votes - 0.5
        template = self._ensemble.template
        if not (template.has("decision_function") or template.has("predict_proba")):
            raise ValueError(
                f"decision='score' needs a learner with decision_function or predict_proba, and "
                f"{template.name} has neither; use decision='vote'"
            )
        scores = self._totals(matrix, "score") / self._most_votes
        return self._unseen_last(scores) if self._shape.per_class else scores

    def _decision_scores(self, matrix: FeatureMatrix) -> Floats:
        """Decision scores: each row's decision is the first class with the highest."""
        if (decision := self._run.decision) == "score":
            return self._scores(matrix)
        keys = row_keys(np.asarray(matrix, np.float64) if is_dense(matrix) else matrix)
        majority = None if self._shape.coupled else self._most_votes / 2
        votes = self._totals(matrix, "vote")
        scores = scores_from_votes(votes, decision, self._seed, keys, majority=majority)
        return self._unseen_last(scores)

    def _probabilities(self, matrix: FeatureMatrix) -> Floats:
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
        threads = self._run.threads if matrix.shape[0] >= _FEWEST_ROWS_FOR_THREADS else 1
        answers = self._ensemble.answer(matrix, self._keys, kind, threads)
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

    def _unseen_last(self, scores: Floats) -> Floats:
        if self._unseen.any() and not self._unseen.all():
            lowest = scores[:, ~self._unseen].min(axis=1, keepdims=True)
            scores[:, self._unseen] = lowest - np.maximum(1, np.abs(lowest))
        return scores
