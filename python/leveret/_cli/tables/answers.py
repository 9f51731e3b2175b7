"""A table's predictions, and the file that they go to."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from leveret._cli import console
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.outputs import is_stream
from leveret._cli.tables import formats
from leveret._cli.tables.pieces import Piece
from leveret._estimators.multilabel import LabelTree
from leveret._estimators.ranker import CandidateRanker
from leveret._spec.table_files import format_of

# How many labels a tree's probabilities are for, unless --top_k says.
_LABELS_OF_TREES = 5


def check(given: Given, model: Any) -> None:
    needs = {"probabilities": "predict_proba", "top_k": "top_k", "threshold": "threshold"}
    unfit = [flag for flag, method in needs.items() if not hasattr(model, method)]
    unfit = [] if isinstance(model, LabelTree) else unfit
    for flag in given.keys() & {*unfit, *["scores"] * (not isinstance(model, CandidateRanker))}:
        raise UsageError(f"--{flag} is not for a model of the kind {type(model).__name__}")


def _answers(given: Given, model: Any, rows: Any) -> pa.Table:
    """The `prediction`; a ranker's `rank` and `score`; the `probabilities` of some `labels`."""
    if isinstance(model, CandidateRanker):
        ranks = model.rank(rows)
        return pa.table(
            {"prediction": ranks == 1, "rank": ranks, "score": model.decision_function(rows)}
        )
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
        labels, chances = model.top_k(rows, count or _LABELS_OF_TREES, return_scores=True)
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


class Writer(ExitStack):
    """Writes Parquet, CSV or a line per row, as the name of `-p` says."""

    def __init__(self, given: Given, identifiers: list[str], draft: str) -> None:
        super().__init__()
        self.identifiers, self._given = identifiers, given
        name = given["predictions"].lower()
        self._format, self._delimiter = format_of(name), "\t" if ".tsv" in name[-9:] else ","
        if self._format in ("json", "xlsx"):
            console.warn(
                f"{given['predictions']} gets plain lines; for a table, name it .csv or .parquet"
            )
        # Appending, since the shell may have opened it for that.
        self._file = self.enter_context(open(draft, "ab"))  # noqa: SIM115
        codec = {"gz": "gzip", "zst": "zstd", "bz2": "bz2"}.get(name.rpartition(".")[2])
        if codec and self._format == "csv":
            self._file = self.enter_context(pa.CompressedOutputStream(self._file, codec))
        self._writer: Any = None
        self._style: formats.CsvStyle | None = None

    def write(self, model: Any, piece: Piece) -> None:
        given, answers = self._given, _answers(self._given, model, piece.rows)
        carried = {name: pa.chunked_array(piece.rows.column(name)) for name in self.identifiers}
        if self._format == "parquet":
            table = formats.beside(carried, answers)
            self._writer = self._writer or self.enter_context(
                pq.ParquetWriter(self._file, table.schema)
            )
            self._writer.write_table(table.cast(self._writer.schema))
        elif self._format == "csv":
            options = pyarrow.csv.WriteOptions(
                include_header=not self._style, delimiter=self._delimiter
            )
            has_all = "top_k" not in given and not isinstance(model, LabelTree)
            self._style = self._style or formats.CsvStyle.of(model, answers, by_class=has_all)
            table = formats.as_cells(formats.beside(carried, self._style.flat(answers)))
            pyarrow.csv.write_csv(table, self._file, options)
        else:
            is_ranked = "rank" in answers.column_names
            shown = answers.select(["score" if "scores" in given else 0]) if is_ranked else answers
            self._file.write(formats.lines(shown, carried.values()))
