"""Ties, actions that are not classes, and decisions made batch by batch."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeRegressor

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error")

ASK = {"x": {"x": 0, "y": 5, "ask": 1}, "y": {"x": 5, "y": 0, "ask": 1}}
CASES = {"hint": ["left", "right", "none", "none"] * 100, "label": ["x", "y", "x", "y"] * 100}
HINTS = {"hint": ["left", "right", "none"]}


@pytest.mark.parametrize("costs", [[0, 1, 1, 1, 1], [1, 1, 1, 1, 0]])
def test_tied_candidates_share_the_choice(costs):
    ranker = lv.CandidateRanker(group="visit").fit({"visit": [1, 1], "item": ["a", "b"]}, [0, 1])
    unseen = {"visit": [1] * 5, "item": [*"vwxyz"]}
    result = ranker.evaluate(unseen, costs)
    assert (result.mean_cost, result.accuracy) == pytest.approx((0.8, 0.2))
    assert ranker.score({"visit": [1, 1, 2, 2], "item": [*"abvw"]}, [0, 1, 0, 1]) == -0.25
    fresh = lv.CandidateRanker(group="visit").partial_fit(unseen, costs)
    assert fresh.progressive_loss_ == pytest.approx(0.8)


@pytest.mark.parametrize("line", ["7:0 8:1 | oak", "7:1 8:0 | oak"])
def test_classes_that_the_model_lacks_share_the_choice(line, tmp_path):
    (tmp_path / "test.vw").write_text(line)
    model = lv.CostSensitiveOneAgainstAll().fit({"": ["oak"]}, [[0, 1]])
    with pytest.warns(UserWarning, match="never saw"):
        result = model.evaluate(lv.read_vw(tmp_path / "test.vw"))
    assert (result.rows, result.mean_cost, result.confusion_matrix.sum()) == (1, 0.5, 1)


@pytest.mark.parametrize("matrix", [ASK, pd.DataFrame(ASK).T], ids=["dict", "frame"])
def test_an_action_need_not_be_a_class(matrix):
    model = lv.OneAgainstAll().fit(CASES, "label")
    assert model.predict(HINTS, cost_matrix=matrix).tolist() == ["x", "y", "ask"]
    assert model.predict(HINTS, cost_matrix=matrix, allowed=["x", "ask"]).tolist()[:2] == [
        "x",
        "ask",
    ]
    result = model.evaluate(CASES, "label", cost_matrix=matrix)
    assert (result.mean_cost, result.accuracy) == (0.5, 0.5)
    assert result.classes.tolist() == ["x", "y", "ask"]
    assert result.confusion_matrix[:2].tolist() == [[100, 0, 100], [0, 100, 100]]


@pytest.mark.parametrize(
    "model",
    [
        lv.CostSensitiveOneAgainstAll(cost_matrix=ASK),
        lv.CostSensitiveOneAgainstAll(cost_matrix=pd.DataFrame(ASK).T, classes=["y", "x"]),
        lv.CostSensitiveOneAgainstAll(DecisionTreeRegressor(), cost_matrix=ASK),
        lv.WeightedAllPairs(cost_matrix=ASK, classes=["x", "y", "ask"]),
    ],
)
def test_training_with_such_an_action(model):
    model = pickle.loads(pickle.dumps(model.fit(CASES, "label")))
    assert model.classes_.tolist() == ["ask", "x", "y"]
    assert model.predict(HINTS).tolist() == ["x", "y", "ask"]
    assert model.score(CASES, "label") == -0.5
    with pytest.raises(lv.DataError, match=r"ask.*no row"):
        model.fit({"hint": ["none"]}, ["ask"])


def test_actions_of_another_type_than_the_labels(tmp_path):
    labels, matrix = [0, 1, 0, 1] * 100, {0: {"pay": 0, "stop": 1}, 1: {"pay": 9, "stop": 0}}
    rows = {"hint": CASES["hint"]}
    lv.CostSensitiveOneAgainstAll(cost_matrix=matrix).fit(rows, labels).save(tmp_path / "model")
    model = lv.load(tmp_path / "model").partial_fit(rows, labels, classes=[0, 1])
    assert model.predict(HINTS).tolist() == ["pay", "stop", "stop"]
    assert model.evaluate(rows, labels).accuracy == 0.75
    mixed = {0: {0: 0, 1: 5, "ask": 1}, 1: {0: 5, 1: 0, "ask": 1}}
    plain = lv.BinaryClassifier().fit(rows, labels)
    assert plain.predict(HINTS, cost_matrix=mixed).tolist() == [0, 1, "ask"]
    with pytest.raises(ValueError, match="all strings or all integers"):
        lv.WeightedAllPairs(cost_matrix=mixed).fit(rows, labels)
    with pytest.raises(ValueError, match="no cost for predicting 'ask' for class 1"):
        plain.predict(HINTS, cost_matrix=mixed | {1: {0: 5, 1: 0}})


@pytest.mark.parametrize("classes", [1, 2, 40])
@pytest.mark.parametrize("k", [1, 3, 99])
def test_top_k_is_the_start_of_a_stable_sort(classes, k):
    X = np.random.default_rng(0).integers(2, size=(300, 4)).astype(float)
    # Classes that never come have equal scores.
    kind = lv.OneAgainstAll if classes > 2 else lv.BinaryClassifier
    model = kind(classes=range(classes)).fit(X, np.arange(300) % min(classes, 7))
    scores = model.decision_function(X).reshape(300, -1)
    scores = np.hstack([-scores, scores]) if classes == 2 else scores
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    assert_array_equal(model.top_k(iter([X[:100], X[100:]]), k), expected)
    assert_array_equal(model.top_k(X[:2], k), expected[:2])


def test_decisions_hold_no_number_per_row_and_class():
    rows, classes = 150_000, 200
    table = pa.table({"x": np.arange(rows) % classes, "may": [[3, 5], [7]] * (rows // 2)})
    model = lv.OneAgainstAll(features={"x": lv.Category()}).fit(table[:2000], np.arange(2000) % 200)
    for decide, start in [
        (lambda: model.top_k(table, 2)[:, 0], [0, 1, 2]),
        (lambda: model.predict(table, allowed="may")[1::2], [7, 7, 7]),
        (lambda: model.predict(table, cost_matrix=1 - np.eye(classes)), [0, 1, 2]),
        (lambda: model.set_params(decision="first").predict(table), [0, 1, 2]),
    ]:
        tracemalloc.start()
        answers, peak = decide(), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert answers[:3].tolist() == start
        assert peak < 2 * rows * classes


def test_allowed_lists_follow_their_rows_across_batches():
    random, rows = np.random.default_rng(0), 30_000
    model, only = (
        lv.OneAgainstAll().fit(np.eye(100), np.arange(100)),
        random.integers(100, size=rows),
    )
    X, lists = np.zeros((rows, 100), np.float32), only[:, None].tolist()
    for allowed in (lists, pa.array(lists), np.eye(100, dtype=bool)[only]):
        assert_array_equal(model.predict(X, allowed=allowed), only)
    with pytest.raises(lv.DataError, match=f"row {rows - 1}: no class"):
        model.predict(X, allowed=[*lists[1:], []])
    for wrong in (lists[1:], [*lists, [0]]):
        with pytest.raises(lv.DataError, match="found shape"):
            model.predict(X, allowed=wrong)
