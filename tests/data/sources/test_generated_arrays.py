"""Arrow arrays of every type, sliced and nested, give what plain ones do, or a `DataError`."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WORDS = ["oak", "elm fig", "", "Ash", "a string of more than twelve bytes", "42"]
INTEGERS = [
    pa.int8(),
    pa.int16(),
    pa.int32(),
    pa.int64(),
    pa.uint8(),
    pa.uint16(),
    pa.uint32(),
    pa.uint64(),
]
DECIMALS = [pa.decimal128(9, 2), pa.decimal256(50, 20)]
DECIMALS += [pa.decimal32(7, 2), pa.decimal64(9, 2)] if hasattr(pa, "decimal32") else []
# A type, its values, and what they are to leveret: `None` if it cannot read them.
LEAVES = [
    *[(kind, WORDS, "text") for kind in (pa.string(), pa.large_string(), pa.string_view())] * 4,
    *[(kind, [0, 1, 7, 100], "number") for kind in INTEGERS],
    *[(kind, [0.0, -1.25, 3.0, np.nan], "number") for kind in (pa.float32(), pa.float64())],
    (pa.float16(), [*map(np.float16, [0, 0.5, -3])], "number"),
    *[(kind, [*map(Decimal, ["0", "1.25", "-3"])], "number") for kind in DECIMALS],
    (pa.decimal128(5, -2), [Decimal("3e2"), Decimal("-1e2")], "number"),
    *[(pa.bool_(), [True, False], "boolean")] * 3,
    (pa.null(), [None], None),
    *[
        (kind, [b"ab"], None)
        for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))
    ],
    (pa.duration("s"), [0, 90], "number"),
    (pa.month_day_nano_interval(), [(1, 2, 3)], None),
]
LISTS = {pa.ListArray: np.int32, pa.LargeListArray: np.int64}
VIEWS = {pa.ListViewArray: np.int32, pa.LargeListViewArray: np.int64}
FORMS = ["leaf"] * 4 + ["dictionary", "runs", "list", "view", "fixed", "map", "extension"] * 2
FORMS += ["struct", "union"]


class Wrapper(pa.ExtensionType):
    def __init__(self, storage):
        super().__init__(storage, "test.wrapper")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, _):
        return cls(storage)


def plain(value):
    if isinstance(value, Decimal | np.floating | float):
        return None if value != value else float(value)
    return value


def generate(draw, count, depth):
    """An array of `count` rows within a longer one, its cells, and what they are."""
    skip = draw(st.integers(0, 9))
    array, cells, meaning = whole(draw, skip + count + draw(st.integers(0, 2)), depth)
    return array.slice(skip, count), cells[skip : skip + count], meaning


def whole(draw, count, depth):
    def some(choices, size=count):
        random = np.random.default_rng(draw(st.integers(0, 1000)))
        return [choices[at] for at in random.integers(len(choices), size=size)]

    def child(size):
        return generate(draw, size, depth - 1)

    form = draw(st.sampled_from(FORMS)) if depth and count else "leaf"
    if form == "leaf":
        kind, values, meaning = draw(st.sampled_from(LEAVES))
        values = some([*values, None])
        return pa.array(values, kind), [*map(plain, values)], meaning
    if form == "dictionary":
        (values, cells, meaning), keys = child(4), some([0, 1, 2, 3, None])
        array = pa.DictionaryArray.from_arrays(
            pa.array(keys, draw(st.sampled_from(INTEGERS))), values
        )
        meaning = "code" if meaning in ("text", "number") else meaning
        return array, [None if key is None else cells[key] for key in keys], meaning
    if form == "runs":
        ends = sorted({*some(range(1, count + 1), 4), count})
        values, cells, meaning = child(len(ends))
        # pyarrow 16 aborts on making runs of some other types.
        assume(pa.cpp_version_info.major > 16 or values.type in (pa.string(), *INTEGERS))
        stored = pa.array(ends, draw(st.sampled_from(INTEGERS[1:4])))
        kind = pa.run_end_encoded(stored.type, values.type)
        array = pa.RunEndEncodedArray.from_buffers(kind, count, [None], 0, 0, [stored, values])
        return array, [cells[at] for at in np.searchsorted(ends, range(count), "right")], meaning
    if form in ("extension", "struct", "union"):
        values, cells, meaning = child(count)
        if form == "struct":
            return pa.StructArray.from_arrays([values], ["a"]), [{}] * count, None
        if form == "union":
            return pa.UnionArray.from_sparse(pa.array([0] * count, "int8"), [values]), cells, None
        # pyarrow 16 exports runs within an extension with a buffer too many, which we refuse.
        assume(pa.cpp_version_info.major > 16 or not pa.types.is_run_end_encoded(values.type))
        if not isinstance(values.type, Wrapper):
            values = pa.ExtensionArray.from_storage(Wrapper(values.type), values)
        return values, cells, meaning
    sizes, nulls = some([2] if form == "fixed" else [0, 1, 3]), some([False, False, True])
    offsets = np.cumsum([0, *sizes])
    items, cells, meaning = child(int(offsets[-1]))
    starts = offsets[:-1]
    if form == "view":
        starts, sizes = starts[::-1], sizes[::-1]
    rows = [cells[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    if form == "map":
        keys = pa.array([f"k{at}" for size in sizes for at in range(size)], pa.string())
        array = pa.MapArray.from_arrays(pa.array(offsets, "int32"), keys, items)
        rows = [{f"k{at}": cell for at, cell in enumerate(row)} for row in rows]
        return array, rows, "vector" if meaning == "number" else None
    if form == "fixed":
        array = pa.FixedSizeListArray.from_arrays(items, 2, mask=pa.array(nulls))
    else:
        kind, width = draw(st.sampled_from([*(VIEWS if form == "view" else LISTS).items()]))
        bounds = [starts, sizes] if form == "view" else [offsets]
        array = kind.from_arrays(*(np.array(b, width) for b in bounds), items, mask=pa.array(nulls))
    meaning = {"text": "codes", "number": "vector", "boolean": "vector"}.get(
        meaning, meaning == "code" and "coded items"
    )
    return (
        array,
        [None if null else row for row, null in zip(rows, nulls, strict=True)],
        meaning or None,
    )


def plain_array(meaning, cells):
    if any(isinstance(cell, dict) for cell in cells):
        return pa.array(cells, pa.map_("string", "double"))
    return pa.array(cells).dictionary_encode() if meaning == "code" else pa.array(cells)


def has_value(cell):
    if isinstance(cell, list | dict):
        return any(map(has_value, cell.values() if isinstance(cell, dict) else cell))
    return cell is not None


@settings(max_examples=10 * settings().max_examples)
@given(st.data(), st.integers(1, 8), st.integers(0, 8))
def test_generated_arrays(data, count, split):
    array, cells, meaning = generate(data.draw, count, 3)
    labels = [1 + row % 3 for row in range(count)]
    table = pa.table({"x": pa.chunked_array([array[:split], array[split:]])})
    model = lv.OneAgainstAll(classes=[1, 2, 3])
    try:
        scores = model.partial_fit(table, labels).decision_function(table)
    except lv.DataError as error:
        assert (meaning, error.column) == (None, "x")
        return
    if meaning is None:  # a map of coded numbers is read, and a column without values is ignored
        readable = all(isinstance(cell, dict | None) for cell in cells)
        assert readable or not any(map(has_value, cells))
    if not any(map(has_value, cells)):  # no plain type follows from such cells
        assert (scores == scores[0]).all()
        return
    table = pa.table({"x": plain_array(meaning, cells)})
    expected = clone(model).partial_fit(table, labels).decision_function(table)
    np.testing.assert_allclose(scores, expected, atol=1e-5, err_msg=str(cells))
