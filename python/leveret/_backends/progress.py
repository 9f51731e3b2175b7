"""Progress bars."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, TypeAlias, TypeVar

from leveret._data.sources.small_inputs import FEW_ROWS

if TYPE_CHECKING:
    from tqdm import tqdm

_SECONDS_BEFORE_BAR = 2.0

Advance: TypeAlias = Callable[[int], None] | None
Result = TypeVar("Result")


def with_progress(
    work: Callable[[Advance], Result], verbose: bool | None, total: int | None
) -> Result:
    """Calls `work` with a callback for the number of rows done.

    If `verbose` is `None`, only long work on a terminal gets a bar, and only that imports tqdm.
    """
    if not verbose and (verbose is not None or (total is not None and total < FEW_ROWS)):
        return work(None)
    started, off = time.monotonic(), False if verbose else None
    bars: list[tqdm[NoReturn]] = []

    def advance(done: int) -> None:
        if not bars and (verbose or time.monotonic() - started > _SECONDS_BEFORE_BAR):
            from tqdm.auto import tqdm

            bars.append(tqdm(total=total, initial=done, unit=" rows", unit_scale=True, disable=off))
        for bar in bars:
            bar.update(done - bar.n)

    advance(0)
    try:
        return work(advance)
    finally:
        for bar in bars:
            bar.close()
