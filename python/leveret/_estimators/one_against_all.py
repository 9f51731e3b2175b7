"""Estimators that learn from one label per row."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leveret._backends.base import Predictions
from leveret._backends.decisions import Decision, against_threshold
from leveret._data.arrays import ClassArray
from leveret._data.dataset import Dataset
from leveret._data.labels.cost_matrices import CostMatrix, costs_for
from leveret._data.labels.recognition import PerRow, class_array, class_name
from leveret._data.sources.recognition import Inputs
from leveret._estimators.classifier import Allowed, Classifier
from leveret._evaluation.result import Evaluation
from leveret._evaluation.tallies import ClassTally
from leveret._spec.parameters import finite, probability
from leveret._spec.planning import Request
from leveret._types import ClassName, ClassWeight


@dataclass(eq=False, kw_only=True)
class _Arguments:
    classes: Iterable[object] | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    decision: Literal["auto", Decision] = "auto"
    one_classifier: bool = False


@dataclass(eq=False, repr=False)
class _LabelClassifier(Classifier, _Arguments):
    def predict(
        self, X: Inputs, *, allowed: Allowed = None, cost_matrix: CostMatrix | None = None
    ) -> ClassArray:
        """The class of each row.

        Args:
            X: As for `fit`.
            allowed: The classes that rows may get: one list for all, a list per row, the name of
                a column of such lists, or a boolean array of rows by `classes_`.
            cost_matrix: True by predicted classes: a labelled pandas frame, a dict of dicts, or
                an array in the order of `classes_`. Rows then get the action of least expected
                cost. With labels, an action need not be a class.
        """
        if cost_matrix is None and (threshold := self._threshold()) is not None:

            def scores(part: Predictions) -> Predictions:
                return part._replace(values=against_threshold(part.values, threshold))

            return self._best(X, "probabilities", allowed, scores)
        if cost_matrix is None:
            return super().predict(X, allowed=allowed)
        costs_of = cache(partial(costs_for, cost_matrix))  # the same for every batch

        def minus_expected_costs(part: Predictions) -> Predictions:
            _, actions, costs = costs_of(tuple(part.classes.tolist()))
            return Predictions(-(part.values @ costs[: len(part.classes)]), class_array(actions))

        return self._best(X, "probabilities", allowed, minus_expected_costs)

    def predict_proba(self, X: Inputs) -> NDArray[np.float64]:
        """The probability of each class, calibrated while training."""
        return self._predict(X, "probabilities").values

    def evaluate(
        self,
        X: Inputs,
        y: PerRow = None,
        sample_weight: PerRow = None,
        *,
        cost_matrix: CostMatrix | None = None,
    ) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing.

        With `cost_matrix`, decisions are those of `predict` with it.
        """
        costs = None if cost_matrix is None else costs_for(cost_matrix, self.classes_.tolist())
        tally = ClassTally(self.classes_, costs, detailed=True, threshold=self._threshold())
        return tally.measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """The accuracy."""
        tally = ClassTally(self.classes_, None, threshold=self._threshold())
        return tally.measure(*self._test(X, y, sample_weight)).accuracy

    def _threshold(self) -> float | None:
        return None

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        self._threshold()
        given, weights = self.class_weight, list[ClassWeight]()
        balanced = isinstance(given, str) and given == "balanced"
        if isinstance(given, Mapping):
            for key, value in given.items():
                weight = finite(f"class_weight[{key!r}]", value)
                weights.append({"name": class_name(key), "weight": weight})
        elif given is not None and not balanced:
            raise ValueError(f"class_weight is {given!r}; expected a dict, 'balanced' or None")
        classes = classes or self._declared_classes()
        request = self._class_request(data, {"class_weights": weights}, classes)
        return request._replace(balanced=balanced)


class OneAgainstAll(_LabelClassifier):
    """Multiclass classification with one learner per class. The place to start.

    Args:
        learner: `Linear()` by default, `Network()`, `Costing(...)`, or any object with `fit` and
            `predict`.
        classes: All classes. Any other label is then an error.
        class_weight: A weight per class, or "balanced".
        decision: "score" takes the highest score; "vote" the most positive votes, with ties at
            random; "first" the first class voted positive. "auto" is "score" for `Linear` and
            "vote" for other learners.
        one_classifier: Train a single learner on class-prefixed features. `Linear` always does.

    >>> import leveret as lv
    >>> train = {"text": ["my card is lost", "refund my fee"], "team": ["cards", "billing"]}
    >>> model = lv.OneAgainstAll(features={"text": lv.Text(ngrams=2)}).fit(train, "team")
    >>> model.top_k({"text": ["please refund"]}, 2)
    array([['billing', 'cards']], dtype=object)
    """

    __module__ = "leveret"
    _reduction = "oaa"


class WeightedOneAgainstAll(_LabelClassifier):
    """One-against-all where positives weigh K - 1 and negatives K / 2.

    That halves the worst-case error when learners only vote. Arguments are `OneAgainstAll`'s.

    >>> import leveret as lv
    >>> model = lv.WeightedOneAgainstAll().fit([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [7, 8, 9])
    >>> model.predict([[0, 1, 0]])
    array([8])
    """

    __module__ = "leveret"
    _reduction = "woaa"


@dataclass(eq=False, repr=False)
class BinaryClassifier(_LabelClassifier):
    """Two classes with a single learner. It also has the arguments of `OneAgainstAll`.

    Parameters
    ----------
    threshold : float, optional
        The probability from which `predict`, `score` and `evaluate` give the second of `classes_`.
        By default they give the class with the higher score. It can be set after training.

    Examples
    --------
    >>> import leveret as lv
    >>> model = lv.BinaryClassifier().fit(["win money now", "lunch at noon"], [True, False])
    >>> model.predict(["win big"])
    array([ True])
    """

    __module__ = "leveret"
    _reduction = "binary"
    _: KW_ONLY
    threshold: float | None = None

    def _threshold(self) -> float | None:
        return None if self.threshold is None else probability("threshold", self.threshold)
