"""A core model, with what Python has to know to hand it data."""

import json
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from leveret import _core
from leveret._core import DataError
from leveret._data import Data, VWData
from leveret._inputs import TableInput, TextInput
from leveret._labels import Labels, class_array


class Layout(NamedTuple):
    """The columns that a model reads, or the width of its matrices."""

    columns: list[str]
    width: int | None
    text: str | None  # JSON, until the core has it

    @classmethod
    def of(cls, described: dict[str, Any], *, pending: bool = False) -> Self:
        columns = [column["name"] for column in described.get("columns", ())]
        return cls(columns, described.get("matrix"), json.dumps(described) if pending else None)


class Prediction(NamedTuple):
    values: NDArray[Any]  # flat
    classes: NDArray[Any]
    group_sizes: NDArray[np.uint32] | None = None


class Engine:
    """The built-in learner's state; for other learners, just the reader of labels and features."""

    def __init__(self, core: _core.Model) -> None:
        self.core = core
        self.layout: Layout | None = None
        self.followed: list[Any] = []  # the estimator's arguments when they were last compared
        self._classes: tuple[tuple[int, bool] | None, NDArray[Any]] = (None, np.array([]))
        described = self.describe()
        self.options: dict[str, Any] = described["options"]
        self.metadata: dict[str, Any] = json.loads(described["metadata"] or "{}")
        self.adopt_layout(described)

    @classmethod
    def create(cls, options: dict[str, Any], policy: str, names: list[Any]) -> Self:
        return cls(_core.Model(json.dumps(options), json.dumps({"policy": policy, "names": names})))

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = json.loads(self.core.describe())
        return described

    def adopt_layout(self, described: dict[str, Any] | None = None) -> None:
        """Take over the layout that the core gets from its first table."""
        if self.layout is None and (layout := (described or self.describe())["layout"]):
            self.layout = Layout.of(layout)

    def set_options(self, changes: dict[str, Any]) -> None:
        self.core.set_options(json.dumps(self.options | changes))
        self.options = self.options | changes

    def set_metadata(self, changes: dict[str, Any]) -> None:
        if self.metadata | changes != self.metadata:
            self.metadata = self.metadata | changes
            self.core.set_metadata(json.dumps(self.metadata, sort_keys=True))

    def classes(self, stamp: tuple[int, bool] | None = None) -> NDArray[Any]:
        """The sorted classes, as they were at `stamp`: another thread may have added some since."""
        stamp, (cached_at, classes) = stamp or self.core.figures()[-1], self._classes
        if stamp != cached_at:
            count, unsettled = stamp
            names = (
                range(1, count + 1) if unsettled else self.describe()["classes"]["names"][:count]
            )
            classes = class_array(sorted(names))
            classes.flags.writeable = False
            self._classes = stamp, classes
        return classes

    def __reduce__(self) -> tuple[Any, ...]:
        pending = self.layout if self.layout and self.layout.text else None
        return _revive, (self.core.to_bytes(), pending and pending.text)


def _revive(content: bytes, layout: str | None) -> Engine:
    engine = Engine(_core.Model.from_bytes(content))
    if layout:
        engine.layout = Layout.of(json.loads(layout), pending=True)
    return engine


def make_input(
    data: Data,
    layout: Layout | None,
    owner: str,
    labels: Labels | None = None,
    *,
    group: str | None = None,
    shuffle: bool = False,
) -> TextInput | TableInput:
    """The data as the core takes it. Only text goes without a layout."""
    if isinstance(data, VWData):
        return TextInput(data.path)
    assert layout is not None
    if data.width != layout.width and data.columns != []:
        if data.width is None:
            raise DataError(f"{owner} was trained on arrays, but X has named columns")
        if layout.width is None:
            raise DataError(f"{owner} was trained on named columns, but X is an array")
        raise DataError(
            f"X has {data.width} features, but {owner} is expecting {layout.width} features "
            "as input"
        )
    names = layout.columns
    if labels is None and group is None:
        return TableInput(data.rows(names), layout.text)
    labels = labels or Labels()
    names = list(dict.fromkeys([*names, *labels.column_names(), *([group] if group else [])]))
    return TableInput(
        data.rows(names),
        layout.text,
        labels.kind,
        labels.values,
        labels.cost_classes_json(),
        labels.weights,
        group,
        shuffle,
    )
