"""Which backend serves a request, or a pickle."""

from collections.abc import Callable

from leveret._backends.base import Backend, State
from leveret._backends.blackbox.backend import BlackBoxBackend
from leveret._backends.native import NativeBackend
from leveret._core import Model
from leveret._data.dataset import Dataset
from leveret._errors import ModelFileError
from leveret._spec.planning import Preview, Request, model_maker


def backend_maker(request: Request, data: Dataset, first: Preview) -> Callable[[], Backend]:
    """A function that makes untrained models, all with the same settings."""
    make = model_maker(request, first)
    if request.black_box is None:
        return lambda: NativeBackend(make())
    return lambda: BlackBoxBackend.create(make(), request, data, complete=first.complete)


def restore_backend(state: State) -> Backend:
    match state["kind"]:
        case "native":
            return NativeBackend(Model.from_bytes(state["model"]))
        case "black box":
            return BlackBoxBackend.restore(state)
    raise ModelFileError("the pickled model is of a kind that only a newer release has")


def native(
    backend: Backend, method: str, advice: str = "use Linear, Network or SVM"
) -> NativeBackend:
    """The same backend, for a method that needs a model in the core."""
    if not isinstance(backend, NativeBackend):
        raise TypeError(f"{method} is only for models over a built-in learner; {advice}")
    return backend
