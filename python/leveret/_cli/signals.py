"""Ctrl-C and SIGTERM as exceptions, which the core passes on between examples."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_code = 128 + number


@contextmanager
def as_exceptions() -> Iterator[None]:
    """Only the first signal raises, so that a second one cannot cut the rescue short."""
    raised = False

    def interrupt(number: int, _frame: object) -> None:
        nonlocal raised
        if not raised:
            raised = True
            raise Interrupted(number)

    previous = {}
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            # Shells start background jobs with Ctrl-C ignored, and it should stay so.
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                with suppress(ValueError):  # only the main thread may set handlers
                    previous[number] = signal.signal(number, interrupt)
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
