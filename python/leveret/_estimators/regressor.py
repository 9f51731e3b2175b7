"""Regression."""

from dataclasses import dataclass
from typing import Literal

from leveret._data.arrays import Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import PerRow
from leveret._data.sources.recognition import Inputs
from leveret._estimators.base import Estimator
from leveret._evaluation.result import Evaluation
from leveret._evaluation.tallies import NumberTally
from leveret._spec.parameters import probability, scale
from leveret._spec.planning import Request
from leveret._types import ClassName


@dataclass(eq=False, kw_only=True)
class _Arguments:
    target_scale: float | Literal["auto"] = "auto"


@dataclass(eq=False, repr=False)
class Regressor(Estimator, _Arguments):
    """Regression model, which predicts a number for each row.

    The learner's loss decides what is predicted: the mean by default, a quantile with
    `Linear("quantile")`, or the expected count with `Linear("poisson")`.

    Parameters
    ----------
    learner : Linear, Network or object, optional
        What learns the targets, by default `Linear()`. Try `Network()` where columns matter in
        combination. Any regressor with `fit` and `predict` also works.
    target_scale : float or "auto", default "auto"
        The unit in which `y` is learned. "auto" standardises the targets internally, so that their
        mean and spread do not matter. Use 1 to reproduce Vowpal Wabbit, as "auto" does on VW text.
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
    >>> prices = [100_000, 200_000, 300_000, 400_000] * 50
    >>> model = lv.Regressor().fit({"rooms": [1, 2, 3, 4] * 50}, prices)
    >>> model.predict({"rooms": [3]}).round(-4)
    array([300000.])
    """

    __module__ = "leveret"
    _label_kind = "numbers"
    _estimator_type = "regressor"

    def predict(self, X: Inputs) -> Floats:
        """Predict the target of each row.

        A prediction is never negative unless some training target was. With Vowpal Wabbit's
        settings, as on VW text, it is clipped to the range that spans 0 and the training targets.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            The predictions. Under the poisson loss they are expected counts.
        """
        return self._predict(X, "answers").values

    def predict_interval(self, X: Inputs, coverage: float = 0.8) -> Floats:
        """Predict an interval that contains each row's target with a given probability.

        The intervals are calibrated on the model's errors on rows that it had not yet learned. They
        are wider for the kinds of rows on which those errors were larger. A target is as likely to
        fall below its interval as above it.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        coverage : float, default 0.8
            The share of targets that should fall inside, strictly between 0 and 1. It holds on
            average over rows like the training data, and not for each kind of row.

        Returns
        -------
        numpy.ndarray of shape (n_rows, 2)
            The lower and the upper end of each interval.

        Raises
        ------
        ValueError
            If the model has not measured its errors, as after only VW text or fewer than 10 rows.
        TypeError
            If the learner is from another library.

        Examples
        --------
        >>> import leveret as lv, numpy as np
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
        >>> lv.Regressor().fit({"x": x}, 10 * x + noise).predict_interval({"x": 1}, 0.95).round()
        array([[ 8., 12.]])
        """
        if probability("coverage", coverage) in (0, 1):
            raise ValueError(f"coverage is {coverage!r}; expected a share between 0 and 1")
        backend = self._native("predict_interval")
        return backend.intervals(self._dataset(self._open(X)), float(coverage), self._run())

    def decision_function(self, X: Inputs) -> Floats:
        """Compute the raw score of each row, which is the prediction before clipping.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.

        Returns
        -------
        numpy.ndarray of shape (n_rows,)
            The scores. Under the poisson loss they are the logarithms of the expected counts.
        """
        return self._predict(X, "scores").values

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the model on rows with known targets, in one pass and without training it.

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
            The mean squared error, the mean absolute error and R².
        """
        return NumberTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """Compute the coefficient of determination, R².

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
            1 for perfect predictions, 0 for always predicting the mean, and negative for worse.
        """
        return self.evaluate(X, y, sample_weight).r2

    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        request = self._request_for(data, {})
        loss = request.options["rule"].get("loss")
        trained = self._trained and self._trained.backend.options["rule"]["loss"]
        # The command line makes such models, and they may go on training here.
        if loss in ("logistic", "hinge") and loss != trained:
            raise ValueError(
                f"the {loss} loss classifies labels of -1 and 1, but Regressor predicts "
                "numbers; use the squared or quantile loss, or BinaryClassifier"
            )
        unit = scale("target_scale", self.target_scale)
        if loss != "poisson":
            return request.in_unit("target_scale", unit)
        if unit not in (None, 1):  # scores are logarithms, which need no unit
            raise ValueError("target_scale has no effect under the poisson loss; leave it out")
        request.options["link"] = "poisson"
        return request.in_unit("target_scale", None)
