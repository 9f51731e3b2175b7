"""Seeing that the rows of delimited text are its records: none merged, cut short or made up.

Arrow is lenient about quotes, so that a stray one would swallow the rows after it.
"""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from leveret._data.names import listed
from leveret._data.sources.files.contents import Text
from leveret._data.sources.files.grid import Grid, RaggedError
from leveret._errors import DataError
from leveret._spec.warnings import warn

_FEWEST_SUMMED, _TAIL_BYTES = 3, 1 << 15
_TWO_LINES = (
    "a quote opens a cell in one line and ends one in the next. They are read as two rows; if they "
    "are one, save the file with commas"
)
_TOTAL = re.compile(r"(?i)\s*(grand |sub)?(totals?|sum|summe|gesamt):?\s*")


def checked_batches(grid: Grid, path: str) -> Callable[[], Iterator[pa.RecordBatch]]:
    check_quotes = cache(lambda: _check_quotes(grid, path))
    say_once = cache(lambda text: warn(f"{path}: {text}"))

    def batches() -> Iterator[pa.RecordBatch]:
        last, count = None, 0
        try:
            for batch in grid.batches():
                if not grid.dialect.has_quotes:
                    if _may_have_a_cell_of_two_lines(batch):
                        say_once(_TWO_LINES)
                    batch = pa.record_batch(list(map(_unquoted, batch.columns)), batch.schema.names)
                elif any(
                    _has_byte(column, "\n") or _has_byte(column, "\r") for column in batch.columns
                ):
                    check_quotes()
                if len(filled := _without_empty_rows(batch)) < len(batch):
                    say_once("rows whose cells are all empty are left out")
                if len(batch := filled) > len(filled := _without_headers(batch)):
                    say_once("rows that repeat the header are left out")
                if len(filled):
                    last, count = filled, count + len(filled)
                    yield filled
        except RaggedError as ragged:
            raise _ragged_row(grid, ragged.args[0]) from None
        if grid.dialect.has_quotes and _may_end_within_quotes(grid.text):
            check_quotes()
        if last:
            _refuse_totals(last, count)

    return batches


def _has_byte(column: pa.Array, character: str) -> bool:
    cells = column.buffers()[2]
    return cells is not None and character.encode() in cells.to_pybytes()


def _unquoted(column: pa.Array) -> pa.Array:
    """Only a cell that is quoted as a whole, with each quote in it doubled, loses them."""
    if not _has_byte(column, '"'):
        return column
    inner = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
    inner = pc.if_else(pc.equal(inner, ""), None, inner)
    return pc.if_else(pc.match_substring_regex(column, r'^"([^"]|"")*"$'), inner, column)


def _may_have_a_cell_of_two_lines(batch: pa.RecordBatch) -> bool:
    quoted = [column for column in batch.columns if _has_byte(column, '"')]
    opens, closes = (
        np.any(
            [np.asarray(pc.match_substring_regex(own, form).fill_null(False)) for own in quoted], 0
        )
        for form in (r'^"([^"]|"")*$', r'^([^"]|"")+"$')
    )
    return bool(quoted and (opens[:-1] & closes[1:]).any())


def _may_end_within_quotes(text: Text) -> bool:
    """As a file that was cut short does. For a compressed one, the codec would have noticed."""
    if text.compression or not isinstance(text.source, str):
        return False
    with open(text.source, "rb") as file:
        file.seek(max(0, os.path.getsize(text.source) - _TAIL_BYTES))
        return file.read().rpartition(b"\n")[2].count(b'"') % 2 == 1


def _without_headers(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Files that were joined end to end repeat it."""
    same = np.full(len(batch), batch.num_columns > 1)
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if not same.any():
            return batch
        same &= np.asarray(pc.equal(column, name).fill_null(False))
    return batch.filter(~same)


def _check_quotes(grid: Grid, path: str) -> None:
    """For a file in which some cell has several lines, or may lack its end."""
    with grid.text.lines() as lines:
        rows, done = grid.dialect.rows(islice(lines, grid.first_line, None), strict=True), 0
        try:
            for _ in rows:
                done = rows.line_num
        except csv.Error:
            cause = "a quote opens a cell in this row, and none closes it; double a quote in a text"
            raise DataError(cause, line=grid.first_line + done + 1) from None
    with grid.text.lines() as lines:
        filled = (line for line in islice(lines, grid.first_line, None) if line.strip())
        if {len(grid.names) - 1} == set(islice(_changes(filled, grid.dialect.delimiter), 2)) != {0}:
            warn(
                f"{path}: a quoted cell takes in lines that look like rows of their own; if they "
                "are, double the quotes in their texts, or save the file with tabs"
            )


def _changes(lines: Iterable[str], delimiter: str) -> Iterator[int]:
    """The number of delimiters in the first line, and in each that differs from the one before."""
    return (count for count, _ in groupby(line.count(delimiter) for line in lines))


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spreadsheets leave rows that have nothing but separators."""
    empty = np.full(len(batch), batch.num_columns > 1)
    for column in batch.columns:
        if not empty.any():
            return batch
        blank = pc.equal(pc.ascii_trim_whitespace(column), "").fill_null(True)
        empty &= blank.to_numpy(zero_copy_only=False)
    return batch.filter(~empty) if empty.any() else batch


def _ragged_row(grid: Grid, row: Any) -> DataError:
    start = row.text.splitlines()[0]
    with grid.text.lines() as lines:
        numbered = islice(enumerate(lines, 1), grid.first_line, None)
        line = next((number for number, own in numbered if own.rstrip("\r\n") == start), None)
    cause = (
        f"found {row.actual_columns} cells; expected {row.expected_columns}, one for each of "
        f"{listed(grid.names)}. Quote a text that has the delimiter or a quote in it"
    )
    return DataError(cause, line=line)


def _refuse_totals(last: pa.RecordBatch, count: int) -> None:
    """`last` is the last batch of `count` rows. A sum would be learned as a wild row."""
    cells = [own[-1].as_py() for own in last.columns]
    at = next((at for at, cell in enumerate(cells) if cell), 0)
    if not (cells[at] and _TOTAL.fullmatch(cells[at])) or count < _FEWEST_SUMMED:
        return
    # It has nothing else but numbers, and no other row starts so.
    others = "".join(filter(None, cells[at + 1 :]))
    if re.fullmatch(r"[\W\d]*\d[\W\d]*", others) and pc.equal(last[at], cells[at]).true_count == 1:
        cause = f"found {cells[at]!r}, which seems to head a row of totals; remove that row"
        raise DataError(cause, row=count - 1)
