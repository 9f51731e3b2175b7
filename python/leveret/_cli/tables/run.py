"""One run of training or testing on a table."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from leveret._cli import console, models, outputs
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.tables import answers, choices
from leveret._core import Model, shape
from leveret._data.conversion import holds_text
from leveret._data.files import Batches, csv_options, read_table
from leveret._data.names import missing_column
from leveret._errors import DataError
from leveret._estimators.base import csv_options_of, trained_of
from leveret._estimators.loading import estimator_for
from leveret._estimators.ranker import group_column
from leveret._evaluation.result import Evaluation, figures_of
from leveret._spec.columns import ColumnChoice
from leveret._spec.table_files import format_of
from leveret._types import TextInput

_OF_RUNS = {
    *(
        "data",
        "label",
        "weight",
        "decimal_comma",
        "skip_rows",
        "skip_bad_lines",
        "threads",
        "quiet",
    ),
    *("testonly", "initial_regressor", "final_regressor", "predictions", "probabilities", "top_k"),
    "threshold",
}
_BATCH_ROWS = 1 << 16
# Cells without a name, a header of one cell, or nothing below it.
_WRONG_HEADER = re.compile(r"'column\d+'|is missing.*found '[^']*'$|has no rows")
_HEADER_ADVICE = (
    ". If a title stands above the header, give --skip_rows; otherwise a row may have more or "
    "fewer cells than the header"
)


def run_on_table(given: Given, path: str | None, loaded: Model | None) -> int:
    if path is None:
        raise UsageError("a table must be a file; name it with -d")
    _check(given)
    outputs.check(given, TextInput(path))
    if loaded is None and "initial_regressor" in given:
        loaded = models.load(given["initial_regressor"])
    with _in_our_words(path), ExitStack() as drafts:
        model, rows, labels = _opened(given, path, loaded)
        answers.check(given, model)
        model.set_params(threads=given.get("threads"), verbose=False if "quiet" in given else None)
        model.set_params(on_error="skip" if "skip_bad_lines" in given else "raise")
        if "threshold" in given:
            model.set_params(threshold=given["threshold"])
        first, weight = _first(rows), given.get("weight")
        y = labels[0] if len(labels) == 1 else labels
        if "testonly" not in given:
            (model.partial_fit if loaded else model.fit)(rows, y, weight)
            trained_of(model).backend.note("label", labels)
            _say(given, f"learned {model.rows_learned_} rows" + _validation_loss(model))
        elif (
            labels
            and set(labels) <= set(first.column_names)
            and first[labels[0]].null_count < len(first)
        ):
            _say(given, _figures(model.evaluate(rows, y, weight)))
        if "predictions" in given:
            parts = [rows] if group_column(model) else _batches(rows)
            answers.write(
                given, model, parts, drafts.enter_context(answers.drafted(given["predictions"]))
            )
        if "final_regressor" in given:
            model.save(given["final_regressor"])
    return 0


def _check(given: Given) -> None:
    if foreign := sorted(given.keys() - _OF_RUNS - choices.STRUCTURE):
        raise UsageError(f"--{foreign[0]} is for VW text, and not for a table")
    if "initial_regressor" in given:
        if fixed := sorted(given.keys() & choices.STRUCTURE):
            raise UsageError(
                f"--{fixed[0]} shapes a new model; with -i the model's own options hold"
            )
    elif "testonly" in given:
        raise UsageError("-t on a table needs -i, the model to predict with")
    elif "label" not in given:
        raise UsageError("training on a table needs --label, the column to predict")
    if "predictions" not in given and (idle := sorted(given.keys() & {"probabilities", "top_k"})):
        raise UsageError(f"--{idle[0]} needs -p, where the answers go")


def _opened(given: Given, path: str, loaded: Model | None) -> tuple[Any, Any, list[str]]:
    """The estimator, the rows, and the columns of labels."""
    model: Any = loaded and estimator_for(loaded, given["initial_regressor"])
    labels = given.get("label") or (model and trained_of(model).backend.metadata().get("label", []))
    if model:
        options = csv_options_of(model, labels[0] if len(labels) == 1 else None, fresh=False)
    else:
        excluded, specs = choices.columns_of(given, "exclude"), choices.declared(given)
        choice = ColumnChoice(None, None, (), given.get("group"), excluded, specs)
        options = csv_options(
            choice, {}, dict.fromkeys(labels, "") if given.get("problem") == "labels" else {}
        )
    rows = read_table(
        path,
        options._replace(decimal_comma="decimal_comma" in given, skip_rows=given.get("skip_rows")),
    )
    first = _first(rows)
    if not len(first):
        raise DataError("the table has no rows")
    if "label" in given or "testonly" not in given:
        labels = choices.columns_of(given, "label", first.column_names) or labels
        if not labels:
            raise UsageError("training on a table needs --label, the column to predict")
        for name in set(labels).difference(first.column_names):
            raise missing_column(name, first.column_names, 0)
    if model:
        has_sets = shape(trained_of(model).backend.options["reduction"]).label == "set"
        has_sets = has_sets and trained_of(model).backend.set_facts()[1]
    else:
        problem = choices.problem_of(given, [first[name] for name in labels])
        model = choices.new_estimator(given, problem, first, labels)
        _say(
            given,
            f"problem = {problem}"
            + (" (--problem names another)" * ("problem" not in given))
            + f"\nmodel = {model!r}",
        )
        has_sets = problem == "labels"
    if (
        has_sets
        and labels
        and labels[0] in first.column_names
        and holds_text(first[labels[0]].type)
    ):
        rows = _with_lists(rows, labels[0])
    return model, rows, labels


def _batches(rows: Any) -> Iterable[pa.RecordBatch]:
    if not isinstance(rows, Batches):
        rows = rows.to_batches(_BATCH_ROWS) if isinstance(rows, pa.Table) else rows.to_batches()
    return (batch for batch in rows if len(batch))


def _first(rows: Any) -> pa.Table:
    """All rows in memory, or the first of a stream."""
    return rows if isinstance(rows, pa.Table) else pa.table(next(iter(_batches(rows))))


def _with_lists(rows: Any, name: str) -> Any:
    """`a, b` in a cell are two labels, and an empty cell is none."""

    def split(part: Any) -> Any:
        lists = pc.split_pattern_regex(part[name], r"\s*,\s*").fill_null([])
        return part.set_column(part.schema.get_field_index(name), name, lists)

    return (
        split(rows) if isinstance(rows, pa.Table) else Batches(lambda: map(split, _batches(rows)))
    )


@contextmanager
def _in_our_words(path: str) -> Iterator[None]:
    """Errors name the file, and Python's warnings become the command's."""
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
        try:
            yield
        except DataError as error:
            cause = str(error.cause)
            if format_of(path) in ("csv", None) and _WRONG_HEADER.search(str(error)):
                cause += _HEADER_ADVICE
            raise DataError(cause, path=path, column=error.column, row=error.row) from None
        except TypeError as error:
            raise UsageError(error) from None


def _say(given: Given, text: str) -> None:
    if "quiet" not in given:
        console.say(text)


def _validation_loss(model: Any) -> str:
    chosen = [entry for entry in model.history_ if entry["chosen"]]
    return "".join(f"\nloss on held-out rows = {entry['validation_loss']:.6f}" for entry in chosen)


def _figures(result: Evaluation) -> str:
    return "\n".join(
        f"{name.replace('_', ' ')} = {value if isinstance(value, int) else format(value, '.6f')}"
        for name, value in figures_of(result).items()
    )
