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
        """The probability from which `predict` puts a label into a row's list."""
        if (own := self._own_threshold()) is not None:
            return own
        backend = self._fitted().backend
        return backend.notes.chosen_threshold(backend.status())

    @property
    def classes_(self) -> ClassArray:
        """The labels: sorted, or in the order of the matrix that they came in."""
        return self._in_own_order(super().classes_)

    def predict(self, X: Inputs, *, lists: bool = False) -> Any:
        """The labels whose probability reaches `threshold_`, in the form that `fit` got them in.

        Parameters
        ----------
        X : table, path, array or stream
            As for `fit`.
        lists : bool, default False
            Give lists even if `fit` got a matrix.

        Returns
        -------
        list of lists, matrix or array
            A list for each row, best first. After a matrix of 0 and 1, such a matrix with the same
            columns, and sparse if that was. A tree that got one label per row gives one.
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
        """Measure the model in one streaming pass, which changes nothing."""
        tally = SetTally(self._fitted().backend.classes(), self._threshold_of_lists())
        return tally.measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """The micro F1, which for one label per row is the accuracy."""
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
    """Sets of labels, with one learner per label. For up to some hundreds; else see `LabelTree`.

    `y` is a list of labels per row, or an indicator matrix. An empty list means that none applies.

    Args:
        learner: `Linear()`, `Costing(...)`, or any object with `fit` and `predict`.
        classes: All labels, in the order of a matrix's columns. Any other is then an error.
        threshold: The probability from which a label is predicted. "auto" is the best for micro F1
            on rows that `fit` holds out for a while, and otherwise 0.5.

    >>> import leveret as lv
    >>> posts = ["rust macro", "python type", "rust python"]
    >>> lv.MultiLabel().fit(posts, [["rs"], ["py"], ["py", "rs"]]).predict(["a rust macro"])
    [['rs']]
    """

    __module__ = "leveret"

    def predict_proba(self, X: Inputs) -> NDArray[np.float64]:
        """The probability of each label, by itself: a row's need not add up to 1."""
        return self._in_own_order(self._predict(X, "probabilities").values)

    def decision_function(self, X: Inputs) -> Floats:
        """An unclipped score per row and label; higher is likelier."""
        return self._in_own_order(self._predict(X, "scores").values)


@dataclass(eq=False, repr=False)
class LabelTree(_MultiLabelClassifier):
    """One label per row or several, out of up to millions. With few it is a linear SVM.

    `y` is as for `MultiLabel`, or one label per row. The tree is grown from all rows at once, so it
    has no `partial_fit` and does not merge. Undeclared text gets `Text(ngrams=2, idf=True)`.

    Args:
        classes: All labels, in the order of a matrix's columns. Any other is then an error.
        threshold: The probability from which a label is predicted, where `y` had lists. "auto" is
            the best for micro F1 on held-out rows.
        memory_budget: Beyond so many bytes, the rows are kept in a temporary file.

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
