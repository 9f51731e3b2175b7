"""What each column adds to a score, compared with a typical row."""

import numpy as np

import leveret._core as core
from leveret._backends.inspection import TREND, outputs_for
from leveret._backends.native import NativeBackend
from leveret._data.arrays import Floats, Integers
from leveret._data.columns.sample import Sample, numbers_in
from leveret._data.dataset import Dataset
from leveret._data.extensions import plain_array
from leveret._data.lazy_arrow import pa
from leveret._data.sources.stored import Reading
from leveret._data.sources.tables import Matrix, VWData
from leveret._errors import DataError

BASELINE = "(baseline)"
_FEWEST_ROWS = 5


def importances(backend: NativeBackend) -> Floats:
    found = core.importances(backend.model, outputs_for(backend, None))
    return found / (found.sum() or 1)


def typical_numbers(backend: NativeBackend, column: str, label: object) -> tuple[Floats, Floats]:
    """The column's numbers in made-up rows like those of training, and their contributions."""
    for name in (column, column + TREND) if backend.status().has_typical_row else ():
        numbers, parts = core.typical_numbers(backend.model, name, outputs_for(backend, label))
        if numbers:
            # The contribution of a few rows would be mostly that of their other columns.
            _, which, counts = np.unique(numbers, return_inverse=True, return_counts=True)
            is_usual = (counts[which] >= _FEWEST_ROWS) | (counts.max() < _FEWEST_ROWS)
            return np.array(numbers)[is_usual], np.array(parts)[is_usual]
    return np.zeros(0), np.zeros(0)


def numbers_of(backend: NativeBackend, data: Dataset, column: str) -> Floats:
    """A column of rows in memory as the model reads it, with times in seconds."""
    if (count := data.source.count) is None:
        raise ValueError("X must be a table or an array in memory")
    if isinstance(data.source, Matrix):
        cells = _cells(backend, data, np.arange(count), np.full(count, int(column)))[1]
        return numbers_in([cells])
    return numbers_in(Sample(data, backend.layout() or {}, np.arange(count)).column(column))


def by_column(
    backend: NativeBackend, data: Dataset, label: object, threads: int | None
) -> "pa.Table":
    if isinstance(data.source, VWData):
        raise DataError('VW text has no columns; explain one line of it with by="feature"')
    explained = outputs_for(backend, label)
    with data.stored(None) as data:
        if isinstance(data.source, Reading):
            raise DataError("X is too large for a temporary file; explain it batch by batch")
        found = core.reasons(backend.model, data.input(backend.schema), explained, threads)
        sizes, owners = found.sizes.astype(np.int64), found.owners.astype(np.int64)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        names, values = _cells(backend, data, rows, owners)
    # Each row's baseline goes after its columns.
    ends = sizes.cumsum()
    lines = np.insert(np.arange(len(rows)), ends, len(rows))
    rows = np.insert(rows, ends, np.arange(len(sizes)))
    table = {
        "row": rows,
        "column": pa.concat_arrays([names, pa.array([BASELINE])]).take(lines),
        "value": values.take(pa.array(lines, mask=lines == len(values))),
        "contribution": np.insert(found.contributions, ends, found.baselines),
    }
    if explained is None:
        table["label"] = pa.array(backend.classes()).take(found.classes[rows])
    return pa.table(table)


def _cells(
    backend: NativeBackend, data: Dataset, rows: Integers, owners: Integers
) -> tuple["pa.Array", "pa.Array"]:
    """The name of each line's column, and its cell."""
    schema, count = backend.schema, data.source.count or 0
    assert schema
    if not len(rows):
        return pa.array([], pa.string()), pa.array(
            [], pa.float64() if schema.width else pa.large_string()
        )
    if schema.width:
        if isinstance(data.source, Matrix):
            matrix = data.source.original
            numbers = (matrix.tocsr() if hasattr(matrix, "tocsr") else matrix)[rows, owners]
        else:
            lines = Sample(data, {}, np.arange(count)).matrix()
            numbers = np.full(len(rows), np.nan) if lines is None else lines[owners, rows]
        values = pa.array(np.asarray(numbers, np.float64).ravel(), from_pandas=True)
        return pa.array(owners).cast(pa.string()), values
    batches = list(data.leading(schema, count))
    cells = [_as_text(batch[name]) for name in schema.columns for batch in batches]
    names = pa.array(schema.columns, pa.string())
    return names.take(owners), pa.concat_arrays(cells).take(owners * count + rows)


def _as_text(cells: "pa.Array") -> "pa.Array":
    try:
        return plain_array(cells).cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, maps and bytes
        texts = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.array(texts, pa.large_string())
