"""A trained backend, kept in step with its estimator's arguments."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeAlias, cast

from leveret._backends.base import Backend
from leveret._data.labels.classes import class_cast
from leveret._estimators.arguments import NOT_SAVED, decode, encode
from leveret._spec.learners import BuiltIn, Costing, Learner, innermost, request_for, unwrap
from leveret._spec.planning import Request, replan
from leveret._types import ClassCast

Arguments: TypeAlias = dict[str, object]

# The core decides which of a model's options may change during training. These arguments say how
# the data is read, which was settled by the first rows, so they cannot.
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
# What takes effect without any change to the model.
_FREE = ("decision", "group", "on_error", "passes", "shuffle", "threshold")
# Options that stay unless their argument changes, since the data or the command line had a say.
_SETTLED = {"class_weights": "class_weight", "seed": "random_state"}


def encoded(arguments: Arguments) -> Arguments:
    return {name: encode(value) for name, value in arguments.items() if name not in NOT_SAVED}


def renewed(stored: Arguments) -> Arguments:
    """Arguments that an earlier release encoded, with the fields that specs have gained since."""
    return {name: encode(decode(value)) for name, value in stored.items()}


class Trained:
    def __init__(self, backend: Backend, trained_with: Arguments) -> None:
        self.backend = backend
        self.trained_with = trained_with  # encoded
        self.left_out = backend.notes.left_out
        self._followed: Arguments = {}
        self._class_cast: ClassCast | None = None

    def class_cast(self) -> ClassCast:
        """Classes that join later have canonical names, so the first ones settle it."""
        if self._class_cast is None:
            backend = self.backend
            classes = backend.options["cost_labels"] or backend.classes().tolist()
            cast = class_cast(classes, has_sets=backend.gives_lists())
            if not classes:
                return cast
            self._class_cast = cast
        return self._class_cast

    def note(self, arguments: Arguments) -> None:
        """The file gets the arguments that the weights go with, and the latest of the others."""
        latest = encoded({name: value for name, value in arguments.items() if name in _FREE})
        self.backend.notes = self.backend.notes._replace(arguments=self.trained_with | latest)

    def follow(self, arguments: Arguments, request: Callable[[], Request]) -> None:
        """Apply the arguments that changed since the last call, or refuse them."""
        # Encoding the arguments would take longer than learning a small batch.
        with suppress(TypeError, ValueError):  # from comparing two arrays
            if arguments == self._followed:
                return
        now = encoded(arguments)
        changed = [name for name, value in now.items() if value != self.trained_with.get(name)]
        refused = [name for name in changed if name in _OF_THE_DATA]
        if type(unwrap(cast(Learner, arguments["learner"]))[0]) is not type(
            innermost(self.backend.learner())
        ):
            refused.append("learner")
        if refused:
            raise ValueError(
                f"{refused[0]} cannot change during training; call fit to start afresh"
            )
        if changed:
            keep = [option for option, name in _SETTLED.items() if name not in changed]
            before = request_for(
                decode(self.trained_with.get("learner")),
                {"reduction": self.backend.options["reduction"]},
            ).options["rule"]
            options = replan(self.backend.options, request(), keep=keep, before=before)
            self.backend.set_options(options)
            self.trained_with = now
            self.note(arguments)
        self._followed = {name: _snapshot(name, value) for name, value in arguments.items()}


def _snapshot(name: str, value: object) -> object:
    """A copy of what users change in place."""
    if isinstance(value, BuiltIn | Costing):
        value = copy.copy(value)
    if isinstance(value, Costing):
        vars(value)["learner"] = _snapshot(name, value.learner)
    if name == "exclude" and isinstance(value, list | set):
        return value.copy()
    changeable = name in ("class_weight", "overrides")
    return dict(value) if changeable and isinstance(value, Mapping) else value
