"""The state that all learners of a model share, and one update of one learner."""

import copy
import math
from typing import Any

from .classes import NamedClasses, NumberedClasses, classes_for
from .costing import draw
from .costs import CostStatistics
from .example import Entry
from .learner import Learner
from .losses import loss_for
from .options import Options

ONLY_OUTPUT = "output"  # the key of the learners in a model without classes


class Model:
    has_classes = False

    def __init__(self, options: Options):
        self.options = options
        self.loss = loss_for(options)
        self.classes: NumberedClasses | NamedClasses = (
            classes_for(options) if self.has_classes else NamedClasses([ONLY_OUTPUT])
        )
        self.learners: dict[Any, list[Learner]] = {}  # by class key, then Costing member
        self.low, self.high = (
            (-50.0, 50.0) if options.loss in ("logistic", "poisson") else (0.0, 0.0)
        )
        self.clock = options.start_time
        self.rows_learned = 0
        self.rate_decay = 1.0
        self.cost_statistics = CostStatistics()
        self.closest_call = math.inf
        self.add_missing_learners()

    def copy(self) -> "Model":
        return copy.deepcopy(self)

    def add_missing_learners(self) -> None:
        for key in self.classes.keys[len(self.learners) :]:
            members = range(self.options.costing_members or 1)
            self.learners[key] = [Learner(self.options, not self.learners) for _ in members]

    def admit(self, labels: list[Any], line: int | None) -> None:
        self.classes.admit(labels, line)
        self.add_missing_learners()

    def score(self, key: Any, entries: list[Entry], initial: float = 0.0) -> float:
        members = self.learners[key]
        return sum(member.score(entries, initial) for member in members) / len(members)

    def widen(self, *labels: float) -> None:
        self.low, self.high = min(self.low, *labels), max(self.high, *labels)

    def clip(self, score: float) -> float:
        if math.isnan(score):
            return 0.0
        fixed_low, fixed_high = self.options.min_prediction, self.options.max_prediction
        low = self.low if fixed_low is None else fixed_low
        high = self.high if fixed_high is None else fixed_high
        return max(low, min(score, high))

    def finish_row(self, importance: float) -> None:
        self.clock += importance
        self.rows_learned += 1

    def has_loss(self, score: float, label: float) -> bool:
        # An untouched score is exactly 0 in any precision.
        if score != 0:
            self.closest_call = min(self.closest_call, self.loss.distance_to_jump(score, label))
        return self.loss.value(self.clip(score), label) > 0

    def step(
        self, p: float, y: float, importance: float, sensitivity: float, rate_factor: float = 1.0
    ) -> float:
        size = self.options.base_rate * self.rate_decay * rate_factor * importance
        if not self.options.adaptive:
            size *= (self.clock + importance) ** -self.options.power_t
        if self.options.invariant:
            step = self.loss.aware_step(p, y, size, sensitivity)
        else:
            step = -size * self.loss.slope(p, y)
        return 0.0 if math.isnan(step) else step

    def effective_rate(self, p: float, y: float, step: float) -> float:
        """The plain gradient rate that would have made this step; it sizes the penalties."""
        slope = self.loss.slope(p, y)
        return -step / slope if abs(slope) > 1e-8 else 0.0

    def update(
        self,
        learner: Learner,
        entries: list[Entry],
        label: float,
        importance: float,
        initial: float = 0.0,
        rate_factor: float = 1.0,
    ) -> None:
        self.widen(label)
        score = learner.score(entries, initial)
        if importance <= 0 or not self.has_loss(score, label):
            return
        p = self.clip(score)
        slope = self.loss.slope(p, label)
        if self.options.ftrl:
            return learner.follow(
                entries, importance * slope, self.options.ftrl_alpha * rate_factor
            )
        sensitivity = learner.first_sweep(entries, importance * slope * slope, importance)
        if self.options.normalized and learner.norm_sum == 0:
            return  # No feature has been seen, so the step is undefined.
        step = self.step(p, label, importance, sensitivity, rate_factor)
        if abs(step) > 1e-8:
            step = learner.penalise(step, self.effective_rate(p, label, step))
        learner.second_sweep(entries, step)

    def update_members(
        self,
        key: Any,
        entries: list[Entry],
        label: float,
        weight: float,
        weight_bound: float,
        initial: float = 0.0,
    ) -> None:
        """Learns with the weight as importance, or under Costing as a chance of being kept."""
        for member, learner in enumerate(self.learners[key]):
            importance = weight
            if self.options.costing_members:
                kept = draw(self.options.seed, self.rows_learned, member) < weight / weight_bound
                importance = float(kept)
            self.update(learner, entries, label, importance, initial)
