"""`Regressor.predict_interval`, and the quantile loss."""

import io

import numpy as np
import pyarrow as pa
import pytest
import reference as ref
from estimator_support import cut, state
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.spread import Spread
from sklearn.linear_model import Ridge

import leveret as lv


def homes(rows, seed=0):
    """The noise is five times as large in one town, which has no say in the mean."""
    random = np.random.default_rng(seed)
    area, town = random.normal(size=rows), random.choice(["calm", "wild"], rows)
    noise = random.normal(size=rows) * np.where(town == "wild", 5, 1)
    return pa.table({"area": area, "town": town, "price": 100 + 10 * area + noise})


TRAIN, TEST = homes(8000), homes(20_000, seed=1)
PRICES, IS_WILD = TEST["price"].to_numpy(), TEST["town"].to_numpy() == "wild"
ROADS = {
    "fit": lambda: lv.Regressor().fit(TRAIN, "price"),
    "partial_fit": lambda: lv.Regressor().partial_fit(TRAIN, "price"),
    "eval_set": lambda: lv.Regressor().fit(TRAIN, "price", eval_set=(homes(3000, 2), "price")),
    "members": lambda: lv.train(TRAIN, "price", verbose=False),
    "poisson": lambda: lv.Regressor(lv.Linear("poisson")).fit(TRAIN, "price"),
    "quantile": lambda: lv.Regressor(lv.Linear("quantile")).fit(TRAIN, "price"),
    "compact": lambda: lv.Regressor().fit(TRAIN, "price").compact(),
    "merged": lambda: lv.merge([lv.Regressor().fit(own, "price") for own in cut(TRAIN, [4000])]),
}


@pytest.mark.parametrize("road", ROADS)
def test_they_cover_their_share_and_are_wider_where_the_noise_is(road):
    model = ROADS[road]()
    for coverage in (0.8, 0.95):
        low, high = model.predict_interval(TEST, coverage).T
        assert ((low <= PRICES) & (high >= PRICES)).mean() == pytest.approx(coverage, abs=0.025)
        assert (high - low)[IS_WILD].mean() > 2.5 * (high - low)[~IS_WILD].mean()


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_they_are_the_twins(seed):
    rows, twin = homes(60, seed).to_pylist(), Spread()
    model = lv.Regressor(
        features={"area": lv.Number(), "town": lv.Category()}, target_scale=1, bits=32
    )

    def entries(row):
        example = ref.encode_row(row, {"area": ref.Number(), "town": ref.Category()})
        return ref.entries(example, ref.Options(bits=32))

    for nth, row in enumerate(rows):
        twin.observe(entries(row), model.decision_function(row)[0] if nth else 0.0, row["price"])
        model.partial_fit(pa.Table.from_pylist([row]), "price")
    for row in rows[:3]:
        expected = twin.interval(entries(row), model.decision_function(row)[0], 0.7)
        assert_allclose(model.predict_interval(row, 0.7)[0], expected, rtol=1e-3)


def test_units_batches_and_saving_change_nothing():
    model = lv.Regressor().partial_fit(TRAIN[:5000], "price")
    model.save(file := io.BytesIO())
    resumed = lv.load(io.BytesIO(file.getvalue()))
    for part in cut(TRAIN[5000:], [1, 700]):
        resumed.partial_fit(part, "price")
    assert state(resumed) == state(model.partial_fit(TRAIN[5000:], "price"))
    moved = 1e9 + 1e3 * TRAIN["price"].to_numpy()
    other = lv.Regressor().fit(TRAIN.drop_columns("price"), moved)
    expected = ROADS["fit"]().predict_interval(TEST)
    assert_allclose((other.predict_interval(TEST) - 1e9) / 1e3, expected, atol=0.05)
    assert_array_equal(model.predict_interval(iter(cut(TEST, [9]))), model.predict_interval(TEST))


def test_they_follow_a_stream_that_gets_noisier():
    model, random = lv.Regressor(), np.random.default_rng(0)
    for noise in (1, 4):
        x = random.normal(size=20_000)
        model.partial_fit({"x": x}, x + noise * random.normal(size=len(x)))
    assert np.ptp(model.predict_interval({"x": 0.0})) == pytest.approx(2 * 1.28 * 4, rel=0.15)


def test_they_stay_above_zero_where_the_targets_did():
    x = np.random.default_rng(0).random(2000)
    y = x * np.random.default_rng(1).exponential(size=2000)
    assert lv.Regressor().fit({"x": x}, y).predict_interval({"x": x}, 0.99).min() == 0


def test_what_has_no_intervals_says_why():
    for coverage in (0, 1, 80, "most"):
        with pytest.raises(ValueError, match="coverage is"):
            ROADS["partial_fit"]().predict_interval(TEST, coverage)
    with pytest.raises(ValueError, match="under 10 rows"):
        lv.Regressor().fit(TRAIN[:5], "price").predict_interval(TEST)
    with pytest.raises(TypeError, match="built-in"):
        lv.Regressor(Ridge()).fit(TRAIN, "price").predict_interval(TEST)


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("tau", [0.1, 0.9])
def test_a_network_learns_a_quantile(tau, members):
    learner = lv.Network(32, loss="quantile", quantile_tau=tau, n_estimators=members)
    model = lv.Regressor(learner).fit(TRAIN, "price")
    is_below = model.predict(TEST) > PRICES
    assert is_below.mean() == pytest.approx(tau, abs=0.015)
    # One offset for both towns would put the calm one's share at 0 or 1.
    assert is_below[~IS_WILD].mean() == pytest.approx(tau, abs=0.03)
    assert model.learner_ == learner
    with pytest.raises(ValueError, match="quantile_tau has no effect"):
        lv.Regressor(lv.Network(quantile_tau=tau)).fit(TRAIN, "price")
