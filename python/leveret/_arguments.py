"""Keeping a trained model in step with its estimator's arguments."""

import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from leveret import _metadata, _setup
from leveret._engine import Engine
from leveret._learners import Costing, Linear, is_built_in, members_of, unwrap

if TYPE_CHECKING:
    from leveret._estimator import Estimator

# What partial_fit cannot change, since it gives the weights their meaning.
_STRUCTURE = (
    "features",
    "interactions",
    "bits",
    "classes",
    "cost_matrix",
    "shared",
    "target_scale",
    "one_classifier",
)
# What takes effect without any change to the model.
_FREE = ("decision", "group", "on_error", "passes", "shuffle")


def encoded(estimator: "Estimator") -> dict[str, Any]:
    arguments = estimator.get_params(deep=False)
    return {k: _metadata.encode(v) for k, v in arguments.items() if k not in _metadata.NOT_SAVED}


def install(estimator: "Estimator", engine: Engine) -> None:
    """Make `engine` the estimator's model, trained with the arguments as they are now."""
    estimator._trained_with = encoded(estimator)
    estimator._engine = engine
    store(estimator)


def store(estimator: "Estimator") -> None:
    """The file gets the arguments that the weights go with, and the latest of the others."""
    latest = {name: value for name, value in encoded(estimator).items() if name in _FREE}
    kind = next(base for base in type(estimator).__mro__ if base.__module__.startswith("leveret."))
    estimator._engine.set_metadata(
        {"estimator": {"class": kind.__name__, "arguments": estimator._trained_with | latest}}
    )


def _objects(estimator: "Estimator") -> list[Any]:
    """While these stay the same objects, no adjustable argument has changed, even in place."""
    attributes, learner = vars(estimator), estimator.learner
    objects = [attributes.get(name) for name in estimator._trained_with]
    while isinstance(learner, Linear | Costing):
        objects += vars(learner).values()
        learner = vars(learner).get("learner")
    if (weights := attributes.get("class_weight")) and isinstance(weights, Mapping):
        objects += [*weights, *weights.values()]
    return objects


def follow(estimator: "Estimator") -> None:
    """Apply what `set_params` changed since the last call, or refuse it."""
    # Encoding the arguments would take longer than learning a small batch.
    objects, before = _objects(estimator), estimator._engine.followed
    if len(objects) == len(before) and all(map(operator.is_, objects, before)):
        return
    trained_with = estimator._trained_with
    changed = [k for k, value in encoded(estimator).items() if value != trained_with.get(k)]
    refused = [name for name in changed if name in _STRUCTURE]
    if is_built_in(estimator.learner) == bool(estimator._oracles):
        refused.append("learner")
    if refused:
        raise ValueError(f"{refused[0]} cannot change during training; call fit to start afresh")
    if changed:
        estimator._engine.set_options(_changed_options(estimator, changed))
        install(estimator, estimator._engine)
    estimator._engine.followed = _objects(estimator)


def _changed_options(estimator: "Estimator", changed: list[str]) -> dict[str, Any]:
    current, options = estimator._engine.options, _setup.adjustable_options(estimator)
    options["rule"] = current["rule"] | options["rule"]
    if "class_weight" in changed:
        options["class_weights"] = _setup.class_weights(vars(estimator)["class_weight"], None)
    if "random_state" in changed:
        options["seed"] = _setup.seed_of(estimator.random_state)
    options["costing"] = None
    if costing := unwrap(estimator.learner)[1]:
        ceiling = costing.max_weight or (current["costing"] or {}).get("max_weight", 1)
        options["costing"] = {"members": members_of(costing), "max_weight": float(ceiling)}
    return options
