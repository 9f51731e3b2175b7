"""Choosing the number of passes on rows that the model does not learn from."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypedDict

from leveret._backends.base import Backend, Run, State
from leveret._backends.factory import restore_backend
from leveret._data.dataset import Dataset
from leveret._errors import DataError
from leveret._evaluation.held_out import TEMPERINGS, HeldOutLoss
from leveret._types import Summary

MOST_PASSES = 32
FEWEST_ROWS, _ROWS_HELD_OUT = 200, 600
# A table is repeated until about so many rows have been learned, or fewer if that does as well.
_ROWS_TO_LEARN = 500_000
_PASSES_OF_LARGER_TABLES, _LARGER_TABLE = 16, 2000
# Twice the passes, and knots, must each lower the loss by this share to be worth having.
_GAIN_OF_PASSES, _GAIN_OF_KNOTS = 0.01, 0.01
# A network's loss goes on falling a little long after its answers have settled.
_GAIN_OF_NETWORK_PASSES = 0.04
_PATIENCE = 3

Pass = TypedDict("Pass", {"pass": int, "rows": int, "validation_loss": float, "chosen": bool})


class Verdict(NamedTuple):
    data: Dataset
    passes: int
    tempering: float = 1.0  # the factor on the weights that gives the truest probabilities
    history: tuple[Pass, ...] = ()
    begun: Backend | None = None  # has made those passes, and has met every row


def most_passes(rows: int | None) -> int:
    """For the learner of tables. A stream is read once."""
    if rows is None:
        return 1
    most = MOST_PASSES if rows < _LARGER_TABLE else _PASSES_OF_LARGER_TABLES
    return max(1, min(most, _ROWS_TO_LEARN // rows))


def is_worth_trying(rows: int | None) -> bool:
    return rows is not None and rows >= FEWEST_ROWS and most_passes(rows) > 1


class _Trial:
    """Models that each learn all but one fold of a table. A small table needs several."""

    def __init__(self, make: Callable[[], Backend], data: Dataset, run: Run) -> None:
        rows = data.source.count or 1
        count = 5 if rows < 10 * _ROWS_HELD_OUT else 10
        used = min(count, math.ceil(_ROWS_HELD_OUT * count / rows))
        self.data, self._count, self._models = data, count, [make() for _ in range(used)]
        # Bad rows are reported by the training that follows.
        self._run = run._replace(verbose=False, skip_bad=True)
        self.history: list[Pass] = []
        self._temperings: list[float] = []
        options = self._models[0].options
        # Only then does a factor on the weights act as a power of the probabilities.
        loss = "logistic" if options["reduction"] == "binary" else "softmax"
        self._factors = TEMPERINGS if options["rule"]["loss"] == loss else (1.0,)
        # Training a network twice would take too long.
        self._goes_on = bool(options["network"]) and run.shuffle
        self.least_gain = _GAIN_OF_NETWORK_PASSES if options["network"] else _GAIN_OF_PASSES
        self._best: State | None = None

    def advance(self, passes: int) -> float:
        """Train until so many passes are done, and give the loss."""
        done, rows = (
            (self.history[-1]["pass"], self.history[-1]["rows"]) if self.history else (0, 0)
        )
        run = self._run._replace(passes=passes - done, passes_before=done)
        loss = HeldOutLoss(self._factors)
        for number, model in enumerate(self._models):
            summary = model.learn(self._part(number, others=True), run)
            if model.status().rows_learned:
                loss.add(model, self._part(number, others=False), run)
        lowest, tempering = loss.best()
        self.history.append(_entry(passes, rows + summary.examples, lowest))
        self._temperings.append(tempering)
        if self._goes_on and _lowest(self.history) == len(self.history) - 1:
            self._best = self._models[0].state()
        return lowest

    def verdict(self) -> Verdict:
        best = _choose(self.history)
        passes = self.history[best]["pass"]
        history = tuple(self.history)
        return Verdict(self.data, passes, self._temperings[best], history, self._begun())

    def _begun(self) -> Backend | None:
        if self._best is None:
            return None
        model = restore_backend(self._best)
        model.learn(self._part(0, others=False), self._run._replace(passes=1))
        # Training from the start knows what to do about bad rows.
        return None if model.status().rows_skipped else model

    def _part(self, number: int, *, others: bool) -> Dataset:
        return self.data._replace(fold={"number": number, "count": self._count, "others": others})


def try_out(
    make: Callable[[], Backend], choices: list[Dataset], run: Run, *, fixed: bool
) -> Verdict | None:
    """The better of the choices, the simpler of which comes first, and the passes to make of
    `run.passes`, unless those are `fixed`. `None` if no held-out row could tell."""
    trials = [_Trial(make, data, run) for data in choices]
    passes = min(2, run.passes)
    losses = [trial.advance(passes) for trial in trials]
    if math.isnan(losses[0]):
        return None
    best = -1 if losses[-1] < (1 - _GAIN_OF_KNOTS) * losses[0] else 0
    trial, loss, going = trials[best], losses[best], True
    if fixed:
        return Verdict(trial.data, run.passes)
    while going and passes < run.passes:
        passes, before = min(2 * passes, run.passes), loss
        loss = trial.advance(passes)
        going = loss < (1 - trial.least_gain) * before
    return trial.verdict()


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
