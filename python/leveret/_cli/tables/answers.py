"""Writing a table's predictions: a line per row, or Parquet."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.outputs import is_stream
from leveret._errors import DataError
from leveret._estimators.from_sets import LabelTree
from leveret._spec.table_files import format_of


def check(given: Given, model: Any) -> None:
    needs = {"probabilities": "predict_proba", "top_k": "top_k", "threshold": "threshold"}
    for flag, method in needs.items():
        if flag in given and not (hasattr(model, method) or isinstance(model, LabelTree)):
            raise UsageError(f"--{flag} is not for a model of the kind {type(model).__name__}")


def _answers(given: Given, model: Any, rows: Any) -> pa.Table:
    """The `prediction`, and if asked the `probabilities` of some `labels`."""
    count = given.get("top_k")
    if count:
        answers = _lists(model.top_k(rows, count))
    elif isinstance(found := model.predict(rows), list):
        answers = pa.array(found, pa.list_(pa.array(model.classes_[:1]).type))
    else:
        answers = pa.array(found)
    if "probabilities" not in given:
        return pa.table({"prediction": answers})
    if isinstance(model, LabelTree):
        labels, chances = model.top_k(rows, count or 5, return_scores=True)
    else:
        chances = model.predict_proba(rows)
        labels = np.broadcast_to(model.classes_, chances.shape)
        if count:
            order = np.argsort(-chances, axis=1, kind="stable")[:, :count]
            labels, chances = (np.take_along_axis(own, order, axis=1) for own in (labels, chances))
    return pa.table(
        {"prediction": answers, "labels": _lists(labels), "probabilities": _lists(chances)}
    )


def _lists(matrix: Any) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def _texts(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float32(), safe=False)
    # A class with a line break in its name must not shift the answers after it.
    return pc.replace_substring_regex(values.cast(pa.string()), r"[\x00-\x1f\x7f-\x9f]", " ")


def _lines(answers: pa.Table) -> bytes:
    columns = [column.combine_chunks() for column in answers.columns]
    if len(columns) > 1:
        pairs = pc.binary_join_element_wise(*(_texts(own.values) for own in columns[1:]), ":")
        lines = pc.binary_join(pa.ListArray.from_arrays(columns[1].offsets, pairs), " ")
    elif pa.types.is_list(columns[0].type):
        lines = pc.binary_join(
            pa.ListArray.from_arrays(columns[0].offsets, _texts(columns[0].values)), ","
        )
    else:
        lines = _texts(columns[0])
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
    return bytes(whole.as_buffer()) + b"\n" if len(lines) else b""


@contextmanager
def drafted(path: str) -> Iterator[str]:
    """A file that takes the name only if all goes well."""
    if is_stream(path):
        yield path
        return
    target = os.path.realpath(path)
    with tempfile.TemporaryDirectory(".tmp", ".leveret-", os.path.dirname(target)) as folder:
        yield (draft := os.path.join(folder, "draft"))
        if os.path.exists(target):
            shutil.copymode(target, draft)
        os.replace(draft, target)


def write(given: Given, model: Any, parts: Iterable[Any], draft: str) -> None:
    with ExitStack() as stack:
        # Appending, since the shell may have opened it for that.
        file, writer, done = stack.enter_context(open(draft, "ab")), None, 0
        for rows in parts:
            try:
                answers = _answers(given, model, rows)
            except DataError as error:
                row = None if error.row is None else done + error.row
                raise DataError(
                    error.cause, path=error.path, column=error.column, row=row
                ) from None
            done += len(answers)
            if format_of(given["predictions"]) == "parquet":
                writer = writer or stack.enter_context(pq.ParquetWriter(file, answers.schema))
                writer.write_table(answers)
            else:
                file.write(_lines(answers))
