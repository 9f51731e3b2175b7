"""Names for the kinds of array that the layers pass around, and runs of equal values."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Integers: TypeAlias = NDArray[np.integer]
Flags: TypeAlias = NDArray[np.bool_]
ClassArray: TypeAlias = NDArray[Any]  # integers, booleans, or strings as objects
FeatureMatrix: TypeAlias = Any  # a numpy array or a CSR matrix; SciPy has no types


def group_ends(keys: NDArray[Any]) -> Integers:
    """The index after each run of equal keys: [a, a, b] gives [2, 3]."""
    return np.append(np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(keys))
