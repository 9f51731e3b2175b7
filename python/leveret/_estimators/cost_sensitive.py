"""Estimators that learn from a cost per row and class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from leveret._backends.base import Backend
from leveret._backends.decisions import Decision
from leveret._data.arrays import Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.cost_matrices import CostMatrix, Costs, labelled_costs, sorted_costs
from leveret._data.labels.recognition import Labels, PerRow, read_costs
from leveret._data.sources.recognition import Inputs
from leveret._data.sources.tables import Data, VWData
from leveret._estimators.classifier import Classifier
from leveret._evaluation.result import Evaluation
from leveret._evaluation.tallies import ClassTally
from leveret._spec.parameters import scale
from leveret._spec.planning import Request
from leveret._types import Classes, ClassName, Options


@dataclass(eq=False, kw_only=True)
class _Arguments:
    classes: Iterable[object] | None = None
    cost_matrix: CostMatrix | None = None
    cost_scale: float | Literal["auto"] = "auto"
    decision: Literal["auto", Decision] = "auto"
    one_classifier: bool = False


@dataclass(eq=False, repr=False)
class _CostClassifier(Classifier, _Arguments):
    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing.

        A row gets the best of the classes that have a cost in it.
        """
        options, actions = self._fitted().backend.options, self.classes_.tolist()
        matrix, labels = options["cost_matrix"], options["cost_labels"] or actions
        costs = None if matrix is None else Costs(labels, actions, np.array(matrix))
        return ClassTally(self.classes_, costs).measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Minus the mean cost, so that higher is better."""
        return -self.evaluate(X, y, sample_weight).mean_cost

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        classes, known = self._declared_classes(), model.classes().tolist() if model else []
        labels = read_costs(source, y, weights, type(self).__name__, classes=classes, known=known)
        if not model and labels.kind == "costs" and self.cost_matrix is not None:
            raise ValueError("y has costs, so cost_matrix has no use; give labels, or leave it out")
        return labels

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        labels, matrix, classes = data.labels, self.cost_matrix, classes or self._declared_classes()
        options: Options = {"cost_scale": scale("cost_scale", self.cost_scale)}
        if labels.kind == "costs" or (isinstance(data.source, VWData) and matrix is None):
            request = self._class_request(data, options, classes)
            first: Classes = {"policy": "open", "names": sorted(labels.cost_classes)}
            return request if classes else request._replace(classes=first)
        if costs := labelled_costs(matrix, classes):
            is_square = repr(costs.labels) == repr(costs.actions)  # by repr, since True == 1
            options["cost_labels"] = [] if is_square else costs.labels
            request = self._class_request(data, options, costs.actions)
            return request._replace(costs_of=lambda _: costs.values.tolist())
        request = self._class_request(data, options, classes)
        return request._replace(costs_of=lambda found: sorted_costs(matrix, classes or found))


class CostSensitiveOneAgainstAll(_CostClassifier):
    """Predicts each class's cost by regression, and picks the cheapest.

    `y` is a cost per row and class: an array, a list column or a list of column names, where null
    or NaN means that the class is not allowed. Or it is a label per row, with `cost_matrix`.

    Args:
        learner: `Linear()` by default, or any regressor with `fit` and `predict`.
        classes: The class of each cost, or of each row and column of `cost_matrix`. By default
            the names of the cost columns, 0 to K - 1, or the sorted labels.
        cost_matrix: True by predicted classes: an array, a labelled pandas frame or a dict of
            dicts. The last two may have actions that are not classes, and `classes_` then lists
            the actions. With labels and no matrix, every mistake costs 1.
        cost_scale: The unit of cost. "auto" follows the data, so that decisions do not depend on
            the unit; 1 is Vowpal Wabbit's arithmetic.
        decision: As for `OneAgainstAll`; regression has only "score".
        one_classifier: Train a single learner on class-prefixed features.

    >>> import leveret as lv
    >>> orders = {"size": ["small", "large"], "post": [4.0, 30.0], "van": [12.0, 15.0]}
    >>> lv.CostSensitiveOneAgainstAll().fit(orders, ["post", "van"]).predict(orders)
    array(['post', 'van'], dtype=object)
    """

    __module__ = "leveret"
    _reduction = "csoaa"

    def predict_costs(self, X: Inputs) -> Floats:
        """The predicted cost per row and class."""
        return np.asarray(0 - self._predict(X, "scores").values)


class WeightedAllPairs(_CostClassifier):
    """Learns which of each two classes is cheaper, weighted by how much that matters.

    It models only the order of costs, which is often easier than their size. `y` and the
    arguments are those of `CostSensitiveOneAgainstAll`, but the learner is a classifier.

    >>> import leveret as lv
    >>> lv.WeightedAllPairs().fit([[1, 0], [0, 1]], [[0, 5, 9], [9, 5, 0]]).predict([[0, 1]])
    array([2])
    """

    __module__ = "leveret"
    _reduction = "wap"
