"""Choosing the passes, the knots and the probabilities on rows that a model does not learn from."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypedDict

from leveret._backends.base import Backend, Run, State
from leveret._backends.factory import restore_backend
from leveret._core import Model, shape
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
from leveret._spec.planning import class_factors, reader_for
from leveret._types import ClassName, Summary

# Folds are added until they hold out so many rows, and so many outside the commonest class.
_ROWS_HELD_OUT, _RARER_ROWS_HELD_OUT = 600, 60
# Twice the passes, and knots, must each lower the loss by this share to be worth having.
_GAIN_OF_PASSES, _GAIN_OF_KNOTS = 0.01, 0.01
# A network's loss goes on falling a little long after its answers have settled.
_GAIN_OF_NETWORK_PASSES = 0.04
_PATIENCE = 3

Pass = TypedDict("Pass", {"pass": int, "rows": int, "validation_loss": float, "chosen": bool})
Judged: TypeAlias = list[tuple[Backend, Dataset]]  # models, each with the rows that it has not met


class Calibration(NamedTuple):
    """What gave the truest probabilities on held-out rows."""

    priors: dict[ClassName, float]  # the rates of the classes
    factor: float = 1.0  # on how far the scores are from those of the priors
    curve: Model | None = None  # has how scores related to labels, under a loss that needs that

    def apply(self, backend: Backend) -> Backend:
        if self.factor != 1:
            backend.core("fit").scale_scores(self.factor, rates_of(backend, self.priors))
        if self.curve:
            backend.core("fit").adopt_calibration(self.curve)
        return backend


class TuningResult(NamedTuple):
    data: Dataset  # with the layout that did best
    passes: int
    history: tuple[Pass, ...]
    calibration: Calibration
    begun: Backend | None  # has made those passes, and has met every row

    def start(self, fresh: Backend, run: Run) -> tuple[Backend, Run]:
        """The model that is to learn all rows, and how."""
        if self.begun is None:
            return fresh, run._replace(passes=self.passes)
        return self.begun, run._replace(passes=max(2, self.passes // 3), passes_before=self.passes)


class _Trial:
    """Models that each learn all but one fold of a table. A small table needs several."""

    def __init__(
        self, make: Callable[[], Backend], folds: Folds, run: Run, priors: dict[ClassName, float]
    ) -> None:
        rows, rarer = len(folds.places), 1 - max(priors.values(), default=0)
        count = 5 if rows < 10 * _ROWS_HELD_OUT else 10
        wanted = max(_ROWS_HELD_OUT, _RARER_ROWS_HELD_OUT / (rarer or 1))
        used = min(count, 5, math.ceil(wanted * count / rows))
        self._folds = [(make(), *folds.split(number, count)) for number in range(used)]
        # Bad rows are reported by the training that follows.
        self._data, self._run = folds.data, run._replace(verbose=False, skip_bad=True)
        self._priors, self._options = priors, self._folds[0][0].options
        self._history: list[Pass] = []
        self._calibrations: list[Calibration] = []
        self.least_gain = _GAIN_OF_NETWORK_PASSES if self._options["network"] else _GAIN_OF_PASSES
        self._best: State | None = None
        # Copies make each pass several, so a model that went on would go too far.
        self._may_go_on = run.shuffle and not folds.has_twins()

    def advance(self, passes: int) -> float:
        """Train until so many passes are done, and give the loss."""
        last = self._history[-1] if self._history else _entry(0, 0, 0)
        run = self._run._replace(passes=passes - last["pass"], passes_before=last["pass"])
        rows = [model.learn(others, run).examples for model, others, _ in self._folds][-1]
        judged = [(model, held) for model, _, held in self._folds if model.status().rows_learned]
        loss, calibration = self._calibrated(judged)
        self._history.append(_entry(passes, last["rows"] + rows, loss))
        self._calibrations.append(calibration)
        # A network, or many passes over words, would take too long to train twice.
        is_slow = self._options["network"] or (self._options["rule"]["normalized"] and passes > 2)
        if is_slow and self._may_go_on and _lowest(self._history) == len(self._history) - 1:
            self._best = self._folds[0][0].state()
        return loss

    def result(self, *, fixed: bool) -> TuningResult:
        best = len(self._history) - 1 if fixed else _lowest(self._history)
        self._history[best]["chosen"] = True
        passes, history = self._history[best]["pass"], tuple(self._history)
        begun = None if fixed else self._begun()
        return TuningResult(self._data, passes, history, self._calibrations[best], begun)

    def _calibrated(self, judged: Judged) -> tuple[float, Calibration]:
        """The loss under the best calibration. That of the first pass does not suit later ones."""
        priors, kind = self._priors, (self._options["reduction"], self._options["rule"]["loss"])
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
            trials = [(model.core("fit"), held.input(model.schema)) for model, held in judged]
            curve.calibrate(trials, self._run.threads)
            for model, _ in trials:
                model.adopt_calibration(curve)
            found = found._replace(curve=curve)
        return self._measure(HeldOutLoss(), judged)[0], found

    def _measure(self, loss: HeldOutLoss, judged: Judged) -> tuple[float, float]:
        for model, held in judged:
            loss.add(model, held, self._run)
        return loss.best()

    def _begun(self) -> Backend | None:
        if self._best is None:
            return None
        model = restore_backend(self._best)
        model.learn(self._folds[0][2], self._run._replace(passes=1))
        # Training from the start knows what to do about bad rows.
        return None if model.status().rows_skipped else model


def tune(
    make: Callable[[], Backend], choices: list[Dataset], folds: Folds, run: Run, *, fixed: bool
) -> TuningResult | None:
    """The better of the choices, the simpler of which comes first, and the passes to make of
    `run.passes`, unless those are `fixed`. `None` if no held-out row could tell."""
    if not len(folds.places):
        return None
    first = make()
    priors = _priors(first, folds.data, run)
    trials = [_Trial(make, folds._replace(data=data), run, priors) for data in choices]
    # VW's rule learns fast, and copies are passes of their own, so even two may be too many.
    is_quick = first.options["rule"]["normalized"] and not first.options["network"]
    passes = 1 if (is_quick or folds.has_twins()) and not fixed else 2
    passes = run.passes if fixed and len(trials) == 1 else passes
    losses = [trial.advance(passes) for trial in trials]
    if math.isnan(losses[0]):
        return None
    best = -1 if losses[-1] < (1 - _GAIN_OF_KNOTS) * losses[0] else 0
    trial, loss, going = trials[best], losses[best], True
    while going and passes < run.passes:
        passes, before = run.passes if fixed else min(2 * passes, run.passes), loss
        loss = trial.advance(passes)
        going = loss < (1 - trial.least_gain) * before
    return trial.result(fixed=fixed)


def _priors(model: Backend, data: Dataset, run: Run) -> dict[ClassName, float]:
    """The share of each class in the weight of all rows."""
    if shape(model.options["reduction"]).label != "class":
        return {}
    survey = reader_for(model.options).survey(data.input(None), run.threads)
    factors = class_factors(model.options)
    weights = {each.name: each.weight * factors.get(each.name, 1) for each in survey.classes}
    total = sum(weights.values()) or 1
    return {name: weight / total for name, weight in weights.items()}


class Watched(NamedTuple):
    backend: Backend
    summary: Summary  # of the first pass
    history: tuple[Pass, ...]


def learn_watching(
    backend: Backend, data: Dataset, run: Run, held_out: Dataset, *, fixed: bool
) -> Watched:
    """Measure `held_out` after each pass. Unless passes are `fixed`, end with the best."""
    history, summaries, best = list[Pass](), list[Summary](), None
    step = 1 if backend.learns_by_passes else run.passes
    # Passes that are made one at a time are not averaged, so they are then made again at once.
    averages = fixed and step < run.passes and backend.options["rule"]["average"]
    start = backend.state() if averages else None
    for done in range(0, run.passes, step):
        summaries.append(backend.learn(data, run._replace(passes=step, passes_before=done)))
        if not backend.status().rows_learned:
            return Watched(backend, summaries[0], ())
        loss = HeldOutLoss()
        loss.add(backend, held_out, run._replace(verbose=False))
        if math.isnan(lowest := loss.best()[0]):
            raise DataError("eval_set has no row with a weight above zero and a known label")
        history.append(_entry(done + step, sum(each.examples for each in summaries), lowest))
        behind = len(history) - 1 - _lowest(history)
        if not fixed and behind == _PATIENCE:
            break
        if not fixed and not behind:
            best = backend.state() if done + step < run.passes else None
    if start:
        (backend := restore_backend(start)).learn(data, run)
    if fixed:
        history[-1]["chosen"] = True
    elif _choose(history) < len(history) - 1 and best:
        backend = restore_backend(best)
    return Watched(backend, summaries[0], tuple(history))


def _entry(passes: int, rows: int, loss: float) -> Pass:
    return {"pass": passes, "rows": rows, "validation_loss": loss, "chosen": False}


def _lowest(history: list[Pass]) -> int:
    return min(range(len(history)), key=lambda at: history[at]["validation_loss"])


def _choose(history: list[Pass]) -> int:
    history[best := _lowest(history)]["chosen"] = True
    return best
