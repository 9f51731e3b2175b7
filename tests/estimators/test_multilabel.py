"""`MultiLabel`, and what it shares with `LabelTree`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference as ref
from estimator_support import as_in_vw, cut, state
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, SGDClassifier

import leveret as lv

BOTH = pytest.mark.parametrize("kind", [lv.MultiLabel, lv.LabelTree])


def tagged(rows, seed):
    random = np.random.default_rng(seed)
    truth = random.random((rows, 6)) < [0.5, 0.3, 0.2, 0.1, 0.1, 0.05]
    shown = truth ^ (random.random((rows, 6)) < 0.08)
    texts = [" ".join(["a post", *(f"w{at}" for at in np.flatnonzero(row))]) for row in shown]
    return pa.table({"text": texts}), truth


def lists_of(matrix):
    return [np.flatnonzero(row).tolist() for row in matrix]


(X, Y), (X_TEST, Y_TEST) = tagged(3000, 0), tagged(1000, 1)


@BOTH
def test_every_form_of_labels_gives_the_same_model(kind):
    sets = lists_of(Y)
    forms = [
        Y,
        Y.astype(float),
        sparse.csc_matrix(Y),
        pd.DataFrame(Y),
        [(*reversed(own), *own) for own in sets],
        [set(own) for own in sets],
        pd.Series(sets),
        pl.Series(sets),
        pa.chunked_array([sets[:9], sets[9:]]),
    ]
    expected = kind(classes=range(6)).fit(X.append_column("y", pa.array(sets)), "y")
    for y in forms:
        model = kind(classes=range(6)).fit(X, y)
        assert_array_equal(
            model.top_k(X, 6, return_scores=True), expected.top_k(X, 6, return_scores=True)
        )
    assert [] in expected.predict(X_TEST)


@BOTH
def test_measures_are_scikit_learns(kind):
    model, weights = clone(kind()).fit(X, Y), np.arange(1000) % 3
    result, given = model.evaluate(X_TEST.to_batches(99), Y_TEST, weights), model.predict(X_TEST)
    for average in ("micro", "macro"):
        expected = metrics.f1_score(Y_TEST, given, average=average, sample_weight=weights)
        assert getattr(result, f"{average}_f1") == pytest.approx(expected)
    assert result.accuracy == pytest.approx(
        metrics.accuracy_score(Y_TEST, given, sample_weight=weights)
    )
    assert (result.rows, result.micro_f1 > 0.75) == (1000, True)
    sizes = Y_TEST.sum(axis=1)
    for k in (1, 3, 5):
        hits = np.take_along_axis(Y_TEST, model.top_k(X_TEST, k), axis=1).sum(axis=1)
        assert result.precision_at_k[k] == pytest.approx(np.average(hits / k, weights=weights))
        recall = np.average(hits / sizes.clip(1), weights=weights * (sizes > 0))
        assert result.recall_at_k[k] == pytest.approx(recall)


def test_the_threshold_is_chosen_kept_and_can_be_set(tmp_path):
    random = np.random.default_rng(0)
    codes = random.integers(2, size=5000)
    y = (random.random((5000, 3)) < np.where(codes, 0.35, 0.02)[:, None]) * 1
    model = lv.MultiLabel().fit({"code": codes}, y)
    assert 0.05 <= model.threshold_ < 0.3
    assert model.rows_learned_ == 5000
    model.save(tmp_path / "model")
    assert lv.load(tmp_path / "model").predict({"code": [0, 1]}).sum(1).tolist() == [0, 3]
    assert_allclose(model.predict_proba({"code": [0, 1]}), [[0.02] * 3, [0.35] * 3], atol=0.05)
    assert model.set_params(threshold=0.5).predict({"code": [0, 1]}, lists=True) == [[], []]
    assert (
        0.05
        <= lv.MultiLabel().fit({"code": codes}, y, eval_set=({"code": codes}, y)).threshold_
        < 0.3
    )


rows = st.tuples(
    st.sampled_from(["oak", "elm fig", "fig fig yew"]), st.lists(st.integers(0, 19), max_size=3)
)


@given(st.lists(rows, min_size=1, max_size=12), st.lists(st.integers(0, 12), max_size=2))
def test_each_label_learns_as_the_twins_regression_on_signs(data, points):
    texts, sets = map(list, zip(*data, strict=True))
    table = pa.table({"text": texts, "y": pa.array(sets, pa.list_(pa.int8()))})
    model = lv.MultiLabel(as_in_vw(), features={"text": lv.Text()}, classes=range(20))
    for part in cut(table, [min(at, len(table)) for at in points]):
        model = pickle.loads(pickle.dumps(model.partial_fit(part, "y")))
    for label in (0, 17):
        twin = ref.new_model(ref.Options(min_prediction=-1, max_prediction=1))
        examples = [
            ref.encode_row({"text": text}, {"text": ref.Text()}, 1 if label in own else -1)
            for text, own in data
        ]
        for example in examples:
            twin.learn(example)
        expected = [twin.predict(example).scores[0] for example in examples]
        assert_allclose(model.decision_function(table)[:, label], expected, atol=1e-3)


def test_new_labels_join_and_shards_merge():
    east = lv.MultiLabel().fit(["oak acorn", "elm"] * 9, [["tree", "nut"], ["tree"]] * 9)
    west = lv.MultiLabel().fit(["rose", "oak"] * 9, [["flower"], ["tree"]] * 9)
    merged = lv.merge([east, west]).partial_fit(["moss", "rose"] * 5, [["green"], ["flower"]] * 5)
    assert merged.classes_.tolist() == ["flower", "green", "nut", "tree"]
    assert merged.top_k(["rose", "moss"], 1).tolist() == [["flower"], ["green"]]
    assert state(lv.MultiLabel(threads=1).fit(X, Y)) == state(lv.MultiLabel(threads=3).fit(X, Y))


@pytest.mark.parametrize(
    "learner",
    [LogisticRegression(), SGDClassifier(), lv.Costing(n_estimators=3), lv.Linear("logistic")],
)
def test_any_learner(learner):
    model = pickle.loads(pickle.dumps(lv.MultiLabel(learner).fit(X, lists_of(Y))))
    assert model.score(X_TEST, Y_TEST) > 0.72
    chances = model.predict_proba(X_TEST)
    assert [sorted(own) for own in model.predict(X_TEST)] == lists_of(chances >= model.threshold_)
    assert model.rows_learned_ == 3000


@BOTH
@pytest.mark.parametrize(
    ("y", "keywords", "message"),
    [
        ([[1], None, [2]], {}, "row 1.*null.*empty list"),
        ([[1], [2, None], [2]], {}, "row 1.*null"),
        ([[1], [2], ["a"]], {}, "row 2"),
        ([["a"], "ab", ["b"]], {}, "row 1.*expected a list"),
        ([[1], [0], [7]], {"classes": range(3)}, "row 2.*found class 7; expected 0 to 2"),
        ([[1], [0.5], [2]], {}, "row 1"),
        (np.array([[0, 1], [1, 0], [2, 0]]), {}, "row 2.*expected 0 or 1"),
        (np.eye(3), {"classes": [1, 2]}, "3 columns; expected 2"),
    ],
)
def test_bad_labels(kind, y, keywords, message):
    with pytest.raises(lv.DataError, match=message):
        kind(**keywords).fit(["oak", "elm", "fig"], y)


@BOTH
def test_bad_rows_can_be_skipped(kind):
    with pytest.warns(UserWarning, match="skipped 1"):
        model = kind(on_error="skip").fit(["oak", "elm", "fig"], [[1], None, []])
    assert (model.rows_learned_, model.rows_skipped_) == (2, 1)
    with pytest.raises(lv.DataError, match=r"no .*label"):
        kind().fit(["oak"], [[]])


@pytest.mark.parametrize("name", ["per_class", "confusions", "confusion_matrix"])
def test_sets_have_no_table_of_confusions(name):
    words, sets = ["oak", "elm"], [["a"], ["a", "b"]]
    assert not hasattr(lv.MultiLabel().fit(words, sets).evaluate(words, sets), name)


def test_idf_is_a_switch_and_not_any_true_value():
    with pytest.raises((TypeError, ValueError), match="idf"):
        lv.MultiLabel(features={"text": lv.Text(idf="no")}).fit(["oak"], [["a"]])
