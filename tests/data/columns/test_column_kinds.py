"""Identifiers, codes and amounts are each taken for what they are."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import leveret as lv


def blobs(rows, seed):
    random = np.random.default_rng(seed)
    y = random.integers(4, size=rows)
    X = pd.DataFrame(random.normal(size=(rows, 4)) + 2 * np.eye(4)[y]).add_prefix("x")
    return X.assign(y=y)


def identifiers(form, rows):
    random = np.random.default_rng(0)
    return {
        "row": np.arange(rows) + 1,
        "customer_id": np.sort(random.choice(10**8, rows, replace=False)),
        "key": [random.bytes(8).hex() for _ in range(rows)],
        "name": [f"First{a} Last{b}" for a, b in random.integers(400, size=(rows, 2))],
    }[form]


@pytest.mark.parametrize("form", ["row", "customer_id", "key", "name"])
def test_an_identifier_is_left_out_unless_named(form):
    rows = blobs(3000, 0).sort_values("y", ignore_index=True)
    with_it, test = rows.assign(**{form: identifiers(form, len(rows))}), blobs(500, 1)
    model = lv.OneAgainstAll().fit(with_it, "y")
    assert model.columns_[form] is None
    expected = lv.OneAgainstAll().fit(rows, "y").predict_proba(test)
    np.testing.assert_array_equal(model.predict_proba(test), expected)
    for naming in ({"features": ["x0", form]}, {"overrides": {form: lv.Category()}}):
        assert lv.OneAgainstAll(**naming).fit(with_it, "y").columns_[form] is not None


def test_names_that_tell_the_label_stay():
    rows = blobs(3000, 0)
    rows["name"] = [f"First{y} Last{at}" for at, y in enumerate(rows.y)]
    assert lv.OneAgainstAll().fit(rows, "y").columns_["name"] is not None


def test_distinct_amounts_stay():
    prices = np.random.default_rng(0).choice(10**7, 2000, replace=False)
    rows = pd.DataFrame({"price": prices, "other": np.arange(2000) % 2, "y": prices > 5e6})
    assert lv.BinaryClassifier().fit(rows, "y").score(rows, "y") > 0.97


@pytest.mark.parametrize("road", ["fit", "partial_fit"])
def test_a_shops_number_is_a_category(road):
    random = np.random.default_rng(0)
    shops, chances = random.integers(300, size=30_000), random.choice([0.2, 0.8], 300)
    rows = pd.DataFrame({"shop": 1000 + 7 * shops, "y": random.random(30_000) < chances[shops]})
    model = getattr(lv.BinaryClassifier(), road)(rows[:20_000], "y")
    assert model.columns_["shop"].codes
    assert model.score(rows[20_000:], "y") > 0.785


def test_whole_amounts_lose_nothing():
    random = np.random.default_rng(0)
    amounts = random.integers(300, size=8000)
    y = np.sin(amounts / 60) + random.normal(0, 1, 8000)
    errors = [
        1 - lv.Regressor().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for X in (pd.DataFrame({"amount": amounts + jitter}) for jitter in (0, random.random(8000)))
    ]
    assert errors[0] < 1.005 * errors[1]


def test_millions_of_categories_do_not_collide():
    count = 3_000_000
    y = np.random.default_rng(0).random(count) < 0.5
    rows = pa.table({"item": np.arange(count), "y": y})
    model = lv.BinaryClassifier(features={"item": lv.Category()}).fit(rows, "y")
    assert model.score(rows, "y") > 0.98


@pytest.mark.parametrize("road", ["fit", "partial_fit"])
@pytest.mark.parametrize("as_stream", [False, True])
def test_a_class_too_many_is_refused_before_anything_is_learned(road, as_stream):
    rows = pa.table({"x": np.arange(2**18 + 1) % 7 / 2, "y": np.arange(2**18 + 1)})
    model = lv.OneAgainstAll()
    with pytest.raises(lv.DataError, match=r"262,?144"):
        getattr(model, road)(iter(rows.to_batches()) if as_stream else rows, "y")
    assert not hasattr(model, "classes_")


def test_lists_that_grow_longer_than_the_first_ones_are_learned_whole():
    lists = np.random.default_rng(0).normal(100, 1, size=(6000, 3))
    labels = lists[:, 2] > 100
    model = lv.BinaryClassifier().partial_fit({"v": lists[:5000, :2].tolist()}, labels[:5000])
    model.partial_fit({"v": lists.tolist()}, labels)
    assert model.score({"v": lists.tolist()}, labels) > 0.95


def test_a_list_without_numbers_scores_the_same_in_any_batch():
    lists = pa.array([[1.0, 2.0], [None, None], None, [3.0, 1.0]] * 10)
    model = lv.BinaryClassifier().fit({"v": lists}, [0, 1, 1, 0] * 10)
    alone = [model.decision_function({"v": lists[at : at + 1]})[0] for at in range(4)]
    assert alone == model.decision_function({"v": lists[:4]}).tolist()
    assert alone[1] == alone[2] > 0
