"""The plan and the shuffle, which both span the whole dataset, on a simulated cluster."""

from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_cluster import Cluster

import leveret as lv
from leveret._distributed import shuffle
from leveret._distributed.shuffle import Shuffle
from leveret._estimators import fitting


def orders(count, seed):
    random = np.random.default_rng(seed)
    x, shop = random.normal(size=count), random.integers(60, size=count)
    score = np.sin(2 * x) + x / 2 + np.sin(shop * 17) + random.normal(size=count) / 2
    return pa.table(
        {
            "row": random.permutation(count),
            "x": x,
            "shop": shop,
            "price": 1000 + 100 * score,
            "band": np.digitize(score, [-1, 0, 1]),
            "late": score > 1.5,
        }
    )


TABLE, NEW = orders(80_000, 0), orders(5000, 1)
PROBLEMS = [
    (lv.OneAgainstAll, "band", "log_loss"),
    (lv.BinaryClassifier, "late", "log_loss"),
    (lv.Regressor, "price", "mean_squared_error"),
]


def cluster(table, rows=9000):
    return Cluster([table.slice(at, rows) for at in range(0, len(table), rows)], 2)


@pytest.mark.parametrize(("kind", "y", "loss"), PROBLEMS)
def test_a_sorted_dataset_gives_the_loss_of_a_shuffled_one(kind, y, loss):
    def loss_after(table):
        model = cluster(table.select(["x", "shop", y])).fit(kind(), y)
        assert model.rows_learned_ == len(table)
        return getattr(model.evaluate(NEW, y), loss)

    losses = [loss_after(TABLE.sort_by(column)) for column in (y, "x")]
    assert losses == pytest.approx([loss_after(TABLE)] * 2, rel=0.02)


@pytest.mark.parametrize(("kind", "y", "loss"), PROBLEMS)
def test_two_workers_reach_about_the_loss_of_one_pass_on_one_machine(kind, y, loss):
    table = TABLE.select(["x", "shop", y])
    shared, alone = cluster(table).fit(kind(), y), kind(passes=1).fit(table, y)
    assert getattr(shared.evaluate(NEW, y), loss) < 1.1 * getattr(alone.evaluate(NEW, y), loss)


@pytest.mark.filterwarnings("ignore:the rows come in long runs", "ignore:the latest rows")
@pytest.mark.parametrize("shuffles", [True, False])
@pytest.mark.parametrize(("kind", "y"), [each[:2] for each in PROBLEMS])
def test_the_plan_is_that_of_one_machine(kind, y, shuffles, monkeypatch):
    # The sample is then so small a part that row numbers stand out only against the true total.
    monkeypatch.setattr(fitting, "_MORE_ROWS_SAMPLED", 5000)
    table = TABLE.select(["row", "x", "shop", y]).sort_by("x")
    model, alone = cluster(table).fit(kind(shuffle=shuffles), y), kind(passes=1).fit(table, y)
    assert model.columns_ == alone.columns_
    assert model.learner_ == alone.learner_
    assert model.columns_["row"] is None
    assert model.columns_["shop"].codes


def test_a_column_is_typed_from_all_blocks():
    first = pa.table({"code": [1, 2] * 500, "note": pa.nulls(1000), "y": ["a", "b"] * 500})
    last = pa.table({"code": ["x1", "x2"] * 500, "note": [0.5, 1.5] * 500, "y": ["b", "a"] * 500})
    model = Cluster([first, last], 2).fit(lv.OneAgainstAll(), "y", 200)
    assert model.score(first, "y") == model.score(last, "y") == 1


def test_a_cost_matrix_finds_the_classes_of_a_sorted_dataset():
    table = TABLE.select(["x", "shop", "band"]).sort_by("band")
    model = cluster(table).fit(lv.CostSensitiveOneAgainstAll(cost_matrix=1 - np.eye(4)), "band")
    assert model.classes_.tolist() == [0, 1, 2, 3]


def test_types_that_arrow_cannot_take_from_are_shuffled():
    table = pa.table({"text": pa.array(["oak", "elm"] * 300, pa.string_view()), "y": [1, 2] * 300})
    assert cluster(table, 250).fit(lv.OneAgainstAll(), "y", 100).score(table, "y") == 1


def test_the_seed_decides_the_model():
    def scores(seed, rows):
        model = lv.Regressor(features=["x"], random_state=seed)
        return cluster(TABLE[:2000], rows).fit(model, "price", 300).predict(NEW).tolist()

    assert scores(1, 2000) == scores(1, 170) != scores(2, 2000)


def shuffled(table, cuts, how, task_bytes=2**26, pieces=64):
    edges = pairwise([0, *sorted(cuts), len(table)])
    engine = Cluster([table.slice(a, b - a) for a, b in edges], 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shuffle, "_BYTES_PER_TASK", task_bytes)
        patch.setattr(shuffle, "_MOST_PIECES", pieces)
        blocks = shuffle.shuffled(engine, list(engine.blocks()), how)
    tables, numbers = zip(*(block.reference.value for block in blocks), strict=True)
    assert [block.rows for block in blocks] == list(map(len, tables))
    return pa.concat_tables(tables), np.concatenate(numbers).tolist()


GROUPED = pa.table({"row": np.arange(300), "visit": np.arange(300) // 3})


@given(
    cuts=st.lists(st.integers(0, 300), max_size=4),
    task_bytes=st.integers(300, 10_000),
    pieces=st.integers(2, 9),
    group=st.sampled_from([None, "visit"]),
)
def test_the_order_does_not_depend_on_blocks_or_tasks(cuts, task_bytes, pieces, group):
    how = Shuffle(7, group)
    table, numbers = shuffled(GROUPED, cuts, how, task_bytes, pieces)
    assert table == shuffled(GROUPED, [], how)[0]
    assert table["row"].to_pylist() == numbers != sorted(numbers) == list(range(300))


def test_groups_stay_whole():
    table, _ = shuffled(GROUPED, [100, 200], Shuffle(0, "visit"), 1000)
    runs = groupby(table.to_pylist(), lambda row: row["visit"])
    groups = [[row["row"] for row in rows] for _, rows in runs]
    assert groups != sorted(groups) == np.arange(300).reshape(-1, 3).tolist()


def test_groups_whose_rows_are_not_adjacent_are_refused():
    table = pa.table({"x": np.arange(300.0), "visit": np.arange(300) % 50, "y": np.arange(300) % 3})
    with pytest.raises(lv.DataError, match="expected the rows of a group to be adjacent"):
        cluster(table, 100).fit(lv.Ranker(group="visit"), "y")


@pytest.mark.parametrize("kind", [lv.Ranker, lv.CandidateRanker])
def test_a_ranker_learns_each_group_once(kind):
    table = GROUPED.append_column("y", [np.arange(300) % 3])
    model = cluster(table, 100).fit(kind(group="visit"), "y", 40)
    assert model.rows_learned_ == kind(group="visit", passes=1).fit(table, "y").rows_learned_ == 100


@pytest.mark.parametrize("row", [0, 777, 1999])
@pytest.mark.parametrize("column", ["y", "text"])
def test_a_bad_row_has_its_number_from_before_the_shuffle(column, row, monkeypatch):
    monkeypatch.setattr(shuffle, "_BYTES_PER_TASK", 10_000)
    cells = {"text": [b"oak", b"elm"] * 1000, "y": [1, 2] * 1000}
    cells[column][row] = None if column == "y" else b"\xff"
    table = pa.table({"text": pa.array(cells["text"]).view(pa.string()), "y": cells["y"]})
    # Counting for idf meets the bad text in the sample, before any row is learned.
    model = lv.OneAgainstAll(features={"text": lv.Text(idf=True)})
    with pytest.raises(lv.DataError, match=f"column '{column}', row {row}:"):
        cluster(table, 300).fit(model, "y", 100)


def test_a_shuffled_dataset_is_read_once(monkeypatch):
    engine, readings = cluster(TABLE[:1000]), []
    monkeypatch.setattr(engine, "blocks", lambda: readings.append(1) or Cluster.blocks(engine))
    engine.fit(lv.Regressor(features=["x"], passes=3), "price")
    assert len(readings) == 1
