"""Arrow's extension types as the plain types that they mean. The core sees only their storage."""

import json
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np

from leveret._data.lazy_arrow import pa, pc
from leveret._errors import DataError

# numpy's units for pandas' frequencies, whose spelling has changed over time.
_UNITS = {"A": "Y", "Y": "Y", "M": "M", "D": "D", "H": "h", "h": "h", "T": "m", "min": "m"}
# The types that the option `extensions_as_storage` applies to.
_READABLE_AS_STORAGE = ("arrow.bool8", "arrow.fixed_shape_tensor", "pandas.period")

_plain_schemas: deque["pa.Schema"] = deque(maxlen=4)


def has_extensions(schema: "pa.Schema") -> bool:
    """At any depth, and whether or not pyarrow knows the type."""
    # Comparing is several times as fast as looking, which counts for a single row.
    for known in tuple(_plain_schemas):
        if schema.equals(known, check_metadata=True):
            return False
    if b"ARROW:extension:name" in schema.remove_metadata().serialize().to_pybytes():
        return True
    if "extension<" in str(schema.types):  # in a dictionary
        return True
    _plain_schemas.appendleft(schema)
    return False


def plain_batch(batch: "pa.RecordBatch", *, as_storage: bool = False) -> "pa.RecordBatch":
    if not has_extensions(batch.schema):
        return batch
    columns = []
    for array, field in zip(batch.columns, batch.schema, strict=True):
        try:
            columns.append(plain_array(array, field, as_storage=as_storage))
        except pa.ArrowException as error:
            raise DataError(
                f"cannot read the type {field.type} ({error})", column=field.name
            ) from error
    return pa.record_batch(columns, names=batch.schema.names)


def plain_array(
    array: "pa.Array", field: "pa.Field | None" = None, *, as_storage: bool = False
) -> "pa.Array":
    """A type that pyarrow does not know is named in the array's `field`."""
    notes, kind = (field and field.metadata) or {}, array.type
    name = notes.get(b"ARROW:extension:name", b"").decode()
    detail: Callable[[str], Any] = partial(_noted, notes)
    if isinstance(kind, pa.BaseExtensionType):
        name, detail, array = kind.extension_name, partial(getattr, kind), array.storage
    if name in _MEANINGS and not (as_storage and name in _READABLE_AS_STORAGE):
        return _MEANINGS[name](array, detail)
    if isinstance(array, pa.DictionaryArray):
        stored = array.dictionary
        if (values := plain_array(stored, as_storage=as_storage)) is stored:
            return array
        if isinstance(values, pa.DictionaryArray):
            return values.take(array.indices)
        return pa.DictionaryArray.from_arrays(array.indices, values, safe=False)
    if isinstance(array, pa.RunEndEncodedArray):
        values = plain_array(array.values, as_storage=as_storage)
        return _with_children(
            array,
            pa.run_end_encoded(array.type.run_end_type, values.type),
            [array.run_ends, values],
        )
    if (lists := _list_type(array)) and has_extensions(pa.schema([array.type.value_field])):
        items = plain_array(array.values, array.type.value_field, as_storage=as_storage)
        return _with_children(array, lists(items.type), [items])
    return array


def _list_type(array: "pa.Array") -> Callable[["pa.DataType"], "pa.DataType"] | None:
    """What makes the type of the same kind of lists, from that of their items."""
    makers = {
        pa.ListArray: pa.list_,
        pa.LargeListArray: pa.large_list,
        pa.ListViewArray: pa.list_view,
        pa.LargeListViewArray: pa.large_list_view,
        pa.FixedSizeListArray: lambda items: pa.list_(items, array.type.list_size),
    }
    return makers.get(type(array))


def _with_children(
    array: "pa.Array", kind: "pa.DataType", children: list["pa.Array"]
) -> "pa.Array":
    own = array.buffers()[: kind.num_buffers]
    return array.from_buffers(kind, len(array), own, offset=array.offset, children=children)


def _noted(notes: dict[bytes, bytes], key: str) -> Any:
    return json.loads(notes.get(b"ARROW:extension:metadata") or "{}").get(key)


def named(array: "pa.Array", name: Callable[[Any], object]) -> "pa.DictionaryArray":
    """A category, with one call of `name` for each distinct value."""
    coded = array.dictionary_encode()
    names = pa.array(map(name, coded.dictionary.to_pylist()), pa.string())
    return pa.DictionaryArray.from_arrays(coded.indices, names)


def _period_name(frequency: str, ordinal: int) -> str:
    unit = frequency.lstrip("0123456789").partition("-")[0]
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    return str(np.array(ordinal, f"datetime64[{_UNITS[unit]}]") if unit in _UNITS else ordinal)


def _intervals(array: "pa.Array", detail: Callable[[str], Any]) -> "pa.Array":
    opening = "[" if detail("closed") in ("left", "both") else "("
    closing = "]" if detail("closed") in ("right", "both") else ")"
    left, right = (named(ends, str).dictionary_decode() for ends in array.flatten())
    return pc.binary_join_element_wise(opening, left, ", ", right, closing, "").dictionary_encode()


def _uuids(array: "pa.Array", _: object) -> "pa.Array":
    coded = array.dictionary_encode()
    count = len(coded.dictionary)
    digits = coded.dictionary.buffers()[1].to_pybytes()[: 16 * count].hex() if count else ""
    rows = np.frombuffer(digits.encode(), np.uint8).reshape(count, 32)
    names = np.ascontiguousarray(np.insert(rows, [8, 12, 16, 20], ord("-"), axis=1)).view("S36")
    return pa.DictionaryArray.from_arrays(coded.indices, pa.array(names.ravel(), pa.string()))


def _tensors(array: "pa.Array", detail: Callable[[str], Any]) -> "pa.Array":
    """A vector in the order of the tensor's own axes, however they are stored."""
    axes, size = list(detail("permutation") or ()), array.type.list_size
    if axes == sorted(axes):
        return array
    order, items = np.arange(size).reshape(detail("shape")).transpose(axes).ravel(), array.values
    places = np.arange(len(items) // size)[:, None] * size + order
    return _with_children(array, array.type, [items.take(places.ravel())])


_MEANINGS: dict[str, Callable[["pa.Array", Callable[[str], Any]], "pa.Array"]] = {
    "arrow.bool8": lambda array, _: array.cast("bool"),
    "arrow.fixed_shape_tensor": _tensors,
    "arrow.uuid": _uuids,
    "pandas.interval": _intervals,
    "pandas.period": lambda array, detail: named(array, partial(_period_name, detail("freq"))),
}


def name_of_object(value: Any) -> str | None:
    """The name that a single such value has in a column of its type."""
    kind = type(value)
    if kind.__module__.startswith("pandas") and kind.__name__ in ("Period", "Interval"):
        is_period = kind.__name__ == "Period"
        return _period_name(value.freqstr, value.ordinal) if is_period else str(value)
    return str(value) if isinstance(value, UUID) else None
