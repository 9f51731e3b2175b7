"""Ctrl-C and SIGTERM as exceptions, which the core passes on between examples."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from leveret._core import watch_signals


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_code = 128 + number


@contextmanager
def as_exceptions() -> Iterator[None]:
    """Only the first signal raises, so that a second cannot interrupt saving the model."""
    raised = False

    def interrupt(number: int, _frame: object) -> None:
        nonlocal raised
        if not raised:
            raised = True
            raise Interrupted(number)

    with _handled(interrupt) as numbers, ExitStack() as undo:
        if numbers and (descriptor := watch_signals(numbers)) is not None:
            undo.callback(watch_signals, [])
            earlier = signal.set_wakeup_fd(descriptor, warn_on_full_buffer=False)
            undo.callback(signal.set_wakeup_fd, earlier)
        yield


def fatal() -> AbstractContextManager[object]:
    """Lets the signals end the process at once."""
    return _handled(signal.SIG_DFL)


@contextmanager
def _handled(handler: Callable[[int, object], None] | signal.Handlers) -> Iterator[list[int]]:
    previous = {}
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            # Shells start background jobs with Ctrl-C ignored, and it should stay so.
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                with suppress(ValueError):  # only the main thread may set handlers
                    previous[number] = signal.signal(number, handler)
        yield list(previous)
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
