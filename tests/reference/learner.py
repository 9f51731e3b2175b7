"""One weight vector with its optimiser state, and the parts of an update."""

import math
from dataclasses import dataclass

from .example import Entry
from .options import Options


@dataclass
class Slot:
    weight: float = 0.0
    squared_gradients: float = 0.0
    scale: float = 0.0
    z: float = 0.0

    def weight_at_scale(self, scale: float, options: Options) -> float:
        if self.scale == 0:
            return self.weight
        return self.weight * (self.scale / scale) ** options.scale_exponent


class Learner:
    def __init__(self, options: Options, is_first_class: bool = True):
        self.options = options
        self.slots: dict[int, Slot] = {}
        # VW seeds these two sums for the first class alone.
        self.sums_start = options.start_time if is_first_class else 0.0
        self.norm_sum = self.sums_start
        self.importance_sum = self.sums_start
        # Penalties are lazy: they act on stored weights only when those are read.
        self.l1_threshold = 0.0
        self.l2_factor = 1.0

    def fresh_slot(self) -> Slot:
        return Slot(squared_gradients=self.options.start_time)

    def effective_weight(self, index: int) -> float:
        stored = self.slots[index].weight if index in self.slots else 0.0
        return math.copysign(max(abs(stored) - self.l1_threshold, 0.0), stored) * self.l2_factor

    def score(self, entries: list[Entry], initial: float = 0.0) -> float:
        return self.l2_factor * initial + sum(self.effective_weight(i) * x for i, x in entries)

    def first_sweep(
        self, entries: list[Entry], squared_gradient: float, importance: float
    ) -> float:
        """Updates the per-slot rates, and returns the change in score per unit of step."""
        rated_norm = scaled_norm = 0.0
        for index, x in entries:
            slot = self.slots.setdefault(index, self.fresh_slot())
            if self.options.adaptive:
                slot.squared_gradients += squared_gradient * x * x
            if self.options.normalized:
                if abs(x) > slot.scale:
                    slot.weight = slot.weight_at_scale(abs(x), self.options)
                    slot.scale = abs(x)
                scaled_norm += (x / slot.scale) ** 2
            rated_norm += x * x * self._rate(slot)
        if self.options.normalized:
            self.norm_sum += importance * scaled_norm
            self.importance_sum += importance
        return self._multiplier() * rated_norm

    def follow(self, entries: list[Entry], gradient: float, alpha: float) -> None:
        """FTRL-Proximal (McMahan and others, 2013)."""
        beta, l1, l2 = self.options.ftrl_beta, self.options.l1, self.options.l2
        for index, x in entries:
            slot, g = self.slots.setdefault(index, Slot()), gradient * x
            before, slot.squared_gradients = slot.squared_gradients, slot.squared_gradients + g * g
            root = math.sqrt(slot.squared_gradients)
            slot.z += g - (root - math.sqrt(before)) / alpha * slot.weight
            slot.weight = -math.copysign(max(abs(slot.z) - l1, 0), slot.z) / (
                l2 + (beta + root) / alpha
            )

    def penalise(self, step: float, effective_rate: float) -> float:
        """Applies l1 and l2, and returns the step in units of stored weight."""
        self.l2_factor *= 1 - self.options.l2 * effective_rate
        self.l1_threshold += self.options.l1 * effective_rate
        if self.l2_factor == 0:
            self._fold_penalties()
        return step / self.l2_factor

    def second_sweep(self, entries: list[Entry], step: float) -> None:
        for index, x in entries:
            slot = self.slots[index]
            slot.weight += step * self._multiplier() * x * self._rate(slot)
        if self.l2_factor < 1e-9 or self.l1_threshold > 1000:
            self._fold_penalties()

    def _rate(self, slot: Slot) -> float:
        rate = 1.0
        if self.options.adaptive:
            if slot.squared_gradients == 0:
                return 0.0
            rate *= slot.squared_gradients**-self.options.power_t
        if self.options.normalized:
            rate *= slot.scale**-self.options.scale_exponent
        return rate

    def _multiplier(self) -> float:
        if not self.options.normalized or self.norm_sum == 0:
            return 1.0
        return (self.importance_sum / self.norm_sum) ** (self.options.scale_exponent / 2)

    def _fold_penalties(self) -> None:
        for index, slot in self.slots.items():
            slot.weight = self.effective_weight(index)
        self.l1_threshold, self.l2_factor = 0.0, 1.0
