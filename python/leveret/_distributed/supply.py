"""The rows of a job: a sample of the whole dataset for the plan, and the blocks of each pass."""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import pyarrow as pa

from leveret._data.arrays import Integers
from leveret._distributed.engine import Block, Blocks, Engine, Reference
from leveret._distributed.shuffle import Shuffle, shuffled
from leveret._distributed.tables import Numbered, as_table, joined, taken
from leveret._estimators.fitting import rows_to_sample


class Picks(NamedTuple):
    """A sample of a dataset of `total` rows, in pieces."""

    pieces: list[Reference[Numbered]]
    total: int


class Supply:
    """A shuffled dataset is read once and kept in the cluster. Any other is read for each pass."""

    def __init__(self, engine: Engine, shuffle: Shuffle | None) -> None:
        self._engine, self._shuffle = engine, shuffle
        self._kept: list[Block] | None = None

    def start(self, *, with_sample: bool) -> Picks | None:
        """Prepares the passes. After a loss, a second call reads the dataset again."""
        engine, self._kept = self._engine, None
        if self._shuffle is None:
            if not with_sample:
                return None
            total = engine.count()
            with closing(engine.blocks()) as stream:
                return _sample(engine, stream, total)
        blocks = list(engine.blocks())
        total = sum(block.rows for block in blocks)
        picks = _sample(engine, blocks, total) if with_sample else None
        self._kept = shuffled(engine, blocks, self._shuffle)
        return picks

    def blocks(self) -> Blocks:
        """The blocks of one pass."""
        return self._engine.blocks() if self._kept is None else (block for block in self._kept)


def _sample(engine: Engine, blocks: Iterable[Block], total: int) -> Picks:
    wanted, pieces, first = rows_to_sample(total), [], 0
    for block in blocks:
        if len(own := _within(wanted, first, block.rows)):
            pieces.append(engine.submit(pick_rows, block.reference, first, own))
        first += block.rows
    return Picks(pieces, first)


def pick_rows(block: object, first_row: int, numbers: Integers) -> Numbered:
    """The task that takes the rows with these `numbers` from a block."""
    tables = []
    # Arrow would join all chunks to take from them, which fails beyond 2 GiB of strings.
    for batch in as_table(block).to_batches():
        tables.append(taken(pa.table(batch), _within(numbers, first_row, len(batch)) - first_row))
        first_row += len(batch)
    return Numbered(joined(tables), numbers)


def _within(numbers: Integers, first: int, count: int) -> Integers:
    return numbers[slice(*numbers.searchsorted([first, first + count]))]
