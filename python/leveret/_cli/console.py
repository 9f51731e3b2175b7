"""Messages. They bypass Python's buffers, to stay in order with what the core prints."""

import os
import select
from contextlib import suppress

from leveret._errors import printable


class UsageError(Exception):
    """Flags that are unknown, out of range or at odds with each other or with the model."""


def _write_line(descriptor: int, text: str) -> None:
    # Names from the data or a model must not control the terminal.
    rest = "".join(f"{printable(line)}\n" for line in text.split("\n")).encode()
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def output(text: str) -> None:
    _write_line(1, text)


def say(text: str) -> None:
    # A log that nobody reads any more is no reason to lose a run.
    with suppress(OSError):
        _write_line(2, text)


def say_in_parting(text: str) -> None:
    """Gives up if nobody reads standard error, since signals are ignored by now."""
    with suppress(OSError):  # on Windows, only sockets can be asked
        if not select.select([], [2], [], 0.2)[1]:
            return
    say(text)


def warn(text: str) -> None:
    say(f"leveret: warning: {text}")


def error(cause: BaseException) -> None:
    text = str(cause)
    if isinstance(cause, OSError) and cause.strerror:
        text = f"{cause.filename}: {cause.strerror}" if cause.filename else cause.strerror
    elif isinstance(cause, MemoryError) and not text:
        text = "out of memory"
    say("leveret: error: " + printable(text))


def input_is_terminal() -> bool:
    return os.isatty(0)
