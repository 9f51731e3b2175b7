"""Detecting that a black box's training rows are sorted by label."""

from collections.abc import Collection

import numpy as np

from leveret._core import Model
from leveret._data.arrays import Integers
from leveret._types import Array, ClassName, Summary, TableInput

_MOST_EARLIER_ROWS = 100_000


class LabelOrder:
    """The core detects that while it trains, so the labels train a dummy model without features.

    Args:
        earlier: The classes that the model had learned, from `rows` rows, when it was unpickled.
    """

    def __init__(self, earlier: Collection[ClassName], rows: int) -> None:
        self._earlier, self._rows = list(earlier), rows
        self._model: Model | None = None

    def add(self, names: list[ClassName], labels: Integers, *, in_order: bool) -> Summary:
        """`labels` are positions in `names`. They are shuffled unless their order matters."""
        if self._model is None:
            self._model = Model({"reduction": "oaa", "bits": 0}, {"policy": "open", "names": []})
            if count := len(self._earlier):
                rows = max(count, min(self._rows, _MOST_EARLIER_ROWS))
                _learn(self._model, self._earlier, np.arange(rows) % count)
                # Saving drops the shares of the classes, which were made up.
                self._model = Model.from_bytes(self._model.to_bytes())
        labels = labels if in_order else np.random.default_rng(0).permutation(labels)
        return _learn(self._model, names, labels)


def _learn(model: Model, names: list[ClassName], labels: Integers) -> Summary:
    classes = Array("y", np.array([hash(str(name)) for name in names], np.int64)[labels])
    rows = TableInput(np.zeros((len(labels), 1)), {"matrix": 1}, labels=[classes])
    return model.train(rows, {"threads": 1}, None)
