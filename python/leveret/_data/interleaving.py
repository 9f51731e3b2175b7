"""Reading a stream's files or row groups side by side, so that their rows come mixed."""

import math
import random
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from leveret._data.arrays import Integers
from leveret._data.conversion import arrow
from leveret._errors import DataError

if TYPE_CHECKING:
    import pyarrow as pa

# A lane is a run of parts, one of which is open at a time.
_FEWEST_LANES, _MOST_LANES = 32, 128
# In a round each lane gives its share of about so many rows, which are shuffled together.
_ROUND_ROWS = 1 << 15
# The core shuffles so many rows as a whole, however wide they are.
_SMALLEST_WINDOW = 1 << 12
_SMALLEST_READ = 64


class Part(NamedTuple):
    rows: int
    read: Callable[[list[str], int], Iterable["pa.RecordBatch"]]  # columns, and the size of batches


Files: TypeAlias = list[list[Part]]


def files_of_dataset(dataset: Any, rows: object = None) -> Files:
    """`rows` is a filter. A dataset that is not made of files gives none."""
    import pyarrow.dataset as ds

    def read(fragment: Any, columns: list[str], size: int) -> Iterable["pa.RecordBatch"]:
        # Otherwise each open part would be read ahead as a whole.
        sparing = {"batch_readahead": 0, "fragment_readahead": 0, "use_threads": False}
        return fragment.to_batches(dataset.schema, columns, rows, size, **sparing)  # type: ignore[no-any-return]

    def count(piece: Any) -> int:
        # `count_rows` of a row group would give those of its whole file.
        if rows is None and isinstance(piece, ds.ParquetFileFragment):
            return sum(group.num_rows for group in piece.row_groups)
        return sum(batch.num_rows for batch in read(piece, [], _ROUND_ROWS))

    def parts(file: Any) -> list[Part]:
        is_parquet = isinstance(file, ds.ParquetFileFragment)
        pieces = file.split_by_row_group(rows, dataset.schema) if is_parquet else [file]
        return [Part(count(piece), partial(read, piece)) for piece in pieces]

    if not isinstance(dataset, ds.FileSystemDataset):
        return []
    # A filtered dataset hides its fragments, so the filter is taken off a copy.
    dataset = dataset.filter(ds.scalar(True) if rows is None else rows)
    own = dataset._scan_options.pop("filter")  # noqa: SLF001
    rows = None if own.equals(ds.scalar(True)) else own
    return [parts(file) for file in dataset.get_fragments(rows)]


def files_of_parquet(file: Any) -> Files:
    def read(group: int, columns: list[str], size: int) -> Iterable["pa.RecordBatch"]:
        return file.iter_batches(size, [group], columns)  # type: ignore[no-any-return]

    groups = range(file.num_row_groups)
    return [[Part(file.metadata.row_group(at).num_rows, partial(read, at)) for at in groups]]


def files_of_list(items: Any) -> Files:
    """Arrow batches in memory are cut evenly, so that their own boundaries have no say."""
    kinds = (arrow().RecordBatch, arrow().Table)
    if not all(isinstance(item, kinds) and item.schema == items[0].schema for item in items):
        return []
    whole = arrow().concat_tables(map(arrow().table, items))
    step = max(_ROUND_ROWS // _FEWEST_LANES, math.ceil(len(whole) / _MOST_LANES))

    def read(piece: "pa.Table", _: list[str], size: int) -> Iterable["pa.RecordBatch"]:
        return chain.from_iterable(
            piece.slice(at, size).to_batches() for at in range(0, len(piece), size)
        )

    pieces = (whole.slice(start, step) for start in range(0, len(whole), step))
    return [[Part(len(piece), partial(read, piece))] for piece in pieces]


class _Round(NamedTuple):
    """Enough to tell where each of a round's rows came from."""

    first: int  # in the order read
    runs: Integers  # the first row and the length of each
    seed: int | None  # if it was shuffled

    def origins(self) -> Integers:
        starts, lengths = self.runs.T
        rows: Integers = np.repeat(starts - lengths.cumsum() + lengths, lengths)
        rows += np.arange(len(rows))
        return rows if self.seed is None else rows[_permutation(self.seed, len(rows))]


def _permutation(seed: int, count: int) -> Integers:
    # Unlike a Generator's methods, the raw bits are the same in every version of numpy.
    return np.random.PCG64(seed).random_raw(count).argsort(kind="stable")


class Interleaving:
    """Each reading has another order, and all lanes end together."""

    def __init__(self, files: Files, seed: int) -> None:
        self._random, self._parts = random.Random(seed), list(chain.from_iterable(files))
        self._starts = [0, *accumulate(part.rows for part in self._parts)]
        self.rows, self._lanes = self._starts[-1], list[range]()
        ends = list(accumulate(map(len, files)))
        step = math.ceil(len(files) / _MOST_LANES) or 1
        for at in range(0, len(files), step):
            first, end = ends[at - 1] if at else 0, ends[min(at + step, len(files)) - 1]
            share = (self._starts[end] - self._starts[first]) / max(self.rows, 1)
            size = math.ceil((end - first) / max(1, round(share * _FEWEST_LANES))) or 1
            self._lanes += [range(low, min(low + size, end)) for low in range(first, end, size)]
        self._rounds: list[_Round] = []

    def is_useful(self) -> bool:
        return len(self._lanes) > 1 and self.rows > _SMALLEST_WINDOW

    def batches(self, columns: list[str]) -> Iterator["pa.Table"]:
        rounds = self._rounds = []
        for record, table in self._mixed(self._random, columns):
            rounds.append(record)
            yield table

    def glimpse(self, columns: list[str]) -> Iterator["pa.Table"]:
        """A reading that has no effect on the others."""
        return (table for _, table in self._mixed(random.Random(0), columns))

    def origins(self, first: int, count: int) -> Integers:
        """The stream's own numbers for these rows of one batch of the latest reading."""
        record = self._rounds[bisect_right(self._rounds, first, key=lambda each: each.first) - 1]
        return record.origins()[first - record.first :][:count]

    def located(self, error: DataError) -> DataError:
        """The error with its row as the stream itself would number it."""
        if error.row is None or not self._rounds or not len(rows := self.origins(error.row, 1)):
            return error
        return DataError(error.cause, column=error.column, row=int(rows[0]))

    def _mixed(
        self, order: random.Random, columns: list[str]
    ) -> Iterator[tuple[_Round, "pa.Table"]]:
        pa, rounds, first = arrow(), math.ceil(self.rows / _ROUND_ROWS), 0
        lanes = [
            self._shares(order.sample(lane, len(lane)), columns, rounds, order.randrange(rounds))
            for lane in self._lanes
        ]
        seeds = random.Random(order.getrandbits(64))
        for shares in zip_longest(*lanes, fillvalue=()):
            if not (pieces := list(chain.from_iterable(shares))):
                continue
            runs = np.array([(origin, len(batch)) for origin, batch in pieces], np.int64)
            table = pa.Table.from_batches([batch for _, batch in pieces])
            record, seed = _Round(first, runs, None), seeds.getrandbits(64)
            # Arrow cannot reorder every type. The core's window then does it alone.
            with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
                if table.num_columns:
                    table = table.take(_permutation(seed, len(table)))
                    record = record._replace(seed=seed)
            first += len(table)
            yield record, table

    def _shares(
        self, lane: list[int], columns: list[str], rounds: int, phase: int
    ) -> Iterator[list[tuple[int, "pa.RecordBatch"]]]:
        """For each round, batches with their first rows. `phase` spreads a short lane's rows."""
        rows, done, number, share = sum(self._parts[at].rows for at in lane), 0, 1, []
        size = max(_SMALLEST_READ, math.ceil(rows / rounds))
        for at in lane:
            origin = self._starts[at]
            for batch in self._parts[at].read(columns, size) if self._parts[at].rows else ():
                used = 0
                while used < len(batch):
                    if room := (number * rows + phase) // rounds - done:
                        piece = batch.slice(used, room)
                        share.append((origin + used, piece))
                        used, done = used + len(piece), done + len(piece)
                    else:
                        yield share
                        number, share = number + 1, []
                origin += used
        yield share
