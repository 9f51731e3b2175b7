"""A model's columns and their types, and casting batches to those types as the core does."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from leveret._core import cast_batch
from leveret._data.lazy_arrow import pa
from leveret._types import Column, Encoding, Hints, Layout, Scalar

_SIMPLER_ENCODINGS: dict[str, Encoding] = {"text": {"kind": "words"}, "curve": {"kind": "number"}}


class Schema(NamedTuple):
    """The columns that a model reads, or the width of its matrices."""

    columns: list[str]
    width: int | None
    pending: Layout | None  # the layout, if it has yet to be given to the core
    scalars: Mapping[str, Scalar | None]  # each column's type; None for lists or unknown

    @classmethod
    def of(cls, layout: Layout, *, pending: bool) -> Self:
        scalars = {column["name"]: scalar_of(column) for column in layout.get("columns", ())}
        width = len(layout["curves"]["each"]) if "curves" in layout else layout.get("matrix")
        return cls(list(scalars), width, layout if pending else None, scalars)


def scalar_of(column: Column) -> Scalar | None:
    kind = column.get("kind")
    return kind.get("one") if isinstance(kind, dict) else None


def outline(column: Column) -> Column:
    """A column reduced to what type inference needs, since its encoding may be incomplete."""
    encoding = column.get("encoding")
    simpler = _SIMPLER_ENCODINGS.get(encoding["kind"]) if encoding else None
    return column | {"encoding": simpler or encoding, "if_numbers": None}


def _values_of(kind: "pa.DataType") -> "pa.DataType":
    """The type within any dictionary encoding, run-end encoding or extension type."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _values_of(kind.value_type)
    return _values_of(kind.storage_type) if hasattr(kind, "storage_type") else kind


def is_text(kind: "pa.DataType") -> bool:
    """Whether each row has one string."""
    return str(_values_of(kind)) in ("string", "large_string", "string_view")


def holds_text(kind: "pa.DataType") -> bool:
    """Whether each row has a string, or lists of strings."""
    kind = _values_of(kind)
    return holds_text(kind.value_type) if hasattr(kind, "value_type") else is_text(kind)


def zone_of(kind: "pa.DataType") -> str | None:
    return getattr(_values_of(kind), "tz", None)


def as_typed(
    batch: "pa.RecordBatch", columns: Iterable[Column], hints: Hints, *, lossless: bool = False
) -> "pa.RecordBatch":
    """Casts these columns of the batch. A cell that cannot be read becomes null, or if the cast is
    `lossless` its column stays as it is."""
    kinds = dict(zip(batch.schema.names, batch.schema.types, strict=True))
    due = [own for own in columns if own["name"] in kinds and _may_change(own, kinds[own["name"]])]
    if not due:
        return batch
    names = [column["name"] for column in due]
    cast = pa.record_batch(
        cast_batch(batch.select(names), list(map(outline, due)), hints, lossless)
    )
    arrays = dict(zip(kinds, batch.columns, strict=True))
    for name, array in zip(cast.schema.names, cast.columns, strict=True):
        # A dictionary is how a frame declares a category.
        arrays[name] = array.dictionary_encode() if pa.types.is_dictionary(kinds[name]) else array
    return pa.record_batch(arrays)


def _may_change(column: Column, kind: "pa.DataType") -> bool:
    """Whether a cast could change the column. Skipping the others only saves time."""
    scalar, declared = scalar_of(column), (column.get("encoding") or {}).get("kind")
    if is_text(kind):
        return scalar != "text"
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    is_other = scalar not in (None, "number") or declared in ("time", "text", "words")
    return bool(zone_of(kind) or (is_number and is_other))
