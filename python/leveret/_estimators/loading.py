"""Estimators from saved and merged models."""

# ruff: noqa: SLF001
import io
import os
from collections.abc import Iterable
from typing import IO, TypeAlias, cast, get_args

from leveret._backends.base import Backend
from leveret._backends.native import NativeBackend
from leveret._core import Model, shape
from leveret._errors import ModelFileError
from leveret._estimators.arguments import NOT_SAVED, decode
from leveret._estimators.base import Estimator, Kind
from leveret._estimators.cost_sensitive import CostSensitiveOneAgainstAll, WeightedAllPairs
from leveret._estimators.multilabel import LabelTree, MultiLabel
from leveret._estimators.one_against_all import (
    BinaryClassifier,
    OneAgainstAll,
    WeightedOneAgainstAll,
)
from leveret._estimators.ranker import CandidateRanker, Ranker
from leveret._estimators.regressor import Regressor
from leveret._estimators.trained import Increment, Trained, encoded
from leveret._spec.merging import merged
from leveret._spec.notes import notes_of
from leveret._spec.planning import class_factors
from leveret._types import Loss

Loaded: TypeAlias = (
    OneAgainstAll
    | WeightedOneAgainstAll
    | BinaryClassifier
    | CostSensitiveOneAgainstAll
    | WeightedAllPairs
    | CandidateRanker
    | Ranker
    | Regressor
    | MultiLabel
    | LabelTree
)


def _estimator_of(backend: Backend) -> Loaded:
    options, reduction = backend.options, backend.options["reduction"]
    estimator: Loaded
    if backend.shape.label == "candidates":
        estimator = Ranker() if options["relevance"] else CandidateRanker()
        estimator.set_params(method=reduction.removeprefix("ldf_"))
    elif backend.capabilities.scores_every_class:
        estimator = next(kind for kind in get_args(Loaded) if kind._reduction == reduction)()
    else:
        estimator = LabelTree()
    stored = backend.notes.arguments or {}
    # A model from the command line has no arguments. Its hashing and interactions stay in the core.
    arguments = {name: decode(value) for name, value in stored.items()} or {
        "learner": backend.learner(),
        "bits": options["bits"],
        "random_state": options["seed"],
        "keep_names": options["keep_names"],
        "class_weight": class_factors(options) or None,
        "cost_scale": options["cost_scale"] or "auto",
    }
    known = estimator.get_params(deep=False)
    estimator.set_params(**{name: value for name, value in arguments.items() if name in known})
    estimator._trained = Trained(backend, encoded(estimator.get_params(deep=False)))
    return estimator


def load(path: str | os.PathLike[str] | IO[bytes]) -> Loaded:
    """Read a model that `save`, the `leveret` command or Vowpal Wabbit wrote.

    Nothing is unpickled, so a model file cannot run code.

    Parameters
    ----------
    path : str, path-like or binary file
        The model's file, or a file object that is open for reading bytes.

    Returns
    -------
    estimator
        A fitted estimator of the class that suits the model, such as `OneAgainstAll`.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model, or needs a later release of leveret.

    Examples
    --------
    >>> import leveret as lv, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lv.OneAgainstAll(bits=18).fit(["oak", "elm"], [1, 2]).save(pathlib.Path(folder, "m"))
    ...     lv.load(pathlib.Path(folder, "m"))
    OneAgainstAll(bits=18)
    """
    if isinstance(path, str | os.PathLike) or not hasattr(path, "read"):
        return estimator_for(Model.load(cast(str, path)), os.fspath(cast(str, path)))
    if isinstance(path, io.TextIOBase):
        raise TypeError("the file is open for text; a model needs the mode 'rb'")
    return estimator_for(Model.from_bytes(bytes(path.read())), "the file")


def _likely_loss(model: Model) -> Loss:
    """VW's file does not name its loss, but only two losses clip predictions at ±50."""
    options, status = model.options(), model.status()
    if (status.lowest_prediction, status.highest_prediction) != (-50, 50):
        return "squared"
    if options["reduction"] == "regression" and options["link"] != "identity":
        return "poisson" if options["link"] == "poisson" else "logistic"
    return "squared" if shape(options["reduction"]).regresses else "logistic"


def estimator_for(model: Model, name: str) -> Loaded:
    try:
        if notes_of(model).from_vw and (options := model.options())["rule"]["loss"] == "squared":
            options["rule"]["loss"] = _likely_loss(model)
            model.set_options(options)
        return _estimator_of(NativeBackend(model))
    except ModelFileError as error:
        raise ModelFileError(f"{name}: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelFileError(f"{name}: the model's arguments are damaged") from error


def merge(models: Iterable[Kind | Increment[Kind]], base: Kind | None = None) -> Kind:
    """Combine models that were trained on different rows into one.

    Parameters
    ----------
    models : iterable of estimator or Increment
        Fitted estimators with the same settings and a built-in learner, or what their `increment`
        method returned.
    base : estimator, optional
        The trained model from which they all continued, if there is one. Networks and increments
        need it.

    Returns
    -------
    estimator
        A new estimator of the same class, which can be trained further.

    Raises
    ------
    TypeError
        If a model is a `LabelTree`, or its learner is from another library.
    ValueError
        If the models differ in their settings or columns, are compact, or use FTRL.

    Examples
    --------
    >>> import leveret as lv
    >>> east = lv.OneAgainstAll().fit(["oak", "elm"], ["acorn", "samara"])
    >>> west = lv.OneAgainstAll().fit(["oak", "fig"], ["acorn", "fruit"])
    >>> lv.merge([east, west]).predict(["elm", "fig"])
    array(['samara', 'fruit'], dtype=object)
    """
    return merge_estimators(list(models), base, in_rounds=False)


def merge_estimators(
    models: list[Kind | Increment[Kind]], base: Kind | None, *, in_rounds: bool
) -> Kind:
    if strangers := [model for model in models if not isinstance(model, Estimator | Increment)]:
        raise TypeError(f"cannot merge {strangers[0]!r}; expected estimators or their increments")
    parts = [m._model if isinstance(m, Increment) else m._mergeable("merge") for m in models]
    start = base._mergeable("merge") if base is not None and base._trained else None
    result = _estimator_of(NativeBackend(merged(parts, start, in_rounds=in_rounds)))
    if template := next((m for m in (base, *models) if isinstance(m, Estimator)), None):
        vars(result).update({key: own for key, own in vars(template).items() if key in NOT_SAVED})
    return cast(Kind, result)
