"""The figures of an evaluation."""

import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from leveret._data.arrays import ClassArray
from leveret._data.labels import class_array
from leveret._types import ClassName

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured. Means are weighted, and figures that do not apply are NaN.

    >>> import leveret as lv
    >>> X, y = ["oak", "elm", "oak"], ["a", "b", "b"]
    >>> result = lv.OneAgainstAll().fit(X[:2], y[:2]).evaluate(X, y)
    >>> round(result.accuracy, 2), result.confusion_matrix.tolist()
    (0.67, [[1.0, 0.0], [1.0, 1.0]])
    """

    __module__ = "leveret"
    rows: int
    """The labelled rows, or groups of candidates."""
    rows_skipped: int = 0
    accuracy: float = math.nan
    """The share of answers that were the label, or as cheap as any."""
    log_loss: float = math.nan
    mean_cost: float = math.nan
    """Without costs, a mistake costs 1."""
    mean_squared_error: float = math.nan
    mean_absolute_error: float = math.nan
    r2: float = math.nan
    _names: tuple[ClassName, ...] = ()
    _pairs: dict[tuple[int, int], float] = field(default_factory=dict)

    @property
    def classes(self) -> ClassArray:
        """The model's classes, then any that only a cost matrix or the evaluated data has."""
        kinds = {type(name) for name in self._names}
        return class_array(self._names) if len(kinds) < 2 else np.array(self._names, object)

    @property
    def confusion_matrix(self) -> NDArray[np.float64]:
        """The weight of rows by true and predicted class. With costs, the cheapest is true."""
        matrix = np.zeros((len(self._names),) * 2)
        for pair, weight in self._pairs.items():
            matrix[pair] = weight
        return matrix

    @property
    def per_class(self) -> "pa.Table":
        """An Arrow table of class, support, precision, recall and f1."""
        import pyarrow as pa

        support, predicted, right = np.zeros((3, len(self._names)))
        for (true, answer), weight in self._pairs.items():
            support[true] += weight
            predicted[answer] += weight
            right[true] += weight * (true == answer)
        mixed = len({type(name) for name in self._names}) > 1
        with np.errstate(invalid="ignore"):
            return pa.table(
                {
                    "class": [str(name) if mixed else name for name in self._names],
                    "support": support,
                    "precision": right / predicted,
                    "recall": right / support,
                    "f1": 2 * right / (support + predicted),
                }
            )

    def __repr__(self) -> str:
        figures = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        shown = [
            f"{name}={round(value, 4)}" for name, value in figures.items() if not math.isnan(value)
        ]
        return f"Evaluation({', '.join(shown)})"
