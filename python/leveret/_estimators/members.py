"""Training the members of a network side by side, and joining them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import NamedTuple, TypeVar, cast

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._backends.factory import backend_maker, native, restore_backend
from leveret._backends.native import NativeBackend
from leveret._backends.progress import Progress
from leveret._core import Model
from leveret._data.arrays import Floats
from leveret._data.dataset import Dataset
from leveret._estimators.copies import Folds
from leveret._estimators.validation import (
    PASSES_TO_GO_ON,
    Split,
    Validation,
    class_priors,
    doubling,
    further_passes,
)
from leveret._evaluation.held_out import Priors, Validated
from leveret._evaluation.sets import chosen_threshold
from leveret._spec.notes import Pass
from leveret._spec.planning import Preview, Request
from leveret._types import NetworkOptions, Summary

# Doubling a member's passes must lower the loss on its fold by this share, or it stops.
_GAIN_OF_PASSES = 0.02
# With fewer members, each still holds out only a fifth of the rows.
_FEWEST_FOLDS = 5
_SECONDS_PER_WAIT = 0.1

Result = TypeVar("Result")


class Member(NamedTuple):
    model: Backend
    held_out: Dataset | None
    history: list[Pass]


class Members(NamedTuple):
    """A network with several members, and the rows that it is to learn.

    They validate on `folds`, or on `eval_set`, or without either make all of `run.passes`.
    """

    request: Request
    data: Dataset
    preview: Preview
    run: Run
    folds: Folds | None
    eval_set: Dataset | None
    fixed: bool  # the passes are not to be chosen

    def fit(self) -> tuple[Backend, Summary]:
        """The joined and calibrated network, and a summary of one pass over the rows."""
        run, whole = self.run, cast(NetworkOptions, self.request.options["network"])
        # No member sees every row, so a linear model's pass counts them, and reports bad ones.
        counter = self._maker(None)()
        summary = counter.learn(self.data, run._replace(passes=1, verbose=False))
        if not (counted := counter.status()).rows_learned:
            return counter, summary
        count, quiet = whole["members"], run._replace(verbose=False, skip_bad=True)
        make = self._maker(whole | {"hidden": whole["hidden"] // count, "members": 0})
        priors = class_priors(counter, self.data, run) if self.folds else None
        members = _side_by_side(
            lambda nth, own: self._train(make(), nth, own, priors), count, self.data, run
        )
        pairs = [
            (model, held) for model, held, _ in members if held and model.status().rows_learned
        ]
        pooled = Validation([Split(members[0].model, self.data, self.data)], quiet, priors)
        # With a time or an eval_set, all have held out the same rows.
        distinct = pairs[:1] if self.data.time or self.eval_set else pairs
        calibration = pooled.calibrated(pairs)[1].with_errors(distinct, run)
        if calibration.curve and counter.shape.label == "number":
            calibration.curve.discount_errors(calibration.factor * self._disagreement(pairs, quiet))
        has_threshold = self.request.chooses_threshold and pairs
        threshold = chosen_threshold(*pairs[0], run) if has_threshold else None
        if self.folds:
            _side_by_side(lambda nth, own: self._finish(members[nth], own), count, self.data, quiet)
        cores = [native(each.model, "fit").model for each in members]
        options = members[0].model.options | {"network": whole, "seed": counter.options["seed"]}
        joined = NativeBackend(
            Model.join(cores, options, (counted.rows_learned, counted.rows_skipped))
        )
        joined.note(history=members[0].history, threshold=threshold)
        return calibration.apply(joined), summary

    def _disagreement(self, pairs: Validated, run: Run) -> float:
        """How far the members' predictions lie from their mean, on the first one's fold."""
        found = list[list[Floats]]()
        for model, _ in pairs:
            found.append([])
            model.scored(pairs[0][1], run, lambda part: found[-1].append(part.decision_scores))
        answers = np.array([np.concatenate([np.zeros(0), *own]) for own in found])
        return float(np.abs(answers - answers.mean(0)).mean()) if answers.size else 0.0

    def _finish(self, member: Member, run: Run) -> None:
        """Has a member that does not overfit learn its fold, and then settle on all rows."""
        assert member.held_out and self.folds
        passes = next(each["pass"] for each in member.history if each["chosen"])
        goes_on = passes >= PASSES_TO_GO_ON and not (self.fixed or self.folds.overfits())
        # Other members have learned its fold, unless that has the latest rows.
        if goes_on or self.data.time:
            member.model.learn(member.held_out, run._replace(passes=1))
        if goes_on:
            member.model.learn(
                self.data, run._replace(passes=further_passes(passes), passes_before=passes)
            )

    def _maker(self, network: NetworkOptions | None) -> Callable[[], Backend]:
        request = self.request._replace(options=self.request.options | {"network": network})
        return backend_maker(request, self.data, self.preview)

    def _train(self, model: Backend, nth: int, run: Run, priors: Priors | None) -> Member:
        model.set_options(model.options | {"seed": (model.options["seed"] + nth) % 2**64})
        if self.folds:
            count = cast(NetworkOptions, self.request.options["network"])["members"]
            rows, held = self.folds.split(nth, max(count, _FEWEST_FOLDS))
        elif self.eval_set:
            rows, held = self.data, self.eval_set
        else:
            model.learn(self.data, run)
            return Member(model, None, [])
        trial = Validation([Split(model, rows, held)], run, priors)
        trial.keeps_best_from = None if self.fixed else 1
        first = run.passes if self.fixed else 1 if self.data.time else 2
        trial.run(doubling(first, run.passes), patience=1, least_gain=_GAIN_OF_PASSES)
        if trial.choose(fixed=self.fixed) < len(trial.history) - 1 and trial.best_state:
            model = restore_backend(trial.best_state)
        return Member(model, held, trial.history)


def _side_by_side(
    task: Callable[[int, Run], Result], count: int, data: Dataset, run: Run
) -> Sequence[Result]:
    """The result of each of `count` tasks. An error or Ctrl-C stops them all."""
    threads, stopped, rows = run.threads or os.cpu_count() or 1, Event(), data.size() or 0

    def watch(_: int) -> None:
        if stopped.is_set():
            raise InterruptedError

    own = run._replace(threads=max(1, threads // count), verbose=False, skip_bad=True, watch=watch)
    with (
        Progress(run.verbose, count * rows) as bar,
        ThreadPoolExecutor(min(threads, count)) as pool,
    ):
        try:
            futures = [pool.submit(task, nth, own) for nth in range(count)]
            for future in futures:
                # A wait without a time limit does not notice Ctrl-C everywhere.
                while wait([future], _SECONDS_PER_WAIT).not_done:
                    bar.add(0)
                future.result()
                bar.add(rows)
            return [future.result() for future in futures]
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
