"""One run of training or testing, from its flags to its saved model."""

import json
import os

from leveret import _core, _defaults
from leveret._cli import combinations, console, models, outputs, report, source, structure
from leveret._cli.classes import Json
from leveret._cli.flags import Given
from leveret._cli.signals import Interrupted
from leveret._inputs import TextInput

_CLOSED_PIPE_EXIT_CODE = 141


def run(given: Given, files: list[str]) -> int:
    if given.get("learning_rate") == 0:
        given["testonly"] = True
        del given["learning_rate"]
    learning, quiet = "testonly" not in given, "quiet" in given
    combinations.refuse_contradictions(given)
    settings = _settings(given, learning)
    data = source.choose(given, files, settings["passes"])
    outputs.check(given, data)
    model, settings["form"] = models.prepare(given, data, learning)
    description = models.describe(model)
    options = description["options"]
    if not quiet:
        for note in combinations.advice(given, options):
            console.warn(note)
        console.say(report.header(given, description, data, settings, learning))

    target = given.get("final_regressor") if learning else None
    try:
        totals = json.loads(model.run(data, json.dumps(settings), learning, None))
        _report_skipped(totals)
        _check_labels(given, data, totals, learning)
        _save(given, model)
    except (Interrupted, BrokenPipeError) as stop:
        if target is None or outputs.is_stream(target):
            raise
        model.save(f"{target}.interrupted")
        console.say(f"leveret: stopped early; the model so far is in {target}.interrupted")
        return stop.exit_code if isinstance(stop, Interrupted) else _CLOSED_PIPE_EXIT_CODE
    _save_readable(given, model)

    if not quiet:
        console.say(report.summary(totals, options["rule"]))
        if totals["sorted_by_label"]:
            console.warn(
                "the classes come in long runs, so the last are favoured; shuffle the data"
            )
        crowding = _defaults.crowding(model.figures()[4], options["bits"])
        if crowding and learning and "bit_precision" in given:
            console.warn(f"{crowding}; raise -b, or leave it out")
    return 0


def _settings(given: Given, learning: bool) -> Json:
    settings: Json = {
        "threads": given.get("threads"),
        "passes": 1,
        "examples": given.get("examples"),
        "skip_bad": "skip_bad_lines" in given,
        "predictions": given.get("predictions"),
        "raw_predictions": given.get("raw_predictions"),
        "progress": None if "quiet" in given else given.get("progress", {"multiply": 2}),
        "audit": "audit" in given,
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
        settings["checkpoint"] = [given["final_regressor"], given["save_every"]]
    return settings


def _report_skipped(totals: Json) -> None:
    if count := totals["skipped"]:
        complaints = totals["complaints"]
        which = f"; the first {len(complaints)}" if count > len(complaints) else ""
        console.warn(f"skipped {count} bad example{'s' * (count > 1)}{which}:")
        for complaint in complaints:
            console.say(f"  {complaint}")


def _check_labels(given: Given, data: TextInput, totals: Json, learning: bool) -> None:
    """Training that learned nothing must not pass for a success."""
    count, first = totals["label_like_tags"]
    tags = (
        f"{count} example{'s' * (count > 1)}, first at line {first}, had only a tag that looks "
        "like a label: a word that touches the bar or ends the line is a tag, so write '1 | a', "
        "not '1| a'"
    )
    only_converting = data.path == os.devnull
    exempt = "initial_regressor" in given and ("final_regressor" not in given or only_converting)
    if totals["labelled"] or exempt or not learning:
        if count and (learning or "quiet" not in given):
            console.warn(tags)
        return
    if count:
        cause = tags
    elif totals["skipped"]:
        cause = "the bad examples were skipped, and no other had one"
    elif totals["examples"]:
        cause = "to predict without learning, use -t"
    else:
        cause = "the input is empty"
    name = data.path or (data.cache.path if data.cache and data.cache.alone else "standard input")
    raise _core.DataError(f"{name}: no example had a label, so nothing was learned; {cause}")


def _save(given: Given, model: _core.Model) -> None:
    if "predict_only_model" in given:
        model.keep_only_weights()
    if "final_regressor" in given:
        model.save(given["final_regressor"])


def _save_readable(given: Given, model: _core.Model) -> None:
    for name in ("readable_model", "invert_hash"):
        if name in given:
            description = models.describe(model)
            flags = structure.as_flags(description["options"], description["classes"])
            with_state = "predict_only_model" not in given
            model.save_readable(given[name], flags, name == "invert_hash", with_state)
