"""From an estimator's arguments, and a look at the labels, to a fresh model."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from leveret._columns import encoding_of
from leveret._core import DataError
from leveret._data import ONE_SHOT, Data, VWData
from leveret._defaults import default_bits
from leveret._engine import Engine, Layout
from leveret._labels import ClassName, Labels, class_name
from leveret._learners import Linear, members_of, rule_of, unwrap
from leveret._parameters import finite, switch, whole

if TYPE_CHECKING:
    from leveret._estimator import Estimator

# With passes="auto", small tables are repeated until about this many rows have been learned.
_ROWS_WANTED = 50_000
_MOST_AUTO_PASSES = 10


def pass_count(passes: Any, data: Data) -> int:
    if isinstance(passes, str) and passes == "auto":
        return min(_MOST_AUTO_PASSES, math.ceil(_ROWS_WANTED / data.count)) if data.count else 1
    count = whole("passes", passes, 1, 2**31)
    if count > 1 and not data.replayable:
        raise ValueError(ONE_SHOT.format(need=f"passes={count}"))
    return count


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7), "little")
    return 0 if random_state is None else whole("random_state", random_state, 0, 2**64 - 1)


def name_list(what: str, names: Any) -> list[str]:
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    listed: list[Any] = list(names) if is_list else [None]
    if not all(isinstance(name, str) for name in listed):
        raise ValueError(f"{what} is {names!r}; expected a list or tuple of column names")
    return listed


def _terms(interactions: Any) -> list[list[str]]:
    return [name_list("each interaction", term) for term in interactions or ()]


def plan_layout(estimator: "Estimator", data: Data, labels: Labels) -> Layout | None:
    """The layout that a model gets from its first table."""
    if isinstance(data, VWData):
        return None
    features, shared = estimator.features, estimator._shared_columns()
    crossed = {name for term in _terms(estimator.interactions) for name in term}
    if data.width is not None:
        if features is not None or crossed - {""}:
            raise DataError("features and interactions name columns, but X is an array")
        return Layout.of({"matrix": data.width}, pending=True)
    taken = {*labels.column_names(), estimator._group_column()}
    if features is None:
        features = [name for name in data.columns or () if name not in taken]
    specs = (
        features
        if isinstance(features, Mapping)
        else dict.fromkeys(name_list("features", features))
    )
    if leaked := [name for name in name_list("features", specs) if name in labels.column_names()]:
        raise ValueError(f"column '{leaked[0]}' is both a feature and a label or weight")
    if not specs and not data.is_empty():
        raise DataError("X has no column of features")
    if data.columns and (unknown := sorted({*crossed, *shared} - set(specs))):
        raise DataError(
            f"column '{unknown[0]}': it is named in interactions or shared, but is not among "
            "the features"
        )
    columns = [
        {"name": name, "encoding": encoding_of(name, spec), "shared": name in shared}
        for name, spec in specs.items()
    ]
    return Layout.of({"columns": columns}, pending=True)


class Survey:
    """What the labels are like. They are read when first asked about."""

    def __init__(self, data: Data, read: Callable[[], str], *, fitting: bool) -> None:
        self.data, self.fitting, self._read = data, fitting, read

    @cached_property
    def _found(self) -> dict[str, Any]:
        found: dict[str, Any] = json.loads(self._read())
        return found

    def found(self, need: str) -> dict[str, Any]:
        if not self.data.replayable:
            raise ValueError(ONE_SHOT.format(need=need))
        return self._found

    def classes(self, need: str) -> list[ClassName]:
        return [name for name, _, _ in self.found(need)["classes"]]

    @property
    def sees_everything(self) -> bool:
        """Whether this is `fit` on data in memory."""
        return self.fitting and self.data.count is not None


def class_weights(class_weight: Any, survey: Survey | None) -> list[tuple[ClassName, float]]:
    if class_weight is None:
        return []
    if isinstance(class_weight, Mapping):
        return [(class_name(k), finite(f"class_weight[{k!r}]", v)) for k, v in class_weight.items()]
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(f"class_weight is {class_weight!r}; expected a dict, 'balanced' or None")
    if survey is None or not survey.fitting:
        raise ValueError(
            "class_weight='balanced' needs all labels, which partial_fit never sees; use fit, or "
            "give a dict of weights"
        )
    masses = {
        name: mass for name, mass, _ in survey.found("class_weight='balanced'")["classes"] if mass
    }
    return [(name, sum(masses.values()) / (len(masses) * mass)) for name, mass in masses.items()]


def _max_weight(given: Any, options: dict[str, Any], survey: Survey) -> float:
    if given is not None:
        return finite("max_weight", given)
    factors = dict(options.get("class_weights", ()))
    if not survey.data.replayable:
        return float(max([1.0, *factors.values()]))
    found = survey.found("Costing")
    if options["reduction"] == "wap":
        return float(found["max_weight"]) or 1.0
    largest = max((most * factors.get(name, 1) for name, _, most in found["classes"]), default=0)
    # Classes that a later batch brings have their class weight too.
    return float(max([largest, *([] if survey.fitting else factors.values())])) or 1.0


def adjustable_options(estimator: "Estimator") -> dict[str, Any]:
    """The options that may change between calls of `partial_fit`."""
    learner, _ = unwrap(estimator.learner)
    rule = rule_of(learner if isinstance(learner, Linear) else Linear())
    return {
        "rule": rule,
        "keep_names": switch("keep_names", estimator.keep_names),
        **estimator._own_options(),
    }


def create_engine(
    estimator: "Estimator",
    data: Data,
    labels: Labels,
    classes: list[ClassName] | None,
    *,
    fitting: bool,
) -> Engine:
    """A model that has seen nothing."""
    _, costing = unwrap(estimator.learner)
    options = adjustable_options(estimator) | {"seed": seed_of(estimator.random_state)}
    options["features"] = {
        "interactions": {"names": _terms(estimator.interactions)},
        "cross_with_candidates": estimator._shared_columns()
        if estimator.interactions is None
        else [],
    }

    def read(probe_options: dict[str, Any], names: list[ClassName] | None) -> Callable[[], str]:
        def survey() -> str:
            probe = Engine.create(probe_options, "fixed" if names else "open", names or [])
            return probe.core.survey(estimator._input(probe, data, labels), estimator._threads())

        return survey

    # Labels are first read as plain classes, since a cost matrix needs its classes known.
    as_classes = labels.kind == "classes" and estimator._takes_classes(data)
    has_signs = options["reduction"] == "binary" and isinstance(data, VWData)
    first_look = {"reduction": "oaa"} if as_classes and not has_signs else options
    survey = Survey(data, read(first_look, classes), fitting=fitting)
    policy, names, more = estimator._plan_classes(labels, classes, survey)
    options |= more
    if costing:
        if options.get("cost_matrix"):
            survey = Survey(data, read(dict(options), names), fitting=fitting)
        members = members_of(costing)
        options["costing"] = {
            "members": members,
            "max_weight": _max_weight(costing.max_weight, options, survey),
        }
    lanes = members_of(costing) * (1 if options["reduction"] == "binary" else len(names))
    options["bits"] = (
        default_bits(lanes) if estimator.bits is None else whole("bits", estimator.bits, 0, 32)
    )
    engine = Engine.create(options, policy, names)
    estimator._adjust(engine, survey)
    return engine
