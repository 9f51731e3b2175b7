"""What an estimator keeps of its training, and how it follows changes of its arguments."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Generic, TypeAlias, TypeVar, cast

from leveret._backends.base import Backend, State
from leveret._core import Model
from leveret._data.labels.classes import class_cast
from leveret._estimators.arguments import NOT_SAVED, decode, encode
from leveret._pickles import stamped, upgraded
from leveret._spec.learners import BuiltIn, Costing, Learner, innermost, request_for, unwrap
from leveret._spec.planning import Request, replan
from leveret._types import ClassCast, Options

Arguments: TypeAlias = dict[str, object]
Of = TypeVar("Of")

# Arguments that cannot change during training, since they say how the data is read. For the
# learner's settings, the core decides that.
_OF_THE_DATA = (
    "features",
    "exclude",
    "overrides",
    "interactions",
    "bits",
    "classes",
    "cost_matrix",
    "shared",
    "target_scale",
    "one_classifier",
)
# Arguments that can change freely, since the weights do not depend on them.
_FREE = ("decision", "group", "on_error", "passes", "shuffle", "threshold", "time")
# Options that may be from the data or the command line. Each stays until its argument changes.
_SETTLED = {"class_weights": "class_weight", "seed": "random_state"}


def encoded(arguments: Arguments) -> Arguments:
    return {name: encode(value) for name, value in arguments.items() if name not in NOT_SAVED}


class Increment(Generic[Of]):
    """The part of a model that changed since its base. `merge` takes it, and it pickles."""

    __module__ = "leveret"

    def __init__(self, model: Model) -> None:
        self._model = model

    def __getstate__(self) -> State:
        return stamped({"_backend": {"model": self._model.to_bytes()}})

    def __setstate__(self, state: State) -> None:
        self._model = Model.from_bytes(upgraded(state)["_backend"]["model"])


class Trained:
    """A trained backend, with the arguments that it was trained with."""

    def __init__(self, backend: Backend, trained_with: Arguments) -> None:
        self.backend = backend
        self.trained_with = trained_with  # encoded
        self._followed: Arguments = {}
        self._class_cast: ClassCast | None = None

    def class_cast(self) -> ClassCast:
        """How labels are cast to the type of the classes. The first classes settle that."""
        if self._class_cast is None:
            backend = self.backend
            classes = backend.options["cost_labels"] or backend.classes().tolist()
            cast = class_cast(classes, has_sets=backend.gives_lists())
            if not classes:
                return cast
            self._class_cast = cast
        return self._class_cast

    def note(self, arguments: Arguments) -> None:
        """Records for the file the arguments as trained, with the present values of `_FREE`."""
        latest = encoded({name: value for name, value in arguments.items() if name in _FREE})
        self.backend.note(arguments=self.trained_with | latest)

    def follow(self, arguments: Arguments, request: Callable[[], Request]) -> None:
        """Apply the arguments that changed since the last call, or refuse them."""
        # Encoding the arguments would take longer than learning a small batch.
        with suppress(TypeError, ValueError):  # from comparing two arrays
            if arguments == self._followed:
                return
        now = encoded(arguments)
        changed = [name for name, value in now.items() if value != self.trained_with.get(name)]
        refused = [name for name in changed if name in _OF_THE_DATA]
        learner, _ = unwrap(cast(Learner, arguments["learner"]))
        if type(learner) is not type(innermost(self.backend.learner())):
            refused.append("learner")
        if refused:
            raise ValueError(
                f"{refused[0]} cannot change during training; call fit to start afresh"
            )
        if changed:
            keep = [option for option, name in _SETTLED.items() if name not in changed]
            options = self.backend.options
            problem: Options = {"reduction": options["reduction"]}
            before = request_for(decode(self.trained_with.get("learner")), problem).options["rule"]
            self.backend.set_options(replan(options, request(), keep=keep, before=before))
            self.trained_with = now
            self.note(arguments)
        self._followed = {name: _snapshot(name, value) for name, value in arguments.items()}


def _snapshot(name: str, value: object) -> object:
    """Copies the arguments that users may change in place, so that such a change is noticed."""
    if isinstance(value, BuiltIn | Costing):
        value = copy.copy(value)
    if isinstance(value, Costing):
        vars(value)["learner"] = _snapshot(name, value.learner)
    if name == "exclude" and isinstance(value, list | set):
        return value.copy()
    changeable = name in ("class_weight", "overrides")
    return dict(value) if changeable and isinstance(value, Mapping) else value
