"""Inputs as the Rust core takes them. It reads these tuples by position."""

from typing import Any, Literal, NamedTuple, TypeAlias

# A column's name, or a name for messages and an array (numpy int64 or float64, or Arrow).
Values: TypeAlias = str | tuple[str, Any]
LabelKind: TypeAlias = Literal["classes", "numbers", "costs"]


class Cache(NamedTuple):
    path: str
    rebuild: bool = False
    alone: bool = False  # no data was given, so the cache stands in for it


class TextInput(NamedTuple):
    path: str | None  # None is standard input
    cache: Cache | None = None


class TableInput(NamedTuple):
    # A list of record batches, a function that gives an iterator over some, a float32 or float64
    # matrix, a CSR matrix's (indptr, indices, data, width), or one row as a dict of plain values.
    rows: Any
    layout: str | None  # JSON; used only by a model that has none yet
    label_kind: LabelKind = "classes"
    labels: tuple[Values, ...] = ()
    cost_classes: str = "[]"  # JSON: the class of each cost
    weights: Values | None = None
    groups: Values | None = None
    shuffle: bool = False
