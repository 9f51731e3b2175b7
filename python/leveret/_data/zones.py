"""Timestamps with a zone, as the wall clock that the core reads."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from leveret._data.conversion import arrow
from leveret._errors import DataError

if TYPE_CHECKING:
    import pyarrow as pa


def zone_of(kind: "pa.DataType") -> str | None:
    return getattr(kind, "tz", None)


def on_wall_clock(batch: "pa.RecordBatch", zones: Mapping[str, str]) -> "pa.RecordBatch":
    """Columns in `zones` are read there, wherever they come from, and others in their own."""
    for at, kind in enumerate(batch.schema.types):
        if own := zone_of(kind):
            import pyarrow.compute as pc

            pa, name = arrow(), batch.schema.names[at]
            try:
                moved = batch[at].cast(pa.timestamp(kind.unit, zones.get(name, own)))
                batch = batch.set_column(at, name, pc.local_timestamp(moved))
            except pa.ArrowException as error:
                raise DataError(f"cannot read the time zone ({error})", column=name) from error
    return batch
