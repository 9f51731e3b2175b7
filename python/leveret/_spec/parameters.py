"""scikit-learn's parameter conventions, without needing scikit-learn."""

import inspect
import numbers
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Self, TypeVar, cast

from leveret._errors import printable

Choice = TypeVar("Choice", bound=str)
Raised = TypeVar("Raised", bound=Exception)


@cache
def _defaults_of(owner: Any) -> dict[str, object]:
    return {name: p.default for name, p in inspect.signature(owner).parameters.items()}


class Parameters:
    """An object whose constructor stores each argument under its own name."""

    _default_learner: ClassVar[type["Parameters"]]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the arguments of the constructor.

        Parameters
        ----------
        deep : bool, default True
            Whether to include the arguments of an inner learner, under names like `learner__l2`.

        Returns
        -------
        dict
            The value of each argument, by name.
        """
        params = {name: getattr(self, name) for name in _defaults_of(cast(type, type(self)))}
        learner = params.get("learner")
        if deep and hasattr(learner, "get_params") and not isinstance(learner, type | None):
            params.update({f"learner__{k}": v for k, v in learner.get_params().items()})
        return params

    def set_params(self, **params: object) -> Self:
        """Change arguments of the constructor.

        Parameters
        ----------
        **params : object
            New values by name. The arguments of an inner learner have names like `learner__l2`.

        Returns
        -------
        self
            This object.

        Raises
        ------
        ValueError
            If a name is unknown.
        """
        known, nested = _defaults_of(cast(type, type(self))), {}
        for name, value in params.items():
            if name in known:
                setattr(self, name, value)
            elif name.startswith("learner__") and "learner" in known:
                nested[name.removeprefix("learner__")] = value
            else:
                raise ValueError(
                    f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}"
                )
        if nested:
            if vars(self)["learner"] is None:
                vars(self)["learner"] = self._default_learner()
            vars(self)["learner"].set_params(**nested)
        return self

    def __repr__(self) -> str:
        shown = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        defaults = _defaults_of(cast(type, type(self)))
        changed = [f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name])]
        # The repr of a frame or another library's learner may have unescaped names.
        text = "\n".join(map(printable, ", ".join(changed).split("\n")))
        return f"{type(self).__name__}({text})"


def sklearn_class(name: str, fallback: type[Raised]) -> type[Raised]:
    """An exception or warning of scikit-learn, whose tools expect their own."""
    with suppress(ImportError):
        return cast(type[Raised], getattr(import_module("sklearn.exceptions"), name))
    return fallback


def one_of(name: str, value: Choice, choices: Collection[str]) -> Choice:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; expected one of {', '.join(map(repr, choices))}")
    return value


def whole(name: str, value: object, least: int, most: int) -> int:
    number = None if isinstance(value, bool) else value
    if not isinstance(number, numbers.Integral) or not least <= int(number) <= most:
        raise ValueError(f"{name} is {value!r}; expected a whole number from {least} to {most}")
    return int(number)


def finite(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not abs(float(value)) <= 3.4e38:
        raise ValueError(f"{name} is {value!r}; expected a finite number")
    return float(value)


def probability(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} is {value!r}; expected a probability, from 0 to 1")
    return float(value)


def scale(name: str, value: object) -> float | None:
    """A number above zero, or `None` for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    if (number := finite(name, value)) <= 0:
        raise ValueError(f"{name} is {value!r}; expected 'auto' or a number above 0")
    return number


def switch(name: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} is {value!r}; expected True or False")
    return bool(value)


def name_list(what: str, names: object) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [None]
    if not all(isinstance(name, str) for name in listed):
        raise ValueError(f"{what} is {names!r}; expected a list or tuple of column names")
    return cast(list[str], listed)
