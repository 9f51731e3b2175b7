"""Every classifier answers the same calls, and no argument is accepted only to be ignored."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import leveret as lv
from leveret._estimators import fitting

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = (X + RANDOM.normal(size=X.shape)).argmax(axis=1)
COSTS = 1 - np.eye(3)[Y]


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (lv.OneAgainstAll(), Y, "predict_proba"),
        (lv.OneAgainstAll(lv.Network(4)), Y, "predict_proba"),
        (lv.OneAgainstAll(LogisticRegression(), decision="score"), Y, "predict_proba"),
        (lv.WeightedOneAgainstAll(), Y, "predict_proba"),
        (lv.BinaryClassifier(), Y > 0, "predict_proba"),
        (lv.MultiLabel(), [[label] for label in Y.tolist()], "predict_proba"),
        (lv.CostSensitiveOneAgainstAll(), COSTS, "decision_function"),
        (lv.CostSensitiveOneAgainstAll(Ridge()), COSTS, "decision_function"),
        (lv.WeightedAllPairs(), COSTS, "decision_function"),
    ],
    ids=repr,
)
def test_top_k_returns_the_highest_probabilities_or_scores(model, y, method):
    every = getattr(model.fit(X, y), method)(X)
    classes, scores = model.top_k(X, 2, return_scores=True)
    np.testing.assert_array_equal(classes, model.top_k(X, 2))
    np.testing.assert_allclose(scores, -np.sort(-every)[:, :2], rtol=1e-6)
    np.testing.assert_allclose(scores, np.take_along_axis(every, classes.astype(int), 1), rtol=1e-6)
    assert [part.shape for part in model.top_k(X[:0], 9, return_scores=True)] == [
        (0, every.shape[1])
    ] * 2


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (lv.Regressor(lv.Linear(quantile_tau=0.9)), "quantile_tau"),
        (lv.Regressor(lv.Linear(ftrl_alpha=0.1)), "ftrl_alpha"),
        (lv.Regressor(lv.Linear(ftrl=True, learning_rate=0.1)), "learning_rate"),
        (lv.Regressor(Ridge(), keep_names=True), "keep_names"),
        (lv.Regressor(Ridge(), passes=3), "passes"),
    ],
    ids=repr,
)
def test_an_argument_without_effect_is_refused(model, name):
    with pytest.raises(ValueError, match=f"{name} has no effect"):
        model.fit(X, Y)


def test_the_learner_of_a_model_trains_that_model_again():
    model = lv.Regressor(lv.Linear(ftrl=True, ftrl_alpha=0.1)).fit(X, Y)
    np.testing.assert_array_equal(
        lv.Regressor(model.learner_).fit(X, Y).predict(X), model.predict(X)
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.Regressor, lv.CandidateRanker])
def test_encoding_the_rows_once_changes_no_weight(kind, monkeypatch, tmp_path):
    table = {
        "query": np.arange(400) // 4,
        "town": [f"t{at // 4 % 9}" for at in range(400)],
        "note": [f"w{at % 7} v{at % 11}" if at % 13 else None for at in range(400)],
        "size": np.where(np.arange(400) == 77, np.inf, X[:, 0]),
    }
    own = {"group": "query", "shared": ["town"]} if kind is lv.CandidateRanker else {}
    encode, stores = fitting._encoded, []

    def content(encoded):
        monkeypatch.setattr(fitting, "_encoded", encoded)
        kind(on_error="skip", **own).fit(table, Y).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    def noting(*arguments):
        stores.append((data := encode(*arguments)).encoded)
        return data

    assert content(noting) == content(lambda data, *_: data)
    assert stores and all(stores)
