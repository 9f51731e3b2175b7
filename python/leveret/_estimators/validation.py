"""Choosing the passes, the knots and the probabilities on rows that a model does not learn from."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from leveret._backends.base import Backend, Run, State
from leveret._backends.factory import native, restore_backend
from leveret._core import Model, passes_without_gain, shape
from leveret._data.dataset import Dataset
from leveret._errors import DataError
from leveret._estimators.copies import Folds
from leveret._evaluation.held_out import (
    INVERSE_TEMPERATURES,
    SHRINKING,
    BrierScore,
    HeldOutLoss,
    rates_of,
)
from leveret._spec.notes import Pass
from leveret._spec.planning import class_factors, reader_for
from leveret._types import ClassName, Summary

# Folds are added until they hold out so many rows, and so many outside the commonest class.
_ROWS_HELD_OUT, _RARER_ROWS_HELD_OUT = 600, 60
# Twice the passes, and knots, must each lower the loss by this share to be worth having.
_GAIN_OF_PASSES, _GAIN_OF_KNOTS = 0.01, 0.01
# A network's loss goes on falling a little long after its answers have settled.
_GAIN_OF_NETWORK_PASSES = 0.04
# With an eval_set, training stops after so many passes without a lower loss.
_PATIENCE = 3
# A table is cut into few folds, or into many if each still has enough rows.
_FEW_FOLDS, _MANY_FOLDS = 5, 10

Judged: TypeAlias = list[tuple[Backend, Dataset]]  # models, each with the rows that it has not met


class Calibration(NamedTuple):
    """How to calibrate a model's probabilities, as fitted on validation rows."""

    priors: dict[ClassName, float]  # the rates of the classes
    factor: float = 1.0  # the inverse temperature, on the scores' distance from the priors'
    curve: Model | None = None  # has how scores related to labels, under a loss that needs that

    def apply(self, backend: Backend) -> Backend:
        if self.factor != 1:
            native(backend, "fit").model.scale_scores(self.factor, rates_of(backend, self.priors))
        if self.curve:
            native(backend, "fit").model.adopt_calibration(self.curve)
        return backend


class TuningResult(NamedTuple):
    data: Dataset  # with the layout that did best
    passes: int
    history: list[Pass]
    calibration: Calibration
    begun: Backend | None  # has made those passes, and has met every row

    def start(self, fresh: Backend, run: Run) -> tuple[Backend, Run]:
        """The model that is to learn all rows, and how."""
        if self.begun is None:
            return fresh, run._replace(passes=self.passes)
        return self.begun, run._replace(passes=max(2, self.passes // 3), passes_before=self.passes)


class _Split(NamedTuple):
    model: Backend
    training: Dataset
    validation: Dataset


class _Validation:
    """Trains models pass by pass, and measures each on its validation rows.

    With `priors`, which are the rates of the classes, every loss is that of calibrated models.
    """

    def __init__(
        self, splits: list[_Split], run: Run, priors: dict[ClassName, float] | None
    ) -> None:
        self.splits, self._run, self._priors = splits, run, priors
        self._options = splits[0].model.options
        self.history: list[Pass] = []
        self.calibrations: list[Calibration] = []
        self.summaries: list[Summary] = []
        self.keeps_best_from: int | None = None  # the pass from which the best model is copied
        self.best_state: State | None = None

    def losses(self) -> list[float]:
        return [each["validation_loss"] for each in self.history]

    def run(
        self, schedule: Iterable[int], patience: int | None = None, least_gain: float = 0
    ) -> None:
        """Measure after each number of passes, until `patience` in a row gain too little."""
        for passes in schedule:
            done = self.history[-1]["pass"] if self.history else 0
            run = self._run._replace(passes=passes - done, passes_before=done)
            self.summaries.append([model.learn(rows, run) for model, rows, _ in self.splits][-1])
            judged = [
                (model, held) for model, _, held in self.splits if model.status().rows_learned
            ]
            loss, calibration = self._calibrated(judged)
            rows = sum(each.examples for each in self.summaries)
            self.history.append(
                {"pass": passes, "rows": rows, "validation_loss": loss, "chosen": False}
            )
            self.calibrations.append(calibration)
            if passes >= (self.keeps_best_from or math.inf) and not passes_without_gain(
                self.losses(), 0
            ):
                self.best_state = self.splits[0].model.state()
            if math.isnan(loss) or passes_without_gain(self.losses(), least_gain) == patience:
                return

    def choose(self, *, fixed: bool) -> int:
        """Mark and return the place of the lowest loss or, for `fixed` passes, of the last."""
        best = len(self.history) - 1 if fixed else self.losses().index(min(self.losses()))
        self.history[best]["chosen"] = True
        return best

    def _calibrated(self, judged: Judged) -> tuple[float, Calibration]:
        """The loss under the best calibration. That of the first pass does not suit later ones."""
        priors, kind = self._priors, (self._options["reduction"], self._options["rule"]["loss"])
        if priors is None:
            return self._measure(HeldOutLoss(), judged)[0], Calibration({})
        if kind in (("binary", "logistic"), ("oaa", "softmax")):
            loss, factor = self._measure(HeldOutLoss(INVERSE_TEMPERATURES, priors), judged)
            return loss, Calibration(priors, factor)
        found = Calibration(priors)
        if kind in (("binary", "squared"), ("oaa", "squared")):
            found = Calibration(priors, self._measure(BrierScore(SHRINKING, priors), judged)[1])
        if found.factor != 1:  # on copies, since the trial goes on
            judged = [(found.apply(restore_backend(own.state())), held) for own, held in judged]
        if priors and judged and kind[1] != "logistic":
            curve = reader_for(self._options)
            trials = [
                (native(model, "fit").model, held.input(model.schema)) for model, held in judged
            ]
            curve.calibrate(trials, self._run.threads)
            for model, _ in trials:
                model.adopt_calibration(curve)
            found = found._replace(curve=curve)
        return self._measure(HeldOutLoss(), judged)[0], found

    def _measure(self, loss: HeldOutLoss, judged: Judged) -> tuple[float, float]:
        for model, held in judged:
            loss.add(model, held, self._run._replace(verbose=False))
        return loss.best()


def _splits(
    make: Callable[[], Backend], folds: Folds, priors: dict[ClassName, float]
) -> list[_Split]:
    """Models that each learn all but one fold of a table. A small table needs several."""
    rows, rarer = len(folds.places), 1 - max(priors.values(), default=0)
    count = _MANY_FOLDS if rows >= _MANY_FOLDS * _ROWS_HELD_OUT else _FEW_FOLDS
    wanted = max(_ROWS_HELD_OUT, _RARER_ROWS_HELD_OUT / (rarer or 1))
    used = min(_FEW_FOLDS, math.ceil(wanted * count / rows))
    return [_Split(make(), *folds.split(number, count)) for number in range(used)]


def tune(
    make: Callable[[], Backend], choices: list[Dataset], folds: Folds, run: Run, *, fixed: bool
) -> TuningResult | None:
    """Cross-validate the layouts in `choices`, simplest first, and the passes up to `run.passes`.

    Passes that are `fixed` are not chosen. Returns `None` if no validation row could tell.
    """
    if not len(folds.places):
        return None
    options = (first := make()).options
    priors, is_network = _priors(first, folds.data, run), bool(options["network"])
    # Bad rows are reported by the training that follows.
    quiet = run._replace(verbose=False, skip_bad=True)
    # VW's rule learns fast, and copies are passes of their own, so even two may be too many.
    is_quick = options["rule"]["normalized"] and not is_network
    passes = 1 if (is_quick or folds.has_twins()) and not fixed else 2
    passes = run.passes if fixed and len(choices) == 1 else passes
    trials = [
        _Validation(_splits(make, folds._replace(data=data), priors), quiet, priors)
        for data in choices
    ]
    for trial in trials:
        # A network, or many passes over words, would take too long to train twice. But where rows
        # have copies each pass counts as several, so a model that went on would go too far.
        if run.shuffle and not (fixed or folds.has_twins()):
            trial.keeps_best_from = 1 if is_network else 3 if is_quick else None
        trial.run([passes])
    if math.isnan(simple := trials[0].losses()[0]):
        return None
    at = -1 if trials[-1].losses()[0] < (1 - _GAIN_OF_KNOTS) * simple else 0
    trial, gain = trials[at], _GAIN_OF_NETWORK_PASSES if is_network else _GAIN_OF_PASSES
    doubled = [] if fixed else [passes << power for power in range(1, run.passes.bit_length())]
    later = [each for each in doubled if each < run.passes] + [run.passes] * (passes < run.passes)
    trial.run(later, patience=1, least_gain=gain)
    best, begun = trial.choose(fixed=fixed), trial.best_state and restore_backend(trial.best_state)
    if begun:
        begun.learn(trial.splits[0].validation, quiet._replace(passes=1))
    # Only training from the start knows what to do about bad rows.
    sound = begun if begun and not begun.status().rows_skipped else None
    return TuningResult(
        choices[at], trial.history[best]["pass"], trial.history, trial.calibrations[best], sound
    )


def _priors(model: Backend, data: Dataset, run: Run) -> dict[ClassName, float]:
    """The share of each class in the weight of all rows."""
    if shape(model.options["reduction"]).label != "class":
        return {}
    survey = reader_for(model.options).survey(data.input(None), run.threads)
    factors = class_factors(model.options)
    weights = {each.name: each.weight * factors.get(each.name, 1) for each in survey.classes}
    total = sum(weights.values()) or 1
    return {name: weight / total for name, weight in weights.items()}


def learn_validating(
    backend: Backend, data: Dataset, run: Run, eval_set: Dataset, *, fixed: bool
) -> tuple[Backend, Summary, list[Pass]]:
    """Measure `eval_set` after each pass. Unless passes are `fixed`, restore the best one.

    Returns the model, the summary of its first pass, and the history.
    """
    step = 1 if backend.capabilities.online else run.passes
    # Passes that are made one at a time are not averaged, so they are then made again at once.
    averages = fixed and step < run.passes and backend.options["rule"]["average"]
    start = backend.state() if averages else None
    trial = _Validation([_Split(backend, data, eval_set)], run, None)
    trial.keeps_best_from = None if fixed else 1
    trial.run(range(step, run.passes + 1, step), None if fixed else _PATIENCE)
    if not backend.status().rows_learned:
        return backend, trial.summaries[0], []
    if math.isnan(trial.losses()[0]):
        raise DataError("eval_set has no row with a weight above zero and a known label")
    if start:
        (backend := restore_backend(start)).learn(data, run)
    if trial.choose(fixed=fixed) < len(trial.history) - 1 and trial.best_state:
        backend = restore_backend(trial.best_state)
    return backend, trial.summaries[0], trial.history
