"""Refuses flags that contradict each other, or would do nothing for the problem at hand."""

from leveret._cli.classes import at_most_one
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._core import shape
from leveret._spec.capabilities import is_online
from leveret._types import Form, Options

FORMS: dict[str, Form] = {
    "scores": "scores",
    "probabilities": "probabilities",
    "csoaa_rank": "rank",
}
_OF_ONLINE_LEARNER = ("raw_predictions", "audit", "readable_model", "invert_hash", "save_every")
# VW's scripts for --plt carry these, which are about its online learner.
_IDLE_IN_TREE = (
    *("kary_tree", "learning_rate", "l1", "l2", "power_t", "initial_t", "decay_learning_rate"),
    *("holdout_after", "holdout_period", "early_terminate", "min_prediction", "max_prediction"),
)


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
    online = is_online(options)
    multiclass, ranks = form.label == "class" and form.per_class, form.label == "candidates"
    with_classes = (form.per_class or ranks, "--oaa, --woaa, --csoaa or --wap")
    # For each flag that serves only some models: whether this is one, and what the flag needs.
    needs = {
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
        "costing": (online and not (form.regresses or ranks), "--binary, --oaa, --woaa or --wap"),
        "named_labels": with_classes,
        "indexing": (with_classes[0] and form.label != "set", with_classes[1]),
        "costing_max_weight": (options.get("costing") or "costing" in given, "--costing"),
        **dict.fromkeys(("dropout", "inpass"), (options.get("network"), "--nn")),
        **dict.fromkeys(("ftrl_alpha", "ftrl_beta"), (rule.get("ftrl") is not None, "--ftrl")),
        "quantile_tau": (rule.get("loss") == "quantile", "--loss_function quantile"),
    }
    for name, (fits, needed) in needs.items():
        if name in given and not fits:
            raise UsageError(f"--{name} needs {needed}")


def advice(given: Given, options: Options) -> list[str]:
    """Warnings about harmless flags of VW's scripts that may not do what is expected."""
    if not is_online(options):
        idle = [f"--{own} has no effect on a label tree" for own in _IDLE_IN_TREE if own in given]
        has_both = given.get("top_k") and "threshold" in given
        return [*idle, "--threshold has no effect with --top_k"] if has_both else idle
    notes, rule = [], options["rule"]
    if "probabilities" in given and rule["loss"] not in ("logistic", "softmax"):
        notes.append("--probabilities is meant for --loss_function logistic")
    if rule["ftrl"] and not options["network"] and given.keys() & {"learning_rate", "power_t"}:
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
