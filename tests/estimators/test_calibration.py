"""Probabilities under the squared loss."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from estimator_support import as_in_vw

import leveret as lv

TABLE = {"note": ["old oak", "fig jam"], "soil": ["clay", None], "height": [3.0, 1.0]}
TABLE["rings"] = [[1.0, 2.0], [0.5, 0.0]]
OLD = Path(__file__).parents[1] / "models/version-1/oaa.lv"
# A small rate keeps the last rows from moving all scores, which no calibration can know of.
STEADY = lv.Linear(learning_rate=0.05)


def rare_events(rows, others, seed):
    """Features, labels whose last class has 0.8% of the rows, and each row's chance of it."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 6))
    chance = 1 / (1 + np.exp(5.3 - 0.5 * X[:, :4].sum(axis=1)))
    common = (X[:, 4 : 4 + others] + random.gumbel(size=(rows, others))).argmax(axis=1)
    return X, np.where(random.random(rows) < chance, others, common), chance


@pytest.mark.parametrize(
    ("kind", "others"), [(lv.BinaryClassifier, 1), (lv.OneAgainstAll, 1), (lv.OneAgainstAll, 2)]
)
def test_a_rare_class_gets_its_rate(kind, others):
    X, _, chance = rare_events(50_000, others, 1)
    given, real = [], []
    for seed in (0, 2, 4):
        model = kind(STEADY, passes=1).fit(*rare_events(300_000, others, seed)[:2])
        shares = model.predict_proba(X)[:, -1]
        top = np.argsort(shares)[-500:]
        given.append(shares[top].mean())
        real.append(chance[top].mean())
    assert min(real) > 5 * chance.mean()
    assert np.mean(given) == pytest.approx(np.mean(real), rel=0.2)


@pytest.mark.parametrize("rows", [4, 30, 5000])
@pytest.mark.parametrize(("kind", "classes"), [(lv.BinaryClassifier, 2), (lv.OneAgainstAll, 4)])
def test_probabilities_keep_the_order_of_scores(kind, classes, rows):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    model = kind(lv.Linear(), passes=2).fit(X[:rows], np.arange(rows) % classes)
    scores, shares = model.decision_function(10 * X), model.predict_proba(10 * X)
    assert shares.min() > 0
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares.argmax(axis=1), model.predict(10 * X))
    if classes == 2:
        _, distinct = np.unique(scores, return_index=True)
        assert (np.diff(shares[distinct, 1]) > 0).all()


def test_a_tiny_table_is_confident_but_not_certain():
    model = lv.OneAgainstAll(lv.Linear(), passes=10).fit(["oak", "elm", "fig"], [0, 1, 2])
    assert 0.7 < model.predict_proba(["oak"])[0, 0] < 0.99


def test_the_evidence_resumes_exactly_and_survives_a_merge():
    X, y, _ = rare_events(6000, 2, 0)
    whole = lv.OneAgainstAll(as_in_vw(), classes=range(3)).partial_fit(X[:2500], y[:2500])
    resumed = pickle.loads(pickle.dumps(whole)).partial_fit(X[2500:], y[2500:])
    whole.partial_fit(X[2500:], y[2500:])
    for model in (resumed, lv.merge([whole])):
        np.testing.assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


def test_an_old_model_keeps_its_softmax_when_merged_and_saved(tmp_path):
    lv.merge([lv.load(OLD), lv.load(OLD)]).save(tmp_path / "merged")
    merged, old = lv.load(tmp_path / "merged"), lv.load(OLD)
    np.testing.assert_allclose(merged.predict_proba(TABLE), old.predict_proba(TABLE), atol=1e-6)
