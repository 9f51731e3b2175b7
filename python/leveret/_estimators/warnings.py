"""Warnings and errors about training that succeeds, but may not do what was meant."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice

import numpy as np

from leveret._backends.base import Backend
from leveret._data.arrays import Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import PerRow
from leveret._data.sources.tables import Data, Table, VWData
from leveret._errors import DataError, counted
from leveret._spec.diagnostics import Finding, diagnose
from leveret._spec.warnings import warn, warn_of_skipped
from leveret._types import Options, Summary

# Two columns that agree in this many rows do not do so by chance.
_ROWS_COMPARED = 200
# Among costs, about one in each group is 0. Among clicks and grades, most are.
_GRADES, _FEWEST_GRADES, _SHARE_IRRELEVANT = range(6), 20, 0.6

_ORDER: set[Finding] = {"forgets classes", "sorted by label"}
_ADVICE: dict[Finding, str] = {
    "forgets classes": "the latest rows are long runs of one class, or a few, that were new or "
    "rare, so the model forgets the others; replay old rows, about four for each new one, and "
    "shuffle them together",
    "sorted by label": "the rows come in long runs of one class, so the model will favour the last "
    "ones; shuffle them, or let fit do that",
    "large targets": "the errors are far larger than the learning rate, so the model learns very "
    "slowly; set target_scale to the typical size of y",
    "crowded slots": "most slots are in use, so many features collide; raise bits above {bits}",
}


def warn_after_training(backend: Backend, run: Summary, source: Data, *, fresh: bool) -> None:
    if not (findings := diagnose(backend.options, backend.status(), run)):
        return
    tags = (
        f"{counted(run.label_like_tags, 'line')}, from line {run.first_label_like_tag} on, had a "
        "label that touches the bar and so is read as a tag; put a space before the bar"
    )
    for finding in findings:
        if finding == "no labels" and (fresh or run.examples):
            why = tags if run.label_like_tags else next(iter(run.errors), "")
            cause = f"no example had a label, so nothing was learned{why and ': '}{why}"
            if isinstance(source, VWData):
                raise DataError(cause, path=source.path)
            raise DataError(f"X: {cause}")
        if finding == "zero weights" and fresh:
            raise DataError("every sample weight is zero, so nothing was learned")
        if finding == "skipped rows":
            warn_of_skipped(run.skipped, run.errors[0])
        elif finding == "label-like tags":
            warn(tags)
        elif finding == "unlabelled rows":
            count = (run.examples - run.labelled) // run.passes
            warn(f"{counted(count, 'example')} had no label, and could not be learned")
        elif finding in _ADVICE and finding not in backend.warned:
            backend.warned |= _ORDER if finding in _ORDER else {finding}
            warn(_ADVICE[finding].format(bits=backend.options["bits"]))


def warn_before_training(data: Dataset, y: PerRow, weights: PerRow, before: Backend | None) -> None:
    choice = data.choice
    if choice.features is None:
        _warn_of_leak("y", y, data.source, choice.excluded())
        _warn_of_leak("sample_weight", weights, data.source, choice.excluded())
    for name in ("features", "exclude", "overrides") if isinstance(data.source, VWData) else ():
        if getattr(choice, name) is not None:
            warn(f"{name}= has no effect on VW text: every namespace in it is learned, as written")
    if before and before.notes.form:
        flags = before.options["features"].copy()
        del flags["words_only"], flags["vw_hashing"], flags["extensions_as_storage"]
        del flags["plain_number_bits"]
        if any([*flags.pop("interactions").values(), *flags.values()]):
            warn(
                "fit starts afresh, without the flags for hashing, n-grams and interactions that "
                "the command line gave this model; partial_fit keeps them"
            )


def warn_of_grades(options: Options, labels: Floats) -> None:
    """Clicks or grades in place of costs would be learned backwards."""
    if not options["reduction"].startswith("ldf_") or options.get("relevance"):
        return
    are_grades = len(labels) >= _FEWEST_GRADES and np.isin(labels, _GRADES).all()
    if are_grades and _SHARE_IRRELEVANT < (labels == 0).mean() < 1:
        warn(
            "y is mostly 0, as clicks and grades are, but CandidateRanker takes it for a cost and "
            "puts the lowest first; if more is better, use Ranker, or in the shell --better higher"
        )


def _warn_of_leak(argument: str, given: object, data: Data, excluded: list[str]) -> None:
    """`fit(frame, frame["label"])` would learn the label from itself."""
    columns = getattr(given, "column_names", getattr(given, "columns", ()))
    names = [name for name in (getattr(given, "name", None), *columns) if isinstance(name, str)]
    same = [name for name in names if name in (data.columns or ())] or _equal_columns(given, data)
    if leaked := [name for name in same if name not in excluded]:
        warn(
            f"{argument} is also the column '{leaked[0]}' of X, which will be used as a feature; "
            f"give {argument} by column name to leave it out, or list the columns in features="
        )


def _start(column: Iterable[object]) -> Iterator[object]:
    """The first values, with `None` for whatever is not a plain one."""
    for item in islice(column, _ROWS_COMPARED):
        value = item.as_py() if hasattr(item, "as_py") else item
        yield value if isinstance(value, str | int | float | np.number | np.bool_) else None


def _equal_columns(given: object, data: Data) -> list[str]:
    """The columns that start with the same values as `given`."""
    if isinstance(given, str) or not (isinstance(given, Sized) and isinstance(given, Iterable)):
        return []
    if not isinstance(data, Table) or hasattr(given, "tocsr") or len(given) != data.count:
        return []
    values = list(_start(given))
    if None in values or len(values) < _ROWS_COMPARED or len(set(values)) < 2:
        return []
    return [
        name
        for name, column in zip(data.columns, data.raw_columns(), strict=True)
        if all(a == b for a, b in zip(_start(column), values, strict=True))
    ]
