"""Cutting a dataset into shards. Only references pass through the driver, never rows."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import count as count_from
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from leveret._data.arrays import Integers, group_ends
from leveret._data.names import missing_column
from leveret._distributed.engine import Blocks, Engine, Reference
from leveret._distributed.tables import Numbered, as_table

_SKIPPED_AT_ONCE = 100_000


class Span(NamedTuple):
    """Adjacent rows of a pass, as one range of rows for each block that they lie in."""

    first_row: int
    ranges: list[range]

    def tables(self, blocks: Sequence[object]) -> list[pa.Table]:
        pairs = zip(blocks, self.ranges, strict=True)
        return [as_table(block).slice(rows.start, len(rows)) for block, rows in pairs]

    def numbers(self, blocks: Sequence[object]) -> Integers:
        """Each row's number in the dataset, which after shuffling is not its place in the pass."""
        if not any(isinstance(block, Numbered) for block in blocks):
            return self.first_row + np.arange(sum(map(len, self.ranges)))
        pairs = zip(cast(Sequence[Numbered], blocks), self.ranges, strict=True)
        return np.concatenate([block.numbers[rows.start : rows.stop] for block, rows in pairs])


class Shard(NamedTuple):
    span: Span
    blocks: list[Reference[object]]


class _Part(NamedTuple):
    block: Reference[object]
    rows: range
    cuts: Sequence[int]  # where a shard may end


class Reader:
    """One pass over a dataset. A shard is extended to the end of a ranker's group."""

    def __init__(self, engine: Engine, blocks: Blocks, group: str | None) -> None:
        self._engine, self._group, self._blocks = engine, group, blocks
        self._parts: list[_Part] = []
        self._last_key: object = ...  # which equals no key
        self._rows_read = self.position = 0

    def read_ahead(self, count: int) -> int:
        """Wait for the next `count` rows, and tell how many of them there are."""
        while self._rows_read < self.position + count and self._read():
            pass
        return min(count, self._rows_read - self.position)

    def peek(self, count: int) -> Shard:
        shard = Shard(Span(self.position, []), [])
        for at in count_from():
            if at == len(self._parts) and not self._read():
                break
            block, rows, cuts = self._parts[at]
            cut = bisect_left(cuts, rows.start + count)
            taken = range(rows.start, cuts[cut]) if cut < len(cuts) else rows
            if taken:
                shard.span.ranges.append(taken)
                shard.blocks.append(block)
            if cut < len(cuts):
                break
            count = max(0, count - len(rows))
        return shard

    def take(self, count: int) -> Shard:
        shard = self.peek(count)
        if ranges := shard.span.ranges:
            last = self._parts[len(ranges) - 1]
            rest = last._replace(rows=range(ranges[-1].stop, last.rows.stop))
            self._parts[: len(ranges)] = [rest] if rest.rows else []
        self.position += sum(map(len, ranges))
        return shard

    def skip_to(self, row: int) -> None:
        while self.position < row and self.take(min(row - self.position, _SKIPPED_AT_ONCE)).blocks:
            pass

    def close(self) -> None:
        self._blocks.close()

    def _read(self) -> bool:
        block, length, _ = next(self._blocks, (None, 0, 0))
        if block is None:
            return False
        cuts: Sequence[int] = range(length + 1)
        if self._group is not None:
            found = self._engine.ask(_group_starts, block, self._group, self._last_key)
            if isinstance(found, list):
                raise missing_column(self._group, found, self._rows_read)
            cuts, self._last_key = found[0].tolist(), found[1]
        self._parts.append(_Part(block, range(length), cuts))
        self._rows_read += length
        return True


def _group_starts(block: object, column: str, last_key: object) -> tuple[Any, object] | list[str]:
    """The rows at which groups start, and the last key. Without the column, the block's columns."""
    table = as_table(block)
    if column not in table.column_names:
        return list(table.column_names)
    keys = table[column].to_numpy()
    starts = np.append(0, group_ends(keys)[:-1])
    return starts if keys[0] != last_key else starts[1:], keys[-1]
