"""pyarrow and its compute functions, imported on first use. Matrices and VW text need neither."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

__all__ = ["pa", "pc"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        try:
            found = vars(self)[name] = getattr(import_module(self._name), name)
        except ImportError as error:
            if np.__version__.startswith("1."):
                error.add_note("pyarrow 27 and later need numpy 2; upgrade it or downgrade pyarrow")
            raise
        return found


if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.compute as pc
else:
    pa, pc = _LazyModule("pyarrow"), _LazyModule("pyarrow.compute")
