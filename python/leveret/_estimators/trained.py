"""A trained backend, kept in step with its estimator's arguments."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeAlias, cast

from leveret._backends.base import Backend
from leveret._core import shape
from leveret._data.labels.classes import class_cast
from leveret._estimators.arguments import NOT_SAVED, decode, encode
from leveret._spec.learners import BuiltIn, Costing, Learner, request_for, unwrap
from leveret._spec.planning import Request, replan
from leveret._types import ClassCast

Arguments: TypeAlias = dict[str, object]

# What partial_fit cannot change, since it gives the weights their meaning. The core adds its own
# refusals, for what the learner's arguments come to.
_STRUCTURE = (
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
        self.left_out: list[str] = backend.metadata().get("left_out", [])
        self._followed: Arguments = {}
        self._class_cast: ClassCast | None = None

    def class_cast(self) -> ClassCast:
        """Classes that join later have canonical names, so the first ones settle it."""
        if self._class_cast is None:
            backend = self.backend
            has_sets = shape(backend.options["reduction"]).label == "set" and backend.set_facts()[1]
            classes = backend.options["cost_labels"] or backend.classes().tolist()
            cast = class_cast(classes, has_sets=has_sets)
            if not classes:
                return cast
            self._class_cast = cast
        return self._class_cast

    def note(self, estimator: str, arguments: Arguments) -> None:
        """The file gets the arguments that the weights go with, and the latest of the others."""
        latest = encoded({name: value for name, value in arguments.items() if name in _FREE})
        arguments = self.trained_with | latest
        self.backend.note("estimator", {"class": estimator, "arguments": arguments, "version": 3})

    def follow(self, arguments: Arguments, request: Callable[[], Request]) -> bool:
        """Apply what changed since the last call, or refuse it. Tells whether anything did."""
        # Encoding the arguments would take longer than learning a small batch.
        with suppress(TypeError, ValueError):  # from comparing two arrays
            if arguments == self._followed:
                return False
        now, (learner, _) = encoded(arguments), unwrap(cast(Learner, arguments["learner"]))
        changed = [name for name, value in now.items() if value != self.trained_with.get(name)]
        refused = [name for name in changed if name in _STRUCTURE]
        if refused or not self.backend.serves(learner):
            name = refused[0] if refused else "learner"
            raise ValueError(f"{name} cannot change during training; call fit to start afresh")
        if changed:
            keep = [option for option, name in _SETTLED.items() if name not in changed]
            before = request_for(
                decode(self.trained_with.get("learner")),
                {"reduction": self.backend.options["reduction"]},
            ).options["rule"]
            options = replan(self.backend.options, request(), keep=keep, before=before)
            self.backend.set_options(options)
            self.trained_with = now
        self._followed = {name: _snapshot(name, value) for name, value in arguments.items()}
        return bool(changed)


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
