"""One run of training or testing on a table."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from leveret._backends.losses import progressive
from leveret._cli import console, outputs
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.tables import answers, choices
from leveret._cli.tables.detection import OF_RUNS
from leveret._cli.tables.pieces import pieces
from leveret._core import Drafts, Model, is_stream
from leveret._data.names import Wanted, renamed
from leveret._data.sources.files.opening import open_file, read_table
from leveret._data.sources.tables import Data
from leveret._errors import DataError
from leveret._estimators.base import backend_of
from leveret._estimators.loading import estimator_for
from leveret._evaluation.result import Evaluation, figures_of
from leveret._spec.table_files import TableFile
from leveret._types import TextInput

_OF_FILES = {
    *("format", "no_header", "skip_rows", "delimiter", "encoding", "sheet"),
    *("decimal_comma", "decimal_point", "date_order"),
}
_COLUMN_FLAGS = ("label", "id_column", "exclude", "shared", "text", "category", "number")
_Writer = answers.Writer | None


def run_on_table(given: Given, path: str | None, loaded: Model | None) -> int:
    _check(given)
    outputs.check(given, TextInput(path))
    with ExitStack() as files:
        file = _file(given, path, files)
        files.enter_context(_as_command_messages(path or "standard input"))
        model, rows, labels = _prepared(given, file, loaded)
        answers.check(given, model)
        model.set_params(threads=given.get("threads"), verbose=False if "quiet" in given else None)
        model.set_params(on_error="skip" if "skip_bad_lines" in given else "raise")
        if "threshold" in given:
            model.set_params(threshold=given["threshold"])
        writer, drafts = None, Drafts()
        files.callback(drafts.discard)
        if "predictions" in given:
            draft = drafts.reserve(given["predictions"])
            writer = answers.Writer(given, _required(given, "id_column", rows), draft)
        with writer or ExitStack():
            if "testonly" in given:
                _test(given, model, rows, labels, writer)
            else:
                (_resume if loaded else _fit)(given, model, rows, labels, writer)
                backend_of(model).note(label=labels)
        if "final_regressor" in given:
            model.save(given["final_regressor"])
        drafts.commit()
    return 0


def _check(given: Given) -> None:
    known = {*OF_RUNS, *_OF_FILES, *choices.STRUCTURE, "label", "weight", "id_column"}
    if foreign := sorted(given.keys() - known):
        raise UsageError(f"--{foreign[0]} is for VW text, and not for a table")
    if "initial_regressor" in given:
        for flag in sorted(given.keys() & choices.STRUCTURE):
            raise UsageError(f"--{flag} shapes a new model; with -i the model's own options hold")
    elif "testonly" in given:
        raise UsageError("-t on a table needs -i, the model to predict with")
    idle = sorted(given.keys() & {"probabilities", "scores", "top_k"})
    if idle and "predictions" not in given:
        raise UsageError(f"--{idle[0]} needs -p, where the answers go")
    if given.keys() >= {"decimal_comma", "decimal_point"}:
        raise UsageError("give only one of --decimal_comma and --decimal_point")


def _file(given: Given, path: str | None, files: ExitStack) -> TableFile:
    """A table is read more than once, so one on a pipe goes into a temporary file."""
    if path is None and console.input_is_terminal():
        raise UsageError("no table was given; name it with -d")
    if path is None or (is_stream(path) and not os.path.isfile(path)):
        copy = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "table")
        with open(path or 0, "rb", closefd=bool(path)) as pipe, open(copy, "wb") as kept:
            shutil.copyfileobj(pipe, kept)
        path = copy
    delimiter = given.get("delimiter")
    try:
        return read_table(
            path,
            format=given.get("format"),
            header="no_header" not in given,
            skip_rows=given.get("skip_rows"),
            delimiter="\t" if delimiter in ("tab", "\\t") else delimiter,
            encoding=given.get("encoding"),
            decimal="," if "decimal_comma" in given else "." if "decimal_point" in given else None,
            order=given.get("date_order"),
            sheet=given.get("sheet"),
        )
    except ValueError as error:
        raise UsageError(error) from None


def _named(given: Given) -> list[str]:
    """All columns that the flags may name."""
    single = [given[flag] for flag in ("weight", "group") if flag in given]
    return single + [name for flag in _COLUMN_FLAGS for name in choices.columns_of(given, flag)]


def _required(given: Given, flag: str, rows: Data) -> list[str]:
    found = rows.columns or []
    names = choices.columns_of(given, flag, found)
    names = renamed(Wanted(tuple(found)), names)
    for name in (name for name in names if name not in found):
        raise rows.missing(name)
    return names


def _prepared(given: Given, file: TableFile, loaded: Model | None) -> tuple[Any, Data, list[str]]:
    """The estimator, the rows, and the columns of labels."""
    labels: list[str] = []
    if loaded:
        model = estimator_for(loaded, given["initial_regressor"])
        labels = list(backend_of(model).notes.label)
        rows = model._open(file, labels, _named(given))  # noqa: SLF001
    else:
        rows = open_file(file, wanted := Wanted((), tuple(_named(given))))
        rows.expect(wanted)
    if rows.is_empty():
        raise DataError("the table has no rows")
    if not loaded and rows.default_labels() and given.get("label", ["label"]) == ["label"]:
        ranks = "qid" in (rows.columns or ()) and given.get("problem", "ranking") == "ranking"
        given = (
            ({"group": "qid", "better": "higher"} if ranks else {}) | given | {"label": ["label"]}
        )
    labels = _required(given, "label", rows) or labels or list(rows.default_labels()[:1])
    if not labels and "testonly" not in given:
        raise UsageError("training on a table needs --label, the column to predict")
    if not loaded:
        problem = choices.problem_of(given, _first_rows(rows, labels), rows)
        another = " (--problem names another)" * ("problem" not in given)
        _say(given, f"problem = {problem}{another}")
        model = choices.new_estimator(given, problem, rows, labels, lambda line: _say(given, line))
        _say(given, f"model = {model!r}")
    return model, rows, labels


def _first_rows(rows: Data, names: list[str]) -> pa.Table:
    """The whole table, or the first batch of a stream."""
    batches = rows.batches(names)
    return pa.Table.from_batches(batches if isinstance(batches, list) else [next(iter(batches))])


def _targets(given: Given, labels: list[str]) -> tuple[str | list[str], str | None]:
    """The arguments `y` and `sample_weight`."""
    return labels[0] if len(labels) == 1 else labels, given.get("weight")


def _test(given: Given, model: Any, rows: Data, labels: list[str], writer: _Writer) -> None:
    if labels and set(labels) <= set(rows.columns or ()):
        first = _first_rows(rows, labels)
        if first[labels[0]].null_count < len(first):
            _say(given, _figures(model.evaluate(rows, *_targets(given, labels))))
    if writer:
        for piece in pieces(model, rows, writer.identifiers):
            with piece.located():
                writer.write(model, piece)


def _fit(given: Given, model: Any, rows: Data, labels: list[str], writer: _Writer) -> None:
    model.fit(rows, *_targets(given, labels))
    chosen = (entry["validation_loss"] for entry in model.history_ if entry["chosen"])
    losses = "".join(f"\nloss on held-out rows = {loss:.6f}" for loss in chosen)
    _say(given, f"learned {model.rows_learned_} rows{losses}")
    if writer:
        _say(given, "the answers are those of the finished model, which has learned these rows")
        _test(given, model, rows, [], writer)


def _resume(given: Given, model: Any, rows: Data, labels: list[str], writer: _Writer) -> None:
    """Goes on training a loaded model. Each row is predicted before it is learned."""
    y = _targets(given, labels)
    before, earlier = model.rows_learned_, progressive(backend_of(model))
    if writer:
        others = [*labels, *filter(None, y[1:])]
        for piece in pieces(model, rows, [*writer.identifiers, *others], learning=True):
            with piece.located():
                writer.write(model, piece)
                model.partial_fit(piece.rows, *y)
    else:
        model.partial_fit(rows, *y)
    name, (loss, weight), _ = progressive(backend_of(model))
    if name == earlier.name:
        loss, weight = loss - earlier.overall.sum, weight - earlier.overall.weight
    average = f"\n{name} before learning each = {loss / weight:.6f}" if weight else ""
    _say(given, f"learned {model.rows_learned_ - before} rows{average}")


@contextmanager
def _as_command_messages(path: str) -> Iterator[None]:
    """Errors name the file, and Python's warnings become the command's."""
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
        try:
            yield
        except DataError as error:
            raise error.replace(path=path) from None
        except TypeError as error:
            raise UsageError(error) from None


def _say(given: Given, text: str) -> None:
    if "quiet" not in given:
        console.say(text)


def _figures(result: Evaluation) -> str:
    return "\n".join(
        f"{name.replace('_', ' ')} = {value if isinstance(value, int) else format(value, '.6f')}"
        for name, value in figures_of(result).items()
    )
