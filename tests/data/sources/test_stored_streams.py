"""`fit` reads a stream into a temporary file, or window by window if the disk is too small."""

import os
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from estimator_support import state

import leveret as lv
from leveret._data.sources import spool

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


@pytest.fixture(params=["room", "no room"])
def disk(request, monkeypatch):
    if request.param == "no room":
        monkeypatch.setattr(spool, "MOST_DISK_BYTES", 900_000)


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


@pytest.mark.usefixtures("disk")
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


@pytest.mark.usefixtures("disk")
def test_a_bad_row_is_named_as_the_user_counts(tmp_path):
    numbers = np.ones(len(LABELS))
    numbers[77_777] = -1
    pq.write_table(SORTED.append_column("w", [numbers]), tmp_path / "f", row_group_size=5000)
    with pytest.raises(lv.DataError, match="column 'w', row 77777"):
        new().fit(ds.dataset(tmp_path / "f"), "label", "w")
    with pytest.warns(UserWarning, match="row 77777"):
        new(on_error="skip").fit(ds.dataset(tmp_path / "f"), "label", "w")


@pytest.mark.usefixtures("disk")
def test_labels_given_apart_stay_with_their_rows_and_groups_stay_whole():
    labels = np.arange(70_000) // 7 % 3
    batches = pa.table({"x": labels.astype(str), "g": np.arange(70_000) // 14}).to_batches(1000)
    assert new().fit(batches, labels).score(batches, labels) == 1
    ranker = lv.CandidateRanker(group="g").fit(batches, labels)
    assert (ranker.rows_learned_, ranker.evaluate(batches, labels).accuracy) == (5000, 1)


@pytest.mark.parametrize("name", ["row groups", "dataset of row groups", "own filter"])
def test_beyond_the_budget_parts_come_in_shuffled_order(streams, name, monkeypatch):
    monkeypatch.setattr(spool, "MOST_DISK_BYTES", 900_000)
    sizes, close = [], spool.Spool.close
    monkeypatch.setattr(spool.Spool, "close", lambda own: (sizes.append(own.bytes), close(own)))
    model = new(passes=2).fit(streams[name](), "label")
    assert 900_000 < max(sizes) < 1_100_000 < sum(sizes) / 4
    assert model.rows_learned_ == len(LABELS)
    assert model.predict({"x": "same"}) == [0]


def test_beyond_the_budget_a_generator_gets_one_pass(monkeypatch):
    monkeypatch.setattr(spool, "MOST_DISK_BYTES", 900_000)
    mixed = SORTED.take(np.random.default_rng(0).permutation(len(SORTED)))
    assert new().fit(iter(mixed.to_batches(999)), "label").rows_learned_ == len(LABELS)
    with pytest.raises(ValueError, match="passes=2 would read the data again"):
        new(passes=2).fit(iter(mixed.to_batches(999)), "label")


def test_the_budget_leaves_half_of_the_free_space(monkeypatch):
    usage = spool.shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(spool.shutil, "disk_usage", lambda _: usage)
    assert spool.disk_budget() == 500


WAITS_WHILE_READING = """
import time, numpy as np, leveret as lv

def batches():
    for _ in range(4):
        yield {"x": np.arange(1e6), "y": np.arange(1e6)}
    print(flush=True)
    time.sleep(60)

lv.Regressor().fit(batches(), "y")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")
def test_the_file_is_private_and_gone_after_a_kill(tmp_path):
    command, settings = [sys.executable, "-c", WAITS_WHILE_READING], {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | settings) as child:
        try:
            child.stdout.readline()
            links = list(os.scandir(f"/proc/{child.pid}/fd"))
            (file,) = (each.stat() for each in links if str(tmp_path) in os.readlink(each))
        finally:
            child.send_signal(signal.SIGKILL)
    assert file.st_size > 50e6
    assert (file.st_mode & 0o077, file.st_nlink) == (0, 0)
    assert not os.listdir(tmp_path)


def test_a_mapped_file_has_the_same_rows(monkeypatch):
    expected = state(new().fit(iter(SORTED.to_batches(999)), "label"))
    monkeypatch.setattr(spool, "_MOST_BYTES_COPIED", 0)
    assert state(new().fit(iter(SORTED.to_batches(999)), "label")) == expected
