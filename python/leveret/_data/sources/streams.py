"""How to start each kind of stream. Their types are told by what they offer."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Any, NamedTuple

from leveret._data.conversion import library_of
from leveret._data.lazy_arrow import pa
from leveret._data.sources.parts import Part, parts_of_dataset, parts_of_parquet
from leveret._errors import DataError

_BATCH_ROWS = 1 << 16


class Opener(NamedTuple):
    start: Callable[[list[str]], Iterable[object]]  # batches with at least these columns
    replayable: bool
    columns: list[str] | None = None  # if they are known without reading
    schema: "pa.Schema | None" = None  # for its metadata, which batches may lack
    parts: Callable[[], list[Part]] = list
    in_memory: bool = False  # its batches are there already


def opener_of(X: Any) -> Opener | None:
    """`None` for what is in memory, or is no stream."""
    library = library_of(X)
    if library == "duckdb":  # a relation has a length, but runs its query to find it
        return _duckdb(X)
    if library and isinstance(X, Sized):
        return None
    if own := _LIBRARIES.get(library, lambda _: None)(X):
        return own
    # A library's own iterator comes first: through a C stream, errors lose their type.
    if hasattr(X, "__arrow_c_stream__") and not (library and isinstance(X, Iterable)):
        return Opener(lambda _: pa.RecordBatchReader.from_stream(X), replayable=False)
    if isinstance(X, Iterable):
        return Opener(lambda _: X, replayable=not (library or isinstance(X, Iterator)))
    return None


def _pyarrow(X: Any) -> Opener | None:
    def over(schema: "pa.Schema", start: Callable[[list[str]], Iterable[object]]) -> Opener:
        return Opener(start, True, schema.names, schema)

    def offers(name: str) -> bool:
        return hasattr(type(X), name)

    if offers("dataset_schema"):  # a scanner
        return Opener(lambda _: X.to_reader(), False, schema=X.dataset_schema)
    if offers("scanner"):  # a dataset or a fragment
        schema = X.physical_schema if offers("physical_schema") else X.schema
        whole = over(schema, lambda kept: X.to_batches(columns=kept))
        return whole._replace(parts=partial(parts_of_dataset, X))
    if offers("fragments"):  # a ParquetDataset, which keeps its filters to itself
        dataset, rows = X._dataset, X._filter_expression  # noqa: SLF001
        whole = over(X.schema, lambda kept: dataset.to_batches(columns=kept, filter=rows))
        return whole._replace(parts=partial(parts_of_dataset, dataset, rows))
    if offers("nstripes"):
        return over(X.schema, lambda _: map(X.read_stripe, range(X.nstripes)))
    if offers("iter_batches"):
        whole = over(X.schema_arrow, lambda kept: X.iter_batches(columns=kept))
        return whole._replace(parts=partial(parts_of_parquet, X))
    if offers("num_record_batches"):
        return over(X.schema, lambda _: map(X.get_batch, range(X.num_record_batches)))
    if offers("to_reader"):  # an Acero plan, or a Flight stream
        return Opener(lambda _: X.to_reader(), replayable=False)
    return None


def _polars(X: Any) -> Opener | None:
    def run(kept: list[str]) -> Iterable[object]:
        # To Polars these names are patterns, even where it has found them itself.
        patterns = any(name == "*" or (name[:1], name[-1:]) == ("^", "$") for name in kept)
        query = X.select(kept) if kept and not patterns else X
        return query.collect_batches() if hasattr(query, "collect_batches") else [query.collect()]

    if hasattr(X, "collect_schema"):
        return Opener(run, True, X.collect_schema().names())
    if hasattr(X, "next_batches"):
        return Opener(lambda _: (one[0] for one in iter(lambda: X.next_batches(1), None)), False)
    return None


def duckdb_batches(result: Any) -> Iterable["pa.RecordBatch"]:
    """Through DuckDB's own reader: its capsule may serve only once, and load everything."""
    ways = ("to_arrow_reader", "fetch_arrow_reader", "fetch_record_batch")
    way = next(way for way in ways if hasattr(type(result), way))
    return getattr(result, way)(_BATCH_ROWS) or ()  # a spent result may give `None`


def _duckdb(X: Any) -> Opener | None:
    def run(kept: list[str]) -> Iterable[object]:
        if len({name.lower() for name in X.columns}) < len(X.columns):
            return duckdb_batches(X)  # SQL cannot tell them apart
        quoted = ('"' + name.replace('"', '""') + '"' for name in kept)
        return duckdb_batches(X.project(", ".join(quoted) or "*"))

    def fetch(_: list[str]) -> Iterable[object]:
        try:
            # Its advice on speed is about a call that the user did not make.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return duckdb_batches(X)
        except sys.modules["duckdb"].InvalidInputException as error:
            raise DataError(
                f"the connection has no result to read ({error}); a result can be read only once, "
                "so execute the query again, or pass con.sql(query)"
            ) from error

    if hasattr(type(X), "project"):
        return Opener(run, True, list(X.columns))
    return Opener(fetch, replayable=False) if hasattr(type(X), "cursor") else None


_LIBRARIES = {"pyarrow": _pyarrow, "polars": _polars}
