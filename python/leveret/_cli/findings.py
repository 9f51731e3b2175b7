"""Warnings and errors about the data of a run on VW text."""

import os
from contextlib import suppress

from leveret._cli import console, source
from leveret._cli.flags import Given
from leveret._core import Model, shape
from leveret._errors import DataError, counted
from leveret._spec.capabilities import is_online
from leveret._spec.diagnostics import UNKNOWN_FEATURES, Finding, diagnose, knows_no_features
from leveret._spec.notes import DEFAULT_THRESHOLD, saved_threshold
from leveret._spec.table_files import format_of
from leveret._types import Summary, TextInput, VwSummary


def check(given: Given, data: TextInput, model: Model, totals: VwSummary) -> list[Finding]:
    """Gives the errors and the warnings that --quiet does not hide, before anything is saved."""
    options = model.options()
    findings = diagnose(options, model.status(), totals.run)
    if "skipped rows" in findings:
        report_skipped(totals.run)
    if totals.placeholders:
        _report_placeholders(totals)
    else:
        check_labels(given, data, totals.run, findings)
    if "testonly" in given:
        _check_features(data, model, totals)
    answers_sets = shape(options["reduction"]).label == "set" and "probabilities" not in given
    answers_sets &= is_online(options)
    if answers_sets and "predictions" in given and saved_threshold(model) != DEFAULT_THRESHOLD:
        console.warn(
            "the answers are the labels that score above 0, as in VW; to apply the model's "
            f"threshold of {saved_threshold(model):g}, use --probabilities, or predict in Python"
        )
    return findings


def _check_features(data: TextInput, model: Model, totals: VwSummary) -> None:
    """Warns if a table was read as VW text, or a model of tables knows none of the features."""
    if data.path is None or not os.path.isfile(data.path):
        return
    if format_of(data.path) and 0 < totals.run.examples >= totals.features:
        console.warn("the file was read as VW text, and had no features; for a table, give --label")
    elif model.layout():
        # The run has already refused bad lines, or reported them as skipped.
        with suppress(DataError):
            if knows_no_features(model, TextInput(data.path)):
                console.warn(UNKNOWN_FEATURES)


def advise(given: Given, model: Model, findings: list[Finding]) -> None:
    if "sorted by label" in findings:
        console.warn("the classes come in long runs, so the last are favoured; shuffle the data")
    if "crowded slots" in findings and "testonly" not in given and "bit_precision" in given:
        slots = 1 << model.options()["bits"]
        console.warn(
            f"{model.status().slots / slots:.0%} of the {slots} slots per class are in use, so "
            "many features collide; raise -b, or leave it out"
        )


def report_skipped(run: Summary) -> None:
    which = f"; the first {len(run.errors)}" if run.skipped > len(run.errors) else ""
    console.warn(f"skipped {counted(run.skipped, 'bad example')}{which}:")
    for error in run.errors:
        console.say(f"  {error}")


def _report_placeholders(totals: VwSummary) -> None:
    count = totals.placeholders
    console.warn(
        f"{counted(count, 'example')} had a label that the model cannot use, and "
        f"{'were' if count > 1 else 'was'} answered but left out of the loss; correct such labels, "
        f"or leave them out (first at {totals.first_placeholder})"
    )


def check_labels(given: Given, data: TextInput, run: Summary, findings: list[Finding]) -> None:
    """Training that learned nothing must not pass for a success."""
    count, first, learning = run.label_like_tags, run.first_label_like_tag, "testonly" not in given
    tags = (
        f"{counted(count, 'example')}, first at line {first}, had only a tag that looks "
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
