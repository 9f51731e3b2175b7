"""An argument has an effect or is refused, and all classifiers give the same kinds of answer."""

import numpy as np
import pytest
from estimator_support import COSTS, FEATURES, orchard
from sklearn.linear_model import LogisticRegression, Ridge

import leveret as lv

TABLE = orchard()
X, Y = np.eye(3), [0, 1, 2]


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_verbose_shows_a_bar_in_every_call(learner, capsys):
    model = lv.OneAgainstAll(learner, features=FEATURES, passes=1, verbose=True)
    for call in (model.fit, model.evaluate, lambda rows, _: model.predict(rows)):
        call(TABLE, "fruit")
        assert "120/120" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (lv.OneAgainstAll(LogisticRegression(), bits=8), "bits"),
        (lv.Regressor(Ridge(), target_scale=5), "target_scale"),
        (lv.Regressor(lv.Linear("poisson"), target_scale=5), "target_scale"),
        (lv.CostSensitiveOneAgainstAll(Ridge(), cost_scale=5), "cost_scale"),
        (lv.LabelTree(threshold=0.3), "threshold"),
    ],
)
def test_an_argument_without_effect_is_refused(model, name):
    with pytest.raises(ValueError, match=f"{name} has no effect"):
        model.fit(X, Y)


def test_a_label_tree_has_no_learner_to_show():
    assert lv.LabelTree().fit(X, Y).learner_ is None


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lv.BinaryClassifier(), "red"),
        (lv.OneAgainstAll(LogisticRegression()), "fruit"),
        (lv.WeightedOneAgainstAll(lv.Network(4)), "fruit"),
        (lv.LabelTree(), "fruit"),
        (lv.CostSensitiveOneAgainstAll(), "fruit"),
        (lv.CostSensitiveOneAgainstAll(Ridge()), COSTS),
        (lv.WeightedAllPairs(), COSTS),
        (lv.WeightedAllPairs(LogisticRegression()), "fruit"),
    ],
)
def test_every_classifier_ranks_and_reports(model, y):
    model.set_params(features=FEATURES).fit(TABLE, y)
    best, scores = model.top_k(TABLE, 2, return_scores=True)
    assert best.shape == scores.shape == (len(TABLE), 2)
    assert best[:, 0].tolist() == model.predict(TABLE).tolist()
    result = model.evaluate(TABLE, y)
    last = result.coverage.to_pylist()[-1]
    assert (last["coverage"], last["accuracy"]) == pytest.approx((1, result.accuracy))
    assert len(result.per_class) == len(model.classes_)
    assert result.confusions.column_names == ["true", "predicted", "weight"]


def test_a_model_of_costs_covers_rows_by_their_margin():
    model = lv.CostSensitiveOneAgainstAll(features=["note", "size"]).fit(TABLE, COSTS)
    best, scores = model.top_k(TABLE, 2, return_scores=True)
    cheapest = np.array(COSTS)[np.argmin([TABLE[name] for name in COSTS], axis=0)]
    result = model.evaluate(TABLE, COSTS)
    for step in result.coverage.to_pylist():
        answered = scores[:, 0] - scores[:, 1] >= step["threshold"] - 1e-9
        assert step["coverage"] == pytest.approx(answered.mean())
        assert step["accuracy"] == pytest.approx((best[:, 0] == cheapest)[answered].mean())
    assert not hasattr(result, "reliability")
