"""The cells of a workbook's sheet."""

from collections.abc import Iterator
from datetime import timedelta

from leveret._errors import DataError
from leveret._spec.table_files import TableFile


def sheet_rows(file: TableFile) -> Iterator[list[object]]:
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
    """A sheet has only one type of number, but shows 11 and not 11.0. Durations are seconds."""
    number = cell.total_seconds() if isinstance(cell, timedelta) else cell
    return repr(number).removesuffix(".0") if isinstance(number, float) else cell
