"""What all estimators share: data handling, training, saving and inspection."""

import copy
import io
import os
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, field
from typing import (
    IO,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeAlias,
    TypeVar,
    cast,
)

import numpy as np

from leveret._backends.base import Backend, BatchReducer, Output, Predictions, Run, State
from leveret._backends.decisions import Decision
from leveret._backends.factory import native, restore_backend
from leveret._backends.native import NativeBackend
from leveret._core import MAX_THREADS, Model
from leveret._data.columns.checks import DataChecks
from leveret._data.dataset import Dataset
from leveret._data.labels.recognition import Labels, PerRow, class_names, read_labels
from leveret._data.names import Wanted
from leveret._data.sources.files.opening import as_table_file, open_file
from leveret._data.sources.recognition import Inputs, VWText, open_data
from leveret._data.sources.tables import Data, Matrix, VWData
from leveret._errors import DataError
from leveret._estimators.arguments import decode
from leveret._estimators.fitting import Training, with_rows
from leveret._estimators.incremental import incremental
from leveret._estimators.inspecting import Inspecting
from leveret._estimators.revision import learn_revising
from leveret._estimators.trained import Increment, Trained, encoded
from leveret._estimators.training_lock import TrainingLock
from leveret._estimators.warnings import warn_after_training, warn_before_training
from leveret._pickles import stamped, upgraded
from leveret._spec.capabilities import NOT_ONLINE
from leveret._spec.columns import ColumnChoice, ColumnSpec, Features, Interactions
from leveret._spec.learners import BuiltIn, Learner, Linear, refuse_idle_arguments, request_for
from leveret._spec.parameters import one_of, sklearn_class, switch, whole
from leveret._spec.planning import Request
from leveret._types import ClassName, LabelKind, Options, Summary

_NO_LABELS = Labels()
# A `y` with more strings than this is taken for labels, and not searched for column names.
_MOST_LABEL_COLUMNS = 64

EvalSet: TypeAlias = tuple[Inputs, PerRow] | tuple[Inputs, PerRow, PerRow] | VWText
Kind = TypeVar("Kind", bound="Estimator")


class _NotFittedError(ValueError, AttributeError):
    pass


@dataclass(eq=False, repr=False)
class Estimator(Inspecting):
    """The arguments and methods of every estimator.

    A subclass has its own arguments in a dataclass that it lists as its last base, which puts
    them first in the signature.
    """

    learner: Learner | None = None
    _: KW_ONLY
    features: Features = None
    exclude: Sequence[str] | None = None
    overrides: Mapping[str, ColumnSpec] | None = None
    interactions: Interactions = None
    bits: int | None = None
    passes: int | Literal["auto"] = "auto"
    shuffle: bool = True
    time: str | None = None
    threads: int | None = None
    random_state: "int | np.random.RandomState | np.random.Generator | None" = None
    on_error: Literal["raise", "skip"] = "raise"
    keep_names: bool = False
    verbose: bool | None = None

    _trained: Trained | None = field(default=None, init=False)
    _label_kind: ClassVar[LabelKind] = "classes"
    _default_learner: ClassVar[type[BuiltIn]] = Linear

    def fit(
        self,
        X: Inputs,
        y: PerRow = None,
        sample_weight: PerRow = None,
        *,
        eval_set: EvalSet | None = None,
    ) -> Self:
        """Train the model from scratch.

        A stream is first read into a temporary file, so that it can be shuffled and read again.

        Parameters
        ----------
        X : table, array, path or stream
            The training rows. A table is a pandas, Polars or Arrow table, a dict of columns or a
            list of dicts. `X` may also be a list of strings, a NumPy or SciPy matrix, the path of a
            table's file, the result of `read_table` or `read_vw`, or a stream of batches, such as a
            generator, a Polars lazy frame or a DuckDB relation.
        y : str, list of str or array-like, optional
            The targets, or the name of their column, which is then not used as a feature. Costs and
            sets of labels may be several columns. Leave it out for a format that has its own
            labels, such as VW text.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.
        eval_set : tuple, optional
            Validation rows, as `(X, y)`, `(X, y, sample_weight)` or `read_vw(path)`. Their loss
            after each pass goes into `history_`. With `passes="auto"`, training stops early and
            restores the model of the best pass.

        Returns
        -------
        self
            This estimator.

        Raises
        ------
        DataError
            If a column is missing or unreadable, or if a row is bad and `on_error` is "raise".
        ValueError
            If an argument of the estimator is invalid, or could have no effect.
        """
        return self._train(X, y, sample_weight, None, fitting=True, eval_set=eval_set)

    @incremental
    def partial_fit(self, X: Inputs, y: PerRow = None, sample_weight: PerRow = None) -> Self:
        """Continue training, with one pass over the rows in the given order.

        The first call starts a new model, unless `fit` has made one. The method exists only if the
        learner can train incrementally, so `LabelTree` does not have it.

        Parameters
        ----------
        X : table, array, path or stream
            The rows, in any form that `fit` takes.
        y : str, list of str or array-like, optional
            The targets or the names of their columns, as for `fit`.
        sample_weight : str or array-like, optional
            A weight per row, or the name of a column of weights. By default every row weighs 1.

        Returns
        -------
        self
            This estimator.
        """
        return self._train(X, y, sample_weight, None, fitting=False)

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the model to a file that `leveret.load` reads.

        The file holds all that is needed to continue training.

        Parameters
        ----------
        path : str, path-like or binary file
            Where to write. A path is replaced atomically, so no reader sees half a model.

        Raises
        ------
        TypeError
            If the learner is from another library. Use `pickle` for such a model.
        """
        model = self._noted_core("save", "use pickle")
        if isinstance(path, str | os.PathLike) or not hasattr(path, "write"):
            return model.save(cast(str, path))
        if isinstance(path, io.TextIOBase):
            raise TypeError("the file is open for text; a model needs the mode 'wb'")
        rest = model.to_bytes()
        # An unbuffered file may take only a part, and some files do not say what they took.
        while (taken := path.write(rest)) is not None and taken < len(rest):
            rest = rest[taken:]

    def compact(self, max_bytes: int | None = None) -> Self:
        """Make a small copy of the model for deployment.

        The least important weights are dropped, and the others are quantised to 8 bits. The copy
        predicts, but cannot be trained further or merged.

        Parameters
        ----------
        max_bytes : int, optional
            The largest size that the saved copy may have. By default, only weights that hardly
            affect the predictions are dropped.

        Returns
        -------
        estimator
            A new estimator of the same class. This one is unchanged.

        Raises
        ------
        ValueError
            If the model cannot fit in `max_bytes`. The message gives the smallest possible size.
        TypeError
            If the learner is from another library.
        """
        most = None if max_bytes is None else whole("max_bytes", max_bytes, 0, 2**62)
        model, small = self._noted_core("compact").compacted(most), copy.copy(self)
        vars(small).update(copy.deepcopy(self.get_params(deep=False)))
        small._trained = Trained(NativeBackend(model), self._fitted().trained_with)  # noqa: SLF001
        return small

    def increment(self, base: Self) -> Increment[Self]:
        """Extract what this model has learned since it was a copy of `base`.

        A worker can send this in place of its whole model.

        Parameters
        ----------
        base : estimator
            The trained model from which this one continued.

        Returns
        -------
        Increment
            A small, picklable object to pass to `leveret.merge`, together with the same `base`.
        """
        return Increment(self._mergeable("increment").increment(base._mergeable("increment")))

    # What subclasses adapt.

    @abstractmethod
    def _request(self, data: Dataset, classes: list[ClassName] | None) -> Request:
        """The model that the arguments ask for. Subclasses build on `_request_for`."""

    def _labels(self, source: Data, y: PerRow, weights: PerRow, model: Backend | None) -> Labels:
        return read_labels(source, self._label_kind, y, weights, type(self).__name__)

    def _column_choice(self, source: Data | None) -> ColumnChoice:
        return ColumnChoice(
            self.features, self.interactions, (), None, self.exclude, self.overrides
        )

    def _decision(self, model: Backend) -> Decision:
        return model.default_decision

    # Training.

    def _learner(self) -> Learner:
        return self._default_learner() if self.learner is None else self.learner

    def _request_for(
        self, data: Dataset, options: Options, classes: Sequence[ClassName] | None = None
    ) -> Request:
        """Adds the arguments that all estimators share. With `classes`, no others can join."""
        choice = data.choice
        options.setdefault("reduction", self._reduction)
        options["keep_names"] = switch("keep_names", self.keep_names)
        options["seed"] = seed_of(self.random_state)
        options["features"] = {"interactions": {"names": choice.terms()}}
        if self.bits is not None:
            options["bits"] = whole("bits", self.bits, 0, 32)
            options["features"]["plain_number_bits"] = options["bits"]
        request = request_for(self._learner(), options)
        if classes:
            return request._replace(classes={"policy": "fixed", "names": sorted(classes)})
        return request

    def _train(
        self,
        X: Inputs,
        y: PerRow,
        weights: PerRow,
        classes: object,
        *,
        fitting: bool,
        eval_set: EvalSet | None = None,
        passes_before: int = 0,
        sample: Inputs | None = None,
    ) -> Self:
        """`fit` or `partial_fit`. Distributed training also says how many passes came before this
        one, and gives a larger `sample` from which a fresh model is planned."""
        lock = vars(self).get("_lock") or vars(self).setdefault("_lock", TrainingLock())
        with lock, ExitStack() as files:
            source, before = self._open(X, y, weights, self.time, fresh=fitting), self._trained
            trained = None if fitting else before
            backend = trained.backend if trained else None
            labels = self._labels(source, y, weights, backend)
            passes = self._pass_count() if fitting else 1
            if source.is_empty() and not fitting:
                return self
            data = self._dataset(with_rows(source), labels, fresh=not trained)
            names = None if classes is None else class_names(classes)
            shuffle = switch("shuffle", self.shuffle) and fitting
            threads, skips = self._threads(), self._skips()
            run = Run(threads, self.verbose, "score", skips, 1, shuffle, passes_before)
            if trained:
                checks = DataChecks(data, trained.backend.schema, trained.backend.notes.left_out)
                summary = self._resume(trained, data, names, run)
            else:
                warn_before_training(data, y, weights, before.backend if before else None)
                checks, request = DataChecks(data, None, ()), self._request(data, names)
                refuse_idle_arguments(self.learner)
                if self.keep_names and not request.capabilities.in_core:
                    raise ValueError("keep_names has no effect on another library's learner")
                held_out = None if eval_set is None else self._held_out(eval_set, data)
                first = source if sample is None else self._open(sample, y, weights, fresh=True)
                training = Training(request, run)
                try:
                    if fitting:
                        summary = training.fit(
                            data._replace(time=self.time), passes, held_out, files
                        )
                    else:
                        summary = training.partial_fit(data, data._replace(source=first))
                finally:
                    # After an error or Ctrl-C, the model is kept if it had learned any rows.
                    if (backend := training.backend) and backend.status().rows_learned:
                        self._trained = Trained(backend, encoded(self.get_params(deep=False)))
                        self._trained.note(self.get_params(deep=False))
            assert backend
            warn_after_training(backend, summary, source, fresh=not trained)
            checks.report(backend, backend.classes())
        return self

    def _held_out(self, eval_set: Any, data: Dataset) -> Dataset:
        match eval_set:
            case VWText():
                return self._held_out((eval_set, None), data)
            case [tuple() as only]:  # as LightGBM and XGBoost take it
                return self._held_out(only, data)
            case [X, y, *weights] if len(weights) < 2 and not isinstance(X, tuple):
                source = self._open(X, y, *weights, like=data, fresh=True)
            case _:
                raise TypeError("eval_set must be one (X, y) or (X, y, sample_weight)")
        labels = self._labels(source, y, weights[0] if weights else None, None)
        return data._replace(source=source, labels=labels)

    def _resume(
        self, trained: Trained, data: Dataset, classes: list[ClassName] | None, run: Run
    ) -> Summary:
        _refuse_other_labels(backend := trained.backend, data.labels, classes)
        trained.follow(self.get_params(deep=False), lambda: self._request(data, None))
        if backend.status().is_young and not isinstance(data.source, VWData):
            return learn_revising(backend, data, run, self._request(data, None))
        return backend.learn(data, run)

    def _mergeable(self, method: str) -> Model:
        if not (backend := self._native(method)).capabilities.resumes:
            raise TypeError(NOT_ONLINE)
        return backend.model

    def _native(self, method: str, *advice: str) -> NativeBackend:
        return native(self._fitted().backend, method, *advice)

    def _noted_core(self, method: str, *advice: str) -> Model:
        """The core's model, after the present arguments have been recorded in its notes."""
        self._fitted().note(self.get_params(deep=False))
        return self._native(method, *advice).model

    def _pass_count(self) -> int | None:
        """`None` leaves it to the plan."""
        is_automatic = isinstance(self.passes, str) and self.passes == "auto"
        return None if is_automatic else whole("passes", self.passes, 1, 2**31)

    # Using the model.

    def _threads(self) -> int | None:
        threads = self.threads
        if threads is None or (type(threads) is int and 1 <= threads <= MAX_THREADS):
            return threads
        return None if threads == -1 else whole("threads", threads, 1, MAX_THREADS)

    def _skips(self) -> bool:
        return one_of("on_error", self.on_error, ("raise", "skip")) == "skip"

    def _open(
        self, X: Inputs | Data, *given: PerRow, like: Dataset | None = None, fresh: bool = False
    ) -> Data:
        """Opens `X`, and tells it which columns to expect: those named in `given`, and those of
        the trained model or, for a `fresh` one, of the dataset `like`."""
        trained = None if fresh else self._trained
        schema = trained and trained.backend.schema
        features = schema.columns if schema else (like and like.source.columns) or ()
        if file := as_table_file(X):
            usual = trained.backend.notes.format if trained else None
            X = open_file(file, self._wanted(features, given), usual)
        source = open_data(X, schema.columns if schema else ())
        if not isinstance(source, Matrix | VWData):
            source.expect(self._wanted(features, given))
        return source

    def _wanted(self, features: Sequence[str], given: Iterable[PerRow]) -> Wanted:
        others = self._column_choice(None).names()
        for each in given:
            is_short = isinstance(each, list | tuple) and len(each) <= _MOST_LABEL_COLUMNS
            names = cast(Iterable[object], each) if is_short else [each]
            others += [name for name in names if isinstance(name, str)]
        left_out = self._trained.backend.notes.left_out if self._trained and features else ()
        return Wanted(tuple(features), (*others, *left_out))

    def _dataset(
        self, source: Data, labels: Labels = _NO_LABELS, *, fresh: bool = False
    ) -> Dataset:
        choice, owner = self._column_choice(source), type(self).__name__
        if fresh:
            return Dataset(source, labels, choice, owner, fold=source.fold)
        trained = self._fitted()
        if labels.values and not labels.are_numbers():
            labels = labels._replace(cast=trained.class_cast())
        as_storage = trained.backend.options["features"]["extensions_as_storage"]
        return Dataset(source, labels, choice, owner, as_storage, fold=source.fold)

    def _single_rows(self, X: Inputs) -> Dataset:
        """For answers that do not depend on a row's group, which it then need not have."""
        data = self._dataset(self._open(X))
        return data._replace(choice=data.choice._replace(group=None))

    def _run(self, *, skip_bad: bool = False) -> Run:
        return Run(self._threads(), self.verbose, self._decision(self._fitted().backend), skip_bad)

    def _predict_small(self, X: Inputs | Data, want: Output) -> Predictions | None:
        if self.verbose:  # only the general path has a progress bar
            return None
        try:
            return self._fitted().backend.predict_small(X, want, self._threads())
        except DataError:
            return None  # the general path may read it after all, or gives a better message

    def _predict(
        self, X: Inputs | Data, want: Output, reducer: BatchReducer | None = None
    ) -> Predictions:
        if found := self._predict_small(X, want):
            return found._replace(values=reducer(found)) if reducer else found
        backend, run = self._fitted().backend, self._run()
        return backend.predict(self._dataset(self._open(X)), want, run, reducer)

    def _test(self, X: Inputs, y: PerRow, weights: PerRow) -> tuple[Backend, Dataset, Run]:
        """The arguments of `Tally.measure`."""
        backend, source = self._fitted().backend, self._open(X, y, weights)
        data = self._dataset(source, self._labels(source, y, weights, backend))
        return backend, data, self._run(skip_bad=self._skips())

    def _fitted(self) -> Trained:
        if self._trained is None:
            cause = f"This {type(self).__name__} is not fitted yet; call fit or partial_fit first"
            raise sklearn_class("NotFittedError", _NotFittedError)(cause)
        return self._trained

    # Pickling and scikit-learn.

    def __getstate__(self) -> State:
        state = {k: value for k, value in vars(self).items() if k not in ("_lock", "_trained")}
        if trained := self._trained:
            state |= {"_backend": trained.backend.state(), "_trained_with": trained.trained_with}
        return stamped(state)

    def __setstate__(self, state: State) -> None:
        state = upgraded(state)
        if backend := state.pop("_backend", None):
            # Encoding them again adds the fields that specs have gained since an earlier release.
            arguments = {name: decode(own) for name, own in state.pop("_trained_with").items()}
            self._trained = Trained(restore_backend(backend), encoded(arguments))
        vars(self).update(state)

    def __copy__(self) -> Self:
        """The copy shares the trained model."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _lock=TrainingLock())
        return other

    def __sklearn_is_fitted__(self) -> bool:
        return self._trained is not None


def backend_of(estimator: Estimator) -> Backend:
    """The trained model, for the layers above. As a method it would be public."""
    return estimator._fitted().backend  # noqa: SLF001


def _refuse_other_labels(model: Backend, labels: Labels, classes: list[ClassName] | None) -> None:
    """Later calls of `partial_fit` must have the kind of labels and the classes of the first."""
    had_labels = model.options["cost_matrix"] is not None
    if model.shape.label == "costs" and labels.values and had_labels != (labels.kind == "classes"):
        was, now = ("labels", "costs") if had_labels else ("costs", "labels")
        raise DataError(f"found {now}; expected {was}, as in earlier training", column="y", row=0)
    if classes is None:
        return
    actions, rows = set(model.classes().tolist()), set(model.options["cost_labels"])
    if set(classes) not in (actions, rows, actions | rows):
        raise ValueError(f"classes={classes} is not the same as on the first call of partial_fit")


def seed_of(random_state: object) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7), "little")
    return 0 if random_state is None else whole("random_state", random_state, 0, 2**64 - 1)
