"""CSV, through DuckDB's reader, which finds the dialect. We only refuse what it would misread."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from leveret._data.conversion import arrow, holds_text
from leveret._data.streams import duckdb_batches
from leveret._errors import DataError
from leveret._spec.warnings import warn

if TYPE_CHECKING:
    import pyarrow as pa

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# With a decimal comma, separators of thousands, a currency or a percent sign.
_DRESSED_NUMBER = r"^[-+(\x{2212}]?[$€£]? ?\d[\d.,' \x{a0}\x{202f}]* ?[$€£%]?\)?$"
_WITH_UNIT = r"^[-+]?\d[\d.,]* ?(?P<unit>[\pL°][\pL/²³]{0,5})$"
_DATE = r"^\d\d?[./-]\d\d?[./-]\d\d(\d\d)?( \d\d?:\d\d.*)?$"
_NAMED_MONTH = r"^(\d\d?[ -][A-Z][a-z]{2,8}[ -]|[A-Z][a-z]{2,8} \d\d?, )\d\d(\d\d)?$"
_IRREGULAR = (
    "no delimiter fits all of its lines. It may be empty, or have both LF and CRLF line ends, a "
    "line of only spaces, an unclosed quote, or a row with more or fewer cells than the header"
)
_MOSTLY = 0.9
# Fewer values with one unit, such as terms of 36 and 60 months, do well as categories.
_MOST_CATEGORIES = 20


class CsvOptions(NamedTuple):
    types: Mapping[str, str] = {}  # in SQL, for the columns whose kind is known
    unused: Callable[[str], bool] = lambda _: False
    decimal_comma: bool = False
    skip_rows: int | None = None


def read_csv(path: str, options: CsvOptions) -> Callable[[], Iterator["pa.RecordBatch"]]:
    """A function that reads the file from its start."""
    try:
        import duckdb
    except ImportError as error:
        raise ImportError(
            'CSV needs DuckDB; install it with: pip install "leveret[csv]"'
        ) from error
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # Nothing may be spilled into the current folder either.
    connection = duckdb.connect(config={**offline, "temp_directory": ""})
    connection.execute("set enable_progress_bar = false")
    settings: dict[str, Any] = {
        "header": True,
        "quotechar": '"',
        "comment": "",
        "na_values": _MISSING,
        "hive_partitioning": False,
        "decimal": "," if options.decimal_comma else ".",
        # Left to itself it would guess at 01/02/2024, and turn the labels yes and no into booleans.
        "date_format": "%Y-%m-%d",
        "auto_type_candidates": ["BIGINT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "VARCHAR"],
    } | ({} if options.skip_rows is None else {"skiprows": options.skip_rows})
    name, warned = glob.escape(os.path.abspath(path)), list[bool]()

    def batches() -> Iterator["pa.RecordBatch"]:
        try:
            found = connection.read_csv(name, **settings).columns if options.types else ()
            types = {column: kind for column, kind in options.types.items() if column in found}
            # From a sample, it would round a late 1.5 in a column of whole numbers.
            rows = connection.read_csv(name, sample_size=-1, dtype=types or None, **settings)
            for batch in duckdb_batches(rows):
                tidy = _tidied(batch)
                if len(tidy) < len(batch) and not warned:
                    warn(f"{path}: rows whose cells are all empty are left out")
                    warned.append(True)
                yield tidy
        except (duckdb.Error, OSError) as error:
            # Its advice is about options that our users do not have.
            cause = re.split(r"Possible (?:[sS]olution|fix)|\n\n|The search space", str(error))[0]
            if "sniff" in cause.lower():
                cause = _IRREGULAR
            raise DataError(" ".join(cause.split()), path=path) from error

    return batches


def _tidied(batch: "pa.RecordBatch") -> "pa.RecordBatch":
    """Without spaces around cells, and without the empty rows that spreadsheets leave."""
    import pyarrow.compute as pc

    pa, filled = arrow(), batch.num_columns == 1
    columns = [
        pc.utf8_trim_whitespace(own) if holds_text(own.type) else own for own in batch.columns
    ]
    columns = [
        pc.if_else(pc.equal(own, ""), None, own) if holds_text(own.type) else own for own in columns
    ]
    for column in columns:
        filled = pc.or_(filled, column.is_valid())
    return pa.record_batch(columns, names=batch.schema.names).filter(filled)


def checked(path: str, batches: Iterable["pa.RecordBatch"], options: CsvOptions) -> None:
    """Refuses a column of numbers or dates that came as strings, and would be learned as words."""
    first_row, suspects = 0, None
    for batch in batches:
        if suspects is None:
            free = (
                name
                for name in batch.schema.names
                if name not in options.types and not options.unused(name)
            )
            suspects = [name for name in free if _seems_no_text(batch[name])]
        for name in suspects:
            if cause := _first_misfit(batch[name]):
                advice = "If these are codes, name the column with --category, or as a Category()"
                raise DataError(
                    f"{cause[1]}. {advice}", path=path, column=name, row=first_row + cause[0]
                )
        if not suspects:
            return
        first_row += len(batch)


def _matches(column: "pa.Array", pattern: str) -> "pa.Array":
    import pyarrow.compute as pc

    return pc.match_substring_regex(column, pattern)


def _seems_no_text(column: "pa.Array") -> bool:
    if not holds_text(column.type) or column.null_count == len(column):
        return False
    values = column.drop_null().unique()
    if len(values) > _MOST_CATEGORIES and _share_one_unit(values):
        return True
    fitting = _matches(values, f"{_NUMBER}|{_DRESSED_NUMBER}|{_DATE}|{_NAMED_MONTH}").true_count
    return bool(fitting >= _MOSTLY * len(values) or fitting >= max(3, len(values) - 1))


def _share_one_unit(values: "pa.Array") -> bool:
    import pyarrow.compute as pc

    units = pc.extract_regex(values, _WITH_UNIT).drop_null()
    return len(units) >= _MOSTLY * len(values) and len(units.field("unit").unique()) == 1


def _first_misfit(column: "pa.Array") -> tuple[int, str] | None:
    if (row := _matches(column, _NUMBER).index(False).as_py()) < 0:
        return None
    cell = column.slice(row, 1)
    found = f"found {cell[0].as_py()!r}"
    if _matches(cell, _DATE).true_count:
        return row, f"{found}, which may have the day or the month first; write dates as 2024-12-31"
    if _matches(cell, _NAMED_MONTH).true_count:
        return row, f"{found}; write dates as 2024-12-31"
    if _matches(cell, f"{_DRESSED_NUMBER}|{_WITH_UNIT}").true_count:
        return row, (
            f"{found}; expected plain numbers, with no unit or separator of thousands. For a "
            "decimal comma, use --decimal_comma or pass a frame"
        )
    title = "" if row else ". If a title stands above the header, use --skip_rows or pass a frame"
    return row, f"{found} among numbers; correct it, or leave the cell empty{title}"
