"""A model over black-box learners: what the estimators call in place of the core."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from leveret._core import DataError
from leveret._data import Data, VWData
from leveret._engine import Engine, Prediction
from leveret._labels import ClassName, Labels, class_array
from leveret._learners import members_of, unwrap
from leveret._oracles.black_box import Recipe
from leveret._oracles.ensembles import Separate, Single
from leveret._oracles.examples import Examples, LabelReader, joined, place_of
from leveret._oracles.features import Features
from leveret._oracles.matrices import cut, stack
from leveret._oracles.problems import Lesson
from leveret._oracles.verdicts import Jury
from leveret._pieces import Faults, label_numbers, label_rows, numbering
from leveret._review import warn_of_skipped

if TYPE_CHECKING:
    from leveret._core import Piece, _Want
    from leveret._estimator import Estimator

# A stream reaches partial_fit in chunks of this size, whatever its batch boundaries.
CHUNK_ROWS = 4096
# Rows are predicted in blocks within these limits.
_MOST_ANSWERS = 1 << 22
_MOST_ROWS = 1 << 15
_FEWEST_ROWS_FOR_THREADS = 1000


class Oracles:
    """The learners of one estimator. The engine only reads labels and hashes features."""

    def __init__(
        self, estimator: "Estimator", engine: Engine, data: Data, *, fitting: bool
    ) -> None:
        learner, costing = unwrap(estimator.learner)
        self._engine, self._reduction = engine, engine.options["reduction"]
        recipe = Recipe(learner, regresses=self._reduction in ("csoaa", "regression"))
        self._whole = fitting and (data.count is not None or not recipe.has("partial_fit"))
        self._features = Features(estimator, engine, data, incremental=not self._whole)
        self._reader = LabelReader(engine)
        prefixes = getattr(estimator, "one_classifier", False) and self._reduction != "binary"
        kind = Single if prefixes else Separate
        self._ensemble = kind(recipe, members_of(costing), engine.options["seed"])
        self.learned = self.skipped = 0
        self._taught = 0  # unlike `learned`, this counts every pass
        self._cost_spread = 0.0
        self._seen: set[ClassName] = set()
        self._negative: ClassName | None = None

    @property
    def classes(self) -> NDArray[Any]:
        return class_array(self._reader.names)

    def train(self, estimator: "Estimator", data: Data, labels: Labels, passes: int) -> None:
        """With the learner's `fit`, once, if this is `fit` and it can; else with `partial_fit`."""
        recipe, incremental = self._ensemble.recipe, bool(self.learned) or not self._whole
        if incremental and not recipe.has("partial_fit"):
            raise ValueError(
                f"partial_fit needs a learner that has partial_fit, and {recipe.name} has none; "
                "use fit, which also takes a stream and collects it in memory"
            )
        learner, costing = unwrap(estimator.learner)
        if type(learner).__name__ != recipe.name or members_of(costing) != self._ensemble.members:
            raise ValueError("learner cannot change during training; call fit to start afresh")
        fresh, before = not self.learned, self.learned
        faults, rows = self._pass(estimator, data, labels, incremental=incremental, first=True)
        if not self.learned:
            name = data.path if isinstance(data, VWData) else "X"
            cause = faults.first and f": {faults.first}"
            raise DataError(f"{name}: no example had a label, so nothing was learned{cause}")
        for _ in range(passes - 1 if fresh and incremental else 0):
            self._pass(estimator, data, labels, incremental=True, first=False)
        if faults.count:
            warn_of_skipped(faults.count, faults.first)
        if unlabelled := rows - faults.count - (self.learned - before):
            warnings.warn(
                f"{unlabelled} example(s) had no label and were not learned", stacklevel=4
            )

    def _pass(
        self, estimator: "Estimator", data: Data, labels: Labels, *, incremental: bool, first: bool
    ) -> tuple[Faults, int]:
        """Gives the faults and the number of rows read."""
        faults, rows = Faults(estimator._skips()), 0
        waiting: list[Examples] = []

        def learn(examples: Examples) -> None:
            self._learn(estimator, data, examples, incremental=incremental)
            self.learned += first * len(examples.weights)

        def receive(piece: "Piece", raw: Any) -> None:
            nonlocal rows
            rows += len(piece["places"])
            examples, refused = self._reader.read(piece, raw, skip=faults.skip)
            if len(examples.weights):
                waiting.append(examples)
            while incremental and data.count is None and _count(waiting) >= CHUNK_ROWS:
                ready = joined(waiting)
                waiting.clear()
                learn(ready.part(slice(CHUNK_ROWS)))
                waiting.append(ready.part(slice(CHUNK_ROWS, None)))
            piece["faults"] += [
                (row, f"{place_of(data, piece['places'][row])}: {why}")
                for row, why in refused.items()
            ]
            piece["faults"].sort()
            faults.check(piece)

        self._reader.forget_unlearned()
        try:
            self._features.read(estimator, data, labels, receive, training=True)
        except DataError:
            if incremental and _count(waiting):
                learn(joined(waiting))
            raise
        if _count(waiting):
            examples = joined(waiting)
            waiting.clear()
            if not self.learned and not examples.weights.any():
                raise DataError("every sample weight is zero, so nothing was learned")
            learn(examples)
        self.skipped += first * faults.count
        return faults, rows

    def _learn(
        self, estimator: "Estimator", data: Data, examples: Examples, *, incremental: bool
    ) -> None:
        options, weights = self._engine.options, examples.weights
        names, labels = self._reader.by_name(examples.labels)
        taught, spread, unit = self._taught + len(weights), self._cost_spread, 1.0
        if self._reduction == "wap":
            spread += float((np.nanmax(labels, axis=1) - np.nanmin(labels, axis=1)).sum())
            unit = options["cost_scale"] or spread / taught or 1.0
        negative = self._negative
        if self._reduction == "binary" and negative is None:
            negative = names[0]
        lesson = Lesson(
            options, names, labels, weights, first_row=self._taught, unit=unit, negative=negative
        )
        matrix = self._features.finish(examples.raw, data, training=True)
        self._ensemble.learn(matrix, lesson, estimator._threads(), incremental=incremental)
        self._reader.names, self._negative = names, negative
        self._taught, self._cost_spread = taught, spread
        if names:
            used = labels[weights > 0]
            used = np.flatnonzero(~np.isnan(used).all(axis=0)) if used.ndim == 2 else used
            self._seen.update(names[at] for at in np.unique(used))

    def predict(self, estimator: "Estimator", data: Data, want: "_Want") -> Prediction:
        """Flat results, as the core gives them; but "members" are the merits of the decision."""
        answer = {"scores": self.scores, "probabilities": self.probabilities}.get(want, self.merits)
        names, faults = self._reader.names, Faults(skip=False)
        has_lists = (
            want in ("choices", "members")
            and isinstance(data, VWData)
            and self._reduction in ("csoaa", "wap")
            and self._engine.options["cost_matrix"] is None
        )
        waiting, masks, results = list[Any](), list[Any](), list[NDArray[Any]]()

        def answer_waiting() -> None:
            values = answer(estimator, self._features.finish(stack(waiting), data))
            if masks:
                values = np.where(stack(masks), values, -np.inf)
            results.append(values.argmax(axis=1) if want == "choices" else values.ravel())
            waiting.clear()
            masks.clear()

        def receive(piece: "Piece", raw: Any) -> None:
            faults.check(piece)
            waiting.append(raw)
            if has_lists:
                masks.append(_listed(piece, names))
            if sum(part.shape[0] for part in waiting) >= _MOST_ROWS:
                answer_waiting()

        self._features.read(estimator, data, None, receive)
        if waiting:
            answer_waiting()
        nothing = np.zeros(0, np.int64 if want == "choices" else np.float64)
        return Prediction(np.concatenate([nothing, *results]), self.classes)

    def scan(
        self, estimator: "Estimator", data: Data, labels: Labels, receive: Callable[[Any], None]
    ) -> None:
        """Hand over the core's pieces, each with its "matrix"."""

        def complete(piece: "Piece", raw: Any) -> None:
            matrix = self._features.finish(raw, data)
            if piece["faults"]:
                # Bad rows are not counted, but the learner would choke on them.
                good = np.ones(matrix.shape[0], bool)
                good[[row for row, _ in piece["faults"]]] = False
                matrix = matrix[np.where(good, np.arange(len(good)), good.argmax())]
            receive({**piece, "matrix": matrix})

        self._features.read(estimator, data, labels, complete)

    def merits(self, estimator: "Estimator", matrix: Any) -> NDArray[np.float64]:
        return self._ask(estimator, matrix, Jury.merits, _decision(estimator))

    def scores(self, estimator: "Estimator", matrix: Any) -> NDArray[np.float64]:
        """A column per class; for two classes under the binary reduction, the second only."""
        scores = self._ask(estimator, matrix, Jury.scores, _decision(estimator))
        return -scores[:, :1] if self._reduction == "binary" else scores

    def probabilities(self, estimator: "Estimator", matrix: Any) -> NDArray[np.float64]:
        return self._ask(estimator, matrix, Jury.probabilities)

    def _ask(
        self, estimator: "Estimator", matrix: Any, question: Callable[..., Any], *details: str
    ) -> NDArray[np.float64]:
        names, count = self._reader.names, matrix.shape[0]
        jury = Jury(
            self._ensemble,
            self._engine.options,
            names,
            unseen=np.array([bool(self._seen) and name not in self._seen for name in names], bool),
            flipped=self._negative is not None and self._negative != names[0],
            threads=estimator._threads() if count >= _FEWEST_ROWS_FOR_THREADS else 1,
        )
        step = max(1, _MOST_ANSWERS // max(1, len(jury.keys)))
        blocks = (cut(matrix, start, start + step) for start in range(0, count, step))
        return np.concatenate([question(jury, block, *details) for block in blocks])


def _count(parts: list[Examples]) -> int:
    return sum(len(part.weights) for part in parts)


def _decision(estimator: Any) -> str:
    return estimator._decision() if hasattr(estimator, "decision") else "score"


def _listed(piece: "Piece", names: list[ClassName]) -> NDArray[np.bool_]:
    """The classes that each line of text allows: those it lists, or else all."""
    rows, numbers = label_rows(piece), label_numbers(piece, numbering(names))
    mask = np.zeros((len(piece["places"]), len(names)), bool)
    mask[rows[numbers < len(names)], numbers[numbers < len(names)]] = True
    mask[~mask.any(axis=1)] = True
    return mask
