"""Row operations on dense and CSR matrices alike. SciPy is imported only for the latter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def sparse() -> Any:
    try:
        import scipy.sparse
    except ImportError as error:
        raise ImportError(
            "learners other than Linear get tables and text as sparse matrices; install scipy"
        ) from error
    return scipy.sparse


def is_dense(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray)


def stack(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if all(map(is_dense, parts)):
        return np.concatenate(parts)
    return sparse().vstack([sparse().csr_matrix(part) for part in parts], format="csr")


def take(matrix: Any, rows: NDArray[Any]) -> Any:
    """The given rows, which are increasing. All of them need no copy."""
    return matrix if len(rows) == matrix.shape[0] else matrix[rows]


def cut(matrix: Any, start: int, stop: int) -> Any:
    return matrix if start == 0 and stop >= matrix.shape[0] else matrix[start:stop]


def prefixed(
    matrix: Any, rows: NDArray[Any], blocks: NDArray[Any], count: int, *, dense: bool
) -> Any:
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
