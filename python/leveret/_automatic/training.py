"""`lv.train`."""

# ruff: noqa: SLF001
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeAlias

from leveret._automatic.candidates import Candidate, candidates
from leveret._automatic.description import Description, describe
from leveret._automatic.problems import (
    ESTIMATORS,
    Problem,
    is_skewed,
    numbered_counts,
    refuse_smooth_classes,
    settled_problem,
    target_columns,
    target_names,
)
from leveret._automatic.trials import FEWEST_ROWS, Trials
from leveret._data.labels.recognition import Labels, PerRow
from leveret._data.sources.recognition import Inputs
from leveret._data.sources.stored import Reading
from leveret._data.sources.tables import Data, VWData
from leveret._errors import printable
from leveret._estimators.base import EvalSet
from leveret._estimators.fitting import with_rows
from leveret._estimators.loading import Loaded
from leveret._estimators.ranker import Ranker
from leveret._estimators.regressor import Regressor
from leveret._spec.parameters import one_of

Say: TypeAlias = Callable[[str], None]

_OF_COLUMNS = ("features", "exclude", "overrides", "interactions", "group", "shared")
_PHRASES = {"binary": "2 classes", "number": "a number", "costs": "costs", "ranking": "a ranking"}


def train(
    X: Inputs,
    y: PerRow = None,
    sample_weight: PerRow = None,
    *,
    problem: Problem | None = None,
    group: str | None = None,
    time: str | None = None,
    eval_set: EvalSet | None = None,
    **keywords: Any,
) -> Loaded:
    """Choose an estimator, a learner and encodings that suit the data, and train the model.

    The kind of problem is inferred from the target, and a few candidate models are compared on
    held-out rows. What was read, tried and chosen is printed to standard error, unless you pass
    `verbose=False`.

    Parameters
    ----------
    X : table, array, path or stream
        The training rows, in any form that an estimator's `fit` takes. A stream is first read into
        a temporary file.
    y : str, list of str or array-like, optional
        The target: the name of a column, the names of several, or the values. Leave it out only for
        a format that has its own labels, such as VW text.
    sample_weight : str or array-like, optional
        A weight per row, or the name of a column of weights. By default every row weighs 1.
    problem : {"classes", "binary", "labels", "number", "costs", "ranking"}, optional
        The kind of problem. Give it if the guess is wrong, and always for VW text. Whole numbers
        are taken for classes if at most 20 differ, or if they count up from 0 or 1 and recur.
    group : str, optional
        The column that names each row's group, such as its query. The result is then a `Ranker`,
        and `y` is a click or a relevance grade, where higher is better.
    time : str, optional
        A column of dates or numbers. Models are then compared and calibrated on the latest rows. By
        default such a column is used if a table's rows are sorted by it and it looks like a time.
    eval_set : tuple, optional
        Validation rows, as `(X, y)` or `(X, y, sample_weight)`, for the chosen model's `fit`.
    **keywords : object
        Arguments of the estimator, such as `learner`, `exclude`, `class_weight` or `threads`. They
        are used as given, and only the other settings are chosen.

    Returns
    -------
    estimator
        An ordinary fitted estimator. Its `repr` is the constructor call that gives the same model.

    Raises
    ------
    DataError
        If the target has only one value, or no column is usable.
    ValueError
        If the kind of problem cannot be inferred from the target.

    Examples
    --------
    >>> import leveret as lv
    >>> homes = {"area": [40, 55, 70, 90], "price": [1.1, 1.4, 1.9, 2.3]}
    >>> lv.train(homes, "price", verbose=False)
    Regressor(verbose=False)
    """

    def say(line: str) -> None:
        if keywords.get("verbose") is not False:
            print(printable(line), file=sys.stderr)

    if problem is not None:
        one_of("problem", problem, ESTIMATORS)
    keywords |= {} if time is None else {"time": time}
    if group is not None:
        if problem not in (None, "ranking"):
            raise ValueError(f'group is for problem="ranking", and not for {problem!r}')
        problem, keywords = "ranking", keywords | {"group": group}
    with ExitStack() as files:
        source = _stored(X, y, sample_weight, keywords, files)
        model = _best(source, (y, sample_weight), problem, keywords, say, finds_time=not eval_set)
        say(f"chose {model!r}")
        return model.fit(source, y, sample_weight, eval_set=eval_set)  # type: ignore[arg-type]


def choose(
    X: Data, y: PerRow, weights: PerRow, problem: Problem, keywords: dict[str, Any], say: Say
) -> Loaded:
    """The estimator that `train` would fit, for rows that can be read again."""
    with ExitStack() as files:
        return _best(_stored(X, y, weights, keywords, files), (y, weights), problem, keywords, say)


def _stored(
    X: Inputs | Data, y: PerRow, weights: PerRow, keywords: dict[str, Any], files: ExitStack
) -> Data:
    """The rows, in a form that can be read many times."""
    kind = Ranker if "group" in keywords else Regressor
    reader = kind(**{name: keywords[name] for name in _OF_COLUMNS if name in keywords})
    source = with_rows(reader._open(X, y, weights, keywords.get("time"), fresh=True))
    names, weighted = tuple(target_names(y, source)), weights if isinstance(weights, str) else None
    data = reader._dataset(source, Labels(values=names, weights=weighted), fresh=True)
    return files.enter_context(data._replace(time=keywords.get("time")).stored(None)).source


def _best(
    source: Data,
    targets: tuple[PerRow, PerRow],
    problem: Problem | None,
    keywords: dict[str, Any],
    say: Say,
    *,
    finds_time: bool = True,
) -> Loaded:
    """The best estimator for rows that can be read many times, with `y` and their weights."""
    if isinstance(source, VWData):
        if problem is None:
            raise ValueError(
                f"VW text does not say its problem; pass problem= as one of {list(ESTIMATORS)}"
            )
        return ESTIMATORS[problem](**keywords)
    source = with_rows(source.first if isinstance(source, Reading) else source)
    if targets[0] is None and not source.default_labels():
        raise ValueError("train needs y: the name of the column to predict, or its values")
    if source.default_labels() and "qid" in (source.columns or ()):  # SVMlight's queries
        problem = problem or "ranking"
    columns = target_columns(targets[0], source)
    counts = None if problem else numbered_counts(columns, source)
    problem = settled_problem(columns, source, problem)
    found = _described(ESTIMATORS[problem](**keywords), source, targets)
    if counts is not None and problem == "number" and found.features == "texts":
        problem = "classes"
        found = _described(ESTIMATORS[problem](**keywords), source, targets)
    elif counts is not None and problem == "classes" and found.features != "texts":
        refuse_smooth_classes(counts)
    found = found._replace(is_skewed=problem == "number" and is_skewed(columns[0], source))
    is_table = found.features.startswith("table")
    if (
        found.time
        and finds_time
        and is_table
        and not keywords.keys() & {"time", "learner", "group"}
    ):
        keywords = keywords | {"time": found.time}
    say(_what_was_read(problem, found, keywords.get("time")))
    listed = candidates(problem, found, keywords)
    if len(listed) == 1 or (found.data.size() or 0) < FEWEST_ROWS:
        return listed[0].estimator(found, keywords)
    trials = Trials.of(
        found.data._replace(time=keywords.get("time")), *targets, by_answers=not is_table
    )
    losses = []
    for candidate in map(Candidate.on_trial, listed):
        try:
            measure, loss = trials.loss(candidate.estimator(found, keywords))
        except ValueError:
            # A part may lack a class or any weight. A real fault is reported by the training.
            say("could not compare models on a part of the rows")
            return listed[0].estimator(found, keywords)
        say(f"tried {candidate}: {measure} {loss:.4g}")
        losses.append(loss)
    return listed[trials.best_of(losses)].estimator(found, keywords)


def _described(plain: Loaded, source: Data, targets: tuple[PerRow, PerRow]) -> Description:
    data = plain._dataset(source, plain._labels(source, *targets, None), fresh=True)
    return describe(data, plain._request(data, None), plain._threads())


def _what_was_read(problem: Problem, found: Description, time: str | None) -> str:
    target = _PHRASES.get(problem, f"{found.classes:,} {problem}")
    columns = "1 column" if found.columns == 1 else f"{found.columns:,} columns"
    parts = [f"read {found.data.size():,} rows and {columns}, to predict {target}"]
    parts += [f"left out the identifiers {found.left_out}"] if found.left_out else []
    parts += [f"the latest rows by {time!r} are held out"] if time else []
    return "; ".join(parts)
