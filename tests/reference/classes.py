"""Which classes exist. A class's key names its learners; its label is what users write."""

from collections.abc import Iterable
from typing import Any

from .example import InputError
from .options import Options


class NumberedClasses:
    """1..K or 0..K-1. Class 0 has key K, so finding out late moves nothing."""

    is_open = False

    def __init__(self, count: int, indexing: int | None):
        self.count = count
        self.indexing = indexing
        self.keys = list(range(1, count + 1))

    def check(self, labels: Iterable[int], line: int | None) -> None:
        self._indexing_with(labels, line)

    def admit(self, labels: Iterable[int], line: int | None) -> None:
        self.indexing = self._indexing_with(labels, line)

    def key(self, label: int) -> int:
        return label or self.count

    def label(self, key: int) -> int:
        return 0 if key == self.count and self.indexing == 0 else key

    def rank(self, label: int) -> int:
        return label

    def _indexing_with(self, labels: Iterable[int], line: int | None) -> int | None:
        indexing = self.indexing
        for label in labels:
            lowest = 1 if indexing == 1 else 0
            highest = self.count - 1 if indexing == 0 else self.count
            if not lowest <= label <= highest:
                raise InputError(f"class {label} is outside {lowest}..{highest}", line)
            if label in (0, self.count):
                indexing = 0 if label == 0 else 1
        return indexing


class NamedClasses:
    """A fixed list of labels, or with None an open set that grows as labels appear."""

    def __init__(self, labels: Iterable[Any] | None):
        self.is_open = labels is None
        self.keys = list(labels or ())

    def check(self, labels: Iterable[Any], line: int | None) -> None:
        for label in labels:
            if not self.is_open and label not in self.keys:
                raise InputError(f"{label!r} is not a known class", line)

    def admit(self, labels: Iterable[Any], line: int | None) -> None:
        self.check(labels, line)
        self.keys += [label for label in labels if label not in self.keys]

    def key(self, label: Any) -> Any:
        return label

    def label(self, key: Any) -> Any:
        return key

    def rank(self, label: Any) -> Any:
        return label if self.is_open else self.keys.index(label)


def classes_for(options: Options) -> NumberedClasses | NamedClasses:
    if options.named_labels is not None:
        return NamedClasses(options.named_labels)
    if options.class_count is not None:
        return NumberedClasses(options.class_count, options.indexing)
    return NamedClasses(None if options.classes is None else sorted(options.classes))
