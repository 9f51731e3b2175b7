"""Choosing the passes, the knots and the calibration on validation rows."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from leveret._backends.base import Backend, Run, State
from leveret._backends.factory import native, restore_backend
from leveret._core import Model, passes_without_gain
from leveret._data.dataset import Dataset
from leveret._errors import DataError
from leveret._estimators.copies import Folds
from leveret._evaluation import held_out
from leveret._evaluation.held_out import Priors, Validated, validation_loss
from leveret._spec.notes import Pass
from leveret._spec.planning import class_factors, reader_for
from leveret._types import Summary

# Folds are added until the validation rows number 600, with 60 outside the commonest class.
_ROWS_HELD_OUT, _RARER_ROWS_HELD_OUT = 600, 60
# A regression's intervals need more.
_ROWS_FOR_INTERVALS = 2000
# Doubling the passes, or adding knots, must lower the loss by this share to be chosen.
_GAIN_OF_PASSES, _GAIN_OF_KNOTS = 0.01, 0.01
# The same for a network, whose loss goes on falling a little after its answers have settled.
_GAIN_OF_NETWORK_PASSES = 0.04
# A network that does best after fewer passes overfits fast, and must not get further ones.
PASSES_TO_GO_ON = 4
# With an eval_set, training stops after this many passes without a lower loss.
_PATIENCE = 3
# A table is cut into 10 folds if each then has enough rows, and otherwise into 5.
_FEW_FOLDS, _MANY_FOLDS = 5, 10


class Calibration(NamedTuple):
    """How to calibrate a model's probabilities, as fitted on validation rows."""

    priors: Priors
    factor: float = 1.0  # the inverse temperature, which scales scores around those of the priors
    curve: Model | None = None  # has a map from scores to probabilities, or a regression's errors

    def apply(self, backend: Backend) -> Backend:
        if self.factor != 1:
            priors = held_out.priors_in_order(backend, self.priors)
            native(backend, "fit").model.scale_scores(self.factor, priors)
        if self.curve:
            native(backend, "fit").model.adopt_calibration(self.curve)
        return backend

    def with_errors(self, models: Validated, run: Run) -> "Calibration":
        """The same with a regression's errors on validation rows, from which intervals follow."""
        if (
            not models
            or models[0][0].shape.label != "number"
            or not models[0][0].capabilities.in_core
        ):
            return self
        # Shuffled, since the model of their sizes learns row by row.
        pairs = [(self.on_copy(own), held.input(own.schema, shuffle=True)) for own, held in models]
        errors = reader_for(models[0][0].options)
        errors.calibrate([(native(own, "fit").model, rows) for own, rows in pairs], run.threads)
        return self._replace(curve=errors)

    def on_copy(self, backend: Backend) -> Backend:
        """The model with only the factor applied, while the given one can go on training."""
        scaling = self._replace(curve=None)
        return backend if self.factor == 1 else scaling.apply(restore_backend(backend.state()))


class TuningResult(NamedTuple):
    data: Dataset  # with the layout that did best
    passes: int
    history: list[Pass]
    calibration: Calibration
    warm_start: Backend | None  # a model of the tuning, after those passes and its validation rows


class Split(NamedTuple):
    model: Backend
    training: Dataset
    validation: Dataset


class Validation:
    """Trains models pass by pass, and measures each on its validation rows.

    With `priors`, the models are calibrated before each measurement.
    """

    def __init__(self, splits: list[Split], run: Run, priors: Priors | None) -> None:
        self.splits, self._run, self._priors = splits, run, priors
        self._options = splits[0].model.options
        self.history: list[Pass] = []
        self.calibrations: list[Calibration] = []
        self.summaries: list[Summary] = []
        self.keeps_best_from: int | None = None  # the pass from which the best model is copied
        self.best_state: State | None = None
        self.measures_errors = False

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
            models = [(own, held) for own, _, held in self.splits if own.status().rows_learned]
            loss, calibration = self.calibrated(models)
            rows = sum(each.examples for each in self.summaries)
            self.history.append(
                {"pass": passes, "rows": rows, "validation_loss": loss, "chosen": False}
            )
            is_best = not passes_without_gain(self.losses(), 0)
            if self.measures_errors:
                calibration = calibration.with_errors(models, self._run)
            self.calibrations.append(calibration)
            if is_best and passes >= (self.keeps_best_from or math.inf):
                self.best_state = self.splits[0].model.state()
            if math.isnan(loss) or passes_without_gain(self.losses(), least_gain) == patience:
                return

    def choose(self, *, fixed: bool) -> int:
        """Marks the best entry of `history`, or the last for `fixed` passes; returns its index."""
        best = len(self.history) - 1 if fixed else self.losses().index(min(self.losses()))
        self.history[best]["chosen"] = True
        return best

    def calibrated(self, models: Validated) -> tuple[float, Calibration]:
        """The loss under the best calibration, which is fitted anew since each pass changes it."""
        priors, kind = self._priors, (self._options["reduction"], self._options["rule"]["loss"])
        measure = partial(validation_loss, models, self._run)
        if priors is None:
            return measure()[0], Calibration({})
        if kind in (("binary", "logistic"), ("oaa", "softmax")):
            loss, factor = measure(held_out.INVERSE_TEMPERATURES, priors)
            return loss, Calibration(priors, factor)
        if kind == ("regression", "squared") and self._options["link"] == "identity":
            factor, share = held_out.shrinking_of_numbers(models, self._run)
            return share * measure()[0], Calibration(priors, factor)
        found = Calibration(priors)
        if kind in (("binary", "squared"), ("oaa", "squared")):
            found = Calibration(priors, measure(held_out.SHRINKING, priors, brier=True)[1])
        models = [(found.on_copy(own), held) for own, held in models]
        if priors and models and kind[1] != "logistic":
            curve = reader_for(self._options)
            pairs = [(native(own, "fit").model, held.input(own.schema)) for own, held in models]
            curve.calibrate(pairs, self._run.threads)
            for model, _ in pairs:
                model.adopt_calibration(curve)
            found = found._replace(curve=curve)
        return validation_loss(models, self._run)[0], found


def _splits(make: Callable[[], Backend], folds: Folds, priors: Priors) -> list[Split]:
    """Models that each learn all but one fold of a table. A small table needs several."""
    if folds.latest is not None:
        return [Split(make(), *folds.split(0, 1))]
    rows, rarer = len(folds.places), 1 - max(priors.values(), default=0)
    count = _MANY_FOLDS if rows >= _MANY_FOLDS * _ROWS_HELD_OUT else _FEW_FOLDS
    wanted = max(_ROWS_HELD_OUT, _RARER_ROWS_HELD_OUT / (rarer or 1))
    wanted = (
        _ROWS_FOR_INTERVALS
        if folds.data.labels.kind == "numbers" and not folds.data.choice.group
        else wanted
    )
    used = min(_FEW_FOLDS, math.ceil(wanted * count / rows))
    return [Split(make(), *folds.split(number, count)) for number in range(used)]


def tune(
    make: Callable[[], Backend], choices: list[Dataset], folds: Folds, run: Run, *, fixed: bool
) -> TuningResult | None:
    """Cross-validate the layouts in `choices`, simplest first, and the passes up to `run.passes`.

    Passes that are `fixed` are not chosen. Returns `None` if no validation row could tell.
    """
    if not len(folds.places) and folds.latest is None:
        return None
    options = (first := make()).options
    priors, is_network = class_priors(first, folds.data, run), bool(options["network"])
    # Bad rows are reported by the training that follows.
    quiet = run._replace(verbose=False, skip_bad=True)
    # VW's rule learns fast, and duplicate rows act as extra passes, so then even two may overfit.
    is_quick = options["rule"]["normalized"] and not is_network
    overfits = folds.overfits()
    passes = 1 if (is_quick or overfits) and not fixed else min(2, run.passes)
    passes = run.passes if fixed and len(choices) == 1 else passes
    trials = [
        Validation(_splits(make, folds._replace(data=data), priors), quiet, priors)
        for data in choices
    ]
    for trial in trials:
        trial.measures_errors = True
        # A network, or many passes over text, would take too long to train again from scratch, so
        # its best state is kept as a warm start. With duplicates or drift, going on would overfit.
        if run.shuffle and not (fixed or overfits):
            trial.keeps_best_from = PASSES_TO_GO_ON if is_network else 3 if is_quick else None
        trial.run([passes])
    if math.isnan(simple := trials[0].losses()[0]):
        return None
    at = -1 if trials[-1].losses()[0] < (1 - _GAIN_OF_KNOTS) * simple else 0
    trial, gain = trials[at], _GAIN_OF_NETWORK_PASSES if is_network else _GAIN_OF_PASSES
    later = [run.passes] * (passes < run.passes) if fixed else doubling(passes, run.passes)[1:]
    trial.run(later, patience=1, least_gain=gain)
    best, warm = trial.choose(fixed=fixed), None
    if trial.best_state:
        warm = restore_backend(trial.best_state)
        warm.learn(trial.splits[0].validation, quiet._replace(passes=1))
        if warm.status().rows_skipped:  # only training from scratch reports bad rows
            warm = None
    passes = trial.history[best]["pass"]
    return TuningResult(choices[at], passes, trial.history, trial.calibrations[best], warm)


def doubling(first: int, most: int) -> list[int]:
    """The passes after which a model is measured."""
    doubled = (first << power for power in range(most.bit_length()))
    return [*(each for each in doubled if each < most), most]


def further_passes(passes: int) -> int:
    """The passes over all rows that follow so many over the training rows of a fold."""
    return max(2, passes // 3)


def class_priors(model: Backend, data: Dataset, run: Run) -> Priors:
    """The share of each class in the weight of all rows."""
    if model.shape.label != "class":
        return {}
    survey = reader_for(model.options).survey(data.input(None), run.threads)
    factors = class_factors(model.options)
    weights = {each.name: each.weight * factors.get(each.name, 1) for each in survey.classes}
    total = sum(weights.values()) or 1
    return {name: weight / total for name, weight in weights.items()}


def learn_validating(
    backend: Backend, data: Dataset, run: Run, eval_set: Dataset, *, fixed: bool
) -> tuple[Backend, Summary]:
    """Measure `eval_set` after each pass. Unless passes are `fixed`, restore the best one.

    Returns the model, which has the history in its notes, and the summary of its first pass.
    """
    step = 1 if backend.capabilities.online else run.passes
    # Weights are averaged only over the passes of one call, so the training is then repeated.
    averages = fixed and step < run.passes and backend.options["rule"]["average"]
    start = backend.state() if averages else None
    trial = Validation([Split(backend, data, eval_set)], run, None)
    trial.keeps_best_from = None if fixed else 1
    trial.run(range(step, run.passes + 1, step), None if fixed else _PATIENCE)
    if not backend.status().rows_learned:
        return backend, trial.summaries[0]
    if math.isnan(trial.losses()[0]):
        raise DataError("eval_set has no row with a weight above zero and a known label")
    if start:
        (backend := restore_backend(start)).learn(data, run)
    if trial.choose(fixed=fixed) < len(trial.history) - 1 and trial.best_state:
        backend = restore_backend(trial.best_state)
    backend.note(history=trial.history)
    Calibration({}).with_errors([(backend, eval_set)], run).apply(backend)
    return backend, trial.summaries[0]
