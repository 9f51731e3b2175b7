"""Regression."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret import _setup
from leveret._engine import Engine
from leveret._estimator import Estimator
from leveret._evaluation import Evaluation, NumberTally, scan
from leveret._learners import Linear, unwrap


class Regressor(Estimator):
    """Predicts a number per row. Its arguments are those of every estimator; see docs/python.md.

    With the default learning rate and passes, `fit` on data in memory scales the rate to the size
    of the targets. Elsewhere the rate is Vowpal Wabbit's, which suits targets near 1.

    >>> import leveret as lv
    >>> prices = [100_000, 200_000, 300_000, 400_000] * 50
    >>> model = lv.Regressor().fit({"rooms": [1, 2, 3, 4] * 50}, prices)
    >>> model.predict({"rooms": [3]}).round(-4)
    array([300000.], dtype=float32)
    """

    _label_kind = "numbers"

    def predict(self, X: Any) -> NDArray[Any]:
        """The prediction for each row, within the range of 0 and the targets learned."""
        return self._finisher()(self._predict(X, "scores")[0])

    def decision_function(self, X: Any) -> NDArray[Any]:
        """The prediction for each row, unclipped."""
        return self._predict(X, "scores")[0]

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing."""
        tally, oracles = NumberTally(), vars(self).get("_oracles")
        finish = self._finisher()

        def count(piece: Any) -> None:
            tally.add(
                piece,
                finish(
                    oracles.scores(self, piece["matrix"]).ravel() if oracles else piece["values"]
                ),
            )

        return tally.result(scan(self, X, y, sample_weight, count))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The coefficient of determination, R²."""
        return self.evaluate(X, y, sample_weight).r2

    def _finisher(self) -> Callable[[NDArray[Any]], NDArray[Any]]:
        """Clipping, and the link of a model from the command line."""
        engine = self._fitted()
        if "_oracles" in self.__dict__:
            return lambda scores: scores
        (low, high), link = engine.core.bounds(), engine.options["link"]

        def finish(scores: NDArray[Any]) -> NDArray[Any]:
            clipped: NDArray[Any] = np.nan_to_num(scores).clip(low, high)
            if link == "identity":
                return clipped
            signed: NDArray[Any] = np.tanh(clipped / 2)
            return signed if link == "glf1" else (1 + signed) / 2

        return finish

    def _own_options(self) -> dict[str, Any]:
        learner, _ = unwrap(self.learner)
        trained = self._engine.options["rule"]["loss"] if self.__sklearn_is_fitted__() else None
        # The command line makes such models, and they may go on training here.
        if (
            isinstance(learner, Linear)
            and learner.loss in ("logistic", "hinge")
            and learner.loss != trained
        ):
            raise ValueError(
                f"the {learner.loss} loss classifies labels of -1 and 1, but Regressor predicts "
                "numbers; use the squared or quantile loss, or BinaryClassifier"
            )
        return {"reduction": "regression"}

    def _adjust(self, engine: Engine, survey: _setup.Survey) -> None:
        learner, _ = unwrap(self.learner)
        untuned = isinstance(learner, Linear) and learner.learning_rate is None
        if untuned and survey.sees_everything and self.passes == "auto":
            weight, squares = survey.found("fit")["target_squares"]
            if squares:
                engine.core.set_target_unit(min(1e30, max(1e-30, math.sqrt(squares / weight))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
