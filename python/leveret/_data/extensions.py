"""Converting Arrow's extension types to plain ones, since the core sees only their storage."""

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
    """Whether any type is an extension, at any depth and even if pyarrow does not know it."""
    # Recent schemas are cached. Comparing is several times as fast, which matters for single rows.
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
    """The array without extension types. One that pyarrow does not know is named in `field`."""
    notes, kind = (field and field.metadata) or {}, array.type
    name = notes.get(b"ARROW:extension:name", b"").decode()
    parameter: Callable[[str], Any] = partial(_metadata_field, notes)
    if isinstance(kind, pa.BaseExtensionType):
        name, parameter, array = kind.extension_name, partial(getattr, kind), array.storage
    if name in _CONVERTERS and not (as_storage and name in _READABLE_AS_STORAGE):
        return _CONVERTERS[name](array, parameter)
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
    """The constructor of this array's list type, or `None` if it holds no lists."""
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


def _metadata_field(notes: dict[bytes, bytes], key: str) -> Any:
    return json.loads(notes.get(b"ARROW:extension:metadata") or "{}").get(key)


def _as_category(array: "pa.Array", name: Callable[[Any], object]) -> "pa.DictionaryArray":
    """A dictionary array of strings, with one call of `name` for each distinct value."""
    coded = array.dictionary_encode()
    names = pa.array(map(name, coded.dictionary.to_pylist()), pa.string())
    return pa.DictionaryArray.from_arrays(coded.indices, names)


def _period_name(frequency: str, ordinal: int) -> str:
    unit = frequency.lstrip("0123456789").partition("-")[0]
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    return str(np.array(ordinal, f"datetime64[{_UNITS[unit]}]") if unit in _UNITS else ordinal)


def _intervals(array: "pa.Array", parameter: Callable[[str], Any]) -> "pa.Array":
    opening = "[" if parameter("closed") in ("left", "both") else "("
    closing = "]" if parameter("closed") in ("right", "both") else ")"
    left, right = (_as_category(ends, str).dictionary_decode() for ends in array.flatten())
    return pc.binary_join_element_wise(opening, left, ", ", right, closing, "").dictionary_encode()


def _uuids(array: "pa.Array", _: object) -> "pa.Array":
    coded = array.dictionary_encode()
    count = len(coded.dictionary)
    digits = coded.dictionary.buffers()[1].to_pybytes()[: 16 * count].hex() if count else ""
    rows = np.frombuffer(digits.encode(), np.uint8).reshape(count, 32)
    names = np.ascontiguousarray(np.insert(rows, [8, 12, 16, 20], ord("-"), axis=1)).view("S36")
    return pa.DictionaryArray.from_arrays(coded.indices, pa.array(names.ravel(), pa.string()))


def _tensors(array: "pa.Array", parameter: Callable[[str], Any]) -> "pa.Array":
    """Flattens each tensor in the order of its logical axes, undoing any stored permutation."""
    axes, size = list(parameter("permutation") or ()), array.type.list_size
    if axes == sorted(axes):
        return array
    order, items = np.arange(size).reshape(parameter("shape")).transpose(axes).ravel(), array.values
    places = np.arange(len(items) // size)[:, None] * size + order
    return _with_children(array, array.type, [items.take(places.ravel())])


_CONVERTERS: dict[str, Callable[["pa.Array", Callable[[str], Any]], "pa.Array"]] = {
    "arrow.bool8": lambda array, _: array.cast("bool"),
    "arrow.fixed_shape_tensor": _tensors,
    "arrow.uuid": _uuids,
    "pandas.interval": _intervals,
    "pandas.period": lambda array, parameter: _as_category(
        array, partial(_period_name, parameter("freq"))
    ),
}


def name_of_object(value: Any) -> str | None:
    """The string that a period, interval or UUID becomes in a column; otherwise `None`."""
    kind = type(value)
    if kind.__module__.startswith("pandas") and kind.__name__ in ("Period", "Interval"):
        is_period = kind.__name__ == "Period"
        return _period_name(value.freqstr, value.ordinal) if is_period else str(value)
    return str(value) if isinstance(value, UUID) else None
