"""Rows that are dicts or JSON objects, which need not have every key."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from leveret._data.arrays import Flags
from leveret._data.conversion import to_arrow
from leveret._data.lazy_arrow import pa, pc
from leveret._data.names import (
    Wanted,
    is_vocabulary,
    listed,
    missing_column,
    near_misses,
    other_spellings,
)
from leveret._data.sources.records import Records
from leveret._data.sources.tables import Data, Roles, Table
from leveret._errors import DataError


class KeyedTable(Table):
    """Rows that were objects with keys. A key that a row lacks is a missing value."""

    keyed = True

    def expect(self, wanted: Wanted) -> None:
        """Each row may have its own spelling of a key, or its own slip."""
        found = tuple(self.columns)
        if is_vocabulary(wanted, self._keys_of_first_row()):
            return
        for name, key in near_misses(wanted, found) if self.keyed else ():
            has_key = self._holders(key)
            if name not in found or not (has_key & self._holders(name)).any():
                cause = f"the key is missing, and {key!r} is unknown but nearly the same; rename it"
                raise DataError(cause, column=name, row=self.first_row + int(has_key.argmax()))
        for name, keys in other_spellings(wanted, found).items():
            spellings = [name, *keys] if name in found else keys
            if (
                len(spellings) > 1
                and np.sum([self._holders(own) for own in spellings], 0).max() < 2
            ):
                self._unite(name, spellings)
        super().expect(wanted)

    def _keys_of_first_row(self) -> int:
        return sum(column[0].is_valid for column in self._frame.columns) if self.count else 0

    def _holders(self, key: str) -> Flags:
        """Whether each row has the key."""
        return np.asarray(self._frame[key].is_valid())

    def _unite(self, name: str, keys: list[str]) -> None:
        """Make one column of keys that no row has together."""
        parts = [self._frame[key] for key in keys]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.large_string()) for part in parts]
        frame = self._frame.drop_columns(keys).append_column(name, pc.coalesce(*parts))
        self._frame, self.columns = frame, frame.schema.names


class DictRows(KeyedTable):
    def __init__(self, rows: Sequence[Any], *, keyed: bool = True) -> None:
        self._records, self.keyed = Records(rows), keyed
        super().__init__(self._records.keys, "dict", len(rows))

    def detached(self) -> Data:
        rows = DictRows(self._records.copies(), keyed=self.keyed)
        rows.columns = self.columns
        return rows

    def raw_columns(self) -> list[Iterable[object]]:
        return [self._records.cells(at) for at in range(len(self.columns))]

    def _convert(self, name: str, at: int, roles: Roles) -> "pa.Array":
        convert = partial(to_arrow, name, codes=name in roles.codes, mixed=name in roles.features)
        return self._records.column(at, convert)

    def _keys_of_first_row(self) -> int:
        return self._records.keys_of_first_row()

    def _holders(self, key: str) -> Flags:
        return self._records.holders_of(self.columns.index(key))

    def _unite(self, name: str, keys: list[str]) -> None:
        self._records = self._records.with_one_key(name, keys)
        self.columns = list(map(str, self._records.keys))


def check_keys(data: Data, features: Collection[str]) -> None:
    """An absent key is a missing value, unless the rows seem to mean something else."""
    found = data.columns or []
    if features and set(found).isdisjoint(features):
        absent = list(features)
        cause = f"{missing_column(absent[0], found, 0).cause}, and none of {listed(absent)}"
        raise DataError(cause, column=absent[0], row=0)
