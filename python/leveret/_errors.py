"""The errors that the core and the Python layers share."""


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
        super().__init__(f"{place}: {cause}" if place else cause, *more)
        self.cause, self.path, self.line, self.column, self.row = cause, path, line, column, row


class InputTypeError(DataError, TypeError):
    """An object that is no kind of input."""


class ModelFileError(ValueError):
    """A model file that is damaged, foreign or too new."""

    __module__ = "leveret"
