"""One run of training or testing, from its flags to its saved model."""

from contextlib import suppress

from leveret._cli import (
    combinations,
    console,
    findings,
    models,
    outputs,
    report,
    source,
    structure,
    tree,
)
from leveret._cli.flags import Given
from leveret._cli.signals import Interrupted
from leveret._core import Drafts, Model, shape
from leveret._spec.diagnostics import diagnose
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
        found = findings.check(given, data, model, totals)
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
        findings.advise(given, model, found)
    return 0


def _run_tree(given: Given, model: Model, data: TextInput, settings: Settings, form: Form) -> int:
    learning, drafts = "testonly" not in given, Drafts()
    tree.check(given, data, learning)
    try:
        if learning:
            summary = tree.grow(given, model, data, settings)
            found = diagnose(model.options(), model.status(), summary)
            findings.check_labels(given, data, summary, found)
        if not learning or "predictions" in given:
            summary = tree.answer(given, model, data, settings, form, drafts)
        if summary.skipped:
            findings.report_skipped(summary)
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
