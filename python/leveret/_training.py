"""One call of `fit` or `partial_fit`."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any

from leveret import _arguments, _setup
from leveret._core import DataError
from leveret._data import Data, VWData, open_data
from leveret._engine import Engine
from leveret._labels import Labels, class_names
from leveret._learners import is_built_in
from leveret._parameters import switch
from leveret._precautions import warn_before_training
from leveret._progress import with_progress
from leveret._review import review

if TYPE_CHECKING:
    from leveret._estimator import Estimator


def train(
    estimator: "Estimator", X: Any, y: Any, sample_weight: Any, classes: Any, *, fitting: bool
) -> None:
    data, fresh = open_data(X), fitting or not estimator.__sklearn_is_fitted__()
    labels = estimator._labels(data, y, sample_weight, fresh=fresh)
    passes = _setup.pass_count(estimator.passes, data) if fitting else 1
    if data.is_empty():
        if fitting:
            raise DataError("X has no rows or no columns; training needs at least one of each")
        return
    if fresh:
        warn_before_training(estimator, data, y, sample_weight)
        declared = getattr(estimator, "classes", None) if classes is None else classes
        names = None if declared is None else class_names(declared)
        engine = _setup.create_engine(estimator, data, labels, names, fitting=fitting)
    else:
        engine = estimator._engine
        estimator._check_labels(labels)
        if classes is not None and set(class_names(classes)) != set(estimator._classes().tolist()):
            raise ValueError(
                f"classes={class_names(classes)} is not the same as on the first call of "
                "partial_fit"
            )
        _arguments.follow(estimator)
    if is_built_in(estimator.learner):
        shuffle = switch("shuffle", estimator.shuffle) and fitting
        summary = _run(estimator, engine, data, labels, passes, shuffle=shuffle, fresh=fresh)
        review(summary, engine, data, fresh=fresh)
        return

    from leveret._oracles import Oracles

    oracles = (not fresh and estimator._oracles) or Oracles(
        estimator, engine, data, fitting=fitting
    )
    try:
        oracles.train(estimator, data, labels, passes)
    finally:
        if oracles.learned:
            estimator._oracles = oracles
            _arguments.install(estimator, engine)


@cache
def _settings(threads: int | None, passes: int, skip_bad: bool) -> str:
    return json.dumps({"threads": threads, "passes": passes, "skip_bad": skip_bad})


def _run(
    estimator: "Estimator",
    engine: Engine,
    data: Data,
    labels: Labels,
    passes: int,
    *,
    shuffle: bool,
    fresh: bool,
) -> Any:
    described = estimator._input(engine, data, labels, shuffle=shuffle)
    settings = _settings(estimator._threads(), passes, estimator._skips())

    def run(advance: Any) -> Any:
        summary = json.loads(engine.core.run(described, settings, True, advance))
        if advance:
            advance(summary["examples"])
        return summary

    try:
        return with_progress(run, estimator.verbose, estimator._total(data, passes))
    finally:
        # After an error or Ctrl-C the model has the rows before it, if there were any.
        if not isinstance(data, VWData):
            engine.adopt_layout()
        if fresh and engine.core.figures()[0]:
            _arguments.install(estimator, engine)
            estimator._oracles = None
