"""Delimited text whose dialect and header are known, split by Arrow into columns of strings."""

import atexit
import csv
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from weakref import WeakSet

import pyarrow as pa
import pyarrow.csv

from leveret._data.sources.files.contents import Text

# Arrow reads so much at a time. No row may be longer.
_BLOCK_BYTES = 16 << 20
# Spaces, separators, the fence around pasted code, and the end mark of DOS.
NO_CELLS = " \t\r,;|`\x1a"
_SECONDS_TO_LET_GO = 0.5
# The functions that Arrow's readers still hold.
_lent: WeakSet[object] = WeakSet()


@atexit.register
def _wait_for_arrow() -> None:
    """Arrow lets go of a function on a thread of its own, which needs the GIL for that. If Python
    is already shutting down by then, the process aborts."""
    deadline = time.monotonic() + _SECONDS_TO_LET_GO
    while _lent and time.monotonic() < deadline:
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
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )


class Grid(NamedTuple):
    text: Text
    dialect: Dialect
    first_line: int  # of the rows, from 0
    names: list[str]
    kept: list[str]
    # R quotes every text, and so tells the text NA from its mark for a missing value.
    quotes_texts: bool = False

    def batches(self) -> Iterator[pa.RecordBatch]:
        ragged: list[Any] = []

        def judge(row: Any) -> str:
            if not row.text.strip(NO_CELLS):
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
            raise RaggedError(ragged[0]) from None


class RaggedError(Exception):
    """A row with more or fewer cells than the header, as Arrow describes it."""
