"""One call's training: for a fresh model, the recipe and the trials come first."""

from dataclasses import dataclass

from leveret._backends.base import Backend, Run
from leveret._backends.factory import backend_maker
from leveret._data.dataset import Dataset
from leveret._data.tables import Stream
from leveret._estimators import validation
from leveret._estimators.recipe import Freedom, settle
from leveret._estimators.validation import Pass, Verdict
from leveret._spec.planning import Request
from leveret._types import Summary


@dataclass
class Training:
    backend: Backend
    data: Dataset
    run: Run
    held_out: Dataset | None = None
    fixed: bool = True  # whether all of the run's passes are made
    tempering: float = 1.0
    history: tuple[Pass, ...] = ()

    def learn(self) -> Summary:
        """With held-out rows, `backend` may become an earlier state of itself."""
        if self.held_out:
            self.backend, summary, self.history = validation.learn_watching(
                self.backend, self.data, self.run, self.held_out, fixed=self.fixed
            )
        else:
            summary = self.backend.learn(self.data, self.run)
        if self.tempering != 1:
            self.backend.scale_weights(self.tempering)
        if self.history:
            self.backend.note("history", self.history)
        return summary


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
    if run.shuffle and isinstance(source, Stream):
        run = run._replace(shuffle=source.replayable)
        if run.shuffle and request.black_box is None:
            data.mix(request.options["seed"])
    recipe, rows = settle(request, data, free, complete=complete), data.source.count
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
    backend = make()
    stops = bool(held_out) and free.passes and data.source.replayable and backend.learns_by_passes
    run = run._replace(passes=validation.MOST_PASSES if stops else verdict.passes)
    return Training(
        backend, verdict.data, run, held_out, not stops, verdict.tempering, verdict.history
    )
