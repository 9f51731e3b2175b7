"""Cutting a table into pieces, each of which is predicted and perhaps then learned."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from leveret._data.arrays import group_ends
from leveret._data.columns.types import later_spellings
from leveret._data.sources.keyed import check_keys
from leveret._data.sources.tables import Data, Roles, Table
from leveret._errors import DataError, shifted
from leveret._estimators.base import backend_of

_MOST_ROWS = 1 << 16
# A model that has learned n rows takes the next n / _LAG at once, and at most _LAG. Row by row, a
# large file would take hours.
_LAG = 1000


class Piece(NamedTuple):
    rows: Table
    first_row: int

    @contextmanager
    def located(self) -> Iterator[None]:
        """Errors count rows from the start of the file."""
        try:
            yield
        except DataError as error:
            raise shifted(error, self.first_row) from None


def pieces(model: Any, rows: Data, others: list[str], *, learning: bool = False) -> Iterator[Piece]:
    """Pieces with the model's columns and the `others`. A ranker's groups are never split."""
    backend, group = backend_of(model), getattr(model, "group", None)
    features = backend.schema.columns if backend.schema else rows.columns or []
    names = list(dict.fromkeys([*features, *others, *filter(None, [group])]))
    if rows.keyed:
        check_keys(rows, features)
    file, done = rows.file, 0
    for table in _whole_groups(rows.batches(names, Roles(features)), group, rows.count):
        if file and not done:
            # A single row could not tell how its file spells dates and numbers.
            spellings = later_spellings(table, backend.layout() or {}, file.hints)
            file = file._replace(hints=file.hints | {"spellings": spellings})
        ends = group_ends(table[group].to_numpy()) if group else np.arange(1, len(table) + 1)
        start = 0
        while start < len(table):
            size = min(_LAG, 1 + model.rows_learned_ // _LAG) if learning else _MOST_ROWS
            end = int(ends[min(int(ends.searchsorted(start + size)), len(ends) - 1)])
            piece = Table(table.slice(start, end - start), "pyarrow")
            piece.file = file
            yield Piece(piece, done + start)
            start = end
        done += len(table)


def _whole_groups(
    batches: Iterable[pa.RecordBatch], group: str | None, count: int | None
) -> Iterator[pa.Table]:
    """Tables that end with a whole group: one for all rows, or one for each batch."""
    if count is not None:
        yield pa.Table.from_batches(batches)
        return
    held: list[pa.Table] = []
    for batch in batches:
        table = pa.concat_tables([*held, pa.table(batch)], promote_options="permissive")
        cut = int(np.append(0, group_ends(table[group].to_numpy()))[-2]) if group else len(table)
        held = [table.slice(cut)] if group else []
        yield table.slice(0, cut)
    yield from held
