"""Estimators that learn from one label per row."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leveret import _setup
from leveret._chooser import Classifier, Decision
from leveret._core import DataError
from leveret._cost_matrices import cost_array
from leveret._data import open_data
from leveret._estimator import Features, Interactions, OnError, Passes
from leveret._evaluation import Evaluation
from leveret._labels import ClassName, Labels


class _FromLabels(Classifier):
    class_weight: Mapping[Any, float] | Literal["balanced"] | None

    def __init__(
        self,
        learner: Any = None,
        *,
        classes: Sequence[Any] | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        decision: Decision = "auto",
        one_classifier: bool = False,
        features: Features = None,
        interactions: Interactions = None,
        bits: int | None = None,
        passes: Passes = "auto",
        shuffle: bool = True,
        threads: int | None = None,
        random_state: int | None = None,
        on_error: OnError = "raise",
        keep_names: bool = False,
        verbose: bool | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any, *, allowed: Any = None, cost_matrix: Any = None) -> NDArray[Any]:
        """The class of each row.

        Args:
            X: As for `fit`.
            allowed: The classes that rows may get: one list for all, a list per row, the name of
                a column of such lists, or a boolean array of rows by `classes_`.
            cost_matrix: True by predicted classes: a labelled pandas frame, a dict of dicts, or
                an array in the order of `classes_`. Rows then get the class of least expected cost.
        """
        if cost_matrix is None:
            return self._choose(X, allowed)
        data = open_data(X)
        probabilities, classes, _ = self._predict(data, "probabilities")
        expected = probabilities.reshape(-1, len(classes)) @ cost_array(
            cost_matrix, classes.tolist()
        )
        return self._best(data, -expected, classes, allowed)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class, calibrated while training."""
        probabilities, classes, _ = self._predict(X, "probabilities")
        return probabilities.reshape(-1, len(classes))

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, cost_matrix: Any = None
    ) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing.

        With `cost_matrix`, decisions are those of `predict` with it.
        """
        costs = None if cost_matrix is None else cost_array(cost_matrix, self.classes_.tolist())
        return self._evaluate(X, y, sample_weight, costs, least_cost=True)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy."""
        return self.evaluate(X, y, sample_weight).accuracy

    def _plan_classes(
        self, labels: Labels, classes: list[ClassName] | None, survey: _setup.Survey
    ) -> tuple[str, list[ClassName], dict[str, Any]]:
        weights = _setup.class_weights(self.class_weight, survey)
        names = classes or (survey.classes("fit") if survey.sees_everything else [])
        strays = [name for name, _ in weights if names and name not in names]
        # A fold may lack a class, but a key of another type is a mistake.
        if strays and (
            classes or len(strays) == len(weights) or type(strays[0]) is not type(names[0])
        ):
            raise ValueError(f"class_weight has the key {strays[0]!r}, which is not a class")
        if self._reduction == "binary" and len(names) > 2:
            raise DataError(
                f"Only binary classification is supported. Found the classes {names[:3]}"
            )
        return "fixed" if classes else "open", sorted(names), {"class_weights": weights}


class OneAgainstAll(_FromLabels):
    """Multiclass classification with one learner per class. The place to start.

    Args:
        learner: `Linear()` by default, `Costing(...)`, or any object with `fit` and `predict`.
        classes: All classes. Any other label is then an error.
        class_weight: A weight per class, or "balanced".
        decision: "score" takes the highest score; "vote" the most positive votes, with ties at
            random; "first" the first class voted positive. "auto" is "score" for `Linear` and
            "vote" for other learners.
        one_classifier: Train a single learner on class-prefixed features. `Linear` always does.

    The arguments of every estimator apply.

    >>> import leveret as lv
    >>> train = {"text": ["my card is lost", "refund my fee"], "team": ["cards", "billing"]}
    >>> model = lv.OneAgainstAll(features={"text": lv.Text(ngrams=2)}).fit(train, "team")
    >>> model.top_k({"text": ["please refund"]}, 2)
    array([['billing', 'cards']], dtype=object)
    """

    _reduction = "oaa"


class WeightedOneAgainstAll(_FromLabels):
    """One-against-all where positives weigh K - 1 and negatives K / 2.

    That halves the worst-case error when learners only vote. Arguments are `OneAgainstAll`'s.

    >>> import leveret as lv
    >>> model = lv.WeightedOneAgainstAll().fit([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [7, 8, 9])
    >>> model.predict([[0, 1, 0]])
    array([8])
    """

    _reduction = "woaa"


class BinaryClassifier(_FromLabels):
    """Two classes with a single learner. Arguments are `OneAgainstAll`'s.

    >>> import leveret as lv
    >>> model = lv.BinaryClassifier().fit(["win money now", "lunch at noon"], [True, False])
    >>> model.predict(["win big"])
    array([ True])
    """

    _reduction = "binary"
