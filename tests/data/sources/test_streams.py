"""Every library's streams are read, and read once."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from estimator_support import DUCKDB, FEATURES, FRUITS, cut, orchard
from numpy.testing import assert_array_equal

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TABLE = orchard().select([*FEATURES, "fruit"])
TABLE = TABLE.set_column(2, "size", pa.array(np.arange(120) % 7 + 0.5))
MODEL = lv.OneAgainstAll().partial_fit(TABLE, "fruit")
SCORES = MODEL.decision_function(TABLE)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    pq.write_table(TABLE, folder / "t.parquet", row_group_size=50)
    pq.write_table(
        pa.concat_tables([TABLE, TABLE.set_column(2, "size", pa.array([-1.0] * 120))]),
        folder / "more.parquet",
    )
    pyarrow.csv.write_csv(TABLE, folder / "t.csv")
    pyarrow.orc.write_table(TABLE, folder / "t.orc")
    TABLE.to_pandas().to_json(folder / "t.json", orient="records", lines=True)
    TABLE.to_pandas().to_stata(folder / "t.dta", write_index=False)
    for name, new in {"t.arrow": pa.ipc.new_file, "t.arrows": pa.ipc.new_stream}.items():
        with new(folder / name, TABLE.schema) as writer:
            writer.write_table(TABLE, 50)
    return lambda name: str(folder / name)


def fragment(path):
    return next(iter(ds.dataset(path).get_fragments()))


REPLAYABLE = {
    "fragment": lambda at: fragment(at("t.parquet")),
    "row groups": lambda at: fragment(at("t.parquet")).split_by_row_group(),
    "ipc file": lambda at: pa.ipc.open_file(at("t.arrow")),
    "orc": lambda at: pyarrow.orc.ORCFile(at("t.orc")),
    "filtered": lambda at: pq.ParquetDataset(at("more.parquet"), filters=[("size", ">", 0)]),
    "relation": lambda at: DUCKDB.sql(f"from '{at('t.parquet')}'"),
    "lazy": lambda at: pl.scan_csv(at("t.csv")),
}
ONE_SHOT = {
    "pandas csv": lambda at: pd.read_csv(at("t.csv"), chunksize=50),
    "pandas json": lambda at: pd.read_json(at("t.json"), lines=True, chunksize=50),
    "pandas stata": lambda at: pd.read_stata(at("t.dta"), chunksize=50),
    "arrow csv": lambda at: pyarrow.csv.open_csv(at("t.csv")),
    "ipc stream": lambda at: pa.ipc.open_stream(at("t.arrows")),
    "tagged": lambda at: ds.dataset(at("t.parquet")).scanner().scan_batches(),
    "fragments": lambda at: ds.dataset(at("t.parquet")).get_fragments(),
    "result": lambda at: DUCKDB.cursor().execute(f"from '{at('t.parquet')}'"),
    "slices": lambda _: pl.from_arrow(TABLE).iter_slices(50),
    "dicts": lambda _: iter(TABLE.to_pylist()),
    "reader": lambda _: TABLE.to_reader(50),
}
if hasattr(pl.LazyFrame, "collect_batches"):
    ONE_SHOT["polars batches"] = lambda at: pl.scan_csv(at("t.csv")).collect_batches()
if hasattr(pl, "read_csv_batched"):
    ONE_SHOT["polars csv"] = lambda at: pl.read_csv_batched(at("t.csv"))


@pytest.mark.parametrize("name", REPLAYABLE)
def test_streams_that_start_again(name, files):
    stream = REPLAYABLE[name](files)
    model = lv.OneAgainstAll().partial_fit(stream, "fruit")
    assert_array_equal(model.decision_function(stream), SCORES)
    assert lv.OneAgainstAll(passes=2).fit(stream, "fruit").score(stream, "fruit") == 1


@pytest.mark.parametrize("name", ONE_SHOT)
def test_streams_that_are_read_once(name, files):
    model = lv.OneAgainstAll().partial_fit(ONE_SHOT[name](files), "fruit")
    stream = ONE_SHOT[name](files)
    assert_array_equal(model.decision_function(stream), SCORES)
    for again in (model.predict, lambda spent: model.partial_fit(spent, "fruit")):
        with pytest.raises((UserWarning, lv.DataError), match="only once"):
            again(stream)


@pytest.mark.parametrize(
    "X",
    [7, None, {1, 2}, iter("ab"), ds.field("x"), pl.col("x"), TABLE.to_pandas().groupby("fruit")],
)
def test_other_objects_are_told_what_works(X):
    with pytest.raises(TypeError, match="DuckDB relation") as caught:
        MODEL.predict(X)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), lv.DataError)


@pytest.mark.parametrize("name", ["*", "^a.*$", "a.b", 'x"y', "a, b", "A", "[0]"])
def test_names_are_not_patterns(name, tmp_path):
    table = pa.table({name: ["p", "q"], "a": ["r", "r"], "ab": [1, 2], "y": [0, 1]})
    expected = lv.OneAgainstAll(features=[name]).partial_fit(table, "y").decision_function(table)
    pq.write_table(table, path := tmp_path / "t.parquet")
    forms = [
        pl.scan_parquet(path),
        pl.DataFrame(table.to_pydict()),
        ds.dataset(path),
        pq.ParquetFile(path),
    ]
    for X in forms + [DUCKDB.from_arrow(table)] * (name != "A"):
        model = lv.OneAgainstAll(features=[name]).partial_fit(X, "y")
        assert_array_equal(model.decision_function(X), expected)


@pytest.mark.parametrize("keywords", [{}, {"cost_matrix": 1 - np.eye(3)}])
def test_allowed_classes_come_from_the_same_reading(keywords):
    table = TABLE.append_column("open", pa.array([[FRUITS[row % 3]] for row in range(120)]))
    orders = []

    class Unordered:
        def __iter__(self):
            orders.append(np.random.default_rng(len(orders)).permutation(120))
            return iter(cut(table.take(orders[-1]), [50]))

    for stream in (Unordered, lambda: iter(Unordered())):
        orders.clear()
        found = MODEL.predict(stream(), allowed="open", **keywords)
        (order,) = orders
        assert found.tolist() == [FRUITS[row % 3] for row in order]
    for X in (pl.from_arrow(table).lazy(), DUCKDB.from_arrow(table)):
        assert MODEL.predict(X, allowed="open", **keywords).tolist() == FRUITS * 40


def test_a_bad_allowed_class_has_its_row_in_the_stream():
    table = TABLE[:4].append_column("open", pa.array([["lime"], None, ["lime"], ["fig"]]))
    with pytest.raises(lv.DataError, match="column 'open', row 3: found class 'fig'"):
        MODEL.predict(iter(cut(table, [2])), allowed="open")


@pytest.mark.parametrize("index", [None, "number"])
def test_a_pandas_index_is_no_feature(index, tmp_path):
    frame = TABLE.to_pandas().sample(frac=1, random_state=0).rename_axis(index)
    frame.to_parquet(path := tmp_path / "t.parquet")
    table = pq.read_table(path)
    forms = [table, table.to_reader(), table.to_batches(), pq.ParquetFile(path), fragment(path)]
    forms += [ds.dataset(path), ds.dataset(path).scanner()]
    if index is None:
        forms += [pl.scan_parquet(path), pl.read_parquet(path), DUCKDB.read_parquet(str(path))]
    for X in forms:
        assert lv.OneAgainstAll().fit(X, "fruit").feature_names_in_.tolist() == FEATURES
    name = index or "__index_level_0__"
    assert lv.OneAgainstAll(features=[name]).fit(table, "fruit").n_features_in_ == 1


@pytest.mark.parametrize(
    "form", [lambda t: t, pa.Table.to_pandas, pa.Table.to_reader, ds.dataset, pa.Table.to_pydict]
)
def test_a_missing_column_is_set_beside_those_found(form):
    table = TABLE.rename_columns(["colour", "notes", "size", "fruit"])
    for X in (table, table.drop_columns("fruit")):
        with pytest.raises(lv.DataError, match=r"'note', row 0.*'colour', 'notes'.*mean 'notes'"):
            MODEL.predict(form(X))


@pytest.mark.parametrize(
    "form", [lambda t: t, pa.Table.to_pandas, pl.from_arrow, pa.Table.to_reader]
)
@pytest.mark.parametrize("by_name", [True, False])
def test_blank_labels_are_counted_once(form, by_name):
    table, model = pa.table({"x": list("pqrs"), "y": ["a", "", " ", "b"]}), lv.OneAgainstAll()
    given = (table, "y") if by_name else (table.select(["x"]), table["y"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            model.partial_fit(form(given[0]), given[1])
    assert [str(each.message)[:24] for each in caught] == ["2 rows had a blank label"]
