"""Learners: what solves the binary or regression problems that a reduction hands down."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, TypeAlias, get_args

from leveret._core import MAX_CLASSES, MAX_HIDDEN, shape
from leveret._pickles import stamped, upgraded
from leveret._spec.defaults import NETWORK_RATE
from leveret._spec.parameters import Parameters, finite, one_of, switch, whole
from leveret._spec.planning import Request
from leveret._types import Loss, Options, Reduction, Rule


class BlackBox(Protocol):
    """Any other learner, such as one of scikit-learn's."""

    def fit(self, X: Any, y: Any, /) -> object: ...
    def predict(self, X: Any, /) -> object: ...


@dataclass(repr=False)
class Linear(Parameters):
    """The built-in online linear learner.

    An argument left at `None` takes the default for the problem and the columns, which an
    estimator's `learner_` then shows. For VW text those are Vowpal Wabbit's.

    Args:
        loss: "squared", "logistic", "hinge", "quantile", "softmax" for `OneAgainstAll`, or
            "poisson" for a `Regressor` on counts.
        learning_rate: The base step size.
        l1: The l1 penalty, kept per class.
        l2: The l2 penalty, kept per class.
        adaptive: Give each weight a rate of its own, from its past gradients.
        normalized: Make learning independent of the scale of each feature.
        invariant: Never overshoot, however large an example's weight.
        power_t: The power at which rates decay.
        initial_t: Where that decay starts, and each weight's sum of squared gradients.
        quantile_tau: The quantile of the "quantile" loss.
        average: End `fit` with the mean of the weights after each of its later passes.
        ftrl: Update by FTRL-Proximal, under which `l1` makes weights exactly 0. Of the above, only
            the loss and the penalties then apply. Such models do not merge.
        ftrl_alpha: Its rates are `ftrl_alpha` / (`ftrl_beta` + the root of the squared gradients).
        ftrl_beta: See there.

    >>> import leveret as lv
    >>> lv.OneAgainstAll(Linear(loss="logistic", l2=1e-6))
    OneAgainstAll(learner=Linear(loss='logistic', l2=1e-06))
    """

    __module__ = "leveret"
    loss: Loss | None = None
    learning_rate: float | None = None
    l1: float = 0.0
    l2: float = 0.0
    _: KW_ONLY
    adaptive: bool = True
    normalized: bool | None = None
    invariant: bool = True
    power_t: float = 0.5
    initial_t: float | None = None
    quantile_tau: float = 0.5
    average: bool | None = None
    ftrl: bool = False
    ftrl_alpha: float = 0.5
    ftrl_beta: float = 1.0

    def __getstate__(self) -> dict[str, Any]:
        return stamped(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded(state))


@dataclass(repr=False)
class Network(Parameters):
    """The linear learner plus one hidden layer, which finds interactions by itself.

    Args:
        hidden: The number of ReLU units, which all outputs share.
        loss: One of `Linear`'s. `None` is "softmax" for `OneAgainstAll`, "squared" for numbers
            and costs that are regressed on, and otherwise "logistic".
        learning_rate: The base step size of all layers.

    >>> import leveret as lv
    >>> rows = {"left": ["a", "a", "b", "b"] * 200, "right": ["a", "b", "a", "b"] * 200}
    >>> model = lv.OneAgainstAll(Network(16)).fit(rows, ["same", "other", "other", "same"] * 200)
    >>> model.predict({"left": ["a", "b"], "right": ["b", "b"]})
    array(['other', 'same'], dtype=object)
    """

    __module__ = "leveret"

    hidden: int = 128
    _: KW_ONLY
    loss: Loss | None = None
    learning_rate: float = NETWORK_RATE


@dataclass(repr=False)
class Costing(Parameters):
    """Turns a learner that knows no weights into one that does, by sampling and aggregation.

    Each member of the ensemble keeps a row with probability weight / `max_weight`.

    Args:
        learner: `Linear()` by default, `Network()`, or any object with `fit` and `predict`.
        n_estimators: The number of members.
        max_weight: The largest weight of a row, class weight included. `None` takes it from the
            first data; a one-shot stream is then taken to have no sample weight above 1.
            A larger weight is an error.

    >>> import leveret as lv
    >>> model = lv.BinaryClassifier(Costing(n_estimators=5))
    >>> model.fit([[1.0]] * 40, [0, 0, 0, 1] * 10, [1, 1, 1, 30] * 10).predict([[1.0]])
    array([1])
    """

    __module__ = "leveret"
    _default_learner = Linear
    learner: Linear | Network | BlackBox | None = None
    n_estimators: int = 10
    _: KW_ONLY
    max_weight: float | None = None


BuiltIn: TypeAlias = Linear | Network
Learner: TypeAlias = BuiltIn | Costing | BlackBox


def unwrap(learner: Learner | None) -> tuple[BuiltIn | BlackBox, Costing | None]:
    """The innermost learner, and the Costing around it if any."""
    inner, costing = (learner.learner, learner) if isinstance(learner, Costing) else (learner, None)
    if inner is None or isinstance(inner, BuiltIn):
        return inner or Linear(), costing
    if isinstance(inner, type) or not (hasattr(inner, "fit") and hasattr(inner, "predict")):
        raise TypeError(
            f"learner is {inner!r}; expected Linear(), Network(), Costing() around another "
            "learner, or an object with fit and predict"
        )
    return inner, costing


def black_box_in(learner: object) -> Any:
    """The innermost learner, unchecked; `None` for the built-in one."""
    inner = learner.learner if isinstance(learner, Costing) else learner
    return None if isinstance(inner, BuiltIn | type) else inner


def is_built_in(learner: Learner | None) -> bool:
    """Whether the whole stack runs in the core."""
    return learner is None or isinstance(unwrap(learner)[0], BuiltIn)


def request_for(learner: Learner | None, options: Options) -> Request:
    """A request for a model with these options over this learner."""
    inner, costing = unwrap(learner)
    if isinstance(inner, Linear):
        request = Request(options | {"rule": _rule_of(inner)})
    elif isinstance(inner, Network):
        request = Request(options | _options_of(inner, options["reduction"], sampled=bool(costing)))
    else:
        request = Request(options | {"rule": _rule_of(Linear())}, black_box=inner)
    if costing is None:
        return request
    return request._replace(
        members=whole("n_estimators", costing.n_estimators, 1, MAX_CLASSES),
        max_weight=None if costing.max_weight is None else finite("max_weight", costing.max_weight),
    )


def _rule_of(linear: Linear) -> Rule:
    """Without the settings that are left to the defaults."""
    unset = {
        name for name, default in vars(Linear()).items() if default is getattr(linear, name) is None
    }
    rule: Rule = (
        {} if linear.loss is None else {"loss": one_of("loss", linear.loss, get_args(Loss))}
    )
    for flag in ("adaptive", "normalized", "invariant", "average"):
        if flag not in unset:
            rule[flag] = switch(flag, getattr(linear, flag))
    for name in ("learning_rate", "initial_t", "l1", "l2", "power_t", "quantile_tau"):
        if name not in unset:
            rule[name] = finite(name, getattr(linear, name))
    alpha, beta = finite("ftrl_alpha", linear.ftrl_alpha), finite("ftrl_beta", linear.ftrl_beta)
    rule["ftrl"] = {"alpha": alpha, "beta": beta} if switch("ftrl", linear.ftrl) else None
    return rule


def _options_of(network: Network, reduction: Reduction, *, sampled: bool) -> Options:
    regresses = shape(reduction).regresses
    usual: Loss = "softmax" if reduction == "oaa" and not sampled else "logistic"
    loss = network.loss if network.loss is not None else "squared" if regresses else usual
    rate = finite("learning_rate", network.learning_rate)
    # Sums that start above 0 keep a feature seen once from taking a full step, but have a unit.
    linear = Linear(loss, rate, initial_t=0.0 if regresses else 1.0)
    hidden = whole("hidden", network.hidden, 1, MAX_HIDDEN)
    return {"rule": _rule_of(linear), "network": {"hidden": hidden, "learning_rate": rate}}
