"""What all estimators share: data handling, training, saving and inspection."""

import os
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret import _arguments, _setup
from leveret._columns import ColumnSpec
from leveret._data import Data, open_data
from leveret._engine import Engine, make_input
from leveret._inputs import LabelKind, TableInput, TextInput
from leveret._labels import ClassName, Labels, read_labels
from leveret._parameters import Parameters, one_of, sklearn_class, whole
from leveret._progress import with_progress
from leveret._review import warn_of_strange_input
from leveret._shortcuts import ready_rows
from leveret._training import train

if TYPE_CHECKING:
    from leveret._core import _Want
    from leveret._oracles import Oracles
    from leveret._saved import Increment

Features: TypeAlias = Mapping[str, ColumnSpec | None] | Sequence[str] | None
Interactions: TypeAlias = Sequence[Sequence[str]] | None
Passes: TypeAlias = int | Literal["auto"]
OnError: TypeAlias = Literal["raise", "skip"]

_MOST_THREADS = 1024


class _NotFittedError(ValueError, AttributeError):
    pass


class Estimator(Parameters):
    """The arguments and methods of every estimator.

    Args:
        learner: `Linear()` by default, `Costing(...)`, or any object with `fit` and `predict`.
        features: The columns to use, each with its spec (`None` infers it). By default all
            columns are used, apart from labels and weights.
        interactions: Tuples of column names whose features are crossed.
        bits: Log2 of the hash slots per class. Memory follows the features seen, not this.
        passes: For `fit`. "auto" is one for streams and large tables, up to ten for small ones.
        shuffle: Whether `fit` shuffles data that is in memory.
        threads: By default, all cores. The model does not depend on it.
        random_state: Seeds shuffling, sampling and ties. `None` is 0.
        on_error: "skip" makes training and evaluation leave out bad rows, and count them.
        keep_names: Remember feature names, for `top_features`. It slows training.
        verbose: Whether to show a progress bar. By default only long work on a terminal has one.
    """

    learner: Any
    features: Features
    interactions: Interactions
    bits: int | None
    passes: Passes
    shuffle: bool
    threads: int | None
    random_state: int | None
    on_error: OnError
    keep_names: bool
    verbose: bool | None

    _label_kind: ClassVar[LabelKind] = "classes"
    _has_groups: ClassVar[bool] = False
    _engine: Engine
    _oracles: "Oracles | None" = None
    _trained_with: dict[str, Any]

    def __init__(
        self,
        learner: Any = None,
        *,
        features: Features = None,
        interactions: Interactions = None,
        bits: int | None = None,
        passes: Passes = "auto",
        shuffle: bool = True,
        threads: int | None = None,
        random_state: int | None = None,
        on_error: OnError = "raise",
        keep_names: bool = False,
        verbose: bool | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def __init_subclass__(cls) -> None:
        # So that help() shows every argument.
        if cls.__doc__:
            shared = (Estimator.__doc__ or "").partition("    features:")[2]
            cls.__doc__ = cls.__doc__.replace(
                "The arguments of every estimator apply.", f"Other Args:\n        features:{shared}"
            )

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train from scratch.

        Args:
            X: A table, a matrix, a stream of either, or `read_vw(path)`.
            y: A column's name or an array. VW text has its own labels.
            sample_weight: A column's name or an array.
        """
        return self._train(X, y, sample_weight, None, fitting=True)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Go on training, with one pass in the given order. Arguments are those of `fit`."""
        return self._train(X, y, sample_weight, None, fitting=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model, atomically. `lv.load` reads it, and training can go on."""
        engine = self._built_in("save", advice="use pickle")
        _arguments.store(self)
        engine.core.save(path)

    def increment(self, base: "Estimator") -> "Increment":
        """What this model has learned since it was `base`: small, picklable, and for `lv.merge`."""
        from leveret._saved import Increment

        core = self._built_in("increment").core.increment(base._built_in("increment").core)
        return Increment(Engine(core))

    def top_features(self, label: Any = None, k: int = 20) -> Any:
        """The `k` features that most favour `label`, as an Arrow table. Needs `keep_names=True`.

        A model with one output needs no label, and then gives its largest weights of either sign.
        """
        from leveret._inspection import top_features

        return top_features(self._built_in("top_features"), label, whole("k", k, 0, 2**32))

    def explain(self, row: Any, label: Any = None) -> Any:
        """Each feature's part in one row's score for `label`, as an Arrow table, largest first.

        `row` is any input with one row. By default `label` is the class with the highest score.
        """
        from leveret._inspection import explain

        engine, data = self._built_in("explain"), open_data(row)
        return explain(engine, self._input(engine, data), label)

    @property
    def n_features_in_(self) -> int:
        """The number of feature columns. Models trained only on VW text have none."""
        if (layout := self._fitted().layout) is None:
            raise AttributeError("n_features_in_")
        return layout.width or len(layout.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the feature columns, for a model trained on tables."""
        if (layout := self._fitted().layout) is None or not layout.columns:
            raise AttributeError("feature_names_in_")
        return np.array(layout.columns, dtype=object)

    @property
    def rows_learned_(self) -> int:
        """The rows (for a ranker, groups) learned, counting each once however many passes."""
        return self._figures()[0]

    @property
    def rows_skipped_(self) -> int:
        """The bad rows left out under `on_error="skip"`."""
        return self._figures()[1]

    @property
    def progressive_loss_(self) -> float:
        """The mean loss on rows just before they were first learned; NaN for other learners.

        It is the error rate, the cost above the cheapest class, the chosen candidate's cost, or
        the regression loss. It needs no test set, and errs on the high side.
        """
        _, _, loss, weight = self._figures()
        return loss / weight if weight else float("nan")

    # What subclasses adapt.

    def _own_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _labels(self, data: Data, y: Any, sample_weight: Any, *, fresh: bool) -> Labels:
        return read_labels(data, self._label_kind, y, sample_weight, type(self).__name__)

    def _check_labels(self, labels: Labels) -> None:
        """Refuse labels that a trained model cannot learn from."""

    def _takes_classes(self, data: Data) -> bool:
        return self._label_kind == "classes"

    def _plan_classes(
        self, labels: Labels, classes: list[ClassName] | None, survey: _setup.Survey
    ) -> tuple[str, list[ClassName], dict[str, Any]]:
        """The policy for new classes, those known from the start, and options that go with them."""
        return "open", [], {}

    def _adjust(self, engine: Engine, survey: _setup.Survey) -> None:
        """Last touches to a fresh model."""

    def _group_column(self) -> str | None:
        return None

    def _shared_columns(self) -> list[str]:
        return []

    def _train(self, X: Any, y: Any, sample_weight: Any, classes: Any, *, fitting: bool) -> Self:
        with self.__dict__.setdefault("_lock", threading.RLock()):
            train(self, X, y, sample_weight, classes, fitting=fitting)
        return self

    # Handing data to the core.

    def _threads(self) -> int | None:
        threads = self.threads
        if threads is None or (type(threads) is int and 1 <= threads <= _MOST_THREADS):
            return threads
        return None if threads == -1 else whole("threads", threads, 1, _MOST_THREADS)

    def _total(self, data: Data, passes: int = 1) -> int | None:
        return None if data.count is None or self._group_column() else data.count * passes

    def _skips(self) -> bool:
        return one_of("on_error", self.on_error, ("raise", "skip")) == "skip"

    def _input(
        self, engine: Engine, data: Data, labels: Labels | None = None, *, shuffle: bool = False
    ) -> TextInput | TableInput:
        layout = engine.layout or _setup.plan_layout(self, data, labels or Labels())
        return make_input(
            data, layout, type(self).__name__, labels, group=self._group_column(), shuffle=shuffle
        )

    def _test_input(
        self, engine: Engine, data: Data, labels: Labels | None = None
    ) -> TextInput | TableInput:
        described = self._input(engine, data, labels)
        warn_of_strange_input(engine, data, described)
        return described

    def _predict(self, X: Any, want: "_Want") -> tuple[NDArray[Any], NDArray[Any], Any]:
        """The flat results, the classes they go with, and the sizes of any groups."""
        engine = self._fitted()
        if self._oracles:
            return self._oracles.predict(self, open_data(X), want)
        layout, threads = engine.layout, self._threads()
        if layout and not self._has_groups:
            rows = ready_rows(X, layout.columns, layout.width)
            if rows is not None:
                # Plain tuples, since named ones take as long to make as all the rest.
                plain: Any = (rows, None, "classes", (), "[]", None, None, False)
                values, sizes, stamp = engine.core.predict(plain, want, threads, None)
                return values, engine.classes(stamp), sizes
        data = open_data(X)
        work = partial(engine.core.predict, self._test_input(engine, data), want, threads)
        values, sizes, stamp = with_progress(work, self.verbose, self._total(data))
        return values, engine.classes(stamp), sizes

    def _fitted(self) -> Engine:
        try:
            return self._engine
        except AttributeError:
            error = sklearn_class("NotFittedError", _NotFittedError)
            raise error(
                f"This {type(self).__name__} is not fitted yet; call fit or partial_fit first"
            ) from None

    def _built_in(self, method: str, advice: str = "use Linear") -> Engine:
        engine = self._fitted()
        if self._oracles:
            raise TypeError(f"{method} is only for models over the built-in learner; {advice}")
        return engine

    def _classes(self) -> NDArray[Any]:
        engine = self._fitted()
        return self._oracles.classes if self._oracles else engine.classes()

    def _figures(self) -> tuple[int, int, float, float]:
        engine = self._fitted()
        if self._oracles:
            return self._oracles.learned, self._oracles.skipped, 0.0, 0.0
        return engine.core.figures()[:4]

    # Pickling and scikit-learn.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_lock"}

    def __sklearn_is_fitted__(self) -> bool:
        return "_engine" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, allow_nan=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=True), input_tags=inputs)
