"""Recognising what users pass as `X`, without importing the libraries that it may come from."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from leveret._data.conversion import is_missing, library_of
from leveret._data.lazy_arrow import pa
from leveret._data.sources.keyed import DictRows
from leveret._data.sources.streams import Opener, opener_of
from leveret._data.sources.tables import Data, Matrix, Stream, Table, VWData
from leveret._errors import DataError, InputTypeError
from leveret._spec.table_files import TableFile

_WHAT_WORKS = (
    "expected a table or frame (pyarrow, pandas, Polars), a dict of columns, a list of dicts or "
    "strings, a numpy or SciPy matrix, a DuckDB relation or result, a Polars lazy frame, a pyarrow "
    "dataset or reader, an iterable of tables or matrices, the path of a table's file, or "
    "read_vw(path)"
)


@dataclass(frozen=True)
class VWText:
    """A file of Vowpal Wabbit text, not yet read."""

    __module__ = "leveret"
    path: str


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> object: ...


# A dict of columns or of one row's cells; a frame, matrix, list or stream; a query; or a file.
Inputs: TypeAlias = (
    Mapping[str, object]
    | Iterable[object]
    | ArrowStream
    | LazyFrame
    | VWText
    | TableFile
    | os.PathLike[str]
)


def read_vw(path: str | os.PathLike[str]) -> VWText:
    """Refer to a file in Vowpal Wabbit's text format (VW text), to pass as `X`.

    The file is read each time it is used. It has its own labels and weights, so leave out `y` and
    `sample_weight`.

    Parameters
    ----------
    path : str or path-like
        The file, which may be compressed with gzip or zstd.

    Returns
    -------
    VWText
        A reference to the file, which estimators take as `X` or `eval_set`.

    Raises
    ------
    FileNotFoundError
        If there is no such file.

    Examples
    --------
    >>> import leveret as lv, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "trees.vw")
    ...     _ = path.write_text("1 | oak\\n2 | elm\\n")
    ...     lv.OneAgainstAll().fit(lv.read_vw(path)).predict(lv.read_vw(path))
    array([1, 2])
    """
    os.stat(path)  # a missing file fails here, and not at its first use
    return VWText(os.path.abspath(path))


def open_data(X: Any, expected: Collection[str] = ()) -> Data:
    """Opens `X`. The columns `expected` by a model tell whether a series is a row or a column."""
    if isinstance(X, np.ndarray):
        if X.dtype.names:
            return _from_columns({name: X[name] for name in X.dtype.names})
        return _open_sequence(X) if X.ndim == 1 else Matrix(X)
    if "pyarrow" in sys.modules and isinstance(X, (pa.RecordBatch, pa.Table)):
        return Table(X, "pyarrow")
    if isinstance(X, Data):
        return X
    if isinstance(X, VWText):
        return VWData(X.path)
    if hasattr(type(X), "tocsr"):
        return Matrix(X)
    library = library_of(X)
    if (row := _as_row(X, library, expected)) is not None:
        return DictRows([row], keyed=False)
    if isinstance(X, Mapping):
        return _from_columns(X)
    if isinstance(X, str | bytes | os.PathLike):
        raise InputTypeError(
            "X is a single string or path, but not that of a table's file; for VW text use "
            "read_vw(path), for a folder a pathlib.Path, and for one text a list of it"
        )
    if data := _open_in_memory(X, library, expected):
        return data
    if opener := opener_of(X):
        return Stream(opener, open_batch)
    raise InputTypeError(f"X is {type(X).__name__}; {_WHAT_WORKS}")


def _open_in_memory(X: Any, library: str, expected: Collection[str]) -> Data | None:
    if isinstance(X, list | tuple):
        return _open_sequence(X)
    if library:
        is_sized = hasattr(type(X), "__len__") and hasattr(type(X), "__array__")
        if library == "duckdb" or not is_sized:
            return None
        if len(getattr(X, "shape", ())) == 2:
            return Table(X, library)
        if library != "pyarrow" or not pa.types.is_struct(X.type):
            return _open_sequence(X)
    if hasattr(X, "__arrow_c_stream__"):
        if not isinstance(X, Sized):
            return None
        return Table(pa.RecordBatchReader.from_stream(X).read_all(), "pyarrow")
    if hasattr(X, "__arrow_c_array__"):
        array = pa.array(X)
        if not pa.types.is_struct(array.type):
            return _open_sequence(array)
        return Table(pa.RecordBatch.from_struct_array(array), "pyarrow")
    return open_data(np.asarray(X), expected) if hasattr(X, "__array__") else None


def _as_row(X: Any, library: str, expected: Collection[str]) -> Mapping[Any, Any] | None:
    """The cells of `X`, if it is one row of a table."""
    if isinstance(X, np.void) and X.dtype.names:
        return {name: X[name] for name in X.dtype.names}
    if isinstance(X, tuple) and hasattr(X, "_asdict"):
        cells: Mapping[str, object] = X._asdict()
        return None if cells.keys().isdisjoint(expected) else cells
    if library == "pyarrow" and isinstance(X, pa.StructScalar):
        return dict(X.as_py() or {})
    if library == "pandas" and isinstance(X, sys.modules["pandas"].Series):
        return X.to_dict() if _is_pandas_row(X, set(expected)) else None
    return None


def _is_pandas_row(X: Any, expected: set[str]) -> bool:
    """A row of a frame has column names as its index; a column has one as its `name`."""
    if expected == {str(X.name)}:
        return False
    if X.index.inferred_type in ("string", "mixed", "mixed-integer"):
        named_as_row = X.index.inferred_type == "string" and not isinstance(X.name, str | None)
        return named_as_row or (X.index.is_unique and any(name in X.index for name in expected))
    return 0 < len(X) == len(expected) and expected == set(map(str, X.index))


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    """A dict of columns; or of one row's cells, if any value is not a column."""
    if not all(map(_is_column, columns.values())):
        return DictRows([columns])
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise DataError(f"the columns have unequal lengths: {lengths}")
    return Table(columns, "dict", max(lengths.values(), default=0))


def _is_column(value: object) -> bool:
    is_cell = isinstance(value, str | bytes | dict) or value is np.ma.masked
    return isinstance(value, Sized) and not is_cell


def _open_sequence(X: Any) -> Data:
    """A list, a one-dimensional array or a single column."""
    items = (item.as_py() if hasattr(type(item), "as_py") else item for item in X)
    first = next((item for item in items if not is_missing(item) and _is_container(item)), None)
    if isinstance(first, str):
        return _from_columns({getattr(X, "name", None) or "text": X})
    if isinstance(first, Mapping):
        return DictRows(X.to_pylist() if hasattr(X, "to_pylist") else list(X))
    is_batch = _is_stream(first) or len(getattr(first, "shape", ())) == 2
    if is_batch or (isinstance(X, list | tuple) and not X):
        in_memory = all(library_of(item) == "pyarrow" and isinstance(item, Sized) for item in X)
        return Stream(Opener(lambda _: X, True, in_memory=in_memory), open_batch)
    return Matrix(X)


def _is_container(item: object) -> bool:
    return not isinstance(item, int | float) and (isinstance(item, Sized) or _is_stream(item))


def _is_stream(item: object) -> bool:
    return bool(library_of(item)) and opener_of(item) is not None


def open_batch(item: Any) -> Iterator[Data]:
    """Opens an item of a stream. It may itself be a stream, such as a dataset's fragment."""
    if library_of(item) and (opener := opener_of(item)):
        for part in opener.start(opener.columns or []):
            yield from open_batch(part)
        return
    if isinstance(item, tuple):  # a scanner's batch may come with its fragment
        item = getattr(item, "record_batch", item)
    try:
        data = open_data(item)
    except InputTypeError:
        data = None
    if data is None or (data.count is None and not (isinstance(item, list) and not item)):
        raise InputTypeError(f"X is a stream of {type(item).__name__}; {_WHAT_WORKS}")
    yield data
