"""The model of a run: a new one from the flags, or a loaded one with the flags laid over it."""

import json
import os
from typing import NamedTuple

from leveret import _core, _defaults
from leveret._cli import structure
from leveret._cli.classes import (
    Json,
    at_most_one,
    chosen_reduction,
    class_count,
    class_weights,
    new_classes,
)
from leveret._cli.combinations import FORMS, refuse_idle_flags
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._inputs import TextInput

_RULE_NUMBERS = (
    "quantile_tau",
    "learning_rate",
    "power_t",
    "initial_t",
    "l1",
    "l2",
    "min_prediction",
    "max_prediction",
)


class Prepared(NamedTuple):
    model: _core.Model
    form: str


def describe(model: _core.Model) -> Json:
    description: Json = json.loads(model.describe())
    return description


def prepare(given: Given, data: TextInput, learning: bool) -> Prepared:
    if "initial_regressor" in given:
        model, metadata = _loaded(given)
    else:
        model, metadata = _new(given, data, learning), {"form": "answer"}
    asked = at_most_one(given, *FORMS)
    if asked:
        metadata["form"] = FORMS[asked]
    if asked or "initial_regressor" not in given:
        model.set_metadata(json.dumps(metadata))
    return Prepared(model, metadata.get("form", "answer"))


def _new(given: Given, data: TextInput, learning: bool) -> _core.Model:
    reduction = chosen_reduction(given) or "regression"
    classes = new_classes(given, reduction)
    count = class_count(reduction, classes)
    mode = structure.chosen_mode(given) or {"adaptive": True, "normalized": True}
    options = {
        "reduction": reduction,
        "bits": structure.bits_per_class(given, count),
        "features": structure.chosen_features(given),
        "rule": _defaults.mode_defaults(adaptive=mode["adaptive"], normalized=mode["normalized"]),
        "cost_scale": 1,
    }
    _override(given, options, classes)
    if "costing" in given:
        if count * given["costing"] > _core.MAX_CLASSES:
            raise UsageError(
                f"--costing times the classes is over the limit of {_core.MAX_CLASSES}"
            )
        ceiling = given.get("costing_max_weight") or _largest_weight(
            options, classes, data if learning else TextInput(None), given.get("threads")
        )
        options["costing"] = {"members": given["costing"], "max_weight": ceiling}
    try:
        return _core.Model(json.dumps(options), json.dumps(classes))
    except ValueError as error:
        raise UsageError(error) from None


def _loaded(given: Given) -> tuple[_core.Model, Json]:
    model = _core.Model.load(given["initial_regressor"])
    stored = describe(model)
    options, classes = stored["options"], stored["classes"]
    options["reduction"] = structure.reduction_for_loaded(given, options, classes)
    _override(given, options, classes)
    if "costing_max_weight" in given:
        options["costing"]["max_weight"] = given["costing_max_weight"]
    try:
        model.set_options(json.dumps(options))
    except ValueError as error:
        raise UsageError(error) from None
    return model, json.loads(stored["metadata"] or "{}")


def _override(given: Given, options: Json, classes: Json) -> None:
    """Applies the flags that may change during a model's life."""
    rule = options["rule"]
    rule |= structure.chosen_mode(given) or {}
    rule |= {name: given[name] for name in _RULE_NUMBERS if name in given}
    if "loss_function" in given:
        rule["loss"] = given["loss_function"]
    if "link" in given:
        options["link"] = given["link"]
    if "random_seed" in given:
        options["seed"] = given["random_seed"]
    if "invert_hash" in given:
        options["keep_names"] = True
    refuse_idle_flags(given, options)
    if "classweight" in given:
        options["class_weights"] = class_weights(given, options["reduction"], classes)


def _largest_weight(options: Json, classes: Json, data: TextInput, threads: int | None) -> float:
    """Costing's Z. A stream cannot be read ahead, so its examples are taken to weigh 1."""
    factors = dict(options.get("class_weights", ()))
    if data.path is not None and os.path.isfile(data.path):
        data = TextInput(data.path)
    elif not (data.cache and data.cache.alone):
        unweighted = [1.0] if len(factors) < len(classes["names"]) else []
        return float(max([*factors.values(), *unweighted])) or 1.0
    survey = json.loads(_core.Model(json.dumps(options), json.dumps(classes)).survey(data, threads))
    if options["reduction"] == "wap":
        return float(survey["max_weight"]) or 1.0
    return float(max(most * factors.get(name, 1) for name, _, most in survey["classes"])) or 1.0
