"""A model over any of the built-in learners, which run wholly in the core."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from leveret._backends.base import Backend, BatchReducer, Output, Predictions, Run, Scored, State
from leveret._backends.decisions import Decision, pair_wins, row_keys, scores_from_votes
from leveret._backends.progress import Progress
from leveret._backends.raw_text import warn_of_raw_text
from leveret._core import Model
from leveret._data.arrays import ClassArray, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import class_array
from leveret._data.labels.scanned import BadRows
from leveret._data.schema import Schema
from leveret._data.sources.small_inputs import may_misspell, ready_rows
from leveret._data.sources.stored import Reading
from leveret._errors import DataError
from leveret._spec.diagnostics import UNKNOWN_FEATURES, knows_no_features, resuming_from_vw
from leveret._spec.learners import capabilities_in
from leveret._spec.notes import notes_of, set_notes
from leveret._spec.planning import member_count
from leveret._spec.warnings import warn
from leveret._types import (
    CoreOutput,
    Input,
    Layout,
    Mean,
    Prediction,
    Ranked,
    Scanned,
    Settings,
    Status,
    Summary,
    TextInput,
    Wanted,
)


class NativeBackend(Backend):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.model = model
        self._classes: tuple[tuple[int, bool] | None, ClassArray] = (None, np.array([]))
        self.capabilities, self.notes = capabilities_in(self.options), notes_of(model)
        self._adopt_layout()

    def note(self, **changes: Any) -> None:
        super().note(**changes)
        set_notes(self.model, self.notes)

    def classes(self) -> ClassArray:
        return self._classes_at(self.model.status())

    def state(self) -> State:
        return {"kind": "native", "model": self.model.to_bytes()}

    def learn(self, data: Dataset, run: Run) -> Summary:
        offers = self.capabilities
        online = offers.online or (offers.resumes and self.status().rows_learned > 0)
        if isinstance(data.source, Reading) and online:
            return self._learn_windows(data, data.source, run)
        rows = data.input(self.schema, shuffle=run.shuffle and online)
        if isinstance(rows, TextInput):
            warn_of_raw_text(self.model, self.model.layout(), data.source)
        if from_vw := self.notes.from_vw:
            self.note(from_vw=None)
            warn(f"{resuming_from_vw(self.options, from_vw)}; set_params changes them")
        settings: Settings = {
            "threads": run.threads,
            "passes": run.passes,
            "passes_before": run.passes_before,
            "skip_bad": run.skip_bad,
            "shuffle": run.shuffle,
        }
        if run.memory_budget is not None:
            settings["memory_budget"] = run.memory_budget
        try:
            with Progress(run.verbose, data.total(run.passes)) as progress:
                summary = self.model.train(
                    rows, settings, advance := run.watch or progress.callback
                )
                if advance:
                    advance(summary.examples * run.passes // summary.passes)
                return summary
        finally:
            self._adopt_layout()

    def _learn_windows(self, data: Dataset, reading: Reading, run: Run) -> Summary:
        summaries = []
        for done in range(run.passes_before, run.passes_before + run.passes):
            for first, window in data.windows():
                try:
                    found = self.learn(window, run._replace(passes=1, passes_before=done))
                except DataError as error:
                    raise reading.located(error, first) from None
                errors = [reading.located(error, first) for error in found.errors]
                summaries.append(found._replace(errors=errors))
        return Summary.of_all(summaries)._replace(passes=run.passes)

    def predict(
        self, data: Dataset, want: Output, run: Run, reducer: BatchReducer | None = None
    ) -> Predictions:
        rows = self._test_input(data)
        with Progress(run.verbose, data.total()) as progress:
            return self._predict(rows, want, run.threads, run.decision, progress.callback, reducer)

    def intervals(self, data: Dataset, coverage: float, run: Run) -> Floats:
        with Progress(run.verbose, data.total()) as progress:
            rows = self._test_input(data)
            found = self.model.intervals(rows, coverage, run.threads, progress.callback)
        return cast(Floats, found.values).reshape(-1, 2)

    def ranked(
        self, data: Dataset, run: Run, wanted: Wanted, receive: Callable[[Scanned, Ranked], None]
    ) -> BadRows:
        if run.decision != "score":
            return super().ranked(data, run, wanted, receive)
        bad = BadRows(skip=run.skip_bad)

        def check(batch: Scanned, ranked: Ranked) -> None:
            bad.check(batch)
            receive(batch, ranked)

        with Progress(run.verbose, data.total()) as progress:
            self.model.rank(self._test_input(data), run.threads, progress.callback, wanted, check)
        return bad

    def predict_small(self, X: object, want: Output, threads: int | None) -> Predictions | None:
        schema = self.schema
        if schema is None or want == "votes" or self.shape.label == "candidates":
            return None
        if type(X) is dict:
            output = self._output(want)
            found = self.model.predict_record(X, output, True)
            if found is None and not may_misspell(X, schema):
                found = self.model.predict_record(X, output, False)
            return found and self._shaped(found, want, "score")
        rows = ready_rows(X, schema)
        return None if rows is None else self._predict(rows, want, threads, "score", None)

    def scored(self, data: Dataset, run: Run, receive: Callable[[Scored], None]) -> BadRows:
        # The status is read now, since the model is locked during the scan.
        bad, status, label = BadRows(skip=run.skip_bad), self.status(), self.shape.label

        def score(batch: Scanned) -> None:
            bad.check(batch)
            progress.add(len(batch.places))
            if not len(batch.places):
                return
            scores: Floats = batch.scores
            if label == "number":
                scores = self._regression_answers(scores, status) - _location(status)
            elif label != "candidates":
                members = scores.reshape(len(batch.places), -1, member_count(self.options))
                scores = self._decision_scores(members, run.decision, status.class_count)
            chances = batch.probabilities.reshape(len(batch.places), -1)
            receive(Scored(batch, scores, chances if chances.size else None))

        with Progress(run.verbose, data.total()) as progress:
            self.model.scan(self._test_input(data), run.threads, score, scores=True)
        return bad

    def loss(self, data: Dataset, run: Run) -> Mean:
        """The reduction's own loss, such as the squared error or the cost."""
        settings: Settings = {"threads": run.threads, "skip_bad": run.skip_bad}
        return self.model.test(self._test_input(data), settings).loss

    def layout(self) -> Layout | None:
        return self.model.layout()

    def _adopt_layout(self) -> None:
        """Take over the layout that the core gets from its first table."""
        if self.schema is None and (layout := self.model.layout()):
            self.schema = Schema.of(layout, pending=False)

    def _classes_at(self, moment: Status | Prediction) -> ClassArray:
        """The sorted classes at that moment: another thread may have added some since."""
        stamp, (cached_at, classes) = (moment.class_count, moment.numbering_open), self._classes
        if stamp != cached_at:
            count, unsettled = stamp
            names = range(1, count + 1) if unsettled else self.model.classes()["names"][:count]
            classes = class_array(sorted(names))
            classes.flags.writeable = False
            self._classes = stamp, classes
        return classes

    def _test_input(self, data: Dataset) -> Input:
        """Warns if a model of tables gets VW text whose features it lacks, or the reverse."""
        rows = data.input(self.schema)
        is_other_format = isinstance(rows, TextInput) == (self.schema is not None)
        if is_other_format and data.source.replayable and knows_no_features(self.model, rows):
            warn(UNKNOWN_FEATURES)
        elif is_other_format and self.schema is not None:
            warn_of_raw_text(self.model, self.model.layout(), data.source)
        return rows

    def _predict(
        self,
        rows: Input,
        want: Output,
        threads: int | None,
        decision: Decision,
        advance: Callable[[int], None] | None,
        reducer: BatchReducer | None = None,
    ) -> Predictions:
        ask = partial(self.model.predict, rows, output := self._output(want), threads, advance)
        if reducer is None or output == "choices":
            return self._shaped(ask(None), want, decision)
        parts: list[NDArray[Any]] = []
        nothing = ask(lambda got: parts.append(reducer(self._shaped(got, want, decision))))
        empty = self._shaped(nothing, want, decision)
        return empty._replace(values=np.concatenate(parts or [reducer(empty)]))

    def _output(self, want: Output) -> CoreOutput:
        """What to ask the core for."""
        if want != "answers":
            return want
        return "scores" if self.shape.label in ("number", "candidates") else "choices"

    def _shaped(self, found: Prediction, want: Output, decision: Decision) -> Predictions:
        has_classes = self.shape.label not in ("number", "candidates")
        if want == "answers" and has_classes:
            classes = self._classes_at(found)
            return Predictions(classes.take(cast(Integers, found.values)), classes)
        values, count = cast(Floats, found.values), found.class_count
        outputs = count if self.shape.per_class else 1
        if want == "answers":
            values = self._regression_answers(values, self.model.status())
        elif self.shape.label == "number":
            values = values.astype(np.float64) + _location(self.model.status())
        elif want == "probabilities":
            values = values.reshape(-1, count)
        elif want == "votes":
            members = values.reshape(-1, outputs, member_count(self.options))
            values = self._decision_scores(members, decision, count)
        elif has_classes:
            values = self._per_class(values.reshape(-1, outputs), count)
        return Predictions(values, self._classes_at(found), found.group_sizes)

    def _per_class(self, scores: Floats, count: int) -> Floats:
        """A binary model's one score s becomes the two columns -s and s."""
        return scores if self.shape.per_class else np.hstack([-scores, scores])[:, :count]

    def _decision_scores(self, scores: Floats, decision: Decision, count: int) -> Floats:
        """`scores` has the axes row, output and Costing member. The result has row and class."""
        if decision == "score":
            return self._per_class(scores.mean(axis=2, dtype=np.float32), count)
        (rows, outputs, members), coupled = scores.shape, self.shape.coupled
        keys = row_keys(scores.reshape(rows, outputs * members))
        votes = pair_wins(scores) if coupled else (self._per_class(scores, count) > 0).sum(axis=2)
        majority = None if coupled else members / 2
        return scores_from_votes(votes, decision, self.options["seed"], keys, majority=majority)

    def _regression_answers(self, scores: Floats, status: Status) -> Floats:
        """Clips the scores to the range of the targets, and applies the link function."""
        located = np.nan_to_num(scores).astype(np.float64) + _location(status)
        clipped = located.clip(status.lowest_prediction, status.highest_prediction)
        if self.options["link"] == "identity":
            return clipped
        if self.options["link"] == "poisson":
            return cast(Floats, np.exp(clipped))
        signed: Floats = np.tanh(clipped / 2)
        return signed if self.options["link"] == "glf1" else (1 + signed) / 2


def _location(status: Status) -> float:
    """The mean that the core subtracts from a regression's targets, which scores thus lack."""
    return status.target_unit[0] if status.target_unit else 0.0
