"""Warnings and errors that only a finished run can give."""

from typing import Any

from leveret._core import DataError
from leveret._data import Data, Text
from leveret._defaults import crowding
from leveret._engine import Engine
from leveret._warnings import warn


def warn_of_skipped(count: int, first: str) -> None:
    warn(f"skipped {count} bad row(s); the first: {first}")


def review(summary: dict[str, Any], engine: Engine, data: Data, *, fresh: bool) -> None:
    """Speak up about a run that went through but may not have done what was meant."""
    tags, first = summary["label_like_tags"]
    why = (
        f"{tags} line(s), from line {first} on, have a label that touches the bar and so is "
        "read as a tag; put a space before the bar"
    )
    if not summary["labelled"] and (fresh or summary["examples"]):
        cause = why if tags else summary["complaints"][0] if summary["skipped"] else ""
        name = data.path if isinstance(data, Text) else "X"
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
    if crowding(engine.core.figures()[4], bits := engine.options["bits"]):
        # Without figures that change, so that Python shows it once.
        warn(f"most slots are in use, so many features collide; raise bits above {bits}")
