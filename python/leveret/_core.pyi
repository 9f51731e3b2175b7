"""The Rust core."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from leveret._types import (
    Affix,
    ArrowArray,
    Classes,
    Column,
    CoreOutput,
    Effect,
    Feature,
    Form,
    Hints,
    Input,
    Layout,
    Options,
    Prediction,
    Ranked,
    Reasons,
    Reduction,
    Scalar,
    Scanned,
    Settings,
    Shape,
    Sketch,
    Spelling,
    Status,
    Summary,
    Survey,
    VwOutput,
    VwSummary,
    Wanted,
    WeightList,
)

__all__ = [
    "BLOCK_ROWS",
    "MAX_CLASSES",
    "MAX_HIDDEN",
    "MAX_LABELS",
    "MAX_THREADS",
    "MOST_ROWS_AT_ONCE",
    "SIMD",
    "Batch",
    "Drafts",
    "Encoded",
    "Model",
    "Session",
    "__version__",
    "affixes",
    "best_threshold",
    "canonical",
    "cast_batch",
    "distinct_labels",
    "importances",
    "is_stream",
    "passes_without_gain",
    "read_json",
    "reasons",
    "shape",
    "type_columns",
    "typical_numbers",
    "unmistakable",
    "watch_signals",
]

__version__: str
BLOCK_ROWS: int
MOST_ROWS_AT_ONCE: int
MAX_CLASSES: int
MAX_HIDDEN: int
MAX_LABELS: int
MAX_THREADS: int
SIMD: str

_Path: TypeAlias = str | PathLike[str]
_Progress: TypeAlias = Callable[[int], object] | None

def shape(reduction: Reduction) -> Shape: ...
def affixes(text: bytes) -> list[Affix] | None: ...
def is_stream(path: _Path) -> bool:
    """Whether the path is a device, pipe or descriptor, which is written to and not replaced."""

def watch_signals(numbers: list[int]) -> int | None:
    """A descriptor for `signal.set_wakeup_fd`, open until the next call.

    After one of these signals, the core stops waiting for the readers of its output.
    """

def type_columns(
    batches: Iterable[ArrowArray], columns: list[Column], hints: Hints
) -> list[tuple[Scalar | None, Spelling, str | None]]:
    """Each column's type, spelling and zone. The batches have just these columns, in order."""

def cast_batch(batch: ArrowArray, columns: list[Column], hints: Hints, lossless: bool) -> Batch:
    """Those of the columns that a cast changes.

    A cell that cannot be read becomes null, or if it is to be `lossless` its column is left out.
    """

def best_threshold(
    probabilities: NDArray[np.float64],
    right: NDArray[np.bool_],
    weights: NDArray[np.float64],
    true_weight: float,
) -> float | None: ...
def passes_without_gain(losses: list[float], least_gain: float) -> int: ...
def read_json(text: bytes, first_line: int) -> Batch: ...
def unmistakable(number: float) -> str:
    """As text that no decimal mark reads as another number."""

def canonical(texts: Sequence[str]) -> list[str]: ...
def distinct_labels(array: ArrowArray, separators: str | None) -> list[str]:
    """The strings of an array or of its lists. With `separators`, strings are split first."""

@final
class Batch:
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

@final
class Encoded: ...

@final
class Drafts:
    """Output files that have been written, and take their names on `commit`."""

    def __new__(cls) -> Self: ...
    def reserve(self, path: _Path) -> _Path:
        """Adds an empty draft of `path`, and gives the path at which to write it."""
    def commit(self) -> None: ...
    def keep_visible(self) -> None:
        """Keeps only the new files of answers, which grew under their own names."""
    def discard(self) -> None: ...

@final
class Model:
    def __new__(cls, options: Options, classes: Classes) -> Self: ...
    @staticmethod
    def load(path: _Path) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes) -> Model: ...
    @staticmethod
    def merge(parts: list[Model], base: Model | None, by_importance: bool) -> Model: ...
    @staticmethod
    def join(members: list[Model], options: Options, rows: tuple[int, int]) -> Model:
        """One network that scores the members' mean. It has learned and skipped so many `rows`."""
    def increment(self, base: Model) -> Model: ...
    def with_fewer_bits(self, bits: int) -> Model: ...
    def compacted(self, max_bytes: int | None) -> Model: ...
    def weight_list(self) -> WeightList: ...
    def save(self, path: _Path) -> None: ...
    def to_bytes(self) -> bytes: ...
    def draft(self, drafts: Drafts, path: _Path) -> None: ...
    def draft_readable(
        self, drafts: Drafts, path: _Path, flags: str, names: bool, state: bool
    ) -> None: ...
    def options(self) -> Options: ...
    def classes(self) -> Classes: ...
    def layout(self) -> Layout | None: ...
    def metadata(self) -> str: ...
    def status(self) -> Status: ...
    def set_options(self, options: Options) -> None:
        """Raises ValueError for a change that the stored weights rule out."""
    def conflict(self, options: Options) -> str | None:
        """The name of the first such change."""
    def set_metadata(self, metadata: str) -> None: ...
    def number_from_zero(self) -> None: ...
    def set_target_unit(self, location: float, scale: float) -> None:
        """A trained model's predictions stay as they are."""
    def set_weight_unit(self, unit: float) -> None: ...
    def add_to_intercept(self, change: float) -> None: ...
    def scale_scores(self, factor: float, rates: Sequence[float]) -> None:
        """Multiply how far scores are from those of these rates of the sorted classes."""
    def keep_priors(self) -> None: ...
    def revise_curves(self, layout: Layout) -> None: ...
    def sketches(self) -> list[Sketch]: ...
    def sketch(self, numbers: NDArray[np.float64] | None) -> None:
        """Add each line of numbers to a sketch of its own. `None` drops the sketches."""
    def calibrate(self, trials: Sequence[tuple[Model, Input]], threads: int | None) -> None:
        """Replace its calibration with how other models' scores relate to held-out labels."""
    def adopt_calibration(self, other: Model) -> None: ...
    def discount_errors(self, distance: float) -> None:
        """Turns members' errors into those of their mean, from which they lie so far."""
    def count_as_learned(self, rows: int) -> None: ...
    def twins(self, data: Input, threads: int | None) -> NDArray[np.uint64]:
        """In pairs: each sound example's place, and that of the first among its twins."""
    def copies(self, data: Input, threads: int | None, most: int) -> NDArray[np.uint64]:
        """In pairs: each distinct example's first place and its count; none beyond `most`."""
    def keep_only_weights(self) -> None: ...
    def train(self, data: Input, settings: Settings, progress: _Progress) -> Summary: ...
    def encode(self, data: Input, threads: int | None) -> Encoded:
        """The features of a table that is given in order and without groups."""
    def rank(
        self,
        data: Input,
        threads: int | None,
        progress: _Progress,
        wanted: Wanted,
        receive: Callable[[Scanned, Ranked], object],
    ) -> None: ...
    def count_documents(self, data: Input, threads: int | None) -> str: ...
    def test(self, data: Input, settings: Settings) -> Summary: ...
    def run_vw(
        self, data: Input, settings: Settings, output: VwOutput, learn: bool, drafts: Drafts
    ) -> VwSummary: ...
    def survey(self, data: Input, threads: int | None) -> Survey: ...
    def predict(
        self,
        data: Input,
        output: CoreOutput,
        threads: int | None,
        progress: _Progress,
        receive: Callable[[Prediction], object] | None,
    ) -> Prediction:
        """The "choices" number each row's best class, and "votes" are scores by Costing member.

        With `receive`, that gets each batch's values in order, and the result has none.
        """
    def predict_record(
        self, record: dict[str, object], output: CoreOutput, strict: bool
    ) -> Prediction | None:
        """`predict` for one row of plain values, or `None` if it is anything else or has a fault.

        If `strict`, it must not both lack a column and have a key that is none.
        """
    def scan(
        self,
        data: Input,
        threads: int | None,
        receive: Callable[[Scanned], object],
        *,
        scores: bool = False,
        features: bool = False,
        names: bool = False,
        admit: bool = False,
    ) -> Layout | None:
        """Call `receive` in order, on any thread. Gives a table's completed layout.

        With `admit`, labels are checked and weighted as training would from the model's present
        classes on, skipping bad ones. The model itself never changes.
        """
    def known_share(self, data: Input) -> float | None:
        """The share of the first rows' features that have been learned, if the model can tell."""
    def intervals(
        self, data: Input, coverage: float, threads: int | None, progress: _Progress
    ) -> Prediction:
        """The lower and the upper end for each row in turn."""
    def slot_weights(self, output: int, entries: list[tuple[int, float]]) -> list[float]: ...
    def effects(self, output: int) -> list[Effect]: ...
    def top_features(self, output: int, sign: float, count: int) -> list[Feature]: ...

@final
class Session:
    """A model, whose options must not change, taking one example of VW text at a time."""

    def __new__(cls, model: Model, form: Form) -> Self: ...
    def step(
        self, text: str, learning: bool
    ) -> tuple[float | list[float], float | None, float, float]:
        """Gives the prediction, the weighted loss if there is a label, the weight and the score."""

    def hash(self, namespace: str, feature: str | None = None) -> int: ...
    def advance_clock(self, importance: float) -> None: ...

# Outputs with their signs. `None` is each row's best class.
_Explained: TypeAlias = list[tuple[int, float]] | None

def reasons(model: Model, data: Input, explained: _Explained, threads: int | None) -> Reasons: ...
def importances(model: Model, explained: _Explained) -> NDArray[np.float64]: ...
def typical_numbers(model: Model, curve: str, explained: _Explained) -> list[list[float]]:
    """For made-up rows like those of training: the curve's numbers, and their contributions."""
