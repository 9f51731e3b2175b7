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
        """Predict the class of each row.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        allowed : list, array-like or str, optional
            The classes that rows may get: one list for all rows, a list per row, the name of a
            column of such lists, or a boolean array with a column for each of `classes_`.
        cost_matrix : array-like, pandas.DataFrame or dict of dict, optional
            The cost of each prediction (column) for each true class (row). Each row of `X` then
            gets the prediction with the lowest expected cost. An array is in the order of
            `classes_`. A frame or dict may have columns for actions that are not classes.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            The class of each row, or the action that `cost_matrix` leads to.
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
        """Predict the probability of each class.

        Built-in learners calibrate their probabilities during training. Those of another library's
        learner are not calibrated.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`. Each row adds up to 1.
        """
        return self._predict(X, "probabilities").values

    def evaluate(
        self,
        X: Inputs,
        y: PerRow = None,
        sample_weight: PerRow = None,
        *,
        cost_matrix: CostMatrix | None = None,
    ) -> Evaluation:
        """Measure the model on labelled rows, in one pass and without training it.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.
        cost_matrix : array-like, pandas.DataFrame or dict of dict, optional
            Costs as for `predict`. The decisions measured are then those of lowest expected cost.

        Returns
        -------
        Evaluation
            The accuracy, log loss, ROC AUC, confusion matrix and other measures of a classifier.
        """
        costs = None if cost_matrix is None else costs_for(cost_matrix, self.classes_.tolist())
        tally = ClassTally(self.classes_, costs, detailed=True, threshold=self._threshold())
        return tally.measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Compute the accuracy on labelled rows.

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
            The weighted share of rows whose class is predicted correctly.
        """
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
    """Multiclass classifier that learns a score for each class and predicts the highest.

    Start here if each row has one label. `y` holds strings, integers or booleans. The method is
    also known as one-vs-rest. On a table, the default learner trains the scores together under the
    softmax loss, which is multinomial logistic regression.

    Parameters
    ----------
    learner : Linear, Network, SVM, Costing or object, optional
        What solves the binary problems, by default `Linear()`. Try `Network()` on tables and
        `SVM()` on text. Any classifier with `fit` and `predict` also works.
    classes : array-like, optional
        All classes; any other label is then an error. By default a class joins at its first row.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows; raise it for a class that is costly to miss.
        "balanced" gives all classes the same total weight, and works in `fit` only.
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
    >>> train = {"text": ["my card is lost", "refund my fee"], "team": ["cards", "billing"]}
    >>> model = lv.OneAgainstAll(features={"text": lv.Text(ngrams=2)}).fit(train, "team")
    >>> model.top_k({"text": ["please refund"]}, 2)
    array([['billing', 'cards']], dtype=object)
    """

    __module__ = "leveret"
    _reduction = "oaa"


class WeightedOneAgainstAll(_LabelClassifier):
    """One-against-all classifier with weights that suit learners that only vote yes or no.

    With K classes, each binary problem weighs its positive and negative rows in the ratio of
    `K - 1` to `K / 2`. That about halves the worst-case multiclass error under `decision="vote"`.
    It does not balance the classes; `class_weight` does. If the learner gives good scores, use
    `OneAgainstAll`.

    Parameters
    ----------
    learner : Linear, Network, SVM, Costing or object, optional
        What solves the binary problems, by default `Linear()`. Try `Network()` on tables and
        `SVM()` on text. Any classifier with `fit` and `predict` also works.
    classes : array-like, optional
        All classes; any other label is then an error. By default a class joins at its first row.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows; raise it for a class that is costly to miss.
        "balanced" gives all classes the same total weight, and works in `fit` only.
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
    >>> model = lv.WeightedOneAgainstAll().fit([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [7, 8, 9])
    >>> model.predict([[0, 1, 0]])
    array([8])
    """

    __module__ = "leveret"
    _reduction = "woaa"


@dataclass(eq=False, repr=False)
class BinaryClassifier(_LabelClassifier):
    """Classifier for two classes, which learns a single score.

    `y` holds two different strings, integers or booleans. The second of the sorted `classes_` is
    the positive class.

    Parameters
    ----------
    learner : Linear, Network, SVM, Costing or object, optional
        What solves the binary problems, by default `Linear()`. Try `Network()` on tables and
        `SVM()` on text. Any classifier with `fit` and `predict` also works.
    classes : array-like, optional
        All classes; any other label is then an error. By default a class joins at its first row.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows; raise it for a class that is costly to miss.
        "balanced" gives all classes the same total weight, and works in `fit` only.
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
    threshold : float, optional
        The probability at or above which `predict`, `score` and `evaluate` give the positive class.
        By default they give the class with the higher score. Lower it to find more rows of a rare
        class; `Evaluation.by_threshold` shows the trade-off. It can be changed after training.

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
