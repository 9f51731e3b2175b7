"""CSV and its kin, and the sheets of workbooks, as columns of strings.

CleverCSV finds the dialect and Arrow splits the rows. Arrow is lenient about quotes, so that a
stray one would swallow the rows after it; `_check_quotes` sees that none does.
"""

import atexit
import csv
import io
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from leveret._data.files.contents import Contents, Text
from leveret._data.files.header import column_names, header_among
from leveret._data.names import Wanted, listed
from leveret._errors import DataError
from leveret._spec.table_files import TableFile
from leveret._spec.warnings import warn

_DELIMITERS = ",;\t|"
# The dialect and the header are looked for in so many lines, or in fewer if they are long.
_MOST_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 100, 3, 1 << 15
# Arrow reads so much at a time. No row may be longer.
_BLOCK_BYTES = 16 << 20
# Spaces, separators, the fence around pasted code, and the end mark of DOS.
_NO_CELLS = " \t\r,;|`\x1a"
_SECONDS_TO_LET_GO = 0.5
_TOTAL = re.compile(r"(?i)\s*(grand |sub)?(totals?|sum|summe|gesamt):?\s*")

# The functions that Arrow's readers still hold.
_lent: WeakSet[object] = WeakSet()


@atexit.register
def _wait_for_arrow() -> None:
    """Arrow lets go of a function on a thread of its own, which needs the GIL for that. If Python
    is already shutting down by then, the process aborts."""
    deadline = time.monotonic() + _SECONDS_TO_LET_GO
    while _lent and time.monotonic() < deadline:
        time.sleep(0.002)


class _Dialect(NamedTuple):
    delimiter: str
    escape: str | None = None
    has_quotes: bool = True

    def rows(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            escapechar=self.escape,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )


class _Grid(NamedTuple):
    text: Text
    dialect: _Dialect
    first_line: int  # of the rows, from 0
    names: list[str]
    kept: list[str]
    # R quotes every text, and so tells the text NA from its mark for a missing value.
    quotes_texts: bool = False

    def batches(self) -> Iterator[pa.RecordBatch]:
        ragged: list[Any] = []

        def judge(row: Any) -> str:
            if not row.text.strip(_NO_CELLS):
                return "skip"
            ragged.append(row)
            return "error"

        _lent.add(judge)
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
            invalid_row_handler=judge,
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
            raise _RaggedError(ragged[0]) from None


class _RaggedError(Exception):
    """A row with more or fewer cells than the header, as Arrow describes it."""


def read_delimited(file: TableFile, wanted: Wanted, *, is_workbook: bool) -> Contents:
    text = _in_memory(_sheet(file)) if is_workbook else Text.of(file)
    skipped = file.skip_rows or 0
    with text.lines() as lines:
        head = _first_lines(islice(lines, skipped, None))
    if not "".join(head).strip(_NO_CELLS + '\n"'):
        raise DataError("the file has no rows")
    dialect = _Dialect(",") if is_workbook else _dialect_of(head, file.delimiter)
    reader = dialect.rows(head)
    rows, ends = map(list, zip(*((row, reader.line_num) for row in reader), strict=True))
    at = next((at for at, row in enumerate(rows) if "".join(row).strip()), 0)
    if file.header and file.skip_rows is None:
        at = header_among(rows, wanted)
    names, kept = column_names(rows[at], rows[at + 1 :], wanted)
    first_line, start = skipped + ends[at], ends[at - 1] if at else 0
    if not file.header:
        names = kept = list(map(str, range(len(names))))
        first_line = skipped + start
    elif len(names) == 1:
        dialect = dialect._replace(delimiter="\x1f")  # so that a whole line is the cell
    quotes_texts = head[start].startswith('"') and any('"' in line for line in head[ends[at] :])
    grid = _Grid(text, dialect, first_line, names, kept, quotes_texts)
    schema = pa.schema(dict.fromkeys(kept, pa.string()))
    if file.header and at == len(rows) - 1 and len(head) < _FEWEST_LINES:
        return Contents(list, schema)
    if any(' "' in line for line in head) and f"{dialect.delimiter} " in head[start]:
        # Arrow would not take a quote after a space for the start of a cell.
        with text.lines() as lines:
            tight = _in_memory(dialect.rows(islice(lines, first_line, None)))
        grid = _Grid(tight, _Dialect(","), 0, names, kept)
    elif dialect.delimiter == "\t" and _has_a_row_in_each_line(grid):
        grid = grid._replace(dialect=_Dialect("\t", has_quotes=False))
    return Contents(_checked(grid, file.path), schema, dialect.delimiter)


def _first_lines(lines: Iterable[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _MOST_LINES):
        head.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(head) >= _FEWEST_LINES:
            break
    return head


def _dialect_of(head: list[str], delimiter: str | None) -> _Dialect:
    sample = "\n".join(line.rstrip("\r\n") for line in head).replace("\0", "")
    present = [own for own in delimiter or _DELIMITERS if own in sample]
    if len(present) < 2 and '\\"' not in sample:  # there is nothing to choose
        return _Dialect(delimiter or "".join(present) or ",")
    import clevercsv  # which takes a quarter of a second

    found = clevercsv.Sniffer().sniff(sample, present)
    has_escapes = found and found.escapechar == "\\" and found.quotechar == '"'
    return _Dialect(delimiter or (found and found.delimiter) or ",", "\\" if has_escapes else None)


def _in_memory(rows: Iterable[Iterable[object]]) -> Text:
    written = io.StringIO()
    csv.writer(written).writerows(rows)
    kept = pa.BufferOutputStream()
    kept.write(written.getvalue().encode())
    return Text(kept.getvalue())


def _sheet(file: TableFile) -> Iterator[list[object]]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise ImportError("a workbook needs a reader: pip install python-calamine") from error
    try:
        with open(file.path, "rb") as raw:
            book = CalamineWorkbook.from_filelike(raw)
        if file.sheet not in (None, *book.sheet_names):
            raise DataError(f"it has no sheet {file.sheet!r}, only {book.sheet_names}")
        sheets = map(book.get_sheet_by_name, [file.sheet] if file.sheet else book.sheet_names)
        rows = next(filter(None, (own.to_python(skip_empty_area=False) for own in sheets)), [])
    except CalamineError as error:
        raise DataError(f"cannot be read as a workbook: {error}") from error
    # A sheet has only one type of number, but shows 11 and not 11.0.
    return (
        [repr(own).removesuffix(".0") if type(own) is float else own for own in row] for row in rows
    )


def _has_a_row_in_each_line(grid: _Grid) -> bool:
    """Most programs write tab-separated text as it is, so a quote there may open nothing."""
    unquoted = grid._replace(dialect=_Dialect("\t", has_quotes=False), kept=grid.kept[:1])
    try:
        for _ in unquoted.batches():
            pass
    except _RaggedError:
        return False
    return True


def _checked(grid: _Grid, path: str) -> Callable[[], Iterator[pa.RecordBatch]]:
    check_quotes = cache(lambda: _check_quotes(grid, path))
    warn_of_empty_rows = cache(lambda: warn(f"{path}: rows whose cells are all empty are left out"))

    def batches() -> Iterator[pa.RecordBatch]:
        last, count = None, 0
        try:
            for batch in grid.batches():
                if not grid.dialect.has_quotes:
                    batch = pa.record_batch(list(map(_unquoted, batch.columns)), batch.schema.names)
                elif any(
                    _has_byte(column, "\n") or _has_byte(column, "\r") for column in batch.columns
                ):
                    check_quotes()
                if len(filled := _without_empty_rows(batch)) < len(batch):
                    warn_of_empty_rows()
                if len(filled):
                    last, count = filled, count + len(filled)
                    yield filled
        except _RaggedError as ragged:
            raise _ragged_row(grid, ragged.args[0]) from None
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


def _check_quotes(grid: _Grid, path: str) -> None:
    """For a file in which some cell has several lines."""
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


def _ragged_row(grid: _Grid, row: Any) -> DataError:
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
    if not (cells[at] and _TOTAL.fullmatch(cells[at])) or count < _FEWEST_LINES:
        return
    # It has nothing else but numbers, and no other row starts so.
    others = "".join(filter(None, cells[at + 1 :]))
    if re.fullmatch(r"[\W\d]*\d[\W\d]*", others) and pc.equal(last[at], cells[at]).true_count == 1:
        cause = f"found {cells[at]!r}, which seems to head a row of totals; remove that row"
        raise DataError(cause, row=count - 1)
