"""Choosing the estimator from the flags and the labels."""

from collections.abc import Callable, Sequence
from typing import cast

import pyarrow as pa

from leveret._automatic import problems
from leveret._automatic.problems import Problem
from leveret._automatic.training import choose
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._data.columns.sample import decoded
from leveret._data.sources.tables import Data
from leveret._estimators.loading import Loaded
from leveret._estimators.multilabel import LabelTree
from leveret._estimators.ranker import CandidateRanker
from leveret._spec.columns import Category, ColumnSpec, Number, Text
from leveret._spec.learners import Linear, Network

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
    *("problem", "better", "shared", "exclude", "tree", "nn"),
    *("text", "ngram", "char_ngram", "category", "number"),
}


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
    columns = [decoded(own.combine_chunks()) for own in labels]
    return problems.problem_of(columns, rows, many_classes="tree" in given)


def new_estimator(
    given: Given, problem: str, rows: Data, labels: list[str], say: Callable[[str], None]
) -> Loaded:
    """The one that the flags ask for or, if they name no learner, that `lv.train` chooses."""
    found = rows.columns or []
    if ("group" in given) != (problem == "ranking") or ("shared" in given and "group" not in given):
        raise UsageError("--problem ranking and --shared need --group, which is for ranking alone")
    if ("group" in given) != ("better" in given):
        raise UsageError(
            "--group and --better go together: give --better higher if the labels are clicks or "
            "grades, and --better lower if they are costs"
        )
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
    if given.get("better") == "lower" and "tree" not in given:
        return CandidateRanker(learner, **arguments)
    if learner and "tree" not in given:
        return problems.ESTIMATORS[problem](learner, **arguments)
    if "tree" not in given:
        y, on_error = labels[0] if len(labels) == 1 else labels, "skip_bad_lines" in given
        arguments |= {"threads": given.get("threads"), "on_error": "skip" if on_error else "raise"}
        model = choose(rows, y, given.get("weight"), cast(Problem, problem), arguments, say)
        return model.set_params(threads=None, on_error="raise")
    if learner or problem not in ("classes", "binary", "labels"):
        raise UsageError("--tree predicts classes or labels, and has a learner of its own")
    return LabelTree(**arguments)


def _learner(given: Given) -> Linear | Network | None:
    settings = {name: given[flag] for flag, name in _OF_LEARNER.items() if flag in given}
    if "nn" not in given:
        return Linear(**settings) if settings else None
    if extra := sorted(settings.keys() - {"loss", "learning_rate", "quantile_tau"}):
        raise UsageError(f"on a table, --nn does not take --{extra[0]}")
    return Network(given["nn"], **settings)
