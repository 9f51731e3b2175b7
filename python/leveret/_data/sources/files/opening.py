"""From a path to the rows of a table."""

import codecs
import os
from collections.abc import Iterator
from typing import get_args

from leveret._data.lazy_arrow import pa
from leveret._data.names import Wanted
from leveret._data.sources.files.contents import Contents, errors_naming
from leveret._data.sources.keyed import KeyedTable
from leveret._data.sources.recognition import open_batch
from leveret._data.sources.streams import Opener
from leveret._data.sources.tables import Data, FileFacts, Stream, Table
from leveret._errors import DataError, InputTypeError
from leveret._spec.parameters import one_of, switch, whole
from leveret._spec.table_files import (
    LABELLED_FORMATS,
    TableFile,
    TableFormat,
    format_in,
    format_of,
    head_of,
    may_be_vw_text,
)
from leveret._spec.warnings import warn
from leveret._types import DateOrder, DecimalMark, Hints

# A table of up to this size is held in memory, and a larger one is a stream.
HELD_BYTES = 256 << 20
# The settings of `read_table` that apply only to some formats.
_SETTINGS_OF_SOME_FORMATS = {
    "header": ("csv", "xlsx", *LABELLED_FORMATS),
    "skip_rows": ("csv", "xlsx"),
    "delimiter": ("csv",),
    "encoding": ("csv", "json", *LABELLED_FORMATS),
    "sheet": ("xlsx",),
}


def read_table(
    path: str | os.PathLike[str],
    *,
    format: TableFormat | None = None,
    header: bool = True,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    order: DateOrder | None = None,
    sheet: str | None = None,
) -> TableFile:
    """Refer to a table's file and say how to read it, to pass as `X`.

    Estimators also take a plain path as `X`, and detect its format. Use this function where that
    detection needs help. The file is read each time it is used.

    Parameters
    ----------
    path : str or path-like
        A file, which may be compressed with gzip, zstd or bzip2, or a folder of Parquet files.
    format : {"csv", "json", "parquet", "xlsx", "fasttext", "svmlight"}, optional
        The file's format. By default it is detected from the name, or else from the first bytes.
    header : bool, default True
        Whether a CSV file or sheet has a row of column names. If not, the columns are named "0",
        "1" and so on.
    skip_rows : int, optional
        The number of lines above the header. By default a title is detected and skipped.
    delimiter : str, optional
        The character between cells. By default a comma, semicolon, tab or bar is detected.
    encoding : str, optional
        The name of any of Python's text codecs. By default UTF-8, UTF-16 or Windows-1252 is
        detected.
    decimal : {".", ","}, optional
        The decimal mark for columns whose numbers are all ambiguous, such as `1.400`.
    order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in ambiguous dates, such as `01/02/24`.
    sheet : str, optional
        The name of the workbook's sheet to read. By default it is the first that has any cells.

    Returns
    -------
    TableFile
        A reference to the file with these settings, which estimators take as `X`.

    Raises
    ------
    FileNotFoundError
        If there is no such file.

    Examples
    --------
    >>> import leveret as lv, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "trees.csv")
    ...     _ = path.write_text("acorn,oak\\nfig,ficus\\n")
    ...     lv.OneAgainstAll().fit(lv.read_table(path, header=False), "1").predict({"0": "acorn"})
    array(['oak'], dtype=object)
    """
    os.stat(path)  # a missing file fails here, and not at its first use
    if delimiter is not None and not (len(delimiter) == 1 and delimiter.isascii()):
        raise ValueError(f"delimiter is {delimiter!r}; expected one ASCII character")
    try:
        # Encoding a text also fails for a codec such as hex.
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding is {encoding!r}; expected one such as cp1250") from None
    return TableFile(
        os.fspath(path),
        format=format and one_of("format", format, get_args(TableFormat)),
        header=switch("header", header),
        skip_rows=skip_rows and whole("skip_rows", skip_rows, 0, 2**31 - 1),
        delimiter=delimiter,
        encoding=encoding and codecs.lookup(encoding).name,
        decimal=decimal and one_of("decimal", decimal, get_args(DecimalMark)),
        order=order and one_of("order", order, get_args(DateOrder)),
        sheet=sheet,
    )


def as_table_file(X: object) -> TableFile | None:
    """The file that `X` names, if any. A string must be an existing file or have a table's
    suffix."""
    if not isinstance(X, str | os.PathLike):
        return X if isinstance(X, TableFile) else None
    path = str(os.fspath(X))
    is_folder = os.path.isdir(path) and not isinstance(X, str)
    return read_table(path) if format_of(path) or is_folder or os.path.isfile(path) else None


def open_file(file: TableFile, wanted: Wanted, usual: TableFormat | None = None) -> Data:
    """A table, or a stream if the file is large. `usual` is the format if none is detected."""
    path = file.path
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise DataError("a table is read more than once, so it must be a file", path=path)
    kind = file.format or ("parquet" if os.path.isdir(path) else format_of(path))
    kind = kind or format_in(head := head_of(path)) or usual
    if not kind and may_be_vw_text(head, [*wanted.features, *wanted.others]):
        raise InputTypeError(f"{path} seems to be VW text; pass read_vw(path)")
    kind = kind or "csv"
    for name, formats in _SETTINGS_OF_SOME_FORMATS.items():
        if kind not in formats and getattr(file, name) != getattr(TableFile, name):
            warn(f"{path} is read as {kind}, so the setting {name} has no effect")
    with errors_naming(path):
        contents = _contents(file, kind, wanted)
        data = _held_or_streamed(contents, path, keyed=kind == "json")
    hints: Hints = {"is_file": True, "decimal": file.decimal, "order": file.order}
    data.file = FileFacts(kind, hints | {"delimiter": contents.delimiter})
    return data


def _contents(file: TableFile, kind: TableFormat, wanted: Wanted) -> Contents:
    """Each reader is imported when it is needed, since its libraries take a while."""
    if kind == "parquet":
        from leveret._data.sources.files.parquet import read_parquet

        return read_parquet(file.path)
    if kind in ("json", *LABELLED_FORMATS):
        from leveret._data.sources.files.lines import read_lines

        return read_lines(file, kind, HELD_BYTES // 2)
    from leveret._data.sources.files.delimited import read_delimited

    return read_delimited(file, wanted, is_workbook=kind == "xlsx")


def _held_or_streamed(contents: Contents, path: str, *, keyed: bool) -> Data:
    held, size = [], 0
    table = KeyedTable if keyed else Table
    for batch in contents.batches():
        held.append(batch)
        if (size := size + batch.nbytes) > HELD_BYTES or batch.schema != held[0].schema:
            break
    else:
        return table(pa.Table.from_batches(held, None if held else contents.schema), "pyarrow")
    if contents.stream:
        return Stream(contents.stream, open_batch)

    def start(_: list[str]) -> Iterator[Data]:
        with errors_naming(path):
            yield from (table(batch, "pyarrow") for batch in contents.batches())

    return Stream(Opener(start, True, None if keyed else held[0].schema.names), open_batch)
