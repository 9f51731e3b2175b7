"""Training in rounds, on a simulated cluster."""

import copy
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.rounds import rounds
from simulated_cluster import DRIVER, Cluster

import leveret as lv
from leveret._distributed import schedule, tasks
from leveret._distributed.engine import LostError


def rows_of(count, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, count))
    kinds = random.integers(4, size=count)
    return pa.table(
        {
            "x": x,
            "z": z,
            "text": [f"sign{kind} w{row % 97}" for row, kind in enumerate(kinds)],
            "kind": kinds,
            "middle": abs(x) < 0.7,
            "same_sign": x * z > 0,
            "tags": [[int(kind), 4] if kind % 2 else [int(kind)] for kind in kinds],
        }
    )


TABLE, NEW = rows_of(3000), rows_of(500, seed=1)
TEXT = {"features": ["text"]}


def blocks(table, cuts=(7, 7, 500, 501)):
    return [table.slice(a, b - a) for a, b in pairwise([0, *sorted(cuts), len(table)])]


def assert_same(model, expected):
    assert model.rows_learned_ == expected.rows_learned_
    np.testing.assert_array_equal(model.decision_function(NEW), expected.decision_function(NEW))


@given(
    count=st.integers(1, 3000),
    workers=st.integers(1, 20),
    every=st.none() | st.integers(40, 900),
    cuts=st.lists(st.integers(0, 3000), max_size=4),
)
def test_the_rounds_equal_the_twins_however_the_rows_are_cut(count, workers, every, cuts):
    cluster = Cluster(blocks(TABLE[:count], [cut % count for cut in cuts]), workers)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"_ROWS_ALONE": 50, "_FEWEST_ROWS": 5, "_MOST_ROWS": 300}.items():
            patch.setattr(schedule, name, value)
        model = cluster.fit(lv.Regressor(features=["z"]), "x", every)
    assert cluster.rounds == rounds(count, workers, every, alone=50, fewest=5, most=300)
    assert model.rows_learned_ == count


def test_wide_rows_make_shorter_rounds():
    automatic = schedule.Schedule(2, None)
    assert automatic.each(10**9, 100_000) * 100_000 <= 2**29 < automatic.each(10**9, 10) * 1000


@pytest.mark.parametrize("workers", [3, 6, 19])
def test_a_tree_of_merges_equals_one_merge(workers):
    def fresh():
        return lv.OneAgainstAll(lv.Linear(), shuffle=False, **TEXT)

    table = TABLE[: 100 * (workers + 1)]
    model = Cluster(blocks(table, [150]), workers).fit(fresh(), "kind", 100)
    base = fresh().partial_fit(table[:100], "kind")
    parts = [
        copy.deepcopy(base).partial_fit(table.slice(at, 100), "kind")
        for at in range(100, len(table), 100)
    ]
    expected = lv.merge(parts, base).decision_function(NEW)
    np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-5)


def test_no_node_has_more_traffic_with_more_workers():
    def traffic(workers):
        cluster = Cluster([TABLE], workers)
        cluster.fit(lv.OneAgainstAll(**TEXT), "kind", 3000 // (workers + 1))
        nodes = cluster.traffic[1]
        return nodes.pop(DRIVER), max(nodes.values())

    few, many = traffic(16), traffic(64)
    assert many[0] < 1.1 * few[0]
    assert many[1] < 2 * few[1]


def test_curves_and_idf_are_settled_from_more_than_the_first_shard():
    features = {"x": None, "text": lv.Text(idf=True)}
    model = Cluster(blocks(TABLE), 4).fit(lv.BinaryClassifier(features=features), "middle", 50)
    assert model.score(NEW, "middle") > 0.9  # which no straight line reaches
    alone = lv.BinaryClassifier(features=features, passes=1).fit(TABLE, "middle")
    values = [
        dict(
            zip(
                *each.explain(NEW[:1]).select(["feature", "value"]).to_pydict().values(),
                strict=True,
            )
        )
        for each in (model, alone)
    ]
    assert values[0] == pytest.approx(values[1])


def test_passes_count_each_row_once_and_a_network_gains_from_them():
    def trained(passes):
        model = lv.OneAgainstAll(lv.Network(16), features=["x", "z"], passes=passes)
        return Cluster(blocks(TABLE), 3).fit(model, "same_sign", 200)

    once, often = trained(1), trained(6)
    assert once.rows_learned_ == often.rows_learned_ == len(TABLE)
    losses = [each.evaluate(NEW, "same_sign").log_loss for each in (once, often)]
    assert losses[1] < 0.7 * losses[0]
    assert often.score(NEW, "same_sign") > 0.9


@pytest.mark.parametrize("learner", [None, lv.Network(8)])
def test_a_rare_label_keeps_its_rate(learner):
    random = np.random.default_rng(0)
    table = pa.table({name: random.integers(300, size=60_000).astype(str) for name in "abcdef"})
    table = table.append_column("y", [random.random(len(table)) < 0.02])
    model = Cluster([table], 16).fit(lv.BinaryClassifier(learner), "y")
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(0.02, rel=0.12)


def test_sets_of_labels_get_a_threshold():
    random = np.random.default_rng(0)
    # No label is ever as likely as not, so the usual threshold would give none.
    tags = [[kind] if random.random() < 0.3 else [] for kind in TABLE["kind"].to_pylist()]
    table = TABLE.drop_columns("tags").append_column("tags", [tags])
    model = Cluster(blocks(table), 3).fit(lv.MultiLabel(**TEXT), "tags", 200)
    assert model.rows_learned_ == len(TABLE)
    assert model.threshold_ < 0.35
    assert model.score(NEW, [[kind] for kind in NEW["kind"].to_pylist()]) > 0.8


class Failing(Cluster):
    """Raises `error` in place of some rounds' results, which are numbered as they are awaited."""

    def __init__(self, error, numbers, table=TABLE):
        super().__init__(blocks(table), 2)
        self._error, self._numbers = error, numbers

    def get(self, reference):
        if reference.owner is not None and len(self.rounds) - 1 in self._numbers:
            raise self._error
        return super().get(reference)


def two_passes(cluster, checkpoint=None, **arguments):
    return cluster.fit(
        lv.OneAgainstAll(passes=2, **TEXT | arguments), "kind", 400, checkpoint=checkpoint
    )


UNBROKEN = two_passes(Failing(None, ()))


@pytest.mark.parametrize("number", range(9))
def test_a_stopped_job_goes_on_from_its_checkpoint(number, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        two_passes(Failing(KeyboardInterrupt, [number]), tmp_path / "job")
    again = Failing(None, ())
    assert_same(two_passes(again, tmp_path / "job"), UNBROKEN)
    assert len(again.rounds) == 9 - number
    assert_same(lv.load(tmp_path / "job"), UNBROKEN)


def test_a_finished_checkpoint_starts_a_new_job(tmp_path):
    two_passes(Failing(None, ()), tmp_path / "job")
    other = two_passes(Failing(None, (), TABLE[:1000]), tmp_path / "job")
    assert other.rows_learned_ == 1000


def test_another_jobs_checkpoint_is_left_alone(tmp_path):
    path = tmp_path / "job"
    with pytest.raises(KeyboardInterrupt):
        two_passes(Failing(KeyboardInterrupt, [2]), path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another bits"):
        two_passes(Failing(None, ()), path, bits=12)
    assert path.read_bytes() == before
    UNBROKEN.save(path)
    with pytest.raises(ValueError, match="no checkpoint"):
        two_passes(Failing(None, ()), path)


def test_rows_in_another_order_start_the_pass_over(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        two_passes(Failing(KeyboardInterrupt, [2]), tmp_path / "job")
    again = Failing(None, (), rows_of(3000, seed=2))
    with pytest.warns(UserWarning, match="starts over"):
        two_passes(again, tmp_path / "job")
    assert again.rounds[0][0][0] == 0


def test_lost_rows_are_read_again_but_not_for_ever():
    assert_same(two_passes(Failing(LostError, [0, 2, 3, 7])), UNBROKEN)
    model = lv.OneAgainstAll(**TEXT)
    with pytest.raises(RuntimeError, match="from 1200 on were lost 3 times"):
        Failing(LostError, range(2, 99)).fit(model, "kind", 400)
    assert model.rows_learned_ == 1200


def test_the_driver_opens_no_model_until_the_end(monkeypatch):
    from leveret._distributed import job

    opened = []
    monkeypatch.setattr(job, "unpack", lambda packed: opened.append(1) or tasks.unpack(packed))
    two_passes(Failing(None, ()))
    assert len(opened) == 1
