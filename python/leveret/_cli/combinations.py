"""Refuses flags that contradict each other, or would do nothing for the problem at hand."""

from leveret._cli.classes import at_most_one
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._core import shape
from leveret._spec.learners import capabilities_in
from leveret._types import Form, Options, Shape

FORMS: dict[str, Form] = {
    "scores": "scores",
    "probabilities": "probabilities",
    "csoaa_rank": "rank",
}


_OF_ONLINE_LEARNER = ("raw_predictions", "audit", "readable_model", "invert_hash", "save_every")
# VW's scripts for --plt carry these, which are about its online learner.
_IDLE_IN_TREE = (
    "kary_tree",
    "learning_rate",
    "l1",
    "l2",
    "power_t",
    "holdout_after",
    "holdout_period",
)


def _needs(form: Shape, *, online: bool) -> dict[str, tuple[bool, str]]:
    """For flags that serve only some problems: whether this is one, and which they are."""
    multiclass, ranks = form.label == "class" and form.per_class, form.label == "candidates"
    with_classes = (form.per_class or ranks, "--oaa, --woaa, --csoaa or --wap")
    return {
        "scores": (multiclass, "--oaa or --woaa; -r writes the scores of any problem"),
        "probabilities": (
            multiclass or ranks or form.label == "set",
            "--oaa, --woaa, --csoaa_ldf or --wap_ldf, or sets of labels; "
            "for one score use --link logistic",
        ),
        **dict.fromkeys(("top_k", "threshold", "kary_tree"), (not online, "--plt")),
        **dict.fromkeys(_OF_ONLINE_LEARNER, (online, "the online learner, and not a label tree")),
        "csoaa_rank": (ranks, "--csoaa_ldf or --wap_ldf"),
        "classweight": (
            form.label in ("number", "class"),
            "labels without costs; scale the costs instead",
        ),
        "costing": (
            online and not (form.regresses or ranks),
            "--binary, --oaa, --woaa or --wap",
        ),
        "named_labels": with_classes,
        "indexing": (with_classes[0] and form.label != "set", with_classes[1]),
    }


def refuse_contradictions(given: Given) -> None:
    at_most_one(given, *FORMS)
    at_most_one(given, "ftrl", "sgd")
    at_most_one(given, "strict_parse", "skip_bad_lines")
    at_most_one(given, "save_resume", "predict_only_model")
    if given.get("holdout_after"):
        at_most_one(given, "holdout_after", "holdout_off")
        at_most_one(given, "holdout_after", "holdout_period")
    if "named_labels" in given and given.get("indexing") == 0:
        raise UsageError("--named_labels and --indexing 0 cannot be combined")
    if "save_every" in given and "final_regressor" not in given:
        raise UsageError("--save_every needs -f, the file to save to")
    if "skips" in given and not given.keys() & {"ngram", "initial_regressor"}:
        raise UsageError("--skips needs --ngram")


def refuse_idle_flags(given: Given, options: Options) -> None:
    form, rule = shape(options["reduction"]), options["rule"]
    for name, (fits, needed) in _needs(form, online=capabilities_in(options).online).items():
        if name in given and not fits:
            raise UsageError(f"--{name} needs {needed}")
    if "costing_max_weight" in given and not (options.get("costing") or "costing" in given):
        raise UsageError("--costing_max_weight needs --costing")
    if (idle := sorted(given.keys() & {"inpass", "dropout"})) and not options.get("network"):
        raise UsageError(f"--{idle[0]} needs --nn")
    if (idle := sorted(given.keys() & {"ftrl_alpha", "ftrl_beta"})) and rule.get("ftrl") is None:
        raise UsageError(f"--{idle[0]} needs --ftrl")
    if "quantile_tau" in given and rule.get("loss") != "quantile":
        raise UsageError("--quantile_tau needs --loss_function quantile")


def advice(given: Given, options: Options) -> list[str]:
    """On flags that VW's scripts carry and that do no harm, but may not do what is expected."""
    if not capabilities_in(options).online:
        return [
            f"--{name} has no effect on a label tree" for name in _IDLE_IN_TREE if name in given
        ]
    notes = []
    if "probabilities" in given and options["rule"]["loss"] not in ("logistic", "softmax"):
        notes.append("--probabilities is meant for --loss_function logistic")
    if (
        options["rule"]["ftrl"]
        and not options["network"]
        and given.keys() & {"learning_rate", "power_t"}
    ):
        notes.append("-l and --power_t have no effect on --ftrl, whose rate is --ftrl_alpha")
    if "dropout" in given:
        notes.append("--dropout has no effect; against overfitting, use fewer passes or a holdout")
    if options["network"] and given.keys() & {"audit", "readable_model", "invert_hash"}:
        notes.append("the weights and scores shown are those of the linear part, without --nn")
    if given.get("link", "identity") != "identity":
        form = shape(options["reduction"])
        if form.label in ("costs", "candidates"):
            notes.append("--link has no effect on costs")
        elif form.label == "class" and not form.per_class:
            notes.append("--link does not change the answers of --binary, which are -1 and 1")
    return notes
