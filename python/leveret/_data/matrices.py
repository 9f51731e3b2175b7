"""numpy arrays and SciPy matrices, in the forms that the core reads in place."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leveret._data.arrays import FeatureMatrix, Floats
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError
from leveret._types import Csr

IN_PLACE = (np.dtype(np.float32), np.dtype(np.float64))


def _floats(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype in IN_PLACE:
        return values if values.flags.aligned else values.copy()
    if values.dtype.kind == "c":
        raise DataError("Complex data not supported")
    if values.dtype.kind in "biuf":
        return values.astype(np.float32 if values.dtype.itemsize < 8 else np.float64)
    if values.dtype.kind == "O":
        if pandas := sys.modules.get("pandas"):  # numpy does not know its NA
            values = np.where(pandas.isna(values), np.nan, values)
        with suppress(ValueError):
            return values.astype(np.float64)
    raise DataError(
        f"found an array of {values.dtype}; expected numbers. Pass text and categories as named "
        "columns, such as a data frame"
    )


def _dense(given: Any) -> NDArray[Any]:
    """A plain array, in which masked values are NaN."""
    if type(given) is np.ndarray:
        return given
    try:
        if isinstance(given, list | tuple) and np.ma.MaskedArray in set(map(type, given)):
            given = np.ma.stack(given)
        values = np.asarray(given)
    except ValueError as error:
        raise DataError(f"the rows of X have unequal lengths ({error})") from error
    if not (isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given)):
        return values
    values = values if values.dtype.kind == "O" else _floats(values)
    return np.where(np.ma.getmaskarray(given), values.dtype.type(np.nan), values)


def prepare(given: Any) -> tuple[FeatureMatrix, NDArray[Any] | Csr]:
    """The matrix as an array or CSR matrix, and its parts for the core."""
    sparse = hasattr(given, "tocsr")
    matrix: Any = given if sparse else _dense(given)
    if matrix.ndim != 2:
        raise DataError(
            f"X has shape {matrix.shape}; expected rows and columns. Reshape your data with "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    if matrix.shape[1] == 0:
        raise DataError(
            f"found 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required."
        )
    if not sparse:
        values = _floats(matrix)
        return values if matrix.dtype.kind == "O" else matrix, values
    matrix = matrix.tocsr()
    starts = matrix.indptr
    if starts[0] != 0 or starts[-1] > len(matrix.indices) or (starts[1:] < starts[:-1]).any():
        # SciPy itself would read out of bounds below.
        raise DataError("the sparse matrix has an index out of bounds", column="indptr", row=0)
    if not matrix.has_canonical_format:
        # In SciPy, repeated entries add up. The learner would take them as separate features.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    index = np.promote_types(matrix.indptr.dtype, matrix.indices.dtype)
    starts, columns = (
        np.ascontiguousarray(part, index) for part in (matrix.indptr, matrix.indices)
    )
    return matrix, Csr(starts, columns, np.ascontiguousarray(_floats(matrix.data)), matrix.shape[1])


def as_lists(matrix: FeatureMatrix) -> "pa.Array":
    """A dense matrix as an Arrow array of its rows."""
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(matrix).ravel(), matrix.shape[1])


def as_batch(parts: Floats | Csr) -> "pa.RecordBatch":
    """A matrix as one Arrow column in the default namespace, which is how streams carry it."""
    if isinstance(parts, np.ndarray):
        return pa.record_batch({"": as_lists(parts)})
    starts, columns, values, _ = parts
    return pa.record_batch({"": pa.MapArray.from_arrays(starts.astype(np.int32), columns, values)})
