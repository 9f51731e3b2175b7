"""The first training of a model: planning it from the data, tuning it, and learning the rows."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import cast

import numpy as np

from leveret._backends.base import Backend, Run
from leveret._backends.factory import backend_maker, native
from leveret._core import MOST_ROWS_AT_ONCE, Model
from leveret._data.arrays import Integers
from leveret._data.columns.profile import MOST_CURVED, profile
from leveret._data.columns.sample import SAMPLE_ROWS, Sample, rows_wanted, spread
from leveret._data.columns.types import parsed, typed
from leveret._data.columns.word_weights import with_idf
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels
from leveret._data.labels.sets import has_lists
from leveret._data.sources.tables import Data, SampledTable, VWData
from leveret._errors import DataError
from leveret._estimators import revision
from leveret._estimators.copies import Folds, without_copies
from leveret._estimators.members import Members
from leveret._estimators.plan import Plan, plan, with_defaults
from leveret._estimators.time_order import check_time
from leveret._estimators.validation import further_passes, learn_validating, tune
from leveret._estimators.warnings import warn_of_grades
from leveret._evaluation.held_out import quantile_of_errors
from leveret._evaluation.sets import chosen_threshold
from leveret._spec.defaults import MOST_PASSES, ROWS_WANTED, default_passes
from leveret._spec.planning import ONE_SHOT, Request, class_factors, reader_for
from leveret._types import Fold, Options, Summary, TableInput

# A threshold is chosen on at most 5,000 rows, and on at most a tenth of all.
ROWS_FOR_THRESHOLD, FOLDS_FOR_THRESHOLD = 5000, 10
FEWEST_ROWS_FOR_THRESHOLD = 200
# A table of more cells than this is not worth the memory that its encoded rows would take.
_MOST_CELLS_ENCODED = 1 << 23
# A table of counts (see `_are_counts`) is small, and needs many passes: up to 2,000, or until
# 500,000 rows have been learned.
_PASSES_OVER_COUNTS, _ROWS_OF_COUNTS = 2000, 500_000
# Rows that are sampled from a dataset on a cluster, beyond those of the profile. They show rarer
# words to the idf weights, and rarer spellings to the types of columns.
_MORE_ROWS_SAMPLED = 50_000


def rows_to_sample(total: int) -> Integers:
    """The rows for a `SampledTable`. They include those that `fit` would profile."""
    return np.union1d(spread(total, SAMPLE_ROWS), spread(total, _MORE_ROWS_SAMPLED))


class SampleError(Exception):
    """Carries an error whose row counts within a `SampledTable`, and not the rows being learned."""

    def __init__(self, error: DataError) -> None:
        self.error = error


class Training:
    """Trains a fresh model. It is kept in `backend`, so that it outlives an error or Ctrl-C."""

    backend: Backend | None = None

    def __init__(self, request: Request, run: Run) -> None:
        self._request, self._run = request, run._replace(memory_budget=request.memory_budget)

    def partial_fit(self, data: Dataset, first: Dataset) -> Summary:
        """One pass over `data`. The model is planned from `first`: the same rows, or a sample."""
        request, run = self._request, self._run
        if isinstance(first.source, SampledTable):
            return self._begin_dataset(data, first, first.source.passes)
        data = typed_for(data, request)
        found, sampled = _plan(request, data, 1, run.threads, complete=False)
        are_few = 0 < sampled < min(revision.SETTLED_ROWS, rows_wanted(data.first_layout()))
        data = data._replace(layout=next(iter(found.layouts), None))
        make = backend_maker(found.request, data, data.preview(run.threads, complete=False))
        backend, sample = self._start(make(), found, data), None
        if are_few and request.black_box is None:
            # It is taken now, since learning uses up a stream.
            sample = Sample(data, found.layouts[0], np.arange(sampled))
        if request.capabilities.starts_at_once:
            run = run._replace(passes=request.passes or 1, shuffle=True)
        summary = backend.learn(data, run)
        if sample:
            revision.start_sketching(native(backend, "partial_fit").model, sample, data.labels)
        return summary

    def fit(
        self, data: Dataset, passes: int | None, eval_set: Dataset | None, files: ExitStack
    ) -> Summary:
        """With `passes=None` they are chosen. Streams are first stored in temporary `files`."""
        request, run, online = self._request, self._run, self._request.capabilities.online
        passes = passes or request.passes
        if data.time is not None:
            check_time(data, request, has_eval_set=bool(eval_set))
            request = request._replace(has_time=True)
        data, eval_set = self._replayable(data, passes or 1, eval_set, files)
        data = parsed(typed_for(data, request), run.threads)
        if eval_set:
            labels = eval_set.labels._replace(cast=data.labels.cast)
            eval_set = eval_set._replace(types=data.types, labels=labels)
        found, _ = _plan(request, data.first_window(), passes, run.threads, complete=True)
        laid_out = data._replace(layout=next(iter(found.layouts), None))
        preview = laid_out.preview(run.threads, complete=True)
        if passes is None and request.black_box is None:
            found, data = _with_passes_for(found, request, data, run.threads)
        choices = [data._replace(layout=each) for each in found.layouts] or [data]
        make = backend_maker(found.request, choices[-1], preview)
        backend, run, tuned = make(), run._replace(passes=found.passes), None
        # Members need the rows many times over, and a stream may have more than can be stored.
        has_members = bool((own := backend.options["network"]) and own["members"] and data.size())
        if (
            online
            and (found.passes > 1 or eval_set or has_members)
            and not request.options["keep_names"]
        ):
            choices = [_encoded(each, backend.options, run.threads) for each in choices]
        if has_members:
            folds = _folds(found, data, backend, run) if found.is_tuned and not eval_set else None
            folds = folds and folds._replace(data=choices[-1])
            members = Members(
                found.request, choices[-1], preview, run, folds, eval_set, bool(passes)
            )
            backend, summary = members.fit()
            return _finished(self._start(backend, found, data), data, run, summary)
        stops_early = bool(eval_set and passes is None and data.source.replayable and online)
        if found.is_tuned and data.size() and (len(choices) > 1 or not stops_early):
            folds = _folds(found, data, backend, run)
            tuned = tune(make, choices, folds, run, fixed=passes is not None or stops_early)
        data = tuned.data if tuned else choices[-1]
        if stops_early:  # so tuning chose only the layout
            run, tuned = run._replace(passes=MOST_PASSES), None
        elif tuned and tuned.warm_start:  # it needs only a third of the passes again
            backend = tuned.warm_start
            run = run._replace(passes=further_passes(tuned.passes), passes_before=tuned.passes)
        elif tuned:
            run = run._replace(passes=tuned.passes)
        self._start(backend, found, data).note(history=tuned.history if tuned else ())
        backend, summary = self._learn(backend, make, data, run, eval_set, stops_early)
        if tuned:
            tuned.calibration.apply(backend)
        return _finished(backend, data, run, summary)

    def _begin_dataset(self, data: Dataset, sample: Dataset, passes: int) -> Summary:
        """Plans as `fit` would for the whole dataset, but without trials, and learns `data`."""
        request, threads = self._request, self._run.threads
        try:
            sample = typed_for(sample, request)
            found, _ = _plan(request, sample, passes, threads, complete=True)
            sample = sample._replace(layout=found.layouts[-1])
            # The preview is not complete, since a rare class may be missing from the sample.
            make = backend_maker(found.request, sample, sample.preview(threads, complete=False))
        except DataError as error:
            raise SampleError(error) from error
        backend = self._start(make(), found, sample)
        return backend.learn(sample._replace(source=data.source), self._run)

    def _replayable(
        self, data: Dataset, passes: int, eval_set: Dataset | None, files: ExitStack
    ) -> tuple[Dataset, Dataset | None]:
        """Stores streams so that they can be read again, and refuses what cannot be done."""
        offers = self._request.capabilities
        if eval_set and not offers.scores_every_class:
            raise TypeError("a label tree has no passes to watch; call evaluate after fit")
        # Another library's learner takes a stream as it comes, if it can.
        if offers.in_core:
            seed = self._request.options["seed"] if self._run.shuffle and offers.online else None
            with_rows((data := files.enter_context(data.stored(seed))).source)
        if eval_set and not eval_set.source.replayable:
            eval_set = files.enter_context(eval_set.stored(None))
            if not eval_set.source.replayable:
                raise ValueError(ONE_SHOT.format(need="eval_set"))
        if passes > 1 and not offers.in_core and (data.source.count or not offers.partial_fit):
            raise ValueError(
                "passes has no effect on a learner whose fit gets all rows; leave it out"
            )
        if passes > 1 and not data.source.replayable and (offers.online or not offers.in_core):
            raise ValueError(ONE_SHOT.format(need=f"passes={passes}"))
        return data, eval_set

    def _start(self, backend: Backend, found: Plan, data: Dataset) -> Backend:
        source, is_tree = data.source, not backend.capabilities.scores_every_class
        lists = is_tree and has_lists(source, data.labels)
        if is_tree and data.labels.values and not (lists or self._request.chooses_threshold):
            raise ValueError("threshold has no effect with one label per row; leave it out")
        # Formats such as fastText's are recognised by their labels, which later files may lack.
        usual = source.file.format if source.file and source.default_labels() else None
        backend.note(format=usual, left_out=list(found.left_out) or (), lists=lists)
        self.backend = backend
        return backend

    def _learn(
        self,
        backend: Backend,
        make: Callable[[], Backend],
        data: Dataset,
        run: Run,
        eval_set: Dataset | None,
        stops_early: bool,
    ) -> tuple[Backend, Summary]:
        """Also chooses the threshold for sets of labels, unless a label tree does that itself."""
        chooses = self._request.chooses_threshold and backend.capabilities.scores_every_class
        if eval_set:
            backend, summary = learn_validating(backend, data, run, eval_set, fixed=not stops_early)
            self.backend = backend
            backend.note(threshold=chosen_threshold(backend, eval_set, run) if chooses else None)
            return backend, summary
        if not chooses or (data.size() or 0) < FEWEST_ROWS_FOR_THRESHOLD:
            return backend, backend.learn(data, run)
        folds = Folds.of(data, reader_for(backend.options), run.threads)
        count = max(FOLDS_FOR_THRESHOLD, len(folds.places) // ROWS_FOR_THRESHOLD)
        others, held = folds.split(0, count)
        # An online model learns the validation rows last. Any other must start again, so a second
        # model chooses the threshold.
        online = backend.capabilities.online
        trial = backend if online else make()
        first, threshold = trial.learn(others, run), chosen_threshold(trial, held, run)
        last = backend.learn(*(held, run._replace(verbose=False)) if online else (data, run))
        backend.note(threshold=threshold)
        return backend, Summary.of_all([first, last]) if online else last


def _folds(found: Plan, data: Dataset, backend: Backend, run: Run) -> Folds:
    return Folds.of(data._replace(layout=found.straight), reader_for(backend.options), run.threads)


def _level_quantile(backend: Backend, data: Dataset, run: Run) -> None:
    """A network's last steps leave all its predictions a little high or low. This undoes that."""
    rows = spread(data.size() or 0, SAMPLE_ROWS)
    some = data._replace(fold=Fold(data.fold.rows[rows] if data.fold else rows))
    share, unit = backend.options["rule"]["quantile_tau"], backend.status().target_unit
    shift = quantile_of_errors([(backend, some)], run._replace(skip_bad=True), share)
    native(backend, "fit").model.add_to_intercept(shift / (unit[1] if unit else 1))


def _finished(backend: Backend, data: Dataset, run: Run, summary: Summary) -> Summary:
    is_quantile = backend.options["rule"]["loss"] == "quantile" and backend.shape.label == "number"
    if is_quantile and backend.options["network"] and data.size() and summary.labelled:
        _level_quantile(backend, data, run)
    if data.fold:  # duplicates were left out
        duplicates = (data.source.count or 0) - len(data.fold.rows)
        native(backend, "fit").model.count_as_learned(duplicates)
    has_no_label = data.labels.kind == "sets" and not len(backend.classes())
    return summary._replace(labelled=0) if has_no_label else summary


def with_rows(source: Data) -> Data:
    if source.is_empty():
        raise DataError("X has no rows or no columns; training needs at least one of each")
    return source


def typed_for(data: Dataset, request: Request) -> Dataset:
    options = request.options
    classes = options.get("cost_labels") or request.classes["names"]
    return typed(data, classes, splits=request.capabilities.scores_every_class)


def _encoded(data: Dataset, options: Options, threads: int | None) -> Dataset:
    """The same rows with their features encoded, so that no pass or fold does that again."""
    rows, layout = data.source.count, data.layout or {}
    # A matrix that is read as it is has nothing to encode.
    encodings = (each["encoding"] or {} for each in revision.columns_of(layout))
    widths = [len(each.get("each", ())) or 1 for each in encodings]
    # The core reads a wide vector more quickly from the table.
    width = sum(widths) if max(widths, default=0) <= MOST_CURVED else 0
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
    """The plan, with the idf weights of its text columns, and the number of rows sampled for it."""
    if isinstance(data.source, VWData):
        return Plan(with_defaults(request, "vw text"), [], passes or 1), 0
    layout = data.first_layout()
    rows = profile(data, layout, class_factors(request.options), complete=complete)
    warn_of_grades(request.options, rows.targets)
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
    """Corrects the planned passes for VW text, streams, tables of counts and repeated tables."""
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
    """Whether the same features recur with each label and a count: (a, yes, 3), (a, no, 7).

    Such rows cannot be held out, since the model would learn only their opposites.
    """
    if data.labels.kind != "classes":
        return False
    most = (data.size() or 0) * 2 // 3
    cells = len(reader.copies(data._replace(labels=Labels()).input(None), None, most)) // 2
    unweighted = data._replace(labels=data.labels._replace(weights=None))
    return 0 < 3 * cells <= len(reader.copies(unweighted.input(None), None, 2 * most))
