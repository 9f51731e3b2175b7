"""One call's training: for a fresh model, the plan and its trial come first."""

import copy
from contextlib import ExitStack
from dataclasses import dataclass
from typing import cast

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._backends.factory import backend_maker, native, restore_backend
from leveret._core import MOST_ROWS_AT_ONCE, Model
from leveret._data.columns.profile import profile
from leveret._data.columns.sample import Sample, rows_wanted
from leveret._data.columns.types import parsed, typed
from leveret._data.columns.word_weights import with_idf
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels
from leveret._data.sources.tables import Data, VWData
from leveret._errors import DataError
from leveret._estimators import revision, validation
from leveret._estimators.copies import Folds, without_copies
from leveret._estimators.plan import FEWEST_ROWS_TUNED, Plan, plan, with_defaults
from leveret._estimators.validation import TuningResult
from leveret._evaluation.sets import chosen_threshold
from leveret._spec.defaults import MOST_PASSES, ROWS_WANTED, default_passes
from leveret._spec.planning import ONE_SHOT, Request, class_factors, reader_for
from leveret._types import Options, Summary, TableInput

# A threshold is chosen on at most so many rows, and on at most one of so many folds.
ROWS_FOR_THRESHOLD, FOLDS_FOR_THRESHOLD = 5000, 10
# A table of more cells than this is not worth the memory that its encoded rows would take.
_MOST_CELLS_ENCODED = 1 << 23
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
        """Early stopping replaces `backend` with the model of the best pass."""
        backend, data, run = self.backend, self.data, self.run
        history, threshold = self.tuned.history if self.tuned else [], None
        if self.held_out:
            backend, summary, history = validation.learn_validating(
                backend, data, run, self.held_out, fixed=not self.stops_early
            )
            self.backend = backend
            if self.chooses_threshold:
                threshold = chosen_threshold(backend, self.held_out, run)
        elif self.chooses_threshold and (data.size() or 0) >= FEWEST_ROWS_TUNED:
            summary, threshold = self._learn_around_threshold()
        elif self.request:
            summary = revision.learn_revising(backend, data, run, self.request)
        else:
            summary = backend.learn(data, run)
        if self.fitting and data.labels.kind == "sets" and not len(backend.classes()):
            summary = summary._replace(labelled=0)
        if self.tuned:
            self.tuned.calibration.apply(backend)
        if history or threshold:
            backend.notes = backend.notes._replace(history=history or (), threshold=threshold)
        if data.fold:  # its copies were left out
            copies = (data.source.count or 0) - len(data.fold.rows)
            native(backend, "fit").model.count_as_learned(copies)
        if self.first_rows:
            revision.start_sketching(
                native(backend, "partial_fit").model, self.first_rows, data.labels
            )
        return summary

    def _learn_around_threshold(self) -> tuple[Summary, float | None]:
        """Some rows choose the threshold before they are learned."""
        backend, data, run = self.backend, self.data, self.run
        folds = Folds.of(data, reader_for(backend.options), run.threads)
        others, held = folds.split(
            0, max(FOLDS_FOR_THRESHOLD, len(folds.places) // ROWS_FOR_THRESHOLD)
        )
        # Another learner's `fit` cannot go on, so a copy of it has to choose.
        trial = (
            backend
            if backend.capabilities.online
            else restore_backend(copy.deepcopy(backend.state()))
        )
        first, threshold = trial.learn(others, run), chosen_threshold(trial, held, run)
        if trial is not backend:
            return backend.learn(data, run), threshold
        return Summary.of_all([first, backend.learn(held, run._replace(verbose=False))]), threshold


def with_rows(source: Data) -> Data:
    if source.is_empty():
        raise DataError("X has no rows or no columns; training needs at least one of each")
    return source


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
    request: Request,
    data: Dataset,
    run: Run,
    passes: int | None,
    held_out: Dataset | None,
    files: ExitStack,
) -> Training:
    """`passes` may be left open. Streams become tables, in temporary `files`."""
    offers, passes = request.capabilities, passes or request.passes
    if held_out and not offers.scores_every_class:
        raise TypeError("a label tree has no passes to watch; call evaluate after fit")
    # Another library's learner takes a stream as it comes, if it can.
    if offers.in_core:
        seed = request.options["seed"] if run.shuffle and offers.online else None
        with_rows((data := files.enter_context(data.stored(seed))).source)
    if held_out and not held_out.source.replayable:
        held_out = files.enter_context(held_out.stored(None))
        if not held_out.source.replayable:
            raise ValueError(ONE_SHOT.format(need="eval_set"))
    # Such a learner gets a table through its own `fit`, once.
    if (passes or 1) > 1 and not offers.in_core and (data.source.count or not offers.partial_fit):
        raise ValueError("passes has no effect on a learner whose fit gets all rows; leave it out")
    if (passes or 1) > 1 and not data.source.replayable and (offers.online or not offers.in_core):
        raise ValueError(ONE_SHOT.format(need=f"passes={passes}"))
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
    if offers.online and (found.passes > 1 or held_out) and not request.options["keep_names"]:
        choices = [_encoded(each, make().options, run.threads) for each in choices]
    training = Training(make(), choices[-1], run._replace(passes=found.passes), held_out)
    training.fitting, backend = True, training.backend
    can_stop = data.source.replayable and offers.online
    training.stops_early = bool(held_out and passes is None and can_stop)
    if found.is_tuned and data.size() and (len(choices) > 1 or not training.stops_early):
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
    return typed(data, classes, splits=request.capabilities.scores_every_class)


def _encoded(data: Dataset, options: Options, threads: int | None) -> Dataset:
    """The same rows with their features encoded, so that no pass or fold does that again."""
    rows, layout = data.source.count, data.layout or {}
    # A matrix that is read as it is has nothing to encode.
    width = sum(
        len((each["encoding"] or {}).get("each", ())) or 1 for each in revision.columns_of(layout)
    )
    if not (rows and width and rows <= MOST_ROWS_AT_ONCE and rows * width <= _MOST_CELLS_ENCODED):
        return data
    table = cast(TableInput, data.input(None))._replace(
        labels=(), weights=None, groups=None, fold=None
    )
    reader = reader_for({"reduction": "regression", "features": options["features"]})
    return data._replace(encoded=reader.encode(table, threads))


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
        return found._replace(passes=passes, is_tuned=False), data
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
    usual = data.source.file.format if data.source.file and data.source.default_labels() else None
    backend.notes = backend.notes._replace(format=usual, left_out=list(found.left_out) or ())
    return backend
