"""Signs of trouble in a run that raised no error. Python and the command word the warnings."""

from typing import Literal, TypeAlias

from leveret._core import Model, shape
from leveret._spec.notes import FromVw
from leveret._types import Input, Mean, Options, Status, Summary

CURVES_ON_TEXT = (
    "the model reads {name!r} through a curve, but VW text is taken as written, so its numbers "
    "will not match; give a table or an array, or train with Number()"
)
UNKNOWN_FEATURES = (
    "the model knows next to none of these features; a column stands for the VW namespace of the "
    "same name, and the column '' for features after a bare bar"
)

# By hash collisions alone, about this share of unknown features looks known.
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
    """Whether errors exceed 100 learning rates. An adaptive step is only about one."""
    rule = options["rule"]
    if not (rule["adaptive"] and loss.weight) or rule["loss"] == "poisson":  # it learns logarithms
        return False
    limit = (100 * rule["learning_rate"]) ** (2 if rule["loss"] == "squared" else 1)
    return loss.sum / loss.weight > limit and shape(options["reduction"]).label == "number"


def knows_no_features(model: Model, rows: Input) -> bool:
    """Whether the model has learned next to none of the features of the first rows."""
    return (share := model.known_share(rows)) is not None and share < _COLLIDING_SHARE


def resuming_from_vw(options: Options, notes: FromVw) -> str:
    """The warning for training a model from Vowpal Wabbit's file, which lacks some settings."""
    rule = options["rule"]
    assumed = [f"the {rule['loss']} loss", f"l1 = {rule['l1']:g}", f"l2 = {rule['l2']:g}"]
    if ftrl := rule["ftrl"]:
        assumed += [f"ftrl_alpha = {ftrl['alpha']:g}", f"ftrl_beta = {ftrl['beta']:g}"]
    elif not notes["has_state"]:
        assumed.append(f"a learning rate of {rule['learning_rate']:g}")
    text = f"VW does not store these settings, and training goes on with {', '.join(assumed)}"
    afresh = "VW saved this model without its training state, so rates start afresh. "
    return text if notes["has_state"] else afresh + text
