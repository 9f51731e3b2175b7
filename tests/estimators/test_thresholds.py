"""`BinaryClassifier(threshold=...)`, and choosing one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, precision_score, recall_score

import leveret as lv

X = np.random.default_rng(0).normal(size=(3000, 2))
Y = np.where(X[:, 0] + np.random.default_rng(1).logistic(size=3000) > 2, "left", "kept")


@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_a_threshold_from_the_table_has_that_precision_and_recall(loss):
    model = lv.BinaryClassifier(lv.Linear(loss)).fit(X, Y)
    steps = model.evaluate(X, Y).by_threshold.to_pylist()
    for step in steps[:: len(steps) // 7]:
        answers = model.set_params(threshold=step["threshold"]).predict(X)
        found = [
            own(Y, answers, pos_label="left") for own in (precision_score, recall_score, f1_score)
        ]
        assert_allclose(found, [step["precision"], step["recall"], step["f1"]])
        result = model.evaluate(X, Y)
        assert result.accuracy == model.score(X, Y) == pytest.approx((answers == Y).mean())
        negatives = result.confusion_matrix[0]
        assert step["false_positive_rate"] == pytest.approx(negatives[1] / negatives.sum())


def test_it_is_saved_and_changes_nothing_that_is_learned(tmp_path):
    plain, model = (
        lv.BinaryClassifier(threshold=own).fit({"x": X[:, 0]}, Y) for own in (None, 0.9)
    )
    model.threshold = 0.1
    model.partial_fit({"x": X[:, 0]}, Y).save(tmp_path / "model")
    chances = plain.partial_fit({"x": X[:, 0]}, Y).predict_proba({"x": X[:, 0]})[:, 1]
    loaded = lv.load(tmp_path / "model")
    assert_array_equal(loaded.predict({"x": X[:, 0]}) == "left", chances >= 0.1)
    assert (loaded.predict({"x": 1.0})[0], plain.predict({"x": 1.0})[0]) == ("left", "kept")
    assert loaded.predict({"x": 1.0}, allowed=["kept"])[0] == "kept"


@pytest.mark.parametrize("threshold", [30, -0.1, "auto", float("nan")])
def test_what_is_no_probability_is_refused(threshold):
    with pytest.raises(ValueError, match="expected a probability"):
        lv.BinaryClassifier(threshold=threshold).fit(X, Y)


def test_the_rates_of_the_second_class_are_in_tenths_of_the_rows():
    model = lv.BinaryClassifier().fit(X, Y)
    bins, chances = model.evaluate(X, Y).positive_rates, model.predict_proba(X)[:, 1]
    assert_allclose(bins["weight"], 300, atol=5)
    assert_allclose(bins["probability"], np.sort(chances).reshape(10, -1).mean(1), atol=0.005)
    assert_allclose(
        bins["rate"], (Y == "left")[chances.argsort()].reshape(10, -1).mean(1), atol=0.01
    )
    assert not hasattr(
        lv.OneAgainstAll().fit(X, np.arange(3000) % 3).evaluate(X, np.arange(3000) % 3),
        "by_threshold",
    )
