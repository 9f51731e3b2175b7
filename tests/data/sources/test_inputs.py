"""Every kind of `X`, `y` and Arrow type gives the model that the plainest one does."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sparse
from estimator_support import DUCKDB, FEATURES, cut, one_pass, orchard
from numpy.testing import assert_array_equal

import leveret as lv
from leveret._data.sources.recognition import open_data

TABLE = orchard().select([*FEATURES, "fruit"])
MODEL = lv.OneAgainstAll().partial_fit(TABLE, "fruit")
SCORES = MODEL.decision_function(TABLE)


class OnlyStream:
    def __arrow_c_stream__(self, requested_schema=None):
        return TABLE.__arrow_c_stream__(requested_schema)


class OnlyArray:
    def __arrow_c_array__(self, requested_schema=None):
        return TABLE.to_batches()[0].__arrow_c_array__(requested_schema)


SOURCES = {
    "batch": lambda _: TABLE.to_batches()[0],
    "chunked": lambda _: pa.concat_tables(cut(TABLE, [1, 1, 33])),
    "sliced": lambda _: pa.concat_tables([TABLE[:5], TABLE]).combine_chunks()[5:],
    "struct": lambda _: pa.concat_arrays([TABLE.to_batches()[0].to_struct_array()] * 2)[120:],
    "reader": lambda _: TABLE.to_reader(17),
    "list": lambda _: TABLE.to_batches(17),
    "generator": lambda _: (part.to_pandas() for part in cut(TABLE, [0, 50])),
    "dataset": lambda path: pyarrow.dataset.dataset(path),
    "scanner": lambda path: pyarrow.dataset.dataset(path).scanner(),
    "parquet": lambda path: pq.ParquetFile(path),
    "pandas": lambda _: TABLE.to_pandas().set_axis(range(500, 380, -1)),
    "pandas-objects": lambda _: TABLE.to_pandas().astype(object),
    "pandas-arrow": lambda _: TABLE.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda _: pl.from_arrow(TABLE),
    "polars-lazy": lambda path: pl.scan_parquet(path),
    "duckdb": lambda path: DUCKDB.read_parquet(str(path)),
    "columns": lambda _: TABLE.to_pydict(),
    "records": lambda _: TABLE.to_pylist(),
    "record-array": lambda _: TABLE.to_pandas().to_records(index=False),
    "capsule-stream": lambda _: OnlyStream(),
    "capsule-array": lambda _: OnlyArray(),
}


@pytest.fixture
def parquet(tmp_path):
    pq.write_table(TABLE, tmp_path / "orchard.parquet", row_group_size=50)
    return tmp_path / "orchard.parquet"


@pytest.mark.parametrize("source", SOURCES)
def test_sources(source, parquet):
    model = lv.OneAgainstAll().partial_fit(SOURCES[source](parquet), "fruit")
    assert_array_equal(model.decision_function(SOURCES[source](parquet)), SCORES)
    assert model.score(SOURCES[source](parquet), "fruit") == 1


@pytest.mark.parametrize("source", ["list", "dataset", "parquet", "duckdb", "polars-lazy"])
def test_passes_over_streams_that_can_start_again(source, parquet):
    model = one_pass(passes=3).fit(SOURCES[source](parquet), "fruit")
    expected = one_pass(passes=3).fit(TABLE, "fruit")
    assert_array_equal(model.decision_function(TABLE), expected.decision_function(TABLE))


def test_columns_are_matched_by_name_and_others_are_left_alone():
    reordered = TABLE.select(FEATURES[::-1])
    assert_array_equal(MODEL.decision_function(reordered), SCORES)
    junk = [object()] * len(TABLE)
    assert_array_equal(MODEL.decision_function(reordered.to_pandas().assign(junk=junk)), SCORES)
    assert_array_equal(MODEL.decision_function(reordered.to_pydict() | {"junk": junk}), SCORES)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"size": None},
        {"size": 3},
        {"size": np.float32(0.5)},
        {"size": Decimal("0.5")},
        {"colour": np.nan},
        {"colour": pd.NA},
        {"other": datetime.date(2020, 1, 1)},
        {"other": [1, 2]},
    ],
)
def test_a_dict_of_cells_is_one_row(changes):
    row = TABLE.to_pylist()[7] | changes
    expected = MODEL.decision_function(pd.DataFrame([row]))
    assert_array_equal(MODEL.decision_function(row), expected)
    assert_array_equal(MODEL.decision_function([row]), expected)


def test_a_row_may_hold_lists_and_dicts():
    rows = [{"text": "ab", "tags": ["x", "y"], "counts": {"k": 2.0}}, {"text": "c", "tags": []}]
    model = lv.OneAgainstAll().fit(rows, [1, 2])
    assert model.predict(rows[0]).tolist() == [1]
    assert "counts^k" in model.explain(rows[0])["feature"].to_pylist()


STRINGS = ["oak tree", None, "", "a string of more than twelve bytes", "Élm", "oak tree"]
NUMBERS = [1, None, 0, 7, 100, 3]
LISTS = [[1, 2], None, [0, 4], [None, 3], [5, 5], [7, 0]]
TAGS = [["a", "b"], None, [], ["b", None], ["c"], ["a"]]
MAPS = [{"0": 1, "1": 2}, None, {"1": 4}, {"0": None, "1": 3}, {"0": 5, "1": 5}, {"0": 7}]
KEYS = [pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32(), pa.uint32(), pa.uint64()]
LIST_TYPES = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]
DECIMALS = [pa.decimal128(9, 2), pa.decimal256(50, 20)]
DECIMALS += [pa.decimal32(7, 2), pa.decimal64(9, 2)] if hasattr(pa, "decimal32") else []
TYPES = [
    *[(STRINGS, STRINGS, kind, None) for kind in (pa.large_string(), pa.string_view())],
    *[(STRINGS, STRINGS, pa.dictionary(key, pa.string()), lv.Category()) for key in KEYS],
    *[(NUMBERS, NUMBERS, kind, None) for kind in (*KEYS, pa.float32(), *DECIMALS)],
    (NUMBERS, [n if n is None else np.float16(n) for n in NUMBERS], pa.float16(), None),
    *[(LISTS, LISTS, kind(pa.float32()), None) for kind in LIST_TYPES],
    *[(TAGS, TAGS, kind(pa.string_view()), lv.Category()) for kind in LIST_TYPES],
    (LISTS, LISTS, pa.list_(pa.float64(), 2), None),
]


@pytest.mark.parametrize(
    ("plain", "values", "kind", "spec"), TYPES, ids=[str(case[2]) for case in TYPES]
)
def test_arrow_types_sliced_and_chunked(plain, values, kind, spec):
    labels, table = [0, 1, 2] * 4, pa.table({"x": plain * 2})
    expected = one_pass(features={"x": spec}).fit(table, labels).decision_function(table)
    chunks = [pa.array(values[3:] + values, kind)[3:], pa.array(values, kind)]
    typed = pa.table({"x": pa.chunked_array(chunks)})
    assert_array_equal(one_pass().fit(typed, labels).decision_function(typed), expected)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": pd.Categorical(STRINGS)}),
        pl.DataFrame({"x": STRINGS}, schema={"x": pl.Categorical}),
        pl.DataFrame({"x": STRINGS}, schema={"x": pl.Enum(sorted(set(STRINGS) - {None}))}),
    ],
)
def test_categoricals_are_read_by_value(frame):
    plain, labels = {"x": STRINGS}, [0, 1, 2] * 2
    expected = one_pass(features={"x": lv.Category()}).fit(plain, labels).decision_function(plain)
    assert_array_equal(one_pass().fit(frame, labels).decision_function(plain), expected)


DENSE = np.random.default_rng(0).integers(0, 3, (40, 6)).astype(np.float64)
CLASSES = np.arange(40) % 3


def with_long_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def halves_stored_twice(matrix):
    parts = (matrix.data.repeat(2) / 2, matrix.indices.repeat(2), matrix.indptr * 2)
    return sparse.csr_matrix(parts, matrix.shape)


MATRICES = {
    "float32": DENSE.astype(np.float32),
    "fortran": np.asfortranarray(DENSE),
    "strided": DENSE.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": DENSE[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": DENSE.astype(">f8"),
    "unaligned": np.frombuffer(b"\0" + DENSE.tobytes(), offset=1).reshape(DENSE.shape),
    "integers": DENSE.astype(np.uint8),
    "nan": np.where(DENSE == 0, np.nan, DENSE),
    "masked": np.ma.masked_equal(np.where(DENSE == 0, 9, DENSE), 9),
    "lists": DENSE.tolist(),
    "csr": sparse.csr_matrix(DENSE),
    "csr-float32": sparse.csr_array(DENSE, dtype=np.float32),
    "csr-int64": with_long_indices(sparse.csr_matrix(DENSE)),
    "csr-repeats": halves_stored_twice(sparse.csr_matrix(DENSE)),
    "csc": sparse.csc_matrix(DENSE),
    "coo": sparse.coo_array(DENSE),
    "stream": [DENSE[:9], sparse.csr_matrix(DENSE[9:20]), DENSE[20:].astype(np.float32)],
}


@pytest.mark.parametrize("form", MATRICES)
def test_matrices(form):
    # A sparse matrix has plain numbers, for which a missing one is 0.
    plain = lv.OneAgainstAll().partial_fit(MATRICES["csr"], CLASSES)
    assert_array_equal(plain.decision_function(MATRICES[form]), plain.decision_function(DENSE))
    same = {"csr": "csr", "csc": "csr", "coo": "csr", "mas": "nan", "nan": "masked"}.get(form[:3])
    same = "csr" if form == "stream" else same  # one of its batches is sparse
    expected = lv.OneAgainstAll().partial_fit(MATRICES.get(same, DENSE), CLASSES)
    model = lv.OneAgainstAll().partial_fit(MATRICES[form], CLASSES)
    assert_array_equal(model.decision_function(DENSE), expected.decision_function(DENSE))


def test_a_map_with_numbers_for_keys_is_a_list():
    lists, maps = {"x": pa.array(LISTS)}, {"x": pa.array(MAPS, pa.map_(pa.string(), pa.int32()))}
    uneven = {"x": pa.array([*LISTS[:-1], [7]])}
    expected = one_pass().fit(uneven, [0, 1, 2] * 2).decision_function(lists)
    assert_array_equal(one_pass().fit(maps, [0, 1, 2] * 2).decision_function(maps), expected)


@pytest.mark.parametrize("wrap", [list, np.array, pa.array, pd.Series, pl.Series, pd.Categorical])
@pytest.mark.parametrize("names", [["b", "a"], [2**40, -3], [True, False]])
def test_labels_come_back_as_they_were_given(wrap, names):
    model = lv.OneAgainstAll().fit(["oak", "elm"], wrap(names))
    assert repr(model.classes_.tolist()) == repr(sorted(names))
    assert repr(model.predict(["oak", "elm"]).tolist()) == repr(names)


def test_a_label_left_among_the_features_is_reported():
    frame = TABLE.to_pandas()
    with pytest.warns(UserWarning, match="y is also the column 'fruit'"):
        lv.OneAgainstAll().fit(frame, frame["fruit"])


def addresses(table):
    batches = table.to_batches() if isinstance(table, pa.Table) else table
    columns = (batch[name] for batch in batches for name in FEATURES)
    return [buffer.address for column in columns for buffer in column.buffers() if buffer]


@pytest.mark.parametrize("source", ["batch", "list", "reader", "pandas-arrow", "capsule-stream"])
def test_the_core_gets_the_users_own_buffers(source):
    batches = list(open_data(SOURCES[source](None)).batches(FEATURES))
    assert set(addresses(batches)) == set(addresses(TABLE))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda values: values.reshape(-1, 1),
        lambda values: values.reshape(-1, 2)[::-1, :1],
        lambda values: sparse.csr_matrix((values, [0] * 4, range(5)), copy=False),
        lambda values: pa.table({"x": values, "unused": values}),
        lambda values: pd.DataFrame({"x": values}, copy=False),
        lambda values: pl.DataFrame({"x": values}),
    ],
)
def test_buffers_are_read_in_place(wrap):
    values = np.arange(1.0, 5)
    X = wrap(values)
    model = one_pass(
        lv.Regressor, target_scale=1, features=["x"] if hasattr(X, "columns") else None
    )
    before = model.fit(X, np.arange(X.shape[0])).decision_function(X)
    backend = model._trained.backend
    prepared = model._dataset(open_data(X)).input(backend.schema)
    values *= 5
    after = backend.model.predict(prepared, "scores", 1, None, None).values
    assert (abs(after - before) > 0.01).all()


BAD_TRAINING = [
    ({"x": [1, 2]}, ["a", None], r"column 'y', row 1: found null"),
    ({"x": [1, 2]}, ["a", np.nan], r"column 'y', row 1: found null"),
    ({"x": [1, 2]}, [1, np.nan], r"column 'y', row 1"),
    ({"x": [1, 2]}, [1, 0.5], r"column 'y', row 1.*continuous"),
    ({"x": [1, 2]}, ["a", 1], r"column 'y', row 1"),
    ({"x": [1, 2]}, [1, 2, 3], r"column 'y'.*it has 3"),
    ({"x": [1, 2]}, [1], r"column 'y'.*it has 1"),
    ({"x": [1, 2]}, "label", r"column 'label', row 0.*missing"),
    ({"x": [1, 2], "z": [1]}, [1, 2], "unequal lengths"),
    ({"x": [1, b"a"]}, [1, 2], r"column 'x', row 1"),
    ({"x": [[1.0, 2.0], [np.inf]]}, [1, 2], r"column 'x', row 1.*position 0"),
    ({"x": [b"bytes"]}, [1], r"column 'x', row 0.*Binary.*not supported"),
    ({"x": ["\ud800"]}, [1], r"column 'x', row 0"),
    ({"y": [1, 2]}, "y", "no column of features"),
    (pa.table([[1], [2]], names=["x", "x"]), [1], r"column 'x'.*several"),
    (pd.DataFrame([[1, 2]], columns=["x", "x"]), [1], r"column 'x'.*several"),
    (pd.DataFrame(index=[0, 1]), [1, 2], "no column"),
    ([{"x": 1}, None], [1, 2], "row 1"),
    ([[1, 2], [3]], [1, 2], "unequal lengths"),
    (sparse.csr_matrix([[1, 2], [3, np.inf]]), [1, 2], r"column '?1'?, row 1"),
    (np.array([["a", "b"]]), [1], "named columns"),
    (np.ones(3), [1, 2, 3], "Reshape"),
    ("train.vw", None, "read_vw"),
    (7, [1], "X is int"),
]


@pytest.mark.parametrize(("X", "y", "message"), BAD_TRAINING, ids=[c[2] for c in BAD_TRAINING])
def test_bad_training_data(X, y, message):
    with pytest.raises(lv.DataError, match=message):
        lv.OneAgainstAll().fit(X, y)


def test_bad_data_for_a_trained_model():
    on_arrays = lv.OneAgainstAll().fit(DENSE, CLASSES)
    stray = sparse.csr_matrix(DENSE)
    stray.indices[-1] = 6
    for model, X, message in [
        (on_arrays, DENSE[:, :5], "5 features"),
        (on_arrays, TABLE, "trained on arrays"),
        (on_arrays, stray, "row 39"),
        (MODEL, DENSE, "trained on named columns"),
        (MODEL, {"colour": ["red"]}, "column 'note'.*missing"),
        (MODEL, {"colour": "red", "note": "", "size": "big"}, "column 'size'.*found 'big'"),
        (MODEL, TABLE.append_column("size", TABLE["size"]), "column 'size'.*several"),
        (MODEL, [TABLE, TABLE.drop_columns("size")], "column 'size', row 120"),
    ]:
        with pytest.raises(lv.DataError, match=message):
            model.predict(X)


def test_an_error_in_the_users_generator_keeps_its_type():
    def batches():
        yield TABLE
        raise ZeroDivisionError

    model, expected = lv.OneAgainstAll(), lv.OneAgainstAll().fit(iter([TABLE]), "fruit")
    with pytest.raises(ZeroDivisionError):
        model.fit(batches(), "fruit")
    assert_array_equal(model.decision_function(TABLE), expected.decision_function(TABLE))
