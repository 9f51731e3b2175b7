"""The model of a run: a new one from the flags, or a loaded one as the flags change it."""

import os
from collections.abc import Callable
from typing import cast

from leveret._cli import console, signals, source, structure
from leveret._cli.classes import (
    at_most_one,
    chosen_problem,
    class_count,
    class_weights,
    new_classes,
)
from leveret._cli.combinations import FORMS, refuse_idle_flags
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._core import MAX_CLASSES, Model
from leveret._spec.capabilities import is_online
from leveret._spec.defaults import NETWORK_RATE, TREE_BITS, mode_defaults
from leveret._spec.diagnostics import CURVES_ON_TEXT, resuming_from_vw
from leveret._spec.notes import FromVw, notes_of, set_notes
from leveret._spec.planning import Preview, Request, member_count, model_maker
from leveret._types import Classes, FeatureOptions, Form, Ftrl, Options, Rule, TextInput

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


def prepare(
    given: Given, data: TextInput, learning: bool, loaded: Model | None
) -> tuple[Model, Form]:
    model = _loaded(given, data, learning, loaded) if loaded else _new(given, data, learning)
    notes, asked = notes_of(model), at_most_one(given, *FORMS)
    if asked or not loaded:
        set_notes(model, notes := notes._replace(form=FORMS[asked] if asked else "answer"))
    return model, notes.form or "answer"


def _new(given: Given, data: TextInput, learning: bool) -> Model:
    problem = chosen_problem(given, {"reduction": "regression", "learner": "online"})
    classes = new_classes(given, problem["reduction"])
    count = class_count(problem, classes)
    options = problem | {
        "features": structure.chosen_features(given),
        "rule": mode_defaults(structure.chosen_mode(given) or {}),
        "cost_scale": 1,
    }
    if not is_online(options):
        # VW's -b is for all nodes together, and each of ours has its own slots.
        options["bits"] = TREE_BITS
    elif "bit_precision" in given:
        options["bits"] = structure.bits_per_class(given["bit_precision"], count)
    _override(given, options)
    _check_and_weigh(given, options, classes)
    if count * given.get("costing", 1) > MAX_CLASSES:
        raise UsageError(f"--costing times the classes is over the limit of {MAX_CLASSES}")
    request = Request(options, classes, given.get("costing"), given.get("costing_max_weight"))
    preview = Preview(_read_ahead(data) if learning else None, given.get("threads"))
    make = model_maker(request, preview)
    try:
        return make()
    except ValueError as error:
        raise UsageError(error) from None


def initial(given: Given) -> Model | None:
    return load(given["initial_regressor"]) if "initial_regressor" in given else None


def load(path: str) -> Model:
    if os.path.isfile(path):
        return Model.load(path)
    # Reading a pipe may block, and there is no model to save yet, so Ctrl-C may simply kill.
    with signals.fatal():
        return Model.load(path)


def _loaded(given: Given, data: TextInput, learning: bool, model: Model) -> Model:
    notes = notes_of(model)
    if notes.from_vw:
        _complete(given, data, model, notes.from_vw)
    if curves := model.effects(0):
        console.warn(CURVES_ON_TEXT.format(name=curves[0].name))
    options, classes = model.options(), model.classes()
    if "bit_precision" in given and is_online(options):
        shared = structure.class_bits(class_count(options, classes))
        options["bits"] = max(0, given["bit_precision"] - shared)
    if (costing := options["costing"]) or "costing" in given:
        options["costing"] = {
            "members": given.get("costing") or member_count(options),
            "max_weight": given.get("costing_max_weight", costing["max_weight"] if costing else 1),
        }
    options |= chosen_problem(given, options)
    _override(given, options)
    structure.refuse_conflicts(given, model, options)
    _check_and_weigh(given, options, classes)
    try:
        model.set_options(options)
    except ValueError as error:
        raise UsageError(error) from None
    if notes.from_vw:
        if learning and "quiet" not in given and "loss_function" not in given:
            assumed = resuming_from_vw(model.options(), notes.from_vw)
            console.warn(f"{assumed}; give the flags of the first run again")
        set_notes(model, notes._replace(from_vw=None) if learning else notes)
    return model


def _complete(given: Given, data: TextInput, model: Model, notes: FromVw) -> None:
    """Takes what VW does not store from the flags and the data."""
    options = model.options()
    for name in given.keys() & {"sort_features", "leave_duplicate_interactions"}:
        options["features"] |= cast(FeatureOptions, {name: True})
    mode = structure.chosen_mode(given)
    if mode and not notes["has_state"] and not options["rule"]["ftrl"]:
        options["rule"] |= mode | mode_defaults(mode)
    model.set_options(options)
    if notes["numbering_known"]:
        return
    has_zero, read = given.get("indexing") == 0, _read_ahead(data)
    if "indexing" not in given and read:
        reader = Model({"reduction": options["reduction"]}, {"policy": "open", "names": []})
        found = {own.name for own in reader.survey(read(), given.get("threads")).classes}
        has_zero = 0 in found and model.status().class_count not in found
    if has_zero:
        model.number_from_zero()
    notes["numbering_known"] = has_zero or "indexing" in given


def _override(given: Given, options: Options) -> None:
    """Changes the options that the flags for the learner and the output set."""
    rule = options["rule"]
    rule |= structure.chosen_mode(given) or {}
    rule |= cast(Rule, {name: given[name] for name in _RULE_NUMBERS if name in given})
    if "nn" in given:
        rate = network["learning_rate"] if (network := options.get("network")) else NETWORK_RATE
        options["network"] = {"hidden": given["nn"], "learning_rate": rate}
    if (network := options.get("network")) and "learning_rate" in given:
        usual = mode_defaults(rule)["learning_rate"]
        network["learning_rate"] = NETWORK_RATE * rule["learning_rate"] / usual
    if "ftrl" in given or rule.get("ftrl"):
        asked = {key: given[flag] for key in ("alpha", "beta") if (flag := f"ftrl_{key}") in given}
        rule["ftrl"] = cast(Ftrl, {**(rule.get("ftrl") or {}), **asked})
    if "loss_function" in given:
        rule["loss"] = given["loss_function"]
    if "link" in given:
        options["link"] = given["link"]
    if "random_seed" in given:
        options["seed"] = given["random_seed"]
    if "invert_hash" in given:
        options["keep_names"] = True


def _check_and_weigh(given: Given, options: Options, classes: Classes) -> None:
    refuse_idle_flags(given, options)
    if "classweight" in given:
        options["class_weights"] = class_weights(given, options["reduction"], classes)


def _read_ahead(data: TextInput) -> Callable[[], TextInput] | None:
    if data.path is not None and os.path.isfile(data.path):
        return lambda: TextInput(data.path)
    return (lambda: data) if source.lone_caches(data) else None
