"""One copy of the user's learner, of which only `fit` and `predict` are assumed."""

import copy
import inspect
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from leveret._data.arrays import FeatureMatrix, Floats, Integers

# A vote is 0 or 1, a score is positive for 1, a probability is that of 1, a value is a regressor's.
Answer: TypeAlias = Literal["vote", "score", "probability", "value"]

# Weights pass through float32, so equal ones may differ by this relative error.
_ROUNDING = 1e-6


def fresh_copy(learner: object) -> Any:
    if hasattr(learner, "get_params"):
        # Without scikit-learn, or for a learner that only looks like one of its estimators.
        with suppress(ImportError, TypeError, AttributeError, RuntimeError):
            from sklearn.base import clone

            return clone(learner)
    return copy.deepcopy(learner)


def _seeded(learner: Any, seed: int) -> Any:
    if _takes(learner, "get_params", "deep") and hasattr(learner, "set_params"):
        unset = [
            name
            for name, value in learner.get_params(deep=True).items()
            if value is None and name.rpartition("__")[2] == "random_state"
        ]
        if unset:
            learner.set_params(**dict.fromkeys(unset, seed))
    elif getattr(learner, "random_state", 0) is None:
        learner.random_state = seed
    return learner


def _takes(learner: object, method: str, argument: str) -> bool:
    try:
        return argument in inspect.signature(getattr(learner, method)).parameters
    except (AttributeError, TypeError, ValueError):
        return False


class Template:
    """The learner to copy, and what it can do."""

    def __init__(self, learner: object, *, regresses: bool) -> None:
        self.learner, self.regresses = learner, regresses
        self.name = type(learner).__name__
        self._weighs = {m: _takes(learner, m, "sample_weight") for m in ("fit", "partial_fit")}
        self.takes_classes = not regresses and _takes(learner, "partial_fit", "classes")

    def has(self, method: str) -> bool:
        return hasattr(self.learner, method)

    def weighs(self, *, incremental: bool) -> bool:
        return self._weighs["partial_fit" if incremental else "fit"]

    def refusal_of_weights(self, *, incremental: bool) -> ValueError:
        advice = (
            "use a regressor that does (Costing serves only classifiers)"
            if self.regresses
            else f"wrap it in Costing, as in lv.Costing({self.name}())"
        )
        return ValueError(
            f"the examples have unequal weights, but {self.name}."
            f"{'partial_fit' if incremental else 'fit'} takes no sample_weight; {advice}"
        )


@dataclass
class Member:
    """The learner of one sub-problem. Until it has seen both labels, it predicts a constant."""

    template: Template
    seed: int
    learner: Any = None
    labels: set[int] = field(default_factory=set)
    first_weight: float | None = None

    def is_uniform(self, weights: Floats) -> bool:
        """Whether these weights and the first one ever learned are all the same."""
        if not len(weights):
            return True
        level = self.first_weight or weights[0]
        return bool(np.abs(weights - level).max() <= _ROUNDING * level)

    def learn(
        self,
        matrix: FeatureMatrix,
        targets: Floats | Integers,
        weights: Floats,
        *,
        incremental: bool,
    ) -> None:
        if not len(targets):
            return
        template, extras = self.template, dict[str, object]()
        labels = set() if template.regresses else set(np.unique(targets).tolist())
        if incremental or len(labels) != 1:
            # A later partial_fit may bring other weights, so there only ones can be omitted.
            plain = (weights == 1).all() if incremental else self.is_uniform(weights)
            if template.weighs(incremental=incremental) and not plain:
                extras["sample_weight"] = weights
            if incremental and template.takes_classes:
                extras["classes"] = np.array([0, 1])
            learner = self.learner
            if learner is None:
                learner = _seeded(fresh_copy(template.learner), self.seed)
            (learner.partial_fit if incremental else learner.fit)(matrix, targets, **extras)
            self.learner = learner
        self.labels |= labels
        self.first_weight = self.first_weight or float(weights[0])

    def answer(self, matrix: FeatureMatrix, kind: Answer) -> Floats:
        """A number for each row. An untrained classifier gives even odds, and a regressor 0."""
        count, learner = matrix.shape[0], self.learner
        if kind == "value":
            return np.zeros(count) if learner is None else self._ask("predict", matrix)
        if len(self.labels) < 2:
            share = float(next(iter(self.labels), 0.5))
            return np.full(count, 2 * share - 1 if kind == "score" else share)
        if kind == "vote":
            # The midpoint also serves a learner that answers with -1 and 1, or with a mean.
            return (self._ask("predict", matrix) > 0.5).astype(np.float64)
        if kind == "score" and hasattr(learner, "decision_function"):
            return self._ask("decision_function", matrix)
        chance = self._ask("predict_proba", matrix)
        return 2 * chance - 1 if kind == "score" else chance

    def _ask(self, method: str, matrix: FeatureMatrix) -> Floats:
        found = np.asarray(getattr(self.learner, method)(matrix), np.float64)
        count = matrix.shape[0]
        if found.shape == (count, 2) and method != "predict":
            return found[:, 1] if method == "predict_proba" else found[:, 1] - found[:, 0]
        if found.shape not in ((count,), (count, 1)):
            raise ValueError(
                f"{self.template.name}.{method} gave shape {found.shape} for {count} rows; "
                "expected one value per row"
            )
        return found.reshape(count)
