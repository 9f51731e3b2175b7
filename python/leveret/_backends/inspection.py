"""Weights by feature name."""

from itertools import compress

import numpy as np

from leveret._backends.decisions import joined
from leveret._backends.native import NativeBackend
from leveret._backends.words import word_totals
from leveret._data.arrays import Floats
from leveret._data.labels.recognition import class_array, class_name
from leveret._data.labels.scanned import BadRows
from leveret._data.lazy_arrow import pa
from leveret._errors import DataError
from leveret._types import Effect, Feature, Input, Ranked, Scanned

TREND = "^trend"


def _output(backend: NativeBackend, label: object) -> tuple[int, float]:
    """The index of the output that scores this class, and the sign of weights that favour it."""
    names, name = backend.model.classes()["names"], class_name(label)
    if name not in names:
        raise ValueError(f"label is {label!r}, which is not among the model's classes")
    if backend.shape.per_class:
        return names.index(name), 1.0
    return 0, -1.0 if name == min(names) else 1.0


def outputs_for(backend: NativeBackend, label: object) -> list[tuple[int, float]] | None:
    """The outputs that make up a label's score, each with its sign.

    Without a label, two classes give the second against the first, and more give `None`.
    """
    if label is not None:
        return [_output(backend, label)]
    if not backend.shape.per_class:
        return [(0, 1.0)]
    if len(names := backend.classes().tolist()) != 2 or backend.shape.label == "set":
        return None
    return [(_output(backend, names[1])[0], 1.0), (_output(backend, names[0])[0], -1.0)]


def _require_linear(backend: NativeBackend, method: str) -> None:
    if not backend.capabilities.linear:
        raise TypeError(
            f"{method} is only for linear models: in a network, what a feature adds depends on the "
            "other features; use explain on a row"
        )


def _peak(effect: Effect, sign: float) -> Feature:
    """A curve as one entry of `top_features`, named after the place of its strongest effect."""
    name, places, effects = effect
    at = int(np.argmax(sign * np.array(effects) if sign else np.abs(effects)))
    is_trend = name.endswith(TREND)
    if len(places) == 2:  # a straight line, whose ends are drawn where there may be no data
        end = (("low", "high"), ("early", "late"))[is_trend][at]
        return Feature([f"{name} {end}"], effects[at])
    place = np.datetime64(int(places[at]), "s") if is_trend else f"{places[at]:.4g}"
    return Feature([f"{name} near {place}"], effects[at])


def effect(backend: NativeBackend, column: str, label: object) -> Effect | None:
    """A linear model's curve for a column of numbers or dates, if it has one."""
    if not (backend.capabilities.linear and (sides := outputs_for(backend, label))):
        return None
    curves = [{each.name: each for each in backend.model.effects(output)} for output, _ in sides]
    if (name := column if column in curves[0] else column + TREND) not in curves[0]:
        return None
    pairs = zip(curves, sides, strict=True)
    signed = [sign * np.array(own[name].effects) for own, (_, sign) in pairs]
    return curves[0][name]._replace(effects=np.sum(signed, axis=0).tolist())


def top_features(backend: NativeBackend, label: object, count: int) -> "pa.Table":
    _require_linear(backend, "top_features")
    if backend.capabilities.resumes and not backend.status().is_online:
        raise TypeError("a compact model keeps no names of features; use explain on a row")
    if not backend.options["keep_names"]:
        raise ValueError("top_features needs a model trained with keep_names=True")
    if label is None and backend.shape.per_class:
        raise ValueError("top_features needs the label of a class")
    output, sign = (0, 0.0) if label is None else _output(backend, label)
    found = backend.model.top_features(output, sign, count)
    found += [
        _peak(effect, sign) for effect in backend.model.effects(output) if any(effect.effects)
    ]
    found = sorted(found, key=lambda each: -(sign * each.weight or abs(each.weight)))[:count]
    # Names that collide in a slot share its weight.
    features = pa.array([" | ".join(names) for names, _ in found], pa.string())
    signed = pa.array([(sign or 1) * weight for _, weight in found], pa.float32())
    return pa.table({"feature": features, "weight": signed})


def weights(backend: NativeBackend) -> "pa.Table":
    _require_linear(backend, "weights")
    if not backend.capabilities.scores_every_class:
        raise TypeError(
            "weights is only for linear models, and not for a tree; use explain on a row"
        )
    found = backend.model.weight_list()
    names = pa.array([" | ".join(own) or None for own in found.names], pa.string())
    features = names.take(found.features) if len(names) else pa.nulls(len(found.slots), pa.string())
    columns = {"feature": features, "slot": found.slots}
    if backend.shape.per_class:
        columns["label"] = pa.array(class_array(backend.model.classes()["names"])).take(
            found.outputs
        )
    return pa.table(columns | {"weight": found.weights})


def explain(backend: NativeBackend, row: Input, label: object, *, by_word: bool) -> "pa.Table":
    batches, has_candidates = list[Scanned](), backend.shape.label == "candidates"

    def keep(batch: Scanned) -> None:
        BadRows(skip=False).check(batch)
        if len(batch.places):
            batches.append(batch)
        count = len(batch.classes if has_candidates else batch.places)
        if len(batches) > 1 or max(count, len(batch.places)) > 1:
            raise DataError("explain takes one row, but X has more")

    backend.model.scan(row, 1, keep, features=True, names=True)
    if not batches:
        raise DataError("explain takes one row, but X has none")
    values = batches[0].values
    entries = list(zip(batches[0].slots.tolist(), values.tolist(), strict=True))
    if label is None and backend.shape.per_class:
        best: list[Ranked] = []
        backend.model.rank(row, 1, None, {"count": 1}, lambda _, ranked: best.append(ranked))
        label = backend.classes().tolist()[joined(best).numbers[0]]
    output, sign = (0, 1.0) if label is None else _output(backend, label)
    weights = sign * np.array(backend.model.slot_weights(output, entries), np.float32)
    curved = {each.name for each in backend.model.effects(output)}
    features, values, weights = _with_curves_whole(batches[0].names, values, weights, curved)
    if by_word:
        totals = word_totals(features, (values * weights).tolist(), backend.model)
        features, weights = list(totals), np.array(list(totals.values()), np.float32)
        values = np.ones_like(weights)
    names, parts = pa.array(features, pa.string()), values * weights
    table = pa.table({"feature": names, "value": values, "weight": weights, "contribution": parts})
    return table.take(np.argsort(-np.abs(parts), kind="stable"))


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
