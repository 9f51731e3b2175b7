"""What estimators that choose among fixed classes share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret import _decisions
from leveret._data import Data, open_data
from leveret._estimator import Estimator
from leveret._evaluation import ClassTally, Evaluation, scan
from leveret._learners import is_built_in
from leveret._parameters import one_of, whole

Decision: TypeAlias = Literal["auto", "score", "vote", "first"]


class Classifier(Estimator):
    """An estimator with `classes_`."""

    _reduction: ClassVar[str]
    classes: Sequence[Any] | None
    decision: Decision

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted. Every output with a column per class is in this order."""
        return self._classes()

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, classes: Any = None
    ) -> Self:
        """Go on training, with one pass in the given order. Arguments are those of `fit`.

        A new class joins at its first row, unless `classes` was given here or to the constructor.
        """
        return self._train(X, y, sample_weight, classes, fitting=False)

    def predict(self, X: Any, *, allowed: Any = None) -> NDArray[Any]:
        """The class of each row.

        Args:
            X: As for `fit`.
            allowed: The classes that rows may get: one list for all, a list per row, the name of
                a column of such lists, or a boolean array of rows by `classes_`.
        """
        return self._choose(X, allowed)

    def decision_function(self, X: Any) -> NDArray[Any]:
        """An unclipped score per row and class; higher is better.

        With two classes there is one value per row, positive for the second.
        """
        scores, _ = self._scores(X)
        if scores.shape[1] != 2:
            return scores
        return scores[:, 1] if self._reduction == "binary" else scores[:, 1] - scores[:, 0]

    def top_k(self, X: Any, k: int) -> NDArray[Any]:
        """Each row's `k` best classes, best first; all of them if there are fewer."""
        merits, classes = self._merits(X)
        return classes[np.argsort(-merits, axis=1, kind="stable")[:, : whole("k", k, 1, 2**32)]]

    def _choose(self, X: Any, allowed: Any) -> NDArray[Any]:
        if allowed is None and self._decision() == "score":
            choices, classes, _ = self._predict(X, "choices")
            return classes.take(choices)
        data = open_data(X)
        return self._best(data, *self._merits(data), allowed)

    def _evaluate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        costs: NDArray[Any] | None,
        *,
        least_cost: bool = False,
    ) -> Evaluation:
        tally = ClassTally(self.classes_, costs)
        by_score = self._decision() == "score"
        oracles = self._oracles

        def count(piece: Any) -> None:
            rows = len(piece["places"])
            probabilities = None
            if oracles:
                merits = oracles.merits(self, piece["matrix"])
                probabilities = (
                    oracles.probabilities(self, piece["matrix"])
                    if hasattr(self, "predict_proba")
                    else None
                )
            else:
                members = piece["values"].reshape(rows, -1, self._members())
                scores = members.mean(axis=2, dtype=np.float32)
                merits = (
                    self._both_classes(scores) if by_score else self._merits_of_members(members)
                )
                if hasattr(self, "predict_proba"):
                    probabilities = piece["probabilities"].reshape(rows, -1)
            if least_cost and costs is not None and probabilities is not None:
                merits = -(probabilities @ costs)
            tally.add(piece, merits, probabilities)

        return tally.result(scan(self, X, y, sample_weight, count))

    def _decision(self) -> str:
        if self.decision == "auto":
            built_in = (
                not self._oracles if "_engine" in self.__dict__ else is_built_in(self.learner)
            )
            return "score" if built_in or self._reduction == "csoaa" else "vote"
        allowed = (
            ("auto", "score") if self._reduction == "csoaa" else ("auto", "score", "vote", "first")
        )
        return one_of("decision", self.decision, allowed)

    def _own_options(self) -> dict[str, Any]:
        self._decision()
        return {"reduction": self._reduction}

    def _members(self) -> int:
        return int((self._engine.options["costing"] or {"members": 1})["members"])

    def _both_classes(self, scores: NDArray[Any]) -> NDArray[Any]:
        """A binary model's one score, as a column per class."""
        if self._reduction != "binary":
            return scores
        return np.concatenate([-scores, scores], axis=1)[:, : len(self.classes_)]

    def _scores(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        scores, classes, _ = self._predict(X, "scores")
        outputs = 1 if self._reduction == "binary" else len(classes)
        return self._both_classes(scores.reshape(-1, outputs)), classes

    def _merits(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """Per row and class, a number whose first maximum is the decision; and the classes."""
        if self._decision() == "score":
            return self._scores(X)
        values, classes, _ = self._predict(X, "members")
        if self._oracles:
            return values.reshape(-1, len(classes)), classes
        outputs = 1 if self._reduction == "binary" else len(classes)
        return self._merits_of_members(values.reshape(-1, outputs, self._members())), classes

    def _merits_of_members(self, scores: NDArray[Any]) -> NDArray[Any]:
        keys = _decisions.row_keys(scores.reshape(len(scores), scores.shape[1] * scores.shape[2]))
        in_pairs = self._reduction == "wap"
        votes = (
            _decisions.pair_wins(scores)
            if in_pairs
            else (self._both_classes(scores) > 0).sum(axis=2)
        )
        majority = None if in_pairs else scores.shape[2] / 2
        return _decisions.merits(
            votes, self._decision(), self._engine.options["seed"], keys, majority=majority
        )

    def _best(
        self, data: Data, merits: NDArray[Any], classes: NDArray[Any], allowed: Any
    ) -> NDArray[Any]:
        if allowed is not None:
            mask = _decisions.allowed_mask(allowed, data, classes, len(merits))
            merits = np.where(mask, np.nan_to_num(merits), -np.inf)
        best: NDArray[np.intp] = merits.argmax(axis=1)
        return classes.take(best)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_class=self._reduction != "binary")
        return tags
