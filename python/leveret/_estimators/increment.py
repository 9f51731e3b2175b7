"""What a model has learned since its base."""

from typing import Generic, TypeVar

from leveret._backends.base import State
from leveret._core import Model
from leveret._pickles import stamped, upgraded

Of = TypeVar("Of")


class Increment(Generic[Of]):
    """The part of a model that changed since its base. `merge` takes it, and it pickles."""

    __module__ = "leveret"

    def __init__(self, model: Model) -> None:
        self._model = model

    def __getstate__(self) -> State:
        return stamped({"_backend": {"model": self._model.to_bytes()}})

    def __setstate__(self, state: State) -> None:
        self._model = Model.from_bytes(upgraded(state)["_backend"]["model"])


def model_in(increment: Increment[Of]) -> Model:
    return increment._model  # noqa: SLF001
