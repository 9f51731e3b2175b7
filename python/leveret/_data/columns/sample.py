"""Some rows of the first data with their labels, the same whatever the batch boundaries."""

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
from leveret._data.sources.spool import Spool, joined
from leveret._data.sources.stored import Window
from leveret._data.sources.tables import Matrix
from leveret._types import Column, Layout, Scalar, Values

SAMPLE_ROWS = 10_000
# Wide rows are sampled more sparingly.
_MOST_CELLS, _FEWEST_ROWS = 1 << 20, 256

Numbers: TypeAlias = NDArray[np.float64]


def sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // max(width, 1)))


def rows_wanted(layout: Layout) -> int:
    """A table's columns may be mostly empty, so it gets more rows than a matrix as wide."""
    return sample_size(layout.get("matrix") or len(layout.get("columns", ())) // 4)


def spread(rows: int, count: int) -> Integers:
    """One row from each of `count` equal stretches, at uneven places so that no period lines up."""
    if rows <= count:
        return np.arange(rows)
    nth = np.arange(count)
    starts, ends = nth * rows // count, (nth + 1) * rows // count
    return starts + (nth * 2654435761 >> 7) % (ends - starts)


class Sample:
    """These `rows` of the data, in ascending order; of a stream, as many of its first as it has."""

    def __init__(self, data: Dataset, layout: Layout, rows: Integers) -> None:
        source, schema = data.source, Schema.of(layout, pending=True)
        self._matrix, self.rows, self._batches = None, rows, list["pa.RecordBatch"]()
        if isinstance(source, Matrix):
            self._matrix = source.original
        elif isinstance(source, Window) and isinstance(source.store, Spool):
            firsts = np.unique(rows // BLOCK_ROWS) * BLOCK_ROWS
            as_read = firsts.searchsorted(rows - rows % BLOCK_ROWS) * BLOCK_ROWS + rows % BLOCK_ROWS
            self._batches = joined(_picked(source.store.blocks(firsts.tolist()), as_read, _taken))
        elif len(rows):
            self._batches = joined(_picked(data.leading(schema, int(rows[-1]) + 1), rows, _viewed))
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
        """As `beside`, with any strings read as numbers or booleans."""
        name = values if isinstance(values, str) else ""
        column: Column = {"name": name, "encoding": {"kind": "number"}}
        if scalar == "boolean":
            column["kind"] = {"one": scalar}

        def read(chunk: Any) -> Any:
            if not (hasattr(chunk, "type") and is_text(chunk.type)):
                return chunk
            return as_typed(pa.record_batch({name: chunk}), [column], self._hints)[name]

        return list(map(read, self.beside(values)))

    def beside(self, values: Values) -> list[Any]:
        """The chunks of a column of labels or weights, which may have been given as an array."""
        if isinstance(values, str):
            return self.column(values)
        given: Any = values.values
        if not len(self.rows) or len(given) <= self.rows[-1]:  # training refuses it
            return []
        if isinstance(given, np.ndarray):
            return [given[self.rows]]
        return [plain_array(_taken(given, self.rows))]


def _picked(
    batches: Iterable["pa.RecordBatch"], rows: Integers, pick: Callable[[Any, Integers], Any]
) -> Iterator["pa.RecordBatch"]:
    first = 0
    for batch in batches:
        own = rows[slice(*rows.searchsorted([first, first + len(batch)]))] - first
        first += len(batch)
        if len(own):
            yield plain_batch(pick(batch, own))


def _viewed(batch: "pa.RecordBatch", rows: Integers) -> "pa.RecordBatch":
    """Neighbouring rows need no copy, but then keep their whole batch in memory."""
    are_neighbours = rows[-1] - rows[0] < len(rows)
    return batch.slice(rows[0], len(rows)) if are_neighbours else _taken(batch, rows)


def _taken(whole: Any, rows: Integers) -> Any:
    """Some rows of an Arrow batch or array, which Arrow itself cannot pick for every type."""
    if isinstance(whole, pa.RunEndEncodedArray):
        runs = np.asarray(whole.run_ends).searchsorted(whole.offset + rows, "right")
        return _taken(whole.values, runs)
    with suppress(pa.ArrowNotImplementedError):
        return whole.take(rows)
    if isinstance(whole, pa.RecordBatch):
        return pa.record_batch([_taken(each, rows) for each in whole.columns], whole.schema.names)
    null = pa.nulls(1, whole.type)
    cells = [null if row is None else whole.slice(row, 1) for row in rows.tolist()]
    return pa.concat_arrays(cells or [null[:0]])


def holds_dates(kind: "pa.DataType") -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def holds_numbers(kind: "pa.DataType") -> bool:
    types = pa.types
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration, holds_dates)
    return any(test(kind) for test in tests)


def decoded(array: "pa.Array") -> "pa.Array":
    """Without run-end or dictionary encoding, or an extension type."""
    if hasattr(array, "storage"):
        return decoded(array.storage)
    if pa.types.is_run_end_encoded(array.type):
        return decoded(_taken(array, np.arange(len(array))))
    if hasattr(array, "dictionary"):
        values = decoded(array.dictionary)
        return _taken(values, array.indices) if len(values) else pa.nulls(len(array))
    return array


def numbers_in(chunks: list[Any]) -> Numbers:
    """NaN where a cell is null or no number. Training refuses the latter in its place."""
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
        # Through one unit, so that the column's own has no say in the last digit.
        ticks = values.astype(f"{values.dtype.kind}8[us]")
        return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6)
    return np.asarray(values, np.float64)


def vectors_in(chunks: list["pa.Array"]) -> Numbers | None:
    """Lists of numbers, position by position, if they are all of one length."""
    types, lists = pa.types, [each for each in chunks if each.null_count < len(each)]
    if any(types.is_map(each.type) or not hasattr(each.type, "value_field") for each in lists):
        return None
    items = [decoded(_flattened(each)) for each in lists]
    if any(holds_dates(each.type) or not holds_numbers(each.type) for each in items):
        return None
    lengths = {
        size for own in lists for size in np.unique(_lengths(own)[np.asarray(own.is_valid())])
    }
    if len(lengths) != 1 or not (width := lengths.pop()):
        return None
    filled = np.concatenate([np.asarray(each.is_valid()) for each in chunks])
    vectors = np.full((width, len(filled)), np.nan)
    vectors[:, filled] = numbers_in(items).reshape(-1, width).T
    return vectors


def _flattened(lists: "pa.Array") -> "pa.Array":
    """Arrow's own way joins the pieces between nulls and views, which it cannot for every type."""
    if not (lists.null_count or hasattr(lists, "sizes")):
        return lists.flatten()
    if hasattr(lists, "offsets"):
        starts = np.asarray(lists.offsets)[: len(lists)]
    else:
        starts = (lists.offset + np.arange(len(lists))) * lists.type.list_size
    sizes = _lengths(lists)
    firsts = starts - (sizes.cumsum() - sizes)
    return _taken(lists.values, firsts.repeat(sizes) + np.arange(sizes.sum()))


def _lengths(lists: "pa.Array") -> Integers:
    """0 for a null."""
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)
