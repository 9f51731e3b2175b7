"""Estimators that give each row any number of labels."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from leveret._backends.base import Backend
from leveret._data.arrays import ClassArray, Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels, PerRow, class_array
from leveret._data.labels.sets import as_indicators, indicator_names, is_matrix, read_sets
from leveret._data.sources.recognition import Inputs
from leveret._data.sources.tables import Data
from leveret._estimators.classifier import HasClasses
from leveret._evaluation.result import Evaluation
from leveret._evaluation.sets import SetTally
from leveret._spec.learners import TreeLearner
from leveret._spec.parameters import finite, whole
from leveret._spec.planning import Request
from leveret._types import ClassName, Wanted


@dataclass(eq=False, kw_only=True)
class _Arguments:
    classes: Iterable[object] | None = None
    threshold: float | Literal["auto"] = "auto"


@dataclass(eq=False, repr=False)
class _MultiLabelClassifier(HasClasses, _Arguments):
    _reduction = "multilabel_oaa"

    @property
    def threshold_(self) -> float:
        """The probability at or above which `predict` gives a label."""
        if (own := self._own_threshold()) is not None:
            return own
        backend = self._fitted().backend
        return backend.notes.chosen_threshold(backend.status())

    @property
    def classes_(self) -> ClassArray:
        """The labels: sorted, or in the column order of the indicator matrix that `fit` got."""
        return self._in_own_order(super().classes_)

    def predict(self, X: Inputs, *, lists: bool = False) -> Any:
        """Predict the labels whose probability reaches `threshold_`.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        lists : bool, default False
            Whether to return lists of labels even if `fit` got an indicator matrix.

        Returns
        -------
        list of list, numpy.ndarray or scipy.sparse.csr_array
            The labels, in the form that `fit` got. Lists have each row's likeliest label first. An
            indicator matrix has the same columns as in training, and is sparse if that one was. A
            `LabelTree` that learned one label per row returns an array with one label per row.
        """
        threshold, notes = self._threshold_of_lists(), self._fitted().backend.notes
        wanted = Wanted(count=int(threshold is None), threshold=threshold)
        classes, (sizes, numbers, _) = self._ranked(X, wanted)
        if threshold is None:
            return classes.take(numbers)
        if notes.indicators and not lists:
            columns = self._in_own_order(np.arange(len(classes))).argsort()[numbers]
            return as_indicators(sizes, columns, len(classes), is_sparse=notes.is_sparse)
        names = classes.take(numbers).tolist()
        return [names[start:end] for start, end in pairwise([0, *sizes.cumsum().tolist()])]

    def _in_own_order(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values for the sorted labels, along the last axis, in the order of `classes_`."""
        names = self._fitted().backend.notes.indicators
        return values[..., class_array(names).argsort().argsort()] if names else values

    def _train(self, X: Inputs, y: Any, *others: Any, fitting: bool, **keywords: Any) -> Self:
        is_fresh = fitting or self._trained is None
        super()._train(X, y, *others, fitting=fitting, **keywords)
        if is_fresh and self._trained and is_matrix(y):
            names = indicator_names(y, self._declared_classes())
            self._trained.backend.note(indicators=names, is_sparse=hasattr(y, "tocsr"))
        return self

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the model on labelled rows, in one pass and without training it.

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
            Micro and macro F1, precision and recall at k, and the share of exactly right rows.
        """
        tally = SetTally(self._fitted().backend.classes(), self._threshold_of_lists())
        return tally.measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Compute the micro F1, which is the F1 score over all pairs of row and label.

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
            From 0 to 1. With one true and one predicted label per row, it equals the accuracy.
        """
        return self.evaluate(X, y, sample_weight).micro_f1

    def _own_threshold(self) -> float | None:
        if isinstance(self.threshold, str) and self.threshold == "auto":
            return None
        if not 0 <= (threshold := finite("threshold", self.threshold)) <= 1:
            raise ValueError(f"threshold is {threshold}; expected 'auto' or a probability")
        return threshold

    def _threshold_of_lists(self) -> float | None:
        return self.threshold_ if self._fitted().backend.gives_lists() else None

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        known = self._declared_classes()
        if model and not known and len(getattr(y, "shape", ())) == 2:
            known = list(model.notes.indicators) or model.classes().tolist()
        return read_sets(source, y, weights, type(self).__name__, known)

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        request = self._request_for(data, {}, self._declared_classes() or data.labels.cost_classes)
        return request._replace(chooses_threshold=self._own_threshold() is None)


class MultiLabel(_MultiLabelClassifier):
    """Multilabel classifier with one binary learner per label (binary relevance).

    `y` has a list of labels per row, where an empty list means that no label applies. It may
    instead be an indicator matrix of 0 and 1, with a column per label. This estimator suits up to
    some hundreds of labels; for more, use `LabelTree`.

    Parameters
    ----------
    learner : Linear, Network, SVM, Costing or object, optional
        What solves the binary problems, by default `Linear()`. Try `Network()` on tables and
        `SVM()` on text. Any classifier with `fit` and `predict` also works.
    classes : array-like, optional
        All labels, in the column order of an indicator matrix. Any other label is then an error.
    threshold : float or "auto", default "auto"
        The probability at or above which `predict` puts a label in a row's list. "auto" maximises
        micro F1 on held-out rows, if there are enough. It can be changed after training.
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
        The labels: sorted, or in the column order of the indicator matrix that `fit` got.
    threshold_ : float
        The probability at or above which `predict` gives a label.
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
    >>> posts = ["rust macro", "python type", "rust python"]
    >>> lv.MultiLabel().fit(posts, [["rs"], ["py"], ["py", "rs"]]).predict(["a rust macro"])
    [['rs']]
    """

    __module__ = "leveret"

    def predict_proba(self, X: Inputs) -> NDArray[np.float64]:
        """Predict the probability that each label applies.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows, n_labels)
            The probabilities, in the order of `classes_`. A row need not add up to 1.
        """
        return self._in_own_order(self._predict(X, "probabilities").values)

    def decision_function(self, X: Inputs) -> Floats:
        """Compute a raw score for each row and label, where higher is likelier.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows, n_labels)
            Unclipped scores, in the order of `classes_`.
        """
        return self._in_own_order(self._predict(X, "scores").values)


@dataclass(eq=False, repr=False)
class LabelTree(_MultiLabelClassifier):
    """Multiclass or multilabel classifier for up to millions of labels.

    Similar labels are clustered into a tree with a linear support vector machine (SVM) for each
    branch, and prediction follows only the best branches. With up to 128 labels it is one plain
    linear SVM. Text columns get `Text(ngrams=2, idf=True)` unless you declare them.

    `y` has one label per row, a list of labels per row, or is an indicator matrix. The tree is
    grown from all rows at once, so it supports neither `partial_fit`, `eval_set` nor merging. For
    probabilities, use `top_k` with `return_scores=True`.

    Parameters
    ----------
    learner : None
        The tree has its own learner, so leave it unset.
    classes : array-like, optional
        All labels, in the column order of an indicator matrix. Any other label is then an error.
    threshold : float or "auto", default "auto"
        The probability at or above which `predict` puts a label in a row's list. "auto" maximises
        micro F1 on held-out rows, if there are enough. It can be changed after training.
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
        The number of passes that each SVM's solver makes over its rows. "auto" is 5.
    shuffle : bool, default True
        Whether `fit` shuffles the rows. Turn it off to learn them in the given order.
    time : None
        This estimator does not support validation in time order, so leave it unset.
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
    memory_budget : int, default 2147483648
        The bytes of memory for the encoded training rows, by default 2 GiB. The rest go to a
        temporary file, and the model is the same either way. Weights and labels are not counted.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The labels: sorted, or in the column order of the indicator matrix that `fit` got.
    threshold_ : float
        The probability at or above which `predict` gives a label.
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
    >>> model = lv.LabelTree().fit(["oak acorn", "elm leaf", "fig fruit"], ["oak", "elm", "fig"])
    >>> model.predict(["a leaf"])
    array(['elm'], dtype=object)
    """

    __module__ = "leveret"
    _default_learner = TreeLearner
    _: KW_ONLY
    memory_budget: int = 2**31

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        if self.learner is not None:
            raise TypeError(f"learner is {self.learner!r}; LabelTree has its own, so leave it out")
        budget = whole("memory_budget", self.memory_budget, 0, 2**62)
        return super()._request(data, classes)._replace(memory_budget=budget)
