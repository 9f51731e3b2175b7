"""Choosing the estimator from the flags and the labels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._core import distinct_labels
from leveret._data.columns.sample import Numbers, holds_dates, holds_numbers, numbers_in
from leveret._data.labels.classes import separators_of
from leveret._data.schema import as_typed, is_text
from leveret._data.sources.tables import Data
from leveret._estimators.cost_sensitive import CostSensitiveOneAgainstAll
from leveret._estimators.loading import Loaded
from leveret._estimators.multilabel import LabelTree, MultiLabel
from leveret._estimators.one_against_all import BinaryClassifier, OneAgainstAll
from leveret._estimators.ranker import CandidateRanker
from leveret._estimators.regressor import Regressor
from leveret._spec.columns import Category, ColumnSpec, Number, Text
from leveret._spec.learners import Linear, Network
from leveret._types import Hints

_ESTIMATORS: dict[str, type[Loaded]] = {
    "classes": OneAgainstAll,
    "binary": BinaryClassifier,
    "labels": MultiLabel,
    "number": Regressor,
    "costs": CostSensitiveOneAgainstAll,
    "ranking": CandidateRanker,
}
# Flags, and the arguments that they set.
_OF_LEARNER = {"loss_function": "loss"} | {
    flag: flag
    for flag in ("learning_rate", "l1", "l2", "ftrl", "ftrl_alpha", "ftrl_beta", "quantile_tau")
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
# Whole numbers are classes if at most 20 differ, or if they count up and occur 5 times on average.
_FEW_VALUES, _ROWS_PER_CLASS = 20, 5


def columns_of(given: Given, flag: str, found: Sequence[str] = ()) -> list[str]:
    """`a,b` is two columns, unless `found` has that name. Without `found`, both readings."""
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


def problem_of(given: Given, labels: pa.Table, rows: Data) -> str:
    """The value of --problem, inferred from the labels if it was not given."""
    if "problem" in given or "group" in given:
        return str(given.get("problem", "ranking"))
    hints = rows.file.hints if rows.file else {}
    if labels.num_columns > 1:
        numbers = np.array([_numbers(own, hints) for own in labels])
        # Columns of 0 and 1 are indicators of labels, unless each row has one class that costs 0.
        are_sets = np.isin(numbers, (0, 1)).all() and ((numbers == 0).sum(axis=0) != 1).any()
        return "labels" if are_sets else "costs"
    kind = (column := labels[0]).type
    if hasattr(kind, "value_field"):
        return "costs" if pa.types.is_floating(kind.value_type) else "labels"
    if is_text(kind):
        cells = distinct_labels(column.combine_chunks(), None)
        # `0,2` is two labels if 0 and 2 also stand alone, unless commas may be decimal marks.
        has_sets = separators_of(cells, splits=False) is not None
        if has_sets and not (hints.get("delimiter") == ";" or hints.get("decimal")):
            return "labels"
        kind = (column := pa.chunked_array([_typed(column, hints)])).type
        if not holds_numbers(kind) or holds_dates(kind):
            return "labels" if has_sets else "classes"
    values = _numbers(column, hints)
    distinct = np.unique(values := values[np.isfinite(values)])
    if (distinct != distinct.round()).any():
        return "number"
    if len(distinct) <= _FEW_VALUES or "tree" in given:
        return "classes"
    counts_up = distinct[0] in (0, 1) and distinct[-1] <= len(distinct)
    recur = len(distinct) * _ROWS_PER_CLASS <= len(values)
    are_strings = is_text(labels[0].type) and rows.file and rows.file.has_types()
    return "classes" if (counts_up and recur) or are_strings else "number"


def _typed(column: "pa.ChunkedArray", hints: Hints) -> pa.Array:
    batch = pa.record_batch({"label": column.combine_chunks()})
    return as_typed(batch, [{"name": "label"}], hints)[0]


def _numbers(column: "pa.ChunkedArray", hints: Hints) -> Numbers:
    return numbers_in([_typed(column, hints)])


def new_estimator(given: Given, problem: str, found: list[str], labels: list[str]) -> Loaded:
    if ("group" in given) != (problem == "ranking") or ("shared" in given and "group" not in given):
        raise UsageError("--problem ranking and --shared need --group, which is for ranking alone")
    if len(labels) > 1 and problem not in ("costs", "labels"):
        raise UsageError(f"--problem {problem} takes one column of labels")
    arguments = {name: given[flag] for flag, name in _OF_ESTIMATOR.items() if flag in given}
    specs = {name: spec for name, spec in declared(given, found).items() if name not in labels}
    used = {*specs, *labels, given.get("group")}
    identifiers = [name for name in columns_of(given, "id_column", found) if name not in used]
    excluded = columns_of(given, "exclude", found) + identifiers
    arguments |= {"exclude": list(dict.fromkeys(excluded)) or None, "overrides": specs or None}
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
