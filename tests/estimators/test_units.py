"""The unit and the offset of a number have no say in the answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leveret as lv

SCALES = st.sampled_from([1e-9, 1e-3, 0.37, 1.0, 12.0, 1e4, 1e10])
SHIFTS = st.sampled_from([0.0, 3.0, -250.0, 1e5])  # in scales
ROADS = st.sampled_from(["fit", "one pass", "batches", "few rows first"])
LEARNERS = st.sampled_from([None, lv.Linear(l2=1e-4), lv.Linear(normalized=True), lv.Network(8)])


def line(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return table, (2 * table.a - table.b + 0.3 * random.normal(size=rows)).to_numpy()


def learned(model, road, X, y, weights=None):
    if road in ("fit", "one pass"):
        return model.set_params(passes="auto" if road == "fit" else 1).fit(X, y, weights)
    cuts = [0, 150, 400, len(X)] if road == "batches" else [0, 3, 4, 30, len(X)]
    for rows in map(slice, cuts, cuts[1:]):
        model.partial_fit(X[rows], y[rows], None if weights is None else weights[rows])
    return model


@settings(max_examples=60)
@given(ROADS, LEARNERS, SCALES, SHIFTS, SCALES, SHIFTS, SCALES, st.booleans())
def test_a_regression_gives_the_same_answers_in_any_units(
    road, learner, scale, shift, target_scale, target_shift, weight_scale, as_array
):
    (X, y), weights = line(600), np.random.default_rng(1).uniform(0.5, 2, 600)
    moved = X.assign(a=(X.a + shift) * scale)
    X, moved = (X.to_numpy(), moved.to_numpy()) if as_array else (X, moved)
    plain = learned(lv.Regressor(learner), road, X, y, weights).predict(X)
    targets = (y + target_shift) * target_scale
    other = learned(lv.Regressor(learner), road, moved, targets, weights * weight_scale)
    np.testing.assert_allclose(other.predict(moved) / target_scale - target_shift, plain, atol=0.02)


@given(ROADS, LEARNERS, SCALES, SHIFTS, SCALES, st.sampled_from([2, 3]))
def test_a_classifier_gives_the_same_chances_in_any_units(
    road, learner, scale, shift, weight_scale, classes
):
    (X, y), weights = line(600), np.random.default_rng(1).uniform(0.5, 2, 600)
    kind = lv.BinaryClassifier if classes == 2 else lv.OneAgainstAll
    labels, moved = np.digitize(y, [0, 2][: classes - 1]), X.assign(a=(X.a + shift) * scale)
    plain = learned(kind(learner), road, X, labels, weights).predict_proba(X)
    other = learned(kind(learner), road, moved, labels, weights * weight_scale)
    np.testing.assert_allclose(other.predict_proba(moved), plain, atol=0.02)


@given(ROADS, SCALES, st.sampled_from([lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs]))
def test_choices_among_costs_are_the_same_in_any_unit(road, scale, kind):
    X, y = line(600)
    costs = np.abs(y[:, None] - [-2, 0, 2])
    plain = learned(kind(), road, X, costs).predict(X)
    assert (plain == costs.argmin(axis=1)).mean() > 0.7
    assert (learned(kind(), road, X, costs * scale).predict(X) == plain).mean() > 0.99


@pytest.mark.parametrize("scale", [1e-10, 1e10])
def test_a_ranker_orders_the_same_in_any_unit(scale):
    X, y = line()
    X["query"] = np.arange(len(X)) // 10
    plain, other = (
        lv.CandidateRanker(group="query").fit(X, (y + 10) * each).rank(X) for each in (1, scale)
    )
    assert (plain == other).mean() > 0.99
    assert (plain.reshape(-1, 10).argmin(axis=1) == y.reshape(-1, 10).argmin(axis=1)).mean() > 0.7


@pytest.mark.parametrize(
    ("learner", "scale", "shift"), [(None, 1e10, 0), (None, 1, 1e8), (lv.Linear(l2=1e-6), 1e4, 2e5)]
)
def test_large_targets_are_learned(learner, scale, shift):
    (X, y), (later, truth) = line(), line(seed=1)
    model = lv.Regressor(learner).fit(X, y * scale + shift)
    assert model.score(later, truth * scale + shift) > 0.975


@pytest.mark.parametrize("tau", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("road", ["fit", "batches"])
def test_quantiles_reach_their_coverage(tau, road):
    (X, y), (later, truth) = line(2000 if road == "fit" else 20_000), line(seed=1)
    model = learned(lv.Regressor(lv.Linear("quantile", quantile_tau=tau)), road, X, y + 300)
    assert (truth + 300 < model.predict(later)).mean() == pytest.approx(tau, abs=0.04)


def test_counts_as_weights_give_their_rates():
    rates = np.array([0.99, 0.5, 0.02])
    cells = pd.DataFrame({"cell": list("aabbcc"), "y": [True, False] * 3})
    cells["count"] = 10_000 * np.column_stack([rates, 1 - rates]).ravel()
    model = lv.BinaryClassifier().fit(cells, "y", "count")
    np.testing.assert_allclose(model.predict_proba(cells[::2])[:, 1], rates, atol=0.01)


@pytest.mark.parametrize("form", ["array", "frame", "lists", "interaction"])
def test_numbers_far_from_zero_are_centred_at_any_width(form):
    width = {"frame": 1001, "interaction": 2}.get(form, 129)
    numbers = np.random.default_rng(0).normal(size=(6000, width))
    y = (numbers[:, 0] * numbers[:, 1] if form == "interaction" else numbers[:, 0]) > 0
    X = pd.DataFrame(numbers + 100).add_prefix("x")
    X = {"array": X.to_numpy(), "lists": pd.DataFrame({"x": list(X.to_numpy())})}.get(form, X)
    model = lv.BinaryClassifier(interactions=[("x0", "x1")] if form == "interaction" else None)
    least = 0.85 if form == "frame" else 0.95
    assert model.fit(X[:5000], y[:5000]).score(X[5000:], y[5000:]) > least


@pytest.mark.parametrize("wild", [None, 1e12, np.inf])
def test_a_curve_keeps_its_tail_and_one_wild_value_does_no_harm(wild):
    x = np.random.default_rng(0).lognormal(0, 1.5, 20_000)
    assert x.max() > 300
    X, y = pd.DataFrame({"x": x}), 3 * x
    if wild:
        X.loc[7, "x"] = wild
    found = lv.Regressor().fit(X, y).predict(pd.DataFrame({"x": [10.0, 100, 300]}))
    np.testing.assert_allclose(found, [30, 300, 900], rtol=0.05)


def test_a_label_in_the_far_tail_is_found():
    amounts = np.random.default_rng(0).lognormal(3, 1, 400_000)
    X, y = pd.DataFrame({"amount": amounts}), amounts > np.quantile(amounts, 0.9995)
    found = lv.BinaryClassifier().fit(X[::2], y[::2]).predict(X[1::2])
    assert found[y[1::2]].mean() > 0.85
    assert y[1::2][found].mean() > 0.85


@pytest.mark.parametrize("as_dates", [False, True])
def test_a_trend_goes_on(as_dates):
    days = np.arange(4 * 365)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=len(days)) if as_dates else days})
    y = 100 + days / 2 + np.random.default_rng(0).normal(0, 5, len(days))
    model = lv.Regressor().fit(X[: 3 * 365], y[: 3 * 365])
    assert model.predict(X[-1:]) == pytest.approx(100 + days[-1] / 2, rel=0.03)


def test_predictions_go_below_zero_only_if_a_target_did():
    X, far = pd.DataFrame({"x": np.linspace(0, 1, 500)}), pd.DataFrame({"x": [-1.0]})
    assert lv.Regressor().fit(X, X.x.to_numpy() + 0.1).predict(far) == 0
    assert lv.Regressor().fit(X, X.x.to_numpy() - 0.1).predict(far) == pytest.approx(-1.1, abs=0.1)


def test_infinity_is_an_extreme_value():
    X, y = line()
    X.loc[[3, 4], "a"] = np.inf, -np.inf
    model = lv.BinaryClassifier().fit(X, y > 0)
    assert model.score(X, y > 0) > 0.93
    assert model.predict(X.assign(a=np.inf)).all()
    assert not model.predict(X.assign(a=-np.inf)).any()


@pytest.mark.parametrize("row", range(0, 100, 9))
def test_one_wild_target_does_not_shrink_a_regression(row):
    x = np.random.default_rng(0).normal(size=100)
    y = 3 * x
    y[row] *= -30
    found = lv.Regressor().fit({"x": x}, y).predict({"x": [-1.0, 1.0]})
    assert (found[1] - found[0]) / 2 > 0.7 * np.polyfit(x, y, 1)[0]
