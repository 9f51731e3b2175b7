"""Awkward columns and rows give the model of their plain equivalents."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimator_support import one_pass
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeClassifier

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = [0, 1, 2, 1]
IDS = [uuid.UUID(int=7**power) for power in (40, 41, 42, 41)]
MONTHS = pd.PeriodIndex(["2020-01", None, "1960-11", "2020-03"], freq="M")
BINS = pd.cut([0.5, np.nan, 7, 2], 3)
GRID = np.arange(24.0).reshape(4, 2, 3)


def coded(values):
    return pa.array([None if pd.isna(v) else str(v) for v in values]).dictionary_encode()


def marked(name, storage):
    """As pyarrow holds an extension type, whether it knows it or not."""
    notes = {"ARROW:extension:name": name, "ARROW:extension:metadata": ""}
    return pa.table([storage], schema=pa.schema([pa.field("x", storage.type, metadata=notes)]))


def reread(table):
    return pa.ipc.read_record_batch(
        table.to_batches()[0].serialize(), pa.ipc.read_schema(table.schema.serialize())
    )


FLAGS = marked("arrow.bool8", pa.array([1, 0, None, 5], pa.int8()))
UUIDS = marked("arrow.uuid", pa.array([each.bytes for each in IDS], pa.binary(16)))
TENSOR = pa.fixed_shape_tensor(pa.float64(), [3, 2], permutation=[1, 0])
STORED = pa.array(GRID.transpose(0, 2, 1).reshape(4, 6).tolist(), TENSOR.storage_type)
MIXED = [101, "B7", 2.0, None]
CASES = {
    "cut": (pd.DataFrame({"x": BINS}), coded(BINS)),
    "intervals": (pd.DataFrame({"x": pd.interval_range(0, 4)}), coded(pd.interval_range(0, 4))),
    "interval objects": ({"x": list(BINS)}, coded(BINS)),
    "periods": (pd.DataFrame({"x": MONTHS}), coded(MONTHS)),
    "quarters": (pa.table({"x": MONTHS.asfreq("Q").array}), coded(MONTHS.asfreq("Q"))),
    "period objects": ({"x": list(MONTHS)}, coded(MONTHS)),
    "bool8": (reread(FLAGS), [True, False, None, True]),
    "unknown bool8": (FLAGS, [True, False, None, True]),
    "uuid": (reread(UUIDS), coded(IDS)),
    "uuid objects": ({"x": IDS}, coded(IDS)),
    "json": (reread(marked("arrow.json", pa.array(["1", "[]", "2", "1"]))), ["1", "[]", "2", "1"]),
    "tensor": (
        pa.table({"x": pa.ExtensionArray.from_storage(TENSOR, STORED)}),
        GRID.reshape(4, 6).tolist(),
    ),
    "matrix": ({"x": GRID[:, 0]}, GRID[:, 0].tolist()),
    "dummies": (pd.get_dummies(list("xyxy"), sparse=True)[["x"]], [True, False] * 2),
    "sparse": (pd.DataFrame({"x": pd.arrays.SparseArray([1, np.nan, 2, 0])}), [1, None, 2, 0]),
    "big-endian": ({"x": np.arange(4, dtype=">f4")}, [0, 1, 2, 3]),
    "masked": ({"x": np.ma.masked_equal([1, 9, 2, 3], 9)}, [1, None, 2, 3]),
    "huge": ({"x": [2**70, 1, None, 2]}, [2.0**70, 1, None, 2]),
    "numbered keys": ({"x": [{}, {1: 2}, None, {0: 1}]}, [{}, {"1": 2}, None, {"0": 1}]),
    "mixed categorical": (pd.DataFrame({"x": pd.Categorical(MIXED)}), coded([101, "B7", 2, None])),
}
if hasattr(pl, "Int128"):
    for top in (5, 2**127 - 1):
        wide = pl.DataFrame({"x": [1, None, top, 3]}, schema={"x": pl.Int128})
        CASES[f"Int128 {top}"] = (wide, [1, None, float(top), 3])
        CASES[f"lazy Int128 {top}"] = (wide.lazy(), [1, None, float(top), 3])


@pytest.mark.parametrize("name", CASES)
def test_columns(name):
    X, plain = CASES[name][0], {"x": CASES[name][1]}
    expected, model = (one_pass(classes=[0, 1, 2]).fit(each, LABELS) for each in (plain, X))
    assert_array_equal(model.decision_function(X), expected.decision_function(plain))
    assert_array_equal(model.decision_function(plain), expected.decision_function(plain))


def test_an_old_model_reads_as_it_did():
    model = lv.load(Path(__file__).with_name("periods-v1.lvr"))
    frame = pd.DataFrame({"month": MONTHS}, index=[3, 0, 2, 1])
    numbers = {"month": [600, None, -110, 602], "__index_level_0__": [3, 0, 2, 1]}
    assert model.feature_names_in_.tolist() == list(numbers)
    table = pa.Table.from_pandas(frame)
    assert_array_equal(model.decision_function(table), model.decision_function(numbers))


def test_codes_of_mixed_types():
    spec, plain = {"x": lv.Category()}, {"x": ["101", "B7", "2", None]}
    expected = (
        one_pass(features=spec, classes=[0, 1, 2]).fit(plain, LABELS).decision_function(plain)
    )
    rows = [{"x": code} for code in MIXED]
    for X in ({"x": MIXED}, pd.DataFrame(rows), rows, iter(rows)):
        model = one_pass(features=spec, classes=[0, 1, 2]).fit(X, LABELS)
        assert_array_equal(np.vstack([model.decision_function(row) for row in rows]), expected)
    undeclared = [one_pass().fit(X, LABELS).decision_function(X) for X in ({"x": MIXED}, plain)]
    assert_array_equal(*undeclared)


DENSE = np.array([[1, 0.0], [np.nan, 2], [0, 3], [np.nan, 1]])
HIDDEN = np.ma.masked_equal(np.nan_to_num(DENSE, nan=-99).astype(int), -99)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("learner", [None, DecisionTreeClassifier(random_state=0)])
@pytest.mark.parametrize(
    "make",
    [
        lambda: HIDDEN,
        lambda: list(HIDDEN),
        lambda: np.matrix(DENSE),
        lambda: np.where(np.isnan(DENSE), pd.NA, DENSE),
    ],
)
def test_matrices_with_gaps(learner, make):
    probe = np.vstack([DENSE, [[-99, 1], [-99, 2], [50, 1]]])
    expected = one_pass(lv.OneAgainstAll, learner).fit(DENSE, LABELS).decision_function(probe)
    model = one_pass(lv.OneAgainstAll, learner).fit(make(), LABELS)
    assert_array_equal(model.decision_function(probe), expected)
    assert_array_equal(model.decision_function(make()), expected[:4])


@pytest.mark.parametrize("labels", [[1, 2, 3, 1], list("abca"), [True, False] * 2])
def test_masked_labels_and_weights_are_missing(labels):
    mask = [False, False, True, False]
    with pytest.raises(lv.DataError, match="'y', row 2: found null"):
        one_pass().fit(DENSE, np.ma.array(labels, mask=mask))
    with pytest.raises(lv.DataError, match="'sample_weight', row 2: found null"):
        one_pass().fit(DENSE, labels, np.ma.array(np.ones(4), mask=mask))


FRAME = pd.DataFrame({"text": ["hi", "yo", "ho", "yo"], "plan": list("abcb")}, index=list("pqrs"))
MODEL = one_pass().fit(FRAME, LABELS)


@pytest.mark.parametrize(
    "row",
    [
        FRAME.iloc[1],
        pd.Series({"text": "yo", "plan": "b"}),
        list(FRAME.itertuples())[1],
        FRAME.to_records()[1],
        pa.array(FRAME.to_dict("records"))[1],
    ],
)
def test_one_row(row):
    assert_array_equal(MODEL.decision_function(row), MODEL.decision_function(FRAME)[1:2])
    assert MODEL.explain(row) == MODEL.explain(FRAME[1:2])


def test_a_column_with_a_string_index_is_no_row():
    column = FRAME["text"].set_axis(["text", "a", "b", "c"])
    assert len(one_pass().fit(column, LABELS).predict(column)) == 4


def test_an_absent_key_is_a_missing_value():
    expected = MODEL.decision_function({"text": "hi", "plan": None})
    for X in ({"text": "hi"}, {"text": "hi", "id": 1}, [{"text": "hi"}], iter([{"text": "hi"}])):
        assert_array_equal(MODEL.decision_function(X), expected)
    for X in ({"body": "hi"}, [{"body": "hi"}], [{}]):
        with pytest.raises(lv.DataError, match="missing"):
            MODEL.predict(X)
    with pytest.warns(UserWarning, match="no row has the key 'cost'"):
        one_pass(features=["text", "cost"]).fit(FRAME.to_dict("records"), LABELS)


def test_sparse_dicts_equal_their_full_table():
    random = np.random.default_rng(0)
    values = [1.5, "oak elm", True, ["a", "b"]]
    keys = random.integers(400, size=(300, 4)).tolist()
    rows = [{"bias": 1} | {f"k{key}": values[key % 4] for key in row} for row in keys]
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({name: [row.get(name) for row in rows] for name in names})
    labels = random.integers(3, size=300)
    expected = lv.OneAgainstAll().fit(table, labels).decision_function(table)
    assert_array_equal(lv.OneAgainstAll().fit(rows, labels).decision_function(rows), expected)
    rows[7]["rare"], rows[250]["rare"] = 1, b"one"
    with pytest.raises(lv.DataError, match="'rare', row 250"):
        lv.OneAgainstAll().fit(rows, labels)


@pytest.mark.parametrize("form", [list, pd.DataFrame, iter])
def test_new_keys_are_reported_once(form):
    model = lv.OneAgainstAll().partial_fit([{"bias": 1}], [0])
    with pytest.warns(UserWarning, match="new keys.*'oak'.*features="):
        model.partial_fit(form([{"bias": 1, "oak": 1}]), [1])
    model.partial_fit(form([{"bias": 1, "elm": 1}]), [1])
    lv.OneAgainstAll(features=["bias"]).partial_fit(form([{"bias": 1, "oak": 1}]), [0])


def test_prose_stored_as_a_category_is_reported():
    texts, labels = [f"where is parcel {n} now" for n in range(60)], [0, 1] * 30
    frame = pd.DataFrame({"x": pd.Categorical(texts)})
    for X in (frame, iter([frame]), pl.DataFrame({"x": texts}, schema={"x": pl.Categorical})):
        with pytest.warns(UserWarning, match=r"'x' is stored as a category.*Text\(\)"):
            one_pass().fit(X, labels)
    one_pass(features={"x": lv.Text()}).fit(frame, labels)
    one_pass().fit(frame.iloc[[0, 1, 2] * 20], labels)


def test_an_index_saved_in_a_csv_file_is_left_out():
    model = one_pass().fit(FRAME.assign(**{"Unnamed: 0": range(4)}), LABELS)
    assert model.columns_["Unnamed: 0"] is None
