"""The built-in learner, which runs wholly in the core."""

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from leveret._backends import inspection
from leveret._backends.base import Backend, Fold, Grouping, Output, Predictions, Run, Scored, State
from leveret._backends.decisions import Decision, pair_wins, row_keys, vote_merits
from leveret._backends.progress import Advance, with_progress
from leveret._backends.raw_text import warn_of_raw_text
from leveret._core import Model, shape
from leveret._data.arrays import ClassArray, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import class_array
from leveret._data.labels.scanned import BadRows
from leveret._data.schema import Schema
from leveret._data.sources.small_inputs import ready_rows
from leveret._data.sources.stored import Reading
from leveret._errors import DataError
from leveret._spec.diagnostics import UNKNOWN_FEATURES, knows_no_features
from leveret._spec.from_vw import resuming_from_vw, without_vw_notes
from leveret._spec.learners import Linear, Network
from leveret._spec.metadata import chosen_threshold, metadata_of, note
from leveret._spec.planning import member_count
from leveret._spec.warnings import warn
from leveret._types import (
    Effect,
    Input,
    Layout,
    Mean,
    Options,
    Prediction,
    Scanned,
    Settings,
    Status,
    Summary,
    TextInput,
)

if TYPE_CHECKING:
    import pyarrow as pa


class NativeBackend(Backend):
    learns_by_passes = True

    def __init__(self, model: Model) -> None:
        self.model, self.options, self.schema = model, model.options(), None
        self._shape = shape(self.options["reduction"])
        self._classes: tuple[tuple[int, bool] | None, ClassArray] = (None, np.array([]))
        self._from_vw = "from_vw" in self.metadata()
        self._adopt_layout()

    def classes(self) -> ClassArray:
        return self._classes_at(self.model.status())

    def status(self) -> Status:
        return self.model.status()

    def state(self) -> State:
        return {"kind": "native", "model": self.model.to_bytes()}

    def serves(self, learner: object) -> bool:
        return isinstance(learner, Network if self.options["network"] else Linear)

    def set_options(self, options: Options) -> None:
        self.model.set_options(options)
        self.options = options

    def learn(self, data: Dataset, run: Run) -> Summary:
        if isinstance(data.source, Reading):
            return self._learn_windows(data, data.source, run)
        rows = data.input(self.schema, shuffle=run.shuffle)
        if isinstance(rows, TextInput):
            warn_of_raw_text(self.model, self.model.layout(), data.source)
        if self._from_vw:
            self._from_vw = False
            warn(
                resuming_from_vw(self.options, self.metadata()["from_vw"])
                + "; set_params changes them"
            )
            self.model.set_metadata(json.dumps(without_vw_notes(self.metadata())))
        settings: Settings = {
            "threads": run.threads,
            "passes": run.passes,
            "passes_before": run.passes_before,
            "skip_bad": run.skip_bad,
        }

        def train(advance: Advance) -> Summary:
            summary = self.model.train(rows, settings, advance)
            if advance:
                advance(summary.examples)
            return summary

        try:
            return with_progress(train, run.verbose, data.total(run.passes))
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
        self, data: Dataset, want: Output, run: Run, fold: Fold | None = None
    ) -> Predictions:
        rows = self._test_input(data)
        work = partial(self._predict, rows, want, run.threads, run.decision, fold=fold)
        return with_progress(work, run.verbose, data.total())

    def best_classes(self, data: Dataset, count: int, run: Run) -> ClassArray:
        if run.decision != "score":
            return super().best_classes(data, count, run)
        work = partial(self.model.best_classes, self._test_input(data), run.threads, count=count)
        found = with_progress(work, run.verbose, data.total())
        classes = self._classes_at(found)
        return classes[cast(Integers, found.values).reshape(-1, min(count, len(classes)))]

    def predict_small(self, X: object, want: Output, threads: int | None) -> Predictions | None:
        schema = self.schema
        if schema is None or want == "votes" or self._shape.label == "candidates":
            return None
        rows = ready_rows(X, schema)
        return None if rows is None else self._predict(rows, want, threads, "score", None)

    def scored(self, data: Dataset, run: Run, receive: Callable[[Scored], None]) -> BadRows:
        # Read first, since the model is locked during the scan.
        bad, status, label = BadRows(skip=run.skip_bad), self.status(), self._shape.label

        def score(batch: Scanned) -> None:
            bad.check(batch)
            if not len(batch.places if label == "set" else batch.classes):
                return
            merits: Floats = batch.scores
            if label == "number":
                merits = self._finished(merits, status) - _location(status)
            elif label != "candidates":
                members = merits.reshape(len(batch.places), -1, member_count(self.options))
                merits = self._merits(members, run.decision, status.class_count)
            chances = batch.probabilities.reshape(len(batch.places), -1)
            receive(Scored(batch, merits, chances if chances.size else None))

        self.model.scan(self._test_input(data), run.threads, score, scores=True)
        return bad

    def loss(self, data: Dataset, run: Run) -> Mean:
        settings: Settings = {"threads": run.threads, "skip_bad": run.skip_bad}
        return self.model.test(self._test_input(data), settings).loss

    def layout(self) -> Layout | None:
        return self.model.layout()

    def metadata(self) -> dict[str, Any]:
        return metadata_of(self.model)

    def note(self, key: str, value: object) -> None:
        note(self.model, key, value)

    def set_facts(self) -> tuple[float, bool]:
        return chosen_threshold(self.model), True

    def core(self, method: str, advice: str = "") -> Model:
        return self.model

    def top_features(self, label: object, count: int) -> "pa.Table":
        return inspection.top_features(self.model, label, count)

    def effect(self, column: str, label: object) -> Effect:
        return inspection.effect(self.model, column, label)

    def explain(self, row: Dataset, label: object, by: Grouping) -> "pa.Table":
        return inspection.explain(self.model, row.input(self.schema), label, by_word=by == "word")

    def _adopt_layout(self) -> None:
        """Take over the layout that the core gets from its first table."""
        if self.schema is None and (layout := self.model.layout()):
            self.schema = Schema.of(layout, pending=False)

    def _classes_at(self, moment: Status | Prediction) -> ClassArray:
        """The sorted classes as they were then: another thread may have added some since."""
        stamp, (cached_at, classes) = (moment.class_count, moment.numbering_open), self._classes
        if stamp != cached_at:
            count, unsettled = stamp
            names = range(1, count + 1) if unsettled else self.model.classes()["names"][:count]
            classes = class_array(sorted(names))
            classes.flags.writeable = False
            self._classes = stamp, classes
        return classes

    def _test_input(self, data: Dataset) -> Input:
        """Between VW text and tables there are no columns to check, so look at the features."""
        rows = data.input(self.schema)
        crosses_over = isinstance(rows, TextInput) == (self.schema is not None)
        if crosses_over and data.source.replayable and knows_no_features(self.model, rows):
            warn(UNKNOWN_FEATURES)
        elif crosses_over and self.schema is not None:
            warn_of_raw_text(self.model, self.model.layout(), data.source)
        return rows

    def _predict(
        self,
        rows: Input,
        want: Output,
        threads: int | None,
        decision: Decision,
        advance: Advance,
        fold: Fold | None = None,
    ) -> Predictions:
        model = self.model
        if want == "answers" and self._shape.label not in ("number", "candidates"):
            found = model.choices(rows, threads, advance)
            classes = self._classes_at(found)
            return Predictions(classes.take(cast(Integers, found.values)), classes)
        ask = model.member_scores if want == "votes" else model.scores
        ask = model.probabilities if want == "probabilities" else ask
        if fold is None:
            return self._shaped(ask(rows, threads, advance), want, decision)
        parts: list[NDArray[Any]] = []
        nothing = ask(
            rows,
            threads,
            advance,
            lambda got: parts.append(fold(self._shaped(got, want, decision))),
        )
        empty = self._shaped(nothing, want, decision)
        return empty._replace(values=np.concatenate(parts or [fold(empty)]))

    def _shaped(self, found: Prediction, want: Output, decision: Decision) -> Predictions:
        has_classes = self._shape.label not in ("number", "candidates")
        values, count = cast(Floats, found.values), found.class_count
        outputs = count if self._shape.per_class else 1
        if want == "answers":
            values = self._finished(values, self.model.status())
        elif self._shape.label == "number":
            values = values.astype(np.float64) + _location(self.model.status())
        elif want == "probabilities":
            values = values.reshape(-1, count)
        elif want == "votes":
            members = values.reshape(-1, outputs, member_count(self.options))
            values = self._merits(members, decision, count)
        elif has_classes:
            values = self._per_class(values.reshape(-1, outputs), count)
        return Predictions(values, self._classes_at(found), found.group_sizes)

    def _per_class(self, scores: Floats, count: int) -> Floats:
        """A single output speaks for the second class, and against the first."""
        return (
            scores
            if self._shape.per_class
            else np.concatenate([-scores, scores], axis=1)[:, :count]
        )

    def _merits(self, scores: Floats, decision: Decision, count: int) -> Floats:
        """From scores by row, output and Costing member."""
        if decision == "score":
            return self._per_class(scores.mean(axis=2, dtype=np.float32), count)
        (rows, outputs, members), coupled = scores.shape, self._shape.coupled
        keys = row_keys(scores.reshape(rows, outputs * members))
        votes = pair_wins(scores) if coupled else (self._per_class(scores, count) > 0).sum(axis=2)
        majority = None if coupled else members / 2
        return vote_merits(votes, decision, self.options["seed"], keys, majority=majority)

    def _finished(self, scores: Floats, status: Status) -> Floats:
        """Clipping, and the link of a model from the command line."""
        located = np.nan_to_num(scores).astype(np.float64) + _location(status)
        clipped = located.clip(status.lowest_prediction, status.highest_prediction)
        if self.options["link"] == "identity":
            return clipped
        if self.options["link"] == "poisson":
            return cast(Floats, np.exp(clipped))
        signed: Floats = np.tanh(clipped / 2)
        return signed if self.options["link"] == "glf1" else (1 + signed) / 2


def _location(status: Status) -> float:
    """What the core has taken off a regression's targets and scores."""
    return status.target_unit[0] if status.target_unit else 0.0
