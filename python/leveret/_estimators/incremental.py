"""`partial_fit` as scikit-learn's users expect it."""

from collections.abc import Callable, Sized
from functools import wraps
from types import MethodType
from typing import Any, TypeVar, cast

import numpy as np

from leveret._core import MAX_CLASSES
from leveret._data.sources.recognition import open_data
from leveret._errors import DataError
from leveret._spec.capabilities import NO_PARTIAL_FIT, NOT_ONLINE
from leveret._spec.learners import capabilities_of, innermost
from leveret._spec.warnings import warn

Method = TypeVar("Method", bound=Callable[..., object])


class _NotOfferedError(ValueError, TypeError, AttributeError):
    pass


class _IfLearnerHasIt:
    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    def __get__(self, estimator: Any, owner: type | None = None) -> Callable[..., object]:
        if estimator is None:
            return self._function
        learner = estimator._learner()  # noqa: SLF001
        if not (offers := capabilities_of(learner)).partial_fit:
            lacking = NO_PARTIAL_FIT.format(name=type(innermost(learner)).__name__)
            raise _NotOfferedError(NOT_ONLINE if offers.in_core else lacking)
        return MethodType(self._function, estimator)


def incremental(method: Method) -> Method:
    """Makes `hasattr(model, "partial_fit")` follow the learner, and checks the third argument."""

    @wraps(method)
    def checked(estimator: Any, *positional: Any, **keywords: Any) -> object:
        if len(positional) == 3 and "classes" not in keywords:
            _check_not_classes(*positional)
        return method(estimator, *positional, **keywords)

    return cast(Method, _IfLearnerHasIt(checked if "classes" in method.__annotations__ else method))


def _check_not_classes(X: Any, y: Any, third: Any) -> None:
    """Warns if the third argument, `sample_weight`, looks like scikit-learn's third, `classes`."""
    if isinstance(third, str) or not isinstance(third, Sized) or not 1 < len(third) <= MAX_CLASSES:
        return
    values = np.asarray(list(third) if isinstance(third, set) else third)
    if values.ndim != 1 or (values.dtype.kind == "f" and (values != values.round()).any()):
        return
    if len(distinct := set(values.tolist())) < len(values):
        return
    if isinstance(y, str):
        # A stream is not checked, since reading its labels would use it up.
        source = open_data(X) if isinstance(X, Sized) and not isinstance(X, str) else None
        if source is None or source.count is None or y not in (source.columns or ()):
            return
        y = [label for batch in source.batches([y]) for label in batch[y].to_pylist()]
    labels = np.asarray(y)
    if labels.ndim != 1 or labels.dtype.kind == "V":
        return
    if not all(isinstance(own, str | int | float) and own in distinct for own in labels.tolist()):
        return
    advice = (
        "the third argument of partial_fit is sample_weight, but it looks like the classes; "
        "write classes=... or sample_weight=..."
    )
    if len(labels) != len(values) or any(isinstance(value, str) for value in distinct):
        raise DataError(advice, column="sample_weight")
    warn(advice)
