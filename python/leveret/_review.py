"""Warnings and errors about work that goes through, but may not do what was meant."""

import math
from typing import Any

from leveret._core import DataError
from leveret._data import Data, VWData
from leveret._defaults import crowding
from leveret._engine import Engine
from leveret._inputs import TableInput, TextInput
from leveret._warnings import warn


def warn_of_skipped(count: int, first: str) -> None:
    warn(f"skipped {count} bad row(s); the first: {first}")


def warn_of_strange_input(engine: Engine, data: Data, described: TextInput | TableInput) -> None:
    """Between VW text and tables there are no columns to check, so look at the features."""
    crosses_over = isinstance(data, VWData) == (engine.layout is not None)
    # A few unknown features collide with known ones.
    if crosses_over and data.replayable and engine.core.known_share(described) < 0.01:
        warn(
            "the model knows next to none of these features; a column stands for the VW namespace "
            "of the same name, and the column '' for features after a bare bar"
        )


def _warn_of_large_targets(summary: dict[str, Any], engine: Engine) -> None:
    rule, loss = engine.options["rule"], summary["loss"]
    if engine.options["reduction"] != "regression" or not (rule["adaptive"] and loss["weight"]):
        return
    # JSON has no infinity, so a sum that overflowed arrives as null.
    error = (math.inf if loss["sum"] is None else loss["sum"]) / loss["weight"]
    error = math.sqrt(error) if rule["loss"] == "squared" else error
    # An adaptive step is about as large as the rate, however large the error.
    if error > 100 * rule["learning_rate"] and engine.describe()["counters"]["rate_factor"] == 1:
        warn(
            "the errors are far larger than the learning rate, so the model learns very slowly; "
            "set target_scale to the typical size of y"
        )


def review(summary: dict[str, Any], engine: Engine, data: Data, *, fresh: bool) -> None:
    """Speak up about a finished run."""
    tags, first = summary["label_like_tags"]
    why = (
        f"{tags} line(s), from line {first} on, have a label that touches the bar and so is "
        "read as a tag; put a space before the bar"
    )
    if not summary["labelled"] and (fresh or summary["examples"]):
        cause = why if tags else summary["complaints"][0] if summary["skipped"] else ""
        name = data.path if isinstance(data, VWData) else "X"
        raise DataError(
            f"{name}: no example had a label, so nothing was learned{cause and ': '}{cause}"
        )
    if summary["skipped"]:
        warn_of_skipped(summary["skipped"], summary["complaints"][0])
    if unlabelled := (summary["examples"] - summary["labelled"]) // summary["passes"]:
        warn(why if tags else f"{unlabelled} example(s) had no label and were not learned")
    if fresh and not summary["loss"]["weight"]:
        raise DataError("every sample weight is zero, so nothing was learned")
    if summary["sorted_by_label"]:
        warn(
            "the rows come in long runs of one class, so the model will favour the last ones; "
            "shuffle them, or give fit a table in memory, which it shuffles itself"
        )
    _warn_of_large_targets(summary, engine)
    if crowding(engine.core.figures()[4], bits := engine.options["bits"]):
        # Without figures that change, so that Python shows it once.
        warn(f"most slots are in use, so many features collide; raise bits above {bits}")
