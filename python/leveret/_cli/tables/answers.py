"""A table's predictions, and the file that they go to."""

from contextlib import ExitStack
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from leveret._cli import console
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.tables import formats
from leveret._cli.tables.pieces import Piece
from leveret._data.labels.sets import predictions_to_arrow
from leveret._estimators.multilabel import LabelTree
from leveret._estimators.ranker import GroupRanker
from leveret._spec.table_files import format_of

# A label tree gives the probabilities of this many best labels, unless --top_k is given.
_TREE_TOP_K = 5


def check(given: Given, model: Any) -> None:
    """Refuses flags that ask for a kind of answer that the model does not give."""
    supported = {
        "probabilities": isinstance(model, LabelTree) or hasattr(model, "predict_proba"),
        "top_k": hasattr(model, "top_k"),
        "threshold": hasattr(model, "threshold"),
        "scores": isinstance(model, GroupRanker),
    }
    for flag in supported:
        if flag in given and not supported[flag]:
            raise UsageError(f"--{flag} is not for a model of the kind {type(model).__name__}")


def _answers(given: Given, model: Any, rows: Any) -> pa.Table:
    """A column `prediction`, with a ranker's `rank` and `score` or `labels` and `probabilities`."""
    if isinstance(model, GroupRanker):
        ranks = model.rank(rows)
        return pa.table(
            {"prediction": ranks == 1, "rank": ranks, "score": model.decision_function(rows)}
        )
    count, as_lists = given.get("top_k"), {"lists": True} if hasattr(model, "threshold_") else {}
    answers = (
        _lists(model.top_k(rows, count))
        if count
        else predictions_to_arrow(model.predict(rows, **as_lists), model)
    )
    if "probabilities" not in given:
        return pa.table({"prediction": answers})
    if count or isinstance(model, LabelTree):
        labels, probabilities = model.top_k(rows, count or _TREE_TOP_K, return_scores=True)
    else:
        probabilities = model.predict_proba(rows)
        labels = np.broadcast_to(model.classes_, probabilities.shape)
    return pa.table(
        {"prediction": answers, "labels": _lists(labels), "probabilities": _lists(probabilities)}
    )


def _lists(matrix: Any) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


class Writer(ExitStack):
    """Writes Parquet, CSV or a line per row, as the name of `-p` says."""

    def __init__(self, given: Given, identifiers: list[str], draft: str | PathLike[str]) -> None:
        super().__init__()
        self.identifiers, self._given = identifiers, given
        name = given["predictions"].lower()
        self._format, self._delimiter = format_of(name), "\t" if ".tsv" in name[-9:] else ","
        if self._format in ("json", "xlsx"):
            console.warn(
                f"{given['predictions']} gets plain lines; for a table, name it .csv or .parquet"
            )
        # Windows has no paths for the standard streams. Appending keeps a file that the shell
        # has opened for us, as in `-p /dev/fd/3 3>> file`.
        standard = {"/dev/stdout": 1, "/dev/stderr": 2}.get(given["predictions"])
        self._file = self.enter_context(open(standard or draft, "ab", closefd=not standard))  # noqa: SIM115
        codec = {"gz": "gzip", "zst": "zstd", "bz2": "bz2"}.get(name.rpartition(".")[2])
        if codec and self._format == "csv":
            self._file = self.enter_context(pa.CompressedOutputStream(self._file, codec))
        self._writer: Any = None
        self._style: formats.CsvStyle | None = None

    def write(self, model: Any, piece: Piece) -> None:
        given, answers = self._given, _answers(self._given, model, piece.rows)
        id_columns = {name: pa.chunked_array(piece.rows.column(name)) for name in self.identifiers}
        if self._format == "parquet":
            table = formats.beside(id_columns, answers)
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
            table = formats.as_cells(formats.beside(id_columns, self._style.flat(answers)))
            pyarrow.csv.write_csv(table, self._file, options)
        else:
            is_ranked = "rank" in answers.column_names
            shown = answers.select(["score" if "scores" in given else 0]) if is_ranked else answers
            self._file.write(formats.lines(shown, id_columns.values()))
