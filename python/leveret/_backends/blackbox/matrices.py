"""Row operations on dense and CSR matrices alike. SciPy is imported only for the latter."""

from collections.abc import Sequence
from types import ModuleType
from typing import cast

import numpy as np

from leveret._data.arrays import FeatureMatrix, Integers


def sparse() -> ModuleType:
    try:
        import scipy.sparse
    except ImportError as error:
        raise ImportError(
            "learners other than Linear get tables and text as sparse matrices; install scipy"
        ) from error
    return cast(ModuleType, scipy.sparse)


def is_dense(matrix: FeatureMatrix) -> bool:
    return isinstance(matrix, np.ndarray)


def stack(parts: Sequence[FeatureMatrix]) -> FeatureMatrix:
    if len(parts) == 1:
        return parts[0]
    if all(map(is_dense, parts)):
        return np.concatenate(parts)
    return sparse().vstack([sparse().csr_matrix(part) for part in parts], format="csr")


def take(matrix: FeatureMatrix, rows: Integers) -> FeatureMatrix:
    """The given rows, which are increasing. All of them need no copy."""
    return matrix if len(rows) == matrix.shape[0] else matrix[rows]


def cut(matrix: FeatureMatrix, start: int, stop: int) -> FeatureMatrix:
    return matrix if start == 0 and stop >= matrix.shape[0] else matrix[start:stop]


def prefixed(
    matrix: FeatureMatrix, rows: Integers, blocks: Integers, count: int, *, dense: bool
) -> FeatureMatrix:
    """Each of `rows`, moved into its own block out of `count` blocks of columns."""
    width = matrix.shape[1]
    if dense:
        source = np.asarray(matrix) if is_dense(matrix) else matrix.toarray()
        spread = np.zeros((len(rows), count, width), source.dtype)
        spread[np.arange(len(rows)), blocks] = source[rows]
        return spread.reshape(len(rows), count * width)
    chosen = sparse().csr_matrix(matrix)[rows]
    columns = chosen.indices + np.repeat(blocks.astype(np.int64) * width, np.diff(chosen.indptr))
    return sparse().csr_matrix((chosen.data, columns, chosen.indptr), (len(rows), count * width))
