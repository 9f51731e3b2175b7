"""One call of `fit` or `partial_fit`."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any

from leveret import _arguments, _setup
from leveret._core import DataError
from leveret._data import Data, Text, open_data
from leveret._engine import Engine
from leveret._labels import Labels, class_names
from leveret._learners import is_built_in
from leveret._progress import with_progress
from leveret._review import review
from leveret._warnings import warn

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
        _warn_of_leak(estimator, data, y)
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
        shuffle = fitting and bool(estimator.shuffle)
        summary = _run(estimator, engine, data, labels, passes, shuffle=shuffle, fresh=fresh)
        review(summary, engine, data, fresh=fresh)
        return

    from leveret._oracles import Oracles

    oracles = Oracles(estimator, engine, data, fitting=fitting) if fresh else estimator._oracles
    try:
        oracles.train(estimator, data, labels, passes)
    finally:
        if oracles.learned:
            estimator._oracles = oracles
            _arguments.install(estimator, engine)


def _warn_of_leak(estimator: "Estimator", data: Data, y: Any) -> None:
    """`fit(frame, frame["label"])` would learn the label from itself."""
    name = getattr(y, "name", None)
    if isinstance(name, str) and estimator.features is None and name in (data.columns or ()):
        warn(
            f"y is named '{name}', as is a column of X that will be used as a feature; "
            f"pass y='{name}' to leave that column out, or list the columns in features="
        )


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
        if not isinstance(data, Text):
            engine.adopt_layout()
        if fresh and engine.core.figures()[0]:
            _arguments.install(estimator, engine)
            vars(estimator).pop("_oracles", None)
