"""What an estimator may ask of its trained model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

from leveret._backends.decisions import Decision, ranked_from
from leveret._core import Model, shape
from leveret._data.arrays import ClassArray, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import BadRows
from leveret._data.schema import Schema
from leveret._spec.capabilities import Capabilities
from leveret._spec.learners import Learner, learner_of
from leveret._spec.notes import Notes
from leveret._types import Layout, Options, Ranked, Scanned, Status, Summary, Wanted

# What `predict` is to return. "answers" is each row's best class, or a regressor's prediction. The
# others have a column per class, if there are classes. With "votes", the first maximum wins.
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
    watch: Callable[[int], None] | None = None  # gets the rows done, in place of a progress bar


class Predictions(NamedTuple):
    values: NDArray[Any]
    classes: ClassArray  # sorted
    group_sizes: Integers | None = None


# Shrinks each batch's predictions, say to each row's best class, so that not all are kept.
BatchReducer: TypeAlias = Callable[[Predictions], NDArray[Any]]


class Scored(NamedTuple):
    """A batch of labelled examples, with the model's scores for them."""

    batch: Scanned
    # With classes, a column for each, whose first maximum is the decision; else the predictions.
    decision_scores: Floats
    probabilities: Floats | None = None


class Backend(ABC):
    """A trained model. Every kind has a model in the core, if only to read data with."""

    capabilities: Capabilities
    notes: Notes
    default_decision: Decision = "score"
    warned: frozenset[str] = frozenset()  # the warnings that are given only once for a model

    def __init__(self, model: Model) -> None:
        self._model, self.options = model, model.options()
        self.shape = shape(self.options["reduction"])
        self.schema: Schema | None = None

    def learner(self) -> Learner | None:
        """The learner with every argument filled in. A label tree has none that users can name."""
        return learner_of(self.options) if self.capabilities.scores_every_class else None

    def status(self) -> Status:
        return self._model.status()

    def set_options(self, options: Options) -> None:
        self._model.set_options(options)
        self.options = options

    def note(self, **changes: Any) -> None:
        """Changes these fields of `notes`."""
        self.notes = self.notes._replace(**changes)

    @abstractmethod
    def classes(self) -> ClassArray: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def learn(self, data: Dataset, run: Run) -> Summary:
        """After an error or Ctrl-C, the model keeps what it had learned until then."""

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

        def rank(part: Scored) -> None:
            receive(part.batch, ranked_from(part.decision_scores, part.probabilities, wanted))

        return self.scored(data, run, rank)

    def predict_small(self, X: object, want: Output, threads: int | None) -> Predictions | None:
        """A faster `predict` for a few plain rows, or `None` if it does not apply to `X`."""
        return None

    def layout(self) -> Layout | None:
        return self.schema and self.schema.pending

    def gives_lists(self) -> bool:
        """Whether it answers with sets of labels, and not with one label for each row."""
        return self.shape.label == "set" and (self.status().has_sets or self.notes.lists)
