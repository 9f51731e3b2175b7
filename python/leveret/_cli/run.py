"""One run of training or testing, from its flags to its saved model."""

import os
from contextlib import suppress

from leveret._cli import combinations, console, findings, models, outputs, report, source, structure
from leveret._cli.console import UsageError
from leveret._cli.flags import Given
from leveret._cli.signals import Interrupted
from leveret._core import Drafts, Model, is_stream
from leveret._spec.capabilities import NOT_ONLINE, is_online
from leveret._spec.defaults import TREE_PASSES
from leveret._spec.diagnostics import diagnose
from leveret._spec.notes import saved_threshold
from leveret._types import Form, Settings, TextInput, VwOutput

_CLOSED_PIPE_EXIT_CODE = 141


def start(
    given: Given, files: list[str], loaded: Model | None
) -> tuple[Model, Form, TextInput, Settings]:
    """Checks the flags, and makes the model or completes that of -i."""
    if given.get("learning_rate") == 0:
        given["testonly"] = True
        del given["learning_rate"]
    learning = "testonly" not in given
    combinations.refuse_contradictions(given)
    settings = _settings(given, learning)
    data = source.choose(given, files, settings["passes"])
    outputs.check(given, data)
    return *models.prepare(given, data, learning, loaded), data, settings


def run(given: Given, files: list[str], loaded: Model | None) -> int:
    model, form, data, settings = start(given, files, loaded)
    learning, quiet = "testonly" not in given, "quiet" in given
    options = model.options()
    online = is_online(options)
    if not quiet:
        for note in combinations.advice(given, options):
            console.warn(note)
        if online:
            console.say(report.header(given, model, data, settings, form))
    if not online:
        if learning:
            _grow_tree(given, model, data, settings)
        elif not loaded:
            raise UsageError("-t with --plt needs -i, the tree to predict with")
        count = given.get("top_k", 0)
        threshold = None if count else given.get("threshold", saved_threshold(model))
        settings["wanted"] = {"count": count, "threshold": threshold}

    target = given.get("final_regressor") if learning else None
    drafts, totals = Drafts(), None
    try:
        if online or not learning or "predictions" in given:
            totals = model.run_vw(
                data, settings, output_of(given, form), learning and online, drafts
            )
            found = findings.check(given, data, model, totals)
        draft_models(given, model, drafts)
        drafts.commit()
    except (Interrupted, BrokenPipeError) as stop:
        drafts.keep_visible()
        if target is None or is_stream(target):
            raise
        model.save(f"{target}.interrupted")
        console.say_in_parting(
            f"leveret: stopped early; the model so far is in {target}.interrupted"
        )
        return stop.exit_code if isinstance(stop, Interrupted) else _CLOSED_PIPE_EXIT_CODE
    finally:
        drafts.discard()

    if totals and not quiet:
        console.say(report.summary(totals, options["rule"]))
        if not online and totals.run.labelled:
            console.say(report.label_measures(totals, given.get("top_k", 0)))
        findings.advise(given, model, found)
    return 0


def _grow_tree(given: Given, model: Model, data: TextInput, settings: Settings) -> None:
    """Trains a label tree. It gets at least its default passes, since VW's one is too few."""
    if "initial_regressor" in given:
        raise UsageError(f"{NOT_ONLINE}. To predict, add -t")
    if "predictions" in given and not (data.caches or (data.path and os.path.isfile(data.path))):
        raise UsageError("a label tree answers once it is grown, so -p needs the data in a file")
    summary = model.train(data, settings | {"passes": max(TREE_PASSES, settings["passes"])}, None)
    findings.check_labels(given, data, summary, diagnose(model.options(), model.status(), summary))
    if summary.skipped and "predictions" not in given:
        findings.report_skipped(summary)
    if "quiet" not in given:
        labels = model.status().class_count
        console.say(f"grew a tree of {labels} labels from {summary.labelled} examples")


def _settings(given: Given, learning: bool) -> Settings:
    settings: Settings = {
        "threads": given.get("threads"),
        "passes": 1,
        "examples": given.get("examples"),
        "skip_bad": "skip_bad_lines" in given,
        "placeholders": not learning,
    }
    if not learning:
        return settings
    settings["passes"] = given.get("passes", 1)
    settings["decay"] = given.get("decay_learning_rate", 1)
    settings["early_terminate"] = given.get("early_terminate", 3)
    if given.get("holdout_after"):
        settings["holdout"] = {"after": given["holdout_after"]}
    elif settings["passes"] > 1 and "holdout_off" not in given:
        settings["holdout"] = {"period": given.get("holdout_period", 10)}
    if "save_every" in given:
        settings["checkpoint"] = {"path": given["final_regressor"], "every": given["save_every"]}
    return settings


def output_of(given: Given, form: Form) -> VwOutput:
    return {
        "predictions": given.get("predictions"),
        "raw_predictions": given.get("raw_predictions"),
        "form": form,
        "progress": None if "quiet" in given else given.get("progress", {"multiply": 2}),
        "audit": "audit" in given,
    }


def draft_models(given: Given, model: Model, drafts: Drafts) -> None:
    if "predict_only_model" in given:
        model.keep_only_weights()
    if "final_regressor" in given:
        model.draft(drafts, given["final_regressor"])
    with_state = not given.keys() & {"predict_only_model", "testonly"}
    for name in ("readable_model", "invert_hash"):
        if name in given:
            flags = structure.as_flags(model.options(), model.classes())
            with suppress(
                BrokenPipeError
            ):  # as with `| head`, which must not cost the other outputs
                model.draft_readable(drafts, given[name], flags, name == "invert_hash", with_state)
