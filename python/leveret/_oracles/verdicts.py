"""From the learners' answers to scores, probabilities and decisions per class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret import _decisions
from leveret._labels import ClassName
from leveret._oracles.black_box import Answer
from leveret._oracles.ensembles import Separate
from leveret._oracles.matrices import is_dense
from leveret._oracles.problems import keys_of


class Jury:
    """Asks an ensemble about rows. Results have a column per class, or one for regression.

    Args:
        unseen: Per class, whether no example spoke of it. Such a class is never preferred.
        flipped: Whether the binary learner's label 1 stands for the first class.
    """

    def __init__(
        self,
        ensemble: Separate,
        options: dict[str, Any],
        names: list[ClassName],
        *,
        unseen: NDArray[np.bool_],
        flipped: bool,
        threads: int | None,
    ) -> None:
        self._ensemble, self._threads = ensemble, threads
        self._reduction, self._seed = options["reduction"], options["seed"]
        self._classes, self._unseen, self._flipped = len(names), unseen, flipped
        self.keys = keys_of(self._reduction, names)
        rivals = max(1, len(names) - 1) if self._reduction == "wap" else 1
        self._most_votes = ensemble.members * rivals

    def scores(self, matrix: Any, decision: str) -> NDArray[np.float64]:
        if self._reduction == "regression":
            return self._totals(matrix, "value")
        if self._reduction == "csoaa":
            return self._unseen_last(-self._totals(matrix, "value"))
        if decision != "score":
            return self._totals(matrix, "vote") / self._most_votes - 0.5
        recipe = self._ensemble.recipe
        if not (recipe.has("decision_function") or recipe.has("predict_proba")):
            raise ValueError(
                f"decision='score' needs a learner with decision_function or predict_proba, and "
                f"{recipe.name} has neither; use decision='vote'"
            )
        scores = self._totals(matrix, "score") / self._most_votes
        return scores if self._reduction == "binary" else self._unseen_last(scores)

    def merits(self, matrix: Any, decision: str) -> NDArray[np.float64]:
        """Numbers whose first maximum in each row is the decision."""
        if decision == "score":
            return self.scores(matrix, decision)
        keys = _decisions.row_keys(np.asarray(matrix, np.float64) if is_dense(matrix) else matrix)
        majority = None if self._reduction == "wap" else self._most_votes / 2
        votes = self._totals(matrix, "vote")
        return self._unseen_last(
            _decisions.merits(votes, decision, self._seed, keys, majority=majority)
        )

    def probabilities(self, matrix: Any) -> NDArray[np.float64]:
        seen = ~self._unseen
        if self._ensemble.recipe.has("predict_proba"):
            masses = self._totals(matrix, "probability") * seen
            masses[masses.sum(axis=1) == 0] = seen
        else:
            # One more vote, shared out evenly, keeps every class possible.
            masses = self._totals(matrix, "vote") + 1 / self._classes
        shares: NDArray[np.float64] = masses / masses.sum(axis=1, keepdims=True)
        return shares

    def _totals(self, matrix: Any, kind: Answer) -> NDArray[np.float64]:
        """Per class, the sum of the answers in its favour."""
        answers = self._ensemble.answer(matrix, self.keys, kind, self._threads)
        if self._reduction not in ("binary", "wap"):
            return answers
        against = -answers if kind == "score" else self._ensemble.members - answers
        if self._reduction == "binary":
            sides = [answers, against] if self._flipped else [against, answers]
            return np.hstack(sides[: self._classes])
        totals = np.zeros((len(answers), self._classes))
        for pair, (first, second) in enumerate(
            zip(*np.triu_indices(self._classes, 1), strict=True)
        ):
            totals[:, first] += answers[:, pair]
            totals[:, second] += against[:, pair]
        return totals

    def _unseen_last(self, merits: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._unseen.any() and not self._unseen.all():
            lowest = merits[:, ~self._unseen].min(axis=1, keepdims=True)
            merits[:, self._unseen] = lowest - np.maximum(1, np.abs(lowest))
        return merits
