"""On a local Ray instance, which these tests start and stop."""

import io
import os
import re
import signal
import subprocess
import sys
import threading
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from simulated_cluster import Cluster

import leveret as lv

ROWS = 1200


@pytest.fixture(scope="module")
def table():
    kinds = np.random.default_rng(0).integers(3, size=ROWS)
    kinds[-50:] = 3  # a class that only the last shard has
    return pa.table(
        {
            "text": [f"sign{kind} row{row}" for row, kind in enumerate(kinds)],
            "label": np.array(["oak", "elm", "fig", "yew"])[kinds],
        }
    )


def uneven(ray, table):
    edges = [0, 7, 7, 500, 501, len(table)]
    return ray.data.from_arrow([table.slice(a, b - a) for a, b in pairwise(edges)])


def test_a_network_grows_from_the_first_shard(ray, table):
    import leveret.ray

    model = lv.OneAgainstAll(lv.Network(8))
    leveret.ray.fit(model, uneven(ray, table[:-50]), "label", workers=2, sync_every=100)
    assert model.rows_learned_ == ROWS - 50 and model.score(table[:-50], "label") > 0.99


def assert_same(model, table, workers, every):
    expected = Cluster([table], workers).fit(lv.OneAgainstAll(passes=model.passes), "label", every)
    assert model.rows_learned_ == len(table)
    assert model.classes_.tolist() == expected.classes_.tolist()
    np.testing.assert_array_equal(model.decision_function(table), expected.decision_function(table))


def test_training_equals_the_simulation_and_prediction_equals_local(ray, table):
    from leveret.ray import fit, predict

    model = lv.OneAgainstAll().fit({"text": ["forgotten"]}, ["ash"])
    assert fit(model, uneven(ray, table), "label", workers=2, sync_every=170) is model
    assert_same(model, table, 2, 170)
    scored = predict(model, uneven(ray, table), workers=1, method="predict_proba").take_all()
    found = {row["text"]: row["prediction"] for row in scored}
    assert len(scored) == ROWS
    np.testing.assert_array_equal(
        [found[text] for text in table["text"].to_pylist()], model.predict_proba(table)
    )


def test_a_killed_workers_rows_are_learned_once(ray, table, monkeypatch, tmp_path):
    from leveret._distributed import tasks
    from leveret.ray import fit

    def learn(base, labels, passes_before, span, *blocks):
        if span.first_row == 510 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return tasks.learn(base, labels, passes_before, span, *blocks)  # the worker's own

    monkeypatch.setattr(tasks, "learn", learn)
    model = fit(lv.OneAgainstAll(), uneven(ray, table), "label", workers=2, sync_every=170)
    monkeypatch.undo()
    assert (tmp_path / "killed").exists()
    assert_same(model, table, 2, 170)


def test_the_defaults_with_passes_and_a_checkpoint(ray, table, tmp_path):
    from leveret.ray import fit

    large = pa.concat_tables([table] * 12)
    model = fit(lv.OneAgainstAll(passes=2), uneven(ray, large), "label", checkpoint=tmp_path / "m")
    assert_same(model, large, 2, None)
    assert_same(lv.load(tmp_path / "m"), large, 2, None)


def test_groups_stay_whole_across_blocks_and_shards(ray):
    from leveret.ray import fit, predict

    rows = np.arange(ROWS)
    offers = pa.table(
        {"visit": rows // 6, "dish": [f"d{row % 6}" for row in rows], "cost": abs(rows % 6 - 2)}
    )
    model = fit(
        lv.CandidateRanker(group="visit"), uneven(ray, offers), "cost", workers=1, sync_every=250
    )
    assert model.rows_learned_ == ROWS // 6
    scored = predict(model, uneven(ray, offers), workers=1).take_all()
    assert [row["dish"] for row in scored if row["prediction"]] == ["d2"] * (ROWS // 6)


def test_bad_input_is_a_data_error_with_its_row_in_the_dataset(ray, table):
    from leveret.ray import fit

    labels = table["label"].to_pylist()
    labels[777] = None
    model = lv.OneAgainstAll(shuffle=False)
    broken = uneven(ray, table.set_column(1, "label", [labels]))
    with pytest.raises(lv.DataError, match="column 'label', row 777") as caught:
        fit(model, broken, "label", workers=1, sync_every=300)
    assert type(caught.value) is lv.DataError
    assert model.rows_learned_ == 600
    with pytest.raises(lv.DataError, match="no rows"):
        fit(lv.OneAgainstAll(), ray.data.from_arrow(table.slice(0, 0)), "label")


def test_a_skipped_row_has_its_number_in_the_dataset(ray, table):
    from leveret.ray import fit

    labels = table["label"].to_pylist()
    labels[777] = None
    broken = uneven(ray, table.set_column(1, "label", [labels]))
    with pytest.warns(UserWarning, match="the first: column 'label', row 777"):
        fit(lv.OneAgainstAll(on_error="skip"), broken, "label", workers=1, sync_every=300)


@pytest.mark.parametrize(
    ("model", "y"),
    [(lv.Regressor(shuffle=False), "absent"), (lv.CandidateRanker(group="absent"), "id")],
)
def test_a_failed_fit_stops_reading_the_dataset(ray, model, y):
    from leveret.ray import fit

    dataset = ray.data.range(100_000, override_num_blocks=100)
    # While the caller holds the error, its traceback keeps the frames of `fit` alive.
    with pytest.raises(lv.DataError, match="absent") as held:
        fit(model, dataset, y, workers=1, sync_every=10)
    assert held.value.__traceback__ is not None
    assert not dataset.context.execution_options.preserve_order
    assert not [each for each in threading.enumerate() if "StreamingExecutor" in each.name]


def test_a_shuffle_by_many_tasks_equals_the_simulation(ray, table, monkeypatch):
    from leveret._distributed import shuffle
    from leveret.ray import fit

    with monkeypatch.context() as patch:
        patch.setattr(shuffle, "_BYTES_PER_TASK", table.nbytes // 3)
        patch.setattr(shuffle, "_MOST_PIECES", 3)
        frames = ray.data.from_pandas([table[:500].to_pandas(), table[500:].to_pandas()])
        model = fit(lv.OneAgainstAll(), frames, "label", sync_every=400)
    assert_same(model, table, 2, 400)


def test_the_advised_file_shuffle_repeats(ray, tmp_path):
    from leveret._distributed.ray_engine import RayEngine

    for at in range(6):
        pq.write_table(pa.table({"file": [at]}), tmp_path / f"{at}.parquet")
    config = ray.data.FileShuffleConfig(seed=1, reseed_after_execution=False)
    engine = RayEngine(ray.data.read_parquet(str(tmp_path), shuffle=config), 1)

    def order():
        return [row for block in engine.blocks() for row in ray.get(block.reference).to_pylist()]

    assert order() == order() != [{"file": at} for at in range(6)]


def test_ray_data_has_no_idle_limit_while_it_is_read(ray, monkeypatch):
    from leveret._distributed.ray_engine import RayEngine

    guards = pytest.importorskip("ray.data._internal.execution.no_progress_guard")
    enabled = set()
    monkeypatch.setattr(guards.NoProgressGuard, "check", lambda guard: enabled.add(guard.enabled))
    dataset = ray.data.range(10, override_num_blocks=2)
    before = dataset.context.execution_no_progress_timeout_s
    assert sum(block.rows for block in RayEngine(dataset, 1).blocks()) == 10
    assert enabled == {False}
    assert dataset.context.execution_no_progress_timeout_s == before > 0


@pytest.mark.parametrize("in_a_task", [False, True])
def test_the_death_of_a_raylet_is_a_loss(ray, monkeypatch, in_a_task):
    from leveret._distributed.engine import LostError
    from leveret._distributed.ray_engine import RayEngine

    error = ray.exceptions.LocalRayletDiedError()

    def get(reference):
        raise ray.exceptions.RayTaskError("learn", "", error) if in_a_task else error

    monkeypatch.setattr(ray, "get", get)
    with pytest.raises(LostError):
        RayEngine(None, 1).get(None)


def test_the_guide_prints_what_it_shows(ray, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/distributed.md").read_text()

    def blocks(language):
        return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)

    # Ray writes its own messages to standard output, so only the guide's are collected.
    printed = io.StringIO()
    monkeypatch.chdir(tmp_path)
    for block in blocks("python"):
        exec(block, {"print": partial(print, file=printed)})
    assert printed.getvalue() == "".join(blocks("text"))


@pytest.mark.parametrize(("module", "needed"), [("ray", "ray"), ("plot", "matplotlib")])
def test_a_missing_extra_says_how_to_install_it(module, needed):
    code = f"import sys; sys.modules[{needed!r}] = None; import leveret.{module}"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f"pip install {needed}" in failed.stderr.replace('"', "")


def test_what_rounds_cannot_do_is_refused(ray, table):
    from leveret.ray import fit

    with pytest.raises(TypeError, match="only models over Linear or Network"):
        fit(lv.OneAgainstAll(lv.SVM()), ray.data.from_arrow(table), "label")
    with pytest.raises(ValueError, match="time has no effect"):
        fit(lv.OneAgainstAll(time="text"), ray.data.from_arrow(table), "label")
