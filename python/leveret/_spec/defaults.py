"""Defaults that the command line and the estimators share."""

import math

from leveret._types import Reduction, Rule

_ROOMY_BITS = 22
_FULL_TABLE_BYTES = 4 << 30
_BYTES_PER_WEIGHT = 12
_ROWS_WANTED = 50_000
_MOST_PASSES = 10
# Most labels of a row are negatives, whose noise adds up under VW's rate.
LABELS_RATE = 0.2
NETWORK_RATE = 0.5
# A tree's memory does not depend on its slots.
TREE_BITS, TREE_PASSES = 28, 5


def default_bits(learners: int) -> int:
    """Log2 of the slots per class: 22, or fewer where a full table would pass 4 GiB."""
    slots = _FULL_TABLE_BYTES // (_BYTES_PER_WEIGHT * max(learners, 1))
    return min(_ROOMY_BITS, slots.bit_length() - 1)


def default_passes(rows: int | None) -> int:
    """Small tables are repeated until enough rows have been learned. A stream is read once."""
    return min(_MOST_PASSES, math.ceil(_ROWS_WANTED / rows)) if rows else 1


def table_rule(reduction: Reduction, *, measured: bool) -> Rule | None:
    """The learner that `fit` takes for features of modest size, if any beats VW's.

    It is plain AdaGrad. Sums that start above 0 keep a feature seen once from taking a full step.
    """
    rule: Rule = {"normalized": False, "learning_rate": 0.15, "initial_t": 1.0}
    rules: dict[Reduction, Rule] = {
        "oaa": rule | {"loss": "softmax"},
        "binary": rule | {"loss": "logistic", "learning_rate": 0.2},
        "multilabel_oaa": rule | {"loss": "logistic", "learning_rate": 0.2},
    }
    if measured:  # the rate is scaled to the targets, but a start of the sums would not be
        rules["regression"] = rule | {"initial_t": 0.0, "learning_rate": 0.1}
    return rules.get(reduction)


def mode_defaults(*, adaptive: bool, normalized: bool) -> Rule:
    """VW's learning rate and initial_t for a mode of the update rule."""
    return {
        "learning_rate": 0.5 if adaptive and normalized else 10.0,
        "initial_t": 0.0 if adaptive or normalized else 1.0,
    }
