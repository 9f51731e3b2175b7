"""What may have gone wrong in a run that went through. Each front end has its own words for it."""

from typing import Literal, TypeAlias

from leveret._core import Model, shape
from leveret._types import Input, Mean, Options, Status, Summary

CURVES_ON_TEXT = (
    "the model reads {name!r} through a curve, but VW text is taken as written, so its numbers "
    "will not match; give a table or an array, or train with Number()"
)
UNKNOWN_FEATURES = (
    "the model knows next to none of these features; a column stands for the VW namespace of the "
    "same name, and the column '' for features after a bare bar"
)

# About so many unknown features look known, since they share a slot with one that is.
_COLLIDING_SHARE = 0.01

Finding: TypeAlias = Literal[
    "no labels",
    "skipped rows",
    "label-like tags",
    "unlabelled rows",
    "zero weights",
    "forgets classes",
    "sorted by label",
    "large targets",
    "crowded slots",
]


def diagnose(options: Options, status: Status, run: Summary) -> list[Finding]:
    holds: dict[Finding, object] = {
        "no labels": not run.labelled,
        "skipped rows": run.skipped,
        "label-like tags": run.label_like_tags,
        "unlabelled rows": run.examples > run.labelled and not run.label_like_tags,
        "zero weights": not run.loss.weight,
        "forgets classes": run.forgets_classes,
        "sorted by label": run.sorted_by_label,
        "large targets": not status.target_unit and _errors_dwarf_rate(options, run.loss),
        "crowded slots": 2 * status.slots > 1 << options["bits"],
    }
    return [finding for finding, found in holds.items() if found]


def _errors_dwarf_rate(options: Options, loss: Mean) -> bool:
    """An adaptive step is about as large as the rate, however large the error."""
    rule = options["rule"]
    if not (rule["adaptive"] and loss.weight):
        return False
    limit = (100 * rule["learning_rate"]) ** (2 if rule["loss"] == "squared" else 1)
    return loss.sum / loss.weight > limit and shape(options["reduction"]).label == "number"


def knows_no_features(model: Model, rows: Input) -> bool:
    """Judged by the first rows."""
    return (share := model.known_share(rows)) is not None and share < _COLLIDING_SHARE
