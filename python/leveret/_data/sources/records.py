"""Rows given as dicts, turned into columns in time that follows the cells given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from leveret._data.arrays import Flags, Integers
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError

# With this many keys or rows, or with a key in one of so many rows, a full column costs little.
_FEW = 32


class Records:
    def __init__(self, rows: Sequence[Any]) -> None:
        if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            row, found = next(pair for pair in enumerate(rows) if not isinstance(pair[1], Mapping))
            raise DataError(f"found {found!r}; expected a dict, as in other rows", row=row)
        self._rows = rows
        self.keys = list(dict.fromkeys(chain.from_iterable(rows)))

    def copies(self) -> list[dict[object, object]]:
        return list(map(dict, self._rows))

    def keys_of_first_row(self) -> int:
        return len(self._rows[0]) if self._rows else 0

    def holders_of(self, at: int) -> Flags:
        """Whether each row has a key."""
        return np.fromiter(map(methodcaller("__contains__", self.keys[at]), self._rows), bool)

    def with_one_key(self, name: str, keys: list[str]) -> "Records":
        """The same rows, with `name` in place of each of those keys."""
        return Records(
            [
                {name if key in keys else key: cell for key, cell in row.items()}
                for row in self._rows
            ]
        )

    def cells(self, at: int) -> Iterator[object]:
        return map(methodcaller("get", self.keys[at]), self._rows)

    def column(self, at: int, convert: Callable[[list[object]], "pa.Array"]) -> "pa.Array":
        """A rare key's column is run-end encoded, so that the rows without it take no room."""
        count = len(self._rows)
        if min(count, len(self.keys)) > _FEW:
            starts, holders = self._holders
            rows = holders[starts[at] : starts[at + 1]].tolist()
            if _FEW * len(rows) < count:
                try:
                    return self._runs(self.keys[at], rows, convert)
                except DataError:
                    pass  # raised again below, with the right row
        return convert(list(self.cells(at)))

    def _runs(
        self, key: object, rows: list[int], convert: Callable[[list[object]], "pa.Array"]
    ) -> "pa.Array":
        cells: dict[int, object] = {}  # by the end of their run
        for row in rows:
            cells.setdefault(row, None)
            cells[row + 1] = self._rows[row][key]
        cells.setdefault(len(self._rows), None)
        cells.pop(0, None)
        values = convert(list(cells.values()))
        kind = pa.run_end_encoded(pa.int64(), values.type)
        children = [pa.array(list(cells), pa.int64()), values]
        return pa.RunEndEncodedArray.from_buffers(kind, len(self._rows), [None], 0, 0, children)

    @cached_property
    def _holders(self) -> tuple[Integers, Integers]:
        """The rows that have each key, and where each key's part of them starts."""
        places = {key: at for at, key in enumerate(self.keys)}
        keys = np.fromiter(map(places.__getitem__, chain.from_iterable(self._rows)), np.int64)
        rows = np.repeat(np.arange(len(self._rows)), np.fromiter(map(len, self._rows), np.int64))
        return np.append(0, np.bincount(keys).cumsum()), rows[np.argsort(keys, kind="stable")]
