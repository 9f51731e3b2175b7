"""`fit` mixes the rows of streams that can be read again; and choosing columns."""

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from estimator_support import one_pass, orchard, state

import leveret as lv
from leveret._data.sources import open_data
from leveret._data.tables import Roles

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
        "own filter": lambda: ds.dataset(folder / "one.parquet").filter(ds.field("row") >= 0),
        "row groups": lambda: pq.ParquetFile(folder / "one.parquet"),
        "dataset of row groups": lambda: ds.dataset(folder / "one.parquet"),
        "batches": lambda: SORTED.to_batches(999),
    }


@pytest.mark.parametrize(
    "name",
    ["partitions", "filtered", "own filter", "row groups", "dataset of row groups", "batches"],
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


@pytest.mark.parametrize("name", ["row groups", "own filter", "batches"])
@pytest.mark.parametrize("form", [np.asarray, pa.array])
def test_arrays_follow_their_rows(streams, name, form):
    apart = new(passes=2).fit(streams[name](), form(LABELS), form(np.arange(len(LABELS)) * 1.0))
    named = new(passes=2).fit(streams[name](), "label", "row")
    assert np.array_equal(*(model.decision_function({"x": "same"}) for model in (apart, named)))
    with pytest.raises(lv.DataError, match="'y'"):
        new().fit(streams[name](), LABELS[:-1])


def test_every_stretch_has_each_part_in_proportion_and_a_look_leaves_no_trace(streams):
    def passes(*, look):
        stream = open_data(streams["dataset of row groups"]())
        stream.interleave(0)
        if look:
            first = pa.Table.from_batches(stream.leading(["label"], Roles(), 500))
            assert (len(first), len(first["label"].unique())) == (500, 5)
        return [np.concatenate([part["row"] for part in stream.batches(["row"])]) for _ in "12"]

    first, second = passes(look=False)
    assert np.array_equal(passes(look=True), [first, second])
    assert np.array_equal(np.sort(first), SORTED["row"]) and not np.array_equal(first, second)
    for stretch in np.split(LABELS[first.astype(int)], 28):
        assert np.bincount(stretch) / 5000 == pytest.approx(np.divide(SIZES, 140_000), abs=0.03)


def test_a_filter_holds_and_a_bad_label_is_found_in_its_array(streams):
    rows = streams["dataset of row groups"]().filter(ds.field("row") >= 50_000)
    labels = LABELS[50_000:].astype(float)
    assert new().fit(rows, labels).rows_learned_ == rows.count_rows() == 90_000
    labels[77_777] = np.nan
    with pytest.raises(lv.DataError, match="column 'y', row 77777"):
        new().fit(rows, labels)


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
        "twice": [0, *range(399)],
        "code": [f"u{n}" for n in spread],
    }.items():
        table = TABLE.append_column(name, pa.array(values))
        with pytest.warns(UserWarning, match=f"'{name}' looks like an identifier.*exclude="):
            lv.OneAgainstAll().fit(table, "fruit")
        lv.OneAgainstAll(exclude=[name]).fit(table, "fruit")
    seconds = 1_700_000_000 + np.arange(400)
    for values in (
        spread,
        seconds,
        seconds.astype("M8[s]").astype(str),
        (spread / 100).astype(str),
    ):
        lv.OneAgainstAll().fit(TABLE.append_column("other", pa.array(values)), "fruit")
    assert not recwarn.list
