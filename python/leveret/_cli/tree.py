"""A run with a label tree: `--plt`, or `-i` with such a model."""

import os

from leveret._cli import console
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._core import NOT_ONLINE, Drafts, Model
from leveret._spec.defaults import TREE_PASSES
from leveret._spec.metadata import saved_threshold
from leveret._types import Form, Settings, Summary, TextInput, TreeSummary, VwOutput, Wanted

_UNUSED = ("raw_predictions", "audit", "readable_model", "invert_hash", "save_every", "scores")
# VW's scripts carry these, and they are about its online learner.
_IDLE = ("kary_tree", "learning_rate", "l1", "l2", "power_t", "holdout_after", "holdout_period")


def check(given: Given, data: TextInput, learning: bool) -> None:
    if unused := [name for name in _UNUSED if name in given]:
        raise UsageError(f"--{unused[0]} does not work with a label tree")
    if learning and "initial_regressor" in given:
        raise UsageError(f"{NOT_ONLINE}. To predict, add -t")
    if not learning and "initial_regressor" not in given:
        raise UsageError("-t with --plt needs -i, the tree to predict with")
    is_file = data.caches or (data.path and os.path.isfile(data.path))
    if learning and "predictions" in given and not is_file:
        raise UsageError("a label tree answers once it is grown, so -p needs the data in a file")
    if "quiet" not in given and (idle := [name for name in _IDLE if name in given]):
        console.warn(f"--{idle[0]} has no effect on a label tree")


def grow(given: Given, model: Model, data: TextInput, settings: Settings) -> Summary:
    """Passes are over the rows in memory, and VW's single one would be too few."""
    summary = model.grow(data, settings | {"passes": max(TREE_PASSES, settings["passes"])}, None)
    if "quiet" not in given:
        labels = model.status().class_count
        console.say(f"grew a tree of {labels} labels from {summary.labelled} examples")
    return summary


def answer(
    given: Given, model: Model, data: TextInput, settings: Settings, form: Form, drafts: Drafts
) -> Summary:
    count = given.get("top_k", 0)
    threshold = None if count else given.get("threshold", saved_threshold(model))
    wanted: Wanted = {"count": count, "threshold": threshold}
    output: VwOutput = {"predictions": given.get("predictions"), "form": form}
    totals = model.run_vw_tree(data, settings, wanted, output, drafts)
    if "quiet" not in given:
        console.say(_summary(totals))
    return totals.run


def _summary(totals: TreeSummary) -> str:
    run, lines = totals.run, ["", "finished run", f"number of examples = {totals.run.examples}"]
    if not run.labelled:
        return "\n".join(lines)
    lines.append(f"average loss = {run.loss.sum / run.labelled:.6f}")
    right, share = 0, 0.0
    for k, (hits, shares) in enumerate(totals.places, 1):
        right, share = right + hits, share + shares
        lines += [f"p@{k} = {right / k / run.labelled:.6f}", f"r@{k} = {share / run.labelled:.6f}"]
    if not totals.places:
        lines += [
            f"hamming loss = {run.loss.sum / run.labelled:.6f}",
            f"micro-precision = {totals.right / max(totals.answered, 1):.6f}",
            f"micro-recall = {totals.right / totals.labels:.6f}",
        ]
    return "\n".join(lines)
