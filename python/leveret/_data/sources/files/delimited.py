"""Reading CSV files and the sheets of workbooks: finding their dialect and their header."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice

import pyarrow as pa

from leveret._data.names import Wanted
from leveret._data.sources.files.contents import Contents, Text
from leveret._data.sources.files.grid import FILLER, Dialect, Grid, checked_batches
from leveret._data.sources.files.header import column_names, header_among, header_line, padded
from leveret._errors import DataError
from leveret._spec.table_files import TableFile

_DELIMITERS = ",;\t|"
# The sample for finding the dialect and the header. It has fewer lines if they are long.
_MOST_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 100, 3, 1 << 15


def read_delimited(file: TableFile, wanted: Wanted, *, is_workbook: bool) -> Contents:
    text = _in_memory(_sheet_rows(file)) if is_workbook else Text.of(file)
    skipped = file.skip_rows or 0
    with text.lines() as lines:
        head = _first_lines(islice(lines, skipped, None))
    if not "".join(head).strip(FILLER + '\n"'):
        raise DataError("the file has no rows")
    dialect = Dialect(",") if is_workbook else _dialect_of(head, file, wanted)
    reader = dialect.rows(head)
    rows, ends = map(list, zip(*((row, reader.line_num) for row in reader), strict=True))
    at = next((at for at, row in enumerate(rows) if "".join(row).strip()), 0)
    if file.header and file.skip_rows is None:
        at = header_among(rows, wanted)
    # The sample may end within its last row.
    below = rows[at + 1 : -1] or rows[at + 1 :]
    names, kept = column_names(padded(rows[at], below) if file.header else rows[at], below, wanted)
    first_line, start = skipped + ends[at], ends[at - 1] if at else 0
    if not file.header:
        names = kept = list(map(str, range(len(names))))
        first_line = skipped + start
    elif len(names) == 1:
        dialect = dialect._replace(delimiter="\x1f")  # so that a whole line is the cell
    quotes_texts = head[start].startswith('"') and any('"' in line for line in head[ends[at] :])
    grid = Grid(text, dialect, first_line, names, kept, quotes_texts)
    schema = pa.schema(dict.fromkeys(kept, pa.string()))
    if file.header and at == len(rows) - 1 and len(head) < _FEWEST_LINES:
        return Contents(list, schema)
    if any(' "' in line for line in head) and f"{dialect.delimiter} " in head[start]:
        # Arrow takes a quote after a space literally, so Python's reader rewrites the file first.
        grid = Grid(_in_memory(dialect.rows(grid.lines())), Dialect(","), 0, names, kept)
    elif dialect.delimiter == "\t" and _has_a_row_in_each_line(grid):
        grid = grid._replace(dialect=Dialect("\t", has_quotes=False))
    return Contents(checked_batches(grid, file.path), schema, dialect.delimiter)


def _first_lines(lines: Iterable[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _MOST_LINES):
        head.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(head) >= _FEWEST_LINES:
            break
    return head


def _dialect_of(head: list[str], file: TableFile, wanted: Wanted) -> Dialect:
    delimiter = file.delimiter
    header = header_line(head, wanted, _DELIMITERS) if file.header else None
    sample = "\n".join(line.rstrip("\r\n") for line in head).replace("\0", "")
    present = [own for own in delimiter or _DELIMITERS if own in (header or sample)]
    if len(present) < 2 and '\\"' not in sample:  # there is nothing to choose
        return Dialect(delimiter or "".join(present) or ",")
    import clevercsv  # only now, since that takes a quarter of a second

    found = clevercsv.Sniffer().sniff(sample, present)
    has_escapes = found and found.escapechar == "\\" and found.quotechar == '"'
    return Dialect(delimiter or (found and found.delimiter) or ",", "\\" if has_escapes else None)


def _in_memory(rows: Iterable[Iterable[object]]) -> Text:
    written = io.StringIO()
    csv.writer(written).writerows(rows)
    kept = pa.BufferOutputStream()  # Arrow's own memory, which its threads can free without the GIL
    kept.write(written.getvalue().encode())
    return Text(kept.getvalue())


def _has_a_row_in_each_line(grid: Grid) -> bool:
    """If so, quotes are ordinary characters, as in most programs' tab-separated text."""
    unquoted = grid._replace(dialect=Dialect("\t", has_quotes=False), kept=grid.kept[:1])
    try:
        for _ in unquoted.batches():
            pass
    except DataError:
        return False
    return True


def _sheet_rows(file: TableFile) -> Iterator[list[object]]:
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
    return (list(map(_as_shown, row)) for row in rows)


def _as_shown(cell: object) -> object:
    """A sheet stores all numbers as floats, but shows 11 for 11.0. Durations become seconds."""
    number = cell.total_seconds() if isinstance(cell, timedelta) else cell
    return repr(number).removesuffix(".0") if isinstance(number, float) else cell
