"""The errors that the core and the Python layers share, and the escaping of names in messages."""

import re
from typing import Any, Self, cast

# Control characters, line separators, bidirectional overrides, and what XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Escapes the characters that could control a terminal or break an SVG."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class DataError(ValueError):
    """Error for input data that cannot be used. It is a `ValueError`.

    The message starts with the place of the problem. Each part of the place is also an attribute,
    which is `None` if it does not apply.

    Parameters
    ----------
    cause : str, default ""
        What was found and what was expected.
    *more : object
        Further items for the exception's `args`.
    path : str, optional
        The file, or "standard input".
    line : int, optional
        The line of that file, counted from 1.
    column : str, optional
        The name of the table's column.
    row : int, optional
        The row of the table, counted from 0.

    Attributes
    ----------
    cause : str
        The message without the place.
    path, column : str or None
        The file and the column in which the problem lies.
    line, row : int or None
        The line of the file, counted from 1, and the row of the table, counted from 0.

    Examples
    --------
    >>> import leveret as lv
    >>> try:
    ...     lv.Regressor().fit({"x": [1, 2], "y": [0.5, float("inf")]}, "y")
    ... except lv.DataError as error:
    ...     print(error.column, error.row)
    y 1
    """

    __module__ = "leveret"

    def __init__(
        self,
        cause: object = "",
        *more: object,
        path: str | None = None,
        line: int | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        parts = {"{}": path, "line {}": line, "column '{}'": column, "row {}": row}
        place = ", ".join(form.format(part) for form, part in parts.items() if part is not None)
        message = f"{place}: {cause}" if place else cause
        super().__init__(printable(message) if isinstance(message, str) else message, *more)
        self.cause, self.path, self.line, self.column, self.row = cause, path, line, column, row

    def replace(self, **place: str | int | None) -> Self:
        """Copy the error with some parts of its place changed.

        Parameters
        ----------
        **place : str, int or None
            New values for `path`, `line`, `column` or `row`.

        Returns
        -------
        DataError
            A new error. This one is unchanged.
        """
        own = {"path": self.path, "line": self.line, "column": self.column, "row": self.row}
        return type(self)(self.cause, **cast(dict[str, Any], own | place))


def shifted(error: DataError, first_row: int) -> DataError:
    """An error in a batch that starts at `first_row`, with its row counted in the whole input."""
    return error if error.row is None else error.replace(row=first_row + error.row)


class InputTypeError(DataError, TypeError):
    """`X` has a type that leveret cannot read."""


class ModelFileError(ValueError):
    """Error for a model file that cannot be read. It is a `ValueError`.

    The file is damaged, is not a model, or needs a later release of leveret.
    """

    __module__ = "leveret"

    def __str__(self) -> str:
        return printable(super().__str__())
