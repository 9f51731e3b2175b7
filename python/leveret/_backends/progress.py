"""Progress bars."""

import time
from collections.abc import Callable
from typing import Any, Self

from leveret._data.sources.small_inputs import FEW_ROWS

_SECONDS_BEFORE_BAR = 2.0


class Progress:
    """If `verbose` is `None`, only long work on a terminal gets a bar, or even imports tqdm."""

    def __init__(self, verbose: bool | None, total: int | None) -> None:
        self._verbose, self._total, self._done = verbose, total, 0
        self._due = time.monotonic() + _SECONDS_BEFORE_BAR
        self._bar: Any = None
        self._is_on = verbose or (verbose is None and (total is None or total >= FEW_ROWS))

    @property
    def callback(self) -> Callable[[int], None] | None:
        """For the core, which calls it with the number of rows done. `None` spares it the calls."""
        return (lambda done: self.add(done - self._done)) if self._is_on else None

    def add(self, rows: int) -> None:
        self._done += rows
        if self._bar is not None:
            self._bar.update(rows)
        elif self._verbose or (self._is_on and time.monotonic() > self._due):
            from tqdm.auto import tqdm

            off = False if self._verbose else None  # None: unless the output is a terminal
            self._bar = tqdm(
                total=self._total, initial=self._done, unit=" rows", unit_scale=True, disable=off
            )

    def __enter__(self) -> Self:
        self.add(0)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._bar is not None:
            if error is None and self._total:  # the core does not report its last rows
                self.add(self._total - self._done)
            self._bar.close()
