"""Refuses flags that contradict each other, or would do nothing for the problem at hand."""

from leveret._cli.classes import PER_CLASS, Json, at_most_one, kind_of
from leveret._cli.console import UsageError
from leveret._cli.flags import Given

FORMS = {"scores": "scores", "probabilities": "probabilities", "csoaa_rank": "rank"}

_WITH_CLASSES = ((*PER_CLASS, "ldf"), "--oaa, --woaa, --csoaa or --wap")
_NEEDS = {
    "scores": (("oaa", "woaa"), "--oaa or --woaa; -r writes the scores of any problem"),
    "probabilities": (
        ("oaa", "woaa", "ldf"),
        "--oaa, --woaa, --csoaa_ldf or --wap_ldf; for one score use --link logistic",
    ),
    "csoaa_rank": (("ldf",), "--csoaa_ldf or --wap_ldf"),
    "classweight": (
        ("regression", "binary", "oaa", "woaa"),
        "labels without costs; scale the costs instead",
    ),
    "costing": (("binary", "oaa", "woaa", "wap"), "--binary, --oaa, --woaa or --wap"),
    "named_labels": _WITH_CLASSES,
    "indexing": _WITH_CLASSES,
}


def refuse_contradictions(given: Given) -> None:
    at_most_one(given, *FORMS)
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


def refuse_idle_flags(given: Given, options: Json) -> None:
    kind, rule = kind_of(options["reduction"]), options["rule"]
    for name, (kinds, needed) in _NEEDS.items():
        if name in given and kind not in kinds:
            raise UsageError(f"--{name} needs {needed}")
    if "costing_max_weight" in given and not (options.get("costing") or "costing" in given):
        raise UsageError("--costing_max_weight needs --costing")
    if "quantile_tau" in given and rule.get("loss") != "quantile":
        raise UsageError("--quantile_tau needs --loss_function quantile")


def advice(given: Given, options: Json) -> list[str]:
    """On flags that VW's scripts carry and that do no harm, but may not do what is expected."""
    notes = []
    if "probabilities" in given and options["rule"]["loss"] != "logistic":
        notes.append("--probabilities is meant for --loss_function logistic")
    if given.get("link", "identity") != "identity":
        if kind_of(options["reduction"]) in ("csoaa", "wap", "ldf"):
            notes.append("--link has no effect on costs")
        elif options["reduction"] == "binary":
            notes.append("--link does not change the answers of --binary, which are -1 and 1")
    return notes
