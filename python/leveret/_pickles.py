"""The versions of pickled state, and all that is needed to load the pickles of earlier releases.

A pickle names only classes in `leveret` itself, and keeps a backend as a dict of plain values.
To change those dicts, raise `_VERSION` and add a step to `upgraded`.
"""

import json
import sys
from types import ModuleType
from typing import Any

from leveret._errors import ModelFileError

_VERSION = 3

# Up to version 2 these were the defaults of `Linear`. They stood for "not set", as `None` does now.
_ONCE_DEFAULTS = {"loss": "squared", "normalized": True, "average": False}

# Version 1 named the modules that classes were defined in. Of those, `_data` and `_evaluation` are
# now packages, which export `VWText` and `Evaluation` for that reason.
_OF_PUBLIC_CLASSES = "_classifiers _columns _cost_sensitive _learners _ranker _regressor _saved"
_OF_PRIVATE_CLASSES = (
    "_engine _oracles _oracles.black_box _oracles.ensembles _oracles.examples _oracles.features "
    "_oracles.model"
)


def register_old_modules(package: ModuleType) -> None:
    for names, module in (
        (_OF_PUBLIC_CLASSES, package),
        (_OF_PRIVATE_CLASSES, sys.modules[__name__]),
    ):
        sys.modules.update({f"leveret.{name}": module for name in names.split()})


def stamped(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"_version": _VERSION}


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """The state as this release would have written it, without the stamp."""
    state = dict(state)
    if (version := state.pop("_version", 1)) > _VERSION:
        raise ModelFileError("the pickle is from a newer release; upgrade leveret to load it")
    engine, oracles = state.pop("_engine", None), state.pop("_oracles", None)
    if engine:
        state["_backend"] = engine | (_black_box(oracles) if oracles else {"kind": "native"})
    if version < 3 and (layout := state.get("_backend", {}).get("layout")):  # of a black box
        for column in layout.get("columns", ()):
            column |= {"keeps_widths": True, "spelling": {"offsets_to_utc": True}}
    if version < 3 and "normalized" in state:  # a `Linear`
        state = _upgraded_arguments({"Linear": state})["Linear"]
    elif version < 3 and "_trained_with" in state:
        state["_trained_with"] = _upgraded_arguments(state["_trained_with"])
    return state


def upgraded_notes(notes: dict[str, Any]) -> dict[str, Any]:
    """A model's notes as this release would have written them."""
    notes = dict(notes)
    if estimator := notes.pop("estimator", None):
        notes["arguments"] = _upgraded_arguments(estimator["arguments"])
        if "job" in notes:  # a checkpoint repeats the arguments
            notes["job"] = _upgraded_arguments(notes["job"])
    return notes


def _upgraded_arguments(encoded: Any) -> Any:
    """An estimator's arguments as a release before version 3 encoded them, as this one would."""
    if not isinstance(encoded, dict):
        return encoded
    found = {key: _upgraded_arguments(value) for key, value in encoded.items()}
    if isinstance(linear := found.get("Linear"), dict):
        found["Linear"] = linear | {
            k: None for k, old in _ONCE_DEFAULTS.items() if linear.get(k) == old
        }
    return found


# What version 1 calls and instantiates.


class _Attributes:
    """Receives the attributes of a class that is gone."""


class Single(_Attributes):
    pass


BlackBox = Features = LabelReader = Oracles = Recipe = Separate = _Attributes


def _revive(content: bytes, layout: str | None) -> dict[str, object]:
    parsed = json.loads(layout or "{}")
    for column in parsed.get("columns", ()):
        if old := column["encoding"]:
            column["encoding"] = (
                {"kind": old} if isinstance(old, str) else {"kind": "text", **old["text"]}
            )
    return {"model": content, "layout": parsed or None}


def _black_box(oracles: _Attributes) -> dict[str, object]:
    old = vars(oracles)
    ensemble, features = vars(old["_ensemble"]), vars(old["_features"])
    counts = ("learned", "skipped", "_taught", "_cost_spread", "_seen", "_negative")
    return {
        "kind": "black box",
        "learner": ensemble["recipe"].template,
        "prefixed": isinstance(old["_ensemble"], Single),
        "ensemble": {
            "size": ensemble["members"],
            "seed": ensemble["_seed"],
            "blocks": ensemble.get("_keys"),
            "dense": ensemble.get("_dense", False),
        },
        "members": {
            task: [vars(box)[name] for name in ("_seed", "learner", "_labels", "_first_weight")]
            for task, box in ensemble["boxes"].items()
        },
        "features": {
            name: features[f"_{name}"] for name in ("hashed", "bits", "seen_only", "slots")
        },
        "history": {"at_once": old["_whole"], "names": old["_reader"].names}
        | {name.lstrip("_"): old[name] for name in counts},
    }
