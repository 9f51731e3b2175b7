"""Estimators from saved and merged models."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from leveret import _arguments, _core, _metadata
from leveret._classifiers import BinaryClassifier, OneAgainstAll, WeightedOneAgainstAll
from leveret._cost_sensitive import CostSensitiveOneAgainstAll, WeightedAllPairs
from leveret._engine import Engine
from leveret._estimator import Estimator
from leveret._learners import Costing, Linear
from leveret._ranker import CandidateRanker
from leveret._regressor import Regressor

_ESTIMATORS: dict[str, type[Estimator]] = {
    "regression": Regressor,
    "binary": BinaryClassifier,
    "oaa": OneAgainstAll,
    "woaa": WeightedOneAgainstAll,
    "csoaa": CostSensitiveOneAgainstAll,
    "wap": WeightedAllPairs,
    "ldf": CandidateRanker,
}


@dataclass(frozen=True, repr=False)
class Increment:
    """The part of a model that changed since its base. `merge` takes it, and it pickles."""

    _engine: Engine


def _arguments_of_options(options: dict[str, Any]) -> dict[str, Any]:
    """For a model from the command line. Its hashing and interactions stay in the model."""
    learner: Any = Linear(**{field.name: options["rule"][field.name] for field in fields(Linear)})
    if costing := options["costing"]:
        learner = Costing(learner, costing["members"], max_weight=costing["max_weight"])
    return {
        "learner": learner,
        "bits": options["bits"],
        "random_state": options["seed"],
        "keep_names": options["keep_names"],
        "class_weight": dict(options["class_weights"]) or None,
        "cost_scale": options["cost_scale"] or "auto",
        "method": options["reduction"]["ldf"] if isinstance(options["reduction"], dict) else None,
    }


def _estimator_of(engine: Engine) -> Any:
    reduction = engine.options["reduction"]
    estimator = _ESTIMATORS[reduction if isinstance(reduction, str) else "ldf"]()
    if stored := engine.metadata.get("estimator"):
        arguments = {name: _metadata.decode(value) for name, value in stored["arguments"].items()}
    else:
        arguments = _arguments_of_options(engine.options)
    known = estimator.get_params(deep=False)
    estimator.set_params(**{name: value for name, value in arguments.items() if name in known})
    estimator._engine, estimator._trained_with = engine, _arguments.encoded(estimator)
    return estimator


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or the command line wrote. It never unpickles anything.

    Raises:
        ModelFileError: The file is damaged, foreign or from a later release.

    >>> import leveret as lv, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lv.OneAgainstAll(bits=18).fit(["oak", "elm"], [1, 2]).save(pathlib.Path(folder, "m"))
    ...     lv.load(pathlib.Path(folder, "m"))
    OneAgainstAll(bits=18)
    """
    core = _core.Model.load(path)
    try:
        return _estimator_of(Engine(core))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise _core.ModelFileError(
            f"{os.fspath(path)}: the model's arguments are damaged"
        ) from error


def merge(models: Iterable[Estimator | Increment], base: Estimator | None = None) -> Any:
    """Combine models that were trained apart into a new one, which can go on training.

    Args:
        models: Estimators over `Linear` with the same options, or their `increment(base)`.
        base: The model that they all started from, if it had been trained.

    >>> import leveret as lv
    >>> east = lv.OneAgainstAll().fit(["oak", "elm"], ["acorn", "samara"])
    >>> west = lv.OneAgainstAll().fit(["oak", "fig"], ["acorn", "fruit"])
    >>> lv.merge([east, west]).predict(["elm", "fig"])
    array(['samara', 'fruit'], dtype=object)
    """
    models = list(models)
    if strangers := [model for model in models if not isinstance(model, Estimator | Increment)]:
        raise TypeError(f"cannot merge {strangers[0]!r}; expected estimators or their increments")
    engines = [m._engine if isinstance(m, Increment) else m._built_in("merge") for m in models]
    trained = (
        base._built_in("merge").core if base is not None and base.__sklearn_is_fitted__() else None
    )
    merged = _estimator_of(Engine(_core.Model.merge([engine.core for engine in engines], trained)))
    if template := next((m for m in (base, *models) if isinstance(m, Estimator)), None):
        merged.set_params(**{name: getattr(template, name) for name in _metadata.NOT_SAVED})
    return merged
