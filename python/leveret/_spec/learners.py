"""Learners: what solves the binary or regression problems that a reduction hands down."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeAlias, cast, get_args

from leveret._core import MAX_CLASSES, MAX_HIDDEN, shape
from leveret._pickles import stamped, upgraded
from leveret._spec.capabilities import Capabilities
from leveret._spec.defaults import NETWORK_RATE, SVM_PASSES, TREE_BITS, TREE_PASSES
from leveret._spec.parameters import Parameters, finite, one_of, switch, whole
from leveret._spec.planning import Request
from leveret._types import Loss, NetworkOptions, Options, Rule, SvmOptions


class BlackBox(Protocol):
    """Any other learner, such as one of scikit-learn's."""

    def fit(self, X: Any, y: Any, /) -> object: ...
    def predict(self, X: Any, /) -> object: ...


# In regression, large steps of a network's linear part chase noise and crowd out the hidden layer.
_LINEAR_SHARE_IN_REGRESSION = 0.3
# The quantile loss's gradients stay large however small the errors.
_SHARE_OF_RATE: dict[Loss, float] = {"quantile": 0.25}


def _idle_under(loss: Loss | None) -> dict[str, str]:
    return {} if loss == "quantile" else {"quantile_tau": 'without loss="quantile"'}


class BuiltIn(Parameters):
    """A learner that runs in the core. A subclass is found by its name, and by its `_kind`."""

    _kind: ClassVar[str]  # the core's `learner` option
    _capabilities: ClassVar[Capabilities]
    _passes: ClassVar[int | None] = None  # by default; None leaves them to the plan

    def _options(self, options: Options, *, sampled: bool) -> Options:
        """What it adds to a model's options. With `sampled` it is a member of Costing."""
        return {"rule": Linear()._rule()}

    @classmethod
    def _restored(cls, options: Options) -> Self:
        """The learner of a model with these options, with every argument filled in."""
        return cls()

    def _idle_arguments(self) -> dict[str, str]:
        """The arguments that its other settings leave without effect, each with the reason."""
        return {}


@dataclass(repr=False)
class Linear(BuiltIn):
    """Linear model trained by online gradient descent, and the default learner.

    Pass it as the first argument of an estimator. An argument left at `None` gets a default that
    suits the problem and the columns, which the estimator's `learner_` shows after training. For VW
    text the defaults are Vowpal Wabbit's.

    Parameters
    ----------
    loss : {"squared", "logistic", "hinge", "quantile", "softmax", "poisson"}, optional
        The loss to minimise. "softmax" is for `OneAgainstAll`, and "poisson" for a `Regressor` on
        counts. On a table the default is "softmax" for `OneAgainstAll`, and "logistic" for
        `BinaryClassifier` and `MultiLabel`. Otherwise it is "squared".
    learning_rate : float, optional
        The base step size, by default usually between 0.1 and 0.5. Lower it if the data are noisy,
        and raise it if the model underfits.
    l1 : float, default 0.0
        The L1 penalty, which pushes the weights of weak features towards 0. It applies at every
        row, so start with a small value such as 1e-6.
    l2 : float, default 0.0
        The L2 penalty, which shrinks all weights a little at every row. It reduces overfitting, and
        a value such as 1e-4 lets a model on a stream forget old data.
    adaptive : bool, default True
        Whether each weight has its own rate, which falls with its sum of squared gradients
        (AdaGrad). Rare features then keep learning after common ones have settled.
    normalized : bool, optional
        Whether to scale each feature's steps by its largest value so far, so that its unit does not
        matter. By default it is on, except for most tables, whose numbers are already standardised.
    invariant : bool, default True
        Whether to use importance-invariant updates, which do not overshoot the target however large
        a row's weight is.
    power_t : float, default 0.5
        The exponent with which the learning rate decays. With 0 it does not decay.
    initial_t : float, optional
        The starting value of the row count and of each sum of squared gradients, from which rates
        decay. With `adaptive`, a larger value makes the first steps smaller. The default is 0 or 1.
    quantile_tau : float, default 0.5
        The quantile that the "quantile" loss learns, such as 0.9. The default is the median.
    average : bool, optional
        Whether `fit` ends with the mean of the weights over its later passes, which is less noisy
        than the last weights. By default it is on for most tables.
    ftrl : bool, default False
        Whether to update by FTRL-Proximal, under which `l1` makes weights exactly 0. It replaces
        `learning_rate`, `adaptive`, `normalized`, `invariant`, `power_t` and `initial_t`. Such
        models cannot be merged.
    ftrl_alpha : float, default 0.5
        The learning rate of FTRL. A weight's rate is `alpha / (beta + sqrt(G))`, where G is its sum
        of squared gradients.
    ftrl_beta : float, default 1.0
        The smoothing term `beta` in FTRL's rate. Raise it to make a rare feature's first steps
        smaller.

    Examples
    --------
    >>> import leveret as lv
    >>> lv.OneAgainstAll(lv.Linear(loss="logistic", l2=1e-6))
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

    _kind = "online"
    _capabilities = Capabilities(partial_fit=True)

    def _options(self, options: Options, *, sampled: bool) -> Options:
        return {"rule": self._rule()}

    def _rule(self) -> Rule:
        """Without the settings that are left to the defaults."""
        rule: Rule = {}
        if self.loss is not None:
            rule["loss"] = one_of("loss", self.loss, get_args(Loss))
        unset = {key for key, own in vars(Linear()).items() if own is getattr(self, key) is None}
        for flag in ("adaptive", "normalized", "invariant", "average"):
            if flag not in unset:
                rule[flag] = switch(flag, getattr(self, flag))
        for name in ("learning_rate", "initial_t", "l1", "l2", "power_t", "quantile_tau"):
            if name not in unset:
                rule[name] = finite(name, getattr(self, name))
        alpha, beta = finite("ftrl_alpha", self.ftrl_alpha), finite("ftrl_beta", self.ftrl_beta)
        rule["ftrl"] = {"alpha": alpha, "beta": beta} if switch("ftrl", self.ftrl) else None
        return rule

    @classmethod
    def _restored(cls, options: Options) -> Self:
        rule, names = options["rule"], cls().get_params()
        ftrl = {f"ftrl_{name}": value for name, value in (rule["ftrl"] or {}).items()}
        settings = {name: value for name, value in rule.items() if name in names} | ftrl
        learner = cls().set_params(**settings | {"ftrl": bool(ftrl)})
        return learner.set_params(**{name: names[name] for name in learner._idle_arguments()})

    def _idle_arguments(self) -> dict[str, str]:
        idle = _idle_under(self.loss)
        if not self.ftrl:
            return idle | dict.fromkeys(["ftrl_alpha", "ftrl_beta"], "without ftrl=True")
        of_rule = ["learning_rate", "adaptive", "normalized", "invariant", "power_t", "initial_t"]
        return idle | dict.fromkeys(of_rule, "with ftrl=True, whose rate is ftrl_alpha")

    def __getstate__(self) -> dict[str, Any]:
        return stamped(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded(state))


@dataclass(repr=False)
class Network(BuiltIn):
    """Neural network learner: a linear model plus one hidden layer.

    The hidden layer finds interactions between columns by itself. It often helps on tables, and
    seldom on text. Pass it as the first argument of any estimator but `LabelTree`.

    Parameters
    ----------
    hidden : int, default 128
        The number of ReLU units, which all classes share. More units can learn more complex
        interactions, and each takes 4 bytes per feature seen.
    loss : {"squared", "logistic", "hinge", "quantile", "softmax", "poisson"}, optional
        The loss to minimise, as for `Linear`. By default it is "softmax" for `OneAgainstAll`,
        "squared" for regression on numbers or costs, and otherwise "logistic".
    learning_rate : float, default 0.5
        The base step size of all layers. Lower it if the data are noisy.
    n_estimators : int, default 1
        The number of networks, each with `hidden` units, that `fit` trains in parallel and averages
        into one. Each stops early on its own validation fold. Try 4 for less noisy predictions.
    quantile_tau : float, default 0.5
        The quantile that the "quantile" loss learns, such as 0.9. The default is the median.

    Examples
    --------
    >>> import leveret as lv
    >>> rows = {"left": ["a", "a", "b", "b"] * 200, "right": ["a", "b", "a", "b"] * 200}
    >>> labels = ["same", "other", "other", "same"] * 200
    >>> model = lv.OneAgainstAll(lv.Network(16)).fit(rows, labels)
    >>> model.predict({"left": ["a", "b"], "right": ["b", "b"]})
    array(['other', 'same'], dtype=object)
    """

    __module__ = "leveret"

    hidden: int = 128
    _: KW_ONLY
    loss: Loss | None = None
    learning_rate: float = NETWORK_RATE
    n_estimators: int = 1
    quantile_tau: float = 0.5

    _kind = "network"
    _capabilities = Capabilities(partial_fit=True, linear=False)

    def _options(self, options: Options, *, sampled: bool) -> Options:
        regresses = shape(options["reduction"]).regresses
        usual: Loss = "softmax" if options["reduction"] == "oaa" and not sampled else "logistic"
        loss = self.loss if self.loss is not None else "squared" if regresses else usual
        rate = finite("learning_rate", self.learning_rate) * _SHARE_OF_RATE.get(loss, 1)
        hidden = whole("hidden", self.hidden, 1, MAX_HIDDEN)
        count = whole("n_estimators", self.n_estimators, 1, MAX_HIDDEN // hidden)
        share = _LINEAR_SHARE_IN_REGRESSION if options["reduction"] == "regression" else 1
        # In regression initial_t has a unit, so it is left to the defaults for the data.
        first = None if regresses else 1.0
        rule = Linear(loss, share * rate, initial_t=first, quantile_tau=self.quantile_tau)._rule()
        network: NetworkOptions = {"hidden": hidden * count, "learning_rate": rate}
        network["members"] = count if count > 1 else 0
        return {"learner": "online", "rule": rule, "network": network}

    @classmethod
    def _restored(cls, options: Options) -> Self:
        network = cast(NetworkOptions, options["network"])
        count, loss, rate = (
            network["members"] or 1,
            options["rule"]["loss"],
            network["learning_rate"] / _SHARE_OF_RATE.get(options["rule"]["loss"], 1),
        )
        learner = cls(network["hidden"] // count, loss=loss, learning_rate=rate, n_estimators=count)
        return replace(learner, quantile_tau=options["rule"]["quantile_tau"])

    def _idle_arguments(self) -> dict[str, str]:
        return _idle_under(self.loss)


@dataclass(repr=False)
class SVM(BuiltIn):
    """Linear support vector machine learner, which suits text best.

    Pass it as the first argument of `OneAgainstAll`, `WeightedOneAgainstAll`, `BinaryClassifier` or
    `MultiLabel`. It solves one SVM per class on all rows at once, under the squared hinge loss.
    Text columns get `Text(ngrams=2, idf=True)` unless you declare them. The result is an ordinary
    linear model with calibrated probabilities, which `partial_fit` can update row by row.

    Parameters
    ----------
    C : float, default 1.0
        The penalty for violating the margin. Lower it to regularise more, as for noisy labels. Rows
        are scaled to a mean length and a mean weight of 1, so it does not depend on their units.

    Examples
    --------
    >>> import leveret as lv
    >>> model = lv.OneAgainstAll(lv.SVM()).fit(["oak acorn", "elm leaf"], ["oak", "elm"])
    >>> model.partial_fit(["fig fruit", "elm leaf"], ["fig", "elm"]).predict(["leaf", "fruit"])
    array(['elm', 'fig'], dtype=object)
    """

    __module__ = "leveret"
    C: float = 1.0

    _kind = "svm"
    _capabilities = Capabilities(partial_fit=True, starts_at_once=True)
    _passes = SVM_PASSES

    def _options(self, options: Options, *, sampled: bool) -> Options:
        # Scores are clipped to the labels, so this loss is the squared hinge too.
        rule = Linear("squared", 0.5, normalized=False, initial_t=1.0, average=False)._rule()
        return {"learner": "online", "rule": rule, "svm": {"c": finite("C", self.C)}}

    @classmethod
    def _restored(cls, options: Options) -> Self:
        return cls(cast(SvmOptions, options["svm"])["c"])


class TreeLearner(BuiltIn):
    """The learner of `LabelTree`, which has no arguments."""

    _kind = "label_tree"
    _capabilities = Capabilities(partial_fit=False, scores_every_class=False)
    _passes = TREE_PASSES

    def _options(self, options: Options, *, sampled: bool) -> Options:
        return super()._options(options, sampled=sampled) | {"bits": options.get("bits", TREE_BITS)}


@dataclass(repr=False)
class Costing(Parameters):
    """Ensemble learner that replaces sample weights by rejection sampling.

    Use it around a classifier that takes no sample weights, or makes little use of them. Each
    member keeps a row with probability `weight / max_weight`, and learns the kept rows without
    weights. The members' votes are added, and their scores averaged.

    Parameters
    ----------
    learner : Linear, Network or object, optional
        The classifier that each member is a copy of, by default `Linear()`. Any object with `fit`
        and `predict` works.
    n_estimators : int, default 10
        The number of members. Raise it if a few weights are huge, since each member then gets few
        rows.
    max_weight : float, optional
        The largest weight that a row may have, including its class weight; a larger one is an
        error. By default it is the largest in the first training data, so give it for
        `partial_fit`. A stream that can be read only once is assumed to have no sample weight above
        1.

    Examples
    --------
    >>> import leveret as lv
    >>> model = lv.BinaryClassifier(lv.Costing(n_estimators=5))
    >>> model.fit([[1.0]] * 40, [0, 0, 0, 1] * 10, [1, 1, 1, 30] * 10).predict([[1.0]])
    array([1])
    """

    __module__ = "leveret"
    _default_learner = Linear
    learner: BuiltIn | BlackBox | None = None
    n_estimators: int = 10
    _: KW_ONLY
    max_weight: float | None = None


Learner: TypeAlias = BuiltIn | Costing | BlackBox


def unwrap(learner: Learner | None) -> tuple[BuiltIn | BlackBox, Costing | None]:
    """The innermost learner, and the Costing around it if any."""
    inner, costing = (learner.learner, learner) if isinstance(learner, Costing) else (learner, None)
    if inner is None or isinstance(inner, BuiltIn):
        return inner or Linear(), costing
    if isinstance(inner, type) or not (hasattr(inner, "fit") and hasattr(inner, "predict")):
        raise TypeError(
            f"learner is {inner!r}; expected Linear(), Network(), SVM(), Costing() around "
            "another learner, or an object with fit and predict"
        )
    return inner, costing


def innermost(learner: object) -> Any:
    """The learner without any Costing around it. It is not checked, and a class gives `None`."""
    inner = learner.learner if isinstance(learner, Costing) else learner
    return None if isinstance(inner, type) else inner


def capabilities_of(learner: object) -> Capabilities:
    inner = innermost(learner)
    if isinstance(inner, BuiltIn) or not hasattr(inner, "fit"):
        return getattr(inner, "_capabilities", Linear._capabilities)
    return Capabilities(partial_fit=hasattr(inner, "partial_fit"), in_core=False, linear=False)


def kind_of(options: Options) -> type[BuiltIn]:
    """The class of the built-in learner that a model with these options has."""
    kind = next(filter(options.get, ("network", "svm")), options.get("learner", "online"))
    return next(each for each in BuiltIn.__subclasses__() if each._kind == kind)


def capabilities_in(options: Options) -> Capabilities:
    return kind_of(options)._capabilities


def learner_of(options: Options, black_box: Any = None) -> Learner:
    """The learner of a trained model, with every argument filled in."""
    inner = kind_of(options)._restored(options) if black_box is None else black_box
    if costing := options["costing"]:
        return Costing(inner, costing["members"], max_weight=costing["max_weight"])
    return inner


def refuse_idle_arguments(learner: Learner | None) -> None:
    inner, _ = unwrap(learner)
    if isinstance(inner, BuiltIn):
        for name, reason in inner._idle_arguments().items():
            if getattr(inner, name) != getattr(type(inner), name):
                raise ValueError(f"{name} has no effect {reason}; leave it out")


def request_for(learner: Learner | None, options: Options) -> Request:
    """A request for a model with these options over this learner."""
    inner, costing = unwrap(learner)
    if isinstance(inner, BuiltIn):
        own = inner._options(options, sampled=bool(costing))
        options = options | {"learner": inner._kind} | own
        request = Request(options, capabilities=inner._capabilities, passes=inner._passes)
    else:
        options = options | {"rule": Linear()._rule()}
        request = Request(options, capabilities=capabilities_of(inner), black_box=inner)
    if costing is None:
        return request
    return request._replace(
        members=whole("n_estimators", costing.n_estimators, 1, MAX_CLASSES),
        max_weight=None if costing.max_weight is None else finite("max_weight", costing.max_weight),
    )
