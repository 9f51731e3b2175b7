"""Shuffling a dataset in the cluster.

Each row gets a random 64-bit key: a hash of the seed and of the row's number, or for a ranker of
the number of its group's first row. The rows are then sorted by key, with a radix sort. So the
order depends only on the seed, and not on the blocks or the cluster.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leveret._data.arrays import Integers, group_ends
from leveret._distributed.engine import Block, Engine, Reference
from leveret._distributed.shards import Reader, Span
from leveret._distributed.tables import Numbered, joined, taken

_BYTES_PER_TASK, _BYTES_OF_KEY_AND_NUMBER = 2**26, 16
# A task cuts its rows into at most this many pieces. With more, a large dataset would make
# millions of tiny objects, and Ray keeps tiny objects in the driver.
_MOST_PIECES = 64

Keys: TypeAlias = NDArray[np.uint64]


class Shuffle(NamedTuple):
    seed: int
    group: str | None


class _Piece(NamedTuple):
    table: pa.Table
    numbers: Integers
    keys: Keys

    def take(self, rows: Integers) -> "_Piece":
        return _Piece(taken(self.table, rows), self.numbers[rows], self.keys[rows])


class _Load(NamedTuple):
    """The rows for one task: a span of the dataset's own blocks or, without a span, pieces."""

    span: Span | None
    inputs: list[Reference[Any]]


def shuffled(engine: Engine, blocks: list[Block], shuffle: Shuffle) -> list[Block]:
    """The same rows in random order, as `Numbered` blocks."""
    if not (total := sum(block.rows for block in blocks)):
        return []
    size = sum(block.nbytes for block in blocks) + total * _BYTES_OF_KEY_AND_NUMBER
    each = max(1, total * _BYTES_PER_TASK // size)
    reader, loads = Reader(engine, (block for block in blocks), shuffle.group), []
    while (shard := reader.take(each)).blocks:
        loads.append(_Load(*shard))
    started = list(_sorted(engine, shuffle, loads, range(2**64)))
    found = (Block(block, *engine.get(measures)) for block, measures in started)
    return [block for block in found if block.rows]


def _sorted(
    engine: Engine, shuffle: Shuffle, loads: list[_Load], keys: range
) -> Iterator[list[Reference[Any]]]:
    """Starts to sort rows whose keys lie in `keys`. Yields the results of `sort_rows`, in order."""
    if len(loads) == 1:
        yield engine.split(sort_rows, 2, shuffle, loads[0].span, *loads[0].inputs)
        return
    ways = min(len(loads), _MOST_PIECES)
    edges = [keys.start + (keys.stop - keys.start) * way // ways for way in range(ways + 1)]
    dealt = [
        engine.split(deal_rows, ways, edges[1:-1], shuffle, load.span, *load.inputs)
        for load in loads
    ]
    for pieces, (low, high) in zip(zip(*dealt, strict=True), pairwise(edges), strict=True):
        # A piece has 1 / ways of a load's rows, so `ways` pieces make a load again.
        own = [_Load(None, list(pieces[at : at + ways])) for at in range(0, len(pieces), ways)]
        yield from _sorted(engine, shuffle, own, range(low, high))


def deal_rows(edges: list[int], shuffle: Shuffle, span: Span | None, *inputs: Any) -> list[_Piece]:
    """The task that cuts a load into a piece for each range of keys."""
    whole = _whole(shuffle, span, inputs)
    ways = np.array(edges, np.uint64).searchsorted(whole.keys, "right")
    return [whole.take(np.flatnonzero(ways == way)) for way in range(len(edges) + 1)]


def sort_rows(
    shuffle: Shuffle, span: Span | None, *inputs: Any
) -> tuple[Numbered, tuple[int, int]]:
    """The task that sorts a load by key. It also gives the number of rows and of bytes."""
    whole = _whole(shuffle, span, inputs)
    # The sort is stable, so the rows of a group keep their order.
    table, numbers, _ = whole.take(np.argsort(whole.keys, kind="stable"))
    return Numbered(table, numbers), (len(table), table.nbytes)


def _whole(shuffle: Shuffle, span: Span | None, inputs: Sequence[Any]) -> _Piece:
    if span is None:
        tables, all_numbers, all_keys = zip(*inputs, strict=True)
        return _Piece(_chunk(tables), np.concatenate(all_numbers), np.concatenate(all_keys))
    table, numbers = _chunk(span.tables(inputs)), span.numbers(inputs)
    if (group := shuffle.group) is None:
        return _Piece(table, numbers, _hashed(numbers, shuffle.seed))
    lengths = np.diff(group_ends(table[group].to_numpy()), prepend=0)
    firsts = np.repeat(numbers[lengths.cumsum() - lengths], lengths)
    return _Piece(table, numbers, _hashed(firsts, shuffle.seed))


def _chunk(tables: Sequence[pa.Table]) -> pa.Table:
    """Arrow would otherwise join the chunks again for each piece that is taken."""
    return joined(tables).combine_chunks()


def _hashed(numbers: Integers, seed: int) -> Keys:
    """SplitMix64's output function. It is a bijection, so no two numbers share a key."""
    keys: Keys = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    keys += np.uint64(seed)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
