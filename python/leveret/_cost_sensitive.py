"""Estimators that learn from a cost per row and class."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leveret import _setup
from leveret._chooser import Classifier, Decision
from leveret._core import DataError
from leveret._cost_matrices import cost_array, named_classes
from leveret._data import Data, VWData
from leveret._estimator import Features, Interactions, OnError, Passes
from leveret._evaluation import Evaluation
from leveret._labels import ClassName, Labels, class_names, read_costs
from leveret._parameters import scale

# The default of 0/1 costs is a K by K matrix.
_MOST_CLASSES_WITHOUT_COSTS = 2048


class _FromCosts(Classifier):
    cost_matrix: Any
    cost_scale: float | Literal["auto"]

    def __init__(
        self,
        learner: Any = None,
        *,
        classes: Sequence[Any] | None = None,
        cost_matrix: Any = None,
        cost_scale: float | Literal["auto"] = "auto",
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

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing.

        A row gets the best of the classes that have a cost in it.
        """
        matrix = self._fitted().options["cost_matrix"]
        return self._evaluate(X, y, sample_weight, None if matrix is None else np.array(matrix))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the mean cost, so that higher is better."""
        return -self.evaluate(X, y, sample_weight).mean_cost

    def _own_options(self) -> dict[str, Any]:
        return super()._own_options() | {"cost_scale": scale("cost_scale", self.cost_scale)}

    def _labels(self, data: Data, y: Any, sample_weight: Any, *, fresh: bool) -> Labels:
        classes = None if self.classes is None else class_names(self.classes)
        known = [] if fresh else self.classes_.tolist()
        labels = read_costs(
            data, y, sample_weight, type(self).__name__, classes=classes, known=known
        )
        if fresh and labels.kind == "costs" and self.cost_matrix is not None:
            raise ValueError("y has costs, so cost_matrix has no use; give labels, or leave it out")
        return labels

    def _check_labels(self, labels: Labels) -> None:
        had_labels = self._engine.options["cost_matrix"] is not None
        if labels.values and had_labels != (labels.kind == "classes"):
            was, now = ("labels", "costs") if had_labels else ("costs", "labels")
            raise DataError(
                f"column 'y', row 0: found {now}; expected {was}, as in earlier training"
            )

    def _takes_classes(self, data: Data) -> bool:
        return not isinstance(data, VWData) or self.cost_matrix is not None

    def _plan_classes(
        self, labels: Labels, classes: list[ClassName] | None, survey: _setup.Survey
    ) -> tuple[str, list[ClassName], dict[str, Any]]:
        if labels.kind == "costs" or not self._takes_classes(survey.data):
            return "fixed" if classes else "open", sorted(classes or labels.cost_classes), {}
        names = (
            classes
            or named_classes(self.cost_matrix)
            or survey.classes("finding the classes, without classes=,")
        )
        if self.cost_matrix is None:
            if len(names) > _MOST_CLASSES_WITHOUT_COSTS:
                raise ValueError("so many classes without costs are a job for OneAgainstAll")
            costs = 1 - np.eye(len(names))
        else:
            costs = cost_array(self.cost_matrix, names)
        if not names:
            return "open", [], {}
        order = sorted(range(len(names)), key=names.__getitem__)
        return "fixed", sorted(names), {"cost_matrix": costs[np.ix_(order, order)].tolist()}


class CostSensitiveOneAgainstAll(_FromCosts):
    """Predicts each class's cost by regression, and picks the cheapest.

    `y` is a cost per row and class: an array, a list column or a list of column names, where null
    or NaN means that the class is not allowed. Or it is a label per row, with `cost_matrix`.

    Args:
        learner: `Linear()` by default, or any regressor with `fit` and `predict`.
        classes: The class of each cost, or of each row and column of `cost_matrix`. By default
            the names of the cost columns, 0 to K - 1, or the sorted labels.
        cost_matrix: True by predicted classes: an array, a labelled pandas frame or a dict of
            dicts. With labels and no matrix, every mistake costs 1.
        cost_scale: The unit of cost. "auto" follows the data, so that decisions do not depend on
            the unit; 1 is Vowpal Wabbit's arithmetic.
        decision: As for `OneAgainstAll`; regression has only "score".
        one_classifier: Train a single learner on class-prefixed features.

    The arguments of every estimator apply.

    >>> import leveret as lv
    >>> orders = {"size": ["small", "large"], "post": [4.0, 30.0], "van": [12.0, 15.0]}
    >>> lv.CostSensitiveOneAgainstAll().fit(orders, ["post", "van"]).predict(orders)
    array(['post', 'van'], dtype=object)
    """

    _reduction = "csoaa"

    def predict_costs(self, X: Any) -> NDArray[Any]:
        """The predicted cost per row and class."""
        costs: NDArray[Any] = 0 - self._scores(X)[0]
        return costs


class WeightedAllPairs(_FromCosts):
    """Learns which of each two classes is cheaper, weighted by how much that matters.

    It models only the order of costs, which is often easier than their size. `y` and the
    arguments are those of `CostSensitiveOneAgainstAll`, but the learner is a classifier.

    >>> import leveret as lv
    >>> lv.WeightedAllPairs().fit([[1, 0], [0, 1]], [[0, 5, 9], [9, 5, 0]]).predict([[0, 1]])
    array([2])
    """

    _reduction = "wap"
