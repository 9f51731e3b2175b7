"""What an estimator may ask of its trained model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret._backends.decisions import Decision
from leveret._backends.sets import ranked_from
from leveret._core import Model
from leveret._data.arrays import ClassArray, Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import BadRows
from leveret._data.schema import Schema
from leveret._spec.metadata import DEFAULT_THRESHOLD
from leveret._types import Effect, Layout, Mean, Options, Ranked, Scanned, Status, Summary, Wanted

if TYPE_CHECKING:
    import pyarrow as pa


# "answers" are the classes of the highest score, or a regressor's predictions. The others have a
# column per class if there are classes. The first maximum of the "votes" is the decision.
Output: TypeAlias = Literal["answers", "scores", "votes", "probabilities"]
Grouping: TypeAlias = Literal["feature", "word"]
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


# Makes a little out of the values of each batch, which come in order.
Fold: TypeAlias = Callable[[Predictions], NDArray[Any]]


class Scored(NamedTuple):
    """Labelled examples, and what the model makes of them."""

    batch: Scanned
    merits: Floats  # per class, with the decision as the first maximum; else the predictions
    probabilities: Floats | None = None


class Backend(ABC):
    options: Options
    schema: Schema | None
    default_decision: Decision = "score"
    learns_by_passes = False  # so training may stop after any of them
    warned: frozenset[str] = frozenset()  # of what need be said only once about a model

    @abstractmethod
    def classes(self) -> ClassArray: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def serves(self, learner: object) -> bool:
        """Whether training can go on with this innermost learner."""

    @abstractmethod
    def set_options(self, options: Options) -> None: ...

    @abstractmethod
    def learn(self, data: Dataset, run: Run) -> Summary:
        """After an error or Ctrl-C the model has the rows before it."""

    @abstractmethod
    def predict(
        self, data: Dataset, want: Output, run: Run, fold: Fold | None = None
    ) -> Predictions:
        """With `fold`, only its results are kept. It is called at least once."""

    def best_classes(self, data: Dataset, count: int, run: Run) -> ClassArray:
        """Each row's best classes, best first."""
        fold = partial(best_first, count=count)
        return self.predict(data, merits_for(run.decision), run, fold).values

    @abstractmethod
    def scored(self, data: Dataset, run: Run, receive: Callable[[Scored], None]) -> BadRows:
        """Hand each batch that has labels, or may have empty sets, to `receive`, in order."""

    def ranked(
        self, data: Dataset, run: Run, wanted: Wanted, receive: Callable[[Scanned, Ranked], None]
    ) -> BadRows:
        """For sets of labels: hand each batch to `receive`, with the wanted labels of its rows."""

        def rank(scored: Scored) -> None:
            batch, scores, chances = scored
            receive(batch, ranked_from(scores if chances is None else chances, scores, wanted))

        return self.scored(data, run, rank)

    def set_facts(self) -> tuple[float, bool]:
        """For sets of labels: the threshold that training chose, and whether answers are lists."""
        return self.metadata().get("threshold", DEFAULT_THRESHOLD), True

    # What not every backend offers.

    def predict_small(self, X: object, want: Output, threads: int | None) -> Predictions | None:
        """`predict` by score for a few plain rows, without the time it takes to make a dataset."""
        return None

    def loss(self, data: Dataset, run: Run) -> Mean:
        """What `progressive_loss_` measures, on other rows."""
        raise _only_built_in("eval_set with numbers or costs")

    def black_box(self) -> Any:
        """The other library's learner that it was made from, if any."""
        return None

    def layout(self) -> Layout | None:
        return self.schema and self.schema.pending

    def metadata(self) -> dict[str, Any]:
        """What the front ends noted for the model's file."""
        return {}

    def note(self, key: str, value: object) -> None:
        """Add to the metadata, if the model can have a file."""
        return

    def core(self, method: str, advice: str = "use Linear") -> Model:
        """The model in the core, for a method that needs one."""
        raise _only_built_in(method, advice)

    def mergeable(self, method: str) -> Model:
        return self.core(method)

    def top_features(self, label: object, count: int) -> "pa.Table":
        raise _only_built_in("top_features")

    def effect(self, column: str, label: object) -> Effect:
        raise _only_built_in("effect")

    def explain(self, row: Dataset, label: object, by: Grouping) -> "pa.Table":
        raise _only_built_in("explain")


def best_first(merits: Predictions, count: int) -> ClassArray:
    return merits.classes[np.argsort(-merits.values, axis=1, kind="stable")[:, :count]]


def merits_for(decision: Decision) -> Output:
    """What has a number per row and class whose first maximum is the decision."""
    return "scores" if decision == "score" else "votes"


def _only_built_in(method: str, advice: str = "use Linear") -> TypeError:
    return TypeError(f"{method} is only for models over the built-in learner; {advice}")
