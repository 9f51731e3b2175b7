"""From the core's pieces to examples whose labels have been checked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leveret._data import Data, VWData
from leveret._engine import Engine
from leveret._labels import ClassName
from leveret._oracles.matrices import stack, take
from leveret._oracles.problems import pair_values
from leveret._pieces import label_numbers, label_rows, numbering

if TYPE_CHECKING:
    from leveret._core import Piece

# Forgives rounding between the caller's arithmetic and the core's.
_WEIGHT_MARGIN = 1.00001


class Examples(NamedTuple):
    raw: Any  # see Features
    weights: NDArray[np.float64]
    # A number or a class number per row, or a cost (NaN for none) per row and class number.
    labels: NDArray[Any]

    def part(self, rows: slice) -> "Examples":
        return Examples(self.raw[rows], self.weights[rows], self.labels[rows])


def joined(parts: Sequence[Examples]) -> Examples:
    labels = [part.labels for part in parts]
    if labels[0].ndim == 2:
        labels = [_widened(costs, labels[-1].shape[1]) for costs in labels]
    weights = np.concatenate([part.weights for part in parts])
    return Examples(stack([part.raw for part in parts]), weights, np.concatenate(labels))


def _widened(costs: NDArray[Any], width: int) -> NDArray[Any]:
    return np.pad(costs, ((0, 0), (0, width - costs.shape[1])), constant_values=np.nan)


def place_of(data: Data, place: int) -> str:
    return f"{data.path}, line {place}" if isinstance(data, VWData) else f"row {place}"


class LabelReader:
    """Applies the rules that the core applies while it learns, which a scan leaves out.

    Classes are numbered as they are met. `names` has those that have been learned from, sorted.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        described = engine.describe()["classes"]
        self.names: list[ClassName] = sorted(described["names"])
        self._fixed = described["policy"] != "open"
        self._numbers = numbering(self.names)
        self._admitted = set(self._numbers.values())

    def read(self, piece: "Piece", raw: Any, *, skip: bool) -> tuple[Examples, dict[int, str]]:
        """The examples to learn, and why rows are bad. Without `skip` they end at the first."""
        options, count = self._engine.options, len(piece["places"])
        rows, weights = label_rows(piece), piece["weights"].astype(np.float64)
        labelled, faults = np.diff(piece["label_starts"]) > 0, dict[int, str]()
        if options["reduction"] == "regression":
            labels = np.zeros(count)
            labels[rows] = piece["targets"]
        else:
            numbers = label_numbers(piece, self._numbers)
            if options["reduction"] in ("csoaa", "wap"):
                labels = self._costs(piece, rows, numbers, faults)
                labelled &= ~np.isnan(labels).all(axis=1)
            else:
                labels = np.zeros(count, np.int64)
                labels[rows] = numbers
                weights[rows] *= self._class_weights()[numbers]
            faults |= self._overweight(weights * labelled, labels)
            bad = {*faults, *(row for row, _ in piece["faults"])}
            faults |= self._admit(piece, numbers, labelled, bad, skip=skip)
        bad_rows = [*faults, *(row for row, _ in piece["faults"])]
        labelled[bad_rows if skip else slice(min(bad_rows, default=count), None)] = False
        kept = np.flatnonzero(labelled)
        return Examples(take(raw, kept), weights[kept], labels[kept]), faults

    def by_name(self, labels: NDArray[Any]) -> tuple[list[ClassName], NDArray[Any]]:
        """The sorted classes once these labels are learned, and the labels in that order."""
        if self._engine.options["reduction"] == "regression":
            return [], labels
        met = [name for _, name in self._numbers]
        used = np.flatnonzero(~np.isnan(labels).all(axis=0)) if labels.ndim == 2 else labels
        names = sorted({*self.names, *(met[number] for number in np.unique(used))})
        order = [self._numbers[type(name), name] for name in names]
        if labels.ndim == 2:
            return names, _widened(labels, len(met))[:, order]
        positions = np.zeros(len(met), np.int64)
        positions[order] = np.arange(len(order))
        return names, positions[labels]

    def forget_unlearned(self) -> None:
        self._admitted = {self._numbers[type(name), name] for name in self.names}

    def _class_weights(self) -> NDArray[np.float64]:
        factors = dict(self._engine.options["class_weights"])
        return np.array([factors.get(name, 1.0) for _, name in self._numbers], np.float64)

    def _costs(
        self, piece: "Piece", rows: NDArray[Any], numbers: NDArray[Any], faults: dict[int, str]
    ) -> NDArray[Any]:
        costs = np.full((len(piece["places"]), len(self._numbers)), np.nan)
        if (matrix := self._engine.options["cost_matrix"]) is not None:
            # A stranger is refused later on; until then any row of the matrix will do.
            costs[rows, : len(matrix)] = np.array(matrix)[numbers.clip(max=len(matrix) - 1)]
            return costs
        costs[rows, numbers] = piece["targets"]
        cells, times = np.unique(rows * len(self._numbers) + numbers, return_counts=True)
        met = list(self._numbers)
        for cell in cells[times > 1].tolist():
            row, number = divmod(cell, len(met))
            faults[row] = (
                f"class {met[number][1]!r} is listed twice; expected each class at most once"
            )
        return costs

    def _overweight(self, weights: NDArray[Any], labels: NDArray[Any]) -> dict[int, str]:
        if not (costing := self._engine.options["costing"]):
            return {}
        if labels.ndim == 2:
            weights = weights * np.nan_to_num(pair_values(labels)).max(axis=1, initial=0)
        ceiling = costing["max_weight"]
        return {
            row: f"found weight {weights[row]:g}; Costing expects at most {ceiling:g}. "
            "Give the largest weight to come as max_weight"
            for row in np.flatnonzero(weights > ceiling * _WEIGHT_MARGIN).tolist()
        }

    def _admit(
        self,
        piece: "Piece",
        numbers: NDArray[Any],
        labelled: NDArray[Any],
        bad: set[int],
        *,
        skip: bool,
    ) -> dict[int, str]:
        """Let new classes join in the order of their rows, or tell why they cannot."""
        starts, faults = piece["label_starts"], dict[int, str]()
        strangers = set(np.unique(numbers).tolist()) - self._admitted
        met = [name for _, name in self._numbers]
        for row in np.unique(label_rows(piece)[np.isin(numbers, list(strangers))]).tolist():
            if not strangers or (not skip and (faults or row > min(bad, default=row))):
                break
            new = strangers.intersection(numbers[starts[row] : starts[row + 1]].tolist())
            if not new or row in bad:
                continue
            if why := self._objection(met[min(new)], [met[at] for at in self._admitted]):
                faults[row] = f"found class {met[min(new)]!r}; expected {why}"
            elif labelled[row]:
                self._admitted |= new
                strangers -= new
        return faults

    def _objection(self, name: ClassName, known: list[ClassName]) -> str | None:
        if self._fixed or (self._engine.options["reduction"] == "binary" and len(known) >= 2):
            return f"one of {sorted(known)[:10]}{' ...' * (len(known) > 10)}"
        if known and type(name) is not type(known[0]):
            return f"a class of the same type as {known[0]!r}"
        return None
