"""How to start reading each library's streams. Types are recognised by their methods."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from leveret._data.conversion import library_of
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError

_DUCKDB_BATCH_ROWS = 1 << 16

# Starts a pass, and gives batches with at least the named columns.
Start: TypeAlias = Callable[[list[str]], Iterable[object]]


class Opener(NamedTuple):
    start: Start
    replayable: bool
    columns: list[str] | None = None  # if they are known without reading
    schema: "pa.Schema | None" = None  # for its metadata, which batches may lack
    parts: Callable[[], list[Start]] = list  # files or row groups, readable in any order
    in_memory: bool = False  # the stream is a list of Arrow batches


def opener_of(X: Any) -> Opener | None:
    """`None` if `X` is a table in memory, or anything else that is not a stream."""
    library = library_of(X)
    if library == "duckdb":  # a relation has a length, but runs its query to find it
        return _duckdb(X)
    if library and isinstance(X, Sized):
        return None
    openers = {"pyarrow": _pyarrow, "polars": _polars}
    if library in openers and (opener := openers[library](X)):
        return opener
    # A library's own iterator comes first: through a C stream, errors lose their type.
    if hasattr(X, "__arrow_c_stream__") and not (library and isinstance(X, Iterable)):
        return Opener(lambda _: pa.RecordBatchReader.from_stream(X), replayable=False)
    if isinstance(X, Iterable):
        return Opener(lambda _: X, replayable=not (library or isinstance(X, Iterator)))
    return None


def _pyarrow(X: Any) -> Opener | None:
    def replayable(schema: "pa.Schema", start: Start, parts: Any = list) -> Opener:
        return Opener(start, True, schema.names, schema, parts)

    def of_dataset(schema: "pa.Schema", dataset: Any, rows: object = None) -> Opener:
        parts = partial(_dataset_parts, dataset, rows)
        return replayable(schema, lambda kept: dataset.to_batches(columns=kept, filter=rows), parts)

    def row_groups(groups: list[int] | None) -> Start:
        return lambda kept: X.iter_batches(row_groups=groups, columns=kept)

    offers = partial(hasattr, type(X))
    if offers("scanner"):  # a dataset or a fragment
        return of_dataset(X.physical_schema if offers("physical_schema") else X.schema, X)
    if offers("fragments"):  # a ParquetDataset, whose filter is private
        return of_dataset(X.schema, X._dataset, X._filter_expression)  # noqa: SLF001
    if offers("nstripes"):  # an ORC file
        return replayable(X.schema, lambda _: map(X.read_stripe, range(X.nstripes)))
    if offers("iter_batches"):  # a Parquet file
        groups = [row_groups([group]) for group in range(X.num_row_groups)]
        return replayable(X.schema_arrow, row_groups(None), groups.copy)
    if offers("num_record_batches"):  # an IPC file
        return replayable(X.schema, lambda _: map(X.get_batch, range(X.num_record_batches)))
    if offers("to_reader"):  # a scanner, an Acero plan or a Flight stream
        return Opener(lambda _: X.to_reader(), False, schema=getattr(X, "dataset_schema", None))
    return None


def _dataset_parts(dataset: Any, rows: object) -> list[Start]:
    """The row groups or files of a dataset, under the filter `rows`."""
    import pyarrow.dataset as ds

    if not isinstance(dataset, ds.FileSystemDataset):
        return []
    # A filtered dataset hides its fragments, so the filter is taken off a copy.
    dataset = dataset.filter(ds.scalar(True) if rows is None else rows)
    rows = dataset._scan_options.pop("filter")  # noqa: SLF001
    parts: list[Any] = []
    for file in dataset.get_fragments(rows):
        is_parquet = isinstance(file, ds.ParquetFileFragment)
        parts += file.split_by_row_group(rows, dataset.schema) if is_parquet else [file]
    return [partial(part.to_batches, dataset.schema, filter=rows) for part in parts]


def _polars(X: Any) -> Opener | None:
    def run(kept: list[str]) -> Iterable[object]:
        # Polars reads these names as patterns, even if a column is called so.
        patterns = any(name == "*" or (name[:1], name[-1:]) == ("^", "$") for name in kept)
        query = X.select(kept) if kept and not patterns else X
        return query.collect_batches() if hasattr(query, "collect_batches") else [query.collect()]

    if hasattr(X, "collect_schema"):
        return Opener(run, True, X.collect_schema().names())
    if hasattr(X, "next_batches"):
        return Opener(lambda _: (one[0] for one in iter(lambda: X.next_batches(1), None)), False)
    return None


def _duckdb_batches(result: Any) -> Iterable["pa.RecordBatch"]:
    """Avoids DuckDB's Arrow capsule, which may work only once and load all rows."""
    ways = ("to_arrow_reader", "fetch_arrow_reader", "fetch_record_batch")
    way = next(way for way in ways if hasattr(type(result), way))
    return getattr(result, way)(_DUCKDB_BATCH_ROWS) or ()  # a spent result may give `None`


def _duckdb(X: Any) -> Opener | None:
    def run(kept: list[str]) -> Iterable[object]:
        if len({name.lower() for name in X.columns}) < len(X.columns):
            return _duckdb_batches(X)  # SQL cannot tell them apart
        quoted = ('"' + name.replace('"', '""') + '"' for name in kept)
        return _duckdb_batches(X.project(", ".join(quoted) or "*"))

    def fetch(_: list[str]) -> Iterable[object]:
        try:
            # DuckDB warns about the speed of a call that the user did not make.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return _duckdb_batches(X)
        except sys.modules["duckdb"].InvalidInputException as error:
            raise DataError(
                f"the connection has no result to read ({error}); a result can be read only once, "
                "so execute the query again, or pass con.sql(query)"
            ) from error

    if hasattr(type(X), "project"):
        return Opener(run, True, list(X.columns))
    return Opener(fetch, replayable=False) if hasattr(type(X), "cursor") else None
