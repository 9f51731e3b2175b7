"""Warnings that point at the user's line, however deep in the package they arise."""

import inspect
import warnings

from leveret._errors import DataError, counted, printable


def warn(warning: str | Warning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("leveret."):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(warning) if isinstance(warning, str) else warning, stacklevel=level)


def warn_of_skipped(count: int, first: DataError) -> None:
    warning = UserWarning(f"skipped {counted(count, 'bad row')}; the first: {first}")
    warning.__cause__ = first  # so that distributed training can renumber its row
    warn(warning)
