"""The Rust core. Options, settings and summaries cross as JSON text."""

from collections.abc import Callable
from os import PathLike
from typing import Any, Literal, NotRequired, Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from leveret._inputs import TableInput, TextInput

__all__ = ["MAX_CLASSES", "SIMD", "DataError", "Model", "ModelFileError", "__version__"]

__version__: str
MAX_CLASSES: int
SIMD: str

class DataError(ValueError): ...
class ModelFileError(ValueError): ...

_Path: TypeAlias = str | PathLike[str]
_Input: TypeAlias = TextInput | TableInput
_Progress: TypeAlias = Callable[[int], object] | None
# The number of classes, and whether their numbering may still turn out to start at 0.
_Stamp: TypeAlias = tuple[int, bool]
# Flat results. Classes are in sorted order and higher scores are better. "members" has a score
# per class and Costing member; "choices" has the number of the best class.
_Want: TypeAlias = Literal["scores", "members", "probabilities", "choices"]
# "evaluation" is "members" and "probabilities" together.
_Scan: TypeAlias = Literal["labels", "evaluation", "entries", "entries with names"]

@type_check_only
class Piece(TypedDict):
    """Some examples. Example i has the labels from label_starts[i] to label_starts[i + 1]."""

    values: NDArray[Any]  # the results asked for, or the values of the entries
    probabilities: NDArray[np.float64]  # only with "evaluation", for reductions that have them
    places: NDArray[np.uint64]  # row or line numbers
    weights: NDArray[np.float32]
    label_starts: NDArray[np.int64]
    classes: NDArray[np.int64]  # per label: the class, or its number in texts
    targets: NDArray[np.float32]  # per label: the number or cost, else NaN
    boolean: bool
    texts: list[str] | None
    faults: list[tuple[int, str]]  # bad examples, which have no label, and their messages
    entry_starts: NotRequired[NDArray[np.int64]]
    slots: NotRequired[NDArray[np.uint32]]
    names: NotRequired[list[str]]

@final
class Model:
    def __new__(cls, options: str, classes: str) -> Self: ...
    @staticmethod
    def load(path: _Path) -> Model: ...
    @staticmethod
    def from_bytes(content: bytes) -> Model: ...
    @staticmethod
    def merge(parts: list[Model], base: Model | None) -> Model: ...
    def increment(self, base: Model) -> Model: ...
    def save(self, path: _Path) -> None: ...
    def to_bytes(self) -> bytes: ...
    def save_readable(self, path: _Path, flags: str, names: bool, state: bool) -> None: ...
    def describe(self) -> str: ...
    def figures(self) -> tuple[int, int, float, float, int, _Stamp]:
        """Rows learned and skipped, their summed loss and weight, slots in use, and the stamp."""
    def bounds(self) -> tuple[float, float]: ...
    def set_target_unit(self, unit: float) -> None: ...
    def set_options(self, options: str) -> None: ...
    def set_metadata(self, metadata: str) -> None: ...
    def keep_only_weights(self) -> None: ...
    def run(self, data: _Input, settings: str, learn: bool, progress: _Progress) -> str: ...
    def survey(self, data: _Input, threads: int | None) -> str: ...
    def predict(
        self, data: _Input, want: _Want, threads: int | None, progress: _Progress
    ) -> tuple[NDArray[Any], NDArray[np.uint32] | None, _Stamp]:
        """The results, the sizes of the groups of candidates, and the stamp that they go with."""
    def scan(
        self,
        data: _Input,
        want: _Scan,
        threads: int | None,
        receive: Callable[[Piece], object],
    ) -> str:
        """Call `receive` in order, on any thread. Gives a table's completed layout."""
    def known_share(self, data: _Input) -> float:
        """The share of the first rows' features that have been learned; NaN without any."""
    def slot_weights(self, output: int, slots: list[int]) -> NDArray[np.float32]: ...
    def top_features(
        self, output: int, sign: float, count: int
    ) -> list[tuple[list[str], float]]: ...
