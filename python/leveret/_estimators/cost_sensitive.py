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
        """Measure the model on rows with known costs, in one pass and without training it.

        For each row, the model chooses among the classes that have a cost in that row.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        Evaluation
            The mean cost, the accuracy and the confusion matrix of the choices.
        """
        options, actions = self._fitted().backend.options, self.classes_.tolist()
        matrix, labels = options["cost_matrix"], options["cost_labels"] or actions
        costs = None if matrix is None else Costs(labels, actions, np.array(matrix))
        return ClassTally(self.classes_, costs).measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Compute minus the mean cost, so that higher is better.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        float
            Minus the weighted mean cost of the classes that the model chooses.
        """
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
    """Cost-sensitive classifier that predicts each class's cost and picks the cheapest.

    `y` has a cost per row and class: a 2-D array, a column of lists, or a list of column names. A
    null or NaN cost means that the class is not allowed in that row. `y` may instead have one label
    per row, which `cost_matrix` turns into costs.

    Parameters
    ----------
    learner : Linear, Network or object, optional
        What regresses on the costs, by default `Linear()`. Any regressor with `fit` and `predict`
        also works.
    classes : array-like, optional
        The class of each cost, or of each row and column of `cost_matrix`. By default they are the
        names of the cost columns, the numbers from 0, or the sorted labels.
    cost_matrix : array-like, pandas.DataFrame or dict of dict, optional
        For a `y` of labels, the cost of each prediction (column) for each true class (row). A frame
        or dict may have columns for actions that are not classes, and `classes_` then lists the
        actions. By default every mistake costs 1.
    cost_scale : float or "auto", default "auto"
        The unit in which costs are learned. "auto" measures it, so that cents and euros give the
        same decisions. Use 1 to reproduce Vowpal Wabbit.
    decision : {"auto", "score"}, default "auto"
        Both values choose the class with the lowest predicted cost, since regressors do not vote.
    one_classifier : bool, default False
        Whether to train a single copy of another library's learner, with a block of features for
        each sub-problem, instead of one copy each. `Linear` always works this way.
    features : list of str or dict, optional
        The columns to learn from, as names or as a dict such as `{"title": Text(), "age": None}`,
        where `None` infers the encoding. By default, all but labels, weights and identifiers.
    exclude : list of str, optional
        Columns to leave out, such as those that are not known when you predict.
    overrides : dict, optional
        Encodings for some columns, such as `{"zip": Category()}`. The others are still inferred.
    interactions : list of tuple of str, optional
        Columns to cross, such as `[("text", "plan")]`, where the effect of one depends on another.
    bits : int, optional
        Features are hashed into `2**bits` slots per class; fewer slots mean more collisions. The
        default is usually 22 to 28. Memory grows with the features seen, not with the slots.
    passes : int or "auto", default "auto"
        The number of passes (epochs) that `fit` makes. "auto" makes one over a large table, and
        over a smaller one as many as help.
    shuffle : bool, default True
        Whether `fit` shuffles the rows. Turn it off to learn them in the given order.
    time : str, optional
        A column of dates or numbers, for data that drift. `fit` then validates and calibrates on
        the latest rows instead of random ones. It needs an online learner: `Linear` or `Network`.
    threads : int, optional
        The number of threads, by default one per core. The model does not depend on it.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The seed for shuffling, sampling and breaking ties. `None` acts as 0, so runs repeat.
    on_error : {"raise", "skip"}, default "raise"
        Whether a bad row in training or evaluation raises `DataError`, or is skipped and counted.
    keep_names : bool, default False
        Whether to keep feature names, which `top_features` and `weights` show. It slows training.
    verbose : bool, optional
        Whether to show a progress bar. By default, only long work on a terminal shows one.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes, sorted. Every output with a column per class is in this order.
    learner_ : learner or None
        The learner with all its defaults filled in, or `None` for `LabelTree`.
    columns_ : dict
        The encoding of each column, or `None` for a column that was left out.
    n_features_in_ : int
        The number of columns that the model reads.
    feature_names_in_ : numpy.ndarray
        The names of those columns, if the model was trained on a table.
    feature_importances_ : numpy.ndarray
        How much each of those columns moves the score, as shares that add up to 1.
    rows_learned_ : int
        The number of rows learned, or for a ranker the number of groups.
    rows_skipped_ : int
        The number of bad rows that `on_error="skip"` left out of training.
    progressive_loss_ : float
        The mean loss on each row just before it was learned; NaN unless the learner is online.
    recent_loss_ : float
        The progressive loss over about the latest 1,000 rows.
    loss_name_ : str
        The name of the loss that `progressive_loss_` and `recent_loss_` measure.
    history_ : list of dict
        The validation loss by pass, if `fit` held out rows or had an `eval_set`.

    Examples
    --------
    >>> import leveret as lv
    >>> orders = {"size": ["small", "large"], "post": [4.0, 30.0], "van": [12.0, 15.0]}
    >>> lv.CostSensitiveOneAgainstAll().fit(orders, ["post", "van"]).predict(orders)
    array(['post', 'van'], dtype=object)
    """

    __module__ = "leveret"
    _reduction = "csoaa"

    def predict_costs(self, X: Inputs) -> Floats:
        """Predict the cost of each class.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows, n_classes)
            The costs, in the unit of the training costs and in the order of `classes_`.
        """
        return np.asarray(0 - self._predict(X, "scores").values)


class WeightedAllPairs(_CostClassifier):
    """Cost-sensitive classifier that learns which class of each pair is cheaper.

    Each comparison is weighted by how much the choice matters. The model learns only the order of
    the costs, which is often easier than their size. To predict the costs themselves, use
    `CostSensitiveOneAgainstAll`.

    `y` has a cost per row and class: a 2-D array, a column of lists, or a list of column names. A
    null or NaN cost means that the class is not allowed in that row. `y` may instead have one label
    per row, which `cost_matrix` turns into costs.

    Parameters
    ----------
    learner : Linear, Network, Costing or object, optional
        What compares two classes, by default `Linear()`. Any classifier with `fit` and `predict`
        also works; wrap it in `Costing` if it takes no sample weights.
    classes : array-like, optional
        The class of each cost, or of each row and column of `cost_matrix`. By default they are the
        names of the cost columns, the numbers from 0, or the sorted labels.
    cost_matrix : array-like, pandas.DataFrame or dict of dict, optional
        For a `y` of labels, the cost of each prediction (column) for each true class (row). A frame
        or dict may have columns for actions that are not classes, and `classes_` then lists the
        actions. By default every mistake costs 1.
    cost_scale : float or "auto", default "auto"
        The unit in which costs are learned. "auto" measures it, so that cents and euros give the
        same decisions. Use 1 to reproduce Vowpal Wabbit.
    decision : {"auto", "score", "vote", "first"}, default "auto"
        How `predict` chooses. "score" takes the highest score. "vote" takes the class with the most
        votes and breaks ties at random, and "first" favours earlier classes instead. "auto" is
        "score" for built-in learners, and "vote" for another library's.
    one_classifier : bool, default False
        Whether to train a single copy of another library's learner, with a block of features for
        each sub-problem, instead of one copy each. `Linear` always works this way.
    features : list of str or dict, optional
        The columns to learn from, as names or as a dict such as `{"title": Text(), "age": None}`,
        where `None` infers the encoding. By default, all but labels, weights and identifiers.
    exclude : list of str, optional
        Columns to leave out, such as those that are not known when you predict.
    overrides : dict, optional
        Encodings for some columns, such as `{"zip": Category()}`. The others are still inferred.
    interactions : list of tuple of str, optional
        Columns to cross, such as `[("text", "plan")]`, where the effect of one depends on another.
    bits : int, optional
        Features are hashed into `2**bits` slots per class; fewer slots mean more collisions. The
        default is usually 22 to 28. Memory grows with the features seen, not with the slots.
    passes : int or "auto", default "auto"
        The number of passes (epochs) that `fit` makes. "auto" makes one over a large table, and
        over a smaller one as many as help.
    shuffle : bool, default True
        Whether `fit` shuffles the rows. Turn it off to learn them in the given order.
    time : str, optional
        A column of dates or numbers, for data that drift. `fit` then validates and calibrates on
        the latest rows instead of random ones. It needs an online learner: `Linear` or `Network`.
    threads : int, optional
        The number of threads, by default one per core. The model does not depend on it.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The seed for shuffling, sampling and breaking ties. `None` acts as 0, so runs repeat.
    on_error : {"raise", "skip"}, default "raise"
        Whether a bad row in training or evaluation raises `DataError`, or is skipped and counted.
    keep_names : bool, default False
        Whether to keep feature names, which `top_features` and `weights` show. It slows training.
    verbose : bool, optional
        Whether to show a progress bar. By default, only long work on a terminal shows one.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes, sorted. Every output with a column per class is in this order.
    learner_ : learner or None
        The learner with all its defaults filled in, or `None` for `LabelTree`.
    columns_ : dict
        The encoding of each column, or `None` for a column that was left out.
    n_features_in_ : int
        The number of columns that the model reads.
    feature_names_in_ : numpy.ndarray
        The names of those columns, if the model was trained on a table.
    feature_importances_ : numpy.ndarray
        How much each of those columns moves the score, as shares that add up to 1.
    rows_learned_ : int
        The number of rows learned, or for a ranker the number of groups.
    rows_skipped_ : int
        The number of bad rows that `on_error="skip"` left out of training.
    progressive_loss_ : float
        The mean loss on each row just before it was learned; NaN unless the learner is online.
    recent_loss_ : float
        The progressive loss over about the latest 1,000 rows.
    loss_name_ : str
        The name of the loss that `progressive_loss_` and `recent_loss_` measure.
    history_ : list of dict
        The validation loss by pass, if `fit` held out rows or had an `eval_set`.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.WeightedAllPairs().fit([[1, 0], [0, 1]], [[0, 5, 9], [9, 5, 0]]).predict([[0, 1]])
    array([2])
    """

    __module__ = "leveret"
    _reduction = "wap"
