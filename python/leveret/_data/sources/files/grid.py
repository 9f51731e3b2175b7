"""Splitting delimited text into columns of strings, once its dialect and header are known.

Arrow splits it, but is so lenient about quotes that a stray one would swallow the rows after it.
So the batches are checked for records that were merged or cut short, and for rows that are none.
"""

import atexit
import csv
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from leveret._data.names import listed
from leveret._data.sources.files.contents import Text
from leveret._errors import DataError
from leveret._spec.warnings import warn

# Arrow reads this much at a time, so no row may be longer.
_BLOCK_BYTES = 16 << 20
# A line of only these is no row: spaces, separators, Markdown's code fence, and DOS's end mark.
FILLER = " \t\r,;|`\x1a"
_TAIL_BYTES = 1 << 15  # searched for the last line of a file
_TOTAL = re.compile(r"(?i)\s*(grand |sub)?(totals?|sum|summe|gesamt):?\s*")
_FEWEST_ROWS_WITH_TOTAL = 3
_TWO_LINES = (
    "a quote opens a cell in one line and ends one in the next. They are read as two rows; if they "
    "are one, save the file with commas"
)
_SECONDS_TO_RELEASE = 0.5
_callbacks_in_arrow: WeakSet[object] = WeakSet()


@atexit.register
def _wait_for_arrow() -> None:
    """Arrow releases a callback on its own thread, which aborts if Python is shutting down."""
    deadline = time.monotonic() + _SECONDS_TO_RELEASE
    while _callbacks_in_arrow and time.monotonic() < deadline:
        time.sleep(0.002)


class Dialect(NamedTuple):
    delimiter: str
    escape: str | None = None
    has_quotes: bool = True

    def rows(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            escapechar=self.escape,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )


class Grid(NamedTuple):
    text: Text
    dialect: Dialect
    first_line: int  # of the rows below the header, from 0
    names: list[str]
    kept: list[str]  # the columns to read
    # R quotes every string, so that "NA" is a name and a bare NA is a missing value.
    quotes_texts: bool = False

    def lines(self) -> Iterator[str]:
        with self.text.lines() as lines:
            yield from islice(lines, self.first_line, None)

    def batches(self) -> Iterator[pa.RecordBatch]:
        ragged: list[Any] = []

        def on_ragged_row(row: Any) -> str:
            if not row.text.strip(FILLER):
                return "skip"
            ragged.append(row)
            return "error"

        _callbacks_in_arrow.add(on_ragged_row)
        delimiter, escape, has_quotes = self.dialect
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=self.first_line,
            column_names=self.names,
            encoding=self.text.encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=has_quotes and '"',
            escape_char=escape or False,
            newlines_in_values=has_quotes,
            # With one column, an empty line is a row whose cell is missing.
            ignore_empty_lines=len(self.names) > 1,
            invalid_row_handler=on_ragged_row,
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(self.kept, pa.string()),
            include_columns=self.kept,
            null_values=["", "NA"] if self.quotes_texts else [""],
            quoted_strings_can_be_null=not self.quotes_texts,
            strings_can_be_null=True,
        )
        try:
            with self.text.bytes() as stream:
                yield from pyarrow.csv.open_csv(stream, reading, parsing, converting)
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row, start = ragged[0], ragged[0].text.splitlines()[0]
            numbered = enumerate(self.lines(), self.first_line + 1)
            line = next((number for number, own in numbered if own.rstrip("\r\n") == start), None)
            cause = (
                f"found {row.actual_columns} cells; expected {row.expected_columns}, one for each "
                f"of {listed(self.names)}. Quote a text that has the delimiter or a quote in it"
            )
            raise DataError(cause, line=line) from None


def checked_batches(grid: Grid, path: str) -> Callable[[], Iterator[pa.RecordBatch]]:
    """Starts a pass at each call. Only the first checks the quotes and gives warnings."""
    say_once = cache(lambda text: warn(f"{path}: {text}"))
    check_quotes = cache(lambda: _check_quotes(grid, say_once))

    def batches() -> Iterator[pa.RecordBatch]:
        last, count = None, 0
        for batch in grid.batches():
            if not grid.dialect.has_quotes:
                if _may_have_a_cell_of_two_lines(batch):
                    say_once(_TWO_LINES)
                batch = pa.record_batch(list(map(_unquoted, batch.columns)), batch.schema.names)
            elif any(_has_byte(own, b"\n") or _has_byte(own, b"\r") for own in batch.columns):
                check_quotes()
            # Spreadsheets leave rows of only separators, and concatenated files repeat the header.
            if len(filled := _without_rows(batch, _is_blank)) < len(batch):
                say_once("rows whose cells are all empty are left out")
            if len(batch := _without_rows(filled, _is_name)) < len(filled):
                say_once("rows that repeat the header are left out")
            if len(batch):
                last, count = batch, count + len(batch)
                yield batch
        if grid.dialect.has_quotes and _may_end_within_quotes(grid.text):
            check_quotes()
        if count >= _FEWEST_ROWS_WITH_TOTAL:
            _refuse_totals(last, count - 1)

    return batches


def _has_byte(column: pa.Array, byte: bytes) -> bool:
    cells = column.buffers()[2]
    return cells is not None and byte in cells.to_pybytes()


def _unquoted(column: pa.Array) -> pa.Array:
    """Unquotes only the cells that are properly quoted, with each inner quote doubled."""
    if not _has_byte(column, b'"'):
        return column
    inner = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
    inner = pc.if_else(pc.equal(inner, ""), None, inner)
    return pc.if_else(pc.match_substring_regex(column, r'^"([^"]|"")*"$'), inner, column)


def _may_have_a_cell_of_two_lines(batch: pa.RecordBatch) -> bool:
    def rows_with(form: str) -> Any:
        return np.any([pc.match_substring_regex(own, form).fill_null(False) for own in quoted], 0)

    quoted = [column for column in batch.columns if _has_byte(column, b'"')]
    opening, closing = r'^"([^"]|"")*$', r'^([^"]|"")+"$'
    return bool(quoted and (rows_with(opening)[:-1] & rows_with(closing)[1:]).any())


def _may_end_within_quotes(text: Text) -> bool:
    """Whether the file may be truncated. If it is compressed, the codec notices that."""
    if text.compression or not isinstance(text.source, str):
        return False
    with open(text.source, "rb") as file:
        file.seek(max(0, os.path.getsize(text.source) - _TAIL_BYTES))
        return file.read().rpartition(b"\n")[2].count(b'"') % 2 == 1


def _check_quotes(grid: Grid, say: Callable[[str], None]) -> None:
    """Parses the file again with Python's strict reader, which refuses an unclosed quote."""
    rows, done = grid.dialect.rows(grid.lines(), strict=True), 0
    try:
        for _ in rows:
            done = rows.line_num
    except csv.Error:
        cause = "a quote opens a cell in this row, and none closes it; double a quote in a text"
        raise DataError(cause, line=grid.first_line + done + 1) from None
    widths = (line.count(grid.dialect.delimiter) + 1 for line in grid.lines() if line.strip())
    if all(width == len(grid.names) > 1 for width in widths):
        say(
            "a quoted cell takes in lines that look like rows of their own; if they are, double "
            "the quotes in their texts, or save the file with tabs"
        )


def _is_blank(column: pa.Array, _: str) -> pa.Array:
    return pc.equal(pc.ascii_trim_whitespace(column), "").fill_null(True)


def _is_name(column: pa.Array, name: str) -> pa.Array:
    return pc.equal(column, name).fill_null(False)


def _without_rows(batch: pa.RecordBatch, test: Callable[[Any, str], Any]) -> pa.RecordBatch:
    """Drops the rows in which all cells pass `test`, unless there is only one column."""
    dropped = np.full(len(batch), batch.num_columns > 1)
    for column, name in zip(batch.columns, batch.schema.names, strict=True):
        if dropped.any():
            dropped &= np.asarray(test(column, name))
    return batch.filter(~dropped) if dropped.any() else batch


def _refuse_totals(last: pa.RecordBatch, row: int) -> None:
    """A last row of "Total" and then only numbers would be learned as an outlier."""
    cells = [own[-1].as_py() for own in last.columns]
    at = next((at for at, cell in enumerate(cells) if cell), 0)
    others = "".join(filter(None, cells[at + 1 :]))
    is_total = _TOTAL.fullmatch(cells[at] or "") and re.fullmatch(r"[\W\d]*\d[\W\d]*", others)
    if is_total and pc.equal(last[at], cells[at]).true_count == 1:  # else it is an ordinary value
        cause = f"found {cells[at]!r}, which seems to head a row of totals; remove that row"
        raise DataError(cause, row=row)
