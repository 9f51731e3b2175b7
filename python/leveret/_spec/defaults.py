"""The defaults of the learners, which the command line and the estimators share."""

import math
from typing import Literal, TypeAlias

from leveret._types import Options, Reduction, Rule

# The kind of input, which selects the defaults. A "table" has a few scaled features per column,
# "texts" are only strings, and "raw" has numbers that are learned unscaled.
Features: TypeAlias = Literal["table", "table with prose", "texts", "raw", "vw text"]

# The default bits for tables, and for VW text, where fewer are faster and still above VW's 18.
MOST_BITS, BITS_OF_TEXT = 28, 22
_FULL_TABLE_BYTES = 4 << 30
_BYTES_PER_WEIGHT = 12
# Under VW's rule, a small table gets passes until 50,000 rows are learned, but at most 10.
ROWS_WANTED, _PASSES_WANTED = 50_000, 10
# AdaGrad and networks take smaller steps, and so get more. From 2,000 rows on, the limit is 16.
_ROWS_TO_LEARN, MOST_PASSES = 500_000, 32
_PASSES_OF_LARGER_TABLES, _LARGER_TABLE = 16, 2000
NETWORK_RATE = 0.5
# A tree's memory does not depend on its slots.
TREE_BITS, TREE_PASSES = 28, 5
SVM_PASSES = 8
# Rows with more dense numbers than this get a lower rate, or their steps would add up to noise.
NARROW = 64

# With initial_t, sums of squared gradients start at 1, so a rare feature takes small first steps.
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
# The same goes for the many numbers that describe a candidate.
_FOR_CANDIDATES: Rule = {"learning_rate": 0.1, "average": True}


def takes_adagrad(reduction: Reduction, features: Features) -> bool:
    """Whether plain AdaGrad is the default, and not VW's rule, which learns words faster."""
    suits = features == "table" or (features == "table with prose" and reduction == "regression")
    return suits and reduction in _ON_TABLES


def default_rule(options: Options, features: Features, width: int, *, sampled: bool) -> Rule:
    """`width` is the count of dense numbers in a row. `sampled` is for the members of Costing."""
    given, reduction = options["rule"], options["reduction"]
    rule = _OF_VW.copy()
    if features == "vw text":
        return rule | mode_defaults(given)
    if options.get("network"):
        # Without initial_t, a knot that one row barely reaches would get a huge weight.
        rule |= {"average": True, "initial_t": 1.0}
    elif takes_adagrad(reduction, features) and not sampled:
        rule |= _ON_TABLES[reduction]
        rule["learning_rate"] /= 2 ** max(0, (width // NARROW).bit_length() // 2)
        if given.get("loss") == "quantile":  # its gradients stay large however small the errors
            rule["learning_rate"] /= 2
    elif reduction == "multilabel_oaa":
        rule |= _FOR_LABELS
    elif reduction.startswith("ldf_") and features == "table":
        rule |= _FOR_CANDIDATES
    if not (given["adaptive"] or (rule | given)["normalized"]):
        rule["initial_t"] = 1.0  # plain SGD multiplies its rate by it
    return rule


def mode_defaults(mode: Rule) -> Rule:
    """VW's learning rate and initial_t for this choice of adaptive and normalized updates."""
    adaptive, normalized = mode.get("adaptive", True), mode.get("normalized", True)
    return {
        "learning_rate": 0.5 if adaptive and normalized else 10.0,
        "initial_t": 0.0 if adaptive or normalized else 1.0,
    }


def default_bits(weights: int, most: int) -> int:
    """`most`, or fewer if a full table with this many `weights` per slot would exceed 4 GiB."""
    slots = _FULL_TABLE_BYTES // (_BYTES_PER_WEIGHT * max(weights, 1))
    return min(most, slots.bit_length() - 1)


def default_passes(rows: int | None) -> int:
    """The passes under VW's rule: one if the number of rows is unknown."""
    return min(_PASSES_WANTED, math.ceil(ROWS_WANTED / rows)) if rows else 1


def most_passes(rows: int | None, *, has_members: bool = False) -> int:
    """The limit on passes under AdaGrad, or for a network. Members average out more overfitting."""
    if not rows:
        return 1
    most = MOST_PASSES if rows < _LARGER_TABLE or has_members else _PASSES_OF_LARGER_TABLES
    return max(1, min(most, _ROWS_TO_LEARN // rows))
