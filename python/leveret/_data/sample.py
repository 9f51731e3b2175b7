"""A look at some rows of the first data. Which rows does not depend on batch boundaries."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret._data.conversion import arrow, holds_text
from leveret._data.dataset import Dataset, Schema
from leveret._data.tables import Matrix, Stream
from leveret._data.zones import zone_of
from leveret._types import Layout

if TYPE_CHECKING:
    import pyarrow as pa

_STRINGS = 200
# Strings are running text if they are this long, or that long and mostly distinct.
_WORDS_OF_SENTENCES, _WORDS_OF_NAMES = 6, 1.5

Numbers: TypeAlias = NDArray[np.float64]
# "codes" come to a few features of value 1. "other" has values of any size, or many of them.
Content: TypeAlias = Literal[
    "nothing", "numbers", "dates", "clock", "codes", "strings", "prose", "other"
]


class Look(NamedTuple):
    """What a column holds."""

    content: Content
    numbers: Numbers = np.zeros(0)  # without the missing ones; times are seconds
    zone: str | None = None


class Sample:
    """Rows from all over a table in memory, or the first of a stream."""

    ROWS = 10_000

    def __init__(self, data: Dataset, layout: Layout) -> None:
        source, self._data = data.source, data
        self._matrix = source.original if isinstance(source, Matrix) else None
        schema = Schema.of(layout, pending=True)
        self._batches = [] if self._matrix is not None else data.leading(schema, self.ROWS)
        self._held = source.count or sum(batch.num_rows for batch in self._batches)
        # A stream that goes on is taken to be long.
        self.rows = None if isinstance(source, Stream) and self._held >= self.ROWS else self._held

    def column(self, name: str) -> Look:
        types = arrow().types
        chunks = [batch[name] for batch in self._batches]
        if not (filled := [each for each in chunks if each.null_count < len(each)]):
            return Look("nothing")
        kind = filled[0].type
        kind = kind.value_type if types.is_run_end_encoded(kind) else kind
        if types.is_dictionary(kind) or types.is_boolean(kind):
            return Look("codes")
        if holds_text(kind) and not types.is_nested(kind):
            cells = (
                chunk[at].as_py() for chunk, rows in self._picks(chunks, _STRINGS) for at in rows
            )
            return Look(_content_of([cell for cell in cells if isinstance(cell, str)]))
        if types.is_time(kind):
            return Look("clock")
        if not _holds_numbers(kind):
            return Look("other")
        parts = [_numbers(chunk, rows) for chunk, rows in self._picks(chunks, self.ROWS)]
        numbers = _usable(np.concatenate(parts))
        content: Content = "dates" if _holds_dates(kind) else "numbers"
        return Look(content if len(numbers) else "nothing", numbers, zone_of(kind))

    def matrix_columns(self) -> list[Numbers] | None:
        """The numbers in each column of a matrix, unless it is sparse."""
        if isinstance(self._matrix, np.ndarray):
            rows = self._matrix[_spread(self._held, self.ROWS)].astype(np.float64)
        elif self._batches and arrow().types.is_fixed_size_list(self._batches[0][""].type):
            lists = [batch[""] for batch in self._batches]
            flat = [_numbers(each.flatten(), slice(None)) for each in lists]
            rows = np.concatenate(flat).reshape(-1, lists[0].type.list_size)
        else:
            return None
        return [_usable(column) for column in rows.T]

    def mean_weight(self) -> float:
        given = self._data.labels.weights
        if given is None or (isinstance(given, str) and not self._batches):
            return 1.0
        if isinstance(given, str):
            weights = self.column(given).numbers
        elif isinstance(values := given.values, np.ndarray):
            weights = _usable(values[_spread(len(values), self.ROWS)].astype(np.float64))
        else:
            weights = _usable(_numbers(values, _spread(len(values), self.ROWS)))  # type: ignore[arg-type]
        weights = weights[weights > 0]
        return float(weights.mean()) if len(weights) else 1.0

    def _picks(
        self, chunks: Sequence["pa.Array"], count: int
    ) -> Iterator[tuple["pa.Array", NDArray[np.int64]]]:
        rows, first = _spread(self._held, count), 0
        for chunk in chunks:
            low, high = rows.searchsorted([first, first + len(chunk)])
            if high > low:
                yield chunk, rows[low:high] - first
            first += len(chunk)


def _spread(rows: int, count: int) -> NDArray[np.int64]:
    """One row from each of `count` equal stretches, at uneven places so that no period lines up."""
    if rows <= count:
        return np.arange(rows)
    nth = np.arange(count)
    starts, ends = nth * rows // count, (nth + 1) * rows // count
    return starts + (nth * 2654435761 >> 7) % (ends - starts)


def _holds_dates(kind: "pa.DataType") -> bool:
    return bool(arrow().types.is_timestamp(kind) or arrow().types.is_date(kind))


def _holds_numbers(kind: "pa.DataType") -> bool:
    types = arrow().types
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration, _holds_dates)
    return any(test(kind) for test in tests)


def _numbers(array: "pa.Array", rows: NDArray[np.int64] | slice) -> Numbers:
    """NaN where a cell is null or no number. Training refuses the latter in its place."""
    pa = arrow()
    if pa.types.is_run_end_encoded(array.type):
        import pyarrow.compute as pc

        array = pc.run_end_decode(array)
    if not _holds_numbers(array.type):
        return np.zeros(0)
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.float64(), safe=False)
    values = array.to_numpy(zero_copy_only=False)[rows]
    if values.dtype.kind in "mM":
        # Through one unit, so that the column's own has no say in the last digit.
        ticks = values.astype(f"{values.dtype.kind}8[us]")
        return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6)
    return np.asarray(values, np.float64)


def _usable(numbers: Numbers) -> Numbers:
    return numbers[np.abs(numbers) < np.finfo(np.float32).max]


def _content_of(strings: list[str]) -> Content:
    # Scripts without spaces take three bytes a character, and about two characters a word.
    words = sum(len(each.split()) + (len(each.encode()) - len(each)) // 4 for each in strings)
    mean, varied = words / max(len(strings), 1), 2 * len(set(strings)) > len(strings)
    return "prose" if mean >= (_WORDS_OF_NAMES if varied else _WORDS_OF_SENTENCES) else "strings"
