"""The errors that the core and the Python layers share, and the escaping of names in messages."""

import re
from typing import Any, Self, cast

# Control characters, line separators, bidirectional overrides, and what XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Escapes the characters that could control a terminal or break an SVG."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class DataError(ValueError):
    """Bad input. The message starts with its place, and the parts that apply are attributes.

    Attributes:
        cause: What was found and what was expected.
        path: The file, or "standard input".
        line: The line of that file, from 1.
        column: The name of a table's column.
        row: The row of a table, from 0.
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
        """The same error with some parts of its place changed.

        Parameters
        ----------
        **place
            New values for `path`, `line`, `column` or `row`.

        Returns
        -------
        DataError
            A new error. This one stays as it is.
        """
        own = {"path": self.path, "line": self.line, "column": self.column, "row": self.row}
        return type(self)(self.cause, **cast(dict[str, Any], own | place))


def shifted(error: DataError, first_row: int) -> DataError:
    """An error in a batch that starts at `first_row`, with its row counted in the whole input."""
    return error if error.row is None else error.replace(row=first_row + error.row)


class InputTypeError(DataError, TypeError):
    """`X` has a type that leveret cannot read."""


class ModelFileError(ValueError):
    """A model file that is damaged, foreign or too new."""

    __module__ = "leveret"

    def __str__(self) -> str:
        return printable(super().__str__())
