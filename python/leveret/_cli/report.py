"""The header and the summary around the progress table, in VW's words."""

import math
import os

from leveret._cli.classes import Json, kind_of
from leveret._cli.flags import Given
from leveret._cli.structure import spelled, total_bits
from leveret._inputs import TextInput

# The learners above the base one, the kind of label and the kind of answer.
_STACKS = {
    "regression": ("count_label", "SIMPLE", "SCALAR"),
    "binary": ("binary, count_label", "SIMPLE", "SCALAR"),
    "oaa": ("oaa", "MULTICLASS", "MULTICLASS"),
    "woaa": ("woaa", "MULTICLASS", "MULTICLASS"),
    "csoaa": ("csoaa", "CS", "MULTICLASS"),
    "wap": ("wap", "CS", "MULTICLASS"),
    "ldf": ("csoaa_ldf, shared_feature_merger", "CS", "MULTICLASS"),
}
_FILES = {
    "final_regressor": "final_regressor",
    "predictions": "predictions",
    "raw_predictions": "raw predictions",
}
_INTERACTIONS = {
    2: "creating quadratic features for pairs",
    3: "creating cubic features for triples",
    4: "creating features for following interactions",
}


def header(given: Given, model: Json, data: TextInput, settings: Json, learning: bool) -> str:
    options, rule = model["options"], model["options"]["rule"]
    terms = options["features"]["interactions"].get("letters", ())
    lines = [
        f"{title}: {' '.join(found)}"
        for length, title in _INTERACTIONS.items()
        if (found := [spelled(term) for term in terms if min(len(term), 4) == length])
    ]
    if not learning:
        lines.append("only testing")
    lines += [
        f"using {name} regularization = {rule[name]:g}" for name in ("l1", "l2") if rule[name]
    ]
    lines += [f"{title} = {given[name]}" for name, title in _FILES.items() if name in given]
    alone = data.cache is not None and data.cache.alone
    lines += [
        _cache_line(data),
        f"Reading datafile = {data.path or ('none' if alone else 'stdin')}",
        "num sources = 1",
        f"Num weight bits = {total_bits(options, model['classes'])}",
        f"learning rate = {rule['learning_rate']:g}",
        f"initial_t = {rule['initial_t'] + model['counters']['importance']:g}",
        f"power_t = {rule['power_t']:g}",
    ]
    if settings["passes"] > 1:
        lines.append(f"decay_learning_rate = {settings['decay']:g}")
    learners, label, answer = _STACKS[kind_of(options["reduction"])]
    if settings["form"] != "answer":
        answer = "ACTION_SCORES" if settings["form"] == "rank" else "SCALARS"
    if settings["form"] == "probabilities" and label == "MULTICLASS":
        learners += "-prob"
    costing = "costing, " if options["costing"] else ""
    lines += [
        f"Enabled learners: gd, scorer-{options['link']}, {costing}{learners}",
        f"Input label = {label}",
        f"Output pred = {answer}",
    ]
    return "\n".join(lines)


def _cache_line(data: TextInput) -> str:
    if data.cache is None:
        return "using no cache"
    exists = os.path.exists(data.cache.path) and not data.cache.rebuild
    return f"{'using' if exists else 'creating'} cache_file = {data.cache.path}"


def _mean(totals: Json) -> str:
    return f"{totals['sum'] / totals['weight']:.6f}" if totals["weight"] else "n.a."


def summary(totals: Json, rule: Json) -> str:
    # JSON has no infinity, so a sum that overflowed arrives as null.
    for mean in (totals["loss"], totals["log_loss"]):
        mean["sum"] = math.inf if mean["sum"] is None else mean["sum"]
    lines = ["", "finished run"]
    if totals["passes"] > 1:
        lines.append(f"number of examples per pass = {totals['examples'] // totals['passes']}")
        lines.append(f"passes used = {totals['passes']}")
    else:
        lines.append(f"number of examples = {totals['examples']}")
    held_out = totals["holdout_loss"]
    lines += [
        f"weighted example sum = {totals['importance']:.6f}",
        f"weighted label sum = {totals['target']['sum']:.6f}",
        f"average loss = {_mean(totals['loss']) if held_out is None else f'{held_out:.6f} h'}",
    ]
    if totals["log_loss"]["weight"]:
        lines.append(f"average multiclass log loss = {_mean(totals['log_loss'])}")
    if totals["target"]["weight"]:
        lines += _best_constant(totals["target"], sorted(totals["targets"]), rule)
    lines.append(f"total feature number = {totals['features']}")
    return "\n".join(lines)


def _best_constant(target: Json, labels: list[float], rule: Json) -> list[str]:
    """With up to two distinct labels, their mean tells the share of each."""
    mean = target["sum"] / target["weight"]
    if len(labels) > 2:
        return [f"best constant = {mean:.6f}"] if rule["loss"] == "squared" else []
    low, high = labels[0], labels[-1]
    share = (mean - low) / (high - low) if high > low else float(high > 0)
    if rule["loss"] == "squared":
        best, loss = mean, share * (1 - share) * (high - low) ** 2
    elif rule["loss"] == "quantile":
        tau = rule["quantile_tau"]
        loss, best = min((share * tau, low), ((1 - share) * (1 - tau), high))
        loss *= high - low
    elif rule["loss"] == "hinge":
        best, loss = 1 if share > 0.5 else -1, 2 * min(share, 1 - share)
    elif 0 < share < 1:
        best = math.log(share / (1 - share))
        loss = -share * math.log(share) - (1 - share) * math.log(1 - share)
    else:
        best, loss = 1 if share > 0 else -1, math.log1p(math.exp(-1))
    return [f"best constant = {best:.6f}", f"best constant's loss = {loss:.6f}"]
