"""Recognising what users pass as `X`. Other libraries' types are told without importing them."""

import errno
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from leveret import _matrices
from leveret._core import DataError


@dataclass(frozen=True)
class VWText:
    """A file of Vowpal Wabbit text, not yet read."""

    path: str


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

    @abstractmethod
    def rows(self, names: Sequence[str]) -> Any:
        """The rows as the core takes them, with at least these of the columns that it has."""

    def batches(self, names: Sequence[str]) -> Iterable[Any]:
        """The same as Arrow record batches."""
        return self.rows(names)  # type: ignore[no-any-return]

    def head(self, name: str) -> Any:
        """The first values of a column, as an Arrow array, if there are any."""
        return next((batch[name] for batch in self.batches([name]) if batch.num_rows), None)


class Text(Data):
    def __init__(self, path: str) -> None:
        self.path = path
        self.replayable = os.path.isfile(path)

    def rows(self, names: Sequence[str]) -> Any:
        raise DataError("a stream is made of tables or arrays; pass read_vw(...) on its own")


class Matrix(Data):
    def __init__(self, given: Any) -> None:
        self.original, self._parts = _matrices.prepare(given)
        self.count = self.original.shape[0]

    @property
    def width(self) -> int:
        return int(self.original.shape[1])

    def rows(self, names: Sequence[str]) -> Any:
        return self._parts

    def batches(self, names: Sequence[str]) -> Iterable[Any]:
        return [_matrices.as_batch(self._parts)]


class Table(Data):
    """Named columns in memory. Only those in use are converted, so the others may be anything."""

    def __init__(self, frame: Any, library: str) -> None:
        self._frame, self._library, self.count = frame, library, len(frame)

    @cached_property
    def columns(self) -> list[str]:
        frame = self._frame
        return [
            str(name)
            for name in (frame.column_names if self._library == "pyarrow" else frame.columns)
        ]

    def rows(self, names: Sequence[str]) -> list[Any]:
        frame, columns = self._frame, self.columns
        if columns != names:
            wanted = set(names)
            kept = [at for at, name in enumerate(columns) if name in wanted]
            found = [columns[at] for at in kept]
            if len(set(found)) < len(found):
                twice = next(name for name in found if found.count(name) > 1)
                raise DataError(f"column '{twice}': the table has several of this name")
            if not kept:
                return [_without_columns(self.count or 0)]
            if self._library == "pyarrow":
                frame = frame.select(kept)
            else:
                frame = frame.iloc[:, kept] if self._library == "pandas" else frame[:, kept]
        if self._library == "pandas":
            named = ((str(name), column) for name, column in frame.items())
            frame = _arrow().table({name: to_arrow(name, column) for name, column in named})
        elif self._library == "polars":
            frame = frame.to_arrow(compat_level=sys.modules["polars"].CompatLevel.newest())
        return frame.to_batches() if hasattr(frame, "to_batches") else [frame]


class Stream(Data):
    """Batches that come one after another. `start` gives them anew, for some or all columns."""

    def __init__(
        self,
        start: Callable[[list[str]], Iterable[Any]],
        *,
        replayable: bool,
        columns: list[str] | None = None,
    ) -> None:
        self._start, self.replayable, self._columns = start, replayable, columns
        self._opened: Iterator[Any] | None = None
        self._had_rows = False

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

    def head(self, name: str) -> Any:
        return self._first.head(name) if self._first else None

    def rows(self, names: Sequence[str]) -> Callable[[], Iterator[Any]]:
        return lambda: iter(self.batches(names))

    def batches(self, names: Sequence[str]) -> Iterable[Any]:
        width, opened, self._opened = self.width, self._opened, None
        count = 0
        for item in opened or self._start([n for n in names if n in (self._columns or ())]):
            batch = _batch(item)
            if batch.count and batch.width != width:
                raise DataError(f"row {count}: this batch has other columns than the first")
            count += batch.count or 0
            yield from batch.batches(names) if batch.count else ()
        if self._had_rows and not count:
            raise ValueError(ONE_SHOT.format(need="another pass"))
        self._had_rows = count > 0


ONE_SHOT = (
    "{need} would read the data again, but this stream can be read only once; give a table, "
    "a pyarrow.dataset or a list of batches"
)


def _arrow() -> Any:
    import pyarrow

    return pyarrow


def _without_columns(count: int) -> Any:
    return _arrow().record_batch({"unused": _arrow().nulls(count)}).select([])


def to_arrow(name: str, values: Any) -> Any:
    """One column as an Arrow array, chunked or not."""
    pa = _arrow()
    try:
        if hasattr(values, "__arrow_c_stream__") and _library(values) != "pandas":
            return pa.chunked_array(values)
        return (
            pa.array(values)
            if hasattr(values, "__arrow_c_array__")
            else pa.array(values, from_pandas=True)
        )
    except (pa.ArrowException, TypeError, OverflowError) as error:
        present = [
            (row, value) for row, value in enumerate(values) if value is not None and value == value
        ]
        row = next((row for row, value in present if type(value) is not type(present[0][1])), 0)
        raise DataError(
            f"column '{name}', row {row}: expected values of one supported type ({error})"
        ) from error


def _library(value: object) -> str:
    names = (base.__module__.partition(".")[0].lstrip("_") for base in type(value).__mro__)
    return next((name for name in names if name in ("pyarrow", "pandas", "polars", "duckdb")), "")


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    if all(value is None or np.isscalar(value) for value in columns.values()):
        columns = {name: [value] for name, value in columns.items()}
    arrays = {str(name): to_arrow(str(name), values) for name, values in columns.items()}
    lengths = {name: len(array) for name, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise DataError(f"the columns have unequal lengths: {lengths}")
    return Table(_arrow().table(arrays), "pyarrow")


def _batch(item: Any) -> Data:
    data = open_data(item)
    if data.count is None:
        raise DataError(f"a stream gave {type(item).__name__}; expected a table or a matrix")
    return data


def _is_batch(item: Any) -> bool:
    return len(getattr(item, "shape", ())) == 2 or hasattr(item, "num_columns")


def _open_sequence(X: Any) -> Data:
    """A list, a one-dimensional array or a single column."""
    items = (item.as_py() if hasattr(item, "as_py") else item for item in X)
    first = next((item for item in items if isinstance(item, Sized)), None)
    if isinstance(first, str):
        return _from_columns({getattr(X, "name", None) or "text": X})
    if isinstance(first, Mapping):
        names = dict.fromkeys(name for record in X for name in record)
        return _from_columns({name: [record.get(name) for record in X] for name in names})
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
    if isinstance(X, VWText):
        return Text(X.path)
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
        return Table(_arrow().record_batch(X), "pyarrow")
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


def _reader(producer: Any) -> Any:
    return _arrow().RecordBatchReader.from_stream(producer)
