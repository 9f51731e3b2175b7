"""`progressive_loss_`, `recent_loss_` and `loss_name_`."""

import numpy as np
import pytest
from estimator_support import COSTS, FEATURES, orchard

import leveret as lv

X = np.random.default_rng(0).normal(size=(30_000, 2))
Y = np.digitize(X[:, 0] + np.random.default_rng(1).logistic(size=len(X)) / 3, [-0.5, 0.5])


@pytest.mark.parametrize("loss", ["softmax", "logistic", "squared"])
@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.BinaryClassifier])
def test_it_is_the_log_loss_of_each_row_before_it_is_learned(kind, loss):
    y, loss = (Y, loss) if kind is lv.OneAgainstAll else (Y // 2, loss.replace("softmax", "hinge"))
    rows = {"x": X[:200, 0]}
    model = kind(lv.Linear(loss), features={"x": lv.Number()}, classes=sorted(set(y)))
    model.partial_fit({"x": rows["x"][:1]}, y[:1])
    losses = [model.progressive_loss_]
    for x, label in zip(rows["x"][1:], y[1:200], strict=True):
        losses.append(-np.log(model.predict_proba({"x": x})[0, label]))
        model.partial_fit({"x": [x]}, [label])
    assert (model.loss_name_, model.progressive_loss_) == (
        "log loss",
        pytest.approx(np.mean(losses), 1e-4),
    )
    recent = np.average(losses, weights=0.999 ** np.arange(200)[::-1])
    assert model.recent_loss_ == pytest.approx(recent, 1e-4)


@pytest.mark.parametrize("loss", ["softmax", "squared"])
def test_the_recent_loss_shows_a_drift_that_the_whole_hides(loss):
    model = lv.OneAgainstAll(lv.Linear(loss)).partial_fit(X[:28_000], Y[:28_000])
    before = model.evaluate(X, Y).log_loss
    assert [model.progressive_loss_, model.recent_loss_] == pytest.approx([before] * 2, rel=0.15)
    model.partial_fit(X[28_000:], Y[:2000])  # which the features say nothing about
    assert model.progressive_loss_ < 1.25 * before < model.recent_loss_


@pytest.mark.parametrize(
    ("model", "y", "name"),
    [
        (lv.Regressor(), "price", "squared error"),
        (lv.Regressor(lv.Linear("quantile")), "price", "quantile loss"),
        (lv.CostSensitiveOneAgainstAll(), COSTS, "cost above the cheapest"),
        (lv.CandidateRanker(group="basket"), "price", "cost of the choice"),
        (lv.MultiLabel(), "fruit", "wrong labels per row"),
    ],
)
def test_it_says_what_it_is(model, y, name):
    model.set_params(features=FEATURES).partial_fit(orchard(4000), y)
    assert (model.loss_name_, 0 <= model.recent_loss_ < 1.1 * model.progressive_loss_) == (
        name,
        True,
    )


def test_on_vw_text_it_is_vws(tmp_path):
    (path := tmp_path / "trees.vw").write_text("1 | oak\n2 | elm\n1 | oak\n2 | elm\n")
    model = lv.OneAgainstAll(classes=[1, 2]).partial_fit(lv.read_vw(path))
    assert (model.loss_name_, model.progressive_loss_) == ("error rate", 0.25)
