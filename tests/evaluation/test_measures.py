"""The measures of `evaluate`, and the probabilities of rare classes."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics

import leveret as lv


def simulated(rows, seed, intercepts):
    """Codes, each of which moves the log odds of every class but the first."""
    effects = np.random.default_rng(0).normal(0, 0.6, (6, 20, len(intercepts)))
    random = np.random.default_rng(seed)
    codes = random.integers(20, size=(6, rows))
    logits = np.column_stack(
        [np.zeros(rows), effects[np.arange(6)[:, None], codes].sum(0) + intercepts]
    )
    table = {f"c{at}": pa.array(column).dictionary_encode() for at, column in enumerate(codes)}
    return pa.table(table), (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("intercepts", [[0.0], [-6.0], [0, 1, -1, 0, 0, -2]])
def test_measures_of_probabilities_are_scikit_learns(intercepts):
    (X, y), (X_test, truth) = simulated(5000, 1, intercepts), simulated(9000, 2, intercepts)
    weights = np.random.default_rng(0).integers(4, size=9000)
    model = lv.OneAgainstAll().fit(X, y)
    result, chances = (
        model.evaluate(X_test.to_batches(777), truth, weights),
        model.predict_proba(X_test),
    )
    ranked = [1] if len(intercepts) == 1 else model.classes_
    for ours, theirs in (
        (result.roc_auc, metrics.roc_auc_score),
        (result.average_precision, metrics.average_precision_score),
    ):
        each = [theirs(truth == at, chances[:, at], sample_weight=weights) for at in ranked]
        assert ours == pytest.approx(np.mean(each), abs=5e-4)
    order = np.argsort(-chances, axis=1)
    for k, accuracy in result.top_k_accuracy.items():
        assert accuracy == pytest.approx(
            np.average((truth == order[:, :k].T).any(0), weights=weights)
        )
    confidence, right = chances.max(axis=1), order[:, 0] == truth
    gaps = np.bincount((15 * confidence).astype(int), weights * (confidence - right))
    assert result.calibration_error == pytest.approx(abs(gaps).sum() / weights.sum(), abs=1e-6)
    steps = pickle.loads(pickle.dumps(result)).coverage.to_pylist()
    assert (len(steps), steps[-1]["coverage"]) == (20, 1)
    for step in steps:
        answered = confidence >= step["threshold"]
        assert step["coverage"] == pytest.approx(np.average(answered, weights=weights), abs=1e-3)
        assert step["accuracy"] == pytest.approx(
            np.average(right, weights=weights * answered), abs=1e-3
        )


def test_measures_that_do_not_apply():
    model = lv.OneAgainstAll().fit(["oak", "elm"], ["a", "b"])
    assert np.isnan(model.evaluate(["oak"], ["a"]).roc_auc)
    with pytest.warns(UserWarning, match="never saw"):
        assert model.evaluate(["oak", "elm"], ["a", "c"]).top_k_accuracy[10] == 0.5
    result = lv.Regressor().fit([[1.0]], [1]).evaluate([[1.0]], [1])
    assert np.isnan(result.ndcg)
    assert not hasattr(result, "coverage")


@pytest.mark.parametrize(
    ("kind", "intercepts", "within"),
    [
        (lv.BinaryClassifier, [-5.9], 0.2),
        (lv.OneAgainstAll, [-5.9], 0.2),
        (lv.OneAgainstAll, [0, -5], 0.4),  # the common classes have a say in the shape too
    ],
)
def test_rare_classes_get_their_rate_under_the_squared_loss(kind, intercepts, within):
    (X, y), (X_test, truth) = simulated(200_000, 1, intercepts), simulated(200_000, 2, intercepts)
    model = kind(lv.Linear()).partial_fit(X, y)
    chances, rare = model.predict_proba(X_test), len(intercepts)
    top = np.argsort(chances[:, rare])[-2000:]
    assert chances[top, rare].mean() == pytest.approx((truth[top] == rare).mean(), rel=within)
    assert chances[:, rare].mean() == pytest.approx((truth == rare).mean(), abs=0.005)
    assert (chances.argmax(axis=1) == model.predict(X_test)).all()
