"""A model over black-box learners. The core only checks labels and hashes features for it."""

from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from leveret._backends.base import Backend, BatchReducer, Output, Predictions, Run, Scored, State
from leveret._backends.blackbox.answers import MOST_ANSWERS, Predictor
from leveret._backends.blackbox.ensembles import Ensemble, PrefixedEnsemble
from leveret._backends.blackbox.examples import Examples, History, LabelReader, classes_in, joined
from leveret._backends.blackbox.features import FeatureReader
from leveret._backends.blackbox.label_order import LabelOrder
from leveret._backends.blackbox.matrices import stack
from leveret._backends.blackbox.members import Member, Template, fresh_copy
from leveret._backends.blackbox.problems import Problems
from leveret._backends.progress import Progress
from leveret._backends.raw_text import warn_of_raw_text
from leveret._core import Model, shape
from leveret._data.arrays import ClassArray, FeatureMatrix, Flags, Floats
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import class_array
from leveret._data.labels.scanned import BadRows, label_numbers, label_rows, numbering
from leveret._data.schema import Schema
from leveret._data.sources.tables import VWData
from leveret._errors import DataError
from leveret._spec.capabilities import NO_PARTIAL_FIT
from leveret._spec.learners import Learner, capabilities_of, learner_of
from leveret._spec.notes import Notes
from leveret._spec.planning import Request, member_count
from leveret._types import ClassName, Mean, Scanned, Status, Summary, TableInput

# A stream reaches partial_fit in chunks of this size, whatever its batch boundaries.
CHUNK_ROWS = 4096
_MOST_ROWS = 1 << 15  # that are predicted at once


class BlackBoxBackend(Backend):
    def __init__(
        self, model: Model, features: FeatureReader, ensemble: Ensemble, history: History
    ) -> None:
        super().__init__(model)
        self._features, self._ensemble, self._history = features, ensemble, history
        self._label_order = LabelOrder(history.seen, history.taught)
        self.capabilities = capabilities_of(ensemble.template.learner)
        self.notes = Notes.restore(history.notes)
        self.default_decision = "score" if self.shape.regresses else "vote"

    @classmethod
    def create(cls, model: Model, request: Request, data: Dataset, *, complete: bool) -> Self:
        options = model.options()
        form = shape(options["reduction"])
        template = Template(fresh_copy(request.black_box), regresses=form.regresses)
        at_once = complete and (data.source.count is not None or not template.has("partial_fit"))
        features = FeatureReader.create(
            data, options["bits"], bits_given="bits" in request.options, incremental=not at_once
        )
        kind = PrefixedEnsemble if request.one_classifier and form.per_class else Ensemble
        ensemble = kind(template, member_count(options), options["seed"])
        return cls(model, features, ensemble, History(at_once, sorted(model.classes()["names"])))

    @classmethod
    def restore(cls, state: State) -> Self:
        model = Model.from_bytes(state["model"])
        regresses = shape(model.options()["reduction"]).regresses
        template = Template(state["learner"], regresses=regresses)
        members = {task: Member(template, *parts) for task, parts in state["members"].items()}
        kind = PrefixedEnsemble if state["prefixed"] else Ensemble
        ensemble = kind(template, members=members, **state["ensemble"])
        features, history = FeatureReader(**state["features"]), History(**state["history"])
        backend = cls(model, features, ensemble, history)
        backend.schema = state["layout"] and Schema.of(state["layout"], pending=True)
        return backend

    def state(self) -> State:
        ensemble = self._ensemble
        return {
            "kind": "black box",
            "model": self._model.to_bytes(),
            "layout": self.layout(),
            "learner": ensemble.template.learner,
            "prefixed": isinstance(ensemble, PrefixedEnsemble),
            "ensemble": {key: vars(ensemble)[key] for key in ("size", "seed", "blocks", "dense")},
            "members": {
                task: (each.seed, each.learner, each.labels, each.first_weight)
                for task, each in ensemble.members.items()
            },
            "features": vars(self._features),
            "history": vars(self._history)
            | {"notes": self.notes._replace(arguments=None).stored()},
        }

    def classes(self) -> ClassArray:
        return class_array(self._history.names)

    def status(self) -> Status:
        learned, skipped = self._history.learned, self._history.skipped
        return self._model.status()._replace(rows_learned=learned, rows_skipped=skipped)

    def learner(self) -> Learner:
        return learner_of(self.options, self._ensemble.template.learner)

    def learn(self, data: Dataset, run: Run) -> Summary:
        """Calls the learners' `fit` if the first data comes whole, and else `partial_fit`."""
        template = self._ensemble.template
        incremental = bool(self._history.learned) or not self._history.at_once
        if incremental and not template.has("partial_fit"):
            raise ValueError(NO_PARTIAL_FIT.format(name=template.name))
        warn_of_raw_text(self._model, self.layout(), data.source)
        with Progress(run.verbose, data.total(run.passes)) as progress:
            summary = self._pass(data, run, progress, incremental=incremental, first=True)
            for _ in range(run.passes - 1 if incremental and self._history.learned else 0):
                self._pass(data, run, progress, incremental=True, first=False)
        return summary

    def _pass(
        self, data: Dataset, run: Run, progress: Progress, *, incremental: bool, first: bool
    ) -> Summary:
        history, bad, waiting = self._history, BadRows(skip=run.skip_bad), list[Examples]()
        reader = LabelReader(self.options, history.names, all_labelled=bool(data.labels.values))
        rows, labelled, weight, is_sorted, forgets = 0, 0, 0.0, False, False

        def learn(examples: Examples) -> None:
            nonlocal is_sorted, forgets
            names, labels = reader.by_name(examples.labels, history.names)
            matrix = self._features.finish(examples.raw, data.source, training=True)
            self._teach(Examples(matrix, examples.weights, labels), names, run, incremental)
            history.learned += first * len(labels)
            progress.add(len(labels))
            has_one_label = self.shape.label == "class" or self.options["cost_matrix"] is not None
            if first and has_one_label and self.capabilities.partial_fit:
                classes = labels if labels.ndim == 1 else labels.argmin(axis=1)
                order = self._label_order.add(names, classes, in_order=incremental)
                is_sorted |= incremental and order.sorted_by_label
                forgets |= order.forgets_classes

        def receive(batch: Scanned, raw: FeatureMatrix) -> None:
            nonlocal rows, labelled, weight
            examples = reader.read(batch, raw, skip=bad.skip)
            rows += len(batch.places) - len(batch.errors)
            labelled, weight = labelled + len(examples.weights), weight + examples.weights.sum()
            if len(examples.weights):
                waiting.append(examples)
            while incremental and data.source.count is None and _count(waiting) >= CHUNK_ROWS:
                ready = joined(waiting)
                waiting.clear()
                learn(ready.part(slice(CHUNK_ROWS)))
                waiting.append(ready.part(slice(CHUNK_ROWS, None)))
            bad.check(batch)

        # The core model stays untrained, so it is told the classes and the layout each time.
        model = Model(self.options, self._model.classes() | {"names": history.names})
        if self.schema is None and isinstance(table := data.input(None), TableInput):
            self.schema = Schema.of(table.layout or {}, pending=True)
        try:
            layout = self._features.read(model, data, self.schema, run.threads, receive, admit=True)
        except DataError:
            if incremental and _count(waiting):
                learn(joined(waiting))
            raise
        self.schema = Schema.of(layout, pending=True) if layout else self.schema
        if _count(waiting) and (weight or history.learned):
            examples = joined(waiting)
            waiting.clear()
            learn(examples)
        history.skipped += first * bad.count
        loss = Mean(np.nan, weight)
        return Summary(
            1, rows, labelled, weight, loss, None, bad.count, bad.errors, is_sorted, 0, 0, forgets
        )

    def _teach(
        self, examples: Examples, names: list[ClassName], run: Run, incremental: bool
    ) -> None:
        history, (matrix, weights, labels) = self._history, examples
        taught, spread, unit = history.taught + len(weights), history.cost_spread, 1.0
        if self.shape.coupled:
            spread += float((np.nanmax(labels, axis=1) - np.nanmin(labels, axis=1)).sum())
            unit = self.options["cost_scale"] or spread / taught or 1.0
        negative = history.negative
        if names and not self.shape.per_class and negative is None:
            negative = names[0]
        problems = Problems(self.options, names, examples, history.taught, unit, negative)
        self._ensemble.learn(matrix, problems, run.threads, incremental=incremental)
        history.names, history.negative = names, negative
        history.taught, history.cost_spread = taught, spread
        if names:
            history.seen.update(names[at] for at in classes_in(labels[weights > 0]))

    def _predictor(self, data: Dataset, run: Run) -> Predictor:
        warn_of_raw_text(self._model, self.layout(), data.source)
        return Predictor(self._ensemble, self.options, self._history, run)

    def predict(
        self, data: Dataset, want: Output, run: Run, reducer: BatchReducer | None = None
    ) -> Predictions:
        predictor = self._predictor(data, run)
        names, bad, classes = self._history.names, BadRows(skip=False), self.classes()
        most_rows = min(_MOST_ROWS, MOST_ANSWERS // max(1, len(names)))
        has_lists = (
            want in ("answers", "votes")
            and isinstance(data.source, VWData)
            and self.shape.label == "costs"
            and self.options["cost_matrix"] is None
        )
        waiting, masks, results = list[FeatureMatrix](), list[Flags](), list[NDArray[Any]]()

        def kept(values: Floats) -> NDArray[Any]:
            if want == "answers" and names:
                return np.asarray(classes.take(values.argmax(axis=1)))
            return reducer(Predictions(values, classes)) if reducer else values

        def answer_waiting() -> None:
            values = predictor.ask(self._features.finish(stack(waiting), data.source), want)
            if masks:
                values = np.where(stack(masks), values, -np.inf)
            results.append(kept(values))
            progress.add(len(values))
            waiting.clear()
            masks.clear()

        def receive(batch: Scanned, raw: FeatureMatrix) -> None:
            bad.check(batch)
            waiting.append(raw)
            if has_lists:
                masks.append(_listed(batch, names))
            if sum(part.shape[0] for part in waiting) >= most_rows:
                answer_waiting()

        with Progress(run.verbose, data.total()) as progress:
            self._features.read(self._model, data, self.schema, run.threads, receive)
            if waiting:
                answer_waiting()
        nothing = np.zeros((0, len(names)) if names else 0)
        return Predictions(np.concatenate(results or [kept(nothing)]), classes)

    def scored(self, data: Dataset, run: Run, receive: Callable[[Scored], None]) -> BadRows:
        predictor, bad = self._predictor(data, run), BadRows(skip=run.skip_bad)

        def score(batch: Scanned, raw: FeatureMatrix) -> None:
            bad.check(batch)
            progress.add(len(batch.places))
            if len(batch.errors) == len(batch.places):
                return
            matrix = self._features.finish(raw, data.source)
            if batch.errors:
                # Bad rows are not counted, but the learner would choke on them.
                good = np.ones(matrix.shape[0], bool)
                good[list(batch.errors)] = False
                matrix = matrix[np.where(good, np.arange(len(good)), good.argmax())]
            label = self.shape.label
            chances = predictor.ask(matrix, "probabilities") if label in ("class", "set") else None
            scores = cast(Floats, chances) if label == "set" else predictor.ask(matrix, "votes")
            receive(Scored(batch, scores, chances))

        with Progress(run.verbose, data.total()) as progress:
            self._features.read(self._model, data, self.schema, run.threads, score)
        return bad


def _count(parts: list[Examples]) -> int:
    return sum(len(part.weights) for part in parts)


def _listed(batch: Scanned, names: list[ClassName]) -> Flags:
    """The classes that each line of VW text allows: those that it lists, or else all."""
    rows, numbers = label_rows(batch), label_numbers(batch, numbering(names))
    mask = np.zeros((len(batch.places), len(names)), bool)
    mask[rows[numbers < len(names)], numbers[numbers < len(names)]] = True
    mask[~mask.any(axis=1)] = True
    return mask
