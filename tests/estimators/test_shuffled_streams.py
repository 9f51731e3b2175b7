"""`fit` mixes the rows of streams that can be read again; and choosing columns."""

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from estimator_support import one_pass, orchard, state

import leveret as lv

SIZES = [60_000, 30_000, 20_000, 20_000, 10_000]
LABELS = np.repeat(np.arange(5), SIZES)
# Only a model that has seen the classes mixed gives each its share.
SORTED = pa.table(
    {"x": pa.array(["same"] * len(LABELS)), "row": np.arange(len(LABELS)) * 1.0, "label": LABELS}
)


def new(**keywords):
    return lv.OneAgainstAll(lv.Linear("softmax", 0.05), **{"features": ["x"]} | keywords)


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sorted")
    pq.write_to_dataset(SORTED, folder / "parts", partition_cols=["label"], use_threads=False)
    pq.write_table(SORTED, folder / "one.parquet", row_group_size=5000)
    return {
        "partitions": lambda: ds.dataset(folder / "parts", partitioning="hive"),
        "filtered": lambda: pq.ParquetDataset(folder / "parts", filters=[("row", ">=", 0)]),
        "row groups": lambda: pq.ParquetFile(folder / "one.parquet"),
        "dataset of row groups": lambda: ds.dataset(folder / "one.parquet"),
        "batches": lambda: SORTED.to_batches(999),
    }


@pytest.mark.parametrize(
    "name", ["partitions", "filtered", "row groups", "dataset of row groups", "batches"]
)
def test_streams_sorted_by_label_are_mixed(streams, name):
    model = new().fit(streams[name](), "label")
    assert model.rows_learned_ == len(LABELS)
    assert model.predict_proba({"x": "same"})[0] == pytest.approx(
        np.divide(SIZES, len(LABELS)), abs=0.03
    )
    assert state(new(threads=1).fit(streams[name](), "label")) == state(model)
    with pytest.warns(UserWarning, match="long runs of one class"):
        assert new(shuffle=False).fit(streams[name](), "label").predict({"x": "same"}) == [4]


def test_batch_boundaries_have_no_say_and_seeds_do():
    models = [
        new(random_state=seed).fit(SORTED.to_batches(size), "label")
        for seed, size in [(0, 777), (0, 50_000), (1, 777)]
    ]
    first, same, other = (model.decision_function({"x": "same"}).tolist() for model in models)
    assert first == same != other


def test_a_bad_row_is_named_as_the_user_counts(tmp_path):
    numbers = np.ones(len(LABELS))
    numbers[77_777] = np.inf
    pq.write_table(pa.table({"x": numbers, "label": LABELS}), tmp_path / "f", row_group_size=5000)
    with pytest.raises(lv.DataError, match="column 'x', row 77777"):
        new().fit(ds.dataset(tmp_path / "f"), "label")
    with pytest.warns(UserWarning, match="row 77777"):
        new(on_error="skip").fit(ds.dataset(tmp_path / "f"), "label")


def test_labels_given_apart_stay_with_their_rows_and_groups_stay_whole():
    labels = np.arange(70_000) // 7 % 3
    batches = pa.table({"x": labels.astype(str), "g": np.arange(70_000) // 14}).to_batches(1000)
    assert new().fit(batches, labels).score(batches, labels) == 1
    ranker = lv.CandidateRanker(group="g").fit(batches, labels)
    assert (ranker.rows_learned_, ranker.evaluate(batches, labels).accuracy) == (5000, 1)


TABLE = orchard(400).select(["colour", "size", "basket", "fruit"])


def test_exclude_and_overrides_are_short_for_features(tmp_path):
    short = one_pass(exclude=["size"], overrides={"basket": lv.Category()}).fit(TABLE, "fruit")
    long = one_pass(features={"colour": None, "basket": lv.Category()}).fit(TABLE, "fruit")
    short.save(tmp_path / "model")
    loaded = lv.load(tmp_path / "model")
    assert (loaded.exclude, loaded.overrides) == (["size"], {"basket": lv.Category()})
    rows = TABLE.drop_columns("size")
    assert loaded.decision_function(rows).tolist() == long.decision_function(rows).tolist()
    with pytest.raises(ValueError, match="exclude cannot change"):
        loaded.partial_fit(TABLE, "fruit").set_params(exclude=[]).partial_fit(TABLE, "fruit")
    ranker = lv.CandidateRanker(group="basket", exclude="fruit").fit(TABLE, "size")
    assert ranker.feature_names_in_.tolist() == ["colour"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"exclude": ["Size"]}, "'size' differs only in case"),
        ({"overrides": {"zip": lv.Category()}}, "column 'zip'.*missing"),
        ({"overrides": {"fruit": lv.Category()}}, "in overrides, but is not a feature"),
        ({"overrides": {"size": "category"}}, "expected Text"),
        ({"exclude": ["colour", "size", "basket"]}, "no column of features"),
    ],
)
def test_bad_choices_of_columns(keywords, message):
    with pytest.raises(ValueError, match=message):
        lv.OneAgainstAll(**keywords).fit(TABLE, "fruit")


def test_identifiers_get_a_warning(recwarn):
    spread = np.random.default_rng(0).permutation(400) * 1009
    for name, values in {
        "n": range(400),
        "user_id": spread,
        "code": [f"u{n}" for n in spread],
    }.items():
        table = TABLE.append_column(name, pa.array(values))
        with pytest.warns(UserWarning, match=f"'{name}' looks like an identifier.*exclude="):
            lv.OneAgainstAll().fit(table, "fruit")
        lv.OneAgainstAll(exclude=[name]).fit(table, "fruit")
    lv.OneAgainstAll().fit(TABLE.append_column("cents", pa.array(spread)), "fruit")
    assert not recwarn.list
