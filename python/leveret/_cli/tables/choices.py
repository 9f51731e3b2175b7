"""From the flags and a look at the labels to an estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._estimators.from_costs import CostSensitiveOneAgainstAll
from leveret._estimators.from_labels import BinaryClassifier, OneAgainstAll
from leveret._estimators.from_sets import LabelTree, MultiLabel
from leveret._estimators.loading import Loaded
from leveret._estimators.ranker import CandidateRanker
from leveret._estimators.regressor import Regressor
from leveret._spec.columns import Category, ColumnSpec, Number, Text
from leveret._spec.learners import Linear, Network

_ESTIMATORS: dict[str, type[Loaded]] = {
    "classes": OneAgainstAll,
    "binary": BinaryClassifier,
    "labels": MultiLabel,
    "number": Regressor,
    "costs": CostSensitiveOneAgainstAll,
    "ranking": CandidateRanker,
}
_OF_LEARNER = {
    "loss_function": "loss",
    "learning_rate": "learning_rate",
    "l1": "l1",
    "l2": "l2",
    "ftrl": "ftrl",
    "ftrl_alpha": "ftrl_alpha",
    "ftrl_beta": "ftrl_beta",
    "quantile_tau": "quantile_tau",
}
_OF_ESTIMATOR = {
    "passes": "passes",
    "bit_precision": "bits",
    "random_seed": "random_state",
    "group": "group",
}
# The flags that shape a new model.
STRUCTURE = {
    *_OF_LEARNER,
    *_OF_ESTIMATOR,
    *("problem", "shared", "exclude", "tree", "nn"),
    *("text", "ngram", "char_ngram", "category", "number"),
}
_FEW_VALUES = 20


def columns_of(given: Given, flag: str, found: Sequence[str] = ()) -> list[str]:
    """`a,b` are two columns, unless the table has one of that name. Until it is open, both."""
    texts = given.get(flag, [])
    names = [name for text in texts for name in ([text] if text in found else text.split(","))]
    return names if found else [*texts, *names]


def declared(given: Given, found: Sequence[str] = ()) -> dict[str, ColumnSpec]:
    sizes = given.get("ngram", [{"group": None, "size": 2 if "tree" in given else 1}])
    if any(size["group"] is not None for size in sizes):
        raise UsageError("on a table, --ngram takes only a number")
    if "text" not in given and (idle := sorted(given.keys() & {"ngram", "char_ngram"})):
        raise UsageError(f"on a table, --{idle[0]} needs --text and the columns")
    text = Text(sizes[-1]["size"], given.get("char_ngram"), idf="tree" in given)
    kinds: dict[str, ColumnSpec] = {"text": text, "category": Category(), "number": Number()}
    specs: dict[str, ColumnSpec] = {}
    for flag, spec in kinds.items():
        for name in columns_of(given, flag, found):
            if specs.setdefault(name, spec) != spec:
                raise UsageError(f"column {name!r} is given two kinds")
    return specs


def problem_of(given: Given, labels: Sequence["pa.ChunkedArray"]) -> str:
    """Whole numbers are classes if there are few, or if they count up from 0 or 1 and recur."""
    if "problem" in given:
        return str(given["problem"])
    if "group" in given or len(labels) > 1:
        return "ranking" if "group" in given else "costs"
    kind = labels[0].type
    if hasattr(kind, "value_field"):
        return "costs" if pa.types.is_floating(kind.value_type) else "labels"
    if not any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    ):
        return "classes"
    values = _numbers(labels[0])
    distinct = np.unique(values)
    if (distinct != distinct.round()).any():
        return "number"
    counts_up = (
        len(distinct) and distinct[0] in (0, 1) and distinct[-1] <= len(distinct) <= len(values) / 5
    )
    return "classes" if len(distinct) <= _FEW_VALUES or counts_up or "tree" in given else "number"


def _numbers(column: "pa.ChunkedArray") -> Any:
    values = column.cast(pa.float64(), safe=False).to_numpy()
    return values[np.isfinite(values)]


def new_estimator(given: Given, problem: str, first: pa.Table, labels: list[str]) -> Loaded:
    found = first.column_names
    if ("group" in given) != (problem == "ranking") or ("shared" in given and "group" not in given):
        raise UsageError("--problem ranking and --shared need --group, which is for ranking alone")
    if len(labels) > 1 and problem != "costs":
        raise UsageError(f"several labels are costs; --problem {problem} takes one")
    arguments = {name: given[flag] for flag, name in _OF_ESTIMATOR.items() if flag in given}
    specs = {name: spec for name, spec in declared(given, found).items() if name not in labels}
    arguments |= {
        "exclude": columns_of(given, "exclude", found) or None,
        "overrides": specs or None,
    }
    if "shared" in given:
        arguments["shared"] = columns_of(given, "shared", found)
    learner = _learner(given)
    if "tree" not in given:
        return _ESTIMATORS[problem](learner, **arguments)
    if learner or problem not in ("classes", "binary", "labels"):
        raise UsageError("--tree predicts classes or labels, and has a learner of its own")
    return LabelTree(**arguments)


def _learner(given: Given) -> Linear | Network | None:
    settings = {name: given[flag] for flag, name in _OF_LEARNER.items() if flag in given}
    if "nn" not in given:
        return Linear(**settings) if settings else None
    if extra := sorted(settings.keys() - {"loss", "learning_rate"}):
        raise UsageError(f"on a table, --nn does not take --{extra[0]}")
    return Network(given["nn"], **settings)
