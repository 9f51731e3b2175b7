"""A sample of the training rows, which does not depend on how they are cut into batches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret._core import BLOCK_ROWS
from leveret._data.arrays import Integers
from leveret._data.dataset import Dataset
from leveret._data.extensions import plain_array, plain_batch
from leveret._data.lazy_arrow import pa, pc
from leveret._data.schema import Schema, as_typed, is_text
from leveret._data.sources.spool import joined
from leveret._data.sources.stored import spool_of
from leveret._data.sources.tables import Matrix
from leveret._types import Column, Layout, Scalar, Values

SAMPLE_ROWS = 10_000
# Wide data gets fewer rows, to bound the sample's memory.
_MOST_CELLS, _FEWEST_ROWS = 1 << 20, 256
_KNUTH_MULTIPLIER = 2654435761  # of a multiplicative hash

Numbers: TypeAlias = NDArray[np.float64]


def sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // max(width, 1)))


def rows_wanted(layout: Layout) -> int:
    """A table's columns may be mostly null, so each counts as a quarter of a matrix's."""
    return sample_size(layout.get("matrix") or len(layout.get("columns", ())) // 4)


def spread(rows: int, count: int) -> Integers:
    """A systematic sample: a row from each of `count` stretches, jittered against periods."""
    if rows <= count:
        return np.arange(rows)
    nth = np.arange(count)
    starts, ends = nth * rows // count, (nth + 1) * rows // count
    return starts + (nth * _KNUTH_MULTIPLIER >> 7) % (ends - starts)


class Sample:
    """The given `rows`, which ascend. Those past the end of a stream are dropped."""

    def __init__(self, data: Dataset, layout: Layout, rows: Integers) -> None:
        source, schema = data.source, Schema.of(layout, pending=True)
        self._matrix, self.rows, self._batches = None, rows, list["pa.RecordBatch"]()
        if isinstance(source, Matrix):
            self._matrix = source.original
        elif spool := spool_of(source):
            firsts = np.unique(rows // BLOCK_ROWS) * BLOCK_ROWS
            as_read = firsts.searchsorted(rows - rows % BLOCK_ROWS) * BLOCK_ROWS + rows % BLOCK_ROWS
            self._batches = joined(_picked(spool.blocks(firsts.tolist()), as_read, take_rows))
        elif len(rows):
            self._batches = joined(
                _picked(data.leading(schema, int(rows[-1]) + 1), rows, _sliced_or_taken)
            )
            self.rows = rows[: sum(map(len, self._batches))]
        self._hints = data.hints()
        columns = layout.get("columns", ())
        self._batches = [as_typed(batch, columns, self._hints) for batch in self._batches]

    def column(self, name: str) -> list["pa.Array"]:
        return [batch[name] for batch in self._batches]

    def matrix(self) -> Numbers | None:
        """The numbers of a matrix, column by column, unless it is sparse."""
        if isinstance(self._matrix, np.ndarray):
            return np.array(self._matrix[self.rows].T, np.float64, order="C")
        return vectors_in(self.column(""))

    def read_as(self, values: Values, scalar: Scalar) -> list[Any]:
        """Like `per_row`, with any strings parsed as numbers or booleans."""
        name = values if isinstance(values, str) else ""
        column: Column = {"name": name, "encoding": {"kind": "number"}}
        if scalar == "boolean":
            column["kind"] = {"one": scalar}

        def read(chunk: Any) -> Any:
            if not (hasattr(chunk, "type") and is_text(chunk.type)):
                return chunk
            return as_typed(pa.record_batch({name: chunk}), [column], self._hints)[name]

        return list(map(read, self.per_row(values)))

    def per_row(self, values: Values) -> list[Any]:
        """The sampled labels or weights in chunks, given a column's name or an array."""
        if isinstance(values, str):
            return self.column(values)
        given: Any = values.values
        if not len(self.rows) or len(given) <= self.rows[-1]:  # training refuses it
            return []
        if isinstance(given, np.ndarray):
            return [given[self.rows]]
        return [plain_array(take_rows(given, self.rows))]


def _picked(
    batches: Iterable["pa.RecordBatch"], rows: Integers, pick: Callable[[Any, Integers], Any]
) -> Iterator["pa.RecordBatch"]:
    first = 0
    for batch in batches:
        own = rows[slice(*rows.searchsorted([first, first + len(batch)]))] - first
        first += len(batch)
        if len(own):
            yield plain_batch(pick(batch, own))


def _sliced_or_taken(batch: "pa.RecordBatch", rows: Integers) -> "pa.RecordBatch":
    """Adjacent rows are sliced, which copies nothing but keeps the batch in memory."""
    are_neighbours = rows[-1] - rows[0] < len(rows)
    return batch.slice(rows[0], len(rows)) if are_neighbours else take_rows(batch, rows)


def take_rows(whole: Any, rows: Integers) -> Any:
    """`take` for an Arrow batch or array, also of the types for which Arrow lacks it."""
    if isinstance(whole, pa.RunEndEncodedArray):
        runs = np.asarray(whole.run_ends).searchsorted(whole.offset + rows, "right")
        return take_rows(whole.values, runs)
    with suppress(pa.ArrowNotImplementedError):
        return whole.take(rows)
    if isinstance(whole, pa.RecordBatch):
        return pa.record_batch(
            [take_rows(each, rows) for each in whole.columns], whole.schema.names
        )
    null = pa.nulls(1, whole.type)
    cells = [null if row is None else whole.slice(row, 1) for row in rows.tolist()]
    return pa.concat_arrays(cells or [null[:0]])


def holds_dates(kind: "pa.DataType") -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def holds_numbers(kind: "pa.DataType") -> bool:
    tests = (
        pa.types.is_integer,
        pa.types.is_floating,
        pa.types.is_decimal,
        pa.types.is_duration,
        holds_dates,
    )
    return any(test(kind) for test in tests)


def decoded(array: "pa.Array") -> "pa.Array":
    """Without run-end or dictionary encoding, or an extension type."""
    if hasattr(array, "storage"):
        return decoded(array.storage)
    if pa.types.is_run_end_encoded(array.type):
        return decoded(take_rows(array, np.arange(len(array))))
    if hasattr(array, "dictionary"):
        values = decoded(array.dictionary)
        return take_rows(values, array.indices) if len(values) else pa.nulls(len(array))
    return array


def numbers_in(chunks: list[Any]) -> Numbers:
    """The cells as floats, with NaN for nulls and non-numbers. Times become seconds."""
    parts = [_numbers(each) for each in chunks]
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0), *parts])


def _numbers(array: Any) -> Numbers:
    if isinstance(array, np.ndarray):
        return array.astype(np.float64)
    array = decoded(array)
    if pa.types.is_decimal(array.type) or pa.types.is_boolean(array.type):
        array = array.cast(pa.float64(), safe=False)
    if not holds_numbers(array.type):
        return np.full(len(array), np.nan)
    values = array.to_numpy(zero_copy_only=False)
    if values.dtype.kind in "mM":
        # Via microseconds, so that rounding does not depend on the column's unit.
        ticks = values.astype(f"{values.dtype.kind}8[us]")
        return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6)
    return np.asarray(values, np.float64)


def vectors_in(chunks: list["pa.Array"]) -> Numbers | None:
    """Lists of numbers as a matrix of positions by rows. `None` if their lengths differ."""
    lists = [each for each in chunks if each.null_count < len(each)]
    if any(pa.types.is_map(each.type) or not hasattr(each.type, "value_field") for each in lists):
        return None
    items = [decoded(_flattened(each)) for each in lists]
    if any(holds_dates(each.type) or not holds_numbers(each.type) for each in items):
        return None
    lengths = {n for own in lists for n in np.unique(_lengths(own)[np.asarray(own.is_valid())])}
    if len(lengths) != 1 or not (width := lengths.pop()):
        return None
    filled = np.concatenate([np.asarray(each.is_valid()) for each in chunks])
    vectors = np.full((width, len(filled)), np.nan)
    vectors[:, filled] = numbers_in(items).reshape(-1, width).T
    return vectors


def _lengths(lists: "pa.Array") -> Integers:
    """0 for a null. pyarrow 16 cannot compute them for list views, which store them."""
    sizes = lists.sizes if hasattr(lists, "sizes") else pc.list_value_length(lists).fill_null(0)
    return np.where(lists.is_valid(), np.asarray(sizes, np.int64), 0)


def _flattened(lists: "pa.Array") -> "pa.Array":
    """The items of all lists. With nulls or views, Arrow's `flatten` fails on some types."""
    if not (lists.null_count or hasattr(lists, "sizes")):
        return lists.flatten()
    if hasattr(lists, "offsets"):
        starts = np.asarray(lists.offsets)[: len(lists)]
    else:
        starts = (lists.offset + np.arange(len(lists))) * lists.type.list_size
    sizes = _lengths(lists)
    firsts = starts - (sizes.cumsum() - sizes)
    return take_rows(lists.values, firsts.repeat(sizes) + np.arange(sizes.sum()))
