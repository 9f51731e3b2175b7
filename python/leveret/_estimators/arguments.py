"""An estimator's arguments as JSON, for the model file. Nothing here can run stored code."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from leveret._data.labels.cost_matrices import labelled_rows
from leveret._errors import ModelFileError
from leveret._spec.columns import ColumnSpec
from leveret._spec.learners import BuiltIn, Costing

_KINDS = {
    kind.__name__: kind for kind in (*BuiltIn.__subclasses__(), Costing, *get_args(ColumnSpec))
}

# These depend on the machine. Leaving them out gives equal models equal files.
NOT_SAVED = ("threads", "verbose", "memory_budget")
_NEWER = "the model is from a newer release, and has the unknown {}; upgrade leveret"


def encode(value: Any) -> object:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if type(value) in _KINDS.values():
        arguments = {own.name: encode(getattr(value, own.name)) for own in fields(value)}
        return {type(value).__name__: arguments}
    value = labelled_rows(value) or value
    if isinstance(value, Mapping):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [encode(item) for item in value]}
    if isinstance(value, str | int | float):
        return getattr(value, "value", value)
    if hasattr(value, "__array__"):
        return [encode(item) for item in np.asarray(value).tolist()]
    if isinstance(value, list | range | set):
        return [encode(item) for item in value]
    # A black box, or a generator as random_state: only pickling keeps those.
    return None


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {decode(key): decode(item) for key, item in content}
    if kind == "tuple":
        return tuple(decode(content))
    if kind not in _KINDS:
        raise ModelFileError(_NEWER.format(f"kind {kind!r}"))
    for name in content.keys() - {own.name for own in fields(_KINDS[kind])}:
        raise ModelFileError(_NEWER.format(f"argument {name!r} of {kind}"))
    return _KINDS[kind](**{name: decode(item) for name, item in content.items()})
