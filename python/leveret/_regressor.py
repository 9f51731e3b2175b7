"""Regression."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leveret import _setup
from leveret._engine import Engine
from leveret._estimator import Estimator, Features, Interactions, OnError, Passes
from leveret._evaluation import Evaluation, NumberTally, scan
from leveret._learners import Linear, is_built_in, unwrap
from leveret._parameters import scale


class Regressor(Estimator):
    """Predicts a number per row.

    Args:
        learner: `Linear()` by default, or any regressor with `fit` and `predict`.
        target_scale: The typical size of `y`, to which the learning rate is scaled. "auto" measures
            it when `fit` shuffles data in memory. Elsewhere it is 1, Vowpal Wabbit's arithmetic.

    The arguments of every estimator apply.

    >>> import leveret as lv
    >>> prices = [100_000, 200_000, 300_000, 400_000] * 50
    >>> model = lv.Regressor().fit({"rooms": [1, 2, 3, 4] * 50}, prices)
    >>> model.predict({"rooms": [3]}).round(-4)
    array([300000.], dtype=float32)
    """

    _label_kind = "numbers"
    target_scale: float | Literal["auto"]

    def __init__(
        self,
        learner: Any = None,
        *,
        target_scale: float | Literal["auto"] = "auto",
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

    def predict(self, X: Any) -> NDArray[Any]:
        """The prediction for each row, within the range of 0 and the targets learned."""
        return self._finisher()(self._predict(X, "scores")[0])

    def decision_function(self, X: Any) -> NDArray[Any]:
        """The prediction for each row, unclipped."""
        return self._predict(X, "scores")[0]

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
        """Measure the model in one streaming pass, which changes nothing."""
        tally, oracles = NumberTally(), self._oracles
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
        if self._oracles:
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
        unit = scale("target_scale", self.target_scale)
        if unit is None and survey.sees_everything and self.shuffle and is_built_in(self.learner):
            weight, squares = survey.found("fit")["target_squares"]
            unit = math.sqrt(squares / weight) if squares else None
        if unit is not None:
            engine.core.set_target_unit(min(1e30, max(1e-30, unit)))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
