"""The defaults of the learners, which the command line and the estimators share."""

import math
from typing import Literal, TypeAlias

from leveret._types import Options, Reduction, Rule

# What the columns come to. A "table" has a few features of modest size for each column. "texts"
# are strings alone, and "raw" has numbers that are learned as they are.
Features: TypeAlias = Literal["table", "table with prose", "texts", "raw", "vw text"]

# VW text gets fewer, which is faster and still far more than VW has.
MOST_BITS, BITS_OF_TEXT = 28, 22
_FULL_TABLE_BYTES = 4 << 30
_BYTES_PER_WEIGHT = 12
# Under VW's rule a small table is repeated until so many rows have been learned, in so many passes.
ROWS_WANTED, _PASSES_WANTED = 50_000, 10
# The same under AdaGrad or in a network, whose steps are smaller.
_ROWS_TO_LEARN, MOST_PASSES = 500_000, 32
_PASSES_OF_LARGER_TABLES, _LARGER_TABLE = 16, 2000
NETWORK_RATE = 0.5
# A tree's memory does not depend on its slots.
TREE_BITS, TREE_PASSES = 28, 5
# Beyond so many numbers in a row, their steps would add up to noise.
NARROW = 64

# Sums that start above 0 keep a feature seen once from taking a full step.
_ADAGRAD: Rule = {"normalized": False, "initial_t": 1.0, "average": True}
_ON_TABLES: dict[Reduction, Rule] = {
    "oaa": _ADAGRAD | {"loss": "softmax", "learning_rate": 0.15},
    "binary": _ADAGRAD | {"loss": "logistic", "learning_rate": 0.2},
    "multilabel_oaa": _ADAGRAD | {"loss": "logistic", "learning_rate": 0.2},
    "regression": _ADAGRAD | {"loss": "squared", "learning_rate": 0.15},
}
_OF_VW: Rule = {
    "loss": "squared",
    "learning_rate": 0.5,
    "normalized": True,
    "initial_t": 0.0,
    "average": False,
}
# Most labels of a row are negatives, whose noise adds up under VW's rate.
_FOR_LABELS: Rule = {"learning_rate": 0.2, "average": True}


def takes_adagrad(reduction: Reduction, features: Features) -> bool:
    """Whether plain AdaGrad is the default, and not VW's rule, which learns words faster."""
    suits = features == "table" or (features == "table with prose" and reduction == "regression")
    return suits and reduction in _ON_TABLES


def default_rule(options: Options, features: Features, width: int, *, sampled: bool) -> Rule:
    """For rows with so many numbers in vectors. `sampled` is for the members of Costing."""
    given, reduction = options["rule"], options["reduction"]
    rule = _OF_VW.copy()
    if features == "vw text":
        normalized = given.get("normalized", True)
        return rule | mode_defaults(adaptive=given["adaptive"], normalized=normalized)
    if options.get("network"):
        rule["average"] = True
    elif takes_adagrad(reduction, features) and not sampled:
        rule |= _ON_TABLES[reduction]
        rule["learning_rate"] /= 2 ** max(0, (width // NARROW).bit_length() // 2)
        if given.get("loss") == "quantile":  # its gradients stay large however small the errors
            rule["learning_rate"] /= 2
    elif reduction == "multilabel_oaa":
        rule |= _FOR_LABELS
    if not (given["adaptive"] or (rule | given)["normalized"]):
        rule["initial_t"] = 1.0  # plain SGD multiplies its rate by it
    return rule


def mode_defaults(*, adaptive: bool, normalized: bool) -> Rule:
    """VW's learning rate and initial_t for a mode of the update rule."""
    return {
        "learning_rate": 0.5 if adaptive and normalized else 10.0,
        "initial_t": 0.0 if adaptive or normalized else 1.0,
    }


def default_bits(weights: int, most: int) -> int:
    """Log2 of the slots, each of so many weights: `most`, unless all of them would pass 4 GiB."""
    slots = _FULL_TABLE_BYTES // (_BYTES_PER_WEIGHT * max(weights, 1))
    return min(most, slots.bit_length() - 1)


def default_passes(rows: int | None) -> int:
    """Under VW's rule. Rows that are yet to be counted get one."""
    return min(_PASSES_WANTED, math.ceil(ROWS_WANTED / rows)) if rows else 1


def most_passes(rows: int | None) -> int:
    """Under AdaGrad, or for a network."""
    if not rows:
        return 1
    most = MOST_PASSES if rows < _LARGER_TABLE else _PASSES_OF_LARGER_TABLES
    return max(1, min(most, _ROWS_TO_LEARN // rows))
