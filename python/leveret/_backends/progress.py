"""Progress bars."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    """Do `work` under `progress_bar`, unless it is too small to be worth setting one up."""
    if not verbose and total is not None and total < FEW_ROWS:
        return work(None)
    with progress_bar(verbose, total) as advance:
        return work(advance)


@contextmanager
def progress_bar(verbose: bool | None, total: int | None) -> Iterator[Advance]:
    """A callback for the rows done. Unless `verbose`, only long work on a terminal gets a bar."""
    started = time.monotonic()
    bars: list[tqdm[NoReturn]] = []

    def advance(done: int) -> None:
        if not bars and (verbose or time.monotonic() - started > _SECONDS_BEFORE_BAR):
            from tqdm.auto import tqdm

            hidden = False if verbose else None
            bars.append(
                tqdm(total=total, initial=done, unit=" rows", unit_scale=True, disable=hidden)
            )
        for bar in bars:
            bar.update(done - bar.n)

    if verbose:
        advance(0)
    try:
        yield advance if verbose or verbose is None else None
    finally:
        for bar in bars:
            bar.close()
