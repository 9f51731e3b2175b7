"""The kinds of opened input: a file of VW text, a matrix, a table, or a stream of batches."""

import copy
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from leveret._data import matrices
from leveret._data.arrays import Integers
from leveret._data.conversion import chunks_of, to_arrow
from leveret._data.lazy_arrow import pa
from leveret._data.names import Wanted, index_columns, missing_column, renamed
from leveret._data.sources.small_inputs import arrow_batches
from leveret._data.sources.streams import Opener
from leveret._errors import DataError, shifted
from leveret._spec.planning import ONE_SHOT
from leveret._spec.table_files import LABELLED_FORMATS, TableFormat
from leveret._spec.warnings import warn
from leveret._types import Fold, Hints, Rows


class Roles(NamedTuple):
    """Which of the requested columns are features, and which are declared as categories."""

    features: Collection[str] = ()
    codes: Collection[str] = ()


class FileFacts(NamedTuple):
    """What a reader knows about the file that some rows came from."""

    format: TableFormat
    hints: Hints

    def has_types(self) -> bool:
        """Whether the format stores types, so that a label "1" is really a string."""
        return self.format in ("parquet", "json")


NO_ROLES = Roles()
_IF_NO_HEADER = (
    ". If these are not its names, read_table takes header=False, skip_rows and delimiter, and "
    "the command --no_header, --skip_rows and --delimiter"
)
_READ_ONCE = "It can be read only once, and may have been read already; open it anew for each call"


class Data:
    """Rows of features."""

    count: int | None = None  # not known for a stream
    columns: list[str] | None = None  # unless it is a matrix
    width: int | None = None  # the number of columns of a matrix
    first_row = 0  # of a batch, within its stream
    replayable = True  # it can be read more than once
    keyed = False  # the rows are dicts, which need not have every feature
    file: FileFacts | None = None
    fold: Fold | None = None  # the only rows to use

    def expect(self, wanted: Wanted) -> None:
        """Renames columns to the wanted names that they match, such as `Amount` to `amount`."""

    def index_columns(self) -> set[str]:
        """The columns that were a pandas index."""
        return set()

    def missing(self, name: str, row: int = 0) -> DataError:
        has_header = self.file and self.file.format in ("csv", "xlsx")
        return missing_column(name, self.columns or [], row, _IF_NO_HEADER if has_header else "")

    def default_labels(self) -> tuple[str, ...]:
        """The columns in which fastText's and SVMlight's formats keep labels and groups."""
        is_labelled = self.file and self.file.format in LABELLED_FORMATS
        return ("label", "qid") if is_labelled else ()

    def is_empty(self) -> bool:
        return self.count == 0 if self.count is not None else self.columns == []

    def rows(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Rows:
        """The rows as the core takes them, with at least these columns."""
        raise NotImplementedError

    def batches(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Iterable["pa.RecordBatch"]:
        """The same as Arrow record batches."""
        return self.rows(names, roles)  # type: ignore[return-value]

    def head(self, name: str) -> "pa.Array | None":
        """The first values of a column, as an Arrow array, if there are any."""
        return next((batch[name] for batch in self.batches([name]) if batch.num_rows), None)

    def detached(self) -> "Data":
        """A copy of the rows, since a stream may reuse one buffer for all its batches."""
        return self

    def keep(self, name: str) -> None:
        """Makes a stream retain a column for `column`. Rereading might give another order."""

    def column(self, name: str) -> list["pa.Array"]:
        """The chunks of a column. A stream must have been told to `keep` it."""
        raise missing_column(name, [], 0)


class VWData(Data):
    def __init__(self, path: str) -> None:
        self.path = path
        self.replayable = os.path.isfile(path)


class Matrix(Data):
    def __init__(self, given: object) -> None:
        self.original, self._parts = matrices.prepare(given)
        self.count, self.width = self.original.shape

    def rows(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Rows:
        return self._parts

    def batches(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Iterable["pa.RecordBatch"]:
        return [matrices.as_batch(self._parts)]

    def detached(self) -> Data:
        return Matrix(self.original.copy())


class Table(Data):
    """Named columns in memory. Only those in use are converted, so the others may be anything."""

    count: int
    columns: list[str]

    def __init__(self, frame: Any, library: str, count: int | None = None) -> None:
        self._frame, self._library = frame, library
        self.count = len(frame) if count is None else count
        if library == "pyarrow":
            self.columns = frame.schema.names
        else:
            self.columns = list(map(str, frame if library == "dict" else frame.columns))
        self._converted: dict[str, pa.Array] = {}

    def expect(self, wanted: Wanted) -> None:
        if (names := renamed(wanted, self.columns)) != self.columns:
            self.columns = names
            vars(self).pop("_places", None)
            if self._library == "pyarrow":
                self._frame = self._frame.rename_columns(names)

    def index_columns(self) -> set[str]:
        schema = self._frame.schema if self._library == "pyarrow" else None
        return index_columns(self.columns, schema)

    def rows(self, names: Sequence[str], roles: Roles = NO_ROLES) -> list["pa.RecordBatch"]:
        if self._library == "pyarrow" and (batches := arrow_batches(self._frame, names)):
            return batches
        optional = roles.features if self.keyed else ()
        names = [name for name in names if self.count or name in self._places]
        if not names:
            return [pa.record_batch({"unused": pa.nulls(self.count)}).select([])]
        absent = {name for name in names if name in optional and name not in self._places}
        blank = pa.nulls(self.count) if absent else None
        arrays = [blank if name in absent else self._array(name, roles) for name in names]
        return list(pa.table(arrays, names=names).to_batches())

    def column(self, name: str) -> list["pa.Array"]:
        if self._library == "pyarrow":
            return chunks_of(self._frame.column(self._place(name)))
        return chunks_of(self._array(name, NO_ROLES))

    def detached(self) -> Data:
        if self._library == "dict":
            columns = dict(zip(self.columns, map(copy.copy, self._raw), strict=True))
            return Table(columns, "dict", self.count)
        if self._library == "pandas":
            return Table(self._frame.copy().set_axis(self.columns, axis=1), "pandas")
        return self

    def raw_columns(self) -> list[Iterable[object]]:
        """The columns as their library has them."""
        return self._raw

    @cached_property
    def _raw(self) -> list[Iterable[object]]:
        if self._library in ("dict", "pandas"):
            return [column for _, column in self._frame.items()]
        return list(self._frame.columns if self._library == "pyarrow" else self._frame)

    @cached_property
    def _places(self) -> dict[str, int | None]:
        """Each column's position, or `None` if several have the name."""
        places: dict[str, int | None] = {}
        for at, name in enumerate(self.columns):
            places[name] = None if name in places else at
        return places

    def _place(self, name: str) -> int:
        if name not in self._places:
            raise self.missing(name, self.first_row)
        if (at := self._places[name]) is None:
            raise DataError("the table has several of this name", column=name)
        return at

    def _array(self, name: str, roles: Roles) -> "pa.Array":
        if name not in self._converted:
            at = self._place(name)
            try:
                self._converted[name] = self._convert(name, at, roles)
            except DataError as error:
                raise shifted(error, self.first_row) from error.__cause__
        return self._converted[name]

    def _convert(self, name: str, at: int, roles: Roles) -> "pa.Array":
        values = self._raw[at]
        categorical = hasattr(getattr(values, "dtype", None), "categories")
        codes = name in roles.codes or (categorical and name in roles.features)
        return to_arrow(name, values, codes=codes, mixed=name in roles.features)


def _replayed(held: deque[Data | Exception]) -> Iterator[Data]:
    while held:
        if isinstance(item := held.popleft(), Exception):
            raise item
        yield item


class SampledTable(Table):
    """The rows with these `numbers` in a dataset of `total` rows, which gets so many `passes`."""

    def __init__(self, table: object, numbers: Integers, total: int, passes: int) -> None:
        super().__init__(table, "pyarrow")
        self.numbers, self.total, self.passes = numbers, total, passes

    def nearest(self, rows: Integers) -> Integers:
        """The places in this table of the dataset's `rows` or, for any it lacks, of the next."""
        return np.unique(self.numbers[:-1].searchsorted(rows))


class Stream(Data):
    """Batches that come one after another. `open_batch` turns each item into `Data`."""

    def __init__(self, opener: Opener, open_batch: Callable[[object], Iterable[Data]]) -> None:
        self._opener, self._open_batch, self.replayable = opener, open_batch, opener.replayable
        self._opened: Iterator[Data] | None = None
        self._had_rows, self.is_in_memory = False, opener.in_memory
        self._wanted, self._names = Wanted(), opener.columns
        self._kept: dict[str, list[pa.Array]] = {}
        self.on_batch: Callable[[Data], None] | None = None  # called as each one is read
        self.watcher: Callable[[Data], None] | None = None  # likewise, but only until a pass ends

    def expect(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._names = self._opener.columns and renamed(wanted, self._opener.columns)

    def _start(self, names: Iterable[str]) -> Iterator[Data]:
        """Starts a new pass, and yields its batches that are not empty."""
        own_names = dict(zip(self._names or (), self._opener.columns or (), strict=True))
        is_spent, count = not self.replayable, 0
        try:
            for item in self._opener.start(
                [own_names[name] for name in dict.fromkeys(names) if name in own_names]
            ):
                is_spent = False
                for batch in (own for own in self._open_batch(item) if own.count):
                    batch.first_row, count = count, count + (batch.count or 0)
                    batch.expect(self._wanted)
                    yield batch
        except ValueError as error:
            if is_spent and "closed file" in str(error):
                raise DataError(f"X is closed. {_READ_ONCE}") from error
            raise
        if is_spent and not self._had_rows:
            warn(f"X gave no rows. {_READ_ONCE}")

    @cached_property
    def _first(self) -> Data | None:
        """The first batch, which stays in the stream."""
        rest = self._start(self._names or ())
        first = next(rest, None)
        self._opened = chain([] if first is None else [first], rest)
        return first

    @property
    def _sample(self) -> Data | None:
        """The first batch, if the stream's columns are not known without reading."""
        return self._first if self._opener.columns is None else None

    @property
    def columns(self) -> list[str] | None:  # type: ignore[override]
        return self._sample.columns if self._sample else self._names or []

    @cached_property
    def width(self) -> int | None:  # type: ignore[override]
        return self._sample.width if self._sample else None

    @property
    def keyed(self) -> bool:  # type: ignore[override]
        return bool(self._sample and self._sample.keyed)

    def index_columns(self) -> set[str]:
        own = index_columns(self.columns or (), self._opener.schema)
        return own | self._sample.index_columns() if self._sample else own

    def head(self, name: str) -> "pa.Array | None":
        return self._first.head(name) if self._first else None

    @cached_property
    def parts(self) -> list["Stream"]:
        """Its files or row groups, if it has any, each as a stream."""
        opened = (self._opener._replace(start=part) for part in self._opener.parts())
        parts = [Stream(each, self._open_batch) for each in opened]
        for part in parts:
            part.expect(self._wanted)
        return parts

    def leading(self, names: Sequence[str], roles: Roles, count: int) -> list["pa.RecordBatch"]:
        """Peeks at the first `count` rows, or at those before an error, and consumes none."""
        width, found = self.width, []
        if self.replayable and self._opener.columns is not None:
            ahead = self._start(names)  # opened again later, with the columns needed then
        else:
            ahead = self._ahead()
        with suppress(Exception):  # training raises it later, in its place
            while count > 0 and (batch := next(ahead, None)) and batch.width == width:
                for part in batch.batches(names, roles):
                    if size := min(count, part.num_rows):
                        found.append(part.slice(0, size))
                        count -= size
        return found

    def _ahead(self) -> Iterator[Data]:
        """Reads ahead. The batches, and any error, are replayed by the next pass."""
        held: deque[Data | Exception] = deque()
        rest = self._opened or self._start(self._names or ())
        self._opened = chain(_replayed(held), rest)
        try:
            for batch in rest:
                held.append(own := batch.detached())
                yield own
        except Exception as error:
            held.append(error)

    def keep(self, name: str) -> None:
        self._kept[name] = []

    def column(self, name: str) -> list["pa.Array"]:
        return self._kept[name]

    def rows(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Rows:
        return lambda: iter(self.batches(names, roles))

    def batches(self, names: Sequence[str], roles: Roles = NO_ROLES) -> Iterable["pa.RecordBatch"]:
        width, opened, self._opened = self.width, self._opened, None
        kept = self._kept = {name: [] for name in self._kept}
        count, wanted, found = 0, [*names, *kept], self._names
        for batch in opened or self._start(wanted):
            if batch.width != width:
                raise DataError("this batch has other columns than the first", row=count)
            if found and not count and (absent := set(wanted).difference(found)):
                raise self.missing(min(absent, key=wanted.index))
            batch.first_row, count = count, count + (batch.count or 0)
            ready = batch.batches(names, roles)
            for name, chunks in kept.items():
                chunks.extend(batch.column(name))
            for callback in filter(None, (self.on_batch, self.watcher)):
                callback(batch)
            yield from ready
        if self._had_rows and not count:
            raise ValueError(ONE_SHOT.format(need="another pass"))
        self._had_rows, self.watcher = count > 0, None
