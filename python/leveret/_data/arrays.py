"""Names for the kinds of array that the layers pass around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Integers: TypeAlias = NDArray[np.integer]
Flags: TypeAlias = NDArray[np.bool_]
ClassArray: TypeAlias = NDArray[Any]  # integers, booleans, or strings as objects
FeatureMatrix: TypeAlias = Any  # a numpy array or a CSR matrix; SciPy has no types
