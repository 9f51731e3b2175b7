"""A model's columns, and looking at rows as the core casts them to their types."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from leveret._core import cast_batch
from leveret._data.lazy_arrow import pa
from leveret._types import Column, Encoding, Hints, Layout, Scalar

_PLAINER: dict[str, Encoding] = {"text": {"kind": "words"}, "curve": {"kind": "number"}}


class Schema(NamedTuple):
    """The columns that a model reads, or the width of its matrices."""

    columns: list[str]
    width: int | None
    pending: Layout | None  # the whole layout, until the core has it
    scalars: Mapping[str, Scalar | None]  # the type of each, unless it has lists or no value yet

    @classmethod
    def of(cls, layout: Layout, *, pending: bool) -> Self:
        scalars = {column["name"]: scalar_of(column) for column in layout.get("columns", ())}
        width = len(layout["curves"]["each"]) if "curves" in layout else layout.get("matrix")
        return cls(list(scalars), width, layout if pending else None, scalars)


def scalar_of(column: Column) -> Scalar | None:
    kind = column.get("kind")
    return kind.get("one") if isinstance(kind, dict) else None


def outline(column: Column) -> Column:
    """All that typing needs to know of a column, whose encoding may not be complete yet."""
    encoding = column.get("encoding")
    plainer = _PLAINER.get(encoding["kind"]) if encoding else None
    return column | {"encoding": plainer or encoding, "if_numbers": None}


def _values_of(kind: "pa.DataType") -> "pa.DataType":
    """The type within a dictionary or runs."""
    types = pa.types
    is_encoded = types.is_dictionary(kind) or types.is_run_end_encoded(kind)
    return _values_of(kind.value_type) if is_encoded else getattr(kind, "storage_type", kind)


def is_text(kind: "pa.DataType") -> bool:
    """Whether each row has one string."""
    return str(_values_of(kind)) in ("string", "large_string", "string_view")


def zone_of(kind: "pa.DataType") -> str | None:
    return getattr(_values_of(kind), "tz", None)


def as_typed(
    batch: "pa.RecordBatch", columns: Iterable[Column], hints: Hints, *, lossless: bool = False
) -> "pa.RecordBatch":
    """The batch with these columns cast, as `cast_batch` does."""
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
    """This only saves the trip to the core, for the many columns that are as they should be."""
    scalar, declared = scalar_of(column), (column.get("encoding") or {}).get("kind")
    if is_text(kind):
        return scalar != "text"
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    is_other = scalar not in (None, "number") or declared in ("time", "text", "words")
    return bool(zone_of(kind) or (is_number and is_other))
