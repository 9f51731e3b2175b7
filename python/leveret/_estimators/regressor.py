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
    """Predicts a number per row.

    Args:
        learner: `Linear()` by default, `Network()`, or any regressor with `fit` and `predict`.
        target_scale: The unit in which `y` is learned. "auto" measures its mean and spread, so that
            neither matters; for VW text it is 1, which is Vowpal Wabbit's arithmetic.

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
        """The prediction for each row. It is not below 0 unless some target was.

        Under VW's arithmetic it is within the range of 0 and the targets learned.
        Under the poisson loss it is the expected count, and the score its logarithm.
        """
        return self._predict(X, "answers").values

    def predict_interval(self, X: Inputs, coverage: float = 0.8) -> Floats:
        """A range for each row that holds its target with the probability `coverage`.

        It is calibrated on rows that the model had not learned, and is wider for rows like those
        on which it erred more. The target is as likely to lie below as above.

        Parameters
        ----------
        X : table, path, array or stream
            As for `fit`.
        coverage : float, default 0.8
            Between 0 and 1.

        Returns
        -------
        numpy.ndarray
            Rows by 2: the lower end, and the upper.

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
        """The prediction for each row, unclipped."""
        return self._predict(X, "scores").values

    def evaluate(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing."""
        return NumberTally().measure(*self._test(X, y, sample_weight))

    def score(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> float:
        """The coefficient of determination, R²."""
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
