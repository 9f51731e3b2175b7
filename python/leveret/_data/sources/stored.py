"""Reading a stream into a temporary table, or into several windows if the disk is too small."""

import random
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from leveret._core import MOST_ROWS_AT_ONCE
from leveret._data.lazy_arrow import pa
from leveret._data.sources import spool
from leveret._data.sources.spool import Spool
from leveret._data.sources.tables import NO_ROLES, Data, Roles, Stream
from leveret._errors import DataError
from leveret._spec.planning import ONE_SHOT
from leveret._types import Rows, Stored


class _CopyOfRows(Data):
    """Rows that were read from `origin`, and so have its columns."""

    def __init__(self, origin: Data) -> None:
        self._origin, self.file = origin, origin.file
        self.columns, self.width = origin.columns, origin.width

    def index_columns(self) -> set[str]:
        return self._origin.index_columns()


class Window(_CopyOfRows):
    """As many of a stream's rows as fit on the disk, with the columns that training needs."""

    count: int

    def __init__(self, origin: Data, rows: "list[pa.RecordBatch] | Spool") -> None:
        super().__init__(origin)
        self.store, self.count = rows, sum(map(len, rows)) if isinstance(rows, list) else rows.count

    def rows(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Rows:
        store = self.store
        return store if isinstance(store, list) else Stored(self.count, store.blocks)

    def batches(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Iterable["pa.RecordBatch"]:
        return self.store if isinstance(self.store, list) else self.store.blocks()


def spool_of(data: Data) -> Spool | None:
    """The temporary file that has these rows, if they are not in memory."""
    return data.store if isinstance(data, Window) and isinstance(data.store, Spool) else None


class Reading(_CopyOfRows):
    """Reads a stream into windows. If it takes several, this is the source that training gets.

    `read` gives the batches of the stream, or of one of its parts. With a `seed`, a stream
    that outgrows the disk is read again with its parts in shuffled order.
    """

    def __init__(
        self,
        stream: Stream,
        read: Callable[[Stream], Iterable["pa.RecordBatch"]],
        seed: int | None,
        *,
        grouped: bool,
    ) -> None:
        super().__init__(stream)
        self.replayable, self._read, self._grouped = stream.replayable, read, grouped
        self._stream = stream
        self._order: random.Random | None = None
        self._spool, self._fresh = Spool(), True
        self._starts: list[tuple[int, int]] = []  # (first row as read, number) of each part
        self._size_of = cache(lambda part: sum(map(len, read(stream.parts[part]))))
        self.error: Exception | None = None  # what ended the stream early
        self._rest = None if stream.is_in_memory else iter(read(stream))  # None at its end
        self.first = self._next() if self._rest else Window(stream, list(read(stream)))
        if self._rest and seed is not None and len(stream.parts) > 1:
            self._order = random.Random(seed)
            self._restart()
        self.is_whole = self._rest is None and self._order is None

    def windows(self) -> Iterator[tuple[int, Window]]:
        """One pass, as pairs of a window's first row (in reading order) and the window."""
        if not self._fresh:
            self._restart()
        self._fresh, first, window = False, 0, self.first
        while window.count:
            yield first, window
            if self._rest is None:
                break
            first, window = first + window.count, self._next()

    def located(self, error: DataError, first: int) -> DataError:
        """Renumbers the row of an error in the window at `first`, to the stream's own order."""
        if error.row is None:
            return error
        row = first + error.row
        if self._order:
            start, part = self._starts[bisect_right(self._starts, row, key=lambda own: own[0]) - 1]
            row += sum(map(self._size_of, range(part))) - start
        return error.replace(row=row)

    def rows(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Rows:
        if self.replayable:
            return self._stream.rows(names, roles)
        return lambda: (batch for _, window in self.windows() for batch in window.batches(names))

    def close(self) -> None:
        self._spool.close()

    def _restart(self) -> None:
        if not self.replayable:
            raise ValueError(ONE_SHOT.format(need="another pass over more than the disk holds"))
        self._rest = (
            self._shuffled_parts(self._order) if self._order else iter(self._read(self._stream))
        )
        self.first = self._next()

    def _shuffled_parts(self, order: random.Random) -> Iterator["pa.RecordBatch"]:
        count, rows, self._starts = len(self._stream.parts), 0, []
        for part in order.sample(range(count), count):
            self._starts.append((rows, part))
            for batch in self._read(self._stream.parts[part]):
                rows += len(batch)
                yield batch

    def _next(self) -> Window:
        self.close()
        store, budget, rest, self._rest = Spool(), spool.disk_budget(), self._rest, None
        self._spool = store
        while rest and not self._rest:
            try:
                batch = next(rest, None)
            except Exception as error:  # it is raised once the rows before it are learned
                batch, self.error = None, error
            if batch is None:
                break
            store.add(batch)
            self._rest = rest if store.bytes > budget else None
        # The core shuffles a small table, and a ranker's groups, all at once.
        at_once = store.count <= MOST_ROWS_AT_ONCE or self._grouped
        return Window(self._stream, store.whole() if at_once else store)
