"""Rows that are dicts or JSON objects, which need not have every key."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np

from leveret._data import names
from leveret._data.arrays import Flags, Integers
from leveret._data.conversion import to_arrow
from leveret._data.lazy_arrow import pa, pc
from leveret._data.sources.tables import Data, Roles, Table
from leveret._errors import DataError

# A key is stored sparsely if under 1 in 32 rows have it, and there are over 32 rows and keys.
_SPARSE_RATIO = 32


class KeyedTable(Table):
    """An Arrow table of JSON objects. A key that a row lacks is a missing value."""

    keyed = True

    def expect(self, wanted: names.Wanted) -> None:
        """Each row may spell a key in its own way, or have a typo in it."""
        found = tuple(self.columns)
        if names.is_vocabulary(wanted, self._keys_in_first_row()):
            return
        for name, key in names.near_misses(wanted, found) if self.keyed else ():
            has_key = self._rows_with(key)
            if name not in found or not (has_key & self._rows_with(name)).any():
                cause = f"the key is missing, and {key!r} is unknown but nearly the same; rename it"
                raise DataError(cause, column=name, row=self.first_row + int(has_key.argmax()))
        for name, others in names.other_spellings(wanted, found).items():
            keys = [name, *others] if name in found else others
            if len(keys) > 1 and np.sum([self._rows_with(key) for key in keys], 0).max() < 2:
                self._merge_keys(name, keys)
        super().expect(wanted)

    def _keys_in_first_row(self) -> int:
        return sum(column[0].is_valid for column in self._frame.columns) if self.count else 0

    def _rows_with(self, key: str) -> Flags:
        return np.asarray(self._frame[key].is_valid())

    def _merge_keys(self, name: str, keys: list[str]) -> None:
        """Makes the column `name` out of `keys`, of which no row has more than one."""
        parts = [self._frame[key] for key in keys]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.large_string()) for part in parts]
        frame = self._frame.drop_columns(keys).append_column(name, pc.coalesce(*parts))
        self._frame, self.columns = frame, frame.schema.names


class DictRows(KeyedTable):
    """A list of dicts. Converting it takes time in proportion to its cells, not to rows * keys."""

    def __init__(self, rows: Sequence[Any], *, keyed: bool = True) -> None:
        if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            row, found = next(pair for pair in enumerate(rows) if not isinstance(pair[1], Mapping))
            raise DataError(f"found {found!r}; expected a dict, as in other rows", row=row)
        self._rows, self.keyed = rows, keyed
        self._keys = list(dict.fromkeys(chain.from_iterable(rows)))
        super().__init__(self._keys, "dict", len(rows))

    def detached(self) -> Data:
        rows = DictRows(list(map(dict, self._rows)), keyed=self.keyed)
        rows.columns = self.columns
        return rows

    def raw_columns(self) -> list[Iterable[object]]:
        return [map(methodcaller("get", key), self._rows) for key in self._keys]

    def _convert(self, name: str, at: int, roles: Roles) -> "pa.Array":
        convert = partial(to_arrow, name, codes=name in roles.codes, mixed=name in roles.features)
        if min(self.count, len(self._keys)) > _SPARSE_RATIO:
            starts, rows = self._rows_by_key
            if _SPARSE_RATIO * (starts[at + 1] - starts[at]) < self.count:
                runs = self._runs(self._keys[at], rows[starts[at] : starts[at + 1]].tolist())
                with suppress(DataError):  # raised again below, with the right row
                    parts = [pa.array(list(runs), pa.int64()), convert(list(runs.values()))]
                    kind = pa.run_end_encoded(pa.int64(), parts[1].type)
                    return pa.RunEndEncodedArray.from_buffers(kind, self.count, [None], 0, 0, parts)
        return convert(list(map(methodcaller("get", self._keys[at]), self._rows)))

    def _runs(self, key: object, rows: list[int]) -> dict[int, object]:
        """The run-end encoding of a key that only these rows have: each run's end and value."""
        runs: dict[int, object] = {}
        for row in rows:
            runs.setdefault(row, None)
            runs[row + 1] = self._rows[row][key]
        runs.setdefault(self.count, None)
        runs.pop(0, None)
        return runs

    @cached_property
    def _rows_by_key(self) -> tuple[Integers, Integers]:
        """`starts` and `rows`, such that key k occurs in rows[starts[k] : starts[k + 1]]."""
        places = {key: at for at, key in enumerate(self._keys)}
        keys = np.fromiter(map(places.__getitem__, chain.from_iterable(self._rows)), np.int64)
        rows = np.repeat(np.arange(self.count), np.fromiter(map(len, self._rows), np.int64))
        return np.append(0, np.bincount(keys).cumsum()), rows[np.argsort(keys, kind="stable")]

    def _keys_in_first_row(self) -> int:
        return len(self._rows[0]) if self._rows else 0

    def _rows_with(self, key: str) -> Flags:
        has_key = methodcaller("__contains__", self._keys[self.columns.index(key)])
        return np.fromiter(map(has_key, self._rows), bool)

    def _merge_keys(self, name: str, keys: list[str]) -> None:
        rows = [{name if key in keys else key: row[key] for key in row} for row in self._rows]
        self._rows, self._keys = rows, list(dict.fromkeys(chain.from_iterable(rows)))
        self.columns = list(map(str, self._keys))


def check_keys(data: Data, features: Collection[str]) -> None:
    """An absent key is a missing value, but rows without any of the features are an error."""
    found, absent = data.columns or [], list(features)
    if absent and set(found).isdisjoint(absent):
        cause = names.missing_column(absent[0], found, 0).cause
        raise DataError(f"{cause}, and none of {names.listed(absent)}", column=absent[0], row=0)
