"""Recognising what users pass as `X`. Other libraries' types are told without importing them."""

import errno
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, cast

import numpy as np

from leveret._data import matrices
from leveret._data.small_inputs import arrow_batches
from leveret._errors import DataError
from leveret._spec.planning import ONE_SHOT
from leveret._types import Rows

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class VWText:
    """A file of Vowpal Wabbit text, not yet read."""

    __module__ = "leveret"
    path: str


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class LazyFrame(Protocol):
    def collect_batches(self) -> Iterable[object]: ...


# A dict of columns or of one row's cells; a frame, matrix, list or stream; a query; or a file.
Inputs: TypeAlias = Mapping[str, object] | Iterable[object] | ArrowStream | LazyFrame | VWText


def read_vw(path: str | os.PathLike[str]) -> VWText:
    """A file in Vowpal Wabbit's text format, plain, gzip or zstd, to pass as `X`.

    It is streamed each time it is used. Labels and weights come from the file.

    >>> import leveret as lv, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "trees.vw")
    ...     _ = path.write_text("1 | oak\\n2 | elm\\n")
    ...     lv.OneAgainstAll().fit(read_vw(path)).predict(read_vw(path))
    array([1, 2])
    """
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return VWText(os.path.abspath(path))


class Data(ABC):
    """Rows of features."""

    count: int | None = None  # known only for data in memory
    replayable = True

    @property
    def columns(self) -> list[str] | None:
        """The names, if it has named columns."""
        return None

    @property
    def width(self) -> int | None:
        """The number of columns, if it is a matrix."""
        return None

    def is_empty(self) -> bool:
        return self.count == 0 if self.count is not None else self.columns == []

    @abstractmethod
    def rows(self, names: Sequence[str]) -> Rows:
        """The rows as the core takes them, with at least these of the columns that it has."""

    def batches(self, names: Sequence[str]) -> Iterable["pa.RecordBatch"]:
        """The same as Arrow record batches."""
        return self.rows(names)  # type: ignore[return-value]

    def head(self, name: str) -> "pa.Array | None":
        """The first values of a column, as an Arrow array, if there are any."""
        return next((batch[name] for batch in self.batches([name]) if batch.num_rows), None)


class VWData(Data):
    def __init__(self, path: str) -> None:
        self.path = path
        self.replayable = os.path.isfile(path)

    def rows(self, names: Sequence[str]) -> Rows:
        raise DataError("a stream is made of tables or arrays; pass read_vw(...) on its own")


class Matrix(Data):
    def __init__(self, given: object) -> None:
        self.original, self._parts = matrices.prepare(given)
        self.count = self.original.shape[0]

    @property
    def width(self) -> int:
        return int(self.original.shape[1])

    def rows(self, names: Sequence[str]) -> Rows:
        return self._parts

    def batches(self, names: Sequence[str]) -> Iterable["pa.RecordBatch"]:
        return [matrices.as_batch(self._parts)]


class Table(Data):
    """Named columns in memory. Only those in use are converted, so the others may be anything."""

    def __init__(self, frame: Any, library: str, count: int | None = None) -> None:
        self._frame, self._library = frame, library
        self.count = len(frame) if count is None else count

    @property
    def columns(self) -> list[str]:
        frame = self._frame
        if self._library == "pyarrow":
            return list(frame.schema.names)
        return [str(name) for name in (frame if self._library == "dict" else frame.columns)]

    def rows(self, names: Sequence[str]) -> list["pa.RecordBatch"]:
        if self._library == "pyarrow" and (batches := arrow_batches(self._frame, names)):
            return batches
        wanted, columns = set(names), self.columns
        kept = {name: at for at, name in enumerate(columns) if name in wanted}
        if twice := [name for at, name in enumerate(columns) if kept.get(name, at) != at]:
            raise DataError("the table has several of this name", column=twice[0])
        if not kept:
            return [_without_columns(self.count or 0)]
        table = self._as_arrow(kept)
        return table.to_batches() if hasattr(table, "to_batches") else [table]

    def raw_columns(self) -> list[Iterable[object]]:
        """The columns as their library has them."""
        if self._library in ("dict", "pandas"):
            return [column for _, column in self._frame.items()]
        return list(self._frame.columns if self._library == "pyarrow" else self._frame)

    def _as_arrow(self, positions: dict[str, int]) -> "pa.Table":
        frame, kept = self._frame, list(positions.values())
        if self._library == "pyarrow":
            return frame.select(kept)
        if self._library == "polars":
            return frame[:, kept].to_arrow(compat_level=sys.modules["polars"].CompatLevel.newest())
        columns = self.raw_columns()
        return _arrow().table({name: to_arrow(name, columns[at]) for name, at in positions.items()})


class Stream(Data):
    """Batches that come one after another. `start` gives them anew, for some or all columns."""

    def __init__(
        self,
        start: Callable[[list[str]], Iterable[object]],
        *,
        replayable: bool,
        columns: list[str] | None = None,
    ) -> None:
        self._start, self.replayable, self._columns = start, replayable, columns
        self._opened: Iterator[object] | None = None
        self._had_rows = False
        self.on_batch: Callable[[Data], None] | None = None  # called as each one is read

    @cached_property
    def _first(self) -> Data | None:
        """The first batch with rows, which stays in the stream."""
        rest = iter(self._start(self._columns or []))
        item = next((item for item in rest if _batch(item).count), None)
        self._opened = chain([] if item is None else [item], rest)
        return None if item is None else _batch(item)

    @property
    def columns(self) -> list[str] | None:
        if self._columns is not None:
            return self._columns
        return self._first.columns if self._first else []

    @property
    def width(self) -> int | None:
        return self._first.width if self._columns is None and self._first else None

    def head(self, name: str) -> "pa.Array | None":
        return self._first.head(name) if self._first else None

    def rows(self, names: Sequence[str]) -> Callable[[], Iterator["pa.RecordBatch"]]:
        return lambda: iter(self.batches(names))

    def batches(self, names: Sequence[str]) -> Iterable["pa.RecordBatch"]:
        width, opened, self._opened = self.width, self._opened, None
        count = 0
        for item in opened or self._start([n for n in names if n in (self._columns or ())]):
            batch = _batch(item)
            if batch.count and batch.width != width:
                raise DataError("this batch has other columns than the first", row=count)
            count += batch.count or 0
            if batch.count and self.on_batch:
                self.on_batch(batch)
            yield from batch.batches(names) if batch.count else ()
        if self._had_rows and not count:
            raise ValueError(ONE_SHOT.format(need="another pass"))
        self._had_rows = count > 0


def _arrow() -> ModuleType:
    import pyarrow

    return cast(ModuleType, pyarrow)


def _without_columns(count: int) -> "pa.RecordBatch":
    return _arrow().record_batch({"unused": _arrow().nulls(count)}).select([])


def to_arrow(name: str, values: Any) -> "pa.Array":
    """One column as an Arrow array, chunked or not."""
    pa = _arrow()
    try:
        if hasattr(values, "__arrow_c_stream__") and _library(values) != "pandas":
            return pa.chunked_array(values)
        if hasattr(values, "__arrow_c_array__"):
            return pa.array(values)
        array = pa.array(values, from_pandas=True)
        # Arrow infers a struct from dicts, with a field for every key of any row.
        if pa.types.is_struct(array.type) and not hasattr(
            getattr(values, "dtype", 0), "pyarrow_dtype"
        ):
            return pa.array(values, pa.map_(pa.string(), pa.float64()), from_pandas=True)
        return array
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        present = [(row, value) for row, value in enumerate(values) if not _is_missing(value)]
        row = next((row for row, value in present if type(value) is not type(present[0][1])), 0)
        raise DataError(
            f"expected values of one supported type ({error})", column=name, row=row
        ) from error


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _library(value: object) -> str:
    names = (base.__module__.partition(".")[0].lstrip("_") for base in type(value).__mro__)
    return next((name for name in names if name in ("pyarrow", "pandas", "polars", "duckdb")), "")


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    """A dict of columns; or of one row's cells, if any value is not a column."""
    if any(isinstance(v, str | bytes | dict) or not isinstance(v, Sized) for v in columns.values()):
        return _from_records([columns])
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise DataError(f"the columns have unequal lengths: {lengths}")
    return Table(columns, "dict", max(lengths.values(), default=0))


def _from_records(records: Sequence[Any]) -> Table:
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise DataError(f"found {record!r}; expected a dict, as in other rows", row=row)
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [record.get(name) for record in records] for name in names}
    return Table(columns, "dict", len(records))


def _batch(item: object) -> Data:
    data = open_data(item)
    if data.count is None:
        raise DataError(f"a stream gave {type(item).__name__}; expected a table or a matrix")
    return data


def _is_batch(item: object) -> bool:
    return len(getattr(item, "shape", ())) == 2 or hasattr(item, "num_columns")


def _open_sequence(X: Any) -> Data:
    """A list, a one-dimensional array or a single column."""
    items = (item.as_py() if hasattr(item, "as_py") else item for item in X)
    first = next((item for item in items if isinstance(item, Sized)), None)
    if isinstance(first, str):
        return _from_columns({getattr(X, "name", None) or "text": X})
    if isinstance(first, Mapping):
        return _from_records(X.to_pylist() if hasattr(X, "to_pylist") else X)
    if _is_batch(first) or (isinstance(X, list | tuple) and not X):
        return Stream(lambda _: X, replayable=True)
    return Matrix(X)


def open_data(X: Any) -> Data:
    """Tell what `X` is."""
    if isinstance(X, np.ndarray):
        if X.dtype.names:
            return _from_columns({name: X[name] for name in X.dtype.names})
        return _open_sequence(X) if X.ndim == 1 else Matrix(X)
    pa = sys.modules.get("pyarrow")
    if pa and isinstance(X, (pa.RecordBatch, pa.Table)):
        return Table(X, "pyarrow")
    if isinstance(X, Data):
        return X
    if isinstance(X, VWText):
        return VWData(X.path)
    if hasattr(X, "tocsr"):
        return Matrix(X)
    if isinstance(X, Mapping):
        return _from_columns(X)
    if isinstance(X, str | bytes | os.PathLike):
        raise DataError(
            "X is a single string or path; for a file use read_vw(path) or "
            "pyarrow.dataset.dataset(path), and for one text a list of it"
        )
    return _open_foreign(X, _library(X))


def _open_foreign(X: Any, library: str) -> Data:
    if library == "duckdb":
        return Stream(lambda _: _reader(X), replayable=True, columns=list(X.columns))
    if library == "polars" and hasattr(X, "collect_batches"):
        names = X.collect_schema().names()
        return Stream(
            lambda kept: X.select(kept or names).collect_batches(), replayable=True, columns=names
        )
    if library == "pandas" and _is_pandas_row(X):
        return _from_records([X.to_dict()])
    if library in ("pandas", "polars") and len(X.shape) == 2:
        return Table(X, library)
    if library == "pyarrow" and hasattr(X, "count_rows") and hasattr(X, "schema"):
        return Stream(
            lambda kept: X.to_batches(columns=kept), replayable=True, columns=X.schema.names
        )
    if library == "pyarrow" and hasattr(X, "iter_batches"):
        return Stream(
            lambda kept: X.iter_batches(columns=kept), replayable=True, columns=X.schema_arrow.names
        )
    if library == "pyarrow" and not hasattr(X, "__len__"):
        # Iterated by us: through a C stream a Python source's errors lose their type.
        return Stream(lambda _: X.to_reader() if hasattr(X, "to_reader") else X, replayable=False)
    if isinstance(X, list | tuple) or (library and not hasattr(getattr(X, "type", None), "fields")):
        return _open_sequence(X)
    if hasattr(X, "__arrow_c_array__") and not hasattr(X, "__arrow_c_stream__"):
        array = _arrow().array(X)
        if not _arrow().types.is_struct(array.type):
            return _open_sequence(array)
        return Table(_arrow().RecordBatch.from_struct_array(array), "pyarrow")
    if hasattr(X, "__arrow_c_stream__"):
        if hasattr(X, "__len__"):
            return Table(_reader(X).read_all(), "pyarrow")
        return Stream(lambda _: _reader(X), replayable=False)
    if hasattr(X, "__array__"):
        return open_data(np.asarray(X))
    if isinstance(X, Iterable):
        return Stream(lambda _: X, replayable=not isinstance(X, Iterator))
    raise DataError(
        f"X is {type(X).__name__}; expected a table, a matrix, batches or read_vw(path)"
    )


def _is_pandas_row(X: Any) -> bool:
    """A frame's row is named after its index, and indexed by the names of the columns."""
    index = getattr(X, "index", None)
    by_names = len(X.shape) == 1 and getattr(index, "inferred_type", None) == "string"
    return by_names and not isinstance(X.name, str | None)


def _reader(producer: object) -> "pa.RecordBatchReader":
    return _arrow().RecordBatchReader.from_stream(producer)
