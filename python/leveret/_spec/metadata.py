"""What the front ends note in a model's file, as JSON that the core does not read."""

import json
from typing import Any

from leveret._core import Model

DEFAULT_THRESHOLD = 0.5


def metadata_of(model: Model) -> dict[str, Any]:
    return dict(json.loads(model.metadata() or "{}"))


def note(model: Model, key: str, value: object) -> None:
    if (metadata := metadata_of(model)).get(key) != value:
        model.set_metadata(json.dumps(metadata | {key: value}, sort_keys=True))


def stored_arguments(model: Model) -> dict[str, Any]:
    """Those of the estimator that made the model, encoded. The command line notes none."""
    return dict(metadata_of(model).get("estimator", {}).get("arguments", {}))


def chosen_threshold(model: Model) -> float:
    """The probability from which training found a label worth giving."""
    if facts := model.tree_facts():
        return facts.threshold
    return float(metadata_of(model).get("threshold", DEFAULT_THRESHOLD))


def saved_threshold(model: Model) -> float:
    """That of the estimator that made the model, or else VW's."""
    given = stored_arguments(model).get("threshold", DEFAULT_THRESHOLD)
    return chosen_threshold(model) if given == "auto" else float(given)
