"""What estimators that choose among fixed classes share."""

from collections.abc import Callable, Iterable
from typing import Literal, Self, TypeAlias, overload

import numpy as np

from leveret._backends.base import Backend, Output, Predictions
from leveret._backends.decisions import Decision, joined
from leveret._core import shape
from leveret._data.arrays import ClassArray, Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.allowed import AllowedMasks
from leveret._data.labels.recognition import PerRow, class_names
from leveret._data.sources.recognition import Inputs
from leveret._estimators.base import Estimator
from leveret._estimators.incremental import incremental
from leveret._spec.parameters import one_of, whole
from leveret._spec.planning import Request
from leveret._types import ClassName, Options, Ranked, Wanted

# One list for all rows, a list per row, the name of a column of such lists, or a boolean array.
Allowed: TypeAlias = str | Iterable[object] | None


class HasClasses(Estimator):
    """An estimator whose answers are classes or labels."""

    _estimator_type = "classifier"
    classes: Iterable[object] | None

    @property
    def classes_(self) -> ClassArray:
        """The classes, sorted. Every output with a column per class is in this order."""
        return self._fitted().backend.classes()

    @overload
    def top_k(self, X: Inputs, k: int, *, return_scores: Literal[False] = False) -> ClassArray: ...
    @overload
    def top_k(
        self, X: Inputs, k: int, *, return_scores: Literal[True]
    ) -> tuple[ClassArray, Floats]: ...
    def top_k(
        self, X: Inputs, k: int, *, return_scores: bool = False
    ) -> ClassArray | tuple[ClassArray, Floats]:
        """Predict the `k` best classes of each row, best first.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        k : int
            The number of classes per row. A model with fewer classes gives all that it has.
        return_scores : bool, default False
            Whether to return the probabilities of those classes too.

        Returns
        -------
        classes : numpy.ndarray of shape (n_rows, k)
            The best classes of each row.
        scores : numpy.ndarray of shape (n_rows, k)
            Their probabilities, only with `return_scores=True`. A cost-sensitive model has no
            probabilities, and returns the scores by which it decides, where higher is better.
        """
        backend, count = self._fitted().backend, whole("k", k, 1, 2**32)
        by_score = backend.capabilities.scores_every_class and self._decision(backend) == "score"
        if by_score and not return_scores and (few := self._predict_small(X, "scores")):
            return few.classes[np.argsort(-few.values, axis=1, kind="stable")[:, :count]]
        wanted = Wanted(count=count, order_only=not return_scores)
        classes, (_, numbers, scores) = self._ranked(X, wanted)
        best = classes.take(numbers).reshape(-1, min(count, len(classes)))
        return (best, scores.reshape(best.shape)) if return_scores else best

    def _ranked(self, X: Inputs, wanted: Wanted) -> tuple[ClassArray, Ranked]:
        backend, parts = self._fitted().backend, list[Ranked]()
        classes, data = backend.classes(), self._dataset(self._open(X))
        backend.ranked(data, self._run(), wanted, lambda _, part: parts.append(part))
        if len(backend.classes()) != len(classes):
            raise RuntimeError("the model gained a class while it was predicting")
        return classes, joined(parts)

    def _declared_classes(self) -> list[ClassName] | None:
        return None if self.classes is None else class_names(self.classes)


class Classifier(HasClasses):
    """An estimator that gives each row one class."""

    decision: Literal["auto", Decision]
    one_classifier: bool

    @incremental
    def partial_fit(
        self,
        X: Inputs,
        y: PerRow = None,
        sample_weight: PerRow = None,
        *,
        classes: Iterable[object] | None = None,
    ) -> Self:
        """Continue training, with one pass over the rows in the given order.

        The first call starts a new model, unless `fit` has made one. The method exists only if the
        learner can train incrementally. Mix the classes in each call, since a long run of one class
        makes the model forget the others.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.
        classes : array-like, optional
            All classes; any other label is then an error. Without it, here or in the constructor, a
            new class joins at its first row. A cost-sensitive model that learns from labels instead
            keeps the classes of its first call.

        Returns
        -------
        self
            This estimator.
        """
        return self._train(X, y, sample_weight, classes, fitting=False)

    def set_predict_request(self, **requests: bool | str | None) -> Self:
        """Choose which keywords scikit-learn's metadata routing passes to `predict`.

        Parameters
        ----------
        **requests : bool, str or None
            For each keyword of that method, `True` to pass it, `False` not to, `None` to make
            passing it an error, or the name under which the meta-estimator receives it.

        Returns
        -------
        self
            This estimator.

        Raises
        ------
        RuntimeError
            If `sklearn.set_config(enable_metadata_routing=True)` has not been called.
        """
        return self._set_requests("predict", requests)

    def predict(self, X: Inputs, *, allowed: Allowed = None) -> ClassArray:
        """Predict the best class of each row.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        allowed : list, array-like or str, optional
            The classes that rows may get: one list for all rows, a list per row, the name of a
            column of such lists, or a boolean array with a column for each of `classes_`.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            One of `classes_` for each row.
        """
        decision = self._decision(self._fitted().backend)
        if allowed is None and decision == "score":
            return self._predict(X, "answers").values
        return self._best(X, "scores" if decision == "score" else "votes", allowed)

    def decision_function(self, X: Inputs) -> Floats:
        """Compute a raw score for each row and class, where higher is better.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows, n_classes) or (n_rows,)
            Unclipped scores, in the order of `classes_`. With two classes there is one score per
            row, and a positive score favours the second class.
        """
        scores = self._predict(X, "scores").values
        if scores.shape[1] != 2:
            return scores
        with np.errstate(over="ignore"):
            return scores[:, 1] - scores[:, 0] if shape(self._reduction).per_class else scores[:, 1]

    def _class_request(
        self, data: Dataset, options: Options, classes: list[ClassName] | None
    ) -> Request:
        self._checked_decision()
        request = self._request_for(data, options, classes)
        request = request._replace(one_classifier=self.one_classifier)
        return request.in_unit("cost_scale", options.get("cost_scale"))

    def _checked_decision(self) -> Literal["auto", Decision]:
        votes = () if shape(self._reduction).regresses else ("vote", "first")
        return one_of("decision", self.decision, ("auto", "score", *votes))

    def _decision(self, model: Backend) -> Decision:
        decision = "auto" if self.decision == "auto" else self._checked_decision()
        return model.default_decision if decision == "auto" else decision

    def _best(
        self,
        X: Inputs,
        want: Output,
        allowed: Allowed,
        to_scores: Callable[[Predictions], Predictions] = lambda scores: scores,
    ) -> ClassArray:
        """Each row's best allowed class, chosen batch by batch so that no full matrix is kept."""
        opened = None if allowed is None else self._open(X)
        masks = opened and AllowedMasks(allowed, opened)

        def best(part: Predictions) -> ClassArray:
            scores, classes, _ = to_scores(part)
            if masks:
                scores = np.where(masks.next(len(scores), classes), np.nan_to_num(scores), -np.inf)
            return np.asarray(classes.take(scores.argmax(axis=1)))

        answers = self._predict(opened or X, want, best).values
        if masks:
            masks.finish()
        return answers
