"""One call's training: for a fresh model, the plan and its trial come first."""

import copy
from dataclasses import dataclass

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._backends.factory import backend_maker, restore_backend
from leveret._core import Model, shape
from leveret._data.columns.profile import profile
from leveret._data.columns.sample import Sample, rows_wanted
from leveret._data.columns.types import parsed, typed
from leveret._data.columns.word_weights import with_idf
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels
from leveret._data.sources.tables import VWData
from leveret._estimators import revision, validation
from leveret._estimators.copies import Folds, without_copies
from leveret._estimators.plan import FEWEST_ROWS_TRIED, Plan, plan, with_defaults
from leveret._estimators.validation import Pass, TuningResult
from leveret._evaluation.sets import best_threshold
from leveret._spec.defaults import MOST_PASSES, ROWS_WANTED, default_passes
from leveret._spec.planning import Request, class_factors, reader_for
from leveret._types import Summary

ROWS_FOR_THRESHOLD = 5000
# A table of counts is repeated until the model has its rates.
_PASSES_OVER_COUNTS, _ROWS_OF_COUNTS = 2000, 500_000


@dataclass
class Training:
    backend: Backend
    data: Dataset
    run: Run
    held_out: Dataset | None = None
    stops_early: bool = False  # by the loss on `held_out`
    tuned: TuningResult | None = None
    fitting: bool = False  # `fit`, and not `partial_fit`
    chooses_threshold: bool = False
    request: Request | None = None  # for a model that still revises its curves and units
    first_rows: Sample | None = None  # of a fresh model, if they are too few to settle its plan

    def learn(self) -> Summary:
        """With held-out rows, `backend` may become an earlier state of itself."""
        backend, data, run = self.backend, self.data, self.run
        history: tuple[Pass, ...] = self.tuned.history if self.tuned else ()
        if self.held_out:
            backend, summary, history = validation.learn_watching(
                backend, data, run, self.held_out, fixed=not self.stops_early
            )
            self.backend = backend
            if self.chooses_threshold and history:
                backend.note("threshold", best_threshold(backend, self.held_out, run))
        elif self.chooses_threshold and (data.size() or 0) >= FEWEST_ROWS_TRIED:
            summary = self._learn_around_threshold()
        elif self.request:
            summary = revision.learn_revising(backend, data, run, self.request)
        else:
            summary = backend.learn(data, run)
        if self.fitting and data.labels.kind == "sets" and not len(backend.classes()):
            summary = summary._replace(labelled=0)
        if self.tuned:
            self.tuned.calibration.apply(backend)
        if history:
            backend.note("history", history)
        if data.fold:  # its copies were left out
            backend.core("fit").count_as_learned((data.source.count or 0) - len(data.fold.rows))
        if self.first_rows:
            revision.start_sketching(backend.core("partial_fit"), self.first_rows, data.labels)
        return summary

    def _learn_around_threshold(self) -> Summary:
        """Some rows choose the threshold before they are learned."""
        backend, data, run = self.backend, self.data, self.run
        folds = Folds.of(data, reader_for(backend.options), run.threads)
        others, held = folds.split(0, max(10, len(folds.places) // ROWS_FOR_THRESHOLD))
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
        return Summary.of_all([first, backend.learn(held, run._replace(verbose=False))])


def prepare_partial_fit(request: Request, data: Dataset, first: Dataset, run: Run) -> Training:
    """A fresh model for `data`, planned from the `first` rows."""
    first = _typed(first, request)
    labels = data.labels._replace(cast=first.labels.cast)
    data = data._replace(types=first.types, spellings=first.spellings, labels=labels)
    found, sampled = _plan(request, first, 1, run.threads, complete=False)
    are_few = 0 < sampled < revision.SETTLED_ROWS and sampled < rows_wanted(first.first_layout())
    data, first = (each._replace(layout=next(iter(found.layouts), None)) for each in (data, first))
    backend = backend_maker(found.request, data, first.preview(run.threads, complete=False))()
    training = Training(_with_notes(backend, found, data), data, run)
    if are_few and first.source is data.source and request.black_box is None:
        training.first_rows = Sample(data, found.layouts[0], np.arange(sampled))
    return training


def prepare_fit(
    request: Request, data: Dataset, run: Run, passes: int | None, held_out: Dataset | None
) -> Training:
    """`passes` may be left open."""
    data = parsed(_typed(data, request), run.threads)
    if held_out:
        labels = held_out.labels._replace(cast=data.labels.cast)
        held_out = held_out._replace(types=data.types, labels=labels)
    found, _ = _plan(request, data.first_window(), passes, run.threads, complete=True)
    laid_out = data._replace(layout=next(iter(found.layouts), None))
    preview = laid_out.preview(run.threads, complete=True)
    if passes is None and request.black_box is None:
        found, data = _with_passes_for(found, request, data, run.threads)
    choices = [data._replace(layout=each) for each in found.layouts] or [data]
    make = backend_maker(found.request, choices[-1], preview)
    training = Training(make(), choices[-1], run._replace(passes=found.passes), held_out)
    training.fitting, backend = True, training.backend
    can_stop = data.source.replayable and backend.learns_by_passes
    training.stops_early = bool(held_out and passes is None and can_stop)
    if found.is_tried and data.size() and (len(choices) > 1 or not training.stops_early):
        folds = Folds.of(
            data._replace(layout=found.straight), reader_for(backend.options), run.threads
        )
        fixed = passes is not None or training.stops_early
        if tuned := validation.tune(make, choices, folds, training.run, fixed=fixed):
            training.data = tuned.data
            if not training.stops_early:
                training.tuned, (training.backend, training.run) = tuned, tuned.start(backend, run)
    if training.stops_early:
        training.run = run._replace(passes=MOST_PASSES)
    _with_notes(training.backend, found, data)
    return training


def _typed(data: Dataset, request: Request) -> Dataset:
    options = request.options
    classes = options.get("cost_labels") or request.classes["names"]
    return typed(data, classes, splits=not shape(options["reduction"]).is_tree)


def _plan(
    request: Request, data: Dataset, passes: int | None, threads: int | None, *, complete: bool
) -> tuple[Plan, int]:
    """The plan, with the weights of its words, and the number of rows that it is made from."""
    if isinstance(data.source, VWData):
        return Plan(with_defaults(request, "vw text"), [], passes or 1), 0
    layout = data.first_layout()
    rows = profile(data, layout, class_factors(request.options), complete=complete)
    found = plan(rows, layout, data.choice, request, passes)
    counted = {
        column["name"]: with_idf(column, data, found.request.options, threads)
        for column in found.layouts[0].get("columns", ())
        if (column["encoding"] or {}).get("idf") == ""
    }
    for each in filter(None, [*found.layouts, found.straight]) if counted else ():
        each["columns"] = [counted.get(column["name"], column) for column in each["columns"]]
    return found, rows.rows


def _with_passes_for(
    found: Plan, request: Request, data: Dataset, threads: int | None
) -> tuple[Plan, Dataset]:
    """What the number of rows alone does not tell about the passes to make."""
    reader, size = reader_for(found.request.options), data.size()
    if isinstance(data.source, VWData) and data.source.replayable:
        text = Model(found.request.options | {"class_weights": []}, found.request.classes)
        first = text.test(data.input(None), {"examples": ROWS_WANTED, "skip_bad": True})
        return found._replace(passes=default_passes(first.examples)), data
    if size is None:
        return found._replace(passes=1), data
    laid_out = data._replace(layout=found.layouts[0])
    if data.labels.weights and size <= _ROWS_OF_COUNTS // 2 and _are_counts(laid_out, reader):
        # Whatever the columns, it needs a loss under which scores are probabilities.
        found, _ = _plan(with_defaults(request, "table"), data, None, threads, complete=True)
        passes = min(_PASSES_OVER_COUNTS, _ROWS_OF_COUNTS // size)
        return found._replace(passes=passes, is_tried=False), data
    if fold := without_copies(laid_out, reader, threads).fold:
        data = data._replace(fold=fold)
        found, _ = _plan(request, data, None, threads, complete=True)
    return found, data


def _are_counts(data: Dataset, reader: Model) -> bool:
    """Whether the rows are cells of a table of counts, with a row for each label of a cell.

    Held out, such a row would be judged by a model that has learned its opposite.
    """
    if data.labels.kind != "classes":
        return False
    most = (data.size() or 0) * 2 // 3
    cells = len(reader.copies(data._replace(labels=Labels()).input(None), None, most)) // 2
    unweighted = data._replace(labels=data.labels._replace(weights=None))
    return 0 < 3 * cells <= len(reader.copies(unweighted.input(None), None, 2 * most))


def _with_notes(backend: Backend, found: Plan, data: Dataset) -> Backend:
    # Later files of this format may have no labels to show it by.
    if data.source.file and data.source.default_labels():
        backend.note("format", data.source.file.format)
    if found.left_out:
        backend.note("left_out", list(found.left_out))
    return backend
