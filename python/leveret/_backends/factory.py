"""Which backend serves a request, or a pickle."""

from leveret._backends.base import Backend, State
from leveret._backends.blackbox.backend import BlackBoxBackend
from leveret._backends.native import NativeBackend
from leveret._core import Model
from leveret._data.dataset import Dataset
from leveret._errors import ModelFileError
from leveret._spec.planning import Preview, Request, plan


def create_backend(request: Request, data: Dataset, first: Preview) -> Backend:
    model = plan(request, first).build()
    if request.black_box is None:
        return NativeBackend(model)
    return BlackBoxBackend.create(model, request, data, complete=first.complete)


def restore_backend(state: State) -> Backend:
    match state["kind"]:
        case "native":
            return NativeBackend(Model.from_bytes(state["model"]))
        case "black box":
            return BlackBoxBackend.restore(state)
    raise ModelFileError("the pickled model is of a kind that only a newer release has")
