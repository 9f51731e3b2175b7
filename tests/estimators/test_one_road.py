"""The same rows give the same model, however they arrive."""

from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from estimator_support import DUCKDB, cut, state
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import leveret as lv

COLUMNS = ["amount", "age", "shop", "kind", "note", "when", "vector", "row"]
PROBLEMS = {
    "class": (lv.OneAgainstAll, {}),
    "yes": (lv.BinaryClassifier, {}),
    "price": (lv.Regressor, {}),
    "costs": (lv.CostSensitiveOneAgainstAll, {}),
    "tags": (lv.MultiLabel, {}),
    "cost": (lv.CandidateRanker, {"group": "basket"}),
}


def sales(rows, seed=0):
    """Columns of every kind, and a label for every problem."""
    random = np.random.default_rng(seed)
    amount, age = random.lognormal(8, 1, rows), random.integers(18, 90, rows)
    shop, kind, vector = (
        *random.integers([[60], [5]], size=(2, rows)),
        random.normal(size=(rows, 3)),
    )
    merit = np.log(amount) - 8 - abs(age - 50) / 15 + (shop * 7 % 3) + kind / 2 + vector[:, 0]
    merit += random.normal(size=rows)
    classes = np.digitize(merit, [0, 1.5])
    table = {
        "amount": pa.array(amount, mask=random.random(rows) < 0.1),
        "age": age,
        "shop": 100 + shop,
        "kind": np.array([*"abcde"])[kind],
        "note": [f"w{a} w{b}" for a, b in random.integers(40, size=(rows, 2))],
        "when": np.datetime64("2024", "us") + random.integers(3 * 10**7, size=rows) * 10**6,
        "vector": list(vector + 40),
        "row": np.arange(rows),
        "basket": np.arange(rows) // 5,
        "class": np.array(["low", "middle", "high"])[classes],
        "yes": merit > 1,
        "price": 3e5 + 4e4 * merit,
        "costs": list(1e3 * abs(classes[:, None] - np.arange(3))),
        "tags": [["a", "b"][:each] for each in classes],
        "cost": -merit,
    }
    return pa.table(table)


def containers(table, folder, points):
    pq.write_table(table, path := folder / "rows.parquet", row_group_size=max(points[0], 50))
    return {
        "pandas": table.to_pandas(),
        "polars": pl.from_arrow(table),
        "path": path,
        "generator": (part for part in cut(table, points) if len(part)),
        "list": table.to_batches(max(points[-1], 20)),
        "lazy frame": pl.scan_parquet(path),
        "dataset": ds.dataset(path),
        "row groups": pq.ParquetFile(path),
        "relation": DUCKDB.from_parquet(str(path)),
    }


@given(st.data(), st.sampled_from(sorted(PROBLEMS)), st.sampled_from([30, 250, 1500]))
def test_fit_writes_the_same_bytes_from_every_container(tmp_path_factory, data, label, rows):
    kind, keywords = PROBLEMS[label]
    columns = data.draw(st.lists(st.sampled_from(COLUMNS), min_size=2, unique=True))
    table = sales(rows, data.draw(st.integers(0, 9))).select([*columns, *keywords.values(), label])
    model = kind(
        data.draw(st.sampled_from([None, lv.Linear(l2=1e-6), lv.Network(8)])),
        passes=data.draw(st.sampled_from(["auto", 1, 3])),
        shuffle=data.draw(st.booleans()),
        **keywords,
    )
    points = data.draw(st.lists(st.integers(1, rows), min_size=1, max_size=4))
    expected = state(clone(model).fit(table, label))
    for name, rows in containers(table, tmp_path_factory.mktemp("rows"), points).items():
        assert state(clone(model).fit(rows, label)) == expected, name


def test_so_does_a_large_table_sorted_by_its_label(tmp_path):
    table = sales(280_000).select(["amount", "age", "shop", "kind", "class"])
    train, test = table[:270_000], table[270_000:]
    model = lv.OneAgainstAll().fit(ordered := train.sort_by("class"), "class")
    shuffled = lv.OneAgainstAll().fit(train, "class")
    assert model.score(test, "class") > shuffled.score(test, "class") - 0.005
    for name, rows in containers(ordered, tmp_path, [300_000, 777, 50_001]).items():
        assert state(lv.OneAgainstAll().fit(rows, "class")) == state(model), name


TRAIN, TEST = sales(20_000), sales(5000, 1)


def loss(model, label):
    result = model.evaluate(TEST, label)
    return np.sqrt(result.mean_squared_error) if label == "price" else result.log_loss


def fresh(label, **keywords):
    return PROBLEMS[label][0](features=COLUMNS[:-1], **keywords)


@pytest.mark.parametrize("label", ["class", "yes", "price"])
@pytest.mark.parametrize("size", [1, 100, 1024])
def test_partial_fit_is_as_good_as_one_pass(label, size):
    train, model = TRAIN[: 5000 if size == 1 else None], fresh(label)
    for batch in train.to_batches(size):
        model.partial_fit(batch, label)
    once = fresh(label, passes=1).fit(train, label)
    assert model.learner_ == once.learner_
    assert loss(model, label) < (1.1 if size == 1 else 1.03) * loss(once, label)


@pytest.mark.parametrize("label", ["class", "price"])
def test_after_the_first_batch_the_cuts_have_no_say(label):
    models = []
    for cuts in ([0, 50, 6000], [0, 50, 51, 64, 1000, 4097, 6000]):
        models.append(fresh(label))
        for start, end in pairwise(cuts):
            models[-1].partial_fit(TRAIN[start:end], label)
    assert state(models[0]) == state(models[1])


@pytest.mark.parametrize("label", ["class", "yes", "price"])
def test_models_begun_either_way_merge(label):
    by_rows = fresh(label)
    for batch in TRAIN[:3000].to_batches(7):
        by_rows.partial_fit(batch, label)
    parts = [by_rows, fresh(label).partial_fit(TRAIN[3000:9000], label)]
    parts.append(fresh(label).fit(TRAIN[9000:], label))
    assert loss(lv.merge(parts), label) < np.mean([loss(each, label) for each in parts])


@pytest.mark.parametrize("label", sorted(PROBLEMS))
def test_an_argument_left_unset_takes_its_default_whatever_else_is_set(label):
    kind, keywords = PROBLEMS[label]
    rows = TRAIN[:1000].select([*COLUMNS, *keywords.values(), label])
    model = kind(**keywords).fit(rows, label)
    for same in (
        kind(lv.Linear(), **keywords),
        kind(**keywords).set_params(learner__l2=0.0),
        kind(model.learner_, **keywords),
    ):
        same.fit(rows, label)
        assert (same.learner_, same.columns_) == (model.learner_, model.columns_)
        assert np.array_equal(same.decision_function(rows), model.decision_function(rows))
    changed = clone(model).set_params(learner__learning_rate=0.3, passes=10, shuffle=False)
    expected = clone(model.learner_).set_params(learning_rate=0.3)
    assert changed.fit(rows, label).learner_ == expected
    assert isinstance(changed.columns_["amount"], lv.Curve)
    model.set_params(learner__learning_rate=0.3).partial_fit(rows, label)
    assert model.learner_ == expected


def test_sorted_vw_text_is_shuffled(tmp_path):
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(1, 21), 100)
    words = labels[:, None] + random.integers(3, size=(2000, 6))
    lines = [
        f"{y} | the w{' w'.join(map(str, own))}\n" for y, own in zip(labels, words, strict=True)
    ]
    (tmp_path / "sorted.vw").write_text("".join(lines))
    rows = lv.read_vw(tmp_path / "sorted.vw")
    assert lv.OneAgainstAll().fit(rows).score(rows) > 0.8
    with pytest.warns(UserWarning, match="long runs of one class"):
        assert lv.OneAgainstAll(passes=1, shuffle=False).fit(rows).score(rows) < 0.5


def test_close_first_numbers_leave_no_steep_slope_behind():
    random = np.random.default_rng(0)
    x = np.concatenate([1e5 + np.arange(12) / 7, random.normal(1e5, 3e4, 3000)])
    rows = pa.table({"x": x, "y": np.concatenate([np.arange(12) > 5, random.random(3000) < 0.5])})
    model = lv.BinaryClassifier().partial_fit(rows[:1], "y").partial_fit(rows[1:], "y")
    assert model.evaluate(rows, "y").log_loss < 0.71


@pytest.mark.parametrize("width", [3, 300])
def test_a_model_that_has_met_enough_rows_keeps_no_values_of_them(width):
    X = np.random.default_rng(0).normal(size=(5000, width))
    for first in (10, len(X)):
        model = lv.Regressor().partial_fit(X[:first], X[:first, 0]).partial_fit(X, X[:, 0])
        assert not model._trained.backend.model.sketches()
