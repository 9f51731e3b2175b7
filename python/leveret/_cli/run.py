"""One run of training or testing, from its flags to its saved model."""

import os
from contextlib import suppress

from leveret._cli import combinations, console, models, outputs, report, source, structure, tree
from leveret._cli.flags import Given
from leveret._cli.signals import Interrupted
from leveret._core import Drafts, Model, shape
from leveret._errors import DataError
from leveret._spec.diagnostics import Finding, diagnose
from leveret._types import Form, Settings, Summary, TextInput, VwOutput, VwSummary

_CLOSED_PIPE_EXIT_CODE = 141


def start(given: Given, files: list[str]) -> tuple[Model, Form, TextInput, Settings]:
    """Checks the flags, and makes or loads the model."""
    if given.get("learning_rate") == 0:
        given["testonly"] = True
        del given["learning_rate"]
    learning = "testonly" not in given
    combinations.refuse_contradictions(given)
    settings = _settings(given, learning)
    data = source.choose(given, files, settings["passes"])
    outputs.check(given, data)
    return *models.prepare(given, data, learning), data, settings


def run(given: Given, files: list[str]) -> int:
    model, form, data, settings = start(given, files)
    learning, quiet = "testonly" not in given, "quiet" in given
    options = model.options()
    if shape(options["reduction"]).is_tree:
        return _run_tree(given, model, data, settings, form)
    if not quiet:
        for note in combinations.advice(given, options):
            console.warn(note)
        console.say(report.header(given, model, data, settings, form))

    target = given.get("final_regressor") if learning else None
    drafts = Drafts()
    try:
        totals = model.run_vw(data, settings, output_of(given, form), learning, drafts)
        findings = diagnose(options, model.status(), totals.run)
        if "skipped rows" in findings:
            _report_skipped(totals.run)
        if totals.placeholders:
            _report_placeholders(totals)
        else:
            _check_labels(given, data, totals.run, findings)
        draft_models(given, model, drafts)
        drafts.commit()
    except (Interrupted, BrokenPipeError) as stop:
        drafts.keep_visible()
        if target is None or outputs.is_stream(target):
            raise
        model.save(f"{target}.interrupted")
        console.say_in_parting(
            f"leveret: stopped early; the model so far is in {target}.interrupted"
        )
        return stop.exit_code if isinstance(stop, Interrupted) else _CLOSED_PIPE_EXIT_CODE
    finally:
        drafts.discard()

    if not quiet:
        console.say(report.summary(totals, options["rule"]))
        if "sorted by label" in findings:
            console.warn(
                "the classes come in long runs, so the last are favoured; shuffle the data"
            )
        if "crowded slots" in findings and learning and "bit_precision" in given:
            slots = 1 << options["bits"]
            console.warn(
                f"{model.status().slots / slots:.0%} of the {slots} slots per class are in use, so "
                "many features collide; raise -b, or leave it out"
            )
    return 0


def _run_tree(given: Given, model: Model, data: TextInput, settings: Settings, form: Form) -> int:
    learning, drafts = "testonly" not in given, Drafts()
    tree.check(given, data, learning)
    try:
        if learning:
            summary = tree.grow(given, model, data, settings)
            _check_labels(given, data, summary, diagnose(model.options(), model.status(), summary))
        if not learning or "predictions" in given:
            summary = tree.answer(given, model, data, settings, form, drafts)
        if summary.skipped:
            _report_skipped(summary)
        draft_models(given, model, drafts)
        drafts.commit()
    finally:
        drafts.discard()
    return 0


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


def _report_skipped(run: Summary) -> None:
    which = f"; the first {len(run.errors)}" if run.skipped > len(run.errors) else ""
    console.warn(f"skipped {run.skipped} bad example{'s' * (run.skipped > 1)}{which}:")
    for error in run.errors:
        console.say(f"  {error}")


def _report_placeholders(totals: VwSummary) -> None:
    count = totals.placeholders
    console.warn(
        f"{count} example{'s' * (count > 1)} had a label that the model cannot use, and "
        f"{'were' if count > 1 else 'was'} answered but left out of the loss; correct such labels, "
        f"or leave them out (first at {totals.first_placeholder})"
    )


def _check_labels(given: Given, data: TextInput, run: Summary, findings: list[Finding]) -> None:
    """Training that learned nothing must not pass for a success."""
    count, first, learning = run.label_like_tags, run.first_label_like_tag, "testonly" not in given
    tags = (
        f"{count} example{'s' * (count > 1)}, first at line {first}, had only a tag that looks "
        "like a label: a word that touches the bar or ends the line is a tag, so write '1 | a', "
        "not '1| a'"
    )
    only_converting = data.path == os.devnull
    exempt = "initial_regressor" in given and ("final_regressor" not in given or only_converting)
    if "no labels" not in findings or exempt or not learning:
        if "label-like tags" in findings and (learning or "quiet" not in given):
            console.warn(tags)
        return
    if count:
        cause = tags
    elif run.skipped:
        cause = "the bad examples were skipped, and no other had one"
    elif run.examples:
        cause = "to predict without learning, use -t"
    else:
        cause = "the input is empty"
    name = data.path or source.lone_caches(data) or "standard input"
    raise DataError(f"no example had a label, so nothing was learned; {cause}", path=name)


def draft_models(given: Given, model: Model, drafts: Drafts) -> None:
    if "predict_only_model" in given:
        model.keep_only_weights()
    if "final_regressor" in given:
        model.draft(drafts, given["final_regressor"])
    with_state = not given.keys() & {"predict_only_model", "testonly"}
    for name in ("readable_model", "invert_hash"):
        if name in given:
            flags = structure.as_flags(model.options(), model.classes())
            with suppress(BrokenPipeError):  # a look at the first weights costs no other output
                model.draft_readable(drafts, given[name], flags, name == "invert_hash", with_state)
