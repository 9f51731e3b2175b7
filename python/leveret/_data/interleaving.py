"""Reading a stream's files or row groups side by side, so that their rows come mixed."""

import heapq
import math
import random
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from leveret._data.conversion import arrow
from leveret._errors import DataError

if TYPE_CHECKING:
    import pyarrow as pa

# A lane is a run of parts, one of which is open at a time.
_FEWEST_LANES, _MOST_LANES = 32, 128
# All lanes together give about so many rows before any gives more. The core shuffles twice that.
ROUND_ROWS = 1 << 15


class Part(NamedTuple):
    rows: int
    read: Callable[[list[str], int], Iterable["pa.RecordBatch"]]  # columns, and the size of batches


Files: TypeAlias = list[list[Part]]


def files_of_dataset(dataset: Any, rows: object = None) -> Files:
    """`rows` is a filter. A dataset that is in memory or has a filter of its own gives none."""
    import pyarrow.dataset as ds

    def read(fragment: Any, columns: list[str], size: int) -> Iterable["pa.RecordBatch"]:
        # Otherwise each open part would be read ahead as a whole.
        sparing = {"batch_readahead": 0, "fragment_readahead": 0, "use_threads": False}
        return fragment.to_batches(dataset.schema, columns, rows, size, **sparing)  # type: ignore[no-any-return]

    def count(piece: Any) -> int:
        # `count_rows` of a row group would give those of its whole file.
        if rows is None and isinstance(piece, ds.ParquetFileFragment):
            return sum(group.num_rows for group in piece.row_groups)
        return sum(batch.num_rows for batch in read(piece, [], ROUND_ROWS))

    def parts(file: Any) -> list[Part]:
        is_parquet = isinstance(file, ds.ParquetFileFragment)
        pieces = file.split_by_row_group(rows, dataset.schema) if is_parquet else [file]
        return [Part(count(piece), partial(read, piece)) for piece in pieces]

    if not isinstance(dataset, ds.FileSystemDataset):
        return []
    try:
        files = list(dataset.get_fragments(rows))
    except ValueError:
        return []
    return [parts(file) for file in files]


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
    step = max(ROUND_ROWS // _FEWEST_LANES, math.ceil(len(whole) / _MOST_LANES))

    def read(piece: "pa.Table", _: list[str], size: int) -> Iterable["pa.RecordBatch"]:
        return chain.from_iterable(
            piece.slice(at, size).to_batches() for at in range(0, len(piece), size)
        )

    pieces = (whole.slice(start, step) for start in range(0, len(whole), step))
    return [[Part(len(piece), partial(read, piece))] for piece in pieces]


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
        self._given, self._origins = array("q"), array("q")

    def is_useful(self) -> bool:
        return len(self._lanes) > 1 and self.rows > ROUND_ROWS

    def batches(self, columns: list[str]) -> Iterator["pa.RecordBatch"]:
        self._given, self._origins, count = array("q"), array("q"), 0
        for origin, batch in self._mixed(self._random, columns, ROUND_ROWS):
            self._given.append(count)
            self._origins.append(origin)
            count += batch.num_rows
            yield batch

    def glimpse(self, count: int, columns: list[str]) -> Iterator["pa.RecordBatch"]:
        """A reading whose first `count` rows come from all lanes. It leaves no trace."""
        return (batch for _, batch in self._mixed(random.Random(0), columns, count))

    def _mixed(
        self, order: random.Random, columns: list[str], round_rows: int
    ) -> Iterator[tuple[int, "pa.RecordBatch"]]:
        lanes = [
            self._read(order.sample(lane, len(lane)), columns, round_rows) for lane in self._lanes
        ]
        return (item[1:] for item in heapq.merge(*lanes, key=lambda item: item[0]))

    def located(self, error: DataError) -> DataError:
        """The error with its row as the stream itself would number it."""
        if error.row is None or not self._given:
            return error
        at = bisect_right(self._given, error.row) - 1
        row = self._origins[at] + error.row - self._given[at]
        return DataError(error.cause, column=error.column, row=row)

    def _read(
        self, lane: list[int], columns: list[str], round_rows: int
    ) -> Iterator[tuple[float, int, "pa.RecordBatch"]]:
        """Batches, each with the share of the lane that was read before it and its first row."""
        rows, done = sum(self._parts[at].rows for at in lane), 0
        size = max(1, math.ceil(round_rows * rows / self.rows))
        for at in lane:
            origin = self._starts[at]
            for batch in self._parts[at].read(columns, size) if self._parts[at].rows else ():
                # In whole rounds, so that where a batch is cut in two has no say.
                yield done // size, origin, batch
                origin, done = origin + batch.num_rows, done + batch.num_rows
