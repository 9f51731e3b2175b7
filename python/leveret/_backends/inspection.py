"""Weights by feature name."""

from typing import TYPE_CHECKING

import numpy as np

from leveret._core import Model, shape
from leveret._data.labels import class_name
from leveret._data.scanned import BadRows
from leveret._errors import DataError
from leveret._types import Input, Scanned, Shape

if TYPE_CHECKING:
    import pyarrow as pa


def _shape(model: Model) -> Shape:
    return shape(model.options()["reduction"])


def _output(model: Model, label: object) -> tuple[int, float]:
    """The output that speaks for a class, and the sign of the weights that favour it."""
    names, name = model.classes()["names"], class_name(label)
    if name not in names:
        raise ValueError(f"label is {label!r}, which is not among the model's classes")
    if _shape(model).per_class:
        return names.index(name), 1.0
    return 0, -1.0 if name == min(names) else 1.0


def top_features(model: Model, label: object, count: int) -> "pa.Table":
    import pyarrow as pa

    if not model.options()["keep_names"]:
        raise ValueError("top_features needs a model trained with keep_names=True")
    if label is None and _shape(model).per_class:
        raise ValueError("top_features needs the label of a class")
    output, sign = (0, 0.0) if label is None else _output(model, label)
    found = model.top_features(output, sign, count)
    return pa.table(
        {
            # Names that collide in a slot share its weight.
            "feature": pa.array([" | ".join(names) for names, _ in found], pa.string()),
            "weight": pa.array([(sign or 1) * weight for _, weight in found], pa.float32()),
        }
    )


def explain(model: Model, row: Input, label: object) -> "pa.Table":
    import pyarrow as pa

    batches, has_candidates = list[Scanned](), _shape(model).label == "candidates"

    def keep(batch: Scanned) -> None:
        BadRows(skip=False).check(batch)
        if len(batch.places):
            batches.append(batch)
        count = len(batch.classes if has_candidates else batch.places)
        if len(batches) > 1 or max(count, len(batch.places)) > 1:
            raise DataError("explain takes one row, but X has more")

    model.scan(row, 1, keep, features=True, names=True)
    if not batches:
        raise DataError("explain takes one row, but X has none")
    values, slots = batches[0].values, batches[0].slots.tolist()
    if label is None and _shape(model).per_class:
        names = model.classes()["names"]
        scores = {name: values @ model.slot_weights(at, slots) for at, name in enumerate(names)}
        label = max(sorted(names), key=scores.__getitem__)
    output, sign = (0, 1.0) if label is None else _output(model, label)
    weights = sign * model.slot_weights(output, slots)
    table = pa.table(
        {
            "feature": pa.array(batches[0].names, pa.string()),
            "value": values,
            "weight": weights,
            "contribution": values * weights,
        }
    )
    return table.take(np.argsort(-np.abs(values * weights), kind="stable"))
