"""Every setting of a model and a run, and how VW's flags spell them."""

import argparse
import shlex
from dataclasses import dataclass, field
from typing import Any

LDF_REDUCTIONS = ("ldf_regression", "ldf_classifier", "ldf_pairs")


@dataclass(frozen=True)
class Options:
    # regression, binary, oaa, woaa, csoaa, wap, or one of LDF_REDUCTIONS
    reduction: str = "regression"

    # With none of the first three, the class set is open.
    class_count: int | None = None  # classes 1..K or 0..K-1
    named_labels: tuple[str, ...] | None = None
    classes: tuple[Any, ...] | None = None
    indexing: int | None = None
    class_weights: dict[Any, float] = field(default_factory=dict)
    cost_scale: float | str = 1.0  # or "auto"

    costing_members: int | None = None
    max_weight: float = 1.0
    seed: int = 0

    bits: int = 22  # per class
    hash_all: bool = False
    hash_seed: int = 0
    constant: bool = True
    ignore: str = ""
    keep: str = ""
    ignore_linear: str = ""
    affix: str = ""
    spelling: tuple[str, ...] = ()
    ngram: tuple[str, ...] = ()  # "2" for every group, "a2" for group a
    skips: tuple[str, ...] = ()
    interactions: tuple[str, ...] = ()  # group letters and wildcards
    leave_duplicate_interactions: bool = False
    sort_features: bool = False
    column_interactions: tuple[tuple[str, ...], ...] = ()

    loss: str = "squared"
    quantile_tau: float = 0.5
    link: str = "identity"
    adaptive: bool = True
    normalized: bool = True
    invariant: bool = True
    learning_rate: float | None = None
    initial_t: float | None = None
    power_t: float = 0.5
    ftrl: bool = False
    ftrl_alpha: float = 0.5
    ftrl_beta: float = 1.0
    l1: float = 0.0
    l2: float = 0.0
    min_prediction: float | None = None
    max_prediction: float | None = None

    passes: int = 1
    decay_learning_rate: float = 1.0
    holdout_off: bool = False
    holdout_period: int = 10
    holdout_after: int | None = None
    early_terminate: int = 3

    @property
    def is_plain_sgd(self) -> bool:
        return not (self.adaptive or self.normalized)

    @property
    def start_time(self) -> float:
        return float(self.is_plain_sgd) if self.initial_t is None else self.initial_t

    @property
    def base_rate(self) -> float:
        default = 0.5 if self.adaptive and self.normalized else 10.0
        rate = default if self.learning_rate is None else self.learning_rate
        return rate * self.start_time**self.power_t if self.is_plain_sgd else rate

    @property
    def scale_exponent(self) -> float:
        return 2.0 if not self.adaptive and self.power_t == 0.5 else 2 * (1 - self.power_t)

    @staticmethod
    def from_flags(flags: str | list[str], **fields: Any) -> "Options":
        """Reads VW's flags, and `--woaa K` and `--wap K`. Keywords override them."""
        words = shlex.split(flags) if isinstance(flags, str) else flags
        given = vars(_flag_parser().parse_args(words))
        _resolve_reduction(given)
        _resolve_modes(given)
        _resolve_features(given)
        _resolve_classes(given)
        return Options(**given | fields)


def _as_group_letters(text: str) -> str:
    return text.encode().decode("latin-1")


def _flag_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS, allow_abbrev=False)
    add = parser.add_argument

    def add_each(names: str, **settings: Any) -> None:
        for name in names.split():
            add(f"--{name}", **settings)

    add_each("oaa woaa csoaa wap indexing hash_seed", type=int)
    add_each("passes holdout_period holdout_after early_terminate", type=int)
    add_each("quantile_tau initial_t power_t l1 l2 decay_learning_rate", type=float)
    add_each("min_prediction max_prediction ftrl_alpha ftrl_beta", type=float)
    add_each("binary sgd adaptive normalized invariant ftrl", action="store_true")
    add_each("holdout_off leave_duplicate_interactions sort_features", action="store_true")
    add_each("csoaa_ldf wap_ldf named_labels link hash affix")
    add_each(
        "ignore keep ignore_linear spelling ngram skips classweight",
        action="append",
        type=_as_group_letters,
    )
    terms = ("--interactions", "-q", "--quadratic", "--cubic")
    add(*terms, action="append", type=_as_group_letters)
    add("-b", "--bit_precision", type=int)
    add("-l", "--learning_rate", type=float)
    add("--loss_function", dest="loss")
    add("--noconstant", dest="constant", action="store_false")
    return parser


def _resolve_reduction(given: dict[str, Any]) -> None:
    for name in ("oaa", "woaa", "csoaa", "wap"):
        if name in given:
            given.update(reduction=name, class_count=given.pop(name))
    if given.pop("binary", False):
        given["reduction"] = "binary"
    if "csoaa_ldf" in given:
        is_regression = given.pop("csoaa_ldf") in ("m", "multiline")
        given["reduction"] = "ldf_regression" if is_regression else "ldf_classifier"
    if given.pop("wap_ldf", None):
        given["reduction"] = "ldf_pairs"


def _resolve_modes(given: dict[str, Any]) -> None:
    switches = ("adaptive", "normalized", "invariant")
    if given.pop("sgd", False) or any(name in given for name in switches):
        for name in switches:
            given.setdefault(name, False)


def _resolve_features(given: dict[str, Any]) -> None:
    given["hash_all"] = given.pop("hash", "strings") == "all"
    for name in ("ignore", "keep", "ignore_linear"):
        given[name] = "".join(given.get(name, ()))
    for name in ("ngram", "skips", "interactions", "spelling"):
        given[name] = tuple(given.get(name, ()))
    if "bit_precision" in given:
        class_bits = (given.get("class_count", 1) - 1).bit_length()
        given["bits"] = given.pop("bit_precision") - class_bits


def _resolve_classes(given: dict[str, Any]) -> None:
    pairs = [pair.split(":") for flag in given.pop("classweight", ()) for pair in flag.split(",")]
    weights = {int(number): float(weight) for number, weight in pairs}
    if "named_labels" in given:
        names = given["named_labels"] = tuple(given["named_labels"].split(","))
        weights = {names[number - 1]: weight for number, weight in weights.items()}
    given["class_weights"] = weights
