"""What the front ends record in a model's file. The core keeps it as JSON, and does not read it."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

from leveret._core import Model
from leveret._errors import ModelFileError
from leveret._pickles import upgraded_notes
from leveret._spec.table_files import TableFormat
from leveret._types import ClassName, Form, Status

DEFAULT_THRESHOLD = 0.5

Pass = TypedDict("Pass", {"pass": int, "rows": int, "validation_loss": float, "chosen": bool})


class FromVw(TypedDict):
    """What a model file of Vowpal Wabbit's left open."""

    has_state: bool  # it had the optimiser's state
    numbering_known: bool  # it said whether classes count from 0 or from 1


class Notes(NamedTuple):
    arguments: dict[str, Any] | None = None  # of the estimator that made the model, encoded
    form: Form | None = None  # of the command line's answers; None if Python made the model
    from_vw: FromVw | None = None  # until the model is trained further
    threshold: float | None = None  # for sets of labels, chosen on validation rows
    lists: bool = False  # the labels came in lists, even if every list had just one
    indicators: Sequence[ClassName] = ()  # the columns, if the labels came as a matrix of 0 and 1
    is_sparse: bool = False  # that matrix was SciPy's
    history: Sequence[Pass] = ()
    left_out: Sequence[str] = ()  # columns that were taken for identifiers
    format: TableFormat | None = None  # of the training file, if that was recognised by its labels
    label: Sequence[str] = ()  # the columns of the command line's --label
    job: dict[str, Any] | None = None  # the distributed job, if the file is its checkpoint

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> "Notes":
        stored = upgraded_notes(stored)
        for name in stored.keys() - cls._fields:
            raise ModelFileError(
                f"the model is from a newer release, and notes {name!r}; upgrade leveret"
            )
        return cls(**stored)

    def chosen_threshold(self, status: Status) -> float:
        """For sets of labels: the threshold that the core's learner chose, or that `fit` did."""
        return status.threshold or self.threshold or DEFAULT_THRESHOLD

    def stored(self) -> dict[str, Any]:
        defaults = self._field_defaults
        return {name: value for name, value in self._asdict().items() if value != defaults[name]}


def notes_of(model: Model) -> Notes:
    return Notes.restore(json.loads(model.metadata() or "{}"))


def set_notes(model: Model, notes: Notes) -> None:
    # Writing waits until no thread reads the model, so it is skipped if nothing has changed.
    if (text := json.dumps(notes.stored(), sort_keys=True)) != model.metadata():
        model.set_metadata(text)


def saved_threshold(model: Model) -> float:
    """The threshold of the estimator that made the model, or else VW's."""
    notes = notes_of(model)
    given = (notes.arguments or {}).get("threshold")
    if given is None:
        return DEFAULT_THRESHOLD
    return notes.chosen_threshold(model.status()) if given == "auto" else float(given)
