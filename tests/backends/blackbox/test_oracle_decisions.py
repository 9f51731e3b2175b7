"""From the answers of black boxes to classes, scores and probabilities."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from toy_learners import Centroids, Spy, blobs

import leveret as lv


@pytest.mark.parametrize(
    "model",
    [
        lv.OneAgainstAll(Centroids()),
        lv.WeightedAllPairs(Centroids()),
        lv.WeightedOneAgainstAll(lv.Costing(Centroids())),
        lv.WeightedAllPairs(lv.Costing(Centroids()), cost_matrix=[[0, 1, 2], [2, 0, 1], [1, 2, 0]]),
    ],
)
def test_fit_and_predict_are_enough(model):
    X, y = blobs()
    model.fit(X, y)
    assert model.predict(X).tolist() == model.top_k(X, 1).ravel().tolist() == y.tolist()
    assert model.evaluate(X, y).accuracy == 1
    assert 0 not in model.predict(X, allowed=[1, 2])
    assert model.predict(X[:0]).shape == (0,)


def test_ties_are_even_and_depend_only_on_seed_and_row():
    X, y = blobs(3000)
    model = lv.OneAgainstAll(Spy()).fit(X, y)
    chosen = model.predict(X)
    assert np.bincount(chosen) / 3000 == pytest.approx([1 / 3] * 3, abs=0.03)
    assert (model.predict(X[::-7]) == chosen[::-7]).all()
    assert model.score(X, chosen) == 1
    other = lv.OneAgainstAll(Spy(), random_state=1).fit(X, y).predict(X)
    assert (other == chosen).mean() == pytest.approx(1 / 3, abs=0.04)
    assert not model.set_params(decision="first").predict(X).any()


def test_scores_are_the_learners_own():
    X, y = blobs()
    for learner, score in [
        (LogisticRegression(), lambda fitted: fitted.decision_function(X)),
        (GaussianNB(), lambda fitted: 2 * fitted.predict_proba(X)[:, 1] - 1),
    ]:
        expected = np.column_stack([score(learner.fit(X, y == label)) for label in range(3)])
        model = lv.OneAgainstAll(learner, decision="score").fit(X, y)
        assert model.decision_function(X) == pytest.approx(expected)
        binary = lv.BinaryClassifier(learner, decision="score").fit(X, y == 2)
        assert binary.decision_function(X) == pytest.approx(expected[:, 2])


def test_scores_need_a_learner_that_has_some():
    X, y = blobs()
    with pytest.raises(ValueError, match="Centroids has neither"):
        lv.OneAgainstAll(Centroids(), decision="score").fit(X, y).predict(X)


def test_probabilities_are_the_learners_or_smoothed_votes():
    X, y = blobs()
    expected = LogisticRegression().fit(X, y == 0).predict_proba(X)
    model = lv.BinaryClassifier(LogisticRegression()).fit(X, y == 0)
    assert model.predict_proba(X) == pytest.approx(expected)
    from_votes = lv.OneAgainstAll(Centroids()).fit(X, y).predict_proba(X)
    assert from_votes == pytest.approx((np.eye(3)[y] + 1 / 3) / 2)


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.BinaryClassifier, lv.WeightedAllPairs])
@pytest.mark.parametrize("decision", ["vote", "first", "score"])
def test_a_single_class(kind, decision):
    model = kind(LogisticRegression(), decision=decision).fit(np.eye(3), ["only"] * 3)
    assert model.predict(np.eye(3)).tolist() == ["only"] * 3


@pytest.mark.parametrize("decision", ["vote", "first", "score"])
def test_a_class_without_examples_is_never_chosen(decision):
    X, y = blobs()
    model = lv.OneAgainstAll(LogisticRegression(), classes=[-1, 0, 1, 2], decision=decision)
    anywhere = np.random.default_rng(0).normal(0, 3, (200, 3))
    assert set(model.fit(X, y).predict(anywhere)) == {0, 1, 2}


def test_a_class_without_costs_is_never_chosen():
    X, y = blobs()
    costs = np.column_stack([np.full(len(y), np.nan), 9 - np.eye(3)[y]])
    model = lv.CostSensitiveOneAgainstAll(LinearRegression()).fit(X, costs)
    assert model.predict(X).tolist() == (y + 1).tolist()


def test_answers_of_the_wrong_shape_are_refused():
    class Curt(Spy):
        def predict(self, X):
            return [0]

    X, y = blobs()
    with pytest.raises(ValueError, match=r"Curt.predict gave shape \(1,\) for 120 rows"):
        lv.OneAgainstAll(Curt()).fit(X, y).predict(X)
