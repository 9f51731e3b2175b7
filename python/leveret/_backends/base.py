"""What an estimator may ask of its trained model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

from leveret._backends.decisions import Decision
from leveret._backends.sets import ranked_from
from leveret._core import shape
from leveret._data.arrays import ClassArray, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import BadRows
from leveret._data.schema import Schema
from leveret._spec.capabilities import Capabilities
from leveret._spec.learners import Learner
from leveret._spec.notes import DEFAULT_THRESHOLD, Notes
from leveret._types import Layout, Options, Ranked, Scanned, Status, Summary, Wanted

# "answers" are the classes of the highest score, or a regressor's predictions. The others have a
# column per class if there are classes. The first maximum of the "votes" is the decision.
Output: TypeAlias = Literal["answers", "scores", "votes", "probabilities"]
# Plain values only, so that a pickle names no private class. See _pickles.py.
State: TypeAlias = dict[str, Any]


class Run(NamedTuple):
    """The settings of one call."""

    threads: int | None
    verbose: bool | None
    decision: Decision
    skip_bad: bool = False
    passes: int = 1
    shuffle: bool = False
    passes_before: int = 0  # over the same rows, in earlier calls
    memory_budget: int | None = None


class Predictions(NamedTuple):
    values: NDArray[Any]
    classes: ClassArray  # sorted
    group_sizes: Integers | None = None


# Reduces the values of each batch, which come in order, to the little that is kept of them.
BatchReducer: TypeAlias = Callable[[Predictions], NDArray[Any]]


class Scored(NamedTuple):
    """Labelled examples, and what the model makes of them."""

    batch: Scanned
    # With classes, a column for each, whose first maximum is the decision; else the predictions.
    decision_scores: Floats
    probabilities: Floats | None = None


class Backend(ABC):
    options: Options
    schema: Schema | None
    capabilities: Capabilities
    notes: Notes
    default_decision: Decision = "score"
    warned: frozenset[str] = frozenset()  # the warnings that are given only once for a model

    @abstractmethod
    def learner(self) -> Learner:
        """The learner that it was trained with, with every argument filled in."""

    @abstractmethod
    def classes(self) -> ClassArray: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def set_options(self, options: Options) -> None: ...

    @abstractmethod
    def learn(self, data: Dataset, run: Run) -> Summary:
        """After an error or Ctrl-C the model has the rows before it."""

    @abstractmethod
    def predict(
        self, data: Dataset, want: Output, run: Run, reducer: BatchReducer | None = None
    ) -> Predictions:
        """With `reducer`, only its results are kept. It is called at least once."""

    @abstractmethod
    def scored(self, data: Dataset, run: Run, receive: Callable[[Scored], None]) -> BadRows:
        """Hand each batch to `receive`, in order."""

    def ranked(
        self, data: Dataset, run: Run, wanted: Wanted, receive: Callable[[Scanned, Ranked], None]
    ) -> BadRows:
        """Hand each batch to `receive`, with the wanted classes of its rows."""

        def rank(scored: Scored) -> None:
            batch, scores, probabilities = scored
            receive(batch, ranked_from(scores, probabilities, wanted))

        return self.scored(data, run, rank)

    def predict_small(self, X: object, want: Output, threads: int | None) -> Predictions | None:
        """`predict` by score for a few plain rows, if it has a way that needs no dataset."""
        return None

    def layout(self) -> Layout | None:
        return self.schema and self.schema.pending

    def threshold(self) -> float:
        """For sets of labels: the probability from which training found a label worth giving."""
        return self.status().threshold or self.notes.threshold or DEFAULT_THRESHOLD

    def gives_lists(self) -> bool:
        """Whether it answers with sets of labels, and not with one label for each row."""
        is_set = shape(self.options["reduction"]).label == "set"
        return is_set and (self.status().has_sets or self.notes.lists)
