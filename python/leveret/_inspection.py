"""Weights by feature name."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from leveret._core import DataError
from leveret._engine import Engine
from leveret._inputs import TableInput, TextInput
from leveret._labels import class_name
from leveret._pieces import Faults

if TYPE_CHECKING:
    from leveret._core import Piece

_PER_CLASS = ("oaa", "woaa", "csoaa", "wap")


def _output(engine: Engine, label: Any) -> tuple[int, float]:
    """The output that speaks for a class, and the sign of the weights that favour it."""
    names, name = engine.describe()["classes"]["names"], class_name(label)
    if name not in names:
        raise ValueError(f"label is {label!r}, which is not among the model's classes")
    if engine.options["reduction"] in _PER_CLASS:
        return names.index(name), 1.0
    return 0, -1.0 if name == min(names) else 1.0


def top_features(engine: Engine, label: Any, count: int) -> Any:
    if not engine.options["keep_names"]:
        raise ValueError("top_features needs a model trained with keep_names=True")
    if label is None and engine.options["reduction"] in _PER_CLASS:
        raise ValueError("top_features needs the label of a class")
    output, sign = (0, 0.0) if label is None else _output(engine, label)
    found = engine.core.top_features(output, sign, count)
    return pa.table(
        {
            # Names that collide in a slot share its weight.
            "feature": pa.array([" | ".join(names) for names, _ in found], pa.string()),
            "weight": pa.array([(sign or 1) * weight for _, weight in found], pa.float32()),
        }
    )


def explain(engine: Engine, row: TextInput | TableInput, label: Any) -> Any:
    pieces: list[Piece] = []

    def keep(piece: "Piece") -> None:
        Faults(skip=False).check(piece)
        if len(piece["places"]):
            pieces.append(piece)
        if (
            len(pieces) > 1
            or len(piece["places"]) > 1
            or ("ldf" in engine.options["reduction"] and len(piece["classes"]) > 1)
        ):
            raise DataError("explain takes one row, but X has more")

    engine.core.scan(row, "entries with names", 1, keep)
    if not pieces:
        raise DataError("explain takes one row, but X has none")
    values, slots = pieces[0]["values"], pieces[0]["slots"].tolist()
    if label is None and engine.options["reduction"] in _PER_CLASS:
        names = engine.describe()["classes"]["names"]
        scores = {
            name: values @ engine.core.slot_weights(at, slots) for at, name in enumerate(names)
        }
        label = max(sorted(names), key=scores.__getitem__)
    output, sign = (0, 1.0) if label is None else _output(engine, label)
    weights = sign * engine.core.slot_weights(output, slots)
    table = pa.table(
        {
            "feature": pa.array(pieces[0]["names"], pa.string()),
            "value": values,
            "weight": weights,
            "contribution": values * weights,
        }
    )
    return table.take(np.argsort(-np.abs(values * weights), kind="stable"))
