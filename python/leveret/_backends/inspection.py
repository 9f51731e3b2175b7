"""Weights by feature name."""

from itertools import compress

import numpy as np

from leveret._backends.decisions import joined
from leveret._backends.words import word_totals
from leveret._core import Model, shape
from leveret._data.arrays import Floats
from leveret._data.labels.recognition import class_array, class_name
from leveret._data.labels.scanned import BadRows
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError
from leveret._spec.learners import capabilities_in
from leveret._types import Effect, Feature, Input, Ranked, Scanned, Shape

_TREND = "^trend"


def _shape(model: Model) -> Shape:
    return shape(model.options()["reduction"])


def _output(model: Model, label: object) -> tuple[int, float]:
    """The index of the output that scores this class, and the sign of weights that favour it."""
    names, name = model.classes()["names"], class_name(label)
    if name not in names:
        raise ValueError(f"label is {label!r}, which is not among the model's classes")
    if _shape(model).per_class:
        return names.index(name), 1.0
    return 0, -1.0 if name == min(names) else 1.0


def _require_linear(model: Model, method: str) -> None:
    if not capabilities_in(model.options()).linear:
        raise TypeError(
            f"{method} is only for linear models: in a network, what a feature adds depends on the "
            "other features; use explain on a row"
        )


def _peak(effect: Effect, sign: float) -> Feature:
    """A curve as one entry of `top_features`, named after the place of its strongest effect."""
    name, places, effects = effect
    at = int(np.argmax(sign * np.array(effects) if sign else np.abs(effects)))
    is_trend = name.endswith(_TREND)
    if len(places) == 2:  # a straight line, whose ends are drawn where there may be no data
        end = (("low", "high"), ("early", "late"))[is_trend][at]
        return Feature([f"{name} {end}"], effects[at])
    place = np.datetime64(int(places[at]), "s") if is_trend else f"{places[at]:.4g}"
    return Feature([f"{name} near {place}"], effects[at])


def effect(model: Model, column: str, label: object) -> Effect:
    """Without a label, two classes give the effect on the second against the first."""
    _require_linear(model, "effect")
    names = sorted(model.classes()["names"])
    sides = [(0, 1.0)] if label is None else [_output(model, label)]
    if label is None and _shape(model).per_class:
        if len(names) != 2:
            raise ValueError("the effect differs from class to class; give the label of one")
        sides = [(_output(model, names[1])[0], 1.0), (_output(model, names[0])[0], -1.0)]
    curves = [{each.name: each for each in model.effects(output)} for output, _ in sides]
    if (name := column if column in curves[0] else column + _TREND) not in curves[0]:
        known = [each.removesuffix(_TREND) for each in curves[0]][:10]
        raise ValueError(f"column {column!r} has no curve; these have one: {known}")
    signed = [
        sign * np.array(own[name].effects) for own, (_, sign) in zip(curves, sides, strict=True)
    ]
    return curves[0][name]._replace(effects=np.sum(signed, axis=0).tolist())


def top_features(model: Model, label: object, count: int) -> "pa.Table":
    _require_linear(model, "top_features")
    if capabilities_in(model.options()).online and not model.status().is_online:
        raise TypeError("a compact model keeps no names of features; use explain on a row")
    if not model.options()["keep_names"]:
        raise ValueError("top_features needs a model trained with keep_names=True")
    if label is None and _shape(model).per_class:
        raise ValueError("top_features needs the label of a class")
    output, sign = (0, 0.0) if label is None else _output(model, label)
    found = model.top_features(output, sign, count)
    found += [_peak(effect, sign) for effect in model.effects(output) if any(effect.effects)]
    found = sorted(found, key=lambda each: -(sign * each.weight or abs(each.weight)))[:count]
    return pa.table(
        {
            # Names that collide in a slot share its weight.
            "feature": pa.array([" | ".join(names) for names, _ in found], pa.string()),
            "weight": pa.array([(sign or 1) * weight for _, weight in found], pa.float32()),
        }
    )


def weights(model: Model) -> "pa.Table":
    _require_linear(model, "weights")
    if not capabilities_in(model.options()).scores_every_class:
        raise TypeError(
            "weights is only for linear models, and not for a tree; use explain on a row"
        )
    found = model.weight_list()
    names = pa.array([" | ".join(own) or None for own in found.names], pa.string())
    columns = {
        "feature": names.take(found.features)
        if found.names
        else pa.nulls(len(found.slots), pa.string()),
        "slot": found.slots,
    }
    if _shape(model).per_class:
        columns["label"] = pa.array(class_array(model.classes()["names"])).take(found.outputs)
    return pa.table(columns | {"weight": found.weights})


def explain(model: Model, row: Input, label: object, *, by_word: bool) -> "pa.Table":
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
    values = batches[0].values
    entries = list(zip(batches[0].slots.tolist(), values.tolist(), strict=True))
    if label is None and _shape(model).per_class:
        best: list[Ranked] = []
        model.rank(row, 1, None, {"count": 1}, lambda _, ranked: best.append(ranked))
        label = sorted(model.classes()["names"])[joined(best).numbers[0]]
    output, sign = (0, 1.0) if label is None else _output(model, label)
    weights = sign * np.array(model.slot_weights(output, entries), np.float32)
    curved = {each.name for each in model.effects(output)}
    features, values, weights = _with_curves_whole(batches[0].names, values, weights, curved)
    if by_word:
        totals = word_totals(features, (values * weights).tolist(), model)
        features, weights = list(totals), np.array(list(totals.values()), np.float32)
        values = np.ones_like(weights)
    table = pa.table(
        {
            "feature": pa.array(features, pa.string()),
            "value": values,
            "weight": weights,
            "contribution": values * weights,
        }
    )
    return table.take(np.argsort(-np.abs(values * weights), kind="stable"))


def _with_curves_whole(
    names: list[str], values: Floats, weights: Floats, curved: set[str]
) -> tuple[list[str], Floats, Floats]:
    """Joins the features of each curve into one, with value 1 and their total contribution."""
    firsts: dict[str, int] = {}
    values, weights, kept = values.copy(), weights.copy(), np.ones(len(names), bool)
    for at, name in enumerate(names if curved else ()):
        if name in curved or not curved.isdisjoint(name.split("*")):
            added, first = values[at] * weights[at], firsts.setdefault(name, at)
            values[at], weights[at], kept[at] = 1, 0, first == at
            weights[first] += added
    return list(compress(names, kept)), values[kept], weights[kept]
