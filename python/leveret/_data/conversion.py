"""Converting one column of any library, or a list of Python objects, to an Arrow array."""

import datetime
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from leveret._core import unmistakable
from leveret._data import extensions, matrices
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError

_LISTS = (list, tuple, np.ndarray)
TIMES = (datetime.date, datetime.time)


def library_of(value: object) -> str:
    names = (base.__module__.partition(".")[0].lstrip("_") for base in type(value).__mro__)
    return next((name for name in names if name in ("pyarrow", "pandas", "polars", "duckdb")), "")


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def to_arrow(name: str, values: Any, *, codes: bool = False, mixed: bool = False) -> "pa.Array":
    """The column as an array or chunked array. Python objects that Arrow refuses become a category
    if they are `codes`, or strings if their types may be `mixed`."""
    try:
        return _convert(values, codes)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            return _convert_objects(values, codes, mixed)
        cause = f"expected values of one supported type ({error})"
        raise DataError(cause, column=name, row=_first_odd_row(values)) from error


def _first_odd_row(values: Iterable[Any]) -> int:
    """The first row with another type of value or item than the rows before it, or else 0."""
    types = (
        (row, (isinstance(value, _LISTS), type(item)))
        for row, value in enumerate(values)
        for item in (value if isinstance(value, _LISTS) else [value])
        if not is_missing(item)
    )
    _, first = next(types, (0, None))
    return next((row for row, kind in types if kind != first), 0)


def _convert(values: Any, codes: bool) -> "pa.Array":
    library = library_of(values)
    if library == "polars":
        return _from_polars(values, codes)
    if hasattr(values, "__arrow_c_stream__") and library != "pandas":
        return pa.chunked_array(values)
    if hasattr(values, "__arrow_c_array__"):
        return pa.array(values)
    dtype = getattr(values, "dtype", np.dtype(object))
    if library == "pandas" and hasattr(dtype, "fill_value"):  # sparse
        values = np.asarray(values)
        dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        if values.ndim == 2:
            return matrices.as_lists(matrices.prepare(values)[1])
        if not dtype.isnative or dtype.itemsize > 8:
            values = values.astype(dtype.newbyteorder("=") if dtype.itemsize <= 8 else np.float64)
    kind = _map_type(values) if isinstance(dtype, np.dtype) and dtype.kind == "O" else None
    return pa.array(values, kind, from_pandas=True)


def _map_type(values: Iterable[object]) -> "pa.DataType | None":
    """A map type for a column of dicts. Arrow would infer a struct, with all keys in each row."""
    kind = None
    for value in values:
        if isinstance(value, dict):
            numbered = isinstance(next(iter(value), None), int | np.integer)
            kind = pa.map_(pa.int64() if numbered else pa.string(), pa.float64())
            if value:
                break
        elif isinstance(value, _LISTS) and not is_missing(value):
            if len(value):
                return (inner := _map_type(value)) and pa.list_(inner)
        elif not is_missing(value):
            break
    return kind


def _from_polars(series: Any, codes: bool) -> "pa.Array":
    pl = sys.modules["polars"]
    if series.dtype == pl.Object:
        return _convert(series.to_list(), codes)
    nested = isinstance(series.dtype, pl.List | pl.Array)
    if str(series.dtype.inner if nested else series.dtype) in ("Int128", "UInt128"):
        # Arrow has no such integers, but its decimals hold all but the largest.
        wrap = pl.List if nested else lambda kind: kind
        try:
            series = series.cast(wrap(pl.Decimal(38, 0)))
        except pl.exceptions.PolarsError:
            series = series.cast(wrap(pl.String if codes else pl.Float64))
    return series.to_arrow(compat_level=pl.CompatLevel.newest())


def _convert_objects(values: Any, codes: bool, mixed: bool = False) -> "pa.Array":
    """The slow way, for Python objects that Arrow refuses."""
    if codes:
        names = pa.array([code_name(value) for value in values])
        return names.dictionary_encode() if pa.types.is_string(names.type) else names
    cells = [None if is_missing(value) else value for value in values]
    present = [cell for cell in cells if cell is not None]
    if all(extensions.name_of_object(cell) for cell in present):
        return _convert_objects(cells, codes=True)
    if all(type(cell) in (int, float) for cell in present):
        return pa.array([None if cell is None else float(cell) for cell in cells])
    if not mixed:
        raise TypeError
    return pa.array(map(_text_of, cells), pa.large_string(), size=len(cells))


def _text_of(cell: object) -> object:
    if isinstance(cell, float | np.floating):
        return unmistakable(float(cell))
    return cell.isoformat() if isinstance(cell, TIMES) else code_name(cell)


def code_name(value: Any) -> object:
    """A category's value as the string that the core would hash for it: 11.0 is "11"."""
    if is_missing(value):
        return None
    if isinstance(value, _LISTS):
        return [code_name(item) for item in value]
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return np.format_float_positional(float(value) + 0.0, trim="-")
    if isinstance(value, int | np.integer):
        return str(int(value))
    if isinstance(value, str):
        return value
    if name := extensions.name_of_object(value):
        return name
    raise TypeError(value)


def chunks_of(column: "pa.Array") -> list["pa.Array"]:
    return list(getattr(column, "chunks", [column]))
