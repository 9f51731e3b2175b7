"""One call's training: for a fresh model, the recipe and the trials come first."""

import copy
from dataclasses import dataclass

from leveret._backends.base import Backend, Run
from leveret._backends.factory import backend_maker, restore_backend
from leveret._core import shape
from leveret._data.dataset import Dataset
from leveret._data.tables import Stream
from leveret._estimators import validation
from leveret._estimators.recipe import Freedom, settle
from leveret._estimators.validation import Pass, Verdict
from leveret._evaluation.sets import best_threshold
from leveret._spec.planning import Request
from leveret._types import Summary

ROWS_FOR_THRESHOLD = 5000


@dataclass
class Training:
    backend: Backend
    data: Dataset
    run: Run
    held_out: Dataset | None = None
    fixed: bool = True  # whether all of the run's passes are made
    tempering: float = 1.0
    history: tuple[Pass, ...] = ()
    fitting: bool = False  # `fit`, and not `partial_fit`
    chooses_threshold: bool = False

    def learn(self) -> Summary:
        """With held-out rows, `backend` may become an earlier state of itself."""
        if self.held_out:
            self.backend, summary, self.history = validation.learn_watching(
                self.backend, self.data, self.run, self.held_out, fixed=self.fixed
            )
        elif self.chooses_threshold and (self.data.source.count or 0) >= validation.FEWEST_ROWS:
            summary = self._learn_around_threshold()
        else:
            summary = self.backend.learn(self.data, self.run)
        if self.chooses_threshold and self.held_out and self.history:
            self.backend.note("threshold", best_threshold(self.backend, self.held_out, self.run))
        if self.fitting and self.data.labels.kind == "sets" and not len(self.backend.classes()):
            summary = summary._replace(labelled=0)
        if self.tempering != 1:
            self.backend.scale_weights(self.tempering)
        if self.history:
            self.backend.note("history", self.history)
        return summary

    def _learn_around_threshold(self) -> Summary:
        """Some rows choose the threshold before they are learned."""
        backend, data, run = self.backend, self.data, self.run
        count = max(10, (data.source.count or 0) // ROWS_FOR_THRESHOLD)
        held, others = (
            data._replace(fold={"number": 0, "count": count, "others": each})
            for each in (False, True)
        )
        # Another learner's `fit` cannot go on, so a copy of it has to choose.
        trial = (
            backend if backend.learns_by_passes else restore_backend(copy.deepcopy(backend.state()))
        )
        first = trial.learn(others, run)
        if len(trial.classes()) and trial.status().rows_learned:
            quiet = run._replace(verbose=False, skip_bad=True)
            backend.note("threshold", best_threshold(trial, held, quiet))
        if trial is not backend:
            return backend.learn(data, run)
        last = backend.learn(held, run._replace(verbose=False))
        return first._replace(
            skipped=first.skipped + last.skipped, errors=first.errors + last.errors
        )


def prepare(
    request: Request,
    data: Dataset,
    run: Run,
    free: Freedom,
    held_out: Dataset | None,
    *,
    complete: bool,
) -> Training:
    source = data.source
    if (
        run.shuffle
        and isinstance(source, Stream)
        and not shape(request.options["reduction"]).is_tree
    ):
        run = run._replace(shuffle=source.replayable)
        if run.shuffle and request.black_box is None:
            data.mix(request.options["seed"])
    recipe, rows = settle(request, data, free, run.threads, complete=complete), data.source.count
    verdict = Verdict(recipe.by_size(), run.passes)
    make = backend_maker(
        recipe.request, verdict.data, verdict.data.preview(run.threads, complete=complete)
    )
    if recipe.own_learner:
        if free.passes:
            verdict = verdict._replace(passes=validation.most_passes(rows))
        fixed = not free.passes or held_out is not None
        if validation.is_worth_trying(rows) and not (fixed and len(recipe.choices) == 1):
            trial = run._replace(passes=verdict.passes)
            verdict = validation.try_out(make, recipe.choices, trial, fixed=fixed) or verdict
    backend = verdict.begun or make()
    if verdict.begun:
        run = run._replace(passes_before=verdict.passes)
        verdict = verdict._replace(passes=max(2, verdict.passes // 3))
    stops = bool(held_out) and free.passes and data.source.replayable and backend.learns_by_passes
    run = run._replace(passes=validation.MOST_PASSES if stops else verdict.passes)
    return Training(
        backend,
        verdict.data,
        run,
        held_out,
        not stops,
        verdict.tempering,
        verdict.history,
        complete,
    )
