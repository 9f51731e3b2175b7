"""Combining models that went on from a common base, by what each has learned since."""

import math
from dataclasses import dataclass, replace

from .classes import NumberedClasses
from .learner import Learner, Slot
from .model import Model


@dataclass
class Share:
    """One part's learner for one class."""

    learner: Learner
    importance: float  # learned by the whole part since the base


def merge(parts: list[Model], base: Model | None = None, by_importance: bool = False) -> Model:
    base = base or type(parts[0])(parts[0].options)
    merged = base.copy()
    for part in parts:
        _add_shared_state(merged, part, base)
    for key, members in merged.learners.items():
        for member, learner in enumerate(members):
            shares = [
                Share(part.learners[key][member], part.clock - base.clock)
                for part in parts
                if key in part.learners
            ]
            _merge_learner(learner, shares, key in base.learners, by_importance)
    return merged


def _add_shared_state(merged: Model, part: Model, base: Model) -> None:
    if not isinstance(part.classes, NumberedClasses):
        merged.admit(part.classes.keys, None)
    elif part.classes.indexing is not None:
        merged.admit([part.classes.label(part.classes.count)], None)
    merged.widen(part.low, part.high)
    merged.clock += part.clock - base.clock
    merged.rows_learned += part.rows_learned - base.rows_learned
    merged.closest_call = min(merged.closest_call, part.closest_call)
    total, now, before = merged.cost_statistics, part.cost_statistics, base.cost_statistics
    total.examples += now.examples - before.examples
    total.spread_sum += now.spread_sum - before.spread_sum
    total.magnitude_sum += now.magnitude_sum - before.magnitude_sum


def _merge_learner(
    merged: Learner, shares: list[Share], is_in_base: bool, by_importance: bool
) -> None:
    """`merged` starts as the base's learner, or as a fresh one for a class new since then."""
    base_norm, base_importance = merged.norm_sum, merged.importance_sum
    for share in shares:
        start = share.learner.sums_start
        merged.norm_sum += share.learner.norm_sum - (base_norm if is_in_base else start)
        merged.importance_sum += share.learner.importance_sum - (
            base_importance if is_in_base else start
        )

    importances = [share.importance for share in shares]
    if sum(importances) > 0:
        merged.l1_threshold = _mean([s.learner.l1_threshold for s in shares], importances)
        logarithms = [math.log(share.learner.l2_factor) for share in shares]
        merged.l2_factor = math.exp(_mean(logarithms, importances))

    for index in {index for share in shares for index in share.learner.slots}:
        before = merged.slots.get(index, merged.fresh_slot())
        changed = [share for share in shares if share.learner.slots.get(index, before) != before]
        if changed:
            merged.slots[index] = _merge_slot(merged, index, before, changed, by_importance)


def _merge_slot(
    merged: Learner, index: int, before: Slot, changed: list[Share], by_importance: bool
) -> Slot:
    options = merged.options
    slots = [_in_frame_of(merged, share.learner, index) for share in changed]
    scale = max(slot.scale for slot in [before, *slots])
    gains = [slot.squared_gradients - before.squared_gradients for slot in slots]
    votes = (
        gains if options.adaptive and not by_importance else [share.importance for share in changed]
    )
    if sum(votes) > 0:
        weight = _mean([slot.weight_at_scale(scale, options) for slot in slots], votes)
    else:
        weight = before.weight_at_scale(scale, options)
    return Slot(weight, before.squared_gradients + sum(gains), scale)


def _in_frame_of(merged: Learner, part: Learner, index: int) -> Slot:
    """The stored weight that has the same effect under the merged penalties."""
    slot = part.slots[index]
    size, threshold = abs(slot.weight), part.l1_threshold
    above = max(size - threshold, 0.0) * part.l2_factor / merged.l2_factor
    below = min(size, threshold) * merged.l1_threshold / threshold if threshold else 0.0
    return replace(slot, weight=math.copysign(above + below, slot.weight))


def _mean(values: list[float], weights: list[float]) -> float:
    return sum(v * w for v, w in zip(values, weights, strict=True)) / sum(weights)
