"""The header and the summary around the progress table, in VW's words."""

import math
import os
from itertools import accumulate

from leveret._cli.flags import Given
from leveret._cli.source import lone_caches
from leveret._cli.structure import spelled, total_bits
from leveret._core import Model, shape
from leveret._types import Cache, Form, Mean, Reduction, Rule, Settings, TextInput, VwSummary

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


def header(given: Given, model: Model, data: TextInput, settings: Settings, form: Form) -> str:
    options = model.options()
    rule, terms = options["rule"], options["features"]["interactions"].get("letters", ())
    lines = [
        f"{title}: {' '.join(found)}"
        for length, title in _INTERACTIONS.items()
        if (found := [spelled(term) for term in terms if min(len(term), 4) == length])
    ]
    if "testonly" in given:
        lines.append("only testing")
    lines += [
        f"using {name} regularization = {rule[name]:g}" for name in ("l1", "l2") if rule[name]
    ]
    lines += [f"{title} = {given[name]}" for name, title in _FILES.items() if name in given]
    lines += [
        *(map(_cache_line, data.caches) if data.caches else ["using no cache"]),
        f"Reading datafile = {data.path or ('none' if lone_caches(data) else 'stdin')}",
        f"num sources = {len(data.caches) or 1}",
        f"Num weight bits = {total_bits(options, model.classes())}",
        f"learning rate = {rule['learning_rate']:g}",
        f"initial_t = {rule['initial_t'] + model.status().importance:g}",
        f"power_t = {rule['power_t']:g}",
    ]
    if settings["passes"] > 1:
        lines.append(f"decay_learning_rate = {settings['decay']:g}")
    learners, label, answer = _stack(options["reduction"])
    if form != "answer":
        answer = "ACTION_SCORES" if form == "rank" else "SCALARS"
    if form == "probabilities" and label == "MULTICLASS":
        learners += "-prob"
    costing = "costing, " if options["costing"] else ""
    network = "nn, " if options["network"] else ""
    lines += [
        f"Enabled learners: {'ftrl-Proximal' if rule['ftrl'] else 'gd'}, "
        f"{network}scorer-{options['link']}, {costing}{learners}",
        f"Input label = {label}",
        f"Output pred = {answer}",
    ]
    return "\n".join(lines)


def _stack(reduction: Reduction) -> tuple[str, str, str]:
    """VW's names for the reductions above the base learner, the label and the prediction."""
    form = shape(reduction)
    if form.label == "candidates":
        return "csoaa_ldf, shared_feature_merger", "CS", "MULTICLASS"
    if form.label == "set":
        return reduction, "MULTILABEL", "MULTILABELS"
    if form.per_class:
        return reduction, "CS" if form.label == "costs" else "MULTICLASS", "MULTICLASS"
    return "count_label" if form.regresses else "binary, count_label", "SIMPLE", "SCALAR"


def _cache_line(cache: Cache) -> str:
    exists = os.path.exists(cache.path) and not cache.rebuild
    return f"{'using' if exists else 'creating'} cache_file = {cache.path}"


def _mean(mean: Mean) -> str:
    return f"{mean.sum / mean.weight:.6f}" if mean.weight else "n.a."


def summary(totals: VwSummary, rule: Rule) -> str:
    run = totals.run
    lines = ["", "finished run"]
    if run.passes > 1:
        lines.append(f"number of examples per pass = {run.examples // run.passes}")
        lines.append(f"passes used = {run.passes}")
    else:
        lines.append(f"number of examples = {run.examples}")
    held_out = run.holdout_loss
    lines += [
        f"weighted example sum = {run.importance:.6f}",
        f"weighted label sum = {totals.target.sum:.6f}",
        f"average loss = {_mean(run.loss) if held_out is None else f'{held_out:.6f} h'}",
    ]
    if totals.log_loss.weight:
        lines.append(f"average multiclass log loss = {_mean(totals.log_loss)}")
    if totals.target.weight:
        lines += _best_constant(totals.target, sorted(totals.targets), rule)
    lines.append(f"total feature number = {totals.features}")
    return "\n".join(lines)


def _best_constant(target: Mean, labels: list[float], rule: Rule) -> list[str]:
    """The best constant prediction and its loss. Only for up to two distinct labels does their mean
    give each one's share, which most losses need."""
    mean = target.sum / target.weight
    if len(labels) > 2 or rule["loss"] == "poisson":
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


def label_measures(totals: VwSummary, top_k: int) -> str:
    """What VW adds to the summary of --plt."""
    count, (answered, labels, right) = totals.run.labelled, totals.label_counts
    if not top_k:
        return (
            f"hamming loss = {_mean(totals.run.loss)}\n"
            f"micro-precision = {right / max(answered, 1):.6f}\nmicro-recall = {right / labels:.6f}"
        )
    hits, recalls = (accumulate(each) for each in zip(*totals.ranks, strict=True))
    return "\n".join(
        f"p@{k} = {hit / k / count:.6f}\nr@{k} = {recall / count:.6f}"
        for k, (hit, recall) in enumerate(zip(hits, recalls, strict=True), 1)
    )
